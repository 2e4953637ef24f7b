"""The sources of models, as a host installs them. Each loads its own code only when it is used."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from ...documents.files import MAX_BYTES, PATH
from ...errors import KernelError
from ...limits import CATALOG
from ...schemas import FLAG, closed, integer
from .. import Installation, Provider, ProviderFactory, Request, Selection
from .model import Model

if TYPE_CHECKING:
    from .fixtures import Fixtures
    from .script import Script

Opened = AbstractContextManager[tuple[Model, Mapping[str, Any]]]

_MAX_CALLS = CATALOG["workflow_capability_calls_per_name"].ceiling
_DEFAULTS = {"max_calls": _MAX_CALLS, "max_request_bytes": 1_000_000, "max_response_bytes": 1_000_000}


_NARROWABLE = {
    "max_calls": integer(1, _MAX_CALLS),
    "max_request_bytes": integer(1, 1_048_576),
    "max_response_bytes": integer(1, 1_048_576),
}
_CONFIG = closed({"default": FLAG, **_NARROWABLE})
CEILINGS = {**_NARROWABLE, "request_timeout_ms": integer(1, CATALOG["llm_request_timeout_ms"].maximum)}


class ModelSource(ProviderFactory):
    """What the sources share: the selection's config, and a route in the one `llm-request`."""

    environment = "workflow"

    def model(self, request: Request) -> Opened:
        """The open model and its public identity."""
        raise NotImplementedError

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        name = selection.name
        self.require_shapes(installation, selection, _CONFIG)
        config: dict[str, Any] = {"default": selection.config.get("default", False)}
        for key, default in _DEFAULTS.items():
            ceiling = int(installation.settings.get("ceilings", {}).get(key, default))
            config[key] = int(selection.config.get(key, ceiling))
            if config[key] > ceiling:
                message = (
                    f"provider {name}: config/{key} asks for {config[key]}, above the installed ceiling of "
                    f"{ceiling}. Lower it, or raise it in the installation's ceilings."
                )
                raise _refused(message)
        return config

    @contextmanager
    def open(self, request: Request) -> Iterator[Provider]:
        from .router import ModelAlias, Router

        installation = request.installation
        selection = request.selection
        timeout_ms = installation.settings.get("ceilings", {}).get("request_timeout_ms")
        with self.model(request) as (model, identity):
            most_output = request.limits["llm_request_output_tokens"]
            route = ModelAlias(
                selection.name, installation.revision, model, timeout_ms, most_output, **selection.config
            )
            yield Provider([Router(route)], identity, model)


class ReplaySource(ModelSource):
    """`llm_replay`: replies looked up by the hash of the request."""

    def settings_schema(self) -> dict[str, Any]:
        sizes = {"max_entries": integer(1, 1_000_000), "max_result_bytes": integer(1, MAX_BYTES)}
        return closed({"fixtures": PATH, "ceilings": closed(CEILINGS | sizes)}, "fixtures")

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        config = super().check(installation, selection)
        self._load(installation)  # so that documents which validate cannot fail on their fixtures
        return config

    def model(self, request: Request) -> Opened:
        fixtures = self._load(request.installation)
        return nullcontext((fixtures, {"content_snapshot_hash": fixtures.digest}))

    def _load(self, installation: Installation) -> "Fixtures":
        from .fixtures import Fixtures

        settings = installation.settings
        return Fixtures(installation.directory / settings["fixtures"], settings.get("ceilings", {}))


class ScriptSource(ModelSource):
    """`llm_script`: written replies, served in order whatever the prompt says."""

    def settings_schema(self) -> dict[str, Any]:
        return closed({"script": PATH, "ceilings": closed(CEILINGS)}, "script")

    def describe(self, installation: Installation) -> dict[str, Any]:
        return {"scripted": True}

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        config = super().check(installation, selection)
        self._load(installation)
        return config

    def model(self, request: Request) -> Opened:
        script = self._load(request.installation)
        return nullcontext((script, {"content_snapshot_hash": script.digest}))

    def _load(self, installation: Installation) -> "Script":
        from .script import load_script

        return load_script(installation.directory / installation.settings["script"])


def _refused(message: str) -> KernelError:
    return KernelError("selection_invalid", message)
