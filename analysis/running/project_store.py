"""Where one run of a project goes: the places that its caller names, and otherwise the project's own."""

from pathlib import Path

from ptclisp.hints import for_caller

from ...kernel import KernelError, Project
from ..store.files import StrPath
from ..store.publication.artifacts import Destinations, RunFiles
from ..store.publication.destinations import DestinationError, check_directory
from ..store.publication.layout import DEFAULT_ROOT, JOURNALS, private_directory
from .envelope import Envelope
from .journal.store import JournalStore
from .stores import RunStore, keep_labels_in, keep_out_of_git, open_journals


class ProjectStore(RunStore):
    """Once the run has reserved them, its files are in `files`, and their states in the envelope."""

    files: RunFiles

    def __init__(
        self,
        project: Project,
        destinations: Destinations,
        report: Envelope,
        replay_dir: StrPath | None,
        journal: StrPath | JournalStore | None,
    ) -> None:
        if replay_dir is not None and journal is not None:
            options = for_caller(python="replay_dir= or journal=", command="--replay-dir or --journal")
            raise KernelError("conflicting_arguments", f"give {options}, not both.")
        if replay_dir is not None:
            check_directory(Path(replay_dir), "journal", private=True)
        self.root = project.artifacts.root if project.artifacts else project.application.parent / DEFAULT_ROOT
        self._artifacts = project.artifacts
        self.destinations = destinations
        self._report = report
        self._has_replay_dir = replay_dir is not None
        self._has_own_journal = journal is not None
        super().__init__(
            open_journals(journal if journal is not None else replay_dir or self.root / JOURNALS)
        )

    @property
    def keeps_journal(self) -> bool:
        """A journal is as private as an inspection artifact, so it is kept unasked only beside one."""
        keeps_records = self.destinations.inspect or (self._artifacts and self._artifacts.inspection)
        return self._has_own_journal or bool(keeps_records)

    @property
    def is_beside_a_manifest(self) -> bool:
        """Nobody asked for a journal there, and the directory may well be read-only."""
        return not (self._artifacts or self._has_replay_dir or self._has_own_journal)

    def prepare(self) -> None:
        if self.is_beside_a_manifest:
            private_directory(self.root)
        if not self._has_replay_dir:
            super().prepare()
        if self.is_beside_a_manifest:
            keep_out_of_git(self.root / JOURNALS)

    def reserve(self, run_id: str, private: bool) -> RunFiles:
        self._report.document["artifact_class"] = "private" if private else "normal"
        chosen = self.destinations.with_defaults(self._artifacts, run_id, private)
        self.has_private_result = chosen.private_output is not None
        if private and not self.has_private_result:
            message = "this run is private, so its result goes only to a private file. "
            message += _to_private_file(has_output=chosen.output is not None)
            raise DestinationError("private_destination_required", message)
        self.files = RunFiles(chosen, run_id, private, self._artifacts)
        self._report.document["artifact_state"] = self.files.states
        return self.files

    def keep_labels(self, run_id: str, document: bytes) -> None:
        if self._artifacts and self._artifacts.trace and self.destinations.trace_dir is None:
            keep_labels_in(self.root, run_id, document)


def _to_private_file(has_output: bool) -> str:
    if has_output:
        return for_caller(
            python="Write private_output= in place of output=.",
            command="Write --private-output in place of --output.",
        )
    option = for_caller(python="private_output=", command="--private-output FILE")
    return f'Add {option}, or set "artifacts.result" to true in the project.'
