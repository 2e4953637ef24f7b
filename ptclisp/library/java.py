"""Java's numbers and strings"""

import math
import struct
import sys
from collections.abc import Callable
from decimal import Decimal

from ..errors import LispError, fault, wrong
from ..runtime.budgets import Runtime
from ..values.equality import equal
from ..values.printer import as_text
from ..values.types import NUMBERS, VECTORS, LazySeq, Value
from .classes import JavaClass
from .declare import (
    CONSTANTS,
    END,
    Index,
    Items,
    Num,
    Subject,
    Text,
    UnreadText,
    builtin,
    documented,
    streamed,
)
from .kinds import BOOLEAN, FLOAT, INT, LIST, SHORT_STR, SMALL_INT, WORD, Kinds
from .shortcuts import NAMES, Shortcut, making_text
from .text import (
    CONTROLS,
    ENDING,
    INCLUDING,
    READING_FLOAT,
    STARTING,
    char,
    find,
    find_last,
    parse_double,
    reading_digits,
    subs,
)

NAMES["math"] = math

CONSTANTS.update(
    {
        "Double/POSITIVE_INFINITY": math.inf,
        "Double/NEGATIVE_INFINITY": -math.inf,
        "Double/NaN": math.nan,
        "Double/MAX_VALUE": sys.float_info.max,
        "Integer/MAX_VALUE": 2**31 - 1,
        "Integer/MIN_VALUE": -(2**31),
        "Long/MAX_VALUE": 2**63 - 1,
        "Long/MIN_VALUE": -(2**63),
        "Math/E": math.e,
        "Math/PI": math.pi,
    }
)


def unreadable(text: Value, expected: str) -> LispError:
    error = fault(
        f"cannot read {{}} as {expected}.",
        text,
        reason="java_domain_error",
        java_class="NumberFormatException",
    )
    error.java_message = f'For input string: "{text[:2000]}"'
    return error


def _parser(names: str, bits: int, example: str) -> None:
    def parse(rt: Runtime, s: Value, radix: Index = 10) -> int:
        if type(s) is int:  # for valueOf
            s = as_text(rt, s)
        if type(s) is not str:
            raise wrong("a string", s, java_class="NumberFormatException" if s is None else None)
        rt.charge(len(s) >> 4)
        digits = s[s.startswith(("+", "-")) :]
        readable = len(s) < 1000 and 2 <= radix <= 36 and digits.isascii() and digits.isalnum()
        readable = readable and int(max(digits.lower()), 36) < radix
        if readable and -(1 << bits - 1) <= (number := int(s, radix)) < 1 << bits - 1:
            return number
        raise unreadable(s, f"a {bits}-bit integer (parse-long gives nil instead)")

    shortcut = reading_digits(len(str(1 << bits - 1)) - 1)
    builtin(names, shortcut)(
        documented(parse, f"The {bits}-bit integer that s spells, or an error.\n{example}")
    )


_parser("Integer/parseInt Integer/valueOf Integer.", 32, '(Integer/parseInt "42") ; => 42')
_parser("Long/parseLong Long/valueOf Long.", 64, '(Long/parseLong "ff" 16) ; => 255')


@builtin("Double/parseDouble Double/valueOf Double.", READING_FLOAT)
def double_parse(rt: Runtime, s: Subject) -> float:
    """The float that s spells, or an error.
    (Double/parseDouble "1.5") ; => 1.5
    """
    if (number := parse_double(rt, s)) is None:
        raise unreadable(s, "a number (parse-double gives nil instead)")
    return number


@builtin("Float/parseFloat")
def float_parse(rt: Runtime, s: Text) -> float:
    """The float that s spells, rounded to 32 bits; or an error.
    (Float/parseFloat "1.5") ; => 1.5
    """
    return struct.unpack("f", struct.pack("f", double_parse(rt, s)))[0]


@builtin("Boolean/parseBoolean")
def boolean_parse(rt: Runtime, s: Value) -> bool:
    """Whether s is "true", in any case.
    (Boolean/parseBoolean "TRUE") ; => true
    """
    if s is not None and type(s) is not str:
        raise wrong("a string", s)
    return s is not None and s[:5].lower() == "true"


def _rounding(of_float: str, of_integer: str, gives: Kinds) -> list[Shortcut]:
    return [
        Shortcut([FLOAT], of_float, when="-1e15 < {0} < 1e15", gives=gives),
        Shortcut([SMALL_INT], of_integer, gives=gives),
    ]


def _to_whole_float(x: float, to_integer: Callable[[float], int]) -> float:
    return math.copysign(to_integer(x), x) if math.isfinite(x) else x


@builtin("Math/floor", *_rounding("{0} // 1.0", "float({0})", FLOAT))
def floor(rt: Runtime, x: Num) -> float:
    """The nearest whole float downwards.
    (Math/floor 1.5) ; => 1.0
    """
    return _to_whole_float(x, math.floor)


@builtin("Math/ceil", *_rounding("-(-{0} // 1.0)", "float({0})", FLOAT))
def ceil(rt: Runtime, x: Num) -> float:
    """The nearest whole float upwards.
    (Math/ceil 1.5) ; => 2.0
    """
    return _to_whole_float(x, math.ceil)


@builtin("Math/round", *_rounding("r + 1 if {0} - (r := math.floor({0})) >= 0.5 else r", "{0}", SMALL_INT))
def round_(rt: Runtime, x: Num) -> int:
    """The nearest 64-bit integer, with halves going upwards.
    (Math/round -2.5) ; => -2
    """
    x = max(-(2**63), min(x, 2**63 - 1)) if x == x else 0
    return math.floor(x) + (x - math.floor(x) >= 0.5)


def _character_test(name: str, methods: str, what: str, example: str) -> None:
    """It holds if any of these methods of Python's `str` does."""

    def test(rt: Runtime, c: Text) -> bool:
        return any(getattr(c[:1], method)() for method in methods.split())

    shortcut = Shortcut(
        [SHORT_STR], " or ".join(f"{{0}}[:1].{method}()" for method in methods.split()), gives=BOOLEAN
    )
    doc = f"Whether c is {what}.\n(Character/{name} {example}) ; => true"
    builtin(f"Character/{name}", shortcut)(documented(test, doc))


_character_test("isDigit", "isdecimal", "a digit", "\\7")
_character_test("isLetter", "isalpha", "a letter", "\\a")
_character_test("isLetterOrDigit", "isalpha isdecimal", "a letter or digit", "\\a")
_character_test("isUpperCase", "isupper", "a capital", "\\A")
_character_test("isLowerCase", "islower", "a small letter", "\\a")
_character_test("isWhitespace", "isspace", "whitespace", "\\space")


@builtin("Character/digit Character/getNumericValue")
def digit(rt: Runtime, c: Text, radix: Index = 36) -> int:
    """The value of a digit or letter, or -1 if it is none in this radix.
    (Character/digit \\7 10) ; => 7
    """
    value = int(c, 36) if len(c) == 1 and (c.isdecimal() or (c.isascii() and c.isalpha())) else -1
    return value if value < radix else -1


@builtin(".toString String/valueOf")
def to_string(rt: Runtime, x: Value) -> str:
    """What `str` gives for one value.
    (.toString 5) ; => "5"
    """
    return as_text(rt, x)


@builtin(".equalsIgnoreCase")
def equals_ignoring_case(rt: Runtime, s: Text, other: Text) -> bool:
    """Whether the strings differ in nothing but case.
    (.equalsIgnoreCase "Ab" "aB") ; => true
    """
    return len(s) == len(other) and s.upper().lower() == other.upper().lower()


@builtin(".equals")
def equals(rt: Runtime, x: Value, y: Value) -> bool:
    """Like `=`, but numbers of different kinds, and decimals of different scales, are not equal.
    (.equals "a" "a") ; => true
    """
    if type(x) is Decimal and type(y) is Decimal:
        return as_text(rt, x) == as_text(rt, y)
    return (type(x) is type(y) or type(x) not in NUMBERS) and equal(rt, x, y)


@builtin("iterator-seq stream-seq!")
def iterator_seq(rt: Runtime, items: Items) -> Value:
    """The items, or nil if there are none. Java's iterators and streams are vectors here.
    (iterator-seq [1 2]) ; => [1 2]
    """
    return items or None


STRING = JavaClass(
    "String",
    [str],
    """Text. Its other methods are among Java's numbers and strings.
    (.length "abc") ; => 3""",
)
STRING.add_methods({"length()": len})


@builtin(
    ".substring",
    making_text([SHORT_STR, INT], "{0}[{1}:]", when="0 <= {1} <= len({0})"),
    making_text([SHORT_STR, INT, INT], "{0}[{1}:{2}]", when="0 <= {1} <= {2} <= len({0})"),
)
def substring(rt: Runtime, s: UnreadText, start: Index, end: Index = END) -> str:
    """The text from start up to end, or an error if those are outside it. `subs` is more forgiving.
    (.substring "harbour" 1 4) ; => "arb"
    """
    if end == END:
        end = len(s)
    if not 0 <= start <= end <= len(s):
        raise fault(
            "cannot take {} to {} of {}. Use subs.",
            start,
            end,
            s,
            reason="java_domain_error",
            java_class="StringIndexOutOfBoundsException",
        )
    return subs(rt, s, start, end)


# Python finds a word among any items as `=` would.
_FEW_ITEMS = "len({0}) <= 32"


@builtin(
    ".indexOf",
    Shortcut([LIST, WORD], "{0}.index({1}) if {1} in {0} else -1", when=_FEW_ITEMS, gives=SMALL_INT),
    Shortcut([SHORT_STR, SHORT_STR], "{0}.find({1})", gives=SMALL_INT),
)
def index_of(rt: Runtime, s: Value, part: Value, start: Index = 0) -> int:
    """The first position of part in a string, or of an item in a vector; or -1.
    (.indexOf "cocoa" "o") ; => 1
    """
    if type(s) in VECTORS or type(s) is LazySeq:
        for index, item in enumerate(streamed(rt, s)):
            if index >= start and equal(rt, item, part):
                return index
        return -1
    if type(s) is str and type(part) is int:
        part = char(rt, part)
    if type(s) is not str or type(part) is not str:
        raise wrong("a string", part if type(s) is str else s)
    rt.charge(len(part) >> 4)
    return find(rt, s, part, start)


@builtin(".lastIndexOf", Shortcut([SHORT_STR, SHORT_STR], "{0}.rfind({1})", gives=SMALL_INT))
def last_index_of(rt: Runtime, s: UnreadText, part: Text, start: Index = END) -> int:
    """The last position of part, or -1.
    (.lastIndexOf "cocoa" "o") ; => 3
    """
    return find_last(rt, s, part, start)


@builtin(".contains", INCLUDING, Shortcut([LIST, WORD], "{1} in {0}", when=_FEW_ITEMS, gives=BOOLEAN))
def contains(rt: Runtime, s: Value, part: Value) -> bool:
    """Whether part occurs in a string, or an item in a vector.
    (.contains "abc" "b") ; => true
    """
    return index_of(rt, s, part) >= 0


@builtin(".startsWith", STARTING)
def starts_with(rt: Runtime, s: UnreadText, part: Text, start: Index = 0) -> bool:
    """Whether part occurs at start.
    (.startsWith "abc" "a") ; => true
    """
    return start >= 0 and s.startswith(part, start)


@builtin(".endsWith", ENDING)
def ends_with(rt: Runtime, s: UnreadText, part: Text) -> bool:
    """Whether s ends with part.
    (.endsWith "abc" "c") ; => true
    """
    return s.endswith(part)


@builtin(".toUpperCase", making_text([SHORT_STR], "{0}.upper()"))
def to_upper_case(rt: Runtime, s: Subject, locale: Value = None) -> str:
    """In capitals. Every Locale here is English.
    (.toUpperCase "a") ; => "A"
    """
    return s.upper()


@builtin(".toLowerCase", making_text([SHORT_STR], "{0}.lower()"))
def to_lower_case(rt: Runtime, s: Subject, locale: Value = None) -> str:
    """In small letters.
    (.toLowerCase "A") ; => "a"
    """
    return s.lower()


@builtin("to-array into-array object-array byte-array")
def to_array(rt: Runtime, coll: Items) -> Value:
    """The items. Java's arrays are vectors here.
    (String/format "%s-%s" (to-array [1 2])) ; => "1-2"
    """
    return coll


@builtin(".trim")
def trim(rt: Runtime, s: Text) -> str:
    """Without outer spaces and control characters.
    (.trim " a ") ; => "a"
    """
    return s.strip(CONTROLS)
