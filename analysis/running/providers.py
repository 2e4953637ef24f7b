"""Snapshot providers, through which a workflow's mission analyses other runs.

Each captures its directory once, as the run opens, and grants `ALIAS.runs`, `.open`, `.read` and
`.counters`. A mission that has the `analysis` or `explore` prelude also gets the capabilities that those
call. The two private sources make the whole run private.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...kernel.errors import KernelError
from ...kernel.providers import Installation, Provider, ProviderFactory, Request, Selection
from ...kernel.providers.llm.live.source import LiveSource
from ...kernel.providers.llm.sources import ReplaySource, ScriptSource
from ...kernel.providers.mcp.source import McpSource
from ...kernel.schemas import FLAG, closed, integer
from ..errors import EvidenceError

if TYPE_CHECKING:
    from ..evidence import Evidence
    from ..store.ceilings import Ceilings

_CONFIG = closed({"expose": FLAG})


class _Snapshot(ProviderFactory):
    accepts_data = ("normal", "private_inspection")  # reading local files sends nothing anywhere
    source_bytes: str
    """The field of `Ceilings` that the host's `max_source_bytes` lowers."""

    def capture(self, directory: Path, ceilings: "Ceilings", request: Request) -> "Evidence":
        raise NotImplementedError

    def settings_schema(self) -> dict[str, Any]:
        """The source's own part of an installation. A host can lower a ceiling and never raise one."""
        from ..store.ceilings import PROFILE

        ceilings = {
            name: integer(1, getattr(PROFILE, field)) for name, field in self._ceiling_fields().items()
        }
        ceilings["max_result_bytes"]["maximum"] = 1_048_576  # the format's range; `open` keeps to the lower
        return closed(
            {"directory": {"type": "string", "minLength": 1}, "ceilings": closed(ceilings)}, "directory"
        )

    def check(self, installation: Installation, selection: Selection) -> Mapping[str, Any]:
        self.require_shapes(installation, selection, _CONFIG)
        return {"expose": True, **selection.config}

    @contextmanager
    def open(self, request: Request) -> Iterator[Provider]:
        from ..capabilities import analysis_capabilities
        from ..explore import explore_capabilities
        from ..store.ceilings import PROFILE

        installation = request.installation
        selection = request.selection
        directory = installation.directory / installation.settings["directory"]
        fields = self._ceiling_fields()
        ceilings = PROFILE._replace(
            seconds=min(PROFILE.seconds, request.deadline - time.monotonic()),
            **{
                fields[name]: min(int(value), getattr(PROFILE, fields[name]))
                for name, value in installation.settings.get("ceilings", {}).items()
            },
        )
        try:
            evidence = self.capture(directory, ceilings, request)
        except EvidenceError as error:
            message = f"provider {selection.name} cannot capture {directory}: {error.code}: {error.message}"
            raise KernelError("provider_unavailable", message) from None
        with evidence:
            identity = {"source": installation.source, "content_snapshot_hash": evidence.snapshot_hash}
            if not selection.config["expose"]:
                yield Provider([], identity, evidence)
                return
            granted = analysis_capabilities(evidence, f"{selection.name}.")
            spares = [*analysis_capabilities(evidence), *explore_capabilities(evidence)]
            yield Provider(granted, identity, evidence, spares)

    def _ceiling_fields(self) -> dict[str, str]:
        return {
            "max_source_bytes": self.source_bytes,
            "max_files": "files",
            "max_result_bytes": "result_bytes",
        }


class TraceSnapshot(_Snapshot):
    source_bytes = "trace_bytes"

    def capture(self, directory: Path, ceilings: "Ceilings", request: Request) -> "Evidence":
        from ..evidence import open_traces

        return open_traces(directory, private=self.data_class == "private_inspection", ceilings=ceilings)


class PrivateTraceSnapshot(TraceSnapshot):
    data_class = "private_inspection"


class InspectionSnapshot(_Snapshot):
    """Admits artifacts against the very capture that the selected trace provider took."""

    source_bytes = "inspection_bytes"
    data_class = "private_inspection"
    depends_on = ("ptc_trace_snapshot", "ptc_private_trace_snapshot")

    def capture(self, directory: Path, ceilings: "Ceilings", request: Request) -> "Evidence":
        (traces,) = request.dependencies.values()
        return traces.resource.with_inspection(directory, ceilings)


FACTORIES: dict[str, ProviderFactory] = {
    "llm": LiveSource(),
    "llm_replay": ReplaySource(),
    "llm_script": ScriptSource(),
    "mcp": McpSource(),
    "ptc_trace_snapshot": TraceSnapshot(),
    "ptc_private_trace_snapshot": PrivateTraceSnapshot(),
    "ptc_inspection_snapshot": InspectionSnapshot(),
}
