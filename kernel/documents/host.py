"""`ptc-host.json`: the providers that applications may select, their credentials, and the ceilings."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import encode
from ptclisp.hints import one_of

from ..credentials import MAX_BYTES, Credentials
from ..errors import KernelError, Subject
from ..limits import CATALOG
from ..providers import Installation, ProviderFactory
from ..recording.vocabulary import digest
from ..schemas import A_NAME, Place, Schema, closed, integer, pointer
from . import journal_address
from .files import PATH, Document
from .journal_address import JournalAddress

_DATA_CLASS = {"enum": ["normal", "private_inspection"]}
_COMMON = {
    "source": {"type": "string"},
    "installation_revision": {"type": "string", "minLength": 1, "maxLength": 256},
    "data_class": _DATA_CLASS,
    "accepts_data": {"type": "array", "items": _DATA_CLASS, "minItems": 1, "uniqueItems": True},
}
_CREDENTIAL = {
    **closed(
        {
            "env": {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
            "file": {**PATH, "maxLength": 4_096},
            "literal": {"type": "string", "minLength": 1, "maxLength": MAX_BYTES},
        }
    ),
    "minProperties": 1,
    "maxProperties": 1,
}


class Host(NamedTuple):
    """What `Kernel` takes from a host file, under the names of its keywords."""

    installations: Mapping[str, Installation] = {}
    ceilings: Mapping[str, int] = {}


def host_schema(factories: Mapping[str, ProviderFactory]) -> dict[str, Any]:
    """The whole file's schema. Each source's part comes from its factory."""
    return _schema(list(factories), factories)


def load_host(
    path: str | os.PathLike[str],
    factories: Mapping[str, ProviderFactory],
    env_file: str | os.PathLike[str] | None = None,
) -> Host:
    """Read and check a host file. No credential is read, and nothing is started. Raises KernelError."""
    document = _read(path, factories)
    if "stdio_launcher" in document.value.get("runtime", {}):
        message = "runtime.stdio_launcher is not used: ptc starts and ends MCP servers itself. Remove it."
        warnings.warn(f"{path}: {message}", stacklevel=2)
    directory = document.path.parent.absolute()
    credentials = _credentials(document, env_file)
    _journal(document, credentials)
    installations = {}
    for alias, entry in document.value.get("install", {}).items():
        entry.get("accepts_data", []).sort()  # a set, whose order must not change the digest
        installations[alias] = Installation(
            entry["source"],
            entry["installation_revision"],
            {key: value for key, value in entry.items() if key not in _COMMON},
            directory,
            entry.get("data_class", "normal"),
            tuple(entry.get("accepts_data", ("normal",))),
            digest(encode({key: value for key, value in entry.items() if key != "installation_revision"})),
            credentials,
        )
        _check(document, alias, installations[alias], factories[entry["source"]])
    for alias, server in _mcp_servers(document, credentials).items():
        if alias in installations:
            message = f'{alias} is both in "install" and among the mcpServers. Rename one.'
            raise document.fault(("install", alias), "host_invalid", message)
        installations[alias] = server
    return Host(installations, {name: int(n) for name, n in document.value.get("limits", {}).items()})


def load_journal_address(
    path: str | os.PathLike[str], env_file: str | os.PathLike[str] | None = None
) -> JournalAddress | None:
    """Just the `journal`, which is needed before any provider is, and by commands that open none."""
    document = Document(path, "host_unavailable", "host_invalid")
    if type(document.value) is not dict or "journal" not in document.value:
        return None
    document.code = "host_schema_invalid"
    parts = {"credentials": _by_name(_CREDENTIAL), "journal": journal_address.SCHEMA}
    document.check(Schema({"type": "object", "properties": parts}))
    return _journal(document, _credentials(document, env_file))


def _credentials(document: Document, env_file: str | os.PathLike[str] | None) -> Credentials:
    declared = document.value.get("credentials", {})
    for name, source in declared.items():
        if "file" in source and not os.path.isabs(source["file"]):
            file = document.resolve("credentials", name, "file")
            declared[name] = {"file": str(file.relative_to(document.path.parent))}
    directory = document.path.parent.absolute()
    return Credentials(declared, directory, None if env_file is None else Path(env_file))


def _journal(document: Document, credentials: Credentials) -> JournalAddress | None:
    journal = document.value.get("journal")
    if journal is None:
        return None
    if not journal_address.is_url(journal["url"]):
        message = "write the journal's url as postgresql://USER@HOST/DATABASE, with no space."
        raise document.fault(("journal", "url"), "host_invalid", message)
    if journal_address.holds_password(journal["url"]):
        message = 'the journal\'s url may hold no password. Declare one, and give its name as "credential".'
        raise document.fault(("journal", "url"), "host_invalid", message)
    name = journal.get("credential")
    if name is not None and name not in credentials.declared:
        message = f'the journal uses the credential {name}. Declare it under "credentials".'
        raise document.fault(("journal", "credential"), "host_invalid", message)
    return JournalAddress(journal["url"], name, credentials)


def _mcp_servers(document: Document, credentials: Credentials) -> dict[str, Installation]:
    """Those that the file lists, or that are in the file that it names. That may be an editor's, anywhere."""
    if "mcpServers" not in document.value:
        return {}
    from ..providers.mcp.entries import install_servers, read_servers

    def refuse(place: Place, problem: str) -> KernelError:
        return document.fault(("mcpServers", *place), "host_invalid", problem)

    servers = document.value["mcpServers"]
    if type(servers) is str:
        return read_servers(document.path.parent / os.path.expanduser(servers), credentials)
    return install_servers(servers, document.path.parent.absolute(), credentials, refuse)


def _read(path: str | os.PathLike[str], factories: Mapping[str, ProviderFactory]) -> Document:
    document = Document(path, "host_unavailable", "host_invalid")
    try:
        document.check(Schema(_schema(list(factories), {})))
        # Only the sources in use give their schemas, so that an unused one costs no import.
        entries = document.value.get("install", {}).values()
        used = {entry["source"]: factories[entry["source"]] for entry in entries}
        document.check(Schema(_schema(list(factories), used)))
    except KernelError as error:
        place = error.pointer or ""
        error.code = "installed_limit_invalid" if place.startswith("/limits/") else "host_schema_invalid"
        if error.message.endswith('needs the key "installation_revision".'):
            error.code = "installation_revision_missing"
            error.subject = Subject(place.removeprefix("/install/"), "declaration")
        raise
    return document


def _check(document: Document, alias: str, installation: Installation, factory: ProviderFactory) -> None:
    place = ("install", alias)
    declared = installation.credentials.declared
    for name in factory.credential_names(installation.settings):
        if name not in declared:
            hint = one_of(name, declared, "The credentials") if declared else ' Add it under "credentials".'
            message = f"{pointer(place)} uses a credential that the file does not declare.{hint}"
            raise document.fault(place, "host_invalid", message)
    try:
        factory.check_installation(installation)
    except KernelError as error:
        place += tuple(
            int(step) if step.isdecimal() else step for step in (error.pointer or "").split("/")[1:]
        )
        located = document.fault(place, error.code, f"{pointer(place)}: {error.message}")
        refusal = KernelError(error.code, located.message, located.pointer, phase="host")
        refusal.subject = Subject(alias, "declaration")
        raise refusal from None


def _schema(sources: list[str], factories: Mapping[str, ProviderFactory]) -> dict[str, Any]:
    installation = {
        "type": "object",
        "properties": {"source": {"enum": sources}},
        "required": ["source"],
    }
    if factories:
        installation["allOf"] = [
            {
                "if": {"properties": {"source": {"const": source}}, "required": ["source"]},
                "then": _with_common_keys(factory.settings_schema()),
            }
            for source, factory in factories.items()
        ]
    schema = closed(
        {
            "$schema": {"type": "string"},
            "credentials": _by_name(_CREDENTIAL),
            "install": _by_name(installation),
            "journal": journal_address.SCHEMA,
            "mcpServers": {"type": ["object", "string"], "minLength": 1, "pattern": "^[^\\x00]*$"},
            "limits": closed(
                {name: integer(limit.minimum, limit.maximum) for name, limit in CATALOG.items()}
            ),
            "runtime": closed({"stdio_launcher": {"type": "string", "description": "Never started."}}),
        },
    )
    return {**schema, "if": {"required": ["mcpServers"]}, "else": {"required": ["install"]}}


def _with_common_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        **settings,
        "properties": {**_COMMON, **settings.get("properties", {})},
        "required": ["installation_revision", *settings.get("required", ())],
    }


def _by_name(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "propertyNames": A_NAME, "maxProperties": 128, "additionalProperties": schema}
