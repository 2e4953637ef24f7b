"""The claim graph of a directory: which files are damaged, and which others they take with them.

Files that claim the same run ID or trace ID form a component. One fault isolates the whole component,
so no file wins by its name and no part of a run is admitted.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from .events import BrokenRule
from .reading import Reading
from .stored import Stored

REASONS = (
    "invalid_filename",
    "not_regular",
    "unreadable",
    "malformed_jsonl",
    "unsupported_version",
    "filename_run_mismatch",
    "run_identity_conflict",
    "trace_identity_conflict",
    "sequence_conflict",
    "lifecycle_conflict",
    "malformed_event",
)
MAX_EXAMPLES = 16
MAX_EXAMPLE_SOURCES = 8


class SelectedFile(NamedTuple):
    """One selected file. `stem` is None if its name is not a valid one."""

    name: str
    stem: str | None
    private: bool
    held: bytes | Stored
    size: int
    digest: bytes
    reading: Reading

    def run_ids(self) -> set[str]:
        return {run_id for run_id, _ in [(self.stem, None), *self.reading.claims] if run_id}

    def trace_ids(self) -> set[str]:
        return {trace_id for _, trace_id in self.reading.claims if trace_id}


class Damage(NamedTuple):
    """One file of an isolated component, and each rule that it breaks."""

    name: str
    displayable: bool
    faults: list[BrokenRule]


class IsolatedGroup(NamedTuple):
    """`trace_ids` is None if a file could not be decoded, so that its trace ID is unknown."""

    files: list[Damage]
    reasons: list[str]
    run_ids: set[str]
    trace_ids: set[str] | None


def classify(sources: list[SelectedFile]) -> tuple[list[SelectedFile], list[IsolatedGroup]]:
    """Split files, sorted by name, into the admitted ones and the isolated components."""
    healthy = []
    suspects = []
    for source in sources:
        runs = source.reading.runs
        (healthy if len(runs) == 1 and runs[0].run_id == source.stem else suspects).append(source)
    run_claims = Counter([source.stem for source in healthy])
    trace_claims = Counter([source.reading.runs[0].trace_id for source in healthy])
    if not suspects and len(run_claims) == len(trace_claims) == len(healthy):
        return healthy, []

    for source in suspects:
        run_claims.update(source.run_ids())
        trace_claims.update(source.trace_ids())
    admitted = []
    for source in healthy:
        alone = run_claims[source.stem] == trace_claims[source.reading.runs[0].trace_id] == 1
        (admitted if alone else suspects).append(source)

    components = []
    for group in _connected(sorted(suspects, key=lambda source: source.name)):
        files = [
            Damage(source.name, source.stem is not None, list(_faults(source, run_claims, trace_claims)))
            for source in group
        ]
        found = {fault.reason for file in files for fault in file.faults}
        trace_ids = [source.trace_ids() for source in group]
        components.append(
            IsolatedGroup(
                files,
                [reason for reason in REASONS if reason in found],
                set().union(*map(SelectedFile.run_ids, group)),
                set().union(*trace_ids) if all(trace_ids) else None,
            )
        )
    return admitted, components


def _faults(
    source: SelectedFile, run_claims: Counter[Any], trace_claims: Counter[str]
) -> Iterator[BrokenRule]:
    _, claims, fault = source.reading
    if source.stem is None:
        yield BrokenRule("invalid_filename", "the name must be the run ID: letters, digits, '.', '_' and '-'")
    if fault:
        yield fault
    embedded = {run_id for run_id, _ in claims if run_id}
    if claims and (len(embedded) != 1 or source.stem not in (None, *embedded)):
        yield BrokenRule(
            "filename_run_mismatch", "a file in a directory holds one run, and is named after it"
        )
    if any(run_claims[run_id] > 1 for run_id in source.run_ids()):
        yield BrokenRule("run_identity_conflict", "another file claims the same run ID")
    trace_ids = source.trace_ids()
    if sum(map(all, claims)) > 1 or len(trace_ids) > 1:
        yield BrokenRule(
            "trace_identity_conflict", "a file in a directory pairs one trace ID with one run ID"
        )
    elif any(trace_claims[trace_id] > 1 for trace_id in trace_ids):
        yield BrokenRule("trace_identity_conflict", "another file claims the same trace ID")


def _connected(sources: list[SelectedFile]) -> Iterator[list[SelectedFile]]:
    claims = [
        [("run", claim) for claim in source.run_ids()] + [("trace", claim) for claim in source.trace_ids()]
        for source in sources
    ]
    claimants: dict[tuple[str, str], list[int]] = {}
    for index, own in enumerate(claims):
        for claim in own:
            claimants.setdefault(claim, []).append(index)
    seen: set[int] = set()
    for first in range(len(sources)):
        group = []
        frontier = [first]
        while frontier:
            if (index := frontier.pop()) not in seen:
                seen.add(index)
                group.append(index)
                frontier += [other for claim in claims[index] for other in claimants.pop(claim, ())]
        if group:
            yield [sources[index] for index in sorted(group)]


class Isolation:
    """The `isolation` object of run listings and counters."""

    def __init__(self, components: list[IsolatedGroup]) -> None:
        self.components = components
        self.run_ids: set[str] = set().union(*(component.run_ids for component in components))
        self._source_count = sum(len(component.files) for component in components)
        sizes = {
            reason: [len(each.files) for each in components if reason in each.reasons] for reason in REASONS
        }
        self._reasons = [(reason, len(found), sum(found)) for reason, found in sizes.items() if found]

    def forms(self) -> Iterator[dict[str, Any]]:
        """Ever smaller forms: source names go first, then examples, each from the tail. Counts stay."""
        examples = [
            (component, [file.name for file in component.files if file.displayable][:MAX_EXAMPLE_SOURCES])
            for component in self.components[:MAX_EXAMPLES]
        ]
        yield self._form(examples)
        for _, names in reversed(examples):
            while names:
                names.pop()
                yield self._form(examples)
        while examples:
            examples.pop()
            yield self._form(examples)

    def _form(self, examples: list[tuple[IsolatedGroup, list[str]]]) -> dict[str, Any]:
        return {
            "component_count": len(self.components),
            "source_count": self._source_count,
            "known_run_count": len(self.run_ids),
            "reasons": [
                {"reason": reason, "component_count": components, "source_count": sources}
                for reason, components, sources in self._reasons
            ],
            "examples": [
                {
                    "sources": list(names),
                    "source_count": len(component.files),
                    "sources_omitted_count": len(component.files) - len(names),
                    "reasons": list(component.reasons),
                }
                for component, names in examples
            ],
            "examples_omitted_count": len(self.components) - len(examples),
        }
