"""Predicates and types"""

import math
from collections.abc import Callable
from decimal import Decimal

from ..runtime.budgets import Runtime
from ..values.decimals import EXACT
from ..values.orders import comparison_of
from ..values.types import (
    COLLECTIONS,
    MAPS,
    NUMBERS,
    SEQUENCES,
    VECTORS,
    Atom,
    Delay,
    Function,
    Keyword,
    LazySeq,
    Opaque,
    Queue,
    Reduced,
    Regex,
    Set,
    Transient,
    Value,
    Volatile,
    keyword,
)
from .declare import builtin, documented
from .kinds import (
    ANY,
    BOOLEAN,
    INT,
    NUMBER,
    Kinds,
)
from .shortcuts import NAMES, Shortcut


def _predicate(
    names: str, holds: Callable[[Value], bool], what: str, example: str, fast: str = "", needs: Kinds = ANY
) -> None:
    def test(rt: Runtime, x: Value) -> bool:
        return holds(x)

    doc = f"Whether x is {what}.\n({names.split()[0]} {example}"
    shortcuts = [Shortcut([needs], fast, gives=BOOLEAN)] if fast else []
    builtin(names, *shortcuts)(documented(test, doc))


def _of_type(names: str, kinds: frozenset[type] | set[type], what: str, example: str) -> None:
    if len(kinds) == 1:
        (kind,) = kinds
        NAMES[kind.__name__] = kind
        fast = f"type({{0}}) is {kind.__name__}"
    else:
        name = names.partition("?")[0].upper() + "_TYPES"
        NAMES[name] = frozenset(kinds)
        fast = f"type({{0}}) in {name}"
    _predicate(names, lambda x: type(x) in kinds, what, f"{example}) ; => true", fast)


def _numeric(
    name: str, holds: Callable[[Value], bool], what: str, example: str, fast: str, needs: Kinds = INT
) -> None:
    def test(x: Value) -> bool:
        return type(x) in NUMBERS and holds(x)

    _predicate(name, test, what, f"{example}) ; => true", fast, needs)


def _parity(x: Value) -> Value:
    """0 or 1 for a whole number, and anything else for another."""
    return EXACT.remainder(x, 2).copy_abs() if type(x) is Decimal else x % 2


def _false(x: Value) -> bool:
    return x is None or x is False


_predicate("nil?", lambda x: x is None, "nil", "nil) ; => true", "{0} is None")
_predicate("some?", lambda x: x is not None, "anything but nil", "false) ; => true", "{0} is not None")
_predicate("true?", lambda x: x is True, "true itself", "1) ; => false", "{0} is True")
_predicate("false?", lambda x: x is False, "false itself", "nil) ; => false", "{0} is False")
_predicate("not", _false, "nil or false", "0) ; => false", "{0} is None or {0} is False")
_predicate(
    "boolean",
    lambda x: not _false(x),
    "neither nil nor false",
    '"") ; => true',
    "{0} is not None and {0} is not False",
)
_predicate("any?", lambda x: True, "anything", "nil) ; => true")

_of_type("boolean?", {bool}, "true or false", "false")
_of_type("number?", NUMBERS, "a number", "1.5")
_of_type("int? integer?", {int}, "an integer", "3")
_of_type("decimal?", {Decimal}, "an exact decimal", "1.5M")
_of_type("rational?", {int, Decimal}, "an integer or a decimal", "3")
_of_type("float? double?", {float}, "a float", "3.0")
_of_type("string?", {str}, "a string", '"a"')
_of_type("keyword?", {Keyword}, "a keyword", ":a")
_of_type("regex?", {Regex}, "a regular expression", '#"a"')
_of_type("map?", MAPS, "a map", "{}")
_of_type("set?", {Set}, "a set", "#{}")
_of_type(
    "vector? list? indexed? reversible?", VECTORS, "a vector, as every list and finite sequence is", "[]"
)
_of_type("sequential? seq?", SEQUENCES, "a vector, a lazy sequence or a queue", "(range)")
_of_type("coll?", COLLECTIONS | SEQUENCES, "a sequence, map or set", "[]")
_of_type("counted?", COLLECTIONS | {str, Queue}, "a collection or a string", "[]")
_of_type("associative?", MAPS | VECTORS, "a map or a vector", "[]")
_of_type("seqable?", COLLECTIONS | SEQUENCES | {str, type(None)}, "a collection, a string or nil", "nil")
_predicate(
    "reduced?",
    lambda x: type(x) is Reduced,
    "wrapped by `reduced`",
    "(reduced 1)) ; => true",
    "type({0}) is Reduced",
)
_predicate("ratio? symbol? map-entry?", lambda x: False, "of this type, which no value is", "1) ; => false")
_predicate("fn?", lambda x: isinstance(x, Function), "a function", "inc) ; => true")
_predicate(
    "ifn?",
    lambda x: isinstance(x, Function | Keyword) or type(x) in COLLECTIONS,
    "callable: a function, keyword or collection",
    ":a) ; => true",
)
_predicate(
    "sorted?",
    lambda x: comparison_of(x.members if type(x) is Set else x) is not None,
    "a map or set with a comparison of its own",
    "(sorted-set-by > 1)) ; => true",
)

_numeric("zero?", lambda x: x == 0, "the number zero", "0.0", "{0} == 0", NUMBER)
_numeric("pos?", lambda x: x > 0, "a number above zero", "1", "{0} > 0", NUMBER)
_numeric("neg?", lambda x: x < 0, "a number below zero", "-1", "{0} < 0", NUMBER)
_numeric("even?", lambda x: _parity(x) == 0, "an even number", "2", "{0} & 1 == 0")
_numeric("odd?", lambda x: _parity(x) == 1, "an odd number", "3", "{0} & 1 == 1")
_numeric("pos-int?", lambda x: type(x) is int and x > 0, "an integer above zero", "1", "{0} > 0")
_numeric("neg-int?", lambda x: type(x) is int and x < 0, "an integer below zero", "-1", "{0} < 0")
_numeric("nat-int?", lambda x: type(x) is int and x >= 0, "an integer of zero or more", "0", "{0} >= 0")
_numeric("NaN? Double/isNaN", lambda x: x != x, "the float that is not a number", "##NaN", "False")
_numeric(
    "infinite? Double/isInfinite",
    lambda x: type(x) is float and math.isinf(x),
    "an infinite float",
    "##Inf",
    "False",
)


@builtin("char?")
def is_char(rt: Runtime, x: Value) -> bool:
    """Whether x is a string of one character.
    (char? \\a) ; => true
    """
    return type(x) is str and len(x) == 1


@builtin("identical?")
def identical(rt: Runtime, x: Value, y: Value) -> bool:
    """Whether x and y are the same collection or function, or equal values of another type.
    (identical? :a :a) ; => true
    """
    return x is y or (type(x) is type(y) and type(x) not in COLLECTIONS and x == y)


_TYPES = {
    **dict.fromkeys(NUMBERS, "number"),
    **dict.fromkeys(VECTORS, "vector"),
    **dict.fromkeys(MAPS, "map"),
    bool: "boolean",
    str: "string",
    Keyword: "keyword",
    Set: "set",
    Atom: "atom",
    Volatile: "volatile",
    Transient: "transient",
    Delay: "delay",
    LazySeq: "lazy-seq",
    Queue: "queue",
}


@builtin("type")
def type_of(rt: Runtime, x: Value) -> Value:
    """The type as a keyword, or nil for nil.
    (mapv type [1 "a" [] inc]) ; => [:number :string :vector :function]
    """
    other = "function" if isinstance(x, Function) else x.kind if isinstance(x, Opaque) else "unknown"
    return None if x is None else keyword(_TYPES.get(type(x), other))
