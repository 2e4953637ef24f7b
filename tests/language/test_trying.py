"""`try` beside tools, limits and `pmap`. What it does to pure programs is in cases/trying.clj."""

import asyncio
import pickle
import threading

import pytest
from engines import engine

import ptclisp
from ptclisp.engine import Component, Program, Tool, compile_bundle, evaluate
from ptclisp.library.strict import strict_versions


@pytest.fixture(autouse=True, params=["cold", "hot"])
def each_engine(request):
    with engine(request.param):
        yield


def in_a_loop(form):
    """Only what stands in a function or a loop is ever generated."""
    return f"(first (for [turn [1]] {form}))"


def price(i):
    if i == 7:
        raise ValueError("no such item")
    return i


@pytest.mark.parametrize("mapper", ["map", "pmap"])
def test_one_failed_call_does_not_lose_the_others(mapper):
    program = f"({mapper} #(try (tool/price {{:i %}}) (catch ExceptionInfo e (ex-data e))) (range 50))"
    result = ptclisp.run(program, tools={"price": price})
    assert result.value == [{"tool": "price"} if i == 7 else i for i in range(50)]
    assert [call.arguments for call in result.tool_calls if call.error] == [{"i": 7}]


def test_an_error_that_is_thrown_again_keeps_its_reason_place_and_cause():
    def report(handler):
        body = in_a_loop("(try (f) " + handler + ")")
        with pytest.raises(ptclisp.LispError) as caught:
            ptclisp.run(f"(defn f [] (tool/price {{:i 7}}))\n{body}", tools={"price": price})
        assert isinstance(caught.value.__cause__, ValueError)
        return str(pickle.loads(pickle.dumps(caught.value)))

    for handler in ("(catch Exception e (throw e))", "(catch ArithmeticException e 0)", "(finally 1)"):
        assert report(handler) == report("")


def test_arguments_that_a_tool_refuses_are_its_failure_too():
    program = "(let [wrong {:id 1}] (try (tool/price wrong) (catch ExceptionInfo e (ex-data e))))"
    assert ptclisp.run(program, tools={"price": price}).value == {"tool": "price"}


def test_what_a_program_throws_is_private():
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run("(throw (ex-info data/secret {:s data/secret}))", data={"secret": "hunter2"})
    assert "hunter2" in caught.value.report()
    assert "hunter2" not in caught.value.report(values=False)


@pytest.mark.parametrize("ending", ["1", "(/ 1 0)", "(return 1)", "(fail 1)", "(pmap #(fail %) [1 2])"])
def test_finally_runs_once_however_the_body_ends(ending):
    calls = []
    try:
        ptclisp.run(
            in_a_loop(f"(try {ending} (finally (tool/close)))"), tools={"close": lambda: calls.append(1)}
        )
    except ptclisp.LispError as error:
        assert error.reason != "internal_error"
    assert calls == [1]


GUARDED = "(try {} (catch Throwable e (tool/after)) (finally (tool/after)))"
WAYS_IN = ["{}", "(pmap (fn [_] {}) [1 2])", "@(delay {})", "(swap! (atom 0) (fn [_] {}))"]


@pytest.mark.parametrize("way_in", WAYS_IN)
@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ("(loop [] (recur))", "timeout"),
        ("(while true (try (/ 1 0) (catch Exception e nil)))", "timeout"),
        ("(vec (range 1e9))", "memory_exceeded"),
        ("(json/generate-string (repeat 900 (range 900)))", "memory_exceeded"),
        ("(reduce (fn [v _] (str [v])) (reduce (fn [v _] [v]) [] (range 999)) [1])", "depth_exceeded"),
    ],
)
def test_no_handler_runs_after_a_limit(way_in, form, reason):
    limits = ptclisp.Limits(timeout_ms=60 if reason == "timeout" else 20_000, memory_bytes=2_000_000)
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run(in_a_loop(GUARDED.format(way_in.format(form))), tools={"after": lambda: 1}, limits=limits)
    assert (caught.value.reason, list(caught.value.tool_calls)) == (reason, [])


def test_exceptions_that_are_kept_count_towards_memory():
    program = (
        '(loop [e nil] (recur (try (throw (ex-info "a" {:big (vec (range 500))} e)) (catch Exception e e))))'
    )
    with pytest.raises(ptclisp.LispError, match="memory_exceeded"):
        ptclisp.run(program, limits=ptclisp.Limits(timeout_ms=20_000, memory_bytes=2_000_000))


def stopping_tools(reason, calls):
    def stop(rt, arguments):
        calls.append("stop")
        raise ptclisp.LispError(reason, "Stopped.")

    return {"stop": Tool("stop", stop), "after": Tool("after", lambda rt, arguments: calls.append("after"))}


@pytest.mark.parametrize("way_in", WAYS_IN)
@pytest.mark.parametrize(
    "reason", ["approval_required", "cancelled", "limit_exceeded", "run_closed", "brand_new"]
)
def test_no_handler_runs_after_a_reason_that_is_not_listed(way_in, reason):
    calls = []
    program = Program(in_a_loop(GUARDED.format(way_in.format("(tool/stop)"))))
    with pytest.raises(ptclisp.LispError) as caught:
        evaluate(program, tools=stopping_tools(reason, calls))
    assert (caught.value.reason, set(calls)) == (reason, {"stop"})


@pytest.mark.parametrize("workers", [1, 8])
def test_a_wait_is_not_hidden_by_a_later_error_and_stops_the_items_that_depend_on_it(workers):
    calls = []
    items = "#(do (tool/stop) (reset! a 1)) #(do @a (tool/after)) #(tool/stop) #(/ 1 0)"
    program = Program(f"(def a (atom 0)) {GUARDED.format(f'(pcalls {items})')}")
    with pytest.raises(ptclisp.LispError, match="approval_required"):
        evaluate(
            program,
            tools=stopping_tools("approval_required", calls),
            limits=ptclisp.Limits(parallel_workers=workers),
        )
    assert calls == ["stop", "stop"]


def test_no_handler_runs_after_a_cancellation():
    calls = []

    async def cancel_in_mid_call():
        started = asyncio.Event()

        async def slow():
            started.set()
            await asyncio.sleep(60)

        tools = {"slow": slow, "after": lambda: calls.append("after")}
        task = asyncio.create_task(ptclisp.run_async(in_a_loop(GUARDED.format("(tool/slow)")), tools=tools))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])
        for thread in set(threading.enumerate()) - before:
            if thread.daemon:
                await asyncio.to_thread(thread.join, 5)

    before = set(threading.enumerate())
    asyncio.run(cancel_in_mid_call())
    assert calls == []


def test_a_pmap_inside_try_gives_its_first_error_after_the_same_calls_whatever_their_timing():
    later_failed = threading.Event()

    def fetch(i):
        if i == 2:
            assert later_failed.wait(10)
            raise ValueError("first")
        if i == 4:
            later_failed.set()
            raise ValueError("second")

    program = "(try (pmap #(tool/fetch {:i %}) (range 40)) (catch Exception e (ex-message e)))"
    result = ptclisp.run(program, tools={"fetch": fetch}, limits=ptclisp.Limits(parallel_workers=4))
    assert result.value == "tool/fetch failed: first"
    assert sorted(call.arguments["i"] for call in result.tool_calls) == list(range(6))


def test_a_component_that_catches_nothing_keeps_its_values_inside_try():
    bundle = compile_bundle([Component("text", "(ns text) (defn start [s] (subs s 0 200))")])
    program = Program('(try (text/start "abc") (catch Exception e :thrown))', bundle=bundle)
    assert evaluate(program).value == "abc"


def test_no_handler_starts_once_a_failed_call_has_used_up_the_time():
    calls = []

    def outlast(rt, arguments):
        rt.deadline = 0
        raise ptclisp.LispError("tool_error", "Too slow.")

    tools = {**stopping_tools("tool_error", calls), "outlast": Tool("outlast", outlast)}
    with pytest.raises(ptclisp.LispError, match="timeout"):
        evaluate(Program(in_a_loop(GUARDED.format("(tool/outlast)"))), tools=tools)
    assert calls == []


ARGUMENTS = ["nil", "[]", "[1 2]", "(vec (range 40))", "(rest (vec (range 40)))", '""', '"12"', "2", "2.5"]
POSITIONS = ["", "-1", "0", "2", "3", "39", "41", "0 2", "0 3", "2 1", "3 3", "38 41"]


@pytest.mark.parametrize("name", sorted(builtin.name for builtin in strict_versions()))
def test_what_a_builtin_throws_inside_try_does_not_depend_on_its_shortcuts(name):
    for argument in ARGUMENTS:
        for positions in POSITIONS:
            call = f"(fn [x] (try ({name} x {positions}) (catch Exception _ :thrown)))"
            program = f"(mapv {call} (repeat 3 {argument}))"
            with engine("plain"):
                expected = ptclisp.run(program)
            assert ptclisp.run(program).value == expected.value, program
