"""A run's steps as a tree, so that work which ran side by side does not read as one sequence."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from ..queries.pages import Json
from ..store.scalars import text_at
from .timeline import Step


def outline(steps: Sequence[Step], turns: Sequence[Json]) -> list[Step]:
    """Each step straight after the one around it. Where several agents ran, each is a step around its own.

    A trace does not say which agent made a call, so that takes the run's private `turns`.
    """
    streams = _streams(steps, turns)
    agent_streams = {turn["stream_id"] for turn in turns if turn["generated"] or turn["turn"] > 1}
    children: defaultdict[Step | None, list[Step]] = defaultdict(list)
    evaluations: dict[str | None, Step] = {}
    agents: dict[str, Step] = {}
    for step in steps:
        parent = evaluations.get(step.parent)
        stream = streams.get(step)
        if stream and stream in agent_streams and len(agent_streams) > 1:
            if stream not in agents:
                agents[stream] = _agent(stream, len(agents) + 1, step)
                children[parent].append(agents[stream])
            parent = agents[stream]
            lasted = step.start_ms + (step.duration_ms or 0) - parent.start_ms
            parent.duration_ms = max(parent.duration_ms or 0, lasted)
        children[parent].append(step)
        if step.kind == "evaluation" and step.id:
            evaluations[step.id] = step
    ordered = []
    waiting = [(step, 0) for step in reversed(children[None])]
    while waiting:
        step, depth = waiting.pop()
        ordered.append(step if step.depth == depth else replace(step, depth=depth))
        waiting += [(child, depth + 1) for child in reversed(children.get(step, ()))]
    return ordered


def invocation_of(step: Step) -> str | None:
    """What tells one agent's notes from another's."""
    return text_at(step.data, "data", "invocation") if step.kind == "annotation" else None


def _agent(stream: str, number: int, first: Step) -> Step:
    return Step(
        kind="agent",
        id=stream,
        name=f"agent {number}",
        mission_name=None,
        sequence=first.sequence,
        start_ms=first.start_ms,
        status=None,
        failed=False,
        data={},
    )


def _streams(steps: Sequence[Step], turns: Sequence[Json]) -> dict[Step, str]:
    """The conversation of each model call, program and note, where the evidence leaves no doubt."""
    asked = {turn["capability_id"]: turn["stream_id"] for turn in turns}
    written = {
        program["evaluation_id"]: turn["stream_id"]
        for turn in turns
        for program in turn["generated"]
        if not program["association_ambiguous?"]
    }
    streams = {step: asked[step.id] for step in steps if step.kind == "model" and step.id in asked}
    streams |= {step: written[step.id] for step in steps if step.is_program and step.id in written}
    writers = _note_writers(steps, streams)
    return streams | {step: writers[invocation_of(step)] for step in steps if invocation_of(step) in writers}


def _note_writers(steps: Sequence[Step], streams: dict[Step, str]) -> dict[str | None, str]:
    """An agent notes each reply before it acts on it. So if only one has a fresh reply, a note is its own."""
    calls = [step for step in streams if step.kind == "model"]
    replies = deque(sorted(calls, key=lambda step: step.stop_sequence or 0))
    answered: set[str] = set()
    writers: dict[str | None, str] = {}
    for step in steps:
        while replies and (replies[0].stop_sequence or 0) < step.sequence:
            answered.add(streams[replies.popleft()])
        invocation = invocation_of(step)
        if invocation and invocation not in writers:
            candidates = answered.difference(writers.values())
            if len(candidates) == 1:
                writers[invocation] = candidates.pop()
        answered.discard(streams.get(step) or writers.get(invocation, ""))
    return writers
