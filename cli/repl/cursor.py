"""Where the cursor stands in half-typed source: the forms open around it, and the word it is in."""

import re
from typing import NamedTuple

from pygments.token import Comment, Operator, Punctuation, String, Whitespace

from .lexer import PtcLispLexer

_LEXER = PtcLispLexer()
_CLOSED_STRING = re.compile(r'#?"[^"\\]*(?:\\[\s\S][^"\\]*)*"')
# Forms whose arguments are a body, and so are indented by two rather than aligned.
_BODY = re.compile(r"def.*|ns|fn|letfn|let|loop|do|doseq|dotimes|for|if.*|when.*|case|condp?|program")


class Item(NamedTuple):
    """A finished element. A nested form is given by its opening bracket."""

    text: str
    start: int


class OpenForm(NamedTuple):
    opener: str
    start: int
    items: list[Item]

    @property
    def head(self) -> str | None:
        return self.items[0].text if self.items and self.opener.endswith("(") else None


class Place(NamedTuple):
    forms: list[OpenForm]  # outermost first
    word: str  # what stands just before the cursor; an open string keeps its quote
    in_string: bool
    in_comment: bool


def locate(text: str) -> Place:
    """The place at the end of `text`."""
    forms: list[OpenForm] = []
    word = ""
    in_string = False
    in_comment = False
    for start, token, value in _LEXER.get_tokens_unprocessed(text):
        last = start + len(value) == len(text)
        if token in Whitespace or token in Operator or token in Comment:
            in_comment = last and token is Comment.Single
        elif token in Punctuation and value in ")]}":
            del forms[-1:]
        elif last and token not in Punctuation and not _CLOSED_STRING.fullmatch(value):
            word = value
            in_string = token in (String.Double, String.Regex)
        else:
            if forms:
                forms[-1].items.append(Item(value, start))
            if token in Punctuation:
                forms.append(OpenForm(value, start, []))
    return Place(forms, word, in_string, in_comment)


def indentation(text: str) -> int:
    """The column at which a new line after `text` starts, by Clojure's conventions."""
    place = locate(text + "\n")
    if place.in_string or not place.forms:
        return 0
    form = place.forms[-1]
    inside = _column(text, form.start) + len(form.opener)
    if form.head is None or form.head[-1] in "([{":
        return inside
    if len(form.items) > 1 and not _BODY.fullmatch(form.head):
        return _column(text, form.items[1].start)
    return inside + 1


def _column(text: str, offset: int) -> int:
    return offset - text.rfind("\n", 0, offset) - 1
