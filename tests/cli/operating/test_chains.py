"""The operator's views of runs that waited, and replays of them."""

import json


def explore(ptc, form):
    return json.loads(ptc("repl", "--traces", "--format", "json", "-e", form).out)


def test_a_chain_is_one_piece_of_work_that_is_paid_for_once(till, ptc):
    first = till.finish()
    (run,) = ptc("runs", "--json").json["runs"]
    assert (run["status"], run["cost"]["calls"], run["cost"]["cost_microusd"]) == ("ok", 2, 340)
    assert [(link["status"], link["cost"]["cost_microusd"]) for link in run["chain"]] == [
        ("waiting", 300),
        ("ok", 40),
    ]
    report = ptc("runs", "--cost", "--json").json
    assert (report["runs"], report["total"]["cost_microusd"], report["models"][0]["calls"]) == (1, 340, 2)
    assert ptc("runs", "--status", "waiting", "--json").json["runs"] == []
    assert ptc("show", first, "--json", "--private-unattended").json["run"]["cost"] == run["cost"]
    assert ptc("show", first, "--alone", "--json").json["run"]["run_id"] == first
    assert "One piece of work, in 2 runs" in ptc("show").out
    assert [row["cost"] for row in explore(ptc, "(explore/runs)")] == ["$0.000340"]
    assert explore(ptc, f'(explore/cost ["{first}" "latest"])')[0]["microusd"] == 340


def test_waiting_is_no_failure(till, ptc):
    run_id, (a, _) = till.wait()
    (run,) = ptc("runs", "--status", "waiting", "--json").json["runs"]
    assert (run["run_id"], run["status"], run["failure"]) == (run_id, "waiting", None)
    assert ptc("runs", "--status", "error", "--json").json["runs"] == []
    assert "no failed run" in ptc("show", "failed").err
    shown = ptc("show", "--all").out
    assert f"ptc resume {run_id} --approve {a}" in shown
    assert "failed" not in shown and "error" not in shown and '"note"' not in shown
    assert explore(ptc, '[(explore/failures) (count (explore/runs {"status" "waiting"}))]') == [[], 1]


def test_a_chain_does_not_differ_from_a_run_that_never_waited(till, ptc):
    till.set_program('(:status (tool/shop.write {:note "a"}))')
    till.finish()
    till.edit("ptc-host.json", lambda host: host["install"]["shop"]["tools"]["write"].pop("approval"))
    ptc("run")
    comparison = ptc("diff", "--json").json
    assert comparison["first_divergence"] is None and comparison["totals"]["cost_microusd"]["change"] == 0


def test_a_replay_makes_no_write_unless_told_to(till, ptc):
    first = till.finish()
    assert "Nothing was spent" in ptc("run", "--replay", first[4:14]).err
    assert ptc("run", "--replay", "latest", "--live", "model").status == 0
    assert ptc("run", "--replay", first, "--live", "tools").status == 0
    assert till.written() == ["a", "b"]
    assert ptc("run", "--replay", first, "--writes").status == 2
    assert ptc("run", "--live", "tools").status == 2

    run_id, (a, b) = till.wait("--replay", first, "--live", "tools", "--writes")
    assert ptc("resume", run_id, "--approve", a, "--deny", b).status == 0
    assert till.written() == ["a", "a", "b"]
