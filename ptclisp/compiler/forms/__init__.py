"""The special forms. Importing a module declares its forms."""

from . import branching, defining, functions, looping, pipelines, quoting, threading

__all__ = ["branching", "defining", "functions", "looping", "pipelines", "quoting", "threading"]
