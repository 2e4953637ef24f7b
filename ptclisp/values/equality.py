"""When two values are equal, and which comes first."""

from ..errors import fault
from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import Budget
from .decimals import comparable
from .keys import as_dict, is_flat, too_nested
from .lazy_seqs import all_items, first_items
from .maps import size
from .types import (
    COLLECTIONS,
    MAPS,
    NUMBERS,
    OTHER_SEQUENCES,
    SEQUENCES,
    VECTORS,
    Keyword,
    LazySeq,
    Moment,
    Set,
    Symbol,
    Value,
)
from .vectors import as_list, length

_HOLDERS = COLLECTIONS | SEQUENCES
_ORDERED_BY_CONTENT = (Moment, Symbol)


def equal(rt: Budget, a: Value, b: Value) -> bool:
    """Python's `==` takes true for 1, and cannot be stopped on deep or shared structures."""
    kind = type(a)
    if kind not in _HOLDERS:
        if kind is not type(b):
            return kind in NUMBERS and _same_number(rt, a, b)
        if kind is str and len(a) > 10_000:
            rt.charge(len(a) >> 12)
        return a == b
    if kind is type(b):
        if kind is list and is_flat(a) and is_flat(b):
            return a == b
        if kind is dict and is_flat(a) and is_flat(a.values()) and is_flat(b.values()):
            return a == b
    pending = [(a, b)]
    while pending:
        a, b = pending.pop()
        kind = type(a)
        other = type(b)
        if a is b:
            continue
        if kind in OTHER_SEQUENCES or other in OTHER_SEQUENCES:
            if kind not in SEQUENCES or other not in SEQUENCES:
                return False
            left, right = _side_by_side(rt, a, b)
            if len(left) != len(right):
                return False
        elif kind in VECTORS:
            if other not in VECTORS or length(a) != length(b):
                return False
            left = as_list(rt, a)
            right = as_list(rt, b)
        else:
            if kind is Set and other is Set:
                a = a.members
                b = b.members
            elif kind is Set or other not in MAPS:
                return False
            if size(a) != size(b):
                return False
            a = as_dict(rt, a)
            b = as_dict(rt, b)
            left = list(a.values())
            right = []
            for key in rt.pace(list(a)):
                if key not in b:
                    return False
                rt.charge(len(key) if type(key) is tuple else 0)
                right.append(b[key])
        for x, y in zip(rt.pace(left, 2), right):
            if type(x) in _HOLDERS:
                pending.append((x, y))
            elif x != y if type(x) is type(y) else not _same_number(rt, x, y):
                return False
    return True


def _side_by_side(rt: Budget, a: Value, b: Value) -> tuple[list[Value], list[Value]]:
    """The items of two sequences. A lazy one is read only until it is the longer."""
    if type(a) is LazySeq and (type(b) is not LazySeq or a.is_endless):
        right = all_items(rt, b)
        return first_items(rt, a, len(right) + 1), right
    left = all_items(rt, a)
    return left, first_items(rt, b, len(left) + 1) if type(b) is LazySeq else all_items(rt, b)


def _same_number(rt: Budget, a: Value, b: Value) -> bool:
    """Numbers are the only scalars that can equal a value of another type."""
    if type(a) not in NUMBERS or type(b) not in NUMBERS:
        return False
    a, b = comparable(rt, a, b)
    return a == b


def compare(rt: Budget, a: Value, b: Value, depth: int = 0) -> int:
    """The natural order: nil first, shorter vectors first, and no order between unlike values."""
    kind = type(a)
    other = type(b)
    if kind is not other:
        if a is None or b is None:
            return -1 if a is None else 1
        if kind in NUMBERS and other in NUMBERS:
            a, b = comparable(rt, a, b)
            return (a > b) - (a < b)
    elif kind is not list:
        if kind is str or kind is Keyword:
            if kind is Keyword:
                a = a.name
                b = b.name
            if len(a) > 10_000:
                rt.charge(len(a) >> 12)
            return -1 if a < b else 1 if a > b else 0
        if kind in NUMBERS or kind is bool:
            return -1 if a < b else 1 if a > b else 0
        if a is None:
            return 0
        if isinstance(a, _ORDERED_BY_CONTENT):
            return (a.content > b.content) - (a.content < b.content)
    if kind not in SEQUENCES or other not in SEQUENCES:
        raise fault("cannot put {} and {} in order.", a, b, reason="type_error")
    if depth > MAX_DATA_NESTING:
        raise too_nested()
    left = a if kind is list else all_items(rt, a)
    right = b if other is list else all_items(rt, b)
    if len(left) != len(right):
        return 1 if len(left) > len(right) else -1
    for x, y in zip(rt.pace(left, 4), right):
        if type(x) is int and type(y) is int:
            if x != y:
                return -1 if x < y else 1
        elif order := compare(rt, x, y, depth + 1):
            return order
    return 0
