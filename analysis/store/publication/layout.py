"""A project's artifact root: four directories that only their owner can enter."""

import os
import stat
from pathlib import Path

from ....kernel.documents.project import Artifacts
from .destinations import DestinationError, check_system, shell

DEFAULT_ROOT = ".ptc"
DIRECTORIES = {"trace": "traces", "inspection": "inspection", "result": "results", "envelope": "envelopes"}
JOURNALS = "journal"  # made when a run first keeps one
JOURNAL_SUFFIX = ".journal"
LABEL_TEXTS = "labels"  # made when a run first has a name or a label
EXPERIMENTS = "experiments"  # made by the first experiment, for its scores
COMPANIONS = "replay"  # where 0.1.0 kept what a journal now does


def kept_directories(artifacts: Artifacts | None) -> dict[str, Path]:
    """Those that the project's runs write to, by name."""
    if artifacts is None:
        return {}
    return {name: artifacts.root / name for role, name in DIRECTORIES.items() if getattr(artifacts, role)}


def prepare_root(root: Path) -> None:
    for directory in (root, *(root / name for name in DIRECTORIES.values())):
        private_directory(directory)


def private_directory(directory: Path) -> None:
    """Create it if it is missing. Refuse, rather than repair, one that others could have used."""
    check_system("evidence of a run")
    try:
        if not os.path.lexists(directory):
            directory.mkdir(0o700, parents=True, exist_ok=True)
        info = directory.lstat()
    except OSError as error:
        raise _unusable(directory, f"cannot be created: {error.strerror}.") from None
    if not stat.S_ISDIR(info.st_mode):
        raise _unusable(directory, "must be a directory, not a link or a file. Move it away.")
    if info.st_uid != os.geteuid():
        raise _unusable(directory, 'belongs to another user. Set "artifacts.root" to one of your own.')
    if info.st_mode & 0o077:
        raise _unusable(directory, f"is open to other users. Close it with: {shell('chmod 700', directory)}")


def _unusable(directory: Path, problem: str) -> DestinationError:
    return DestinationError("invalid_destination", f"the artifact directory {directory} {problem}")
