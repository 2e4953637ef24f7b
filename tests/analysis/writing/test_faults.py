"""Whatever breaks and whenever: no false seal, nothing overwritten, and a message that says so."""

import errno
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from ptclisp.analysis import open_traces, run_project, verify
from ptclisp.kernel import Capability, KernelError

WAITING_RUN = """
import sys
from ptclisp.analysis import run_project
from ptclisp.kernel import Capability

def wait(arguments):
    print("waiting", flush=True)
    return sys.stdin.readline().strip()

run_project(sys.argv[1], output=sys.argv[2], capabilities=[Capability("wait", wait)])
"""


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("call", ["write", "fsync", "link"])
def test_each_system_call_failing_in_turn(write_project, monkeypatch, call, lasting):
    real = getattr(os, call)
    for step in itertools.count():
        project = write_project("(return (:value (tool/work {})))", name=f"step{step}")
        root, tools = project / ".ptc", [Capability("work", lambda arguments: [1, 2])]
        run_project(project, capabilities=tools)
        earlier, counter = contents(root), itertools.count()

        def faulty(*arguments, step=step, counter=counter, **options):
            if (seen := next(counter)) == step or (lasting and seen > step):
                if call == "write":
                    real(arguments[0], arguments[1][:5])
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(os, call, faulty)
            run = run_project(project, capabilities=tools)
        if next(counter) <= step:
            assert run.ok and step >= 4
            break

        assert run.exit_status in (7, 74)
        assert any("No space left on device" in error.message for error in run.errors)
        now = contents(root)
        assert now.items() >= earlier.items()
        for path in now.keys() - earlier.keys():
            if path.name.startswith("."):
                assert any(str(path) in error.message for error in run.errors)
            elif path.parent.name == "results":
                assert now[path] == b"[1,2]"
            elif path.parent.name == "envelopes" and run.exit_status == 7:
                assert json.loads(now[path])["status"] == "error"
        assert all(path.exists() for path in run.paths.values())
        assert {problem.code for problem in verify([root]).problems} <= {"unsealed"}
        with open_traces(root / "traces", inspection=root / "inspection") as evidence:
            assert "isolation" not in evidence.runs()


@pytest.mark.parametrize("policy", ["normal", "private"])
def test_wherever_the_event_budget_ends_what_is_published_verifies(write_project, policy):
    for count in range(3, 16):
        project = write_project(
            '(tool/work {}) (kernel/eval-source "m" "(tool/work {})") (println 1) (fail 1)',
            libraries=["kernel"],
            missions={"m": {}},
            events={"policy": policy},
            limits={"normal_event_count": count},
        )
        tools = [Capability("work", lambda arguments: 1)]
        run = run_project(project, capabilities=tools, mission_capabilities={"m": tools})
        assert run.exit_status == 5 or (policy, run.exit_status) == ("private", 7)
    report = verify(project / ".ptc")
    assert (report.traces, report.artifacts, report.problems) == (13, 13, [])


@pytest.mark.parametrize("seed", range(4))
def test_kill_9_at_any_moment_damages_nothing(write_project, seed):
    project = write_project("(return (range 200))")
    script = (
        "import sys; from ptclisp.analysis import run_project\nwhile True: print(run_project(sys.argv[1]))"
    )
    with subprocess.Popen([sys.executable, "-uc", script, project], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(random.Random(seed).uniform(0, 0.02))
        process.kill()
    assert {problem.code for problem in verify(project / ".ptc").problems} <= {"unsealed"}
    assert all(json.loads(path.read_bytes()) for path in project.glob(".ptc/envelopes/*.json"))
    assert run_project(project).ok


@pytest.fixture
def waiting_run(write_project, tmp_path):
    """Another process, in the middle of a capability call, that has reserved `out.json`."""
    project = write_project("(return (:value (tool/wait {})))")
    command = [sys.executable, "-c", WAITING_RUN, project, tmp_path / "out.json"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stdout.readline() == "waiting\n", process.stderr.read()
        yield process, project
        process.kill()


def rerun(project, output):
    return run_project(project, output=output, capabilities=[Capability("wait", lambda arguments: "second")])


def test_of_two_runs_for_one_destination_the_second_is_refused_before_it_starts(waiting_run, tmp_path):
    process, project = waiting_run
    with pytest.raises(KernelError, match="being written by another run"):
        rerun(project, tmp_path / "out.json")
    process.communicate("first\n")
    assert (tmp_path / "out.json").read_text() == '"first"'
    assert len(os.listdir(project / ".ptc/traces")) == 1


def test_kill_9_leaves_an_open_run_with_its_started_call(waiting_run, tmp_path):
    process, project = waiting_run
    process.kill()
    process.wait()
    with open_traces(project / ".ptc/traces", inspection=project / ".ptc/inspection") as evidence:
        (run,) = evidence.runs()["items"]
        *_, last = evidence.items(run["run_id"], "activity")
        (call,) = evidence.items(run["run_id"], "capability_calls")
        assert evidence.open(run["run_id"])["inspection"]["sealed?"] is False
    assert (call["name"], call["complete?"]) == ("wait", False)
    assert (run["complete"], run["status"]) == (False, None)
    assert (last["type"], last["data"]["name"]) == ("capability-started", "wait")
    assert not (tmp_path / "out.json").exists()
    assert rerun(project, tmp_path / "out.json").value == "second"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_seals_the_artifact_and_then_ends_the_host_as_it_would_have(waiting_run, tmp_path, number):
    process, project = waiting_run
    process.send_signal(number)
    if number == signal.SIGINT:  # Python's own exit would wait for the tool's hold on stdin
        assert any(line.startswith("KeyboardInterrupt") for line in process.stderr)
    else:
        assert process.wait() == -number
    report = verify(project / ".ptc")
    assert (report.artifacts, report.problems, report.running) == (1, [], [])
    (envelope,) = project.glob(".ptc/envelopes/*.json")
    assert json.loads(envelope.read_bytes())["error"]["reason"] == "interrupted"
    assert os.listdir(tmp_path) == ["app"]


def test_the_records_of_a_run_that_is_going_are_read_and_outlast_its_end(waiting_run):
    process, project = waiting_run
    report = verify(project / ".ptc")
    assert (len(report.running), report.problems) == (1, [])
    with open_traces(project / ".ptc/traces", inspection=project / ".ptc/inspection") as evidence:
        process.communicate("done\n")
        (run_id,) = evidence.unsealed
        assert [call["complete?"] for call in evidence.items(run_id, "capability_calls")] == [False]
    assert os.listdir(project / ".ptc/inspection") == [f"{run_id}.ptcins"]
