"""Where the records and the repository disagree, and what was never captured. There is no score."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from . import prompts
from .attribution import commit_sessions, run_sessions
from .errors import TelemetryError, invalid
from .events import Json, moment
from .git import Commit, Git
from .records import Record, distinct
from .registry import Registry

DEFAULT_LIMIT = 200
SEVERITIES = ("defect", "gap", "note")
KINDS = {
    "commit_mismatch": "defect",
    "corrupt_record": "defect",
    "duplicate_run_id": "defect",
    "missing_commit": "defect",
    "orphan_commit": "defect",
    "prompt_unrecoverable": "defect",
    "unfoldable_run": "defect",
    "interrupted_run": "gap",
    "prompt_absent": "gap",
    "prompt_local_only": "gap",
    "run_without_commit": "gap",
    "untrailered_commit": "gap",
    "multi_commit_run": "note",
}


class Finding(NamedTuple):
    kind: str
    severity: str
    detail: str
    run_id: str | None
    commit: str | None


class Reconciliation(NamedTuple):
    """`scan_complete` is false if the limit kept some commits of the range from being scanned."""

    findings: list[Finding]
    runs: int
    commits_scanned: int
    scan_complete: bool

    @property
    def defects(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "defect"]

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"findings": [finding._asdict() for finding in self.findings]}


def reconcile(
    registry: Registry,
    *,
    rev_range: str | None = None,
    limit: int = DEFAULT_LIMIT,
    require_trailer_since: str | None = None,
) -> Reconciliation:
    """Check every record against the newest `limit` commits of `rev_range`, which is HEAD unless given."""
    if type(limit) is not int or not 1 <= limit < 2**31 - 1:
        raise invalid("the limit must be a number of commits, from 1 to 2,000,000,000.")
    git = registry.git
    findings: list[Finding] = []
    commits: list[Commit] = []
    if rev_range is not None or (git and git.head()):
        commits = _log(git, "HEAD" if rev_range is None else rev_range, f"--max-count={limit + 1}")
    untrailered: list[Commit] = []
    if require_trailer_since is not None:
        untrailered = [commit for commit in _log(git, f"{require_trailer_since}..HEAD") if not commit.runs]

    records = [record._replace(events=[]) for record in registry.records()]
    runs = {record.run["run_id"]: record.run for record in distinct(records)}
    recorded = {commit for run in runs.values() for commit in run["commits"]}
    history = _History(commits[:limit], git.resolve(recorded) if git and recorded else {}, runs)
    stored_digest = cache(partial(prompts.stored_digest, registry.root))

    for commit in untrailered:
        detail = f"the commit has no Run-Id trailer{history.corroboration(commit)}"
        findings.append(_finding("untrailered_commit", detail, commit=commit.hash))
    for record in records:
        findings += _file_findings(record)
    for run in runs.values():
        mark = " (reconstructed run)" if run["capture"] == "reconstructed" else ""
        for finding in (*_commit_findings(run, history), *_prompt_findings(run, stored_digest)):
            findings.append(finding._replace(run_id=run["run_id"], detail=finding.detail + mark))
    for run_id, (newest, *_) in history.naming.items():
        if run_id not in runs:
            detail = "the commit's trailer names a run with no record that folds"
            detail += history.corroboration(newest)
            findings.append(_finding("orphan_commit", detail, run_id, newest.hash))
    findings.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.kind))
    return Reconciliation(findings, len(runs), len(history.scanned), len(commits) <= limit)


class _History:
    """`resolved` gives the full hash of each recorded commit that this checkout has."""

    def __init__(self, commits: list[Commit], resolved: dict[str, str], runs: dict[str, Json]) -> None:
        self.scanned = {commit.hash: commit for commit in commits}
        self.resolved = resolved
        self.naming: dict[str, list[Commit]] = {}
        for commit in commits:
            for run_id in commit.runs:
                self.naming.setdefault(run_id, []).append(commit)
        self._session_runs: dict[str, list[str]] = {}
        for run_id, run in runs.items():
            for session in run_sessions(run):
                self._session_runs.setdefault(session, []).append(run_id)

    def corroboration(self, commit: Commit) -> str:
        """What the commit's other trailers say of where it came from, to end a finding's detail."""
        clues = [f"Co-Authored-By {name}" for name in commit.co_authors]
        clues += [f"Claude-Session {name}" for name in commit.sessions]
        sessions = commit_sessions(commit)
        run_ids = {run_id for session in sessions for run_id in self._session_runs.get(session, ())}
        if run_ids:
            clues.append(f"that session has run {', '.join(sorted(run_ids))}")
        return f" ({'; '.join(clues)})" if clues else ""


def _log(git: Git | None, revisions: str, *options: str) -> list[Commit]:
    try:
        if git is None:
            raise TelemetryError("git_failed", "this is not a git repository")
        return git.log([revisions], *options)
    except TelemetryError as error:
        message = (
            f"cannot scan {revisions!r} ({error}). Name revisions that this checkout has, as in v1..HEAD."
        )
        raise TelemetryError("invalid_revision", message) from None


def _file_findings(record: Record) -> Iterator[Finding]:
    place = f"runs/{record.name}"
    run_id = record.run.get("run_id")
    for number in record.corrupt_lines:
        yield _finding("corrupt_record", f"{place}:{number} is not a JSON object", run_id)
    if record.fault:
        yield _finding("unfoldable_run", f"{place}: {record.fault}")
    if record.misnamed:
        yield _finding("duplicate_run_id", f"{place} holds a run that it is not named after", run_id)


def _commit_findings(run: Json, history: _History) -> Iterator[Finding]:
    run_id = run["run_id"]
    earlier = _rebased_work(run, history)
    for commit in run["commits"]:
        if commit not in history.resolved:
            detail = "the recorded commit is absent from this checkout: lost, or not fetched"
            yield _finding("missing_commit", detail, commit=commit)
            continue
        scanned = history.scanned.get(history.resolved[commit])
        if scanned and run_id not in scanned.runs:
            says = f"names {', '.join(scanned.runs)}" if scanned.runs else "is missing"
            detail = f"the run records the commit, whose Run-Id trailer {says}"
            finding = _finding(
                "commit_mismatch", detail + history.corroboration(scanned), commit=scanned.hash
            )
            if scanned.hash in earlier:
                detail = f"{finding.detail}; it is earlier work, which the run took in by a rebase or a pick"
                finding = finding._replace(severity="note", detail=detail)
            yield finding
    naming = history.naming.get(run_id, ())
    if len(naming) > 1:
        yield _finding("multi_commit_run", f"{len(naming):,} commits name the run")
    if run["status"] == "interrupted":
        yield _finding("interrupted_run", "the run has no finish: it was cut off, or is still going")
    elif not (run["commits"] or naming):
        finding = _finding("run_without_commit", "the run records no commit, and none names it")
        yield finding._replace(severity="note") if run["outcome"] == "no-change" else finding


def _rebased_work(run: Json, history: _History) -> set[str]:
    """The recorded commits that were written before the run, if it committed any of them again.

    A rebase puts them, and those of the new base, between the run's start and its end.
    """
    started = moment(run["started_at"])
    if started is None:
        return set()
    second = int(started.timestamp())
    recorded = (history.scanned.get(history.resolved.get(name, "")) for name in run["commits"])
    earlier = [commit for commit in recorded if commit and commit.authored < second]
    replayed = any(commit.time >= second for commit in earlier)
    return {commit.hash for commit in earlier} if replayed else set()


def _prompt_findings(run: Json, stored_digest: Callable[[str], str | None]) -> Iterator[Finding]:
    prompt = run["prompt"] or {"store": prompts.ABSENT}
    digest = run["prompt_digest"]
    store = prompt.get("store")
    if store == prompts.ABSENT:
        yield _finding("prompt_absent", "no prompt was captured")
    elif store not in (prompts.LOCAL, prompts.EXTERNAL):
        yield _finding("prompt_unrecoverable", "the prompt is in a store of no known kind")
    elif not prompts.is_digest(digest or ""):
        yield _finding("prompt_unrecoverable", "the prompt has no SHA-256 digest")
    elif store == prompts.EXTERNAL:
        if not prompt.get("ref"):
            yield _finding("prompt_unrecoverable", "the external prompt has no ref")
    elif (found := stored_digest(digest)) is None:
        yield _finding("prompt_local_only", f"prompts/{digest}.txt is not on this machine")
    elif found != digest:
        yield _finding("prompt_unrecoverable", f"prompts/{digest}.txt is not the text that ran")


def _finding(kind: str, detail: str, run_id: str | None = None, commit: str | None = None) -> Finding:
    return Finding(kind, KINDS[kind], detail, run_id, commit)
