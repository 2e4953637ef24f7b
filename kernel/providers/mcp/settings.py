"""What a host file may say about an MCP server, and what a manifest may ask of it."""

import re
from collections.abc import Mapping
from typing import Any

from ptclisp.hints import one_of

from ...errors import KernelError
from ...schemas import A_NAME, FLAG, NAMES, closed, integer, pointer
from .. import Selection

Settings = Mapping[str, Any]

CEILINGS = {"timeout_ms": 5_000, "max_result_bytes": 1_000_000, "max_catalog_tools": 4_096}
STDIO = {
    "cwd": ".",
    "args": [],
    "env": {},
    "inherit_environment": True,
    "grace_ms": 250,
    "stderr_bytes": 65_536,
}

_PROTOCOL_HEADERS = (
    r"accept(-encoding)?|(proxy-)?authorization|connection|content-.*|host|last-event-id|mcp-.*|te|"
    r"traceparent|tracestate|trailer|transfer-encoding|upgrade"
)


_TEXT = {"type": "string", "maxLength": 131_072, "pattern": "^[^\\x00]*$"}
_WORD = {**_TEXT, "minLength": 1}
_DAY_MS = 86_400_000
_ANY_TRANSPORT = {"type": {}, "protocol": {"enum": ["auto", "legacy"], "default": "auto"}}
_TRANSPORTS = {
    "stdio": closed(
        {
            **_ANY_TRANSPORT,
            "command": _WORD,
            "args": {"type": "array", "items": _TEXT},
            "cwd": _WORD,
            "inherit_environment": FLAG,
            "env": {
                "type": "object",
                "propertyNames": {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
                "additionalProperties": {
                    **closed({"binding": A_NAME, "value": _TEXT}),
                    "minProperties": 1,
                    "maxProperties": 1,
                },
            },
            "start_timeout_ms": integer(1, _DAY_MS),
            "grace_ms": integer(0, 30_000, STDIO["grace_ms"]),
            "stderr_bytes": integer(0, 1_048_576, STDIO["stderr_bytes"]),
        },
        "command",
    ),
    "streamable_http": closed(
        {
            **_ANY_TRANSPORT,
            "endpoint": _WORD,
            "allow_insecure_loopback": FLAG,
            "auth": {
                "type": "array",
                "items": {
                    **closed(
                        {
                            "scheme": {"enum": ["bearer", "basic", "api_key"]},
                            "binding": A_NAME,
                            "header": {"type": "string", "pattern": "^[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}$"},
                        },
                        "scheme",
                        "binding",
                    ),
                    "if": {"properties": {"scheme": {"const": "api_key"}}},
                    "then": {"required": ["header"]},
                },
            },
            "oauth": {"description": "Not supported: a file that has it is refused."},
        },
        "endpoint",
    ),
}
_TOOL = closed(
    {
        "as": A_NAME,
        "effect": {"enum": ["read", "write"]},
        "description": {"type": "string", "maxLength": 4_096},
        "model_visible": {**FLAG, "default": False},
        "error_feedback": {"enum": ["closed", "bounded"], "default": "closed"},
        "inspection_capture": {"enum": ["full", "digest_results"], "default": "full"},
    },
    "as",
    "effect",
)
_LIMITS = {
    "timeout_ms": integer(1, _DAY_MS, CEILINGS["timeout_ms"]),
    "max_result_bytes": integer(1, 16_000_000, CEILINGS["max_result_bytes"]),
}
SCHEMA = closed(
    {
        "transport": {
            "type": "object",
            "properties": {"type": {"enum": list(_TRANSPORTS)}},
            "required": ["type"],
            "allOf": [
                {"if": {"properties": {"type": {"const": kind}}, "required": ["type"]}, "then": schema}
                for kind, schema in _TRANSPORTS.items()
            ],
        },
        "tools": {
            "type": "object",
            "propertyNames": {"minLength": 1, "maxLength": 128},
            "minProperties": 1,
            "additionalProperties": _TOOL,
        },
        "ceilings": closed(
            {**_LIMITS, "max_catalog_tools": integer(1, 65_536, CEILINGS["max_catalog_tools"])}
        ),
        "snapshot_identity": closed({"tool": _WORD, "field": _WORD}, "tool", "field"),
    },
    "transport",
    "tools",
)
CONFIG = closed({"allow": {**NAMES, "minItems": 1}, "model_visible": NAMES, **_LIMITS})


def ceilings(settings: Settings) -> dict[str, int]:
    return {name: int(value) for name, value in {**CEILINGS, **settings.get("ceilings", {})}.items()}


def header_name(auth: Mapping[str, str]) -> str:
    return auth["header"].lower() if auth["scheme"] == "api_key" else "authorization"


def check_settings(settings: Settings) -> None:
    """The rules that relate one key to another."""
    if settings["transport"]["type"] == "streamable_http":
        _check_endpoint(settings["transport"])
        _check_headers(settings["transport"].get("auth", ()))
    names = set()
    for upstream, tool in settings["tools"].items():
        if tool["as"] in names:
            raise _invalid(f"two tools are named {tool['as']}. Rename one.", "tools", upstream, "as")
        names.add(tool["as"])
        if tool.get("inspection_capture") == "digest_results" and tool["effect"] != "read":
            raise _invalid("only a read tool's results may be kept as digests.", "tools", upstream)
    identity = settings.get("snapshot_identity")
    if identity and settings["tools"].get(identity["tool"], {}).get("effect") != "read":
        raise _invalid(
            'it must be the server\'s name of a read tool in "tools".', "snapshot_identity", "tool"
        )


def effective_config(settings: Settings, selection: Selection) -> dict[str, Any]:
    """The selection with its defaults filled in. It may narrow the installation and never widen it."""
    asked, tools = dict(selection.config), {tool["as"]: tool for tool in settings["tools"].values()}

    def refuse(problem: str) -> KernelError:
        return KernelError(
            "provider_declaration", "selection_invalid", f"provider {selection.name}: {problem}"
        )

    if "allow" not in asked and any(tool["effect"] == "write" for tool in tools.values()):
        raise refuse(f"it has a write tool, so config.allow must list the ones to grant: {', '.join(tools)}.")
    allow = sorted(asked.get("allow", tools))
    for name in allow:
        if name not in tools:
            raise refuse(
                f"config.allow names {name}, which is not installed.{one_of(name, tools, 'The tools')}"
            )
    visible = asked.get("model_visible", [name for name in allow if tools[name].get("model_visible")])
    for name in visible:
        if name not in allow:
            raise refuse(f"config.model_visible names {name}, which config.allow does not grant.")
    config: dict[str, Any] = {"allow": allow, "model_visible": sorted(visible)}
    for name in _LIMITS:
        ceiling = ceilings(settings)[name]
        config[name] = int(asked.get(name, ceiling))
        if config[name] > ceiling:
            raise refuse(f"config.{name} is above the host's ceilings.{name} of {ceiling}. Lower it.")
    return config


def _check_endpoint(transport: Settings) -> None:
    from urllib.parse import urlsplit

    def refuse(code: str, problem: str, key: str = "endpoint") -> KernelError:
        return KernelError("host", f"installation_endpoint_{code}", problem, f"/transport/{key}")

    if "oauth" in transport:
        problem = (
            "MCP OAuth is not supported. Get a token from the server's issuer, declare it under "
            '"credentials", and replace "oauth" with "auth": [{"scheme": "bearer", "binding": NAME}].'
        )
        raise _invalid(problem, "transport", "oauth")
    try:
        url = urlsplit(transport["endpoint"])
        sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        raise refuse("invalid", "this is not a URL. Write it as https://HOST/PATH.") from None
    if not sound or re.search(r"[\x00-\x20\x7f#]", transport["endpoint"]):
        raise refuse("invalid", "write it as https://HOST/PATH, with no space or #fragment.")
    if "@" in url.netloc:
        raise refuse("invalid", 'a URL may hold no user or password. Use "auth" with the scheme "basic".')
    insecure = transport.get("allow_insecure_loopback", False)
    if url.scheme == "https":
        if insecure:
            problem = "this is for plain http only. Remove it."
            raise refuse("insecure_loopback_forbidden", problem, "allow_insecure_loopback")
    elif not insecure:
        problem = 'use https, or for a server on 127.0.0.1 add "allow_insecure_loopback": true.'
        raise refuse("insecure_loopback_required", problem)
    elif url.hostname not in ("127.0.0.1", "::1"):
        raise refuse("literal_loopback_required", "plain http may reach only 127.0.0.1 or [::1], written so.")
    elif transport.get("auth"):
        raise refuse("credentials_require_https", "credentials are sent over https only.", "auth")


def _check_headers(auth: list[Mapping[str, str]]) -> None:
    headers = [header_name(entry) for entry in auth]
    for index, (entry, header) in enumerate(zip(auth, headers)):
        if "header" in entry and entry["scheme"] != "api_key":
            raise _invalid('only the scheme "api_key" takes a header.', "transport", "auth", index)
        if "header" in entry and re.fullmatch(_PROTOCOL_HEADERS, header):
            raise _invalid(f"the header {header} belongs to the protocol.", "transport", "auth", index)
        if header in headers[:index]:
            raise _invalid(f"two entries set the header {header}. Keep one.", "transport", "auth", index)


def _invalid(problem: str, *place: str | int) -> KernelError:
    return KernelError("host", "host_invalid", problem, pointer(place))
