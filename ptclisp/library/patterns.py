"""Regular expressions"""

import re
import sys
from functools import lru_cache, partial
from itertools import chain, islice
from operator import methodcaller
from typing import Any, NamedTuple

from ..errors import fault, wrong
from ..runtime.budgets import FREE, Budget, Runtime
from ..values.access import caller, get, items_of
from ..values.printer import as_text
from ..values.types import Regex, Value
from .declare import END, Each, Index, Subject, Text, builtin
from .kinds import (
    LIST,
    REGEX,
    SHORT_STR,
    SMALL_INT,
)
from .regex_engine import Engine, all_matches, engine_for, first_match, loops_for, matches_in_turn
from .regex_syntax import literal_text
from .shortcuts import Shortcut, making_text
from .text import joined, parse_long, split_on, without_empty_tail

_REFERENCE = re.compile(r"(?s)\\(.)|\$([0-9]{1,3})|\$\{(\w+)\}|(\$)")
# A text of this length may be made first and paid for afterwards.
_SMALL_TEXT = 10_000
# Up to this many characters, matches are paid for as if their groups held all the text between them.
_SMALL_BATCH = 200_000
# Java's methods take their pattern as text, and so have it read at each call.
_recent_literal = lru_cache(maxsize=256)(literal_text)


def _literal(source: str) -> str | None:
    return _recent_literal(source) if len(source) < 200 else None


def compile_pattern(source: str) -> Regex:
    pattern = Regex(source)
    pattern.literal = _literal(source)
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
    if _literal(s):
        rt.charge(8)
        return compile_pattern(s)
    rt.charge(1000 + len(s))
    pattern = compile_pattern(s)
    rt.reserve(sys.getsizeof(pattern))
    return pattern


@builtin("Pattern/quote java.util.regex.Pattern/quote")
def quote(rt: Runtime, s: Text) -> str:
    """A pattern that matches s itself, for `re-pattern`.
    (re-find (re-pattern (Pattern/quote "a.b")) "axb a.b") ; => "a.b"
    """
    return joined(rt, ["\\Q", _text_replaced(rt, s, "\\E", "\\E\\\\E\\Q"), "\\E"])


@builtin("str/re-quote-replacement")
def quote_replacement(rt: Runtime, s: Text) -> str:
    """A replacement that puts in s itself, even if it holds `$`.
    (str/replace "1 USD" #"USD" (str/re-quote-replacement "$")) ; => "1 $"
    """
    return _text_replaced(rt, _text_replaced(rt, s, "\\", "\\\\"), "$", "\\$")


def _engine(pattern: Value) -> Engine:
    if type(pattern) is not Regex:
        raise wrong('a regular expression, written #"..."', pattern)
    return pattern.compiled or engine_for(pattern.content)


def _groups(rt: Runtime, engine: Engine, match: Any) -> Value:
    """The matched text, or that and then each group's if the pattern has groups."""
    groups = engine.groups
    # No group is longer than the text, nor in a regular pattern than the match.
    longest = len(match.string)
    if longest > 200 and engine.is_regular:
        longest = match.end() - match.start()
    if longest > 200 or groups > 20:
        rt.reserve(sum(end - start + 60 for start, end in match.regs))
    else:
        rt.fuel -= (1 + groups) * (64 + longest) >> 6
    return [match[0], *match.groups()] if groups else match[0]


def _briefly(shortcut: Shortcut, use: str) -> Shortcut:
    """For a short text that `re` can take. The search is paid for, and `r` is then its `BriefPattern`."""
    pattern = f"{{{shortcut.needs.index(REGEX)}}}"
    text = f"{{{shortcut.needs.index(SHORT_STR)}}}"
    is_brief = f"len({text}) < (r := r.{use}).reach and {text}.isascii()"
    tests = [f"(r := {pattern}.compiled)", shortcut.when, is_brief]
    paying = f"rt.charge(r.fuel) or len({text}) >= r.unwatched and rt.check_time()"
    return shortcut._replace(
        result=f"{paying} or ({shortcut.result})", when=" and ".join(filter(None, tests))
    )


def _matching(method: str, use: str) -> Shortcut:
    found = f"(r := r.compiled.{method}({{1}})) and ([r[0], *r.groups()] if r.re.groups else r[0])"
    return _briefly(Shortcut([REGEX, SHORT_STR], found), use)


@builtin(
    "re-find",
    _matching("search", "brief_search"),
    Shortcut([REGEX, SHORT_STR], "r if r in {1} else None", when="(r := {0}.literal)"),
)
def re_find(rt: Runtime, pattern: Value, s: Text) -> Value:
    """The first match, or nil. With groups, a vector of the match and each group.
    (re-find #"(\\d+)ms" "took 35ms") ; => ["35ms" "35"]
    """
    engine = (type(pattern) is Regex and pattern.compiled) or _engine(pattern)
    match = first_match(rt, engine, s)
    return match and _groups(rt, engine, match)


@builtin("re-matches", _matching("fullmatch", "brief_whole"))
def re_matches(rt: Runtime, pattern: Value, s: Text) -> Value:
    """Like `re-find`, but the whole string must match.
    (re-matches #"\\d+" "35ms") ; => nil
    """
    engine = (type(pattern) is Regex and pattern.compiled) or _engine(pattern)
    match = first_match(rt, engine, s, True)
    return match and _groups(rt, engine, match)


@builtin("re-seq")
def re_seq(rt: Runtime, pattern: Value, s: Text) -> Value:
    """Every match, or nil if there are none.
    (re-seq #"\\d" "a1b2") ; => ["1" "2"]
    """
    engine = (type(pattern) is Regex and pattern.compiled) or _engine(pattern)
    loops = loops_for(rt, engine, s)
    try:
        if loops is None:
            return _all_groups(rt, engine, s)
        if not engine.groups:
            found = loops.findall(s)
        elif engine.enclosed and loops is not engine.loops:
            found = list(map(list, engine.enclosed.findall(s)))
        else:
            found = list(map(list, map(engine.texts, loops.finditer(s))))
    except TimeoutError:
        return _all_groups(rt, engine, s)
    if not found:
        return None
    rt.charge(len(found) * (1 + 2 * engine.groups))
    return found


def _all_groups(rt: Runtime, engine: Engine, s: str) -> Value:
    found = []
    for batch in matches_in_turn(rt, engine, s):
        span = batch[-1].end() - batch[0].start()
        if engine.is_regular and span * engine.groups < _SMALL_BATCH:
            rt.reserve((span + 80 * len(batch)) * (1 + engine.groups))
            texts = map(engine.texts, batch)
            found += map(list, texts) if engine.groups else texts
        else:
            for match in batch:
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


def _splitting_on_literal(count: int, cuts: str, when: str) -> Shortcut:
    """With no limit, it leaves a text that ends in the separator to the builtin."""
    parts = f"(r := {{0}}.split({{1}}.literal, {cuts}))"
    return Shortcut(
        [SHORT_STR, REGEX, SMALL_INT][:count],
        "rt.charge(len(r) + (len({0}) >> 4)) or r",
        when="{1}.literal and " + when.replace("PARTS", parts),
        gives=LIST,
    )


@builtin(
    "str/split split",
    _splitting_on_literal(2, "-1", "PARTS[-1]"),
    _splitting_on_literal(3, "{2} - 1", "{2} and PARTS"),
)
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
    engine = separator.compiled
    loops = limit != 1 and loops_for(rt, engine, s)
    try:
        parts = loops and loops.split(s, min(limit, END) - 1 if limit > 0 else 0)
    except TimeoutError:
        parts = None
    if parts:
        rt.charge(len(parts))
        if engine.groups:
            parts = parts[:: 1 + engine.groups]
    else:
        parts = _split_in_turn(rt, engine, s, limit)
    return parts if limit or parts[-1] else without_empty_tail(parts)


def _split_in_turn(rt: Runtime, engine: Engine, s: str, limit: int) -> list[str]:
    parts = []
    start = 0
    cuts = filter(methodcaller("end"), chain.from_iterable(matches_in_turn(rt, engine, s)))
    for match in islice(cuts, min(limit, END) - 1) if limit > 0 else cuts:
        parts.append(s[start : match.start()])
        start = match.end()
    parts.append(s[start:])
    return parts


@builtin("re-split")
def re_split(rt: Runtime, pattern: Value, s: Text) -> Value:
    """The parts between matches, all of them.
    (re-split #"; *" "a; b") ; => ["a" "b"]
    """
    return split(rt, s, pattern, -1)


class _Template(NamedTuple):
    """A replacement: each group that it names with the text before that, and the text after the last."""

    references: list[tuple[str, int | str]]
    tail: str


def _template(rt: Budget, replacement: str, groups: int, names: frozenset[str]) -> _Template:
    references = []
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
            references.append(("".join(text), group))
            text = []
    text.append(replacement[start:])
    return _Template(references, "".join(text))


_recent_template = lru_cache(maxsize=128)(partial(_template, FREE))


def _template_for(rt: Runtime, engine: Engine, replacement: str) -> _Template:
    read = _recent_template if len(replacement) < 200 else partial(_template, rt)
    rt.charge(len(replacement) >> 4)
    return read(replacement, engine.groups, engine.names)


def _text_replaced(rt: Runtime, s: str, old: str, new: str, limit: int = END) -> str:
    if len(s) * len(new) > _SMALL_TEXT:
        rt.reserve_text(len(s) + min(s.count(old), limit) * len(new), [s, new])
        return s.replace(old, new, limit)
    replaced = s.replace(old, new, limit)
    rt.charge(len(replaced) >> 4)
    return replaced


def _replaced(rt: Runtime, s: str, match: Value, replacement: Value, limit: int) -> str:
    if type(match) is not Regex:
        if type(match) is not str:
            raise wrong("a string or a regular expression to look for", match)
        if type(replacement) is not str:
            raise wrong("a string as the replacement for a string", replacement)
        return _text_replaced(rt, s, match, replacement, limit)
    is_plain = type(replacement) is str and "$" not in replacement and "\\" not in replacement
    if is_plain and match.literal:
        return _text_replaced(rt, s, match.literal, replacement, limit)
    engine = match.compiled or _engine(match)
    if is_plain and len(s) * len(replacement) <= _SMALL_TEXT and (loops := loops_for(rt, engine, s)):
        try:
            replaced = loops.sub(replacement, s, limit)
        except TimeoutError:
            pass
        else:
            rt.fuel -= len(replaced) >> 4
            return replaced
    matches = all_matches(rt, engine, s) if limit > 1 else filter(None, [first_match(rt, engine, s)])
    pieces = []
    start = 0
    template = _Template([], replacement) if is_plain else None
    for found in matches:
        pieces.append(s[start : found.start()])
        start = found.end()
        if type(replacement) is not str:
            new = caller(rt, replacement, 1)(rt, _groups(rt, engine, found))
            pieces.append(new if type(new) is str else as_text(rt, new))
            continue
        # As in Java, a fault in it shows only once there is a match.
        template = template or _template_for(rt, engine, replacement)
        for before, group in template.references:
            text = found[group] or ""
            rt.charge(4 + (len(text) >> 4))
            pieces += before, text
        pieces.append(template.tail)
    if not pieces:
        return s
    pieces.append(s[start:])
    return joined(rt, pieces)


_TEXT_PATTERN_TEXT = [SHORT_STR, REGEX, SHORT_STR]
_IS_PLAIN = r"'$' not in {2} and '\\' not in {2}"


@builtin(
    "str/replace replace .replace",
    making_text([SHORT_STR] * 3, "{0}.replace({1}, {2})"),
    _briefly(
        making_text(_TEXT_PATTERN_TEXT, "r.compiled.sub({2}, {0})", when="r.is_regular and " + _IS_PLAIN),
        "brief_search",
    ),
    making_text(_TEXT_PATTERN_TEXT, "{0}.replace({1}.literal, {2})", when="{1}.literal and " + _IS_PLAIN),
)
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
