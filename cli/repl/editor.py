"""The line editor: multi-line forms, history, completion, and a toolbar for the call being typed."""

import os
import sys
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.buffer import Buffer, CompletionState
from prompt_toolkit.completion import CompleteEvent, get_common_complete_suffix
from prompt_toolkit.filters import has_completions, is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout.processors import HighlightMatchingBracketProcessor
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from ptclisp.engine import is_complete

from ...kernel.recording.interrupts import Terminated
from ..tables import clip
from ..terminal import complain, safe, use_color
from .completion import Completions
from .cursor import indentation
from .lexer import PtcLispLexer

# The terminal's own sixteen colours, which suit light and dark backgrounds alike.
_STYLE = Style.from_dict(
    {
        "prompt": "bold ansigreen",
        "continuation": "ansibrightblack",
        "matching-bracket.cursor": "underline",
        "matching-bracket.other": "bg:default ansicyan bold underline",
        "usage": "bold",
        "pygments.comment": "ansibrightblack",
        "pygments.keyword": "ansimagenta",
        "pygments.literal.number": "ansicyan",
        "pygments.literal.string": "ansigreen",
        "pygments.literal.string.symbol": "ansiyellow",
        "pygments.name.builtin": "ansiblue",
        "pygments.name.function": "ansiblue bold",
        "pygments.name.variable": "ansicyan",
    }
)


class Editor:
    def __init__(self, prompt: str, completions: Completions, *, keep_history: bool) -> None:
        self._completions = completions
        self._session: PromptSession[str] = PromptSession(
            [("class:prompt", f"{prompt}> ")],
            multiline=True,
            prompt_continuation=lambda width, _line, wrapped: [
                ("class:continuation", ("" if wrapped else "... ").rjust(width))
            ],
            lexer=PygmentsLexer(PtcLispLexer),
            input_processors=[HighlightMatchingBracketProcessor("()[]{}")],
            completer=completions,
            complete_while_typing=False,
            history=_saved_history() if keep_history else InMemoryHistory(),
            enable_history_search=True,
            auto_suggest=AutoSuggestFromHistory(),
            key_bindings=_bindings(),
            bottom_toolbar=self._toolbar,
            style=_STYLE,
            include_default_pygments_style=False,
            color_depth=None if use_color(sys.stdout) else ColorDepth.DEPTH_1_BIT,
            reserve_space_for_menu=6,
            enable_suspend=True,
        )

    def read(self) -> str | None:
        """The next entry, or None after Ctrl-D. Ctrl-C drops what was typed."""
        while True:
            try:
                return self._session.prompt()
            except Terminated:
                raise
            except KeyboardInterrupt:
                continue
            except EOFError:
                return None

    def _toolbar(self) -> StyleAndTextTuples:
        entry = self._completions.current_call(self._session.default_buffer.document.text_before_cursor)
        if entry is None:
            return [("", " Tab completes   Ctrl-R searches   :help lists commands   Ctrl-D leaves")]
        usage = " " + safe("  ".join(entry.usage), one_line=True)
        whole = f"{usage}  {safe(entry.summary, one_line=True)}".rstrip()
        text = clip(whole, self._session.output.get_size().columns)
        return [("class:usage", text[: len(usage)]), ("", text[len(usage) :])]


def _bindings() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def _enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
            return
        document = buffer.document
        at_end = document.line_count == 1 or not document.text_after_cursor.strip(")]} \n")
        if document.text.startswith(":") or (at_end and is_complete(document.text)):
            buffer.validate_and_handle()
        else:
            _new_line(event)

    @keys.add("c-j", filter=~is_searching)
    def _line_feed(event: KeyPressEvent) -> None:
        # Text typed while a form ran has had its Enter turned into a line feed.
        _enter(event)

    @keys.add("c-o", filter=~is_searching)
    def _new_line(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        buffer.insert_text("\n" + " " * indentation(buffer.document.text_before_cursor))

    @keys.add("tab", filter=~has_completions & ~is_searching)
    def _tab(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        before = buffer.document.current_line_before_cursor
        if before.strip() or not buffer.text.strip():
            _complete(buffer)
        else:
            buffer.delete_before_cursor(len(before))
            buffer.insert_text(" " * indentation(buffer.document.text_before_cursor))

    return keys


def _complete(buffer: Buffer) -> None:
    """Insert what all the choices share, and show a menu if several are left.

    `Buffer.start_completion` does this in a later task, which keys that came with the Tab overtake.
    """
    found = list(buffer.completer.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
    if len(found) == 1:
        buffer.apply_completion(found[0])
    elif found:
        if shared := get_common_complete_suffix(buffer.document, found):
            buffer.insert_text(shared)
            found = [choice.new_completion_from_position(len(shared)) for choice in found]
        buffer.complete_state = CompletionState(buffer.document, found)


def _saved_history() -> History:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    path = Path(state, "ptc", "repl-history")
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    except OSError as error:
        complain(f"history will not be saved: {path}: {error.strerror}", "warning")
        return InMemoryHistory()
    return FileHistory(path)
