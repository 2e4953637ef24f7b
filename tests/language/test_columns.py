"""A function that works on a whole column gives what calling it on each item does, effects and errors too."""

import random

import pytest
from engines import engine

import ptclisp

NUMBERS = ["0", "1", "2", "-3", "1.0", "0.5", "-0.0", "##NaN", "2M", "4611686018427387904"]
WORDS = ['"a"', '"b"', '""', "nil", ":a", "true"]
ROWS = ['{:a 1 :b "x"}', '{"a" 2 "b" "y"}', '{:a 3 "a" 4}', "{}", '{"x_y" 1 :a 0}', '{:x_y 2 "x_y" 3}']
ROWS += ['{"x-y" 5 :x_y 1}', "{:x-y 7 :a 1.5}", "nil"]
PRINTS_WHEN_READ = "(map #(do (println %) %) (take-while #(< % 2) (range)))"
VECTORS = ["[1 2]", "[2 1]", '["a" 1]', "[nil 1]", "[1 true]", "[1 1]", "[]", PRINTS_WHEN_READ]
POOLS = [NUMBERS, NUMBERS[:4], NUMBERS[:7], ["-0.0"], WORDS[:3], WORDS, ROWS[:3], ROWS[:-1], ROWS]
POOLS += [VECTORS[:2], VECTORS[:6], VECTORS, NUMBERS + WORDS + ROWS + VECTORS]

FUNCTIONS = [":a", ":a", ":b", ":x-y", "first", "second", "count", "-", "inc", "str", "identity", "nil?"]
FUNCTIONS += ['#{1 "a" nil 2.0}', '{1 2 "a" 3 :b 4}', '(conj (set (range 40)) "a")', "(fn [x] (println x) x)"]
OF_ONE = ["map", "mapv", "filter", "remove", "keep", "mapcat", "sort-by", "group-by", "distinct-by"]
OF_ONE += ["sum-by", "max-by", "min-by", "apply max-key", "apply min-key"]


def some_items(rng):
    pool = rng.choice(POOLS)
    items = "[" + " ".join(rng.choices(pool, k=rng.choice([0, 1, 2, 5, 9, 45]))) + "]"
    return f"(take 1100 (cycle {items}))" if rng.random() < 0.03 else items


def some_function(rng, depth=0):
    if depth == 2 or rng.random() < 0.5:
        return rng.choice(FUNCTIONS)
    parts = [some_function(rng, depth + 1) for _ in range(rng.randint(1, 3))]
    return f"({rng.choice(['comp', 'juxt'])} {' '.join(parts)})"


def outcome(program):
    """Its value or its error, and what it printed before either."""
    result = ptclisp.run(f"(try (pr-str {program}) (catch Exception e (ex-message e)))")
    return result.value, result.prints


@pytest.mark.parametrize("name", ["cold", "hot"])
def test_a_function_of_one_agrees_with_a_call_for_each_item(name):
    for rng in map(random.Random, range(500 if name == "cold" else 100)):
        program = f"(let [f {some_function(rng)} g (partial f)] ({rng.choice(OF_ONE)} F {some_items(rng)}))"
        with engine(name):
            assert outcome(program.replace(" F ", " f ")) == outcome(program.replace(" F ", " g ")), program


def test_a_builtin_of_two_agrees_with_a_call_for_each_item():
    for rng in map(random.Random, range(500)):
        f = rng.choice(["+", "+", "-", "*", "max", "min", "=", "get", "vector", "concat"])
        call = rng.choice(
            ["reduce F", "reduce F 1", "reduce F 0.5", "map-indexed F", f"map F {some_items(rng)}"]
        )
        program = f"({call} {some_items(rng)})"
        general = f"(partial {f})"
        assert outcome(program.replace("F", f, 1)) == outcome(program.replace("F", general, 1)), program


def test_apply_agrees_with_the_call():
    for rng in map(random.Random, range(300)):
        f = rng.choice(["+", "max", "min", "str"])
        items = some_items(rng)
        assert outcome(f"(apply {f} {items})") == outcome(f"(apply (partial {f}) {items})"), (f, items)


def test_memoize_tells_apart_what_its_function_can():
    program = """(let [f (memoize (fn [& xs] (println xs) (pr-str xs)))]
                   [(f 1) (f 1.0) (f true) (f [1]) (f "a") (f :a) (f 1 2) (f [1 2]) (f) (f 1) (f [1 2])])"""
    result = ptclisp.run(program)
    assert len(set(result.value)) == len(result.prints) == 9


def test_shortcuts_of_sequences_agree_with_their_builtins():
    colls = [
        "nil",
        "[]",
        "[1]",
        "[[1] 2 3]",
        "[[]]",
        '""',
        '"ab"',
        "#{}",
        "#{2 1}",
        "{:b 1 :a 2}",
        "(range 40)",
    ]
    calls = ["(first C)", "(second C)", "(last C)", "(peek C)", "(ffirst C)", "(count C)", "(empty? C)"]
    calls += ["(reverse C)", "(nth C N)", "(nth C N :d)", "(subvec C N N)", "(range N N)", "(range N)"]
    calls += ["(concat C C)", "(into C C)", "(conj C N)"]
    for rng in map(random.Random, range(600)):
        words = rng.choice(calls).replace(")", " )").split()
        choices = {"C": colls, "N": ["-1", "0", "1", "2", "5", "45"]}
        program = " ".join(rng.choice(choices.get(word, [word])) for word in words)
        quick = outcome(program)
        with engine("plain"):
            assert outcome(program) == quick, program


def test_a_key_is_not_searched_for_in_a_row_that_is_a_vector():
    """Each such search would read the whole vector, and pass the time limit with no look at the clock."""
    program = """
    (let [long (reverse (cons :a (range 1000000)))]
      (frequencies (map :a (mapv #(if (zero? %) {"a" 1} long) (range 1000)))))"""
    limits = ptclisp.Limits(timeout_ms=3_000, memory_bytes=200_000_000)
    assert ptclisp.run(program, limits=limits).value == {1: 1, None: 999}


def test_joining_more_than_fits_is_refused_before_it_is_made():
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run("(count (apply concat (repeat 100000 (range 100000))))")
    assert caught.value.reason == "memory_exceeded"
