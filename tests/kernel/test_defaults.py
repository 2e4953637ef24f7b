"""A real agent's waits and counts fit the default limits, and runaway computation does not."""

import threading

import pytest
from skipping_clock import SkippingClock

import ptclisp
from ptclisp.kernel import Application, Capability, Component, Kernel, Mission
from ptclisp.kernel.limits import resolve_limits


@pytest.fixture
def clock(monkeypatch):
    import ptclisp.interop.waiting  # noqa: F401
    import ptclisp.kernel.providers.llm.router  # noqa: F401  (so that its clock skips too)

    return SkippingClock(monkeypatch)


def agents(body, model, tools):
    main = Component("main", f"(ns main) (defn run [input] {body})", ["agent.core"])
    application = Application("main/run", [main, "agent.core"], {"default": Mission(calls="values")})
    return Kernel(application, models={"model": model}, mission_capabilities={"default": tools})


def writing(program):
    call = {"id": "call", "name": "run_ptc_lisp", "args": {"program": program}}
    return {"content": None, "tool_calls": [call]}


def test_twenty_slow_turns_and_a_thousand_calls_leave_every_event(clock, recorded):
    def model(request):
        clock.skip(125)
        if len(request["messages"]) == 1:
            return writing("(def total 0)")
        if len(request["messages"]) < 2 * 21:
            return writing("(def total (+ total (sum (map #(tool/one {:i %}) (range 50)))))")
        return writing("(return total)")

    def one(arguments):
        clock.skip(1)
        return 1

    done = recorded(agents('(agent.core/run-value "Count." {})', model, [Capability("one", one)]))
    assert done.value == 1_000
    assert "events-dropped" not in done.types
    assert sum(data["name"] == "one" for data in done.data("capability-stopped")) == 1_000


def test_two_dozen_agents_with_slow_models_run_side_by_side(clock, recorded):
    together = threading.Barrier(8, lambda: clock.skip(125))

    def model(request):
        together.wait(60)
        return writing("(return 1)")

    body = '(sum (pmap (fn [_] (agent.core/run-value "Wait." {})) (range 24)))'
    assert recorded(agents(body, model, [])).value == 24


def test_an_agent_waits_its_turn_for_as_long_as_another_may_take():
    limits = resolve_limits({})
    assert limits["evaluation_admission_timeout_ms"] >= limits["evaluation_timeout_ms"]


@pytest.fixture
def hurried(monkeypatch):
    """Each look at the clock while computing finds that half a second has passed."""
    clock = SkippingClock(monkeypatch)
    refuel = ptclisp.runtime.budgets.Runtime.refuel

    def slowly(rt):
        clock.skip(0.5)
        refuel(rt)

    monkeypatch.setattr(ptclisp.runtime.budgets.Runtime, "refuel", slowly)


ENDLESS = ["(loop [i 0] (recur (inc i)))", "(pmap (fn [_] (loop [i 0] (recur (inc i)))) [1 2])"]


@pytest.mark.parametrize("endless", ENDLESS)
def test_runaway_computation_names_its_limit(hurried, run, endless):
    assert "workflow_compute_ms (30000)" in run(endless).result.error.message

    done = run(f'(:outcome (kernel/eval "default" (program {endless})))')
    assert done.value == "timeout"
    assert [data["limit"] for data in done.data("limit-exceeded")] == ["evaluation_compute_ms"]

    with pytest.raises(ptclisp.LispError, match="computed past its time limit of 5,000 ms"):
        ptclisp.run(endless, tools={"unused": lambda: 1})


def test_runaway_computation_is_stopped_on_any_stack(hurried):
    deep = "(defn down [n] (if (zero? n) (loop [i 0] (recur (inc i))) (inc (down (dec n))))) (down 1000)"
    with pytest.raises(ptclisp.LispError, match="computed past"):
        ptclisp.run(deep, limits=ptclisp.Limits(compute_ms=100_000))


@pytest.mark.parametrize("mapper", ["map", "pmap"])
def test_the_work_of_other_threads_is_not_the_programs(clock, monkeypatch, mapper):
    check_time = ptclisp.runtime.budgets.Runtime.check_time

    def starved(rt):
        clock.starve(6)
        check_time(rt)

    monkeypatch.setattr(ptclisp.runtime.budgets.Runtime, "check_time", starved)
    program = f"(sum ({mapper} #(do (tool/one {{}}) (count (mapv inc (range %)))) [5000 6000]))"
    assert ptclisp.run(program, tools={"one": lambda: 1}).value == 11_000


def test_the_work_of_other_threads_does_not_count_against_compiling(monkeypatch):
    import ptclisp.compiler.analyzer

    clock = SkippingClock(monkeypatch)
    check = ptclisp.compiler.analyzer.Analyzer.check

    def starved(analyzer):
        clock.starve(6)
        check(analyzer)

    monkeypatch.setattr(ptclisp.compiler.analyzer.Analyzer, "check", starved)
    assert ptclisp.run(f"(count [{'(inc 1) ' * 2000}])").value == 2000


@pytest.mark.parametrize(
    ("requested", "ceilings", "computing"),
    [
        ({}, {}, 10_000),
        ({"evaluation_timeout_ms": 120_000}, {}, 120_000),
        ({"evaluation_timeout_ms": 120_000, "evaluation_compute_ms": 50}, {}, 50),
        ({"evaluation_timeout_ms": 120_000}, {"evaluation_compute_ms": 2_000}, 2_000),
    ],
)
def test_a_time_that_is_stated_alone_may_go_on_computing(requested, ceilings, computing):
    assert resolve_limits(requested, ceilings)["evaluation_compute_ms"] == computing


@pytest.mark.parametrize("mapper", ["map", "pmap"])
@pytest.mark.parametrize("tool", ["slow", "later"])
def test_an_embedded_program_waits_for_slow_tools(clock, mapper, tool):
    def slow():
        clock.skip(30)
        return 1

    async def later():
        return slow()

    # One worker, since a skip while another computes would be that one's time.
    limits = ptclisp.Limits(parallel_workers=1, parallel_timeout_ms=3_000_000)
    session = ptclisp.Session(tools={"slow": slow, "later": later}, limits=limits)
    assert session.run(f"(sum ({mapper} (fn [_] (tool/{tool} {{}})) (range 24)))").value == 24


def test_a_timeout_still_covers_the_time_in_tools(clock):
    with pytest.raises(ptclisp.LispError, match="ran past its time limit of 20,000 ms"):
        ptclisp.run(
            "(tool/slow {})", tools={"slow": lambda: clock.skip(30)}, limits=ptclisp.Limits(timeout_ms=20_000)
        )


def test_an_endless_loop_of_calls_is_stopped(clock):
    calls = []

    def poll():
        calls.append(clock.skip(0.01))

    with pytest.raises(ptclisp.LispError, match="computed past"):
        ptclisp.run("(loop [] (tool/poll {}) (recur))", tools={"poll": poll})
    assert 1_000 < len(calls) <= 10_001
