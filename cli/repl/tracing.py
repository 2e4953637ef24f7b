"""`:trace`: the calls of chosen functions, with their arguments and values, as a tree."""

from collections.abc import Iterator, Sequence
from itertools import count

from ptclisp.engine import STRAND, CallObserver, Function, FunctionCall, ObservedFunction, Value, show
from ptclisp.errors import LispError
from ptclisp.hints import did_you_mean

from ...analysis.session import RecordedSession
from ..terminal import counted
from .failures import ReplRefusal

_MAX_CALLS = 100
_MAX_INDENTS = 20
_VALUE_CHARS = 120


class Tracer(CallObserver):
    """`names` are functions of components, whole namespaces, or the session's own definitions."""

    def __init__(self, session: RecordedSession) -> None:
        self._session = session
        self.names: list[str] = []
        self._observes_components = False
        self._forget()

    def add(self, names: Sequence[str]) -> None:
        session = self._session
        own = [name for name, value in session.state.definitions.items() if isinstance(value, Function)]
        known = [*own, *self._component_names()]
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known) or " Name a component's function, a namespace, or your own."
                raise ReplRefusal("cli", "command_failed", f"{name} cannot be traced.{hint}")
        if not self._observes_components and any(name not in own for name in names):
            session.observe(self)
            self._observes_components = True
        self.names = list(dict.fromkeys([*self.names, *names]))

    def stop(self) -> None:
        self.names = []
        self.prepare()
        if self._observes_components:
            self._session.observe(None)
            self._observes_components = False

    def prepare(self) -> None:
        """Before each form, since the last may have defined a traced function again."""
        self._forget()
        state = self._session.state
        changed = {}
        for name, value in state.definitions.items():
            if isinstance(value, ObservedFunction) and value.ref == name:
                if name not in self.names:
                    changed[name] = value.function
            elif name in self.names and isinstance(value, Function):
                changed[name] = ObservedFunction(name, value, self)
        if changed:
            self._session.restore(state.replace(definitions={**state.definitions, **changed}))

    def lines(self) -> Iterator[str]:
        """What the last form called. The calls of each item of a `pmap` stay together."""
        for lines in self._strands.values():
            yield from lines
        if (hidden := next(self._calls) - _MAX_CALLS) > 0:
            yield f"... and {counted(hidden, 'more call')}"

    def entered(self, call: FunctionCall) -> None:
        namespace = call.ref.partition("/")[0]
        if call.at_load or not (call.ref in self.names or namespace in self.names):
            return
        if next(self._calls) >= _MAX_CALLS:
            return
        outer = call.caller
        while outer and id(outer) not in self._depths:
            outer = outer.caller
        depth = self._depths[id(outer)] + 1 if outer else 0
        self._depths[id(call)] = depth
        self._write(depth, f"({' '.join([call.ref, *map(_brief, call.arguments)])})")

    def returned(self, call: FunctionCall, value: Value) -> None:
        if (depth := self._depths.pop(id(call), None)) is not None:
            self._write(depth, f"=> {_brief(value)}")

    def raised(self, call: FunctionCall, error: LispError, is_misuse: bool) -> None:
        if (depth := self._depths.pop(id(call), None)) is not None:
            self._write(depth, f"!! {error.reason}")

    def _component_names(self) -> Iterator[str]:
        """A workflow reaches its missions' functions through `kernel/eval`."""
        session = self._session
        missions = [session.kernel.missions[name] for name in session.other_missions]
        for environment in (session.environment, *missions):
            yield from environment.bundle.namespaces
            for ref, export in environment.bundle.definitions.items():
                if export.kind == "function":
                    yield ref

    def _write(self, depth: int, text: str) -> None:
        self._strands.setdefault(STRAND.get(), []).append("| " * min(depth, _MAX_INDENTS) + text)

    def _forget(self) -> None:
        self._strands: dict[tuple[int, ...], list[str]] = {}
        # By the id of each call that is shown and has not ended.
        self._depths: dict[int, int] = {}
        self._calls = count()


def _brief(value: Value) -> str:
    return show(value, _VALUE_CHARS)
