"""The format of a run's file: its vocabulary, and events to and from lines. Nothing here touches a file."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Any

from .errors import TelemetryError

Json = dict[str, Any]

SCHEMA = 1
STARTED = "run_started"
NOTE = "run_note"
FINISHED = "run_finished"
ENDINGS = ("completed", "failed", "aborted")
STATUSES = (*ENDINGS, "interrupted")
OUTCOMES = ("landed", "no-change", "killed", "blocked", "refused", "crashed")
CAPTURES = ("contemporaneous", "reconstructed")
MODEL_SOURCES = ("declared-by-operator", "declared-by-agent", "provider-api", "env")

UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
is_run_id = re.compile(UUID).fullmatch

# JSON allows these raw, but `str.splitlines` and some editors end a line at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_SURROGATE = "[\ud800-\udfff]"


def checked_run_id(text: str) -> str:
    """The id in lowercase. It becomes a file's name, so nothing but a UUID passes."""
    run_id = str(text).strip().lower()
    if not is_run_id(run_id):
        raise TelemetryError("invalid_run_id", f"{text!r} is not a run id. Give the UUID that start printed.")
    return run_id


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def moment(text: str | None) -> datetime | None:
    """The instant in UTC, or None if the text does not state one."""
    try:
        parsed = datetime.fromisoformat(text or "")
        return parsed.astimezone(UTC) if parsed.tzinfo else None
    except (ValueError, OverflowError):
        return None


def known(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, "", [], {})}


def encode_event(kind: str, run_id: str, fields: Json) -> bytes:
    """One line. What is unknown is left out."""
    event = {"schema": SCHEMA, "kind": kind, "run_id": run_id, "at": now(), **known(fields)}
    text = json.dumps(event, ensure_ascii=False, sort_keys=True, allow_nan=False)
    return (text if text.isascii() else _unicode(text).translate(_LINE_BREAKS)).encode() + b"\n"


def decode_events(content: bytes) -> tuple[list[Json], list[int]]:
    """The events of a file, and the numbers of the lines that hold no JSON object."""
    events = []
    corrupt = []
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1):
        line = line.strip()
        if not line or line.startswith(b"#"):
            continue
        try:
            event = _decode(line.decode())
            if b"\\ud" in line or b"\\uD" in line:
                event = _decode(_unicode(json.dumps(event, ensure_ascii=False)))
        except (ValueError, RecursionError):
            event = None
        if type(event) is dict:
            events.append(event)
        else:
            corrupt.append(number)
    return events, corrupt


def _unicode(text: str) -> str:
    """Arguments and file names that are not UTF-8 arrive as lone surrogates, which no reader could encode."""
    return re.sub(_SURROGATE, "\ufffd", text)


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(text)
    return number


_decode = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).decode
