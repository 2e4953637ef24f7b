import json
import re
from pathlib import Path

import pytest

PRIVATE = {"events": {"policy": "private"}}


def trace(run_id):
    return Path(f".ptc/traces/{run_id}.jsonl")


def listed(ptc, *arguments):
    return [item["run_id"] for item in ptc("runs", "--json", *arguments).json["runs"]]


def test_the_table_is_newest_first_from_anywhere_in_the_project(ptc, record, ask, monkeypatch):
    good, bad = ask(1500, 250), record("(inc nil)")
    monkeypatch.chdir(".ptc/traces")
    header, _, first, second = ptc("runs").out.splitlines()
    assert header.split() == ["run", "started", "(UTC)", "status", "time", "calls", "llm", "cost"]
    assert first.startswith(bad) and "error: type_error" in first
    assert second.startswith(good) and second.split()[-3:] == ["2", "2", "$0.001750"]


def test_a_narrow_table_fits_and_its_short_ids_work(ptc, record, monkeypatch):
    run_id = record("(range 99999)", manifest={"limits": {"terminal_result_bytes": 1000}})
    twin = run_id[:14] + "0" * 16
    trace(twin).write_text(trace(run_id).read_text().replace(run_id, twin))
    monkeypatch.setenv("COLUMNS", "80")
    lines = ptc("runs").out.splitlines()
    assert max(map(len, lines)) <= 80 and len(lines) == 4 and lines[0].endswith("cost")
    shown = [ptc("show", line.split()[0], "--json").json["run"]["run_id"] for line in lines[2:]]
    assert shown == [run_id, twin]


def test_filters(ptc, record):
    old, good = record("1"), record("2", tags={"cohort": "candidate"})
    bad, unfinished = record("(inc nil)", manifest={"labels": {"name": "nightly"}}), record("3")
    trace(old).write_text(re.sub(r'"timestamp":"\d{4}', '"timestamp":"2020', trace(old).read_text()))
    trace(unfinished).write_text("".join(trace(unfinished).read_text().splitlines(True)[:2]))
    assert listed(ptc, "--since", "7d") == [unfinished, bad, good]
    assert listed(ptc, "--until", "2020-12-31") == [old]
    assert listed(ptc, "--status", "open") == [unfinished]
    assert listed(ptc, "--status", "error") == listed(ptc, "--name", "nightly") == [bad]
    assert listed(ptc, "--tag", "cohort=candidate") == listed(ptc, "--run-id", good[:12]) == [good]
    assert ptc("runs", "-n", "1", "--json").json["omitted_count"] == 3
    assert "No run matches, of 4" in ptc("runs", "--model", "other").err


def test_cost_by_model_never_passes_a_part_for_the_whole(ptc, ask):
    ask(1500, 250), ask(2_000_000, None, alias="small")
    answer = ptc("runs", "--since", "7d", "--cost", "--json").json
    keys = "alias", "calls", "known_input_tokens", "known_cost_microusd", "cost_microusd"
    assert [tuple(map(row.get, keys)) for row in answer["models"]] == [
        ("small", 2, 20, 2_000_000, None),
        ("big", 2, 20, 1750, 1750),
    ]
    assert answer["total"]["cost_microusd"] is None
    out = ptc("runs", "--cost").out
    assert "≥ $2.000000" in out and "≥ $2.001750" in out and "1 call reported no cost" in out
    assert ptc("runs").out.splitlines()[2].endswith("≥ $2.000000")


def test_a_call_that_never_finished_makes_the_total_unknown(ptc, ask):
    ask(100)
    killed = trace(ask(5))
    killed.write_text("".join(killed.read_text().splitlines(True)[:3]))
    answer = ptc("runs", "--cost", "--json").json
    assert (answer["partial_runs"], answer["total"]["cost_microusd"]) == (1, None)


def test_damaged_and_withheld_files_are_reported(ptc, record):
    good, damaged, private = record("1"), record("2"), record("3", manifest=PRIVATE)
    trace(damaged).write_bytes(trace(damaged).read_bytes()[:-20])
    finished = ptc("runs", "--json")
    assert [item["run_id"] for item in finished.json["runs"]] == [good]
    assert [item["file"] for item in finished.json["damaged"]] == [f"{damaged}.jsonl"]
    assert finished.json["withheld"] == 1
    for command in ("runs", "show"):
        assert re.search(
            f"{damaged}.jsonl is damaged.*line 4(?s:.*)1 private trace withheld", ptc(command).err
        )
    assert listed(ptc, "--private") == [private, good]
    assert "show/run_isolated" in ptc("show", damaged[:12]).err


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["runs"], 1, "no ptc-project.json or .ptc here or above"),
        (["runs", "app"], 1, "`ptc run` records the first"),
        (["runs", "app/ptc.json"], 1, "keeps no traces"),
        (["runs", "--traces", "absent"], 1, "no traces at absent"),
        (["runs", "--since", "last week"], 2, "7d"),
        (["runs", "--status", "failed"], 2, "error"),
        (["runs", "--tag", "cohort"], 2, "KEY=VALUE"),
        (["runs", "-n", "0"], 2, "whole number"),
        (["show", "app"], 1, "give --project app"),
    ],
)
def test_refusals_give_the_way_on(ptc, write_project, arguments, status, words):
    write_project("1")
    finished = ptc(*arguments)
    assert (finished.status, finished.out) == (status, "") and words in finished.err


@pytest.mark.parametrize("odd", [None, 7, [], {"a": ["\x1b[2J"]}, "\x1b[2J\n"])
def test_any_admitted_value_in_an_event_is_shown_as_text(ptc, record, odd):
    run_id, _ = record('(kernel/eval-source "default" "1")'), record("1")
    events = [json.loads(line) for line in trace(run_id).read_text().splitlines()]
    keys = "status", "name", "kind", "reason", "alias", "usage", "duration_ms", "capability_id"
    for event in events[1:-1]:
        event["data"] |= dict.fromkeys(keys, odd)
    events[0]["data"] |= {"component_overrides": [odd], "connector_snapshots": [odd]}
    events[-1]["data"] |= {"outcome": "error", "reason": "\x1b[2J", "failure_kind": odd}
    del events[-1]["data"]["result_hash"]
    trace(run_id).write_text("".join(json.dumps(event) + "\n" for event in events))
    for command in (["runs"], ["runs", "--cost"], ["show", run_id, "--all"], ["diff", "--all"]):
        finished = ptc(*command)
        assert (finished.status, finished.err) == (0, "") and "\x1b" not in finished.out


def test_tokens_that_no_call_reported_are_unknown(ptc, record):
    record("(:status (tool/llm-request {:messages []}))", models={"m": [{"content": "hello"}]})
    assert ptc("runs", "--cost").out.splitlines()[2].split()[-3:] == ["unknown"] * 3
