"""The git hooks, which give each new commit the trailer of the run that is making it.

`prepare-commit-msg` adds it, since `--no-verify` does not skip that hook. But git abandons a commit whose
message is left empty or as its template, and a trailer would count as an edit. Such a draft is put aside
instead, and `commit-msg` adds the trailer once the author has written something else.
"""

import os
from pathlib import Path

from ..errors import TelemetryError
from ..events import checked_run_id
from ..git import Git, named_runs, trailer
from ..link import RUN_VARIABLE
from ..registry import Registry
from .handlers import live_run
from .message import Message

_DRAFT = "RUN_ID_DRAFT"


def prepare_commit_message(registry: Registry, file: Path, source: str | None) -> None:
    git = _repository(registry)
    draft = git.path("--git-path", _DRAFT)
    draft.unlink(missing_ok=True)  # left by a commit that never reached its second hook
    run_id = _committing_run(registry)
    if not run_id or source in ("merge", "squash") or _is_replaying(git):
        return
    content = file.read_bytes()
    if source == "template" or not _message(git, content).written():
        draft.write_bytes(content)
    else:
        _stamp(git, file, run_id)


def commit_message(registry: Registry, file: Path) -> None:
    git = _repository(registry)
    draft = git.path("--git-path", _DRAFT)
    if not draft.exists():
        return
    offered = _message(git, draft.read_bytes()).written()
    draft.unlink()
    written = _message(git, file.read_bytes()).written()
    run_id = _committing_run(registry)
    if run_id and written and written != offered:
        _stamp(git, file, run_id)


def _repository(registry: Registry) -> Git:
    if registry.git is None:
        raise TelemetryError(
            "invalid_path", f"{registry.directory} is not in a git worktree. Name one with --repo."
        )
    return registry.git


def _committing_run(registry: Registry) -> str | None:
    run_id = os.environ.get(RUN_VARIABLE) or live_run(registry)
    return checked_run_id(run_id) if run_id else None


def _is_replaying(git: Git) -> bool:
    """Whether a rebase, `am` or cherry-pick is under way. Their commits are earlier work.

    Git gives the hook the same source for them as for `commit -m`. REBASE_HEAD can outlive its rebase.
    """
    private = git.path("--git-dir")
    if (private / "rebase-merge").exists() or (private / "rebase-apply").exists():
        return True
    return git.answer("rev-parse", "--quiet", "--verify", "CHERRY_PICK_HEAD") is not None


def _message(git: Git, content: bytes) -> Message:
    return Message(git, content, edited=os.environ.get("GIT_EDITOR") != ":")  # as githooks(5) says


def _stamp(git: Git, file: Path, run_id: str) -> None:
    content = file.read_bytes()
    if not named_runs(content.decode(errors="replace")):
        file.write_bytes(_message(git, content).with_trailer(trailer(run_id).encode()))
