"""Keeping what a command writes out of the directories that it reads."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from ..files import StrPath
from .destinations import DestinationError


class DirectoryConflict(DestinationError):
    """Two directories overlap. `relation` is `same`, `left_contains_right` or `right_contains_left`."""

    def __init__(self, left_role: str, right_role: str, relation: str) -> None:
        is_reversed = relation == "right_contains_left"
        outer = right_role if is_reversed else left_role
        inner = left_role if is_reversed else right_role
        verb = "is the same as" if relation == "same" else "contains"
        super().__init__(
            "source_separation_failed",
            f"the directory of {outer} {verb} that of {inner}. Use directories that stand side by side.",
        )
        self.left_role = left_role
        self.right_role = right_role
        self.relation = relation


def require_separate(directories: Mapping[str, StrPath]) -> None:
    """Raise `DirectoryConflict` if one of these (role to directory) is or holds another.

    Directories are compared by inode, so links, bind mounts and letter case hide nothing. One that does
    not exist conflicts with nothing; its own check refuses it.
    """
    lineages = {role: lineage for role, path in directories.items() if (lineage := _lineage(Path(path)))}
    for (left_role, left), (right_role, right) in itertools.combinations(lineages.items(), 2):
        if left[0] == right[0]:
            raise DirectoryConflict(left_role, right_role, "same")
        if left[0] in right:
            raise DirectoryConflict(left_role, right_role, "left_contains_right")
        if right[0] in left:
            raise DirectoryConflict(left_role, right_role, "right_contains_left")


def _lineage(directory: Path) -> list[tuple[int, int]]:
    try:
        real = directory.resolve(strict=True)
        return [(info.st_dev, info.st_ino) for info in map(Path.stat, (real, *real.parents))]
    except (OSError, RuntimeError):
        return []
