"""The screen of one run. The cause of a failure comes last, where a terminal leaves it in view."""

from textwrap import dedent
from typing import Any

from ptclisp.engine import show
from ptclisp.errors import Source

from ...analysis.queries.pages import Json
from ...analysis.reports.failures import PrivateCause, RunFailure, SourcePlace
from ...analysis.reports.overview import Overview
from ...analysis.reports.story import Story
from ...analysis.reports.timeline import Step
from ...kernel.usage import resolved_models
from ..screen import BLOCK_CHARS, BOLD, DIM, RED, YELLOW, Screen
from ..terminal import counted
from . import words

_ENDS = 25
_TURNS = 8
_LISTED = 5
_SYSTEM_CHARS = 300
_STDERR_LINES = 10
_BAR = 24
_BAR_NEEDS = 120


def show_story(screen: Screen, story: Story, way_to_records: str) -> None:
    _summary(screen, story.run)
    if story.run.chain:
        _chain(screen, story.run)
    if story.replay_of:
        screen.text(f"A replay of {words.plain(story.replay_of)}")
    if story.unsealed:
        screen.text("Its private records are unsealed: these are the ones that were written.", YELLOW)
    _timeline(screen, story)
    if story.private:
        _conversation(screen, story.steps)
        _programs(screen, story)
        if story.prints:
            screen.heading("Printed")
            screen.block("\n".join(story.prints))
        if story.result:
            screen.heading("Result")
            screen.value(story.result["value"])
    if story.failure:
        _failure(screen, story.failure)
    if not story.private and not story.artifact_fault:
        screen.heading(f"Messages, programs and values are private records: {way_to_records}.", DIM)


def step_style(step: Step) -> str:
    if step.failed:
        return RED
    if step.is_open:
        return YELLOW
    return DIM if step.routine or step.kind == "annotation" else ""


def _summary(screen: Screen, overview: Overview) -> None:
    run = overview.item
    screen.text(f"{overview.run_id}  {words.status(overview)}", BOLD)
    started = f"Started {words.started(overview)} UTC"
    if run["complete"]:
        started += f", took {words.duration(run['duration_ms'])}"
    if run["source"] == "private":
        started += ", private"
    screen.text(started)
    cost = overview.cost
    if cost.calls or cost.microusd.value != 0:
        screen.text(f"{counted(cost.calls, 'model call')}, {words.tokens(cost)}, cost {cost.text}")
    if overview.labels.name:
        screen.text(f"Name: {overview.labels.name}")
    if overview.labels.labels:
        screen.text(f"Labels: {words.labels(overview)}")
    facts = {
        "Models": {alias: model for (alias, _), model in resolved_models(run["connector_snapshots"]).items()},
        "Tags": run["tags"],
    }
    for label, data in facts.items():
        if data:
            screen.text(f"{label}: {words.pairs(data)}")
    if overrides := [item.get("component_id") for item in run["component_overrides"] if type(item) is dict]:
        screen.text(f"Overridden: {', '.join(map(words.plain, overrides))}")
    if run["truncated"]:
        screen.text("Events were dropped from this trace, so what follows is partial.", YELLOW)


def _chain(screen: Screen, overview: Overview) -> None:
    screen.text(f"One piece of work, in {len(overview.chain):,} runs (--alone shows one of them):")
    for link in overview.chain:
        status = "cut off" if link.status == "open" and link.run_id != overview.run_id else link.status
        started = words.moment(link.started)
        screen.text(f"{link.run_id}  {started}  {words.plain(status)}  {link.cost.text}", DIM, 2)


def _timeline(screen: Screen, story: Story) -> None:
    steps = [step for step in story.steps if screen.whole or not step.routine]
    if not steps:
        return
    kept = set(range(len(steps)))
    if not screen.whole and len(steps) > 3 * _ENDS:
        troubled = [at for at, step in enumerate(steps) if step.failed or step.is_open]
        kept = {*range(_ENDS), *troubled[-_ENDS:], *range(len(steps) - _ENDS, len(steps))}
    span = max(1, *(step.start_ms + (step.duration_ms or 0) for step in steps))
    rows = []
    styles = []
    last = -1
    for at in sorted(kept):
        step = steps[at]
        row = {
            "at": words.duration(step.start_ms),
            "took": "" if step.duration_ms is None else words.duration(step.duration_ms),
        }
        if screen.bounded and screen.width >= _BAR_NEEDS:
            row["when"] = _bar(step, span)
        row["step"] = "  " * min(step.depth, 8) + words.step_name(step)
        row["outcome"] = "  ".join(filter(None, [step.status, words.step_cause(step), _detail(step)]))
        if at > last + 1:
            rows.append(
                dict.fromkeys(row, "") | {"step": f"… {at - last - 1:,} steps", "outcome": "see --all"}
            )
            styles.append(DIM)
        rows.append(row)
        styles.append(step_style(step))
        last = at
    print()
    screen.table(rows, styles, right="at took")


def _bar(step: Step, span: int) -> str:
    start = min(step.start_ms * _BAR // span, _BAR - 1)
    if step.duration_ms is None:
        return (" " * start + ("░" * (_BAR - start) if step.is_open else "·")).ljust(_BAR)
    return (" " * start + "█" * max(1, step.duration_ms * _BAR // span))[:_BAR].ljust(_BAR)


def _detail(step: Step) -> str:
    if step.program:
        return " ".join(step.program["source"][:300].split())
    if step.kind == "call" and step.call:
        call = step.call
        result = call.get("result") or {}
        answer = f" → {show(result['value'], 150)}" if "value" in result else ""
        return show(call["arguments"], 150) + answer
    return words.step_usage(step)


def _conversation(screen: Screen, steps: list[Step]) -> None:
    asked = [step for step in steps if step.kind == "model" and (step.turn or step.call)]
    if not screen.whole and len(asked) > _TURNS:
        _turn(screen, asked[0])
        screen.heading(f"… {counted(len(asked) - _TURNS, 'more turn')} (--all shows them)", DIM)
        asked = asked[1 - _TURNS :]
    for step in asked:
        _turn(screen, step)


def _turn(screen: Screen, step: Step) -> None:
    turn = step.turn
    if turn is None:
        call = step.call or {}
        screen.heading(f"A request to {words.step_name(step)} ({step.status})")
        screen.value({key: call[key] for key in ("arguments", "result") if key in call})
        return
    screen.heading(f"Turn {turn['turn']} of {turn['stream_id']}, {words.step_name(step)}")
    if turn.get("system") is not None:
        _message(screen, {"role": "system", "content": turn["system"]}, _SYSTEM_CHARS)
    for message in turn["messages_added"]:
        _message(screen, message)
    failed = {"role": "error", "content": turn["response"]}
    _message(screen, turn["assistant"] if turn["outcome"] == "ok" else failed)


def _message(screen: Screen, message: Any, chars: int = BLOCK_CHARS) -> None:
    message = message if type(message) is dict else {"content": message}
    screen.line(f"{words.plain(message.get('role', 'message'))}:", DIM, 2)
    calls = message.get("tool_calls") or []
    for part in [message.get("content"), *(map(_program_of, calls) if type(calls) is list else [calls])]:
        if type(part) is not str and part is not None:
            screen.value(part, 4)
        elif part:
            screen.block(part, indent=4, chars=chars)


def _program_of(call: Any) -> Any:
    arguments = call.get("args") if type(call) is dict else None
    return arguments["program"] if type(arguments) is dict and arguments.keys() == {"program"} else call


def _programs(screen: Screen, story: Story) -> None:
    """Those that no turn has shown, and that the failure will not."""
    shown = {item["evaluation_id"] for step in story.steps if step.turn for item in step.turn["generated"]}
    private = story.failure.private if story.failure else None
    if private and private.program:
        shown.add(private.program.evaluation_id)
    rest = [(step, step.program["source"]) for step in story.steps if step.program and step.id not in shown]
    if not screen.whole and len(rest) > _TURNS:
        screen.heading(f"… {counted(len(rest) - _TURNS, 'earlier program')} (--all shows them)", DIM)
        rest = rest[-_TURNS:]
    for step, source in rest:
        screen.heading(f"Program in {step.name} ({step.status})")
        screen.block(source)


def _server(screen: Screen, server: Json, said_above: Any) -> None:
    if server["error"] not in (None, said_above):
        screen.line("the server answered:", DIM, 4)
        screen.block(server["error"], indent=6)
    if lines := [line.rstrip() for line in (server["stderr"] or "").split("\n") if line.strip()]:
        cut = not screen.whole and len(lines) > _STDERR_LINES
        screen.line("its stderr ends (--all shows the rest):" if cut else "its stderr:", DIM, 4)
        screen.block(dedent("\n".join(lines[-_STDERR_LINES:] if cut else lines)), indent=6)


def _failure(screen: Screen, failure: RunFailure) -> None:
    if failure.ending is None:
        screen.heading("No end is recorded: the run is still going, or was killed.", f"{BOLD};{YELLOW}")
    else:
        title = f"Why it failed: {words.plain(failure.ending.name or 'no reason is recorded')}"
        facts = words.pairs(failure.ending.facts, ("failure_kind_fingerprint",))
        screen.heading(f"{title} ({facts})" if facts else title, f"{BOLD};{RED}")
    for step in [*failure.failed_steps[-_LISTED:], *failure.open_steps[-_LISTED:]]:
        _troubled_step(screen, step)
    if failure.private:
        _private_cause(screen, failure.private, list(failure.stopped or ()))


def _troubled_step(screen: Screen, step: Step) -> None:
    outcome = "never finished" if step.is_open else words.step_cause(step) or step.status
    screen.text(f"at {words.duration(step.start_ms)}, {words.step_name(step)}: {outcome}", indent=2)
    result = (step.call or {}).get("result") or {}
    said = result.get("message", result.get("details"))
    if said is not None:
        screen.block(said if type(said) is str else show(said, 500), indent=4)
    if step.server:
        _server(screen, step.server, said)


def _private_cause(screen: Screen, cause: PrivateCause, said_above: list[str]) -> None:
    if cause.error:
        details = cause.error["details"]
        message = details.get("message")
        if type(message) is not str:
            message = words.pairs(details, ("boundary_producer", "last_mission_error", *said_above))
        if message:
            screen.block(message)
    if cause.place:
        _place(screen, cause.place)
    if cause.failed_with:
        screen.heading("The value given to fail")
        screen.value(cause.failed_with["value"])
    if program := cause.program:
        title = "The program that caused it" if program.proven else "The last program to fail"
        screen.heading(f"{title}, in {program.mission_name} ({program.status})")
        screen.block(program.source)
        if program.error:
            screen.heading("Its error")
            screen.report(program.error)


def _place(screen: Screen, place: SourcePlace) -> None:
    lines = place.source.split("\n")
    if not (0 < place.line <= len(lines) and 0 < place.column <= len(lines[place.line - 1])):
        return
    offset = sum(len(line) + 1 for line in lines[: place.line - 1]) + place.column - 1
    screen.text(f"in {place.function}, at {place.component_id}:{place.line}:{place.column}", indent=2)
    for line in Source("", place.source).excerpt(offset).split("\n"):
        screen.line(screen.clipped(line, screen.width - 2), indent=2)
