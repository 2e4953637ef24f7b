"""The clock"""

import time

from ..errors import wrong
from ..runtime.budgets import Runtime
from ..values.types import Inst, Value
from .declare import builtin


@builtin("System/currentTimeMillis")
def current_millis(rt: Runtime) -> int:
    """The milliseconds since 1970 began. Every `now` reads this clock.
    (pos? (System/currentTimeMillis)) ; => true
    """
    return rt.clock() if rt.clock else time.time_ns() // 1_000_000


@builtin("inst?")
def is_inst(rt: Runtime, x: Value) -> bool:
    """Whether x is an Instant or a Date.
    (inst? #inst "2024-02-29") ; => true
    """
    return isinstance(x, Inst)


@builtin("inst-ms")
def inst_ms(rt: Runtime, x: Value) -> int:
    """An Instant or a Date in milliseconds since 1970 began.
    (inst-ms #inst "1970-01-01T00:00:02Z") ; => 2000
    """
    if not isinstance(x, Inst):
        raise wrong("an Instant or a Date", x)
    return x.millis


@builtin("clojure.instant/read-instant-date")
def read_instant_date(rt: Runtime, s: Value) -> Value:
    """The Date of a timestamp, which may stop after any part. `#inst "2024-02"` is short for this.
    (clojure.instant/read-instant-date "2024-02") ; => #inst "2024-02-01T00:00:00.000-00:00"
    """
    from .dates.parsing import read_inst

    if type(s) is not str:
        raise wrong("a string", s)
    return read_inst(s)
