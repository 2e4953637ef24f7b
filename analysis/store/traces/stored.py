"""A trace whose summary came from an index, and whose events are read only when asked for."""

import hashlib
from typing import NamedTuple

from ..files import Directory, changed


class Stored(NamedTuple):
    """The bytes of an indexed trace, left in its file."""

    directory: str
    name: str
    size: int
    digest: bytes

    def read(self) -> bytes:
        with Directory(self.directory, "traces") as directory:
            return self.read_in(directory)

    def read_in(self, directory: Directory) -> bytes:
        content = directory.read(self.name, self.size)
        if content is not None and hashlib.sha256(content).digest() == self.digest:
            return content
        if content is not None:
            from . import cache

            cache.discard(cache.file_name(self.directory))  # in case the file's times did not show it
        raise changed(self.name)
