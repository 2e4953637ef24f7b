"""Nodes to closures over a frame: quick to build, which suits code that runs a few times.

Arguments are held in named locals while later ones run, because that is where live memory is looked for.
Calls spend fuel, so that a long program with no loop in it reads the clock too.
"""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from ..access import caller
from ..errors import LispError, Site
from ..values import Code, Value
from .nodes import (
    COLLECT,
    NIL,
    NO_ITEMS,
    Block,
    Call,
    Cond,
    Const,
    Each,
    Local,
    Logic,
    Loop,
    Node,
    Op,
    Recur,
    Stop,
)
from .scope import Boxed

Frame = list[Any]
Run = Callable[[Frame], Value]

# Generating Python for a function or loop costs about as much as this many turns of its closures.
HOT = 300

_AGAIN, _STOP = object(), object()


def compile_node(node: Node) -> Run:
    return _COMPILERS[type(node)](node)


def _const(node: Const) -> Run:
    value = node.value
    return lambda frame: value


def _local(node: Local) -> Run:
    return itemgetter(node.slot)


def _block(node: Block) -> Run:
    steps = [(slot, compile_node(step)) for slot, step in node.steps]
    result = compile_node(node.result)

    def run(frame: Frame) -> Value:
        for slot, step in steps:
            if slot is None:
                step(frame)
            else:
                frame[slot] = step(frame)
        return result(frame)

    return run


def _cond(node: Cond) -> Run:
    clauses = [(compile_node(test), compile_node(result)) for test, result in node.clauses]
    otherwise = compile_node(node.otherwise)

    def run(frame: Frame) -> Value:
        for test, result in clauses:
            if (value := test(frame)) is not None and value is not False:
                return result(frame)
        return otherwise(frame)

    return run


def _logic(node: Logic) -> Run:
    *operands, last = map(compile_node, node.operands)
    stops_at = node.stops_at

    def run(frame: Frame) -> Value:
        for operand in operands:
            value = operand(frame)
            if (value is not None and value is not False) is stops_at:
                return value
        return last(frame)

    return run


def _generated(node: Loop | Each) -> Any:
    from .generate import generate_loop

    return generate_loop(node)


def _loop(node: Loop) -> Run:
    body, weight = compile_node(node.body), node.weight
    heat, hot = 0, None

    def run(frame: Frame) -> Value:
        nonlocal heat, hot
        # All of a loop's state is in the frame, so generated code can take over between two turns.
        while not hot:
            if (value := body(frame)) is not _AGAIN:
                return value
            try:
                frame[0].charge(weight)
            except LispError as error:
                raise error.passed(node.site) from error.__cause__
            heat += 1
            if heat > HOT and hot is None:
                hot = _generated(node)
        return hot(frame)

    return run


def _recur(node: Recur) -> Run:
    slots, values = node.slots, [compile_node(value) for value in node.values]

    def run(frame: Frame) -> Value:
        results = []
        for value in values:
            results.append(value(frame))
        for slot, value in zip(slots, results):
            frame[slot] = value
        return _AGAIN

    return run


def _each(node: Each) -> Run:
    items, body, slot = compile_node(node.items), compile_node(node.body), node.slot
    outcome, start = node.gather or (None, NIL)
    first = _new_list if start is NO_ITEMS else compile_node(start)
    heat, hot = 0, None

    def run(frame: Frame) -> Value:
        nonlocal heat, hot
        if outcome:
            frame[outcome] = first(frame)
        values = items(frame)
        heat += len(values)
        if heat > HOT and hot is None:
            # Generated code takes over from here, and finds the items where their first will be.
            gather = (outcome, Local(outcome)) if outcome else None
            hot = _generated(Each(gather, Local(slot), slot, node.body, node.weight, node.site))
        if hot:
            frame[slot] = values
            return hot(frame)
        for item in frame[0].pace(values, node.weight):
            frame[slot] = item
            if body(frame) is _STOP:
                break
        return frame[outcome] if outcome else None

    return run


def _op(node: Op) -> Run:
    nodes = node.arguments
    code = node.operation.entry(None, len(nodes))
    if len(nodes) == 1:
        first: Any = nodes[0]
        if type(first) is Local:
            return _of_local(code, first.slot, node.site)
    elif len(nodes) == 2:
        first, second = nodes
        if type(first) is Local and node.operation is COLLECT:
            return _collect(first.slot, _COMPILERS[type(second)](second))
        return _binary(code, _COMPILERS[type(first)](first), _COMPILERS[type(second)](second), node.site)
    return _general(code, list(map(compile_node, nodes)), node.site)


def _new_list(frame: Frame) -> Value:
    return []


def _collect(slot: int, value: Run) -> Run:
    return lambda frame: frame[slot].append(value(frame))


def _of_local(code: Code, slot: int, site: Site) -> Run:
    def run(frame: Frame) -> Value:
        try:
            return code(frame[0], frame[slot])
        except LispError as error:
            error.passed(site)
            raise

    return run


def _binary(code: Code, first: Run, second: Run, site: Site) -> Run:
    def run(frame: Frame) -> Value:
        a = first(frame)
        b = second(frame)
        rt = frame[0]
        rt.fuel = room = rt.fuel - 1
        try:
            if room < 0:
                rt.refuel()
            return code(rt, a, b)
        except LispError as error:
            error.passed(site)
            raise

    return run


def _general(code: Code, arguments: list[Run], site: Site) -> Run:
    def run(frame: Frame) -> Value:
        values = [rt := frame[0]]
        for argument in arguments:
            values.append(argument(frame))
        rt.fuel = room = rt.fuel - 1
        try:
            if room < 0:
                rt.refuel()
            return code(*values)
        except LispError as error:
            error.passed(site)
            raise

    return run


def _apply(rt: Any, function: Value, *arguments: Value) -> Value:
    return caller(rt, function, len(arguments))(rt, *arguments)


def _call(node: Call) -> Run:
    return _general(_apply, list(map(compile_node, (node.function, *node.arguments))), node.site)


_COMPILERS: dict[type, Callable[[Any], Run]] = {
    Const: _const,
    Local: _local,
    Boxed: _local,
    Block: _block,
    Cond: _cond,
    Logic: _logic,
    Loop: _loop,
    Recur: _recur,
    Each: _each,
    Stop: lambda node: lambda frame: _STOP,
    Op: _op,
    Call: _call,
}
