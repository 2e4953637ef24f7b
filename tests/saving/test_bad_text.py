"""A saved state is untrusted: whatever it says, loading gives a session or a clear error."""

import json
import random

import pytest
from saved_values import CASES, TOOLS, after

from ptclisp import Limits, LispError, Session


def text_of(*entries, **changes):
    document = json.loads(Session().save()) | {"definitions": {"x": [len(entries) - 1]}, "values": entries}
    return json.dumps(document | changes)


def refusal(text, **keywords):
    with pytest.raises(LispError) as caught:
        Session.load(text, **keywords)
    return f"{caught.value.reason}: {caught.value.message}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("session.json", "not JSON at line 1, column 1. Check that it is whole, and is no file's name"),
        (text_of(["vector"])[:-5], "it is not JSON at line 1"),
        (b"\xff", "it is not one"),
        ("[" * 100_000, "it is not one"),
        (text_of(version=2), "its version is 2, and this release reads 1. Upgrade ptclisp"),
        (text_of(history=None), "its history field is missing"),
        (text_of(["teapot"]), "entry 0 is of no known kind"),
        (text_of(["vector", [0]]), "entry 0 (vector) refers to no earlier entry"),
        (text_of(["vector", {"a": 1}]), "entry 0 (vector) refers to no earlier entry"),
        (text_of(["map", 1]), "entry 0 (map) has a key with no value"),
        (text_of(["regex", "("]), "entry 0 (regex) is refused"),
        (text_of(["builtin", "__import__"]), "names '__import__', which the language does not have"),
        (text_of(["builtin", "inc"], ["combined", "apply", [0], 1]), "names no function that combines"),
        (text_of(["java", "Math/addExact", 1, 2]), "makes no Java object"),
        (text_of(["source", "a", "1"]), "one of its definitions or results has a part of the wrong kind"),
        (text_of(["source", "a", "1"], ["atom", [0]]), "entry 1 (atom) has a part of the wrong kind"),
        (text_of(["caught", "approval_required", "", "", None, None, 0, None]), "no program can catch"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_refusal_names_the_place_and_the_cause(text, said):
    assert refusal(text).startswith("invalid_saved_state: The saved state cannot be loaded: ")
    assert said in refusal(text)


def test_a_file_that_an_editor_has_touched_loads():
    pretty = json.dumps(json.loads(after(['(defn f [] "é")']).save()), indent=2, ensure_ascii=False)
    text = "\ufeff" + pretty.replace("\n", "\r\n")
    assert [Session.load(given).run("(f)").value for given in (text, text.encode())] == ["é", "é"]


def test_loading_keeps_to_the_limits():
    small = Limits(memory_bytes=100_000)
    assert "Raise memory_bytes" in refusal(after(["(def x (range 10000))"]).save(), limits=small)
    assert "Raise memory_bytes" in refusal("[" + "[]," * 20_000, limits=small)
    doubling = [["vector", 1], *(["vector", [number], [number]] for number in range(60))]
    as_a_key = text_of(*doubling, ["map", [60], 1])
    assert refusal(as_a_key, limits=small).startswith("memory_exceeded")
    forms = [["list-form", [0], 0, [number], [number]] for number in range(1, 60)]
    assert "longer than a program may be" in refusal(
        text_of(["source", "a", ""], ["list-form", [0], 0], *forms)
    )


def test_a_value_with_no_saved_form_is_named():
    session = after(["(def steps (atom nil)) (into [] (fn [given] (reset! steps given)) [])"])
    with pytest.raises(LispError, match=r"steps holds .* Drop it with \(def steps nil\)"):
        session.save()


@pytest.mark.parametrize("seed", range(len(CASES)))
def test_a_damaged_state_is_refused_or_works(seed):
    chance = random.Random(seed)
    case = CASES[seed]
    saved = after(case.programs).save()
    limits = Limits(compute_ms=200, memory_bytes=10_000_000)
    for _ in range(25):
        document = json.loads(saved)
        entries = document["values"] or [document["history"]]
        entry = chance.choice(entries)
        other = chance.choice(entries)
        choices = [None, True, -1, 10**9, 0.5, "", "map", [chance.randrange(len(entries))], *other]
        position = chance.randrange(len(entry) + 1)
        entry[position : position + chance.randrange(2)] = chance.choices(choices, k=chance.randrange(2))
        try:
            session = Session.load(json.dumps(document), tools=TOOLS, limits=limits)
        except LispError as error:
            assert error.reason == "invalid_saved_state"
            continue
        try:
            assert "object at 0x" not in session.run(case.question).text
        except LispError as error:
            assert error.reason != "internal_error", error
