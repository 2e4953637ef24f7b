"""The Kernel's side of replay: a tape is shown what a run meets that its records do not hold."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from ..execution.dispatch import Call
    from ..execution.run import Run


class Tape(Protocol):
    """One tape serves one run, and is called from several threads under `pmap`."""

    def start(self, run: "Run", input: Mapping[str, Any]) -> Mapping[str, Any]:
        """The run has its capabilities and is about to begin. Returns safe facts for `run-started`."""
        ...

    def read(self, mission: str | None, gauge: str, value: Any) -> Any:
        """A program looks at the clock, or at what time and money are left. Returns what it sees."""
        ...

    def note(self, call: "Call", envelope: dict[str, Any], ending: Mapping[str, Any]) -> None:
        """A call is over, or was refused and has no ID. `ending` has facts for its stop event."""
        ...
