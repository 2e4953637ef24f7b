import asyncio
import dataclasses
import datetime
import hashlib
import threading

import pytest
from skipping_clock import SkippingClock

from ptclisp.codec import encode
from ptclisp.kernel import Capability, CapabilityError, KernelError, Mission

LIMIT = {"type": "object", "properties": {"limit": {"type": "integer"}}, "additionalProperties": False}


def raising(error):
    def function(arguments):
        raise error

    return function


def test_a_call_gives_an_envelope_and_leaves_its_records_in_order(run):
    done = run("(tool/echo {:user-id :a})", capabilities=[Capability("echo", dict)])
    assert done.value == {"status": "ok", "value": {"user_id": "a"}}
    where = {"environment": "workflow", "name": "echo"}
    assert [
        (r["record_type"], r["payload"]) for r in done.records if "capability_id" in r["correlation"]
    ] == [
        ("capability-input", {**where, "arguments": {"user_id": "a"}}),
        ("capability-output", {**where, "result": done.value}),
    ]
    assert done.stopped["usage"]["capability_calls"] == {"workflow": {"echo": 1}, "mission": {}}


def test_a_plain_function_is_a_capability_with_its_signature_as_schema(run):
    @dataclasses.dataclass
    class Order:
        id: int
        day: datetime.date

    def get_order(order_id: int, note: str | None = None):
        """Find one order."""
        return Order(order_id, datetime.date(2026, 1, 2))

    done = run(
        """[(:value (tool/get-order {:order-id 3})) (:message (tool/get-order {:order-di 3}))
            (:reason (tool/get-order {:order-id "3"})) (:description (cap/describe "get-order"))]""",
        capabilities=[get_order],
    )
    order, misspelt, mistyped, description = done.value
    assert order == {"id": 3, "day": "2026-01-02"} and "Did you mean :order_id?" in misspelt
    assert (mistyped, description) == ("invalid_arguments", "Find one order.")
    assert run("(:value (tool/shop.add {:a 1}))", capabilities={"shop.add": lambda a, b=2: a + b}).value == 3


def test_bad_arguments_are_refused_before_the_call_starts(run):
    done = run('(tool/page {"limt" 5})', capabilities=[Capability("page", pytest.fail, input_schema=LIMIT)])
    assert done.value["details"] == [{"argument": "$", "constraint": "additionalProperties"}]
    assert '"limt". Did you mean limit?' in done.value["message"] and "capability-started" not in done.types
    assert done.stopped["usage"]["capability_refusals"] == {"workflow/protocol_error/invalid_arguments": 1}


def test_a_schema_cannot_refer_to_another_document():
    with pytest.raises(ValueError, match="only to itself"):
        Capability("a", dict, input_schema={"$ref": "urn:example:other"})


@pytest.mark.parametrize(
    ("function", "options", "kind", "reason"),
    [
        (raising(CapabilityError("not_found", "no such order")), {}, "provider_error", "not_found"),
        (raising(SystemExit(1)), {}, "provider_error", "exit"),
        (lambda _: object(), {}, "invalid_result", "invalid_provider_return"),
        (lambda _: float("nan"), {}, "invalid_result", "invalid_provider_return"),
        (lambda _: "\ud800", {}, "invalid_result", "invalid_provider_return"),
        (lambda _: "x" * 1_000_001, {}, "result_exceeded", "provider_result_limit"),
        (lambda _: {"limit": "x"}, {"output_schema": LIMIT}, "invalid_result", "output_schema_mismatch"),
    ],
)
def test_each_fault_of_host_code_is_a_closed_envelope(run, function, options, kind, reason):
    done = run("(tool/f {})", capabilities=[Capability("f", function, **options)])
    (stop,) = done.data("capability-stopped")
    assert (done.value["kind"], done.value["reason"]) == (stop["kind"], stop["reason"]) == (kind, reason)
    assert not done.payloads("capability-exception")


def test_nesting_is_bounded_by_what_a_record_can_hold(run):
    def nest(arguments):
        value = []
        for _ in range(arguments["n"] - 1):
            value = [value]
        return value

    done = run("(mapv #(:status (tool/nest {:n %})) [50 51])", capabilities=[Capability("nest", nest)])
    assert done.value == ["ok", "error"]


def test_a_reason_outside_the_vocabulary_is_fingerprinted(run):
    done = run("(tool/f {})", capabilities=[Capability("f", raising(CapabilityError("sku_a1_gone")))])
    (stop,) = done.data("capability-stopped")
    assert (
        stop["reason_fingerprint"] == "sha256:" + hashlib.sha256(b"capability-reason:sku_a1_gone").hexdigest()
    )
    assert done.value["reason"] == "sku_a1_gone" and b"sku_a1" not in b"".join(done.trace.lines)


def test_an_exception_is_kept_for_the_host_and_the_private_record_alone(run):
    error = KeyError("é" * 5000)
    done = run("(tool/f {})", capabilities=[Capability("f", raising(error))])
    assert done.value == {
        "status": "error",
        "kind": "provider_error",
        "reason": "exception",
        "retryable?": False,
    }
    assert done.result.exceptions == [("f", error)]
    kinds = [record["record_type"] for record in done.records if "capability_id" in record["correlation"]]
    assert kinds == ["capability-input", "capability-exception", "capability-output"]
    (payload,) = done.payloads("capability-exception")
    assert (payload["exception_class"], payload["message_truncated"]) == ("KeyError", True)
    assert len(payload["message"].encode()) <= 4096 and "raise error" in payload["stacktrace"]


def test_an_exception_that_is_falsy_is_recorded_too(run):
    class Problems(Exception):
        def __len__(self):
            return 0

    done = run("(tool/f {})", capabilities=[Capability("f", raising(Problems("none")))])
    assert [payload["message"] for payload in done.payloads("capability-exception")] == ["none"]


def test_a_failed_write_is_never_retryable(run):
    function = raising(CapabilityError("unavailable", retryable=True))
    tools = [Capability(effect, function, effect=effect) for effect in ("read", "write")]
    read, write = run("[(tool/read {}) (tool/write {})]", capabilities=tools).value
    assert read["retryable?"] and not write["retryable?"] and write["mutation_state"] == "indeterminate"


def test_digest_results_keeps_an_identity_but_errors_in_full(run):
    tool = Capability("f", lambda arguments: arguments["x"], effect="read", digest_results=True)
    done = run('(tool/f {}) (tool/f {:x "secret"})', capabilities=[tool])
    failed, digested = done.payloads("capability-output")
    data = encode(done.value)
    expected = hashlib.sha256(b"ptc.inspection-value.v1\0" + len(data).to_bytes(8, "big") + data).hexdigest()
    assert failed["result"]["reason"] == "exception" and "result" not in digested
    assert digested["result_identity"] == {
        "encoding": "ptc-deterministic-json-v1",
        "sha256": f"sha256:{expected}",
        "encoded_bytes": len(data),
    }


def test_later_mutation_by_the_host_changes_nothing(run):
    rows = []

    def grow(arguments):
        rows.append(arguments.pop("n"))
        return rows

    done = run("(mapv #(:value (tool/grow {:n %})) [1 2])", capabilities=[Capability("grow", grow)])
    assert done.value == [[1], [1, 2]] and done.payloads("capability-input")[0]["arguments"] == {"n": 1}


@pytest.mark.parametrize("limit", ["workflow_capability_calls", "workflow_capability_calls_per_name"])
def test_quotas_hold_under_pmap(run, limit):
    calls = []
    done = run(
        "(frequencies (pmap #(get-in (tool/f {:n %}) [:details :limit] :ok) (range 60)))",
        capabilities=[Capability("f", calls.append)],
        limits={limit: 25},
    )
    assert done.value == {"ok": 25, limit: 35} and len(calls) == 25
    assert [event["sequence"] for event in done.events] == list(range(1, len(done.events) + 1))
    assert len({data["capability_id"] for data in done.data("capability-stopped")}) == 25


def test_results_count_against_the_memory_limit(run):
    tools = [Capability("f", lambda _: [[n] for n in range(5000)])]
    done = run(
        "(count (mapv (fn [_] (tool/f {})) (range 99)))",
        capabilities=tools,
        limits={"workflow_heap_words": 250_000},
    )
    assert done.stopped["reason"] == "memory_exceeded" and len(done.data("capability-started")) < 20


def test_integers_of_any_size_meet_a_schema(run):
    tools = [Capability("f", dict, input_schema=LIMIT, output_schema=LIMIT)]
    assert run(f"(:value (tool/f {{:limit {10**40}}}))", capabilities=tools).value == {"limit": 10**40}


def test_oversized_arguments_are_refused(run):
    done = run(
        "(tool/f {:x (range 99)})",
        capabilities=[Capability("f", dict)],
        limits={"capability_argument_bytes": 99},
    )
    assert done.value["reason"] == done.data("limit-exceeded")[0]["reason"] == "argument_exceeded"


def test_a_result_must_fit_the_providers_heap(run):
    rows = Capability("rows", lambda arguments: [{"n": n} for n in range(arguments["n"])])
    body = "[(tool/rows {:n 10}) (tool/rows {:n 1000})]"
    few, many = run(body, capabilities=[rows], limits={"provider_heap_words": 10_000}).value
    assert (few["status"], many["reason"]) == ("ok", "provider_heap_exceeded")
    assert "provider_heap_words (10000)" in many["details"]


def test_calls_overlap_under_pmap(run):
    barrier = threading.Barrier(4, timeout=10)
    done = run(
        "(sort (pmap (fn [_] (:value (tool/meet {}))) (range 4)))",
        capabilities={"meet": lambda: barrier.wait()},
    )
    assert done.value == [0, 1, 2, 3]


def test_a_stuck_call_is_abandoned_and_its_late_answer_goes_nowhere(run, monkeypatch):
    release, threads = threading.Event(), []

    def stuck(arguments):
        threads.append(threading.current_thread())
        release.wait(30)

    own = run("(tool/stuck {})", capabilities=[Capability("stuck", stuck, timeout_ms=20)])
    SkippingClock(monkeypatch).run_out_in_the_next_call()
    whole = run("(tool/stuck {})", capabilities=[Capability("stuck", stuck)])
    assert (own.value["kind"], whole.stopped["reason"]) == ("timeout", "timeout")
    assert whole.data("capability-stopped")[0]["reason"] == "provider_timeout"
    release.set()
    for thread in threads:
        thread.join(10)
        assert not thread.is_alive()
    assert whole.trace.records == whole.events and whole.inspection.records == whole.records


def test_abandoned_calls_keep_their_slots(run):
    release = threading.Event()
    tool = Capability("stuck", lambda _: release.wait(30), timeout_ms=10)
    done = run(
        "(mapv :reason [(tool/stuck {}) (tool/stuck {})])",
        capabilities=[tool],
        limits={"live_provider_tasks": 1},
    )
    release.set()
    assert done.value == ["provider_timeout", "live_provider_tasks"]


def test_a_coroutine_is_awaited_and_cancelled_at_its_deadline(run):
    naps, cancelled = [], threading.Event()

    async def nap(arguments):
        naps.append(arguments["seconds"])
        try:
            return await asyncio.sleep(arguments["seconds"], "rested")
        except asyncio.CancelledError:
            cancelled.set()
            raise

    assert run("(:value (tool/nap {:seconds 0}))", capabilities=[Capability("nap", nap)]).value == "rested"
    assert (
        run("(:kind (tool/nap {:seconds 30}))", capabilities=[Capability("nap", nap, timeout_ms=50)]).value
        == "timeout"
    )
    assert naps == [0] or cancelled.wait(20)  # on a stalled machine, it is cancelled before it begins


def test_coroutines_share_one_loop_which_may_be_the_hosts(kernel_for):
    loops = []

    async def look():
        loops.append(asyncio.get_running_loop())

    async def host():
        await asyncio.to_thread(kernel.run, loop=asyncio.get_running_loop())
        await look()

    kernel = kernel_for("(tool/look {}) (tool/look {})", capabilities=[look])
    kernel.run()
    asyncio.run(host())
    assert loops[0] is loops[1] and loops[2] is loops[3] is loops[4]


def test_a_model_call_has_a_request_hash_and_counts_towards_spend(run):
    def model(arguments):
        return {"content": "hi", "tokens": arguments.get("tokens")}

    tools, priced = (
        [Capability("llm-request", model)],
        "(tool/llm-request {:tokens {:input 3 :output 2 :total_cost 0.0000015}})",
    )
    done = run(priced, capabilities=tools)
    (request,) = done.payloads("capability-input")
    assert request["request_hash"] == "sha256:" + hashlib.sha256(encode(request["arguments"])).hexdigest()
    cost = {"currency": "USD", "microunits": 2}
    assert done.result.usage["llm_spend"] == {
        "state": "available",
        "input": 3,
        "output": 2,
        "total_cost": cost,
    }
    assert run(priced + "(tool/llm-request {})", capabilities=tools).result.usage["llm_spend"] == {
        "state": "incomplete"
    }


def test_grants_are_checked_when_the_kernel_is_built(kernel_for):
    tool = Capability("f", dict)
    for options in (
        {"capabilities": [tool, tool]},
        {"capabilities": [Capability("kernel-eval", dict)]},
        {"mission_capabilities": {"other": [tool]}},
        {"missions": {"default": Mission(["kernel"])}},
    ):
        with pytest.raises(KernelError):
            kernel_for(**options)


def test_a_program_that_fails_cancels_its_coroutines_and_frees_their_workers(run):
    started, cancelled = threading.Semaphore(0), threading.Semaphore(0)

    async def stall():
        started.release()
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.release()

    def count(semaphore):
        return lambda: sum(semaphore.acquire(timeout=10) for _ in range(2))

    program = "(pmap #(if (= 2 %) (fail (tool/started {})) (tool/stall {})) (range 3))"
    done = run(
        f'(do (kernel/eval-source "default" "{program}") (:value (tool/cancelled {{}})))',
        capabilities={"cancelled": count(cancelled)},
        mission_capabilities={"default": {"stall": stall, "started": count(started)}},
    )
    assert done.value == 2
    assert done.result.exceptions == []
