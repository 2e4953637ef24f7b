import pytest
from skipping_clock import SkippingClock

from ptclisp.kernel import Application, Capability, Kernel, KernelError, MemorySink, Mission, RunError


def mission_kernel(*tools, **limits):
    application = Application(missions={"default": Mission(data={"n": 1})}, limits=limits)
    return Kernel(application, mission_capabilities={"default": tools})


def test_a_mission_session_is_traced_without_a_workflow():
    trace, profile = MemorySink(), {"id": "p", "digest": "sha256:" + "0" * 64}
    with mission_kernel().session("default", events=trace, profile=profile, data={"m": 2}) as session:
        assert session.evaluate("(def a (+ data/n data/m))").ok
        failed = session.evaluate("(def a 0) (inc nil)", name="query.clj")
        assert (failed.kind, failed.error.position.file) == ("type_error", "query.clj")
        assert session.evaluate("a").value == 3
    started, *middle, stopped = (event["data"] for event in trace.records)
    assert started["session_profile"] == profile and {data["environment"] for data in middle} == {"mission"}
    assert (stopped["outcome"], stopped["usage"]["evaluations"]["used"]) == ("ok", 3)
    with pytest.raises(KernelError, match="closed"):
        session.evaluate("1")
    with mission_kernel().session("default", state=session.state) as reopened:
        assert reopened.evaluate("(+ a *1)").value == 6


def test_each_form_has_its_own_deadline_quotas_and_event_budget(monkeypatch):
    limits = {"mission_capability_calls": 2, "subordinate_evaluations": 1, "normal_event_count": 12}
    trace, clock = MemorySink(), SkippingClock(monkeypatch)
    with mission_kernel(Capability("f", dict), **limits).session("default", events=trace) as session:
        for _ in range(5):
            clock.skip(3600)
            assert session.evaluate("(count (filter :value [(tool/f) (tool/f) (tool/f)]))").value == 2
        assert session.usage()["mission_calls"] == {"used": 10, "limit": 2, "remaining": 0}
    assert trace.records[-1]["data"]["usage"]["events_dropped"] == {}


def test_a_workflow_session_reaches_its_input_and_missions(kernel_for):
    trace = MemorySink()
    with kernel_for(input={"n": 4}).session(events=trace) as session:
        session.evaluate('(def r (kernel/eval-source-with "default" "(inc data/params)" (:n data/input)))')
        assert session.evaluate("(:value r)").value == 5
    form, child, _ = (event["data"] for event in trace.records if event["type"] == "evaluation-started")
    assert child["parent_evaluation_id"] == form["evaluation_id"] == "repl-evaluation-1"


def test_an_interrupt_ends_one_form():
    def interrupt(arguments):
        raise KeyboardInterrupt

    trace = MemorySink()
    with mission_kernel(Capability("f", interrupt, inline=True)).session("default", events=trace) as session:
        session.evaluate("(def a 1)")
        with pytest.raises(KeyboardInterrupt):
            session.evaluate("(def a 2) (tool/f)")
        assert session.evaluate("a").value == 1
    statuses = [event["data"]["status"] for event in trace.records if "status" in event["data"]]
    assert statuses == ["continued", "error", "interrupted", "continued"]


def test_a_session_cannot_go_on_without_its_evidence():
    with mission_kernel().session("default", events=MemorySink(max_bytes=2000)) as session:
        with pytest.raises(RunError, match="MemorySink is full"):
            for _ in range(9):
                session.evaluate("1")
        with pytest.raises(RunError):
            session.evaluate("(def a 1)")
        assert not session.state.definitions


def test_an_unknown_mission_is_named():
    with pytest.raises(KernelError, match="Did you mean default"):
        mission_kernel().session("defualt")
