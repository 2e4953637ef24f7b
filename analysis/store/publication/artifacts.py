"""The trace, inspection artifact and result of one run: reserved together before it, published after."""

import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from ptclisp.hints import for_caller

from ....kernel.documents.project import Artifacts
from ....kernel.errors import KernelError
from ....kernel.recording.sinks import Sink
from ..files import StrPath
from ..inspection.container import SUFFIX
from .destinations import DestinationError
from .layout import DIRECTORIES
from .new_file import NewFile
from .sinks import SealedFile, TraceFile, trace_path
from .sparing import SparingFile

ROLES = ("trace", "inspection", "result")
# For the runs that keep their files open, which is quicker but takes five descriptors.
_HOLDING_RUNS = threading.Semaphore(32)


class Destinations(NamedTuple):
    """Where the caller wants each file. Each one that is given takes the place of the project's."""

    trace_dir: StrPath | None = None
    inspect: StrPath | None = None
    output: StrPath | None = None
    private_output: StrPath | None = None

    @property
    def files(self) -> list[StrPath]:
        """Those that are given, and name a file rather than a directory."""
        return [file for file in (self.inspect, self.output, self.private_output) if file is not None]

    def check(self, *others: StrPath | None) -> None:
        if "" in (*self, *others):  # an unset shell variable, which would mean the current directory
            raise KernelError("invalid_arguments", "a destination is empty. Name a path.")
        if self.output is not None and self.private_output is not None:
            options = for_caller(python="output= or private_output=", command="--output or --private-output")
            raise _conflict(f"give {options}, not both.")
        files = [os.path.realpath(file) for file in (*self.files, *others) if file is not None]
        if len(set(files)) < len(files):
            raise _conflict(
                "the result, inspection artifact, envelope and fixtures each need a file of their own."
            )

    def with_defaults(self, project: Artifacts | None, run_id: str, private: bool) -> "Destinations":
        if project is None:
            return self
        chosen = self
        place = {role: project.root / DIRECTORIES[role] for role in ROLES}
        if project.trace and self.trace_dir is None:
            chosen = chosen._replace(trace_dir=place["trace"])
        if project.inspection and self.inspect is None:
            chosen = chosen._replace(inspect=place["inspection"] / (run_id + SUFFIX))
        if project.result and self.output is None and self.private_output is None:
            if private:
                return chosen._replace(private_output=place["result"] / f"{run_id}.private.json")
            return chosen._replace(output=place["result"] / f"{run_id}.json")
        return chosen

    def second_trace_dir(self, project: Artifacts | None) -> Path | None:
        """The project's trace directory, if the trace goes elsewhere and the project keeps a file of the run.

        An artifact or a result can be proved only against its trace, so the project must have that too.
        """
        if project is None or not project.trace or self.trace_dir is None:
            return None
        place = {role: (project.root / DIRECTORIES[role]).resolve() for role in ROLES}
        folders = {os.path.realpath(Path(file).parent) for file in self.files}
        kept = not folders.isdisjoint([str(place["inspection"]), str(place["result"])])
        return place["trace"] if kept and os.path.realpath(self.trace_dir) != str(place["trace"]) else None


class Reservation:
    """Where one run's evidence goes, held from its start until it is published. This one keeps none."""

    events: Sink | None = None
    records: Sink | None = None

    @property
    def paths(self) -> dict[str, Path]:
        return {}

    @property
    def artifact_digest(self) -> str | None:
        """That of the inspection artifact, once it has been sealed."""
        return None

    def publish(self, result: bytes | None, *, records_whole: bool) -> list[DestinationError]:
        return []

    def close(self) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class RunFiles(Reservation):
    """Holds the reservations, and is the run's event sink.

    `states` tells what became of each role, and `paths` where it is. `has_journal` says that a journal beside
    them holds the run's ID, and with it the names of its files.
    """

    def __init__(
        self,
        destinations: Destinations,
        run_id: str,
        private: bool,
        project: Artifacts | None,
        has_journal: bool = False,
    ) -> None:
        trace_dir, inspect, output, private_output = destinations
        if inspect is not None and trace_dir is None:
            option = for_caller(python="trace_dir=", command="--trace-dir DIRECTORY")
            message = f"an inspection artifact is read against its run's trace. Add {option}."
            raise KernelError("invalid_arguments", message)
        self._run_id = run_id
        self.inspection = self.result = None
        with ExitStack() as stack:
            kind = SparingFile if has_journal else NewFile
            if _HOLDING_RUNS.acquire(blocking=False):
                stack.callback(_HOLDING_RUNS.release)
                kind = NewFile
            self._traces = [
                stack.enter_context(
                    TraceFile(trace_path(directory, run_id, private), private=private, kind=kind)
                )
                for directory in (destinations.second_trace_dir(project), trace_dir)
                if directory is not None
            ]
            self.trace = self._traces[-1] if self._traces else None
            if inspect is not None:
                self.inspection = stack.enter_context(SealedFile(inspect, run_id, kind))
            if (path := output if private_output is None else private_output) is not None:
                self.result = stack.enter_context(NewFile(path, "result", private=private_output is not None))
            self._stack = stack.pop_all()
        self.events = self if self.trace else None
        self.records = self.inspection
        files = zip(ROLES, (self.trace, self.inspection, self.result))
        self._wanted = {role: file.path for role, file in files if file}
        self.states = {role: "not_written" if role in self._wanted else "not_requested" for role in ROLES}

    @property
    def paths(self) -> dict[str, Path]:
        return {role: path for role, path in self._wanted.items() if self.states[role] == "written"}

    @property
    def artifact_digest(self) -> str | None:
        is_sealed = self.inspection and self.states["inspection"] == "written"
        return self.inspection.digest(self._run_id) if self.inspection and is_sealed else None

    @property
    def unsealed(self) -> Path | None:
        """Where the records are, if they were left without a seal."""
        path = self.inspection.unsealed if self.inspection else None
        return path if path and os.path.lexists(path) else None

    def write(self, record: bytes, /) -> None:
        for trace in self._traces:
            trace.write(record)

    def publish(self, result: bytes | None, *, records_whole: bool) -> list[DestinationError]:
        """Publish all that can be, and return the failures: one of them never costs another file."""
        failures: list[DestinationError] = []

        def attempt(role: str, step: Callable[..., None], *arguments: object) -> None:
            try:
                step(*arguments)
                self.states[role] = "written"
            except DestinationError as error:
                self.states[role] = "failed"
                failures.append(error)

        # An artifact that its trace cannot vouch for stays unsealed, or a profile would refuse the directory.
        vouched = not any(trace.failure for trace in self._traces)
        for trace in self._traces:
            attempt("trace", trace.publish)
        if failures:
            self.states["trace"] = "failed"
        if self.inspection and not any(trace.visible for trace in self._traces):
            self.inspection.discard()  # the first event failed, so no code ran and no trace could prove it
        elif self.inspection and (self.inspection.failure or (vouched and records_whole)):
            attempt("inspection", self.inspection.publish, self._run_id)
        if self.result and result is not None:
            attempt("result", self.result.publish, result)
        return failures

    def close(self) -> None:
        self._stack.close()


def _conflict(message: str) -> KernelError:
    return KernelError("conflicting_arguments", message)
