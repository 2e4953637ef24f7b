"""Searches that are sure to be brief, and so can run on Python's own `re`, which cannot be stopped.

That engine takes less time for each match. It gets the patterns that repeat nothing but single characters,
on ASCII text. There the two engines differ only in which characters each atom stands for, so the
`regex` engine is asked about each atom, and `re` is given the answer as a plain class.

The steps of a search are bounded by a power of the text's length. A repeat raises that power only if what
follows can start with a character that it takes too, as in `\\d+.*x`. In `\\d+x`, a shorter try
fails at once.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from .regex_footprint import TOKEN, class_end, counts
from .regex_syntax import compiled

# A step takes a few nanoseconds. The first bound is covered by a search's fuel, and the second needs a
# reading of the clock.
_FEW_STEPS = 100_000
_MOST_STEPS = 4_000_000
_MAX_PATTERN = 600
_MAX_GROUPS = 20
# A repeat with more choices than this is taken to have one for each character of the text.
_FEW_CHOICES = 16
# `re` makes an attempt at each position, unless the pattern opens with one certain character. The `regex`
# engine skips to where a match can start, which pays in a text of this length.
_WORTH_SKIPPING = 24

_ASCII = "".join(map(chr, range(128)))
_COMMONEST = frozenset(" etaoin")
_LEADING_FLAGS = re.compile(r"(?:\(\?[ims]+\))*")
_CHARACTER = re.compile(r"[^\\()|^$]|\\[^a-zA-Z0-9]|\\[dDsSwWafnrt]|\\[xuUpP].+", re.DOTALL)
_ANCHORS = ("^", r"\A", r"\Z", r"\b")
_LOOKS = ("(?=", "(?!", "(?<=", "(?<!")


class BriefPattern:
    """A pattern of `re`, with the texts that it may be given for one use."""

    __slots__ = ("compiled", "fuel", "reach", "unwatched")

    def __init__(self, compiled: re.Pattern[str], unwatched: int, reach: int) -> None:
        self.compiled = compiled
        # For one search of a short text, and the groups of its match.
        self.fuel = 16 + 2 * compiled.groups
        # A text that is shorter than this needs no reading of the clock.
        self.unwatched = unwatched
        # A text must be shorter than this.
        self.reach = reach


class BriefPatterns(NamedTuple):
    search: BriefPattern
    whole: BriefPattern
    # The pattern inside one more group, if it has groups and each takes part in every match. Then `findall`
    # gives what `re-seq` does.
    enclosed: re.Pattern[str] | None


class _Steps(NamedTuple):
    """At most `factor * length ** power`."""

    factor: int
    power: int = 0

    def plus(self, other: "_Steps") -> "_Steps":
        return _Steps(self.factor + other.factor, max(self.power, other.power))

    def times(self, other: "_Steps") -> "_Steps":
        return _Steps(self.factor * other.factor, self.power + other.power)

    def longest(self, allowed: int) -> int:
        if self.factor > allowed:
            return 0
        return int((allowed / self.factor) ** (1 / max(self.power, 1)))


_ONE = _Steps(1)
_EACH_CHARACTER = _Steps(1, 1)


class _Rest(NamedTuple):
    """What it takes to match the rest of a pattern from one position, with all its backtracking."""

    steps: _Steps
    # The characters that it can start with, and its steps before any other.
    starts: frozenset[str]
    steps_to_refuse: _Steps
    cannot_fail: bool = False
    may_be_empty: bool = True


_END_OF_MATCH = _Rest(_ONE, frozenset(), _ONE, cannot_fail=True)
_END_OF_TEXT = _Rest(_ONE, frozenset(), _ONE)


class _Run(NamedTuple):
    """Characters of one set, from `least` to `most` of them."""

    members: frozenset[str]
    least: int = 1
    most: float = 1

    def before(self, rest: _Rest) -> _Rest:
        scan = _Steps(int(self.most) + 1) if self.most <= _FEW_CHOICES else _EACH_CHARACTER
        spare = self.most - self.least
        tries = _Steps(int(spare) + 1) if spare <= _FEW_CHOICES else _EACH_CHARACTER
        if rest.cannot_fail or not spare:
            after = rest.steps
        elif self.members.isdisjoint(rest.starts):
            after = tries.times(rest.steps_to_refuse).plus(rest.steps)
        else:
            after = tries.times(rest.steps)
        steps = scan.plus(after)
        if self.least:
            return _Rest(steps, self.members, _ONE, may_be_empty=False)
        starts = self.members | rest.starts
        return rest._replace(steps=steps, starts=starts, steps_to_refuse=rest.steps_to_refuse.plus(_ONE))


class _Choice(NamedTuple):
    branches: "list[list[_Run | _Choice | _Test]]"

    def before(self, rest: _Rest) -> _Rest:
        total = _Rest(_ONE, frozenset(), _ONE, may_be_empty=False)
        for branch in self.branches:
            taken = rest
            for part in reversed(branch):
                taken = part.before(taken)
            total = _Rest(
                total.steps.plus(taken.steps),
                total.starts | taken.starts,
                total.steps_to_refuse.plus(taken.steps_to_refuse),
                total.cannot_fail or taken.cannot_fail,
                total.may_be_empty or taken.may_be_empty,
            )
        return total


class _Test(NamedTuple):
    """An anchor or a lookaround, which takes no characters."""

    steps: _Steps

    def before(self, rest: _Rest) -> _Rest:
        return rest._replace(
            steps=rest.steps.plus(self.steps),
            steps_to_refuse=rest.steps_to_refuse.plus(self.steps),
            cannot_fail=False,
        )


class _NotBrief(Exception):
    pass


_NEVER = BriefPattern(re.compile(""), 0, 0)
NOT_BRIEF = BriefPatterns(_NEVER, _NEVER, None)


def brief_patterns(source: str) -> BriefPatterns:
    """`source` is in the syntax of the `regex` engine, which has accepted it."""
    # Each different atom is compiled alone, so these bounds keep that work small.
    if len(source) > _MAX_PATTERN or not source.isascii():
        return NOT_BRIEF
    rewriter = _Rewriter(source)
    try:
        choice = rewriter.choice()
        pattern = re.compile("".join(rewriter.written))
    except (_NotBrief, re.error, OverflowError):  # `re` refuses a lookbehind of more than one length
        return NOT_BRIEF

    def within(steps: _Steps) -> BriefPattern:
        return BriefPattern(pattern, steps.longest(_FEW_STEPS), steps.longest(_MOST_STEPS))

    attempt = choice.before(_END_OF_MATCH)
    search = within(attempt.steps.times(_EACH_CHARACTER))
    whole = within(choice.before(_END_OF_TEXT).steps)
    opening = next((text for text in rewriter.written if text not in ("(", "(?:")), "")
    is_direct = opening in ("^", r"\A") or (opening.startswith("[") and len(attempt.starts) == 1)
    if not is_direct and len(attempt.starts & _COMMONEST) < 3 and " " not in attempt.starts:
        search.reach = min(search.reach, _WORTH_SKIPPING)
    is_enclosed = pattern.groups and not rewriter.skips_groups
    return BriefPatterns(search, whole, re.compile(f"({pattern.pattern})") if is_enclosed else None)


class _Rewriter:
    """Reads a pattern into its parts, and writes it for `re` on the way."""

    def __init__(self, source: str) -> None:
        self.source = source
        leading = _LEADING_FLAGS.match(source)
        self.flags = leading[0] if leading else ""
        self.at = len(self.flags)
        self.written: list[str] = []
        self.groups = 0
        # Whether a match may leave a group out.
        self.skips_groups = False

    def choice(self) -> _Choice:
        """Read up to the end of the group or of the pattern."""
        branches: list[list[_Run | _Choice | _Test]] = [[]]
        groups_before = self.groups
        while (token := TOKEN.match(self.source, self.at)) and token[0] != ")":
            if token[0] == "|":
                self.copy("|")
                branches.append([])
            else:
                groups_so_far = self.groups
                atom = self.atom(token)
                part = self.repeated(atom)
                self.skips_groups |= part is not atom and self.groups > groups_so_far
                branches[-1].append(part)
        self.skips_groups |= len(branches) > 1 and self.groups > groups_before
        return _Choice(branches)

    def copy(self, text: str) -> None:
        self.written.append(text)
        self.at += len(text)

    def repeated(self, part: _Run | _Choice | _Test) -> _Run | _Choice | _Test:
        repeat = TOKEN.match(self.source, self.at)
        if repeat is None or not repeat["repeat"]:
            return part
        self.copy(repeat[0])
        least, most = counts(repeat)
        # Some releases of `re` misplace groups around a possessive repeat.
        is_possessive = len(repeat[0]) > 1 and repeat[0].endswith("+")
        if isinstance(part, _Run) and not is_possessive:
            return _Run(part.members, least, most)
        is_optional = repeat[0] in ("?", "??")
        if isinstance(part, _Choice) and is_optional and not part.before(_END_OF_MATCH).may_be_empty:
            return _Choice([*part.branches, []])
        raise _NotBrief

    def atom(self, token: re.Match[str]) -> _Run | _Choice | _Test:
        text = token[0]
        if text in _ANCHORS:
            self.copy(text)
            return _Test(_ONE)
        if text.startswith("("):
            return self.group(text)
        if text == "[":
            text = self.source[self.at : class_end(self.source, self.at)]
        elif token["repeat"] or not _CHARACTER.fullmatch(text):
            raise _NotBrief
        self.at += len(text)
        members, written = _ascii_class(self.flags, text)
        self.written.append(written)
        return _Run(members)

    def group(self, opening: str) -> _Choice | _Test:
        is_named = opening.startswith("(?<") and opening.endswith(">")
        if not is_named and opening not in ("(", "(?:", *_LOOKS):
            raise _NotBrief
        self.groups += is_named or opening == "("
        groups_before = self.groups
        self.at += len(opening)
        self.written.append(opening.replace("<", "P<") if is_named else opening)
        body = self.choice()
        self.copy(")")
        if self.groups > _MAX_GROUPS or (opening in _LOOKS and self.groups > groups_before):
            raise _NotBrief
        return _Test(body.before(_END_OF_MATCH).steps) if opening in _LOOKS else body


@lru_cache(maxsize=512)
def _ascii_class(flags: str, atom: str) -> tuple[frozenset[str], str]:
    """The ASCII characters that an atom matches, and a pattern for them."""
    import regex

    is_itself = len(atom) == 1 and atom != "." and "i" not in flags
    try:
        members = frozenset(atom if is_itself else compiled(flags + atom).findall(_ASCII))
    except regex.error:
        raise _NotBrief from None
    if 0 < len(members) <= len(_ASCII) // 2:
        return members, f"[{re.escape(''.join(sorted(members)))}]"
    others = "".join(sorted(set(_ASCII) - members))
    return members, f"[^{re.escape(others)}]" if others else "(?s:.)"
