"""Asking the person at a terminal about each call that waits."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ptclisp.codec import JsonError, decode

from ...analysis.running.journal.decisions import Decisions
from ...kernel.execution.answers import PendingCall
from ..terminal import note
from .calls import call_lines
from .decisions import NO_REASON

_QUESTION = "Make this call? [y]es, [n]o, [a]nswer it yourself, [l]ater: "
_QUESTION_IN_DOUBT = "Make it a second time? [y]es, [n]o, [a]nswer with what it gave, [l]ater: "
_CHOICES = ("yes", "no", "answer", "later")


def can_ask() -> bool:
    """A job in the background has a terminal too, and would be stopped for reading it."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False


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
                denied[call.id] = _line("The reason, which the program is told: ") or NO_REASON
            elif choice == "answer":
                answers[call.id] = _value()
    return Decisions(approved, denied, answers)


def confirmed(question: str) -> bool:
    with suppress(EOFError):
        return _line(f"{question} [y/N] ").lower() in ("y", "yes")
    return False


def _choice(question: str) -> str:
    """There is no default, so that a stray Enter decides nothing."""
    while True:
        typed = _line(question).lower()
        for choice in _CHOICES:
            if typed in (choice, choice[0]):
                return choice


def _value() -> Any:
    while True:
        try:
            return decode(_line("Its result, as JSON: "))
        except JsonError as error:
            note(f'That is {error}. Text goes in double quotes, as in "sent".')


def _line(question: str) -> str:
    import termios

    # What was typed before the question was shown is no answer to it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(question, end="", file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline()
    if not line:
        note("")
        raise EOFError
    return line.decode(errors="replace").strip()
