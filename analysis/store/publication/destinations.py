"""The checks that a destination passes before any work is done for it."""

import os
import shlex
import stat
from pathlib import Path

from ....kernel.errors import KernelError
from ....kernel.system import POSIX, UNSUPPORTED, needs_posix


class DestinationError(KernelError):
    """A file that cannot be written: found before the work (`destination`) or after it (`publication`)."""


def check_system(role: str) -> None:
    if not POSIX:
        raise DestinationError(UNSUPPORTED, needs_posix(f"writing the {role}", "flock and owner-only files"))


def check_directory(directory: Path, role: str, *, private: bool = False) -> None:
    """Refuse a directory that is missing or, for private data, one that others could redirect."""
    if private:
        check_system(role)
    try:
        if not stat.S_ISDIR(directory.stat().st_mode):
            raise NotADirectoryError
        real = directory.resolve()
        for ancestor in (real, *real.parents) if private else ():
            _check_trusted(ancestor, role)
    except FileNotFoundError:
        remedy = shell("mkdir -p", directory)
        message = f"the {role} directory {directory} does not exist. Create it with: {remedy}"
        raise DestinationError(f"{role}_directory_missing", message) from None
    except NotADirectoryError:
        message = f"{directory} is not a directory, so it cannot hold the {role}. Name another place."
        raise DestinationError(f"{role}_directory_missing", message) from None
    except OSError as error:
        raise unavailable(role, directory, error) from None


def unavailable(role: str, path: Path, error: OSError) -> DestinationError:
    message = f"cannot write the {role} at {path}: {error.strerror}. Name a place that you can write to."
    return DestinationError(f"{role}_destination_unavailable", message)


def shell(command: str, path: Path) -> str:
    """A command that the reader can paste, whatever the path holds."""
    return f"{command} {shlex.quote(f'./{path}' if str(path).startswith('-') else str(path))}"


def _check_trusted(directory: Path, role: str) -> None:
    info = directory.stat()
    if info.st_uid not in (0, os.geteuid()):
        problem = f"{directory} belongs to another user. Name a place under your own directories."
    elif not info.st_mode & stat.S_ISVTX and _others_can_write(info):
        problem = f"other users can write to {directory}. Close it with: {shell('chmod go-w', directory)}"
    else:
        return
    raise DestinationError(f"{role}_destination_unsafe", f"the {role} is private, but {problem}")


def _others_can_write(info: os.stat_result) -> bool:
    if info.st_mode & stat.S_IWGRP and not _is_own_group(info.st_gid):
        return True
    return bool(info.st_mode & stat.S_IWOTH)


def _is_own_group(gid: int) -> bool:
    """Many systems give each user a group of one, and make new directories writable by it."""
    import grp
    import pwd

    try:
        group = grp.getgrgid(gid)
        user = pwd.getpwuid(os.geteuid())
    except KeyError:
        return False
    return (gid, group.gr_name) == (user.pw_gid, user.pw_name) and set(group.gr_mem) <= {user.pw_name}
