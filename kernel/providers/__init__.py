"""Providers: the host installs one under an alias, and an application selects it by that alias."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from ..capability import Capability
from ..credentials import Credentials
from ..errors import KernelError, needs_extra
from ..redaction import Redactor
from ..schemas import Schema, pointer


class Installation(NamedTuple):
    """What the host fixed. `settings` is the source's own part, with paths relative to `directory`."""

    source: str
    revision: str
    settings: Mapping[str, Any] = {}
    directory: Path = Path()
    data_class: str = "normal"
    accepts_data: Sequence[str] = ("normal",)
    config_digest: str | None = None
    credentials: Credentials = Credentials()
    factory: "ProviderFactory | None" = None
    """For one made in Python, which brings its own. Otherwise `source` names it."""


class Selection(NamedTuple):
    """What the application asked for."""

    name: str
    environment: str
    config: Mapping[str, Any] = {}


class Provider(NamedTuple):
    """An open provider.

    `acquisition` is its public identity and enters the trace, so it holds no endpoint, path or secret.
    `resource` is for providers that depend on this one.
    `spares` have fixed names that any provider of the kind could serve, so each is granted only to a mission
    whose components call it.
    """

    capabilities: Sequence[Capability]
    acquisition: Mapping[str, Any] = {}
    resource: Any = None
    spares: Sequence[Capability] = ()


class Request(NamedTuple):
    """All that a factory is told. `selection.config` is what its `check` returned.

    `credentials` holds the secrets that its `credential_names` asked for. The Kernel strikes them from
    results and errors; a factory that shortens a text calls `redact` on it first.
    """

    installation: Installation
    selection: Selection
    limits: Mapping[str, int]
    deadline: float
    dependencies: Mapping[str, Provider]
    credentials: Mapping[str, str] = {}
    redact: Redactor = Redactor()

    def __repr__(self) -> str:
        return f"<Request {self.selection.name}>"


class ProviderFactory:
    """Opens the providers of one `source`. A method refuses by raising KernelError."""

    environment = "mission"
    """The only environment that may select it."""

    data_class: str | None = None
    """Set where the source, not the installation, decides the class of its data."""

    accepts_data: Sequence[str] = ()
    """Classes of data that the source may run beside, whatever the installation says."""

    depends_on: Sequence[str] = ()
    """Exactly one provider of these sources must be selected. It opens first, and is in `dependencies`."""

    def settings_schema(self) -> dict[str, Any]:
        """The schema of the source's own keys in a host file's installation."""
        return {"type": "object"}

    def credential_names(self, settings: Mapping[str, Any]) -> Sequence[str]:
        """The credentials that these settings bind. All are read before any provider opens."""
        return ()

    def authorization_mode(self, settings: Mapping[str, Any]) -> str:
        """For the trace: "oauth" where the settings ask for a sign-in."""
        return "none"

    def asks_approval(self, settings: Mapping[str, Any]) -> bool:
        """Whether a call to one of its capabilities may wait, so that a run needs a journal."""
        return False

    def check_installation(self, installation: Installation) -> None:
        """What the schema cannot say, as the host file loads. An error's `pointer` starts at the settings."""

    def describe(self, installation: Installation) -> dict[str, Any]:
        """Public facts for `ptc models`: no endpoint, command, path or secret."""
        return {}

    def preflight(self, installation: Installation, selection: Selection) -> None:
        """Look at this machine for what `open` will need. Reads no credential, starts nothing."""

    def probe(self, request: Request, provider: Provider) -> list[dict[str, Any]]:
        """For `ptc doctor --connect`, where opening proves too little. Returns the usage rows it spent."""
        return []

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        """The selection's effective config, which enters the trace. Reads no credential, starts nothing."""
        return selection.config

    def require_shapes(
        self, installation: Installation, selection: Selection, config: dict[str, Any]
    ) -> None:
        """For `check`. An installation that Python built has passed through no loader."""
        for schema, value, code, part in (
            (self.settings_schema(), installation.settings, "host_schema_invalid", "installation"),
            (config, selection.config, "selection_invalid", "config"),
        ):
            for fault in Schema(schema).faults(dict(value)):
                message = f"provider {selection.name}: {part}{pointer(fault.path)} {fault.problem}"
                raise KernelError(code, message)

    def open(self, request: Request) -> AbstractContextManager[Provider]:
        """Acquire by `request.deadline` (monotonic seconds); release on exit."""
        raise NotImplementedError


def require_extra(extra: str, module: str) -> None:
    """For `preflight`: refuse with the command that installs a source's libraries. Imports nothing."""
    from importlib.util import find_spec

    if find_spec(module) is None:
        raise KernelError("adapter_unavailable", f"This provider {needs_extra(extra)}")
