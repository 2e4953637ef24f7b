"""Exceptions"""

from functools import cache

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values.java_names import qualified
from ..values.types import MAPS, Opaque, Throwable, Value
from .classes import JavaClass, JavaMember, Overload
from .declare import Text, builtin

# Each class with the classes that extend it. Some are never thrown here, but programs name them.
_SUBCLASSES = {
    "Throwable": "Exception Error",
    "Error": "AssertionError OutOfMemoryError StackOverflowError",
    "Exception": "RuntimeException ExecutionException InterruptedException IOException ParseException"
    " TimeoutException",
    "IOException": "EOFException FileNotFoundException JsonParseException SocketTimeoutException",
    "RuntimeException": "ArithmeticException ClassCastException DateTimeException ExceptionInfo"
    " IllegalArgumentException IllegalStateException IndexOutOfBoundsException NoSuchElementException"
    " NullPointerException SecurityException UnsupportedOperationException",
    "IllegalArgumentException": "ArityException IllegalFormatException NumberFormatException"
    " PatternSyntaxException",
    "IndexOutOfBoundsException": "ArrayIndexOutOfBoundsException StringIndexOutOfBoundsException",
    "DateTimeException": "DateTimeParseException UnsupportedTemporalTypeException ZoneRulesException",
}
_PARENTS = {name: parent for parent, names in _SUBCLASSES.items() for name in names.split()}
EXCEPTION_CLASSES = frozenset({"Throwable", *_PARENTS})


def exception_class(text: str) -> str | None:
    """The short name of the class that this names, with its package or without."""
    name = text.rpartition(".")[2]
    return name if name in EXCEPTION_CLASSES else None


def is_instance(thrown: Value, java_class: str) -> bool:
    name = thrown.java_class if type(thrown) is Throwable else None
    while name is not None and name != java_class:
        name = _PARENTS.get(name)
    return name is not None


def find_constructor(text: str) -> JavaMember | None:
    """What a name such as `IllegalStateException.` stands for."""
    name = exception_class(text[:-1]) if text.endswith(".") else None
    return None if name is None else _constructor(name)


@cache
def _constructor(name: str) -> JavaMember:
    member = JavaMember(f"{name}.")

    def make(message: Value = None, cause: Value = None) -> Throwable:
        if type(message) is Throwable and cause is None:
            return Throwable(name, str(message)[:2000], cause=message)
        if message is not None and type(message) is not str:
            raise wrong("a string", message)
        return Throwable(name, message, cause=_cause(cause))

    member.overloads += [Overload(("Object",) * count, make) for count in range(3)]
    return member


def _cause(cause: Value) -> Throwable | None:
    if cause is not None and type(cause) is not Throwable:
        raise wrong("an exception as the cause", cause)
    return cause


@builtin("ex-info")
def ex_info(rt: Runtime, message: Text, data: Value, cause: Value = None) -> Value:
    """An exception with a map of data, for `throw`.
    (ex-data (ex-info "out of stock" {:sku 7})) ; => {:sku 7}
    """
    if data is not None and type(data) not in MAPS:
        raise wrong("a map of data", data)
    rt.charge(1)
    return Throwable("ExceptionInfo", message, {} if data is None else data, _cause(cause))


@builtin("ex-message")
def ex_message(rt: Runtime, e: Value) -> Value:
    """The message of an exception, or nil.
    (ex-message (Exception. "late")) ; => "late"
    """
    return e.content if type(e) is Throwable else None


@builtin("ex-data")
def ex_data(rt: Runtime, e: Value) -> Value:
    """The map of an `ex-info` or of a tool's failure, or nil.
    (ex-data (Exception. "late")) ; => nil
    """
    return e.data if type(e) is Throwable else None


@builtin("ex-cause")
def ex_cause(rt: Runtime, e: Value) -> Value:
    """The exception that was given as the cause of this one, or nil.
    (ex-message (ex-cause (ex-info "outer" {} (Exception. "inner")))) ; => "inner"
    """
    return e.cause if type(e) is Throwable else None


class ExceptionClass(Opaque):
    """Its content is the class's short name."""

    __slots__ = ()
    kind = "java_object"

    def __str__(self) -> str:
        return f"class {self!r}"

    def __repr__(self) -> str:
        return qualified(self.content)


@builtin("class")
def class_of(rt: Runtime, e: Value) -> Value:
    """The class of an exception. For other values there are `type`, `string?` and their kin.
    (str (class (Exception. "late"))) ; => "class java.lang.Exception"
    """
    if type(e) is not Throwable:
        raise wrong("an exception (for other values, use string?, number?, map? and their kin)", e).final()
    return ExceptionClass(e.java_class)


JavaClass(
    "Class",
    [ExceptionClass],
    """The class of an exception.
    (.getSimpleName (class (ex-info "late" {}))) ; => "ExceptionInfo"
    """,
).add_methods({"getName()": repr, "getSimpleName()": lambda found: found.content})

JavaClass(
    "Throwable",
    [Throwable],
    """Any exception. `Exception`, `IllegalArgumentException` and the other everyday classes each have a
    constructor, which takes a message, a cause or both.
    (.getMessage (IllegalStateException. "closed")) ; => "closed"
    """,
).add_methods(
    {
        "getCause()": ex_cause,
        "getData()": ex_data,
        "getLocalizedMessage()": ex_message,
        "getMessage()": ex_message,
    }
)
