from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.analysis.reports.alignment import align
from ptclisp.analysis.reports.diffs import line_diff
from ptclisp.analysis.reports.lookup import moment
from ptclisp.analysis.reports.timeline import timeline

SEEDED = settings(max_examples=150)


def events(*pairs):
    stamp = "2026-09-01T10:00:00.{:03}Z".format
    return [
        {"type": kind, "data": data, "sequence": at + 1, "timestamp": stamp(at * 10)}
        for at, (kind, data) in enumerate([("run-started", {}), *pairs])
    ]


def longest_common(left, right):
    row = [0] * (len(right) + 1)
    for item in left:
        above, row = row, [0]
        for at, other in enumerate(right):
            row.append(above[at] + 1 if item == other else max(above[at + 1], row[at]))
    return row[-1]


def matches(left, right):
    pairs = align(left, right)
    assert [x for x, _ in pairs if x is not None] == list(range(len(left)))
    assert [y for _, y in pairs if y is not None] == list(range(len(right)))
    matched = [(x, y) for x, y in pairs if None not in (x, y)]
    assert all(left[x] == right[y] for x, y in matched)
    return len(matched)


@SEEDED
@given(st.text("abc", max_size=30), st.text("abc", max_size=30))
def test_an_alignment_is_whole_and_has_the_fewest_gaps(left, right):
    assert matches(left, right) == longest_common(left, right)


@SEEDED
@given(st.text("abc", max_size=30), st.text("abc", max_size=30))
def test_a_diff_holds_both_texts_and_leaves_out_only_equal_lines(old, new):
    whole = line_diff(old, new, context=30)
    if old != new:
        assert "".join(line.text for line in whole if line.mark != "+") == old
        assert "".join(line.text for line in whole if line.mark != "-") == new
    changes = [line for line in whole if line.mark != " "]
    assert [line for line in line_diff(old, new, context=0) if line.mark != "…"] == changes
    assert bool(changes) == (old != new)


def test_long_runs_align_through_many_gaps():
    assert matches("ab" * 5_000, "abc" * 5_000) == 10_000
    assert matches("a" * 3_000, "b" * 3_000) == 0


def test_overlapping_calls_are_joined_by_id_and_nested_under_their_evaluation():
    workflow = {"environment": "workflow", "evaluation_id": "w"}
    mission = {"environment": "mission", "mission_name": "m"}
    program = mission | {"evaluation_id": "e", "parent_evaluation_id": "w"}
    first, second = (mission | {"capability_id": name, "name": name} for name in "ab")
    steps = timeline(
        events(
            ("evaluation-started", workflow),
            ("capability-started", {"capability_id": "k", "name": "kernel-eval"}),
            ("evaluation-started", program),
            ("capability-started", first),
            ("capability-started", second),
            ("capability-stopped", second | {"status": "error", "duration_ms": 7}),
            ("capability-stopped", first | {"status": "ok"}),
            ("evaluation-stopped", program | {"status": "returned", "duration_ms": 50}),
            ("capability-stopped", {"capability_id": "k", "name": "kernel-eval", "status": "ok"}),
            ("capability-started", {"capability_id": "l", "name": "llm-request"}),
        )
    )
    keys = "kind", "name", "parent", "start_ms", "duration_ms", "status", "failed", "routine"
    assert [tuple(getattr(step, key) for key in keys) for step in steps] == [
        ("evaluation", "workflow", None, 10, None, "open", False, False),
        ("call", "kernel-eval", "w", 20, 70, "ok", False, True),
        ("evaluation", "m", "w", 30, 50, "returned", False, False),
        ("call", "a", "e", 40, 30, "ok", False, False),
        ("call", "b", "e", 50, 7, "error", True, False),
        ("model", "llm-request", "w", 100, None, "open", False, False),
    ]


NOW = datetime(2026, 9, 10, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "end", "expected"),
    [
        ("7d", False, "2026-09-03T12:00:00.000000Z"),
        ("1.5h", False, "2026-09-10T10:30:00.000000Z"),
        ("today", False, "2026-09-10T00:00:00.000000Z"),
        ("yesterday", True, "2026-09-09T23:59:59.999999Z"),
        ("2026-09-01", True, "2026-09-01T23:59:59.999999Z"),
        ("2026-09-01T02:00+02:00", True, "2026-09-01T00:00:00.000000Z"),
    ],
)
def test_moments(text, end, expected):
    assert moment(text, end=end, now=NOW) == expected


@pytest.mark.parametrize("text", ["", "7", "last week", "-1d", "9" * 30 + "w", "2026-13-01"])
def test_other_text_is_no_moment(text):
    with pytest.raises(ValueError, match="is not a time"):
        moment(text)
