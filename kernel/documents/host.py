"""`ptc-host.json`: the providers that applications may select, their credentials, and the ceilings."""

import os
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import encode
from ptclisp.hints import one_of

from ..credentials import MAX_BYTES, Credentials
from ..errors import KernelError, Subject
from ..limits import CATALOG
from ..problems import Problems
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


class HostDraft(NamedTuple):
    """`aliases` are all that the file means to install, at fault or not: None if that cannot be told."""

    host: Host
    aliases: Collection[str] | None


def host_schema(factories: Mapping[str, ProviderFactory]) -> dict[str, Any]:
    """The whole file's schema. Each source's part comes from its factory."""
    return _schema(list(factories), factories)


def load_host(
    path: str | os.PathLike[str],
    factories: Mapping[str, ProviderFactory],
    env_file: str | os.PathLike[str] | None = None,
) -> Host:
    """Read and check a host file. No credential is read, and nothing is started. Raises KernelError."""
    problems = Problems()
    draft = draft_host(path, factories, env_file, problems)
    problems.raise_any()
    return draft.host


def draft_host(
    path: str | os.PathLike[str],
    factories: Mapping[str, ProviderFactory],
    env_file: str | os.PathLike[str] | None,
    problems: Problems,
) -> HostDraft:
    """The parts that are sound, for further checks. The rest go to `problems`."""
    document = _read(path, factories, problems)
    if document.get("runtime", "stdio_launcher") is not None:
        message = "runtime.stdio_launcher is not used: ptc starts and ends MCP servers itself. Remove it."
        warnings.warn(f"{path}: {message}", stacklevel=3)
    credentials = _credentials(document, env_file, problems)
    if document.is_sound("credentials"):
        with problems.noting():
            _journal(document, credentials)
    installations = {}
    for alias in document.members("install"):
        if entry := document.get("install", alias):
            installation = _installation(entry, document.path.parent.absolute(), credentials)
            with problems.noting():
                _check(document, alias, installation, factories[entry["source"]])
                installations[alias] = installation
    aliases = None
    with problems.noting():
        servers = _mcp_servers(document, credentials)
        for alias in servers.keys() & document.members("install"):
            message = f'{alias} is both in "install" and among the mcpServers. Rename one.'
            problems.add(document.fault(("install", alias), "host_invalid", message))
        installations |= servers
        if document.is_sound("mcpServers") and (document.members("install") or document.is_sound("install")):
            aliases = {*servers, *document.members("install")}
    ceilings = {name: int(ceiling) for name, ceiling in document.get("limits", default={}).items()}
    return HostDraft(Host(installations, ceilings), aliases)


def _installation(entry: dict[str, Any], directory: Path, credentials: Credentials) -> Installation:
    entry.get("accepts_data", []).sort()  # a set, whose order must not change the digest
    settled = {key: value for key, value in entry.items() if key != "installation_revision"}
    config_digest = digest(encode(settled))
    return Installation(
        entry["source"],
        entry.get("installation_revision") or "config-" + config_digest.removeprefix("sha256:")[:12],
        {key: value for key, value in entry.items() if key not in _COMMON},
        directory,
        entry.get("data_class", "normal"),
        tuple(entry.get("accepts_data", ("normal",))),
        config_digest,
        credentials,
    )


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
    problems = Problems()
    credentials = _credentials(document, env_file, problems)
    problems.raise_any()
    return _journal(document, credentials)


def _credentials(
    document: Document, env_file: str | os.PathLike[str] | None, problems: Problems
) -> Credentials:
    declared = {
        name: document.get("credentials", name, default={}) for name in document.members("credentials")
    }
    for name, source in declared.items():
        if "file" in source and not os.path.isabs(source["file"]):
            with problems.noting():
                file = document.resolve("credentials", name, "file")
                declared[name] = {"file": str(file.relative_to(document.path.parent))}
    directory = document.path.parent.absolute()
    return Credentials(declared, directory, None if env_file is None else Path(env_file))


def _journal(document: Document, credentials: Credentials) -> JournalAddress | None:
    journal = document.get("journal")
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
    if document.get("mcpServers") is None:
        return {}
    from ..providers.mcp.entries import install_servers, read_servers

    def refuse(place: Place, problem: str) -> KernelError:
        return document.fault(("mcpServers", *place), "host_invalid", problem)

    servers = document.value["mcpServers"]
    if type(servers) is str:
        return read_servers(document.path.parent / os.path.expanduser(servers), credentials)
    return install_servers(servers, document.path.parent.absolute(), credentials, refuse)


def _read(
    path: str | os.PathLike[str], factories: Mapping[str, ProviderFactory], problems: Problems
) -> Document:
    document = Document(path, "host_unavailable", "host_invalid")
    # Only the sources in use give their schemas, so that an unused one costs no import.
    used = {source: factory for source, factory in factories.items() if source in _sources(document.value)}
    for error in document.faults(Schema(_schema(list(factories), used))):
        is_limit = (error.pointer or "").startswith("/limits/")
        error.code = "installed_limit_invalid" if is_limit else "host_schema_invalid"
        problems.add(error)
    return document


def _sources(host: Any) -> list[Any]:
    """What the installations give as their source, in a file that has not been checked."""
    installs = host.get("install") if type(host) is dict else None
    entries = installs.values() if type(installs) is dict else ()
    return [entry.get("source") for entry in entries if type(entry) is dict]


def _check(document: Document, alias: str, installation: Installation, factory: ProviderFactory) -> None:
    place = ("install", alias)
    declared = installation.credentials.declared
    for name in factory.credential_names(installation.settings):
        if name not in declared and document.is_sound("credentials"):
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
        "required": list(settings.get("required", ())),
    }


def _by_name(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "propertyNames": A_NAME, "maxProperties": 128, "additionalProperties": schema}
