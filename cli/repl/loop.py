"""Reading entry after entry, from the editor or a pipe, and the commands that begin with a colon."""

import os
import sys
import time
from collections.abc import Callable

from ptclisp.codec import decode
from ptclisp.engine import read
from ptclisp.errors import LispError
from ptclisp.hints import did_you_mean

from ...analysis.session import ProfileSession, RecordedSession
from ...kernel.recording.interrupts import Terminated
from ..progress import reading
from ..refusal import Refusal
from ..terminal import complain, counted, note, stderr_width, wrapped
from .failures import ReplRefusal, report, reported
from .inputs import Input, from_file, piped_entries
from .output import Text
from .tracing import Tracer

# Each is a method of `Repl`: its name, its argument, and what it does.
COMMANDS = {
    ":help": ("", "show this"),
    ":load": ("FILE", "evaluate a file; with no name, the last one again"),
    ":reload": ("", "compile the preludes and components again, keeping your definitions"),
    ":refresh": ("", "capture the evidence again, to see new runs"),
    ":time": ("FORM", "time one form; with none, turn timing on or off"),
    ":trace": ("NAME", "show each call of a function, or of a namespace's; with none, stop"),
    ":context": ("", "show the code, tools, data and definitions of this session"),
    ":full": ("", "show all of the last value"),
    ":quit": ("", "leave, as Ctrl-D does"),
}
# What people try at any prompt. None of these is a form of any use, unless the name is defined.
_HABITS = {"help": ":help", "(help)": ":help", ":h": ":help"} | dict.fromkeys(
    ("exit", "quit", "(exit)", "(quit)", ":exit", ":q"), ":quit"
)
_KEYS = {
    "Enter": "evaluate a complete form; otherwise go on to a new line",
    "Ctrl-O": "start a new line in any case",
    "Alt-Enter": "evaluate in any case",
    "Tab": "complete a name, run id, collection or filter key",
    "Up, Ctrl-R": "recall an entry by how it begins, or search them all",
    "Ctrl-C": "stop the form, and keep the session",
}
_DISCOVERY = '(dir), (doc name) and (apropos "word") explore the language. *1, *2, *3 are the last values.'


class Repl:
    def __init__(self, session: RecordedSession, output: Text) -> None:
        self.session = session
        self.output = output
        self.count = 0
        self.failed = []
        self.timing = False
        self.finished = False
        self.last_file: str | None = None
        self.tracer = Tracer(session)

    def at_prompt(self, setup: list[Input]) -> list[int]:
        """A person has seen each failure already, so none of them fails the command."""
        from .completion import Completions
        from .editor import Editor

        session = self.session
        _paragraph(self._title())
        for item in setup:
            self.last_file = item.name
            self._attempt(lambda item=item: self._evaluate(item))
        private = session.private
        name = "private" if private else "runs" if session.identity else session.environment.mission or "ptc"
        editor = Editor(name, Completions(session, list(COMMANDS)), keep_history=not private)
        while not self.finished and (entry := editor.read()) is not None:
            if entry.strip("() \n") not in session.state.definitions:
                entry = _HABITS.get(entry.strip(), entry)
            self._attempt(lambda entry=entry: self._enter(entry, "<repl>"))
        return []

    def from_pipe(self) -> list[int]:
        """Go on after a failure, as a prompt would. Gives the numbers of the evaluations that failed."""
        for entry in piped_entries():
            try:
                self._enter(entry, "<stdin>")
            except Refusal as refusal:
                self.failed.append(self.count)
                complain(refusal.message)
            if self.finished:
                break
        return self.failed

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Terminated:
            raise
        except KeyboardInterrupt:
            note("\nStopped. The session goes on.")
        except Refusal as refusal:
            complain(refusal.message)

    def _enter(self, entry: str, name: str) -> None:
        word, *rest = entry.split(None, 1) or [""]
        if word in COMMANDS:
            getattr(self, word[1:])(rest[0].strip() if rest else "")
        elif word.startswith(":") and (hint := did_you_mean(word, COMMANDS)):
            raise ReplRefusal("cli", "command_failed", f"there is no command {word}.{hint}")
        elif not _is_blank(entry):
            self._evaluate(Input("stdin", name, entry), self.timing)

    def _evaluate(self, item: Input, timed: bool = False) -> None:
        self.count += 1
        self.tracer.prepare()
        began = time.perf_counter()
        result = self.output.evaluate(self.session, item.source, item.name)
        elapsed = time.perf_counter() - began
        if self.output.values:
            for line in self.tracer.lines():
                note(line)
        # What `doc` and `println` show is the answer, and a nil below it would be noise.
        quiet = result.value is None and result.prints and sys.stdout.isatty()
        self.output.evaluated(self.session, item.kind, result, wanted=not quiet)
        if result.error:
            self.failed.append(self.count)
            complain(report(self.session, result))
        if timed:
            note(f"took {elapsed * 1000:,.1f} ms")

    def _title(self) -> str:
        session = self.session
        start = "(doc map)"
        environment = session.environment
        if isinstance(session, ProfileSession):
            subject = (
                self._captured() if session.profile.operator else f"{session.profile.id}: {self._captured()}"
            )
            tries = ("explore/runs", "explore/why", "analysis/runs", "analysis/catalog")
            calls = [f"({ref})" for ref in tries if ref in environment.bundle.exports]
            start = " or ".join(calls[:2]) or "(dir)"
        elif spaces := ", ".join(sorted(environment.bundle.namespaces)):
            subject = f"{environment.title.capitalize()}, with {spaces}"
            start = "(dir)"
        else:
            subject = "PTC-Lisp" if environment.mission is None else environment.title.capitalize()
        private = " Private: no history is saved." if session.private else ""
        return f"{subject}.{private} Try {start}, or :help."

    def _captured(self) -> str:
        runs = [counts["run_count"] for counts in self.session.counts.values() if _counts_runs(counts)]
        if not runs:
            return "evidence captured"
        traced, *inspected = runs
        text = counted(traced, "run")
        return f"{text}, {inspected[0]:,} with private records" if inspected else text

    def help(self, _: str) -> None:
        commands = {f"{name} {argument}": text for name, (argument, text) in COMMANDS.items()}
        for rows in (commands, _KEYS):
            for label, text in rows.items():
                _paragraph(text, f"  {label:<12}")
            note("")
        _paragraph(_DISCOVERY)

    def load(self, argument: str) -> None:
        path = os.path.expanduser(argument.strip("\"'")) or self.last_file
        if path is None:
            raise ReplRefusal("cli", "command_failed", "name the file to evaluate, as in :load query.clj")
        with reported("setup"):
            item = from_file("load", path)
        self.last_file = path
        self._evaluate(item, self.timing)

    def reload(self, _: str) -> None:
        session = self.session
        before = {item.id: item.source for item in session.environment.bundle.components}
        with reported("setup"):
            session.reload()
        changed = [
            item.id for item in session.environment.bundle.components if before.get(item.id) != item.source
        ]
        what = f"Reloaded {', '.join(changed)}" if changed else "No component has changed"
        note(f"{what}. Kept {counted(len(session.state.definitions), 'definition')}.")

    def refresh(self, _: str) -> None:
        if not isinstance(self.session, ProfileSession):
            raise ReplRefusal(
                "cli", "command_failed", "this session reads no evidence. Start one with --traces DIR."
            )
        with reported("setup"), reading() as progress:
            self.session.refresh(progress)
        note(f"Now {self._captured()}.")
        for text in self.session.notes:
            complain(text, "warning")

    def time(self, form: str) -> None:
        if form:
            self._evaluate(Input("stdin", "<repl>", form), timed=True)
        else:
            self.timing = not self.timing
            note(f"Timing is {'on' if self.timing else 'off'}.")

    def trace(self, names: str) -> None:
        with reported("setup"):
            if names:
                self.tracer.add(names.replace(",", " ").split())
                note(f"Tracing {', '.join(self.tracer.names)}. :trace alone stops it.")
            elif self.tracer.names:
                self.tracer.stop()
                note("Tracing is off.")
            else:
                raise ReplRefusal(
                    "cli", "command_failed", "name the function to trace, as in :trace shop/total"
                )

    def context(self, _: str) -> None:
        session = self.session
        environment = session.environment
        rows = {
            "session": [session.identity["id"] if session.identity else environment.title],
            "components": [
                item.id if not item.file or item.file.startswith("<") else f"{item.id} ({item.file})"
                for item in environment.bundle.components
            ],
            "tools": [f"tool/{name}" for name in sorted(environment.capabilities)],
            "data": [f"data/{name}" for name in sorted(environment.data)],
            "definitions": sorted(session.state.definitions),
            "each form": [f"at most {session.limits['evaluation_timeout_ms'] / 1000:g} s"],
            "trace": [str(path) for path in session.trace_paths[-1:]],
        }
        for label, values in rows.items():
            _paragraph(", ".join(values) or "none", f"{label:<13}")
        if environment.mission is not None and not session.identity:
            note(f"\nWhat a model is told\nsha256 {environment.model_context_hash}")
            told = environment.model_context
            if sys.stderr.isatty():
                from ..pretty import pretty

                told = pretty(decode(told), stderr_width(), chars=sys.maxsize, color=False, whole=True)
            note(told)

    def full(self, _: str) -> None:
        if not (history := self.session.state.history):
            raise ReplRefusal("cli", "command_failed", "there is no value yet.")
        if type(self.output) is Text:
            self.output.value(history[0], sys.maxsize, whole=True)

    def quit(self, _: str) -> None:
        self.finished = True


def _counts_runs(counts: object) -> bool:
    return isinstance(counts, dict) and "run_count" in counts


def _is_blank(entry: str) -> bool:
    try:
        return entry.lstrip()[:1] in ("", ";") and not read(entry)
    except LispError:
        return False


def _paragraph(text: str, label: str = "") -> None:
    note(wrapped(label + text, " " * len(label)))
