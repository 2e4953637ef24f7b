"""An annotation is the one event that a workflow words, so each of its fields is closed."""

import pytest


@pytest.mark.parametrize(
    "call",
    [
        '"agent-action" (assoc action :mission "Free text")',
        '"agent-action" (assoc action :mission ["default"])',
        '"agent-action" (assoc action :phase 8)',
        '"agent-action" (assoc action :phase-turn "1")',
        '"agent-action" (assoc action :kind "free text")',
        '"agent-action" (assoc action :max-turns 129)',
        '"free text" action',
        '"progress" "planning"',
    ],
)
def test_no_field_of_an_annotation_carries_free_text(run, call):
    done = run(f"""
      (let [action {{:turn 0 :max-turns 2 :kind :tool-call :phase 7 :phase-turn 0 :mission "default"}}]
        [(:status (workflow.event/annotate {call}))
         (:status (workflow.event/annotate "agent-action" action))])""")
    assert done.value == ["error", "ok"] and len(done.data("workflow-annotation")) == 1


def test_the_operator_is_told_once_of_a_refused_annotation(ptc, write_project, tmp_path):
    body = """(dotimes [_ 3] (workflow.event/annotate "progress" {:stage "SECRET"}))
      (workflow.event/annotate "SECRET" {})
      (return 1)"""
    write_project(body, libraries=["workflow.event"])
    done = ptc("run", "app", "--envelope", "e.json")
    assert done[:2] == (0, "1\n") and "SECRET" not in done.err
    assert done.err.count("warning: an annotation was not recorded") == 2 and "planning" in done.err
    assert '"code":"annotation_refused"' in (tmp_path / "e.json").read_text()
