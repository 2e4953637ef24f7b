"""Inspection records that were kept in memory, framed and sealed so that they are read as a file's are."""

import stat
from collections.abc import Mapping, Sequence

from ..files import Member
from .artifact import Artifact
from .container import FOOTER_BYTES, HEADER_BYTES, SUFFIX, Seal


class HeldArtifact(Artifact):
    def __init__(self, shelf: "HeldArtifacts", member: Member, content: bytes, sealed: bool) -> None:
        self._content = content
        self.sealed = sealed
        super().__init__(shelf, member)

    def unpin(self) -> None:
        """There is no descriptor to give up."""

    def _read(self, descriptor: int, offset: int, size: int) -> bytes:
        return self._content[offset : offset + size]

    def _read_ends(self, descriptor: int) -> tuple[bytes, bytes, int]:
        return self._content[:HEADER_BYTES], self._content[-FOOTER_BYTES:], len(self._content)

    def _require_still(self, descriptor: int) -> None:
        """Bytes do not change."""


class HeldArtifacts:
    """Takes the place of a directory. `records` are by run ID, which must be the trace ID too."""

    path = ""

    def __init__(self, records: Mapping[str, Sequence[bytes]], under_way: Sequence[str]) -> None:
        self._contents = {
            run_id + SUFFIX: _framed(run_id, lines) for run_id, lines in records.items() if lines
        }
        self._unsealed = {run_id + SUFFIX for run_id in under_way}

    def members(self) -> list[Member]:
        return [
            Member(name, stat.S_IFREG, device=0, inode=0, size=len(content), modified=0, changed=0)
            for name, content in self._contents.items()
        ]

    def open(self, member: Member) -> Artifact:
        return HeldArtifact(self, member, self._contents[member.name], member.name not in self._unsealed)

    def pin(self, member: Member) -> int:
        return -1

    def confirm_root(self) -> None:
        """Nobody can put another in its place."""


def _framed(run_id: str, lines: Sequence[bytes]) -> bytes:
    seal = Seal()
    frames = [seal.frame(line) for line in lines]
    return b"".join([seal.header, *frames, seal.footer(run_id, run_id)])
