"""Why a run failed, from its last event."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ptclisp.codec import encode

from ...kernel.recording.vocabulary import failure_name
from ..queries.pages import Json

# Beside a failure's name these reasons add nothing, and would read as a second name.
_BROAD_REASONS = ("runtime_limit_exceeded", "llm_provider_failed")


class Ending(NamedTuple):
    """Why a run failed: the `name` that `ptc run` gave, and the other `facts` of its `run-stopped`."""

    name: str | None
    facts: Json

    @property
    def cause(self) -> str:
        """The name, then the words that tell failures of that name apart."""
        words = [self.name, *map(self.facts.get, ("reason", "failure_kind", "limit"))]
        return " ".join(dict.fromkeys(word for word in words if type(word) is str))


def read_ending(stopped: Mapping[str, Any]) -> Ending:
    """From the data of a `run-stopped` event, in which any value may stand under any key."""
    name = failure_name(stopped)
    hidden = {"outcome", "usage", "result_hash", "failure_code"}
    if stopped.get("reason") in (name, *_BROAD_REASONS):
        hidden.add("reason")
    if name is not None and type(name) is not str:
        name = encode(name).decode()
    return Ending(name, {key: value for key, value in stopped.items() if key not in hidden})
