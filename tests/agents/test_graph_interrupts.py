"""A program in a LangGraph step that is run again. A new `ProgramTool` stands for another process."""

import asyncio

import pytest
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, interrupt

from ptclisp.agents import ProgramTool

THREAD = {"configurable": {"thread_id": "chat"}}


class Shop:
    def __init__(self, record=None, *, moves=False, asks_first=False, is_async=False, approval=()):
        self.paid = []
        self.asked = []
        self.record = record
        self.moves = moves
        self.is_async = is_async
        self.approval = approval
        self.programs = self.new_programs()

        @tool
        def run_ptc_lisp(program: str, runtime: ToolRuntime) -> str:
            """Run a program."""
            if asks_first:
                interrupt("run it?")
            return self.programs.run_sync(program, conversation="chat", context=runtime)

        graph = StateGraph(MessagesState).add_node("tools", ToolNode([run_ptc_lisp])).add_edge(START, "tools")
        self.graph = graph.compile(checkpointer=InMemorySaver())

    def new_programs(self):
        def refund(cents: int) -> str:
            if cents > 5000 and interrupt(cents) != f"yes {cents}":
                return "refused"
            if cents > 8000 and interrupt(-cents) != f"yes {-cents}":
                return "refused"
            self.paid.append(cents)
            return "sent"

        def wire(cents: int) -> None:
            self.paid.append(cents)

        return ProgramTool([refund, wire], record=self.record, approval=self.approval)

    def invoke(self, given):
        if self.moves:
            self.programs = self.new_programs()
        if self.is_async:
            return asyncio.run(self.graph.ainvoke(given, THREAD))
        return self.graph.invoke(given, THREAD)

    def start(self, *programs):
        calls = [
            {"name": "run_ptc_lisp", "args": {"program": each}, "id": f"c{n}"}
            for n, each in enumerate(programs)
        ]
        return self.invoke({"messages": [AIMessage("", tool_calls=calls)]})

    def answer_all(self, state, by_id=False):
        """What each program's call gave."""
        while "__interrupt__" in state:
            (question,) = state["__interrupt__"]
            self.asked.append(question.value)
            answer = "no" if question.value == 7000 else f"yes {question.value}"
            state = self.invoke(Command(resume={question.id: answer} if by_id else answer))
        return [message.content for message in state["messages"][1:]]


@pytest.mark.parametrize("each", ["mapv", "pmap"])
@pytest.mark.parametrize(
    "by_id, asks_first, is_async", [(False, False, False), (True, True, False), (False, True, True)]
)
def test_each_answer_may_come_to_another_process(tmp_path, each, by_id, asks_first, is_async):
    shop = Shop(tmp_path, moves=True, asks_first=asks_first, is_async=is_async)
    state = shop.start(f"({each} #(tool/refund {{:cents %}}) [1 6000 9000 7000 2 8000])")
    (told,) = shop.answer_all(state, by_id)
    assert '["sent" "sent" "sent" "refused" "sent" "sent"]' in told
    assert shop.asked[asks_first:] == [6000, 9000, -9000, 7000, 8000]
    assert sorted(shop.paid) == [1, 2, 6000, 8000, 9000]


def test_more_interrupts_than_workers_each_get_their_own_answer():
    shop = Shop()
    shop.answer_all(shop.start("(pmap #(tool/refund {:cents %}) (range 6000 6020))"))
    assert shop.paid == list(range(6000, 6020))


@pytest.mark.parametrize("by_id", [False, True])
def test_with_no_store_another_process_runs_nothing_and_says_so(by_id):
    shop = Shop(moves=True)
    (told,) = shop.answer_all(shop.start("(mapv #(tool/refund {:cents %}) [1 6000])"), by_id)
    assert "Nothing was run" in told and shop.paid == [1]


def test_a_question_of_the_hosts_own_before_the_program_does_not_stop_it():
    shop = Shop(moves=True, asks_first=True)
    shop.answer_all(shop.start("(tool/refund {:cents 1})"))
    assert shop.paid == [1]


@pytest.mark.parametrize("moves", [False, True])
def test_a_step_that_is_run_again_with_no_answer_asks_again(tmp_path, moves):
    shop = Shop(tmp_path, moves=moves)
    shop.start("(mapv #(tool/refund {:cents %}) [1 6000 8000])")
    shop.answer_all(shop.invoke(None))
    assert shop.paid == [1, 6000, 8000]


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize("amounts", [(1, 6000), (6000, 1)])
def test_a_program_that_ended_is_not_repeated_for_an_interrupt_beside_it(tmp_path, amounts, moves):
    shop = Shop(tmp_path, moves=moves)
    told = shop.answer_all(shop.start(*(f"(tool/refund {{:cents {cents}}})" for cents in amounts)))
    assert shop.paid == [1, 6000]
    assert ("Nothing was run" if moves else '"sent"') in told[amounts.index(1)]


def test_an_answer_approves_no_call_that_waits_for_the_host(tmp_path):
    shop = Shop(tmp_path, moves=True, approval=["wire"])
    (told,) = shop.answer_all(shop.start("(pcalls #(tool/wire {:cents 5}) #(tool/refund {:cents 6000}))"))
    assert "waits for a person" in told and shop.paid == [6000]
