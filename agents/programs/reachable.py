"""The part of a conversation's definitions that one program can reach.

A journal with a copy of them all would make a conversation's files grow with the square of its programs.
"""

import re
from collections.abc import Callable

from ptclisp.engine import State

_LATEST_VALUES = {"*1", "*2", "*3"}
_ESCAPE = re.compile(r"\\(?:u([0-9a-f]{4})|.)")
_WORD = re.compile(r"""[^\s,()\[\]{}";@^`~\\/]+""")


def saved_for(program: str, state: State, save: Callable[[State], str | None]) -> str | None:
    """A function is saved with its source, so the saved text names whatever else is needed."""
    names = state.definitions.keys() | _LATEST_VALUES
    wanted = _words(program) & names
    while wanted:
        definitions = {name: state.definitions[name] for name in sorted(wanted - _LATEST_VALUES)}
        history = state.history if wanted & _LATEST_VALUES else ()
        text = save(state.replace(definitions, history))
        more = (_words(_unescaped(text or "")) & names) - wanted
        if not more:
            return text
        wanted |= more
    return save(state.replace({}, ()))


def _words(text: str) -> set[str]:
    """Any of them may be a name, with or without the marks that the reader takes off its front."""
    words = set(_WORD.findall(text))
    return words | {word.lstrip("#_'") for word in words} | {word.lstrip("#'") for word in words}


def _unescaped(text: str) -> str:
    """JSON text with its letters written out, and a space for each other escape."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
