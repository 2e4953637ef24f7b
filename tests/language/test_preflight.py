"""What can be known before a program runs is said before its first tool call, and no sound one is refused."""

import enum
import pickle
import random
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, NotRequired, TypedDict

import pydantic
import pytest

import ptclisp
from ptclisp import LispError


class Line(TypedDict):
    sku: str
    unit_price: int


class Order(TypedDict):
    id: int
    total: int
    lines: list[Line]
    note: NotRequired[str]


@dataclass
class Receipt:
    refunded: int


class Loose(pydantic.BaseModel, extra="allow"):
    id: int


class Size(enum.Enum):
    SMALL = "small"

    @classmethod
    def _missing_(cls, value):
        return cls.SMALL


ORDER = {"id": 1, "total": 5, "lines": [{"sku": "a", "unit_price": 5}]}
Lowered = Annotated[Literal["red"], pydantic.BeforeValidator(str.lower)]


@pytest.fixture
def calls():
    return []


@pytest.fixture
def tools(calls):
    def refund(order_id: int, reason: str = "") -> Receipt:
        calls.append(order_id)
        return Receipt(order_id)

    def order(id: int) -> Order:
        return ORDER

    def orders(status: Literal["open", "on_hold"] = "open", limit: int = None) -> list[Order]:  # noqa: RUF013
        return [ORDER]

    def ship(
        lines: list[Line],
        boxes: Annotated[int, pydantic.Field(ge=1)] = 1,
        code: Annotated[str, pydantic.Field(pattern="^[A-Z]+$")] = "A",
        day: date | None = None,
    ) -> dict:
        return {"any": 1}

    def paint(colour: Lowered = "red", size: Size = Size.SMALL, **others) -> Loose:
        return Loose(id=1, more=2)

    return [refund, order, orders, ship, paint]


def refusal(source, **options):
    with pytest.raises(LispError) as caught:
        ptclisp.run(source, **options)
    return caught.value


@pytest.mark.parametrize(
    ("source", "reason", "words"),
    [
        ("(subs)", "arity_error", "subs cannot take 0"),
        ('(-> "a" (subs 1 2 3))', "arity_error", "subs cannot take 4"),
        ("(cond-> 1 (pos? 1) (inc 2))", "arity_error", "inc cannot take 2"),
        ("(.plusDays (LocalDate/now))", "arity_error", ".plusDays cannot take 1"),
        ("(LocalDate/of 2024)", "arity_error", "LocalDate/of cannot take 1"),
        ("(defn f [a] a) (f 1 2)", "arity_mismatch", "f got 2"),
        ("(defn f [] (g 1)) (defn g [] 1) (f)", "arity_mismatch", "g got 1"),
        ("(defn f ([] 1) ([a b] 2)) (f 1)", "arity_mismatch", "(f) or (f a b)"),
        ("(let [n 1 f (fn [a] n)] (f))", "arity_mismatch", "got 0"),
        ("(letfn [(f [] (g 1)) (g [] 1)] (f))", "arity_mismatch", "g got 1"),
        ("(map (fn [k v] v) {:a 1})", "arity_mismatch", "It is map that calls it so"),
        ("(reduce inc 0 [1])", "arity_error", "It is reduce"),
        ("(let [count 3] (count [1]))", "not_callable", "3 is not a function"),
        ("(try (subs) (finally 1))", "arity_error", "subs"),
        ("(try 1 (catch Exception e (subs)))", "arity_error", "subs"),
        ("(inc data/dayz)", "runtime_error", "Did you mean data/days?"),
        ("(when (pos? data/days) data/ratez)", "runtime_error", "Did you mean data/rates?"),
        ("(tool/order {:idd 1})", "type_error", 'has no argument "idd". Did you mean :id?'),
        ("(tool/order)", "type_error", "needs :id"),
        ('(tool/order :id "1")', "type_error", ":id must be :int"),
        ("(tool/order 1)", "type_error", "takes one map"),
        ('(let [id "1" given {:id id}] (tool/order given))', "type_error", ":id must be"),
        ('(mapv #(tool/refund {:order-id % :reasn ""}) [1])', "type_error", "Did you mean :reason?"),
        ('(tool/orders {:status "shut"})', "type_error", ":status must be"),
        ("(tool/ship {:lines [{:sku (str 1)}]})", "type_error", ":lines[0] needs :unit_price"),
        ("(tool/ship {:lines [] :boxes 0})", "type_error", "must be at least 1"),
        ('(tool/ship {:lines [] :code "a"})', "type_error", "must match pattern"),
        ('(tool/ship {:lines [] :day "2024-13-01"})', "type_error", "a date"),
        ("(:totl (tool/order {:id 1}))", "unknown_field", "Did you mean :total?"),
        ("(:refund (tool/refund {:order-id 1}))", "unknown_field", "Did you mean :refunded?"),
        ("(def o (tool/order {:id 1})) (get o :totl)", "unknown_field", ":totl"),
        ("(let [{:keys [id totl]} (tool/order {:id 1})] (+ id totl))", "unknown_field", ":totl"),
        ("(-> (tool/order {:id 1}) :lines first :price)", "unknown_field", "ach item of :lines"),
        ("(some-> (tool/order {:id 1}) :lines first :price)", "unknown_field", ":price"),
        ("(->> (tool/orders) (sort-by :id) (take 2) (map :totl))", "unknown_field", ":totl"),
        ("(filter #(= 1 (:di %)) (tool/orders))", "unknown_field", ":di"),
        ("(mapv (fn [{:keys [totl]}] totl) (tool/orders))", "unknown_field", ":totl"),
        ("(reduce (fn [n o] (+ n (:totl o))) 0 (tool/orders))", "unknown_field", ":totl"),
        ("(for [o (tool/orders) l (:lines o)] (:skew l))", "unknown_field", ":skew"),
        ("(map :totl (pmap #(tool/order {:id %}) [1 2]))", "unknown_field", ":totl"),
        ("(defn one [] (tool/order {:id 1})) (:totl (one))", "unknown_field", ":totl"),
        ("(let [o (tool/order {:id 1})] (if (:error o) 0 (:totl o)))", "unknown_field", ":totl"),
        ("(:items (tool/orders))", "unknown_field", "is a list"),
    ],
)
def test_a_mistake_is_told_before_the_first_call(source, reason, words, tools, calls):
    error = refusal(f"(tool/refund {{:order-id 1}})\n{source}", tools=tools, data={"days": 1, "rates": 2})
    assert calls == []
    assert (error.reason, error.position.line, len(error.problems)) == (reason, 2, 1)
    assert words in error.message


@pytest.mark.parametrize(
    "source",
    [
        "(let [subs (fn [] 1)] (subs))",
        "(defn subs [] 1) (subs)",
        '(defn early [] (subs "ab" 1)) (early) (defn subs [] 1)',
        "(defn f [a] a) (f 1) (defn f [a b] a) (f 1 2)",
        "(defn f [a] a) (when (pos? 1) (def f (constantly 1))) (f)",
        '(apply subs ["ab" 1])',
        "(into [] (map inc) [1])",
        "(map (fn [a b] a) [])",
        "(loop [f (fn [] 1) n 0] (if (zero? n) (recur (fn [a] a) 1) (f 1)))",
        "(reduce (fn [f x] (if (= x 1) inc (f x))) nil [1 2])",
        "(try (subs) (catch Exception e 1))",
        "(defn bad [] (subs)) (try (bad) (catch Exception e 1))",
        "(defn safely [f] (try (f) (catch Exception e 1))) (safely #(tool/order {}))",
        "(defn unused [] (subs) (tool/order {}))",
        "(if false (subs) 1)",
        "(def debug false) (when debug (subs))",
        "(cond :else 1 true (subs))",
        "(or 1 (subs))",
        "(comment (subs) (nothing))",
        "(return 1) (subs)",
        "(when data/other (inc data/other))",
        "(if (pos? data/days) 1 data/fallback)",
        "(defn later [] data/other)",
        "(tool/order {:id (/ 4 2)})",
        "(tool/order {:id 2.0})",
        "(tool/order (assoc {} :id 1))",
        "(tool/order (cond-> {} (pos? 1) (assoc :id 1)))",
        "(loop [given {}] (if (:id given) (tool/order given) (recur {:id 1})))",
        '(tool/orders {:status "on_hold" :limit nil})',
        '(tool/ship {:lines (for [s ["a"] :when s] {:sku s :unit-price 1})})',
        '(tool/ship {:lines [] :day (LocalDate/parse "2024-01-01")})',
        '(tool/paint {:colour "RED" :size "huge" :anything 1})',
        "(:more (tool/paint))",
        "(:whatever (tool/ship {:lines []}))",
        "(:note (tool/order {:id 1}))",
        "(:unit-price (first (:lines (tool/order {:id 1}))))",
        "(:tax (tool/order {:id 1}) 0)",
        "(get-in (tool/order {:id 1}) [:tax :rate] 0)",
        "(let [{:keys [tax] :or {tax 0}} (tool/order {:id 1})] tax)",
        "(let [{:keys [id unused]} (tool/order {:id 1})] id)",
        "(let [o (tool/order {:id 1})] (or (:total o) (:amount o)))",
        "(let [o (tool/order {:id 1})] (if (:total o) (:total o) (:amount o)))",
        "(let [o (tool/order {:id 1})] (if (:error o) (:message o) (:total o)))",
        "(let [o (tool/order {:id 1})] (and (:error o) (:message o)))",
        "(let [o (tool/order {:id 1})] (when (contains? o :tax) (inc (:tax o))))",
        "(let [tax (:tax (tool/order {:id 1}))] (if (nil? tax) 0 tax))",
        "(let [found (tool/orders)] (if (map? found) (:items found) found))",
        "(remove :error (tool/orders))",
        "(remove nil? (map :tax (tool/orders)))",
        "(let [o (tool/order {:id 1})] (if (= nil (:tax o)) 0 (:rate o)))",
        "(:tax (assoc (tool/order {:id 1}) :tax 1))",
        "(map :tax (map #(assoc % :tax 1) (tool/orders)))",
        "(map :tax (map :m (map (fn [o] {:m {:tax 1}}) (tool/orders))))",
        "(defn f [] (tool/order {:id 1})) (defn f [] {:tax 1}) (:tax (f))",
        "(first (first (tool/order {:id 1})))",
    ],
)
def test_a_sound_program_runs(source, tools, calls):
    ptclisp.run(f"(tool/refund {{:order-id 1}})\n{source}", tools=tools, data={"days": 1})
    assert calls == [1]


def test_one_error_carries_every_problem_in_order(tools, calls):
    source = """(tool/refund {:order-id 1})
    (frequency [1])
    (let [a] a)
    (.frobnicate (subs))
    (tool/cancel {:id data/id})
    (inc (:totl (tool/order {:id "1"})))
    (frequency [2])"""
    error = refusal(source, tools=tools)
    assert [(problem.position.line, problem.reason) for problem in error.problems] == [
        (2, "unbound_var"),
        (3, "invalid_form"),
        (4, "unsupported_method"),
        (4, "arity_error"),
        (5, "unknown_tool"),
        (5, "runtime_error"),
        (6, "unknown_field"),
        (6, "type_error"),
    ]
    assert error.reason == "unbound_var"
    assert error.unknown_names == ["frequency", ".frobnicate", "tool/cancel", "data/id"]
    assert all(problem.message in str(error) for problem in error.problems)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    assert calls == []


@pytest.mark.parametrize("form", ["(nothing{})", "(subs) ;{}", "(tool/order {{:id 1 :key{} 1}})"])
def test_the_problems_are_bounded(form, tools):
    error = refusal("\n".join(map(form.format, range(500))), tools=tools)
    assert [problem.position.line for problem in error.problems] == list(range(1, 21))


@pytest.mark.parametrize(
    "source",
    [
        "(defmacro twice [x] x) (twice 1)",
        "(defn f x 1) (f 1)",
        "(require '[clojure.xml :as xml]) (xml/parse 1) (xml/emit 1)",
        "(with-local-vars [n 1] n)",
        "(defn f [a &] a) (f)",
    ],
)
def test_one_mistake_is_one_problem(source):
    assert len(refusal(source).problems) == 1


def test_a_compiled_program_is_checked_against_each_set_of_tools(tools, calls):
    with pytest.raises(LispError, match="subs cannot take 0"):
        ptclisp.compile("(defn f [] (subs)) (f)")
    program = ptclisp.compile('(tool/refund {:order-id 1}) (tool/order {:id "a"})')
    assert program.run(tools={"refund": tools[0], "order": lambda id: id}).value == "a"
    with pytest.raises(LispError, match=":id must be"):
        program.run(tools=tools)
    assert calls == [1]


def test_a_session_knows_its_earlier_functions(tools, calls):
    session = ptclisp.Session(tools=tools)
    session.run("(defn f [a] a) (defn safely [f] (try (f) (catch Exception e :caught)))")
    with pytest.raises(LispError, match="f got 2"):
        session.run("(tool/refund {:order-id 1}) (f 1 2)")
    assert calls == []
    assert session.run("(f 1) (defn f [a b] b) (f 1 2)").value == 2
    with pytest.raises(LispError, match="subs cannot take 0"):
        session.run("(defn for-later [] (subs))")
    session.run("(def hook nil)")
    assert session.run("(when hook (hook 1))").value is None
    assert session.run("(safely #(subs))").value == "caught"


@pytest.mark.parametrize(
    ("source", "suggestion"),
    [
        ("(frequency [1])", "frequencies"),
        ("(frequency [1] 2 3)", None),
        ("(map whenn [1])", None),
        ('(.wit "a" 1)', None),
        ('(.plusDay "a" 1)', None),
        ("(.plusDay (LocalDate/now) 1)", ".plusDays"),
        ("(.plusHour (LocalDate/now) 1)", None),
        ('(.toUppercase "a")', ".toUpperCase"),
        ('(LocalDate/pars "2024-01-01")', "LocalDate/parse"),
        ("(Math/PII 1)", None),
    ],
)
def test_a_suggestion_would_work(source, suggestion):
    _, _, suggested = refusal(source).message.partition("Did you mean ")
    assert suggested.removesuffix("?") == (suggestion or "")


def test_written_arguments_are_refused_only_if_the_call_would_be(tools):
    rng = random.Random(16)
    values = ["1", "0", "2.0", "2.5", '"A"', '"open"', ":on-hold", ":open", "nil", "true", "[]", "{}", "1M"]
    values += ['"2024-02-29"', '"2023-02-29"', '[{:sku "a" :unit-price 1}]', '[{"sku" 1}]', "#{}"]
    keys = {"order": ["id"], "orders": ["status", "limit"], "ship": ["lines", "boxes", "code", "day"]}
    outcomes = set()
    for _ in range(600):
        name = rng.choice(list(keys))
        pairs = [f":{key} {rng.choice(values)}" for key in keys[name] if rng.random() < 0.6]
        written = f"{{{' '.join(pairs)}}}"
        try:
            ptclisp.run(f"(tool/{name} (identity {written}))", tools=tools)
        except LispError:
            outcomes.add("refused")
        else:
            outcomes.add("taken")
            ptclisp.run(f"(tool/{name} {written})", tools=tools)
    assert outcomes == {"refused", "taken"}


def test_a_sound_plain_call_does_not_import_pydantic():
    script = """
import sys, typing, ptclisp
class Order(typing.TypedDict):
    unit_price: int
def orders(limit: int, rate: float = 1) -> list[Order] | None:
    return [{"unit_price": limit}]
assert ptclisp.run("(map :unit-price (tool/orders {:limit (inc 1) :rate 2}))", tools=[orders]).value == [2]
assert "pydantic" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_locals_of_a_faulty_form_end_with_it():
    assert refusal("(map (fn [x] {:a 1 :a x}) [1]) x").unknown_names == ["x"]
