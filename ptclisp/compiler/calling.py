"""The shortcuts for calling a value that is known only when the program runs."""

from functools import cache

from ..library import BUILTINS
from ..library.kinds import DICT, KEYWORD, LIST, SET, TABLE
from ..library.shortcuts import Shortcut
from ..values.types import COLLECTIONS, Keyword

HAVE_SHORTCUTS = COLLECTIONS | {Keyword}
_OF_KEYWORD = [
    Shortcut([KEYWORD, DICT], "{1}[{0}]", when="{0} in {1}"),
    Shortcut([KEYWORD, DICT], "{1}[{0}.name]", when="{0}.name in {1}"),
]


@cache
def shortcuts_of_call(count: int) -> list[Shortcut]:
    """The value is `{0}`, and its `count` arguments follow.

    To call a collection is to `get` from it. A vector takes no default, and refuses a position that it does
    not have, which is a case that `get` has no shortcut for.
    """
    callable_kinds = DICT | TABLE | SET | LIST if count == 1 else DICT | TABLE | SET
    lookups = BUILTINS["get"].shortcuts(count + 1)
    shortcuts = [shortcut for shortcut in lookups if shortcut.needs[0] <= callable_kinds]
    return shortcuts + _OF_KEYWORD if count == 1 else shortcuts
