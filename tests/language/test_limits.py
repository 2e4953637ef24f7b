import sqlite3
import sys
import tracemalloc

import pytest
from hostile_values import calls, session

import ptclisp
from ptclisp import Limits, LispError


def reason(program, **limits):
    with pytest.raises(LispError) as caught:
        ptclisp.run(program, limits=Limits(**limits), tools={"echo": lambda **given: given})
    return caught.value.reason


@pytest.mark.parametrize(
    "program",
    [
        "(loop [] (recur))",
        "(defn f [n] (if (zero? n) 0 (+ (f (dec n)) (f (dec n))))) (f 80)",
        "(doseq [a (range 1e4) b (range 1e4) c (range 1e4)] c)",
        "((reduce (fn [f _] (comp f f)) inc (range 60)) 0)",
        "(trampoline (fn again [] again))",
        '(re-find #"(a|aa)+$" (str (apply str (repeat 80 "a")) "!"))',
        "(pmap (fn [_] (tool/echo {}) (loop [] (recur))) (range 20))",
    ],
)
def test_time_runs_out(program):
    assert reason(program, timeout_ms=50) == "timeout"


@pytest.mark.parametrize(
    "program",
    [
        "(range 1e9)",
        "(mapv (fn [_] (range 5000)) (range 5000))",
        "(for [_ (range 5000)] (range 5000))",
        "(defn f [] [(range 5000) (f)]) (f)",
        "(loop [v nil] (recur [v]))",
        "(loop [f nil] (recur (fn [] f)))",
        "(loop [m {} i 0] (recur (assoc m i i) (inc i)))",
        "(let [f (memoize range)] (dotimes [i 9000] (f i)))",
        '(loop [s "x"] (recur (str s s)))',
        "(pr-str (reduce (fn [v _] [v v]) (str (range 50)) (range 60)))",
        "(pmap (fn [_] (let [v (range 30000)] (tool/echo {}) v)) (range 64))",
    ],
)
def test_memory_runs_out_near_the_limit(program):
    ptclisp.run("(dotimes [i 999] (str [i]))")
    tracemalloc.start()
    try:
        assert reason(program, memory_bytes=2_000_000, timeout_ms=120_000) == "memory_exceeded"
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


def test_garbage_and_host_data_are_not_use():
    limits = Limits(memory_bytes=2_000_000, timeout_ms=60_000)
    assert ptclisp.run("(sum (for [_ (range 300)] (count (range 10000))))", limits=limits).value == 3_000_000
    rows = [{"n": n, "text": f"{n:0200}"} for n in range(30_000)]
    program = "(let [odd (filter (comp odd? :n) data/rows)] (dotimes [_ 50] (range 10000)) (count odd))"
    assert ptclisp.run(program, data={"rows": rows}, limits=limits).value == 15_000


def test_deep_recursion_works_without_touching_the_process():
    before = sys.getrecursionlimit()
    database = sqlite3.connect(":memory:")  # refuses any other thread
    tools = {"one": lambda: database.execute("select 1").fetchone()[0]}
    program = "(defn down [n] (if (zero? n) (tool/one) (inc (first (mapv down [(dec n)]))))) (down 10000)"
    assert ptclisp.run(program, tools=tools, limits=Limits(timeout_ms=60_000)).value == 10_001
    assert reason("(defn f [] (inc (f))) (f)", timeout_ms=60_000) == "depth_exceeded"
    assert reason("(defn f [& _] (sort f [1 2])) (f)", timeout_ms=60_000) == "depth_exceeded"
    assert sys.getrecursionlimit() == before
    database.close()


def test_source_size_and_nesting_are_limited():
    assert reason("é" * 600, source_bytes=1000) == "source_exceeded"
    assert ptclisp.run("(inc " * 99 + "0" + ")" * 99).value == 99
    for program in [
        "[" * 101 + "]" * 101,
        "(" * 50_000 + ")" * 50_000,
        "'" * 500 + "a",
        "(-> 0" + " inc" * 500 + ")",
    ]:
        assert reason(program) == "depth_exceeded"
    assert reason("(let [" + "[" * 500 + "a" + "]" * 500 + " 1] a)") == "depth_exceeded"


def test_prints_and_text_are_bounded():
    result = ptclisp.run("(dotimes [i 2000] (println i)) (repeat 200000 123456)")
    assert (len(result.prints), result.prints_truncated) == (1000, True)
    assert (len(result.text), result.text[-3:], len(result.value)) == (1_000_003, "...", 200_000)


def test_every_builtin_ends_on_huge_deep_and_shared_arguments():
    hostile, reasons = session(20_000, Limits(timeout_ms=3, memory_bytes=60_000_000)), set()
    for _, program in calls(per_arity=3):
        try:
            hostile.run(f"{program} nil")
        except LispError as error:
            assert error.reason != "internal_error", (program, error.__cause__)
            reasons.add(error.reason)
    assert {"timeout", "memory_exceeded", "depth_exceeded"} <= reasons


@pytest.mark.parametrize("bad", [{"timeout_ms": 0}, {"memory_bytes": None}, {"source_bytes": "1"}])
def test_a_limit_is_a_positive_number(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Limits(**bad)
