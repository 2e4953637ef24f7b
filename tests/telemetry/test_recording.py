import hashlib
import json
import os
import re
import uuid

import pytest

from ptclisp.telemetry import Registry, TelemetryError


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_a_run_is_three_kinds_of_sorted_lines_and_only_grows(repo):
    registry = repo.registry
    run_id = registry.start("naïve task", model="large")
    opening = registry.path(run_id).read_bytes()
    registry.note(run_id.upper(), "halfway")
    registry.finish(run_id, outcome="no-change", tokens={"input": 0})

    assert registry.path(run_id).read_bytes().startswith(opening) and "naïve".encode() in opening
    start, note, finish = events = repo.events(run_id)
    assert [event["kind"] for event in events] == ["run_started", "run_note", "run_finished"]
    for event in events:
        assert list(event) == sorted(event) and None not in event.values()
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", event["at"])
    assert start["prompt"] == dict.fromkeys(["digest", "ref", "bytes", "source", "captured_at"]) | {
        "store": "absent"
    }
    assert (start["model_id"], start["model_source"]) == ("large", "declared-by-operator")
    assert (start["branch"], start["worktree"]) == ("main", "my prøject")
    assert start["start_commit"] == repo.git("rev-parse", "HEAD")
    run = registry.show(run_id)
    assert (run["status"], run["notes"], run["input_tokens"]) == ("completed", ["halfway"], 0)
    assert "output_tokens" in run["unknown_fields"] and "input_tokens" not in run["unknown_fields"]


def test_only_allowlisted_variables_are_recorded_and_the_model_is_never_sniffed(repo, monkeypatch):
    secret = dict.fromkeys(["ANTHROPIC_API_KEY", "CLAUDE_CODE_USER_EMAIL", "ANTHROPIC_MODEL"], "SECRET")
    shown = {
        "CLAUDE_CODE_VERSION": "9.9",
        "CLAUDE_CODE_SESSION_ID": "s1",
        "CLAUDE_CODE_REMOTE_SESSION_ID": "r1",
    }
    for name, value in (secret | shown | {"CODEX_SESSION_ID": "s2"}).items():
        monkeypatch.setenv(name, value)
    run = repo.registry.show(repo.registry.start())
    assert (run["provider"], run["agent_session_id"], run["model"]) == ("claude-code", "s1", None)
    assert run["provider_meta"] == {"env": {"CLAUDE_CODE_VERSION": "9.9"}, "remote_session_id": "r1"}
    assert "SECRET" not in repo.registry.path(run["run_id"]).read_text()

    for name in shown:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CODEX_VERSION", "1")
    run = repo.registry.show(repo.registry.start())
    assert (run["provider"], run["agent_session_id"]) == ("codex", "s2")


def test_no_absolute_path_reaches_a_record(repo, tmp_path):
    registry, kept = repo.registry, "GET /api/users, https://example.com/usr/x, and/or src/usr/a.py, 1/2"
    run_id = registry.start(
        f"fix {repo.path}/src/a.py", task_ref=f"{tmp_path}/home/plan.md", prompt_source="/Users/ada/b.md"
    )
    for text in (f"see file://{tmp_path}/other/log.txt", "cc -I/usr/lib/x --out=/home/ada/a.o", kept):
        registry.note(run_id, text)
    run = registry.show(run_id)
    assert (run["task"], run["task_ref"], run["prompt"]["source"]) == (
        "fix ./src/a.py",
        "~/plan.md",
        ".../b.md",
    )
    assert run["notes"] == ["see file://.../log.txt", "cc -I.../x --out=.../a.o", kept]


def test_prompts_are_stored_once_privately_and_out_of_git(repo):
    first, second = (repo.registry.start(prompt="the secret plan") for _ in range(2))
    stored = repo.path / "telemetry" / repo.registry.show(first)["prompt"]["ref"]
    assert stored.name == digest("the secret plan") + ".txt" and stored.stat().st_mode & 0o077 == 0
    assert stored.read_text() == "the secret plan"
    repo.git("add", "--all")
    assert repo.git("ls-files", "telemetry").split() == sorted(
        f"telemetry/runs/{id}.jsonl" for id in (first, second)
    )
    assert "secret" not in repo.git("diff", "--cached")

    stored.write_text("tampered")
    repo.registry.start(prompt="the secret plan")
    assert stored.read_text() == "tampered"


def test_an_external_prompt_leaves_no_text(repo):
    run = repo.registry.show(repo.registry.start(prompt_external=f"{digest('a').upper()}:vault:briefs/a.md"))
    assert (run["prompt"]["store"], run["prompt"]["ref"]) == ("external", "vault:briefs/a.md")
    assert run["prompt_digest"] == digest("a") and not (repo.path / "telemetry/prompts").exists()


def test_artifacts_have_whole_paths_and_a_rename_is_both_of_them(repo, tmp_path):
    repo.commit(files=["a first.txt", "old.txt", "staged-old.txt", "gone.txt"])
    other = repo.registry.start()
    run_id = repo.registry.start(prompt="private")
    repo.git("mv", "old.txt", "nýtt.txt")
    repo.git("add", "telemetry")
    older, newer = repo.commit(), repo.commit(files=["日本語/b.txt"])
    repo.git("mv", "staged-old.txt", "staged -> new.txt")
    repo.write("a first.txt", "changed")
    repo.write('new/"q"\n.txt', "")
    repo.write(".git/info/exclude", "ignored.txt")
    repo.write("ignored.txt")
    (repo.path / "gone.txt").unlink()
    (repo.path / "link").symlink_to("README.md")
    repo.registry.note(other, "busy")
    repo.registry.finish(run_id)

    run = repo.registry.show(run_id)
    assert run["commits"] == [newer, older]
    assert [(each["path"], each["sha256"], each["bytes"]) for each in run["artifacts"]] == [
        ("a first.txt", digest("changed"), 7),
        ("gone.txt", None, None),
        ("link", digest("README.md"), 9),
        ('new/"q"\n.txt', digest(""), 0),
        ("nýtt.txt", digest("the text of old.txt"), 19),
        ("old.txt", None, None),
        ("staged -> new.txt", digest("the text of staged-old.txt"), 26),
        ("staged-old.txt", None, None),
        ("日本語/b.txt", digest("the text of 日本語/b.txt"), 27),
    ]


def test_a_commit_in_another_worktree_joins_by_its_trailer(repo):
    run_id, side = repo.registry.start(), repo.worktree("side")
    named = side.commit(run_id.upper())
    side.git("commit", "--allow-empty", "-m", f"Only mention {run_id}")
    repo.registry.finish(run_id)
    assert repo.registry.show(run_id)["commits"] == [named]
    side.git("checkout", "--detach")
    run = side.registry.show(side.registry.start())
    assert (run["worktree"], run["branch"]) == ("side", None)


def test_a_subdirectory_shares_the_registry_at_the_top(repo):
    repo.write("src/deep/a.txt")
    registry = Registry(repo=repo.path / "src/deep")
    registry.finish(registry.start())
    assert [each["path"] for each in repo.only_run()["artifacts"]] == ["src/deep/a.txt"]


def test_giving_up_on_artifacts_keeps_the_finish_and_its_commits(repo):
    run_id = repo.registry.start()
    commit = repo.commit(files=["large.bin"])
    repo.registry.finish(run_id, give_up=lambda: True)
    finish = repo.events(run_id)[-1]
    assert finish["commits"] == [commit] and "artifacts" not in finish
    assert "artifacts are unknown" in repo.only_run()["notes"][0]


def test_a_damaged_repository_still_gets_the_finish(repo):
    run_id = repo.registry.start()
    repo.write(".git/index", "not an index")
    repo.registry.finish(run_id)
    run = repo.only_run()
    assert run["status"] == "completed" and "commits and artifacts are unknown" in run["notes"][0]


def test_a_reconstructed_run_takes_nothing_from_the_present(repo, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    run_id = str(uuid.uuid4())
    commit = repo.commit(run_id)
    repo.write("today.txt")
    repo.registry.start("old work", reconstructed_from="git log", run_id=run_id)
    repo.registry.finish(run_id)
    run = repo.only_run()
    assert (run["capture"], run["commits"], run["artifacts"]) == ("reconstructed", [commit], [])
    assert {"provider", "branch", "worktree", "start_commit", "duration_seconds"} <= set(
        run["unknown_fields"]
    )


def test_a_second_finish_adds_to_the_first(bare_place):
    registry = bare_place.registry
    run_id = registry.start()
    registry.finish(run_id, exit_code=3, outcome="blocked")
    registry.finish(run_id, tokens={"cache_creation": 7})
    run = registry.show(run_id)
    assert (run["status"], run["outcome"], run["exit_code"], run["cache_write_tokens"]) == (
        "failed",
        "blocked",
        3,
        7,
    )
    registry.finish(run_id, "completed")
    run = registry.show(run_id)
    assert (run["status"], run["outcome"], run["exit_code"], run["cache_write_tokens"]) == (
        "completed",
        None,
        None,
        7,
    )


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (None, "completed"),
        (SystemExit(0), "completed"),
        (ValueError("SECRET"), "failed"),
        (KeyboardInterrupt(), "aborted"),
    ],
)
def test_a_block_is_recorded_however_it_ends(bare_place, error, status):
    raised = None
    try:
        with bare_place.registry.record("block"):
            if error:
                raise error
    except BaseException as caught:
        raised = caught
    run = bare_place.only_run()
    assert raised is error and run["status"] == status and "SECRET" not in json.dumps(run)


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"capture": "reconstructed"}, "reconstructed_from="),
        ({"capture": "contemporaneous", "reconstructed_from": "log"}, "not contemporaneous"),
        ({"model": "m", "model_source": "guess"}, "declared-by-agent"),
        ({"run_id": "../escape"}, "not a run id"),
        ({"task": 7}, "must be a string"),
        ({"prompt_external": "abc:ref"}, "DIGEST:REF"),
        ({"prompt_external": "0" * 64}, "DIGEST:REF"),
        ({"prompt_external": "0" * 64 + ":/srv/brief.md"}, "absolute path"),
        ({"prompt_external": "0" * 64 + ":laptop:/home/ada/brief.md"}, "absolute path"),
    ],
)
def test_a_bad_start_writes_nothing(bare_place, fields, says):
    with pytest.raises(TelemetryError, match=says):
        bare_place.registry.start(**fields)
    assert os.listdir(bare_place.path) == []


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"status": "interrupted"}, "completed, failed, aborted"),
        ({"outcome": "great"}, "no-change"),
        ({"cost": {"estimated_usd": 1.5}}, "estimate_basis"),
        ({"cost": {"estimated_usd": 0, "estimate_basis": " "}}, "estimate_basis"),
        ({"cost": {"provider_usd": float("nan")}}, "number of dollars"),
        ({"tokens": {"inputs": 1}}, "no key 'inputs'"),
        ({"tokens": {"input": True}}, "whole number"),
        ({"tokens": {"input": -1}}, "whole number"),
        ({"tokens": {"cache_write": 1, "cache_creation": 2}}, "another name"),
        ({"tokens": [1]}, "must be an object"),
        ({"duration_seconds": float("nan")}, "0 or more"),
    ],
)
def test_a_bad_finish_leaves_the_run_open(bare_place, fields, says):
    run_id = bare_place.registry.start()
    with pytest.raises(TelemetryError, match=says):
        bare_place.registry.finish(run_id, **fields)
    assert len(bare_place.events(run_id)) == 1


def test_a_run_starts_once_and_takes_notes_only_while_open(bare_place):
    registry, unknown = bare_place.registry, str(uuid.uuid4())
    run_id = registry.start()
    registry.finish(run_id)
    for act, code in [
        (lambda: registry.start(run_id=run_id), "run_exists"),
        (lambda: registry.note(run_id, "late"), "run_finished"),
        (lambda: registry.note(unknown, "lost"), "unknown_run"),
        (lambda: registry.finish(unknown), "unknown_run"),
    ]:
        with pytest.raises(TelemetryError) as caught:
            act()
        assert caught.value.code == code
    assert len(bare_place.events(run_id)) == 2 and len(os.listdir(registry.root / "runs")) == 1


def test_a_second_finish_takes_in_no_later_work(repo):
    run_id = repo.registry.start()
    own = repo.commit(run_id, files=["own.txt"])
    repo.registry.finish(run_id, tokens={"input": 5})
    artifacts = repo.only_run()["artifacts"]
    repo.commit(files=["someone else's.txt"])
    repo.write("own.txt", "edited since")
    named = repo.commit(run_id)
    repo.registry.finish(run_id, outcome="landed", tokens={"output": 1})
    run = repo.only_run()
    assert (run["commits"], run["artifacts"]) == ([named, own], artifacts)
    assert (run["input_tokens"], run["output_tokens"]) == (5, 1)


def test_an_estimate_with_no_basis_folds_to_unknown(bare_place):
    bare_place.plant({"cost": {"estimated_usd": 3, "provider_usd": 1}})
    run = bare_place.only_run()
    assert (run["provider_usd"], run["estimated_usd"]) == (1, None)


def test_a_host_is_no_path_and_a_nested_path_is_still_one(bare_place):
    registry, ref = bare_place.registry, "s3://usr/briefs/a.md"
    meta = {"files": ["/home/ada/a.txt"], "/home/ada/b.txt": 1}
    run = registry.show(
        registry.start("in /home/ada", prompt_external=f"{digest('a')}:{ref}", provider_meta=meta)
    )
    assert (run["prompt"]["ref"], run["task"]) == (ref, "in .../~")
    assert run["provider_meta"] == {"files": [".../a.txt"], ".../b.txt": 1}


def test_prompts_stay_out_of_git_beside_rules_that_were_there(repo):
    repo.write("telemetry/prompts/.gitignore", "*.bak")
    for _ in range(2):
        repo.registry.start(prompt="the secret plan")
    assert "prompts" not in repo.git("status", "--porcelain", "-uall")
    assert (repo.path / "telemetry/prompts/.gitignore").read_text() == "*.bak\n*\n"
