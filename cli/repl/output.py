"""Telling what a session did: as values for a person or a pipe, or as JSON Lines for a program."""

import os
import sys
from typing import Any

from ptclisp.engine import Value, show
from ptclisp.errors import LispError

from ..refusal import Refusal
from ..terminal import complain, note, say, say_bytes, say_json, use_color
from .failures import ReplRefusal, error_fields, too_large
from .formats import DocumentFormat

_PREVIEW_CHARS = 2_048
_WHOLE_CHARS = 10_000_000


class Text:
    """Values go to stdout: laid out on a terminal, and elsewhere whole, one a line. The rest is stderr's.

    Without `values`, nothing that a form computed is told: it goes only to a private file.
    """

    def __init__(self, preview_chars: int | None, values: bool = True) -> None:
        self._chars = preview_chars
        self.values = values

    def started(self, session: Any) -> None:
        for text in getattr(session, "notes", ()):
            complain(text, "warning")

    def evaluate(self, session: Any, source: str, name: str) -> Any:
        """Evaluate, with progress on a terminal and the providers' warnings afterwards."""
        if not sys.stderr.isatty():
            result = session.evaluate(source, name)
        else:
            from ..progress import Progress

            with Progress("evaluating"):
                result = session.evaluate(source, name)
        for warning in session.current.warnings if self.values and hasattr(session, "current") else ():
            complain(warning, "warning")
        return result

    def evaluated(self, session: Any, kind: str, result: Any, *, wanted: bool = True) -> None:
        if not self.values:
            return
        for line in result.prints:
            note(line)
        if result.prints_truncated:
            complain("the program printed more than this, and the rest was dropped.", "warning")
        if wanted and result.error is None:
            self.value(result.value, session.limits["terminal_result_bytes"])

    def value(self, value: Value, most: int, *, whole: bool = False) -> None:
        chars = _WHOLE_CHARS if whole else self._chars
        if sys.stdout.isatty():
            from ..pretty import DEFAULT_CHARS, pretty

            width = os.get_terminal_size().columns or 80
            print(
                pretty(value, width, chars=chars or DEFAULT_CHARS, color=use_color(sys.stdout), whole=whole)
            )
        else:
            text = show(value, chars or most)
            if len(text) > most:
                raise too_large(most)
            say(text)
        sys.stdout.flush()

    def concluded(self, session: Any, value: Value) -> None:
        """Every input has been evaluated, and this is the last one's value."""

    def closed(self, session: Any) -> None:
        for path in session.trace_paths:
            note(f"session trace: {path}")

    def described(self, description: dict[str, Any]) -> None:
        self.value(description, sys.maxsize, whole=True)

    def refused(self, refusal: Refusal) -> None:
        """`main` says it on stderr, in either format."""


class OneDocument(Text):
    """Stdout gets the last value alone, so that it is one document whatever the inputs before it gave."""

    def __init__(self, document: DocumentFormat, values: bool) -> None:
        super().__init__(None, values)
        self._document = document

    def evaluated(self, session: Any, kind: str, result: Any, *, wanted: bool = True) -> None:
        super().evaluated(session, kind, result, wanted=False)

    def concluded(self, session: Any, value: Value) -> None:
        if self.values:
            self.value(value, session.limits["terminal_result_bytes"])

    def value(self, value: Value, most: int, *, whole: bool = False) -> None:
        say_bytes(self._document.render(value, most))


class JsonLines(Text):
    _count = 0

    def started(self, session: Any) -> None:
        identity = session.identity or {}
        self._write(
            "session-started",
            profile_id=identity.get("id"),
            profile_digest=identity.get("digest"),
            session_id=session.id,
            namespaces=sorted(session.environment.bundle.namespaces),
            capture=session.counts,
        )

    def evaluated(self, session: Any, kind: str, result: Any, *, wanted: bool = True) -> None:
        most = session.limits["terminal_result_bytes"]
        chars = self._chars or _PREVIEW_CHARS
        has_value = self.values and (result.error is None or result.outcome == "failed")
        data, problem = as_json(result.value, most) if has_value else (None, None)
        formatted = show(result.value, chars) if has_value else None
        cut = formatted is not None and len(formatted) > chars
        self._count += 1
        fields = {
            "status": "error" if result.error else "ok",
            "outcome": result.outcome,
            "continuation_effect": result.continuation_effect,
            "evaluation_id": result.evaluation_id,
            "duration_ms": result.duration_ms,
            "value": data,
            "value_available": has_value and problem is None,
            "formatted": formatted[: chars - 3] + "..." if formatted and cut else formatted,
            "formatted_truncated": cut,
            "formatted_caps_hit": ["chars"] if cut else [],
            "formatted_sampled_keys": [key[:64] for key in sorted(data)[:16]]
            if cut and type(data) is dict
            else [],
            "prints": list(result.prints) if self.values else [],
            "prints_truncated": result.prints_truncated,
            "error": result.error and error_fields(result, self.values),
            "usage": session.usage(),
        }
        self._write("evaluation", index=self._count, input_kind=kind, result=fields)
        if wanted and result.error is None and problem and problem.reason == "size_exceeded":
            raise too_large(most)

    def closed(self, session: Any) -> None:
        paths = session.trace_paths
        trace = {
            "event_count": session.current.event_count,
            "persistence": "persisted" if paths else "none",
            "terminal": {"outcome": "error" if session.reason else "ok", "reason": session.reason},
        }
        summary = {
            "lifecycle": "closed",
            "evaluation_count": self._count,
            "terminal_reason": session.reason,
            "usage": session.usage(),
            "trace": trace,
        }
        self._write(
            "session-closed", status="ok", trace_path=str(paths[-1]) if paths else None, session=summary
        )

    def described(self, description: dict[str, Any]) -> None:
        self._write("profile", **description)

    def refused(self, refusal: Refusal) -> None:
        category, facts = (
            (refusal.category, refusal.facts) if isinstance(refusal, ReplRefusal) else ("cli", {})
        )
        code = refusal.code
        message = refusal.message.encode(errors="replace").decode()
        self._write("command-error", category=category, code=code, message=message, **facts)

    def _write(self, kind: str, **fields: Any) -> None:
        say_json({"schema_version": 1, "type": kind, **fields})
        sys.stdout.flush()


def as_json(value: Value, most: int) -> tuple[Any, LispError | None]:
    """The value as JSON data, or why it has no such form within `most` bytes."""
    from ptclisp.codec import encode
    from ptclisp.convert import to_json

    try:
        data = to_json(value, most)
    except LispError as error:
        return None, error
    return (data, None) if len(encode(data)) <= most else (None, LispError("size_exceeded", ""))
