"""A run's turns as messages, in which each tool's result knows the call that it answers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...analysis.queries.pages import Json
from ...analysis.store.scalars import text_at
from ...kernel.providers.llm.script import PROGRAM_TOOL


class AskedCall(NamedTuple):
    """A tool call in a reply. It has a `program` only if it is nothing but a call to run one."""

    id: str | None
    name: str | None
    program: str | None
    arguments: Any


class ShownMessage(NamedTuple):
    role: str
    content: Any
    calls: list[AskedCall]
    call_id: str | None  # of the call that it answers
    answers: AskedCall | None


class Exchanged(NamedTuple):
    added: list[ShownMessage]
    reply: ShownMessage


class Told(NamedTuple):
    capability_id: str  # of the model call that carried it
    content: Any


class Dialogue(NamedTuple):
    turns: dict[str, Exchanged]  # by the ID of the model call
    told: dict[str, Told]  # what the model was told of each program, by the ID of its evaluation


def dialogue(turns: Iterable[Json]) -> Dialogue:
    """Some models use the same IDs in every turn, so a result answers the latest call that had its ID."""
    found = Dialogue({}, {})
    calls: defaultdict[str, dict[str | None, AskedCall]] = defaultdict(dict)
    evaluations: dict[str, dict[str | None, str]] = {}
    for turn in turns:
        stream = turn["stream_id"]
        added = [_message(said, calls[stream]) for said in turn["messages_added"]]
        for message in added:
            if evaluation := evaluations.get(stream, {}).pop(message.call_id, None):
                found.told[evaluation] = Told(turn["capability_id"], message.content)
        reply = _message(turn["assistant"], calls[stream])
        evaluations[stream] = _evaluations(reply.calls, turn["generated"])
        found.turns[turn["capability_id"]] = Exchanged(added, reply)
    return found


def _message(said: Any, earlier: dict[str | None, AskedCall]) -> ShownMessage:
    """Its own calls are added to the `earlier` ones."""
    if type(said) is not dict:
        return ShownMessage("message", said, [], None, None)
    listed = said.get("tool_calls") or []
    calls = [_call(each) for each in (listed if type(listed) is list else [listed])]
    call_id = text_at(said, "tool_call_id")
    answers = earlier.get(call_id)
    earlier.update((call.id, call) for call in calls if call.id)
    return ShownMessage(text_at(said, "role") or "message", said.get("content"), calls, call_id, answers)


def _call(call: Any) -> AskedCall:
    if type(call) is not dict:
        return AskedCall(None, None, None, call)
    name = text_at(call, "name")
    rest = {key: value for key, value in call.items() if key not in ("id", "name")}
    arguments = rest["args"] if rest.keys() == {"args"} else rest
    program = text_at(rest, "args", "program")
    is_program = name == PROGRAM_TOOL and arguments == {"program": program}
    return AskedCall(text_at(call, "id"), name, program if is_program else None, arguments)


def _evaluations(calls: list[AskedCall], generated: list[Json]) -> dict[str | None, str]:
    """The evaluation of each call that ran, by the call's ID."""
    unmatched = [program for program in generated if not program["association_ambiguous?"]]
    found: dict[str | None, str] = {}
    for call in calls:
        program = next((each for each in unmatched if each["source"] == call.program), None)
        if program and call.id:
            unmatched.remove(program)
            found[call.id] = program["evaluation_id"]
    return found
