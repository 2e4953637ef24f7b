"""`ptc doctor` and `ptc models`."""

import json

import pytest


def rows(done):
    return [f"{check['name']} {check['status']} {check['code']}" for check in done.json["checks"]]


def test_plain_doctor_starts_nothing_and_connect_calls_no_tool(shop, ptc):
    shop.install(
        shop.stdio(env={"TOKEN": {"binding": "key"}}), host={"credentials": {"key": {"literal": "k"}}}
    )
    done = ptc("doctor", shop.path)
    assert (done.status, done.json["readiness"]) == (0, "unverified")
    assert rows(done)[-1] == "provider/shop/connectivity skipped requires_connect"
    assert not (shop.path / "received.jsonl").exists()

    done = ptc("doctor", shop.path, "--connect", "--envelope", "envelope.json")
    assert (done.status, done.json["readiness"]) == (0, "ready")
    assert rows(done) == [
        "application pass valid",
        "provider/shop/local pass available",
        "provider/shop/credentials pass available",
        "provider/shop/connectivity pass available",
        "capabilities pass granted",
    ]
    assert done.json["usage"] == {"llm_usage_state": "available", "llm_usage": []}
    assert json.loads((shop.path.parent / "envelope.json").read_text())["result"] == done.json
    assert {request["method"] for request in shop.received()} == {"server/discover", "tools/list"}
    assert not (shop.path / ".ptc").exists()


def test_one_failure_does_not_hide_the_next(shop, ptc):
    def add_another(host):
        host["install"]["other"] = {**host["install"]["shop"], "transport": shop.stdio("2026-07-28", "mute")}
        host["limits"] = {"doctor_connectivity_timeout_ms": 100}

    shop.install({"type": "stdio", "command": "no-such-server"}).edit("ptc-host.json", add_another)
    other = {"name": "other", "config": {"allow": ["shop.do"]}}
    shop.edit("ptc.json", lambda manifest: manifest["providers"]["mission"].append(other))
    done = ptc("doctor", shop.path, "--connect")
    assert (done.status, done.json["readiness"]) == (4, "failed")
    assert rows(done)[1:] == [
        "provider/shop/local fail command_not_found",
        "provider/shop/connectivity skipped earlier_check_failed",
        "provider/other/local pass available",
        "provider/other/connectivity fail provider_acquisition_timeout",
    ]
    assert "no-such-server" in done.err and "no-such-server" not in done.out


def test_code_that_needs_a_tool_which_is_not_granted(shop, ptc):
    shop.install(config={"allow": ["shop.stock"]})
    (shop.path / "needs.clj").write_text("(ns needs) (defn go [] (tool/shop.do {}))")
    component = {"id": "needs", "path": "needs.clj"}
    shop.edit("ptc.json", lambda manifest: manifest["missions"]["default"].update(components=[component]))
    assert (
        rows(ptc("doctor", shop.path, "--connect"))[-1] == "capabilities fail capability_requirement_missing"
    )


def test_a_broken_application_is_a_failed_check_and_none_is_no_failure(write_project, ptc):
    assert rows(ptc("doctor")) == ["application skipped not_requested"]
    done = ptc("doctor", write_project("(oops)"))
    assert (done.status, rows(done)) == (3, ["application fail undefined_variable"])


@pytest.fixture
def models(write_project):
    def model(selector):
        return {"source": "llm", "installation_revision": "v1", "model": selector, "credential": "key"}

    install = {"big": model("openai:gpt-5-mini"), "own": model("openai-compat:http://127.0.0.1:1/v1|tiny")}
    install["history"] = {"source": "ptc_trace_snapshot", "installation_revision": "v1", "directory": "."}
    project = write_project("1", providers={"workflow": [{"name": "big"}]})
    host = {"credentials": {"key": {"file": "absent"}}, "install": install}
    (project / "host.json").write_text(json.dumps(host))
    return project


def test_models_lists_aliases_and_no_endpoint(models, ptc):
    done = ptc("models", "--host-config", models / "host.json")
    listed = [(row["alias"], row.get("model_selector")) for row in done.json["installations"]]
    assert listed == [("big", "openai:gpt-5-mini"), ("own", None)] and "127.0.0.1" not in done.out
    done = ptc("models", models)
    assert done.status == 2 and "project_host_undeclared" in done.err


def test_doctor_names_selectors_only_when_asked(models, ptc):
    doctor = ("doctor", models, "--host-config", models / "host.json")
    assert "gpt-5-mini" not in ptc(*doctor).out
    assert (
        ptc(*doctor, "--show-model-selectors").json["model_aliases"][0]["model_selector"]
        == "openai:gpt-5-mini"
    )
