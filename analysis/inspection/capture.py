"""Admit a set of artifacts against a trace snapshot: all of them, or none with nothing left open."""

import weakref

from ...kernel.recording.vocabulary import digest
from ..ceilings import Ceilings
from ..errors import EvidenceError
from ..files import OLD_INSPECTION_SUFFIX, Directory, Member, shown
from ..traces.capture import Snapshot, Trace
from ..traces.isolation import Component
from ..traces.reading import decode_lines
from .artifact import Artifact, Budget
from .container import SUFFIX, Footer, id_digest
from .correlation import Facts, correlate
from .queries import PrivateRun

_ONE_FILE = (
    "malformed_source",
    "unsupported_schema",
    "inspection_correlation_missing",
    "incomplete_inspection_correlation",
)


def inventory(directory: Directory, runs: list[str] | None, ceilings: Ceilings) -> list[Member]:
    """The artifacts to admit: those named after `runs`, without a listing, or else all that are there."""
    if runs is None:
        names = directory.names(ceilings.directory_entries)
        ceilings.check("directory_entries", len(names))
        sealed = [name for name in names if name.endswith(SUFFIX)]
        if not sealed and any(name.endswith(OLD_INSPECTION_SUFFIX) for name in names):
            message = (
                "the inspection directory holds 0.13's .inspection.jsonl files; `ptc import` converts them."
            )
            raise EvidenceError("unsupported_schema", message)
        ceilings.check("files", len(sealed))
        members = directory.inventory(sealed)
    else:
        members = []
        for run in runs:
            if (member := directory.find(run + SUFFIX)) is None:
                message = f"the inspection directory has no artifact named {run}{SUFFIX}."
                raise EvidenceError("selected_inspection_missing", message)
            members.append(member)
    for member in members:
        if not member.regular:
            code = "malformed_source" if runs is None else "selected_inspection_not_regular"
            raise EvidenceError(code, f"{shown(member.name)} is not a regular file; links are not followed.")
    ceilings.check("inspection_bytes", sum(member.size for member in members))
    return members


def unpaired_note(names: list[str]) -> str:
    others = [f"{len(names) - 3:,} more"] * (len(names) > 3)
    return f"artifacts with no trace here are left out: {', '.join([*map(shown, names[:3]), *others])}."


class Pairing:
    """Finds the trace that a footer's two digests name."""

    def __init__(self, traces: list[Trace], isolated: list[Component]) -> None:
        self._traces = {id_digest(trace.run.run_id): trace for trace in traces}
        self._isolated = {id_digest(run_id): each for each in isolated for run_id in each.run_ids}

    def knows(self, footer: Footer) -> bool:
        return footer.run_id_sha256 in self._traces or footer.run_id_sha256 in self._isolated

    def find(self, footer: Footer) -> Trace | None:
        """The admitted trace, or None if it is isolated."""
        trace, component = self._traces.get(footer.run_id_sha256), self._isolated.get(footer.run_id_sha256)
        if trace and id_digest(trace.run.trace_id) == footer.trace_id_sha256:
            return trace
        if component and (
            component.trace_ids is None or footer.trace_id_sha256 in map(id_digest, component.trace_ids)
        ):
            return None
        raise EvidenceError("inspection_correlation_missing", "no trace here has its run ID and trace ID")


def admit(artifact: Artifact, pairing: Pairing | None, budget: Budget) -> tuple[str, PrivateRun] | None:
    """Check one artifact whole. With an isolated trace or no `pairing`, its rows are then dropped."""
    before = budget.used
    ledger = artifact.scan(budget)
    with artifact.blamed():
        if pairing is None or (trace := pairing.find(artifact.footer)) is None:
            budget.used = before
            return None
        facts = Facts(decode_lines(trace.content))
        correlate(ledger, facts)
        return trace.run.run_id, PrivateRun(trace.run, artifact, ledger, facts, budget)


class Inspection:
    """The admitted artifacts of a capture, by run ID, and the names of those that have no trace."""

    def __init__(
        self,
        directory: Directory,
        members: list[Member],
        traces: Snapshot,
        selected: bool,
        ceilings: Ceilings,
    ) -> None:
        self.runs: dict[str, PrivateRun] = {}
        self.unpaired: list[str] = []
        self.file_count = len(members)
        artifacts: list[Artifact] = []
        self.close = weakref.finalize(self, _close, artifacts)
        pairing, budget = Pairing(traces.traces, traces.isolated), Budget(ceilings)
        digests: dict[bytes, bytes] = {}
        try:
            for member in members:
                artifacts.append(artifact := Artifact(directory, member))
                run_digest = artifact.footer.run_id_sha256
                if selected and run_digest != id_digest(member.name.removesuffix(SUFFIX)):
                    raise EvidenceError(
                        "selected_run_mismatch", f"{member.name} holds another run's records."
                    )
                if aside := not pairing.knows(artifact.footer) and len(self.unpaired) < ceilings.unpaired:
                    self.unpaired.append(member.name)
                admitted = admit(artifact, None if aside else pairing, budget)
                if run_digest in digests:
                    message = f"{shown(member.name)} is a second artifact of one run; move one away."
                    raise EvidenceError("duplicate_inspection_run", message)
                digests[run_digest] = artifact.footer.artifact_digest
                if admitted:
                    self.runs[admitted[0]] = admitted[1]
                if not admitted or artifact.crowds:
                    artifact.unpin()
            directory.confirm_root()
        except BaseException as error:
            self.close()
            if isinstance(error, EvidenceError) and error.code in _ONE_FILE and not selected:
                way_on = "Move that file away, or select other runs, as `ptc repl --run` does."
                raise EvidenceError(error.code, f"{error.message.removesuffix('.')}. {way_on}") from None
            raise
        parts = [b"inspection_snapshot_v1", traces.identity.encode(), *sorted(digests.values())]
        self.identity = digest(b"\0".join(parts))


def _close(artifacts: list[Artifact]) -> None:
    for artifact in artifacts:
        artifact.close()
