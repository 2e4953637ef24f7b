"""The small forms that events and records share: identifiers, digests and UTC timestamps."""

import re
from datetime import datetime, timedelta
from typing import Any, TypeGuard

_LEAP_YEAR = r"\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00"
_MONTH_DAY = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
# The calendar is in the pattern because every event of every run passes through it.
match_timestamp = re.compile(
    rf"(?!0000)(?:\d{{4}}-(?:{_MONTH_DAY})|(?:{_LEAP_YEAR})-02-29)"
    r"T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:[.,]\d+)?(?:Z|\+00(?::?00)?)",
    re.ASCII,
).fullmatch
_MILLISECOND = timedelta(milliseconds=1)
_match_digest = re.compile("(sha256:)?[0-9a-f]{64}").fullmatch


def is_text(value: Any, max_bytes: int = 256) -> TypeGuard[str]:
    """Whether `value` is a non-empty string of at most so many UTF-8 bytes; by default, an identifier."""
    try:
        return type(value) is str and 0 < len(value.encode()) <= max_bytes
    except UnicodeEncodeError:
        return False


def text_or_none(value: Any) -> str | None:
    """Readers admit any value under most keys of an event's data."""
    return value if type(value) is str else None


def text_at(value: Any, *path: str) -> str | None:
    for key in path:
        value = value.get(key) if type(value) is dict else None
    return text_or_none(value)


def is_digest(value: Any, *, prefixed: bool) -> bool:
    return type(value) is str and len(value) == (71 if prefixed else 64) and _match_digest(value) is not None


def is_timestamp(value: Any) -> TypeGuard[str]:
    return type(value) is str and match_timestamp(value) is not None


def instant(timestamp: str) -> str:
    """One spelling for each moment, which sorts in time order whatever the precision."""
    moment = timestamp.partition("+")[0].removesuffix("Z")
    return f"{moment[:19]}.{moment[20:].rstrip('0')}"


def duration_ms(start: str, stop: str) -> int:
    return max(0, (datetime.fromisoformat(stop) - datetime.fromisoformat(start)) // _MILLISECOND)
