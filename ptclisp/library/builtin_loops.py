"""Loops that call one builtin for each item, written from its shortcuts when they are first needed."""

from functools import lru_cache

from ..values.types import Code
from .declare import Builtin
from .shortcuts import NAMES, Branch, Operand, choosing, expand

# The modules whose shortcuts read nothing that can change, and change nothing that a program can see.
_WITHOUT_EFFECTS = frozenset(
    f"{__package__}.{name}"
    for name in ("arithmetic", "bits", "combinators", "maps", "predicates", "sequences", "sets", "text")
)

_COLUMN = """def loop(rt, {columns}):
 results = []
 for {operands} in {rows}:
{cases}
  return None
 return results"""

_FOLD = """def loop(rt, long_way, a0, items):
 for a1 in items:
  a0 = {step}
  if type(a0) is Reduced: return a0.value
 return a0"""


@lru_cache(maxsize=512)
def column_loop(builtin: Builtin, count: int) -> Code | None:
    """Code that takes a column for each of `count` arguments, and gives the builtin's result for each row.

    That code gives None at the first row that no shortcut takes. Its caller pays for the rows.
    """
    branches = _branches(builtin, count) if builtin.section in _WITHOUT_EFFECTS else []
    if not branches:
        return None
    columns = ", ".join(f"c{index}" for index in range(count))
    source = _COLUMN.format(
        columns=columns,
        operands=", ".join(f"a{index}" for index in range(count)),
        rows=columns if count == 1 else f"zip({columns})",
        cases="\n".join(
            f"  if {branch.condition or True}: results.append(({branch.result})); continue"
            for branch in branches
        ),
    )
    return _compiled(builtin, source)


@lru_cache(maxsize=512)
def fold_loop(builtin: Builtin) -> Code:
    """Code that takes the builtin's entry, a first value and paced items, and reduces them."""
    return _compiled(builtin, _FOLD.format(step=choosing(_branches(builtin, 2), "long_way(rt, a0, a1)")))


def _branches(builtin: Builtin, count: int) -> list[Branch]:
    shortcuts = [way for way in builtin.shortcuts(count) if not way.in_place and not way.may_call]
    return expand(shortcuts, [Operand(f"a{index}") for index in range(count)]) if shortcuts else []


def _compiled(builtin: Builtin, source: str) -> Code:
    scope = NAMES.copy()
    exec(compile(source, f"<loop of {builtin.name}>", "exec"), scope)
    return scope["loop"]
