"""One earlier run, open for replay: its artifact joined to its companion file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import encode

from ....kernel import Project
from ....kernel.recording.vocabulary import digest
from ...errors import EvidenceError
from ...store.ceilings import OPERATOR
from ...store.files import Directory, StrPath
from ...store.inspection.artifact import Artifact, IndexAllowance
from . import companion
from .companion import refused
from .recorder import Strand


class Answer(NamedTuple):
    """A recorded call. `input` and `output` are sequence numbers; a call that was refused has neither."""

    mission: str | None
    name: str
    arguments_hash: str
    strand: Strand
    note: dict[str, Any]
    input: int = 0
    output: int = 0


class Recording:
    """Payloads stay on disk until a call asks for one. `answers` are in the order that their calls ended."""

    def __init__(self, artifact: Artifact, descriptor: int, directories: Sequence[Path]) -> None:
        self._artifact, self._descriptor = artifact, descriptor
        self._ledger = artifact.scan(IndexAllowance(OPERATOR))
        if not artifact.footer.record_count:
            raise refused("replay_artifact_invalid", f"{artifact.name} holds no records.")
        self.run_id: str = artifact.record(descriptor, 1)["run_id"]
        self.digest = f"sha256:{artifact.footer.artifact_digest.hex()}"
        calls = self._ledger.calls
        if digested := sorted({call.name for call in calls.values() if call.output and not call.full}):
            message = (
                f"{artifact.name} keeps only a digest of what {', '.join(digested)} answered, so the run "
                "cannot be replayed. Record it again without digest_results."
            )
            raise refused("replay_result_digested", message)
        self.companion = companion.read(directories, self.run_id, self.digest)
        self.answers = [
            self._answer(note)
            for note in self.companion["calls"]
            if "refusal" in note or (note["capability_id"] in calls and calls[note["capability_id"]].output)
        ]

    def arguments(self, answer: Answer) -> Any:
        return self._payload(answer.input)["arguments"]

    def envelope(self, answer: Answer) -> dict[str, Any]:
        return self._payload(answer.output)["result"]

    def value(self) -> Any:
        """The run's result, or what it gave to `fail`. None if the artifact has neither."""
        failures = self._ledger.notes["explicit-failure-value"].values()
        sequence = self._ledger.once.get("run-result") or next((note.sequence for note in failures), 0)
        return self._payload(sequence)["value"] if sequence else None

    def _answer(self, note: dict[str, Any]) -> Answer:
        strand = tuple(note["strand"])
        if "refusal" in note:
            return Answer(note["mission"], note["name"], note["arguments_hash"], strand, note)
        call = self._ledger.calls[note["capability_id"]]
        given = self._payload(call.input_sequence)
        hashed = given.get("request_hash") or digest(encode(given["arguments"]))
        return Answer(call.mission_name, call.name, hashed, strand, note, call.input_sequence, call.output)

    def _payload(self, sequence: int) -> dict[str, Any]:
        return self._artifact.record(self._descriptor, sequence)["payload"]


@contextmanager
def open_recording(path: Path, project: Project, replay_dir: StrPath | None) -> Iterator[Recording]:
    real = Path(os.path.realpath(path))
    if not real.is_file():
        message = f"{path} is not a file. Name a .ptcins artifact, such as one in .ptc/inspection."
        raise refused("replay_artifact_invalid", message)
    try:
        with Directory(real.parent, "inspection") as directory:
            artifact = Artifact(directory, *directory.inventory([real.name]))
        try:
            with artifact.opened() as descriptor:
                yield Recording(artifact, descriptor, companion.places(project, replay_dir, real))
        finally:
            artifact.close()
    except EvidenceError as error:
        raise refused("replay_artifact_invalid", f"{error.code}: {error.message}") from None
