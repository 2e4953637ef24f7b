"""Which errors a program may catch, and their way into a value and out again."""

from collections.abc import Callable
from typing import Any

from ..errors import LispError
from ..values.printer import describe_briefly
from ..values.types import Returned, Throwable, Value, keyword
from .budgets import Runtime

# Each reason that can be caught, with the class that it has unless the error names its own. Any other reason
# ends the program: a limit, a cancellation, a wait for approval, `fail`, and whatever is added later.
CATCHABLE = {
    "arithmetic_error": "ArithmeticException",
    "arity_error": "ArityException",
    "arity_mismatch": "ArityException",
    "destructure_error": "UnsupportedOperationException",
    "invalid_data": "ExceptionInfo",
    "invalid_keyword_call": "IllegalArgumentException",
    "invalid_regex": "PatternSyntaxException",
    "java_domain_error": "IllegalArgumentException",
    "java_type_error": "IllegalArgumentException",
    "not_callable": "ClassCastException",
    "not_json": "IllegalArgumentException",
    "prelude_contract_error": "IllegalArgumentException",
    "runtime_error": "IllegalArgumentException",
    "tool_error": "ExceptionInfo",
    "type_error": "ClassCastException",
}


def is_catchable(error: BaseException) -> bool:
    return isinstance(error, LispError) and error.first_reason in CATCHABLE and not error.is_final


def is_exit(error: BaseException) -> bool:
    """Whether this is `return` or `fail` on its way out, for which a `finally` still runs."""
    if isinstance(error, LispError):
        return error.first_reason == "explicit_failure" and not error.is_final
    return isinstance(error, Returned)


def intercepted(
    rt: Runtime,
    error: LispError | Returned,
    exits_too: bool,
    locate: Callable[[LispError], None] | None = None,
) -> Any:
    """The exception that `error` is to a program, or an exit itself. None if it must go on its way.

    Generated code has yet to note the place of the error, and passes the function that does.
    """
    if not (is_catchable(error) or (exits_too and is_exit(error))):
        return None
    # No handler starts in an evaluation that has run out of time, or been cancelled.
    rt.check_time()
    if locate is not None and isinstance(error, LispError):
        locate(error)
    if isinstance(error, Returned) or is_exit(error):
        return error.with_traceback(None)
    rt.charge(16 + error.depth + (len(error.message) >> 4))
    thrown = error.thrown or _as_value(error)
    if thrown.origin is None:
        thrown = thrown.with_origin(error.snapshot())
        # A host's exception holds Python's frames, which memory is not measured through. So only the
        # latest is kept, for a handler that throws it again.
        rt.shared.caught_causes = {thrown: error.__cause__}
    return thrown


def _as_value(error: LispError) -> Throwable:
    java_class = error.java_class or CATCHABLE[error.first_reason]
    data = None
    if error.tool is not None:
        java_class = "ExceptionInfo"
        # Under the Kernel, `raw` is the envelope with which the capability refused.
        data = {keyword("tool"): error.tool, **(error.raw or {})}
    subject = "The program " if error.wants_subject else ""
    return Throwable(java_class, error.java_message or subject + error.message, data)


def throw(rt: Runtime, thrown: Value) -> Value:
    if type(thrown) is not Throwable:
        message = 'throw takes an exception, but got {}. Write (throw (ex-info "what went wrong" {:id 1})).'
        raise LispError("type_error", message, thrown)
    error = _uncaught(thrown) if thrown.origin is None else LispError.from_snapshot(thrown.origin)
    error.thrown = thrown
    error.is_placed = thrown.origin is not None
    raise error from rt.shared.caught_causes.get(thrown)


def _uncaught(thrown: Throwable) -> LispError:
    """What is reported if nothing catches it. Its words and data may be private."""
    said = f": {thrown.content[:2000]}" if thrown.content else ""
    if thrown.data:
        said += f" {describe_briefly(thrown.data)}"
    if thrown.cause is not None:
        said += f", caused by {describe_briefly(thrown.cause)}"
    return LispError("runtime_error", f"Uncaught {thrown.java_class}").reword(private=said)


def conclude(rt: Runtime, result: Value, failure: Any, later: Any) -> Value:
    """End a `try` that has a `finally`. Its body left `result` or `failure`, and its cleanup `later`."""
    if failure is None and later is None:
        return result
    if not isinstance(failure, BaseException):
        if isinstance(later, BaseException):
            raise _sent_on(later)
        return throw(rt, later or failure)
    # The program is ending, and its cleanup cannot turn that into something that it could catch.
    if isinstance(failure, Returned) and later is not None and not isinstance(later, Returned):
        error = later if isinstance(later, LispError) else LispError.from_snapshot(later.origin)
        error.is_final = type(later) is Throwable
        raise _sent_on(error)
    raise _sent_on(failure)


def _sent_on(error: BaseException) -> BaseException:
    if isinstance(error, LispError):
        error.is_placed = True
    return error
