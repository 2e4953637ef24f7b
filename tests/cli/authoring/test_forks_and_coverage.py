"""Forking a shipped prelude, holding the fork to the original's examples, and finding what nothing ran."""

from pathlib import Path

import pytest

from ptclisp import preludes


@pytest.fixture
def fork(ptc):
    def fork(name, old="", new=""):
        source = ptc("docs", name, "--source").out
        assert old in source
        Path("mine.clj").write_text(source.replace(old, new), encoding="utf-8")
        return source

    return fork


@pytest.mark.parametrize("name", preludes.names())
def test_an_unchanged_fork_passes_the_shipped_examples(ptc, fork, name):
    assert fork(name) == preludes.load(name).source
    done = ptc("test", "mine.clj", "--json")
    assert done.status == 0, done.json
    assert done.json["passed"] > 0


def test_one_function_is_printed_and_a_wrong_name_refused(ptc):
    assert ptc("docs", "analysis/open", "--source").out.startswith("(defn open\n")
    assert "Did you mean analysis?" in ptc("docs", "analisys", "--source").err
    assert "Did you mean analysis/open?" in ptc("docs", "analysis/opne", "--source").err
    assert ptc("docs", "--source").status == 2


def test_a_fork_that_breaks_a_shipped_example_fails_unless_the_change_is_meant(ptc, write):
    source = ptc("docs", "result", "--source").out
    write("mine.clj", '(ns result) (defn ok "(result/ok? nil) ; => false" [v] v) (defn ok? [r] false)')
    done = ptc("test", "mine.clj")
    assert done.status == 1 and "mine.clj replaces a shipped prelude" in done.out
    failures = ptc("test", "mine.clj", "--json").json["failures"]
    assert {failure["replacement"] for failure in failures} == {"mine.clj"}
    assert all(failure["expression"] in source.replace('\\"', '"') for failure in failures)
    assert ptc("test", "mine.clj", "--own-only").status == 0

    restated = [f"{each['expression']} ; => {each['actual'] or 'error'}" for each in failures]
    write(
        "mine.clj",
        Path("mine.clj").read_text() + '\n(def notes "\n' + "\n".join(restated).replace('"', '\\"') + '" 1)',
    )
    assert ptc("test", "mine.clj").status == 0


def test_the_shipped_test_file_runs_on_the_fork(ptc, fork):
    fork("analysis", "(tool/analysis-counters filters)", "(tool/analysis-runs filters)")
    done = ptc("test", "mine.clj")
    assert done.status == 1 and "analysis_test.clj" in done.out
    assert ptc("test", "analysis", "--prelude", "mine.clj").status == 1


SHOP = """
(ns shop)

(defn- net [n] (- n 1))
(defn- gross [n] (+ n 1))
(def rate 2)

(defn total
  "(total [3]) ; => 2"
  [ns]
  (sum (map net ns)))

(defn due [n] (gross n))
(defn signed {:signature "(n :int) -> :int"} [n] n)
"""


def test_coverage_names_the_functions_that_nothing_ran(ptc, write):
    write("shop.clj", SHOP)
    write("shop_test.clj", '(shop/signed (identity "x")) ; => error')
    done = ptc("test", "--coverage")
    assert done.status == 0 and "shop.clj: 2 of 5 functions ran" in done.out
    assert "shop.clj:4: nothing ran shop/gross" in done.out
    (covered,) = ptc("test", "--coverage", "--json").json["coverage"]
    assert [(each["name"], each["line"]) for each in covered["never_ran"]] == [
        ("shop/gross", 4),
        ("shop/due", 12),
        ("shop/signed", 13),
    ]
    assert "coverage" not in ptc("test", "--json").json


def test_coverage_counts_a_missions_calls_and_keeps_two_files_of_a_namespace_apart(ptc, write):
    write("shop.clj", SHOP)
    write("old/shop.clj", SHOP)
    write("shop_test.clj", '(mission "m" [shop])\n(:value (kernel/eval "m" (program (shop/due 1)))) ; => 2')
    report = ptc("test", "--coverage", "--json").json
    missed = {each["file"]: len(each["never_ran"]) for each in report["coverage"]}
    assert missed == {"shop.clj": 1, "old/shop.clj": 3}


def test_the_linters_configuration_is_data_that_names_our_builtins(ptc):
    config = ptc("docs", "clj-kondo").out
    form = f"(map str (get-in (quote {config}) [:linters :unresolved-symbol :exclude]))"
    names = ptc("repl", "--format", "json", "-e", form).json
    assert {"return", "fail", "sum-by", "program"} <= set(names)
