"""What git knows. Each question is one process, however many runs or commits it is about."""

import os
import re
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from .errors import TelemetryError
from .events import UUID, Json

_TRAILER = re.compile(rf"^Run-Id:[ \t]*({UUID})[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
# Looking must neither take the index's lock from a running command nor reach the network.
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}


def trailer(run_id: str) -> str:
    return f"Run-Id: {run_id}"


def named_runs(message: str) -> list[str]:
    return list(dict.fromkeys(run_id.lower() for run_id in _TRAILER.findall(message)))


class Commit(NamedTuple):
    hash: str
    time: int
    authored: int
    runs: list[str]
    co_authors: list[str]
    sessions: list[str]


def _commit(entry: str) -> Commit:
    name, time, authored, message = entry.split(" ", 3)
    co_authors = _trailer_values("Co-Authored-By", message)
    sessions = _trailer_values("Claude-Session", message)
    return Commit(name, int(time or 0), int(authored or 0), named_runs(message), co_authors, sessions)


def _trailer_values(key: str, message: str) -> list[str]:
    values = re.findall(rf"^{key}:[ \t]*(\S.*)$", message, re.IGNORECASE | re.MULTILINE)
    return list(dict.fromkeys(value.rstrip() for value in values))


class Git:
    """One worktree, by its top directory."""

    def __init__(self, top: Path) -> None:
        self.top = top

    @classmethod
    def around(cls, directory: Path) -> "Git | None":
        """None outside a repository, and on a machine without git."""
        top = cls(directory).answer("rev-parse", "--show-toplevel")
        return cls(Path(top)) if top else None

    def run(self, *arguments: str, stdin: bytes = b"") -> str:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.top, env=os.environ | _QUIET, input=stdin, capture_output=True
            )
        except OSError as error:
            raise TelemetryError("git_failed", f"git could not be started: {error.strerror}.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
            raise TelemetryError("git_failed", f"git {arguments[0]}: {said}")
        return os.fsdecode(done.stdout)

    def answer(self, *arguments: str) -> str | None:
        """The one line that git prints, or None if it says no."""
        try:
            return self.run(*arguments).removesuffix("\n")
        except TelemetryError:
            return None

    def path(self, *question: str) -> Path:
        return (self.top / self.run("rev-parse", *question).removesuffix("\n")).resolve()

    def head(self) -> str | None:
        return self.answer("rev-parse", "--quiet", "--verify", "HEAD")

    def position(self) -> Json:
        """The fields of a start. A detached HEAD has no branch, and a new repository no commit."""
        branch = self.answer("branch", "--show-current")
        return {"branch": branch, "worktree": self.top.name, "start_commit": self.head()}

    def log(self, revisions: Iterable[str], *options: str, stdin: bytes = b"") -> list[Commit]:
        """Newest first."""
        shape = ("-z", "--format=%H %ct %at %B", "--no-show-signature", "--encoding=UTF-8")
        entries = self.run("log", *shape, *options, "--end-of-options", *revisions, "--", stdin=stdin)
        return [_commit(entry) for entry in entries.split("\0") if entry]

    def read(self, hashes: Collection[str]) -> list[Commit]:
        """These commits of the checkout, in this order."""
        asked = "".join(f"{name}\n" for name in hashes).encode()
        return self.log((), "--no-walk=unsorted", "--stdin", stdin=asked) if asked else []

    def naming(self, run_id: str, excluded: Iterable[str] = ()) -> list[Commit]:
        """The commits of any branch whose trailer names the run. `excluded` are revisions such as ^HASH."""
        mentions = self.log(excluded, "--all", "--regexp-ignore-case", f"--grep={run_id}")
        return [commit for commit in mentions if run_id in commit.runs]

    def resolve(self, names: Collection[str]) -> dict[str, str]:
        """The full hash of each of these hashes, whole or abbreviated, that is a commit of this checkout."""
        asked = "".join(f"{name}^{{commit}}\n" for name in names).encode()
        answers = self.run("cat-file", "--batch-check=%(objectname)", "--buffer", stdin=asked).splitlines()
        return {name: answer for name, answer in zip(names, answers) if " " not in answer}

    def changed(self, old: str | None, new: str) -> list[str]:
        """The paths in which two commits differ. Here and in `dirty`, a rename is its two paths."""
        if old is None:
            return self.run("ls-tree", "-r", "-z", "--name-only", new).split("\0")[:-1]
        return self.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new).split("\0")[:-1]

    def dirty(self, excluded: Iterable[str]) -> list[str]:
        """The paths that are staged, modified or untracked."""
        skipped = (f":(top,exclude,literal){path}" for path in excluded)
        shape = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [
            entry[3:].removesuffix("/")
            for entry in self.run("status", *shape, "--", *skipped).split("\0")[:-1]
        ]

    def worktree_count(self) -> int:
        return self.run("worktree", "list", "--porcelain").count("\nworktree ") + 1
