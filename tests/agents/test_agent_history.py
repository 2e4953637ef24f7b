"""Carrying a conversation on, and shortening one that has grown."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ptclisp.agents import Agent
from ptclisp.kernel import CapabilityError, KernelError

CHAT = ["(def rate 3) (defn triple [n] (* rate n))", "Which number?", "(return (triple 14))"]
SAMPLE = Path(__file__).parent / "samples/conversation-1.json"


def test_a_conversation_goes_on_with_its_definitions_in_another_process():
    first = Agent(CHAT).run_sync("Triple a number.")
    assert first.output == "Which number?"
    code = f"""
import sys
from ptclisp.agents import Agent
print(Agent({CHAT!r}).run_sync("14", history=sys.stdin.read()).output)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], input=json.dumps(first.history), capture_output=True, text=True
    )
    assert done.stdout == "42\n", done.stderr


def test_a_stored_conversation_opens():
    assert Agent(CHAT).run_sync("14", history=SAMPLE.read_text()).output == 42


def test_every_call_in_a_history_has_its_result(asked):
    model = asked("(def a 1)", "(return a)", "(fail :no)", "(return (inc a))")
    agent = Agent(model)
    failed = agent.run_sync("Two.", history=agent.run_sync("One."))
    assert failed.status == "failed"
    assert agent.run_sync("Three.", history=failed).output == 2
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "tool", "user", "assistant", "tool", "user"]


def test_a_run_with_a_history_waits_resumes_and_replays(shop):
    script = ["(defn undo [id] (tool/refund {:id id :cents 5}))", "Which?", "(undo 4)", "Done.", "Bye."]
    agent = Agent(script, tools=shop.tools)
    waiting = agent.run_sync("Order 4.", history=agent.run_sync("Refund."))
    run = agent.resume_sync(waiting.id, approve=[waiting.pending[0].id])
    assert (run.output, shop.refunds) == ("Done.", [(4, 5)])
    agent.replay().check()
    assert agent.run_sync("Thanks.", history=run).output == "Bye."


@pytest.mark.parametrize("history", ["not json", {"messages": []}, [1], {"kind": object()}])
def test_a_history_that_is_none_is_refused(history):
    with pytest.raises(KernelError, match="history must be an earlier run"):
        Agent(CHAT).run_sync("14", history=history)


class Wordy:
    """Takes many turns with long results, and refuses too long a conversation, as a provider would."""

    def __init__(self, turns, context_chars):
        self.turns = turns
        self.context_chars = context_chars
        self.answered = []

    def __call__(self, request):
        messages = request["messages"]
        if len(json.dumps(messages)) > self.context_chars:
            raise CapabilityError("context_exceeded")
        calls = [call["id"] for message in messages for call in message.get("tool_calls", ())]
        assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        assert len(set(calls)) == len(calls)
        self.answered.append(request)
        turn = len(self.answered)
        return "(return step-1)" if turn == self.turns else f"(def step-{turn} {turn}) (range 400)"


@pytest.mark.parametrize(
    ("keywords", "context_chars"), [({"max_transcript_chars": 20_000}, 20_000), ({}, 9_000)]
)
def test_a_long_conversation_is_shortened_and_the_evidence_keeps_all_of_it(keywords, context_chars):
    model = Wordy(20, context_chars)
    events = []
    agent = Agent(model, max_turns=20, **keywords)
    run = agent.run_sync("Take your time.", on_event=events.append)
    assert run.output == 1
    note, task, *_ = model.answered[-1]["messages"]
    assert "earlier messages are left out" in note["content"] and "(def step-" in note["content"]
    assert task["content"].startswith("Take your time.")
    assert [event.turn for event in events if event.kind == "turn_started"] == list(range(1, 21))

    turns = [turn for turn in run.evidence.items(run.id, "turns") if turn["generated"]]
    assert [(turn["stream_id"], turn["turn"]) for turn in turns] == [
        (turns[0]["stream_id"], n) for n in range(1, 21)
    ]
    assert {len(turn["messages_added"]) for turn in turns} == {1}
    agent.replay().check()


def test_a_task_that_cannot_fit_fails():
    run = Agent(Wordy(2, 100)).run_sync("x" * 200)
    assert run.error.code == "llm_context_exceeded"


def test_an_earlier_run_goes_whole_where_the_new_task_needs_the_room(asked):
    model = asked("x" * 9_000, "Short.")
    agent = Agent(model, max_transcript_chars=20_000)
    assert agent.run_sync("y" * 9_000, history=agent.run_sync("Say much.")).output == "Short."
    assert [message["role"] for message in model.requests[-1]["messages"]] == ["user", "user"]
