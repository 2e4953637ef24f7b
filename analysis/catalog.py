"""The private run catalog: one row for each run, from bounded probes that admit no payload.

A probe reads the two ends of a trace and the header and footer of an artifact. A defect becomes a row's
`isolation_reason`; only an unavailable directory or a ceiling refuses the whole generation.
"""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from ptclisp.codec import JsonError, decode, encode

from .errors import EvidenceError
from .queries.index import Index
from .queries.options import CATALOG_OPTIONS, PRIVATE_TEXT_BYTES, checked, merged, with_fingerprints
from .queries.pages import Json, Query
from .store.ceilings import Deadline
from .store.files import PRIVATE_SUFFIX, Directory, Member, StrPath, read_range, trace_name, valid_stem
from .store.inspection.container import FOOTER_BYTES, HEADER_BYTES, SUFFIX, Footer, id_digest, read_ends
from .store.scalars import instant
from .store.traces.events import SCHEMA_VERSION
from .store.traces.queries import DEFAULT_LIMIT, terminal_facts
from .store.traces.reading import event_lines, read_trace

if TYPE_CHECKING:
    from .queries.keywords import CatalogKeywords

GENERATION = "ptc-run-catalog-v1"
PROBE_BYTES = 65_536
MAX_ROW_BYTES = 2_048

_REASONS = (
    "ambiguous_trace",
    "unstable_entry",
    "malformed_metadata",
    "unsupported_schema",
    "filename_run_mismatch",
    "duplicate_run_identity",
    "inspection_correlation_missing",
)
_UNBOUNDED = ("name", "model", "provider", "tags", "labels", "status", "terminal_reason", "result_hash")
_IDENTIFYING = ("trace_id", "start_timestamp", "stop_timestamp", "trace_schema_version")
_EMPTY_ROW = dict.fromkeys(
    (
        *_UNBOUNDED,
        *_IDENTIFYING,
        "duration_ms",
        "complete",
        "trace_bytes",
        "inspection_bytes",
        "inspection_record_count",
        "inspection_format_version",
        "inspection_schema_version",
        "artifact_digest",
    )
)


class CatalogCeilings(NamedTuple):
    directory_entries: int = 4_096
    runs: int = 1_024
    retained_bytes: int = 4_194_304
    result_bytes: int = 1_000_000
    listing_seconds: float = 5
    seconds: float = 15


class Half(NamedTuple):
    """One file of a run. `seen` is what the generation commits to; a half is usable if it has no `reason`."""

    seen: Any
    reason: str | None
    fields: Json
    run_id: str | None = None
    footer: Footer | None = None


class Catalog:
    """One immutable generation. It holds no file open, and grants nothing to any other capture."""

    def __init__(self, rows: list[Json], digest: str, excluded: int, ceilings: CatalogCeilings) -> None:
        self.digest = digest
        self._excluded = excluded
        self._ceiling = ceilings.result_bytes
        self._index = Index(rows, _values)
        traces = sum(row["trace_present"] != "absent" for row in rows)
        artifacts = sum(row["inspection_present"] for row in rows)
        self.capture = {
            "traces": {"file_count": traces, "run_count": traces},
            "inspection": {"file_count": artifacts, "run_count": artifacts},
        }

    def page(
        self, options: Mapping[str, Any] | None = None, /, **keywords: "Unpack[CatalogKeywords]"
    ) -> Json:
        """One page of rows, in ascending order of run ID."""
        given = checked(merged(options, keywords), CATALOG_OPTIONS, PRIVATE_TEXT_BYTES)
        query = Query(self.digest, "catalog", with_fingerprints(given), DEFAULT_LIMIT)
        filters = dict(query.filters)
        earliest = filters.pop("from", None)
        latest = filters.pop("to", None)
        tags = filters.pop("tags", {})
        found = self._index.select([*filters.items(), *(("tags", tag) for tag in tags.items())])
        rows = [self._index.rows[at] for at in found]
        if earliest or latest:
            starts = [(instant(row["start_timestamp"]), row) for row in rows if row["start_timestamp"]]
            rows = [row for start, row in starts if (earliest or start) <= start <= (latest or start)]
        extra = {"catalog_digest": self.digest, "excluded_files": self._excluded}
        return query.page(rows, lambda part: (decode(encode(row)) for row in part), self._ceiling, [extra])


def open_catalog(traces: StrPath, inspection: StrPath, ceilings: CatalogCeilings | None = None) -> Catalog:
    """Probe both directories once."""
    ceilings = ceilings or CatalogCeilings()
    deadline = Deadline(ceilings.seconds, "catalog_limit_exceeded")
    with Directory(traces, "traces") as left, Directory(inspection, "inspection") as right:
        trace_names = _listing(left, ceilings)
        artifact_names = _listing(right, ceilings)
        by_stem: dict[str, list[str]] = {}
        for name in trace_names:
            if (found := trace_name(name)) and valid_stem(found[0]):
                by_stem.setdefault(found[0], []).append(name)
        stems = (name.removesuffix(SUFFIX) for name in artifact_names if name.endswith(SUFFIX))
        sealed = set(filter(valid_stem, stems))
        excluded = len(trace_names) - sum(map(len, by_stem.values())) + len(artifact_names) - len(sealed)
        _within(len(sealed.union(by_stem)), ceilings.runs, "runs")
        halves: dict[str, tuple[Half | None, Half | None]] = {}
        for stem in sorted(sealed.union(by_stem)):
            deadline.check()
            halves[stem] = (
                _probe_trace(left, by_stem[stem]) if stem in by_stem else None,
                _probe_artifact(right, stem + SUFFIX) if stem in sealed else None,
            )
        left.confirm_root()
        right.confirm_root()

    heads = [trace for trace, _ in halves.values() if trace and trace.run_id]
    claims = Counter(claim for head in heads for claim in _claims(head))
    rows = [_row(stem, trace, artifact, claims) for stem, (trace, artifact) in halves.items()]
    _within(len(encode(rows)), ceilings.retained_bytes, "bytes")
    observed = [[stem, *(half and half[:2] for half in pair)] for stem, pair in halves.items()]
    digest = hashlib.sha256(f"{GENERATION}\0".encode() + encode([excluded, observed])).digest()
    return Catalog(rows, base64.urlsafe_b64encode(digest).rstrip(b"=").decode(), excluded, ceilings)


def _listing(directory: Directory, ceilings: CatalogCeilings) -> list[str]:
    deadline = Deadline(ceilings.listing_seconds, "catalog_limit_exceeded")
    names = directory.names(ceilings.directory_entries)
    deadline.check()
    _within(len(names), ceilings.directory_entries, f"entries in the {directory.role} directory")
    return names


def _within(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        message = f"the catalog is over its limit of {limit:,} {unit}. Move older runs to another directory."
        raise EvidenceError("catalog_limit_exceeded", message)


def _probe(directory: Directory, name: str, head: int, tail: int) -> Half | tuple[Any, Member, bytes, bytes]:
    """The two ends of a file that held still, or a half that says why there are none."""
    member = directory.find(name)
    if member is None:
        return Half(None, "unstable_entry", {})
    if not member.regular:
        return Half(list(member), "malformed_metadata", {})
    try:
        descriptor = directory.pin(member)
        try:
            ends = read_range(descriptor, 0, head), read_range(descriptor, max(0, member.size - tail), tail)
        finally:
            os.close(descriptor)
    except OSError:
        return Half(list(member), "malformed_metadata", {})
    except EvidenceError:
        return Half(list(member), "unstable_entry", {})
    if directory.find(name) != member:
        return Half(list(member), "unstable_entry", {})
    return [*member, *(hashlib.sha256(end).hexdigest() for end in ends)], member, *ends


def _probe_trace(directory: Directory, names: list[str]) -> Half:
    if len(names) > 1:
        return Half([list(directory.find(name) or ()) for name in names], "ambiguous_trace", {})
    probe = _probe(directory, names[0], PROBE_BYTES, PROBE_BYTES)
    if isinstance(probe, Half):
        return probe
    seen, member, head, tail = probe
    fields: Json = {"trace_bytes": member.size}
    present = {"trace_present": "private" if names[0].endswith(PRIVATE_SUFFIX) else "sanitized"}
    tail = tail[: tail.rfind(b"\n") + 1]
    if member.size > PROBE_BYTES:  # each window may cut a line
        head = head[: head.rfind(b"\n") + 1]
        _, _, tail = tail.partition(b"\n")
    try:
        lines = [event_lines(head)[0], event_lines(tail if member.size > PROBE_BYTES else tail or head)[-1]]
        first, last = map(decode, lines)
        version = first.get("schema_version")
        if type(version) is int and version != SCHEMA_VERSION:
            return Half(seen, "unsupported_schema", fields | present | {"trace_schema_version": version})
        stopped = last.get("type") == "run-stopped"
    except (AttributeError, IndexError, JsonError):
        return Half(seen, "malformed_metadata", fields)
    runs = read_trace(b"\n".join(lines if stopped else lines[:1])).runs
    if len(runs) != 1:
        return Half(seen, "malformed_metadata", fields)
    fields |= present | terminal_facts(first, last if stopped else first)
    return Half(
        seen, None, fields | {"trace_id": runs[0].trace_id, "trace_schema_version": version}, runs[0].run_id
    )


def _probe_artifact(directory: Directory, name: str) -> Half:
    probe = _probe(directory, name, HEADER_BYTES, FOOTER_BYTES)
    if isinstance(probe, Half):
        return probe
    seen, member, header, tail = probe
    fields: Json = {"inspection_bytes": member.size}
    try:
        footer = read_ends(header, tail, member.size)
    except EvidenceError:
        return Half(seen, "malformed_metadata", fields)
    fields |= {
        "inspection_format_version": footer.format_version,
        "inspection_schema_version": footer.schema_version,
    }
    if not footer.supported:
        return Half(seen, "unsupported_schema", fields)
    fields |= {
        "inspection_record_count": footer.record_count,
        "artifact_digest": footer.artifact_digest.hex(),
    }
    return Half(seen, None, fields, footer=footer)


def _claims(head: Half) -> list[tuple[str, Any]]:
    return [("run", head.run_id), ("trace", head.fields["trace_id"])]


def _row(stem: str, trace: Half | None, artifact: Half | None, claims: Counter[Any]) -> Json:
    row: Json = _EMPTY_ROW | {"run_id": stem, "inspection_present": artifact is not None}
    row["trace_present"] = "unreadable" if trace else "absent"
    halves = [half for half in (trace, artifact) if half]
    reasons = {half.reason for half in halves if half.reason}
    for half in halves:
        row |= half.fields
    row["correlation"] = "unavailable" if reasons else "trace_only" if trace else "inspection_only"
    run_id = trace and trace.run_id
    footer = artifact and artifact.footer
    if (run_id and run_id != stem) or (footer and footer.run_id_sha256 != id_digest(stem)):
        reasons.add("filename_run_mismatch")
    if trace and run_id and any(claims[claim] > 1 for claim in _claims(trace)):
        reasons.add("duplicate_run_identity")
    if run_id and footer:
        paired = (footer.run_id_sha256, footer.trace_id_sha256) == (
            id_digest(run_id),
            id_digest(row["trace_id"]),
        )
        row["correlation"] = "paired" if paired else "mismatch"
        if not paired:
            reasons.add("inspection_correlation_missing")
    row["isolation_reason"] = min(reasons, key=_REASONS.index, default=None)
    row["state"] = "isolated" if reasons else "admissible"
    for lost in (_UNBOUNDED, _IDENTIFYING):
        if len(encode(row)) > MAX_ROW_BYTES:
            row |= dict.fromkeys(lost) | {"state": "isolated", "isolation_reason": "malformed_metadata"}
    return row


def _values(row: Json, key: str) -> Iterable[Any]:
    if key == "tags":
        return [(name, tag) for name, tag in (row["tags"] or {}).items() if type(tag) is str]
    return (row[key],) if type(row[key]) is str else ()
