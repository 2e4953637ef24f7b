"""Asking the person at a terminal about each call that waits."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ptclisp.codec import JsonError, decode

from ...analysis.running.journal.decisions import Decisions
from ...kernel.execution.answers import PendingCall
from ..asking import typed_line
from ..terminal import note
from .calls import call_lines
from .decisions import NO_REASON

_QUESTION = "Make this call? [y]es, [n]o, [a]nswer it yourself, [l]ater: "
_QUESTION_IN_DOUBT = "Make it a second time? [y]es, [n]o, [a]nswer with what it gave, [l]ater: "
_CHOICES = ("yes", "no", "answer", "later")


def ask(calls: Sequence[PendingCall]) -> Decisions:
    """The end of input leaves the remaining calls for later."""
    approved: list[str] = []
    denied: dict[str, str] = {}
    answers: dict[str, Any] = {}
    with suppress(EOFError):
        for number, call in enumerate(calls, 1):
            note(f"\nCall {number} of {len(calls)}")
            note("\n".join(call_lines(call, arguments=True)))
            choice = _choice(_QUESTION_IN_DOUBT if call.in_doubt else _QUESTION)
            if choice == "yes":
                approved.append(call.id)
            elif choice == "no":
                denied[call.id] = typed_line("The reason, which the program is told: ") or NO_REASON
            elif choice == "answer":
                answers[call.id] = _value()
    return Decisions(approved, denied, answers)


def _choice(question: str) -> str:
    """There is no default, so that a stray Enter decides nothing."""
    while True:
        typed = typed_line(question).lower()
        for choice in _CHOICES:
            if typed in (choice, choice[0]):
                return choice


def _value() -> Any:
    while True:
        try:
            return decode(typed_line("Its result, as JSON: "))
        except JsonError as error:
            note(f'That is {error}. Text goes in double quotes, as in "sent".')
