"""Whether an outcome is what the text after `; =>` says."""

from typing import Any, NamedTuple

from ..compiler.program import Program
from ..errors import LispError
from ..runtime.budgets import FREE
from ..runtime.evaluation import evaluate
from ..syntax.reader import Form, MapForm, Name, read
from ..values.equality import equal
from ..values.keys import as_dict
from ..values.printer import show
from ..values.types import MAPS, VECTORS, Symbol, Value
from ..values.vectors import as_list

_ANYTHING = "..."


class Mismatch(NamedTuple):
    """`expected` has what `...` matched filled in, so that the two differ only where the example is wrong."""

    expected: Value
    actual: Value


def expects_error(expected: str) -> bool:
    return expected.partition(" ")[0] in ("error", "error:")


def judge(expected: str, value: Value, error: LispError | None) -> Mismatch | LispError | None:
    """None if the outcome is as expected. Otherwise the two values, or the error that came."""
    if expects_error(expected):
        if error is None:
            return Mismatch(Symbol(expected), value)
        _, _, words = expected.partition(" ")
        return None if words.strip() in f"{error.reason}: {error.message}" else error
    if error is None and show(value, len(expected) + 1) == expected:
        return None  # this covers the values that are not equal to themselves, such as NaN
    try:
        pattern = _read_pattern(expected)
    except LispError as unreadable:
        return LispError("invalid_example", f"What follows `; =>` is not data. {unreadable.message}")
    items = as_list(FREE, pattern) if expected.startswith("(") else []
    if len(items) == 2 and items[0] == Symbol("fail"):
        if error is None:
            return Mismatch(Symbol(expected), value)
        if error.reason != "explicit_failure" and error.raw is None:
            return error
        _, pattern = items
        value = error.raw
    elif error:
        return error
    filled = _fill(pattern, value)
    return None if equal(FREE, filled, value) else Mismatch(filled, value)


def _read_pattern(text: str) -> Value:
    """The text as data. A map's closing `...` becomes a key, with itself for a value."""
    gaps = []
    pending = list[Any](read(text))
    while pending:
        form = pending.pop()
        if isinstance(form, Form):
            if (
                type(form) is MapForm
                and len(form) % 2
                and type(form[-1]) is Name
                and form[-1].text == _ANYTHING
            ):
                gaps.append(form[-1].at)
            pending += form
    parts = [text[start:stop] for start, stop in zip([0, *sorted(gaps)], [*sorted(gaps), None])]
    return evaluate(Program("(quote " + f"{_ANYTHING} ".join(parts) + "\n)", "<expected>")).value


def _fill(pattern: Value, actual: Value) -> Value:
    if _is_anything(pattern):
        return actual
    if type(pattern) in VECTORS and type(actual) in VECTORS:
        wanted = as_list(FREE, pattern)
        found = as_list(FREE, actual)
        is_open = bool(wanted) and _is_anything(wanted[-1])
        wanted = wanted[:-1] if is_open else wanted
        return [*map(_fill, wanted, found), *wanted[len(found) :], *(found[len(wanted) :] if is_open else ())]
    if type(pattern) in MAPS and type(actual) in MAPS:
        entries = as_dict(FREE, pattern)
        others = as_dict(FREE, actual)
        stated = {key: item for key, item in entries.items() if not _is_anything(key)}
        filled = {key: _fill(item, others[key]) if key in others else item for key, item in stated.items()}
        return {**others, **filled} if len(stated) < len(entries) else filled
    return pattern


def _is_anything(value: Value) -> bool:
    return type(value) is Symbol and value.content == _ANYTHING
