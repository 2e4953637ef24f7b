"""What a pattern can make the `regex` engine hold, worked out from the pattern alone.

The engine's memory can be neither capped nor read. It grows in two ways, and only within one attempt, which
is the try for a match from one position:

- Each turn of a repeated group leaves records to backtrack by. A repeated character leaves one in all.
- Each repeat notes the separate stretches of text from which the rest of the pattern has failed.

The sizes here are those of the engine's records on a 64-bit machine, rounded up.
"""

import math
import re
from typing import NamedTuple

_TURN = 128
_GROUP = 112
_BRANCH = 24
_REPEAT = 64
# A lookaround or an atomic group, which also saves the state of each capturing group.
_SCOPE = 96
_SAVED_GROUP = 16
_FAILED_STRETCH = 24
# What a probe adds behind a loop.
_TRIPWIRE = 128
# A counted repeat that holds no more than this is no loop, but a part of a fixed size.
_FIXED = 16_384

_ANY = "(?s:.)"

TOKEN = re.compile(
    r"""(?P<reference>\(\?P=\w+\)|\\g<\w+>|\\[1-9][0-9]*)
      | (?P<flags>\(\?(?P<on>[a-z]*)(?:-(?P<off>[a-z]+))?[:)])
      | \(\?(?:<?[=!]|>|P?<\w+>) | \(\*\w+\)
      | (?P<repeat>(?:[*+?]|\{(?P<least>\d+)(?P<comma>,(?P<most>\d*))?\})[?+]?)
      | \\[pPN]\{[^}]*\} | \\[pP]. | \\x.. | \\u.{4} | \\U.{8} | \\0[0-7]{0,2} | \\. | .""",
    re.DOTALL | re.VERBOSE,
)
_CLASS_TOKEN = re.compile(r"\\.|\[\^?\]?|.", re.DOTALL)
_SPACE = re.compile(r"(?:\s|#[^\n]*)*")
_STARTS = {"^", r"\A"}
# These tie an attempt to those before it.
_STEERING = (r"\G", r"\K", "(*")
_LOOKS_ON = {r"\Z", r"\b", r"\B", r"\m", r"\M"}


class Growth(NamedTuple):
    """Records that pile up as an attempt goes through the text."""

    size: int
    # The fewest characters from one record to the next.
    spacing: int
    # A pattern that has a match in the text for each record, or None if any position may leave one.
    cause: str | None


class Footprint(NamedTuple):
    growths: tuple[Growth, ...]
    # The most bytes for each character that an attempt covers.
    rate: float
    # Whether a loop goes over text outside the attempt's own stretch, or over the same text at each turn.
    rereads: bool
    # The pattern, cut wherever the engine could meet the end of the text without reading past it.
    pieces: tuple[str, ...]
    # Whether an attempt depends on those before it, so that it cannot be tried out alone.
    steers: bool
    # Whether no match is empty and each holds its groups. Then Python finds the matches that Java does.
    is_regular: bool


class _Part(NamedTuple):
    # The bytes that one pass leaves, apart from the turns of its loops.
    held: int = 0
    # A pattern for one character that each pass consumes, or None if a pass may consume nothing.
    needs: str | None = None
    # Whether it is one character of a set, which the engine repeats without records.
    single: bool = False
    loops: bool = False
    captures_in_loop: bool = False
    captures: bool = False


def footprint(source: str) -> Footprint:
    """`source` is in the engine's syntax, and the engine has accepted it. May raise ValueError."""
    reader = _Reader(source)
    whole = reader.alternatives(False)
    rate = sum(growth.size / growth.spacing for growth in reader.growths)
    is_regular = whole.needs is not None and not reader.steers and not reader.captures_in_look
    growths = tuple(reader.growths)
    return Footprint(growths, rate, reader.rereads, tuple(reader.pieces), reader.steers, is_regular)


def _joined(parts: list[_Part], held: int, needs: str | None, single: bool) -> _Part:
    return _Part(
        held,
        needs,
        single,
        loops=any(part.loops for part in parts),
        captures_in_loop=any(part.captures_in_loop for part in parts),
        captures=any(part.captures for part in parts),
    )


class _Reader:
    def __init__(self, source: str) -> None:
        self.source = source
        self.at = 0
        self.pieces = [""]
        self.growths: list[Growth] = []
        self.rereads = False
        self.steers = False
        self.captures_in_look = False
        self.scope_size = _SCOPE + _SAVED_GROUP * len(re.findall(r"\((?!\?)|\(\?P?<\w", source))
        # Until something repeats, each part starts at one position. After that, it starts behind any match
        # of `behind`.
        self.has_repeated = False
        self.behind: str | None = None
        # How many lookarounds so far keep the captures of a loop.
        self.capturing_looks = 0

    def peek(self, verbose: bool) -> re.Match[str] | None:
        if verbose and (space := _SPACE.match(self.source, self.at)):
            self.take(space.end())
        return TOKEN.match(self.source, self.at)

    def take(self, end: int) -> str:
        text = self.source[self.at : end]
        self.pieces[-1] += text
        self.at = end
        return text

    def alternatives(self, verbose: bool) -> _Part:
        """Read up to the end of the group or of the pattern."""
        branches: list[list[_Part]] = [[]]
        while (token := self.peek(verbose)) and token[0] != ")":
            if token[0] == "|":
                self.take(token.end())
                branches.append([])
            elif token["flags"] and token[0].endswith(")"):
                self.take(token.end())
                verbose = _is_verbose(token, verbose)
            else:
                branches[-1].append(self.repeated(token, verbose))
        options = [_sequence(branch) for branch in branches]
        if len(options) == 1:
            return options[0]
        needs = [option.needs for option in options if option.needs]
        either = "|".join(needs) if len(needs) == len(options) else None
        return _joined(options, _BRANCH + max(option.held for option in options), either, False)

    def repeated(self, token: re.Match[str], verbose: bool) -> _Part:
        behind = self.behind
        looks_before = self.capturing_looks
        part = self.atom(token, verbose)
        if self.has_repeated and part.needs:
            self.behind = part.needs
        while (repeat := self.peek(verbose)) and repeat["repeat"]:
            self.take(repeat.end())
            least, most = counts(repeat)
            if part.single:
                part = self.repeat_character(part, least, most, behind)
            else:
                self.rereads |= most > 1 and self.capturing_looks > looks_before
                part = self.repeat_group(part, least, most)
            if len(repeat[0]) > 1 and repeat[0].endswith("+"):
                part = part._replace(held=part.held + self.scope_size)
            if not least:
                part = part._replace(needs=None)
                self.behind = behind
            self.has_repeated |= least < most
        return part

    def repeat_character(self, part: _Part, least: int, most: float, behind: str | None) -> _Part:
        if behind and least < most:
            self.growths.append(Growth(_FAILED_STRETCH, 2, behind))
        if self.has_repeated and least < most:
            self.behind = f"(?:{part.needs})+"
        return _Part(_REPEAT, part.needs)

    def repeat_group(self, part: _Part, least: int, most: float) -> _Part:
        turn = _TURN + part.held
        if most <= 1 or most * turn <= _FIXED:
            return part._replace(held=_TURN + int(most) * turn)
        self.growths.append(Growth(turn, 1, part.needs))
        self.pieces.append("")
        empty_turns = 0 if part.needs else least + 1
        held = _TURN + self.scope_size + empty_turns * turn + _TRIPWIRE
        return part._replace(held=held, loops=True, captures_in_loop=part.captures)

    def atom(self, token: re.Match[str], verbose: bool) -> _Part:
        if token["repeat"]:
            # As in Java. The engine would repeat whatever stands before the flags.
            raise ValueError(f"{token[0]} cannot repeat flags")
        if token[0] == "[":
            return _Part(needs=self.take(class_end(self.source, self.at)), single=True)
        if token[0] in _LOOKS_ON:
            self.pieces[-1] += "(?:"
            self.pieces.append("")
            self.take(token.end())
            self.pieces[-1] += ")"
            return _Part()
        text = self.take(token.end())
        if text.startswith(_STEERING):
            self.steers = True
            return _Part()
        if token["reference"] or text in _STARTS:
            return _Part()
        if text == r"\X":
            return _Part(self.scope_size + _REPEAT, _ANY)
        if text.startswith("("):
            return self.group(token, verbose)
        return _Part(needs=_ANY if text == "." else text, single=True)

    def group(self, opening: re.Match[str], verbose: bool) -> _Part:
        body = self.alternatives(_is_verbose(opening, verbose))
        self.take(self.at + 1)
        if opening["flags"]:
            return body
        if opening[0] == "(?>":
            return body._replace(held=body.held + self.scope_size, single=False)
        if opening[0].endswith(("=", "!")):
            self.rereads |= body.loops and "<" in opening[0]
            self.capturing_looks += body.captures_in_loop
            self.captures_in_look |= body.captures
            return body._replace(held=body.held + self.scope_size, needs=None, single=False)
        return body._replace(held=body.held + _GROUP, single=False, captures=True)


def class_end(source: str, start: int) -> int:
    depth = 0
    for token in _CLASS_TOKEN.finditer(source, start):
        depth += token[0].startswith("[") - (token[0] == "]")
        if not depth:
            return token.end()
    return len(source)


def _sequence(parts: list[_Part]) -> _Part:
    # The shortest is mostly one plain character, which is rarer than a class.
    needs = min((part.needs for part in parts if part.needs), key=len, default=None)
    single = len(parts) == 1 and parts[0].single
    return _joined(parts, sum(part.held for part in parts), needs, single)


def counts(repeat: re.Match[str]) -> tuple[int, float]:
    if repeat["least"] is None:
        sign = repeat[0][0]
        return int(sign == "+"), 1 if sign == "?" else math.inf
    least = int(repeat["least"])
    if not repeat["comma"]:
        return least, least
    return least, int(repeat["most"]) if repeat["most"] else math.inf


def _is_verbose(opening: re.Match[str], before: bool) -> bool:
    return "x" not in (opening["off"] or "") and (before or "x" in (opening["on"] or ""))
