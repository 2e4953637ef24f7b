"""The tool objects of other frameworks in `tools=`, and `ProgramTool` in their loops."""

import asyncio
import copy
import subprocess
import sys
from decimal import Decimal
from typing import Annotated

import agents as openai_agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool, ToolException
from langchain_core.tools import tool as langchain_tool
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import ptclisp
from ptclisp.agents import Agent, ProgramTool
from ptclisp.examples import langgraph_tool, openai_agents_tool

WRAPPERS = pytest.mark.parametrize(
    "wrap",
    [pydantic_ai.Tool, langchain_tool, openai_agents.function_tool],
    ids=["pydantic", "langchain", "openai"],
)


def by_run(source, tools):
    try:
        return ptclisp.run(source, tools=tools).text
    except ptclisp.LispError as error:
        return str(error)


def by_agent(source, tools):
    told = []

    def model(request):
        told.append(request["messages"][-1]["content"])
        return source if len(told) == 1 else "Done."

    assert Agent(model, tools=tools).run_sync("go").status == "done"
    return told[-1]


def by_program_tool(source, tools):
    return asyncio.run(ProgramTool(tools).run(source))


HOSTS = pytest.mark.parametrize("host", [by_run, by_agent, by_program_tool])


def price_of(order_id: int, rate: Decimal = Decimal(1)) -> dict:
    """The price of one order."""
    return {"id": order_id, "cents": str(order_id * rate)}


async def fetch_page(number: int) -> list[int]:
    """One page."""
    return [number, number]


@HOSTS
@WRAPPERS
def test_a_tool_object_is_called_with_its_defaults_and_exact_decimals(host, wrap):
    source = """(vector (:cents (tool/price-of {:order-id 3}))
                 (:cents (tool/price-of {:order-id 3 :rate 0.10M}))
                 (pmap #(tool/fetch-page {:number %}) [1 2]))"""
    assert '["3" "0.30" [[1 1] [2 2]]]' in host(source, [wrap(price_of), wrap(fetch_page)])


@HOSTS
@WRAPPERS
@pytest.mark.parametrize("arguments", ["{}", '{:order-id "x"}', "{:order-id 1 :order 2}"])
def test_bad_arguments_fail_the_call(host, wrap, arguments):
    told = host(
        f'(try (tool/price-of (identity {arguments})) (catch Exception e (str "re" "fused")))',
        [wrap(price_of)],
    )
    assert '"refused"' in told


@WRAPPERS
def test_a_tool_object_is_described_and_can_be_changed(wrap):
    assert "(tool/fetch-page {:number :int}) -> [:int]\n  One page." in ptclisp.prompt(
        tools=[wrap(fetch_page)]
    )
    changed = ptclisp.tool(wrap(fetch_page), name="page", effect="read")
    assert ptclisp.run("(tool/page {:number 1})", tools=[changed]).value == [1, 1]
    with pytest.raises(TypeError, match=r"\[function\]"):
        ptclisp.run("1", tools=wrap(fetch_page))


@HOSTS
@pytest.mark.parametrize(
    "wrap",
    [
        pydantic_ai.Tool,
        openai_agents.function_tool,
        lambda f: StructuredTool.from_function(f, handle_tool_error=True),
    ],
)
def test_a_failure_is_never_a_value(host, wrap):
    def broken() -> str:
        """Never works."""
        raise ToolException("down")

    assert "[1]" in host("(try (tool/broken {}) (catch Exception e [(inc 0)]))", [wrap(broken)])


@HOSTS
@pytest.mark.parametrize("failure", [pydantic_ai.ModelRetry, pydantic_ai.ToolFailed, ToolException])
def test_words_for_the_model_reach_it(host, failure):
    def find():
        raise failure("Use the full name.")

    assert "Use the full name." in host("(tool/find {})", [find])


@HOSTS
@pytest.mark.parametrize("each", ["mapv", "pmap"])
@pytest.mark.parametrize(
    "exception",
    [
        GraphInterrupt(),
        ParentCommand(Command(goto="end")),
        pydantic_ai.ApprovalRequired(),
        pydantic_ai.CallDeferred(),
        pydantic_ai.UsageLimitExceeded("over"),
        openai_agents.MaxTurnsExceeded("over"),
    ],
    ids=lambda exception: type(exception).__name__,
)
def test_control_flow_passes_through_and_no_try_catches_it(host, each, exception):
    after = []

    def steer():
        raise exception

    source = f"(try ({each} (fn [_] (tool/steer {{}})) [1 2]) (catch Exception e (tool/after {{}})))"
    with pytest.raises(type(exception)) as raised:
        host(source, {"steer": steer, "after": lambda: after.append(1)})
    assert raised.value is exception and after == []


@pytest.mark.parametrize(
    "annotation",
    [
        pydantic_ai.RunContext[int],
        pydantic_ai.RunContext[int] | None,
        openai_agents.RunContextWrapper[dict],
        ToolRuntime,
        RunnableConfig,
        Annotated[str, InjectedToolArg],
        Annotated[dict, InjectedState("user")],
    ],
)
def test_an_injected_parameter_is_neither_shown_nor_given_by_a_program(annotation):
    def whoami(hidden, n: int = 0):
        return hidden

    whoami.__annotations__["hidden"] = annotation
    assert "hidden" not in ptclisp.prompt(tools=[whoami]).partition("Tools")[2]
    with ptclisp.tool_context({"hidden": "ada"}):
        assert ptclisp.run("(tool/whoami {})", tools=[whoami]).value == "ada"
        assert "no argument" in by_run('(tool/whoami (identity {:hidden "root"}))', [whoami])


@HOSTS
def test_a_missing_context_is_explained(host):
    def whoami(ctx: pydantic_ai.RunContext[str]):
        return ctx.deps

    assert "tool_context" in host("(tool/whoami {})", [whoami])
    assert "needs a RunContext" in host("(tool/whoami {})", [pydantic_ai.Tool(whoami)])


def test_langchain_fills_its_own_parameters_and_a_program_cannot():
    @langchain_tool
    def whoami(
        user: Annotated[str, InjectedToolArg], call: Annotated[str, InjectedToolCallId], n: int
    ) -> str:
        """Who is asking."""
        return f"{user} {n} {bool(call)}"

    programs = ProgramTool([whoami])
    assert "(tool/whoami {:n :int})" in programs.description
    assert '"ada 1 True"' in programs.run_sync("(tool/whoami {:n 1})", context={"user": "ada"})
    forged = programs.run_sync('(tool/whoami (identity {:n 1 :user "root"}))', context={"user": "ada"})
    assert "has no argument" in forged


def test_langchains_other_kinds_of_tool():
    class Double(BaseTool):
        name: str = "double"
        description: str = "Twice n."

        def _run(self, n: int) -> int:
            return 2 * n

    schema = {"type": "object", "properties": {"dry-run": {"type": "boolean"}}}
    described = StructuredTool(name="echo", description="", args_schema=schema, func=lambda **given: given)
    leave = StructuredTool.from_function(lambda: Command(goto="end"), name="leave", description="Leave.")
    source = "[(tool/double {:n 2}) (tool/echo {:dry-run true})]"
    assert ptclisp.run(source, tools=[Double(), described]).value == [4, {"dry-run": True}]
    assert "only a graph can obey" in by_run("(tool/leave {})", [leave])


@pytest.mark.parametrize(
    "wrap",
    [lambda f: pydantic_ai.Tool(f, requires_approval=True), openai_agents.function_tool(needs_approval=True)],
)
def test_a_tool_objects_own_need_of_approval_holds(wrap):
    programs = ProgramTool([wrap(price_of)])
    waiting = programs.execute_sync("(tool/price-of {:order-id 3})")
    assert programs.resume_sync(waiting.run_id, approve=[waiting.pending[0].id]).status == "done"


def test_the_guards_of_an_openai_tool_hold():
    verdicts = openai_agents.ToolGuardrailFunctionOutput

    @openai_agents.tool_input_guardrail
    def small_only(data):
        if "99" in data.context.tool_arguments:
            return verdicts.raise_exception()
        return (
            verdicts.reject_content("Too large.") if "9" in data.context.tool_arguments else verdicts.allow()
        )

    guarded = openai_agents.function_tool(price_of, tool_input_guardrails=[small_only])
    assert '"1"' in by_run("(tool/price-of {:order-id 1})", [guarded])
    assert "Too large." in by_run("(tool/price-of {:order-id 9})", [guarded])
    with pytest.raises(openai_agents.ToolInputGuardrailTripwireTriggered):
        by_program_tool("(tool/price-of {:order-id 99})", [guarded])
    disabled = openai_agents.function_tool(price_of, is_enabled=lambda context, agent: False)
    assert "not available" in by_run("(tool/price-of {:order-id 1})", [disabled])


def test_the_openai_example():
    model = ScriptedModel(
        [
            [
                function_call(
                    "run_ptc_lisp",
                    {"program": "(def orders (pmap #(tool/get-order {:order-id %}) [1 2]))"},
                    call_id="a",
                )
            ],
            [function_call("run_ptc_lisp", {"program": "(map (juxt :cents :currency) orders)"}, call_id="b")],
            [assistant_message("Done.")],
        ]
    )
    agent = openai_agents_tool.agent.clone(model=model)
    result = asyncio.run(openai_agents.Runner.run(agent, "go", context=openai_agents_tool.Chat("c", "EUR")))
    assert '[[100 "EUR"] [200 "EUR"]]' in result.new_items[-2].output
    assert "(tool/get-order {:order_id :int})" in model.first_call.tools[0].description


class ChatScript(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def chat(*programs):
    calls = [
        {"name": "run_ptc_lisp", "args": {"program": each}, "id": f"c{n}"} for n, each in enumerate(programs)
    ]
    return ChatScript(messages=iter([AIMessage("", tool_calls=calls), AIMessage("Done.")]))


@pytest.mark.parametrize("by_id", [False, True])
@pytest.mark.parametrize("each", ["mapv", "pmap"])
def test_the_langgraph_example_gives_each_interrupt_its_own_answer_and_repeats_no_write(each, by_id):
    langgraph_tool.refunds.clear()
    graph = langgraph_tool.build(chat(f"({each} #(tool/refund {{:cents %}}) [1 7000 8000 9000])"))
    thread = {"configurable": {"thread_id": f"{each}-{by_id}"}}
    state = graph.invoke({"messages": ["go"]}, thread)
    asked = []
    while "__interrupt__" in state:
        (question,) = state["__interrupt__"]
        asked.append(question.value["cents"])
        answer = "no" if asked[-1] == 8000 else "yes"
        state = graph.invoke(Command(resume={question.id: answer} if by_id else answer), thread)
    assert sorted(asked) == [7000, 8000, 9000]
    assert '["sent" "sent" "refused" "sent"]' in state["messages"][-2].content
    assert sorted(langgraph_tool.refunds) == [1, 7000, 9000]


def test_a_graph_gives_its_state_to_the_tools_of_a_program():
    @langchain_tool
    async def first_message(
        messages: Annotated[list, InjectedState("messages")], runtime: ToolRuntime
    ) -> str:
        """What the user asked."""
        return f"{messages[0].content} {runtime.tool_call_id}"

    programs = ProgramTool([first_message])

    @langchain_tool(description=programs.description)
    async def run_ptc_lisp(program: str, runtime: ToolRuntime) -> str:
        return await programs.run(program, context=runtime)

    graph = create_agent(chat("(tool/first-message {})"), [run_ptc_lisp])
    assert '"hello c0"' in asyncio.run(graph.ainvoke({"messages": ["hello"]}))["messages"][-2].content


def test_under_pydantic_ai_an_approval_covers_one_call_of_the_program():
    paid = []

    def refund(ctx: pydantic_ai.RunContext[str], cents: int) -> None:
        if cents > 5000 and not ctx.tool_call_approved:
            raise pydantic_ai.ApprovalRequired
        paid.append((ctx.deps, cents))

    programs = ProgramTool([refund])

    async def run_ptc_lisp(program: str) -> str:
        return await programs.run(program)

    call = ToolCallPart("run_ptc_lisp", {"program": "(mapv #(tool/refund {:cents %}) [1 7000 8000])"})
    replies = [ModelResponse([copy.copy(call)]), ModelResponse([TextPart("Done.")])]
    model = FunctionModel(lambda messages, info: replies.pop(0))
    agent = pydantic_ai.Agent(
        model, tools=[run_ptc_lisp], output_type=[str, pydantic_ai.DeferredToolRequests]
    )
    result = agent.run_sync("go", deps="ada")
    for expected in ([1, 7000], [1, 7000, 8000]):
        approval = result.output.build_results(approve_all=True, metadata=result.output.metadata)
        result = agent.run_sync(
            message_history=result.all_messages(), deferred_tool_results=approval, deps="ada"
        )
        assert paid == [("ada", cents) for cents in expected]


def test_no_framework_is_imported_for_a_host_that_uses_none():
    program = """
import sys
from ptclisp.agents import ProgramTool
ProgramTool({"one": lambda: 1}).run_sync("(tool/one {})")
print(sorted({"agents", "langchain_core", "langgraph", "pydantic_ai"} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_an_openai_approval_function_decides_with_its_context():
    paid = []

    async def is_large(ctx, arguments, call_id):
        return arguments["cents"] * arguments["times"] > ctx.context["allowance"]

    @openai_agents.function_tool(needs_approval=is_large)
    def refund(cents: int, times: int = 1) -> None:
        paid.append(cents)

    context = openai_agents.RunContextWrapper({"allowance": 50})
    source = "(mapv #(tool/refund {:cents %}) [5 70])"
    programs = ProgramTool([ptclisp.tool(refund, effect="write")])
    for result in (
        programs.execute_sync(source, context=context),
        asyncio.run(programs.execute(source, context=context)),
    ):
        assert [call.arguments for call in result.pending] == [{"cents": 70}]
    with ptclisp.tool_context(context):
        assert "needs approval" in by_run(source, [refund])
    assert paid == [5, 5, 5]
    assert programs.execute_sync(source).status == "waiting"  # with no context, the function raises
    assert "approval function" in by_run(source, [refund])
    assert paid == [5, 5, 5]


class Teller:
    """A Pydantic AI agent around a `ProgramTool`. Its model gives every call the same ID."""

    def __init__(self, program, paid, record=None, **options):
        def refund(ctx: pydantic_ai.RunContext[str], cents: int) -> str:
            if cents > 5000 and not ctx.tool_call_approved:
                raise pydantic_ai.ApprovalRequired({"cents": cents})
            paid.append((ctx.deps, cents))
            return ctx.deps

        async def run_ptc_lisp(program: str) -> str:
            return await programs.run(program)

        def reply(messages, info):
            if len(messages) > 1:
                return ModelResponse([TextPart(messages[-1].parts[0].content)])
            return ModelResponse([ToolCallPart("run_ptc_lisp", {"program": program}, "call_0")])

        programs = ProgramTool([refund], record=record)
        outputs = [str, pydantic_ai.DeferredToolRequests]
        tools = [pydantic_ai.Tool(run_ptc_lisp, **options)]
        self.agent = pydantic_ai.Agent(FunctionModel(reply), tools=tools, output_type=outputs)

    def approve(self, waiting, user, **metadata):
        approval = pydantic_ai.DeferredToolResults(approvals={"call_0": True}, metadata={"call_0": metadata})
        history = pydantic_ai.ModelMessagesTypeAdapter.validate_json(waiting.all_messages_json())
        return self.agent.run_sync(message_history=history, deferred_tool_results=approval, deps=user)


def test_two_users_calls_of_one_id_and_program_are_kept_apart():
    paid = []
    teller = Teller("(mapv #(tool/refund {:cents %}) [1 7000])", paid)
    waiting = {user: teller.agent.run_sync("go", deps=user) for user in ("ada", "bo")}
    for user, result in waiting.items():
        assert f'["{user}" "{user}"]' in teller.approve(result, user).output
    assert paid == [("ada", 1), ("bo", 1), ("ada", 7000), ("bo", 7000)]


def test_in_another_process_an_approval_covers_the_one_call_that_was_shown(tmp_path):
    paid = []
    program = "(pmap #(tool/refund {:cents %}) [1 7000 8000])"
    result = Teller(program, paid, tmp_path).agent.run_sync("go", deps="ada")
    for expected in ([1, 7000], [1, 7000, 8000]):
        request = result.output.metadata["call_0"]
        assert request["cents"] == expected[-1]
        result = Teller(program, paid, tmp_path).approve(result, "ada", **request)
        assert paid == [("ada", cents) for cents in expected]


@pytest.mark.parametrize("each", ["mapv", "pmap"])
@pytest.mark.parametrize("is_gated", [False, True])
def test_an_approval_that_is_sent_twice_is_refused_and_nothing_is_lost(each, is_gated):
    paid = []
    teller = Teller(f"({each} #(tool/refund {{:cents %}}) [7000 8000])", paid, requires_approval=is_gated)
    second = teller.approve(teller.agent.run_sync("go"), "ada")
    before = list(paid)
    assert len(before) == (0 if is_gated else 1)
    with pytest.raises(pydantic_ai.UserError, match="metadata"):
        teller.approve(second, "ada")
    assert paid == before
    teller.approve(second, "ada", **second.output.metadata["call_0"])
    assert len(paid) == len(before) + 1


@pytest.mark.parametrize("is_gated", [False, True])
def test_in_another_process_with_no_record_no_write_is_repeated(is_gated):
    paid = []
    program = "(mapv #(tool/refund {:cents %}) [1 7000])"
    result = Teller(program, paid, requires_approval=is_gated).agent.run_sync("go", deps="ada")
    if is_gated:
        result = Teller(program, paid, requires_approval=True).approve(result, "ada")
    told = Teller(program, paid, requires_approval=is_gated).approve(result, "ada").output
    assert "Nothing was run" in told
    assert paid == [("ada", 1)]


def test_a_host_that_held_the_whole_program_says_that_it_may_begin():
    def hold(ctx, program):
        if not ctx.tool_call_approved:
            raise pydantic_ai.ApprovalRequired

    paid = []
    teller = Teller("(tool/refund {:cents 1})", paid, args_validator=hold)
    teller.approve(teller.agent.run_sync("go"), "ada", begin=True)
    assert paid == [("ada", 1)]
