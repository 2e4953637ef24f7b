"""A search is allowed or refused by its pattern, its text and the limit, and keeps to that limit.

The engine allocates through Python, so `tracemalloc` sees what it holds.
"""

import random
import threading
import tracemalloc

import pytest

import ptclisp
from ptclisp import Limits, LispError

LIMITS = Limits(memory_bytes=4_000_000, timeout_ms=600_000)
LINE = '2027-01-02 10:15:01 INFO café user=ann@mail.example.org total=1,234,567 note="a \\"b\\"" <p>x</p>\n'


def run(program, text, limits=LIMITS):
    return ptclisp.run(program, data={"text": text}, limits=limits).value


def traced(program, text, limits):
    """The error's reason, if there is one, and the most bytes that the program held."""
    run(program, "")
    tracemalloc.start()
    try:
        run(program, text, limits)
        return None, tracemalloc.get_traced_memory()[1]
    except LispError as error:
        return error.reason, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("find", ["re-find", "re-matches", "re-seq"])
@pytest.mark.parametrize(
    "pattern",
    [
        "(?:((a))|b)*[cd]",
        "(a)*",
        "(aa)*+",
        "(a)*?[cd]",
        r"(a)\1*[cd]",
        r"\X*[cd]",
        r"\G(a)*",
        "(?x)(a|b) # either\n *[cd] # or",
        r"(?:(a)(?!$))*(?<=[cd])",
        "(?:(?=(a)*).)*",
        "(?i)(A)*[cd]",
        "(?:(?:(a){0,90}){0,90}){0,90}[cd]",
    ],
)
def test_a_match_that_would_fill_the_memory_is_refused(find, pattern):
    reason, peak = traced(f'({find} #"{pattern}" data/text)', "a" * 1_000_000, LIMITS)
    assert reason == "memory_exceeded"
    assert peak < 3 * LIMITS.memory_bytes


def test_the_refusal_says_what_to_do():
    with pytest.raises(LispError, match="re-find could need more than 4,000,000 bytes .* Repeat a class"):
        run('(re-find #"(a|b)*" data/text)', "a" * 1_000_000)


def test_a_repeat_cannot_hide_behind_flags():
    with pytest.raises(LispError, match="cannot repeat flags"):
        run('(re-find #"(a)(?m)*" data/text)', "a")


def test_the_notes_of_many_repeats_count():
    pattern = "[ax]*?a" + r"\s*" * 30 + "[yz]"
    assert traced(f'(re-matches #"{pattern}" data/text)', "ax" * 500_000, LIMITS)[0] == "memory_exceeded"


@pytest.mark.parametrize(
    ("pattern", "each_line"),
    [
        (r"\d{1,3}(?:,\d{3})+", 1),
        (r"\"(?:[^\"\\]|\\.)*\"", 1),
        (r"(\w+)@(\w+\.)+(\w+)", 1),
        (r"(?m)^(\S+) (\S+) (\w+) (.*)$", 1),
        (r"<p>(.|\n)*?</p>", 1),
        (r"(?s)(?:<p>.*?</p>)+", 1),
        (r"(?:\w+=\S+ )+", 1),
        (r"(?:ERROR|FATAL)(?: \w+)*", 0),
    ],
)
def test_everyday_patterns_search_a_text_far_beyond_their_reach(pattern, each_line):
    text = LINE * 3000
    assert run(f'(count (re-seq #"{pattern}" data/text))', text) == 3000 * each_line
    assert run(f'(re-find #"{pattern}" data/text)', text) == run(f'(re-find #"{pattern}" data/text)', LINE)


@pytest.mark.parametrize("pattern", [r"(?:.*\n)+", r"(?s)(\d+)-(\d+)-(.*)", r"[\s\S]+"])
def test_a_long_match_with_few_turns_is_allowed(pattern):
    program = f'(= data/text (extract #"{pattern}" data/text 0))'
    reason, peak = traced(program, LINE * 3000, LIMITS)
    assert (reason, run(program, LINE * 3000)) == (None, True)
    assert peak < LIMITS.memory_bytes


def test_the_first_match_does_not_pay_for_a_long_one_behind_it():
    assert run('(str/replace-first data/text #"(a|b)+" "x")', "ab " + "a" * 1_000_000)[:3] == "x a"


def test_what_another_thread_allocates_refuses_nothing():
    stop = threading.Event()

    def grow():
        held = []
        while len(held) < 20 and not stop.wait(0.002):
            held.append(b"x" * 5_000_000)

    other = threading.Thread(target=grow)
    other.start()
    try:
        found = run(r'(re-seq #"(?:[ab]+|\d)(?:,\d{3})+" data/text)', "ab " * 100_000 + "1,234")
    finally:
        stop.set()
        other.join()
    assert found == ["1,234"]


def random_pattern(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "[ab]", ".", r"\w", "a", "[ab]", r"\b", "$", r"\X"])
    parts = []
    for _ in range(rng.randint(1, 2)):
        inner = random_pattern(rng, rng.randrange(depth))
        if rng.random() < 0.3:
            inner += "|" + random_pattern(rng, rng.randrange(depth))
        opening = rng.choice(["(", "(", "(?:", "(?:", "(?>", "(?="])
        parts.append(
            opening + inner + ")" + rng.choice(["", "*", "*", "+", "?", "*?", "++", "{2,}", "{1,3}"])
        )
    return "".join(parts)


@pytest.mark.parametrize("seed", range(4))
def test_no_search_holds_much_more_than_the_limit(seed):
    rng = random.Random(seed)
    limits = Limits(memory_bytes=300_000, timeout_ms=50)
    reasons = set()
    for _ in range(40):
        find = rng.choice(["re-find", "re-matches", "re-seq"])
        program = f'(some? ({find} #"{random_pattern(rng, 3)}" data/text))'
        text = rng.choice(["a", "ab", "aab", "ab ", "a" * 300 + "\n"]) * 30_000
        reason, peak = traced(program, text[:30_000], limits)
        reasons.add(reason)
        assert peak < 6 * limits.memory_bytes, program
    assert {None, "memory_exceeded"} <= reasons
