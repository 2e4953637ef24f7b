"""When the items of a lazy sequence are computed, and what that may cost."""

import time

import pytest
from engines import ENGINES, engine

import ptclisp
from ptclisp import Limits, LispError
from ptclisp.engine import Component, Program, compile_bundle, evaluate


def pages():
    asked = []

    def page(n):
        asked.append(n)
        return n

    return asked, {"page": page}


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(let [xs (map #(tool/page {:n %}) (range))] [(take 2 xs) (nth xs 2) (first xs)])", [0, 1, 2]),
        ("(first (filter #(= 1 (tool/page {:n %})) (range)))", [0, 1]),
        ("(let [xs (for [n (range) :when (odd? n)] (tool/page {:n n}))] (take 2 xs) (take 2 xs))", [1, 3]),
        ("(take 2 (iterate #(tool/page {:n (inc %)}) 0))", [1]),
        ("(map #(tool/page {:n %}) (range)) nil", []),
        ("(map #(tool/page {:n %}) [5 6]) (mapv #(tool/page {:n %}) (lazy-seq [7])) nil", [5, 6, 7]),
        ("(return {:late (lazy-seq [(tool/page {:n 4})])})", [4]),
    ],
)
def test_each_item_is_computed_once_and_only_if_read(name, program, expected):
    asked, tools = pages()
    with engine(name):
        ptclisp.run(program, tools=tools)
    assert asked == expected


def test_an_endless_sequence_is_refused_before_it_calls_a_tool():
    asked, tools = pages()
    with pytest.raises(LispError, match="has no end"):
        ptclisp.run("(count (repeatedly #(tool/page {:n 1})))", tools=tools)
    assert asked == []


def test_workers_that_meet_at_an_item_call_its_tool_once():
    asked = []

    def page(n):
        asked.append(n)
        time.sleep(0.01)  # lets the other workers arrive
        return n

    program = "(let [xs (map #(tool/page {:n %}) (range))] (pmap (fn [_] (take 3 xs)) (range 6)))"
    assert ptclisp.run(program, tools={"page": page}).value == [[0, 1, 2]] * 6
    assert asked == [0, 1, 2]


def test_workers_use_a_sequence_or_builder_from_outside_in_their_order():
    program = """
        (let [turns (atom 0) xs (repeatedly #(swap! turns inc)) text (StringBuilder.)]
          [(pmap (fn [n] (tool/nap {:n n}) (.append text n) (first (map - (drop n xs)))) (range 5)) (str text)])"""
    result = ptclisp.run(program, tools={"nap": lambda n: time.sleep((5 - n) / 200)})
    assert result.value == [[-1, -2, -3, -4, -5], "01234"]


def test_a_later_program_reads_on_after_a_failure():
    asked = []

    def page(n):
        asked.append(n)
        return 1 / (len(asked) - 2)

    session = ptclisp.Session(tools={"page": page})
    session.run("(def xs (map #(tool/page {:n %}) (range))) (def few {:a (lazy-seq [1])})")
    with pytest.raises(LispError, match="tool_error"):
        session.run("(take 3 xs)")
    assert session.run("(take 3 xs)").value == [-1, 1, 0.5]
    assert asked == [0, 1, 1, 2]
    assert session.run("few").value == {"a": [1]}


def test_runs_do_not_share_what_they_compute_of_a_constant():
    source = "(ns ids) (def fresh (repeatedly #(rand-int 1000000000)))"
    bundle = compile_bundle([Component("ids", source)])
    program = Program("[(first ids/fresh) (first ids/fresh)]", bundle=bundle)
    first, again = evaluate(program).value
    assert first == again
    assert first not in evaluate(program).value


@pytest.mark.parametrize(
    ("program", "limits", "reason"),
    [
        (
            "(defn from [n] (lazy-seq (cons n (from (inc n))))) (from 0)",
            {"memory_bytes": 10**6},
            "memory_exceeded",
        ),
        ("(defn again [] (lazy-seq (again))) (count (again))", {"timeout_ms": 50}, "timeout"),
        ("(def ones (lazy-seq (cons 1 ones))) (vec ones)", {"memory_bytes": 10**6}, "memory_exceeded"),
    ],
)
def test_reading_all_of_one_that_never_ends_stops_at_a_limit(program, limits, reason):
    with pytest.raises(LispError, match="reading all of a lazy sequence") as caught:
        ptclisp.run(program, limits=Limits(**{"timeout_ms": 60_000} | limits))
    assert caught.value.reason == reason


@pytest.mark.parametrize(
    "program",
    [
        "(first (filter #(> % 20000) (range)))",
        "(first (drop 20001 (iterate inc 0)))",
        "(first (nth (iterate #(mapv inc %) (range 20)) 20001))",
    ],
)
def test_items_that_were_passed_are_let_go(program):
    assert ptclisp.run(program, limits=Limits(memory_bytes=500_000, timeout_ms=60_000)).value == 20_001


def test_a_session_cannot_pass_its_memory_by_reading_on():
    session = ptclisp.Session(limits=Limits(memory_bytes=1_000_000))
    session.run("(def xs (iterate inc 1000)) (def here xs)")
    with pytest.raises(LispError, match="memory_exceeded"):
        for turn in range(1, 100):
            session.run(f"(nth xs {turn * 300})")
