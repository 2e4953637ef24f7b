"""The saved forms of atoms and their kin, each of which stays one place however many values hold it."""

from functools import partial
from typing import Any

from ..library.matchers import WHOLE, Matcher
from ..library.multimethods import Multimethod
from ..values.types import (
    COLLECTIONS,
    Atom,
    Cell,
    ComponentOwner,
    Delay,
    Function,
    Regex,
    Transient,
    Value,
    Volatile,
)
from .functions import component_value
from .kinds import Loading, SavedForm, Saving, UnfitPart, loads, reachable, saves

_NAMES = {Atom: "atom", Volatile: "volatile", Transient: "transient", Delay: "delay"}


def _blank(kind: type[Cell]) -> Cell:
    """No evaluation owns it, so each one's changes can be rolled back."""
    return kind(None, object(), object())


@saves(*_NAMES)
def _save_cell(saving: Saving, cell: Cell) -> SavedForm:
    place = place_in_bundle(saving, cell)
    if place is not None:
        return place
    value = saving.state.cells.get(cell, cell.value)
    if type(cell) is Delay and type(value) is list:
        return SavedForm("forced-delay", value)
    return SavedForm(_NAMES[type(cell)], [value])


@loads("atom", blank=partial(_blank, Atom))
@loads("volatile", blank=partial(_blank, Volatile))
def _fill(loading: Loading, cell: Cell, value: Value) -> None:
    cell.value = value


@loads("transient", blank=partial(_blank, Transient))
def _fill_transient(loading: Loading, cell: Cell, value: Value) -> None:
    cell.value = checked_content(cell, value)


@loads("delay", blank=partial(_blank, Delay))
def _fill_delay(loading: Loading, cell: Cell, function: Value) -> None:
    cell.value = checked_content(cell, function)


@loads("forced-delay", blank=partial(_blank, Delay))
def _fill_forced(loading: Loading, cell: Cell, value: Value) -> None:
    cell.value = [value]


@saves(Multimethod)
def _save_multimethod(saving: Saving, function: Multimethod) -> SavedForm:
    return SavedForm("multimethod", [function.name, function.dispatch, function.default, function.methods])


@loads("multimethod")
def _multimethod(loading: Loading, name: str, dispatch: Value, default: Value, methods: Atom) -> Multimethod:
    return Multimethod(name, dispatch, default, methods)


@saves(Matcher)
def _save_matcher(saving: Saving, matcher: Matcher) -> SavedForm:
    place = saving.state.cells.get(matcher.place, matcher.place.value)
    return SavedForm("matcher", [matcher.pattern, matcher.content, place])


@loads("matcher")
def _matcher(loading: Loading, pattern: Regex, text: str, place: int) -> Matcher:
    if place < WHOLE:
        raise UnfitPart("is a matcher at no place")
    return Matcher(pattern, text, Atom(place, object(), object()))


def checked_content(cell: Cell, value: Value) -> Value:
    is_forced = type(value) is list and len(value) == 1
    if type(cell) is Delay and not (is_forced or isinstance(value, Function)):
        raise UnfitPart("is a delay with no function")
    if type(cell) is Transient and type(value) not in COLLECTIONS:
        raise UnfitPart("is a transient with no collection")
    return value


def place_in_bundle(saving: Saving, cell: Cell) -> SavedForm | None:
    """A component's cell is saved as which of its definition's cells it is."""
    if type(cell.owner) is not ComponentOwner or saving.bundle is None:
        return None
    if saving.component_cells is None:
        saving.component_cells = {}
        for ref, export in saving.bundle.definitions.items():
            for number, found in enumerate(_cells_in(export.value)):
                saving.component_cells.setdefault(found, SavedForm("component-cell", [ref, number]))
    return saving.component_cells.get(cell)


@loads("component-cell")
def _component_cell(loading: Loading, ref: str, number: int) -> Cell:
    if ref not in loading.component_cells:
        loading.component_cells[ref] = _cells_in(component_value(loading, ref))
    cells = loading.component_cells[ref]
    if not 0 <= number < len(cells):
        raise UnfitPart(f"needs an atom that {ref} does not hold any more")
    return cells[number]


def _cells_in(value: Any) -> list[Cell]:
    return [part for part in reachable(value) if isinstance(part, Cell)]
