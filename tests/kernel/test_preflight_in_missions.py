"""A mission's program is checked before its first call, whichever way its calls answer."""

from typing import TypedDict

import pytest

from ptclisp.kernel import Application, Capability, Component, Kernel, KernelError, Mission

MAIN = """(ns main)
(defn run [input] (kernel/eval-source "m" (:source input)))
(defn check [input] (kernel/check-source "m" (:source input)))
(defn own [input] (tool/refund {:id 1}) (:reason (tool/search {})))"""
SHOP = Component("shop", '(ns shop) (defn net {:signature "(gross :int) -> :int"} [gross] gross)')
SEARCH = {
    "type": "object",
    "properties": {"query": {"type": "string"}, "max-hits": {"$ref": "#/$defs/count"}},
    "patternProperties": {"^x_": {}},
    "required": ["query"],
    "additionalProperties": False,
    "$defs": {"count": {"type": "integer", "maximum": 10}},
}
REFUND = "(tool/refund {:id 1})\n"


class Receipt(TypedDict):
    cents: int


class Shop:
    def __init__(self, calls):
        self.calls = calls
        self.refunds = []

    def refund(self, id: int) -> Receipt:
        self.refunds.append(id)
        return {"cents": 5}

    def run(self, source, entry="main/run"):
        hits = {"type": "object", "properties": {"hits": {}}}
        search = Capability("search", lambda _: {"more": 1}, input_schema=SEARCH, output_schema=hits)
        tools = [self.refund, search]
        workflow = [Component("main", MAIN, ["kernel"]), "kernel"]
        application = Application(entry, workflow, {"m": Mission([SHOP], calls=self.calls)})
        kernel = Kernel(application, capabilities=tools, mission_capabilities={"m": tools})
        return kernel.run({"source": source}).value

    def value_of(self, call):
        return call if self.calls == "values" else f"(:value {call})"


@pytest.fixture(params=["envelopes", "values"])
def shop(request):
    return Shop(request.param)


def test_every_problem_is_reported_and_nothing_is_called(shop):
    lines = [
        '(tool/search {:query "a" :max-hits 11})',
        "(tool/refund {:idd 2})",
        "(shop/net 1 2)",
        "(tool/cancel (frequency []))",
        f"(:cent {shop.value_of(REFUND)})",
    ]
    source = REFUND + "\n".join(lines)
    outcome = shop.run(source)
    assert shop.refunds == []
    assert (outcome["kind"], outcome["line"], outcome["retryable?"]) == ("type_error", 2, True)
    assert outcome["unknown_names"] == ["tool/cancel", "frequency"]
    for words in ("at most 10", "Did you mean :id?", "shop/net got 2", "Did you mean :cents?"):
        assert words in outcome["report"]
    assert shop.run(source, "main/check")["diagnostic"]["report"] == outcome["report"]


def test_a_bad_argument_alone_keeps_an_earlier_call_from_being_made(shop):
    assert shop.run(REFUND + "(tool/search {})")["kind"] == "type_error"
    assert shop.refunds == []
    assert shop.run("(tool/search {})", "main/check")["outcome"] == "invalid"


def test_an_open_schema_refuses_nothing(shop):
    call = shop.value_of('(tool/search {:query "a" :x-trace 1})')
    assert shop.run(f"(:more {call})")["value"] == 1


def test_source_may_be_checked_before_its_params_are_given(shop):
    assert shop.run("(:id data/params)", "main/check")["outcome"] == "valid"
    assert shop.run("(:id data/other)", "main/check")["diagnostic"]["unknown_names"] == ["data/other"]


def test_a_refusal_can_still_be_read_on_purpose():
    shop = Shop("envelopes")
    assert shop.run("(:reason (tool/search {}))")["value"] == "invalid_arguments"
    assert shop.run(REFUND + '(= "invalid_arguments" (name (:reason (tool/search {}))))')["value"] is True
    assert shop.run("", "main/own") == "invalid_arguments"
    assert shop.refunds == [1, 1]


def test_a_component_is_refused_with_all_its_problems():
    source = "(ns main)\n(defn run [input] (helper))\n(defn helper [a] (cout (subs)))\n(def n (helper 1))"
    source += "\n(defn careful [] (try (inc) (catch Exception e 0)))"
    with pytest.raises(KernelError) as caught:
        Kernel(Application("main/run", [Component("main", source)]))
    for words in ("main/helper got 0", "cout is not defined", "subs cannot take 0"):
        assert words in str(caught.value)
    assert "inc cannot" not in str(caught.value)
