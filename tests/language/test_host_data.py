"""Data and tools' results reach a program whole, whichever way they are checked and copied."""

import copy
import enum
import random
from datetime import date

import pytest

import ptclisp


class Colour(enum.StrEnum):
    RED = "red"


# Each value, and what a program gives back for it.
PLAIN = [
    (value, value) for value in (1, 2.5, "a", "b" * 2000, None, True, [], {}, [1, "a"], {"k": [1]}, {3: 4})
]
ODD = [
    (Colour.RED, "red"),
    (date(2025, 1, 2), "2025-01-02"),
    ((), []),
    ((1,), [1]),
    ({Colour.RED: 1}, {"red": 1}),
]


def random_rows(rng):
    values = rng.choice([PLAIN[:3], PLAIN[:6], PLAIN])
    width = rng.choice([0, 1, 5, 21])
    count = rng.choice([1, 5, 6, 40, 501, 1100] if width < 5 else [1, 5, 6, 40])
    cells = [{f"f{field}": rng.choice(values) for field in range(width)} for _ in range(count)]
    if rng.random() < 0.5:
        rng.choice(cells)["odd"] = rng.choice(ODD)
    given = [{key: copy.deepcopy(pair[0]) for key, pair in row.items()} for row in cells]
    expected = [{key: pair[1] for key, pair in row.items()} for row in cells]
    if rng.random() < 0.3:
        at = rng.randrange(count)
        given[at], expected[at] = map(copy.deepcopy, rng.choice(PLAIN + ODD))
    return given, expected


def kinds(value):
    if type(value) is dict:
        return {(key, type(key)): kinds(item) for key, item in value.items()}
    return list(map(kinds, value)) if type(value) is list else (type(value), value)


def wreck(value):
    if type(value) in (list, dict):
        for part in value if type(value) is list else value.values():
            wreck(part)
        value.clear()


@pytest.mark.parametrize("seed", range(4))
def test_rows_arrive_as_plain_data_and_a_result_is_a_copy(seed):
    rng = random.Random(seed)
    for _ in range(60):
        given, expected = random_rows(rng)
        assert kinds(ptclisp.run("data/rows", data={"rows": given}).value) == kinds(expected)
        tools = {"rows": lambda rows=(given,): rows[0], "wreck": lambda rows=(given,): wreck(rows[0])}
        source = "(let [rows (tool/rows)] (tool/wreck) rows)"
        assert kinds(ptclisp.run(source, tools=tools).value) == kinds(expected)


@pytest.mark.parametrize("width, length", [(1, 100_000), (5000, 1)])
def test_a_table_counts_towards_the_memory_limit(width, length):
    def rows():
        return [{str(field): str(row) * length for field in range(width)} for row in range(10)]

    with pytest.raises(ptclisp.LispError) as caught:
        source = "(count (mapv (fn [_] (tool/rows)) (range 100)))"
        ptclisp.run(source, tools=[rows], limits=ptclisp.Limits(memory_bytes=5_000_000))
    assert caught.value.reason == "memory_exceeded"
