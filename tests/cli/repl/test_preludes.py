"""A swapped prelude changes how questions are asked, and nothing about what may be read."""

import hashlib
from importlib.resources import files

import pytest

from ptclisp import preludes
from ptclisp.analysis import open_traces

TERSE = files("ptclisp.examples") / "preludes/terse-analysis.clj"


@pytest.fixture
def prelude(tmp_path):
    def write(body, namespace="analysis"):
        (tmp_path / f"{namespace}.clj").write_text(f"(ns {namespace})\n{body}\n")
        return ["--prelude", f"{namespace}.clj"]

    return write


def test_the_example_changes_names_defaults_and_projections(answer, evidence):
    flags = ["--traces", evidence.traces, "--prelude", TERSE]
    assert answer("(analysis/ids)", *flags) == evidence.ids[::-1][:5]
    assert answer(f'(:collections (analysis/open "{evidence.typo}"))', *flags) == ["activity"]
    assert answer(f'(last (analysis/story "{evidence.typo}"))', *flags) == "run-stopped"
    assert answer("[(count (explore/runs)) (count (explore/cost))]", *flags) == [8, 2]


def test_the_trace_records_what_was_swapped_and_added(records, evidence, prelude):
    flags = ["--prelude", TERSE, *prelude("(defn n [] (count (analysis/ids)))", "mine")]
    _, evaluated, closed = records(*evidence.public, *flags, "-e", "(mine/n)")
    assert evaluated["result"]["value"] == 5
    swapped, added = open_traces(closed["trace_path"]).runs(view="full")["items"][0]["component_overrides"]
    assert swapped["base_source_hash"] == "sha256:" + preludes.load("analysis").source_hash
    assert swapped["source_hash"] == "sha256:" + hashlib.sha256(TERSE.read_bytes()).hexdigest()
    assert (added["component_id"], added["base_source_hash"]) == ("mine", None)


def test_explore_steps_aside_for_a_prelude_with_other_names(repl, evidence, prelude):
    flags = prelude("(defn total [] (:runs (cap/unwrap! (tool/analysis-counters {}))))")
    done = repl("--traces", evidence.traces, *flags, "-e", "(analysis/total)")
    assert (done.status, done.out) == (0, "8\n") and "explore is left out" in done.err


def test_a_fault_in_a_prelude_is_reported_at_its_line(repl, evidence, prelude):
    done = repl("--traces", evidence.traces, *prelude("(defn runs [] (oops))"), "-e", "1")
    assert (done.status, done.out) == (1, "") and "analysis.clj:2:16" in done.err


@pytest.mark.parametrize(
    "call",
    [
        "(tool/analysis-catalog {})",
        "(tool/llm-request {})",
        '(kernel/eval-source "default" "1")',
        "(debug.nav/runs {})",
    ],
)
def test_a_prelude_that_needs_more_than_the_profile_grants_fails_before_any_form(
    records, evidence, prelude, call
):
    [error] = records(*evidence.public, *prelude(f"(defn more [] {call})", "mine"), "-e", "1")
    assert (error["category"], error["code"]) == ("setup", "capability_requirement_missing")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ('(tool/analysis-read {"run_id" id "collection" "explicit_failure_values"})', "invalid_request"),
        ('(tool/analysis-open {"run_id" (str "../inspection/" id)})', "not_found"),
        ('(tool/analysis-runs {"private" true})', "invalid_arguments"),
        ('(tool/analysis-runs {"limit" 101})', "invalid_arguments"),
        ('(tool/analysis-runs {"cursor" "forged"})', "invalid_request"),
        ('(tool/analysis-runs {"name" (apply str (repeat 300000 "x"))})', "argument_exceeded"),
        ('(last (for [_ (range 257)] (tool/analysis-runs {"limit" 1})))', "capability_quota"),
    ],
)
def test_a_prelude_can_neither_widen_the_grant_nor_pass_a_bound(answer, evidence, prelude, body, reason):
    # Even `cap`, which turns refusals into failures, is only a convenience.
    flags = [*prelude("(defn unwrap! [response] response)", "cap"), *prelude(f"(defn reach [id] {body})")]
    envelope = answer(f'(analysis/reach "{evidence.refused}")', *evidence.public, *flags)
    assert (envelope["status"], envelope["reason"]) == ("error", reason)


def test_a_prelude_sees_only_the_selected_runs(answer, evidence, prelude):
    flags = [*evidence.private, "--private-unattended", "--run", evidence.typo]
    flags += prelude('(defn reach [id] (:reason (tool/analysis-open {"run_id" id})))')
    assert answer(f'(analysis/reach "{evidence.slow}")', *flags) == "not_found"


def test_a_prelude_is_held_to_the_memory_limit(records, evidence, prelude):
    found = records(*evidence.public, *prelude("(defn big [] (range 1000000000))"), "-e", "(analysis/big)")
    assert found[1]["result"]["outcome"] == "memory_exceeded"


def test_preludes_work_in_scratch_and_application_sessions(repl, write_project, prelude):
    flags = prelude("(defn run [input] :swapped)", "main")
    assert repl(*flags, "-e", "(main/run {})").out == ":swapped\n"
    assert repl("--project", write_project("1"), *flags, "-e", "(main/run {})").out == ":swapped\n"
