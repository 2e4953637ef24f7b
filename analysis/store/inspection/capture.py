"""Admit a set of artifacts against a trace snapshot.

A strict capture takes all of them, or none with nothing left open. Any other leaves out each file that it
cannot admit, and says why.
"""

import weakref
from typing import NamedTuple

from ptclisp.hints import for_caller

from ....kernel.recording.vocabulary import digest
from ...errors import EvidenceError
from ..ceilings import Ceilings
from ..files import OLD_INSPECTION_SUFFIX, Directory, Member, shown
from ..traces.capture import Snapshot, Trace
from ..traces.isolation import IsolatedGroup
from ..traces.reading import decode_lines
from .artifact import Artifact, IndexAllowance, IndexUse
from .container import SUFFIX, UNSEALED_SUFFIX, Footer, id_digest
from .correlation import Facts, correlate
from .held import HeldArtifacts
from .ledger import Ledger
from .queries import PrivateRun
from .unsealed import open_artifact

_ONE_FILE = (
    "malformed_source",
    "unsupported_schema",
    "inspection_correlation_missing",
    "incomplete_inspection_correlation",
)
_WHOLE_CAPTURE = ("source_limit_exceeded", "source_retained_limit_exceeded")
_OLD_FORMAT = "the inspection directory holds 0.13's .inspection.jsonl files; `ptc import` converts them."


class LeftOut(NamedTuple):
    """A file of the inspection directory that was not admitted. `message` names it, and says why."""

    name: str
    code: str
    message: str


def inventory(directory: Directory, runs: list[str] | None, ceilings: Ceilings) -> list[Member]:
    """The files to admit: those named after `runs`, without a listing, or else all that are there."""
    suffixes = (SUFFIX,) if ceilings.strict else (SUFFIX, UNSEALED_SUFFIX)
    if runs is None:
        members = _listed(directory, suffixes, ceilings)
    else:
        members = [_selected(directory, run, suffixes) for run in runs]
    if ceilings.strict:
        for member in members:
            _require_regular(member, selected=runs is not None)
    ceilings.check("inspection_bytes", sum(member.size for member in members))
    return members


def _listed(directory: Directory, suffixes: tuple[str, ...], ceilings: Ceilings) -> list[Member]:
    names = directory.names(ceilings.directory_entries)
    ceilings.check("directory_entries", len(names))
    wanted = [name for name in names if name.endswith(suffixes)]
    if not wanted:
        wanted = [name for name in names if name.endswith(OLD_INSPECTION_SUFFIX)]
        if wanted and ceilings.strict:
            raise EvidenceError("unsupported_schema", _OLD_FORMAT)
    ceilings.check("files", len(wanted))
    if ceilings.strict:
        return directory.inventory(wanted)
    # A run that ends takes its unsealed name away, and for a moment before that its file has both names.
    members = list(filter(None, map(directory.find, wanted)))
    sealed = {member.inode for member in members if member.name.endswith(SUFFIX)}
    return [each for each in members if not (each.name.endswith(UNSEALED_SUFFIX) and each.inode in sealed)]


def _selected(directory: Directory, run: str, suffixes: tuple[str, ...]) -> Member:
    # The sealed name is tried again last, since the run may end between the first two looks.
    for suffix in (*suffixes, SUFFIX):
        if member := directory.find(run + suffix):
            return member
    message = f"the inspection directory has no artifact named {run}{SUFFIX}."
    raise EvidenceError("selected_inspection_missing", message)


def _require_regular(member: Member, selected: bool) -> None:
    if not member.regular:
        code = "selected_inspection_not_regular" if selected else "malformed_source"
        raise EvidenceError(code, f"{shown(member.name)} is not a regular file; links are not followed.")


class Pairing:
    """Finds the trace that a footer's two digests name."""

    def __init__(self, traces: list[Trace], isolated: list[IsolatedGroup]) -> None:
        self._traces = {id_digest(trace.run.run_id): trace for trace in traces}
        self._isolated = {id_digest(run_id): each for each in isolated for run_id in each.run_ids}

    def knows(self, footer: Footer) -> bool:
        return footer.run_id_sha256 in self._traces or footer.run_id_sha256 in self._isolated

    def claimed(self, footer: Footer) -> Trace | None:
        """The admitted trace of the run that it names."""
        return self._traces.get(footer.run_id_sha256)

    def find(self, footer: Footer) -> Trace | None:
        """The admitted trace, or None if it is isolated."""
        trace = self.claimed(footer)
        component = self._isolated.get(footer.run_id_sha256)
        if trace and id_digest(trace.run.trace_id) == footer.trace_id_sha256:
            return trace
        if component and (
            component.trace_ids is None or footer.trace_id_sha256 in map(id_digest, component.trace_ids)
        ):
            return None
        raise EvidenceError("inspection_correlation_missing", "no trace here has its run ID and trace ID")


def admit(artifact: Artifact, ledger: Ledger, pairing: Pairing, budget: IndexAllowance) -> PrivateRun | None:
    """Prove a scanned artifact against its trace. None if that trace is isolated."""
    with artifact.blamed():
        trace = pairing.find(artifact.footer)
        if trace is None:
            return None
        facts = Facts(decode_lines(trace.content))
        correlate(ledger, facts, artifact.sealed)
        return PrivateRun(trace.run, artifact, ledger, facts, budget)


class _Proof(NamedTuple):
    """A sealed artifact that was admitted: the trace that it was proved against, and what its index took."""

    run: PrivateRun
    trace: Trace
    used: IndexUse


class Inspection:
    """The admitted artifacts of a capture, by run ID, and the names of those that have no trace.

    It takes over those of an `earlier` capture whose files and traces are as they were, without reading them.
    """

    def __init__(
        self,
        directory: Directory | HeldArtifacts,
        members: list[Member],
        traces: Snapshot,
        selected: bool,
        ceilings: Ceilings,
        earlier: "Inspection | None" = None,
    ) -> None:
        self.runs: dict[str, PrivateRun] = {}
        self.unpaired: list[str] = []
        self.left_out: list[LeftOut] = []
        self.file_count = len(members)
        self._selected = selected
        self._pairing = Pairing(traces.traces, traces.isolated)
        self._budget = IndexAllowance(ceilings)
        # These two are keyed by the digest of a run's ID, which is all that a footer gives.
        self._sound: dict[bytes, Artifact] = {}
        self._reasons: dict[bytes, LeftOut] = {}
        self._proofs: dict[Member, _Proof] = {}
        self._opened: set[Artifact] = set()
        self.close = weakref.finalize(self, _close, self._opened)
        try:
            for member in sorted(members, key=_precedence):
                proof = earlier._proofs.get(member) if earlier else None
                if not (proof and self._take_over(member, proof)):
                    self._add(directory, member)
            directory.confirm_root()
        except BaseException as error:
            self.close()
            if isinstance(error, EvidenceError) and error.code in _ONE_FILE and not selected:
                way_on = for_caller(
                    python="Move that file away, or select other runs with runs=. "
                    "The ceilings OPERATOR take larger records, and pass over a damaged file.",
                    command="Move that file away, or select other runs, as `ptc repl --run` does. "
                    "`ptc repl --traces` takes larger records, and passes over a damaged file.",
                )
                raise EvidenceError(error.code, f"{error.message.removesuffix('.')}. {way_on}") from None
            raise
        if earlier:  # only now, so that a capture that fails leaves it whole
            taken = earlier._opened.intersection(self._sound.values())
            earlier._opened -= taken
            self._opened |= taken
        digests = sorted(artifact.footer.artifact_digest for artifact in self._sound.values())
        self.identity = digest(b"\0".join([b"inspection_snapshot_v1", traces.identity.encode(), *digests]))

    def why_left_out(self, run_id: str) -> LeftOut | None:
        """The file that would have given this run its records."""
        return None if run_id in self.runs else self._reasons.get(id_digest(run_id))

    def _take_over(self, member: Member, proof: _Proof) -> bool:
        artifact = proof.run.artifact
        run_digest = artifact.footer.run_id_sha256
        trace = self._pairing.claimed(artifact.footer)
        if trace is None or trace.digest != proof.trace.digest or run_digest in self._sound:
            return False
        self._budget.add(proof.used)
        self._sound[run_digest] = artifact
        self._proofs[member] = proof._replace(trace=trace)
        self.runs[proof.run.run_id] = proof.run
        return True

    def _add(self, directory: Directory | HeldArtifacts, member: Member) -> None:
        used = self._budget.used
        artifact = None
        admitted = None
        try:
            _require_regular(member, self._selected)
            if member.name.endswith(OLD_INSPECTION_SUFFIX):
                message = f"{shown(member.name)} is in 0.13's format; `ptc import` converts it."
                raise EvidenceError("unsupported_schema", message)
            is_held = isinstance(directory, HeldArtifacts)
            artifact = directory.open(member) if is_held else open_artifact(directory, member)
            self._opened.add(artifact)
            admitted = self._admit(artifact)
        except EvidenceError as error:
            if self._budget.ceilings.strict or error.code in _WHOLE_CAPTURE:
                raise
            self.left_out.append(LeftOut(member.name, error.code, error.message))
            run_digest = artifact.footer.run_id_sha256 if artifact else _named_run(member.name)
            self._reasons.setdefault(run_digest, self.left_out[-1])
        if admitted:
            self.runs[admitted.run_id] = admitted
            self._remember(member, admitted, used)
        else:
            self._budget.used = used
        if artifact and (not admitted or artifact.crowds):
            artifact.unpin()

    def _remember(self, member: Member, run: PrivateRun, before: IndexUse) -> None:
        trace = self._pairing.claimed(run.artifact.footer)
        if trace and run.artifact.sealed:
            now = self._budget.used
            used = IndexUse(now.entries - before.entries, now.bytes - before.bytes)
            self._proofs[member] = _Proof(run, trace, used)

    def _admit(self, artifact: Artifact) -> PrivateRun | None:
        if self._selected:
            self._require_own_name(artifact)
        ledger = artifact.scan(self._budget)
        paired = self._budget.ceilings.strict or self._pairing.knows(artifact.footer)
        admitted = admit(artifact, ledger, self._pairing, self._budget) if paired else None
        first = self._sound.setdefault(artifact.footer.run_id_sha256, artifact)
        if first is not artifact:
            raise self._duplicate(first, artifact)
        if not paired:
            self.unpaired.append(artifact.name)
        return admitted

    def _require_own_name(self, artifact: Artifact) -> None:
        if artifact.footer.run_id_sha256 != _named_run(artifact.name):
            raise EvidenceError("selected_run_mismatch", f"{artifact.name} holds another run's records.")

    def _duplicate(self, first: Artifact, second: Artifact) -> EvidenceError:
        """A copy costs nothing. Of two seals that differ, neither can be preferred, so the run loses both."""
        message = f"{shown(second.name)} is a second artifact of the run in {shown(first.name)}"
        if second.sealed and first.footer != second.footer:
            message += ", and they differ"
            self.runs = {run_id: run for run_id, run in self.runs.items() if run.artifact is not first}
            first.unpin()
        return EvidenceError("duplicate_inspection_run", f"{message}; move one away.")


def _named_run(name: str) -> bytes:
    stem = name.rpartition(".")[0]
    return id_digest(shown(stem))


def _precedence(member: Member) -> tuple[bool, int]:
    """Sealed files first, and an original before its copy, whose name is usually the longer."""
    return not member.name.endswith(SUFFIX), len(member.name)


def _close(artifacts: set[Artifact]) -> None:
    for artifact in artifacts:
        artifact.close()
