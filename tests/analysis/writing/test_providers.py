import json

import pytest

from ptclisp.analysis import open_traces, run_project
from ptclisp.kernel import KernelError
from ptclisp.kernel.providers import Installation


@pytest.fixture
def history(write_project):
    """One failed normal run and one private run, with their artifacts."""
    project = write_project('(if (:ok input) (return 1) (fail {:why "no stock"}))', name="past")
    failed = run_project(project)
    run_project(project, private_input={"ok": True})
    return project / ".ptc", failed.run_id


@pytest.fixture
def analyse(write_project, history):
    """Evaluate `source` in a mission that is granted the named providers."""

    def run(source, *selected, components=(), environment="mission", **settings):
        def install(kind, directory):
            return Installation(kind, "v1", {"directory": directory, **settings}, history[0])

        installations = {
            "public": install("ptc_trace_snapshot", "traces"),
            "all": install("ptc_private_trace_snapshot", "traces"),
            "debug.nav": install("ptc_inspection_snapshot", "inspection"),
        }
        selections = [{"name": each} if isinstance(each, str) else each for each in selected]
        granted = [each["name"] for each in selections if environment == "mission"]
        project = write_project(
            '(return (kernel/eval-source "look" (:source input)))',
            libraries=["kernel"],
            missions={"look": {"providers": granted, "components": list(components)}},
            providers={environment: selections},
        )
        return run_project(project, input={"source": source}, installations=installations)

    return run


def test_a_normal_snapshot_reads_only_sanitized_traces(analyse, history):
    run = analyse("(:value (tool/public.runs {}))", "public")
    page = run.value["value"]
    assert not run.private
    assert ([item["run_id"] for item in page["items"]], page["excluded_private_trace_files"]) == (
        [history[1]],
        1,
    )

    started = json.loads(run.paths["trace"].read_bytes().splitlines()[0])
    (snapshot,) = started["data"]["connector_snapshots"]
    assert snapshot["content_snapshot_hash"] == open_traces(history[0] / "traces").snapshot_hash
    assert str(history[0]) not in json.dumps(started)


def test_a_private_snapshot_reads_both_kinds_and_makes_the_run_private(analyse):
    run = analyse("(:runs (:value (tool/all.counters {})))", "all")
    assert run.value["value"] == 2
    assert run.private and run.paths["trace"].name.endswith(".private.jsonl")


def test_traces_alone_give_no_private_collection(analyse, history):
    run = analyse(f'(tool/all.read {{:run_id "{history[1]}" :collection "execution_errors"}})', "all")
    assert run.value["value"]["reason"] == "invalid_request"


def test_debug_nav_reads_a_failure_through_a_hidden_trace_provider(analyse, history):
    selected = "debug.nav", {"name": "all", "config": {"expose": False}}
    source = f"""
        [(map :name (cap/list))
         (:items (debug.nav/read "{history[1]}" {{"collection" "explicit_failure_values"}}))]"""
    run = analyse(source, *selected, components=[{"library": "debug.nav"}, {"library": "cap"}])
    names, (failure,) = run.value["value"]
    assert failure["value"] == {"why": "no stock"}
    assert names == [f"debug.nav.{name}" for name in ("counters", "open", "read", "runs")]
    assert run.private


@pytest.mark.parametrize(
    "selected, options, code, words",
    [
        (["debug.nav"], {}, "dependency_invalid", "exactly one"),
        (["debug.nav", "all", "public"], {}, "dependency_invalid", "exactly one"),
        (["public"], {"environment": "workflow"}, "placement_denied", "mission"),
        ([{"name": "all", "config": {"exposed": False}}], {}, "selection_invalid", "Did you mean expose?"),
        (["all"], {"ceilings": {"max_files": 1025}}, "host_schema_invalid", "at most 1024"),
        (["all"], {"ceilings": {"max_files": 1}}, "provider_unavailable", "limit of 1 files"),
        (["all"], {"directory": "absent"}, "provider_unavailable", "absent"),
    ],
)
def test_a_bad_selection_is_refused_and_leaves_no_trace(analyse, tmp_path, selected, options, code, words):
    with pytest.raises(KernelError) as caught:
        analyse("1", *selected, **options)
    assert caught.value.code == code
    assert words in caught.value.message
    assert list((tmp_path / "app/.ptc/traces").iterdir()) == []


ANALYSIS = [{"library": "analysis"}]


def test_the_analysis_prelude_reads_a_snapshot_of_any_name(analyse, history):
    source = "[(map :run_id (:items (analysis/runs))) (:runs (:value (tool/public.counters {})))]"
    assert analyse(source, "public", components=ANALYSIS).value["value"] == [[history[1]], 1]


def test_explore_reads_the_private_records_where_a_mission_has_both_snapshots(analyse):
    run = analyse("(pr-str (explore/why))", "all", "debug.nav", components=[{"library": "explore"}])
    assert "no stock" in run.value["value"] and run.private


def test_a_mission_without_the_prelude_is_granted_nothing_more(analyse):
    run = analyse("(map :name (cap/list))", "public", components=[{"library": "cap"}])
    assert run.value["value"] == [f"public.{name}" for name in ("counters", "open", "read", "runs")]


@pytest.mark.parametrize(
    "selected, words",
    [
        (["public", "all"], "Both public and all could serve"),
        ([{"name": "all", "config": {"expose": False}}], "not granted here"),
    ],
)
def test_the_prelude_needs_exactly_one_snapshot_to_read(analyse, selected, words):
    with pytest.raises(KernelError, match=words):
        analyse("1", *selected, components=ANALYSIS)


def test_a_run_that_analysed_others_is_replayed_without_them(analyse, tmp_path):
    run = analyse("(:runs (analysis/counters))", "public", components=ANALYSIS)
    assert run_project(tmp_path / "app", replay="latest").value == run.value
