"""What a host file may say about an MCP server, and what a manifest may ask of it."""

import re
from collections.abc import Mapping
from typing import Any

from ptclisp.hints import one_of

from ...errors import KernelError
from ...schemas import A_NAME, FLAG, NAMES, closed, integer, pointer
from .. import Selection
from .entries import URL_KEYS

Settings = Mapping[str, Any]

CEILINGS = {"timeout_ms": 600_000, "max_result_bytes": 1_000_000, "max_catalog_tools": 4_096}
OPENING_MS = 60_000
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
_HEADER_NAME = "[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}"

_TEXT = {"type": "string", "maxLength": 131_072, "pattern": "^[^\\x00]*$"}
_WORD = {**_TEXT, "minLength": 1}
_DAY_MS = 86_400_000
_ANY_TRANSPORT = {"type": {}, "protocol": {"enum": ["auto", "legacy"], "default": "auto"}}
_WORDS = {"type": "array", "items": _WORD, "uniqueItems": True}
_URL = {**_WORD, "pattern": r"^https?://[^\s/@]+(/\S*)?$"}
_SCOPES = {**_WORDS, "items": {"type": "string", "pattern": r"^[!#-\[\]-~]+$"}}
_ORIGINS = {"type": "array", "items": _URL}
_OAUTH = closed(
    {
        "installation_id": _WORD,
        "issuer": _URL,
        "resource": _WORD,
        "scope_ceiling": _SCOPES,
        "default_scopes": _SCOPES,
        "refresh_access": {"enum": ["when_supported", "none"], "default": "when_supported"},
        "network": closed({"additional_origins": _ORIGINS, "private_network_origins": _ORIGINS}),
        "client": closed(
            {
                "registration": {"enum": ["pre_registered", "dynamic"]},
                "client_id": _WORD,
                "client_secret_binding": A_NAME,
                "token_endpoint_auth_method": {"enum": ["none", "client_secret_basic", "client_secret_post"]},
                "grant_types": {**_WORDS, "items": {"enum": ["authorization_code", "refresh_token"]}},
                "loopback_redirect": closed(
                    {
                        "host": {"enum": ["127.0.0.1", "::1", "localhost"]},
                        "port": integer(1, 65_535),
                        "path": {"type": "string", "pattern": r"^/[^\s?#]*$"},
                    },
                    "host",
                    "path",
                ),
            }
        ),
    }
)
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
                            "header": {"type": "string", "pattern": f"^{_HEADER_NAME}$"},
                        },
                        "scheme",
                        "binding",
                    ),
                    "if": {"properties": {"scheme": {"const": "api_key"}}},
                    "then": {"required": ["header"]},
                },
            },
            "oauth": _OAUTH,
        },
        "endpoint",
    ),
}
_TOOL = closed(
    {
        "as": A_NAME,
        "effect": {"enum": ["read", "write"]},
        "approval": {**FLAG, "default": False},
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
_BY_NAME = {"type": "object", "additionalProperties": {**_TEXT, "type": ["string", "number", "boolean"]}}
# It is open, since each editor adds keys of its own.
_SERVER = {
    "type": "object",
    "properties": {
        "type": {
            "enum": ["stdio", "local", "http", "streamable-http", "streamable_http", "streamableHttp", "sse"]
        },
        "command": _WORD,
        "args": {"type": "array", "items": {**_TEXT, "type": ["string", "number"]}},
        "cwd": _WORD,
        "env": {**_BY_NAME, "propertyNames": {"pattern": "^[^=\\x00]+$"}},
        **dict.fromkeys(URL_KEYS, _WORD),
        "headers": _BY_NAME,
        "oauth": _OAUTH,
        "protocol": _ANY_TRANSPORT["protocol"],
        **dict.fromkeys(("tools", "includeTools", "excludeTools", "disabledTools", "read_tools"), _WORDS),
        "approval": {**_WORDS, "type": ["boolean", "string", "array"]},
        **_LIMITS,
    },
}
_INSTALLATION = closed(
    {
        "server": _SERVER,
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
)
SCHEMA = {**_INSTALLATION, "if": {"required": ["server"]}, "else": {"required": ["transport", "tools"]}}
CONFIG = closed({"allow": {**NAMES, "minItems": 1}, "model_visible": NAMES, **_LIMITS})


def ceilings(settings: Settings) -> dict[str, int]:
    stated = {name: value for name, value in settings.get("server", {}).items() if name in _LIMITS}
    stated |= settings.get("ceilings", {})
    return {name: int(value) for name, value in (CEILINGS | stated).items()}


def header_name(auth: Mapping[str, str]) -> str:
    return auth["header"].lower() if auth["scheme"] == "api_key" else "authorization"


def check_settings(settings: Settings) -> None:
    """The rules that relate one key to another."""
    if "server" in settings:
        _check_server(settings)
    elif settings["transport"]["type"] == "streamable_http":
        _check_endpoint(settings["transport"])
        _check_headers(settings["transport"].get("auth", ()))
        _check_oauth(settings["transport"], "transport")
    tools = settings.get("tools", {})
    names = set()
    for upstream, tool in tools.items():
        if tool["as"] in names:
            raise _invalid(f"two tools are named {tool['as']}. Rename one.", "tools", upstream, "as")
        names.add(tool["as"])
        if tool.get("inspection_capture") == "digest_results" and tool["effect"] != "read":
            raise _invalid("only a read tool's results may be kept as digests.", "tools", upstream)
    identity = settings.get("snapshot_identity")
    if identity and tools.get(identity["tool"], {}).get("effect") != "read":
        raise _invalid(
            'it must be the server\'s name of a read tool in "tools".', "snapshot_identity", "tool"
        )


def check_resolved(transport: Settings, alias: str) -> None:
    """The rules for an `mcpServers` entry that can be judged only once its variables are known."""
    if transport["type"] == "stdio":
        return
    endpoint = transport["endpoint"]
    problem = None
    if not re.fullmatch(r"https?://[^\s/?@#]+([/?][^\s#]*)?", endpoint):
        problem = "write its url as https://HOST/PATH, with no user, space or #fragment."
    elif endpoint.startswith("http:") and not transport["allow_insecure_loopback"]:
        problem = "use https. Plain http may reach only localhost, 127.0.0.1 or [::1]."
    for name, value in transport["headers"].items():
        if not (re.fullmatch(_HEADER_NAME, name) and value.isascii() and value.isprintable()):
            problem = f"the header {name} must be one line of ASCII."
    if problem:
        raise KernelError("host_invalid", f"provider {alias}: {problem}")


def effective_config(settings: Settings, selection: Selection) -> dict[str, Any]:
    """The selection with its defaults filled in. It may narrow the installation and never widen it."""
    asked = selection.config
    if "tools" in settings:
        config: dict[str, Any] = _mapped_grants(settings["tools"], selection)
    else:  # only the server knows its tools, so these names are checked when it opens
        config = {key: sorted(asked[key]) for key in ("allow", "model_visible") if key in asked}
    for name in _LIMITS:
        ceiling = ceilings(settings)[name]
        config[name] = int(asked.get(name, ceiling))
        if config[name] > ceiling:
            problem = f"config.{name} is above the host's ceilings.{name} of {ceiling}. Lower it."
            raise _refused(selection, problem)
    return config


def _mapped_grants(mappings: Settings, selection: Selection) -> dict[str, list[str]]:
    asked = selection.config
    tools = {tool["as"]: tool for tool in mappings.values()}
    if "allow" not in asked and any(tool["effect"] == "write" for tool in tools.values()):
        problem = f"it has a write tool, so config.allow must list the ones to grant: {', '.join(tools)}."
        raise _refused(selection, problem)
    allow = sorted(asked.get("allow", tools))
    for name in allow:
        if name not in tools:
            hint = one_of(name, tools, "The tools")
            raise _refused(selection, f"config.allow names {name}, which is not installed.{hint}")
    visible = asked.get("model_visible", [name for name in allow if tools[name].get("model_visible")])
    for name in visible:
        if name not in allow:
            problem = f"config.model_visible names {name}, which config.allow does not grant."
            raise _refused(selection, problem)
    return {"allow": allow, "model_visible": sorted(visible)}


def _refused(selection: Selection, problem: str) -> KernelError:
    return KernelError("selection_invalid", f"provider {selection.name}: {problem}")


def _check_server(settings: Settings) -> None:
    entry = settings["server"]
    if "transport" in settings:
        raise _invalid('give "server" or "transport", not both.', "transport")
    if ("command" in entry) == any(key in entry for key in URL_KEYS):
        raise _invalid('a server needs either a "command" or a "url".', "server")
    if type(entry.get("approval")) is str and entry["approval"] != "writes":
        raise _invalid(
            'give true, "writes", or a list of the server\'s names of tools.', "server", "approval"
        )
    for key in entry:
        # An entry may hold any key, so a slip in this one would quietly let every call through.
        if key != "approval" and re.fullmatch(r"(?i)(requires?_?|needs_?)?ap+roval+s?", key):
            raise _invalid('write this key as "approval".', "server", key)
    if entry.get("type") == "sse":
        problem = (
            'the retired HTTP+SSE transport is not supported. Give "type": "http" and the server\'s '
            "streamable HTTP address, which often ends in /mcp in place of /sse."
        )
        raise _invalid(problem, "server", "type")
    if "client_secret_binding" in entry.get("oauth", {}).get("client", {}):
        raise _invalid("a client's secret needs a host file's \"transport\".", "server", "oauth", "client")
    _check_oauth(entry, "server")


def _check_oauth(way: Settings, key: str) -> None:
    if "oauth" not in way:
        return
    oauth = way["oauth"]
    client = oauth.get("client", {})
    if way.get("auth"):
        raise _invalid('give "oauth" or "auth", not both.', key, "oauth")
    is_registered = client.get("registration") == "pre_registered" or "client_id" in client
    if is_registered and not ("issuer" in oauth and "client_id" in client):
        raise _invalid('a registered client needs its "client_id" and its "issuer".', key, "oauth", "client")
    if "loopback_redirect" in client and "issuer" not in oauth:
        raise _invalid('a redirect of your own needs the "issuer".', key, "oauth", "client")
    method = client.get("token_endpoint_auth_method", "none")
    if method != "none" and "client_secret_binding" not in client:
        raise _invalid(f'{method} needs "client_secret_binding".', key, "oauth", "client")
    for scope in oauth.get("default_scopes", ()):
        if scope not in oauth.get("scope_ceiling", [scope]):
            raise _invalid(f"{scope} is not in scope_ceiling.", key, "oauth", "default_scopes")


def _check_endpoint(transport: Settings) -> None:
    from urllib.parse import urlsplit

    def refuse(code: str, problem: str, key: str = "endpoint") -> KernelError:
        return KernelError(f"installation_endpoint_{code}", problem, f"/transport/{key}")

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
    elif transport.get("auth") or "oauth" in transport:
        key = "auth" if transport.get("auth") else "oauth"
        raise refuse("credentials_require_https", "credentials are sent over https only.", key)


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
    return KernelError("host_invalid", problem, pointer(place))
