"""Where a resumed run could go another way than the first, or go on in the wrong hands."""

import asyncio
import threading

import pytest

from ptclisp.agents import Agent, tool
from ptclisp.kernel import KernelError

REFUND = "(return (tool/refund {:id 1 :cents 5}))"


def approved(agent, run):
    return agent.resume_sync(run.id, approve=[call.id for call in run.pending])


@pytest.mark.parametrize(
    "slow", ["(loop [] (tool/note {:n 1}) (recur))", "(dotimes [n 2000] (tool/note {:n n}))"]
)
def test_a_program_that_ran_out_of_time_does_so_again_at_the_same_call(shop, slow):
    notes = []

    def note(n: int) -> None:
        notes.append(n)

    def agent(compute_ms):
        tools = [*shop.tools, note]
        return Agent([slow, REFUND], tools=tools, record=".ptc", limits={"evaluation_compute_ms": compute_ms})

    waiting = agent(30).run_sync("Go.")
    before = len(notes)
    assert approved(agent(10_000), waiting).output == "receipt-1"
    assert (len(notes), shop.refunds) == (before, [(1, 5)])


def test_a_program_that_ran_out_of_time_defines_nothing_on_a_faster_machine(shop):
    replies = [
        "(def cents 5)",
        "(def cents (loop [n 0] (if (< n 3000000) (recur (inc n)) n)))",
        "(return (tool/refund {:id 1 :cents cents}))",
    ]
    slow = Agent(replies, tools=shop.tools, record=".ptc", limits={"evaluation_compute_ms": 20})
    fast = Agent(replies, tools=shop.tools, record=".ptc")
    assert approved(fast, slow.run_sync("Go.")).output == "receipt-1"
    assert shop.refunds == [(1, 5)]


def out_of_order():
    """A read whose first item ends only after its second."""
    second_ended = threading.Event()

    def wait(n: int) -> int:
        if n == 0:
            second_ended.wait(30)
        second_ended.set()
        return n

    return tool(wait, effect="read")


def test_the_last_item_of_a_pmap_has_the_last_word_on_a_definition(shop):
    replies = ["(pmap #(def cents (tool/wait {:n %})) [0 1])", "(return (tool/refund {:id 1 :cents cents}))"]
    agent = Agent(replies, tools=[*shop.tools, out_of_order()])
    assert approved(agent, agent.run_sync("Go.")).status == "done"
    assert shop.refunds == [(1, 1)]


def test_a_memoized_write_under_pmap_is_made_once(shop):
    program = """(def refund (memoize #(tool/refund {:id % :cents 5})))
                 (return (pmap #(do (tool/wait {:n %}) (refund 1)) [0 1]))"""
    agent = Agent([program], tools=[*shop.tools, out_of_order()])
    assert approved(agent, agent.run_sync("Go.")).output == ["receipt-1"] * 2
    assert shop.refunds == [(1, 5)]


def test_an_approved_call_is_made_though_another_item_of_its_pmap_fails(shop):
    asked = threading.Event()

    def needs_approval(id):
        asked.set()
        return True

    def broken() -> None:
        asked.wait(30)
        threading.Event().wait(0.1)
        raise ValueError("It is broken.")

    program = "(pcalls #(tool/broken {}) #(tool/refund {:id 1 :cents 5}))"
    tools = [tool(shop.refund, approval=needs_approval), tool(broken, effect="read")]
    agent = Agent([program, "Partly done."], tools=tools)
    assert approved(agent, agent.run_sync("Go.")).output == "Partly done."
    assert shop.refunds == [(1, 5)]


def test_a_cancelled_resume_leaves_its_call_waiting_for_a_new_approval(shop):
    agent = Agent([REFUND], tools=shop.tools, record=".ptc")
    waiting = agent.run_sync("Go.")

    async def cancel_at_once():
        holding = threading.Event()

        def approvals():
            holding.wait(30)
            yield waiting.pending[0].id

        task = asyncio.create_task(agent.resume(waiting.id, approve=approvals()))
        await asyncio.sleep(0)
        task.cancel()
        holding.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_at_once())
    (listed,) = agent.unfinished()
    assert (listed.status, listed.pending) == ("cancelled", waiting.pending)
    again = agent.resume_sync(listed.id)
    assert (again.status, shop.refunds) == ("waiting", [])
    assert approved(agent, again).output == "receipt-1"


def test_a_write_that_a_cancellation_left_in_doubt_is_listed():
    async def main():
        began = asyncio.Event()

        async def pay() -> None:
            began.set()
            await asyncio.Event().wait()

        agent = Agent(["(return (tool/pay {}))"], tools=[pay], record=".ptc")
        task = asyncio.create_task(agent.run("Pay."))
        await began.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return agent.unfinished()

    (listed,) = asyncio.run(main())
    assert [(call.name, call.in_doubt) for call in listed.pending] == [("pay", True)]


@pytest.mark.parametrize(
    ("name", "has_tools", "words"),
    [
        ("sales", True, "the agent 'support'"),
        (None, True, "the agent 'support'"),
        ("support", False, "refund"),
    ],
)
def test_an_agent_neither_lists_nor_resumes_anothers_run(shop, name, has_tools, words):
    owner = Agent([REFUND], tools=shop.tools, record=".ptc", name="support")
    other = Agent([REFUND], tools=shop.tools if has_tools else [], record=".ptc", name=name)
    waiting = owner.run_sync("Go.")
    assert other.unfinished() == []
    with pytest.raises(KernelError, match=words):
        approved(other, waiting)
    assert ([run.id for run in owner.unfinished()], shop.refunds) == ([waiting.id], [])
    assert approved(owner, waiting).output == "receipt-1"


@pytest.mark.parametrize("change", [{"instructions": "Sell."}, {"output": str}, {"approval": ["refund"]}])
def test_agents_with_no_name_keep_their_runs_apart(shop, change):
    def agent(**options):
        return Agent([REFUND], tools=shop.tools, record=".ptc", **options)

    waiting = agent().run_sync("Go.")
    assert agent(**change).unfinished() == []
    with pytest.raises(KernelError, match="no name") as refusal:
        approved(agent(**change), waiting)
    assert ([run.id for run in agent().unfinished()], shop.refunds) == ([waiting.id], [])
    name = refusal.value.message.split('"')[1]
    assert approved(agent(**change, name=name), waiting).output == "receipt-1"


def test_an_agent_on_another_machine_resumes_from_postgres(shop, postgres):
    first = Agent([REFUND], tools=shop.tools, record="here", journal=postgres)
    waiting = first.run_sync("Go.", labels={"customer": "acme"})
    second = Agent([REFUND], tools=shop.tools, journal=postgres)
    (listed,) = second.unfinished()
    assert (listed.id, listed.labels) == (waiting.id, {"customer": "acme"})
    assert approved(second, listed).output == "receipt-1"
    with pytest.raises(KernelError, match="resumed already"):
        approved(first, waiting)
    first.replay().check()
    assert (first.unfinished(), shop.refunds) == ([], [(1, 5)])
