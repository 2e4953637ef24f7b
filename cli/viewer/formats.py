"""Evidence as text for a page. Its only markup is highlighting, and Pygments escapes what that wraps."""

import json
from collections.abc import Callable
from typing import Any

from markupsafe import Markup
from pygments import format as format_tokens
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers.data import JsonLexer
from pygments.lexers.diff import DiffLexer
from pygments.lexers.special import TextLexer

from ...analysis.reports.costs import Amount, dollars
from ...analysis.reports.diffs import DiffLine
from ...analysis.reports.timeline import GOOD_STATUSES
from ..repl.lexer import PtcLispLexer
from ..reports.words import (
    cost_caveats,
    duration,
    moment,
    number,
    pairs,
    short_digests,
    step_cause,
    step_name,
    step_usage,
)
from ..terminal import counted, safe

MAX_LINE_CHARS = 2_000
MAX_BLOCK_CHARS = 40_000

# Highlighting makes an element of each token, and a page can hold forty large payloads.
_COLOURED_JSON_CHARS = 4_000
_FORMATTER = HtmlFormatter(nowrap=True)
_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second"))
_GOOD = (*GOOD_STATUSES, "complete", "available")


def text(value: Any) -> str:
    """Whatever a template prints passes through here, so no evidence can hide or reorder its neighbours."""
    if isinstance(value, Markup):
        return value
    if value is None or type(value) in (bool, dict, list):
        value = "–" if value is None else json.dumps(value, ensure_ascii=False)
    value = str(value)
    return safe(value if len(value) <= MAX_LINE_CHARS else value[:MAX_LINE_CHARS] + "…")


def lisp(source: str, limit: int = MAX_BLOCK_CHARS) -> Markup:
    return _block(source, PtcLispLexer(stripnl=False), "lisp", limit)


def lisp_line(source: str) -> Markup:
    """The start of a program, on one line."""
    line = " ".join(source[:400].split())[:120]
    return Markup("<code>{}</code>").format(_highlighted(line, PtcLispLexer()))


def diff(lines: list[DiffLine]) -> Markup:
    return _block("\n".join(map(str, lines)), DiffLexer(), "diff", MAX_BLOCK_CHARS)


def payload(value: Any, limit: int = MAX_BLOCK_CHARS) -> Markup:
    """A string as the prose that it is, and any other value as JSON."""
    if type(value) is str:
        return _block(value, TextLexer(stripnl=False), "prose", limit)
    parts = []
    size = 0
    for part in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        parts.append(part)
        size += len(part)
        if size > limit:
            break
    laid_out = json.dumps(value, ensure_ascii=False) if size <= 80 else "".join(parts)
    return _block(laid_out, JsonLexer(stripnl=False), "json", limit)


def _block(whole: str, lexer: Lexer, kind: str, limit: int) -> Markup:
    shown = whole[:limit].replace("\r\n", "\n")
    coloured = _COLOURED_JSON_CHARS if kind == "json" else limit
    head = shown[:coloured]
    tail = shown[coloured:]
    # A browser drops the first newline of a <pre>, so there is one for it to drop.
    block = Markup('<pre class="{}">\n{}{}</pre>').format(kind, _highlighted(head, lexer), safe(tail))
    if len(whole) > limit:
        cut = Markup('<p class="cut">Cut at {:,} characters; the JSON link has all.</p>')
        return block + cut.format(limit)
    return block


def _highlighted(code: str, lexer: Lexer) -> Markup:
    tokens = lexer.get_tokens(safe(code))
    return Markup(format_tokens(tokens, _FORMATTER).removesuffix("" if code.endswith("\n") else "\n"))


def _whole(form: Callable[[int], str]) -> Callable[[Any], Any]:
    """Any value may stand where a count belongs, and is then shown as it is."""
    return lambda value: form(value) if type(value) is int else value


def figure(known: int, name: str, exact: bool = True) -> str:
    """In the unit of the total of that `name`."""
    spell = {"duration_ms": duration, "cost_microusd": dollars}.get(name, number)
    return Amount(known, exact).text(spell)


def period(seconds: int) -> str:
    size, unit = next((size, unit) for size, unit in _UNITS if seconds % size == 0)
    return counted(seconds // size, unit).removeprefix("1 ")


def short(value: Any) -> Any:
    return short_digests(value) if type(value) is str else value


def words(name: str) -> str:
    return name.replace("_", " ").removesuffix("?")


def tone(status: Any) -> str:
    """The class for a status. Evidence picks one of ours, and never names its own."""
    if status in _GOOD:
        return "good"
    return "unsure" if status in (None, "open", "incomplete", "ambiguous") else "bad"


FILTERS = {
    **{each.__name__: each for each in (lisp, lisp_line, diff, payload, period, moment, short, words, tone)},
    **{each.__name__: each for each in (cost_caveats, figure, pairs, step_name, step_cause, step_usage)},
    **{each.__name__: _whole(each) for each in (number, duration, dollars)},
}
