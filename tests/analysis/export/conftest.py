"""Runs that use every corner of the counters."""

import hashlib
import random

import pytest

from ptclisp.codec import encode


def attested(alias, model):
    config = {"default": False, "max_request_bytes": 1, "max_response_bytes": 1}
    declaration = {"name": alias, "source": "llm", "installation_revision": "v1", "config": config}
    declaration |= {"data_class": "normal", "accepts_data": ["normal"], "authorization_mode": "none"}
    acquisition = {"source": "llm", "resolved_model": model}
    snapshot = {"declaration": declaration, "acquisition": acquisition}
    snapshot["acquisition_identity_hash"] = hashlib.sha256(encode(acquisition)).hexdigest()
    return snapshot | {"provider": alias, "snapshot_hash": hashlib.sha256(encode(snapshot)).hexdigest()}


PRICED = {"input": 100, "output": 7, "cache_read": 90, "total_cost": {"currency": "USD", "microunits": 12}}
STOPS = {
    "priced": [
        {"usage": PRICED},
        {"usage": PRICED | {"total_cost": 0.25}},
        {"usage_observation": "not_expected"},
    ],
    "unpriced": [{"usage": PRICED}, {"usage": {"input": 3, "cache_creation": 2}}, {"usage": {}}],
    "lossy": [{"usage": PRICED}, {}, {"usage": {"input": -1}}],
    "unsent": [{"usage_observation": "not_expected"}],
}


@pytest.fixture
def random_story(store):
    def make(number):
        chance = random.Random(number)
        models = [attested(alias, f"mistral:{alias}") for alias in chance.sample(list(STOPS), 2)]
        labels = {"tags": {"cohort": chance.choice(["baseline", "candidate"])}}
        story = store.story(number, second=number, connector_snapshots=models, labels=labels).begin()
        for _ in range(chance.randrange(9)):
            alias, mission = chance.choice(list(STOPS)), chance.choice([None, "default", "é"])
            result = chance.choice([{"status": "ok"}, {"status": "ok"}, {"status": "error"}, None])
            route = {"alias": alias, "installation_revision": chance.choice(["v1", "v2"])}
            name, route = chance.choice([("llm-request", route)] * 4 + [("llm-request", {}), ("shop", route)])
            story.call(name, {}, result, mission=mission, **route, **chance.choice(STOPS[alias]))
            if chance.random() < 0.3:
                story.evaluate("1", mission=mission or "other", status=chance.choice(["returned", "error"]))
            if chance.random() < 0.2:
                story.event(chance.choice(["limit-exceeded", "later-stopped"]), status="error", name=[1])
        chance.choice([story.fail, lambda: story.finish(1), lambda: None])()
        if story.of("run-stopped") and (calls := story.of("capability-started")) and chance.random() < 0.3:
            story.drop(calls[0])
        for event in story.events:
            event["timestamp"] = event["timestamp"].replace("-01T", f"-0{1 + number % 3}T")
        return story

    return make


@pytest.fixture
def odd_story(store):
    """Sound, but with the strangest values that a reader admits."""
    story = store.story("odd", labels={"name": 7, "tags": {"a": 1, "": "é"}}).begin()
    route = {"name": "llm-request", "alias": "m", "installation_revision": "1", "capability_id": [1]}
    story.event("capability-stopped", **route, duration_ms=10**30, status={}, kind=3, finish_reason=1.5)
    story.event("capability-started", name=None, environment=4)
    story.event("limit-exceeded", limit_value=10**30, deep={"list": [1], "flag": True})
    story.stop(outcome=5, reason={"a": 1})
    story.events[0]["timestamp"] = "0001-01-01T00:00:00,1234567891+00"
    story.events[-1] |= {"timestamp": "9999-12-31T23:59:59+0000", "sequence": 2**70}
    return story
