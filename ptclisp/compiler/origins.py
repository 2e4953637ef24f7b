"""What a function was made from, in the words of its program, so that it can be saved and compiled again."""

from typing import Any, NamedTuple

from ..errors import Site
from .scope import Bindings, Local

# A name that was neither a local nor a builtin, and the full name that it stood for. A definition of the
# program's own has none.
Meaning = tuple[str, str | None]

# In the origin of a `for` with several clauses, the rest of its first collection. No program can spell it.
REMAINING = "remaining items"


class Origin(NamedTuple):
    """Of a function, or of the body of a loop, which a lazy sequence keeps as one."""

    site: Site
    params: Any
    body: list[Any]
    meanings: list[Meaning]
    # The locals of enclosing functions, and for a loop those of the function that it is in.
    captured: dict[str, Local]
    bindings: Bindings

    def locals(self) -> dict[str, Local]:
        """Each local from outside that the body could name."""
        found: dict[str, Local] = {}
        bindings = self.bindings
        while bindings:
            name, local, _, bindings = bindings
            found.setdefault(name, local)
        return self.captured | found
