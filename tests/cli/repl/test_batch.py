"""Scratch and application sessions with no terminal."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ptclisp.analysis import open_traces

PTC = str(Path(sys.executable).with_name("ptc"))


def test_forms_share_definitions_and_history(repl):
    assert repl("-e", "(def x 40)", "-e", "(+ x 2)", "-e", "(return (inc *1))") == (0, "#'x\n42\n43\n", "")


def test_stdout_holds_only_results_and_holds_them_whole(repl, tmp_path):
    (tmp_path / "setup.clj").write_text('(println "loading") (def n 5000)')
    done = repl("--load", "setup.clj", "-e", "(range n)")
    assert done == (0, f"[{' '.join(map(str, range(5000)))}]\n", "loading\n")
    assert len(repl("--preview-chars", "64", "-e", "(range 5000)").out) == 64 + len("...\n")


@pytest.mark.parametrize(
    "content",
    [
        '; é\n(def s "é\nb")\n\n(count s)\n'.encode(),
        b"\xef\xbb\xbf" + '; é\r\n(def s "é\r\nb")\r\n\r\n(count s)'.encode(),
        '(def s "é\r\nb") (count s)'.encode("utf-16"),
    ],
)
def test_a_script_a_load_and_stdin_read_alike(repl, tmp_path, content):
    (tmp_path / "my query.clj").write_bytes(content)
    assert repl("my query.clj") == repl("-", stdin=content) == (0, "3\n", "")
    assert repl("--load", "my query.clj", stdin="(not read)") == (0, "3\n", "")


def test_piped_lines_are_read_like_a_prompt(repl, tmp_path):
    (tmp_path / "more.clj").write_text("(def y 2)")
    lines = (
        '; first\n(def x\n  "(\n")\n\n(oops)\n:load more.clj\n:time (+ y (count x))\n:hepl\n:full\n:quit\n9\n'
    )
    done = repl(stdin=lines)
    assert (done.status, done.out) == (1, "#'x\n#'y\n4\n4\n")
    assert "oops is not defined" in done.err and "took " in done.err and "Did you mean :help?" in done.err


def test_an_unfinished_form_at_the_end_of_a_pipe_is_an_error(repl):
    done = repl(stdin="1\n(inc")
    assert (done.status, done.out) == (1, "1\n") and "parse_error" in done.err


def test_a_failure_names_its_place_and_stops_the_rest(repl, tmp_path):
    (tmp_path / "q.clj").write_text("(def a 1)\n(inc nil)")
    done = repl("--load", "q.clj", "-e", "2")
    assert (done.status, done.out) == (1, "")
    assert done.err.startswith("error: repl/evaluation_failed: q.clj:2:1: type_error")


def test_continue_on_error_keeps_what_was_committed_and_still_fails(repl):
    done = repl("--continue-on-error", "-e", "(def a 1)", "-e", "(do (def a 2) (fail :no))", "-e", "a")
    assert (done.status, done.out) == (1, "#'a\n1\n")


@pytest.mark.parametrize(
    "form",
    ["(+ 1 2)", "(count (def xs (range 200000)))", "(def xs (range 200000))", "data/input", "(fail 1)"],
)
def test_a_scratch_session_answers_the_same_when_it_is_recorded(repl, form):
    plain, recorded = repl("-e", form), repl("-e", form, "--trace", "own.jsonl")
    assert recorded._replace(err=recorded.err.replace("session trace: own.jsonl\n", "")) == plain
    assert open_traces("own.jsonl").runs()["items"][0]["status"] == ("error" if plain.status else "ok")


def test_parameters_are_data(repl, tmp_path):
    (tmp_path / "p.json").write_text('{"n": 1, "tags": ["a"]}')
    form = "[data/n data/tags data/run data/code]"
    done = repl("--params", "p.json", "--param", "n=2", "--param", "run=cmd-1", "--param", "code=(fail 1)",
                "-e", form)  # fmt: skip
    assert done.out == '[2 ["a"] "cmd-1" "(fail 1)"]\n'
    assert repl("--params", '{"n": null}', "-e", "data/n").out == "nil\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["-e", "1", "q.clj"], 2, "conflicting_arguments"),
        (["--manifest", "a", "--profile", "b"], 2, "conflicting_arguments"),
        (["--describe-profile", "run-analysis-v1", "-e", "1"], 2, "conflicting_arguments"),
        (["--private-terminal", "--private-unattended"], 2, "conflicting_arguments"),
        (["--mission", "m"], 2, "--mission needs --manifest or --project"),
        (["--inspection", "d"], 2, "--inspection needs --traces"),
        (["--traces", ""], 2, "empty value"),
        (["--preview-chars", "63"], 2, "64 to 65536"),
        (["--continue-on-error", "-e", "1"], 2, "two or more"),
        (["--param", "x={", "-e", "1"], 2, "--param x is not valid JSON"),
        (["--params", "[1]", "-e", "1"], 2, "a JSON object"),
        (["--output", "o.json", "-e", "1", "-e", "2"], 2, "exactly one -e"),
        (["-e", "\udcff"], 2, "not UTF-8"),
        (["--param", "x=\udcff", "-e", "1"], 2, "not UTF-8"),
        (["--traces", "nowhere", "-e", "1"], 1, "nowhere is not a directory"),
        (["missing.clj"], 1, "missing.clj cannot be read"),
        (["(+ 1 2)"], 1, "put -e before it"),
        (["--manifest", "missing.json"], 1, "missing.json cannot be read"),
        (["--profile", "run-analysis"], 1, "Did you mean run-analysis-v1?"),
        (["--trace", "nowhere/t.jsonl", "-e", "1"], 1, "mkdir -p nowhere"),
        (["--private-unattended", "-e", "1"], 1, "reads no private data"),
    ],
)
def test_refusals(repl, arguments, status, words):
    done = repl(*arguments)
    assert (done.status, done.out) == (status, "") and words in done.err


def test_json_lines_in_a_scratch_session(records):
    started, first, second, third, closed, error = records(
        "--preview-chars", "64", "-e", '(do (println "hi") {:xs (range 99)})', "-e", "inc", "-e", "(/ 1 nil)"
    )
    assert (started["type"], started["profile_id"]) == ("session-started", None)
    assert (first["index"], first["input_kind"], first["result"]["prints"]) == (1, "eval", ["hi"])
    assert first["result"]["value"] == {"xs": list(range(99))}
    assert len(first["result"]["formatted"]) == 64 and first["result"]["formatted_sampled_keys"] == ["xs"]
    assert (second["result"]["status"], second["result"]["value_available"]) == ("ok", False)
    assert third["result"]["continuation_effect"] == "preserved"
    assert third["result"]["error"]["reason"] == "type_error"
    assert (closed["session"]["evaluation_count"], closed["trace_path"]) == (3, None)
    assert (error["category"], error["evaluation_indexes"]) == ("evaluation", [3])


def test_output_is_deterministic_json_and_never_replaces(repl, tmp_path):
    assert repl("--output", "o.json", "-e", "{:b 1000.0 :a [nil]}").status == 0
    again = repl("--output", "o.json", "-e", '(println "ran")')
    assert again.status == 1 and "exists already" in again.err and "ran" not in again.err
    assert (tmp_path / "o.json").read_text() == '{"a":[null],"b":1.0e3}\n'
    for form in ("inc", "(fail 1)"):
        assert repl("--output", "p.json", "-e", form).status == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["o.json", "tmp"]


def test_workflow_and_mission_sessions_share_nothing(repl, write_project):
    mission = {"components": [{"id": "desk", "path": "desk.clj"}], "data": {"tickets": [1, 2]}}
    project = write_project('(get input "n")', missions={"review": mission}, input={"value": {"n": 7}})
    (project / "desk.clj").write_text("(ns desk) (defn size [xs] (count xs))")
    workflow, review = ["--manifest", project / "ptc.json"], ["--project", project, "--mission", "review"]

    assert repl(*workflow, "-e", "(main/run data/input)").out == "7\n"
    assert repl(*review, "-e", "(desk/size data/tickets)").out == "2\n"
    assert "--mission: review" in repl(*workflow, "-e", "(desk/size [])").err
    assert "no namespace main" in repl(*review, "-e", "(main/run {})").err
    assert "data/tickets" in repl(*review, "-e", "data/input").err
    assert "Declared: review" in repl("--project", project, "--mission", "other").err
    context = repl(*review, stdin=":context\n").err
    assert "data/tickets" in context and "desk/size" in json.dumps(json.loads(context.splitlines()[-1]))


def test_a_private_application_is_never_unattended(repl, write_project):
    project = write_project("1", events={"policy": "private"})
    for flags in ([], ["--private-terminal"], ["--private-unattended"]):
        done = repl("--project", project, *flags, "-e", "data/input")
        assert (done.status, done.out) == (1, "")


def test_a_closed_pipe_ends_quietly_and_the_trace_is_whole(tmp_path):
    command = [PTC, "repl", "--trace", "own.jsonl", "-e", "(range 200000)", "-e", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.read(4) == b"[0 1"
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)
    assert open_traces(tmp_path / "own.jsonl").runs()["items"][0]["complete"]


@pytest.mark.parametrize("format", ["clojure", "jsonl"])
@pytest.mark.parametrize(("ending", "status"), [("s", 0), ("(inc s)", 1), ("(fail s)", 1)])
def test_private_output_shows_no_value_anywhere_else(repl, tmp_path, format, ending, status):
    form = f'(let [s (str "SEC" "RET")] (println s) {ending})'
    done = repl("--format", format, "--private-output", "o.json", "-e", form)
    assert done.status == status and "SECRET" not in done.out + done.err
    assert ("<eval>:1:" in done.err) == bool(status)
    assert [file.read_text() for file in tmp_path.glob("o.json")] == ['"SECRET"\n'] * (not status)
