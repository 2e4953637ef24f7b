"""The root of our errors, and that of a program, with its place in the source and its Lisp call stack."""

from collections.abc import Sequence
from typing import Any, NamedTuple

_KEPT_FRAMES = 64
_EXCERPT_WIDTH = 100


class Position(NamedTuple):
    file: str
    line: int
    column: int
    offset: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Frame(NamedTuple):
    """A place in a function, or in top-level code when `function` is None."""

    function: str | None
    position: Position


class ToolCall(NamedTuple):
    name: str
    # None once the record has grown large.
    arguments: dict[str, Any] | None
    duration_ms: float
    error: str | None


class Write(NamedTuple):
    """Calls of a tool that may have changed something. One `in_doubt` failed, or had not yet ended."""

    name: str
    # None where they were not kept.
    arguments: dict[str, Any] | None = None
    in_doubt: bool = False
    # None where they were not counted.
    times: int | None = 1


class Source:
    __slots__ = ("name", "text")

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    def position(self, offset: int) -> Position:
        start = self.text.rfind("\n", 0, offset) + 1 or int(self.text.startswith("\ufeff"))
        return Position(self.name, self.text.count("\n", 0, offset) + 1, offset - start + 1, offset)

    def excerpt(self, offset: int) -> str:
        _, line, column, _ = self.position(offset)
        cut = max(0, column - 1 - _EXCERPT_WIDTH // 2) if column > _EXCERPT_WIDTH - 20 else 0
        start = offset - column + 1 + cut
        text = self.text[start : start + _EXCERPT_WIDTH].split("\n")[0].rstrip()
        text = "".join(char if char.isprintable() else " " for char in text)
        return f"  {line} | {text}\n  {' ' * len(str(line))} | {' ' * (column - 1 - cut)}^"


# A source, an offset into it, and the name of the enclosing function.
Site = tuple[Source, int, str | None]


class PtcError(Exception):
    """The root of the errors that ptclisp raises. Each one can be copied and pickled."""

    def __reduce__(self) -> Any:
        # Python would call the class with `args`, which are not what our constructors take.
        return _blank_error, (type(self), self.args), self.__getstate__()


def _blank_error(kind: type[PtcError], args: tuple[Any, ...]) -> PtcError:
    return kind.__new__(kind, *args)


def picklable(error: BaseException) -> BaseException:
    """A host's exception if it survives pickling, and otherwise a stand-in with its class name and text."""
    import pickle
    import traceback

    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError("".join(traceback.format_exception_only(error)).strip())
    return error


class LispError(PtcError):
    """Any failure of a program.

    Each `{}` in the message stands for one of `values`. They are passed apart from the words so that a
    report can leave them out, as it must for a private run.
    """

    value: Any = None
    text: str | None = None
    raw: Any = None
    prints: Sequence[str] = ()
    prints_truncated = False
    tool_calls: Sequence[ToolCall] = ()
    writes: Sequence[Write] = ()
    # How a report ends when there are writes: with their arguments, and without.
    write_lines: Sequence[str] = ()
    public_write_lines: Sequence[str] = ()
    # The builtin that raised this has yet to put its name in front.
    wants_subject = False
    # Raised by a host's tool to end the evaluation, so the reason is the host's to choose.
    from_host = False
    # The short name of the exception that Java throws for this, where it has one of its own.
    java_class: str | None = None
    # What Java says, where programs often copy that into results. A `catch` gets it as the message.
    java_message: str | None = None
    # The name that was not found, if that is what is wrong.
    unknown_name: str | None = None
    # What else was found wrong with the program before it ran.
    later_problems: Sequence["LispError"] = ()
    # The exception that the program threw, and the tool whose call failed, if either is what this is.
    thrown: Any = None
    tool: str | None = None
    # No `try` catches this one, whatever its reason.
    is_final = False
    # It is being sent on after a `try` stopped it, so its stack already has the frame that it leaves next.
    is_placed = False

    def __init__(self, reason: str, message: str, *values: Any) -> None:
        super().__init__(reason, message)
        self.reason = reason
        # `pmap` gives its own reason to the error of an item.
        self.first_reason = reason
        self.message = self.public_message = message
        self._sites: list[Site] = []
        self._omitted = 0
        if values:
            from .values.printer import describe_briefly, kind_of

            first, *rest = message.split("{}", len(values))
            self.message = first + "".join(describe_briefly(v) + text for v, text in zip(values, rest))
            self.public_message = first + "".join(kind_of(v) + text for v, text in zip(values, rest))

    def passed(self, site: Site) -> "LispError":
        """Note one more frame on the way out. Deep recursion keeps its innermost and outermost ones."""
        if self.is_placed:
            self.is_placed = False
            return self
        if len(self._sites) == _KEPT_FRAMES:
            del self._sites[_KEPT_FRAMES // 2]
            self._omitted += 1
        self._sites.append(site)
        return self

    def reword(self, before: str = "", after: str = "", private: str = "") -> "LispError":
        """Add to the message. `private` is text that may hold run-time values."""
        self.message = before + self.message + after + private
        self.public_message = before + self.public_message + after
        return self

    def final(self) -> "LispError":
        """For a mistake that Clojure would not let a program catch, so that no handler hides it here."""
        self.is_final = True
        return self

    def snapshot(self) -> dict[str, Any]:
        """What it takes to raise this again later, with none of Python's frames."""
        return {**vars(self), "_sites": list(self._sites), "thrown": None}

    @staticmethod
    def from_snapshot(snapshot: dict[str, Any]) -> "LispError":
        error = LispError(snapshot["reason"], snapshot["public_message"])
        vars(error).update(snapshot, _sites=list(snapshot["_sites"]))
        return error

    @property
    def depth(self) -> int:
        return len(self._sites)

    @property
    def problems(self) -> list["LispError"]:
        """This error, and then the others that were found with it before the program ran."""
        return [self, *self.later_problems]

    @property
    def unknown_names(self) -> list[str]:
        """The functions, methods, tools and data that the program names and that are not there."""
        return [problem.unknown_name for problem in self.problems if problem.unknown_name]

    @property
    def innermost_site(self) -> Site | None:
        return self._sites[0] if self._sites else None

    @property
    def position(self) -> Position | None:
        if not self._sites:
            return None
        source, offset, _ = self._sites[0]
        return source.position(offset)

    @property
    def stack(self) -> list[Frame]:
        """The Lisp call stack, innermost frame first."""
        return [Frame(function, source.position(offset)) for source, offset, function in self._sites]

    def report(self, values: bool = True) -> str:
        lines = [f"{self.reason}: {self.message if values else self.public_message}"]
        if self._sites:
            source, offset, _ = self._sites[0]
            lines = [f"{self.position}: {lines[0]}", source.excerpt(offset)]
        stack = self.stack
        if stack and (len(stack) > 1 or stack[0].function):
            frames = [f"  in {frame.function or 'the program'}, at {frame.position}" for frame in stack]
            if len(frames) > 12:
                frames[8:-3] = [f"  ... {len(frames) - 11 + self._omitted:,} more calls"]
            lines += frames
        lines += [problem.report(values) for problem in self.later_problems]
        lines += self.write_lines if values else self.public_write_lines
        # A host's text may hold half a surrogate pair, which no stream could write.
        return "\n".join(lines).encode(errors="backslashreplace").decode()

    def __str__(self) -> str:
        return self.report()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "raw": None, "thrown": None}  # a Lisp value may hold compiled code


def fault(
    message: str, *values: Any, reason: str = "runtime_error", java_class: str | None = None
) -> LispError:
    """An error raised inside a builtin, whose message reads on from that builtin's name."""
    error = LispError(reason, message, *values)
    error.wants_subject = True
    error.java_class = java_class
    return error


def wrong(expected: str, value: Any, reason: str = "type_error", java_class: str | None = None) -> LispError:
    if java_class is None and value is None:
        java_class = "NullPointerException"
    return fault(f"expects {expected}, but got {{}}.", value, reason=reason, java_class=java_class)


def too_deep() -> LispError:
    return LispError(
        "depth_exceeded",
        "Calls are nested too deeply. Check that the recursion ends, or write it with loop and recur.",
    )


def not_data(what: str) -> LispError:
    advice = "Only plain data can enter a program: maps, lists, text, numbers, dates and records of them."
    return LispError("invalid_data", f"Got {what}. {advice}")


def as_lisp_error(error: Exception) -> LispError:
    """What a program's author is told when Python itself gave up."""
    if isinstance(error, LispError):
        return error
    if isinstance(error, RecursionError):
        return too_deep()
    if isinstance(error, MemoryError):
        return LispError("memory_exceeded", "The process ran out of memory. Work on less data at a time.")
    if isinstance(error, OverflowError):
        return fault("met a number too large for it.", reason="arithmetic_error")
    result = fault(
        "failed on a fault in ptclisp itself. Please report this program.", reason="internal_error"
    )
    result.__cause__ = error
    return result
