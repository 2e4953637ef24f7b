"""Cases: what each trial is given, and what it should give back."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ptclisp.codec import JsonError, decode, encode
from ptclisp.convert import to_json
from ptclisp.engine import from_python
from ptclisp.errors import LispError
from ptclisp.hints import did_you_mean

from ...analysis.store.files import StrPath
from ...kernel.documents.files import read_text
from ...kernel.errors import KernelError
from .case_tables import ExpectedCell, table_rows

_KEYS = ("id", "input", "expect")


class _Anything:
    def __repr__(self) -> str:
        return "ANYTHING"

    def __reduce__(self) -> str:
        return "ANYTHING"


# No expectation. None would not do: a case may expect nil.
ANYTHING: Any = _Anything()


@dataclass(frozen=True)
class Case:
    """`input` is a run's input, or the text of an agent's task. `extra` has any other keys, for a scorer.

    A spreadsheet's cell cannot say whether 42 is a number, so `expect_text` keeps it as text too.
    """

    id: str
    input: str | Mapping[str, Any]
    expect: Any = ANYTHING
    extra: Mapping[str, Any] = field(default_factory=dict)
    expect_text: str | None = None

    @property
    def has_expectation(self) -> bool:
        return self.expect is not ANYTHING

    def as_json(self) -> dict[str, Any]:
        expected = {"expect": self.expect} if self.has_expectation else {}
        return to_json(from_python({"id": self.id, "input": self.input, **expected, **self.extra}))


Cases = StrPath | Iterable[Case | Mapping[str, Any]]


def read_cases(path: StrPath) -> list[Case]:
    """From JSON Lines, or from CSV if the name ends in `.csv` or `.tsv`."""
    path = Path(path)
    text = read_text(path, "cases_invalid")
    rows = table_rows(text, path) if path.suffix.lower() in (".csv", ".tsv") else _json_rows(text, path)
    return _checked(rows, str(path))


def write_cases(path: StrPath, cases: Iterable[Case]) -> None:
    """As JSON Lines, in a new file. Only its owner can read it, since recorded inputs are private."""
    lines = [encode(case.as_json(), sort_keys=False) + b"\n" for case in cases]
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(lines)
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. Name a new file."
        raise KernelError("invalid_destination", message) from None


def cases_of(given: Cases) -> list[Case]:
    if isinstance(given, str | os.PathLike):
        return read_cases(given)
    return _checked(((f"case {number}", each) for number, each in enumerate(given, 1)), "the list")


def require_expectations_spelt(cases: Iterable[Case]) -> None:
    """With no scorer to read it, a misspelt `expect` would let every result pass."""
    for case in cases:
        for key in () if case.has_expectation else case.extra:
            if did_you_mean(key, ["expect"]) or key.lower().startswith("expect"):
                raise _invalid(f"the case {case.id}", f"it has {key}, which nothing reads. Name it expect.")


def _json_rows(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            yield f"{path}:{number}", decode(line)
        except JsonError as error:
            problem = f"this is not valid JSON: {error.message}. Write each case as one object on one line."
            raise _invalid(f"{path}:{number}", problem) from None


def _checked(rows: Iterable[tuple[str, Any]], source: str) -> list[Case]:
    cases = []
    places: dict[str, str] = {}
    for place, row in rows:
        case = row if isinstance(row, Case) else _case_of(row, place)
        if not isinstance(case.id, str) or not case.id.strip():
            raise _invalid(place, "its id must be text or a whole number, and not empty.")
        if case.id in places:
            raise _invalid(place, f"the id {case.id} is taken, by {places[case.id]}. Give each its own.")
        if not isinstance(case.input, Mapping) and not (isinstance(case.input, str) and case.input.strip()):
            raise _invalid(place, "its input must be an object, or the text of a task.")
        try:
            case.as_json()
        except LispError as error:
            raise _invalid(place, f"it must be JSON data. {error.public_message}") from None
        places[case.id] = place
        cases.append(case)
    if not cases:
        raise _invalid(source, "it holds no case. Each has an id, an input and what to expect.")
    return cases


def _case_of(row: Any, place: str) -> Case:
    if not isinstance(row, Mapping):
        raise _invalid(place, 'a case is an object, such as {"id": "a", "input": {...}, "expect": 3}.')
    for key in ("id", "input"):
        if key not in row:
            raise _invalid(place, f"it has no {key}. Its keys: {', '.join(map(str, row)) or 'none'}.")
    expect = row.get("expect", ANYTHING)
    is_cell = isinstance(expect, ExpectedCell)
    return Case(
        id=str(row["id"]) if type(row["id"]) is int else row["id"],
        input=row["input"],
        expect=expect.value if is_cell else expect,
        extra={key: value for key, value in row.items() if key not in _KEYS},
        expect_text=expect.text if is_cell else None,
    )


def _invalid(place: str, problem: str) -> KernelError:
    return KernelError("cases_invalid", f"{place}: {problem}")
