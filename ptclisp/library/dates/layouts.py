"""A DateTimeFormatter's pattern, compiled: to functions that write a value, and a regex that reads one."""

import datetime
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from ...errors import LispError
from .basics import SECOND, TWO_DIGITS, failure, make_time, nanos_of_fraction
from .fields import FIELDS, DateField, week_fields
from .locales import CUSTOMS, names_of
from .temporals import DayOfWeek, Month, Temporal
from .zones import ZoneId, ZoneOffset, offset_named, offset_text, zone_named

MAX_PATTERN = 200
# A name in braces is for the ISO formatters alone: Java reserves braces, so no program's pattern has them.
_TOKEN = re.compile(r"'((?:[^']|'')*)'|(([A-Za-z])\3*)|\{(\w+)\}|(.)", re.DOTALL)
# Quicker than `int`.
_read_two_digits = {text: number for number, text in enumerate(TWO_DIGITS)}.__getitem__
# The fields of most patterns, with the code that stands for each where a pattern lacks it.
_PLAIN_DATE = {"YEAR": "2024", "MONTH_OF_YEAR": "1", "DAY_OF_MONTH": "1"}
_PLAIN_TIME = {"HOUR_OF_DAY": "0", "MINUTE_OF_HOUR": "0", "SECOND_OF_MINUTE": "0", "NANO_OF_SECOND": "0"}
_PLAIN_FIELDS = {**_PLAIN_DATE, **_PLAIN_TIME, "offset": "None"}


class Piece(NamedTuple):
    """A stretch of a pattern. Reading gives `field` the value that `read` makes of what `regex` matched."""

    write: Callable[[Any], str]
    regex: str
    part: str = ""
    field: str = ""
    read: Callable[[str], Any] = int
    # For a number: the least and most digits.
    digits: tuple[int, int] | None = None


class Section(NamedTuple):
    """A stretch in square brackets, which is written if the value has its parts, and read if it is there."""

    pieces: list["Piece | Section"]


def _bad_pattern(problem: str, *values: str) -> LispError:
    return failure(f"cannot use this pattern: {problem}.", *values, java_class="IllegalArgumentException")


def _literal(text: str) -> Piece:
    return Piece(lambda value: text, re.escape(text))


def _number(name: str, field: DateField, least: int, most: int) -> Piece:
    read = field.read
    if least == most == 2:
        return Piece(lambda value: TWO_DIGITS[read(value)], "", field.part, name, _read_two_digits, (2, 2))
    return Piece(lambda value: str(read(value)).zfill(least), "", field.part, name, int, (least, most))


def _year(name: str, field: DateField, count: int) -> Piece:
    if count != 2:
        # From four letters on, Java wants a sign before any more digits than letters.
        return _number(name, field, count, count if count > 3 else 19)
    read = field.read
    return Piece(
        lambda value: TWO_DIGITS[read(value) % 100],
        "",
        field.part,
        name,
        lambda text: 2000 + int(text),
        (2, 2),
    )


def _word(name: str, words: Sequence[str], first: int = 1) -> Piece:
    field = FIELDS[name]
    read = field.read
    numbers = {word.lower(): number for number, word in enumerate(words, first)}
    regex = "|".join(sorted(words, key=len, reverse=True))
    return Piece(
        lambda value: words[read(value) - first], regex, field.part, name, lambda text: numbers[text.lower()]
    )


def _fraction(count: int) -> Piece:
    def write(value: Temporal) -> str:
        return f"{value.time % SECOND:09}"[:count]

    return Piece(write, "", "fraction", "NANO_OF_SECOND", nanos_of_fraction, (count, count))


def _offset(count: int, zero: str | None) -> Piece:
    """As Java's X, with this text for no offset."""
    colon = ":" if count in (3, 5) else ""

    def write(value: Temporal) -> str:
        if zero and not value.offset:
            return zero
        text = offset_text(value.offset)[: None if count > 3 else 6]
        return (text.removesuffix(":00") if count == 1 else text).replace(":", colon)

    minutes = r"(?:\d\d)?" if count == 1 else rf"{colon}\d\d"
    seconds = rf"(?:{colon}\d\d)?" if count > 3 else ""
    regex = rf"[+-]\d\d{minutes}{seconds}" + (f"|{zero}" if zero else "")
    return Piece(write, regex, "offset", "offset", _read_offset)


@lru_cache(maxsize=256)
def _read_offset(text: str) -> ZoneOffset:
    return offset_named(text.upper().removeprefix("GMT") or "Z")


def _gmt_offset(is_full: bool) -> Piece:
    def write(value: Temporal) -> str:
        text = offset_text(value.offset) if value.offset else ""
        return "GMT" + (text if is_full else re.sub(r"(?<=[+-])0|:00$", "", text))

    def read(text: str) -> ZoneOffset:
        return _read_offset(re.sub(r"(?<=[+-])(?=\d:)", "0", text))

    return Piece(write, r"GMT(?:[+-]\d\d?(?::\d\d){0,2})?", "offset", "offset", read)


# The zone that each of the common abbreviations is read as.
_ABBREVIATED = {
    abbreviation: zone
    for zone, abbreviations in {
        "America/New_York": ("EST", "EDT"),
        "America/Chicago": ("CST", "CDT"),
        "America/Denver": ("MST", "MDT"),
        "America/Los_Angeles": ("PST", "PDT"),
        "Europe/Paris": ("CET", "CEST"),
        "Asia/Tokyo": ("JST",),
    }.items()
    for abbreviation in abbreviations
}
_ZONE = r"[+-]\d\d:\d\d|(?:UTC|GMT|UT)[+-]\d\d:\d\d|[A-Za-z][\w/+-]{0,40}"
_ZONE_ID = Piece(lambda value: value.zone.content, _ZONE, "zone", "zone", zone_named)


def _read_zone_name(text: str) -> ZoneId:
    return zone_named(_ABBREVIATED.get(text, text))


_ZONE_NAME = Piece(
    lambda value: value.zone.abbreviation_at(value.epoch), _ZONE, "zone", "zone", _read_zone_name
)
_ISO_PIECES = {
    "fraction": Piece(
        lambda value: f".{value.time % SECOND:09}".rstrip("0").rstrip("."),
        r"\.\d{0,9}",
        "fraction",
        "NANO_OF_SECOND",
        lambda text: nanos_of_fraction(text[1:]),
    ),
    "offset": _offset(5, "Z")._replace(regex=r"Z|[+-]\d\d(?::\d\d){0,2}"),
    "region": Piece(
        lambda value: "" if type(value.zone) is ZoneOffset else f"[{value.zone}]",
        rf"\[(?:{_ZONE})\]",
        "zone",
        "zone",
        lambda text: zone_named(text[1:-1]),
    ),
    "gmt": _offset(2, "GMT"),
}
_NUMBERS = {
    "M": "MONTH_OF_YEAR",
    "L": "MONTH_OF_YEAR",
    "d": "DAY_OF_MONTH",
    "Q": "QUARTER_OF_YEAR",
    "q": "QUARTER_OF_YEAR",
    "H": "HOUR_OF_DAY",
    "k": "CLOCK_HOUR_OF_DAY",
    "K": "HOUR_OF_AMPM",
    "h": "CLOCK_HOUR_OF_AMPM",
    "m": "MINUTE_OF_HOUR",
    "s": "SECOND_OF_MINUTE",
}
_WEEK_NUMBERS = {"w": "WEEK_OF_WEEK_BASED_YEAR", "W": "WEEK_OF_MONTH", "e": "DAY_OF_WEEK", "c": "DAY_OF_WEEK"}
_STYLES = {4: "FULL", 5: "NARROW"}
_QUARTERS = {
    3: ["Q1", "Q2", "Q3", "Q4"],
    4: ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"],
}


def _lettered(letters: str, locale: str) -> Piece:
    letter = letters[0]
    count = len(letters)
    customs = CUSTOMS[locale]
    weekly = week_fields(customs.weeks)
    if letter in _NUMBERS and count <= 2:
        return _number(_NUMBERS[letter], FIELDS[_NUMBERS[letter]], count, 2 if count == 2 else 19)
    if letter in _WEEK_NUMBERS and count <= 2:
        return _number(letter.replace("c", "e"), weekly[_WEEK_NUMBERS[letter]], count, 2)
    if letter in "yu":
        name = "YEAR" if letter == "u" else "YEAR_OF_ERA"
        return _year(name, FIELDS[name], count)
    if letter == "Y":
        return _year("Y", weekly["WEEK_BASED_YEAR"], count)
    if letter == "D" and count <= 3:
        return _number("DAY_OF_YEAR", FIELDS["DAY_OF_YEAR"], count, 3)
    if letter in "ML" and count <= 5:
        return _word("MONTH_OF_YEAR", names_of(Month, _STYLES.get(count, "SHORT"), locale))
    if letter in "Eec" and count <= 5:
        return _word("DAY_OF_WEEK", names_of(DayOfWeek, _STYLES.get(count, "SHORT"), locale))
    if letter in "Qq" and count in _QUARTERS:
        return _word("QUARTER_OF_YEAR", _QUARTERS[count if locale else 3])
    if letters == "a":
        return _word("AMPM_OF_DAY", customs.halves, first=0)
    if letter == "S" and count <= 9:
        return _fraction(count)
    if letter == "n":
        return _number("NANO_OF_SECOND", FIELDS["NANO_OF_SECOND"], count, 19)
    if letter in "Xx" and count <= 5:
        return _offset(count, "Z" if letter == "X" else None)
    if letters in ("O", "OOOO", "ZZZZ"):
        return _gmt_offset(count == 4)
    if letter == "Z" and count <= 5:
        return _offset(5, "Z") if count == 5 else _offset(2, None)
    if letters == "VV":
        return _ZONE_ID
    if letter == "z" and count <= 3:
        return _ZONE_NAME
    raise _bad_pattern("{} stands for no field. Put plain letters in single quotes, as in 'T'", letters)


def _pieces(pattern: str, locale: str, is_iso: bool) -> list[Piece | Section]:
    whole: list[Piece | Section] = []
    opened = [whole]
    for token in _TOKEN.finditer(pattern):
        quoted, letters, _, name, other = token.groups()
        pieces = opened[-1]
        if quoted is not None:
            pieces.append(_literal(quoted.replace("''", "'") or "'"))
        elif letters:
            pieces.append(_lettered(letters, locale))
        elif name and is_iso:
            pieces.append(_ISO_PIECES[name])
        elif other == "[" and len(opened) < 10:
            opened.append([])
            pieces.append(Section(opened[-1]))
        elif other == "]" and len(opened) > 1:
            opened.pop()
        elif name or other in "[]{}#'":
            raise _bad_pattern("{} is out of place. Put plain text in single quotes", token[0])
        else:
            pieces.append(_literal(other))
    return whole


def _needs(pieces: list[Piece | Section]) -> frozenset[str]:
    return frozenset(piece.part for piece in pieces if isinstance(piece, Piece) and piece.part)


def _writer(pieces: list[Piece | Section]) -> Callable[[Temporal], str]:
    """Plain text is written with the piece that follows it, which saves it a call."""
    steps: list[tuple[str, Callable[[Temporal], str]]] = []
    plain = ""
    for piece in pieces:
        if isinstance(piece, Piece) and not piece.field:
            plain += piece.write(None)
        else:
            steps.append((plain, piece.write if isinstance(piece, Piece) else _optional(piece)))
            plain = ""

    def write(value: Temporal) -> str:
        text = ""
        for before, write_piece in steps:
            text = f"{text}{before}{write_piece(value)}"
        return text + plain

    return write


def _optional(section: Section) -> Callable[[Temporal], str]:
    needs = _needs(section.pieces)
    write = _writer(section.pieces)
    return lambda value: write(value) if needs <= value.parts else ""


def _digits_after(pieces: list[Piece | Section]) -> int:
    """The digits of the numbers of fixed width that come first."""
    total = 0
    for piece in pieces:
        if isinstance(piece, Section) or piece.digits is None:
            break
        least, most = piece.digits
        if least != most:
            break
        total += least
    return total


def _regex(pieces: list[Piece | Section], captured: list[Piece]) -> str:
    """Like Java's parser, it never goes back into a piece, so it takes time in proportion to the pattern."""
    regex = ""
    for position, piece in enumerate(pieces):
        if isinstance(piece, Section):
            regex += f"(?>{_regex(piece.pieces, captured)}|)"
        elif not piece.field:
            regex += piece.regex
        else:
            captured.append(piece)
            body = piece.regex
            if piece.digits:
                least, most = piece.digits
                body = rf"\d{{{least},{max(least, most)}}}"
                if least != most:  # as in Hmm, where the hour leaves two digits for the minute
                    body += rf"(?=\d{{{_digits_after(pieces[position + 1 :])}}})"
            regex += f"((?>{body}))"
    return regex


class Reader:
    """For each of `fields`, `regex` has a group, and `reads` has the function that takes its text."""

    def __init__(self, pieces: list[Piece | Section], flags: int) -> None:
        captured: list[Piece] = []
        self.regex = re.compile(_regex(pieces, captured), flags)
        self.fields = [piece.field for piece in captured]
        self.reads = [piece.read for piece in captured]
        names = ["YEAR" if name == "YEAR_OF_ERA" else name for name in self.fields]
        is_plain = (
            len(set(names)) == len(names)
            and _PLAIN_FIELDS.keys() >= set(names)
            and not any(isinstance(piece, Section) for piece in pieces)
        )
        # The fields of a pattern that has only plain ones, each exactly once. Any other has none here.
        self.plain_fields = frozenset(names if is_plain else ())
        self.read_plain: Any = _plain_reader(names, self.reads) if is_plain else None


def _plain_reader(names: list[str], reads: list[Callable[[str], Any]]) -> Callable[[re.Match[str]], Any]:
    """Gives a match's date, time and offset. Written out, it takes half the time of a loop over fields."""
    code = _PLAIN_FIELDS | {name: f"read{index}(match[{index + 1}])" for index, name in enumerate(names)}
    date = f"date({', '.join(map(code.__getitem__, _PLAIN_DATE))})"
    time = f"make_time({', '.join(map(code.__getitem__, _PLAIN_TIME))})"
    if _PLAIN_TIME.keys().isdisjoint(names):
        time = "0"
    scope: dict[str, Any] = {f"read{index}": read for index, read in enumerate(reads)}
    scope.update(date=datetime.date, make_time=make_time)
    return eval(f"lambda match: ({date}, {time}, {code['offset']})", scope)


class Layout:
    def __init__(self, pattern: str, locale: str, is_iso: bool, ignores_case: bool) -> None:
        self._pieces = _pieces(pattern, locale, is_iso)
        self._flags = re.ASCII | re.IGNORECASE if ignores_case else re.ASCII
        self.needs = _needs(self._pieces)
        self.write = _writer(self._pieces)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self._pieces, self._flags)


@lru_cache(maxsize=256)
def layout_of(pattern: str, locale: str, is_iso: bool, ignores_case: bool) -> Layout:
    if len(pattern) > MAX_PATTERN:
        raise _bad_pattern(f"it has over {MAX_PATTERN} characters")
    return Layout(pattern, locale, is_iso, ignores_case)
