import json
import multiprocessing
import os
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from model_server import ModelServer

from ptclisp.agents.experiments import Arm, run_experiment
from ptclisp.analysis import open_store, open_traces

ARMS = ["--arm", "shipped", "--arm", "direct=direct.clj"]


@pytest.fixture
def triage(ptc, monkeypatch):
    assert ptc("init", "triage", "--example", "triage").status == 0
    monkeypatch.chdir("triage")


@pytest.fixture
def doubling(write_project, monkeypatch):
    monkeypatch.chdir(write_project("(* (get input :by 2) (:n input))"))
    Path("cases.csv").write_text("id,input.n,expect\n" + "".join(f"c{n},{n},{2 * n}\n" for n in range(1, 8)))


def test_the_example_compares_two_analysis_preludes(ptc, triage):
    done = ptc("eval", "--cases", "cases.jsonl", *ARMS, "--require", "better")
    assert done.status == 0 and "direct beat shipped on passes" in done.out
    assert "names not found: analysis/failed-calls ×10" in done.out
    assert "never used: analysis/counters, analysis/open, analysis/runs" in done.out
    diff = next(line for line in done.out.splitlines() if "ptc diff" in line)
    assert "analysis/read" in ptc(*shlex.split(diff)[1:], "--private-unattended").out

    report = ptc("eval", "--report", "--json").json
    arms = [(arm["name"], arm["runs"], arm["passed"]) for arm in report["arms"]]
    assert arms == [("shipped", 10, 3), ("direct", 10, 10)]
    assert len(ptc("runs", "--label", "arm=direct", "--json").json["runs"]) == 10
    assert ptc("verify", ".ptc").status == 0


def test_the_examples_failures_are_those_that_its_script_makes(ptc, triage):
    for trace in Path("failures").iterdir():
        trace.unlink()
    subprocess.run([sys.executable, "record.py"], check=True)
    assert ptc("eval", "--cases", "cases.jsonl", "--arm", "d=direct.clj", "--fail-under", "100").status == 0


def test_the_example_is_live_with_a_key(ptc, triage, monkeypatch):
    pytest.importorskip("pydantic_ai")
    Path("one.jsonl").write_text(Path("cases.jsonl").read_text().splitlines()[1])
    command = ["eval", "--cases", "one.jsonl", "--arm", "d=direct.clj", "--every-arm", "model:live"]
    with ModelServer() as server:
        host = json.loads(Path("ptc-host.json").read_text())
        host["install"]["live"]["base_url"] = server.url
        Path("ptc-host.json").write_text(json.dumps(host))
        monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
        done = ptc(*command)
        assert done.status == 4 and "ANTHROPIC_API_KEY" in done.err

        monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-the-loopback-server")
        program = '(return (:name (last (analysis/failed-calls "night-02"))))'
        server.replies = [{"call": ("run_ptc_lisp", json.dumps({"program": program}))}]
        report = ptc(*command, "--max-cost", "0.08", "--json").json
    assert report["arms"][0]["passed"] == 1 and report["spent_microusd"] > 0
    assert "analysis/failed-calls" in json.dumps(server.seen[-1].body["system"])


@pytest.mark.parametrize(
    "threshold, words",
    [
        (["--require", "not-worse"], "triple lost to base"),
        (["--fail-under", "50"], "triple passed 0 of 7, under 50%"),
        (["--fail-if", "(filter #(zero? (:passed %)) (:arms *1))"], '"triple"'),
    ],
)
def test_a_threshold_fails_after_the_whole_report(ptc, doubling, threshold, words):
    command = ["eval", "--cases", "cases.csv", "--json", "--arm", "base", "--arm"]
    done = ptc(*command, "triple=input.by:3", *threshold)
    assert (done.status, done.json["winner"]) == (9, "base") and words in done.err
    assert ptc(*command, "same=input.by:2", *threshold).status == 0


@pytest.mark.parametrize(
    "score, source",
    [
        ("s.clj", "(ns scoring)\n(defn score [output case] (> output (/ (:expect case) 2) 3))"),
        ("s.py", "def score(output, case):\n    return output > case.expect / 2 > 3"),
        ("s.py:big", "def big(output, case):\n    assert output > 6\n    return True"),
    ],
)
def test_a_file_of_lisp_or_python_scores(ptc, doubling, score, source):
    Path(score.partition(":")[0]).write_text(source)
    report = ptc("eval", "--cases", "cases.csv", "--score", score, "--json").json
    assert (report["arms"][0]["passed"], report["caveats"]) == (4, [])


def test_recorded_runs_become_cases(ptc, doubling):
    for n in (1, 2, "x"):
        Path("input.json").write_text(json.dumps({"n": n}))
        ptc("run", "--input", "input.json")
    ptc("run", "--private-input", "input.json")
    chosen = ["eval", "--cases-from-runs", "--status", "ok"]
    report = ptc(*chosen, "--arm", "now", "--arm", "triple=input.by:3", "--json").json
    assert [(arm["runs"], arm["passed"]) for arm in report["arms"]] == [(2, 2), (2, 0)]
    done = ptc(*chosen, "--save-cases", "kept.jsonl")
    assert "Wrote 2 cases" in done.out and "4 that were trials themselves" in done.err
    assert ptc("eval", "--cases", "kept.jsonl", "--fail-under", "100").status == 0
    assert ptc(*chosen, "--save-cases", "kept.jsonl").status == 7


def test_a_spent_budget_exits_with_6_and_a_higher_one_carries_on(ptc, triage):
    done = ptc("eval", "--cases", "cases.jsonl", *ARMS, "--max-cost", "0.03")
    assert done.status == 6 and "Unfinished" in done.out and "higher --max-cost" in done.err
    assert ptc("eval", "--report", "--require", "not-worse").status == 9
    done = ptc("eval", "--cases", "cases.jsonl", *ARMS, "--max-cost", "1")
    assert done.status == 0 and "Carrying on" in done.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_command_carries_on_and_pays_for_nothing_twice(ptc, triage, number):
    command = ["eval", "--cases", "cases.jsonl", "--repeat", "4", "--experiment", "e", "--json"]
    process = subprocess.Popen([sys.executable, "-m", "ptclisp.cli", *command], stderr=subprocess.DEVNULL)
    file = Path(".ptc/experiments/e.jsonl")
    while process.poll() is None and not (file.exists() and b'"type":"trial"' in file.read_bytes()):
        time.sleep(0.005)
    process.send_signal(number)
    assert process.wait() in (130, -signal.SIGKILL)
    assert not ptc("eval", "--report", "e", "--json").json["finished"]

    report = ptc(*command).json
    assert (report["arms"][0]["runs"], report["arms"][0]["passed"]) == (40, 12)
    # A call that the signal cut off gave no answer, but may be billed, so it is charged what it had reserved.
    cut_off = open_traces(".ptc/traces").turns(where={"status": "error"})
    in_doubt = [turn for turn in cut_off if not turn.cost.microusd.exact]
    assert report["spent_microusd"] == 40 * 7_890 + len(in_doubt) * 2_300
    store = open_store(".ptc")
    assert store.unfinished() == []
    begun = [run for run in store.run_ids() if store.journals.read(run)]
    assert len({store.find(run).chain[0] for run in begun}) == 40


def test_a_project_that_keeps_no_private_records_gets_none(ptc, write_project):
    project = write_project("1", artifacts={"inspection": False})
    Path("c.jsonl").write_text('{"id": "a", "input": {"secret": "hunter2"}, "expect": 1}')
    assert ptc("eval", project, "--cases", "c.jsonl", "--fail-under", "100").status == 0
    files = [path for path in project.glob(".ptc/**/*") if path.is_file()]
    assert {path.parent.name for path in files} - {".ptc"} == {"traces", "labels", "experiments"}
    assert not any(b"hunter2" in path.read_bytes() for path in files)


def test_names_from_private_runs_are_withheld_and_ids_stay_text(ptc, write_project):
    body = '(:outcome (kernel/eval-source "m" (:source input)))'
    project = write_project(body, libraries=["kernel"], missions={"m": {}}, events={"policy": "private"})
    Path("c.jsonl").write_text(
        json.dumps({"id": "\x1b[2J", "input": {"source": "(hunter2)"}, "expect": "returned"})
    )
    done = ptc("eval", project, "--cases", "c.jsonl", "--arm", "a", "--arm", "b=input.source:(return 1)")
    assert "from 0 to 1 of 1" in done.out and "\x1b" not in done.out
    assert "hunter2" not in done.out and "withheld" in done.out
    assert "hunter2" in ptc("eval", project, "--report", "--private").out


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["--cases", "absent.jsonl"], 3, "absent.jsonl cannot be read"),
        (["--report"], 2, "holds no experiment"),
        (["--arm", "direct.clj"], 2, "--arm candidate=direct.clj"),
        (["--arm", "a", "--arm", "a"], 2, "given twice"),
        (["--arm", "a=model:liv"], 3, "Did you mean live?"),
        (["--arm", "a=record.py"], 3, "the arm a: "),
        (["--model", "live"], 2, "--every-arm model:live"),
        (["--require", "better"], 2, "give two"),
        (["--fail-under", "0.9"], 2, "such as 90"),
        (["--fail-if", "(nope)"], 2, "nope is not defined"),
        (["--score", "direct.clj"], 3, "must hold (defn score"),
    ],
)
def test_a_mistake_is_refused_with_the_way_on(ptc, triage, arguments, status, words):
    cases = [] if arguments[0] in ("--cases", "--report") else ["--cases", "cases.jsonl"]
    done = ptc("eval", *cases, *arguments)
    assert (done.status, done.out) == (status, "") and words in done.err


def test_a_terminal_shows_the_count_and_the_cost_as_trials_end(triage):
    pexpect = pytest.importorskip("pexpect")
    command = ["-m", "ptclisp.cli", "eval", "--cases", "cases.jsonl", "--repeat", "1000"]
    terminal = pexpect.spawn(sys.executable, command, env={**os.environ, "TERM": "xterm"}, timeout=60)
    terminal.expect(r"trials: [1-9]\d* of 10,000, \$0\.\d+")
    terminal.sendintr()
    terminal.expect("The same command carries on")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 130


def test_a_project_runs_in_a_process_pool(triage):
    arms = {"shipped": Arm(), "direct": Arm(["direct.clj"])}
    Path("s.clj").write_text("(defn score [output case] (= output (:expect case)))")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        report = run_experiment(".", "cases.jsonl", arms, score="s.clj", executor=pool)
    assert [arm.passed for arm in report.arms] == [3, 10]


@pytest.mark.parametrize(
    ("option", "words"), [("max_turn:3", "Did you mean max_turns?"), ("max_turns:0", "from 1 to 128")]
)
def test_a_bad_option_of_the_loop_is_refused_before_any_trial(ptc, triage, option, words):
    done = ptc("eval", "--cases", "cases.jsonl", "--arm", "a", "--arm", f"b={option}")
    assert done.status == 2 and "the arm b" in done.err and words in done.err
    assert not Path(".ptc").exists()
