"""Markers planted in everything private must reach the inspection artifact and nothing public."""

import logging
import re

import pytest

from ptclisp.analysis import open_traces, run_project
from ptclisp.kernel import Capability, CapabilityError

PLACES = {
    "input",
    "prompt",
    "reply",
    "source",
    "generated",
    "argument",
    "result",
    "print",
    "raised",
    "refusal",
}
WORKFLOW = """
  (println "PLANTED-print" (:text input))
  (tool/llm-request {:system "PLANTED-prompt" :messages [{:role "user" :content (:text input)}]})
  (tool/echo {:text "PLANTED-argument" "PLANTED-argument" 1})
  (tool/explode {})
  (tool/refuse {})
  (workflow.event/annotate (:text input) {:stage (:text input)})
  (workflow.event/annotate "progress" {:stage (:text input)})
  (kernel/eval-source (:text input) "1")
  (kernel/check-source "box" "(PLANTED-generated")
  (kernel/eval-source "box" "(def PLANTED-generated 1) (println data/text)")
  (kernel/eval-source "box" "(fail {:kind data/text})")
  (kernel/eval-source "box" "(tool/PLANTED-generated {})")
  ; PLANTED-source
"""
ENDINGS = {
    "return": "(return 1)",
    "fail": "(fail {:kind (:text input) :reason (:text input)})",
    "crash": "(inc (:text input))",
    "crash in pmap": "(pmap #(fail {:kind %}) [(:text input)])",
}


def explode(arguments):
    raise ValueError("PLANTED-raised")


def refuse(arguments):
    raise CapabilityError("PLANTED-refusal", "PLANTED-refusal", kind="PLANTED-refusal")


CAPABILITIES = [
    Capability("llm-request", lambda request: {"content": "PLANTED-reply"}),
    Capability("echo", lambda arguments: "PLANTED-result"),
    Capability("explode", explode),
    Capability("refuse", refuse),
]


def planted(text):
    return set(re.findall(r"(?i)planted.([a-z]+)", text if isinstance(text, str) else text.decode("latin-1")))


@pytest.mark.parametrize("policy", ["normal", "private"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_no_marker_leaves_the_private_files(ptc, write_project, tmp_path, caplog, policy, ending):
    caplog.set_level(logging.DEBUG)
    project = write_project(
        WORKFLOW + ENDINGS[ending],
        libraries=["kernel", "workflow.event"],
        missions={"box": {"data": {"text": "PLANTED-input"}}},
        events={"policy": policy},
        labels={"name": "PLANTED-input"},
    )
    run = run_project(project, input={"text": "PLANTED-input"}, capabilities=CAPABILITIES)
    assert run.ok == (ending == "return")
    assert planted(run.paths["inspection"].read_bytes()) == PLACES

    traces = open_traces(project / ".ptc/traces", private=True)
    answers = [traces.runs(view="full"), traces.open(run.run_id), traces.counters()]
    answers += traces.items(run.run_id, "activity")

    (tmp_path / "sessions").mkdir()
    session = ptc(
        *("repl", "--profile", "private-run-analysis-v2", "--private-unattended", "--format", "jsonl"),
        *("--project", project / "ptc-project.json", "--session-trace-dir", "sessions"),
        *("-e", f'(analysis/read "{run.run_id}" {{"collection" "capability_calls"}}) ; PLANTED-source'),
    )
    assert {"argument", "result", "raised"} <= planted(session.out)
    (session_trace,) = (tmp_path / "sessions").iterdir()

    for public in (run.paths["trace"], run.paths["envelope"], session_trace):
        assert planted(public.read_bytes()) == set(), public
    assert planted(repr(answers) + repr(run) + caplog.text) == set()


@pytest.mark.parametrize(
    "body, manifest",
    [
        ("(println input) (return input)", {}),
        ("(fail input)", {}),
        ("(inc (:text input))", {}),
        ("(assert false (:text input))", {}),
        ("((:text input) 1)", {}),
        ('(re-pattern (str (:text input) "("))', {}),
        ("(json/parse-string (:text input)) (nth [] input)", {}),
        ("(return {(:text input) 1})", {"contracts": {"result_schema": {"path": "closed.json"}}}),
        ("(return 1)", {"contracts": {"input_schema": {"path": "closed.json"}}}),
    ],
)
def test_a_private_run_shows_no_value(ptc, write_project, body, manifest):
    project = write_project(body, **manifest)
    (project / "closed.json").write_text('{"type": "object"}')
    (project / "secret.json").write_text('{"PLANTED-key": 1, "text": "PLANTED-input"}')
    assert planted("".join(ptc("run", "app", "--input", "secret.json")[1:]))
    done = ptc("run", "app", "--private-input", "secret.json", "--envelope", "e.json")
    assert planted(done.out + done.err + (project.parent / "e.json").read_text()) == set()


@pytest.mark.parametrize(
    "text", ['{"PLANTED-key": 1, "PLANTED-key": 2}', '{"a": PLANTED-input}', '{"a": 1e999123}']
)
def test_a_malformed_private_input_is_located_but_not_quoted(ptc, write_project, tmp_path, text):
    write_project("(return 1)")
    (tmp_path / "secret.json").write_text(text)
    done = ptc("run", "app", "--private-input", "secret.json")
    assert done.status == 3 and "secret.json" in done.err
    assert planted(done.err) == set() and "999123" not in done.err
