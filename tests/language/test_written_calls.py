"""A program whose calls are plainly sound is not surveyed, and no verdict depends on that."""

import random
from collections import Counter
from typing import Any, TypedDict
from unittest.mock import patch

import ptclisp
from ptclisp.compiler import arities
from ptclisp.compiler.tool_calls import WrittenCalls


class Row(TypedDict):
    id: int


def loose(id=None, tag=None):
    return {"id": 1}


def strict(id: int, tag: str = "") -> dict[str, Any] | None:
    return {"id": 1}


def listed(id: int = 0, tag: list[str] | None = None) -> list[dict]:
    return [{"id": 1}]


def described(id: int = 0) -> dict[str, Row]:
    return {"id": {"id": 1}}


TOOLS = [loose, strict, listed, described]
VALUES = ["1", "2", '"a"', "nil", "x", "y", "d", '["a"]', "[x]", "(not 1)", "(inc 1)", "(:id y)", "{:id x}"]
VALUES += ['(if true "a" 1)', '(or nil "a")', '(do "a")', '(let [z "a"] z)', '(first ["a"])', "data/n"]
USES = ["{}", "(:id {})", "(:nope (:id {}))", "(map :nope {})", "(if false {} 1)", "((fn [x] {}) 1)"]
USES += ["(mapv (fn [y] {}) [1])", "(loop [x nil] {})", "(try {} (catch Exception e 1))"]


def random_call(rng):
    name = f"tool/{rng.choice(TOOLS).__name__}"
    keys = rng.choice([[], [":id"], [":id"], [":id"], [":id", ":tag"], [":nope"], ['"id"']])
    pairs = " ".join(f"{key} {rng.choice(VALUES)}" for key in keys)
    return rng.choice(
        [
            *[f"({name} {{{pairs}}})"] * 8,
            f"({name} {pairs})",
            f"({name} {rng.choice(VALUES)})",
            f"(let [f {name}] (f {{{pairs}}}))",
            f"(let [q {{{pairs}}}] ({name} q))",
            f"(cond-> {{:id 1}} true (do {{{pairs}}}) true {name})",
        ]
    )


def outcome(source):
    try:
        return ptclisp.run(source, tools=TOOLS, data={"n": 1}).value
    except ptclisp.LispError as error:
        return str(error), len(error.tool_calls)


def test_the_verdict_is_that_of_a_survey():
    rng = random.Random(7)
    skipped = Counter()
    are_sound = WrittenCalls.are_sound

    def counting(calls, contracts):
        verdict = are_sound(calls, contracts)
        skipped[verdict] += 1
        return verdict

    for _ in range(1500):
        d, x, y = (rng.choice(["1", '"a"', "nil", "(inc 1)", "{:id 1}", "(do 1)"]) for _ in range(3))
        body = rng.choice(USES).replace("{}", random_call(rng))
        source = f"(def d {d}) (tool/loose) (let [x {x} y {y}] {body})"
        with patch.object(WrittenCalls, "are_sound", lambda *_: False):
            surveyed = outcome(source)
        with patch.object(WrittenCalls, "are_sound", counting):
            assert outcome(source) == surveyed, source
    assert min(skipped[True], skipped[False]) > 200


FUNCTIONS = ["(fn [a] a)", "(fn [a b] n)", "(fn ([] 0) ([a] a))", "inc", ":k", "5", "{:k n}", "data/n"]
FUNCTIONS += ["(let [m 1] (fn [a] m))", "(do 1 5)", "(or nil inc)", "((fn [] 5))", "(tool/loose)", "(not 1)"]
FUNCTIONS += ["(fn g [a] (if a 1 (g)))", "(fn g [a] (if a 1 (g 1)))"]
SETTINGS = ["(let [f FN] CALL)", "(do (def f FN) CALL)", "(let [f FN] ((fn [] CALL)))"]
SETTINGS += ["(letfn [(f [a] a) (h [] CALL)] (h))", "(letfn [(h [] CALL) (f [a b] n)] (h))"]
SETTINGS += ["(letfn [(f ([] 0) ([a] a))] CALL)", "((fn f [a] (if a 1 CALL)) nil)"]
CALLS = ["(f)", "(f 1)", "(f 1 2)", "(f 1 2 3)", "(mapv f [1])", "(reduce f 0 [1])"]


def test_a_call_is_cleared_only_if_a_survey_would_clear_it():
    rng = random.Random(8)
    for _ in range(600):
        body = rng.choice(SETTINGS).replace("FN", rng.choice(FUNCTIONS)).replace("CALL", rng.choice(CALLS))
        source = f"(let [n (tool/loose)] {body})"
        with patch.object(arities, "_may_refuse", lambda *_: True):
            surveyed = outcome(source)
        assert outcome(source) == surveyed, source
