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
