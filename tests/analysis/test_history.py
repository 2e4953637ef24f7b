from datetime import datetime, timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ptclisp.analysis import open_traces
from ptclisp.kernel import MemorySink


def timed(story, start, ms, spend=None):
    story.events[0]["timestamp"] = start.isoformat() + "Z"
    story.events[-1]["timestamp"] = (start + timedelta(milliseconds=ms)).isoformat() + "Z"
    if spend:
        story.events[-1]["data"]["usage"]["llm_spend"] = spend
    return story


def test_periods_hold_outcomes_durations_and_only_measured_costs(store):
    noon = datetime(2026, 9, 1, 12)
    priced = {
        "state": "available",
        "input": 1,
        "output": 1,
        "total_cost": {"currency": "USD", "microunits": 7},
    }
    stories = [timed(store.story(n).stop(), noon, n, priced) for n in range(1, 21)]
    stories.append(
        timed(store.story(21).stop("error"), noon + timedelta(hours=30), 500, {"state": "incomplete"})
    )
    stories.append(timed(store.story(22), noon + timedelta(hours=30), 0))
    evidence = store.save(*stories).public()
    history = evidence.history()
    first, *between, last = history["periods"]
    assert (history["period_seconds"], len(between), history["total"]["microunits"]) == (3600, 29, 140)
    assert (first["median_ms"], first["p95_ms"], first["microunits"]) == (10, 19, 140)
    assert last["outcomes"] == {"ok": 0, "error": 1, "waiting": 0, "open": 1}
    assert (last["spend_states"], last["microunits"]) == ({"incomplete": 1}, None)
    assert evidence.history(status="error")["total"]["runs"] == 1
    assert evidence.history(status="waiting")["periods"] == []


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.datetimes(), st.lists(st.integers(0, 10**12), max_size=8), st.integers(0, 7))
def test_each_period_selects_exactly_its_own_runs(store, start, offsets, scale):
    sink, room = MemorySink(), (datetime.max - start) // timedelta(microseconds=1)
    for number, offset in enumerate([0, *offsets]):
        moment = start + timedelta(microseconds=min(offset * 10**scale // 100, room))
        sink.lines.extend(timed(store.story(number).stop(), moment, 0).trace().splitlines())
    evidence = open_traces(sink)
    periods = evidence.history()["periods"]
    assert len(periods) <= 48 and sum(period["runs"] for period in periods) == len(offsets) + 1
    for period in periods:
        assert evidence.counters(from_=period["from"], to=period["to"])["runs"] == period["runs"]
