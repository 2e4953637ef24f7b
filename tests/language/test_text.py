"""Text counts in code points, as Python's own strings do."""

import random

import pytest

import ptclisp
from ptclisp import Limits

ALPHABET = ["a", "b", "=", "é", "e\u0301", "\r\n", "\n", "👍", "🏽", "\u200d", "語", "🇩🇪"]


def missing_as_nil(position):
    return None if position < 0 else position


CASES = {
    "(count s)": lambda s, part, i: len(s),
    "(.length s)": lambda s, part, i: len(s),
    "(vec s)": lambda s, part, i: list(s),
    "(reverse s)": lambda s, part, i: list(s[::-1]),
    "(str/reverse s)": lambda s, part, i: s[::-1],
    "[(first s) (last s)]": lambda s, part, i: [s[0], s[-1]],
    "[(nth s i) (get s i)]": lambda s, part, i: [s[i], s[i]],
    "(take i s)": lambda s, part, i: list(s[:i]),
    "(let [[a & more] s] [a (vec more)])": lambda s, part, i: [s[0], list(s[1:])],
    "[(subs s i) (subs s 0 i)]": lambda s, part, i: [s[i:], s[:i]],
    "[(.substring s i) (.substring s 0 i)]": lambda s, part, i: [s[i:], s[:i]],
    "(str/index-of s part i)": lambda s, part, i: missing_as_nil(s.find(part, i)),
    "(str/last-index-of s part i)": lambda s, part, i: missing_as_nil(s.rfind(part, 0, i + len(part))),
    "[(.indexOf s part i) (.lastIndexOf s part)]": lambda s, part, i: [s.find(part, i), s.rfind(part)],
    "(.startsWith s part i)": lambda s, part, i: s.startswith(part, i),
    '(format "%9s|%-9.2s|" s s)': lambda s, part, i: f"{s:>9}|{s:<9.2}|",
    '(str/split s #"")': lambda s, part, i: list(s),
    "(char? part)": lambda s, part, i: len(part) == 1,
    "(map int s)": lambda s, part, i: list(map(ord, s)),
}


@pytest.mark.parametrize("call", CASES)
def test_text_agrees_with_python_in_cold_and_hot_code(call):
    rng = random.Random(call)
    rows = []
    for _ in range(400):
        text = "".join(rng.choices(ALPHABET, k=rng.choice([1, 3, 8, 30, 150])))
        part = "".join(rng.choices(ALPHABET, k=rng.randrange(3)))
        rows.append([text, part, rng.randrange(len(text))])
    program = f"(mapv (fn [[s part i]] {call}) data/rows)"
    result = ptclisp.run(program, data={"rows": rows}, limits=Limits(timeout_ms=60_000))
    assert result.value == [CASES[call](*row) for row in rows]


@pytest.mark.parametrize(
    ("program", "value"),
    [
        (r"[\👍 (count (str \👍)) (= \👍 (first " + '"👍🏽"))]', ["👍", 1, True]),
        (r'(count (filter #(= % \newline) "a\r\nb\r\n"))', 2),
        (r'(re-seq #"\X" "e\u0301\r\n👍🏽🇩🇪")', ["e\u0301", "\r\n", "👍🏽", "🇩🇪"]),
        # After an empty match the search moves on by one character, as in Java.
        ('(re-seq #"|ab" "ab")', ["", "", ""]),
        ('(str/replace "aa" #"a*?" "-")', "-a-a-"),
        (r'(re-seq #"\G\d*" "12a34")', ["12", ""]),
    ],
)
def test_characters_and_matches(program, value):
    assert ptclisp.run(program).value == value


@pytest.mark.parametrize("letter", ["e", "é"])
def test_an_accent_takes_no_more_memory(letter):
    text = letter + "x" * 4_000_000
    program = '(let [s (str data/text "!")] [(subs s 0 2) (count (str/replace s "!" "?")) (.length s)])'
    result = ptclisp.run(program, data={"text": text}, limits=Limits(memory_bytes=10_000_000))
    assert result.value == [letter + "x", 4_000_002, 4_000_002]


@pytest.mark.parametrize(
    "scan",
    [
        '(loop [at 0 n 0] (if-let [i (str/index-of s "\\n" at)] (recur (inc i) (inc n)) n))',
        '(loop [at (count s) n 0] (if-let [i (str/last-index-of s "\\n" at)] (recur (dec i) (inc n)) n))',
        '(loop [at 0 n 0] (let [i (.indexOf s "\\n" at)] (if (neg? i) n (recur (inc i) (inc n)))))',
    ],
)
def test_a_long_text_is_scanned_under_the_default_limits(scan):
    text = "👍🏽 é,1\r\n" * 20_000
    assert ptclisp.run(f"(let [s data/text] {scan})", data={"text": text}).value == 20_000
