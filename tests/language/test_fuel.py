"""Memory is measured when enough fuel has been spent, so whatever allocates must spend fuel to match."""

import sys

import pytest
from engines import engine

import ptclisp
from ptclisp.engine import Program, Runtime, evaluate

TURNS = 200
WIDE_MAP = "{" + " ".join(f":k{index} i" for index in range(60)) + "}"


def paid_bytes(body, name):
    """What a loop of this body is reckoned to have allocated, and the value of its last turn."""
    rt = Runtime(ptclisp.Limits())
    source = f"(let [v (vec (range 31)) m (zipmap (range 15) v)] (last (for [i (range {TURNS})] {body})))"
    with engine(name):
        value = evaluate(Program(source), runtime=rt).value
    return rt.allocated(), value


@pytest.mark.parametrize("name", ["warm", "hot"])
@pytest.mark.parametrize(
    "body",
    [
        WIDE_MAP,
        "(butlast v)",
        "(pop v)",
        "(update m 0 inc)",
        "(assoc m 0 i 1 i)",
        "(merge m {0 i})",
        "(rest v)",
        "(next v)",
        "(drop 1 v)",
        "(take 30 v)",
        "(nthnext v 1)",
        "(assoc m 0 i)",
    ],
)
def test_hot_code_pays_for_the_larger_values_that_it_makes_inline(body, name):
    paid, value = paid_bytes(body, name)
    paid_for_nothing, _ = paid_bytes("i", name)
    assert (paid - paid_for_nothing) / TURNS >= sys.getsizeof(value) / 2


@pytest.mark.parametrize(
    "program",
    [
        '(let [a (atom "")] (dotimes [i SIZE] (swap! a str "line " i)))',
        '(let [a (atom "")] (dotimes [i SIZE] (reset! a (str @a "line " (inc i)))))',
        '(reduce (fn [m i] (update m :out str "line " i)) {:out ""} (range SIZE))',
        "(loop [s (set (range SIZE))] (if-let [xs (seq s)] (recur (disj s (first xs))) s))",
        "(loop [s (set (range SIZE))] (if-let [[x] (seq s)] (recur (disj s x)) s))",
        "(loop [m (zipmap (range SIZE) (range))] (when-let [[k] (keys m)] (when k (recur (dissoc m k)))))",
        "(loop [v (vec (range SIZE))] (when (seq v) (map + v [1 2 3]) (recur (rest v))))",
        # The function is hot for integers, and then gets floats.
        """(let [f (fn [s x] (str s "line " (* x 2)))]
             (dotimes [_ 3] (reduce f "" (range 600)))
             (reduce f "" (map #(+ % 0.5) (range (* 4 SIZE)))))""",
    ],
)
def test_fuel_grows_in_proportion_to_the_steps(program):
    def paid(size):
        rt = Runtime(ptclisp.Limits(memory_bytes=1 << 40))
        evaluate(Program(program.replace("SIZE", str(size))), runtime=rt)
        return rt.allocated()

    assert paid(4000) < 6 * paid(1000)
