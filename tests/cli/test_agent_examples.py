import json

import pytest
from model_server import ModelServer


@pytest.fixture
def example(ptc, tmp_path):
    def create(name):
        assert ptc("init", name, "--example", name).status == 0
        return tmp_path / name

    return create


def statuses(project):
    (trace,) = project.glob(".ptc/traces/*")
    events = [json.loads(line) for line in trace.read_text().splitlines()]
    return [event["data"]["status"] for event in events if event["type"] == "evaluation-stopped"]


def test_bookshop_recovers_from_its_error(ptc, example):
    project = example("bookshop")
    assert ptc("run", project).json == {"title": "Salt Roads", "cents": 5800}
    assert statuses(project) == ["continued", "evaluation_error", "continued", "returned", "ok"]


def test_timetable_fails_until_it_is_given_another_turn(ptc, example):
    project = example("timetable")
    done = ptc("run", project)
    assert done.status == 6 and "Its last program failed. Raise max_turns" in done.err
    manifest = project / "ptc.json"
    manifest.write_text(manifest.read_text().replace('"max_turns": 2', '"max_turns": 3'))
    assert ptc("run", project).json == 75


def test_rota_runs_two_agents_at_once_and_replays(ptc, example):
    project = example("rota")
    assert ptc("run", project).json == {"Saturday": "Tomás", "Sunday": "Yuki"}
    assert ptc("run", project, "--replay", *project.glob(".ptc/inspection/*")).status == 0


def test_harvest_needs_only_a_key(ptc, example, monkeypatch):
    pytest.importorskip("pydantic_ai")
    project = example("harvest")
    programs = [
        "(update-vals (group-by :crop data/plots) #(/ (sum-by :tonnes %) (sum-by :hectares %)))",
        "(let [[crop rate] (max-by second *1)] (return {:crop crop :tonnes_per_hectare rate}))",
    ]
    with ModelServer() as server:
        host = json.loads((project / "ptc-host.json").read_text())
        host["install"]["model"]["base_url"] = server.url
        (project / "ptc-host.json").write_text(json.dumps(host))
        monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
        done = ptc("run", project)
        assert done.status == 4 and "ANTHROPIC_API_KEY" in done.err

        monkeypatch.setenv("ANTHROPIC_API_KEY", "key-for-the-loopback-server")
        server.replies = [{"text": "Barley, I think."}]
        server.replies += [{"call": ("run_ptc_lisp", json.dumps({"program": each}))} for each in programs]
        done = ptc("run", project, "--envelope", "live.json")
    assert done.json == {"crop": "barley", "tonnes_per_hectare": 5.2}
    last = server.seen[-1]
    assert "key-for-the-loopback-server" in str(last.headers)
    assert [tool["name"] for tool in last.body["tools"]] == ["run_ptc_lisp"]
    assert last.body["messages"][-1]["content"][0]["type"] == "tool_result"
    usage = json.loads((project.parent / "live.json").read_text())["execution"]["usage"]
    assert (
        usage["llm_budget"]["cost"]["charged_microusd"] == usage["llm_spend"]["total_cost"]["microunits"] > 0
    )

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert ptc("run", project, "--replay", *project.glob(".ptc/inspection/*")).out == done.out
    kept = b"".join(path.read_bytes() for path in project.glob(".ptc/*/*"))
    assert b"key-for-the-loopback-server" not in kept
