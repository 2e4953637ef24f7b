"""Whatever the text, a run ends in a value or a LispError, and hot, warm, cold and shortcut-free runs agree.

Set PTC_FUZZ_SECONDS to go on with fresh seeds for that long.
"""

import os
import random
import re
import time
from contextlib import suppress

import pytest
from engines import ENGINES, engine
from random_programs import NAMES, arguments_for, call, edits, mangled, typed, wild

import ptclisp
from ptclisp.compiler.program import Program
from ptclisp.library.declare import BUILTINS
from ptclisp.library.kinds import ANY, kinds_of
from ptclisp.library.shortcuts import NAMES as SHORTCUT_NAMES
from ptclisp.library.shortcuts import Operand, expand
from ptclisp.runtime.budgets import Runtime
from ptclisp.runtime.evaluation import evaluate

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
    # Only what stands in a function or a loop is ever generated.
    program = f"(doseq [turn [1 2]] (let [{bindings} outcome {body}] (when (= turn 2) (return outcome))))"
    assert_same_in_every_engine(program)


def assert_same_in_every_engine(program):
    outcomes = {}
    for name in ENGINES:
        with engine(name):
            outcomes[name] = outcome(program)
    met_limit = {detail for _, detail in outcomes.values()} & {"timeout", "memory_exceeded"}
    assert len(set(outcomes.values())) == 1 or met_limit, (program, outcomes)


QUICK = sorted({builtin.name for builtin in BUILTINS.values() if builtin.fast})


@pytest.mark.parametrize("name", QUICK)
def test_builtins_agree_with_their_shortcuts(name):
    """With arguments of the kinds that each shortcut needs, as locals and as constants, and then with any."""
    for rng in rounds(20):
        for shortcut in BUILTINS[name].fast:
            values = arguments_for(rng, shortcut)
            bindings = " ".join(f"{local} {value}" for local, value in zip("abcdefg", values))
            arguments = [rng.choice([local, value]) for local, value in zip("abcdefg", values)]
            assert_same_when_hot(bindings, f"({name} {' '.join(arguments)})")
        values, arguments = call(rng)
        assert_same_when_hot("a {} b {} c {}".format(*values), f"({name} {' '.join(arguments)})")


@pytest.mark.parametrize("name", QUICK)
def test_a_shortcut_gives_the_kinds_that_it_declares(name):
    for shortcut in BUILTINS[name].fast:
        if shortcut.in_place:
            continue
        variables = "abcdefg"[: len(shortcut.needs)]
        (branch,) = expand([shortcut], [Operand(variable) for variable in variables])
        code = compile(f"[{branch.result}] if {branch.condition or True} else []", name, "eval")
        given = []
        for rng in rounds(80):
            rt = Runtime(LIMITS)
            program = Program(f"[{' '.join(arguments_for(rng, shortcut))}]")
            arguments = evaluate(program, runtime=rt).value
            with suppress(ptclisp.LispError):  # from a function among the arguments
                given += eval(code, {**SHORTCUT_NAMES, "rt": rt, **dict(zip(variables, arguments))})
        assert given, f"nothing reached {shortcut}"
        assert [value for value in given if not kinds_of(value) <= shortcut.gives] == []


def test_a_builtin_gives_the_kinds_of_its_annotation():
    calls = [
        (name, count)
        for name in NAMES
        for count in (1, 2, 3)
        if name in BUILTINS and BUILTINS[name].gives(count) != ANY
    ]
    for rng in rounds(6000):
        name, count = rng.choice(calls)
        program = f"({name} {' '.join(wild(rng, 0) for _ in range(count))})"
        try:
            value = evaluate(Program(program), limits=LIMITS).value
        except ptclisp.LispError:
            continue
        assert kinds_of(value) <= BUILTINS[name].gives(count), program


def test_programs_agree_when_hot():
    for rng in rounds(600):
        assert_same_when_hot("", typed(rng))


STEADY_AT_FIRST = [
    "(if (< a 3) a (+ a b (- a 1)))",
    "(loop [i 0 x a] (if (< i 4) (recur (inc i) (+ x b)) [i x]))",
    "(loop [x a n 0] (if (and (< x 9) (< n 5)) (recur (if (= n 2) b (inc x)) (inc n)) x))",
    "(loop [x a n 0] (let [y (loop [i 0] (if (< i (count x)) (recur (inc i)) i))] (if (< n 2) (recur b (+ n 1)) y)))",
    "(if (< (count (str a)) 4) (recur (str a b 1) b) (count a))",
    "(mapv (fn [i] [(get a i) (count b)]) [0 1 :a])",
    "(reduce (fn [all i] (or (when (= i b) (reduced all)) (conj all (first a)))) [] [0 1 2])",
    "(for [x a y [b 1] :when (and x (not= x y))] (a 0))",
    "(let [f (fn [coll x] (conj coll x))] [(f (f a 1) b) a])",
]


@pytest.mark.parametrize("body", STEADY_AT_FIRST)
def test_hot_code_takes_other_types_than_it_was_written_for(body):
    values = [
        "0",
        "1",
        "7",
        "2.5",
        "1M",
        "4611686018427387904",
        "nil",
        '"ab"',
        "[1 2]",
        "{0 1}",
        "#{1}",
        ":a",
    ]
    for rng in rounds(25):
        usual = " ".join(rng.choices(values, k=2))
        pairs = [usual] * 4 + [" ".join(rng.choices(values, k=2)) for _ in range(8)] + [usual] * 3
        calls = " ".join(f"[{pair}]" for pair in pairs)
        assert_same_in_every_engine(
            f"(defn f [a b] {body}) (for [[a b] [{calls}]] (try (f a b) (catch Exception e (ex-message e))))"
        )


def test_a_function_written_in_place_does_what_a_named_one_does():
    builtins = ["map", "filter", "remove", "keep", "mapcat", "sort-by", "group-by", "sum-by", "distinct-by"]
    functions = ["#(do %)", "#(:a %)", "#(inc %)", "#(vector % %)", "(fn [[a b]] b)", "(fn [{:keys [a]}] a)", "(fn [x])",
                 "(fn [x] (if (and (int? x) (< 0 x 5)) (recur (inc x)) x))"]  # fmt: skip
    for rng in rounds(600):
        name, function, items = rng.choice(builtins), rng.choice(functions), call(rng)[0][0]
        named = outcome(f"(let [f {function} items {items}] ({name} f items))")
        assert outcome(f"(let [items {items}] ({name} {function} items))") == named
        assert_same_when_hot(f"items {items}", f"({name} {function} items)")


def test_loops_over_a_lazy_sequence_agree_when_hot():
    lazy = "(lazy-seq [0 1 2 3 4])"
    for rng in rounds(60):
        bindings, body = edits(rng)
        loop = rng.choice(
            ["(for [i {}] {})", "(for [i {} j [1 2]] {})", "(reduce (fn [a i] (first {1})) a {0})"]
        )
        assert_same_when_hot(bindings, f"[{loop.format(lazy, body)} a b]")


@pytest.mark.parametrize("width", [3, 4, 7, 13, 30])
def test_wide_forms_agree_when_hot(width):
    """Warm code splits a wide form into several pieces, and fetches its later operands in fewer ways."""
    for rng in rounds(10):
        operands = [
            rng.choice(["a", "b", "1", "nil", "(:k m)", "(:no-such m)", "(inc a)"]) for _ in range(width)
        ]
        listed = " ".join(operands)
        pairs = " ".join(f"x{index} {operand}" for index, operand in enumerate(operands))
        names = " ".join(f"x{index}" for index in range(width))
        forms = [
            f"[{listed}]",
            f"(and {listed})",
            f"(or b {listed})",
            f"(do {listed})",
            f"(cond {listed} {listed})",
            f"(let [{pairs}] (println a) [{names}])",
            "{" + pairs.replace("x", ":x") + "}",
            f"((fn [{names}] [{names}]) {listed})",
            f"(loop [n 0 {pairs}] (if (= n 2) [{names}] (recur (inc n) {' '.join(reversed(names.split()))})))",
        ]
        assert_same_when_hot('a 1 b false m {"k" 5}', f"[{' '.join(forms)}]")


def test_an_error_has_the_same_place_and_stack_when_hot():
    program = """(defn share [{:keys [total parts]}] (quot total parts))
      (defn walk [n] (if (< n 1) n (+ (walk (dec n)) (share {:total 9 :parts (- n 30)}))))
      (mapv (fn [n] (when (pos? n) [(walk n)])) (range 40))"""
    reports = set()
    for name in ENGINES[1:]:
        with engine(name), pytest.raises(ptclisp.LispError, match="divide by zero") as raised:
            ptclisp.run(program)
        reports.add(raised.value.report())
    assert len(reports) == 1


def test_a_function_that_calls_itself_by_name_follows_a_new_definition():
    program = """(defn f [n] (if (< n 1) n (do (when (= n 3) (def f (constantly :new))) (f (dec n)))))
      (def old f) [(f 2) (f 2) (f 9) (old 1)]"""
    for name in ENGINES:
        with engine(name):
            assert ptclisp.run(program).text == "[0 0 :new :new]"


@pytest.mark.parametrize(
    ("program", "wanted"),
    [
        ("(def v [1 2]) (mapv (fn [i] (conj (rest v) i)) [7 8 9])", "[[2 7] [2 8] [2 9]]"),
        ("(def v [1]) (loop [i 0 w []] (if (< i 3) (recur (inc i) v) [(conj w i) v]))", "[[1 3] [1]]"),
        ("(def n 1) (defn f [] n) (def a (mapv (fn [_] (f)) [1 2])) (def n 2) [a (f)]", "[[1 1] 2]"),
        ("(def n 1) (mapv (fn [i] (let [old n] (def n i) old)) [5 6 7])", "[1 5 6]"),
        ("(defn f [] (try n (catch Exception e 0))) (when false (f)) (def n 1) [(f) (f)]", "[1 1]"),
        ("(defn f [] (count [1])) (def a [(f) (f)]) (defn count [_] 9) [a (f)]", "[[1 1] 9]"),
        ("(defn size [t] (if (nil? t) 0 (+ 1 (size (:l t)) (size (:r t))))) (size {:l {:r {}} :r {}})", "4"),
        ("(defn f [n m] (if (< n 1) m (f (- n 1) (conj m n)))) [(f 3 []) (f 2.5 [])]", "[[3 2 1] [2.5 1.5]]"),
    ],
)
def test_a_definition_is_taken_for_a_constant_only_where_it_is_one(program, wanted):
    for name in ENGINES:
        with engine(name):
            assert ptclisp.run(program).text == wanted


@pytest.mark.parametrize("name", ENGINES)
def test_a_function_that_reads_a_name_before_its_definition_fails(name):
    with engine(name), pytest.raises(ptclisp.LispError, match="has no value yet"):
        ptclisp.run("(defn f [] n) (mapv (fn [_] (f)) [1 2]) (def n 1) (f)")


def test_a_path_that_is_written_out_does_what_a_computed_one_does():
    for rng in rounds(400):
        (coll, first, second), _ = call(rng)
        coll = rng.choice([coll, f"{{{first} {coll}}}", f"(hash-map {first} {{:a 1}})", f"[{coll}]"])
        step = rng.choice(["assoc-in m {} 1", "update-in m {} str", "update-in m {} (fnil conj []) 1"])
        bindings = f"m {coll} a {first} b {second}"
        computed = outcome(f"(let [{bindings}] ({step.format('(vector a b)')}))")
        assert outcome(f"(let [{bindings}] ({step.format('[a b]')}))") == computed, bindings


def test_fnil_of_a_builtin_does_what_it_does_for_a_function():
    for rng in rounds(1500):
        name = rng.choice(QUICK)
        (default, *others), arguments = call(rng)
        given = " ".join([rng.choice(["nil", default]), *others][: len(arguments)])
        wrapped = outcome(f"(let [f {name}] ((fnil #(apply f %&) {default}) {given}))")
        assert outcome(f"(let [f (identity (fnil {name} {default}))] (f {given}))") == wrapped, (name, given)


def test_a_loop_leaves_what_it_reads_from_outside_as_it_was():
    body = "[(loop [i 0] (if (< i 5) (recur (inc i)) (conj v i))) v]"
    assert_same_when_hot("v (mapv inc [1 2])", body)
    for name in ENGINES:
        with engine(name):
            assert ptclisp.run(f"(let [v (mapv inc [1 2])] {body})").value == [[2, 3, 5], [2, 3]]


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
