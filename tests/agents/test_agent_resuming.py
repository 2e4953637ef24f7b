"""Waiting, resuming, replaying, and what the host hears meanwhile."""

import asyncio
import dataclasses
import gc
import json
import subprocess
import sys
import threading
import weakref
from decimal import Decimal

import pytest

from ptclisp.agents import Agent, tool
from ptclisp.analysis import open_store
from ptclisp.kernel import KernelError

PAID = {"input": 1, "output": 1, "total_cost": 0.01}
REFUND = [
    {"content": "Looking.", "program": "(def order (tool/get-order {:id data/id}))", "tokens": PAID},
    {"program": "(tool/refund order)", "tokens": PAID},
    {"content": "Refunded.", "tokens": PAID},
]


def files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def refunded(shop, **keywords):
    agent = Agent(REFUND, tools=shop.tools, **keywords)
    run = agent.run_sync("Refund it.", data={"id": 2})
    return agent.resume_sync(run.id, approve=[run.pending[0].id])


def test_another_agent_finds_the_waiting_run_and_approves_it(shop):
    first = Agent(REFUND, tools=shop.tools, record=".ptc")
    waiting = first.run_sync("Refund it.", data={"id": 2}, labels={"customer": "acme"})
    assert (waiting.status, waiting.error, shop.refunds) == ("waiting", None, [])
    with pytest.raises(KernelError, match="waits for a decision"):
        _ = waiting.output
    with pytest.raises(KernelError, match="Resume it"):
        first.run_sync("And now?", history=waiting)

    second = Agent(REFUND, tools=shop.tools, record=".ptc")
    (found,) = second.unfinished()
    assert (found.id, found.task, found.labels) == (waiting.id, "Refund it.", {"customer": "acme"})
    assert found.pending[0].arguments == {"id": 2, "cents": 200}
    run = asyncio.run(second.resume(found.id, approve=[found.pending[0].id]))
    assert (run.output, run.cost) == ("Refunded.", Decimal("0.03"))
    assert (shop.reads, shop.refunds, second.unfinished()) == ([2], [(2, 200)], [])
    assert not any(b"acme" in text for path, text in files(open_store(".ptc").root / "traces").items())


def test_after_a_crash_the_host_is_asked_about_the_write_in_doubt(shop):
    code = f"""
import os
from ptclisp.agents import Agent, tool
def get_order(id: int): return dict(id=id, cents=200)
def refund(id: int, cents: int): os.kill(os.getpid(), 9)
agent = Agent({REFUND!r}, tools=[tool(get_order, effect="read"), refund], record=".ptc", name="till")
agent.run_sync("Go.", data=dict(id=2))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -9
    agent = Agent(REFUND, tools=shop.tools, record=".ptc", name="till")
    (found,) = agent.unfinished()
    assert (found.status, found.pending[0].in_doubt) == ("interrupted", True)
    unasked = agent.resume_sync(found.id)
    assert unasked.status == "waiting"
    run = agent.resume_sync(unasked.id, answers={found.pending[0].id: "receipt-2"})
    assert (run.output, run.cost, shop.reads, shop.refunds) == ("Refunded.", Decimal("0.03"), [], [])


def test_calls_wait_together_and_each_gets_its_own_decision(shop):
    program = (
        "(return (pmap #(try (tool/refund {:id % :cents 1}) (catch Exception e (ex-message e))) [1 2 3]))"
    )
    agent = Agent([program], tools=shop.tools)
    run = agent.run_sync("Refund all.")
    one, two, three = (call.id for call in run.pending)
    made, denied, given = agent.resume_sync(
        run.id, approve=[one], deny={two: "too old"}, answers={three: "x"}
    ).output
    assert (made, given, shop.refunds) == ("receipt-1", "x", [(1, 1)]) and "too old" in denied


def test_each_event_comes_once_across_a_wait(shop):
    events = []
    agent = Agent(REFUND, tools=shop.tools)
    run = agent.run_sync("Refund it.", data={"id": 2}, on_event=events.append)
    agent.resume_sync(run.id, approve=[run.pending[0].id], on_event=events.append)
    assert [dataclasses.astuple(event)[1:] for event in events] == [
        (1, "turn_started"),
        ("Looking.", "model_text"),
        (REFUND[0]["program"], "program_started"),
        (1, "get-order", {"id": 2}, "call_started"),
        (1, "get-order", {"id": 2, "cents": 200}, None, "call_finished"),
        ("continued", "program_finished"),
        (2, "turn_started"),
        ("(tool/refund order)", "program_started"),
        ("waiting", "program_finished"),
        (1, "refund", {"id": 2, "cents": 200}, "call_started"),
        (1, "refund", "receipt-2", None, "call_finished"),
        ("continued", "program_finished"),
        (3, "turn_started"),
        ("Refunded.", "model_text"),
    ]
    assert events[0].run_id == run.id
    json.dumps([dataclasses.asdict(event) for event in events])


def test_an_async_callback_hears_of_a_call_while_it_is_open():
    heard = asyncio.Event()
    kinds = []

    async def slow() -> int:
        await heard.wait()
        return 1

    async def push(event):
        await asyncio.sleep(0)
        kinds.append(event.kind)
        if event.kind == "call_started":
            heard.set()

    assert Agent(["(return (tool/slow {}))"], tools=[slow]).run_sync("Go.", on_event=push).output == 1
    assert kinds[-1] == "program_finished"


def test_a_failing_callback_is_logged_and_the_run_goes_on(caplog):
    agent = Agent(["Hello."])
    assert agent.run_sync("Go.", on_event=lambda event: 1 / 0).output == "Hello."
    assert asyncio.run(agent.run("Go.", on_event=lambda event: 1 / 0)).output == "Hello."
    assert caplog.text.count("on_event failed at model_text") == 2


def test_cancelling_starts_no_further_call_and_seals_the_evidence():
    payments = []
    looking = threading.Event()
    cancelled = threading.Event()

    def look() -> bool:
        looking.set()
        return cancelled.wait(30)

    agent = Agent(
        ["(do (tool/look {}) (tool/pay {}))"],
        tools={"look": look, "pay": lambda: payments.append(1)},
        record=".ptc",
    )

    async def main():
        task = asyncio.create_task(agent.run("Pay.", on_event=lambda event: None))
        await asyncio.to_thread(looking.wait)
        task.cancel()
        cancelled.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    store = open_store(".ptc")
    assert (payments, store.find("latest").status) == ([], "cancelled")
    assert [path.suffix for path in (store.root / "inspection").iterdir()] == [".ptcins"]


def test_a_replay_calls_nothing_and_leaves_no_file(shop, tmp_path):
    refunded(shop, record="runs")
    before = files(tmp_path)
    replay = Agent("anthropic:claude-haiku-4-5", tools=shop.tools).replay(record="runs")
    replay.check()
    assert (replay.output, replay.cost) == ("Refunded.", 0)
    assert (shop.reads, len(shop.refunds), files(tmp_path)) == ([2], 1, before)


def test_a_replay_notices_new_instructions_and_can_try_them_live(shop, asked):
    run = refunded(shop, record="runs", instructions="Be kind.")
    model = asked("(return (:cents (tool/get-order {:id 2})))")
    agent = Agent(model, tools=shop.tools, record="runs", instructions="Be firm.")
    with pytest.raises(AssertionError, match="Be firm"):
        agent.replay(run.id[:12]).check()
    replay = agent.replay(live="model")
    assert (replay.output, replay.same, shop.reads) == (200, False, [2])
    assert model.requests[0]["system"].endswith("Be firm.")


def test_live_tools_are_read_again_and_make_no_write(shop):
    refunded(shop, record="runs")
    Agent([], tools=shop.tools, record="runs").replay(live="tools").check()
    assert (shop.reads, len(shop.refunds)) == ([2, 2], 1)


def test_an_agent_with_no_files_forgets_ended_runs_and_keeps_those_that_wait(shop):
    agent = Agent(["(when data/ask (tool/refund {:id 1 :cents 1}))", "Done."], tools=shop.tools)
    waiting = agent.run_sync("Go.", data={"ask": True})
    first = agent.run_sync("Go.", data={"ask": False})
    first_id = first.id
    evidence = weakref.ref(first.recorded.store)
    del first
    for _ in range(20):
        agent.run_sync("Go.", data={"ask": False})
    gc.collect()
    assert evidence() is None and agent.replay().same
    with pytest.raises(KernelError, match="no journal"):
        agent.replay(first_id)
    assert agent.resume_sync(waiting.id, approve=[waiting.pending[0].id]).output == "Done."


def test_many_runs_at_once_keep_to_their_own_data():
    count = 50
    together = asyncio.Barrier(count)

    async def meet(n: int) -> int:
        await together.wait()
        return n

    agent = Agent(["(def n (tool/meet {:n data/n}))", "(return n)"], tools=[tool(meet, effect="read")])

    async def main():
        return await asyncio.gather(*(agent.run("Go.", data={"n": n}) for n in range(count)))

    assert [run.output for run in asyncio.run(main())] == list(range(count))


def test_an_open_async_write_is_cancelled_with_its_run():
    ends = []

    async def pay() -> None:
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            ends.append("cancelled")
            raise

    def cancel_at_the_call(event):
        if event.kind == "call_started":
            asyncio.get_running_loop().call_later(0.05, tasks[0].cancel)

    async def main():
        tasks.append(asyncio.create_task(agent.run("Pay.", on_event=cancel_at_the_call)))
        with pytest.raises(asyncio.CancelledError):
            await tasks[0]

    tasks = []
    agent = Agent(["(try (tool/pay {}) (catch Exception _ (tool/pay {})))"], tools=[pay], record=".ptc")
    asyncio.run(main())
    found = open_store(".ptc").find("latest")
    assert (ends, found.status, [call.in_doubt for call in found.pending]) == (
        ["cancelled"],
        "cancelled",
        [True],
    )


def test_a_journal_copied_alone_replays(shop, tmp_path):
    run = refunded(shop, record=".ptc")
    (tmp_path / "runs/journal").mkdir(parents=True)
    (journal,) = (tmp_path / ".ptc/journal").glob(f"{run.id}*")
    (tmp_path / "runs/journal" / journal.name).write_bytes(journal.read_bytes())
    Agent([], tools=shop.tools).replay(record="runs").check()
