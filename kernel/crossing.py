"""Values as they cross between Lisp, the host and the evidence: always a bounded copy."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ptclisp.codec import JsonError, decode, encode
from ptclisp.convert import detach, to_json
from ptclisp.engine import from_python, keyword, show
from ptclisp.errors import LispError

from .nesting import MAX_DEPTH as MAX_DEPTH
from .nesting import is_too_deep as is_too_deep

MAX_MESSAGE_BYTES = 4_096
MAX_PRINTS = 128
MAX_PRINT_BYTES = 65_536

_WORDS = frozenset({"status", "kind", "reason", "outcome", "continuation_effect", "mutation_state"})


class RestoredInput(dict[str, Any]):
    """An input that a journal kept. Its values are Lisp's already, and no longer the host's."""


class EncodedJson(NamedTuple):
    data: Any
    text: bytes


def lisp_to_json(
    value: Any, max_bytes: int, snake_keys: bool = False, nan_as_null: bool = False
) -> EncodedJson:
    """JSON data and its bytes. Raises LispError with reason `size_exceeded` or `not_json`."""
    data = to_json(value, max_bytes, snake_keys, nan_as_null=nan_as_null)
    try:
        encoded = encode(data)
    except JsonError as error:
        raise LispError("not_json", f"The value is {error}.") from None
    return EncodedJson(data, _within(encoded, max_bytes))


def host_to_json(value: Any, max_bytes: int, nan_as_null: bool) -> tuple[Any, bytes, Any]:
    """As `lisp_to_json`, for what a host function returned. Last is its Lisp value, unless it was JSON."""
    try:
        encoded = _within(encode(value), max_bytes)
    except JsonError:  # dataclasses, dates and the like take the long way
        original = from_python(value, is_result=True)
        data, encoded = lisp_to_json(original, max_bytes, nan_as_null=nan_as_null)
        return data, encoded, original
    return value if type(value) is str else decode(encoded), encoded, None


def with_member(encoded: bytes, name: str, value: bytes) -> bytes:
    """An encoded object, which is not empty, with a last member whose value is encoded already."""
    return b'%b,"%b":%b}' % (encoded[:-1], name.encode(), value)


def lisp_to_lisp(value: Any, max_bytes: int) -> Any:
    """The value for another environment, where it must bring no code. Raises `size_exceeded`."""
    try:
        lisp_to_json(value, max_bytes)
    except LispError as error:
        if error.reason != "not_json":
            raise
        value = detach(value, 64 * max_bytes)
        _within(show(value, limit=max_bytes + 64).encode(errors="replace"), max_bytes)
        return value
    return detach(value)


def keywords(fields: Mapping[str, Any]) -> dict[Any, Any]:
    """An envelope or outcome as Lisp sees it: the keys and the closed words are keywords."""
    return {
        keyword(key): keyword(value) if key in _WORDS and type(value) is str else value
        for key, value in fields.items()
    }


def bounded_prints(prints: Iterable[str], truncated: bool) -> tuple[list[str], bool]:
    """The lines that fit the ceilings on reported output, and whether any were lost."""
    kept: list[str] = []
    room = MAX_PRINT_BYTES - 1
    for line in prints:
        line, cut = clip(line, MAX_PRINT_BYTES)
        room -= len(encode(line)) + 1
        if cut or room < 0 or len(kept) == MAX_PRINTS:
            return kept, True
        kept.append(line)
    return kept, truncated


def clip(text: str, max_bytes: int) -> tuple[str, bool]:
    """Valid UTF-8 of at most this size, and whether that is less than the whole."""
    data = text[: max_bytes + 1].encode(errors="replace")
    return data[:max_bytes].decode(errors="ignore"), len(data) > max_bytes


def _within(encoded: bytes, max_bytes: int) -> bytes:
    if len(encoded) > max_bytes:
        raise LispError("size_exceeded", f"A value takes more than {max_bytes:,} bytes when written out.")
    return encoded
