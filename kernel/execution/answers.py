"""The Kernel's side of the journal, which dispatch asks before it invokes anything, and tells afterwards."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:  # a run holds its journal, and shows it each call, which holds the run
    from ..environment import Environment
    from .call import Call
    from .continuation import Evaluation
    from .run import Run
    from .scope import Scope

# What an earlier run left of a call that has no answer. Either of the last two makes it wait for the host.
Standing = Literal["new", "approved", "waiting", "in_doubt"]


class PendingCall(NamedTuple):
    """A call that waits for the host. One `in_doubt` was begun, and may or may not have taken effect."""

    id: str
    name: str
    arguments: dict[str, Any]
    in_doubt: bool = False
    mission: str | None = None


class Recalled(NamedTuple):
    """Takes the place of a capability for one call. `stop` has facts for the call's stop event."""

    answer: Callable[[], dict[str, Any]]
    stop: Mapping[str, Any] = {}


class Journal:
    """One serves one run, from several threads under `pmap`. This one knows nothing and keeps nothing."""

    def start(self, run: "Run", input: Mapping[str, Any]) -> Mapping[str, Any]:
        """The run has its capabilities and is about to begin. Returns safe facts for `run-started`."""
        return {}

    def form(self, source: str, name: str) -> None:
        """A session is about to evaluate this."""

    def read(self, mission: str | None, gauge: str, value: Any) -> Any:
        """A program looks at the clock, a seed, or the time and money that are left. Returns what it sees."""
        return value

    def recall(self, call: "Call") -> Recalled | None:
        """None if the call is to be made. Sets its `key` and `standing`, and may raise a refusal."""
        return None

    def await_turn(self, mission: str | None) -> None:
        """A program is about to queue for its mission. Returns once those that once came before it have."""

    def begin_program(self, scope: "Scope", source: str) -> None:
        """A workflow is about to evaluate this in a mission."""

    def require_within_limits(self) -> None:
        """The program has got to its end. Raises any limit that stopped it short in an earlier run."""

    def end_program(self, failure: "Evaluation | None") -> None:
        """The program and its calls are over. `failure` is None unless it failed of its own accord."""

    def writes_behind(self, environment: "Environment") -> list[str]:
        """A program has failed. Name the writes that its `pmap` got to in an earlier run, but not now."""
        return []

    def hold(self, call: PendingCall) -> None:
        """The call was not made, and waits for the host."""

    def intend(self, call: "Call") -> None:
        """The call may change something, and starts as soon as this returns, unless the run has a fault."""

    def note(self, call: "Call", envelope: dict[str, Any], ending: Mapping[str, Any]) -> None:
        """The call is over, or was refused and has no ID. `ending` has the facts of its stop event."""
