"""The program tool of a coding assistant: `analysis/*` and `explore/*` over the runs as they stand now."""

import os
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...analysis.errors import EvidenceError
from ...analysis.locations import Location, locate
from ...analysis.profiles import OPERATOR_LIMITS, Capture, CaptureRequest, operator_profile
from ...kernel import Application, KernelError, Mission, load_prelude
from ..assembly import requested
from ..chat_kernel import MISSION
from ..programs.kernel import ProgramKernel, ProgramSettings
from ..programs.tool import ProgramTool

# An operator's reach over the runs, with the time and memory that an unwatched program may have.
_LIMITS = OPERATOR_LIMITS | {
    "evaluation_timeout_ms": 120_000,
    "evaluation_compute_ms": 30_000,
    "evaluation_history_bytes": 256_000_000,
    "evaluation_memory_bytes": 256_000_000,
    "evaluation_heap_words": 64_000_000,
}

_PURPOSE = "Question the recorded runs of ptclisp agents and workflows, new ones too, with a Clojure program."
_WAY = """\
To find out why a run failed:
1. (explore/failures) groups the failed runs by cause, and (explore/runs {"limit" 10}) lists the newest.
2. (explore/why "failed") explains the latest failure. In place of "failed" give an ID, or the start of one.
3. (explore/timeline id) has each step, and how it ended. Look at the first that went wrong, not the last.
4. (analysis/open id) lists the collections, and (explore/items id "activity") reads one. Filter its items.
Name the run and the step that your answer rests on. (dir explore) and (doc explore/why) tell more."""
_SWAPPED_WAY = "The API at the end has the functions that list the runs, and tell why one failed."
_PRIVATE = (
    'Private records are open: read the collections "turns", "generated_sources" and "capability_calls" '
    "for prompts, programs, arguments and results."
)
_PUBLIC = (
    "Prompts, programs, arguments, error messages and the text of labels are private, and closed to you. "
    "If the answer needs them, ask the user to start this server with --private."
)


class TraceTool(ProgramTool):
    """A program reads one capture. The runs are captured again before the next, if their files changed.

    `inspection` names the private records where they do not lie beside the traces.
    """

    def __init__(
        self,
        traces: str,
        *,
        private: bool,
        inspection: str | None,
        preludes: Sequence[str],
        record: str | None,
        max_conversations: int,
        max_observation_chars: int,
        limits: Mapping[str, int],
    ) -> None:
        self._traces = traces
        self._inspection = inspection
        self._profile = operator_profile(private=private, labels=private)
        self._preludes = preludes
        self._limits = {**_LIMITS, **limits}
        self._files: set[tuple[str, int, int]] | None = None
        self._application: Application | None = None
        self.notes: Sequence[str] = ()
        super().__init__(
            record=record, max_conversations=max_conversations, max_observation_chars=max_observation_chars
        )

    @property
    def lead(self) -> str:
        """How to find out why a run failed."""
        exports = self._opened_kernel().mission.model_context
        way = _WAY if "explore/why" in exports else _SWAPPED_WAY
        return "\n".join([_PURPOSE, way, _PRIVATE if self._profile.private else _PUBLIC])

    def _opened_kernel(self) -> ProgramKernel:
        with self._opening:
            try:
                resources = self._resources(locate(traces=self._traces, inspection=self._inspection))
                files = _listing(list(resources.values()))
                if self._kernel is None or files != self._files:
                    self._kernel = self._kernel_over(self._profile.capture(CaptureRequest(resources)))
                    self._files = files
            except EvidenceError as error:
                raise KernelError("source_unavailable", error.message) from None
            return self._kernel

    def _resources(self, location: Location) -> dict[str, Path]:
        resources = {"traces": location.traces}
        if not self._profile.private:
            return resources
        if location.inspection is None or not location.inspection.is_dir():
            message = f"no private records were found for {self._traces}. Name them with --inspection DIR."
            raise EvidenceError("source_unavailable", message)
        return resources | {"inspection": location.inspection}

    def _kernel_over(self, capture: Capture) -> ProgramKernel:
        self.notes = capture.notes
        if self._application:
            kernel = self._compiled(self._application, capture)
        else:
            kernel = self._first_kernel(capture)
        # Another client's program may still be reading the capture that this one replaces.
        weakref.finalize(kernel, capture.close)
        return kernel

    def _first_kernel(self, capture: Capture) -> ProgramKernel:
        """As in the REPL, `explore` is left out if a swapped `analysis` lacks what it calls."""
        components = self._profile.components
        try:
            self._application = self._application_of(components)
            return self._compiled(self._application, capture)
        except KernelError as error:
            if error.phase != "bundle" or not self._preludes:
                raise
        self._application = self._application_of([c for c in components if c not in self._profile.extras])
        self.notes = [
            *self.notes,
            "explore is left out: it calls a function that your prelude does not have.",
        ]
        return self._compiled(self._application, capture)

    def _application_of(self, components: Sequence[str]) -> Application:
        """Calls give envelopes here, as in the REPL, so that one prelude serves both."""
        application = Application(
            components=["agent.feedback", "agent.prompt"],
            missions={MISSION: Mission(components)},
            limits=requested(self._limits),
        )
        for path in self._preludes:
            application = load_prelude(path, application, MISSION)
        return application

    def _compiled(self, application: Application, capture: Capture) -> ProgramKernel:
        settings = ProgramSettings(application, self._limits, self._settings.max_observation_chars)
        granted = [each for each in capture.capabilities if each.name in self._profile.capabilities]
        return ProgramKernel(settings, granted)


def _listing(places: Sequence[Path]) -> set[tuple[str, int, int]]:
    """Each file with its size and time. A directory's own time would miss a trace that is still growing."""
    found = set()
    for place in places:
        with suppress(OSError):  # the capture says what is wrong with the place
            for file in list(os.scandir(place)) if place.is_dir() else [place]:
                with suppress(FileNotFoundError):  # pruned or sealed meanwhile
                    status = file.stat()
                    found.add((os.fspath(file), status.st_size, status.st_mtime_ns))
    return found
