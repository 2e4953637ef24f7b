"""Decisions as the command line gives them."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ptclisp.codec import JsonError, decode

from ...analysis.run_names import runs_named
from ...analysis.running.journal.decisions import Decisions
from ...kernel.documents.files import Document
from ...kernel.execution.answers import PendingCall
from ..refusal import Refusal, bad_arguments

NO_REASON = "The operator denied this call."
_NAMED = 5


def given_decisions(args: argparse.Namespace, calls: Sequence[PendingCall]) -> Decisions:
    decided: set[str] = set()

    def undecided(name: str) -> str:
        call_id = _call_named(name, calls)
        if call_id in decided:
            raise _invalid(f"the call {call_id} is given two decisions. Keep one.")
        decided.add(call_id)
        return call_id

    approved = [undecided(name) for name in args.approve]
    denied = {}
    for text in args.deny:
        name, _, reason = text.partition("=")
        denied[undecided(name)] = reason or NO_REASON
    answers = {}
    for text in args.answer:
        name, _, answer = text.partition("=")
        answers[undecided(name)] = _answer(name, answer)
    return Decisions(approved, denied, answers)


def _call_named(name: str, calls: Sequence[PendingCall]) -> str:
    ids = [call.id for call in calls]
    # The word that begins every ID says nothing of which call was read.
    found = [] if "call-".startswith(name) else runs_named(name, ids, prefix="call-")
    if len(found) == 1:
        return found[0]
    if found:
        raise _invalid(f"{len(found):,} calls that wait begin with {name}. Give more of the ID.")
    those = ", ".join(ids[:_NAMED]) or "none"
    raise _invalid(f"no call that waits is named by {name[:64]!r}. Those that wait: {those}.")


def _answer(name: str, text: str) -> Any:
    if text.startswith("@"):
        return Document(Path(text[1:]), "file_not_found", "decision_invalid").value
    try:
        return decode(text)
    except JsonError as error:
        message = f"--answer {name}: the value is {error}. Write ID=JSON, as in --answer '{name}=\"sent\"'."
        raise _invalid(message) from None


def _invalid(message: str) -> Refusal:
    return bad_arguments(message, "decision_invalid")
