"""From the bytes of one trace to its runs and claims.

`read_trace` depends on nothing but the bytes and gives a small picklable value, so its result can be
cached by digest or computed in another process.
"""

from collections.abc import Iterator
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from ptclisp.codec import JsonError, decode, encode

from ..scalars import is_text
from .columns import rows
from .events import BrokenRule, Event, RunSummary, check_run


class Reading(NamedTuple):
    """`runs` is empty if there is a `fault`. `claims` pairs the run and trace IDs that the events name."""

    runs: tuple[RunSummary, ...]
    claims: tuple[tuple[str | None, str | None], ...]
    fault: BrokenRule | None


def read_trace(content: bytes) -> Reading:
    try:
        events = decode_lines(content)
    except BrokenRule as fault:
        return Reading((), (), BrokenRule(fault.reason, fault.rule, fault.line))
    try:
        run = check_run(events)
        return Reading((run,), (run[1:3],), None)
    except BrokenRule:
        groups = _by_identity(events)  # it may be several sound runs
    try:
        return Reading(tuple(map(check_run, groups.values())), tuple(groups), None)
    except BrokenRule as fault:
        position = next(index for index, event in enumerate(events) if event is fault.event)
        # A new one, since the raised one holds the events alive through its traceback.
        return Reading((), tuple(groups), BrokenRule(fault.reason, fault.rule, _line(content, position)))


def sound_readings(runs: list[RunSummary]) -> Iterator[Reading]:
    """For each run, the reading of a file that holds just that run."""
    return rows(Reading, zip(runs), zip(map(attrgetter("run_id", "trace_id"), runs)), repeat(None))


def event_lines(content: bytes) -> list[bytes]:
    """The lines that hold events: all but the blank ones."""
    return list(filter(bytes.strip, content.removeprefix(b"\xef\xbb\xbf").split(b"\n")))


def decode_lines(content: bytes) -> list[Event]:
    """The JSON object of each line."""
    try:
        lines = content.removesuffix(b"\n").split(b"\n")
        events = list(map(orjson.loads, lines))
        # One round trip for the file proves that no key or digit was lost.
        if orjson.dumps(_wrapped(events))[9:-9] == b",".join(lines) and set(map(type, events)) == {dict}:
            return events
    except (TypeError, ValueError):
        pass
    if not (lines := event_lines(content)):
        raise BrokenRule("malformed_jsonl", "the file holds no events")
    events = []
    for position, line in enumerate(lines):
        try:
            events.append(decode(line))
            if type(events[-1]) is not dict:
                raise JsonError("an event must be an object")
            if line.count(b"[") + line.count(b"{") > 200:
                encode(_wrapped(events[-1:]))
        except JsonError as error:
            # The reader's own words may quote the line, which need not be sanitized.
            cause = "a key appears twice" if "twice" in error.message else "it is cut short or is not JSON"
            raise BrokenRule(
                "malformed_jsonl", f"not one JSON object: {cause}", _line(content, position)
            ) from None
    return events


def _wrapped(events: list[Any]) -> list[Any]:
    """As deep as any answer will nest them, so an event too deep to answer with is caught here."""
    return [[[[[[[[events]]]]]]]]


def _by_identity(events: list[Event]) -> dict[tuple[str | None, str | None], list[Event]]:
    groups: dict[tuple[str | None, str | None], list[Event]] = {}
    for event in events:
        run_id = event.get("run_id")
        trace_id = event.get("trace_id")
        key = run_id if is_text(run_id) else None, trace_id if is_text(trace_id) else None
        groups.setdefault(key, []).append(event)
    return groups


def _line(content: bytes, position: int) -> int:
    lines = content.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    return [number for number, line in enumerate(lines, 1) if line.strip()][position]
