"""The records of a run that has not sealed them: it is still going, was killed, or could not write."""

import os
from contextlib import suppress

from ....kernel.system import POSIX
from ...errors import EvidenceError
from ..files import Directory, Member, read_range
from ..publication.layout import JOURNAL_SUFFIX, JOURNALS
from .artifact import Artifact, IndexAllowance
from .container import HEADER_BYTES, UNSEALED_SUFFIX, Footer, Seal, id_digest, read_schema_version
from .ledger import Ledger
from .records import malformed


class UnsealedArtifact(Artifact):
    """Read to the length that it had when it was listed, up to the first frame that is cut or unsound.

    After `scan`, its `footer` is the one that would seal those frames.
    """

    sealed = False

    def scan(self, budget: IndexAllowance) -> Ledger:
        ledger = Ledger()
        seal = Seal(self.footer.schema_version)
        with self.blamed(), self.opened() as descriptor:
            try:
                while self.unread_bytes:
                    self._add_frame(descriptor, self._member.size, ledger, seal, budget)
            except EvidenceError as error:
                if error.code != "malformed_source" or self._identity is None:
                    raise
            if self._identity is None:
                raise malformed("it holds no record")
        self.footer = seal.claims(*map(id_digest, self._identity))
        # The run may have died between the two records of an exchange. Its call shows as unfinished.
        ledger.wire = {key: exchange for key, exchange in ledger.wire.items() if exchange.response}
        return ledger

    @property
    def unread_bytes(self) -> int:
        return self._member.size - self._offsets[-1]

    def is_abandoned(self) -> bool:
        """Its writer locks it, or the run's journal, while it lives, and takes this name away on sealing."""
        if not POSIX:  # no run writes evidence there, so this file is a copy
            return True
        with self.opened() as descriptor:
            if _is_locked(descriptor):
                return False
        name = self.name.removesuffix(UNSEALED_SUFFIX) + JOURNAL_SUFFIX
        journal = os.path.join(self._folder, os.pardir, JOURNALS, name)
        if os.path.isfile(journal):
            with suppress(OSError), open(journal, "rb") as file:
                if _is_locked(file.fileno()):
                    return False
        return os.path.lexists(os.path.join(self._folder, self.name))

    def _claims(self) -> Footer:
        header, _, _ = self._ends
        run_digest = id_digest(self.name.removesuffix(UNSEALED_SUFFIX))
        return Seal(read_schema_version(header)).claims(run_digest, run_digest)

    def _read_ends(self, descriptor: int) -> tuple[bytes, bytes, int]:
        """The file may grow. Each record that is read is still checked against its digest."""
        return read_range(descriptor, 0, HEADER_BYTES), b"", self._member.size


def _is_locked(descriptor: int) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    return False


def open_artifact(directory: Directory, member: Member) -> Artifact:
    kind = UnsealedArtifact if member.name.endswith(UNSEALED_SUFFIX) else Artifact
    return kind(directory, member)
