"""The two ways in which the Kernel says no: before a run starts, and when one fails."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ptclisp.errors import LispError, Position, PtcError

from .codes import meaning_of

ENTRY_NAME = "<entry>"


class Subject(NamedTuple):
    """A provider's alias, the step that failed, and where the application selects it: a list and an index."""

    name: str
    operation: str
    occurrence: tuple[str, int] | None = None


class KernelError(PtcError):
    """A refusal. `phase` and `code` are stable; `pointer` is the JSON Pointer at fault, if there is one.

    The phase and the exit status follow from the code, by the table in `codes`.
    """

    subject: Subject | None = None
    provider_activity = False  # some provider had been started or contacted
    position: Position | None = None
    span: tuple[int, int] | None = None  # the bytes of a component's source that did not compile
    later_problems: "Sequence[KernelError]" = ()  # what else is wrong with the same configuration

    def __init__(
        self, code: str, message: str, pointer: str | None = None, *, phase: str | None = None
    ) -> None:
        super().__init__(message)
        self.phase, self.exit_status = meaning_of(code, phase)
        self.code = code
        self.message = message
        self.pointer = pointer

    @property
    def problems(self) -> "list[KernelError]":
        return [self, *self.later_problems]

    @property
    def all_messages(self) -> str:
        """This one's, and then each later problem's with its phase and code."""
        later = (f"{each.phase}/{each.code}: {each.message}" for each in self.later_problems)
        return "\n".join([self.message, *later])

    def __str__(self) -> str:
        return self.all_messages


class RunError(KernelError):
    """Why a run failed.

    `reason` and `facts` go on the canonical `run-stopped` event, and `message` holds no run-time value
    either. `details` and `cause` may: they are for the private record and for whoever may see the data.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        kind: str,
        reason: str,
        facts: dict[str, Any] | None = None,
        details: dict[str, Any] | None = None,
        cause: LispError | None = None,
        pointer: str | None = None,
        phase: str | None = None,
    ) -> None:
        super().__init__(code, message, pointer, phase=phase)
        self.kind = kind
        self.reason = reason
        self.cause = cause
        self.facts = facts or {}
        self.details = details or {}
        self.position = cause.position if cause else None
        self.explanation: str | None = None  # what the value that was given to `fail` means

    def report(self, values: bool = True) -> str:
        """The message with the place in the source. Without `values`, nothing that the run computed."""
        if self.cause is not None:
            # The outermost frame is the Kernel's own call of the entry, which the author never wrote.
            report = self.cause.report(values=values).removesuffix(f"\n  in the program, at {ENTRY_NAME}:1:1")
            said = f" {self.explanation}" if values and self.explanation else ""
            return f"{self.message}{said}\n{report}"
        return self.details.get("message", self.message) if values else self.message

    def __str__(self) -> str:
        return self.report()


def needs_extra(extra: str) -> str:
    return f"needs the {extra} extra. Install it with: pip install 'ptclisp[{extra}]'"
