"""Check evidence offline, by the rules of admission, and report every damaged file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from ...kernel.recording.vocabulary import digest
from ..errors import EvidenceError
from .ceilings import OPERATOR
from .files import (
    HIDDEN_PREFIX,
    OLD_INSPECTION_SUFFIX,
    PRIVATE_SUFFIX,
    TRACE_SUFFIX,
    Directory,
    StrPath,
    shown,
    trace_name,
)
from .inspection.artifact import IndexAllowance
from .inspection.capture import Pairing, admit
from .inspection.container import SUFFIX, UNSEALED_SUFFIX
from .inspection.unsealed import UnsealedArtifact, open_artifact
from .publication.layout import DIRECTORIES, EXPERIMENTS
from .traces.capture import Snapshot, Trace, capture_directory, capture_file, is_run_reference
from .traces.queries import run_item
from .traces.reading import decode_lines, event_lines


class Problem(NamedTuple):
    """`code` is an isolation reason or an error's code. `message` gives the line or frame, and the rule."""

    path: str
    code: str
    message: str


class Report:
    """How many files of each kind were checked, and what is wrong with them.

    `unpaired` lists the artifacts whose seal alone was checked, because no trace was given at all.
    `running` lists the unsealed files that a run is still writing, which is no problem.
    """

    def __init__(self) -> None:
        self.traces = self.artifacts = self.results = 0
        self.problems: list[Problem] = []
        self.unpaired: list[str] = []
        self.running: list[str] = []

    @contextmanager
    def _checking(self, path: Path) -> Iterator[None]:
        try:
            yield
        except EvidenceError as error:
            message = error.message.removeprefix(f"{shown(path.name)}: ")
            self.problems.append(Problem(str(path), error.code, message))
        except OSError as error:
            self.problems.append(
                Problem(str(path), "source_unavailable", f"cannot be read ({error.strerror})")
            )


def verify(paths: StrPath | Iterable[StrPath]) -> Report:
    """Check the traces, artifacts and saved results at these paths; directories are searched to any depth."""
    report = Report()
    snapshots: list[tuple[Path, Snapshot]] = []
    artifacts: list[Path] = []
    results: list[Path] = []
    for path, named in evidence_files(paths):
        with report._checking(path):
            if path.name.endswith((SUFFIX, UNSEALED_SUFFIX)):
                artifacts.append(path)
            elif path.name.endswith(OLD_INSPECTION_SUFFIX):
                report.artifacts += 1
                raise EvidenceError(
                    "unsupported_schema", "records in 0.13's format; `ptc import` converts them"
                )
            elif path.suffix == ".json":
                if named or is_run_reference(path.name.partition(".")[0]):
                    results.append(path)
            elif named:
                report.traces += 1
                snapshot = capture_file(path, True, OPERATOR)
                snapshots.append((path.parent, snapshot))
                for trace in snapshot.traces:
                    _check_sequence(path, trace, report)
            elif not snapshots or snapshots[-1][0] != path.parent:
                snapshots.append((path.parent, _check_directory(path.parent, report)))

    by_folder: dict[Path, list[Snapshot]] = {}
    for path in [*artifacts, *results]:
        by_folder.setdefault(path.parent, [])
    for folder in by_folder:
        # Where a run was copied, the nearest trace is the one that counts, so it comes last.
        ordered = sorted(snapshots, key=lambda each: _nearness(each[0], folder))
        traces = [trace for _, snapshot in ordered for trace in snapshot.traces]
        pairing = Pairing(traces, [each for _, snapshot in ordered for each in snapshot.isolated])
        _check_artifacts([path for path in artifacts if path.parent == folder], pairing, report)
        _check_results([path for path in results if path.parent == folder], traces, report)
    report.problems.sort()
    return report


def evidence_files(paths: StrPath | Iterable[StrPath]) -> list[tuple[Path, bool]]:
    """Each file once, and whether it was named rather than found. A directory's files come together."""
    files: dict[str, tuple[Path, bool]] = {}
    for path in map(Path, [paths] if isinstance(paths, (str, os.PathLike)) else paths):
        if not os.path.lexists(path):
            raise EvidenceError("source_unavailable", f"{path} does not exist.")
        found = [(each, False) for each in _walk(path)] if path.is_dir() else [(path, True)]
        if not found:
            raise EvidenceError("source_unavailable", f"{path} holds no trace and no inspection artifact.")
        for file, named in found:
            if not named or os.path.abspath(file) not in files:
                files[os.path.abspath(file)] = file, named

    def order(entry: tuple[Path, bool]) -> tuple[bool, Path, str]:
        file, named = entry
        return named, file.parent, file.name

    return sorted(files.values(), key=order)


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise EvidenceError("source_unavailable", f"{error.filename} cannot be read ({error.strerror}).")

    for folder, folders, names in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(HIDDEN_PREFIX)]
        if EXPERIMENTS in folders and DIRECTORIES["trace"] in folders:
            folders.remove(EXPERIMENTS)  # a store's scores are JSON Lines too, but no traces
        for name in [*names, *folders]:
            result = name.endswith(".json") and os.path.basename(folder) == "results"
            if result or name.endswith((SUFFIX, UNSEALED_SUFFIX, OLD_INSPECTION_SUFFIX)) or trace_name(name):
                yield Path(folder, name)


def _nearness(one: Path, other: Path) -> int:
    return len(os.path.commonpath([one.absolute(), other.absolute()]))


def _check_directory(folder: Path, report: Report) -> Snapshot:
    try:
        snapshot = capture_directory(folder, True, OPERATOR)
    except EvidenceError as error:
        report.problems.append(Problem(str(folder), error.code, error.message))
        return Snapshot("", [], [], {}, 0)
    report.traces += snapshot.file_count
    report.problems += [
        Problem(str(folder / file.name), fault.reason, str(fault))
        for component in snapshot.isolated
        for file in component.files
        for fault in file.faults
    ]
    for trace in snapshot.traces:
        name = trace.run.run_id + (PRIVATE_SUFFIX if trace.private else TRACE_SUFFIX)
        _check_sequence(folder / name, trace, report)
    return snapshot


def _check_sequence(path: Path, trace: Trace, report: Report) -> None:
    """Readers ask only that sequences rise. A writer skips none, unless it says that it dropped events."""
    (last,) = decode_lines(event_lines(trace.content)[-1])
    missing = last["sequence"] - trace.run.total.events
    if not missing or trace.run.truncated:
        return
    sequences = (event["sequence"] for event in decode_lines(trace.content))
    first = next(expected for expected, found in enumerate(sequences, 1) if found != expected)
    message = f"sequence {first}: this event is missing"
    if missing > 1:
        message += f", with {missing - 1:,} more"
    report.problems.append(Problem(str(path), "sequence_gap", f"{message}, and the trace records no drop"))


def _check_artifacts(paths: list[Path], pairing: Pairing, report: Report) -> None:
    seen: set[bytes] = set()
    for path in paths:
        if path.name.endswith(UNSEALED_SUFFIX) and not os.path.lexists(path):  # its run has just ended
            continue
        report.artifacts += 1
        with report._checking(path), Directory(path.parent, "inspection") as directory:
            (member,) = directory.inventory([path.name])
            if not member.regular:
                raise EvidenceError(
                    "not_regular", "an artifact must be a regular file; links are not followed"
                )
            with closing(open_artifact(directory, member)) as artifact:
                if isinstance(artifact, UnsealedArtifact) and not artifact.is_abandoned():
                    report.running.append(str(path))
                    continue
                budget = IndexAllowance(OPERATOR)
                ledger = artifact.scan(budget)
                if report.traces:
                    admit(artifact, ledger, pairing, budget)
                else:
                    report.unpaired.append(str(path))
                if isinstance(artifact, UnsealedArtifact):
                    raise _unsealed(artifact)
                if artifact.footer.run_id_sha256 in seen:
                    raise EvidenceError(
                        "duplicate_inspection_run", "another artifact here is of the same run"
                    )
                seen.add(artifact.footer.run_id_sha256)


def _unsealed(artifact: UnsealedArtifact) -> EvidenceError:
    message = f"its run was killed or could not write. Whole records: {artifact.footer.record_count:,}"
    if artifact.unread_bytes:
        message += f"; bytes after them: {artifact.unread_bytes:,}"
    return EvidenceError("unsealed", f"{message}. `ptc show --private` reads the records")


def _check_results(paths: list[Path], traces: list[Trace], report: Report) -> None:
    """A result is bound to its run by its name, or failing that by its hash alone."""
    by_id = {trace.run.run_id: trace for trace in traces} if paths else {}
    for path in paths:
        report.results += 1
        with report._checking(path):
            if not path.is_file():  # reading a pipe would never end
                raise EvidenceError("not_regular", "a result must be a regular file")
            own = by_id.get(path.name.removesuffix(".json").removesuffix(".private"))
            found = digest(path.read_bytes().removesuffix(b"\n"))
            if not any(run_item(trace)["result_hash"] == found for trace in ([own] if own else traces)):
                whose = "its run's trace" if own else "any trace given"
                raise EvidenceError("result_hash_mismatch", f"its hash is not the result_hash of {whose}")
