"""A loaded session answers as the one that was saved."""

import json
import random
import subprocess
import sys

import pytest
from engines import engine
from saved_values import CASES, after, answer, loaded

from ptclisp import Limits, LispError, Session, tool


@pytest.mark.parametrize("speed", ["cold", "hot"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.question)
def test_each_kind_of_value_survives_two_saves(case, speed):
    with engine(speed):
        session = after(case.programs)
        twice = loaded(loaded(session))
        assert answer(twice, case.question) == answer(session, case.question) == case.answer


def test_another_process_carries_on():
    session = Session()
    session.run("(def seen (atom #{})) (defn note [x] (count (swap! seen conj x))) (note :a)")
    program = "import sys, ptclisp; print(ptclisp.Session.load(sys.stdin.read()).run('[*1 (note :b)]').text)"
    done = subprocess.run(
        [sys.executable, "-c", program], input=session.save(), capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("[1 2]\n", "")


def test_neither_saving_nor_loading_calls_a_tool():
    calls = []

    def page(n: int) -> int:
        calls.append(n)
        return n * 10

    tools = [tool(page, effect="read")]
    session = Session(tools=tools)
    session.run("(def pages (map #(tool/page {:n %}) (range))) (def last-one (delay (tool/page {:n 9})))")
    session.run("(def by-page (sorted-set-by #(< (tool/page {:n %1}) (* 10 %2)) 2 1)) (first pages)")
    calls.clear()
    later = Session.load(session.save(), tools=tools)
    assert calls == []
    assert later.run("[(take 2 pages) @last-one (vec by-page)]").value == [[0, 10], 90, [1, 2]]
    assert calls == [1, 9]


def test_a_function_gets_the_data_and_tools_of_the_session_that_loads_it():
    session = Session(data={"rate": 2, "secret": "s3cret"}, tools={"lookup": lambda: 1})
    session.run("(defn price [] (* data/rate (tool/lookup)))")
    saved = session.save()
    assert "s3cret" not in saved
    assert Session.load(saved, data={"rate": 3}, tools={"lookup": lambda: 5}).run("(price)").value == 15
    with pytest.raises(LispError, match="tool/lookup is not granted"):
        Session.load(saved, data={"rate": 3}).run("(price)")


def test_an_error_in_a_loaded_function_has_its_first_place():
    session = Session()
    session.run("\n(defn half [x]\n  (-> x (quot 2)))", name="first.clj")
    with pytest.raises(LispError) as before:
        session.run("(half nil)")
    with pytest.raises(LispError) as later:
        loaded(session).run("(half nil)")
    assert "first.clj:3:9" in later.value.report()
    assert later.value.report() == before.value.report()


def test_a_failed_program_leaves_a_loaded_atom_as_it_was():
    session = Session()
    session.run("(def n (atom 1))")
    later = loaded(session)
    with pytest.raises(LispError):
        later.run("(swap! n inc) (fail :no)")
    assert later.run("@n").value == 1


@pytest.mark.parametrize(
    ("program", "question", "most_characters"),
    [
        ("(def x (nth (iterate (fn [v] [v v]) 0) 100))", "(count (get-in x (repeat 99 1)))", 5_000),
        ("(def x (reduce (fn [v _] [v]) [] (range 20000)))", "(count (first x))", 500_000),
        ("(def x (reduce (fn [f _] (fn [] f)) 7 (range 20000)))", "(trampoline x)", 500_000),
        ('(def x (repeat 1000 (apply str (repeat 10000 "a"))))', "(count (last x))", 20_000),
        ("(def x (reductions conj [] (range 5000)))", "(map #(apply + (x %)) [3 900 4999])", 900_000),
        ("(def x (reductions #(cons %2 %1) [] (range 3000)))", "(map #(take 2 (x %)) [900 2999])", 2_000_000),
        ("(def x (take 5000 (iterate rest (range 5000))))", "(map #(first (x %)) [1 900 4999])", 900_000),
        (
            "(def x (reductions #(if (odd? %2) (assoc %1 %2 1 0 %2) (dissoc %1 (- %2 41))) {} (range 1500)))",
            "(map #(vector (count %) (apply + (keys %)) (% 0)) x)",
            900_000,
        ),
        (
            "(def x (reductions #(assoc %1 %2 %2) {} (range 2000)))",
            "(map #(vector (count %) (apply + (vals %)) (count (assoc % :k 1))) (take-nth 77 x))",
            2_000_000,
        ),
    ],
)
def test_shared_and_deep_values_stay_small(program, question, most_characters):
    limits = Limits(compute_ms=60_000)
    session = Session(limits=limits)
    session.run(program)
    saved = session.save()
    assert len(saved) < most_characters
    assert answer(Session.load(saved, limits=limits), question) == answer(session, question)
    assert not answer(session, question).startswith("error")


_LEAVES = [
    *[
        "nil",
        "true",
        "0",
        "-7",
        "1.0",
        "-0.0",
        "##Inf",
        "1.50M",
        "9007199254740993",
        ":a",
        ":a-b",
        "'b",
        "inc",
        "tool/t",
        '#"a+"',
        "Month/MAY",
    ],
    *['""', '"é\\n\\"😀"', f'"{"long " * 9}"', "(range 40)", '(LocalDate/parse "2024-02-29")'],
]
# Each makes a value from two others, and `open-up` finds those in it again.
_MAKERS = [
    "[{0} {1}]",
    "(hash-map {0} {1})",
    "(hash-set {0} {1})",
    "(conj (vec (range 40)) {0} {1})",
    "(assoc (zipmap (range 40) (range 40)) {0} {1})",
    "(conj PersistentQueue/EMPTY {0} {1})",
    "(atom [{0} {1}])",
    "(let [a {0} b {1}] (delay [b a]))",
    "(let [a {0} b {1}] (fn [] [a b]))",
    "(let [a {0} b {1}] (fn ([] a) ([x] b)))",
    "(let [[a b] [{0} {1}]] (letfn [(p [] (q)) (q [] [b a])] p))",
    "(let [a {0}] (cond->> {1} true (vector a) true (fn [])))",
    "(partial vector {0} {1})",
    "(comp (fnil vector {0}) (constantly {1}))",
    "(let [a {0} b {1}] (atom (map #(vector % a b) (range))))",
    "(let [a {0} b {1}] (atom (for [i (range) x [a b] :when (odd? i)] x)))",
    "(atom (interleave (cycle [{0} 1]) (repeat {1})))",
    '(ex-info "e" {{:a {0} :b {1}}})',
]
_OPEN_UP = """(defn open-up [x]
  (cond (or (= x inc) (= x tool/t)) (= x inc)
        (fn? x) [:fn (open-up (x))]
        (map? x) (mapv open-up (seq x))
        (coll? x) (mapv open-up (take 45 x))
        (ex-data x) (open-up (ex-data x))
        :else (let [held (try [@x] (catch Exception _ nil))]
                (cond (not held) (pr-str x)
                      (coll? (held 0)) (mapv open-up (take 2 (held 0)))))))"""


@pytest.mark.parametrize("seed", range(60))
def test_random_sessions_survive(seed):
    chance = random.Random(seed)
    session = Session(tools={"t": lambda: 1}, limits=Limits(compute_ms=60_000))
    session.run(_OPEN_UP)
    names = []
    for number in range(6):
        parts = [chance.choice(names if names and chance.random() < 0.5 else _LEAVES) for _ in range(2)]
        session.run(f"(def v{number} {chance.choice(_MAKERS).format(*parts)})")
        names.append(f"v{number}")
        if chance.random() < 0.3:  # which reads some of what is lazy
            session.run(f"(open-up {chance.choice(names)})")
    saved = session.save()
    assert json.loads(saved)["version"] == 1
    later = Session.load(saved, tools={"t": lambda: 1}, limits=session.limits)
    listed = " ".join(names)
    for question in ["*1", f"(open-up [{listed}])", f"(for [a [{listed}] b [{listed}]] (= a b))"]:
        assert later.run(question).text == session.run(question).text
