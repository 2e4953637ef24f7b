"""Regular expressions"""

import re
import sys
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from ..errors import fault, wrong
from ..runtime.budgets import FREE, Budget, Runtime
from ..values.access import caller, get, items_of
from ..values.printer import as_text
from ..values.types import Regex, Value
from .declare import END, Each, Index, Subject, Text, builtin
from .kinds import (
    INT,
    LIST,
    REGEX,
    SHORT_STR,
)
from .regex_brief import NOT_BRIEF
from .regex_engine import Engine, all_matches, at_once, engine_for, first_match, for_all_at_once
from .regex_syntax import literal_text
from .shortcuts import Shortcut, making_text
from .text import joined, parse_long, split_on, without_empty_tail

_REFERENCE = re.compile(r"(?s)\\(.)|\$([0-9]{1,3})|\$\{(\w+)\}|(\$)")
# A text of this length may be made first and paid for afterwards.
_SMALL_TEXT = 10_000


def compile_pattern(source: str) -> Regex:
    pattern = Regex(source)
    pattern.literal = literal_text(source) if len(source) < 200 else None
    # A literal is mostly split on or replaced, which needs no engine.
    pattern.compiled = None if pattern.literal else engine_for(source)
    return pattern


@builtin("re-pattern")
def re_pattern(rt: Runtime, s: Value) -> Value:
    """The regular expression, in Java's syntax, that s spells. `#"..."` writes one directly.
    (re-find (re-pattern "a+") "baa") ; => "aa"
    """
    if type(s) is Regex:
        return s
    if type(s) is not str:
        raise wrong("a string", s)
    rt.charge(1000 + len(s))
    pattern = compile_pattern(s)
    rt.reserve(sys.getsizeof(pattern))
    return pattern


@builtin("Pattern/quote java.util.regex.Pattern/quote")
def quote(rt: Runtime, s: Text) -> str:
    """A pattern that matches s itself, for `re-pattern`.
    (re-find (re-pattern (Pattern/quote "a.b")) "axb a.b") ; => "a.b"
    """
    return joined(rt, ["\\Q", _replaced(rt, s, "\\E", "\\E\\\\E\\Q", END), "\\E"])


@builtin("str/re-quote-replacement")
def quote_replacement(rt: Runtime, s: Text) -> str:
    """A replacement that puts in s itself, even if it holds `$`.
    (str/replace "1 USD" #"USD" (str/re-quote-replacement "$")) ; => "1 $"
    """
    return _replaced(rt, _replaced(rt, s, "\\", "\\\\", END), "$", "\\$", END)


def _engine(pattern: Value) -> Engine:
    if type(pattern) is not Regex:
        raise wrong('a regular expression, written #"..."', pattern)
    return pattern.compiled or engine_for(pattern.content)


def _groups(rt: Runtime, engine: Engine, match: Any) -> Value:
    """The matched text, or that and then each group's if the pattern has groups."""
    if match is None:
        return None
    groups = match.re.groups
    if (len(match.string) + 16) * (groups + 1) > 1024:
        # A brief pattern has few groups, and none in a lookaround, so none is longer than the match.
        is_small = engine.brief is not NOT_BRIEF and match.end() - match.start() < 256
        if is_small:
            rt.charge(5 * (groups + 1))
        else:
            rt.reserve(sum(end - start + 60 for start, end in match.regs))
    return [match[0], *match.groups()] if groups else match[0]


@builtin("re-find")
def re_find(rt: Runtime, pattern: Value, s: Text) -> Value:
    """The first match, or nil. With groups, a vector of the match and each group.
    (re-find #"(\\d+)ms" "took 35ms") ; => ["35ms" "35"]
    """
    engine = _engine(pattern)
    return _groups(rt, engine, first_match(rt, engine, s))


@builtin("re-matches")
def re_matches(rt: Runtime, pattern: Value, s: Text) -> Value:
    """Like `re-find`, but the whole string must match.
    (re-matches #"\\d+" "35ms") ; => nil
    """
    engine = _engine(pattern)
    return _groups(rt, engine, first_match(rt, engine, s, True))


@builtin("re-seq")
def re_seq(rt: Runtime, pattern: Value, s: Text) -> Value:
    """Every match, or nil if there are none.
    (re-seq #"\\d" "a1b2") ; => ["1" "2"]
    """
    engine = _engine(pattern)
    brief = engine.compiled.groups and for_all_at_once(rt, engine, s)
    if brief:
        return [[match[0], *match.groups()] for match in brief.finditer(s)] or None
    found = at_once(rt, engine, s, splitting=False)
    if found is None:
        found = []
        for match in all_matches(rt, engine, s):
            found.append(_groups(rt, engine, match))
    return found or None


@builtin("extract")
def extract(rt: Runtime, pattern: Value, s: Text, group: Index = 1) -> Value:
    """One group of the first match, or nil. Group 0 is the whole match.
    (extract #"v(\\d+)" "v12") ; => "12"
    """
    found = re_find(rt, re_pattern(rt, pattern), s)
    return get(rt, [found] if type(found) is str else found, group)


@builtin("extract-int")
def extract_int(rt: Runtime, pattern: Value, s: Text, group: Index = 1, default: Value = None) -> Value:
    """`extract`, read as an integer; or the default.
    (extract-int #"v(\\d+)" "v12") ; => 12
    """
    number = parse_long(rt, extract(rt, pattern, s, group))
    return default if number is None else number


_QUICK_SPLIT = Shortcut(
    [SHORT_STR, REGEX],
    "rt.charge(len(r) + (len({0}) >> 4)) or r",
    when="{1}.literal and (r := {0}.split({1}.literal))[-1]",
    gives=LIST,
)


_QUICK_SPLIT_KEEPING_ALL = _QUICK_SPLIT._replace(
    needs=[SHORT_STR, REGEX, INT], when="{2} < 0 and {1}.literal and (r := {0}.split({1}.literal))"
)


@builtin("str/split split", _QUICK_SPLIT, _QUICK_SPLIT_KEEPING_ALL)
def split(rt: Runtime, s: Text, separator: Value, limit: Index = 0) -> Value:
    """The parts between matches of a pattern or one character. With no limit, empty last parts are dropped.
    (str/split "a,b,," #",") ; => ["a" "b"]
    """
    if type(separator) is not Regex:
        if type(separator) is not str or len(separator) > 1:
            raise wrong('a regular expression, such as #"::", or one character to split on', separator)
        return split_on(rt, s, separator, limit) if separator else items_of(rt, s)
    if separator.literal:
        return split_on(rt, s, separator.literal, limit)
    engine = _engine(separator)
    if limit <= 0 and (parts := at_once(rt, engine, s, splitting=True)):
        return parts if limit else without_empty_tail(parts)
    parts = []
    start = 0
    cuts = (match for match in all_matches(rt, engine, s) if match.end())
    for match in islice(cuts, min(limit, END) - 1) if limit > 0 else cuts:
        parts.append(s[start : match.start()])
        start = match.end()
    parts.append(s[start:])
    return parts if limit else without_empty_tail(parts)


@builtin("re-split")
def re_split(rt: Runtime, pattern: Value, s: Text) -> Value:
    """The parts between matches, all of them.
    (re-split #"; *" "a; b") ; => ["a" "b"]
    """
    return split(rt, s, pattern, -1)


class _Template(NamedTuple):
    """A replacement: the groups that it names, and the texts before, between and after them."""

    texts: list[str]
    groups: list[int | str]


def _template(rt: Budget, replacement: str, groups: int, names: frozenset[str]) -> _Template:
    template = _Template([], [])
    text = []
    start = 0
    for reference in _REFERENCE.finditer(replacement):
        rt.charge(4)
        escaped, number, name, stray = reference.groups()
        # A group's number takes as many of the digits as it can.
        while number and len(number) > 1 and int(number) > groups:
            number = number[:-1]
        group = int(number) if number else name
        is_known = group in range(groups + 1) or group in names
        if stray or not (escaped or is_known):
            raise fault(
                "cannot use the replacement {}: $1 names a group, and \\\\$ is a dollar sign.", replacement
            )
        text.append(replacement[start : reference.start()])
        start = reference.start(2) + len(number) if number else reference.end()
        if escaped:
            text.append(escaped)
        else:
            template.texts.append("".join(text))
            template.groups.append(group)
            text = []
    text.append(replacement[start:])
    template.texts.append("".join(text))
    return template


_recent_template = lru_cache(maxsize=128)(partial(_template, FREE))


def _template_for(rt: Runtime, pattern: Any, replacement: str) -> _Template:
    rt.charge(len(replacement) >> 4)
    read = _recent_template if len(replacement) < 200 else partial(_template, rt)
    return read(replacement, pattern.groups, frozenset(pattern.groupindex))


def _expanded(rt: Runtime, match: Any, template: _Template) -> str:
    pieces = []
    for text, group in zip(template.texts, template.groups):
        piece = match[group] or ""
        rt.charge(4 + (len(piece) >> 4))
        pieces += text, piece
    pieces.append(template.texts[-1])
    return joined(rt, pieces)


def _replaced(rt: Runtime, s: str, match: Value, replacement: Value, limit: int) -> str:
    if type(match) is not str and type(match) is not Regex:
        raise wrong("a string or a regular expression to look for", match)
    is_template = (
        type(match) is Regex and type(replacement) is str and ("$" in replacement or "\\" in replacement)
    )
    literal = match.literal if isinstance(match, Regex) else match
    if literal is not None and type(replacement) is str and not is_template:
        if len(s) * len(replacement) > 256:
            length = len(s) + min(s.count(literal), limit) * len(replacement)
            rt.reserve_text(length, [s, replacement])
        else:
            rt.charge(len(s) * len(replacement) >> 4)
        return s.replace(literal, replacement, limit)
    if type(match) is str:
        raise wrong("a string as the replacement for a string", replacement)
    engine = _engine(match)
    if type(replacement) is str and not is_template and len(s) * len(replacement) <= _SMALL_TEXT:
        brief = for_all_at_once(rt, engine, s)
        if brief:
            replaced = brief.sub(replacement, s, count=limit)
            rt.charge(len(replaced) >> 4)
            return replaced
    pieces = []
    start = 0
    matches = all_matches(rt, engine, s) if limit > 1 else filter(None, [first_match(rt, engine, s)])
    template = None
    for found in matches:
        if type(replacement) is not str:
            new = as_text(rt, caller(rt, replacement, 1)(rt, _groups(rt, engine, found)))
        elif is_template:
            # As in Java, a fault in it shows only once there is a match.
            template = template or _template_for(rt, found.re, replacement)
            new = _expanded(rt, found, template)
        else:
            new = replacement
        pieces += s[start : found.start()], new
        start = found.end()
    return joined(rt, [*pieces, s[start:]])


@builtin("str/replace replace .replace", making_text([SHORT_STR] * 3, "{0}.replace({1}, {2})"))
def replace(rt: Runtime, s: Subject, match: Value, replacement: Value) -> Value:
    """Replace each occurrence of a string or pattern. For a pattern, the replacement may use `$1`, or be a
    function of the match. Given a map and a collection, replace the items that are its keys.
    (str/replace "a-b" #"(\\w)-(\\w)" "$2-$1") ; => "b-a"
    """
    return _replaced(rt, s, match, replacement, END)


@builtin("str/replace")
def replace_items(rt: Runtime, replacements: Value, coll: Each) -> Value:
    if type(replacements) is str:
        raise fault("needs a replacement as well as the text and what to look for.", reason="arity_error")
    return [get(rt, replacements, item, item) for item in coll]


@builtin("str/replace-first replace-first")
def replace_first(rt: Runtime, s: Subject, match: Value, replacement: Value) -> Value:
    """`str/replace`, for the first occurrence alone.
    (str/replace-first "a-b-c" "-" "+") ; => "a+b-c"
    """
    return _replaced(rt, s, match, replacement, 1)
