"""Whatever the text, a run ends in a value or a LispError, and hot code agrees with cold.

Set PTC_FUZZ_SECONDS to go on with fresh seeds for that long.
"""

import os
import random
import re
import time

from random_programs import NAMES, call, edits, mangled, typed, wild

import ptclisp
from ptclisp.library.declare import BUILTINS

LIMITS = ptclisp.Limits(timeout_ms=2_000, memory_bytes=4_000_000)
DATA = {"rows": [{"a": 1, "a_b": "x"}, {"a": None}]}
TOOLS = {"echo": lambda **arguments: arguments}
PYTHON_SPELLING = re.compile(r"Traceback|NoneType|<class|object at 0x|\b[A-Z][a-z]+Error\b")


def rounds(count):
    yield from map(random.Random, range(count))
    end = time.monotonic() + float(os.environ.get("PTC_FUZZ_SECONDS", 0))
    while time.monotonic() < end:
        yield random.Random()


def outcome(program):
    try:
        result = ptclisp.run(program, data=DATA, tools=TOOLS, limits=LIMITS)
    except ptclisp.LispError as error:
        assert error.reason != "internal_error", (program, error.__cause__)
        assert not PYTHON_SPELLING.search(error.report()), program
        return "error", error.reason
    return "value", result.text


def test_any_text_gives_a_value_or_a_lisp_error():
    kinds = set()
    for rng in rounds(4000):
        program = wild(rng)
        kinds.add(outcome(program if rng.random() < 0.8 else mangled(rng, program))[0])
    assert kinds == {"value", "error"}


def assert_same_when_hot(bindings, body):
    """A loop over 400 items is generated as Python before its first turn."""
    cold = outcome(f"(let [{bindings}] (return {body}))")
    hot = outcome(f"(doseq [turn (range 400)] (let [{bindings}] (return {body})))")
    assert cold == hot or {cold[1], hot[1]} & {"timeout", "memory_exceeded"}, (bindings, body)


def test_builtins_agree_with_their_shortcuts():
    quick = [name for name in NAMES if name in BUILTINS and BUILTINS[name].fast]
    for rng in rounds(5000):
        name, (values, arguments) = rng.choice(quick), call(rng)
        bindings = "a {} b {} c {}".format(*values)
        assert_same_when_hot(bindings, f"({name} {' '.join(arguments)})")


def test_programs_agree_when_hot():
    for rng in rounds(600):
        assert_same_when_hot("", typed(rng))


def test_a_function_written_in_place_does_what_a_named_one_does():
    builtins = ["map", "filter", "remove", "keep", "mapcat", "sort-by", "group-by", "sum-by", "distinct-by"]
    functions = ["#(do %)", "#(:a %)", "#(inc %)", "#(vector % %)", "(fn [[a b]] b)", "(fn [{:keys [a]}] a)", "(fn [x])",
                 "(fn [x] (if (and (int? x) (< 0 x 5)) (recur (inc x)) x))"]  # fmt: skip
    for rng in rounds(600):
        name, function, items = rng.choice(builtins), rng.choice(functions), call(rng)[0][0]
        named = outcome(f"(let [f {function} items {items}] ({name} f items))")
        assert outcome(f"(let [items {items}] ({name} {function} items))") == named
        assert_same_when_hot(f"items {items}", f"({name} {function} items)")


def test_code_too_deep_to_generate_still_runs_when_hot():
    assert_same_when_hot("m {:a 1}", f"(-> m {'(get-in [:a :b :c :d :e :f :g]) ' * 60})")


def test_changes_in_place_are_never_seen():
    for rng in rounds(200):
        assert_same_when_hot(*edits(rng))


def test_a_value_never_changes_once_it_is_held():
    """Random edits to collections, some of which are kept, against the same edits to copies."""
    changes = {
        "v": ["(conj v i)", "(assoc v (mod i (count v)) i)", "(cons i v)", "(conj (pop v) i)", "(conj (rest v) i)",
              "(into v [i i])", "(update v 0 inc)", "(-> v (conj i) (assoc 0 i))", "(conj v (count v))"],
        "m": ["(assoc m i i)", "(assoc m (mod i 50) i)", "(dissoc m (- i 3))", "(merge m {(- i) 1})",
              "(update m 1 (fnil inc 0))", "(let [n (assoc m i 0)] (assoc n -1 (get m i :none)))"],
        "s": ["(conj s i)", "(disj s (- i 2))", "(into s [(- i)])", "(conj (conj s i) (count s))"],
    }  # fmt: skip
    copies = {"v": "(mapv identity v)", "m": "(into {} (seq m))", "s": "(set (vec s))"}
    for rng in rounds(20):
        name = rng.choice("vms")
        cases = " ".join(f"{index} {rng.choice(changes[name])}" for index in range(3))
        step = f"(case (mod i {rng.choice([1, 3, 40])}) {cases} {rng.choice(changes[name])})"
        start, every = {"v": "[0]", "m": "{}", "s": "#{}"}[name], rng.choice([7, 90, 410])

        def program(value, keep, step=step, name=name, start=start, every=every):
            return f"""(loop [i 0 kept [] {name} {start}]
              (if (= i 700) [kept {name}]
                (recur (inc i) (if (zero? (mod i {every})) (conj kept {keep}) kept) (let [{name} {value}] {step}))))"""

        shared = ptclisp.run(program(name, name), limits=ptclisp.Limits(timeout_ms=60_000))
        # Each turn edits a copy that a definition still holds, so nothing is shared or changed in place.
        copied = program(f"(do (def held {copies[name]}) held)", copies[name])
        assert shared.value == ptclisp.run(copied, limits=ptclisp.Limits(timeout_ms=60_000)).value, step
