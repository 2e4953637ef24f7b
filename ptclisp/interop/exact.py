"""What JSON loses of a Python tool's result: decimals, integer keys, sets, NaN and the infinities.

A result is recorded as JSON, and the program must get the same value live and on replay. So the record
notes those parts beside the value, under `exact`, and the program's value is always made from the two.
A part is named by its number in a walk of the JSON, with keys in order, so the note repeats no key.
"""

from decimal import Decimal
from itertools import count, repeat
from typing import Any

from ..runtime.budgets import FREE
from ..values.keys import box, in_order, unbox, unbox_all
from ..values.types import Set, Value


def exact_parts(original: Value, data: Any) -> dict[str, Any]:
    """The note for `data`, which is `original` as JSON, perhaps with secrets struck from it."""
    decimals: dict[str, str] = {}
    floats: dict[str, str] = {}
    integer_keys: list[int] = []
    sets: list[int] = []
    numbers = count()

    def visit(source: Value, part: Any, key: Any = None) -> None:
        number = next(numbers)
        if type(key) is int:
            integer_keys.append(number)
        if type(source) is Decimal and type(part) in (int, float):
            decimals[str(number)] = str(source)
        elif type(source) is float and part is None:
            floats[str(number)] = str(source)
        elif type(part) is list:
            if type(source) is Set:
                sets.append(number)
                source = unbox_all(FREE, in_order(FREE, source.members))
            sources = source if type(source) is list and len(source) == len(part) else repeat(None)
            for each, item in zip(sources, part):
                visit(each, item)
        elif type(part) is dict:
            entries = source if type(source) is dict else {}
            stored = {str(unbox(FREE, each)): each for each in entries}
            for name in sorted(part):
                if name in stored:
                    visit(entries[stored[name]], part[name], unbox(FREE, stored[name]))
                else:
                    visit(None, part[name])

    visit(original, data)
    note = {"decimals": decimals, "floats": floats, "integer_keys": integer_keys, "sets": sets}
    return {kind: parts for kind, parts in note.items() if parts}


def restored(data: Any, note: dict[str, Any]) -> Value:
    """The Lisp value of JSON data and its note."""
    exact: dict[int, Value] = {
        int(number): Decimal(text) for number, text in note.get("decimals", {}).items()
    }
    exact |= {int(number): float(text) for number, text in note.get("floats", {}).items()}
    integer_keys = set(note.get("integer_keys", ()))
    sets = set(note.get("sets", ()))
    numbers = count()

    def visit(part: Any, number: int) -> Value:
        if type(part) is list:
            items = [visit(item, next(numbers)) for item in part]
            return Set({box(FREE, item): None for item in items}) if number in sets else items
        if type(part) is not dict:
            return exact.get(number, part)
        entries = {}
        for name in sorted(part):
            inner = next(numbers)
            key = box(FREE, int(name)) if inner in integer_keys else name
            entries[key] = visit(part[name], inner)
        return entries

    return visit(data, next(numbers))
