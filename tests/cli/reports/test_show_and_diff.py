import os
import sys
import threading
from pathlib import Path

import pexpect
import pytest
from stories import Store

from ptclisp.kernel import Capability, CapabilityError

FAILING = """(do (println "SECRET print") (kernel/eval-source "default" "(inc \\"SECRET program\\")")
  (fail {:kind "invalid-input" :order "SECRET \x1b[31m"}))"""


def test_a_failure_without_private_authority_shows_no_record(ptc, record):
    record(FAILING)
    out = ptc("show").out
    assert "Why it failed: explicit_failure (failure_kind=invalid-input)" in out
    assert "program in default: type_error" in out and "add --private" in out
    assert "SECRET" not in out + ptc("show", "--json").out + ptc("show", "--all").out


def test_private_authority_shows_the_error_its_place_and_the_program(ptc, record):
    record(FAILING), record("1")
    out = ptc("show", "failed", "--private-unattended").out
    why = out.partition("Why it failed")[2]
    assert "in main/run, at main:5:3" in why and "5 |   (fail {:kind" in why
    assert '(inc "SECRET program")' in why and "SECRET print" in out and "\x1b" not in out


def test_the_error_of_an_agents_last_program_is_shown(ptc):
    ptc("init", "ferries", "--example", "timetable")
    assert ptc("run", "ferries").status == 6
    out = ptc("show", "--project", "ferries", "--private-unattended").out
    program, _, error = out.partition("The last program to fail")[2].partition("Its error")
    assert "parse-long" in program and "type_error: - expects a number, but got nil" in error
    assert "last_mission_error" not in ptc("show", "--project", "ferries", "--json").out


def test_the_program_that_is_proven_to_have_caused_it(ptc, record):
    body = '(return (kernel/eval-source "default" "(return (range 2000))"))'
    record(body, manifest={"limits": {"terminal_result_bytes": 1000}})
    failure = ptc("show", "--private-unattended", "--json").json["failure"]
    assert (failure["program"]["proven"], failure["program"]["source"]) == (True, "(return (range 2000))")


@pytest.mark.parametrize("command", ["show", "diff"])
@pytest.mark.parametrize("flags", [["--private"], ["--inspection", ".ptc/inspection"]])
def test_private_records_reach_a_pipe_only_when_allowed(ptc, record, command, flags):
    record(FAILING), record(FAILING)
    finished = ptc(command, *flags)
    assert (finished.status, finished.out) == (2, "") and "--private-unattended" in finished.err


def test_a_terminal_gets_private_records_in_colour_and_as_text(record):
    record(FAILING)
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    out = pexpect.run(f"{sys.executable} -m ptclisp.cli show --private", env=environment, encoding="utf-8")
    assert "\x1b[1;31mWhy it failed" in out and "SECRET \\u001B[31m" in out and "SECRET \x1b" not in out


def test_the_conversation_and_calls(ptc, ask, record):
    ask(40, content="It is Lima.")
    out = ptc("show", "--private-unattended").out
    assert "user:\n    question 0\n  assistant:\n    It is Lima." in out and "10 in, 2 out, $0.000040" in out

    def stock(arguments):
        if arguments["sku"] == "b":
            raise CapabilityError("not_found", "no such shelf")
        return 3

    body = '(do (tool/stock {:sku "a"}) (fail (tool/stock {:sku "b"})))'
    record(body, capabilities=[Capability("stock", stock)])
    out = ptc("show", "--private-unattended").out
    assert '{"sku" "a"} → 3' in out and "tool/stock: provider_error not_found\n    no such shelf" in out


@pytest.mark.parametrize(
    "answer",
    [
        {"result": {"isError": True, "content": [{"type": "image"}, 7, {"text": "no such shelf"}]}},
        {"error": {"code": -32602, "message": "no such shelf"}},
    ],
)
def test_a_failed_mcp_call_shows_what_the_server_said(ptc, tmp_path, answer):
    store = Store(tmp_path)
    story = store.story().begin()

    def exchange(key):
        ids, wire = {**key, "request_id": 1}, {"jsonrpc": "2.0", "id": 1}
        log = "".join(f"  line {number}.\n" for number in range(50))
        story.record(
            "mcp-request", ids, transport="stdio", body=wire | {"method": "tools/call", "params": {}}
        )
        story.record("mcp-stderr", ids, transport="stdio", text=log + "\x1b[2J", truncated=False)
        story.record("mcp-response", ids, transport="stdio", body=wire | answer)

    story.call("stock", {}, {"status": "error"}, between=exchange)
    store.save(story.fail())
    flags = ["--traces", store.traces, "--inspection", store.inspection, "--private-unattended"]
    out = ptc("show", *flags).out
    assert "the server answered:\n      no such shelf" in out and "\x1b" not in out
    assert "line 49." in out and "line 0." not in out and "line 0." in ptc("show", *flags, "--all").out
    assert "shelf" not in ptc("show", *flags[:2], "--json").out


def test_artifacts_of_other_runs_do_not_matter_and_any_name_is_found(ptc, record):
    first, second = record(FAILING), record(FAILING)
    folder = Path(".ptc/inspection")
    (folder / f"{first}.ptcins").write_text("damaged")
    assert "SECRET" in ptc("show", "--private-unattended").out
    assert f"left out: {first}.ptcins" in ptc("show", first, "--private-unattended").err
    (folder / f"{first}.ptcins").unlink()
    assert "no inspection artifact" in ptc("show", first, "--private-unattended").out
    (folder / f"{second}.ptcins").rename(folder / "mine.ptcins")
    assert "SECRET" in ptc("show", "--private-unattended").out


def test_an_open_run_names_the_call_that_never_finished(ptc, ask):
    trace = Path(f".ptc/traces/{ask(1)}.jsonl")
    trace.write_text("".join(trace.read_text().splitlines(True)[:3]))
    out = ptc("show", "--traces", trace).out
    assert "still going, or was killed" in out and "model big: never finished" in out


def test_a_long_timeline_keeps_its_failures(ptc, record):
    record('(mapv #(kernel/eval-source "default" (if (= % 60) "(oops)" "1")) (range 120))')
    out = ptc("show").out
    assert len(out.splitlines()) < 70 and "evaluation_error" in out and "see --all" in out
    assert ptc("show", "--all").out.count("program in default") == 120


def test_naming_a_run(ptc, record):
    ids = [record("(inc nil)"), record("(inc nil)"), record("1")]
    names = {
        "latest": 2,
        "latest~2": 0,
        "failed": 1,
        "failed~1": 0,
        ids[0]: 0,
        ids[1][4:14]: 1,
        ids[2][:14]: 2,
    }
    assert {name: ids.index(ptc("show", name, "--json").json["run"]["run_id"]) for name in names} == names
    for name, words in {
        "cmd-": "3 runs begin",
        "latest~3": "only 3 runs",
        "lates": "latest?",
        "": "no run",
    }.items():
        finished = ptc("show", name)
        assert finished.status == 1 and words in finished.err


def test_equal_runs_have_no_divergence(ptc, ask):
    ask(5), ask(7)
    comparison = ptc("diff", "--json", "--private-unattended").json
    assert (comparison["first_divergence"], comparison["components"]) == (None, [])
    assert comparison["totals"]["cost_microusd"] == {"a": 5, "b": 7, "change": 2}
    assert "No divergence" in ptc("diff").out and "+$0.000002" in ptc("diff").out


def test_the_first_divergence_is_the_first_to_happen(ptc, record):
    body = '(do (kernel/eval-source "default" "1") (inc (:value (kernel/eval-source "default" "{}"))))'
    record(body.format("(+ 1 2)")), record(body.format("(+ 1 :two)"))
    comparison = ptc("diff", "--json").json
    assert [row["state"] for row in comparison["rows"]] == ["changed", "same", "changed", "changed"]
    assert comparison["first_divergence"] == 2
    assert "some component changed" in ptc("diff").out and ":two" not in ptc("diff").out
    out = ptc("diff", "--private-unattended").out
    assert "workflow: main changed" in out and "- (+ 1 2)\n    + (+ 1 :two)" in out


def test_extra_steps_unknown_cost_and_other_replies(ptc, ask):
    ask(5), ask(5, None, content="goodbye")
    comparison = ptc("diff", "--json").json
    assert [row["state"] for row in comparison["rows"]] == ["same", "same", "only_b", "changed"]
    assert comparison["totals"]["cost_microusd"] == {"a": 5, "b": None, "change": None}
    out = ptc("diff", "--private-unattended").out.partition("First divergence: step 2, model big")[2]
    assert '"hello"' in out and '"goodbye"' in out


def test_an_override_is_named_from_the_trace_alone(ptc, record, tmp_path):
    (tmp_path / "mine.clj").write_text("(ns main) (defn run [_] 2)")
    record("1"), record("1", preludes=[tmp_path / "mine.clj"], tags={"cohort": "candidate"})
    out = ptc("diff").out
    assert "workflow: main overridden" in out and "tag cohort: none → candidate" in out
    assert "Overridden: main" in ptc("show").out


def test_a_changed_prompt_is_shown_line_by_line(ptc, record):
    for rule in ("brief", "thorough"):
        request = f'{{:system "Answer.\\nBe {rule}." :messages [{{:role "user" :content "Why?"}}]}}'
        record(f"(:status (tool/llm-request {request}))", models={"m": [{"content": "Because."}]})
    assert "No divergence" in ptc("diff").out
    assert (
        "system:\n      Answer.\n    - Be brief.\n    + Be thorough."
        in ptc("diff", "--private-unattended").out
    )


def test_a_replay_names_its_original_and_adds_no_cost(ptc, monkeypatch):
    ptc("init", "shop", "--example", "bookshop")
    monkeypatch.chdir("shop")
    ptc("run")
    (artifact,) = Path(".ptc/inspection").glob("*.ptcins")
    spent = ptc("runs", "--cost", "--json").json["total"]["cost_microusd"]
    assert spent > 0 and ptc("run", "--replay", artifact).status == 0
    assert f"A replay of {artifact.stem}" in ptc("show").out
    assert ptc("runs", "--cost", "--json").json["total"]["cost_microusd"] == spent
    assert ptc("diff", "--json", "--private-unattended").json["first_divergence"] is None


def overlapping(*names):
    """Tools that each wait until all have been called."""
    meeting = threading.Barrier(len(names))

    def answer(arguments):
        meeting.wait(25)
        if arguments.get("broken"):
            raise CapabilityError("not_found")
        return arguments.get("n")

    return [Capability(name, answer) for name in names]


@pytest.mark.parametrize("flags", [[], ["--private-unattended"]])
def test_parallel_calls_in_another_order_are_no_divergence(ptc, record, flags):
    calls = ["#(tool/a {:n 1})", "#(tool/b {:n 2})", "#(tool/c {:n 3})"]
    for order in (calls, calls[::-1]):
        record(f"(count (pcalls {' '.join(order)}))", capabilities=overlapping(*"abc"))
    comparison = ptc("diff", "--json", *flags).json
    assert [row["state"] for row in comparison["rows"]] == ["same"] * 5
    assert comparison["first_divergence"] is None
    # The workers race to start, so the two orders may happen to agree.
    starts = [row["b"]["sequence"] for row in comparison["rows"]]
    assert ("came in another order" in ptc("diff", *flags).out) == (starts != sorted(starts))


def test_a_parallel_call_that_moved_and_failed_is_one_changed_step(ptc, record):
    record("(count (pcalls #(tool/a {}) #(tool/b {}) #(tool/c {})))", capabilities=overlapping(*"abc"))
    body = "(count (pcalls #(tool/b {}) #(tool/c {}) #(tool/a {:broken true})))"
    record(body, capabilities=overlapping(*"abc"))
    comparison = ptc("diff", "--json").json
    (row,) = [row for row in comparison["rows"] if row["state"] != "same"]
    assert (row["a"]["name"], row["differences"]["status"]) == ("a", ["ok", "error"])


def test_calls_made_in_turn_diverge_in_another_order(ptc, record):
    tools = [Capability(name, lambda _: 1) for name in "ab"]
    record("(do (tool/a {}) (tool/b {}) 1)", capabilities=tools)
    record("(do (tool/b {}) (tool/a {}) 1)", capabilities=tools)
    assert ptc("diff", "--json").json["first_divergence"] == 1


def test_a_refused_run_is_not_hidden_behind_an_earlier_one(ptc, record):
    def refuse():
        Path("main.clj").write_text("(ns main) (defn run [input] nothing)")
        assert ptc("run").status == 3

    warning = "the last `ptc run` was refused with bundle/undefined_variable"
    earlier = record('(fail "old")')
    os.utime(f".ptc/traces/{earlier}.jsonl", (1, 1))
    refuse()
    assert warning in ptc("show").err and warning in ptc("show", "failed").err
    assert ptc("show", earlier).err == ""
    record("1")
    assert ptc("show").err == ""
    for trace in Path(".ptc/traces").iterdir():
        trace.unlink()
    refuse()
    assert warning in ptc("show").err
