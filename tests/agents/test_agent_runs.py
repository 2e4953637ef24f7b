"""One run of an agent: its models, tools, answer and limits."""

import asyncio
import dataclasses
import enum
import json
import sys
import threading
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal, TypedDict

import pytest
from pydantic import BaseModel, Field, field_validator

from ptclisp.agents import Agent, McpServer
from ptclisp.kernel import Application, Contract, Kernel, KernelError, Mission

SERVER = [sys.executable, Path(__file__).parents[1] / "support/mcp_sdk_server.py"]


class Colour(enum.Enum):
    RED = "red"


class Line(BaseModel):
    order_id: int = Field(description="as the shop numbers it")
    cents: int | None = None

    @field_validator("order_id")
    @classmethod
    def is_even(cls, number):
        if number % 2:
            raise ValueError("order numbers are even")
        return number


class Tree(BaseModel):
    children: list["Tree"] = []


@dataclasses.dataclass
class Point:
    x: float


class Row(TypedDict):
    day: date


def test_a_run_with_no_record_writes_no_file_and_has_evidence(shop, tmp_path):
    agent = Agent(["(def order (tool/get-order {:id data/id}))", "(return (:cents order))"], tools=shop.tools)
    run = agent.run_sync("What did it cost?", data={"id": 3})
    assert (run.status, run.output, run.error, run.pending) == ("done", 300, None, [])
    assert len(list(run.evidence.items(run.id, "turns"))) == 2
    assert list(tmp_path.iterdir()) == []


def test_data_and_instructions_reach_the_model_and_no_other_run(asked):
    model = asked("(return data/limit)", "(return (or data/limit :none))")
    agent = Agent(model, instructions="Be brief.")
    assert agent.run_sync("a", data={"limit": Decimal("1.5")}).output == 1.5
    assert agent.run_sync("b").output == "none"
    first, second = (request["system"] for request in model.requests)
    assert "data/limit :decimal" in first and "data/limit" not in second
    assert first.endswith("Instructions\nBe brief.")


@pytest.mark.parametrize("output", [None, str, Line | str])
def test_words_are_an_answer_where_the_output_allows(output):
    assert Agent(["Which order?"], output=output).run_sync("Refund it.").output == "Which order?"


@pytest.mark.parametrize(
    ("output", "value", "expected"),
    [
        (int, "(/ 8 2)", 4),
        (list[Line], "[{:order-id 2 :cents nil}]", [Line(order_id=2)]),
        (Tree, "{:children [{}]}", Tree(children=[Tree()])),
        (Point, "{:x 1}", Point(1.0)),
        (Row, '{:day (LocalDate/parse "2024-02-29")}', {"day": date(2024, 2, 29)}),
        (Colour, ":red", Colour.RED),
        (Decimal, "(* 3 19.99M)", Decimal("59.97")),
        (Decimal, "12345678901234567.80M", Decimal("12345678901234567.80")),
        (float, "1.5M", 1.5),
        (dict[int, str], '{1 "a"}', {1: "a"}),
        (set[int], "#{1 2}", {1, 2}),
        (tuple[int, str], '[1 "a"]', (1, "a")),
        (Literal["yes", "no"] | None, "nil", None),
    ],
)
def test_output_is_any_type_that_pydantic_knows(output, value, expected):
    found = Agent([f"(return {value})"], output=output).run_sync("Answer.").output
    assert found == expected and type(found) is type(expected)


@pytest.mark.parametrize(
    ("wrong", "told"),
    [
        ("(return {:order-id 1})", "order numbers are even"),
        ("(return {:order-id 2 :cent 5})", "Did you mean :cents?"),
        ('(return {:order-id "2"})', "must be :int"),
        ("It is order 2.", "Text alone is not an answer"),
    ],
)
def test_the_model_sees_the_type_first_and_corrects_a_misfit(asked, wrong, told):
    model = asked(wrong, "(return {:order-id 2})")
    assert Agent(model, output=Line).run_sync("Which?").output == Line(order_id=2)
    assert (
        "{:order_id :int, :cents :int?}\n  :order_id: as the shop numbers it" in model.requests[0]["system"]
    )
    assert told in model.last_told


def test_a_manifests_contract_is_in_the_first_request():
    contract = Contract({"type": "object", "properties": {"zip": {"type": "string", "pattern": "^9"}}})
    application = Application(
        "agent.main/run", ["agent.main"], {"default": Mission()}, result_contract=contract
    )
    systems = []
    Kernel(application, models={"m": lambda request: systems.append(request["system"])}).run({"task": "t"})
    assert systems[0].endswith('{:zip :string(matches "^9")?}')


def test_an_async_model_and_tool_run_on_the_callers_loop():
    threads = set()

    async def model(request):
        threads.add(threading.current_thread())
        return {"content": "Looking.", "program": "(return (tool/look {}))"}

    async def look() -> int:
        threads.add(threading.current_thread())
        return 7

    agent = Agent(model, tools=[look])
    assert asyncio.run(agent.run("Look.")).output == 7
    assert threads == {threading.current_thread()}
    assert agent.run_sync("Look.").output == 7


def test_a_pydantic_ai_model():
    from pydantic_ai.models.test import TestModel

    run = Agent(TestModel(call_tools=[], custom_output_text="Hello.")).run_sync("Greet me.")
    assert run.output == "Hello." and run.tokens > 0


def test_a_selector_takes_its_key_from_the_usual_variable(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(KernelError, match="ANTHROPIC_API_KEY"):
        Agent("anthropic:claude-haiku-4-5").run_sync("Hello.")


def test_a_fallback_answers_when_the_model_cannot():
    assert Agent([{"error": "unavailable"}], fallback=["Here."]).run_sync("Hello.").output == "Here."


def test_a_server_opens_at_the_first_run_and_not_for_a_replay():
    script = ['(return (:units (tool/stock {:sku "A-1"})))']
    with McpServer(SERVER) as server:
        agent = Agent(script, tools=[server], approval=["stock"], record="runs")
        run = asyncio.run(agent.run("How many?"))
        assert agent.resume_sync(run.id, approve=[run.pending[0].id]).output == 7
        assert Agent(script, tools=[server]).run_sync("How many?").output == 7
    absent = Agent(script, tools=[McpServer("no-such-command")], record="runs")
    absent.replay().check()
    with pytest.raises(KernelError, match="no-such-command"):
        absent.run_sync("How many?")


def test_cost_and_tokens_add_up_and_have_limits():
    tokens = {"input": 5_000, "output": 10, "total_cost": 0.02}
    script = [{"program": "(+ 1 1)", "tokens": tokens}] * 2 + [{"content": "Two.", "tokens": tokens}]
    run = Agent(script).run_sync("Add.")
    assert (run.cost, run.tokens) == (Decimal("0.06"), 15_030)
    assert Agent(["Two."]).run_sync("Add.").cost is None

    dear = Agent(script, max_cost=0.05).run_sync("Add.")
    assert (dear.status, dear.cost) == ("failed", Decimal("0.04"))
    assert "llm_total_tokens" in str(Agent(script, max_total_tokens=12_000).run_sync("Add.").error)
    with pytest.raises(KernelError, match="no answer in 2 turns"):
        _ = Agent(script, max_turns=2).run_sync("Add.").output


def test_other_limits_go_by_name(shop, asked):
    model = asked("(map #(tool/get-order {:id %}) (range 9))", "Too many.")
    Agent(model, tools=shop.tools, limits={"mission_capability_calls": 2}).run_sync("All.")
    assert shop.reads == [0, 1] and "mission_capability_calls" in model.last_told


def test_a_prelude_joins_the_mission_or_replaces_a_part_of_the_loop(shop, asked):
    Path("orders.clj").write_text(
        '(ns orders) (defn cents "Its price." [id] (:cents (tool/get-order {:id id})))'
    )
    Path("prompt.clj").write_text(
        '(ns agent.prompt) (defn initial-state [_] {}) (defn transition [s _] s) (defn render [_] "Terse.")'
    )
    model = asked("(return (orders/cents 2))")
    agent = Agent(model, tools=shop.tools, preludes=["orders.clj", "prompt.clj"], instructions="Be kind.")
    assert agent.run_sync("Price?").output == 200
    assert model.requests[0]["system"] == "Terse.\n\nInstructions\nBe kind."


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"max_turns": 0}, "max_turns is an integer from 1 to 128"),
        ({"max_cost": "1"}, "max_cost is a number of dollars"),
        ({"tools": len}, "tools is a list"),
        ({"tools": ["len"]}, "A tool is a function"),
        ({"approval": ["refnd"]}, "approval names refnd"),
        ({"limits": {"run_duration": 5}}, "Did you mean run_duration_ms"),
        ({"preludes": ["absent.clj"]}, "absent.clj"),
        ({"output": threading.Lock()}, "output must be a type"),
    ],
)
def test_a_mistake_shows_when_the_agent_is_made(keywords, words):
    with pytest.raises((TypeError, ValueError, KernelError), match=words):
        Agent(["Hello."], **keywords)


def test_a_trace_holds_only_the_routes_and_kinds_of_its_closed_vocabulary(tmp_path):
    Agent(["(+ 1 1)", "Two."], record=tmp_path / "runs").run_sync("Add.")
    (trace,) = (tmp_path / "runs/traces").iterdir()
    events = [json.loads(line) for line in trace.read_text().splitlines()]
    actions = [event["data"]["data"] for event in events if event["type"] == "workflow-annotation"]
    assert [action["kind"] for action in actions] == ["tool-call", "tool-call"]
    assert {event["data"]["name"] for event in events if event["type"] == "capability-started"} == {
        "kernel-eval",
        "kernel-mission-model-context",
        "kernel-result-contract",
        "llm-request",
        "workflow-annotate",
    }


def test_a_failure_after_a_possible_write_says_why_the_agent_stopped():
    def stock() -> dict:
        return {"left": 3}

    model = ["(inc (:lef (tool/stock {})))", "(inc (:lft (tool/stock {})))"]
    error = Agent(model, tools=[stock]).run_sync("How many, with one more?").error
    assert 'the effect "read"' in str(error)
    assert "inc expects a number" in str(error)
    assert ":lft" not in error.report(values=False)
