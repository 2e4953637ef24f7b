"""Python functions as tools. What holds under `ptclisp.run` must hold under the Kernel."""

import dataclasses
import datetime
import enum
import functools
import gc
import ipaddress
import math
import pathlib
import random
import subprocess
import sys
import threading
import typing
import weakref
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple, NotRequired

import numpy
import pandas
import pyarrow
import pydantic
import pytest
import typing_extensions
from pydantic import BaseModel, Field

import ptclisp
from ptclisp.kernel import Application, Capability, Component, Kernel, Mission

MAIN = Component("main", '(ns main) (defn run [i] (kernel/eval-source "m" (:p i)))', ["kernel"])


class Refused(Exception):
    pass


def embedded(program, tools):
    try:
        return ptclisp.run(program, tools=tools).value
    except ptclisp.LispError as error:
        raise Refused(error.report()) from None


def in_a_mission(program, tools):
    application = Application("main/run", [MAIN, "kernel"], missions={"m": Mission(calls="values")})
    outcome = Kernel(application, mission_capabilities={"m": tools}).run({"p": program}).value
    if "value" not in outcome:
        raise Refused(" ".join(map(str, [*outcome.values(), *outcome.get("details", {}).values()])))
    return outcome["value"]


@pytest.fixture(params=[embedded, in_a_mission])
def run(request):
    return request.param


def taking(annotation, *default):
    def take(x):
        return repr(x)

    take.__annotations__ = {"x": annotation}
    take.__defaults__ = default or None
    return take


class Trip(BaseModel):
    origin: str = Field(alias="from")
    dry_run: bool = Field(False, alias="dry-run")


class Loose(BaseModel, extra="allow"):
    n: int


class Line(typing_extensions.TypedDict):
    sku: str
    units: NotRequired[int]


class Tree(typing.TypedDict):
    day: datetime.date
    below: NotRequired[list["Tree"]]


class Point(NamedTuple):
    x: int
    y: int = 0


class Size(enum.IntEnum):
    SMALL = 1


@dataclasses.dataclass
class Box:
    width: int


@dataclasses.dataclass
class Garden:
    tree: Tree | None
    beds: int = 1


T = typing.TypeVar("T")


class Holder(typing.TypedDict, typing.Generic[T]):
    held: T


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]


class Unknown:
    pass


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
Positive = Annotated[int, Field(gt=0)]


@pytest.mark.parametrize(
    ("annotation", "given", "received"),
    [
        (Positive, "(/ 4 2)", 2),
        (Trip, '{:from "Oslo" :dry-run true}', Trip(**{"from": "Oslo", "dry-run": True})),
        (Trip, '{:origin "Oslo"}', Trip(**{"from": "Oslo"})),
        (Loose, "{:n 1 :more 2}", Loose(n=1, more=2)),
        (Line, '{:sku "a"}', {"sku": "a"}),
        (
            Tree,
            '{:day "2030-01-02" :below [{:day "2030-01-03"}]}',
            {"day": datetime.date(2030, 1, 2), "below": [{"day": datetime.date(2030, 1, 3)}]},
        ),
        (Garden, '{:tree {:day "2030-01-02"}}', Garden({"day": datetime.date(2030, 1, 2)})),
        (Holder[Box], "{:held {:width 1}}", {"held": Box(1)}),
        (Point, "{:x 1}", Point(1)),
        (Size, "1", Size.SMALL),
        (Pet, "{:kind :dog}", Dog(kind="dog")),
        (dict[int, str], '{1 "a"}', {1: "a"}),
        (dict[str, int], "{1 2}", {"1": 2}),
        (dict[Literal["a-b"], int], "{:a-b 2}", {"a-b": 2}),
        (dict, '{1 0.10M "a-b" 2}', {1: Decimal("0.10"), "a-b": 2}),
        (Iterable[int], "[1 2]", [1, 2]),
        (Collection[Box], "#{{:width 1}}", [Box(1)]),
        (set[int], "[1 1]", {1}),
        (Decimal, "(+ 0.10M 0.20M)", Decimal("0.30")),
        (Decimal, "12345678901234567890.123M", Decimal("12345678901234567890.123")),
        (Decimal, "(+ 0.1 0.2)", Decimal("0.3")),
        (Decimal, "1234567.123456789", Decimal("1234567.123456789")),
        (Decimal, "(bigdec (- 100.1 100))", Decimal("0.09999999999999432")),
        (Decimal, '(format "%.2f" (- 100.1 100))', Decimal("0.10")),
        (Decimal, '"1.50"', Decimal("1.50")),
        (float, "0.5M", 0.5),
        (datetime.datetime, '"2030-01-02T03:04"', datetime.datetime(2030, 1, 2, 3, 4)),
        (datetime.datetime | str, '"12345"', "12345"),
        (int | str, '"2"', "2"),
        (Unknown, "[1]", [1]),
        ("list[OnlyForTypeCheckers]", "[1]", [1]),
    ],
)
def test_an_argument_is_built_as_its_annotation_asks(run, annotation, given, received):
    assert run(f"(tool/take {{:x {given}}})", [taking(annotation)]) == repr(received)


@pytest.mark.parametrize(
    ("annotation", "given", "words"),
    [
        (Positive, "-9999", " be greater than 0."),
        (list[Positive], "[1 0]", ":x[1] is not valid"),
        (Annotated[str, Field(pattern="^A")], '"B"', " match pattern"),
        (Decimal, "(- 100.1 100)", "inexact float 0.09999999999999432. Compute with decimals"),
        (list[Decimal], "[(sum (repeat 1000 0.1))]", "inexact float"),
        (Annotated[Decimal, Field(decimal_places=2)], "0.125M", "no more than 2 decimal places"),
        (int, '"2"', ':x must be :int, but is "2".'),
        (int, "2.5", "must be :int"),
        (bool, "1", "must be :bool"),
        (Literal[1, "all"], "true", 'must be 1|"all"'),
        (Size, "true", "must be 1"),
        (Line, '{:sku "a" :units "two"}', ":x :units must be :int"),
        (Line, "{:units 2}", ":x needs :sku."),
        (Trip, '{:from "a" :dry-rum true}', "Did you mean :dry-run?"),
        (Box, "{:width 1 :height 2}", 'has no argument "height"'),
        (Pet, "{:kind :cat}", ":x needs :lives."),
        (datetime.datetime, '"20300102"', "must be :string(date-time)"),
        (datetime.date, "86400", "must be :string(date)"),
        (dict[int, str], '{"one" "a"}', "is not valid"),
    ],
)
def test_a_wrong_argument_is_refused_with_its_place(run, annotation, given, words):
    with pytest.raises(Refused) as refusal:
        run(f"(tool/take {{:x {given}}})", [taking(annotation)])
    assert words in str(refusal.value)
    assert "Writes already made" not in str(refusal.value)


def test_fields_give_defaults_and_aliases(run):
    def search(
        unit: str = Field("km"),
        tags: list[str] = Field(default_factory=list),  # noqa: B008
        start: int = Field(alias="from", ge=0),
        limit: Positive = None,
    ):
        return [unit, tags, start, limit]

    assert run("(tool/search {:from 1 :limit nil})", [search]) == ["km", [], 1, None]
    with pytest.raises(Refused, match="needs :from"):
        run("(tool/search {})", [search])


def test_a_default_that_json_cannot_hold(run):
    def cap(most: float = Field(math.inf, le=math.inf), least: Decimal = Field(0, ge=-math.inf)):  # noqa: B008
        return most > 1e300

    assert run("(tool/cap {})", [cap]) is True


def test_further_keywords_are_checked_too(run):
    def counts(**given: int):
        return given

    def order(**line: typing.Unpack[Line]):
        return line

    assert run('[(tool/counts {:a 1}) (tool/order {:sku "a"})]', [counts, order]) == [{"a": 1}, {"sku": "a"}]
    for program in ('(tool/counts {:a "1"})', "(tool/order {})"):
        with pytest.raises(Refused):
            run(program, [counts, order])


def test_names_and_partials(run):
    def getRows(table: str, tenant: str):
        return [table, tenant]

    rows = functools.partial(getRows, tenant="a")
    assert run('(tool/getRows {:table "t"})', [rows]) == ["t", "a"]
    tools = {"get_rows": rows, "paid?": lambda: True}
    assert run('[(tool/get-rows {:table "t"}) (tool/paid? {})]', tools) == [["t", "a"], True]
    with pytest.raises(Refused, match="has no argument"):
        run('(tool/getRows {:table "t" :tenant "b"})', [rows])


def test_tool_names_and_describes_a_function(run):
    class Shop:
        @ptclisp.tool(name="stock", description="How many are left.", effect="read")
        def count(self, sku: str, shelf: int) -> int:
            return len(sku) + shelf

    stock = functools.partial(Shop().count, shelf=1)
    assert run('(tool/stock {:sku "ab"})', [stock]) == 3
    assert Shop().count("ab", 2) == 4
    described = Capability.of(stock).describe()
    assert described["description"] == "How many are left."
    assert described["effect"] == "read"
    assert described["output_schema"] == {"type": "integer"}
    assert ptclisp.tool(taking(int)).effect == "write"
    with pytest.raises(ValueError, match='"read" or "write"'):
        ptclisp.tool(stock, effect="safe")


class Page(BaseModel, arbitrary_types_allowed=True):
    link: pydantic.HttpUrl
    token: pydantic.SecretStr
    handle: Annotated[Unknown, pydantic.PlainSerializer(lambda _: "it", when_used="json")]


SALES = pandas.DataFrame(
    {"shop": ["a", "a", "b"], "n": [1.5, None, 2], "day": pandas.to_datetime(["2030-01-02", None, None])}
)


@pytest.mark.parametrize(
    ("result", "seen"),
    [
        ([numpy.int64(1), numpy.float32(0.1), numpy.bool_(False), numpy.str_("a")], [1, 0.1, False, "a"]),
        (numpy.arange(4).reshape(2, 2), [[0, 1], [2, 3]]),
        (numpy.array(["2030-01-02T03", "NaT"], "M8[ns]"), ["2030-01-02T03:00:00", None]),
        (numpy.array([(1, 2.0)], [("a", "i4"), ("b", "f4")]), [{"a": 1, "b": 2.0}]),
        ([pandas.NaT, pandas.NA, pandas.Period("2030-01")], [None, None, "2030-01"]),
        (pandas.Timedelta("1h"), "PT1H"),
        (
            SALES[:2],
            [{"shop": "a", "n": 1.5, "day": "2030-01-02T00:00:00"}, {"shop": "a", "n": None, "day": None}],
        ),
        (SALES.groupby("shop")[["n"]].sum(), [{"shop": "a", "n": 1.5}, {"shop": "b", "n": 2}]),
        (SALES[2:].groupby("shop").agg({"n": ["max"]}), [{"shop": "b", "n_max": 2}]),
        (SALES["shop"].value_counts(), {"a": 2, "b": 1}),
        (SALES["n"][1:], [None, 2]),
        (pyarrow.table({"a": [1, None]}), [{"a": 1}, {"a": None}]),
        (
            Page(link="https://example.org/a", token="hush", handle=Unknown()),
            {"link": "https://example.org/a", "token": "**********", "handle": "it"},
        ),
        (
            [datetime.timedelta(hours=1), pathlib.PurePosixPath("/a"), ipaddress.ip_address("::1"), b"text"],
            ["PT1H", "/a", "::1", "text"],
        ),
        ([range(2), {"a": 1}.keys()], [[0, 1], ["a"]]),
    ],
)
def test_a_result_comes_in_as_data(run, result, seen):
    assert run("(tool/it {})", {"it": lambda: result}) == seen


def test_only_a_result_may_be_a_generator(run):
    assert run("(tool/it {})", {"it": lambda: (n for n in range(2))}) == [0, 1]
    with pytest.raises(ptclisp.LispError, match="invalid_data"):
        ptclisp.run("data/x", data={"x": (n for n in range(2))})


def test_a_result_is_not_held_to_its_annotation(run):
    def count() -> int:
        return None

    assert run("[(tool/count {})]", [count]) == [None]


def random_value(chance, depth):
    kind = chance.randrange(7 if depth else 4)
    if kind < 4:
        return [
            chance.choice([None, math.nan, -math.inf]),
            "7",
            chance.randrange(99),
            Decimal(chance.randrange(10**25)).scaleb(-2),
        ][kind]
    if kind == 4:
        return {chance.randrange(9) for _ in range(3)}
    if kind == 5:
        return [random_value(chance, depth - 1) for _ in range(3)]
    return {key: random_value(chance, depth - 1) for key in chance.sample([-1, 2, 10, "a", "3", 2**70], 3)}


def test_decimals_integer_keys_and_sets_are_the_same_under_the_kernel():
    chance = random.Random(5)
    values = [random_value(chance, 4) for _ in range(150)]
    tools = {"it": lambda: values}
    assert in_a_mission("(mapv pr-str (tool/it {}))", tools) == embedded("(mapv pr-str (tool/it {}))", tools)


def test_a_report_names_the_writes_already_made(run):
    tools = [ptclisp.tool(lambda: 1, name="look", effect="read"), ptclisp.tool(lambda id: 1, name="refund")]
    with pytest.raises(Refused) as refusal:
        run("(tool/look {}) (tool/refund {:id 7}) (inc nil)", tools)
    _, _, writes = str(refusal.value).partition("Writes already made")
    assert "tool/refund" in writes
    assert "tool/look" not in writes


def test_a_report_counts_many_writes_and_can_leave_their_values_out():
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run("(dotimes [i 10020] (tool/pay {:id (+ i 70000)})) (inc nil)", tools={"pay": lambda id: 1})
    assert '(tool/pay {"id" 70000})' in str(caught.value)
    assert str(caught.value).endswith("10,010 more calls of tool/pay")
    assert caught.value.report(values=False).endswith("repeat:\n  10,020 calls of tool/pay")


def test_a_write_still_under_way_is_named():
    started = threading.Event()
    release = threading.Event()

    def pay():
        started.set()
        release.wait(20)

    tools = [pay, ptclisp.tool(lambda: started.wait(20), name="wait", effect="read")]
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run("(pcalls #(do (tool/wait) (inc nil)) tool/pay)", tools=tools)
    release.set()
    assert "(tool/pay {}), which did not succeed but may have taken effect" in str(caught.value)


def test_the_prompt_shows_rules_descriptions_and_what_may_be_left_out():
    def book(
        nights: Annotated[int, Field(ge=1, le=20, description="How long.")],
        floor: int | None,
        trip: Trip | None = None,
    ) -> dict[int, Decimal]:
        """Book a room."""

    assert ptclisp.prompt(tools=[book]).endswith(
        "(tool/book {:nights :int(>= 1, <= 20), :floor :int|nil, :trip {from :string, dry-run :bool?}?})"
        " -> {:int => :decimal}\n  Book a room.\n  :nights: How long."
    )


@pytest.mark.parametrize(
    ("data", "shape"),
    [
        ({"ada@example.org": 3, "bo@example.org": "x"}, "{:string => :any}"),
        ({"ada": 3, "bo": 4}, "{:string => :int}"),
        ({"cus_9f81c2": {"name": "Ada", "age": 3}}, "{:string => {name :string, age :int}}"),
        ([{"ada": 1}, {"bo": 2}], "[{:string => :int}]"),
        ([{"x": 1, "y": 2}, {"x": 3.5}], "[{x :float, y :int?}]"),
        ([{"Order ID": 1, "2030-01": 2, "city": "Oslo"}], '[{"Order ID" :int, city :string, ...}]'),
        ([{"by": {"ada": 1}}, {"by": {"ada": 2}}], "[{by {:string => :int}}]"),
        ({"name": "Ada", "tags": []}, "{name :string, tags [:any]}"),
        (Box(1), "{width :int}"),
    ],
)
def test_the_prompt_shows_only_keys_that_name_fields(data, shape):
    assert ptclisp.prompt(data={"it": data}).endswith(f"data/it {shape}")


def test_the_inventory_shows_no_key_that_is_data():
    application = Application(None, [], missions={"m": Mission(data={"owed": {"ada": 3, "bo": 4}})})
    inventory = Kernel(application).missions["m"].inventory
    assert '"type":"{:string => :int}"' in inventory
    assert "ada" not in inventory


def test_a_function_that_was_a_tool_can_be_freed():
    function = taking(Trip)
    embedded('(tool/take {:x {:from "a"}})', [functools.partial(function)])
    reference = weakref.ref(function)
    del function
    gc.collect()
    assert reference() is None


def test_a_decorator_around_a_tool_keeps_its_checks(run):
    inner = ptclisp.tool(taking(Positive))
    outer = functools.wraps(inner)(lambda **given: inner(**given))
    with pytest.raises(Refused, match="greater than 0"):
        run("(tool/take {:x 0})", {"take": outer})


def test_pydantic_is_imported_only_when_a_tool_needs_it():
    probe = """if True:
        import sys, ptclisp
        def double(n: int) -> int: return 2 * n
        print(ptclisp.run("(tool/double {:n 2})", tools=[double]).value, "pydantic" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "4 False\n"


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are deferred from Python 3.14")
def test_deferred_annotations(run):
    @dataclasses.dataclass
    class Stay:
        day: datetime.date
        link: Connection = None  # noqa: F821

    def book(stay: Stay, guests: list[Guest], nights: Positive, db: sqlite3.Cursor = None) -> Receipt:  # noqa: F821
        return [stay.day.year, guests[0].age, nights]

    class Guest(BaseModel):
        age: int

    call = '(tool/book {{:stay {{:day "2030-01-02"}} :guests [{{:age 4}}] :nights {}}})'.format
    assert run(call(1), [book]) == [2030, 4, 1]
    with pytest.raises(Refused, match="greater than 0"):
        run(call(0), [book])
