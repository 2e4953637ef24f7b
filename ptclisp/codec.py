"""Deterministic JSON: one spelling for each value, and a strict reader.

orjson does the bulk of the work. It spells floats and escapes its own way, writes NaN as null, reads
large integers as floats and keeps the last of two equal keys, so each function takes a slower, exact
path when one of those could apply.
"""

import json
import math
import re
from typing import Any

import orjson

from .errors import PtcError

_OPTIONS = (
    orjson.OPT_SORT_KEYS
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
    | orjson.OPT_PASSTHROUGH_SUBCLASS
)
_MAYBE_FLOAT = re.compile(rb"[:,\[]-?\d+[.e]")
_FLOATLESS = frozenset({str, int, bool, type(None)})
_ESCAPE = re.compile(rb"\\(?:\\|u00(?P<digits>..))")


class JsonError(PtcError, ValueError):
    """A value that JSON cannot hold, or text that is not strict JSON."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message if line is None else f"{message} at line {line}, column {column}")
        self.message = message
        self.line = line
        self.column = column


def encode(value: Any, *, sort_keys: bool = True) -> bytes:
    """The deterministic bytes of plain JSON data. Without `sort_keys`, objects keep their own order."""
    options = _OPTIONS if sort_keys else _OPTIONS ^ orjson.OPT_SORT_KEYS
    try:
        out = orjson.dumps(value, option=options)
        exact = not _may_hold_float(value, out)
    except TypeError:
        out = b""
        exact = False
    if not exact:
        try:
            out = orjson.dumps(_with_exact_numbers(value), option=options)
        except (TypeError, ValueError, RecursionError) as error:
            raise JsonError(f"not JSON data: {error}") from None
    if b"\\u00" in out:
        out = _ESCAPE.sub(_in_capitals, out)
    return out


def _in_capitals(escape: re.Match[bytes]) -> bytes:
    """An escaped backslash is matched too, and kept, so that what follows it is not taken for an escape."""
    digits = escape["digits"]
    return b"\\u00" + digits.upper() if digits else escape.group()


def decode(data: bytes | str) -> Any:
    """Read strict JSON: UTF-8, unique keys, finite numbers, integers of any size."""
    try:
        value = orjson.loads(data)
        # Text that survives a round trip has lost no key and no digit.
        if orjson.dumps(value) == data:
            return value
    except (TypeError, ValueError):
        pass
    try:
        text = data if isinstance(data, str) else data.decode()
        value = _STRICT.decode(text)
        if "\\ud" in text or "\\uD" in text or not text.isascii():
            json.dumps(value, ensure_ascii=False).encode()  # refuses lone surrogates
    except json.JSONDecodeError as error:
        raise JsonError(error.msg.removesuffix(" at").lower(), error.lineno, error.colno) from None
    except UnicodeError:
        raise JsonError("the text is not valid UTF-8") from None
    except RecursionError:
        raise JsonError("the value is nested too deeply") from None
    except JsonError:
        raise
    except ValueError:
        raise JsonError("an integer has too many digits") from None
    return value


def float_parts(number: float) -> tuple[str, int]:
    """The shortest digits that read back as `abs(number)`, and the power of ten of the first."""
    mantissa, _, exponent = repr(abs(number)).partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    return digits.rstrip("0") or "0", int(exponent or 0) + len(digits) - len(fraction) - 1 if digits else 0


def _float_text(number: float) -> str:
    if not math.isfinite(number):
        raise ValueError("NaN and infinities have no JSON form")
    digits, power = float_parts(number)
    text = f"{digits[0]}.{digits[1:] or 0}e{power}"
    if abs(number) < 2**53:
        if power < 0:
            plain = "0." + "0" * (-power - 1) + digits
        else:
            plain = f"{digits[: power + 1].ljust(power + 1, '0')}.{digits[power + 1 :] or 0}"
        text = min(plain, text, key=len)
    return "-" + text if math.copysign(1, number) < 0 else text


def _may_hold_float(value: Any, out: bytes) -> bool:
    """Look at the items where they are few and the text is long, as with a prompt; else at the text."""
    if type(value) is dict and _FLOATLESS.issuperset(map(type, value.values())):
        return False
    pending = [value]
    most = len(out) // 200
    for item in pending:
        kind = type(item)
        if kind is float:
            return True
        if kind is dict or kind is list or kind is tuple:
            if len(pending) + len(item) > most:
                return bool(_MAYBE_FLOAT.search(out)) or (b"null" in out and orjson.loads(out) != value)
            pending += item.values() if kind is dict else item
    return False


def _with_exact_numbers(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _with_exact_numbers(item) for key, item in value.items()}
    if kind is list or kind is tuple:
        return [_with_exact_numbers(item) for item in value]
    if kind is float:
        return orjson.Fragment(_float_text(value))
    if kind is int and not -(2**63) <= value < 2**63:
        return orjson.Fragment(str(value))
    return value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        repeated = next(key for key, _ in pairs if key in seen or seen.add(key))
        raise JsonError(f"the key {json.dumps(repeated[:80])} appears twice")
    return result


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise JsonError(f"{text[:40]} is not a finite number")
    return number


_STRICT = json.JSONDecoder(object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite)
