"""The commits and artifacts of a run: what changed in the repository between its start and its finish."""

import hashlib
import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

from .events import Json
from .git import Git


def collect(git: Git, run: Json, root: Path, give_up: Callable[[], bool], *, earlier: bool) -> Json:
    """The `commits` and `artifacts` of a finish. Artifacts are None if `give_up` says to stop.

    If the work ended `earlier`, HEAD and the worktree say nothing of it, and only trailers count.
    """
    head = git.head()
    recorded = run["start_commit"] or ""
    start = git.resolve([recorded]).get(recorded) if re.fullmatch("[0-9a-f]+", recorded) else None
    # A run that began in a repository with no commit made all of its history.
    bounded = start is not None or (run["worktree"] is not None and not recorded)
    after = [f"^{start}"] if start else []

    commits = git.log([head, *after]) if head and bounded and not earlier else []
    commits += git.naming(run["run_id"], after)
    commits.sort(key=lambda commit: -commit.time)
    hashes = list(dict.fromkeys(commit.hash for commit in commits))
    if earlier:
        recorded_already = tuple(run["commits"])
        return {
            "commits": [each for each in hashes if not each.startswith(recorded_already)] + run["commits"]
        }
    found: Json = {"commits": hashes}

    # The registry's files are the record of work, never its product.
    own = [os.path.relpath(root / name, git.top) for name in ("runs", "prompts", ".active")]
    own = [path for path in own if not path.startswith("../")]
    paths = {*git.dirty(own), *(git.changed(start, head) if head and bounded and head != start else ())}
    inside_own = tuple(f"{path}/" for path in own)
    artifacts = []
    for path in sorted(paths):
        if give_up():
            return found | {"artifacts": None}
        if not path.startswith(inside_own):
            artifacts.append({"path": path, **_identity(os.path.join(git.top, path))})
    return found | {"artifacts": artifacts}


def _identity(path: str) -> Json:
    """Nulls for what is deleted, unreadable or no file. A link is its own text, as it is to git."""
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            target = os.fsencode(os.readlink(path))
            return {"sha256": hashlib.sha256(target).hexdigest(), "bytes": len(target)}
        if stat.S_ISREG(mode):
            with open(path, "rb", buffering=0) as file:
                return {"sha256": hashlib.file_digest(file, "sha256").hexdigest(), "bytes": file.tell()}
    except OSError:
        pass
    return {"sha256": None, "bytes": None}
