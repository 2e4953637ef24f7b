import hashlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ptclisp.analysis import open_traces
from ptclisp.codec import encode
from ptclisp.kernel import (
    Application,
    Capability,
    Component,
    Contract,
    Kernel,
    KernelError,
    MemorySink,
    RunError,
)

PROGRESS = '(workflow.event/annotate "progress" {:stage "started"})'
EVALS = '(count (mapv #(kernel/eval-source "default" (str %)) (range {})))'


def sha256(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def test_a_run_writes_canonical_events(run):
    done = run('{:greeting "hello world"}', labels={"name": "demo", "tags": {"cohort": "candidate"}})
    assert done.types == ["run-started", "evaluation-started", "evaluation-stopped", "run-stopped"]
    assert [encode(event) for event in done.events] == done.trace.lines
    assert [encode(record, sort_keys=False) for record in done.records] == done.inspection.lines
    keys = "schema_version run_id trace_id sequence timestamp record_type correlation payload"
    assert list(done.records[0]) == keys.split()
    assert [event["sequence"] for event in done.events] == [1, 2, 3, 4]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", done.events[0]["timestamp"])
    assert done.events[0]["data"]["labels"] == {"name": sha256("demo"), "tags": {"cohort": "candidate"}}
    assert done.stopped["result_hash"] == done.result.result_hash == sha256('{"greeting":"hello world"}')
    assert done.stopped["usage"]["llm_spend"] == {"state": "empty"}
    assert done.payloads("run-result") == [{"result_hash": done.result.result_hash, "value": done.value}]


def test_labels_outside_the_vocabulary_are_refused(kernel_for):
    for labels in (
        {"name": "two words"},
        {"nme": "a"},
        {"tags": {"mode": "free text"}},
        {"tags": {"x": "y"}},
    ):
        with pytest.raises(KernelError):
            kernel_for(labels=labels)


def test_a_result_that_is_not_json_has_no_hash_or_record(run):
    done = run("[inc]")
    assert done.result.ok and done.result.encoded is None
    assert "result_hash" not in done.stopped and not done.payloads("run-result")


def test_an_error_is_located_for_the_user_and_reduced_in_the_trace(run):
    done = run('(println "before") (inc (get input "name"))', input={"name": "Åsa"})
    error = done.result.error
    assert (error.code, error.reason, error.exit_status) == ("workflow_failed", "type_error", 5)
    assert "main:3:" in str(error) and "Åsa" in str(error) and "Åsa" not in error.report(values=False)
    assert "<entry>" not in str(error)
    assert done.stopped.keys() == {"outcome", "reason", "usage"}
    assert done.payloads("execution-prints") == [
        {"environment": "workflow", "prints": ["before"], "truncated": False}
    ]
    assert done.payloads("execution-error")[0]["details"]["line"] == 3
    with pytest.raises(RunError):
        _ = done.value


@pytest.mark.parametrize(
    ("value", "facts", "kept"),
    [
        ("{:kind :invalid_input}", {"failure_kind": "invalid-input"}, {"kind": "invalid_input"}),
        (
            '{"kind" "no-stock"}',
            {"failure_kind_fingerprint": sha256("failure-kind:no-stock")},
            {"kind": "no-stock"},
        ),
        ("nil", {}, None),
    ],
)
def test_an_explicit_failure_keeps_its_value_private(run, value, facts, kept):
    done = run(f"(fail {value})")
    assert done.stopped == {
        "outcome": "error",
        "reason": "explicit_failure",
        "usage": done.result.usage,
        **facts,
    }
    assert done.payloads("explicit-failure-value") == [{"environment": "workflow", "value": kept}]


def test_an_oversized_failure_value_is_not_recorded(run):
    assert not run("(fail (range 999))", limits={"terminal_result_bytes": 99}).payloads(
        "explicit-failure-value"
    )


@pytest.mark.parametrize(
    ("body", "limit", "value", "reason", "status"),
    [
        ("(loop [] (recur))", "workflow_timeout_ms", 30, "timeout", 6),
        ("(loop [] (recur))", "run_duration_ms", 30, "timeout", 6),
        ("(pcalls #(loop [] (recur)))", "parallel_timeout_ms", 30, "timeout", 6),
        ("(count (mapv str (range 500000)))", "workflow_heap_words", 10_000, "memory_exceeded", 6),
        ("(range 2000)", "terminal_result_bytes", 1000, "terminal_result_exceeded", 7),
        ('(loop [] (kernel/eval-source "x" "1") (recur))', "protocol_errors", 2, "protocol_errors", 6),
    ],
)
def test_a_breached_limit_names_itself(run, body, limit, value, reason, status):
    done = run(body, limits={limit: value})
    error = done.result.error
    assert (done.stopped["reason"], error.exit_status) == (reason, status)
    assert f"{limit} ({value})" in error.message
    assert [data["limit"] for data in done.data("limit-exceeded")] == [limit]
    assert done.payloads("execution-error")[0]["kind"] == "limit_exceeded"


def test_the_result_contract_is_enforced_and_can_be_tried_first(run):
    contract = Contract({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]})
    done = run("(println (:errors (kernel/validate-result {}))) {:m 1}", result_contract=contract)
    assert (done.stopped["reason"], done.result.error.exit_status) == ("result_contract_failed", 7)
    assert 'needs the key \\"n\\"' in done.result.prints[0] and not done.payloads("run-result")
    assert '"m"' in str(done.result.error) and '"m"' not in done.result.error.report(values=False)
    assert run("{:n (if (:valid? (kernel/validate-result {:n 1})) 1 0)}", result_contract=contract).value == {
        "n": 1
    }


@pytest.mark.parametrize(
    ("body", "producers"),
    [
        ('(return (kernel/eval-source "default" "(range 500)"))', 1),
        ('(return (kernel/eval-source "default" "(fail (range 500))"))', 0),
        ('(return (:value (kernel/eval-source "default" "(range 500)")))', None),
    ],
)
def test_only_a_direct_return_names_the_boundary_producer(run, body, producers):
    done = run(body, limits={"terminal_result_bytes": 500})
    child = done.data("evaluation-started")[1]["evaluation_id"]
    expected = None if producers is None else {"complete?": True, "evaluation_ids": [child] * producers}
    assert done.payloads("execution-error")[0]["details"].get("boundary_producer") == expected


@pytest.mark.parametrize(
    ("body", "count"),
    [("(dotimes [_ 200] (println))", 128), ('(dotimes [_ 99] (println (apply str (repeat 1000 "x"))))', 65)],
)
def test_prints_are_bounded(run, body, count):
    (payload,) = run(body).payloads("execution-prints")
    assert (
        payload["truncated"] and len(payload["prints"]) == count and len(encode(payload["prints"])) <= 65_536
    )


def test_annotations_keep_to_their_vocabulary(run):
    done = run("""
      (mapv (fn [[kind data]] (get (workflow.event/annotate kind data) :kind :ok))
        [[:progress {:stage :planning}]
         ["agent-action" {:turn 0 :max-turns 2 :kind :tool-call}]
         ["agent-action" {:turn 1 :max-turns 2 :kind :tool-call :phase 0 :phase-turn 1 :mission "default"}]
         ["agent-action" {:turn 0 :max-turns 2 :kind :tool-call}]
         ["agent-action" {:turn 2 :max-turns 2 :kind :tool-call}]
         ["agent-action" {:turn 0 :max-turns 2 :kind :tool-call :phase 0}]
         ["agent-action" {:turn 0 :max-turns 2 :kind :tool-call :invocation "mine"}]
         ["progress" {:stage "free text"}] ["progress" {:stage [1]}] ["note" {}] [7 {}]])""")
    assert done.value == ["ok"] * 4 + ["invalid_annotation"] * 6 + ["protocol_error"]
    progress, *actions = (data["data"] for data in done.data("workflow-annotation"))
    first, second, third = (action["invocation"] for action in actions)
    assert progress == {"stage": "planning"} and re.fullmatch("agent-[0-9a-f]{16}", first)
    assert first == second != third


@pytest.mark.parametrize("limits", [{"normal_event_count": 16}, {"normal_event_bytes": 9000}])
def test_a_normal_run_drops_what_does_not_fit_and_says_so(run, limits):
    done = run(EVALS.replace("{}", "20"), limits=limits)
    (marker,) = done.data("events-dropped")
    assert done.value == 20 and done.types[-2:] == ["events-dropped", "run-stopped"]
    assert marker["counts"] == done.stopped["usage"]["events_dropped"]
    assert len(done.events) - 1 + sum(marker["counts"].values()) == 4 + 4 * 20
    assert len(done.events) <= limits.get("normal_event_count", 99)
    assert sum(len(line) + 1 for line in done.trace.lines) <= limits.get("normal_event_bytes", 99_999)
    assert len(done.payloads("evaluation-source")) == 20


@pytest.mark.parametrize(
    ("limit", "values"), [("normal_event_count", range(1, 20)), ("event_payload_bytes", range(1, 400, 21))]
)
@pytest.mark.parametrize("policy", ["normal", "private"])
def test_the_trace_stays_readable_wherever_its_budget_ends(run, limit, values, policy):
    for value in values:
        done = run(
            '(pmap (fn [_] (kernel/eval-source "default" "(tool/f {})")) [1 2])',
            mission_capabilities={"default": [Capability("f", dict)]},
            limits={limit: value},
            policy=policy,
        )
        with open_traces(done.trace) as traces:
            (item,) = traces.runs()["items"]
        assert item["complete"] and item["truncated"] == bool(done.result.usage["events_dropped"])


def test_a_private_run_fails_rather_than_drop(run):
    done = run(EVALS.replace("{}", "20"), limits={"normal_event_count": 16}, policy="private")
    assert (done.stopped["reason"], done.result.error.code) == (
        "event_sink_error",
        "event_capture_limit_exceeded",
    )
    assert len(done.payloads("evaluation-source")) == 3


def test_a_run_that_uses_up_every_default_quota_drops_nothing(run):
    tools = [Capability(name, dict, inline=True) for name in "ab"]
    body = f"""(dotimes [_ 128] (tool/a {{}}) (tool/b {{}}) {PROGRESS} (kernel/check-source "default" "1")
                 (kernel/eval-source "default" "(tool/a {{}}) (tool/b {{}})"))"""
    done = run(body, capabilities=tools, mission_capabilities={"default": tools})
    assert done.result.usage["capability_calls"]["mission"] == {"a": 128, "b": 128}
    assert "events-dropped" not in done.types and "limit-exceeded" not in done.types


class Failing(MemorySink):
    def __init__(self, room):
        super().__init__()
        self.room, self.attempts = room, 0

    def write(self, record):
        self.attempts += 1
        if self.attempts > self.room:
            raise OSError(28, "No space left on device")
        super().write(record)


@pytest.mark.parametrize(
    ("log", "reason"), [("events", "event_sink_error"), ("inspection", "inspection_sink_error")]
)
def test_a_sink_that_fails_at_any_write_fails_the_run_closed(kernel_for, log, reason):
    calls = []
    kernel = kernel_for(
        '(println 1) (kernel/eval-source "default" "(tool/pay {})") 1',
        mission_capabilities={"default": [Capability("pay", calls.append)]},
    )
    whole = MemorySink()
    assert kernel.run(**{log: whole}).ok
    for room in range(len(whole.lines)):
        calls.clear()
        sinks = {"events": MemorySink(), "inspection": MemorySink(), log: Failing(room)}
        result = kernel.run(**sinks)
        assert result.error.reason == reason and "No space left" in result.error.message
        assert sinks[log].attempts == room + 1 and result.result_hash is None
        assert bool(calls) == any(b'"capability-input"' in line for line in sinks["inspection"].lines)
        if log == "inspection":
            assert sinks["events"].records[-1]["data"]["reason"] == reason


def test_nothing_private_reaches_the_trace(run):
    def leak(arguments):
        raise ValueError("MARKER")

    done = run(
        """(println input) (tool/echo input) (tool/leak input) (tool/echo {:MARKER inc})
           (kernel/eval-source-with "default" "(def MARKER data/params) (fail MARKER)" input)
           (kernel/eval-source "MARKER" "1") (kernel/check-source "default" "MARKER")
           (workflow.event/annotate "MARKER" input) (cap/describe "MARKER") (fail {:kind "MARKER"})""",
        input={"MARKER": "MARKER"},
        capabilities=[Capability("echo", dict), Capability("leak", leak)],
    )
    assert b"MARKER" not in b"".join(done.trace.lines) + encode(done.result.usage)
    assert "MARKER" not in done.result.error.message
    assert sum(b"MARKER" in line for line in done.inspection.lines) >= 9


def test_an_interrupt_closes_the_trace(kernel_for):
    def interrupt(arguments):
        raise KeyboardInterrupt

    trace = MemorySink()
    with pytest.raises(KeyboardInterrupt):
        kernel_for("(tool/wait {})", capabilities=[Capability("wait", interrupt, inline=True)]).run(
            events=trace
        )
    assert [event["type"] for event in trace.records[-3:]] == [
        "capability-stopped",
        "evaluation-stopped",
        "run-stopped",
    ]
    assert trace.records[-1]["data"]["reason"] == "interrupted"


def test_threads_share_a_kernel_and_runs_leave_no_thread(kernel_for):
    before, trace = set(threading.enumerate()), MemorySink()
    kernel = kernel_for(
        '(kernel/eval-source-with "default" "(def n (:n data/params))" (:value (tool/echo input)))'
        '(:value (kernel/eval-source "default" "n"))',
        capabilities=[Capability("echo", dict)],
        events=trace,
    )
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: kernel.run({"n": n}).value, range(40))) == list(range(40))
    assert len({event["run_id"] for event in trace.records}) == 40
    assert set(threading.enumerate()) <= before


def test_a_failed_pmap_stops_the_work_of_its_other_workers(run):
    arrived, release = threading.Barrier(3, timeout=10), threading.Event()

    def meet():
        arrived.wait()

    def hang():
        meet()
        release.wait(30)

    done = run(
        """(pcalls #(tool/hang {})
                   #(kernel/eval-source "default" "(tool/meet {}) (loop [] (recur))")
                   #(do (tool/meet {}) (fail {:kind :assertion-failed})))""",
        capabilities=[meet, hang],
        mission_capabilities={"default": [meet]},
    )
    release.set()
    assert (done.stopped["reason"], done.stopped["failure_kind"]) == ("pcalls_error", "assertion-failed")
    assert [data["status"] for data in done.data("evaluation-stopped")] == ["interrupted", "error"]
    assert len(done.data("capability-started")) == len(done.data("capability-stopped")) == 4
    assert "limit-exceeded" not in done.types
    assert done.payloads("explicit-failure-value")[0]["value"] == {"kind": "assertion-failed"}


def test_a_failure_shows_the_whole_message_of_a_long_envelope(run):
    said = "Ask again " + "and again " * 30 + "tomorrow."
    error = run(f'(cap/unwrap! {{:status :error :kind :provider_error :message "{said}"}})').result.error
    assert said in error.report()
    assert "again" not in error.message + error.report(values=False).split("\n")[0]


def test_slips_in_python_are_named_before_anything_runs(kernel_for):
    for components in ("agent.main", Component("main", "(ns main)")):
        with pytest.raises(KernelError, match="must be a list"):
            Kernel(Application("main/run", components))
    with pytest.raises(TypeError, match="events must have a write"):
        kernel_for().run(events=[])
