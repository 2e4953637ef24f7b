"""What is known of a value's type: the set of the kinds that it may have.

Every value has exactly one `Kind`, so Python's set operators do the reasoning. `known <= needed` means that
no test is needed, `known.isdisjoint(needed)` that the test must fail, and `a | b` is what two branches give.
"""

from functools import lru_cache
from typing import NamedTuple

from ..values.types import Atom, Function, Keyword, Regex, Set, Table, Value, View, Volatile

_SMALL_BITS = 60
_SHORT_CHARACTERS = 200


class Kind(NamedTuple):
    """The values of one Python type, or those of them that pass `bound`: Python code that tests `{0}`."""

    type: type
    bound: str = ""


Kinds = frozenset[Kind]

# Arithmetic on a small integer, and reading a short string, cost so little that they need no charge.
_IS_SMALL = f"({{0}} < 1073741823 and {{0}} > -1073741823 or {{0}}.bit_length() < {_SMALL_BITS})"
SMALL_INT = frozenset({Kind(int, _IS_SMALL)})
INT = SMALL_INT | {Kind(int, f"{{0}}.bit_length() >= {_SMALL_BITS}")}
SHORT_STR = frozenset({Kind(str, f"len({{0}}) < {_SHORT_CHARACTERS}")})
STR = SHORT_STR | {Kind(str, f"len({{0}}) >= {_SHORT_CHARACTERS}")}
FLOAT = frozenset({Kind(float)})
BOOLEAN = frozenset({Kind(bool)})
NOTHING = frozenset({Kind(type(None))})
KEYWORD = frozenset({Kind(Keyword)})
LIST = frozenset({Kind(list)})
VIEW = frozenset({Kind(View)})
DICT = frozenset({Kind(dict)})
TABLE = frozenset({Kind(Table)})
SET = frozenset({Kind(Set)})
REGEX = frozenset({Kind(Regex)})
ATOM = frozenset({Kind(Atom)})
VOLATILE = frozenset({Kind(Volatile)})
# Known only of a constant.
FUNCTION = frozenset({Kind(Function)})
# Every type that no shortcut asks for. There is no test for it.
_OTHER = frozenset({Kind(object)})

NUMBER = INT | FLOAT
# Python's arithmetic can mix these, and cannot overflow in turning one into a float.
REAL = SMALL_INT | FLOAT
# Equal to nothing but its like, and quick to compare.
WORD = KEYWORD | SHORT_STR | NOTHING
# Safe to look for in a dict as it stands: it finds only the keys that equal it.
KEY = STR | INT | KEYWORD

# In the order in which they are tested.
_BY_TYPE: dict[type, Kinds] = {
    list: LIST,
    dict: DICT,
    View: VIEW,
    Table: TABLE,
    str: STR,
    int: INT,
    float: FLOAT,
    Keyword: KEYWORD,
    Set: SET,
    Regex: REGEX,
    Atom: ATOM,
    Volatile: VOLATILE,
    bool: BOOLEAN,
    type(None): NOTHING,
}
ANY = _OTHER.union(FUNCTION, *_BY_TYPE.values())


def kinds_of(value: Value) -> Kinds:
    if type(value) is int:
        return SMALL_INT if value.bit_length() < _SMALL_BITS else INT - SMALL_INT
    if type(value) is str:
        return SHORT_STR if len(value) < _SHORT_CHARACTERS else STR - SHORT_STR
    return FUNCTION if isinstance(value, Function) else kinds_of_type(type(value))


def kinds_of_type(python_type: type) -> Kinds:
    return _BY_TYPE.get(python_type, _OTHER)


@lru_cache(maxsize=4096)  # generated code names its variables alike, so the same few tests recur
def test_for(needed: Kinds, known: Kinds, variable: str) -> str:
    """Python code for whether a variable, which has one of the `known` kinds, has one of those `needed`."""
    if known <= needed:
        return "True"
    whole_types = []
    parts_of_types = []
    for python_type, all_of_type in _BY_TYPE.items():
        wanted = all_of_type & needed & known
        if not wanted:
            continue
        has_type = "{0} is None" if all_of_type is NOTHING else f"type({{0}}) is {python_type.__name__}"
        if wanted == all_of_type & known:
            whole_types.append(has_type)
        else:
            (kind,) = wanted
            parts_of_types.append(kind.bound if known <= all_of_type else f"{has_type} and {kind.bound}")
    return " or ".join(whole_types + parts_of_types).format(variable) or "False"
