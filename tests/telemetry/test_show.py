"""Naming a run, and the commits that git's trailers give it."""

import json
import os
import uuid

import pytest

from ptclisp.telemetry import TelemetryError, reconcile

SESSION = "https://claude.example/code/session_01AbC"
AUTHOR = "Example Large <bot@example.com>"


def show(repo, reference):
    done = repo.telemetry("show", reference)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def commit_in_session(repo, session=SESSION):
    repo.git("commit", "--allow-empty", "-m", f"Work\n\nCo-authored-by: {AUTHOR}\nClaude-Session: {session}")
    return repo.git("rev-parse", "HEAD")


def test_a_commit_that_names_a_run_belongs_to_it_before_and_after_the_finish(repo):
    run_id = repo.registry.start()
    during = repo.commit(run_id)
    assert show(repo, run_id)["commits"] == [during]
    repo.registry.finish(run_id)
    repo.commit()
    repo.git("checkout", "-b", "side")
    after = repo.commit(run_id.upper())
    repo.git("checkout", "main")
    run = show(repo, run_id)
    assert run["commits"] == [after, during]
    assert [link["recorded"] for link in run["commit_links"]] == [False, True]
    assert repo.registry.recorded(run_id)["commits"] == [during]


def test_the_trailer_beats_the_record(repo):
    other = str(uuid.uuid4())
    plain = repo.commit()
    theirs = repo.commit(other)
    run = show(repo, repo.plant({"commits": [theirs, plain[:8], "abcdef0"]}))
    assert run["commits"] == [plain, "abcdef0"]
    assert [(link["commit"], link["run_ids"]) for link in run["commit_links"]] == [
        (theirs, [other]),
        (plain, []),
    ]


def test_the_other_trailers_corroborate_a_link(repo):
    run_id = repo.registry.start(provider_meta={"remote_session_id": "session_01AbC"})
    repo.commit()
    commit_in_session(repo, "https://claude.example/code/session_other")
    commit_in_session(repo)
    repo.registry.finish(run_id)
    links = show(repo, run_id)["commit_links"]
    assert [link["same_session"] for link in links] == [True, False, None]
    assert links[0]["co_authored_by"] == [AUTHOR]
    assert links[0]["claude_sessions"] == [SESSION]
    mismatches = [finding.detail for finding in reconcile(repo.registry).defects]
    assert [f"that session has run {run_id}" in detail for detail in mismatches] == [True, False, False]


def test_the_other_trailers_never_make_a_link(repo):
    run_id = repo.plant({}, agent_session_id="session_01AbC")
    commit_in_session(repo)
    assert show(repo, run_id)["commits"] == []
    report = reconcile(repo.registry, require_trailer_since="HEAD~1")
    details = {finding.kind: finding.detail for finding in report.findings}
    assert "run_without_commit" in details
    assert all(clue in details["untrailered_commit"] for clue in (AUTHOR, SESSION, run_id))


def test_latest_is_the_last_to_start(repo):
    assert "has no runs" in repo.telemetry("show", "latest").stderr
    newest = repo.plant(at="2026-09-01T09:30:00Z")
    repo.plant(at="2026-09-01T11:00:00+02:00")
    repo.plant(at="never")
    repo.write(f"telemetry/runs/{uuid.uuid4()}.jsonl", "damaged")
    assert show(repo, "latest")["run_id"] == newest
    os.utime(repo.registry.path(newest), (0, 0))
    same_second = repo.plant(at="2026-09-01T09:30:00Z")
    assert show(repo, "latest")["run_id"] == same_second


def test_a_prefix_names_one_run(repo):
    first = repo.plant(run_id="abc10000-0000-4000-8000-000000000000")
    repo.plant(run_id="abc20000-0000-4000-8000-000000000000")
    assert show(repo, "ABC1")["run_id"] == first
    refusals = {"abc": "ambiguous_run", "abd": "unknown_run", "": "invalid_run_id", "a*": "invalid_run_id"}
    for reference, code in refusals.items():
        with pytest.raises(TelemetryError) as refused:
            repo.registry.show(reference)
        assert refused.value.code == code
