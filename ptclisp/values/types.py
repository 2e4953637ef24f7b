"""The types of Lisp values beyond Python's own None, bool, int, float, Decimal, str, list and dict.

A list or dict is never changed once a program can see it. Large vectors and maps that are being built up
use `View` and `Table`, so that one more item does not cost a copy of all the others.
"""

import threading
import weakref
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Protocol

from .java_names import qualified

Value = Any
# Every function is called as code(runtime, *arguments).
Code = Callable[..., Value]

ABSENT: Any = object()


class Keyword:
    """Interned, so that maps compare and hash keywords at the speed of identity."""

    __slots__ = ("__weakref__", "name", "others", "reader", "texts")
    name: str
    # The other keys that this one finds in a map, in order of preference.
    others: tuple["str | Keyword", ...]
    # The strings among them, which are all that a write may replace.
    texts: tuple[str, ...]
    # The code that calls it as a function, once it has been called.
    reader: Code | None

    def __repr__(self) -> str:
        return f":{self.name}"

    def __reduce__(self) -> Any:
        return keyword, (self.name,)


# Weak, so that a program that makes keywords from data leaves nothing behind.
INTERNED: dict[str, weakref.ref[Keyword]] = {}
_interning = threading.RLock()
# Programs name the same few fields again and again, and a keyword that nothing holds has to be made anew.
_recent: deque[Keyword] = deque(maxlen=1024)
_SHORT_NAME = 100


def keyword(name: str) -> Keyword:
    reference = INTERNED.get(name)
    found = reference and reference()
    if found:
        return found
    with _interning:
        # Another thread may have made it meanwhile.
        reference = INTERNED.get(name)
        found = reference and reference()
        if found:
            return found
        made = Keyword()
        snake = name.replace("-", "_")
        made.name = name
        made.reader = None
        if snake == name:
            made.others = made.texts = (name,)
        else:
            made.others = name, keyword(snake), snake
            made.texts = name, snake
        INTERNED[name] = weakref.KeyedRef(made, _forget, name)
        if len(name) < _SHORT_NAME:
            _recent.append(made)
        return made


def _forget(reference: Any, interned: Any = INTERNED, lock: Any = _interning) -> None:
    with lock:
        if interned.get(reference.key) is reference:
            del interned[reference.key]


class Version:
    """One state of a list or dict that its owner changes in place.

    The newest version holds `data`. A write hands `data` to a new version and leaves behind, in `undo`,
    that version, the key, what it held and the old length. Only the evaluation that made the data may
    write to it, so a value that outlives its evaluation never changes.
    """

    __slots__ = ("data", "owner", "undo", "writes_left")
    writes_left: int
    data: Any
    owner: object
    undo: "tuple[Version, Any, Any, int] | None"


class Table(Version):
    """A large map. Some are given an `order`, which is a `KeyOrder`."""

    __slots__ = ("order",)
    order: Any


class View:
    """A large vector: a stretch of a list that other views may share."""

    __slots__ = ("base", "start", "stop")

    def __init__(self, base: Version, start: int, stop: int) -> None:
        self.base = base
        self.start = start
        self.stop = stop


class Comparison(Protocol):
    """The order that a program gave to `sorted-map-by`."""

    def ordered(self, rt: Any, entries: dict[Any, Any]) -> "Ordered": ...

    def rank(self, rt: Any) -> Callable[[Any], Any]:
        """For each stored key, something that Python's `<` orders rightly."""
        ...


class Ordered(dict[Any, Any]):
    """A map that keeps its entries in the order of its own comparison."""

    __slots__ = ("comparison",)
    comparison: Comparison


class Set:
    """`members` is a map whose keys are the members."""

    __slots__ = ("members",)

    def __init__(self, members: Any) -> None:
        self.members = members


class Function:
    __slots__ = ()
    # What `entry` has given for each number of arguments, if that will never change.
    entries: dict[int, Code] = {}

    @property
    def label(self) -> str:
        return "fn"

    def entry(self, rt: Any, count: int, calls: int = 1) -> Code:
        """The code for `count` arguments. `calls` is how often the caller expects to use it."""
        raise NotImplementedError


class Opaque:
    """A value that is equal to another of its type with the same `content`."""

    __slots__ = ("content",)
    kind = "unknown"

    def __init__(self, content: Any) -> None:
        self.content = content

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.content == other.content  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.content)

    def __str__(self) -> str:
        """What `str` gives, and what a host or JSON receives."""
        return str(self.content)

    def __repr__(self) -> str:
        """What `pr-str` gives."""
        return str(self)

    def as_argument(self) -> str:
        """What a tool receives, which may have to be in a stricter format than `str` gives."""
        return str(self)


class Symbol(Opaque):
    """A quoted name, or the `#'name` that `def` gives."""

    __slots__ = ()
    kind = "symbol"


class Quoted(Opaque):
    """The source text that `(program ...)` captured."""

    __slots__ = ()
    kind = "program"

    @property
    def source(self) -> str:
        return self.content

    def __str__(self) -> str:
        return "#program[...]"


class Regex(Opaque):
    __slots__ = ("compiled", "literal")
    kind = "regex"
    compiled: Any
    # The one text that the pattern matches, when it is that simple.
    literal: str | None

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self.compiled.__sizeof__()

    def __repr__(self) -> str:
        return f'#"{self.content}"'


class Moment(Opaque):
    """A date, time, duration or enum constant, whose content orders it among its own type."""

    __slots__ = ()
    kind = "java_object"


class Inst(Moment):
    """What Clojure's `inst?` holds for. Its classes are in `library.dates`, which loads on first use."""

    __slots__ = ()

    @property
    def millis(self) -> int:
        raise NotImplementedError


class Throwable(Opaque):
    """An exception, whose `content` is its message. It equals only itself."""

    __slots__ = ("cause", "data", "java_class", "origin", "token")
    kind = "java_object"

    def __init__(
        self, java_class: str, message: str | None, data: Value = None, cause: "Throwable | None" = None
    ) -> None:
        self.java_class = java_class
        self.content = message
        self.data = data
        self.cause = cause
        # Once it has been caught: the facts of the error that it came as, to report if it is thrown again.
        self.origin: dict[str, Any] | None = None
        self.token = object()

    def with_origin(self, origin: dict[str, Any]) -> "Throwable":
        """An equal copy. This one may be a component's, which other runs share."""
        caught = Throwable(self.java_class, self.content, self.data, self.cause)
        caught.origin = origin
        caught.token = self.token
        return caught

    def __eq__(self, other: object) -> bool:
        return type(other) is Throwable and other.token is self.token

    def __hash__(self) -> int:
        return hash(self.token)

    def __str__(self) -> str:
        return self._after(qualified(self.java_class))

    def __repr__(self) -> str:
        return f"#error[{self._after(self.java_class)}]"

    def _after(self, name: str) -> str:
        return name if self.content is None else f"{name}: {self.content}"


class Cell:
    """A place whose value can change. Only runtime/cells.py reads or writes it.

    Printing, equality and export never look inside, so a cell that holds itself harms none of them.
    """

    __slots__ = ("keeper", "owner", "value")

    def __init__(self, value: Value, owner: object, keeper: object) -> None:
        self.value = value
        # The evaluation that made it, and the item of a `pmap` within that.
        self.owner = owner
        self.keeper = keeper


class Atom(Cell):
    __slots__ = ()


class Volatile(Cell):
    __slots__ = ()


class Transient(Cell):
    __slots__ = ()


class Delay(Cell):
    __slots__ = ()


class ComponentOwner:
    """Owns what the constant of a component is made of, which every run can reach."""

    __slots__ = ()


class Reduced:
    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value


class LazySeq:
    """One cell of a sequence whose items are computed when they are first read. `lazy_seqs.py` reads them."""

    __slots__ = ("head", "is_constant", "is_endless", "keeper", "pending", "tail")

    def __init__(self, head: Value, tail: "LazySeq | None", is_endless: bool) -> None:
        self.head = head
        self.tail = tail
        # Known to have no end. A sequence that `lazy-seq` builds may have none without our knowing.
        self.is_endless = is_endless
        # The step that computes this cell, and its arguments. None once it has.
        self.pending: tuple[Callable[..., LazySeq | None], tuple[Any, ...]] | None = None
        self.is_constant = False
        # The item of a `pmap` that made it, as for a `Cell`.
        self.keeper: object = None


class Queue:
    """`items` is a vector, which gives up its first item and takes a last one without a copy."""

    __slots__ = ("items",)

    def __init__(self, items: Any) -> None:
        self.items = items


class Returned(BaseException):
    """Carries `(return value)` out. It is no Exception, so that no error handler sees it."""

    def __init__(self, value: Value, tool: str | None) -> None:
        self.value = value
        self.tool = tool


SCALARS = frozenset({str, int, float, bool, type(None)})
# Keys of these types are stored as they stand.
WORD_KEYS = frozenset({str, Keyword})
MAPS = frozenset({dict, Table, Ordered})
VECTORS = frozenset({list, View})
# These equal the vector of their items, and leave the program as that.
OTHER_SEQUENCES = frozenset({LazySeq, Queue})
SEQUENCES = VECTORS | OTHER_SEQUENCES
NUMBERS = frozenset({int, float, Decimal})
# The numbers that Python's own operators can mix.
PLAIN_NUMBERS = frozenset({int, float})
COLLECTIONS = MAPS | VECTORS | {Set}
