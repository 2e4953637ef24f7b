"""Atoms across programs, runs and `pmap` items. What they do within one program is in cases/atoms.clj."""

import threading
import time

import pytest

import ptclisp
from ptclisp.engine import Component, Program, compile_bundle, evaluate

SMALL = ptclisp.Limits(timeout_ms=20_000, memory_bytes=2_000_000)


@pytest.mark.parametrize("ending", ["(fail 1)", "(/ 1 0)", "(vec (range 1e9))", "(range)"])
def test_changes_are_kept_or_dropped_with_the_definitions(ending):
    session = ptclisp.Session(limits=SMALL)
    session.run("(def a (atom (vec (range 50)))) (def t (transient [])) (def d (delay (count @a)))")
    session.run("(swap! a conj :kept) (conj! t 1) nil")
    with pytest.raises(ptclisp.LispError):
        session.run(f"(swap! a assoc 0 :lost 51 :lost) (conj! t 2) @d {ending}")
    assert session.run("[(first @a) (last @a) (persistent! t) (realized? d)]").value == [
        0,
        "kept",
        [1],
        False,
    ]


def test_each_run_of_a_compiled_program_has_its_own_atoms():
    program = ptclisp.compile("(defonce n (atom 0)) (swap! n inc)")
    assert [program.run().value, program.run().value] == [1, 1]


def test_a_components_atom_starts_afresh_in_each_run_and_lasts_through_a_session():
    bundle = compile_bundle([Component("ids", "(ns ids) (def n (atom 0)) (defn next-id [] (swap! n inc))")])
    program = Program("(ids/next-id)", bundle=bundle)
    first = evaluate(program)
    first.state.sizes()
    assert [first.value, evaluate(program, state=first.state).value, evaluate(program).value] == [1, 2, 1]


def test_a_constant_cannot_change_the_atom_of_another():
    with pytest.raises(ptclisp.LispError, match="cannot change the atom"):
        compile_bundle([Component("ids", "(ns ids) (def n (atom 0)) (def one (swap! n inc))")])


@pytest.mark.parametrize("is_older", [False, True])
def test_what_an_atom_holds_counts_towards_memory(is_older):
    session = ptclisp.Session(limits=SMALL)
    define = "(def a (atom []))"
    session.run(define)
    with pytest.raises(ptclisp.LispError, match="memory_exceeded"):
        session.run(f"{'' if is_older else define} (dotimes [i 400] (swap! a conj (vec (range 1000 2000))))")


def test_what_programs_leave_in_an_atom_adds_up_until_it_is_dropped():
    session = ptclisp.Session(limits=SMALL)
    fill = "(swap! a conj (vec (range 1000 9000))) nil"
    for _ in range(20):
        session.run("(def a (atom []))")
        session.run(f"(swap! a conj a) {fill}")
    with pytest.raises(ptclisp.LispError, match="memory_exceeded"):
        for _ in range(20):
            session.run(fill)


def test_the_size_of_a_state_follows_its_atoms():
    def after(source, state):
        return evaluate(Program(source, defined=state.definitions), state=state).state

    made = evaluate(Program("(def a (atom (atom nil)))")).state
    filled = after("(reset! @a (vec (range 1000 9000))) nil", made)
    assert made.sizes()[0] < 1000 < 200_000 < filled.sizes()[0]
    assert after("(def a nil)", filled).sizes()[0] < 1000


def later_items_first(i):
    time.sleep((9 - i % 10) * 0.002)
    return i


@pytest.mark.parametrize(
    "body",
    [
        "(swap! a conj (tool/slow {:i i}))",
        "(swap! a (fn [v] (conj v (tool/slow {:i i}))))",
        "(let [v @a] (reset! a (conj v (tool/slow {:i i}))))",
        "(doall (MAP (fn [j] (swap! a conj (tool/slow {:i (+ (* 10 i) j)}))) (range 3)))",
        "(swap! a conj [i @once])",
    ],
)
def test_pmap_changes_an_atom_as_map_does(body):
    program = (
        f"(def a (atom [])) (def once (delay (tool/slow {{:i 0}}))) [(MAP (fn [i] {body}) (range 5)) @a]"
    )
    results = [
        ptclisp.run(program.replace("MAP", name), tools={"slow": later_items_first})
        for name in ("map", "pmap")
    ]
    in_turn, side_by_side = [(result.value, len(result.tool_calls)) for result in results]
    assert side_by_side == in_turn


def test_calls_overlap_beside_an_items_own_atom_and_before_a_shared_one():
    together = threading.Barrier(4, timeout=10)
    program = """(def total (atom 0))
      (pmap (fn [i] (let [own (atom i)] (swap! own inc) (tool/meet) (swap! total + @own))) (range 4))"""
    assert ptclisp.run(program, tools={"meet": together.wait}).value == [1, 3, 6, 10]


def test_items_that_share_a_lazy_sequence_which_changes_an_atom_do_not_wait_for_each_other():
    second_began = threading.Event()
    tools = {"began": second_began.set, "hold": lambda: second_began.wait(10)}
    program = """(def n (atom 0))
      (def ids (map (fn [_] (tool/began) (swap! n inc)) (range)))
      (pcalls #(do (tool/hold) (first ids)) #(first ids))"""
    assert ptclisp.run(program, tools=tools, limits=SMALL).value == [1, 1]
