import os
import re
import sys
from pathlib import Path

import pexpect
import pytest

from ptclisp import preludes


def test_check_reports_each_function_and_example_without_running_any(ptc, write):
    write(
        "shop.clj",
        """
        (ns shop)
        (defn a [rows]
          (cout rows))
        (defn b "(b 1) ; => 1\n          (bb 1) ; => 1" [x] (a x))
        (defn- c [] (cap/unwrap 1))
        """,
    )
    write("query.clj", "(loop [] (recur))\n(explore/runs {} 1 nope)")
    write("shop_test.clj", "(def x (loop [] (recur)))\n(shop/b x) ; => 1\n(nope) ; => error unbound_var")
    finished = ptc("check")
    assert finished.status == 1 and finished.out.endswith("Checked 3 files: 5 errors.\n")
    assert "shop.clj:3:4: unbound_var: cout is not defined. Did you mean count?" in finished.out
    found = [(each["file"], each["line"], each["column"]) for each in ptc("check", "--json").json["problems"]]
    assert sorted(found) == [
        ("query.clj", 2, 1),
        ("query.clj", 2, 20),
        ("shop.clj", 3, 4),
        ("shop.clj", 5, 4),
        ("shop.clj", 6, 14),
    ]


def test_a_second_error_on_a_line_has_its_own_column_and_excerpt(ptc, write):
    line = "(ns a) (defn size [rows] (cout rows)) (defn b [] (nope 1))"
    write("a.clj", line)
    out = ptc("check", "a.clj").out
    assert f"a.clj:1:{line.index('nope') + 1}: unbound_var" in out and out.count(f"1 | {line}\n") == 2


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.clj": "(ns a) (defn f [] (inc 1)))"}, "a.clj:1:27: parse_error"),
        ({"a.clj": "(ns a) (def x (inc nil))"}, "a.clj:1:15: type_error"),
        ({"a.clj": "(ns a) (defn f [] (b/g))", "b.clj": "(ns b) (defn g [] (a/f))"}, "dependency_cycle"),
        ({"a.clj": "(ns a) (defn f [] (nowhere/g))"}, "There is no namespace nowhere"),
    ],
)
def test_check_errors(ptc, write, files, words):
    for name, text in files.items():
        write(name, text)
    finished = ptc("check", "a.clj")
    assert finished.status == 1 and words in finished.out


def test_check_of_bytes_that_are_no_text_and_of_nothing(ptc, tmp_path):
    assert "no .clj file" in ptc("check").err
    (tmp_path / "a.clj").write_bytes(b"(ns a)\n\xe9")
    assert "a.clj:2: this is not UTF-8" in ptc("check").out


def test_every_listed_topic_can_be_read(ptc):
    topics = [line.split()[0] for line in ptc("docs").out.splitlines() if line.startswith("  ")]
    assert {"commands", "preludes", *preludes.names()} <= set(topics)
    assert [topic for topic in topics if not ptc("docs", topic).out.startswith(("# ", "{", ";;"))] == []


def test_the_index_has_every_page_once_under_its_job(ptc):
    lines = ptc("docs").out.splitlines()
    topics = [line.split()[0] for line in lines[: lines.index("Shipped preludes")] if line.startswith("  ")]
    pages = {page.stem for page in (Path(__file__).parents[3] / "docs").glob("*.md")}
    assert sorted(topics) == sorted(pages - {"contents"})
    assert lines[lines.index("Build an agent in Python") + 1].split()[0] == "python-agents"


def test_a_topic_of_ptcrunner_shows_the_page_that_covers_it(ptc):
    table = ptc("docs", "ptcrunner").out.partition("| PtcRunner's topic |")[2].partition("\n\n")[0]
    topics = re.findall("`(.*?)`", table)
    assert len(topics) > 20
    assert [topic for topic in topics if f"PtcRunner's topic `{topic}`" not in ptc("docs", topic).out] == []
    assert ptc("docs", "cli").out.startswith(ptc("docs", "commands").out)
    assert ptc("docs", "cli`, `running-and-debugging").status == 1


def test_an_example_of_ptcrunner_is_answered_with_ours(ptc, tmp_path):
    finished = ptc("init", tmp_path / "new", "--example", "support-triage")
    assert finished.status == 2
    assert "`refunds` has two missions" in finished.err
    assert not (tmp_path / "new").exists()


def test_the_reference_of_a_prelude(ptc, write):
    write(
        "shop.clj",
        """
        (ns shop "Prices.")
        (defn- hidden [] 1)
        (defn price "What it costs \x1b[2J.
          (price 1) ; => 2" {:signature "(id :int) -> :any"} [id] (cap/unwrap! (tool/price {:id id})))
        """,
    )
    out = ptc("docs", "shop.clj").out
    for words in (
        "# shop\n\nPrices.",
        "(shop/price id)",
        "```clojure\n(price 1) ; => 2\n```",
        "`tool/price`",
    ):
        assert words in out
    assert "(id :int) -> :any" in out and "hidden" not in out and "\x1b" not in out


def test_functions_search_and_suggestions(ptc):
    assert "(map f coll)" in ptc("docs", "map").out
    assert "(analysis/catalog options)" in ptc("docs", "analysis/catalog").out
    assert "## kernel/eval" in ptc("docs", "kernel.clj").out and "kernel.clj" in ptc("docs", "kernel").out
    assert "preludes: " in ptc("docs", "--search", "WATCH").out
    finished = ptc("docs", "explore/wy")
    assert finished.status == 1 and "explore/why" in finished.err


def test_a_terminal_gets_the_page_laid_out():
    command = f"{sys.executable} -m ptclisp.cli docs result"
    out = pexpect.run(command, env=os.environ | {"NO_COLOR": "1"}, encoding="utf-8")
    assert "(result/ok 3)" in out and "```" not in out and "\x1b" not in out


def test_a_narrow_terminal_cuts_no_name_in_a_table():
    command = f"{sys.executable} -m ptclisp.cli docs limits"
    out = pexpect.run(command, env=os.environ | {"NO_COLOR": "1", "COLUMNS": "60"}, encoding="utf-8")
    assert "Default" in out and "…" not in out


def test_a_function_is_wrapped_between_words(ptc, monkeypatch):
    whole = ptc("docs", "reduce").out
    monkeypatch.setenv("COLUMNS", "50")
    narrow = ptc("docs", "reduce").out
    assert narrow.split() == whole.split() and max(map(len, narrow.splitlines())) <= 50
