import asyncio
import contextvars
import dataclasses
import datetime
import decimal
import enum
import pickle
import subprocess
import sys
import threading
import time
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pydantic
import pytest

import ptclisp
from ptclisp import Limits, LispError, Session


def failure(program, **options):
    with pytest.raises(LispError) as caught:
        ptclisp.run(program, **options)
    return caught.value


def test_a_result_is_plain_data_with_its_text_prints_and_calls():
    def get_user(user_id):
        return {"id": user_id}

    result = ptclisp.run(
        '(println "hi") (return {:u (tool/get-user {:user-id 7}) :s #{:b :a} :f inc})', tools=[get_user]
    )
    assert result.value == {"f": "#fn[inc]", "s": ["a", "b"], "u": {"id": 7}}
    assert result.text == '{:f #fn[inc] :s #{:a :b} :u {"id" 7}}'
    assert (result.prints, result.signal) == (["hi"], "return")
    assert [(call.name, call.arguments, call.error) for call in result.tool_calls] == [
        ("get-user", {"user_id": 7}, None)
    ]


def test_keys_that_python_would_merge_are_kept_apart():
    assert ptclisp.run('[{:a 1 "a" 2} {1 :i true :b} {[1 2] 3}]').value == [
        {":a": 1, '"a"': 2},
        {"1": "i", "true": "b"},
        {"[1 2]": 3},
    ]


def test_fail_carries_its_value():
    error = failure("(println 1) (fail {:kind :gone})")
    assert (error.reason, error.value, error.text, error.prints) == (
        "explicit_failure",
        {"kind": "gone"},
        "{:kind :gone}",
        ["1"],
    )


@pytest.mark.parametrize("rows", [1, 1000])
def test_an_error_has_its_place_and_stack_in_cold_and_hot_code(rows):
    program = f'(defn price [row]\n  (* 2 (:total row)))\n(mapv (fn [r] (price r)) (conj (repeat {rows} {{:total 1}}) {{:total "secret"}}))'
    error = failure(program, name="prices.clj")
    assert str(error) == (
        'prices.clj:2:3: type_error: * expects a number, but got "secret".\n'
        "  2 |   (* 2 (:total row)))\n"
        "    |   ^\n"
        "  in price, at prices.clj:2:3\n"
        "  in the program, at prices.clj:3:15"
    )
    assert "but got a string." in error.report(values=False)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Point:
    x: int
    y: int = 0


class User(pydantic.BaseModel):
    born: datetime.date


def test_rich_values_come_in_as_data():
    rich = (
        Point(1),
        User(born="2000-01-02"),
        decimal.Decimal("1.5"),
        uuid.UUID(int=1),
        Colour.RED,
        {True: 1, (1, 2): 2},
        {3},
    )
    expected = (
        f'[{{"x" 1 "y" 0}} {{"born" "2000-01-02"}} 1.5M "{uuid.UUID(int=1)}" "red" {{true 1 [1 2] 2}} #{{3}}]'
    )
    assert ptclisp.run("(tool/rich)", tools={"rich": lambda: rich}).text == expected
    assert ptclisp.run("data/rich", data={"rich": rich}).text == expected


def test_live_objects_and_cycles_stay_out():
    cycle = []
    cycle += cycle, cycle
    for value in ({"os": sys}, [len], b"\xff", sys.stdin, cycle):
        assert failure("(tool/t)", tools={"t": lambda value=value: value}).reason == "invalid_data"
        assert "data/x: " in failure("data/x", data={"x": value}).message


def search(
    query: str, limit: int = 10, order: Literal["new", "old"] = "new", near: Point | None = None
) -> list[str]:
    """Find documents."""
    return [repr((query, limit, order, near))]


def test_a_signature_is_the_schema_and_the_documentation():
    result = ptclisp.run(
        '(doc tool/search) (tool/search :query "q" :limit (/ 4 2) :order :old :near {:x 1})', tools=[search]
    )
    assert result.value == ["('q', 2, 'old', Point(x=1, y=0))"]
    usage = '(tool/search {:query :string, :limit :int?, :order "new"|"old"?, :near {x :int, y :int?}?}) -> [:string]'
    assert result.prints == [f"tool/search\n  {usage}\n  Find documents."]
    prompt = ptclisp.prompt(tools=[search], data={"rows": [{"name": "a secret"}]})
    assert f"{usage}\n  Find documents." in prompt and "data/rows [{name :string}]" in prompt
    assert "group-by" in prompt and "secret" not in prompt


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ('{:query "q" :limt 1}', 'has no argument "limt". Did you mean :limit?'),
        ("{}", "tool/search needs :query."),
        ("{:query 1}", "tool/search :query must be :string, but is 1."),
        ('{:query "q" :near {:x 1.5}}', ":near :x must be :int, but is 1.5."),
        ('{:query "q" :order :up}', 'must be "new"|"old", but is "up".'),
    ],
)
def test_wrong_arguments_are_explained_before_the_tool_runs(arguments, words):
    error = failure(f"(tool/search {arguments})", tools=[search])
    assert words in error.message and error.tool_calls == []


def test_a_tools_exception_is_a_lisp_error_with_its_cause():
    error = failure("(tool/t)", tools={"t": lambda: {}["who"]})
    assert (error.reason, error.message) == ("tool_error", "tool/t failed: 'who' was not found")
    assert isinstance(error.__cause__, KeyError) and error.tool_calls[0].error == error.message


def test_a_tools_exception_keeps_its_traceback_under_deep_recursion():
    def broken():
        raise ValueError("no")

    error = failure("(defn f [n] (if (zero? n) (tool/broken) (inc (f (dec n))))) (f 2000)", tools=[broken])
    assert traceback.extract_tb(error.__cause__.__traceback__)[-1].name == "broken"


def test_a_missing_tool_is_found_before_any_tool_runs():
    calls = []
    assert failure("(tool/a) (tool/b)", tools={"a": lambda: calls.append(1)}).reason == "unknown_tool"
    assert calls == []


def test_many_refused_calls_keep_a_bounded_record():
    result = ptclisp.run(
        '(dotimes [i 100000] (tool/t {:note "x"}))',
        tools={"t": lambda note: {"status": "refused"}},
        limits=Limits(timeout_ms=60_000),
    )
    assert len(result.tool_calls) == 10_000


def test_neither_side_changes_the_others_values():
    shared = [1]

    def grow(xs):
        xs.append(0)
        shared.append(2)
        return shared

    data = {"rows": [{"n": 1}]}
    session = Session(data=data, tools=[grow])
    session.run("(def xs [9]) (def first-answer (tool/grow {:xs xs})) (tool/grow {:xs xs})").value.clear()
    data["rows"][0]["n"] = 2
    assert session.run("[xs first-answer data/rows *1]").value == [[9], [1, 2], [{"n": 1}], [1, 2, 2]]
    rows = [{"n": n} for n in range(1000)]
    ptclisp.run("(for [row data/rows] (assoc row :n -1 :m 0))", data={"rows": rows})
    assert rows == [{"n": n} for n in range(1000)]


def test_a_session_commits_only_what_succeeds():
    session = Session()
    session.run("(def a (reduce #(assoc %1 %2 %2) {} (range 500))) (defn f [] (count a)) 1")
    for program in ["(def a (assoc a -1 0)) (def b 2) (fail 0)", "(def a 0) (/ 1 0)"]:
        with pytest.raises(LispError):
            session.run(program)
    session.run("(def c 3) (return 9)")
    assert (session.run("[(f) c *1 *2]").value, session.names) == ([500, 3, 1, None], ["a", "c", "f"])


def test_idle_time_costs_nothing():
    session = Session(limits=Limits(timeout_ms=200))
    session.run("(defn f [] (count (range 5000)))")
    time.sleep(0.25)
    assert session.run("(f)").value == 5000


def test_a_compiled_program_pickles_and_runs_on_many_threads():
    program = pickle.loads(
        pickle.dumps(ptclisp.compile("(def n data/n) (count (reduce #(assoc %1 %2 n) {} (range n)))"))
    )
    with ThreadPoolExecutor(8) as pool:
        sizes = list(range(1000, 9000, 250))
        assert list(pool.map(lambda n: program.run(data={"n": n}).value, sizes)) == sizes
    assert (program.data_keys, program.tools) == ({"n"}, set())


def test_pmap_overlaps_tool_calls_and_keeps_order():
    together, name = threading.Barrier(4, timeout=20), contextvars.ContextVar("name")
    name.set("host")
    tools = {"meet": lambda: (together.wait(), name.get())[1]}
    result = ptclisp.run(
        "(pmap (fn [i] (let [who (tool/meet)] (println i) [i who])) (range 8))",
        tools=tools,
        limits=Limits(timeout_ms=30_000, parallel_workers=4),
    )
    assert (result.value, result.prints) == ([[i, "host"] for i in range(8)], list("01234567"))


def test_pmap_abandons_a_stuck_tool_at_its_deadline():
    release = threading.Event()
    error = failure(
        "(pmap (fn [_] (tool/wait)) [1 2])",
        tools={"wait": lambda: release.wait()},
        limits=Limits(parallel_timeout_ms=30),
    )
    release.set()
    assert error.message == "pmap ran past its time limit of 30 ms."


@pytest.mark.parametrize("asynchronously", [False, True])
def test_an_async_tool_is_cancelled_at_the_deadline(asynchronously):
    cancelled = threading.Event()

    async def slow():
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    options = {"tools": [slow], "limits": Limits(timeout_ms=300)}
    with pytest.raises(LispError, match="timeout"):
        asyncio.run(ptclisp.run_async("(tool/slow)", **options)) if asynchronously else ptclisp.run(
            "(tool/slow)", **options
        )
    assert cancelled.wait(20)


def test_async_tools_run_together_on_the_callers_loop():
    async def main():
        barrier, loop = asyncio.Barrier(60), asyncio.get_running_loop()

        async def meet():
            await barrier.wait()
            return asyncio.get_running_loop() is loop

        runs = [
            ptclisp.run_async("(pcalls tool/meet tool/meet)", tools=[meet], limits=Limits(timeout_ms=30_000))
            for _ in range(30)
        ]
        return [result.value for result in await asyncio.gather(*runs)]

    assert asyncio.run(main()) == [[True, True]] * 30


@pytest.mark.parametrize("rest", ["(tool/wait)", "(tool/started) (loop [] (recur))"])
def test_a_cancelled_form_leaves_the_session_working(rest):
    async def main():
        running = asyncio.Event()

        async def started():
            running.set()

        async def wait():
            running.set()
            await asyncio.sleep(60)

        session = Session(tools=[started, wait], limits=Limits(timeout_ms=600_000))
        await session.run_async("(def a 1)")
        before = set(threading.enumerate())
        task = asyncio.create_task(session.run_async(f"(def a 2) {rest}"))
        await running.wait()
        workers = set(threading.enumerate()) - before
        with pytest.raises(LispError, match="session_busy"):
            session.run("a")
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        for worker in workers:
            await asyncio.to_thread(worker.join, 20)
            assert not worker.is_alive()
        return (await session.run_async("a")).value

    assert asyncio.run(main()) == 1


def test_importing_loads_no_library():
    probe = "import sys, ptclisp; print(sorted({'lark', 'orjson', 'regex', 'asyncio'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "[]\n"


def test_a_report_can_be_written_whatever_text_the_host_gave():
    assert b'got "\\ud800"' in str(failure("(inc data/x)", data={"x": "\ud800"})).encode()


def test_context_variables_reach_a_pmap_deep_in_a_recursion():
    tenant = contextvars.ContextVar("tenant", default=None)
    tenant.set("a")
    program = "(defn down [n] (if (zero? n) (pmap (fn [_] (tool/who)) [1 2]) (down (dec n)))) (down 2000)"
    assert ptclisp.run(program, tools={"who": lambda: tenant.get()}).value == ["a", "a"]


@pytest.mark.parametrize("last", ["{:b 0 :a :k}", "{:a 1 :c 2}", "{:a 1}", "{:b [1] :a 1}", "7"])
def test_a_table_comes_out_as_its_rows_would(last):
    rows = ptclisp.run(f"(conj (for [i (range 20)] {{:b i :a nil}}) {last})").value
    assert rows == [*({"a": None, "b": i} for i in range(20)), ptclisp.run(last).value]


@pytest.mark.skipif(sys.platform != "linux", reason="counts the page faults of one thread")
def test_the_depth_of_the_hosts_stack_costs_a_loop_nothing():
    """Where its calls began a new block of Python's frames, each would map fresh memory."""
    import resource

    program = ptclisp.compile("(defn f [i] (inc i)) (loop [i 0] (if (< i 3000) (recur (f i)) i))")

    def faults_at(depth):
        if depth:
            return faults_at(depth - 1)
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        assert program.run().value == 3000
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    program.run()
    assert max(map(faults_at, range(200))) < 1000
