import copy
import hashlib

import pytest

from ptclisp.codec import encode
from ptclisp.kernel.usage import MAX_COUNT, microunits, spend, terminal_usage, usd, valid_budget, valid_spend

OK, FAILED = {"status": "ok"}, {"status": "error"}


def snapshot(alias, model, revision="v1", edit=None):
    config = {"default": False, "max_request_bytes": 1024, "max_response_bytes": 1024}
    declaration = {"name": alias, "source": "llm", "installation_revision": revision, "config": config}
    declaration |= {"data_class": "normal", "accepts_data": ["normal"], "authorization_mode": "none"}
    body = {"declaration": declaration, "acquisition": {"source": "llm", "resolved_model": model}}
    if edit:
        edit(body)
    body["acquisition_identity_hash"] = hashlib.sha256(encode(body["acquisition"])).hexdigest()
    return {**body, "provider": alias, "snapshot_hash": hashlib.sha256(encode(body)).hexdigest()}


def ask(story, alias="a", result=OK, revision="v1", **stop):
    story.call("llm-request", {}, result, alias=alias, installation_revision=revision, **stop)


def priced(amount, **tokens):
    return {"input": 1, "output": 2, "total_cost": usd(amount), **tokens}


@pytest.mark.parametrize(
    ("cost", "expected"),
    [(0.000123, 123), (4e-7, 1), (0.0, 0), (0.07, 70_000), (2, 2_000_000), (usd(5), 5)]
    + [(bad, None) for bad in (None, -1, True, "1", 1e300, {"currency": "EUR", "microunits": 1}, usd(1.0))],
)
def test_costs_are_read_exactly_and_rounded_up(cost, expected):
    assert microunits(cost) == expected


@pytest.mark.parametrize(
    ("stops", "expected"),
    [
        ([], {"state": "empty"}),
        ([{"usage_observation": "not_expected"}], {"state": "empty"}),
        ([{"usage": priced(0)}], {"state": "available", **priced(0)}),
        (
            [{"usage": priced(3), **FAILED}, {"usage_observation": "not_expected"}],
            {"state": "available", **priced(3)},
        ),
        (
            [{"usage": priced(3)}, {"usage": {"input": 1, "output": 1}}],
            {"state": "unpriced", "input": 2, "output": 3},
        ),
        ([{"usage": priced(3)}, FAILED], {"state": "incomplete"}),
        ([{"usage": {"input": 1}}], {"state": "incomplete"}),
        ([{"usage": priced(3, reasoning=1)}], {"state": "incomplete"}),
        ([{"usage": priced(MAX_COUNT)}, {"usage": priced(1)}], {"state": "overflow"}),
    ],
)
def test_spend_never_reads_unknown_as_zero(stops, expected):
    assert spend(stops) == expected
    assert valid_spend(expected)


@pytest.mark.parametrize(
    "value",
    [
        None,
        {},
        {"state": "empty", "input": 0},
        {"state": "unpriced", **priced(1)},
        {"state": "unpriced", "input": 1},
    ]
    + [
        {"state": "available", "input": 1, "output": 1, "total_cost": 0.5},
        {"state": [], "input": 1, "output": 1},
    ],
)
def test_spend_has_five_closed_forms(value):
    assert not valid_spend(value)


def test_a_terminal_budget_is_settled():
    ledger = {"state": "available", "limit": 10, "reserved": 0, "charged": 4, "remaining": 6, "refused": 0}
    cost = {key + "_microusd" * (key not in ("state", "refused")): value for key, value in ledger.items()}

    def valid(**changes):
        return valid_budget({"cost": None, "total_tokens": ledger | changes})

    assert valid() and valid(state="incomplete") and valid(state="overrun", charged=11, remaining=0)
    assert valid_budget({"cost": cost | {"currency": "USD"}, "total_tokens": None})
    assert not valid_budget({"cost": cost | {"currency": "EUR"}, "total_tokens": None})
    assert not valid_budget({"cost": None, "tokens": None})
    for changes in ({"reserved": 1}, {"remaining": 5}, {"state": "overrun"}, {"state": "x"}, {"more": 1}):
        assert not valid(**changes)
    assert not valid(limit=0, charged=0, remaining=0)


def test_rows_split_by_revision_and_join_by_model(store):
    models = [snapshot("a", "m1"), snapshot("b", "m1"), snapshot("a", "m2", "v2")]
    story = store.story(connector_snapshots=models)
    ask(story, "b", usage=priced(1, cache_read=5))
    ask(story, "a", usage=priced(2))
    ask(story, "a", FAILED, usage_observation="not_expected")
    ask(story, "a", revision="v2", usage=priced(4))
    ask(story, "a", FAILED, "v2", usage_observation="missing")
    ask(story, "c", usage={"input": MAX_COUNT})
    ask(story, "c", usage={"input": 1})
    counters = store.save(story.stop()).public().counters()
    assert [(row["alias"], row["installation_revision"], row["calls"]) for row in counters["llm_usage"]] == [
        ("a", "v1", 2),
        ("a", "v2", 2),
        ("b", "v1", 1),
        ("c", "v1", 2),
    ]
    first, second = counters["llm_usage_by_model"]
    assert first == {
        **{"resolved_model": "m1", "calls": 3, "successful_calls": 2, "usage_calls": 2},
        **{"missing_usage_calls": 0, "usage_overflow": False},
        "usage": {"input": 2, "output": 4, "cache_read": 5, "total_cost": usd(3)},
    }
    assert (second["missing_usage_calls"], second["usage"]) == (1, {"input": 1, "output": 2})
    assert counters["unattributed_model_calls"] == 2
    saturated = counters["llm_usage"][-1]
    assert (saturated["usage_overflow"], saturated["usage"]) == (True, {"input": MAX_COUNT})


@pytest.mark.parametrize(
    "snapshots",
    [
        [],
        "none",
        [snapshot("a", "m"), snapshot("a", "m")],
        [snapshot("a", "m", "v2")],
        [snapshot("a", "m") | {"snapshot_hash": "0" * 64}],
        [snapshot("a", "m") | {"acquisition": {"source": "llm", "resolved_model": "other"}}],
        [snapshot("b", "m") | {"provider": "a"}],
        [snapshot("a", "m", edit=lambda body: body["acquisition"].pop("resolved_model"))],
        [snapshot("a", "m", edit=lambda body: body["declaration"].update(source="llm_replay"))],
        [snapshot("a", "m", edit=lambda body: body["declaration"]["config"].update(endpoint="x"))],
    ],
)
def test_only_one_sound_snapshot_attributes_a_call(store, snapshots):
    story = store.story(connector_snapshots=snapshots)
    ask(story, usage=priced(1))
    counters = store.save(story.stop()).public().counters()
    assert (counters["llm_usage_by_model"], counters["unattributed_model_calls"]) == ([], 1)


def test_a_mission_filter_narrows_calls_after_snapshots_are_read(store):
    story = store.story(connector_snapshots=[snapshot("a", "m")])
    ask(story, usage=priced(1))
    ask(story, usage=priced(7), mission="default")
    (row,) = store.save(story.stop()).public().counters(mission_name="default")["llm_usage_by_model"]
    assert (row["resolved_model"], row["usage"]) == ("m", priced(7))


def test_terminal_usage_pairs_starts_with_stops(store):
    story = store.story()
    assert terminal_usage(story.events) == {
        **{"llm_usage_state": "available", "unattributed_model_calls": 0},
        **{"llm_usage": [], "llm_usage_by_model": []},
    }
    ask(story, usage=priced(1))
    ask(story, result=None)
    (row,) = terminal_usage(story.events)["llm_usage"]
    assert (row["calls"], row["successful_calls"], row["missing_usage_calls"]) == (2, 1, 1)
    assert "total_cost" not in row["usage"]

    start, stop = story.events[1:3]
    rerouted = copy.deepcopy(stop)
    rerouted["data"]["alias"] = "b"
    dropped = {"type": "events-dropped", "data": {"counts": {"capability-stopped": 1}}}
    for events in ([stop], [start, start], [start, stop, stop], [start, rerouted], [start, stop, dropped]):
        summary = terminal_usage(events)
        assert summary.pop("llm_usage_state") == "unavailable"
        assert list(summary.values()) == [None] * 3
