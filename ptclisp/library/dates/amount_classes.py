"""The members of Duration and Period."""

from operator import attrgetter

from ..classes import JavaClass
from .amounts import Duration, Period, parse_duration, parse_period, period_between
from .basics import DAY, HOUR, MILLI, MINUTE, SECOND, failure, quotient, remainder
from .temporal_classes import compare_to
from .units import UNITS, ChronoUnit, add_duration, add_period, duration_between, exact_nanos

_duration = JavaClass(
    "Duration",
    [Duration],
    """Elapsed time, to the nanosecond.
    (.toMinutes (Duration/between (LocalTime/parse "08:00") (LocalTime/parse "09:30"))) ; => 90""",
)


def _of(count: int, unit: ChronoUnit) -> Duration:
    return Duration(count * exact_nanos(unit))


def _divided(nanos: int, divisor: int) -> int:
    if not divisor:
        raise failure("cannot divide by zero.", java_class="ArithmeticException")
    return quotient(nanos, divisor)


def _truncated(duration: Duration, unit: ChronoUnit) -> Duration:
    return Duration(duration.content - remainder(duration.content, exact_nanos(unit)))


def _add_unit(unit: ChronoUnit) -> None:
    size = unit.nanos
    _duration.add_statics({f"of{unit.title}(int)": lambda count: Duration(count * size)})
    _duration.add_methods(
        {
            f"plus{unit.title}(int)": lambda duration, count: Duration(duration.content + count * size),
            f"minus{unit.title}(int)": lambda duration, count: Duration(duration.content - count * size),
            f"to{unit.title}()": lambda duration: duration.whole(size),
        }
    )


for _name in ("DAYS", "HOURS", "MINUTES", "SECONDS", "MILLIS", "NANOS"):
    _add_unit(UNITS[_name])
_duration.constants["ZERO"] = Duration(0)
_duration.add_statics(
    {
        "between(Temporal, Temporal)": duration_between,
        "of(int, ChronoUnit)": _of,
        "ofSeconds(int, int)": lambda seconds, nanos: Duration(seconds * SECOND + nanos),
        "parse(String)": parse_duration,
    }
)
_duration.add_methods(
    {
        "plus(Duration)": lambda duration, other: Duration(duration.content + other.content),
        "minus(Duration)": lambda duration, other: Duration(duration.content - other.content),
        "plus(int, ChronoUnit)": lambda duration, *amount: Duration(duration.content + _of(*amount).content),
        "minus(int, ChronoUnit)": lambda duration, *amount: Duration(duration.content - _of(*amount).content),
        "multipliedBy(int)": lambda duration, factor: Duration(duration.content * factor),
        "dividedBy(int)": lambda duration, divisor: Duration(_divided(duration.content, divisor)),
        "dividedBy(Duration)": lambda duration, divisor: _divided(duration.content, divisor.content),
        "negated()": lambda duration: Duration(-duration.content),
        "abs()": lambda duration: Duration(abs(duration.content)),
        "truncatedTo(ChronoUnit)": _truncated,
        "isZero()": lambda duration: duration.content == 0,
        "isNegative()": lambda duration: duration.content < 0,
        "isPositive()": lambda duration: duration.content > 0,
        "compareTo(Duration)": compare_to,
        "isBefore(Duration)": lambda duration, other: duration.content < other.content,
        "isAfter(Duration)": lambda duration, other: duration.content > other.content,
        "getSeconds()": lambda duration: duration.content // SECOND,
        "getNano()": lambda duration: duration.content % SECOND,
        "toDaysPart()": lambda duration: duration.whole(DAY),
        "toHoursPart()": lambda duration: remainder(duration.whole(HOUR), 24),
        "toMinutesPart()": lambda duration: remainder(duration.whole(MINUTE), 60),
        "toSecondsPart()": lambda duration: remainder(duration.whole(SECOND), 60),
        "toMillisPart()": lambda duration: duration.content % SECOND // MILLI,
        "toNanosPart()": lambda duration: duration.content % SECOND,
        "addTo(Temporal)": lambda duration, value: add_duration(value, duration.content),
    }
)

_period = JavaClass(
    "Period",
    [Period],
    """Years, months and days.
    (.getYears (Period/between (LocalDate/parse "2000-02-29") (LocalDate/parse "2024-02-28"))) ; => 23""",
)


def _add_part(part: str) -> None:
    title = part.title()

    def only(count: int) -> Period:
        return Period(**{part: count})

    _period.add_statics({f"of{title}(int)": only})
    _period.add_methods(
        {
            f"get{title}()": attrgetter(part),
            f"plus{title}(int)": lambda period, count: period.plus(only(count)),
            f"minus{title}(int)": lambda period, count: period.plus(only(-count)),
            f"with{title}(int)": lambda period, count: period.plus(only(count - getattr(period, part))),
        }
    )


for _name in ("years", "months", "days"):
    _add_part(_name)
_period.constants["ZERO"] = Period()
_period.add_statics(
    {
        "between(LocalDate, LocalDate)": lambda start, end: period_between(start.date, end.date),
        "of(int, int, int)": Period,
        "ofWeeks(int)": lambda weeks: Period(days=7 * weeks),
        "parse(String)": parse_period,
    }
)
_period.add_methods(
    {
        "plus(Period)": Period.plus,
        "minus(Period)": lambda period, other: period.plus(other.times(-1)),
        "multipliedBy(int)": Period.times,
        "negated()": lambda period: period.times(-1),
        "normalized()": Period.normalized,
        "toTotalMonths()": attrgetter("total_months"),
        "isZero()": lambda period: not any(period.content),
        "isNegative()": lambda period: min(period.content) < 0,
        "addTo(Temporal)": lambda period, value: add_period(value, period),
    }
)
