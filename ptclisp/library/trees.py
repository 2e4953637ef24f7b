"""Trees"""

from collections.abc import Callable

from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import Runtime
from ..values.access import caller, get, items_of
from ..values.keys import too_nested
from ..values.types import COLLECTIONS, MAPS, SEQUENCES, Code, Keyword, LazySeq, Value, keyword
from .declare import BUILTINS, Fn1, builtin, truthy
from .lazy_steps import mapped, mapped_and_joined
from .sequences import empty, into
from .transforming import map_

_BRANCHES = COLLECTIONS | SEQUENCES
_ONLY_STRINGS = frozenset({str})


@builtin("flatten")
def flatten(rt: Runtime, coll: Value) -> Value:
    """The items of nested vectors, as one vector.
    (flatten [1 [2 [3]]]) ; => [1 2 3]
    """
    if type(coll) is LazySeq and coll.is_endless:
        wrapped = mapped(rt, BUILTINS["vector"], coll)
        return mapped_and_joined(rt, BUILTINS["flatten"], wrapped)
    flat = []
    pending = [coll] if type(coll) in SEQUENCES else []
    while pending:
        item = pending.pop()
        if type(item) in SEQUENCES:
            rt.charge(1 + len(children := items_of(rt, item)))
            pending += reversed(children)
        else:
            flat.append(item)
    return flat


@builtin("tree-seq")
def tree_seq(rt: Runtime, is_branch: Value, children: Value, root: Value) -> Value:
    """Every node, parents before their children.
    (tree-seq vector? seq [1 [2]]) ; => [[1 [2]] 1 [2] 2]
    """
    nodes = []
    pending = [root]
    while pending:
        nodes.append(node := pending.pop())
        if truthy(caller(rt, is_branch, 1)(rt, node)):
            rt.charge(2 + 2 * len(below := items_of(rt, caller(rt, children, 1)(rt, node))))
            pending += reversed(below)
    return nodes


def _walk(rt: Runtime, form: Value, before: Code | None, after: Code | None, depth: int = 0) -> Value:
    if depth > 2 * MAX_DATA_NESTING:  # a map's entries are a level of their own
        raise too_nested()
    form = before(rt, form) if before else form
    if type(form) in _BRANCHES:
        items = []
        for item in rt.pace(items_of(rt, form), 8):
            items.append(_walk(rt, item, before, after, depth + 1))
        form = items if type(form) in SEQUENCES else into(rt, empty(rt, form), items)
    return after(rt, form) if after else form


@builtin("walk/walk walk")
def walk(rt: Runtime, inner: Fn1, outer: Fn1, form: Value) -> Value:
    """Apply inner to each item of form, and outer to the rebuilt collection.
    (walk inc reverse [1 2]) ; => [3 2]
    """
    if type(form) in _BRANCHES:
        form = into(rt, empty(rt, form), map_(rt, inner, rt.pace(items_of(rt, form), 4)))
    return outer(rt, form)


@builtin("walk/postwalk postwalk")
def postwalk(rt: Runtime, f: Value, form: Value) -> Value:
    """Replace every part by f of it, children first.
    (postwalk #(if (number? %) (inc %) %) {:a [1]}) ; => {:a [2]}
    """
    return _walk(rt, form, None, lambda rt, part: caller(rt, f, 1)(rt, part))


@builtin("walk/prewalk prewalk")
def prewalk(rt: Runtime, f: Value, form: Value) -> Value:
    """Replace every part by f of it, parents first.
    (prewalk #(if (map? %) (dissoc % :x) %) {:a {:x 1}}) ; => {:a {}}
    """
    return _walk(rt, form, lambda rt, part: caller(rt, f, 1)(rt, part), None)


@builtin("walk/postwalk-replace postwalk-replace")
def postwalk_replace(rt: Runtime, replacements: Value, form: Value) -> Value:
    """Replace every part that is a key of replacements, children first.
    (walk/postwalk-replace {:a :b} [:a [:a]]) ; => [:b [:b]]
    """
    return _walk(rt, form, None, lambda rt, part: get(rt, replacements, part, part))


@builtin("walk/prewalk-replace prewalk-replace")
def prewalk_replace(rt: Runtime, replacements: Value, form: Value) -> Value:
    """Replace every part that is a key of replacements, parents first.
    (walk/prewalk-replace {[1] :one} [[1] 2]) ; => [:one 2]
    """
    return _walk(rt, form, lambda rt, part: get(rt, replacements, part, part), None)


def _rekeyed(rt: Runtime, form: Value, kind: type, rename: Callable[[Value], Value], depth: int = 0) -> Value:
    def rekey(rt: Runtime, part: Value) -> Value:
        if type(part) not in MAPS:
            return part
        rt.charge(16 * len(part))
        return {rename(key) if type(key) is kind else key: value for key, value in part.items()}

    return _walk(rt, form, None, rekey, depth)


@builtin("walk/keywordize-keys keywordize-keys")
def keywordize_keys(rt: Runtime, form: Value) -> Value:
    """Turn the string keys of every map into keywords.
    (walk/keywordize-keys [{"a" 1}]) ; => [{:a 1}]
    """
    return _keywordized(rt, form, 0)


def _keywordized(rt: Runtime, form: Value, depth: int) -> Value:
    """Parsed JSON needs no general walk: its keys are all strings, so none collide."""
    if depth > 2 * MAX_DATA_NESTING:
        raise too_nested()
    if type(form) is list:
        items = []
        for item in rt.pace(form, 2):
            items.append(_keywordized(rt, item, depth + 1) if type(item) in _BRANCHES else item)
        return items
    if type(form) is not dict or len(form) > rt.stride or not _ONLY_STRINGS.issuperset(map(type, form)):
        return _rekeyed(rt, form, str, keyword, depth)
    rt.charge(8 * len(form))
    entries = {}
    for key, item in form.items():
        entries[keyword(key)] = _keywordized(rt, item, depth + 2) if type(item) in _BRANCHES else item
    return entries


@builtin("walk/stringify-keys stringify-keys")
def stringify_keys(rt: Runtime, form: Value) -> Value:
    """Turn the keyword keys of every map into strings.
    (walk/stringify-keys [{:a 1}]) ; => [{"a" 1}]
    """
    return _rekeyed(rt, form, Keyword, lambda key: key.name.partition("/")[2] or key.name)
