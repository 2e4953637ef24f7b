"""An observer is told of the calls of components' functions, and changes nothing about the run."""

from ptclisp.analysis import run_project
from ptclisp.engine import CallObserver, load_state, save_state
from ptclisp.kernel import Application, Component, Kernel

SHOP = """(ns shop)
(defn- half [n] (/ n 2))
(def start (half 8))
(defn price {:signature "(n :int) -> :float"} [n] (half n))
(defn broken {:signature "(n :int) -> :string"} [n] n)
(defn careless [n] (price (str n)))"""


class Calls(CallObserver):
    def __init__(self):
        self.ended = []

    def returned(self, call, value):
        self.ended.append((call.ref, "load" if call.at_load else call.caller and call.caller.ref, value))

    def raised(self, call, error, is_misuse):
        self.ended.append((call.ref, call.caller and call.caller.ref, "misuse" if is_misuse else "error"))


def shop():
    return Kernel(Application(components=[Component("shop", SHOP)]))


def test_each_call_has_its_caller_and_a_misuse_is_the_callers_fault():
    calls = Calls()
    with shop().observed_by(calls).session() as session:
        for form in ("(shop/price 3)", "(apply shop/price [])", "(shop/broken 1)", "(shop/careless 1)"):
            session.evaluate(form)
    assert calls.ended == [
        ("shop/half", "load", 4),
        ("shop/half", "shop/price", 1.5),
        ("shop/price", None, 1.5),
        ("shop/price", None, "misuse"),
        ("shop/broken", None, "error"),
        ("shop/price", "shop/careless", "misuse"),
        ("shop/careless", None, "error"),
    ]


def test_hot_code_is_observed_and_the_first_kernel_is_not():
    calls = Calls()
    plain = shop()
    for kernel in (plain.observed_by(calls), plain):
        with kernel.session() as session:
            assert session.evaluate("(sum (map #(shop/price %) (range 3000)))").value == 2249250
    assert sum(ref == "shop/half" for ref, *_ in calls.ended) == 3001


def test_an_observed_function_is_saved_by_its_name():
    kernel = shop().observed_by(Calls())
    with kernel.session() as session:
        session.evaluate("(def f shop/price)")
        saved = save_state(session.state, kernel.workflow.bundle)
    plain = shop()
    with plain.session(state=load_state(saved, plain.workflow.bundle)) as session:
        assert session.evaluate("(f 3)").value == 1.5


def test_an_agents_programs_are_observed_in_a_recorded_run(ptc):
    ptc("init", "shop", "--example", "bookshop")
    calls = Calls()
    observed = run_project("shop", call_observer=calls)
    assert observed.value == run_project("shop", replay="latest").value
    earned = [(caller, ending) for ref, caller, ending in calls.ended if ref == "shop/earned"]
    assert earned.count((None, "misuse")) == 1 and len(earned) == 6
