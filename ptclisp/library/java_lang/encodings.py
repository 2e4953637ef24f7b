"""Bytes, Base64 and URL encoding. An array of bytes is a vector of integers from -128 to 127."""

import base64
import contextlib
import re
from typing import NamedTuple

from ...errors import wrong
from ...runtime.budgets import Runtime
from ...values.access import items_of
from ...values.types import VECTORS, Opaque, Value
from ..classes import TYPES, JavaClass
from ..java import STRING, unreadable

TYPES["bytes"] = VECTORS

_CHARSETS = {
    "UTF-8": "utf-8",
    "UTF8": "utf-8",
    "US-ASCII": "ascii",
    "ASCII": "ascii",
    "ISO-8859-1": "latin-1",
    "UTF-16BE": "utf-16-be",
    "UTF-16LE": "utf-16-le",
}
# One object for each value, since Python shares only a few negative integers.
_SIGNED = [*range(128), *range(-128, 0)]
_BAD_ESCAPE = re.compile("%(?![0-9a-fA-F]{2})")
# The turn that reads a text covers this many characters.
_SHORT_TEXT = 40


def _codec(charset: str) -> str:
    codec = _CHARSETS.get(charset[:20].upper())
    if codec is None:
        raise wrong('a charset such as "UTF-8" or "ISO-8859-1"', charset, "java_domain_error")
    return codec


def _encoded(rt: Runtime, text: str, charset: str = "UTF-8") -> bytes:
    rt.reserve(4 * len(text))
    return text.encode(_codec(charset), "replace")


def _vector(rt: Runtime, data: bytes) -> list[int]:
    rt.reserve(8 * len(data))
    return list(map(_SIGNED.__getitem__, data))


def _bytes(rt: Runtime, vector: Value) -> bytes:
    data = bytearray()
    for number in rt.pace(items_of(rt, vector)):
        if type(number) is not int or not -128 <= number < 256:
            raise wrong("bytes, as .getBytes gives", number, "java_type_error")
        data.append(number & 255)
    return bytes(data)


def _get_bytes(rt: Runtime, text: str, charset: str = "UTF-8") -> list[int]:
    return _vector(rt, _encoded(rt, text, charset))


def _decoded(rt: Runtime, vector: Value, charset: str = "UTF-8") -> str:
    return _bytes(rt, vector).decode(_codec(charset), "replace")


STRING.add_statics({"new(bytes)": _decoded, "new(bytes, String)": _decoded})
STRING.add_methods({"getBytes()": _get_bytes, "getBytes(String)": _get_bytes})

CHARSETS = JavaClass(
    "StandardCharsets",
    [],
    """The names of charsets. An array of bytes is a vector.
    (.getBytes "é" StandardCharsets/UTF_8) ; => [-61 -87]""",
)
CHARSETS.constants.update({name.replace("-", "_"): name for name in _CHARSETS if "-" in name})

CHARSET = JavaClass("Charset", [], 'A charset is its name.\n(Charset/forName "UTF-8") ; => "UTF-8"')
CHARSET.add_statics({"forName(String)": lambda name: name})


class _Alphabet(NamedTuple):
    # The two digits that follow the letters and numbers.
    last_digits: bytes
    is_padded: bool = True


class Base64(Opaque):
    """An encoder or decoder. Its content is an `_Alphabet`."""

    __slots__ = ()
    kind = "java_object"

    def __str__(self) -> str:
        return "java.util.Base64"


def _to_base64(rt: Runtime, coder: Base64, vector: Value) -> bytes:
    digits = base64.b64encode(_bytes(rt, vector), coder.content.last_digits)
    return digits if coder.content.is_padded else digits.rstrip(b"=")


def _from_base64(rt: Runtime, coder: Base64, source: Value) -> list[int]:
    digits = _encoded(rt, source) if type(source) is str else _bytes(rt, source)
    last_digits = coder.content.last_digits
    # Java takes text with no padding, and Python does not.
    padding = b"" if digits.endswith(b"=") else b"=" * (-len(digits) % 4)
    # Python would take the usual two digits in any alphabet.
    if not any(digit in digits for digit in b"+/" if digit not in last_digits):
        with contextlib.suppress(ValueError):
            return _vector(rt, base64.b64decode(digits + padding, last_digits, validate=True))
    raise unreadable(source, "Base64")


BASE64 = JavaClass(
    "Base64",
    [Base64],
    """Bytes as text.
    (.encodeToString (Base64/getEncoder) (.getBytes "hi")) ; => "aGk="
    (String. (.decode (Base64/getDecoder) "aGk=")) ; => "hi\"""",
)
BASE64.add_statics(
    {
        "getDecoder()": lambda: Base64(_Alphabet(b"+/")),
        "getEncoder()": lambda: Base64(_Alphabet(b"+/")),
        "getUrlDecoder()": lambda: Base64(_Alphabet(b"-_")),
        "getUrlEncoder()": lambda: Base64(_Alphabet(b"-_")),
    }
)
BASE64.add_methods(
    {
        "decode(String)": _from_base64,
        "decode(bytes)": _from_base64,
        "encode(bytes)": lambda rt, coder, vector: _vector(rt, _to_base64(rt, coder, vector)),
        "encodeToString(bytes)": lambda rt, coder, vector: _to_base64(rt, coder, vector).decode(),
        "withoutPadding()": lambda coder: Base64(coder.content._replace(is_padded=False)),
    }
)


def _url_encode(rt: Runtime, text: str, charset: str = "UTF-8") -> str:
    from urllib.parse import quote_plus

    rt.reserve(64 * len(text))  # Python gathers a piece for each byte
    return quote_plus(text, "*", _codec(charset), "replace").replace("~", "%7E")


def _url_decode(rt: Runtime, text: str, charset: str = "UTF-8") -> str:
    if len(text) > _SHORT_TEXT:
        rt.reserve(64 * len(text))
    if "%" not in text:
        _codec(charset)
        return text.replace("+", " ")
    rt.charge(4)
    if _BAD_ESCAPE.search(text):
        raise unreadable(text, "URL-encoded text, in which two hexadecimal digits follow each %")
    codec = _codec(charset)
    spaced = text.replace("+", " ")
    if not text.isascii():
        from urllib.parse import unquote

        return unquote(spaced, codec)
    # Python's own escapes spell the same bytes, and are read without a loop of ours.
    escaped = spaced.replace("\\", "%5C").replace("%", "\\x")
    return escaped.encode().decode("unicode_escape").encode("latin-1").decode(codec, "replace")


ENCODER = JavaClass(
    "URLEncoder",
    [],
    """Text as a part of a URL's query.
    (java.net.URLEncoder/encode "a b&c" "UTF-8") ; => "a+b%26c\"""",
)
ENCODER.add_statics({"encode(String)": _url_encode, "encode(String, String)": _url_encode})

DECODER = JavaClass(
    "URLDecoder",
    [],
    """The text that a part of a URL's query stands for.
    (java.net.URLDecoder/decode "a+b%26c" "UTF-8") ; => "a b&c\"""",
)
DECODER.add_statics({"decode(String)": _url_decode, "decode(String, String)": _url_decode})
