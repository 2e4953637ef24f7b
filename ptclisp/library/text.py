"""Text"""

import re
from collections.abc import Callable
from itertools import chain

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values.access import items_of
from ..values.printer import as_text, exact
from ..values.types import Keyword, Moment, Symbol, Value, keyword
from .declare import END, Fn1, Index, Items, Subject, Text, UnreadText, builtin, documented
from .kinds import (
    ANY,
    BOOLEAN,
    FLOAT,
    INT,
    KEYWORD,
    NOTHING,
    REAL,
    SHORT_STR,
    SMALL_INT,
    STR,
    WORD,
)
from .shortcuts import NAMES, Shortcut, making_text

# What Java calls whitespace. Python would add the no-break spaces.
WHITESPACE = " \t\n\r\f\v\x1c\x1d\x1e\x1f\u1680\u2028\u2029\u205f\u3000\u2008\u2009\u200a" + "".join(
    map(chr, range(0x2000, 0x2007))
)
_STRIP = f"strip({WHITESPACE!r})"
_LONG = re.compile(r"[+-]?0*[0-9]{1,19}")
_DOUBLE = re.compile(
    r"[+-]?(?:NaN|Infinity|(?P<digits>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)[dDfF]?)"
)
_HEX_DOUBLE = re.compile(
    r"([+-]?0[xX](?:[0-9a-fA-F]++\.?[0-9a-fA-F]*+|\.[0-9a-fA-F]++)[pP][+-]?[0-9]{1,4})[dDfF]?"
)
# A text of up to this length is paid for with fuel alone.
_UNRESERVED = 1000
CONTROLS = "".join(map(chr, range(33)))


def joined(rt: Runtime, pieces: list[str], separator: str = "") -> str:
    length = len(separator) * len(pieces)
    for piece in pieces:
        length += len(piece)
    if length > _UNRESERVED:
        rt.reserve_text(length, chain(pieces, [separator]))
    elif length > 40:
        rt.charge(length >> 4)
    return separator.join(pieces)


def texts(rt: Runtime, values: list[Value], convert: Callable[[Runtime, Value], str] = as_text) -> list[str]:
    pieces = []
    for value in rt.pace(values, 2):
        pieces.append(convert(rt, value))
    return pieces


def _concatenation(count: int) -> Shortcut:
    # An f-string, as in f"{a}{b}". Its own braces are doubled.
    fields = "".join("{{{" + str(index) + "}}}" for index in range(count))
    return making_text([SHORT_STR | SMALL_INT] * count, f'f"{fields}"')


def _extension(count: int) -> Shortcut:
    """Text that a loop builds up. The variable is emptied, so that `grown` holds the only reference."""
    more = "".join(f", {{{index}}}" for index in range(2, count))
    needs = [STR - SHORT_STR, *[STR | REAL | WORD] * (count - 1)]
    return Shortcut(needs, f"grown(rt, {{0}}, ({{0}} := None) or {{1}}{more})", gives=STR, in_place=True)


_OF_DATE = Shortcut([ANY], "str({0})", when="isinstance({0}, Moment)", gives=STR)
NAMES["Moment"] = Moment


@builtin("str", *map(_concatenation, range(1, 7)), _OF_DATE, *map(_extension, range(2, 7)))
def str_(rt: Runtime, *values: Value) -> str:
    """The values as one string. nil is empty.
    (str "n=" 1 nil :k) ; => "n=1:k"
    """
    if len(values) == 1:
        return as_text(rt, values[0])
    pieces = []
    for value in values if len(values) < 8 else rt.pace(list(values), 2):
        pieces.append(value if type(value) is str else as_text(rt, value))
    return joined(rt, pieces)


@builtin("pr-str")
def pr_str(rt: Runtime, *values: Value) -> str:
    """The values as they would be written in a program.
    (pr-str "a" nil) ; => "\\"a\\" nil"
    """
    return joined(rt, texts(rt, list(values), exact), " ")


@builtin("print-str")
def print_str(rt: Runtime, *values: Value) -> str:
    """The line that `println` would record.
    (print-str "a" nil) ; => "a nil"
    """
    return joined(rt, texts(rt, list(values), lambda rt, x: x if type(x) is str else exact(rt, x)), " ")


@builtin(
    "name",
    Shortcut([STR], "{0}", gives=STR),
    Shortcut([KEYWORD], "r", when="len(r := {0}.name) < 200 and '/' not in r", gives=STR),
)
def name(rt: Runtime, x: Value) -> str:
    """The name of a keyword or symbol, without its namespace. A string is its own name.
    (name :user/id) ; => "id"
    """
    if type(x) is str:
        return x
    if type(x) is not Keyword and type(x) is not Symbol:
        raise wrong("a keyword or a string", x)
    whole = x.name if type(x) is Keyword else str(x)
    rt.charge(len(whole) >> 4)
    return whole.partition("/")[2] or whole


@builtin("namespace")
def namespace(rt: Runtime, x: Value) -> Value:
    """The namespace of a keyword or symbol, or nil.
    (namespace :user/id) ; => "user"
    """
    if type(x) is not Keyword and type(x) is not Symbol:
        raise wrong("a keyword", x)
    space, _, rest = (x.name if type(x) is Keyword else str(x)).partition("/")
    rt.charge(len(space) + len(rest) >> 4)
    return space if rest else None


@builtin("symbol")
def symbol(rt: Runtime, x: Value) -> Value:
    """The inert symbol with this name.
    (symbol "total") ; => total
    """
    if type(x) not in (str, Keyword, Symbol):
        raise wrong("a string or a keyword", x)
    return Symbol(x.name if type(x) is Keyword else str(x))


@builtin(
    "keyword",
    Shortcut([SHORT_STR], "r", when="(r := INTERNED.get({0})) and (r := r())", gives=KEYWORD),
    Shortcut([KEYWORD], "{0}", gives=KEYWORD),
)
def keyword_(rt: Runtime, x: Value) -> Value:
    """The keyword with this name, or nil if x is not text.
    (keyword "id") ; => :id
    """
    if type(x) is str or type(x) is Symbol:
        rt.charge(16 + (len(str(x)) >> 4))
        return keyword(str(x))
    return x if type(x) is Keyword else None


@builtin("keyword")
def keyword_in(rt: Runtime, namespace: Value, name: Text) -> Value:
    return keyword_(rt, name if namespace is None else str_(rt, namespace, "/", name))


@builtin("char", Shortcut([INT], "chr({0})", when="0 <= {0} < 0xD800", gives=SHORT_STR))
def char(rt: Runtime, code: Value) -> str:
    """The character with this code.
    (char 97) ; => "a"
    """
    if type(code) is str and len(code) == 1:
        return code
    if (type(code) is int or type(code) is float) and (0 <= code < 0xD800 or 0xE000 <= code < 0x110000):
        return chr(int(code))
    raise wrong("a character code", code)


@builtin(
    "subs",
    making_text([SHORT_STR, INT], "{0}[{1} :]", when="0 <= {1} <= len({0})"),
    making_text([SHORT_STR, INT, INT], "{0}[{1} : {2}]", when="0 <= {1} <= {2} <= len({0})"),
)
def subs(rt: Runtime, s: UnreadText, start: Index, end: Index = END) -> str:
    """The characters from start up to end. An end past the text is its end.
    (subs "lantern" 0 4) ; => "lant"
    """
    part = s[start : max(end, 0)] if start >= 0 else ""
    rt.charge(len(part) >> 4)
    return part


@builtin("str/join join String/join")
def join(rt: Runtime, separator: Value, coll: Items) -> str:
    """The items as one string, with the separator between them.
    (str/join ", " [1 2]) ; => "1, 2"
    """
    pieces = coll
    for item in coll:
        if type(item) is not str:
            pieces = texts(rt, coll)
            break
    return joined(rt, pieces, separator if type(separator) is str else as_text(rt, separator))


@builtin("str/join")
def join_closely(rt: Runtime, coll: Items) -> str:
    return join(rt, "", coll)


@builtin("str/split-lines split-lines")
def split_lines(rt: Runtime, s: Text) -> Value:
    """The lines, without empty ones at the end.
    (str/split-lines "a\\r\\nb\\n") ; => ["a" "b"]
    """
    return split_on(rt, s.replace("\r\n", "\n") if "\r" in s else s, "\n", 0)


def split_on(rt: Runtime, text: str, separator: str, limit: int) -> list[str]:
    # Counting the parts first takes as long as making them, so it is left out where any number would fit.
    if 512 * len(text) > rt.limits.memory_bytes:
        rt.reserve(len(text) + 64 * min(text.count(separator), limit if limit > 0 else END))
    parts = text.split(separator, min(limit, END) - 1 if limit > 0 else -1)
    rt.charge(len(parts) + (len(text) >> 6))
    return parts if limit or parts[-1] else without_empty_tail(parts)


def without_empty_tail(parts: list[str]) -> list[str]:
    if len(parts) > 1:
        while parts and not parts[-1]:
            parts.pop()
    return parts


def _changing(names: str, change: Callable[[str], str], doc: str, fast: str = "") -> None:
    def apply(rt: Runtime, s: Subject) -> str:
        return change(s)

    shortcuts = [making_text([SHORT_STR], fast)] if fast else []
    builtin(names, *shortcuts)(documented(apply, doc))


_changing(
    "str/upper-case upper-case upcase Character/toUpperCase",
    str.upper,
    'In capitals.\n(str/upper-case "a") ; => "A"',
    "{0}.upper()",
)
_changing(
    "str/lower-case lower-case downcase Character/toLowerCase",
    str.lower,
    'In small letters.\n(str/lower-case "A") ; => "a"',
    "{0}.lower()",
)
_changing(
    "str/capitalize capitalize",
    lambda s: s[:1].upper() + s[1:].lower(),
    'One capital, then small letters.\n(str/capitalize "aB") ; => "Ab"',
    "{0}[:1].upper() + {0}[1:].lower()",
)
_changing(
    "str/trim trim",
    lambda s: s.strip(WHITESPACE),
    'Without outer whitespace.\n(str/trim " a ") ; => "a"',
    "{0}." + _STRIP,
)
_changing(
    "str/triml triml",
    lambda s: s.lstrip(WHITESPACE),
    'Without leading whitespace.\n(str/triml " a") ; => "a"',
    "{0}.l" + _STRIP,
)
_changing(
    "str/trimr trimr",
    lambda s: s.rstrip(WHITESPACE),
    'Without closing whitespace.\n(str/trimr "a ") ; => "a"',
    "{0}.r" + _STRIP,
)
_changing(
    "str/trim-newline trim-newline",
    lambda s: s.rstrip("\r\n"),
    'Without line breaks at the end.\n(str/trim-newline "a\\n") ; => "a"',
)


@builtin("str/reverse")
def reverse(rt: Runtime, s: Text) -> str:
    """The characters from last to first.
    (str/reverse "abc") ; => "cba"
    """
    return s[::-1]


@builtin("str/escape")
def escape(rt: Runtime, s: Text, replacements: Fn1) -> str:
    """Each character replaced by what a map or function gives for it, unless that is nil.
    (str/escape "a&b" {\\& "&amp;"}) ; => "a&amp;b"
    """

    def escaped(rt: Runtime, char: str) -> str:
        return char if (new := replacements(rt, char)) is None else as_text(rt, new)

    return joined(rt, texts(rt, items_of(rt, s), escaped))


@builtin(
    "str/blank? blank?", Shortcut([SHORT_STR | NOTHING], "not ({0} and {0}." + _STRIP + ")", gives=BOOLEAN)
)
def is_blank(rt: Runtime, s: Value) -> bool:
    """Whether s is nil, or only whitespace.
    (str/blank? " ") ; => true
    """
    if type(s) is not str:
        if s is not None and type(s) not in (int, float, Keyword):
            raise wrong("a string", s)
        return s is None
    rt.charge(len(s) >> 4)
    return not s.strip(WHITESPACE)


INCLUDING = Shortcut([SHORT_STR, STR], "{1} in {0}", gives=BOOLEAN)
STARTING = Shortcut([STR, SHORT_STR], "{0}.startswith({1})", gives=BOOLEAN)
ENDING = Shortcut([STR, SHORT_STR], "{0}.endswith({1})", gives=BOOLEAN)


@builtin("str/includes? includes?", INCLUDING)
def includes(rt: Runtime, s: Subject, part: Text) -> bool:
    """Whether part occurs in s.
    (str/includes? "abc" "b") ; => true
    """
    return part in s


@builtin("str/starts-with? starts-with?", STARTING)
def starts_with(rt: Runtime, s: Subject, part: Text) -> bool:
    """Whether s begins with part.
    (str/starts-with? "abc" "a") ; => true
    """
    return s.startswith(part)


@builtin("str/ends-with? ends-with?", ENDING)
def ends_with(rt: Runtime, s: Subject, part: Text) -> bool:
    """Whether s ends with part.
    (str/ends-with? "abc" "a") ; => false
    """
    return s.endswith(part)


def find(rt: Runtime, text: str, part: str, start: int) -> int:
    """The first position of `part` from `start` on, or -1. It costs the distance that was searched."""
    start = max(0, min(start, len(text)))
    found = text.find(part, start)
    rt.charge(((len(text) if found < 0 else found) - start) >> 6)
    return found


def find_last(rt: Runtime, text: str, part: str, start: int) -> int:
    """The last position of `part` up to `start`, or -1.

    `rfind` can take quadratic time, so this searches forwards in reversed windows. They double in size,
    which keeps the cost near the distance that was searched.
    """
    if start < 0:
        return -1
    end = min(start + len(part), len(text))
    backwards = part[::-1]
    width = 64 + 2 * len(part)
    while True:
        begin = max(0, end - width)
        rt.charge((end - begin) >> 4)
        found = text[begin:end][::-1].find(backwards)
        if found >= 0:
            return end - found - len(part)
        if begin == 0:
            return -1
        width *= 2


@builtin(
    "str/index-of index-of",
    Shortcut([SHORT_STR, SHORT_STR], "None if (r := {0}.find({1})) < 0 else r"),
    Shortcut(
        [SHORT_STR, SHORT_STR, INT],
        "None if (r := {0}.find({1}, {2})) < 0 else r",
        when="0 <= {2} <= len({0})",
    ),
)
def index_of(rt: Runtime, s: UnreadText, part: Text, start: Index = 0) -> Value:
    """The position of the first occurrence of part from start on, or nil.
    (str/index-of "banana" "an" 2) ; => 3
    """
    found = find(rt, s, part, start)
    return None if found < 0 else found


@builtin(
    "str/last-index-of last-index-of",
    Shortcut([SHORT_STR, SHORT_STR], "None if (r := {0}.rfind({1})) < 0 else r"),
)
def last_index_of(rt: Runtime, s: UnreadText, part: Text, start: Index = END) -> Value:
    """The position of the last occurrence of part that begins by start, or nil.
    (str/last-index-of "a/b/c" "/") ; => 3
    """
    found = find_last(rt, s, part, start)
    return None if found < 0 else found


def reading_digits(most: int) -> Shortcut:
    """For text that is nothing but digits, and so few that their number is in range."""
    is_plain = f"len({{0}}) <= {most} and {{0}}.isdigit() and {{0}}.isascii()"
    return Shortcut([STR], "int({0})", when=is_plain, gives=INT)


# For digits with at most one point, after any minus sign.
READING_FLOAT = Shortcut(
    [SHORT_STR],
    "float({0})",
    when="{0}.removeprefix('-').replace('.', '', 1).isdigit() and {0}.isascii()",
    gives=FLOAT,
)


@builtin("parse-long parse-int", reading_digits(18))
def parse_long(rt: Runtime, s: Value) -> Value:
    """The 64-bit integer that s spells, or nil.
    (parse-long "42") ; => 42
    """
    if type(s) is not str or len(s) > 1000 or not _LONG.fullmatch(s):
        return None
    number = int(s)
    return number if -(2**63) <= number < 2**63 else None


@builtin("parse-double", READING_FLOAT)
def parse_double(rt: Runtime, s: Value) -> Value:
    """The float that s spells, or nil.
    (parse-double "1e2") ; => 100.0
    """
    if type(s) is not str:
        return None
    rt.charge(len(s) >> 2)
    s = s.strip(CONTROLS)
    if match := _DOUBLE.fullmatch(s):
        return float(s[: match.end("digits")] if match["digits"] else s)
    return float.fromhex(match[1]) if (match := _HEX_DOUBLE.fullmatch(s)) else None


@builtin("parse-boolean")
def parse_boolean(rt: Runtime, s: Value) -> Value:
    """true for "true", false for "false", and otherwise nil.
    (parse-boolean "true") ; => true
    """
    return True if s == "true" else False if s == "false" else None
