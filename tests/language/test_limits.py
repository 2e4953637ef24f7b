import sqlite3
import sys
import threading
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
        pytest.param(
            '(def a (format "%9000000s" "")) (def m {(str a "") 1 2 2}) (def b (format "%9000000s" ""))'
            + "(get m b)" * 900,
            id="no loop",
        ),
        pytest.param("#{" * 98 + "[" + "1 " * 10_000 + "]" + "}" * 98, id="keys within keys"),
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
        '(mapv #(re-pattern (str "a{2000}" %)) (range 900))',
        pytest.param(" ".join(f'#"a{{2000}}{n}"' for n in range(900)), id="pattern literals"),
        # The last write before a large map is due for a copy.
        """(let [m (reduce #(first [(assoc %1 0 %2) %1]) (assoc (zipmap (range 6400) (range)) 0 0) (range 132))]
             (mapv #(assoc m % 1) (range 1000)))""",
        "(loop [f nil] (recur (fn [] f)))",
        "(let [xs (iterate inc 0)] (some neg? xs) xs)",
        "(loop [xs (range)] (recur (map inc xs)))",
        "(loop [m (sorted-map-by >) i 0] (recur (assoc m i (range 20)) (inc i)))",
        "(let [text (StringBuilder.) part (str (range 50))] (loop [] (.append text part) (recur)))",
        '(with-out-str (loop [] (print "a") (recur)))',
        '(loop [s (str (range 99))] (recur (str s "0123456789")))',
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


def test_nested_defaults_do_not_multiply_without_end():
    program = "1"
    for _ in range(12):
        program = f"(let [{{:keys [a a a a] :or {{a {program}}}}} {{}}] a)"
    assert reason(program, timeout_ms=600_000) == "timeout"


def test_a_session_cannot_pass_the_memory_limit_in_small_steps():
    small = ptclisp.Session(limits=Limits(memory_bytes=2_000_000))
    with pytest.raises(LispError, match="memory_exceeded"):
        for turn in range(20):
            small.run(f"(def part-{turn} (range 10000))")
    small.run("(def part-0 nil) (def part-1 nil) (def part-2 nil)")
    assert small.run("(count (range 10000))").value == 10_000


def test_a_long_match_lets_other_threads_run():
    turns, stop = [], threading.Event()

    def tick():
        while not stop.wait(0.001):
            turns.append(None)

    ptclisp.run('(re-find #"a+" "")')
    (other := threading.Thread(target=tick)).start()
    try:
        for find in ("re-find", "re-seq"):
            turns.clear()
            assert reason(f'({find} #"(a|aa)+$" "{"a" * 80}!")', timeout_ms=400) == "timeout"
            assert len(turns) > 20
    finally:
        stop.set()
        other.join()


def test_the_time_limit_of_pmap_holds_with_one_worker():
    with pytest.raises(LispError, match="pmap ran past"):
        ptclisp.run(
            "(pmap #(loop [] % (recur)) [1 2])", limits=Limits(parallel_timeout_ms=20, parallel_workers=1)
        )


@pytest.mark.parametrize("program", ['(re-pattern (str "(?" "zq" ")"))', "(assoc (range (* 7 11)) -1 0)"])
def test_a_report_without_values_has_none(program):
    with pytest.raises(LispError) as caught:
        ptclisp.run(program)
    secret = "zq" if "zq" in program else "77"
    assert (secret in caught.value.message, secret in caught.value.public_message) == (True, False)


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


SMALL_VALUES = """
(def wide (apply str (repeat 99 "😀,")))
(def lines (apply str (repeat 80 "ab\\n")))
(def large (reduce * (range 1 1400)))
(def row (zipmap (range 31) (range)))
(def short-row (zipmap (range 15) (range)))
(def items (vec (range 31)))
"""


@pytest.mark.parametrize(
    "made",
    [
        "(inc large)",
        "(- large 1)",
        "(quot large 3)",
        "#{large}",
        "(assoc row 0 i)",
        "(assoc short-row 0 i)",
        "[(rest items) (drop 1 items) (take 30 items) (next items)]",
        "(memoize inc)",
        "(iterate inc i)",
        "(for [x (range) y items] i)",
        "(hash-set i)",
        "(conj #{1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25} (- i))",
        "(map (juxt :a identity :b) items)",
        "(merge-with + {:a 1 :b 2 :c 3 :d 4 :e 5 :f 6} {:g i})",
        "(lazy-seq i)",
        "(partition 2 (cycle items))",
        "(conj PersistentQueue/EMPTY i)",
        "(StringBuilder. wide)",
        "(with-out-str (print wide i))",
        "(csv/read-csv wide)",
        "(shuffle items)",
        "(random-uuid)",
        "(.getBytes wide)",
        "(.setScale 1M 3000)",
        "(str wide wide wide i)",
        "(subs wide 1)",
        "(str/upper-case wide)",
        "(str/reverse wide)",
        '(str/split (subs wide 0 197) #",")',
        '(re-split #"," wide)',
        "(str/split-lines lines)",
        "(seq wide)",
        '(re-find #"' + "(?=.(.*))" * 100 + '" wide)',
    ],
    ids=lambda made: made[:36],
)
def test_many_small_values_are_paid_for(made):
    program = f"{SMALL_VALUES} (loop [i 0 kept []] (recur (inc i) (conj kept {made})))"
    reason(program, memory_bytes=100_000, timeout_ms=120_000)
    tracemalloc.start()
    try:
        assert reason(program, memory_bytes=2_000_000, timeout_ms=120_000) == "memory_exceeded"
        assert tracemalloc.get_traced_memory()[1] < 7_000_000
    finally:
        tracemalloc.stop()
