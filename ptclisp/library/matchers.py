"""Matchers"""

from ..errors import fault, wrong
from ..runtime.budgets import Runtime
from ..runtime.cells import read_cell, write_cell
from ..values.types import Atom, Opaque, Regex, Value
from . import patterns  # noqa: F401  (declares the `re-find` that gains an arity here)
from .declare import Text, builtin
from .regex_engine import Engine, all_matches, engine_for, first_match

# Where the match starts and ends, and then each group. One that took no part has -1 for both.
Spans = tuple[tuple[int, int], ...]

UNSTARTED = 0
WHOLE = -1
_SPAN_BYTES = 128


class Matcher(Opaque):
    """Its content is the text. `place` holds how many times it has searched, or WHOLE after `.matches`.

    That number is all that changes, so a matcher rolls back and takes turns under `pmap` as an atom does.
    """

    __slots__ = ("every", "pattern", "place", "whole")
    kind = "java_object"

    def __init__(self, pattern: Regex, text: str, place: Atom) -> None:
        self.content = text
        self.pattern = pattern
        self.place = place
        # Each is found on first need. Searching afresh for each match would test the text's size each time.
        self.every: list[Spans] | None = None
        self.whole: list[Spans] | None = None

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = object.__hash__

    def __str__(self) -> str:
        return "java.util.regex.Matcher"

    @property
    def engine(self) -> Engine:
        return self.pattern.compiled or engine_for(self.pattern.content)

    def current(self, rt: Runtime) -> Spans | None:
        place = read_cell(rt, self.place)
        if place == UNSTARTED:
            return None
        found = self._whole(rt) if place == WHOLE else self._every(rt)[place - 1 : place]
        return found[0] if found else None

    def move(self, rt: Runtime, place: int) -> bool:
        """Whether there is a match at this place."""
        write_cell(rt, self.place, place)
        return self.current(rt) is not None

    def _whole(self, rt: Runtime) -> list[Spans]:
        if self.whole is None:
            match = first_match(rt, self.engine, self.content, whole=True)
            self.whole = [] if match is None else [_paid(rt, match.regs)]
        return self.whole

    def _every(self, rt: Runtime) -> list[Spans]:
        if self.every is None:
            found = []
            for match in all_matches(rt, self.engine, self.content):
                found.append(_paid(rt, match.regs))
            self.every = found
        return self.every


def _paid(rt: Runtime, spans: Spans) -> Spans:
    rt.reserve(_SPAN_BYTES * len(spans))
    return spans


def _matcher(value: Value) -> Matcher:
    if type(value) is not Matcher:
        raise wrong("a matcher, from (re-matcher pattern text)", value)
    return value


def find_next(rt: Runtime, matcher: Matcher) -> bool:
    place = read_cell(rt, matcher.place)
    if place != WHOLE:
        return matcher.move(rt, place + 1)
    if matcher.current(rt) is None:
        return matcher.move(rt, 1)
    # The whole text is used up, and it has fewer matches than this.
    return matcher.move(rt, len(matcher.content) + 2)


def last_match(rt: Runtime, matcher: Matcher) -> Spans:
    spans = matcher.current(rt)
    if spans is None:
        message = "has no match to read. Test (.find m) or (.matches m) first."
        raise fault(message, reason="java_domain_error", java_class="IllegalStateException")
    return spans


def text_at(rt: Runtime, matcher: Matcher, span: tuple[int, int]) -> str | None:
    start, end = span
    if start < 0:
        return None
    rt.reserve_text(end - start, [matcher.content])
    return matcher.content[start:end]


@builtin("re-matcher")
def re_matcher(rt: Runtime, pattern: Value, s: Text) -> Value:
    """A matcher, which gives one match after another to `(re-find m)`, or to `.find` and `.group`.
    (let [m (re-matcher #"\\d" "a1b2")] [(re-find m) (re-find m) (re-find m)]) ; => ["1" "2" nil]
    """
    if type(pattern) is not Regex:
        raise wrong('a regular expression, written #"..."', pattern)
    rt.charge(4)
    return Matcher(pattern, s, Atom(UNSTARTED, rt.owner, rt.keeper))


@builtin("re-groups")
def re_groups(rt: Runtime, matcher: Value) -> Value:
    """A matcher's latest match, as `re-find` gives one.
    (let [m (re-matcher #"(a)(b)?" "a")] (.find m) (re-groups m)) ; => ["a" "a" nil]
    """
    texts = []
    for span in last_match(rt, _matcher(matcher)):
        texts.append(text_at(rt, matcher, span))
    return texts if len(texts) > 1 else texts[0]


@builtin("re-find")
def re_find_next(rt: Runtime, matcher: Value) -> Value:
    return re_groups(rt, matcher) if find_next(rt, _matcher(matcher)) else None
