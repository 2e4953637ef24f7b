"""The saved form of an exception. One that was caught keeps what is reported if it is thrown again."""

from typing import Any

from ..errors import LispError
from ..library.exceptions import EXCEPTION_CLASSES, ExceptionClass
from ..runtime.catching import CATCHABLE
from ..values.types import Ordered, Table, Throwable
from .code import LoadedSource
from .kinds import NOT_VALUES, Loading, SavedForm, Saving, UnfitPart, loads, saves


class _Identity:
    """What the copies of one exception have in common, by which they are equal."""


NOT_VALUES.update([_Identity, LispError])


@saves(Throwable)
def _save_exception(saving: Saving, thrown: Throwable) -> SavedForm:
    identity = saving.identities.setdefault(thrown.token, SavedForm("identity"))
    caught = None if thrown.origin is None else _report(thrown.origin)
    return SavedForm(
        "exception", [identity, thrown.java_class, thrown.content, thrown.data, thrown.cause, caught]
    )


def _report(facts: dict[str, Any]) -> SavedForm:
    error = LispError.from_snapshot(facts)
    site = error.innermost_site or (None, 0, None)
    return SavedForm("caught", [error.first_reason, error.message, error.public_message, error.tool, *site])


@loads("identity")
def _identity(loading: Loading) -> _Identity:
    return _Identity()


@loads("caught")
def _caught(
    loading: Loading,
    reason: str,
    message: str,
    public_message: str,
    tool: str | None,
    source: LoadedSource | None,
    offset: int,
    function: str | None,
) -> LispError:
    # Any other reason, thrown again, would pass for a limit or a wait for approval.
    if reason not in CATCHABLE:
        raise UnfitPart("has a reason that no program can catch")
    error = LispError(reason, public_message)
    error.message = message
    error.tool = tool
    return error.passed((source.source, source.checked(offset), function)) if source else error


@loads("exception")
def _exception(
    loading: Loading,
    identity: _Identity,
    java_class: str,
    message: str | None,
    data: dict | Ordered | Table | None,
    cause: Throwable | None,
    caught: LispError | None,
) -> Throwable:
    thrown = Throwable(_known(java_class), message, data, cause)
    thrown.token = identity
    thrown.origin = caught and caught.snapshot()
    return thrown


saves(ExceptionClass)(lambda saving, found: SavedForm("exception-class", [found.content]))


@loads("exception-class")
def _exception_class(loading: Loading, java_class: str) -> ExceptionClass:
    return ExceptionClass(_known(java_class))


def _known(java_class: str) -> str:
    if java_class not in EXCEPTION_CLASSES:
        raise UnfitPart("names no known class")
    return java_class
