"""The quick ways through text, patterns, templates, JSON, CSV and trees give what the general ways do."""

import csv
import io
import json
import random

import pytest
from engines import engine

import ptclisp


def value_of(program, **data):
    return ptclisp.run(program, data=data).value


@pytest.mark.parametrize(
    "call",
    [
        '(re-find #"a," s)',
        '(re-find #"a*" s)',
        '(re-find #"(a)(1)?" s)',
        '(re-matches #"(.*)1" s)',
        '(str/replace s #"a" t)',
        '(str/replace s #"a+" t)',
        '(str/replace s #"a*" t)',
        '(str/split s #",")',
        '(str/split s #"," n)',
        "(str/index-of s t n)",
        "(str/last-index-of s t)",
        "[(str/capitalize s) (str/triml s) (str/trimr s) (str/blank? (not-empty s))]",
        "[(parse-double s) (parse-double t) (keyword (keyword t)) (char (+ 97 n))]",
    ],
)
def test_shortcuts_agree_with_their_builtins(call):
    rng = random.Random(call)

    def some_text(most):
        return "".join(rng.choices([*"aa1,,-. é", "$0", "\\a"], k=rng.randint(0, most)))

    rows = [[some_text(6), some_text(2), rng.randint(-2, 4)] for _ in range(400)]
    program = f"(for [[s t n] data/rows] {call})"
    with engine("plain"):
        wanted = value_of(program, rows=rows)
    for name in ("cold", "hot"):
        with engine(name):
            assert value_of(program, rows=rows) == wanted


def test_format_gives_for_usual_values_what_it_gives_for_others():
    rng = random.Random(0)
    cases = []
    for _ in range(1500):
        conversion = rng.choice(["s", "d", "f", ".0f", ".2f", ".13f"])
        flags = rng.choice(["", "-"] if conversion == "s" else ["", "-", "0", ",", "-,", "+", "+,"])
        before = rng.choice(["", "{a} ", "%% ", "%n", "%3%"])
        number = rng.choice([0, rng.randint(-9999, 9999), rng.randint(-(2**55), 2**55)])
        if conversion.endswith("f") and rng.random() < 0.7:
            number /= rng.choice([1, 8, 1000])
        cases.append([f"{before}%{flags}{rng.choice(['', '9'])}{conversion}|%%", number])
    quick, general = value_of(
        "(for [f [identity bigdec]] (for [[template x] data/cases] (format template (f x))))", cases=cases
    )
    assert quick == general


def some_json(rng, depth=2):
    roll = rng.random()
    if roll < 0.2 and depth:
        return f"[{','.join(some_json(rng, depth - 1) for _ in range(rng.randrange(4)))}]"
    if roll < 0.4 and depth:
        pairs = [f'"{rng.choice("ab")}": {some_json(rng, depth - 1)}' for _ in range(rng.randrange(4))]
        return f"{{{','.join(pairs)}}}"
    if roll < 0.7:
        return (
            f"{rng.choice(['', '-'])}{rng.randrange(10 ** rng.randint(1, 22))}{rng.choice(['', '.5', 'e-7'])}"
        )
    odd = r'-0 -0.0 1e999 1e-999 NaN 01 1. null true "é" "\ud83d" "\ud83d\ude00" "\u0000" "\x" [1,] 1E2'
    return rng.choice([*odd.split(), '"\t"', "\ufeff1", "\f1", ""])


def test_short_json_is_read_as_long_json_is():
    rng = random.Random(0)
    texts = [some_json(rng) for _ in range(600)]
    program = "(for [s data/texts] (pr-str (json/read-str (str s data/padding))))"
    assert value_of(program, texts=texts, padding="") == value_of(program, texts=texts, padding=" " * 50_000)


def test_a_string_prints_as_json_writes_it():
    rng = random.Random(0)
    texts = ["".join(rng.choices('an"\\\n\t\r é', k=rng.randrange(8))) for _ in range(200)]
    assert value_of("(map pr-str data/texts)", texts=texts) == [
        json.dumps(s, ensure_ascii=False) for s in texts
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_csv_is_read_whole_wherever_its_blocks_end(newline):
    rng = random.Random(0)
    cells = ["", "a", "é,", 'x"y', "1\r\n2", "\r", "\n"]
    rows = [["k", *rng.choices(cells, k=rng.randrange(3))] for _ in range(20_000)]
    out = io.StringIO()
    csv.writer(out, lineterminator=newline, quoting=csv.QUOTE_ALL).writerows(rows)
    assert value_of("(csv/read-csv data/text)", text=out.getvalue()) == rows


def test_walks_visit_the_parts_in_the_order_of_their_definitions():
    program = """
    (defn post [f x] (walk/walk #(post f %) f x))
    (defn pre [f x] (walk/walk #(pre f %) identity (f x)))
    (defn nodes [f x] (f x) (when (coll? x) (run! #(nodes f %) x)))
    (for [tree (map json/read-str data/texts)
          pair [[walk/postwalk post] [walk/prewalk pre] [#(run! %1 (tree-seq coll? seq %2)) nodes]]]
      (for [walker pair :let [seen (atom [])]]
        [(walker #(do (swap! seen conj %) (if (int? %) (inc %) %)) tree) @seen]))
    """
    rng = random.Random(0)
    for quick, written in value_of(program, texts=[some_json(rng, 5) for _ in range(300)]):
        assert quick == written
