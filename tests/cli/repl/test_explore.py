import json
import shutil

import pytest


@pytest.fixture
def ask(answer, evidence):
    return lambda form: answer(form, *evidence.operator, "--private-unattended")


def test_runs_and_items_page_by_themselves(answer, record, tmp_path):
    run = record(tmp_path, "(count (for [_ (range 120)] (tool/stock {})))")
    first = (tmp_path / f"traces/{run}.jsonl").read_text().splitlines()[0]
    for number in range(230):
        (tmp_path / f"traces/copy-{number}.jsonl").write_text(first.replace(run, f"copy-{number}") + "\n")
    form = f"""[(count (distinct (map :run-id (explore/runs))))
                (count (explore/runs {{:limit 150}}))
                (map :sequence (explore/items "{run}" :activity))]"""
    assert answer(form, "--traces", "traces") == [231, 150, list(range(1, 245))]


def test_a_run_is_named_by_id_prefix_row_or_latest(ask, repl, evidence):
    run = evidence.refused
    assert (
        ask(f'(map explore/run-id ["{run}" "{run[:14]}" "{run[4:14]}" "latest" (explore/latest)])')
        == [run] * 5
    )
    assert ask('(:run-id (explore/latest {"status" "ok"}))') == evidence.slow
    assert ask('(map explore/run-id ["latest~7" :failed "failed~1"])') == [
        evidence.priced,
        evidence.refused,
        evidence.oversized,
    ]
    assert "8 runs begin with cmd-" in repl("--traces", evidence.traces, "-e", '(explore/why "cmd-")').err
    assert "not_found" in repl("--traces", evidence.traces, "-e", '(explore/why "zz")').err


def test_days_keeps_recent_runs(answer, evidence, tmp_path):
    traces = shutil.copytree(evidence.traces, tmp_path / "traces")
    old = traces / f"{evidence.small}.jsonl"
    events = [
        json.loads(line) | {"timestamp": "2001-01-01T00:00:00Z"} for line in old.read_text().splitlines()
    ]
    old.write_text("".join(json.dumps(event) + "\n" for event in events))
    form = '[(count (explore/runs {"days" 7})) (map :model (explore/cost {:days 7}))]'
    assert answer(form, "--traces", traces) == [7, ["acme:large"]]


def test_failures_are_grouped_by_cause(ask, evidence):
    groups = ask("(explore/failures)")
    assert groups[0] == {
        "cause": "type_error",
        "count": 2,
        "newest": evidence.typo_again,
        "run_ids": [evidence.typo_again, evidence.typo],
    }
    assert {group["cause"] for group in groups[1:]} == {
        "explicit_failure invalid-input",
        "result_limit_exceeded terminal_result_exceeded",
    }


def test_slowest_calls(ask, evidence):
    calls = ask(f'(explore/slowest-calls ["{evidence.priced}" "{evidence.slow}"] 3)')
    assert len(calls) == 3 and calls == sorted(calls, key=lambda call: -call["ms"])
    assert any(call["name"] == "stock" and call["ms"] >= 50 for call in calls)
    assert "kernel-eval" not in ask("(map :name (explore/slowest-calls {} 100))")


def test_cost_by_model_is_a_lower_bound_if_a_call_reported_none(ask, evidence):
    def costs(runs):
        rows = ask(f"(explore/cost {json.dumps(runs)})")
        return {row["model"]: (row["calls"], row["input"], row["cost"], row["microusd"]) for row in rows}

    small = {"acme:small": (1, 7, "$2.000000", 2_000_000)}
    assert costs([evidence.priced, evidence.small, evidence.priced]) == {
        "acme:large": (2, 30, "$0.001750", 1750),
        **small,
    }
    assert costs(evidence.ids) == costs({}) == {"acme:large": (3, 35, "≥ $0.001750", None), **small}
    assert costs(evidence.typo) == {}


def test_calls_with_no_attested_model_are_counted_apart(answer, evidence, tmp_path):
    (tmp_path / "traces").mkdir()
    name = f"{evidence.small}.jsonl"
    (tmp_path / "traces" / name).write_text(
        (evidence.traces / name).read_text().replace("acme:small", "other")
    )
    form = "(map (juxt :model :calls :cost) (explore/cost))"
    assert answer(form, "--traces", "traces") == [["(alias model)", 1, "$2.000000"]]
    shutil.copy(evidence.traces / f"{evidence.priced}.jsonl", tmp_path / "traces")
    assert answer(form, "--traces", "traces") == [
        ["(alias model)", 1, "$2.000000"],
        ["acme:large", 2, "$0.001750"],
    ]


def test_the_cost_of_a_killed_run_is_not_passed_off_as_whole(answer, evidence, tmp_path):
    (tmp_path / "traces").mkdir()
    shutil.copy(evidence.traces / f"{evidence.typo}.jsonl", tmp_path / "traces")
    lines = (evidence.traces / f"{evidence.priced}.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / f"traces/{evidence.priced}.jsonl").write_text("".join(lines[:5]))
    for runs in ("{}", '{"status" "open"}', f'"{evidence.priced}"'):
        rows = answer(f"(map (juxt :model :calls :cost) (explore/cost {runs}))", "--traces", "traces")
        assert rows == [["acme:large", 1, "≥ $0.001500"], ["(unrecorded)", 1, "unknown"]]
    assert answer("(map :run-id (explore/runs {:status :open}))", "--traces", "traces") == [evidence.priced]


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ('(explore/runs {"status" "failed"})', '"error", "waiting" or "open"'),
        ('(explore/cost {"days" "7d"})', "days is a number"),
        ("(explore/runs 5)", "Filters are a map"),
        ('(explore/why "failed~4")', "holds only 4 failed runs"),
        ("(explore/why {})", "A run is an id"),
    ],
)
def test_a_wrong_argument_is_named(repl, evidence, form, words):
    done = repl("--traces", evidence.traces, "-e", form)
    assert done.status == 1 and words in done.err and "<library" not in done.err


def test_why_explains_the_newest_failure(ask, evidence):
    why = ask("(explore/why)")
    assert (why["run_id"], why["cause"]) == (evidence.refused, "explicit_failure invalid-input")
    assert why["failed_with"] == {"kind": "invalid-input", "order": "SECRET"}
    assert why["failed_calls"] == [
        {"name": "stock", "kind": "provider_error", "reason": "not_found", "times": 1}
    ]
    assert (why["prints"], why["last_failed_program"]) == (["checking"], "(oops)")
    assert "oops is not defined" in why["last_failed_program_error"]
    assert "inc expects a number" in ask(f'(explore/why "{evidence.typo}")')["error"]["message"]


def test_why_without_private_records_says_where_the_rest_is(answer, evidence):
    why = answer("(explore/why)", "--traces", evidence.traces)
    assert why["cause"] == "explicit_failure invalid-input" and "--inspection" in why["to_see_more"]
    assert "SECRET" not in json.dumps(why)


def test_why_of_a_killed_run_names_the_call_that_never_ended(answer, evidence, tmp_path):
    (tmp_path / "traces").mkdir()
    lines = (evidence.traces / f"{evidence.slow}.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / f"traces/{evidence.slow}.jsonl").write_text("".join(lines[:3]))
    nothing, why = answer('[(explore/why) (explore/why "latest")]', "--traces", "traces")
    assert nothing == "No run has failed."
    assert (why["status"], [call["name"] for call in why["unfinished_calls"]]) == ("open", ["stock"])


def test_following_a_relationship(ask, repl, evidence):
    error = f'(first (explore/items "{evidence.oversized}" "execution_errors"))'
    [link] = ask(f"(explore/follow {error} :generated-source)")
    assert (link["state"], link["items"][0]["source"]) == ("complete", "(return\n  (range 2000))")
    assert ask(f'(explore/why "{evidence.oversized}")')["program"] == link["items"][0]["source"]
    unknown = repl(*evidence.operator, "--private-unattended", "-e", f'(explore/follow {error} "cause")')
    assert "It has: boundary_failure" in unknown.err


def test_a_timeline_joins_each_start_to_its_stop(ask, evidence):
    assert ask(f'(map (juxt :type :name :status :reason) (explore/timeline "{evidence.refused}"))') == [
        ["run-started", None, None, None],
        ["evaluation", "workflow", "error", None],
        ["capability", "stock", "error", "not_found"],
        ["capability", "kernel-eval", "ok", None],
        ["evaluation", "default", "evaluation_error", "unbound_var"],
        ["run-stopped", None, "error", "explicit_failure"],
    ]


def test_a_session_without_evidence_says_how_to_get_explore(repl, write_project):
    for flags in ([], ["--project", write_project("1", missions={"default": {}})]):
        error = repl(*flags, "-e", "(explore/why)").err
        assert "--traces DIR" in error and "--mission" not in error
