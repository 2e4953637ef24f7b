import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pexpect
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ptclisp.cli.commands import test as command
from ptclisp.values.printer import show

TRACES = Path(__file__).parents[3] / "preludes/tests/evidence/traces"
SHOP = r"""
(ns shop
  "Prices (in cents). Examples read `form ; => value`.
  (shop/total []) ; => 0")

(defn- cents "(cents 1.5) ; => 150" [x] (long (* 100 x)))

(defn total
  "The sum (of prices), with an open ( in the prose.

  (def rows [{:price 1}
             {:price 2}])
  (total rows) ; => 300
  (total (conj rows
               {:price 3}))
  ; => 600
  More prose, in the middle.
  [(str \"é ; => b\") (total rows)] ; => [\"é ; => b\"
                                          300]"
  [rows]
  (reduce + (map (comp cents :price) rows)))
"""


def places(report):
    return [(failure["file"], failure["line"], failure["column"]) for failure in report["failures"]]


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_docstring_examples_pass_and_then_catch_an_edit(ptc, encoding, newline):
    path = Path("my shöp.clj")
    path.write_text(SHOP, encoding, newline=newline)
    assert ptc("test", path)[:2] == (0, "ok    my shöp.clj: 5 examples\n5 passed, 0 failed.\n")
    path.write_text(SHOP.replace("(reduce + ", "(reduce max 0 "), encoding, newline=newline)
    finished = ptc("test")
    assert finished.status == 1 and "expected  300\n  actual    200" in finished.out
    assert [place[1:] for place in places(ptc("test", "--json").json)] == [(13, 3), (14, 3), (18, 3)]


def test_a_prelude_brings_its_test_file_and_its_neighbours(ptc, write):
    write("lib/prices.clj", SHOP)
    write("lib/cart.clj", "(ns cart) (defn due [rows] (result/ok (shop/total rows)))")
    write(
        "lib/tests/cart_test.clj",
        """
        (ns cart-test (:require [cart :as c]))
        (c/due [{:price 2}]) ; => {:ok true :value 200}
        (c/due [{}]) ;=> 1
        """,
    )
    finished = ptc("test", "lib/cart.clj")
    assert "1 passed, 1 failed" in finished.out and "lib/prices.clj:5:" in finished.out
    assert "in the program, at lib/tests/cart_test.clj:3:1" in finished.out


@pytest.mark.parametrize(
    ("example", "passes"),
    [
        ("[1 2 3] ; => (1 2 3)", True),
        ("[1 2 3] ; => [1 ...]", True),
        ("[1 2 3] ; => [... 2 3]", True),
        ("[1 2 3] ; => [... 3]", False),
        ("[] ; => [1 ...]", False),
        ("{:a {:b 1 :c 2} :d 3} ; => {:a {:b 1 ...} ...}", True),
        ("{:a 1 :b 2} ; => {:a 1}", False),
        ("{:b 2} ; => {:a ... ...}", False),
        ('{:a 1} ; => {"a" 1}', False),
        ("{} ; => {:a}", False),
        ("true ; => 1", False),
        ("nil ; => false", False),
        ("nil ; => nil ; a remark", True),
        ("#{1 2} ; => #{2 1}", True),
        ("##NaN ; => ##NaN", True),
        ("'a ; => a", True),
        ("(return 1) ; => 1", True),
        ("(fail {:a 1}) ; => (fail {:a 1})", True),
        ("(fail {:a 1}) ; => (fail {:a 2})", False),
        ("(fail nil) ; => nil", False),
        ("1 ; => (fail 1)", False),
        ("(inc nil) ; => (fail ...)", False),
        ("(inc nil) ; => ...", False),
        ("(inc nil) ; => error", True),
        ("(inc nil) ; => error type_error: inc", True),
        ("(inc nil) ; => error timeout", False),
        ("1 ; => error", False),
    ],
)
def test_what_an_expectation_matches(ptc, write, example, passes):
    write("a_test.clj", example)
    report = ptc("test", "--json").json
    assert (report["passed"], report["failed"], report["problems"]) == (passes, not passes, [])


def test_an_example_may_expect_a_timeout(ptc, write):
    write("a_test.clj", "(loop [] (recur)) ; => error timeout")
    assert ptc("test", "--json", "--timeout-ms", "50").json["passed"] == 1


DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a;=> "\\\n(]é.'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a;=>"'), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(DATA)
def test_any_printed_value_is_its_own_example(ptc, write, value):
    example = f"{show(value)} ; => {show(value)}"
    escaped = example.replace("\\", "\\\\").replace('"', '\\"')
    write("a.clj", f'(ns a "Prose.\n  {escaped}")')
    write("a_test.clj", example)
    assert ptc("test", "--json").json == {"passed": 2, "failed": 0, "failures": [], "problems": []}


def test_a_long_value_is_shown_as_a_diff_with_its_prints(ptc, write):
    rows = " ".join(f"{{:id {n}}}" for n in range(40))
    write(
        "a_test.clj",
        f'(do (println "\x1b[2J") (map #(hash-map :id (if (= % 20) -1 %)) (range 40)))\n; => [{rows}]',
    )
    out = ptc("test").out
    assert "  -   {:id 20}\n  +   {:id -1}\n" in out and "{:id 5}" not in out
    assert "printed:\n    \\u001B[2J" in out and "\x1b" not in out


@pytest.mark.parametrize("step", ["[%]", "[% %]"])
def test_a_deep_or_vast_wrong_value_is_reported_briefly(ptc, write, step):
    write("a_test.clj", f"(nth (iterate #(do {step}) 1) 60) ; => [1]")
    finished = ptc("test")
    assert finished.out.endswith("0 passed, 1 failed.\n") and len(finished.out) < 20_000


def test_fakes_are_real_capabilities(ptc, write):
    write(
        "a_test.clj",
        """
        (def rate 2)
        (fake tool/price 1 (fn [args] (* rate (:item-count args))) (fail {:reason :denied :details "no"}))
        (tool/price {}) ; => {:status :ok :value 1}
        (:value (tool/price {:item-count 4})) ; => 8
        (tool/price {}) ; => {:status :error :reason :denied :details "no" ...}
        (:reason (tool/price {})) ; => :denied
        (fake tool/price #(:n %))
        (pmap #(:value (tool/price {:n %})) [1 2 3]) ; => [1 2 3]
        (mission "m" [cap] {:n 5})
        (:value (kernel/eval "m" (program (cap/unwrap! (tool/price {:n data/n}))))) ; => 5
        """,
    )
    assert ptc("test").out.endswith("6 passed, 0 failed.\n")


def test_an_unstated_or_broken_fake_fails_even_if_the_code_swallows_it(ptc, write):
    write("a_test.clj", "(do (tool/files.read {}) 1) ; => 1\n(fake tool/b inc)\n(do (tool/b {}) 1) ; => 1")
    failures = ptc("test", "--json", "--traces", TRACES).json["failures"]
    assert [failure["error"]["reason"] for failure in failures] == ["unstated_capability", "type_error"]


def test_traces_come_from_the_flag_or_the_project(ptc, write):
    ptc("init", "app"), ptc("run", "app")
    write("app/mine.clj", '(ns mine) (defn n "(n) ; => 1" [] (count (explore/runs)))')
    assert ptc("test", "app/mine.clj").status == 0
    assert ptc("test", "app", "--traces", TRACES, "--json").json["failures"][0]["actual"] == "3"
    private = "--traces", TRACES, "--inspection", TRACES.with_name("inspection")
    assert "--private-unattended" in ptc("test", "app", *private).err


def test_a_project_lends_its_missions(ptc, write):
    ptc("init", "app", "--example", "ledger")
    write("app/main_test.clj", '(main/run {}) ; => (fail {:audit {:unbalanced ["flour"]} ...})')
    assert ptc("test", "app/main.clj").status == 0


def test_a_failed_preparation_ends_its_file_and_others_go_on(ptc, write):
    write("a_test.clj", "(def a (inc nil))\na ; => 1")
    write("b_test.clj", "1 ; => 1")
    report = ptc("test", "--json").json
    assert (report["passed"], places(report)) == (1, [("a_test.clj", 1, 1)])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(let [a 1]\n  a ; => 1\n  )", "a_test.clj:2:5: invalid_example: `; =>` goes after a whole"),
        ("1 ; => 1\n; => 2", "a_test.clj:2:1: invalid_example: There is no expression"),
        ("1 ; => one thing", "a_test.clj:1:3: invalid_example: After `; =>` comes one value"),
        ("1 ; => [1\n2 ; => 2", "a_test.clj:1:3: invalid_example"),
        ("(inc 1)) ; => 2", "a_test.clj:1:8: parse_error"),
        ("(fake price 1)\n1 ; => 1", "a_test.clj:1:1: invalid_example: Write it as (fake tool/NAME"),
        ("(fake tool/kernel-eval 1)\n1 ; => 1", "always real"),
        ('(mission "m" [nowhere])\n1 ; => 1', "names nowhere"),
        ('(traces "absent")\n(analysis/runs) ; => 1', "absent"),
    ],
)
def test_a_file_that_cannot_run_says_where_and_why(ptc, write, text, words):
    write("a_test.clj", text)
    finished = ptc("test")
    assert finished.status == 1 and words in finished.out and "1 file could not run" in finished.out


def test_finding_nothing_is_no_success(ptc, write):
    write("shop.clj", "(ns shop)")
    assert ptc("test").status == 1 and "no examples" in ptc("test").err
    assert ptc("test", "shp.clj").status == 2 and "shop.clj?" in ptc("test", "shp.clj").err


def test_watch_follows_edits_to_a_dependency_and_survives_a_broken_save(write):
    write("rate.clj", "(ns rate) (def vat 25)")
    write("a_test.clj", "rate/vat ; => 25")
    child = pexpect.spawn(sys.executable, ["-m", "ptclisp.cli", "test", "a_test.clj", "--watch"], timeout=30)
    try:
        for source, words in [("(ns rate) (def vat", "1 passed"), ("(ns rate) (def vat 12)", "parse_error")]:
            child.expect(words), child.expect("Watching")
            write("rate.clj", source)
        child.expect("actual    12"), child.expect("Watching")
        child.sendintr()
        child.expect(pexpect.EOF)
        assert child.wait() == 1 and b"Traceback" not in child.before
    finally:
        child.close(force=True)


def test_watch_sees_a_save_during_a_pass_whatever_its_time(ptc, write, monkeypatch, tmp_path):
    write("rate.clj", "(ns rate) (def vat 25)")
    write("a_test.clj", "rate/vat ; => 12")
    reports, naps = [], iter(range(5))

    def save_while_reporting(report):
        reports.append(report["passed"])
        if len(reports) == 1:
            write("rate.clj", "(ns rate) (def vat 12)")
            os.utime(tmp_path / "rate.clj", (1, 1))

    def nap(_):
        if next(naps, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(command, "say_json", save_while_reporting)
    monkeypatch.setattr(command, "time", SimpleNamespace(sleep=nap))
    assert (ptc("test", "a_test.clj", "--watch", "--json").status, reports) == (0, [0, 1])
