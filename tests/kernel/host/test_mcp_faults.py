"""Servers that are absent, die, hang or refuse, and what is left of them afterwards."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest
from skipping_clock import SkippingClock

MODERN = "2026-07-28"


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_until_gone(shop):
    def alive(pid):
        state = subprocess.run(
            ["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True
        ).stdout.strip()
        return state and not state.startswith("Z")

    pids = (shop.path / "pids").read_text().split()
    assert len(pids) == 2
    eventually(lambda: not any(map(alive, pids)))


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ((MODERN, "crash"), "provider_unavailable", "exited with status 1. Its stderr:\n  cannot log in"),
        (("1999-01-01",), "provider_protocol_version_unsupported", "no version of MCP"),
        ((MODERN, "circle"), "provider_protocol_error", "in a circle"),
        ((MODERN, "twice"), "provider_protocol_error", "twice"),
        ((MODERN, "bad-schema"), "provider_protocol_error", "gives stock a schema"),
    ],
)
def test_a_server_that_cannot_be_used(shop, arguments, code, words):
    shop.install(shop.stdio(*arguments), tools={"stock": {"as": "shop.stock", "effect": "read"}})
    done = shop.run()
    assert done.status == 4 and f"provider_acquisition/{code}" in done.err and words in done.err


def test_a_server_that_never_answers(shop):
    del (transport := shop.stdio(MODERN, "mute"))["start_timeout_ms"]
    done = shop.install(transport, ceilings={"timeout_ms": 100}).run()
    assert done.status == 4 and "provider_acquisition_timeout" in done.err and "within 100 ms" in done.err


def test_starting_can_have_a_time_of_its_own(shop):
    for others in (10, 5000):
        mute = shop.stdio(MODERN, "mute", start_timeout_ms=50)
        done = shop.install(mute, ceilings={"timeout_ms": others}).run()
        assert "within 50 ms" in done.err and "raise transport.start_timeout_ms" in done.err


def test_legacy_reaches_a_server_that_ignores_unknown_methods(shop):
    shop.install(shop.stdio("2024-11-05", "ignore-unknown", "banner", protocol="legacy"))
    assert shop.call(("stock", {"sku": "A-1"}))[0]["value"] == {"units": 7}


def test_a_missing_tool_and_a_long_catalog(shop):
    done = shop.install(tools={"stok": {"as": "shop.stock", "effect": "read"}}).run()
    assert "provider_tool_missing" in done.err and "Did you mean stock?" in done.err
    assert "max_catalog_tools" in shop.install(ceilings={"max_catalog_tools": 3}).run().err


@pytest.mark.parametrize(
    ("transport", "code"),
    [
        ({"command": "no-such-server"}, "command_not_found"),
        ({"command": "./main.clj"}, "executable_unavailable"),
        ({"command": "./garbage"}, "executable_unavailable"),
        ({"command": "sh", "cwd": "absent"}, "environment_unavailable"),
    ],
)
def test_a_command_that_cannot_start(shop, transport, code):
    shop.install({"type": "stdio", **transport})
    (shop.path / "garbage").touch(0o755)
    done = shop.run()
    assert done.status == 4 and f"local_preflight/{code}" in done.err


def test_a_call_times_out_and_the_next_one_works(shop, transport):
    shop.install(transport(), ceilings={"timeout_ms": 3000})  # opening and the second call must fit it too
    write, read = shop.call(("write", {"sleep": 30}), ("stock", {"sku": "A-1"}))
    assert (write["kind"], write["mutation_state"], write["retryable?"]) == (
        "timeout",
        "indeterminate",
        False,
    )
    assert read["value"] == {"units": 7}
    assert "did not answer within 3,000 ms" in shop.finished.err
    assert len(shop.read("provider_exchanges")) == 1


def test_an_evaluations_deadline_cancels_the_request(shop, monkeypatch):
    shop.install(manifest={"limits": {"evaluation_timeout_ms": 20_000}})
    SkippingClock(monkeypatch).run_out_in_the_next_call()
    assert shop.run('(tool/shop.do {"sleep" 30}) (loop [] (recur))').json["outcome"] == "timeout"
    assert [call["result"]["kind"] for call in shop.read("capability_calls")] == ["timeout"]


def test_a_server_dies_and_its_last_words_reach_the_operator(shop):
    dying = ("spawn", {"stderr": "out of cheese\n", "exit": 3})  # its child keeps its stdout open
    died, after = shop.install().call(dying, ("do", {}))
    assert died == after and (died["reason"], died["retryable?"]) == ("transport_error", False)
    assert shop.finished.err.count("exited with status 3") == 1 and "out of cheese" in shop.finished.err
    assert "cheese" not in shop.finished.out
    wait_until_gone(shop)


@pytest.mark.parametrize("quirks", [(), ("stubborn",)])
def test_a_run_leaves_no_process_thread_or_descriptor(shop, quirks):
    shop.install(shop.stdio(MODERN, *quirks, grace_ms=20)).run()
    threads, descriptors = set(threading.enumerate()), len(os.listdir("/dev/fd"))
    shop.call(("spawn", {}))
    wait_until_gone(shop)
    assert set(threading.enumerate()) <= threads and len(os.listdir("/dev/fd")) <= descriptors


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_no_server_outlives_a_killed_ptc(shop, number):
    shop.install(shop.stdio(MODERN, "stubborn", grace_ms=20), ceilings={"timeout_ms": 25_000})
    (shop.path / "input.json").write_text(json.dumps({"program": '(tool/shop.spawn {"sleep" 60})'}))
    command = [sys.executable, "-m", "ptclisp.cli", "run", "--input", "input.json"]
    with subprocess.Popen(command, cwd=shop.path, stderr=subprocess.PIPE, text=True) as process:
        eventually((shop.path / "pids").exists)
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=20)[1]
    wait_until_gone(shop)


def test_a_server_gets_little_of_the_environment(shop, monkeypatch):
    def environment(**transport):
        shop.install(shop.stdio(**transport), host={"credentials": {"key": {"env": "KEY"}}})
        (shop.path / "a folder").mkdir(exist_ok=True)
        return json.loads(shop.call(("environment", {}))[0]["value"]["text"][0])

    monkeypatch.setenv("KEY", "meant-for-another")
    seen = environment(env={"MODE": {"value": "production"}}, cwd="a folder")
    assert "KEY" not in seen and "PATH" in seen
    assert (seen["MODE"], seen["cwd"]) == ("production", str(shop.path / "a folder"))
    assert not environment(inherit_environment=False).keys() & {"PATH", "HOME", "KEY"}


def test_http_failures_are_classified_and_never_retried(shop, http):
    server = http()
    calls = [{"status": status} for status in (401, 403, 429, 500, 302)] + [{"raw": "<p>"}, {"hang_up": 1}]
    *failed, write, last = shop.install(server.transport).call(
        *(("do", call) for call in calls), ("write", {"status": 502}), ("do", {})
    )
    assert [(each["reason"], each["retryable?"]) for each in failed] == [
        ("authentication_failed", False),
        ("denied", False),
        ("rate_limited", True),
        ("unavailable", True),
        ("transport_error", False),
        ("invalid_result", False),
        ("transport_error", True),
    ]
    assert (write["mutation_state"], last["status"]) == ("indeterminate", "ok")
    assert sum(request["method"] == "tools/call" for _, request in server.seen) == 9
    assert len(shop.read("provider_exchanges")) == 1


def test_endpoints_that_cannot_be_reached(shop, http, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        endpoint = f"https://127.0.0.1:{unheard.getsockname()[1]}/private-path"
        done = shop.install({"type": "streamable_http", "endpoint": endpoint}).run()
    assert "provider_endpoint_connection_refused" in done.err and "127.0.0.1" not in done.err
    shop.install(http(tls=True).transport)
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "provider_endpoint_tls_failed" in shop.run().err
