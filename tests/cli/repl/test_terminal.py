"""The prompt, driven through a real pseudo-terminal."""

import re
import stat
import sys
import time

UP, CTRL_C, CTRL_R, CTRL_O, CTRL_U = "\x1b[A", "\x03", "\x12", "\x0f", "\x15"

WITH_A_SLOW_TOOL = """
import pathlib, time
from ptclisp.analysis.session import RecordedSession
from ptclisp.cli.repl.loop import Repl
from ptclisp.cli.repl.output import Text
from ptclisp.kernel import Application, Kernel

def slow():
    pathlib.Path("called").touch()
    time.sleep(25)

with RecordedSession(lambda: Kernel(Application(), capabilities=[slow])) as session:
    Repl(session, Text(None)).at_prompt([])
"""


def test_enter_waits_for_a_complete_form_and_indents(terminal):
    screen = terminal()
    text = screen.enter('(let [x 20\ry ")"]\r(+ x\r22))')
    assert 'ptc> (let [x 20\n ...       y ")"]\n ...   (+ x\n ...      22))\n42\n' in text
    assert "\n43\n" in screen.enter(f"(inc *1){CTRL_O}; a second line")
    assert "\n84\n" in screen.enter("\x1b[200~(def a 42)\n(* 2 a)\x1b[201~")
    assert "1:8: parse_error" in screen.enter("(inc 1))")
    assert screen.finish(":quit\r") == 0


def test_names_complete_and_the_toolbar_shows_the_call(terminal):
    screen = terminal("--param", "threshold=5")
    screen.enter('(defn shout "Say it loudly." [words] (str words "!"))')
    screen.type("(shou\t")
    screen.see("(shout words)  Say it loudly.")
    screen.type(" (frequenc\t")
    screen.see("(frequencies coll)")
    screen.type(" [data/thr\t")
    screen.see("[data/threshold")
    assert '"{5 1}!"' in screen.enter("]))")


def test_queries_complete_run_ids_collections_and_filter_keys(terminal, evidence):
    screen = terminal("--traces", evidence.traces, columns=160)
    screen.type("(analysis/rea\t")
    screen.see("(analysis/read run-id options)")
    for keys, completed in [
        (f' "{evidence.typo[:14]}\t', f'"{evidence.typo}"'),
        (' {"coll\t', '{"collection"'),
        (' "act\t', '"activity"'),
        (' "capa\t', '"activity" "capability"'),  # other collections would offer capability_id
        (' "x" "lim\t', '"limit"'),
    ]:
        screen.type(keys)
        screen.see_typed(completed)
    assert '"items" []' in screen.enter(" 1})")
    screen.type('(explore/why "\t')
    screen.see("error explicit_failure")


def test_tab_completes_where_it_was_pressed_when_more_keys_follow_at_once(terminal):
    screen = terminal()
    assert "(frequencies (flatten [1 1]))\n{1 2}\n" in screen.enter("(frequenc\t (flatte\t [1 1]))")
    screen.enter("(do (def total-a 1) (def total-b 2))")
    assert "(inc total-b)\n3\n" in screen.enter("(inc tota\t\t\t)")


def test_ctrl_c_stops_the_form_and_keeps_the_session(terminal):
    screen = terminal()
    screen.enter("(def a 41)")
    screen.type("(do (def a 0) (loop [] (recur)))\r")
    screen.see("evaluating:")
    screen.type(CTRL_C)
    screen.see("Stopped")
    screen.ready()
    screen.type("(half typed")
    screen.see("(half typed")
    screen.type(CTRL_C)
    screen.ready()
    assert "\n42\n" in screen.enter("(inc a)")
    assert "evaluating" not in screen.text


def test_ctrl_c_during_a_tool_call_keeps_the_definitions(terminal, tmp_path):
    screen = terminal(command=[sys.executable, "-c", WITH_A_SLOW_TOOL])
    screen.enter("(def a 41)")
    screen.type("(tool/slow {})\r")
    screen.until((tmp_path / "called").exists)
    screen.type(CTRL_C)
    screen.see("Stopped")
    screen.ready()
    assert "\n42\n" in screen.enter("(inc a)")


def test_time_at_the_prompt_costs_nothing(terminal, write_project):
    project = write_project("1", limits={"run_duration_ms": 2_000, "subordinate_evaluations": 1})
    screen = terminal("--project", project)
    screen.enter("(def a 1)")
    time.sleep(2.1)
    assert "\n2\n" in screen.enter("(inc a)")


def test_reload_recompiles_and_keeps_definitions(terminal, evidence, tmp_path):
    prelude = tmp_path / "mine.clj"
    prelude.write_text("(ns mine) (defn scale [n] (* 10 n))")
    screen = terminal(*evidence.public[:2], "--resource", f"traces={evidence.traces}", "--prelude", prelude,
                      TMPDIR=str(tmp_path))  # fmt: skip
    assert "\n40\n" in screen.enter("(do (def a 4) (defn mine [] (mine/scale a)) (mine))")
    prelude.write_text("(ns mine) (defn scale [n] (* 100 n)")
    assert "mine.clj:1:" in screen.enter(":reload").replace("\n", "")
    assert "\n41\n" in screen.enter("(inc (mine))")
    prelude.write_text("(ns mine) (defn scale [n] (* 100 n))")
    assert "Reloaded mine. Kept 2 definitions." in screen.enter(":reload")
    assert "\n400\n" in screen.enter("(mine)")


def test_refresh_sees_new_runs(terminal, record, tmp_path):
    record(tmp_path, "1")
    screen = terminal("--traces", "traces")
    screen.enter("(defn total [] (* 100 (count (explore/runs))))")
    record(tmp_path, "2")
    assert "\n100\n" in screen.enter("(total)")
    assert "Now 2 runs." in screen.enter(":refresh")
    assert "\n200\n" in screen.enter("(total)")


def test_history_is_kept_and_searched(terminal, tmp_path):
    first = terminal()
    first.enter("(* 6 7)")
    first.enter("(str 1 2)")
    assert first.finish() == 0
    assert stat.S_IMODE((tmp_path / "state/ptc/repl-history").stat().st_mode) == 0o600
    second = terminal()
    second.see("ptc>")
    second.type(UP)
    second.see("(str 1 2)")
    second.type(CTRL_U + CTRL_R + "6 7")
    second.see("(* 6 7)")
    assert "\n42\n" in second.enter("\r")


def test_a_private_session_shows_errors_saves_no_history_and_escapes_evidence(terminal, evidence, tmp_path):
    (tmp_path / "setup.clj").write_text(f'(def id "{evidence.slow}")')
    screen = terminal(*evidence.private, "--private-terminal", "--load", "setup.clj")
    assert "count expects a collection, but got 42" in screen.enter("(count 42)")
    screen.enter('(def text (get-in (analysis/open id) ["result" "value"]))')
    for form in ("text", "(println text)", "[{:a text} {:a text}]", "(fail text)", "{text [text]}"):
        mark = len(screen.raw)
        screen.enter(form)
        assert re.search(r"SECRET\s+\\u001B\[31m\\u0007", screen.raw[mark:])
    assert "SECRET \x1b[31m" not in screen.raw and "\x07" not in screen.raw
    assert screen.finish() == 0
    assert not (tmp_path / "state").exists()


def test_runs_are_a_table_and_no_color_is_honoured(terminal, evidence):
    screen = terminal(*evidence.operator, NO_COLOR="1")
    text = screen.enter("(explore/runs)")
    assert re.search(r"\nrun_id +(started +)?status +cause", text)
    assert re.search(rf"\n{evidence.typo}  (20\S+Z  )?error +type_error", text)
    assert "(range 2000))" in screen.enter(f'(explore/why "{evidence.oversized}")')
    codes = {code for group in re.findall(r"\x1b\[([\d;]*)m", screen.raw) for code in group.split(";")}
    assert codes <= {"", "0", "1", "4", "7"}  # bold, underline and reverse are not colours


def test_a_private_application_needs_the_flag_and_the_prompt(terminal, write_project, tmp_path):
    project = write_project("1", events={"policy": "private"})
    refused = terminal("--project", project, wait=False)
    assert refused.finish("") == 1 and "--private-terminal" in refused.raw
    screen = terminal("--project", project, "--private-terminal", "--trace", "own.private.jsonl")
    assert "private> (main/run {})\n1\n" in screen.enter("(main/run {})")
    assert screen.finish() == 0
    assert not (tmp_path / "state").exists()
    assert stat.S_IMODE((tmp_path / "own.private.jsonl").stat().st_mode) == 0o600


def test_the_matching_bracket_is_marked(terminal):
    screen = terminal()
    screen.type("(inc [1 2]")
    screen.see("ptc> (inc [1 2]")
    row = screen.screen.buffer[screen.text.split("\n").index("ptc> (inc [1 2]")]
    screen.until(lambda: row[len("ptc> (inc ")].underscore)
    assert not row[len("ptc> ")].underscore


def test_entries_typed_ahead_are_all_evaluated(terminal):
    screen = terminal(wait=False)
    screen.type("(def a 20)\r(+ a\r22)\r:time (* a 5)\r")
    screen.see("took ")
    assert "\n42\n" in screen.text and "\n100\n" in screen.text


def test_a_long_error_is_broken_between_words_and_keeps_its_excerpt(terminal, evidence):
    screen = terminal("--traces", evidence.traces)
    assert "were\n  refused. $ has the unknown key" in screen.enter('(analysis/runs {"limt" 5})')
    assert "\n  1 | (inc   nil)\n    | ^" in screen.enter("(inc   nil)")


def test_explore_completes_its_own_words_and_a_long_toolbar_is_marked(terminal, evidence):
    screen = terminal("--traces", evidence.traces)
    screen.type('(explore/cost {"da\t')
    screen.see_typed('{"days"')
    screen.until(lambda: re.search(r"\(explore/cost\) .*…$", screen.text, re.MULTILINE))
    screen.type(' 7}) (explore/why "fai\t')
    screen.see_typed('"failed"')


def test_help_and_exit_work_as_at_other_prompts_unless_defined(terminal):
    screen = terminal()
    assert ":refresh" in screen.enter("help")
    screen.enter("(def quit 7)")
    assert "\n7\n" in screen.enter("quit")
    assert screen.finish("exit\r") == 0


def test_what_a_model_is_told_is_laid_out(terminal, write_project):
    project = write_project("1", missions={"desk": {"data": {f"shelf_{n}": [n] for n in range(5)}}})
    text = terminal("--project", project, "--mission", "desk").enter(":context")
    assert re.search(r"\nsha256 [0-9a-f]{64}\n", text)
    assert all(f"data/shelf_{n}" in text.partition("sha256")[2] for n in range(5))
