"""A mission's state holds the functions and atoms of its components by name."""

import pytest

from ptclisp import LispError
from ptclisp.engine import load_state, save_state
from ptclisp.kernel import Application, Component, Kernel, Mission

SHOP = """(ns shop)
(def ^:private tally {:calls (atom 0)})
(defn- taxed [cents] (* cents RATE))
(defn price {:signature "(cents :int) -> :int"} [cents] (taxed cents))
(defn calls [] (:calls tally))
(defn count! [] (swap! (calls) inc))
(defn marked-up [extra] (fn [cents] (+ extra (taxed cents))))
(def doubled (partial * 2))"""


def kernel_with(source):
    return Kernel(Application(None, [], {"work": Mission([Component("shop", source)])}))


def saved(kernel, program, state=None):
    with kernel.session("work", state=state) as session:
        assert session.evaluate(program).error is None
        return save_state(session.state, kernel.missions["work"].bundle)


def test_values_from_a_component_follow_its_later_version():
    first = kernel_with(SHOP.replace("RATE", "2"))
    text = saved(
        first,
        """(def held [shop/price shop/doubled (shop/marked-up 1) (fn [n] (shop/price n))])
        (def counter (shop/calls)) (shop/count!)""",
    )
    later = kernel_with(SHOP.replace("RATE", "3"))
    bundle = later.missions["work"].bundle
    text = saved(later, "(shop/count!)", load_state(text, bundle))
    with later.session("work", state=load_state(text, bundle)) as session:
        question = "[(map #(% 10) held) (shop/count!) @counter (= (first held) shop/price)]"
        assert session.evaluate(question).value == [[30, 20, 31, 30], 3, 3, True]
        assert session.evaluate('((first held) "ten")').error.reason == "prelude_contract_error"
    with later.session("work") as session:
        assert session.evaluate("@(shop/calls)").value == 0


@pytest.mark.parametrize("program", ["(def f shop/price)", "(defn f [] (shop/price 1))"])
def test_a_component_that_is_gone_is_named(program):
    text = saved(kernel_with(SHOP.replace("RATE", "2")), program)
    with pytest.raises(LispError, match=r"shop.*with the same components") as caught:
        load_state(text, kernel_with("(ns other)").missions["work"].bundle)
    assert caught.value.reason == "invalid_saved_state"
