"""What a test says of its surroundings: `(fake ...)`, `(traces ...)` and `(mission ...)`."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from ptclisp.convert import to_json
from ptclisp.engine import (
    Bundle,
    Function,
    ListForm,
    MapForm,
    Name,
    Program,
    State,
    VectorForm,
    evaluate,
    read,
)
from ptclisp.errors import LispError, Source

from ...kernel.capability import Capability, CapabilityError
from ...kernel.execution.routes import ROUTES
from ...kernel.recording.vocabulary import NAME
from .examples import ExampleForm

_DEFAULTS = ("reason", "domain_error"), ("kind", "provider_error")
_USAGE = {
    "fake": "(fake tool/NAME ANSWER ...)",
    "traces": '(traces "DIR") or (traces "DIR" "INSPECTION-DIR")',
    "mission": '(mission "NAME" [NAMESPACE ...]), and then a map of its data if it has any',
}


class Traces(NamedTuple):
    directory: Path
    inspection: Path | None = None


class Stated(NamedTuple):
    """`missions` gives each one's namespaces and data."""

    faked: list[str]
    traces: Traces | None
    missions: dict[str, tuple[list[str], dict[str, Any]]]


def read_statements(steps: Sequence[ExampleForm], path: Path) -> Stated:
    """Raises LispError for one that is malformed. Directories are relative to the file."""
    faked = []
    traces = None
    missions = {}
    for step in steps:
        if not step.is_statement:
            continue
        head, *rest = read(step.text)[0]
        kinds = [type(part) for part in rest]
        if (
            head.text == "fake"
            and len(rest) > 1
            and kinds[0] is Name
            and re.fullmatch(f"tool/{NAME}", rest[0].text)
        ):
            if (name := rest[0].text.removeprefix("tool/")) in ROUTES:
                raise misstated(step, path, f"tool/{name} is the Kernel's own, and always real.")
            faked.append(name)
        elif head.text == "traces" and kinds in ([str], [str, str]):
            if traces:
                raise misstated(step, path, "The traces are already stated. Keep one (traces ...).")
            traces = Traces(*(path.parent / folder for folder in rest))
        elif head.text == "mission" and kinds in ([str], [str, VectorForm], [str, VectorForm, MapForm]):
            mission, *optional = rest
            names = optional.pop(0) if optional else []
            given = optional.pop(0) if optional else None
            if not all(type(name) is Name for name in names):
                raise misstated(step, path, f"Write it as {_USAGE['mission']}.")
            data = "{}" if given is None else step.text[given.at : given.end]
            placed = step._replace(text=re.sub(r"[^\n]", " ", step.text[: step.text.rfind(data)]) + data)
            value = evaluate(Program(placed.placed, str(path))).value
            missions[mission] = [name.text for name in names], to_json(value)
        else:
            raise misstated(step, path, f"Write it as {_USAGE[head.text]}.")
    return Stated(faked, traces, missions)


def misstated(step: ExampleForm, path: Path, message: str) -> LispError:
    site = Source(str(path), step.placed), len(step.placed) - len(step.text), None
    return LispError("invalid_example", message).passed(site)


def fake_program(
    step: ExampleForm, path: Path, bundle: Bundle, defined: Collection[str]
) -> tuple[str, Program]:
    """The capability's name, and a program that gives the list of its answers."""
    _, name, *answers = read(step.text)[0]
    text = step.text
    stop = name.at + len(name.text)
    for form in reversed(answers):
        if type(form) is ListForm and form and getattr(form[0], "text", None) == "fail":
            text = f"{text[: form.at]}(fn [_] {text[form.at : form.end]}){text[form.end :]}"
    vector = "[" + re.sub(r"[^\n]", " ", text[1:stop]) + text[stop:-1] + "]"
    program = Program(step._replace(text=vector).placed, str(path), bundle, defined)
    return name.text.removeprefix("tool/"), program


class Fake(Capability):
    """A real capability whose answers a test states, so that envelopes and JSON checks are the Kernel's.

    What goes wrong in the fake itself is added to `faults`, since the code under test may swallow it.
    """

    def __init__(self, name: str, faults: list[LispError]) -> None:
        super().__init__(name, self._answer, description="A fake.", effect="read", inline=True)
        self._faults = faults
        self._lock = Lock()
        self._answers: list[Any] = []

    def state(self, program: Program, state: State) -> None:
        """From now on, give these answers in turn, and then the last one again."""
        self._answers = list(evaluate(program, state=state).value)
        self._state = state
        self._call = Program("(data/answer data/arguments)", "<fake>", program.bundle)

    def _answer(self, arguments: dict[str, Any]) -> Any:
        try:
            with self._lock:
                if not self._answers:
                    advice = f"State its answer first, as in (fake tool/{self.name} {{}})"
                    traces = ", or give traces." if re.search("analysis-|debug.nav.", self.name) else "."
                    raise LispError("unstated_capability", f"tool/{self.name} was called. {advice}{traces}")
                answer = self._answers.pop(0) if self._answers[1:] else self._answers[0]
            if isinstance(answer, Function):
                answer = evaluate(
                    self._call, {"answer": answer, "arguments": arguments}, state=self._state
                ).value
            return to_json(answer)
        except LispError as error:
            if error.reason == "explicit_failure":
                raise _refusal(error.raw) from None
            self._faults.append(error)
            raise CapabilityError("internal") from None


def _refusal(value: Any) -> CapabilityError:
    """`(fail REASON)`, or `(fail {:reason ... :details ... :retryable? ... :kind ...})`."""
    said = to_json(value)
    said = said if type(said) is dict else {"reason": said}
    reason, kind = (str(said.get(key, default)).replace("-", "_") for key, default in _DEFAULTS)
    return CapabilityError(reason, said.get("details"), retryable=said.get("retryable?") is True, kind=kind)
