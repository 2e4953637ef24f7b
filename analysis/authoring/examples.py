"""Finding `expression ; => value` in docstrings and test files.

Every piece of code is handed on with blank space before it, so that errors name its place in the file.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ptclisp.engine import Form, ListForm, Name, defined_name, expects_error, is_complete, read
from ptclisp.errors import LispError, Source

# A `;` in a string or a character starts no comment.
_TOKEN = re.compile(r'(?P<string>"[^"\\]*(?:\\[\s\S][^"\\]*)*")|\\.|(?P<marker>;+[ \t]*=>.*)|;.*')
_MARKER = re.compile(r";+[ \t]*=>[ \t]*")
_STATEMENTS = ("fake", "traces", "mission")
_SETUP = re.compile(rf"\s*\((?:def|defn|{'|'.join(_STATEMENTS)})\s")


class ExampleForm(NamedTuple):
    """One form. `expected` is the text after `; =>`, or None if the form only prepares for others."""

    line: int
    column: int
    text: str
    expected: str | None = None

    @property
    def placed(self) -> str:
        return "\n" * (self.line - 1) + " " * (self.column - 1) + self.text

    @property
    def head(self) -> str | None:
        match = re.match(r"\(\s*([^\s()\[\]{}\"]+)", self.text)
        return match and match[1]

    @property
    def is_statement(self) -> bool:
        """Whether it speaks to the test runner, and is no code to evaluate."""
        return self.expected is None and self.head in _STATEMENTS


class Group(NamedTuple):
    """Steps that share their definitions: those of one docstring, or of one test file."""

    name: str | None
    steps: list[ExampleForm]


def read_test_file(text: str, file: str) -> list[Group]:
    """Raises LispError for text that cannot be read, and for a `; =>` that follows no whole form."""
    read(text, file)
    return [Group(None, _steps(text, file))]


def read_docstrings(text: str, file: str) -> list[Group]:
    """The examples in a component's docstrings. Prose may stand between them."""
    groups = []
    line = 1
    seen = 0
    for form in read(text, file):
        if type(form) is not ListForm or len(form) < 3:
            continue
        _, name, docstring, *body = form
        if type(docstring) is not str or "=>" not in docstring:
            continue
        if defined_name(form) and not body:  # the string is then its value
            continue
        strings = (token for token in _TOKEN.finditer(text, form.at, form.end) if token["string"])
        token = next(token for token in strings if read(token[0])[0] == docstring)
        line = line + text.count("\n", seen, token.start())
        seen = token.start()
        margin = " " * (token.start() - text.rfind("\n", 0, token.start()))
        # Unescaped line by line, and with `\n` put back, so that each keeps its number.
        lines = [
            read(f'"{each} "')[0][:-1].replace("\n", "\\n") for each in (margin + token[0][1:-1]).split("\n")
        ]
        if steps := _steps("\n" * (line - 1) + "\n".join(example_lines(lines)), file):
            groups.append(Group(getattr(name, "text", None), steps))
    return groups


def example_lines(lines: list[str]) -> list[str]:
    """The lines of a docstring with its prose made blank."""
    code = [""] * len(lines)
    free = 0
    for at, line in enumerate(lines):
        if at < free:
            continue
        end = at + 1
        if _SETUP.match(line):
            while end < len(lines) and not is_complete("\n".join(lines[at:end])):
                end += 1
            if not _MARKER.search(lines[end - 1]):
                code[at:end] = lines[at:end]
                free = end
                continue
        if marker := _last_marker(lines[end - 1]):
            start = at if _SETUP.match(line) else _start(lines, free, at, marker.start())
            code[start:end] = lines[start:end]
            expected = lines[end - 1][marker.end() :]
            while end < len(lines) and not _is_whole(expected):
                more = lines[end].lstrip().lstrip(";")
                code[end] = ";" + more
                expected = f"{expected}\n{more}"
                end = end + 1
            free = end
    return code


def _last_marker(line: str) -> re.Match[str] | None:
    """A marker in backquotes is prose about examples."""
    found = [match for match in _MARKER.finditer(line) if line.count("`", 0, match.start()) % 2 == 0]
    return found[-1] if found else None


def _start(lines: list[str], first: int, last: int, stop: int) -> int:
    """The line on which the form before a marker begins: the nearest from which the text can be read."""
    for start in range(last, first - 1, -1):
        try:
            if read("\n".join([*lines[start:last], lines[last][:stop]])):
                return start
        except LispError:
            continue
    return last


def _is_whole(expected: str) -> bool:
    return expects_error(expected) or (bool(expected.strip()) and is_complete(expected))


def _steps(text: str, file: str) -> list[ExampleForm]:
    source = Source(file, text)
    steps = []
    done = 0
    line = 1
    seen = 0

    def refuse(message: str, at: int) -> LispError:
        return LispError("invalid_example", message).passed((source, at, None))

    for marker, expected, end in [*_expectations(text), (len(text), None, len(text))]:
        try:
            spans = _spans(text[done:marker])
        except LispError:
            read(text, file)  # a fault in the text itself has a better message
            raise refuse("`; =>` goes after a whole top-level form, not inside one.", marker) from None
        if expected is not None:
            if not spans:
                raise refuse("There is no expression before this `; =>`.", marker)
            if not expects_error(expected) and not _is_one_form(expected):
                raise refuse(
                    "After `; =>` comes one value, (fail VALUE), or `error` and some of its words.", marker
                )
        for index, (start, stop) in enumerate(spans, 1):
            line = line + text.count("\n", seen, done + start)
            seen = done + start
            column = seen - text.rfind("\n", 0, seen)
            steps.append(
                ExampleForm(line, column, text[seen : done + stop], expected if index == len(spans) else None)
            )
        done = end
    return steps


def _expectations(text: str) -> Iterator[tuple[int, str, int]]:
    """Where each marker is, what it expects, and where that ends. A long value goes on in comments."""
    continuation = re.compile(r"\n[ \t]*;+(?![ \t;]*=>)(.*)")
    end = 0
    for token in _TOKEN.finditer(text):
        if token["marker"] and token.start() >= end:
            expected = _MARKER.sub("", token[0], 1)
            end = token.end()
            while not _is_whole(expected) and (more := continuation.match(text, end)):
                expected = f"{expected}\n{more[1]}"
                end = more.end()
            yield token.start(), expected.strip(), end


def _is_one_form(text: str) -> bool:
    try:
        return len(read(text)) == 1
    except LispError:
        return False


def _spans(text: str) -> list[tuple[int, int]]:
    """Where each form of the text starts and stops. The reader keeps the places of bracketed forms only."""
    forms: list[Any] = read(text)
    bare = _TOKEN.sub(lambda token: " " * len(token[0]) if token[0][0] == ";" else token[0], text)
    spans = []
    done = 0
    for index, form in enumerate(forms):
        if isinstance(form, Form) and form.end > form.at:
            spans.append((form.at, form.end))
            done = form.end
        elif index == len(forms) - 1:  # any other has no effect, so only the last counts
            start = form.at if isinstance(form, Name | Form) else len(bare) - len(bare[done:].lstrip())
            spans.append((start, len(bare.rstrip())))
    return spans
