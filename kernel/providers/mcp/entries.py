"""Servers as the `mcpServers` JSON of editors and assistants describes them."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import encode

from ...credentials import Credentials
from ...documents.files import Document
from ...errors import KernelError
from ...recording.vocabulary import digest
from ...schemas import Place
from .. import Installation
from .secrets import names_a_secret, written_secrets

Entry = Mapping[str, Any]

URL_KEYS = ("url", "serverUrl", "httpUrl")
_LOOPBACK = r"http://(127\.0\.0\.1|\[::1\]|localhost)(:\d+)?([/?].*)?"
_VARIABLE = re.compile(r"\$\{(?:env:)?(?P<name>[^}]*?)(?::-(?P<default>[^}]*))?\}")


class Resolved(NamedTuple):
    """An entry in the words of a host file's `transport`, and the secrets within it."""

    transport: dict[str, Any]
    secrets: list[str]


def lisp_name(text: str) -> str:
    """`getIssue`, `get_issue` and `Get Issue` are all `get-issue`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", text).lower()
    name = re.sub(r"[^a-z0-9.]+", "-", words).strip("-.")[:60]
    return name if name[:1].isalpha() else f"x-{name}".rstrip("-")


def servers_in(value: Any) -> tuple[Place, Any]:
    """Where a whole file keeps its servers. VS Code calls them `servers`."""
    for key in ("mcpServers", "servers"):
        if type(value) is dict and key in value:
            return (key,), value[key]
    return (), None


def read_servers(path: Path, credentials: Credentials) -> dict[str, Installation]:
    document = Document(path, "host_unavailable", "host_invalid", private=True)
    place, servers = servers_in(document.value)

    def refuse(at: Place, problem: str) -> KernelError:
        return document.fault((*place, *at), "host_invalid", problem)

    return install_servers(servers, path.parent.absolute(), credentials, refuse)


def install_servers(
    servers: Any, directory: Path, credentials: Credentials, refuse: Callable[[Place, str], KernelError]
) -> dict[str, Installation]:
    """By alias. An entry is checked when it is selected, so one that we cannot use blocks no other."""
    if type(servers) is not dict:
        raise refuse((), 'write the servers as {"mcpServers": {NAME: {"command": ...}}}.')
    installations = {}
    for name, entry in servers.items():
        if type(entry) is not dict:
            raise refuse((name,), f'the server {name} must be an object with a "command" or a "url".')
        if entry.get("disabled") is True or entry.get("enabled") is False:
            continue
        alias = lisp_name(name)
        if alias in installations:
            raise refuse((name,), f"two servers would be called {alias}. Rename one.")
        installations[alias] = Installation(
            "mcp",
            "mcpServers",
            {"server": entry},
            directory,
            config_digest=_public_digest(entry),
            credentials=credentials,
        )
    return installations


def resolve(entry: Entry, variable: Callable[[str, str | None], str] | None) -> Resolved:
    """`variable` takes the name and the default in a `${NAME:-DEFAULT}`. Without it, text stays as it is."""
    secrets = []

    def substitute(reference: re.Match[str]) -> str:
        assert variable
        value = variable(reference["name"], reference["default"])
        if names_a_secret(reference["name"]) and reference["name"] != "PWD":
            secrets.append(value)
        return value

    def text(value: Any) -> str:
        value = value if type(value) is str else encode(value).decode()
        return _VARIABLE.sub(substitute, value) if variable else value

    transport: dict[str, Any] = {"protocol": entry.get("protocol", "auto")}
    if "command" in entry:
        transport["type"] = "stdio"
        transport["command"] = text(entry["command"])
        transport["args"] = [text(argument) for argument in entry.get("args", ())]
        transport["cwd"] = text(entry.get("cwd", "."))
        env = {name: text(value) for name, value in entry.get("env", {}).items()}
        transport["env"] = {name: {"value": value} for name, value in env.items()}
        return Resolved(transport, secrets + written_secrets(env, transport["args"]))
    url = text(next(entry[key] for key in URL_KEYS if key in entry))
    headers = {name: text(value) for name, value in entry.get("headers", {}).items()}
    transport["type"] = "streamable_http"
    transport["endpoint"] = url
    transport["allow_insecure_loopback"] = re.fullmatch(_LOOPBACK, url) is not None
    transport["headers"] = headers
    if "oauth" in entry or not any(map(names_a_secret, headers)):
        transport["oauth"] = entry.get("oauth", {})
    return Resolved(transport, secrets + written_secrets(headers, [url]))


def _public_digest(entry: Entry) -> str:
    """It enters the trace, where it must not let anyone test a guess at a password."""
    private = ("args", "env", "headers", *URL_KEYS)
    return digest(encode({key: value for key, value in entry.items() if key not in private}))
