"""JSON"""

import json
import math
from decimal import Decimal

import orjson

from ..convert import to_json
from ..errors import LispError, wrong
from ..runtime.budgets import Runtime
from ..values import decimals
from ..values.types import Value, keyword
from .declare import BUILTINS, Text, builtin
from .text import split_on
from .trees import keywordized

_KEY_FN = keyword("key-fn")
_MODEST = 50_000
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_LONG_INTEGER = b"0" * 19


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


@builtin("json/parse-string json/read-str")
def parse_string(rt: Runtime, s: Value, keywords: Value = False) -> Value:
    """The value that JSON text holds, or nil if it is not JSON. Keys are strings, unless keywords is true or
    `:key-fn keyword` follows.
    (json/parse-string "{\\"a\\": [1, null]}") ; => {"a" [1 nil]}
    """
    if type(s) is not str:
        return None
    if len(s) < 200:
        rt.charge(len(s) >> 1)
    else:
        rt.reserve(2 * len(s) + 48 * s.count(",") + 80 * s.count("[") + 200 * s.count("{"))
    try:
        value = _decoded(s)
    except (ValueError, RecursionError):
        return None
    return value if keywords is False or keywords is None else keywordized(rt, value, 0)


def _decoded(text: str) -> Value:
    """orjson takes a large buffer up front and reads long integers as floats, so it gets only some texts."""
    if len(text) < _MODEST and _LONG_INTEGER not in text.encode("ascii", "ignore").translate(
        _DIGITS_AS_ZEROS
    ):
        try:
            return orjson.loads(text)
        except ValueError:  # it may only be nested deeply
            pass
    value = _DECODER.decode(text)
    if "\\ud" in text or "\\uD" in text:
        json.dumps(value, ensure_ascii=False).encode()  # refuses half a surrogate pair
    return value


@builtin("json/parse-string")
def parse_with_option(rt: Runtime, s: Value, option: Value, key_fn: Value) -> Value:
    if option is not _KEY_FN or key_fn is not BUILTINS["keyword"]:
        raise wrong(":key-fn keyword, its only option", [option, key_fn])
    return parse_string(rt, s, True)


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


@builtin("json/parse-lines")
def parse_lines(rt: Runtime, s: Text) -> Value:
    """`json/parse-string` of each line that is not blank.
    (json/parse-lines "1\\n\\n[2]") ; => [1 [2]]
    """
    values = []
    for line in rt.pace(split_on(rt, s, "\n", 0), 8):
        if line.strip():
            values.append(parse_string(rt, line))
    return values


@builtin("json/generate-string json/write-str")
def generate_string(rt: Runtime, value: Value) -> str:
    """JSON text, with keys in order. Keywords may be keys but not values: use `name` on those.
    (json/generate-string {:a [1 nil]}) ; => "{\\"a\\":[1,null]}"
    """
    try:
        # A copy and its text both take several times the size that this limit counts.
        data = to_json(value, rt.limits.memory_bytes // 16, keywords=False, keep_decimals=True, rt=rt)
    except LispError as error:
        error.reason = {"not_json": "type_error", "size_exceeded": "memory_exceeded"}.get(
            error.reason, error.reason
        )
        error.first_reason = error.reason
        raise error.reword(before="json/generate-string: ") from None
    try:
        text = _ENCODER.encode(data)
    except TypeError:  # Python's encoder has no way to write a decimal's own digits
        text = _with_decimals(rt, data)
    rt.reserve_text(len(text), [text])
    return text


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


def _with_decimals(rt: Runtime, data: Value) -> str:
    rt.charge(4)
    if type(data) is Decimal:
        return decimals.text_of(data)
    if type(data) is list:
        items = [_with_decimals(rt, item) for item in data]
        return f"[{','.join(items)}]"
    if type(data) is dict:
        entries = [f"{_ENCODER.encode(key)}:{_with_decimals(rt, item)}" for key, item in data.items()]
        return f"{{{','.join(entries)}}}"
    return _ENCODER.encode(data)
