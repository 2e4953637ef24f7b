"""Running the `regex` engine within an evaluation's time and memory.

A search may hold as many bytes as the memory limit. It starts only once one of three tests has shown that it
will, and each depends on nothing but the pattern, the text and the limit:

1. The text is within the pattern's reach: too short to fill the memory, whatever it holds. Most are.
2. No attempt at a match goes further than that reach. A probe finds out, a window of the text at a time.
3. The characters that make the engine keep records are few enough in this text.

A search that is sure to be brief needs no test and no timeout, and goes to `re`: see `regex_brief.py`.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from ..errors import LispError, fault
from ..runtime.budgets import Runtime
from .regex_brief import BriefPatterns, brief_patterns
from .regex_footprint import Footprint, footprint
from .regex_syntax import compiled, translate

# A search holds the interpreter's lock for this many seconds, since letting go of it is slow on a busy
# host. One that needs longer starts again without it, so that the host's other threads go on.
_BRIEF = 0.02
# The pieces of a text of this length fit in the slack of any memory limit.
_MODEST = 20_000
_MOST_REPEATS = 2**31
# Ends a comment that a verbose pattern may close with, and is nothing otherwise.
_END_OF_COMMENT = "(?x)\n"


class Wanted(Enum):
    FIRST = "the first match"
    ALL = "every match"
    WHOLE = "a match of the whole text"


class Engine(NamedTuple):
    compiled: Any
    footprint: Footprint
    # For a pattern with `\G`: the same, but for a match that starts where the search does.
    further_on: Any
    brief: BriefPatterns

    def __sizeof__(self) -> int:
        notes = sum(map(len, self.footprint.pieces))
        patterns = [self.compiled, self.further_on, self.brief.first.compiled]
        return sum(map(sys.getsizeof, patterns)) + 50 * notes


# Small engines, by their pattern in Java's syntax.
_recent: dict[str, Engine] = {}


def engine_for(source: str) -> Engine:
    if engine := _recent.get(source):
        return engine
    import regex

    try:
        translated = translate(source)
        pattern = compiled(translated)
        held = footprint(translated)
    except (regex.error, ValueError, OverflowError) as error:
        problem = getattr(error, "msg", error)
        refusal = LispError("invalid_regex", "The pattern {} is not valid", source)
        raise refusal.reword(private=f": {str(problem)[:200]}.") from None
    further_on = compiled(rf"(?!\G)(?:{translated}{_END_OF_COMMENT})") if r"\G" in translated else None
    engine = Engine(pattern, held, further_on, brief_patterns(translated))
    small = sys.getsizeof(engine) + len(source) < 50_000
    if not small or len(_recent) >= 256:
        _recent.clear()
        regex.purge()  # even of a pattern that it does not cache, it keeps the text until told not to
    if small:
        _recent[source] = engine
    return engine


def first_match(rt: Runtime, engine: Engine, text: str, whole: bool = False) -> Any:
    """The first match, or with `whole` the match of all the text; or None."""
    brief = engine.brief.whole if whole else engine.brief.first
    if len(text) < brief.reach and text.isascii():
        rt.charge(16)
        if len(text) >= brief.unwatched:
            rt.check_time()
        return brief.compiled.fullmatch(text) if whole else brief.compiled.search(text)
    if not _within_reach(rt, engine, text):
        _require_room(rt, engine, text, Wanted.WHOLE if whole else Wanted.FIRST)
    return _timed(rt, engine.compiled.fullmatch if whole else engine.compiled.search, text)


def for_all_at_once(rt: Runtime, engine: Engine, text: str) -> re.Pattern[str] | None:
    """A pattern of `re`, paid for, whose own loops find every match in this text; or None.

    No match is empty, and the matches with their groups are modest in size.
    """
    brief = engine.brief.every
    length = len(text)
    span = length * (1 + brief.compiled.groups)
    if length >= brief.reach or span > _MODEST or not text.isascii():
        return None
    rt.charge(16 + (span >> 1))
    if length >= brief.unwatched:
        rt.check_time()
    return brief.compiled


def all_matches(rt: Runtime, engine: Engine, text: str) -> Iterator[Any]:
    pattern = for_all_at_once(rt, engine, text)
    return pattern.finditer(text) if pattern else _matches_in_turn(rt, engine, text)


def _matches_in_turn(rt: Runtime, engine: Engine, text: str) -> Iterator[Any]:
    if not _within_reach(rt, engine, text):
        _require_room(rt, engine, text, Wanted.ALL)
    match = _timed(rt, engine.compiled.search, text)
    while match is not None:
        yield match
        # The engine's own iteration is quicker. Its timeout covers all of it, so a long one is resumed.
        if match.start() < match.end():
            with suppress(TimeoutError):
                for later in engine.compiled.finditer(text, match.end(), concurrent=False, timeout=_BRIEF):
                    rt.charge(4)
                    match = later
                    yield match
                    if match.start() == match.end():
                        break
                else:
                    return
        match = _following(rt, engine, text, match)


def _following(rt: Runtime, engine: Engine, text: str, match: Any) -> Any:
    start, end = match.span()
    if start < end:
        return _timed(rt, engine.compiled.search, text, end)
    # After an empty match Java moves on, where the engine would try for a longer one.
    if engine.further_on:
        return _timed(rt, engine.further_on.search, text, end)
    return _timed(rt, engine.compiled.search, text, end + 1) if end < len(text) else None


def at_once(rt: Runtime, engine: Engine, text: str, splitting: bool) -> list[str] | None:
    """The matches in a modest text, or the parts between them, from the engine's own loop.

    It serves a pattern without groups, if no match is empty: there Java's rules are the engine's.
    """
    pattern = engine.compiled
    if pattern.groups or len(text) > _MODEST:
        return None
    brief = for_all_at_once(rt, engine, text)
    if brief:
        return brief.split(text) if splitting else brief.findall(text)
    if not _within_reach(rt, engine, text):
        return None
    rt.charge(16 + (len(text) >> 1))
    try:
        found = pattern.findall(text, concurrent=False, timeout=_BRIEF)
        if "" in found:
            return None
        return pattern.split(text, concurrent=False, timeout=_BRIEF) if splitting else found
    except TimeoutError:
        return None


def _timed(rt: Runtime, method: Callable[..., Any], text: str, at: int = 0) -> Any:
    rt.charge(16)
    try:
        return method(text, at, concurrent=False, timeout=_BRIEF)
    except TimeoutError:
        return _patiently(rt, method, text, at)


def _patiently(rt: Runtime, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    while True:
        rt.check_time()
        # The engine keeps its own clock. Whether time has run out is for ours to say.
        with suppress(TimeoutError):
            return method(*arguments, **options, concurrent=True, timeout=rt.seconds_left())


def _within_reach(rt: Runtime, engine: Engine, text: str) -> bool:
    span = len(text) ** 2 if engine.footprint.rereads else len(text)
    return span * engine.footprint.rate <= rt.limits.memory_bytes


def _require_room(rt: Runtime, engine: Engine, text: str, wanted: Wanted) -> None:
    if engine.footprint.rereads or not (
        _attempts_are_short(rt, engine, text, wanted) or _records_are_few(rt, engine, text)
    ):
        raise fault(
            f"could need more than {rt.limits.memory_bytes:,} bytes for one match. "
            "Repeat a class, as in [ab]*, rather than a group, or search a shorter text.",
            reason="memory_exceeded",
        )


def _attempts_are_short(rt: Runtime, engine: Engine, text: str, wanted: Wanted) -> bool:
    """Whether each attempt that the search will make ends within the pattern's reach.

    The probe makes the same attempts in a window of that length, and fails after each match so as to go on.
    All that it can give is a partial match, at the first attempt that read past the window's end. The next
    window starts there.

    A tripwire makes an attempt read on to the end once it is in the window's last quarter. The engine looks
    for a complete match before a partial one, and there the tripwire ends that useless pass.
    """
    if engine.footprint.steers:
        return False
    width = int(rt.limits.memory_bytes / engine.footprint.rate)
    margin = min(width // 4, _MOST_REPEATS)
    tripwire = rf"(?:(?=(?s:.){{0,{margin}}}+\Z)(?s:.)*+(*SKIP)(*FAIL)|)"
    pattern = f"(?:{tripwire.join(engine.footprint.pieces)}{_END_OF_COMMENT}){tripwire}"
    if wanted is Wanted.WHOLE:
        return not _patiently(rt, compiled(pattern + "(*FAIL)").match, text, 0, width, partial=True)
    probe = compiled(f"(?>{pattern})(*SKIP)(*FAIL)")
    at = 0
    while at + width < len(text):
        end = at + width
        cut_short = _patiently(rt, probe.search, text, at, end, partial=True)
        following = cut_short.start() if cut_short else end
        if following == at:
            return False
        if wanted is Wanted.FIRST:
            match = _patiently(rt, engine.compiled.search, text, at, end)
            if match and match.start() < following:
                return True
        at = following
    return True


def _records_are_few(rt: Runtime, engine: Engine, text: str) -> bool:
    room = rt.limits.memory_bytes
    for growth in engine.footprint.growths:
        if growth.cause is None:
            room -= growth.size * len(text)
            continue
        # The cause has lost the flags that stood around it.
        cause = compiled(f"{growth.cause}|(?i:{growth.cause})")
        for start in range(0, len(text), _MODEST):
            rt.check_time()
            room -= growth.size * len(cause.findall(text, start, start + _MODEST, concurrent=False))
            if room < 0:
                return False
    return room >= 0
