"""A Pygments lexer for PTC-Lisp. It takes any text, since it mostly sees half-typed forms."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

_NAME = r"[^\s,;()\[\]{}\"\\]+"
_END = r"(?![^\s,;()\[\]{}\"\\])"
_STRING = r'"[^"\\]*(?:\\[\s\S]?[^"\\]*)*"?'


@cache
def _builtins() -> frozenset[str]:
    from ptclisp.engine import catalog

    return frozenset(catalog())


def _symbol(_lexer: RegexLexer, match: Any) -> Iterator[tuple[int, Any, str]]:
    name = match[0]
    if name in _builtins():
        token = Name.Builtin
    elif name.startswith(("data/", "tool/")):
        token = Name.Variable
    else:
        token = Name.Function if "/" in name else Name
    yield match.start(), token, name


class PtcLispLexer(RegexLexer):
    name = "PTC-Lisp"
    aliases = ["ptclisp", "ptc-lisp"]
    mimetypes = ["text/x-ptc-lisp"]

    tokens = {
        "root": [
            (r"[\s,]+", Whitespace),
            (r";.*", Comment.Single),
            (r"#_", Comment.Special),
            ("#" + _STRING, String.Regex),
            (_STRING, String.Double),
            (r"\\(?:\w+|[\s\S])?", String.Char),
            (rf"(\()(ns|def|defn-?|defonce){_END}", bygroups(Punctuation, Keyword.Declaration)),
            (r"#?[({]|[\[\])}]", Punctuation),
            (r"#?'|[`~@^]", Operator),
            (rf"(?:nil|true|false){_END}", Keyword.Constant),
            (rf"[-+]?\d+{_END}", Number.Integer),
            (rf"(?:[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|##(?:-?Inf|NaN)){_END}", Number.Float),
            (rf":(?:{_NAME})?", String.Symbol),
            (_NAME, _symbol),
        ]
    }
