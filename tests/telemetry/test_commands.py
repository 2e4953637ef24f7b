import json
import os
import subprocess
import sys
import uuid

import pytest


@pytest.fixture
def telemetry(ptc, repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    return lambda *arguments: ptc("telemetry", *arguments)


def test_a_run_with_explicit_boundaries(repo, telemetry):
    repo.write("briefs/plan.md", "the plan")
    flags = ["--task", "close it", "--task-ref", "plans/2", "--role", "author", "--provider", "acme"]
    flags += ["--model", "big", "--model-id", "big-1", "--model-source", "declared-by-agent"]
    run_id = telemetry(
        "start", *flags, "--prompt-file", repo.path / "briefs/plan.md", "--prompt-text", "no"
    ).out.strip()
    assert telemetry("note", run_id, "route A fails") == (0, "", "")
    repo.git("commit", "--allow-empty", "-m", "Work", "-m", telemetry("trailer", run_id).out)
    cost = '{"estimated_usd": 1.5, "estimate_basis": "list price"}'
    assert (
        telemetry("finish", run_id, "--outcome", "landed", "--tokens", '{"input": 5}', "--cost", cost).status
        == 0
    )

    run = telemetry("show", run_id).json
    assert all(run[flag[2:].replace("-", "_")] == value for flag, value in zip(flags[::2], flags[1::2]))
    assert (run["prompt"]["source"], run["prompt"]["bytes"], run["estimate_basis"]) == (
        "plan.md",
        8,
        "list price",
    )
    assert telemetry("list").out.splitlines()[1].split() == [
        run_id,
        run["started_at"],
        "completed",
        "landed",
        "big",
        "close",
        "it",
    ]
    assert telemetry("reconcile", "--strict") == (0, "runs: 1; commits scanned: 2\nno findings\n", "")


def test_a_prompt_from_stdin(repo):
    repo.telemetry("start", "--prompt-stdin", "--prompt-external", "ignored", input="piped")
    assert (repo.only_run()["prompt"]["source"], repo.only_run()["prompt"]["bytes"]) == ("stdin", 5)


def test_a_reconstructed_run_is_only_a_start_and_is_marked(repo, telemetry):
    run_id = telemetry("reconstruct", "--task", "old", "--reconstructed-from", "git log").out.strip()
    assert [event["capture"] for event in repo.events(run_id)] == ["reconstructed"]
    assert "interrupted (reconstructed)" in telemetry("list").out


def test_strict_fails_on_defects_alone(repo, telemetry):
    run_id = repo.plant()
    assert telemetry("reconcile", "--strict").status == 0
    repo.write("telemetry/runs/empty.jsonl", "")
    assert [telemetry("reconcile", *flags).status for flags in ([], ["--strict"])] == [0, 1]
    assert "defect: unfoldable_run\n  runs/empty.jsonl" in telemetry("reconcile").out
    report = telemetry("reconcile", "--json").json
    assert set(report) == {"findings", "runs", "commits_scanned", "scan_complete"}
    assert list(report["findings"][0]) == ["kind", "severity", "detail", "run_id", "commit"]
    listed = telemetry("list")
    assert run_id in listed.out and "1 of 2 files are damaged" in listed.err


def test_recorded_text_cannot_drive_the_terminal_or_forge_a_row(repo, telemetry):
    task = "a\x1b[2J\nb\x7f\x9b\u202e\U000e0001é"
    run_id = repo.plant(task=task)
    repo.write("telemetry/runs/\x1b[2J.jsonl", "")
    for arguments in (["list"], ["show", run_id], ["reconcile"], ["list", "--json"]):
        assert telemetry(*arguments).out.replace("\n", "").isprintable()
    assert len(telemetry("list").out.splitlines()) == 2 and telemetry("show", run_id).json["task"] == task


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "ACTION"),
        (["show", str(uuid.UUID(int=1))], "has no run"),
        (["trailer", "abc"], "not a run id"),
        (["start", "--prompt-file", "missing.md"], "missing.md: No such file"),
        (["--root", "README.md", "start"], "README.md"),
        (["--repo", "nowhere", "start"], "not a directory"),
        (["--root", "typo", "reconcile", "--strict"], "not a registry"),
        (["finish", str(uuid.UUID(int=1)), "--tokens", "{input: 1}"], "--tokens: not a JSON object"),
        (["reconstruct", "--task", "old"], "--reconstructed-from"),
        (["wrap", "--"], "needs a command"),
        (["wrap", "--", ""], "needs a command"),
        (["wrap", "--reconstructed-from", "log", "--", "true"], "Use reconstruct"),
        (["reconcile", "--rev-range", "v9..HEAD"], "v9..HEAD"),
        (["reconcile", "--limit", "0"], "limit"),
    ],
)
def test_refusals_exit_2_and_say_why(telemetry, arguments, says):
    done = telemetry(*arguments)
    assert (done.status, done.out) == (2, "") and says in done.err


def test_unusable_streams_give_no_traceback(bare_place):
    closed = bare_place.telemetry("start", "--prompt-stdin", preexec_fn=lambda: os.close(0))
    unwritable = bare_place.telemetry(
        "start", preexec_fn=lambda: os.dup2(os.open(os.devnull, os.O_RDONLY), 1)
    )
    for done in (closed, unwritable):
        assert done.returncode == 2 and done.stderr.startswith("error: ") and done.stderr.count("\n") == 1
    assert bare_place.telemetry("wrap", "no-such-tool", preexec_fn=lambda: os.close(2)).stdout == ""


WITHOUT_PACKAGES = """
import runpy, sys

class OnlyOursAndPythons:
    def find_spec(name, *_):
        if name.partition(".")[0] not in {"ptclisp", *sys.stdlib_module_names}:
            raise ImportError(f"{name} is broken")

sys.meta_path.insert(0, OnlyOursAndPythons)
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


@pytest.mark.parametrize("entry", [["ptclisp.telemetry"], ["ptclisp.cli", "telemetry"]])
def test_no_command_needs_a_third_party_package(repo, entry):
    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_PACKAGES, *entry, *arguments]
        done = subprocess.run(command, input='{"session_id": "s"}', capture_output=True, text=True)
        return done.returncode, done.stderr

    for arguments in (
        ["wrap", "--prompt-text", "p", "true"],
        ["hooks"],
        ["hook", "session-start"],
        ["reconcile"],
    ):
        assert run(*arguments) == (0, "")
    assert run("list", "--jsn")[0] == run("show", "nothing")[0] == 2
    assert len(json.loads(repo.telemetry("reconcile", "--json").stdout)["findings"]) == 3
