"""The Python tools that `MODULE:NAME` stands for."""

import importlib
import os
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ptclisp.hints import did_you_mean

from ...kernel import Capability, KernelError
from ..assembly import sorted_tools


def imported_tools(reference: str) -> list[Capability]:
    """MODULE is a name to import, or a file. NAME is one tool, a list of them, or a dict of them by name."""
    place, _, name = reference.rpartition(":")
    if not place or not name.isidentifier():
        raise _refusal(reference, "write MODULE:NAME, such as shop:tools or src/shop.py:tools.")
    module = _imported(reference, place)
    if not hasattr(module, name):
        raise _refusal(reference, f"{place} has no {name}.{did_you_mean(name, dir(module))}")
    found: Any = getattr(module, name)
    try:
        capabilities, servers = sorted_tools(found if isinstance(found, list | tuple | Mapping) else [found])
    except (TypeError, ValueError) as error:
        raise _refusal(reference, str(error)) from None
    return [*capabilities, *(capability for server in servers for capability in server)]


def _imported(reference: str, place: str) -> ModuleType:
    """An editor starts a server in a directory of its own choice, so a file's path will do as well."""
    file = Path(place).expanduser().absolute() if place.endswith(".py") else None
    if file and not file.is_file():
        raise _refusal(reference, f"there is no file {file}. Check the path.")
    name = file.stem if file else place
    sys.path.insert(0, str(file.parent) if file else os.getcwd())
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            problem = f"there is no module {name} in {os.getcwd()}, or installed. Give its file's path."
            raise _refusal(reference, problem) from None
        raise _refusal(reference, f"importing it raised {_described(error)}") from None
    if file and not file.samefile(getattr(module, "__file__", None) or os.devnull):
        raise _refusal(reference, f"another module is called {name}. Rename the file.")
    return module


def _described(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    if not frames:  # a SyntaxError, which has its place in its text
        return text
    return f"{text} ({frames[-1].filename}, line {frames[-1].lineno})"


def _refusal(reference: str, problem: str) -> KernelError:
    return KernelError("invalid_arguments", f"--tools {reference}: {problem}")
