"""Pattern and Matcher."""

from ...errors import fault, wrong
from ...runtime.budgets import Runtime
from ...values.types import Regex, Value
from .. import patterns
from ..classes import JavaClass
from ..matchers import UNSTARTED, WHOLE, Matcher, find_next, last_match, re_matcher, text_at
from ..text import joined

_FLAGS = {
    "CASE_INSENSITIVE": 2,
    "COMMENTS": 4,
    "MULTILINE": 8,
    "DOTALL": 32,
    "UNICODE_CASE": 64,
    "UNICODE_CHARACTER_CLASS": 256,
}
_LETTERS = dict(zip(_FLAGS.values(), "ixmsuU"))


def _compile(rt: Runtime, source: str, flags: int = 0) -> Value:
    if flags & ~sum(_LETTERS):
        raise wrong(f"flags among {', '.join(_FLAGS)}", flags, "java_domain_error")
    letters = "".join(letter for flag, letter in _LETTERS.items() if flags & flag)
    return patterns.re_pattern(rt, joined(rt, [f"(?{letters})", source]) if letters else source)


def _matches(rt: Runtime, source: str, text: str) -> bool:
    return patterns.re_matches(rt, _compile(rt, source), text) is not None


PATTERN = JavaClass(
    "Pattern",
    [Regex],
    """A regular expression, which `#"..."` writes too.
    (re-find (Pattern/compile "b" Pattern/CASE_INSENSITIVE) "AB") ; => "B\"""",
)
PATTERN.constants.update(_FLAGS)
PATTERN.add_statics(
    {"compile(String)": _compile, "compile(String, int)": _compile, "matches(String, String)": _matches}
)
PATTERN.add_methods(
    {
        "matcher(String)": re_matcher,
        "pattern()": lambda pattern: pattern.content,
        "split(String)": lambda rt, pattern, text: patterns.split(rt, text, pattern),
        "split(String, int)": lambda rt, pattern, text, limit: patterns.split(rt, text, pattern, limit),
    }
)


def _span(rt: Runtime, matcher: Matcher, group: int | str) -> tuple[int, int]:
    spans = last_match(rt, matcher)
    is_named = isinstance(group, str)
    number = matcher.engine.compiled.groupindex.get(group, -1) if is_named else group
    if not 0 <= number < len(spans):
        java_class = "IllegalArgumentException" if is_named else "IndexOutOfBoundsException"
        raise fault("finds no group {}.", group, reason="java_domain_error", java_class=java_class)
    return spans[number]


def _group(rt: Runtime, matcher: Matcher, group: int | str = 0) -> str | None:
    return text_at(rt, matcher, _span(rt, matcher, group))


def _start(rt: Runtime, matcher: Matcher, group: int | str = 0) -> int:
    start, _ = _span(rt, matcher, group)
    return start


def _end(rt: Runtime, matcher: Matcher, group: int | str = 0) -> int:
    _, end = _span(rt, matcher, group)
    return end


def _reset(rt: Runtime, matcher: Matcher) -> Matcher:
    matcher.move(rt, UNSTARTED)
    return matcher


def _looking_at(rt: Runtime, matcher: Matcher) -> bool:
    if matcher.move(rt, 1) and _start(rt, matcher) == 0:
        return True
    return matcher.move(rt, UNSTARTED)


MATCHER = JavaClass(
    "Matcher",
    [Matcher],
    """What `re-matcher` gives.
    (let [m (re-matcher #"(?<n>\\d+)ms" "in 35ms")] (when (.find m) (.group m "n"))) ; => "35\"""",
)
MATCHER.add_statics({"quoteReplacement(String)": patterns.quote_replacement})
MATCHER.add_methods(
    {
        f"{name}({group})": function
        for name, function in {"group": _group, "start": _start, "end": _end}.items()
        for group in ("", "int", "String")
    }
)
MATCHER.add_methods(
    {
        "find()": find_next,
        "groupCount()": lambda matcher: matcher.engine.compiled.groups,
        "lookingAt()": _looking_at,
        "matches()": lambda rt, matcher: matcher.move(rt, WHOLE),
        "replaceAll(String)": lambda rt, m, new: patterns.replace(rt, m.content, m.pattern, new),
        "replaceFirst(String)": lambda rt, m, new: patterns.replace_first(rt, m.content, m.pattern, new),
        "reset()": _reset,
    }
)
