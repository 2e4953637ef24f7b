import json
import os
import subprocess
import uuid

import pytest

from ptclisp.telemetry import reconcile
from ptclisp.telemetry.hooks import handlers

SETTINGS = ".claude/settings.local.json"


def settings(place):
    return json.loads((place.path / SETTINGS).read_text())


def fire(place, event, payload):
    """Run the installed hooks of an event as the agent's harness does, from some other directory."""
    for group in settings(place)["hooks"].get(event, []):
        for hook in group["hooks"]:
            environment = os.environ | {"CLAUDE_PROJECT_DIR": str(place.path)}
            text = payload if isinstance(payload, str) else json.dumps(payload)
            done = subprocess.run(
                hook["command"],
                shell=True,
                input=text,
                text=True,
                capture_output=True,
                cwd=place.path.parent,
                env=environment,
            )
            assert (done.returncode, done.stdout, hook["timeout"]) == (
                0,
                "",
                15,
            ) and "Traceback" not in done.stderr


@pytest.fixture
def hooks(ptc, repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    return lambda *flags: ptc("telemetry", "hooks", *flags)


def last_message(place):
    return place.git("log", "-1", "--format=%B")


def test_a_session_is_one_run_whose_commits_name_it(repo, hooks):
    assert hooks().status == hooks("--git-hook").status == 0
    payload = {"session_id": "s-1", "prompt": "SECRET plan", "cwd": str(repo.path)}
    for event in ("SessionStart", "Stop", "SessionStart"):
        fire(repo, event, payload)
    run = repo.only_run()
    assert (run["status"], run["role"], run["agent_session_id"]) == ("interrupted", "agent-session", "s-1")
    assert run["provider_meta"] == {"hook_payload_keys": ["cwd", "prompt", "session_id"]}
    assert "SECRET" not in json.dumps(run) and run["prompt"]["bytes"] == 11
    assert (repo.path / "telemetry/.active/s-1.run").read_text().strip() == run["run_id"]
    assert run["run_id"] in hooks("--status").out

    commit = repo.commit(files=["work.txt"])
    fire(repo, "SessionEnd", payload)
    assert (repo.only_run()["status"], repo.only_run()["commits"]) == ("completed", [commit])
    assert reconcile(repo.registry).findings == [] and repo.registry.sessions() == {}
    assert repo.git("status", "--porcelain", "-uall") == f"?? telemetry/runs/{run['run_id']}.jsonl"


def test_session_hooks_survive_any_input(repo, hooks):
    hooks()
    for payload in ("not json", [], {"session_id": 7}):
        fire(repo, "SessionStart", payload)
    fire(repo, "SessionEnd", {"session_id": "never started"})
    assert repo.registry.runs() == []
    fire(repo, "SessionStart", {"session_id": "../../escape"})
    assert [marker.parent.name for marker in repo.path.parent.rglob("*.run")] == [".active"]
    repo.registry.finish(repo.only_run()["run_id"], "aborted")
    assert repo.registry.sessions() == {}


def test_foreign_settings_survive_install_and_uninstall(repo, hooks):
    theirs = {
        "model": "x",
        "hooks": {"SessionStart": [{"matcher": "startup", "hooks": [{"command": "hello"}]}], "Stop": []},
    }
    repo.write(SETTINGS, "\ufeff" + json.dumps(theirs))
    assert "session hooks: not installed" in hooks("--status").out
    assert hooks().status == 0 and "already" in hooks().out
    assert "session hooks: installed" in hooks("--status").out
    assert len(settings(repo)["hooks"]["SessionStart"]) == 2
    assert hooks("--uninstall").status == 0 and settings(repo) == theirs


def test_hooks_for_another_root_are_replaced_only_on_request(repo, hooks):
    hooks()
    refused = hooks("--root", "it's elsewhere")
    assert refused.status == 2 and "--replace" in refused.err
    assert hooks("--root", "it's elsewhere", "--replace").status == 0
    fire(repo, "SessionStart", {"session_id": "s"})
    assert len(os.listdir(repo.path / "it's elsewhere/runs")) == 1 and repo.registry.runs() == []
    hooks("--uninstall")
    assert not (repo.path / SETTINGS).exists()


@pytest.mark.parametrize("text", ["{broken", "[]", '{"hooks": {"SessionEnd": {}}}'])
def test_unreadable_settings_are_left_alone(repo, hooks, text):
    repo.write(SETTINGS, text)
    done = hooks()
    assert done.status == 2 and SETTINGS in done.err and (repo.path / SETTINGS).read_text() == text


def test_tracked_settings_are_refused(repo, hooks):
    repo.write(SETTINGS, "{}")
    repo.git("add", SETTINGS)
    assert "git rm --cached" in hooks().err and settings(repo) == {}


def test_session_hooks_stay_in_their_worktree_and_the_git_hook_needs_force(repo, hooks):
    side = repo.worktree("side")
    assert hooks("--worktree", side.path).status == 0
    assert not (repo.path / SETTINGS).exists() and side.git("status", "--porcelain") == ""
    refused = hooks("--git-hook")
    assert (
        refused.status == 2
        and "--force" in refused.err
        and "git hook: not installed" in hooks("--status").out
    )
    assert hooks("--git-hook", "--force").status == 0

    fire(side, "SessionStart", {"session_id": "s"})
    side.commit(), repo.commit()
    assert side.only_run()["run_id"] in last_message(side) and "Run-Id" not in last_message(repo)
    assert "left in place" in hooks("--uninstall").out
    assert (
        hooks("--uninstall", "--git-hook").status == 0
        and not (repo.path / ".git/hooks/prepare-commit-msg").exists()
    )


def test_a_foreign_git_hook_is_never_touched(repo, hooks):
    repo.write(".git/hooks/prepare-commit-msg", "#!/bin/sh\ntheirs\n")
    refused = hooks("--git-hook", "--force", "--replace")
    assert refused.status == 2 and "hook prepare-commit-msg" in refused.err
    assert "git hook: foreign" in hooks("--status").out and hooks("--git-hook", "--uninstall").status == 0
    assert (repo.path / ".git/hooks/prepare-commit-msg").read_text() == "#!/bin/sh\ntheirs\n"


def test_a_shared_hooks_path_is_refused(repo, hooks, tmp_path):
    repo.git("config", "core.hooksPath", tmp_path / "everyones")
    assert "core.hooksPath" in hooks("--git-hook").err and not (tmp_path / "everyones").exists()


def test_commits_under_wrap_name_their_run(repo, hooks):
    hooks("--git-hook")
    repo.telemetry("wrap", "--prompt-text", "a brief", "--", "git", "commit", "--allow-empty", "-m", "Work")
    assert last_message(repo) == f"Work\n\nRun-Id: {repo.only_run()['run_id']}"
    assert reconcile(repo.registry).findings == []


def test_the_git_hook_skips_merges_squashes_and_messages_with_a_trailer(repo, hooks, monkeypatch):
    for branch in ("merged", "squashed"):
        repo.git("checkout", "-b", branch, "main")
        repo.commit(files=[branch])
    repo.git("checkout", "main")
    hooks("--git-hook")
    ours, theirs = str(uuid.uuid4()), str(uuid.uuid4())
    monkeypatch.setenv("TELEMETRY_RUN_ID", ours)
    repo.commit(theirs)
    repo.git("merge", "--no-edit", "merged")
    repo.git("merge", "--squash", "squashed")
    repo.git("commit", "--no-edit")
    assert ours not in repo.git("log")

    monkeypatch.setenv("GIT_EDITOR", """sh -c '{ printf Typed; cat "$0"; } > "$0.new"; mv "$0.new" "$0"'""")
    repo.write("README.md", "more")
    repo.git("commit", "--all", "--verbose")
    assert last_message(repo) == f"Typed\n\nRun-Id: {ours}"


def test_the_git_hook_does_not_guess_between_sessions(repo, hooks, monkeypatch):
    hooks(), hooks("--git-hook")
    for session in "ab":
        fire(repo, "SessionStart", {"session_id": session})
    repo.commit()
    assert "Run-Id" not in last_message(repo)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "b")
    repo.commit()
    assert repo.registry.show(last_message(repo).split()[-1])["agent_session_id"] == "b"


@pytest.mark.parametrize(
    ("message", "gap"),
    [
        ("Fix\n\nhttps://example.com/a", "\n\n"),
        ("Fix\n\nstd::vec  was slow", "\n\n"),
        ("fix: it", "\n\n"),
        ("Fix\n\n#12 is closed", "\n\n"),
        ("Fix\n\nCo-authored-by: Åsa <a@example.com>", "\n"),
    ],
)
def test_the_git_hook_changes_nothing_that_the_author_wrote(repo, hooks, monkeypatch, message, gap):
    hooks("--git-hook")
    monkeypatch.setenv("TELEMETRY_RUN_ID", run_id := str(uuid.uuid4()))
    repo.git("commit", "--allow-empty", "-m", message)
    assert last_message(repo) == f"{message}{gap}Run-Id: {run_id}"


def test_an_empty_message_is_still_refused(repo, hooks):
    hooks("--git-hook")
    assert "empty commit message" in repo.telemetry("wrap", "git", "commit", "--allow-empty", "-m", "").stderr


def test_a_hook_of_ours_that_someone_added_to_is_theirs(repo, hooks):
    hooks(), hooks("--git-hook")
    script = repo.path / ".git/hooks/prepare-commit-msg"
    for path in (script, repo.path / SETTINGS):
        path.write_text(path.read_text().replace("|| true", "|| true; ./their-check"))
    before = script.read_text(), settings(repo)
    hooks("--uninstall"), hooks("--git-hook", "--replace"), hooks("--git-hook", "--uninstall")
    assert (script.read_text(), settings(repo)) == before


def test_linked_settings_stay_linked(repo, hooks, tmp_path):
    (tmp_path / "kept.json").write_text("{}")
    (repo.path / ".claude").mkdir()
    (repo.path / SETTINGS).symlink_to(tmp_path / "kept.json")
    assert hooks().status == hooks("--uninstall").status == 0
    assert (repo.path / SETTINGS).is_symlink() and settings(repo) == {}


def test_a_session_that_ends_late_keeps_its_finish(repo, monkeypatch):
    monkeypatch.setattr(handlers, "TIMEOUT_SECONDS", 0)
    handlers.session_start(repo.registry, b'{"session_id": "s"}')
    repo.write("large.bin")
    handlers.session_end(repo.registry, b'{"session_id": "s"}')
    assert repo.only_run()["status"] == "completed" and "unknown" in repo.only_run()["notes"][0]
