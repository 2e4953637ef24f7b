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
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from ..errors import LispError, fault
from ..runtime.budgets import Runtime
from .regex_brief import brief_patterns
from .regex_footprint import footprint
from .regex_syntax import compiled, translate

# A search holds the interpreter's lock for this many seconds, since letting go of it is slow on a busy
# host. One that needs longer starts again without it, so that the host's other threads go on.
_BRIEF = 0.02
# The pieces of a text of this length fit in the slack of any memory limit.
_MODEST = 20_000
_MOST_REPEATS = 2**31
_BATCH = 256
# Ends a comment that a verbose pattern may close with, and is nothing otherwise.
_END_OF_COMMENT = "(?x)\n"


class Wanted(Enum):
    FIRST = "the first match"
    ALL = "every match"
    WHOLE = "a match of the whole text"


class _TimedLoops:
    """The loops of a `re` pattern, on the `regex` engine. They raise TimeoutError.

    Options are given by position throughout, since naming them takes longer than a short search does.
    """

    __slots__ = ("compiled",)

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled

    def findall(self, text: str) -> list[Any]:
        return self.compiled.findall(text, 0, None, False, False, _BRIEF)

    def finditer(self, text: str, at: int = 0) -> Iterator[Any]:
        return self.compiled.finditer(text, at, None, False, False, False, _BRIEF)

    def split(self, text: str, most: int) -> list[Any]:
        return self.compiled.split(text, most, False, _BRIEF)

    def sub(self, new: str, text: str, most: int) -> str:
        return self.compiled.sub(new, text, most, None, None, False, _BRIEF)


class Engine:
    """A pattern on both engines, with what is known of its cost."""

    __slots__ = ("brief_search", "brief_whole", "compiled", "enclosed", "footprint", "further_on", "groups",
                 "is_regular", "loops", "modest", "names", "texts")  # fmt: skip

    def __init__(self, translated: str) -> None:
        self.compiled = compiled(translated)
        self.footprint = footprint(translated)
        self.groups: int = self.compiled.groups
        self.names = frozenset(self.compiled.groupindex)
        self.is_regular = self.footprint.is_regular
        self.loops = _TimedLoops(self.compiled)
        # A text that is shorter than this may have all its matches found at once.
        self.modest = _MODEST // (1 + self.groups) if self.is_regular else 0
        # Gives the text of a match, or with groups a tuple of that and theirs.
        self.texts = itemgetter(*range(1 + self.groups))
        # For a pattern with `\G`: the same, but for a match that starts where the search does.
        self.further_on: Any = None
        if r"\G" in translated:
            self.further_on = compiled(rf"(?!\G)(?:{translated}{_END_OF_COMMENT})")
        self.brief_search, self.brief_whole, self.enclosed = brief_patterns(translated)

    def __sizeof__(self) -> int:
        notes = sum(map(len, self.footprint.pieces))
        patterns = [self.compiled, self.further_on, self.brief_search.compiled, self.enclosed]
        return sum(map(sys.getsizeof, patterns)) + 50 * notes


# Small engines, by their pattern in Java's syntax.
_recent: dict[str, Engine] = {}


def engine_for(source: str) -> Engine:
    if engine := _recent.get(source):
        return engine
    import regex

    try:
        engine = Engine(translate(source))
    except (regex.error, ValueError, OverflowError) as error:
        problem = getattr(error, "msg", error)
        refusal = LispError("invalid_regex", "The pattern {} is not valid", source)
        raise refusal.reword(private=f": {str(problem)[:200]}.") from None
    small = sys.getsizeof(engine) + len(source) < 50_000
    if not small or len(_recent) >= 256:
        _recent.clear()
        regex.purge()  # even of a pattern that it does not cache, it keeps the text until told not to
    if small:
        _recent[source] = engine
    return engine


def first_match(rt: Runtime, engine: Engine, text: str, whole: bool = False) -> Any:
    """The first match, or with `whole` the match of all the text; or None."""
    brief = engine.brief_whole if whole else engine.brief_search
    if len(text) < brief.reach and text.isascii():
        rt.fuel -= 16
        if rt.fuel < 0:
            rt.refuel()
        elif len(text) >= brief.unwatched:
            rt.check_time()
        return brief.compiled.fullmatch(text) if whole else brief.compiled.search(text)
    if engine.footprint.rate and not _within_reach(rt, engine, text):
        _require_room(rt, engine, text, Wanted.WHOLE if whole else Wanted.FIRST)
    return _timed(rt, engine.compiled.fullmatch if whole else engine.compiled.search, text)


def loops_for(rt: Runtime, engine: Engine, text: str) -> re.Pattern[str] | _TimedLoops | None:
    """A pattern whose own loops may go through all this text; or None.

    The characters of the matches are paid for, and their number is left to the caller. After a TimeoutError
    it has to take the `matches_in_turn`.
    """
    length = len(text)
    if length >= engine.modest:
        return None
    brief = engine.brief_search
    is_brief = length < brief.reach and text.isascii()
    rt.fuel -= 16 + (length * engine.groups >> 4)
    if rt.fuel < 0:
        rt.refuel()
    elif is_brief and length >= brief.unwatched:
        rt.check_time()
    if is_brief:
        return brief.compiled
    return engine.loops if not engine.footprint.rate or _within_reach(rt, engine, text) else None


def all_matches(rt: Runtime, engine: Engine, text: str) -> Iterable[Any]:
    loops = loops_for(rt, engine, text)
    if loops:
        try:
            matches = list(loops.finditer(text))
        except TimeoutError:
            pass
        else:
            rt.charge(4 * len(matches))
            return matches
    return chain.from_iterable(matches_in_turn(rt, engine, text))


def matches_in_turn(rt: Runtime, engine: Engine, text: str) -> Iterator[list[Any]]:
    """Every match in any text, some at a time."""
    is_within_reach = _within_reach(rt, engine, text)
    if not is_within_reach:
        _require_room(rt, engine, text, Wanted.ALL)
    match = _timed(rt, engine.compiled.search, text)
    while match is not None:
        batch = [match]
        is_last = False
        # A match keeps what each turn of its groups took, so many are held only where all could be.
        if engine.is_regular and is_within_reach:
            with suppress(TimeoutError):
                for later in islice(engine.loops.finditer(text, match.end()), _BATCH):
                    batch.append(later)
                is_last = len(batch) <= _BATCH
            rt.charge(4 * len(batch))
        yield batch
        match = None if is_last else _following(rt, engine, text, batch[-1])


def _following(rt: Runtime, engine: Engine, text: str, match: Any) -> Any:
    start, end = match.span()
    if start < end:
        return _timed(rt, engine.compiled.search, text, end)
    # After an empty match Java moves on, where the engine would try for a longer one.
    if engine.further_on:
        return _timed(rt, engine.further_on.search, text, end)
    return _timed(rt, engine.compiled.search, text, end + 1) if end < len(text) else None


def _timed(rt: Runtime, method: Callable[..., Any], text: str, at: int = 0) -> Any:
    rt.fuel -= 16
    if rt.fuel < 0:
        rt.refuel()
    try:
        return method(text, at, None, False, False, _BRIEF)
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
