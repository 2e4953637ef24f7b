"""Take an immutable snapshot of traces: from a directory, chosen runs in one, a file, or events in memory."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from stat import S_IFREG
from typing import Literal, NamedTuple

from ptclisp.codec import decode

from ...errors import EvidenceError
from ..ceilings import PROFILE, Ceilings, Deadline
from ..files import (
    PRIVATE_SUFFIX,
    TRACE_SUFFIX,
    Directory,
    Member,
    StrPath,
    changed,
    shown,
    trace_name,
    valid_stem,
)
from .events import BrokenRule, RunSummary
from .isolation import IsolatedGroup, SelectedFile, classify
from .reading import Reading, event_lines, read_trace
from .stored import Stored

MAX_SELECTED_RUNS = 16
is_run_reference = re.compile("cmd-[0-7][0-9a-hjkmnp-tv-z]{25}").fullmatch

# Which trace files a grant reads: the sanitized ones, both kinds, or only the private ones.
Privacy = bool | Literal["only"]
Progress = Callable[[int, int], None]

# Upper estimates of the memory that a summary takes beside the bytes, for a file and for a model call.
_FILE_OVERHEAD = 1_500
_CALL_OVERHEAD = 500
# A worker takes as long to start as 10 MB take to read, and three keep up with the capture's own share.
_BYTES_PER_WORKER = 20_000_000
_MAX_WORKERS = 3


class Trace(NamedTuple):
    """An admitted run: its summary, and the bytes of its events."""

    run: RunSummary
    held: bytes | Stored
    private: bool

    @property
    def content(self) -> bytes:
        """If the summary came from an index, this reads the file, and refuses one that has changed."""
        return self.held if isinstance(self.held, bytes) else self.held.read()

    @property
    def digest(self) -> bytes:
        return _digest(self.held) if isinstance(self.held, bytes) else self.held.digest


def contents(traces: Iterable[Trace]) -> Iterator[bytes]:
    """The `content` of each trace of one snapshot, whose directory is opened only once."""
    with ExitStack() as held:
        directory = None
        for trace in traces:
            if isinstance(trace.held, bytes):
                yield trace.held
                continue
            directory = directory or held.enter_context(Directory(trace.held.directory, "traces"))
            yield trace.held.read_in(directory)


class Snapshot(NamedTuple):
    """`excluded` is advice about the directory, and no part of `identity`."""

    identity: str
    traces: list[Trace]
    isolated: list[IsolatedGroup]
    excluded: dict[str, int]
    file_count: int


def capture_directory(
    path: StrPath, private: Privacy, ceilings: Ceilings, progress: Progress | None = None, index: bool = False
) -> Snapshot:
    """Every trace of the granted kind. Damaged files are isolated, and the rest answer."""
    with Directory(path, "traces") as directory:
        names = directory.names(ceilings.directory_entries)
        ceilings.check("directory_entries", len(names))
        kinds = []
        for name in names:
            if parsed := trace_name(name):
                _, secret = parsed
                kinds.append((name, secret))
        granted = [name for name, secret in kinds if private is True or secret == bool(private)]
        ceilings.check("files", len(granted))
        began = time.time_ns()
        members = directory.inventory(granted)
        size = _check_size(members, ceilings)
        # What a profile could admit is quick to read, and is always held whole.
        if index and private != "only" and (len(members) > PROFILE.files or size > PROFILE.trace_bytes):
            sources = _read_indexed(directory, members, began, ceilings, progress)
        else:
            sources = _read(directory, members, ceilings, progress)
    admitted, isolated = classify(sources)
    key = "excluded_sanitized_trace_files" if private else "excluded_private_trace_files"
    return Snapshot(
        _identity(f"directory_admission_v1 {private}", sources),
        [Trace._make((each.reading.runs[0], each.held, each.private)) for each in admitted],
        isolated,
        {key: len(kinds) - len(granted)} if len(kinds) > len(granted) else {},
        len(sources),
    )


def check_selection(runs: Sequence[str]) -> list[str]:
    """The references of a selected capture, sorted."""
    if isinstance(runs, str) or not 1 <= len(runs) <= MAX_SELECTED_RUNS:
        raise EvidenceError(
            "selected_set_limit_exceeded",
            f"select a list of 1 to {MAX_SELECTED_RUNS} runs; read a larger cohort in several sessions.",
        )
    if not all(type(run) is str and is_run_reference(run) for run in runs):
        raise EvidenceError(
            "invalid_run_reference",
            "a run reference is `cmd-` and 26 characters, as in the name of the run's trace file.",
        )
    if len(set(runs)) < len(runs):
        raise EvidenceError("duplicate_selected_run", "a run is selected twice; name each run once.")
    return sorted(runs)


def capture_selected(path: StrPath, runs: list[str], private: Privacy, ceilings: Ceilings) -> Snapshot:
    """Exactly these runs, or nothing. The directory is not listed, so its other files do not matter."""
    suffixes = [] if private == "only" else [TRACE_SUFFIX]
    if private:
        suffixes.append(PRIVATE_SUFFIX)
    ceilings.check("files", len(runs))
    with Directory(path, "traces") as directory:
        members = []
        for run in runs:
            found = list(filter(None, (directory.find(run + suffix) for suffix in suffixes)))
            if not found:
                raise EvidenceError("selected_trace_missing", f"the traces directory has no trace of {run}.")
            if len(found) > 1:
                message = f"{run} has both a sanitized and a private trace; move one away."
                raise EvidenceError("ambiguous_selected_trace", message)
            if not found[0].regular:
                raise EvidenceError("selected_trace_not_regular", f"{found[0].name} is not a regular file.")
            members += found
        sources = _read(directory, members, ceilings)
        for source in sources:
            _require_sound(source.name, source.reading, "unsupported_schema")
            # File times are coarse. For so few files, a second read is cheap proof.
            if directory.read(source.name, source.size) != source.held:
                raise changed(source.name)
    for source in sources:
        if source.run_ids() != {source.stem}:
            raise EvidenceError("selected_run_mismatch", f"{source.name} holds the events of another run.")
    traces = [Trace(run, each.held, each.private) for each in sources for run in each.reading.runs]
    _require_paired(traces)
    return Snapshot(_identity("selected_runs_v1", sources), traces, [], {}, len(sources))


def capture_file(path: StrPath, private: Privacy, ceilings: Ceilings) -> Snapshot:
    """One file of any name, with any number of runs. Any fault refuses it."""
    folder, name = os.path.split(os.path.abspath(path))
    secret = name.endswith(PRIVATE_SUFFIX)
    if name.endswith((".ptcins", ".inspection.jsonl")):
        way_on = "`ptc import` converts it" if name.endswith(TRACE_SUFFIX) else "open it with its trace"
        raise EvidenceError("malformed_source", f"{shown(name)} is an inspection artifact; {way_on}.")
    if private is not True and secret != bool(private):
        kind = "private" if secret else "sanitized"
        raise EvidenceError("source_unavailable", f"{shown(name)} is a {kind} trace, which is not granted.")
    with Directory(folder, "traces") as directory:
        if (member := directory.find(name)) is None:
            raise EvidenceError("source_unavailable", f"{shown(name)} does not exist.")
        (source,) = _read(directory, [member], ceilings)
    return _single(source._replace(private=secret))


def capture_lines(lines: Iterable[bytes], private: bool, ceilings: Ceilings) -> Snapshot:
    """The events of an in-memory sink, as they are now."""
    content = b"\n".join(lines)
    ceilings.check("trace_bytes", len(content))
    reading = read_trace(content) if content else Reading((), (), None)
    ceilings.check("trace_retained_bytes", _retained(len(content), reading))
    source = SelectedFile("the sink", None, private, content, len(content), _digest(content), reading)
    return _single(source)._replace(file_count=0)


def _single(source: SelectedFile) -> Snapshot:
    _require_sound(source.name, source.reading, "unsupported_version")
    runs = source.reading.runs
    lines: dict[str, list[bytes]] = {run.run_id: [] for run in runs}
    assert isinstance(source.held, bytes)
    if len(runs) == 1:
        lines[runs[0].run_id].append(source.held)
    else:
        for line in event_lines(source.held):
            lines[decode(line)["run_id"]].append(line)
    traces = [Trace(run, b"\n".join(lines[run.run_id]), source.private) for run in runs]
    _require_paired(traces)
    return Snapshot(_identity("single_source_v1", [source._replace(name="")]), traces, [], {}, 1)


def _check_size(members: list[Member], ceilings: Ceilings) -> int:
    size = sum([member.size for member in members if member.kind == S_IFREG])
    ceilings.check("trace_bytes", size)
    return size


def _read_indexed(
    directory: Directory, members: list[Member], began: int, ceilings: Ceilings, progress: Progress | None
) -> list[SelectedFile]:
    """Read only the files that the index does not know as they are now."""
    from .index import DirectoryIndex

    index = DirectoryIndex(directory, began)
    recalled = index.recall(members)
    unknown = [member for member, source in zip(members, recalled) if source is None]
    fresh = iter(_read(directory, unknown, ceilings, progress))
    sources = [source or next(fresh) for source in recalled]
    if len(unknown) < len(members):  # charged as if read, so that no refusal depends on the index
        ceilings.check("trace_retained_bytes", sum([_retained(each.size, each.reading) for each in sources]))
    index.update(members, sources, len(members) - len(unknown))
    return sources


def _read(
    directory: Directory, members: list[Member], ceilings: Ceilings, progress: Progress | None = None
) -> list[SelectedFile]:
    """Read inventoried files, then prove that none of them changed other than by growing."""
    size = _check_size(members, ceilings)
    deadline = Deadline(ceilings.seconds)
    contents: list[bytes | None] = []
    sources = []
    retained = 0
    with _known_readings(directory, members, size) as known:
        for member in members:
            deadline.check()
            contents.append(directory.read(member.name, member.size) if member.regular else None)
        for index, (member, content) in enumerate(zip(members, contents)):
            if directory.confirm(member, content) and content and not content.endswith(b"\n"):
                # The inventory fell inside a write, so the rest of this line is later growth.
                contents[index] = content[: content.rfind(b"\n") + 1]
        directory.confirm_root()
        for member, content, digest in list(zip(members, contents, map(_digest, contents))):
            deadline.check()
            reading = known.get(digest) or (_unread(member) if content is None else read_trace(content))
            stem, private = trace_name(member.name) or ("", False)
            stem = stem if valid_stem(stem) else None
            held = content or b""
            sources.append(SelectedFile._make((member.name, stem, private, held, len(held), digest, reading)))
            retained += _retained(len(held), reading)
            if retained > ceilings.trace_retained_bytes:
                ceilings.check("trace_retained_bytes", retained)
            if progress:
                progress(len(sources), len(members))
    return sources


def _known_readings(
    directory: Directory, members: list[Member], size: int
) -> AbstractContextManager[dict[bytes, Reading]]:
    """Readings that need not be made here, by the digest of their bytes."""
    workers = min(size // _BYTES_PER_WORKER, len(members) - 1, (os.cpu_count() or 1) - 1, _MAX_WORKERS)
    if workers < 1:
        return nullcontext({})
    from .workers import reading_ahead

    return reading_ahead(directory.path, [member for member in members if member.regular], workers)


def _digest(content: bytes | None) -> bytes:
    return b"" if content is None else hashlib.sha256(content).digest()


def _unread(member: Member) -> Reading:
    if member.regular:
        return Reading((), (), BrokenRule("unreadable", "the file cannot be read"))
    return Reading(
        (), (), BrokenRule("not_regular", "a trace must be a regular file; links are not followed")
    )


def _retained(size: int, reading: Reading) -> int:
    size += _FILE_OVERHEAD * (len(reading.claims) or 1)
    for run in reading.runs:
        size += _CALL_OVERHEAD * (len(run.total.model_calls) + len(run.missions) + len(run.tags))
    return size


def _identity(kind: str, sources: list[SelectedFile]) -> str:
    """Claims, reasons and components are functions of the names and bytes, so these commit to them too."""
    digest = hashlib.sha256(kind.encode())
    for name, _, private, _, size, own, reading in sources:
        raw = name.encode(errors="surrogateescape")
        digest.update(b"\0%b\0%d\0%d\0%b" % (raw, private, size, own or str(reading.fault).encode()))
    return "sha256:" + digest.hexdigest()


def _require_sound(name: str, reading: Reading, version_code: str) -> None:
    if fault := reading.fault:
        codes = {"unsupported_version": version_code, "unreadable": "source_unavailable"}
        raise EvidenceError(codes.get(fault.reason, "malformed_source"), f"{shown(name)}: {fault}")


def _require_paired(traces: list[Trace]) -> None:
    if (
        not len({each.run.run_id for each in traces})
        == len({each.run.trace_id for each in traces})
        == len(traces)
    ):
        raise EvidenceError("malformed_source", "run IDs and trace IDs must pair one to one.")
