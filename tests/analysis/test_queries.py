"""runs, open, activity and counters: their filters, cursors and fitting."""

import base64
import hashlib
import json
import random

import pytest

from ptclisp.analysis import PROFILE
from ptclisp.analysis.queries.pages import retained_size
from ptclisp.codec import encode


def fingerprint(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def test_a_full_item_holds_the_required_metadata(store):
    extras = {"component_overrides": [{"component_id": "a"}], "session_profile": {"id": "p"}}
    labels = {"name": fingerprint("agent"), "tags": {"mode": "agent"}}
    story = store.story(labels=labels, **extras).prelude({"a": ("(ns a)", [])}).begin()
    story.ask([])
    story.call("lookup", {}, {"status": "error"}, mission="default")
    story.evaluate("1", status="failed")
    story.event("limit-exceeded", reason="quota")
    story.finish(3).events[-1]["data"]["usage"] |= {"llm_spend": {"state": "incomplete"}}
    evidence = store.save(story).public()
    (item,) = evidence.runs(view="full")["items"]
    assert item == {
        **{"run_id": story.run_id, "trace_id": story.run_id, "status": "ok", "terminal_reason": None},
        **{"start_timestamp": "2026-09-01T10:00:00.000000Z", "stop_timestamp": "2026-09-01T10:00:00.009000Z"},
        **{"duration_ms": 9, "result_hash": fingerprint("3"), "complete": True, "truncated": False},
        **{"labels": labels, **labels, "model": None, "provider": None, **extras},
        **{"evaluations": 2, "subordinate_evaluations": 1, "subordinate_source_checks": 0, "error_count": 2},
        **{"workflow_capability_calls": 1, "mission_capability_calls": 1, "llm_calls": 1},
        **{"llm_budget": {"cost": None, "total_tokens": None}, "llm_spend": {"state": "incomplete"}},
        **{"workflow_prelude": story.start["workflow_prelude"], "missions": {"default": {}}},
        **{"installation_config_digests": {}, "connector_snapshots": [], "positions": [1]},
        **{"schema_version": 2, "source": "sanitized"},
    }
    summary = [
        "run_id",
        "status",
        "duration_ms",
        "llm_calls",
        "evaluations",
        "terminal_reason",
        "complete",
        "truncated",
    ]
    assert evidence.runs()["items"] == [{key: item[key] for key in summary}]
    assert evidence.open(story.run_id)["run"] == item | {"snapshot_hash": evidence.snapshot_hash}
    item["tags"]["mode"] = item["missions"]["default"]["x"] = "changed by the caller"
    assert evidence.runs(view="full", tags={"mode": "agent"})["items"][0]["missions"] == {"default": {}}


def test_filters_agree_with_a_plain_search(store):
    rng, facts = random.Random(1), []
    for number in range(60):
        fact = {key: rng.choice("ab") for key in ("name", "model", "provider", "mode", "stage")}
        fact |= {"status": rng.choice(["ok", "error", None]), "second": rng.randrange(9)}
        labels = {key: fingerprint(fact[key]) for key in ("name", "model", "provider")}
        labels["tags"] = {"mode": fact["mode"], "stage": fact["stage"]}
        story = store.story(number, trace_id=f"t{number}", second=fact["second"], labels=labels)
        story.prelude({"a": (rng.choice("xy"), [])})
        store.save(story.stop(fact["status"]) if fact["status"] else story)
        bundle = story.start["workflow_prelude"]["hash"]
        facts.append(fact | {"run_id": story.run_id, "trace_id": story.trace_id, "bundle": bundle})
    facts.sort(key=lambda fact: (fact["second"], fact["run_id"]), reverse=True)
    evidence = store.public()
    for _ in range(300):
        like = rng.choice(facts)
        keys = [key for key in rng.sample(sorted(like.keys() - {"second"}), rng.randrange(4)) if like[key]]
        low, high = rng.randrange(5), rng.randrange(3, 9)
        filters = {key: like[key] for key in keys if key not in ("mode", "stage")}
        filters |= {"tags": {key: like[key] for key in keys if key in ("mode", "stage")}}
        if "name" in filters and rng.random() < 0.5:
            filters["name"] = fingerprint(filters["name"])
        filters |= {"from_": f"2026-09-01T10:00:0{low}Z", "to": f"2026-09-01T10:00:0{high}.0+00:00"}
        expected = [
            fact["run_id"]
            for fact in facts
            if low <= fact["second"] <= high and all(fact[key] == like[key] for key in keys)
        ]
        assert [run["run_id"] for run in evidence.all_runs(limit=7, **filters)] == expected
        assert evidence.counters(**filters)["runs"] == len(expected)


def test_order_follows_time_and_not_its_spelling(store):
    for name, second in {"a": "01Z", "b": "00.9+00", "c": "00.15+0000", "d": "00Z"}.items():
        story = store.story(name)
        story.events[0]["timestamp"] = "2026-09-01T10:00:" + second
        store.save(story)
    assert [run["run_id"] for run in store.public().all_runs()] == list("abcd")


def test_activity_filters_and_mission_counters(store):
    story = store.rich()
    evidence = store.save(story, store.story(2).stop()).public()

    def kinds(**filters):
        return [event["type"] for event in evidence.items(story.run_id, "activity", **filters)]

    assert kinds(status="error") == ["capability-stopped", "evaluation-stopped", "run-stopped"]
    assert kinds(evaluation_id="w") == ["evaluation-started", "evaluation-stopped"]
    assert kinds(parent_evaluation_id="w", status="returned") == ["evaluation-stopped"]
    assert kinds(capability="shop.stock", mission_name="default") == [
        "capability-started",
        "capability-stopped",
    ]
    keys = [
        "events",
        "runs",
        "errors",
        "evaluations",
        "workflow_capability_calls",
        "mission_capability_calls",
    ]
    for mission, expected in {None: [18, 2, 2, 3, 3, 1], "default": [6, 1, 0, 2, 0, 1], "x": [0] * 6}.items():
        counters = evidence.counters(mission_name=mission)
        assert [counters[key] for key in keys] == expected
        assert counters["evaluations_by_mission"] == ({} if mission == "x" else {"default": 2})


def test_a_cursor_is_bound_to_its_query(store, refused):
    evidence = store.save(*map(store.rich, range(25))).private()
    assert (len(evidence.runs()["items"]), evidence.runs()["omitted_count"]) == (20, 5)
    page = evidence.runs(limit=2)
    cursor = page["next_cursor"]
    assert page["truncated"] and cursor == evidence.runs(limit=2, view="full")["next_cursor"]
    assert evidence.runs({"limit": 2, "cursor": cursor})["omitted_count"] == 21
    assert evidence.runs({"limit": 2, "cursor": None}) == page
    fields = json.loads(base64.urlsafe_b64decode(cursor + "=="))
    forged = [fields | {"offset": offset} for offset in (-1, 26, "2", True)] + [[], {}]
    for bad in [
        "nope",
        "é",
        cursor + "!",
        *(base64.urlsafe_b64encode(encode(x)).decode().strip("=") for x in forged),
    ]:
        with refused("invalid_query"):
            evidence.runs(limit=2, cursor=bad)
    for other in ({"limit": 3}, {"limit": 2, "status": "error"}):
        with refused("invalid_query", "another query"):
            evidence.runs(other, cursor=cursor)
    for collection, other in (("activity", "activity"), ("turns", "turns"), ("turns", "model_exchanges")):
        cursor = evidence.read(store.ref(1), collection=collection, limit=1)["next_cursor"]
        with refused("invalid_query", "another query"):
            evidence.read(store.ref(1 + (collection == other)), collection=other, limit=1, cursor=cursor)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"limt": 5}, "'limt'. Did you mean limit?"),
        ({"view": "ful"}, "Did you mean full?"),
        *[({"limit": limit}, "1 to 100") for limit in (0, 101, True, 1.0, "5")],
        *[({"status": text}, "1 to 256 bytes") for text in ("", "é" * 129, 5, "\ud800")],
        ({"from": "yesterday"}, "UTC timestamp"),
        ({"tags": {str(number): "x" for number in range(17)}}, "up to 16"),
        ({"tags": {"mode": ["agent"]}}, "tags must"),
        (["limit"], "must be a map"),
    ],
)
def test_a_bad_option_is_named(store, refused, options, words):
    with refused("invalid_query", words):
        store.public().runs(options)


def test_read_checks_keys_then_the_run_then_authority(store, refused):
    evidence = store.save(store.rich()).public()
    with refused("invalid_query", "component_id"):
        evidence.read("absent", collection="turns", component_id="main")
    with refused("invalid_query", "collection must be"):
        evidence.read("absent")
    with refused("not_found"):
        evidence.read("absent", collection="turns")
    with refused("evidence_unavailable"):
        evidence.read(store.ref(1), collection="turns")
    with refused("invalid_query", "limit"):
        evidence.counters(limit=1)
    opened = evidence.open(store.ref(1))
    assert opened["inspection"] == opened["result"] == {"available?": False}
    assert [each["name"] for each in opened["collections"] if each["available?"]] == ["activity"]
    assert not any("item_count" in each for each in opened["collections"])


@pytest.mark.parametrize("filler", ["\n" * 200, [0] * 60])
def test_a_page_is_the_longest_prefix_that_fits_both_measures(store, refused, filler):
    story = store.story()
    for _ in range(30):
        story.event("note", filler=filler)
    store.save(story)

    def size(page):
        return max(len(encode(page)), retained_size(page))

    def read(ceiling, **options):
        evidence = store.public(ceilings=PROFILE._replace(result_bytes=ceiling))
        return evidence.read(story.run_id, collection="activity", **options)

    for count in (2, 5, 12):
        exact = size(read(10**6, limit=count))
        assert len(read(exact, limit=100)["items"]) == count
        assert len(read(exact - 1, limit=100)["items"]) == count - 1
    narrow = store.public(ceilings=PROFILE._replace(result_bytes=3_000))
    assert list(narrow.items(story.run_id, "activity")) == story.events
    with refused("result_limit_exceeded", "400 bytes"):
        read(400)


def test_both_views_page_alike_under_a_ceiling(store):
    evidence = store.save(*map(store.rich, range(9))).public(ceilings=PROFILE._replace(result_bytes=6_000))
    summary, full = evidence.runs(), evidence.runs(view="full")
    assert 0 < len(summary["items"]) == len(full["items"]) < 9
    assert summary["next_cursor"] == full["next_cursor"]
