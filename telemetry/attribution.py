"""Which commits belong to a run. A commit's `Run-Id` trailer is a fact, and a record is a claim about one.

`Co-Authored-By` names a model's family, and `Claude-Session` a conversation that may span many runs. So they
are shown beside a link, and never make one.
"""

import re

from .events import Json
from .git import Commit, Git


def with_trailers(git: Git, run: Json) -> Json:
    """The folded run with the commits that name it, and without those that name only other runs."""
    run_id = run["run_id"]
    full_hashes = git.resolve(run["commits"]) if run["commits"] else {}
    recorded = set(full_hashes.values())
    naming = git.naming(run_id)
    known = {commit.hash: commit for commit in (*naming, *git.read(list(full_hashes.values())))}
    commits = sorted(known.values(), key=lambda commit: -commit.time)
    own = [commit.hash for commit in commits if run_id in commit.runs or not commit.runs]
    absent = [name for name in run["commits"] if name not in full_hashes]
    links = [_link(commit, run, commit.hash in recorded) for commit in commits]
    return run | {"commits": own + absent, "commit_links": links}


def run_sessions(run: Json) -> set[str]:
    """The sessions that a run says it was part of, as `commit_sessions` spells them."""
    names = (run["agent_session_id"], run["provider_meta"].get("remote_session_id"))
    return {_session(name) for name in names if type(name) is str and name}


def commit_sessions(commit: Commit) -> set[str]:
    return set(map(_session, commit.sessions))


def _session(name: str) -> str:
    """The id alone. A trailer gives it at the end of a URL, and its prefix varies, as in `session_ID`."""
    return re.sub("^[a-z]+_", "", name.rstrip("/").split("/")[-1])


def _link(commit: Commit, run: Json, recorded: bool) -> Json:
    ours = run_sessions(run)
    theirs = commit_sessions(commit)
    return {
        "commit": commit.hash,
        "recorded": recorded,
        "run_ids": commit.runs,
        "co_authored_by": commit.co_authors,
        "claude_sessions": commit.sessions,
        "same_session": bool(ours & theirs) if ours and theirs else None,
    }
