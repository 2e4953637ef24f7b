"""Evidence as text for a page. Its only markup is highlighting, which escapes what it wraps.

A block that is cut links to `whole`, the address of a JSON document that has all of it.
"""

import json
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from os.path import commonprefix
from typing import Any, NamedTuple
from unicodedata import bidirectional

from markupsafe import Markup
from pygments import format as format_tokens
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers.data import JsonLexer

from ...agents.experiments import wording
from ...analysis.reports.chains import WAITING
from ...analysis.reports.costs import Amount, dollars
from ...analysis.reports.diffs import DiffLine
from ...analysis.reports.timeline import GOOD_STATUSES
from ...analysis.store.files import shown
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
_LINE_PREVIEW_CHARS = 120
_DIFF_LINES = 400
_DIFF_CONTEXT_CHARS = 100
_DIFF_CLASSES = {"-": "gd", "+": "gi", "…": "gu", " ": ""}
# A mark inside a word, as Hebrew writes its acronyms, opens no string. One left open ends with its line.
_QUOTED = re.compile(r"""((?<!\w)"(?:[^"\\\n]|\\.)*"?)""")
_QUOTED_OR_COMMENT = re.compile(rf"({_QUOTED.pattern[1:-1]}|(?<!\S);.*)")
_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second"))
_GOOD = (*GOOD_STATUSES, "complete", "available")


class _Stretch(NamedTuple):
    """A part of a line that is shown, and the markup around it."""

    start: int
    end: int
    shape: str


def text(value: Any) -> str:
    """Whatever a template prints passes through here, so no evidence can hide or reorder its neighbours."""
    if isinstance(value, Markup):
        return value
    if value is None or type(value) in (bool, dict, list):
        value = "–" if value is None else json.dumps(value, ensure_ascii=False)
    value = str(value)
    return safe(value if len(value) <= MAX_LINE_CHARS else value[:MAX_LINE_CHARS] + "…")


def sentence(message: str) -> Markup:
    """One of our own messages, with what it has in backticks as code."""
    parts = safe(message[:1].upper() + message[1:]).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts)
    )


def lisp(source: str, whole: str, limit: int = MAX_BLOCK_CHARS) -> Markup:
    return _block(source, PtcLispLexer(stripnl=False), "lisp", whole, limit)


def report(message: str, whole: str) -> Markup:
    """An error's report. The lines under its first do not wrap, so that its caret stays under its place."""
    first, newline, excerpt = safe(message[:MAX_BLOCK_CHARS]).partition("\n")
    block = Markup('<pre class="report">\n{}{}<span class="excerpt">{}</span></pre>').format(
        _uncoloured(first), newline, excerpt
    )
    return (
        block + _cut(f"Cut at {MAX_BLOCK_CHARS:,} characters", whole)
        if len(message) > MAX_BLOCK_CHARS
        else block
    )


def verbatim(content: str) -> Markup:
    """Never cut: it is what a person decides on, or types."""
    return Markup("<pre>\n{}</pre>").format(_uncoloured(content))


def lisp_line(source: str) -> Markup:
    """The start of a program, on one line."""
    line = " ".join(source.split())
    if len(line) > _LINE_PREVIEW_CHARS:
        line = line[:_LINE_PREVIEW_CHARS] + "…"
    return Markup("<code>{}</code>").format(_highlighted(line, PtcLispLexer()))


def diff(lines: list[DiffLine], whole: str) -> Markup:
    block = Markup('<pre class="diff">\n{}</pre>').format(
        Markup("\n").join(map(_diff_line, lines[:_DIFF_LINES]))
    )
    if len(lines) > _DIFF_LINES:
        return block + _cut(f"Cut at {_DIFF_LINES} lines", whole)
    return block if lines else _cut("They are alike as far as they can be shown", whole)


def _diff_line(line: DiffLine) -> Markup:
    """What differs from its counterpart is marked, and stays in view however long the line is."""
    content = line.text
    start = 0
    end = len(content)
    if line.counterpart is not None:
        start = len(commonprefix([content, line.counterpart]))
        end -= len(commonprefix([each[start:][::-1] for each in (content, line.counterpart)]))
    is_marked = end - start < len(content)
    stretches = [
        _Stretch(max(0, start - _DIFF_CONTEXT_CHARS), start, "{}"),
        _Stretch(start, min(end, start + MAX_LINE_CHARS), "<mark>{}</mark>" if is_marked else "{}"),
        _Stretch(end, min(len(content), end + _DIFF_CONTEXT_CHARS), "{}"),
    ]
    shape = Markup('<span class="{}">{} <bdi>{}</bdi></span>')
    return shape.format(_DIFF_CLASSES[line.mark], line.mark, Markup().join(_set_apart(content, stretches)))


def _set_apart(line: str, stretches: list[_Stretch]) -> Iterator[Markup]:
    """These stretches, with an ellipsis for the rest. Each string and comment has its own direction."""
    parts = [line] if line.isascii() else _QUOTED_OR_COMMENT.split(line[: stretches[-1].end])
    if stretches[0].start:
        yield Markup("…")
    gaps = {each.end for each, later in pairwise(stretches) if each.end < later.start}
    start = 0
    for at, part in enumerate(parts):
        end = start + len(part)
        html = Markup()
        for each in stretches:
            if visible := line[max(start, each.start) : min(end, each.end)]:
                is_cut = each.end in gaps and each.end <= end
                html += Markup(each.shape).format(safe(visible) + ("…" if is_cut else ""))
        yield Markup('<bdi dir="{}">{}</bdi>').format(_direction(part), html) if at % 2 and html else html
        start = end
    if stretches[-1].end < len(line):
        yield Markup("…")


def _direction(content: str) -> str:
    """That of its first letter, which may be out of view."""
    kinds = (kind for kind in map(bidirectional, content) if kind in ("L", "R", "AL"))
    return "ltr" if next(kinds, "L") == "L" else "rtl"


def payload(value: Any, whole: str, limit: int = MAX_BLOCK_CHARS) -> Markup:
    """A string as the prose that it is, and any other value as JSON."""
    if type(value) is str:
        return _block(value, None, "prose", whole, limit)
    parts = []
    size = 0
    for part in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        parts.append(part)
        size += len(part)
        if size > limit:
            break
    laid_out = json.dumps(value, ensure_ascii=False) if size <= 80 else "".join(parts)
    return _block(laid_out, JsonLexer(stripnl=False), "json", whole, limit)


def _block(content: str, lexer: Lexer | None, kind: str, whole: str, limit: int) -> Markup:
    kept = content[:limit].replace("\r\n", "\n")
    coloured = len(kept) if lexer else 0
    if kind == "json" and coloured > _COLOURED_JSON_CHARS:
        coloured = kept.rfind("\n", 0, _COLOURED_JSON_CHARS) + 1
    head = _highlighted(kept[:coloured], lexer) if lexer else ""
    tail = _uncoloured(kept[coloured:])
    # A browser drops the first newline of a <pre>, so there is one for it to drop.
    block = Markup('<pre class="{}">\n{}{}</pre>').format(kind, head, tail)
    return block + _cut(f"Cut at {limit:,} characters", whole) if len(content) > limit else block


def _uncoloured(content: str) -> Markup | str:
    """A quoted string that may run from right to left is set apart, as a coloured one is."""
    content = safe(content)
    if content.isascii():
        return content
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(part) if at % 2 and not part.isascii() else part
        for at, part in enumerate(_QUOTED.split(content))
    )


def _cut(why: str, whole: str) -> Markup:
    return Markup('<p class="cut">{}; <a href="{}">the JSON has all</a>.</p>').format(why, whole)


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
    if status == WAITING:
        return "waiting"
    if status in _GOOD:
        return "good"
    return "unsure" if status in (None, "open", "incomplete", "ambiguous") else "bad"


FILTERS = {
    **{each.__name__: each for each in (lisp, lisp_line, diff, payload, report, sentence, verbatim)},
    **{each.__name__: each for each in (period, moment, short, shown, words, tone, counted)},
    **{each.__name__: each for each in (cost_caveats, figure, pairs, step_name, step_cause, step_usage)},
    **{each.__name__: _whole(each) for each in (number, duration, dollars)},
    "measure_name": wording.LABELS.get,
    "measure_figure": wording.figure,
    "measure_difference": wording.difference_text,
}
