"""Trees"""

from collections.abc import Callable
from functools import partial

from ..limits import MAX_DATA_NESTING
from ..runtime.budgets import Runtime
from ..values.access import caller, get, items_of
from ..values.keys import too_nested
from ..values.types import COLLECTIONS, INTERNED, MAPS, SEQUENCES, Code, Keyword, LazySeq, Value, keyword
from .columns import map_
from .declare import BUILTINS, Fn1, builtin
from .lazy_steps import mapped, mapped_and_joined
from .sequences import empty, into

_BRANCHES = COLLECTIONS | SEQUENCES
_TURNS = 16

# Gives the code to visit parts with, when told how many there are.
Visitor = Callable[[int], Code]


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
            children = item if type(item) is list else items_of(rt, item)
            rt.charge(1 + len(children))
            pending += children[::-1]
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
        # Asked for anew now and then, since a function that is called often gets quicker code.
        test = caller(rt, is_branch, 1, _TURNS)
        children_of = caller(rt, children, 1, _TURNS)
        for _ in range(_TURNS):
            node = pending.pop()
            nodes.append(node)
            verdict = test(rt, node)
            if verdict is not None and verdict is not False:
                below = children_of(rt, node)
                if type(below) is not list:
                    below = items_of(rt, below)
                rt.charge(2 + 2 * len(below))
                pending += below[::-1]
            if not pending:
                break
    return nodes


def _walk(rt: Runtime, form: Value, visitor: Visitor, parents_first: bool, depth: int = 0) -> Value:
    (walked,) = _walk_items(rt, [form], visitor, parents_first, depth)
    return walked


def _walk_items(rt: Runtime, items: list[Value], visitor: Visitor, parents_first: bool, depth: int) -> Value:
    if depth > 2 * MAX_DATA_NESTING and items:  # a map's entries are a level of their own
        raise too_nested()
    visit = visitor(len(items))
    walked = []
    for item in rt.pace(items, 8):
        if parents_first:
            item = visit(rt, item)
        if type(item) is list:
            item = _walk_items(rt, item, visitor, parents_first, depth + 1)
        elif type(item) in _BRANCHES:
            parts = _walk_items(rt, items_of(rt, item), visitor, parents_first, depth + 1)
            item = parts if type(item) in SEQUENCES else into(rt, empty(rt, item), parts)
        walked.append(item if parents_first else visit(rt, item))
    return walked


def _replacing(replacements: Value) -> Visitor:
    return lambda calls: lambda rt, part: get(rt, replacements, part, part)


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
    return _walk(rt, form, partial(caller, rt, f, 1), parents_first=False)


@builtin("walk/prewalk prewalk")
def prewalk(rt: Runtime, f: Value, form: Value) -> Value:
    """Replace every part by f of it, parents first.
    (prewalk #(if (map? %) (dissoc % :x) %) {:a {:x 1}}) ; => {:a {}}
    """
    return _walk(rt, form, partial(caller, rt, f, 1), parents_first=True)


@builtin("walk/postwalk-replace postwalk-replace")
def postwalk_replace(rt: Runtime, replacements: Value, form: Value) -> Value:
    """Replace every part that is a key of replacements, children first.
    (walk/postwalk-replace {:a :b} [:a [:a]]) ; => [:b [:b]]
    """
    return _walk(rt, form, _replacing(replacements), parents_first=False)


@builtin("walk/prewalk-replace prewalk-replace")
def prewalk_replace(rt: Runtime, replacements: Value, form: Value) -> Value:
    """Replace every part that is a key of replacements, parents first.
    (walk/prewalk-replace {[1] :one} [[1] 2]) ; => [:one 2]
    """
    return _walk(rt, form, _replacing(replacements), parents_first=True)


def _rekeyed(rt: Runtime, form: Value, kind: type, rename: Callable[[Value], Value], depth: int = 0) -> Value:
    def rekey(rt: Runtime, part: Value) -> Value:
        if type(part) not in MAPS:
            return part
        rt.charge(16 * len(part))
        return {rename(key) if type(key) is kind else key: value for key, value in part.items()}

    return _walk(rt, form, lambda calls: rekey, False, depth)


@builtin("walk/keywordize-keys keywordize-keys")
def keywordize_keys(rt: Runtime, form: Value) -> Value:
    """Turn the string keys of every map into keywords.
    (walk/keywordize-keys [{"a" 1}]) ; => [{:a 1}]
    """
    return keywordized(rt, form, 0)


def keywordized(rt: Runtime, form: Value, depth: int) -> Value:
    """Parsed JSON needs no general walk: its keys are all strings, so none collide."""
    if depth > 2 * MAX_DATA_NESTING:
        raise too_nested()
    if type(form) is list:
        items = []
        for item in rt.pace(form, 2):
            items.append(keywordized(rt, item, depth + 1) if type(item) in _BRANCHES else item)
        return items
    if type(form) is not dict or len(form) > rt.stride:
        return _rekeyed(rt, form, str, keyword, depth)
    rt.charge(8 * len(form))
    entries = {}
    for key, item in form.items():
        if type(key) is not str:
            return _rekeyed(rt, form, str, keyword, depth)
        # As `keyword` does, without the call.
        reference = INTERNED.get(key)
        name = (reference and reference()) or keyword(key)
        entries[name] = keywordized(rt, item, depth + 2) if type(item) in _BRANCHES else item
    return entries


@builtin("walk/stringify-keys stringify-keys")
def stringify_keys(rt: Runtime, form: Value) -> Value:
    """Turn the keyword keys of every map into strings.
    (walk/stringify-keys [{:a 1}]) ; => [{"a" 1}]
    """
    return _rekeyed(rt, form, Keyword, lambda key: key.name.partition("/")[2] or key.name)
