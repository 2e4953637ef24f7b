"""The shortcuts for calling a value that is known only when the program runs."""

from functools import cache

from ..library import BUILTINS
from ..library.kinds import DICT, SET
from ..library.shortcuts import Shortcut


@cache
def shortcuts_of_call(count: int) -> list[Shortcut]:
    """The value is `{0}`, and its `count` arguments follow. To call a map or a set is to `get` from it."""
    return [shortcut for shortcut in BUILTINS["get"].shortcuts(count + 1) if shortcut.needs[0] in (DICT, SET)]
