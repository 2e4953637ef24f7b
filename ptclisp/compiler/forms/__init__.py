"""The special forms. Importing a module declares its forms."""

from . import (
    branching,
    calls,
    defining,
    dispatching,
    functions,
    interop,
    looping,
    pipelines,
    quoting,
    threading,
    trying,
    wrapping,
)

__all__ = [
    "branching",
    "calls",
    "defining",
    "dispatching",
    "functions",
    "interop",
    "looping",
    "pipelines",
    "quoting",
    "threading",
    "trying",
    "wrapping",
]
