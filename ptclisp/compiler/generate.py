"""One Python function for the whole of a function or loop that runs often.

It is written for the types that its first turns saw. Where one of its locals had the same type at a call that
every turn makes, that is tested once, as it starts. If the test fails, the work goes back to warm code, and
the next hot code makes no such guess.
"""

from functools import partial
from typing import Any

from ..errors import LispError
from ..library.kinds import ANY, test_for
from ..library.shortcuts import NAMES, handing_over, owning
from ..runtime.catching import intercepted
from ..values.access import caller
from ..values.types import Code, Returned
from .functions import Closure, Lambda, on_a_frame
from .inlining import base_case
from .liveness import read_by, recurring
from .nodes import MISSED, Each, Loop, ReduceLoop
from .writing import NO_PLACE, SourceWriter, written

_LEAF_WEIGHT = 5
_SCOPE = {
    "Closure": Closure,
    "LispError": LispError,
    "Returned": Returned,
    "caller": caller,
    "intercepted": intercepted,
}


def generate(code: Lambda | Loop | Each) -> Any:
    """Its `hot`, or None if it is too large for Python's compiler."""
    writer = written(code)
    if writer is None:
        return None
    return _function(code, writer) if isinstance(code, Lambda) else _loop(code, writer)


def _function(template: Lambda, writer: SourceWriter) -> Any:
    names = [writer.local(slot) for slot in range(1, template.count + 1)]
    parameters = ", ".join(["itself", "rt", *names])
    opening = []
    # A short function that calls no other adds no depth, and whatever calls it pays for the turn.
    if writer.may_call or template.weight > _LEAF_WEIGHT:
        arguments = "".join(f", {name}" for name in names)
        opening.append(f"rt.calls = room = rt.calls - {template.weight}")
        opening.append(f"if room < 0: return rt.descend({template.weight}, code.__get__(itself){arguments})")
    if writer.changes_in_place:
        opening += [line for name in names for line in owning(name)]
    writer.open_with(opening, after_base_case=base_case(template) is not None)

    head = [f"def code({parameters}):"]
    if template.captures:
        captured = "".join(f"{writer.local(slot)}, " for slot in range(-template.captures, 0))
        head.append(f" {captured}= itself.captured")
    # A caller may keep this code after it has missed, so it must not hold on to what that one is building.
    passed = ", ".join(["itself", "rt", *(handing_over(names) if len(names) > 1 else names)])
    head += _guard(writer, f"missed(itself)({passed})")
    return _built(template, writer, head, _call_missed)


def _loop(loop: Loop | Each, writer: SourceWriter) -> Any:
    head = ["def code(frame):" if isinstance(loop, Loop) else "def code(items, frame, gathered):"]
    head.append(" rt = frame[0]")
    head += [f" {writer.local(slot)} = frame[{slot}]" for slot in read_by(loop)]
    head += _guard(writer, "missed()")
    # Left in the frame, what the loop is building would look shared.
    if type(loop) is ReduceLoop:
        head.append(f" frame[{loop.result.slot}] = None")
    elif isinstance(loop, Loop) and writer.changes_in_place:
        head += [f" frame[{slot}] = None" for slot in recurring(loop.body)]
    return _built(loop, writer, head, partial(_loop_missed, loop))


def _guard(writer: SourceWriter, otherwise: str) -> list[str]:
    tests = [test_for(kinds, ANY, writer.local(slot)) for slot, kinds in writer.assumed.items()]
    return [f" if not ({' and '.join(tests)}): return {otherwise}"] if tests else []


def _built(code: Lambda | Loop | Each, writer: SourceWriter, head: list[str], missed: Any) -> Any:
    """One handler around the whole turns the line of an error into its place, so a call pays nothing."""
    head.append(" try:")
    sites = [None] * (len(head) + 1) + writer.sites
    whole = code.site

    def locate(error: Any) -> None:
        site = sites[error.__traceback__.tb_lineno]
        if site is not NO_PLACE:
            error.passed(site or whole)

    handler = [" except LispError as error:", "  locate(error)", "  raise"]
    try:
        compiled = compile("\n".join([*head, *writer.lines, *handler]), "<hot code>", "exec")
    except SyntaxError:  # Python allows 20 nested loops and 100 indents
        return None
    scope = {**NAMES, **_SCOPE, **writer.constants, "locate": locate, "missed": missed}
    exec(compiled, scope)
    return scope["code"]


def _cool(code: Lambda | Loop | Each) -> None:
    code.is_varied = True
    code.hot = None
    code.heat = code.OBSERVED
    code.due = code.WARM


def _loop_missed(loop: Loop | Each) -> object:
    if not loop.is_varied:
        _cool(loop)
    return MISSED


def _call_missed(closure: Closure) -> Code:
    template = closure.template
    if not template.is_varied:
        template.code = on_a_frame(template.count)
        template.ahead = 0
        _cool(template)
    return template.code
