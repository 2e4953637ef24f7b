import asyncio
import json
import sys
from dataclasses import dataclass
from decimal import Decimal

import pytest
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    FunctionToolset,
    ModelRetry,
    RunContext,
    Tool,
    ToolFailed,
    ToolReturn,
    UnexpectedModelBehavior,
    UsageLimitExceeded,
    UsageLimits,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls, Hooks, Instrumentation
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

from ptclisp.agents.pydantic_ai import LispMode
from ptclisp.analysis import open_store

WAITS = [str, DeferredToolRequests]


class Script:
    """Sends each program or call in turn, and then answers with what it was last told."""

    def __init__(self, *steps):
        self.steps = list(steps)
        self.offered = []
        self.model = FunctionModel(self.reply)

    def reply(self, messages, info):
        self.offered.append({tool.name: tool for tool in info.function_tools})
        if not self.steps:
            told = [part for part in messages[-1].parts if isinstance(part, ToolReturnPart)]
            return ModelResponse([TextPart("\n".join(str(part.content) for part in told) or "Hello.")])
        step = self.steps.pop(0)
        calls = step if isinstance(step, list) else [step]
        return ModelResponse(
            [ToolCallPart("run_ptc_lisp", {"program": x}) if isinstance(x, str) else x for x in calls]
        )


@dataclass
class Order:
    id: int
    cents: int


def get_order(ctx: RunContext[int], order_id: int) -> Order:
    """One order."""
    return Order(order_id, order_id * ctx.deps)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(ctx: RunContext, cents: int) -> str:
        if cents > 5000 and not ctx.tool_call_approved:
            raise ApprovalRequired({"why": "large"})
        paid.append(cents)
        return "sent"

    return refund


def approved(agent, earlier, **metadata):
    ids = [call.tool_call_id for call in earlier.output.approvals]
    results = DeferredToolResults(approvals=dict.fromkeys(ids, True), metadata=dict.fromkeys(ids, metadata))
    return agent.run_sync(message_history=earlier.all_messages(), deferred_tool_results=results)


def test_tools_and_toolsets_are_folded_and_get_their_dependencies():
    script = Script(
        "(tool/shout {:text (str (sum (pmap #(:cents (tool/get-order {:order-id %})) [1 2 3])))})"
    )
    toolset = FunctionToolset([Tool(lambda text: f"{text}!", name="shout")])
    agent = Agent(
        script.model, deps_type=int, tools=[get_order], toolsets=[toolset], capabilities=[LispMode()]
    )
    result = agent.run_sync("go", deps=100)
    assert '=> "600!"' in result.output
    assert list(script.offered[0]) == ["run_ptc_lisp"]
    description = script.offered[0]["run_ptc_lisp"].description
    assert "{:order_id :int}) -> {id :int, cents :int}" in description and "ctx" not in description
    assert result.usage.tool_calls == 5


@pytest.mark.parametrize("selector", [["get_order"], {"fold": True}, lambda ctx, tool: "order" in tool.name])
def test_only_the_selected_tools_are_folded(selector, refund, paid):
    script = Script(ToolCallPart("refund", {"cents": 5}), "(tool/refund {:cents 6})")
    tools = [Tool(get_order, metadata={"fold": True}), refund]
    Agent(script.model, tools=tools, capabilities=[LispMode(selector)]).run_sync("go")
    assert set(script.offered[0]) == {"refund", "run_ptc_lisp"}
    assert paid == [5]


def test_definitions_last_for_a_conversation_and_no_further():
    script = Script("(def secret 42)")
    agent = Agent(script.model, capabilities=[LispMode()])
    first = agent.run_sync("go")
    script.steps = ["secret"]
    assert "=> 42" in agent.run_sync("again", message_history=first.all_messages()).output
    script.steps = ["secret"]
    assert "The program failed" in agent.run_sync("someone else").output


def test_a_tool_that_prepare_hides_is_gone_for_that_user():
    async def for_admins(ctx, definition):
        return definition if ctx.deps == "admin" else None

    script = Script()
    agent = Agent(
        script.model, tools=[Tool(lambda: "gone", name="wipe", prepare=for_admins)], capabilities=[LispMode()]
    )
    for user, is_allowed in [("admin", True), ("guest", False), ("admin", True)]:
        script.steps = ["(tool/wipe {})"]
        assert ('=> "gone"' in agent.run_sync("go", deps=user).output) == is_allowed


@pytest.mark.parametrize("retries", [1, 5])
def test_model_retry_counts_against_the_tool_as_in_a_direct_call(retries):
    def attempts(step, capabilities):
        seen = []

        def find(ctx: RunContext) -> str:
            seen.append(ctx.retry)
            raise ModelRetry("Use the full name.")

        agent = Agent(
            Script(*[step] * 9).model, tools=[Tool(find, max_retries=retries)], capabilities=capabilities
        )
        with pytest.raises(UnexpectedModelBehavior, match="'find' exceeded"):
            agent.run_sync("go")
        return seen

    assert attempts("(try (tool/find {}) (finally 1))", [LispMode()]) == attempts(
        ToolCallPart("find", {}), []
    )


@pytest.mark.parametrize("failure", [ModelRetry, ToolFailed])
def test_the_model_hears_a_tools_words_and_the_writes_before_them(failure, refund):
    def find() -> str:
        raise failure("Use the full name.")

    script = Script("(tool/refund {:cents 1}) (tool/find {})")
    told = Agent(script.model, tools=[find, refund], capabilities=[LispMode()]).run_sync("go").output
    assert "Use the full name." in told
    assert "tool/refund" in told.rpartition("tool/find {})")[2]


def test_any_other_exception_ends_the_run_whatever_the_program_catches(refund, paid):
    def crash() -> str:
        raise ZeroDivisionError("boom")

    script = Script("(try (tool/crash {}) (catch Exception e (tool/refund {:cents 1})))")
    with pytest.raises(ZeroDivisionError, match="boom"):
        Agent(script.model, tools=[crash, refund], capabilities=[LispMode()]).run_sync("go")
    assert paid == []


@pytest.mark.parametrize("each", ["mapv", "pmap"])
def test_the_limit_on_tool_calls_covers_those_of_a_program(each, refund, paid):
    script = Script(f"({each} #(try (tool/refund {{:cents %}}) (catch Exception e nil)) (range 50))")
    agent = Agent(script.model, tools=[refund], capabilities=[LispMode()])
    with pytest.raises(UsageLimitExceeded):
        agent.run_sync("go", usage_limits=UsageLimits(tool_calls_limit=5))
    assert len(paid) == 4 if each == "mapv" else len(paid) <= 4


def test_a_tool_that_always_needs_approval_stays_direct_unless_it_is_named(paid):
    tool = Tool(lambda cents: paid.append(cents), name="pay", requires_approval=True)
    script = Script()
    Agent(script.model, tools=[tool], output_type=WAITS, capabilities=[LispMode()]).run_sync("go")
    assert "pay" in script.offered[0]
    agent = Agent(
        Script("(tool/pay {:cents 3})").model,
        tools=[tool],
        output_type=WAITS,
        capabilities=[LispMode(["pay"])],
    )
    waiting = agent.run_sync("go")
    assert paid == []
    approved(agent, waiting)
    assert paid == [3]


def test_each_approval_covers_its_own_call_and_no_write_is_repeated(refund, paid):
    script = Script("(mapv #(tool/refund {:cents %}) [1 7000 2 8000])")
    agent = Agent(script.model, tools=[refund], output_type=WAITS, capabilities=[LispMode()])
    first = agent.run_sync("go")
    (request,) = first.output.metadata.values()
    (call,) = request["calls"]
    assert (call["name"], call["arguments"], call["metadata"]) == (
        "refund",
        {"cents": 7000},
        {"why": "large"},
    )
    second = approved(agent, first)
    assert paid == [1, 7000, 2]
    assert approved(agent, second).output.count("sent") == 4
    assert paid == [1, 7000, 2, 8000]


def test_the_metadata_of_an_approval_denies_and_answers_single_calls(refund, paid):
    def ask_bank() -> int:
        raise CallDeferred

    source = """(pcalls #(tool/refund {:cents 7000}) #(tool/ask-bank {})
                        #(try (tool/refund {:cents 9000}) (catch Exception e (ex-message e))))"""
    agent = Agent(
        Script(source).model, tools=[refund, ask_bank], output_type=WAITS, capabilities=[LispMode()]
    )
    waiting = agent.run_sync("go")
    (request,) = waiting.output.metadata.values()
    assert [call["needs"] for call in request["calls"]] == ["approval", "answer", "approval"]
    _, bank, large = (call["id"] for call in request["calls"])
    told = approved(agent, waiting, deny={large: "too much"}, answers={bank: 55}).output
    assert '["sent" 55' in told and "too much" in told
    assert paid == [7000]


def test_after_a_denial_the_same_program_asks_again(refund, paid):
    script = Script(*["(tool/refund {:cents 7000})"] * 2)
    agent = Agent(script.model, tools=[refund], output_type=WAITS, capabilities=[LispMode()])
    first = agent.run_sync("go")
    denial = DeferredToolResults(approvals={first.output.approvals[0].tool_call_id: False})
    second = agent.run_sync(message_history=first.all_messages(), deferred_tool_results=denial)
    assert isinstance(second.output, DeferredToolRequests) and paid == []


def test_programs_of_one_reply_wait_together(refund, paid):
    script = Script(["(tool/refund {:cents 7000})", "(tool/refund {:cents 8000})"])
    agent = Agent(script.model, tools=[refund], output_type=WAITS, capabilities=[LispMode()])
    approved(agent, agent.run_sync("go"))
    assert sorted(paid) == [7000, 8000]


@pytest.mark.parametrize("record", [".ptc", None])
def test_another_agent_goes_on_from_the_record_and_never_begins_again(record, refund, paid):
    def agent(*steps):
        mode = LispMode(record=record)
        return Agent(Script(*steps).model, tools=[refund], output_type=WAITS, capabilities=[mode])

    waiting = agent("(def amounts [1 7000])", "(mapv #(tool/refund {:cents %}) amounts)").run_sync("go")
    told = approved(agent(), waiting).output
    assert paid == ([1, 7000] if record else [1])
    assert ('["sent" "sent"]' if record else "Nothing was run") in told
    if record:
        assert len(open_store(record).run_ids()) == 3


def test_a_handler_decides_within_the_program(refund, paid):
    def decide(ctx, requests):
        verdicts = {call.tool_call_id: call.args["cents"] < 8000 for call in requests.approvals}
        return DeferredToolResults(approvals=verdicts)

    script = Script('(mapv #(try (tool/refund {:cents %}) (catch Exception e "no")) [7000 9000])')
    agent = Agent(script.model, tools=[refund], capabilities=[LispMode(), HandleDeferredToolCalls(decide)])
    assert '["sent" "no"]' in agent.run_sync("go").output
    assert paid == [7000]


def test_a_hook_may_hold_the_whole_program_for_approval(refund, paid):
    async def gate(ctx, *, call, tool_def, args):
        if call.tool_name == "run_ptc_lisp" and not ctx.tool_call_approved:
            raise ApprovalRequired
        return args

    capabilities = [LispMode(), Hooks(before_tool_execute=gate)]
    agent = Agent(
        Script("(tool/refund {:cents 1})").model, tools=[refund], output_type=WAITS, capabilities=capabilities
    )
    waiting = agent.run_sync("go")
    assert paid == []
    approved(agent, waiting)
    assert paid == [1]


def test_a_tools_content_and_files_reach_the_model():
    image = BinaryContent(b"\x89PNG", media_type="image/png")
    tools = [
        Tool(lambda: ToolReturn(7, content=["See this."]), name="count"),
        Tool(lambda: image, name="shot"),
    ]
    agent = Agent(
        Script("(tool/shot {}) (inc (tool/count {}))").model, tools=tools, capabilities=[LispMode()]
    )
    result = agent.run_sync("go")
    assert "=> 8" in result.output
    assert [image, "See this."] in [part.content for part in result.all_messages()[2].parts]


def test_sequential_tools_never_overlap():
    under_way = []

    async def step(n: int) -> int:
        under_way.append(n)
        await asyncio.sleep(0.005)
        count = len(under_way)
        under_way.pop()
        return count

    script = Script("(set (pmap #(tool/step {:n %}) (range 6)))")
    agent = Agent(script.model, tools=[Tool(step, sequential=True)], capabilities=[LispMode()])
    assert "=> #{1}" in agent.run_sync("go").output


def test_the_span_of_each_call_is_within_that_of_its_program():
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter = InMemorySpanExporter()
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    capabilities = [LispMode(), Instrumentation(InstrumentationSettings(tracer_provider=provider))]
    script = Script("(pmap #(tool/get-order {:order-id %}) [1 2])")
    Agent(script.model, tools=[get_order], capabilities=capabilities).run_sync("go", deps=1)
    spans = exporter.get_finished_spans()
    (program,) = [span for span in spans if span.attributes.get("gen_ai.tool.name") == "run_ptc_lisp"]
    calls = [span for span in spans if span.attributes.get("gen_ai.tool.name") == "get_order"]
    assert [span.parent.span_id for span in calls] == [program.context.span_id] * 2


def test_hundreds_of_tools_are_searched_and_not_listed():
    tools = [Tool(lambda n=n: n, name=f"area{n % 10}_get_{n}", description=f"Gives {n}.") for n in range(500)]
    script = Script("(tool/area3-get-123 {})")
    assert "=> 123" in Agent(script.model, tools=tools, capabilities=[LispMode()]).run_sync("go").output
    assert len(script.offered[0]["run_ptc_lisp"].description) < 8000


def test_a_decimal_keeps_its_digits_both_ways():
    def echo(amount: Decimal, rate: float) -> list:
        return [amount, rate]

    script = Script("(tool/echo {:amount 12345678901234567.89M :rate 0.5M})")
    told = Agent(script.model, tools=[echo], capabilities=[LispMode()]).run_sync("go").output
    assert "=> [12345678901234567.89M 0.5]" in told


def test_a_tool_is_folded_once_a_search_has_found_it():
    script = Script(ToolCallPart("search_tools", {"queries": ["hidden"]}), "(tool/hidden {})")
    hidden = Tool(lambda: 5, name="hidden", description="A hidden thing.", defer_loading=True)
    assert "=> 5" in Agent(script.model, tools=[hidden], capabilities=[LispMode()]).run_sync("go").output
    assert "tool/hidden" not in script.offered[0]["run_ptc_lisp"].description


def test_a_tool_whose_name_a_program_cannot_tell_apart_stays_direct():
    script = Script("(tool/getUser {})")
    tools = [Tool(lambda: 5, name="getUser"), Tool(lambda: 6, name="get-user")]
    assert "=> 5" in Agent(script.model, tools=tools, capabilities=[LispMode()]).run_sync("go").output
    assert set(script.offered[0]) == {"get-user", "run_ptc_lisp"}


def test_waits_go_on_working_past_the_number_that_are_kept(refund, paid):
    script = Script()
    mode = LispMode(max_conversations=2)
    agent = Agent(script.model, tools=[refund], output_type=WAITS, capabilities=[mode])
    for _ in range(4):
        script.steps = ["(tool/refund {:cents 7000})"]
        approved(agent, agent.run_sync("go"))
    assert paid == [7000] * 4


def streamed(*programs):
    """A model that sends each program a few characters at a time."""
    remaining = list(programs)

    async def stream(messages, info):
        if not remaining:
            yield str(messages[-1].parts[0].content)
            return
        arguments = json.dumps({"program": remaining.pop(0)})
        yield {0: DeltaToolCall("run_ptc_lisp")}
        for start in range(0, len(arguments), 7):
            yield {0: DeltaToolCall(json_args=arguments[start : start + 7])}

    return FunctionModel(stream_function=stream)


@pytest.mark.parametrize("way", ["run_stream", "run_stream_events"])
def test_a_streamed_run_waits_and_goes_on_with_no_write_repeated(way):
    paid = []

    def pay(ctx: RunContext, cents: int) -> int:
        if cents > 50 and not ctx.tool_call_approved:
            raise ApprovalRequired
        paid.append(cents)
        return cents

    model = streamed("(sum (mapv #(tool/pay {:cents %}) [1 70 2 80]))")
    agent = Agent(model, tools=[pay], output_type=WAITS, capabilities=[LispMode()])

    async def step(*prompt, **options):
        async with getattr(agent, way)(*prompt, **options) as run:
            if way == "run_stream":
                return await run.get_output(), run.all_messages()
            events = [event async for event in run]
            return events[-1].result.output, events[-1].result.all_messages()

    output, messages = asyncio.run(step("go"))
    for expected in ([1], [1, 70, 2]):
        assert paid == expected
        approval = DeferredToolResults(approvals={output.approvals[0].tool_call_id: True})
        output, messages = asyncio.run(step(message_history=messages, deferred_tool_results=approval))
    assert "=> 153" in output and paid == [1, 70, 2, 80]


def test_the_tools_of_an_mcp_toolset_are_folded():
    from pydantic_ai.mcp import MCPToolset

    source = """
from mcp.server import MCPServer
server = MCPServer("stock", log_level="CRITICAL")

@server.tool()
def get_stock(item_id: int) -> dict[str, int]:
    "What is left of one item."
    return {"left": 12 // item_id}

server.run()
"""
    toolset = MCPToolset({"mcpServers": {"stock": {"command": sys.executable, "args": ["-c", source]}}})
    script = Script("(tool/get-stock {:item-id 0})", "(pmap #(:left (tool/get-stock {:item-id %})) [1 2 3])")
    result = Agent(script.model, toolsets=[toolset], capabilities=[LispMode()]).run_sync("go")
    assert "=> [12 6 4]" in result.output
    assert list(script.offered[0]) == ["run_ptc_lisp"]
    assert "What is left of one item." in script.offered[0]["run_ptc_lisp"].description


@pytest.mark.parametrize("record", [".ptc", None])
@pytest.mark.parametrize("history", ["as it was", "the latest"])
def test_an_approval_that_is_sent_twice_approves_no_later_call(refund, paid, history, record):
    script = Script("(mapv #(tool/refund {:cents %}) [7000 8000 9000])")
    agent = Agent(script.model, tools=[refund], output_type=WAITS, capabilities=[LispMode(record=record)])
    waiting = agent.run_sync("go")
    for expected in ([7000], [7000, 8000]):
        approval = waiting.output.build_results(approve_all=True)
        following = agent.run_sync(message_history=waiting.all_messages(), deferred_tool_results=approval)
        messages = (waiting if history == "as it was" else following).all_messages()
        again = agent.run_sync(message_history=messages, deferred_tool_results=approval)
        (request,) = again.output.metadata.values()
        assert (paid, request["calls"][0]["arguments"]) == (expected, {"cents": expected[-1] + 1000})
        waiting = following  # its question still stands
    assert approved(agent, waiting).output.count("sent") == 3


def test_the_approval_of_a_whole_program_approves_none_of_its_calls(refund, paid):
    async def gate(ctx, *, call, tool_def, args):
        if call.tool_name == "run_ptc_lisp" and not ctx.tool_call_approved:
            raise ApprovalRequired
        return args

    capabilities = [LispMode(), Hooks(before_tool_execute=gate)]
    script = Script("(mapv #(tool/refund {:cents %}) [1 7000])")
    agent = Agent(script.model, tools=[refund], output_type=WAITS, capabilities=capabilities)
    held = agent.run_sync("go")
    waiting = approved(agent, held)
    approved(agent, held)
    assert paid == [1]
    approved(agent, waiting)
    assert paid == [1, 7000]


def test_a_run_that_is_iterated_asks_and_goes_on(refund, paid):
    script = Script("(mapv #(tool/refund {:cents %}) [7000 8000])")
    agent = Agent(script.model, tools=[refund], output_type=WAITS, capabilities=[LispMode()])

    async def approve(waiting):
        approval = waiting.output.build_results(approve_all=True)
        async with agent.iter(message_history=waiting.all_messages(), deferred_tool_results=approval) as run:
            async for _ in run:
                pass
        return run.result

    asyncio.run(approve(asyncio.run(approve(agent.run_sync("go")))))
    assert paid == [7000, 8000]
