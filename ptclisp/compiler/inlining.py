"""Which of an operation's shortcuts hot code has inline at one call.

They are those for the types that the call has seen. Any other case goes to the operation's entry, which has
all the shortcuts, so a wrong guess costs one Python call and never changes an answer. Compiling takes most of
the time that hot code costs, and it grows with the text.
"""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ..library.kinds import ANY, BOOLEAN, LIST, VIEW, Kinds, kinds_of_type
from ..library.shortcuts import Operand, Shortcut, choosing, expand, handing_over
from ..values.types import View
from .calling import shortcuts_of_call
from .functions import Lambda
from .nodes import Cond, Const, Local, Op, Operation

# The types of a call's last arguments, or None if it has not run.
Seen = tuple[type, ...] | None

_MOST_BRANCHES = 3
_MOST_PLANS = 4096
# A long vector that is being used up soon becomes a list, and nil says little of the other turns.
_LIKELY_AFTER = {View: LIST | VIEW, type(None): ANY}
# Stands for a name until the braces in a shortcut's own text have been doubled.
_PLACE = re.compile("\0([0-9]+)\0")


class CallPlan(NamedTuple):
    """A Python expression. Its `{0}`, `{1}` and so on are the operands, the constants and then the entry."""

    template: str
    gives: Kinds
    # The positions of the operands whose type it tests.
    tested: frozenset[int]
    # Whether it may run a function of the program's, and so add to the depth of the stack.
    may_call: bool
    # Whether it has no need of the entry.
    is_settled: bool


# With each plan, what its key holds the id of.
_plans: dict[Hashable, tuple[CallPlan, Any]] = {}


def plan_call(operation: Operation, known: tuple[Kinds, ...], seen: Seen, spends: bool) -> CallPlan:
    """`known` has the kinds of the operands and constants. It `spends` a first that is not read later."""
    count = len(known) - len(operation.constants)
    key = id(operation.fast), operation.gives(count), count, known, seen, spends
    found = _plans.get(key)
    if found is None:
        if len(_plans) > _MOST_PLANS:
            _plans.clear()
        found = _plans[key] = _planned(operation, count, known, seen, spends), operation.fast
    plan, _ = found
    return plan


def _planned(
    operation: Operation, count: int, known: tuple[Kinds, ...], seen: Seen, spends: bool
) -> CallPlan:
    every = operation.shortcuts(count)
    allowed = [shortcut for shortcut in every if spends or not shortcut.in_place]
    operands = _placeholders(known)
    chosen = _chosen(allowed, operands, seen if count else ())
    branches = expand(chosen, operands)
    arguments = [operand.name for operand in operands[:count]]
    passed = ", ".join(["rt", *(handing_over(arguments) if spends and count > 1 else arguments)])
    text = choosing(branches, f"\0{len(known)}\0({passed})")

    gives = frozenset().union(*(branch.gives for branch in branches))
    is_settled = bool(branches) and not branches[-1].condition
    if not is_settled:
        gives |= operation.gives(count)
        for shortcut in allowed:
            if all(kinds <= needed for kinds, needed in zip(known, shortcut.needs)):
                gives &= shortcut.gives | shortcut.or_else
    tested = frozenset(index for index in range(count) if any(x.needs[index] != ANY for x in chosen))
    # A write to a sorted map calls its comparator.
    may_call = not every or any(shortcut.may_call or shortcut.in_place for shortcut in every)
    return CallPlan(_template(text), gives, tested, may_call, is_settled)


@lru_cache(maxsize=256)
def plan_lookup(known: tuple[Kinds, ...], seen: tuple[Any, Any]) -> str:
    """The template for calling the first operand, which has shortcuts. `seen` has the next one's type too."""
    operands = _placeholders(known)
    count = len(operands) - 1
    passed = "".join(f", {operand}" for operand in operands[1:])
    chosen = _chosen(shortcuts_of_call(count), operands, seen)
    return _template(choosing(expand(chosen, operands), f"caller(rt, {operands[0]}, {count})(rt{passed})"))


class BaseCase(NamedTuple):
    """Both read nothing but constants and locals, so a caller can make the test too."""

    test: Op
    result: Const | Local


def base_case(template: Lambda) -> BaseCase | None:
    """If the function begins by giving a value that it has, on a test that can be made twice."""
    if type(template.body) is not Cond or not template.body.clauses:
        return None
    test, result = template.body.clauses[0]
    if not isinstance(test, Op) or not isinstance(result, Const | Local):
        return None
    count = len(test.arguments)
    is_quick = test.operation.shortcuts(count) and test.operation.gives(count) == BOOLEAN
    is_simple = all(isinstance(node, Const | Local) for node in test.arguments)
    return BaseCase(test, result) if is_quick and is_simple else None


def _chosen(shortcuts: Sequence[Shortcut], operands: list[Operand], seen: Seen) -> list[Shortcut]:
    """The first few that fit what was seen, each asking for those types alone."""
    for shortcut in shortcuts:
        is_sure = all(operand.kinds <= needed for operand, needed in zip(operands, shortcut.needs))
        if is_sure and not shortcut.when and not any(other.in_place for other in shortcuts):
            return [shortcut]
    if seen is None:
        return []
    likely = [operand.kinds for operand in operands]
    for position, kind in enumerate(seen):
        kinds = _LIKELY_AFTER.get(kind) or kinds_of_type(kind)
        likely[position] = kinds & likely[position] or likely[position]
    chosen = []
    for shortcut in shortcuts:
        needs = [ANY if needed == ANY else needed & kinds for needed, kinds in zip(shortcut.needs, likely)]
        if all(needs):
            chosen.append(shortcut._replace(needs=needs))
            is_enough = not shortcut.in_place and (not shortcut.when or shortcut.or_else != ANY)
            if is_enough or len(chosen) == _MOST_BRANCHES:
                break
    return chosen


def _placeholders(known: tuple[Kinds, ...]) -> list[Operand]:
    return [Operand(f"\0{index}\0", kinds) for index, kinds in enumerate(known)]


def _template(text: str) -> str:
    return _PLACE.sub(r"{\1}", text.replace("{", "{{").replace("}", "}}"))
