"""The names that could stand in place of one that is not found, so that a suggestion works if it is taken."""

from collections.abc import Mapping
from typing import Any

from ..hints import did_you_mean
from ..library import BUILTINS
from ..library.classes import METHODS, JavaClass, all_classes, find_class
from ..library.declare import CONSTANTS, SPECIAL_FORMS
from ..syntax.reader import ListForm, Name
from ..values.types import Function
from .arities import takes

# Methods share their endings, as `.with` and `.endsWith` do, so one has to be closer than other names.
_METHOD_LIKENESS = 0.8
# The static methods that give an instance of their own class.
_FACTORIES = ("of", "parse", "now", "between")


def library(exports: Mapping[str, Any], with_classes: bool) -> dict[str, Any]:
    """Each name that needs no definition, but for methods and special forms, with its value."""
    known = {**BUILTINS, **CONSTANTS} | {ref: export.value for ref, export in exports.items()}
    for owner in all_classes().values() if with_classes else ():
        known |= {f"{owner.name}/{name}": value for name, value in owner.constants.items()}
        known |= {member.name: member for member in owner.statics.values()}
    return known


def fitting(known: Mapping[str, Any], call: ListForm | None) -> list[str]:
    """The names that could head this call, or be a value if there is no call."""
    if call is None:
        return list(known)
    count = len(call) - 1
    return [name for name, value in known.items() if isinstance(value, Function) and takes(value, count)]


def fitting_special_forms(call: ListForm | None) -> list[str]:
    if call is None:
        return []
    count = len(call) - 1
    forms = SPECIAL_FORMS.items()
    return [name for name, form in forms if form.least <= count and (form.most is None or count <= form.most)]


def similar_method(text: str, call: ListForm | None) -> str:
    all_classes()
    methods = {member.name: member for member in METHODS.values()}
    owner = _class_of(call[1]) if call and len(call) > 1 else None
    if call and owner:
        rows = [(name, row) for name, member in methods.items() for row in member.overloads]
        names = [name for name, row in rows if row.takes(len(call) - 1) and row.parameters[0] == owner.name]
    else:
        names = fitting(methods, call)
    if owner is None or owner.name == "String":
        names += fitting({name: value for name, value in BUILTINS.items() if name[0] == "."}, call)
    return did_you_mean(text, names, _METHOD_LIKENESS)


def _class_of(receiver: Any) -> JavaClass | None:
    if type(receiver) is str:
        return find_class("String")
    head = receiver[0] if type(receiver) is ListForm and receiver else None
    if type(head) is not Name:
        return None
    owner, _, member = head.text.partition("/")
    return find_class(owner) if member.startswith(_FACTORIES) else None
