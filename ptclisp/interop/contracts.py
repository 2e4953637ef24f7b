"""What a tool declares of its arguments and its result, for checking a program before it runs.

A verdict rests on the schemas alone. So none of the host's code runs early, and a replay, which has only the
schemas, says what the recorded run said.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import LispError
from ..hints import one_of
from ..values.types import SCALARS, Keyword, keyword
from .effort import Effort

if TYPE_CHECKING:
    from .outline import Outline

# The way to a part of a result: the key of a field, or `ITEM` for any item of a list.
Route = tuple[str | Keyword | None, ...]
ITEM = None

_VALUE_KEYS = ("value", keyword("value"))


class Lack(NamedTuple):
    """The step of a route that the result cannot have. `names` is None where a list stands, and no map."""

    step: int
    names: list[str] | None

    def error(self, tool: str, route: Route) -> LispError:
        key = _text(route[self.step])
        holder = f"the result of tool/{tool}"
        for step in route[: self.step]:
            holder = f"each item of {holder}" if step is ITEM else f"{_text(step)} in {holder}"
        holder = holder[0].upper() + holder[1:] if holder[0] != ":" else holder
        if self.names is None:
            message = f"{holder} is a list, so it has no {key}. Read its items, with map or first."
        else:
            advice = one_of(key, (f":{name}" for name in self.names), "It has")
            message = f"{holder} has no field {key}.{advice}"
        return LispError("unknown_field", message)


def _text(key: Any) -> str:
    return f":{key.name if type(key) is Keyword else key}"[:80]


class ToolContract:
    """With `gives_envelopes`, the result is under `:value`, and refused arguments are an answer too."""

    def __init__(self, arguments: Any, result: Any, gives_envelopes: bool = False) -> None:
        self.gives_envelopes = gives_envelopes
        # If not, it has no `lack`.
        self.describes_result = bool(result)
        self._schemas = {"arguments": arguments, "result": result}
        self._outlines: dict[str, Outline] = {}

    def schema(self, side: str) -> Any:
        return self._schemas[side]

    def _outline(self, side: str) -> "Outline":
        if side not in self._outlines:
            from .outline import Outline

            self._outlines[side] = Outline.of(self.schema(side) or True)
        return self._outlines[side]

    def refusals(self, name: str, arguments: Any, effort: Effort) -> list[LispError]:
        """Why the tool is sure to refuse these arguments. A part that is no plain data may be anything."""
        if type(arguments) is dict:
            from .literal_arguments import faults_in

            problems = faults_in(arguments, self._outline("arguments"), f"tool/{name}", effort)
        elif type(arguments) in SCALARS or type(arguments) in (list, Keyword):
            shown = [] if type(arguments) is list else [arguments]
            got = "{}" if shown else "values with no names"
            message = f"tool/{name} takes one map of named arguments, but got {got}."
            problems = [LispError("type_error", message, *shown)]
        else:
            return []
        if problems:
            from .tool_usage import call_text

            problems[-1].reword(after=f" Write {call_text(name, self.schema('arguments'))}.")
        return problems

    def lack(self, route: Route) -> Lack | None:
        start = int(self.gives_envelopes)
        if len(route) <= start or (self.gives_envelopes and route[0] not in _VALUE_KEYS):
            return None
        outline = self._outline("result")
        for step, key in enumerate(route[start:], start):
            kinds = (outline.types or set()) - {"null"}
            if key is None:  # ITEM
                if kinds != {"array"} or outline.prefix_length:
                    return None
                outline = outline.item(0)
                continue
            if kinds != {"object"}:
                is_set = any(option.get("uniqueItems") for option in outline.options)  # which `get` can read
                return Lack(step, None) if kinds == {"array"} and not is_set else None
            name = outline.declared(key.name if isinstance(key, Keyword) else key)
            if name is None and outline.takes_no_other_keys:
                return Lack(step, list(outline.names))
            outline = outline.field(name)
        return None
