"""Time zones. Their rules come from the `tzdata` package, never from the host's files or settings."""

import re
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from .basics import SECOND, Helper, failure, out_of_range, within

_MOST_OFFSET = 18 * 3600
_OFFSET = re.compile(r"([+-])(?:(\d)|(\d\d)(?:(:?)([0-5]\d)(?:\4([0-5]\d))?)?)", re.ASCII)
_PREFIXED = re.compile(r"(UTC|GMT|UT)([+-].{1,8})?")


class ZoneId(Helper):
    """A zone by its name. `fixed` is its offset in seconds, if that never changes."""

    __slots__ = ("fixed",)

    def __init__(self, name: str, fixed: int | None = None) -> None:
        self.content = name
        self.fixed = fixed

    def _clock_at(self, epoch: int) -> datetime:
        """What a clock in this region shows at these nanoseconds since 1970, to the second."""
        rules, start = _region(self.content)
        try:
            return rules.fromutc(start + timedelta(0, epoch // SECOND))
        except OverflowError:
            raise out_of_range() from None

    def offset_at(self, epoch: int) -> int:
        if self.fixed is not None:
            return self.fixed
        clock: Any = self._clock_at(epoch)
        return _seconds(clock.tzinfo.utcoffset(clock))

    def offsets_for(self, day: date, time: int) -> tuple[int, int]:
        """The offsets before and after a change of the clocks at this local time, mostly the same."""
        if self.fixed is not None:
            return self.fixed, self.fixed
        rules, _ = _region(self.content)
        seconds = time // SECOND
        local = day.year, day.month, day.day, seconds // 3600, seconds // 60 % 60, seconds % 60
        before = rules.utcoffset(datetime(*local))
        after = rules.utcoffset(datetime(*local, fold=1))
        return _seconds(before), _seconds(after)

    def abbreviation_at(self, epoch: int) -> str:
        return self.content if self.fixed is not None else self._clock_at(epoch).tzname() or self.content


class ZoneOffset(ZoneId):
    __slots__ = ()


class ZoneRules(Helper):
    """The content is the ZoneId."""

    __slots__ = ()


def _seconds(offset: timedelta) -> int:
    return offset.days * 86_400 + offset.seconds


@cache
def region_names() -> frozenset[str]:
    from importlib.resources import files

    return frozenset(files("tzdata").joinpath("zones").read_text("ascii").split())


@cache
def _region(name: str) -> tuple[Any, datetime]:
    """Its `ZoneInfo`, and the start of 1970 in the form that `fromutc` takes."""
    from importlib.resources import files
    from zoneinfo import ZoneInfo

    with files("tzdata").joinpath(f"zoneinfo/{name}").open("rb") as file:
        rules = ZoneInfo.from_file(file, name)
    return rules, datetime(1970, 1, 1, tzinfo=rules)


def offset_text(seconds: int) -> str:
    """As +01:00, with seconds only if there are some."""
    minutes, second = divmod(abs(seconds), 60)
    text = f"{'-' if seconds < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{second:02}" if second else text


@lru_cache(maxsize=256)
def offset_of_seconds(seconds: int) -> ZoneOffset:
    within("an offset in seconds", seconds, -_MOST_OFFSET, _MOST_OFFSET)
    return ZoneOffset(offset_text(seconds) if seconds else "Z", seconds)


def offset_of_parts(hours: int, minutes: int = 0) -> ZoneOffset:
    within("minutes", minutes, -59 if hours <= 0 else 0, 59 if hours >= 0 else 0)
    return offset_of_seconds(hours * 3600 + minutes * 60)


@lru_cache(maxsize=256)
def offset_named(text: str) -> ZoneOffset:
    if text == "Z":
        return UTC_OFFSET
    match = _OFFSET.fullmatch(text)
    if match is None:
        raise failure('expects an offset such as "+02:00", but got {}.', text)
    sign, short_hour, hour, _, minute, second = match.groups()
    seconds = int(short_hour or hour) * 3600 + int(minute or 0) * 60 + int(second or 0)
    return offset_of_seconds(-seconds if sign == "-" else seconds)


@lru_cache(maxsize=256)
def zone_named(text: str) -> ZoneId:
    if text == "Z" or text.startswith(("+", "-")):
        return offset_named(text)
    prefixed = _PREFIXED.fullmatch(text)
    if prefixed:
        prefix, written = prefixed.groups()
        offset = offset_named(written or "Z")
        return ZoneId(prefix + offset.content if offset.fixed else prefix, offset.fixed)
    if len(text) > 100 or text not in region_names():
        message = 'knows no time zone {}. Write a name such as "Europe/Paris", or an offset such as "+02:00".'
        raise failure(message, text, java_class="ZoneRulesException")
    return ZoneId(text)


UTC_OFFSET = offset_of_seconds(0)
# The zone of `now`, wherever the program runs.
DEFAULT_ZONE = zone_named("UTC")
