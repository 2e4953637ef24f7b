"""Saving and loading a whole `State`."""

import json
from dataclasses import replace
from typing import Any

from ..errors import LispError
from ..limits import DEFAULT_LIMITS, Limits
from ..runtime.budgets import Runtime
from ..runtime.evaluation import State
from ..runtime.memory import measure, starts_evaluation
from ..values.types import Cell, Value
from . import data, exceptions, objects, sequences  # noqa: F401
from .cells import checked_content, place_in_bundle
from .kinds import Loading, Saving, UnfitPart
from .table import TableReader, TableWriter

_FORMAT = "ptclisp.state"
_VERSION = 1
_FIELDS = {"definitions": dict, "history": list, "component_cells": list, "values": list}
# While a state is loaded, its parsed text is in memory too, and is the larger of the two.
_WORKING_ROOM = 8
_BYTES_OF_MARK = {"[": 80, "{": 200, ",": 8}
# Loading gets this much time on top of a program's, for each character.
_MS_PER_CHARACTER = 0.002


def save_state(state: State, bundle: Any = None, limits: Limits = DEFAULT_LIMITS) -> str:
    """JSON text in ASCII. The functions and atoms of the `bundle` are saved by name."""
    saving = Saving(state, bundle)
    writer = TableWriter(saving, most_parts=limits.memory_bytes // 8)

    def part(name: str, value: Value) -> Any:
        try:
            return writer.part(value)
        except LispError as error:
            advice = "Run three more programs" if name[0] == "*" else f"Drop it with (def {name} nil)"
            raise error.reword(before=f"{name} ", after=f". {advice}, and save again.") from None

    changed = [cell for cell in state.cells if place_in_bundle(saving, cell)]
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "definitions": {name: part(name, value) for name, value in state.definitions.items()},
        "history": [part(f"*{number}", value) for number, value in enumerate(state.history, 1)],
        "component_cells": [[writer.part(cell), writer.part(state.cells[cell])] for cell in changed],
        "values": writer.entries,
    }
    return json.dumps(document, separators=(",", ":"), check_circular=False)


def load_state(text: str | bytes, bundle: Any = None, limits: Limits = DEFAULT_LIMITS) -> State:
    """The text is not trusted. None of its functions is called, and it must fit the memory limit."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"A saved state is the str that saving gave, not {type(text).__name__}.")
    working = replace(
        limits,
        memory_bytes=limits.memory_bytes * _WORKING_ROOM,
        timeout_ms=limits.allowed_compute_ms + len(text) * _MS_PER_CHARACTER,
        compute_ms=None,
    )
    try:
        state = _state_of(_document(text, limits), Loading(Runtime(working), bundle, limits))
    except UnfitPart as problem:
        raise _invalid(f"{problem}. Load the text that saving gave, with the same components") from None
    except LispError as error:
        if error.reason == "memory_exceeded":
            raise _too_large(limits) from None
        if error.reason == "timeout":
            raise LispError("timeout", "The saved state takes too long to load. Raise compute_ms.") from None
        raise
    if measure([state.definitions, state.history, state.cells], set()) > limits.memory_bytes:
        raise _too_large(limits)
    return state


def _document(given: str | bytes, limits: Limits) -> dict[str, Any]:
    if len(given) > limits.memory_bytes * _WORKING_ROOM:
        raise _too_large(limits)
    try:
        text = given.decode("utf-8-sig") if isinstance(given, bytes) else given.removeprefix("\ufeff")
        parsed_size = sum(text.count(mark) * size for mark, size in _BYTES_OF_MARK.items())
        if parsed_size > limits.memory_bytes * _WORKING_ROOM:
            raise _too_large(limits)
        document = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise _invalid(f"it is not JSON at {place}. Check that it is whole, and is no file's name") from None
    except (ValueError, RecursionError):
        document = None
    if type(document) is not dict or document.get("format") != _FORMAT:
        raise _invalid("it is not one. Load the text that saving gave")
    version = document.get("version")
    if type(version) is not int or version != _VERSION:
        shown = version if type(version) is int and 0 < version < 1000 else "unknown"
        raise _invalid(f"its version is {shown}, and this release reads {_VERSION}. Upgrade ptclisp")
    for name, kind in _FIELDS.items():
        if type(document.get(name)) is not kind:
            raise UnfitPart(f"its {name} field is missing or of the wrong kind")
    return document


@starts_evaluation
def _state_of(document: dict[str, Any], loading: Loading) -> State:
    reader = TableReader(loading, document["values"])
    try:
        definitions = {name: reader.value(part) for name, part in document["definitions"].items()}
        history = tuple(map(reader.value, document["history"][:3]))
        cells = dict(_changed_cell(reader, pair) for pair in document["component_cells"])
    except UnfitPart as problem:
        raise UnfitPart(f"one of its definitions or results {problem}") from None
    state = State(definitions, history, may_be_lazy=loading.has_lazy)
    state.cells = cells
    return state


def _changed_cell(reader: TableReader, pair: Any) -> tuple[Cell, Value]:
    if type(pair) is not list or len(pair) != 2:
        raise UnfitPart("has the wrong number of parts")
    cell, value = map(reader.value, pair)
    if not isinstance(cell, Cell):
        raise UnfitPart("has a part of the wrong kind")
    return cell, checked_content(cell, value)


def _invalid(problem: str) -> LispError:
    return LispError("invalid_saved_state", f"The saved state cannot be loaded: {problem}.")


def _too_large(limits: Limits) -> LispError:
    message = f"The saved state needs more than {limits.memory_bytes:,} bytes of memory. Raise memory_bytes."
    return LispError("memory_exceeded", message)
