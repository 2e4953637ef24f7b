"""The ways in which a program can be run. All must give the same answer.

with engine("plain"):
    ptclisp.run(program)
"""

import math
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from ptclisp.compiler.analyzer import INLINED
from ptclisp.compiler.forms.calls import TESTING
from ptclisp.compiler.nodes import Field, Op, Warming
from ptclisp.library.declare import BUILTINS

ENGINES = ("plain", "cold", "warm", "hot", "heating")
# The turns after which a function or loop is linked, and generated.
_THRESHOLDS = {"warm": (-1, math.inf), "hot": (-1, -1), "heating": (1, 3)}

_QUICK = {builtin for builtin in BUILTINS.values() if builtin.fast}
# Each builtin's entries without its shortcuts. They are kept, since writing one takes time.
_PLAIN_ENTRIES = {builtin: {} for builtin in _QUICK}


@contextmanager
def engine(name):
    """For programs that are compiled and run within the block, on any thread.

    cold: nodes alone. warm: each function and loop is linked at once. hot: Python is generated for it at once.
    heating: it passes through all three in its first turns.
    plain: nodes alone, with no shortcut, and with each call left to its builtin's own code.
    """
    with ExitStack() as stack:
        warm, hot = _THRESHOLDS.get(name, (math.inf, math.inf))
        new_shape = math.inf if name == "heating" else -1
        stack.enter_context(patch.multiple(Warming, WARM=warm, NEW_SHAPE=new_shape, HOT=hot))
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
