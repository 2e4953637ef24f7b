"""The ways in which a program can be run. All must give the same answer.

with engine("plain"):
    ptclisp.run(program)
"""

import math
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from ptclisp.compiler import inlining
from ptclisp.compiler.analyzer import INLINED
from ptclisp.compiler.forms.calls import TESTING
from ptclisp.compiler.nodes import Field, Op, Warming
from ptclisp.library.declare import BUILTINS

ENGINES = ("plain", "cold", "warm", "hot", "guessing", "heating")
# The turns that a function or loop is observed for, and those after which it is linked, and generated.
_THRESHOLDS = {"warm": (0, -1, math.inf), "hot": (0, -1, -1), "guessing": (1, 0, 0), "heating": (1, 1, 3)}

_QUICK = {builtin for builtin in BUILTINS.values() if builtin.fast}
# Each builtin's entries without its shortcuts. They are kept, since writing one takes time.
_PLAIN_ENTRIES = {builtin: {} for builtin in _QUICK}


@contextmanager
def engine(name):
    """For programs that are compiled and run within the block, on any thread.

    cold: nodes alone. warm: each function and loop is linked at once.
    hot: Python is generated for it at once, with every shortcut inline.
    guessing: Python is generated after one turn, for the types that this saw.
    heating: it passes through all three stages in its first turns.
    plain: nodes alone, with no shortcut, and with each call left to its builtin's own code.
    """
    with ExitStack() as stack:
        observed, warm, hot = _THRESHOLDS.get(name, (0, math.inf, math.inf))
        new_shape = math.inf if name == "heating" else -1
        stack.enter_context(
            patch.multiple(Warming, OBSERVED=observed, WARM=warm, NEW_SHAPE=new_shape, HOT=hot)
        )
        if name == "hot":
            stack.enter_context(patch.multiple(inlining, _plans={}, _chosen=lambda shortcuts, *_: shortcuts))
        if name == "plain":
            stack.enter_context(_without_shortcuts())
        yield


@contextmanager
def _without_shortcuts():
    # These are settled at analysis for what they mean, not for speed.
    meant = {
        builtin: expand for builtin, expand in INLINED.items() if builtin.quotes or builtin.name in TESTING
    }
    before = {builtin: {"fast": builtin.fast, "entries": builtin.entries} for builtin in _QUICK}
    for builtin in _QUICK:
        builtin.fast = ()
        builtin.entries = _PLAIN_ENTRIES[builtin]
    try:
        with patch.dict(INLINED, meant, clear=True), patch.object(Field, "run", Op.run):
            yield
    finally:
        for builtin, attributes in before.items():
            vars(builtin).update(attributes)
