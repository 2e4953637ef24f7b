"""The rules of canonical events: each broken one refuses a file, and isolates it in a directory."""

import json
import random
from datetime import date

import pytest

from ptclisp.analysis import open_traces
from ptclisp.codec import encode

HASH = "a" * 64


def sound(store):
    story = store.story().begin()
    story.evaluate("1")
    story.call("lookup", {}, {"status": "ok"})
    story.event("evaluation-stopped", evaluation_id="w", environment="workflow", status="ok")
    return story.stop()


def prelude(ids, edges, digest=HASH):
    return {"component_ids": ids, "dependency_indices": edges, "hash": digest}


GONE = object()
START, WORKFLOW, CHILD, CHILD_STOP, CALL, CALL_STOP, WORKFLOW_STOP, STOP = range(8)
BAD_PRELUDES = [
    [],
    {"component_ids": []},
    prelude(["a", "a"], [[], []]),
    prelude(["a", "b"], [[]]),
    prelude(["a"], [[0]]),
    prelude(["a", "b", "c"], [[], [], [1, 0]]),
    prelude(["a", "b", "c"], [[], [], [0, 0]]),
    prelude(["a", "b", "c"], [[], [], [True]]),
    prelude(["a"], [None]),
    prelude("a", [[]]),
    prelude([], {}),
    prelude([1], [[]]),
    prelude(["a"], [[]], None),
    prelude([], [], "sha256:" + HASH),
    prelude([], [], HASH.upper()),
]
FAULTS = {
    "unsupported_version": [(CALL, "schema_version", 3), (START, "schema_version", 1)],
    "sequence_conflict": [(CALL, "sequence", value) for value in (4, 1, 5.0, "5")] + [(START, "sequence", 0)],
    "lifecycle_conflict": [
        (START, "type", "note"),
        (CALL, "type", "run-started"),
        (CALL, "data.parent_evaluation_id", "w"),
        (CHILD, "data.parent_evaluation_id", "elsewhere"),
        (CHILD, "data.parent_evaluation_id", "evaluation-1"),
        (CHILD, "data.evaluation_id", "w"),
        (CHILD_STOP, "data.parent_evaluation_id", GONE),
        (CHILD_STOP, "data.evaluation_id", "never-started"),
        (WORKFLOW_STOP, "data.environment", "repl"),
        (WORKFLOW_STOP, "data.evaluation_id", "evaluation-1"),
        (CALL, "type", "evaluation-started", "data.evaluation_id", "w2", "data.parent_evaluation_id", "w"),
    ],
    "malformed_event": [
        *[(CALL, "schema_version", value) for value in ("2", 2.0, GONE)],
        *[(CALL, "type", value) for value in ("Bad", "a" * 129, 1, [])],
        *[
            (CALL, "timestamp", "2026-09-01T10:00" + end)
            for end in (":00", "Z", ":00-00:00", ":00+01:00", ":60Z")
        ],
        (CALL, "timestamp", 1),
        (CALL, "extra", 1),
        (CALL, "data", []),
        (CALL, "trace_id", GONE),
        (CALL, "trace_id", "é" * 129),
        (CALL, "data.mission_name", "default"),
        (CHILD, "data.mission_name", GONE),
        (CHILD, "data.mission_name", ""),
        (WORKFLOW, "data.evaluation_id", GONE),
        (WORKFLOW_STOP, "data.evaluation_id", GONE),
        (STOP, "data.environment", "mission", "data.mission_name", "default"),
        (START, "data.missions", GONE),
        (START, "data.missions.default", None),
        (START, "data.mission_prelude", None),
        *[(START, "data.workflow_prelude", each) for each in BAD_PRELUDES],
        (START, "data.missions.default.prelude", prelude(["a"], [[0]])),
        (STOP, "data.usage", GONE),
        (STOP, "data.usage.llm_budget", {}),
        (STOP, "data.usage.llm_spend", {"state": "free"}),
        (STOP, "data.usage.llm_budget", GONE),
        *[(STOP, "data.usage.subordinate_source_checks", value) for value in (-1, 1.0)],
        (STOP, "data.result_hash", HASH),
        (STOP, "data.outcome", "error", "data.result_hash", "sha256:" + HASH),
    ],
}


@pytest.mark.parametrize(("reason", "edit"), [(reason, edit) for reason in FAULTS for edit in FAULTS[reason]])
def test_a_broken_rule_names_its_line(store, refused, reason, edit):
    story = sound(store)
    for path, value in zip(edit[1::2], edit[2::2]):
        *steps, key = path.split(".")
        place = story.events[edit[0]]
        for step in steps:
            place = place[step]
        place.pop(key) if value is GONE else place.update({key: value})
    store.save(story)
    (component,) = store.public().isolated
    assert component.reasons == [reason]
    with refused(reason if reason == "unsupported_version" else "malformed_source", f"line {edit[0] + 1}: "):
        open_traces(store.trace_path(story))


def test_nothing_follows_a_stop_and_a_parent_must_be_open(store):
    late, twice, orphan = sound(store), store.story(2).stop().stop(), store.story(3).begin()
    late.event("note")
    orphan.event("evaluation-stopped", evaluation_id="w", environment="workflow", status="ok")
    orphan.evaluate("1")
    assert [each.reasons for each in store.save(late, twice, orphan).public().isolated] == [
        ["lifecycle_conflict"]
    ] * 3


def test_what_the_rules_leave_open_loads(store):
    story = store.story(workflow_prelude=prelude([], []), labels=7, novel=10**30)
    story.start["missions"]["default"]["prelude"] = prelude([], [], None)
    story.event("a-new-kind", amount=10**30, ratio=1e-7)
    story.event("capability-stopped", capability_id="never-started", status=["odd"])
    story.event("evaluation-stopped", evaluation_id="start-was-dropped", environment="workflow")
    story.events[-1]["sequence"] = 40
    evidence = store.save(story).public()
    assert list(evidence.items(story.run_id, "activity")) == story.events
    assert evidence.read(story.run_id, collection="activity", status="odd")["items"] == []
    run = evidence.open(story.run_id)["run"]
    assert (run["complete"], run["status"], run["duration_ms"], run["labels"]) == (False, None, None, {})


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b"\n \n"),
        lambda text: text.rstrip(),
        lambda text: "\n".join(
            json.dumps(dict(reversed(json.loads(x).items()))) for x in text.splitlines()
        ).encode(),
    ],
)
def test_ordinary_variations_of_a_file_read_alike(store, rewrite):
    story = sound(store)
    before = store.save(story).public().runs(view="full")["items"]
    store.trace_path(story).write_bytes(rewrite(story.trace()))
    assert store.public().runs(view="full")["items"] == before
    assert list(store.public().items(story.run_id, "activity")) == story.events


@pytest.mark.parametrize(
    "line",
    [
        b"[]",
        b"{",
        b'{"secret":1,"secret":2}',
        b'{"a":NaN}',
        b'{"a":1E400}',
        b'{"a":"\xff"}',
        b'{"a":"\\ud800"}',
    ]
    + [b"{},{}", b'{"a":' + b"[" * 250 + b"]" * 250 + b"}", b"[" * 100_000],
    ids=lambda line: str(line[:20]),
)
def test_a_line_must_be_one_strict_object(store, line):
    story = sound(store)
    store.trace_path(story).write_bytes(b"\n" + story.trace() + line)
    ((file,),) = [each.files for each in store.public().isolated]
    (fault,) = file.faults
    assert (fault.reason, fault.line, "secret" in fault.rule) == ("malformed_jsonl", 10, False)


def test_timestamps_follow_the_calendar(store):
    evidence = store.public()
    for year in (0, 1, 1900, 2000, 2023, 2024):
        for month in range(14):
            for day in (0, 1, 28, 29, 30, 31, 32):
                verdicts = []
                for check in (
                    date,
                    lambda *ymd: evidence.runs(to="{:04}-{:02}-{:02}T00:00:00Z".format(*ymd)),
                ):
                    try:
                        verdicts.append(bool(check(year, month, day)))
                    except Exception:
                        verdicts.append(False)
                assert verdicts[0] == verdicts[1], (year, month, day)


def test_dropped_repeated_and_reordered_events_are_isolated_or_read_back_exactly(store):
    rng, story, outcomes = random.Random(4), store.rich(), set()
    for _ in range(300):
        events = list(story.events)
        for _ in range(rng.randint(1, 3)):
            at, to = rng.randrange(len(events)), rng.randrange(len(events))
            move = rng.choice(["drop", "repeat", "reorder"])
            event = events[at] if move == "repeat" else events.pop(at)
            if move != "drop":
                events.insert(to, event)
        if rng.random() < 0.5:
            events = [event | {"sequence": number} for number, event in enumerate(events, 1)]
        store.save(story).trace_path(story).write_bytes(b"\n".join(map(encode, events)))
        evidence = store.public()
        outcomes.add(bool(evidence.isolated))
        if evidence.isolated:
            assert evidence.runs()["items"] == [] and evidence.counters()["events"] == 0
            continue
        kinds, numbers = [event["type"] for event in events], [event["sequence"] for event in events]
        assert numbers == sorted(set(numbers))
        assert (
            kinds[0] == "run-started" and "run-started" not in kinds[1:] and "run-stopped" not in kinds[:-1]
        )
        assert list(evidence.items(story.run_id, "activity", limit=7)) == events
        assert evidence.counters()["evaluations"] == kinds.count("evaluation-started")
    assert outcomes == {True, False}


def test_damaged_bytes_never_reach_a_neighbour(store):
    rng, story = random.Random(5), store.rich()
    clean = store.save(store.story(2).stop()).public().open(store.ref(2))["run"]
    for _ in range(300):
        text = bytearray(story.trace())
        at = rng.randrange(len(text))
        text[at : at + rng.choice([0, 1, 1, 9, len(text)])] = rng.choice(
            [b"", b'"', b"1", b"[", rng.randbytes(1)]
        )
        store.trace_path(story).write_bytes(text)
        evidence = store.public()
        assert evidence.open(store.ref(2))["run"] | {"snapshot_hash": 0} == clean | {"snapshot_hash": 0}
        if not evidence.isolated:
            assert list(evidence.items(story.run_id, "activity")) == list(map(json.loads, text.splitlines()))
            assert len(evidence.runs(view="full")["items"]) == 2
