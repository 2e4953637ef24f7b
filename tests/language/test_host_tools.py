"""Every kind of callable as a tool, with annotations that are strings."""

from __future__ import annotations

import dataclasses
import datetime
import functools
from typing import TYPE_CHECKING, NamedTuple, NewType

import pydantic
import pytest

import ptclisp

if TYPE_CHECKING:
    from sqlite3 import Connection

Day = NewType("Day", datetime.date)


class Point(NamedTuple):
    x: int
    y: int


class Order(pydantic.BaseModel):
    units: int = pydantic.Field(gt=0)


@dataclasses.dataclass
class Span:
    days: int

    def __post_init__(self):
        assert self.days > 0, "a span is not empty"


def year_of(day: datetime.date, database: Connection | None = None) -> int:
    """The year."""
    return day.year


class Calendar:
    """The year."""

    def __call__(self, day: datetime.date) -> int:
        return day.year

    def year(self, day: Day) -> int:
        """The year."""
        return day.year


def failure(program, **tools):
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run(program, tools=tools)
    return caught.value


@pytest.mark.parametrize(
    "tool",
    [
        year_of,
        functools.partial(year_of, database=None),
        functools.cache(year_of),
        Calendar(),
        Calendar().year,
        functools.partial(Calendar()),
    ],
)
def test_a_callable_is_described_and_gets_its_types(tool):
    assert ptclisp.run('(tool/year {:day "2031-05-06"})', tools={"year": tool}).value == 2031
    assert ptclisp.prompt(tools={"year": tool}).endswith("-> :int\n  The year.")


def test_a_program_cannot_override_what_partial_fixed():
    def rows(table, tenant):
        return [table, tenant]

    def anything(**given):
        return given

    assert ptclisp.run('(tool/rows {:table "t"})', tools=[functools.partial(rows, tenant="a")]).value == [
        "t",
        "a",
    ]
    for function in (rows, anything):
        error = failure('(tool/rows {:table "t" :tenant "b"})', rows=functools.partial(function, tenant="a"))
        assert 'has no argument "tenant"' in error.message
    assert "tenant" not in ptclisp.prompt(tools=[functools.partial(rows, tenant="a")])


def test_tuples_and_the_values_of_a_dict_are_built():
    def plot(at: Point, size: tuple[int, float], spans: dict[str, Span]):
        return [at.y, type(size).__name__, spans["a"].days]

    call = "(tool/plot {{:at {{:x 1 :y 2}} :size {} :spans {{:a {{:days 3}}}}}})".format
    assert ptclisp.run(call("[1 2.5]"), tools=[plot]).value == [2, "tuple", 3]
    assert ":size must be [:int, :float], but is [1]" in failure(call("(vector 1)"), plot=plot).message


def test_a_record_that_refuses_its_values_says_why():
    def place(order: Order | None = None, span: Span | None = None):
        raise AssertionError("not called")

    error = failure("(tool/place {:order {:units 0}})", place=place)
    assert error.reason == "type_error"
    assert ":order :units is not valid: it must be greater than 0." in error.public_message
    # A record's own words may quote a value.
    error = failure("(tool/place {:span {:days 0}})", place=place)
    assert "not empty" in error.message
    assert "not empty" not in error.public_message


@pytest.mark.parametrize("tools", [{"t": 5}, {"t": len}, [lambda: 1], [Calendar()], [year_of, year_of]])
def test_what_cannot_be_a_tool_is_the_hosts_error(tools):
    with pytest.raises(TypeError, match="tool"):
        ptclisp.run("(tool/t {})", tools=tools)


def test_an_objects_own_dict_is_checked_like_any_other():
    span = Span(1)
    span.connection = object()
    # Beside one whose keys make up for values that went unseen.
    for data in (vars(span), [vars(span), {1: 1, 2: 2}]):
        with pytest.raises(ptclisp.LispError, match="invalid_data"):
            ptclisp.run("data/x", data={"x": data})


def test_the_prompt_names_only_keys_that_are_text():
    assert ptclisp.prompt(data={"grid": {(1, 2): 3, True: 4}}).endswith("data/grid :map")


def test_a_bare_name_of_a_tool_or_data_key_is_pointed_to_its_namespace():
    given = {"tools": {"rain_fall": lambda: 1}, "data": {"cities": []}}
    for run in (functools.partial(ptclisp.run, **given), ptclisp.Session(**given).run):
        with pytest.raises(
            ptclisp.LispError, match=r"rain-fall is not defined. Did you mean tool/rain_fall\?"
        ):
            run("(rain-fall {})")
        with pytest.raises(ptclisp.LispError, match=r"Did you mean data/cities\?"):
            run("(count cities)")


def test_scalar_arguments_are_still_checked_and_converted():
    def pick(row_id: int, when: datetime.date | str = "", size: int | None = None):
        return repr([row_id, when, size])

    def call(arguments):
        return ptclisp.run(f"(tool/pick {arguments})", tools=[pick]).value

    assert call("{:row-id 1 :size nil}") == "[1, '', None]"
    assert call('{:row-id 2.0 :when "2020-01-02"}') == "[2, datetime.date(2020, 1, 2), None]"
    for arguments, problem in [
        ("{:row-id true}", "must be :int"),
        ("{:size 1}", "needs :row_id"),
        ("{:row-id 1 :row_id 2}", "would get the same name"),
        ('{:row-id 1 "row-id" 2}', "got .row_id. twice"),
    ]:
        with pytest.raises(ptclisp.LispError, match=problem):
            call(arguments)
