import asyncio
from pathlib import Path

import mcp_types as types
import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from served import SHOP, calls, connected, http_client, listening, ptc, told, until

pytestmark = pytest.mark.anyio

TWO_REFUNDS = """
(tool/get-order {:id 1})
(mapv #(try (tool/refund {:id %}) (catch Exception e (ex-message e))) [1 2])
"""


class Person:
    """None among the actions is a question that is never answered."""

    def __init__(self, *actions):
        self.actions = list(actions)
        self.questions = []

    async def __call__(self, context, question):
        self.questions.append(question.message)
        action = self.actions.pop(0)
        if action is None:
            await asyncio.Event().wait()
        return types.ElicitResult(action=action, content={} if action == "accept" else None)


async def test_each_call_is_asked_about_and_nothing_is_repeated(way):
    person = Person("accept", "decline", "cancel", "accept", "accept", "accept")
    async with connected("--tools", SHOP, "--record", ".ptc", elicitation_callback=person, **way) as client:
        text = await told(client, TWO_REFUNDS)
        assert "receipt-1" in text
        assert "The person declined it." in text
        assert calls() == ["get 1", "refund 1"]
        assert "tool/refund" in person.questions[0]
        assert '"id": 2' in person.questions[1]
        assert "no answer" in await told(client, '(tool/refund {:id 3 :why "a\u202eb"})', fails=True)
        assert "a\\u202eb" in person.questions[2]
        await told(client, "(pmap #(tool/refund {:id %}) [4 5 6])")
    assert sorted(calls()[2:]) == ["refund 4", "refund 5", "refund 6"]
    assert ptc("verify", ".ptc").returncode == 0


async def test_pmap_asks_about_more_calls_than_a_client_has_rounds():
    async with connected("--tools", SHOP, elicitation_callback=Person(*["accept"] * 30)) as client:
        await told(client, "(pmap #(tool/refund {:id %}) (range 30))")
    assert sorted(calls()) == sorted(f"refund {number}" for number in range(30))


async def test_a_client_that_cannot_ask_is_refused(way):
    async with connected("--tools", SHOP, "--approval", "echo", **way) as client:
        assert "cannot ask" in await told(client, "(tool/refund {:id 1})", fails=True)
        assert "cannot ask" in await told(client, '(tool/echo {:text "a"})', fails=True)
        await told(client, "(tool/get-order {:id 1})")
    assert calls() == ["get 1"]


async def test_each_version_with_a_handshake_asks_if_it_has_elicitation(monkeypatch):
    with listening("--tools", SHOP) as server:
        for number, version in enumerate(HANDSHAKE_PROTOCOL_VERSIONS):
            monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", version)
            async with http_client(server, mode="legacy", elicitation_callback=Person("accept")) as client:
                assert client.protocol_version == version
                await told(client, f"(tool/refund {{:id {number}}})", fails=version < "2025-06-18")
    assert calls() == ["refund 2", "refund 3"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_question_that_is_dropped_ends_its_program_and_not_the_session(mode):
    person = Person(None)
    async with connected("--tools", SHOP, mode=mode, elicitation_callback=person) as client:
        await told(client, "(def kept 5)")
        program = "(try (tool/refund {:id 1}) (catch Exception e (tool/get-order {:id 1})))"
        request = asyncio.create_task(told(client, program))
        await until(lambda: person.questions)
        await asyncio.sleep(1.1)
        request.cancel()
        assert "=> 5" in await told(client, "kept")
    assert calls() == []
    assert "Traceback" not in Path("log.txt").read_text()


async def test_programs_sent_together_wait_their_turn():
    person = Person("accept", "accept")
    async with connected("--tools", SHOP, mode="legacy", elicitation_callback=person) as client:
        await asyncio.gather(*(told(client, f"(tool/refund {{:id {n}}})") for n in (1, 2)))
    assert calls() == ["refund 1", "refund 2"]


async def test_an_answer_counts_once_and_only_for_its_own_question():
    async with connected("--tools", SHOP, elicitation_callback=Person()) as client:

        async def call(**more):
            arguments = {"program": "(tool/refund {:id 1})"}
            return await client.session.call_tool(
                "run_ptc_lisp", arguments, allow_input_required=True, **more
            )

        asked = await call()
        yes = dict.fromkeys(asked.input_requests, types.ElicitResult(action="accept", content={}))
        assert (await call(input_responses=yes, request_state="another")).is_error
        assert calls() == []
        assert not (await call(input_responses=yes, request_state=asked.request_state)).is_error
        assert (await call(input_responses=yes, request_state=asked.request_state)).is_error
    assert calls() == ["refund 1"]
