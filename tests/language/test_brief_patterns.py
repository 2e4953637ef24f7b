"""A pattern gives the same answers on either engine, and only a brief search runs without a timeout."""

import random

import pytest

import ptclisp

ATOMS = [
    *"abAB1 -,.",
    *r"\d \w \s \S \W \. \n \x41 é \p{L} \p{Punct} \Qa.\E [ab] [^a] [a-c1] [\w-] [\d.] [^\s,] [a-z&&[^b]]".split(),
]
ANCHORS = ["^", "$", r"\b", r"\A", r"\z", r"\R"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0,}"]
USES = """
(fn [source]
  (let [p (re-pattern source)]
    (for [s data/texts]
      [(re-find p s) (re-matches p s) (re-seq p s) (str/split s p) (str/split s p 2) (re-split p s)
       (str/replace s p "+") (str/replace s p "<$0>") (str/replace s p pr-str) (str/replace-first s p "+")])))
"""
# It never matches, but seems able to match nothing, so the matches are searched for one at a time.
ONE_AT_A_TIME = "|(?!)(?>)"


def value_of(program, **data):
    return ptclisp.run(program, data=data).value


def some_pattern(rng, depth=2):
    parts = []
    for _ in range(rng.randint(1, 4)):
        roll = rng.random()
        if roll < 0.3 and depth:
            opening = rng.choice(["(", "(", "(", "(?:", "(?=", "(?!", "(?<=", f"(?<g{rng.randrange(10**6)}>"])
            branches = [some_pattern(rng, depth - 1) for _ in range(rng.randint(1, 2))]
            parts.append(f"{opening}{'|'.join(branches)}){rng.choice(['', '', '?', '??'])}")
        elif roll < 0.4:
            parts.append(rng.choice(ANCHORS))
        else:
            parts.append(rng.choice(ATOMS) + rng.choice(REPEATS))
    return "".join(parts)


@pytest.mark.parametrize("seed", range(6))
def test_both_engines_agree(seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices("aaabbAB11 -,.\n\r", k=rng.randrange(10))) for _ in range(25)]
    for _ in range(40):
        flags = rng.choice(["", "", "(?i)", "(?m)", "(?s)"])
        pattern = some_pattern(rng)
        # An empty atomic group changes no answer, and only the `regex` engine is given one.
        data = {"texts": texts, "brief": flags + pattern, "timed": f"{flags}{pattern}(?>)"}
        brief, timed = ptclisp.run(f"(map {USES} [data/brief data/timed])", data=data).value
        assert brief == timed, flags + pattern


@pytest.mark.parametrize("seed", range(6))
def test_matches_found_at_once_are_those_found_one_at_a_time(seed):
    rng = random.Random(seed)
    letters = "aaabbAB11 -,.\n" + "é" * (seed % 2)
    texts = ["".join(rng.choices(letters, k=rng.choice([0, 1, 4, 9, 9, 30]))) for _ in range(20)]
    for _ in range(40):
        pattern = some_pattern(rng) + rng.choice(["", "", "", "(a|1)+", "(?:,b?)*"])
        pair = [pattern, pattern + ONE_AT_A_TIME]
        quick, general = value_of(f"(map {USES} data/pair)", texts=texts, pair=pair)
        assert quick == general, pattern


@pytest.mark.parametrize("pattern", [r"\w+", r"(\w)(1)?", r"(?m)^(a+) .*$", r"(?:ab?)+", r"b(?=(a*))", ",+"])
def test_a_long_text_gives_the_same_matches_in_batches(pattern):
    text = "".join(random.Random(pattern).choices("aaab1 ,\né", k=21_000))
    quick, general = value_of(
        f"(map {USES} data/pair)", texts=[text], pair=[pattern, pattern + ONE_AT_A_TIME]
    )
    assert quick == general


@pytest.mark.parametrize(
    "pattern",
    [
        ".*.*.*.*.*.*.*.*[xy]",
        "a*?a*?a*?a*?a*?a*?a*?[xy]",
        "a*b?a*b?a*b?a*b?a*b?a*b?a*[xy]",
        "(?:a|[ab])" * 40 + "[xy]",
        "a?" * 40 + "[xy]",
        "(?=a*a*a*a*a*a*a*[xy])",
        "a{0,15}" * 12 + "[xy]",
    ],
)
@pytest.mark.parametrize("use", ["re-find", "re-matches", "re-seq"])
def test_a_search_that_backtracks_far_still_ends(pattern, use):
    data = {"pattern": pattern, "text": "a" * 150}
    program = f"(loop [] ({use} (re-pattern data/pattern) data/text) (recur))"
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run(program, data=data, limits=ptclisp.Limits(timeout_ms=30))
    assert caught.value.reason == "timeout"
