"""Each of the thirteen findings, provoked in a real repository."""

import os
import shutil
import uuid

import pytest

from ptclisp.telemetry import TelemetryError, reconcile


def found(place, **options):
    report = reconcile(place.registry, **options)
    return [(each.kind, each.severity, each.run_id, each.commit) for each in report.findings]


def sound_run(place, files=(), **fields):
    run_id = place.registry.start(**{"prompt": "a brief"} | fields)
    commit = place.commit(run_id, files=files)
    place.registry.finish(run_id, outcome="landed")
    return run_id, commit


def test_sound_runs_have_no_findings_across_renames_and_worktrees(repo):
    sound_run(repo, files=["år/π.txt"])
    repo.git("mv", "år/π.txt", "år/τ.txt")
    sound_run(repo)
    side = repo.worktree("sidé")
    shutil.copytree(repo.path / "telemetry", side.path / "telemetry")
    sound_run(side)
    assert found(repo) == found(side) == [] and reconcile(side.registry).runs == 3


def test_corrupt_record(repo):
    run_id, _ = sound_run(repo)
    path = repo.registry.path(run_id)
    start, finish = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(start + b'{"torn\n[1]\n\xff\n{"a": NaN}\n' + b"[" * 100_000 + b"\n" + finish)
    assert found(repo) == [("corrupt_record", "defect", run_id, None)] * 5
    assert f"{run_id}.jsonl:2 " in reconcile(repo.registry).findings[0].detail
    assert repo.only_run()["status"] == "completed"


def test_unfoldable_run(repo):
    repo.write("telemetry/runs/a.jsonl", "")
    repo.plant(name="b", kind="run_note")
    repo.plant({"kind": "run_started"}, name="c")
    repo.plant({"run_id": str(uuid.uuid4())}, name="d")
    repo.plant({"status": "running"}, name="e")
    repo.plant(name="f", schema=2)
    os.mkfifo(repo.path / "telemetry/runs/g.jsonl")
    (repo.path / "telemetry/runs/h.jsonl").symlink_to(repo.path / "README.md")
    assert found(repo) == [("unfoldable_run", "defect", None, None)] * 8
    causes = [
        "no event",
        "no run_started",
        "2 run_started",
        "2 different",
        "status",
        "schema",
        *["regular file"] * 2,
    ]
    assert all(cause in finding.detail for cause, finding in zip(causes, reconcile(repo.registry).findings))


@pytest.mark.parametrize("name", ["0-before", "z-after-é"])
def test_duplicate_run_id(repo, name):
    run_id, _ = sound_run(repo)
    repo.plant(run_id=run_id, name=name)
    assert found(repo) == [("duplicate_run_id", "defect", run_id, None)]


def test_orphan_commit_once_for_each_id(repo):
    side = repo.worktree("side")
    run_id, _ = sound_run(side)  # its record is never committed
    newest = side.commit(run_id)
    repo.git("merge", "side")
    assert found(repo) == [("orphan_commit", "defect", run_id, newest)]


def test_a_trailer_is_any_whole_line(repo):
    first, second, quoted = (str(uuid.uuid4()) for _ in range(3))
    message = (
        f"Subject\n\nRun-Id: {first.upper()}\n\nsee Run-Id: {quoted}\nRun-Id: {quoted}x\nRun-Id: {second}"
    )
    repo.git("commit", "--allow-empty", "-m", message)
    assert [finding[2] for finding in found(repo)] == [first, second]


def test_missing_commit_and_prompt_local_only_in_a_shallow_clone(repo):
    run_id, commit = sound_run(repo)
    repo.git("add", "telemetry")
    repo.commit()
    local_only = ("prompt_local_only", "gap", run_id, None)
    assert found(repo.clone("full")) == [local_only]
    shallow = repo.clone("shallow", "--depth=1")
    assert found(shallow) == [("missing_commit", "defect", run_id, commit), local_only]
    assert "absent from this checkout" in reconcile(shallow.registry).findings[0].detail


def test_commit_mismatch(repo):
    run_id = repo.registry.start(prompt="a brief")
    bare, (_, theirs) = repo.commit(), sound_run(repo)
    repo.registry.finish(run_id)
    assert found(repo) == [("commit_mismatch", "defect", run_id, commit) for commit in (theirs, bare)]
    assert found(repo, limit=1) == [("commit_mismatch", "defect", run_id, theirs)]
    assert [reconcile(repo.registry, limit=limit).scan_complete for limit in (2, 3)] == [False, True]


def test_the_earlier_work_that_a_run_rebases_is_no_defect(repo, monkeypatch):
    with monkeypatch.context() as past:
        past.setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
        past.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        base = repo.commit(files=["base"])
        repo.git("checkout", "-b", "topic", "HEAD~")
        repo.commit(files=["mine"])
    run_id = repo.registry.start(prompt="a brief")
    repo.git("rebase", "main")
    replayed = repo.git("rev-parse", "HEAD")
    repo.commit(run_id)
    unstamped = repo.commit()
    repo.registry.finish(run_id)
    assert found(repo) == [
        ("commit_mismatch", "defect", run_id, unstamped),
        ("commit_mismatch", "note", run_id, replayed),
        ("commit_mismatch", "note", run_id, base),
    ]


def test_a_recorded_commit_may_be_abbreviated(repo):
    run_id, blob = str(uuid.uuid4()), repo.git("rev-parse", "HEAD:README.md")
    good, bad = repo.commit(run_id), repo.commit()
    repo.plant({"commits": [good[:7], bad[:9], blob]}, run_id=run_id)
    assert found(repo)[:-1] == [
        ("commit_mismatch", "defect", run_id, bad),
        ("missing_commit", "defect", run_id, blob),
    ]


def test_prompt_unrecoverable(repo):
    run_id, _ = sound_run(repo)
    (repo.path / "telemetry" / repo.only_run()["prompt"]["ref"]).write_text("another brief")
    assert found(repo) == [("prompt_unrecoverable", "defect", run_id, None)]
    prompts = [{"store": "cloud", "digest": "0" * 64}, {"store": "local-private", "digest": "../../README"}]
    prompts += [{"store": "external", "digest": "0" * 64}, {"store": "external", "ref": "vault:a"}]
    planted = {repo.plant(prompt=prompt) for prompt in prompts}
    assert {each[2] for each in found(repo) if each[0] == "prompt_unrecoverable"} == {run_id, *planted}


def test_prompt_absent(repo):
    run_id, _ = sound_run(repo, prompt=None)
    sound_run(repo, prompt=None, prompt_external="0" * 64 + ":vault:a.md")
    assert found(repo) == [("prompt_absent", "gap", run_id, None)]


def test_interrupted_run(repo):
    run_id = repo.registry.start(prompt="a brief", reconstructed_from="memory")
    assert found(repo) == [("interrupted_run", "gap", run_id, None)]
    assert "reconstructed" in reconcile(repo.registry).findings[0].detail


@pytest.mark.parametrize(("outcome", "severity"), [("landed", "gap"), ("no-change", "note")])
def test_run_without_commit_until_a_trailer_names_it(repo, outcome, severity):
    run_id = repo.registry.start(prompt="a brief")
    repo.registry.finish(run_id, outcome=outcome)
    assert found(repo) == [("run_without_commit", severity, run_id, None)]
    repo.commit(run_id)
    assert found(repo) == []


def test_untrailered_commit_only_when_asked(repo):
    base, bare = repo.commit(), repo.commit()
    sound_run(repo)
    assert found(repo) == []
    assert found(repo, require_trailer_since=base, limit=1) == [("untrailered_commit", "gap", None, bare)]


def test_multi_commit_run(repo):
    run_id, commit = sound_run(repo)
    repo.commit(run_id)
    assert found(repo) == [("multi_commit_run", "note", run_id, None)]
    assert found(repo, rev_range=f"{commit}..HEAD") == []


def test_findings_are_ordered_by_severity_and_then_kind(repo):
    repo.plant({"outcome": "no-change"})
    repo.plant()
    repo.write("telemetry/runs/z.jsonl", "?")
    kinds = "corrupt_record unfoldable_run interrupted_run prompt_absent prompt_absent run_without_commit"
    assert [finding[0] for finding in found(repo)] == kinds.split()


@pytest.mark.parametrize("revision", ["nowhere", "README.md", "--output=written"])
@pytest.mark.parametrize("option", ["rev_range", "require_trailer_since"])
def test_a_bad_revision_is_refused(repo, option, revision):
    with pytest.raises(TelemetryError, match="cannot scan"):
        reconcile(repo.registry, **{option: revision})
    assert sorted(os.listdir(repo.path)) == [".git", "README.md"]


def test_it_needs_no_commit(new_repo):
    run_id = new_repo.plant({"commits": ["abcdef1"]})
    assert found(new_repo)[0] == ("missing_commit", "defect", run_id, "abcdef1")


def test_git_processes_do_not_grow_with_the_runs(repo, tmp_path, monkeypatch):
    for number in range(50):
        repo.plant({"commits": [f"{number:040x}"]})
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    assert len(reconcile(repo.registry).defects) == 50
    assert (tmp_path / "trace").read_text().count("built-in: git") == 4
