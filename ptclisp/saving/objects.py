"""Java objects in a saved state. Their classes are imported only where there is one."""

from ..library.classes import JavaMember
from ..values.types import SCALARS, Opaque, Value
from .functions import named
from .kinds import Loading, SavedForm, Saving, UnfitPart, loads, saves, unsaveable


@saves(Opaque)
def _save_object(saving: Saving, value: Opaque) -> SavedForm:
    from .java import CALLS

    if type(value) not in CALLS:
        raise unsaveable(value)
    return CALLS[type(value)](value)


@loads("java")
def _object(loading: Loading, name: str, *arguments: Value) -> Opaque:
    """No function is among the arguments, so no code of a program runs."""
    member = named(loading, name)
    are_plain = all(type(argument) in SCALARS or isinstance(argument, Opaque) for argument in arguments)
    if type(member) is not JavaMember or not are_plain:
        raise UnfitPart("is no call of a Java class")
    made = member.entry(loading.rt, len(arguments))(loading.rt, *arguments)
    if not isinstance(made, Opaque):
        raise UnfitPart("makes no Java object")
    return made
