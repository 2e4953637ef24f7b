"""The English names of months and days, as Java's locales spell them. The host's locale plays no part."""

from functools import cache
from typing import NamedTuple

from .basics import Enum, Helper, failure
from .fields import ISO_WEEKS, SUNDAY_WEEKS, Weeks
from .temporals import Cyclic, DayOfWeek, Month


class TextStyle(Enum):
    __slots__ = ()
    NAMES = ["FULL", "FULL_STANDALONE", "SHORT", "SHORT_STANDALONE", "NARROW", "NARROW_STANDALONE"]


class FormatStyle(Enum):
    __slots__ = ()
    NAMES = ["FULL", "LONG", "MEDIUM", "SHORT"]


class Customs(NamedTuple):
    weeks: Weeks
    halves: tuple[str, str]
    # The pattern of each FormatStyle.
    dates: tuple[str, ...]


_AMERICAN = Customs(SUNDAY_WEEKS, ("AM", "PM"), ("EEEE, MMMM d, y", "MMMM d, y", "MMM d, y", "M/d/yy"))
CUSTOMS = {
    "en": _AMERICAN,
    "en_US": _AMERICAN,
    "en_GB": Customs(ISO_WEEKS, ("am", "pm"), ("EEEE, d MMMM y", "d MMMM y", "d MMM y", "dd/MM/y")),
    "": Customs(SUNDAY_WEEKS, ("AM", "PM"), ("y MMMM d, EEEE", "y MMMM d", "y MMM d", "y-MM-dd")),
}
DEFAULT_LOCALE = "en_US"


class Locale(Helper):
    """The content is a key of `CUSTOMS`."""

    __slots__ = ()


def locale_named(*parts: str) -> Locale:
    tag = "_".join(part[:20] for part in parts).replace("-", "_")
    if tag not in CUSTOMS:
        raise failure(
            "has only English: en, en-US and en-GB. For {}, look names up in a map of your own.", tag
        )
    return Locale(tag)


@cache
def names_of(kind: type[Cyclic], style: str, locale: str) -> list[str]:
    """The names of the months or the days of the week, in the style FULL, SHORT or NARROW."""
    full = [name.title() for name in kind.NAMES]
    if style == "NARROW" and kind is Month and not locale:
        return [str(number) for number in range(1, 13)]
    if style == "NARROW":
        return [name[0] for name in full]
    if style == "FULL" and locale:  # the root locale has only the short names
        return full
    short = [name[:3] for name in full]
    if kind is Month and locale == "en_GB":
        short[8] = "Sept"
    return short


def display_name(value: Month | DayOfWeek, style: TextStyle, locale: Locale) -> str:
    return names_of(type(value), style.name.removesuffix("_STANDALONE"), locale.content)[value.content]
