"""`:trace`, at a real prompt and from a pipe."""

from pathlib import Path

import pytest

SHOP = "(ns shop) (defn- net [n] (- n 1)) (defn total [ns] (sum (map net ns)))"


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.clj").write_text(SHOP)
    return "--prelude", "shop.clj"


def test_a_namespace_is_traced_as_a_tree_until_it_is_stopped(terminal, shop):
    screen = terminal(*shop)
    screen.enter("(def prices [3 5])")
    screen.enter(":trace shop")
    tree = "(shop/total [3 5])\n| (shop/net 3)\n| => 2\n| (shop/net 5)\n| => 4\n=> 6\n6\n"
    assert tree in screen.enter("(shop/total prices)")
    assert "Tracing is off." in screen.enter(":trace")
    assert "(shop/total [8])\n7\n" in screen.enter("(shop/total [8])")


def test_tracing_lasts_through_a_reload(terminal, shop, tmp_path):
    screen = terminal(*shop)
    screen.enter(":trace shop/net")
    Path(tmp_path, "shop.clj").write_text(SHOP.replace("- n 1", "- n 2"))
    screen.enter(":reload")
    assert "(shop/total [9])\n(shop/net 9)\n=> 7\n7\n" in screen.enter("(shop/total [9])")


def test_a_function_of_the_session_is_traced_through_recursion_and_redefinition(repl):
    forms = [
        "(defn f [n] (if (pos? n) (f (dec n)) :done))",
        ":trace f",
        "(f 1)",
        "(defn f [n] (inc n))",
        "(f nil)",
    ]
    done = repl(stdin="\n".join(forms))
    assert "(f 1)\n| (f 0)\n| => :done\n=> :done\n(f nil)\n!! type_error\n" in done.err


def test_a_workflow_traces_the_functions_of_its_mission(repl, ptc):
    ptc("init", "shop", "--example", "bookshop")
    form = '(:value (kernel/eval-source "default" "(shop/earned (first data/sales))"))'
    assert "=> 4350\n" in repl("--project", "shop", stdin=f":trace shop/earned\n{form}").err


def test_a_long_trace_is_cut_and_stays_text(repl, shop):
    done = repl(*shop, stdin=':trace shop/net\n(shop/total (range 250))\n(shop/total ["\\u001b[2J"])')
    assert done.err.count("=>") == 100 and "... and 150 more calls" in done.err
    assert "\x1b" not in done.err


def test_an_unknown_name_is_refused(repl, shop):
    assert "Did you mean shop/total?" in repl(*shop, stdin=":trace shop/totl").err
