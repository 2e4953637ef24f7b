"""Providers: the host installs one under an alias, and an application selects it by that alias."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from ..capability import Capability


class Installation(NamedTuple):
    """What the host fixed. `settings` is the source's own part, with paths relative to `directory`."""

    source: str
    revision: str
    settings: Mapping[str, Any] = {}
    directory: Path = Path()
    data_class: str = "normal"
    accepts_data: Sequence[str] = ("normal",)
    config_digest: str | None = None


class Selection(NamedTuple):
    """What the application asked for."""

    name: str
    environment: str
    config: Mapping[str, Any] = {}


class Provider(NamedTuple):
    """An open provider.

    `acquisition` is its public identity and enters the trace, so it holds no endpoint, path or secret.
    `resource` is for providers that depend on this one.
    """

    capabilities: Sequence[Capability]
    acquisition: Mapping[str, Any] = {}
    resource: Any = None


class Request(NamedTuple):
    """All that a factory is told. `selection.config` is what its `check` returned."""

    installation: Installation
    selection: Selection
    limits: Mapping[str, int]
    deadline: float
    dependencies: Mapping[str, Provider]


class ProviderFactory:
    """Opens the providers of one `source`. Either method refuses by raising KernelError."""

    environment = "mission"
    """The only environment that may select it."""

    data_class: str | None = None
    """Set where the source, not the installation, decides the class of its data."""

    accepts_data: Sequence[str] = ()
    """Classes of data that the source may run beside, whatever the installation says."""

    depends_on: Sequence[str] = ()
    """Exactly one provider of these sources must be selected. It opens first, and is in `dependencies`."""

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        """The selection's effective config, which enters the trace. Reads no credential, starts nothing."""
        return selection.config

    def open(self, request: Request) -> AbstractContextManager[Provider]:
        """Acquire by `request.deadline` (monotonic seconds); release on exit."""
        raise NotImplementedError
