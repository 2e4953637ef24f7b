"""Nodes to closures over a frame: quick to build, which suits code that runs a few times.

Arguments are held in named locals while later ones run, because that is where live memory is looked for.
"""

from collections.abc import Callable
from typing import Any

from ..access import caller
from ..errors import LispError
from ..values import Value
from .nodes import Block, Call, Cond, Const, Each, Local, Logic, Loop, Node, Op, Recur, Stop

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
    slot = node.slot
    return lambda frame: frame[slot]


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
        for slot, value in zip(slots, _evaluated(values, frame)):
            frame[slot] = value
        return _AGAIN

    return run


def _each(node: Each) -> Run:
    body, slot = compile_node(node.body), node.slot
    heat, hot = 0, None

    def run(frame: Frame) -> Value:
        nonlocal heat, hot
        items = frame[node.source]
        heat += len(items)
        if heat > HOT and hot is None:
            hot = _generated(node)
        if hot:
            return hot(frame)
        for frame[slot] in frame[0].pace(items, node.weight):
            if body(frame) is _STOP:
                break

    return run


def _evaluated(nodes: list[Run], frame: Frame) -> list[Value]:
    values = []
    for node in nodes:
        values.append(node(frame))
    return values


def _op(node: Op) -> Run:
    arguments, site = [_COMPILERS[type(argument)](argument) for argument in node.arguments], node.site
    code = node.operation.entry(None, len(arguments))
    if len(arguments) == 1:
        (first,) = arguments

        def run(frame: Frame) -> Value:
            a = first(frame)
            try:
                return code(frame[0], a)
            except LispError as error:
                error.passed(site)
                raise

    elif len(arguments) == 2:
        first, second = arguments

        def run(frame: Frame) -> Value:
            a = first(frame)
            b = second(frame)
            try:
                return code(frame[0], a, b)
            except LispError as error:
                error.passed(site)
                raise

    else:

        def run(frame: Frame) -> Value:
            values = _evaluated(arguments, frame)
            try:
                return code(frame[0], *values)
            except LispError as error:
                error.passed(site)
                raise

    return run


def _call(node: Call) -> Run:
    parts = [compile_node(part) for part in (node.function, *node.arguments)]

    def run(frame: Frame) -> Value:
        function, *values = _evaluated(parts, frame)
        try:
            return caller(frame[0], function, len(values))(frame[0], *values)
        except LispError as error:
            error.passed(node.site)
            raise

    return run


_COMPILERS: dict[type, Callable[[Any], Run]] = {
    Const: _const,
    Local: _local,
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
