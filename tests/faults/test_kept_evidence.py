"""Evidence outlives signals, kills, full disks, large values and bad neighbours."""

import json
import os
import pty
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest

from ptclisp.analysis import PROFILE, EvidenceError, open_traces, read_transcript, run_project, verify

PTC = [sys.executable, "-m", "ptclisp.cli"]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
SPIN = '(kernel/eval-source "m" "(def marmalade 1)") (kernel/eval-source "m" "(loop [] (recur))")'

BUSY_HOST = """
import itertools, os, random, signal, sys, threading
from ptclisp.analysis import run_project

chance = random.Random(4)
for _ in range(12):
    timer = threading.Timer(chance.uniform(0, 0.01), os.kill, [os.getpid(), signal.SIGINT])
    calls = itertools.count()

    def work():
        if next(calls) == 0:
            timer.start()
        return "x" * 5_000

    try:
        run_project(sys.argv[1], capabilities={"work": work})
    except KeyboardInterrupt as interrupt:
        print(interrupt.run_result.error.reason)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
"""


def evidence_of(project, **options):
    return open_traces(project / ".ptc/traces", inspection=project / ".ptc/inspection", **options)


def wait_for(process, folder, pattern, text):
    while not any(text in path.read_bytes() for path in folder.glob(pattern)):
        assert process.poll() is None
        time.sleep(0.01)


def private_repl(ptc, form):
    sources = ["--traces", "app/.ptc/traces", "--inspection", "app/.ptc/inspection"]
    return ptc("repl", *sources, "--private-unattended", "-e", form)


@pytest.fixture
def spinning(write_project):
    project = write_project(SPIN, libraries=["kernel"], missions={"m": {}})
    with subprocess.Popen([*PTC, "run", project], stderr=subprocess.PIPE, text=True) as process:
        wait_for(process, project, ".ptc/inspection/*.unsealed", b'"source":"(loop [] (recur))"')
        yield process
        process.kill()


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_stops_ptc_run_and_seals_its_artifact(spinning, ptc, tmp_path, number):
    spinning.send_signal(number)
    assert spinning.wait() == 130
    shown = ptc("show", "--project", "app", "--private-unattended").out
    assert "marmalade" in shown and "interrupted" in shown and "unsealed" not in shown
    assert shown.split()[0] in spinning.stderr.read()
    assert ptc("verify", "app/.ptc").status == 0
    with evidence_of(tmp_path / "app", ceilings=PROFILE) as evidence:
        assert evidence.capture["inspection"] == {"file_count": 1, "run_count": 1}


def test_after_kill_9_the_records_are_shown_as_unsealed(spinning, ptc, tmp_path):
    spinning.kill()
    spinning.wait()
    shown = ptc("show", "--project", "app", "--private-unattended").out
    assert "marmalade" in shown and "unsealed" in shown
    checked = ptc("verify", "app/.ptc")
    assert checked.status == 1 and ".unsealed: unsealed: " in checked.out
    asked = private_repl(ptc, '(count (explore/items "latest" "generated_sources"))')
    assert asked.out == "2\n" and "unsealed" in asked.err
    with evidence_of(tmp_path / "app", ceilings=PROFILE) as evidence:
        assert evidence.capture["inspection"]["file_count"] == 0


def test_a_killed_run_leaves_no_hidden_copy_of_its_records(spinning, tmp_path):
    spinning.kill()
    spinning.wait()
    files = [path for path in (tmp_path / "app/.ptc").rglob("*") if path.is_file()]
    assert [path.suffix for path in files if b"marmalade" in path.read_bytes()] == [".unsealed"]


@pytest.mark.parametrize("body", ["(tool/work {})", "(pmap (fn [_] (tool/work {})) (range 4))"])
def test_ctrl_c_at_any_moment_leaves_a_sound_seal(write_project, body):
    project = write_project(f"(dotimes [_ 25] {body}) (loop [] (recur))")
    done = subprocess.run([sys.executable, "-c", BUSY_HOST, project], capture_output=True, text=True)
    assert done.stdout.split() == ["interrupted"] * 12, done.stderr
    report = verify(project / ".ptc")
    assert (report.artifacts, report.problems) == (12, [])


def test_a_hosts_own_handler_is_called_and_its_exit_seals_the_artifact(write_project):
    def work():
        os.kill(os.getpid(), signal.SIGTERM)

    project = write_project("(tool/work {}) (loop [] (recur))")
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    try:
        with pytest.raises(SystemExit, match="3"):
            run_project(project, capabilities={"work": work})
    finally:
        signal.signal(signal.SIGTERM, previous)
    report = verify(project / ".ptc")
    assert (report.artifacts, report.problems) == (1, [])


def ending(trace):
    last = json.loads(trace.read_bytes().splitlines()[-1])
    return last["type"], last["data"].get("reason")


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_closes_the_trace_of_a_batch_session(tmp_path, number):
    command = [*PTC, "repl", "--trace", tmp_path / "s.jsonl", "-e", "(loop [] (recur))"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(process, tmp_path, "s.jsonl", b"evaluation-started")
        process.send_signal(number)
    assert process.returncode == 130
    assert ending(tmp_path / "s.jsonl") == ("run-stopped", "interrupted")


def test_ctrl_c_inside_code_made_from_text_gives_the_usual_status(tmp_path):
    tools = tmp_path / "tools.py"
    tools.write_text('exec("import signal; signal.raise_signal(signal.SIGINT)")')
    done = subprocess.run(
        [*PTC, "mcp", "--tools", f"{tools}:tools"], capture_output=True, text=True, input=""
    )
    assert (done.returncode, done.stderr) == (130, "error: interrupted\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("form", ["(+ 1 2)", "(loop [] (recur))"])
def test_termination_ends_a_session_at_its_prompt_or_in_a_form(tmp_path, number, form):
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([*PTC, "repl", "--trace", tmp_path / "s.jsonl"], **streams) as process:
        os.write(keyboard, f"{form}\r".encode())
        awaited = b"evaluation-started" if "loop" in form else b"evaluation-stopped"
        wait_for(process, tmp_path, "s.jsonl", awaited)
        process.send_signal(number)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 130
    assert ending(tmp_path / "s.jsonl") == ("run-stopped", "interrupted")


def test_when_the_system_refuses_a_write_the_earlier_records_are_read(write_project, ptc):
    body = '(dotimes [n 9] (kernel/eval-source "m" (str ":marmalade" n (apply str (repeat 20000 " ")))))'
    project = write_project(body, libraries=["kernel"], missions={"m": {}})
    done = subprocess.run(
        [*PTC, "run", project],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 7 and "File too large" in done.stderr and ".unsealed" in done.stderr
    shown = ptc("show", "--project", "app", "--private-unattended").out
    assert "marmalade1" in shown and "unsealed" in shown and "inspection_sink_error" in shown
    assert [problem.code for problem in verify(project / ".ptc").problems] == ["unsealed"]


def test_records_cut_anywhere_are_read_up_to_the_cut(write_project):
    project = write_project("(mapv (fn [n] (tool/echo {:n n})) (range 5))")
    run = run_project(project, capabilities={"echo": lambda n: n})
    whole = run.paths["inspection"].read_bytes()
    run.paths["inspection"].unlink()
    counts = []
    for size in sorted([*random.Random(5).sample(range(len(whole)), 60), 0, len(whole)]):
        run.paths["inspection"].with_suffix(".unsealed").write_bytes(whole[:size])
        with evidence_of(project) as evidence:
            calls = list(evidence.items(run.run_id, "capability_calls")) if evidence.unsealed else []
            assert len(evidence.left_out) + len(evidence.unsealed) == 1
        assert [call["arguments"]["n"] for call in calls] == list(range(len(calls)))
        counts.append(len(calls))
    assert counts == sorted(counts) and set(counts) == set(range(6))


@pytest.mark.parametrize("ending", ["return", "fail"])
@pytest.mark.parametrize("depth", [55, 110])
def test_a_deep_value_is_kept_and_read(write_project, ptc, depth, ending):
    project = write_project(f"({ending} (reduce (fn [inner _] [inner]) 1 (range {depth})))")
    run = run_project(project)
    assert run.exit_status == (0 if ending == "return" else 5)
    assert verify(project / ".ptc").problems == []
    assert "[" * depth + "1" in ptc("show", "--project", "app", "--private-unattended", "--json").out
    form = '[(analysis/open id) (explore/items id "explicit_failure_values")]'
    asked = private_repl(ptc, f'(let [id "{run.run_id}"] (str {form}))')
    assert "[" * depth + "1" in asked.out, asked.err
    with pytest.raises(EvidenceError, match="nests more than 53"):
        evidence_of(project, ceilings=PROFILE)


def test_the_largest_result_that_the_limits_permit_is_kept_read_and_replayed(write_project, ptc):
    limits = {"capability_result_bytes": 16_000_000, "terminal_result_bytes": 16_000_000}
    project = write_project("(:value (tool/fetch {}))", limits=limits)
    text = "x" * 15_999_990
    run = run_project(project, capabilities={"fetch": lambda: text})
    assert run.value == text
    assert ptc("show", "--project", "app", "--private-unattended").status == 0
    form = '(count (get-in (first (explore/items "latest" "capability_calls")) ["result" "value"]))'
    assert private_repl(ptc, form).out == "15999990\n"
    assert read_transcript(run.run_id, project / ".ptc/traces", project / ".ptc/inspection")
    assert run_project(project, replay=run.paths["inspection"]).value == text
    with pytest.raises(EvidenceError, match="over 2,000,000 bytes"):
        evidence_of(project, ceilings=PROFILE)


def test_an_artifact_takes_as_many_records_as_its_run_makes(write_project):
    limits = {"subordinate_evaluations": 9_000, "normal_event_count": 40_000, "normal_event_bytes": 2**25}
    body = '(dotimes [_ 8300] (kernel/eval-source "m" "1"))'
    project = write_project(body, libraries=["kernel"], missions={"m": {}}, limits=limits)
    run = run_project(project, ceilings={"subordinate_evaluations": 9_000})
    assert run.ok
    with evidence_of(project) as evidence:
        assert evidence.open(run.run_id)["inspection"]["record_count"] > PROFILE.records


def cut(path):
    path.write_bytes(path.read_bytes()[:-300])
    return path


def flip(path):
    path.write_bytes(path.read_bytes().replace(b"(ns main)", b"(ns mean)"))
    return path


def stray(name, make):
    def damage(path):
        make(path, path.with_name(name))
        return path.with_name(name)

    return damage


@pytest.mark.parametrize(
    "damage, survives",
    [
        (cut, False),
        (flip, False),
        (stray("copy of the first artifact, made by hand.ptcins", shutil.copy), True),
        (stray("._finder.ptcins", lambda _, to: to.write_bytes(b"\0\5\x16\7" * 99)), True),
        (stray("empty.ptcins", lambda _, to: to.touch()), True),
        (stray("folder.ptcins", lambda _, to: to.mkdir()), True),
        (stray("link.ptcins", os.symlink), True),
        (stray("pipe.ptcins", lambda _, to: os.mkfifo(to)), True),
    ],
)
def test_a_bad_file_costs_its_own_run_at_most_and_is_named(write_project, ptc, damage, survives):
    project = write_project("1")
    first = run_project(project)
    second = run_project(project)
    bad = damage(first.paths["inspection"])
    with evidence_of(project) as evidence:
        assert [file.name for file in evidence.left_out] == [bad.name]
        assert evidence.open(first.run_id)["result"]["available?"] is survives
    asked = private_repl(ptc, f'(get-in (analysis/open "{second.run_id}") ["result" "value"])')
    assert asked.out == "1\n" and bad.name in asked.err
    shown = ptc("show", first.run_id, "--project", "app", "--private-unattended")
    assert shown.status == 0 and (survives or bad.name in shown.err)
    with pytest.raises(EvidenceError):
        evidence_of(project, ceilings=PROFILE)


def test_verify_notices_any_missing_line_unless_events_were_dropped(write_project):
    body = "(dotimes [_ 4] (tool/work {}))"
    tools = {"work": lambda: 1}
    trace = run_project(write_project(body), capabilities=tools).paths["trace"]
    lines = trace.read_bytes().splitlines(keepends=True)
    for at in range(1, len(lines) - 1):
        trace.write_bytes(b"".join(lines[:at] + lines[at + 1 :]))
        for given in (trace, trace.parent):
            (problem,) = verify(given).problems
            assert problem.path == str(trace)
            assert problem.code != "sequence_gap" or problem.message.startswith(f"sequence {at + 1}:")

    lossy = write_project(body, name="lossy", limits={"normal_event_count": 8})
    trace = run_project(lossy, capabilities=tools).paths["trace"]
    lines = trace.read_bytes().splitlines(keepends=True)
    trace.write_bytes(b"".join(lines[:3] + lines[4:]))
    assert verify(trace).problems == []
