import json
import os
import signal
import sys
import time

import pytest
from model_server import ModelServer

from ptclisp.analysis import open_traces, run_project
from ptclisp.kernel.providers.llm.model import FunctionModel

ASK = '(tool/llm-request {:messages [{:role "user" :content "SECRET"}] :model "%s"})'
COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
COSTS = ("provider_usd", "estimated_usd", "estimate_basis")


def replying(**tokens):
    return lambda request: {"content": "SECRET", "tokens": tokens}


@pytest.fixture
def record(bare_place, write_project):
    """One record over several Kernel runs, each of which calls each of its models once."""

    def run(*kernel_runs):
        registry = bare_place.registry
        with registry.record() as run_id:
            for models in kernel_runs:
                project = write_project(f"{' '.join(ASK % alias for alias in models)} (return 1)")
                registry.link(run_id, run_project(project, models=models).result)
        return registry.show(run_id)

    return run


def test_ptc_run_under_wrap_supplies_its_id_tokens_and_cost(repo, write_project):
    project = write_project(f"{ASK % 'model'} (return 1)", providers={"workflow": [{"name": "model"}]})
    tokens = {"input": 30, "output": 4, "cache_read": 20, "cache_creation": 0, "total_cost": 0.1}
    install = {"model": {"source": "llm_script", "installation_revision": "v1", "script": "replies.json"}}
    (project / "replies.json").write_text(json.dumps({"replies": [{"content": "SECRET", "tokens": tokens}]}))
    (project / "host.json").write_text(json.dumps({"install": install}))

    script = 'for _ in 1 2 3; do (cd "$0" && ptc run . --host-config host.json); done'
    done = repo.telemetry("wrap", "--", "sh", "-c", script, project)
    assert (done.returncode, done.stdout) == (0, "1\n" * 3), done.stderr
    run = repo.only_run()
    with open_traces(project / ".ptc/traces") as evidence:
        traced = {(item["run_id"], item["trace_id"], "ok") for item in evidence.all_runs(view="full")}
    assert {(link["run_id"], link["trace_id"], link["status"]) for link in run["kernel_runs"]} == traced
    assert [run[key] for key in COUNTS] == [90, 12, 60, 0]
    assert [run[key] for key in COSTS] == [None, 0.3, "a scripted reply"]
    assert "SECRET" not in repo.registry.path(run["run_id"]).read_text()


def test_a_catalog_price_is_an_estimate_and_a_providers_figure_is_not(repo, write_project, monkeypatch):
    prices = pytest.importorskip("genai_prices", reason="needs the llm extra")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    models = {"listed": "openai:gpt-4o-mini", "billed": "openrouter:openai/gpt-4o-mini"}
    body = f"{ASK % 'listed'} {ASK % 'billed'} (return 1)"
    project = write_project(body, providers={"workflow": [{"name": alias} for alias in models]})
    with ModelServer() as server:
        server.replies += [
            {"text": "a", "usage": (10_000, 1_000, 0)},
            {"text": "b", "usage": (5, 1, 0), "cost": 0.5},
        ]
        live = {"source": "llm", "installation_revision": "v1", "credential": "key", "base_url": server.url}
        host = {"credentials": {"key": {"literal": "sk-SECRET-0123456789"}}}
        host["install"] = {alias: live | {"model": model} for alias, model in models.items()}
        (project / "host.json").write_text(json.dumps(host))
        done = repo.telemetry("wrap", "--", "ptc", "run", project, "--host-config", project / "host.json")
    assert done.returncode == 0, done.stderr
    usage = prices.Usage(input_tokens=10_000, output_tokens=1_000)
    listed = float(prices.calc_price(usage, "gpt-4o-mini", provider_id="openai").total_price)
    run, basis = repo.only_run(), f"genai-prices {prices.__version__}, openai:gpt-4o-mini"
    assert [run[key] for key in COSTS] == [0.5, pytest.approx(listed, abs=1e-6), basis] and listed > 0
    assert [run[key] for key in COUNTS] == [10_005, 1_001, None, None]
    assert "SECRET" not in json.dumps(run) and server.url not in json.dumps(run)


def test_a_record_that_was_deleted_midway_has_no_sums(bare_place, write_project):
    registry = bare_place.registry
    done = run_project(write_project(f"{ASK % 'a'} (return 1)"), models={"a": replying(input=5, output=1)})
    with registry.record() as run_id:
        registry.link(run_id, done.result)
        content = registry.path(run_id).read_bytes()
        registry.path(run_id).unlink()
        registry.restore(run_id, content)
    run = registry.show(run_id)
    assert (run["kernel_runs"][0]["tokens"]["input"], run["input_tokens"]) == (5, None)


def test_a_reported_cost_and_a_computed_one_stay_apart(record):
    prices = {"input": 2, "output": 10}
    computed = FunctionModel(replying(input=1000, output=100, cache_read=0), prices)
    reported = FunctionModel(replying(input=5, output=1, total_cost=0.25), prices)
    run = record({"a": computed, "b": reported}, {}, {"a": computed})
    assert [run[key] for key in COUNTS] == [2005, 201, None, None]
    assert [run[key] for key in COSTS] == [0.25, 0.006, "the host's prices"]
    assert [link["model_calls"] for link in run["kernel_runs"]] == [2, 0, 1]


def test_a_sum_with_an_unknown_part_is_unknown(record):
    priced = {"a": replying(input=5, output=1, total_cost=0.25)}
    unpriced = record(priced, {"a": replying(input=5, output=1)})
    assert (unpriced["input_tokens"], unpriced["provider_usd"]) == (10, None)
    for run in (record(priced, {"a": lambda request: "no usage"}), record({})):
        assert [run[key] for key in (*COUNTS, *COSTS)] == [None] * 7


def test_a_kernel_run_that_never_ended_leaves_the_sums_unknown(bare_place, write_project):
    registry = bare_place.registry
    done = run_project(write_project(f"{ASK % 'a'} (return 1)"), models={"a": replying(input=5, output=1)})
    with registry.record() as run_id:
        registry.link(run_id, done.result)
        registry.link(run_id, "cmd-killed")
    run = registry.show(run_id)
    assert (run["kernel_runs"][0]["tokens"]["input"], run["input_tokens"]) == (5, None)


def test_a_failed_run_is_linked(bare_place, write_project):
    done = bare_place.telemetry("wrap", "--", "ptc", "run", write_project('(fail "SECRET")'))
    run = bare_place.only_run()
    assert (run["status"], run["exit_code"]) == ("failed", done.returncode)
    assert [link["status"] for link in run["kernel_runs"]] == ["error"] and "SECRET" not in json.dumps(run)


def test_a_killed_run_is_linked_to_its_open_trace(bare_place, write_project):
    project = write_project("(loop [] (recur))")
    with bare_place.spawn("wrap", "--", "sh", "-c", 'echo $$; exec ptc run "$0"', project) as wrapper:
        child = int(wrapper.stdout.readline())
        while wrapper.poll() is None and not any(project.glob(".ptc/traces/*.jsonl")):
            time.sleep(0.01)
        os.kill(child, signal.SIGKILL)
    (trace,) = (project / ".ptc/traces").glob("*.jsonl")
    assert bare_place.only_run()["kernel_runs"] == [{"run_id": trace.stem}]


def test_a_link_that_cannot_be_made_is_one_warning(bare_place, write_project, ptc, monkeypatch):
    monkeypatch.setenv("TELEMETRY_RUN_ID", "left over")
    done = ptc("run", write_project("(return 1)"))
    assert (done.status, done.json, done.err.count("not linked")) == (0, 1, 1)


def test_a_script_links_its_runs_with_the_observer(bare_place, write_project):
    script = "import sys, ptclisp.analysis as a, ptclisp.telemetry as t;"
    script += "print(a.run_project(sys.argv[1], observe=t.observer()).run_id)"
    done = bare_place.telemetry("wrap", "--", sys.executable, "-c", script, write_project("(return 1)"))
    assert [link["run_id"] for link in bare_place.only_run()["kernel_runs"]] == done.stdout.split()
