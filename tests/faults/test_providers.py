"""Providers that hang or are killed. A server's own ways of failing are tested with the MCP source."""

import contextlib
import json
import os
import queue
import random
import signal
import sys
import threading

import mcp_plain_server
import pytest
from skipping_clock import SkippingClock

from ptclisp.analysis import open_traces, run_project, verify
from ptclisp.kernel import Capability, KernelError
from ptclisp.kernel.providers import Installation, ProviderFactory

CALLS = """(kernel/eval "default"
             (program (pmap (fn [n] (if (= n data/at) (tool/strike {}) (tool/do {:n n}))) (range 12))))"""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("seed", range(2))
def test_a_server_is_struck_among_parallel_calls(write_project, tmp_path, number, seed):
    pytest.importorskip("mcp", reason="needs the mcp extra")
    project = write_project(
        CALLS,
        libraries=["kernel"],
        missions={"default": {"providers": ["shop"], "data": {"at": random.Random(seed).randrange(4)}}},
        providers={"mission": [{"name": "shop"}]},
        limits={"live_provider_tasks": 3},
    )
    launch = [
        "-c",
        'echo $$ > pid; exec "$@"',
        "sh",
        sys.executable,
        "-S",
        mcp_plain_server.__file__,
        "2026-07-28",
    ]
    transport = {"type": "stdio", "command": "sh", "args": launch, "grace_ms": 20, "start_timeout_ms": 20_000}
    settings = {"transport": transport, "tools": {"Do": {"as": "do", "effect": "read"}}}
    settings["ceilings"] = {"timeout_ms": 900 if number == signal.SIGSTOP else 20_000}
    strike = Capability("strike", lambda _: os.kill(int((tmp_path / "pid").read_text()), number))
    run = run_project(
        project,
        installations={"shop": Installation("mcp", "v1", settings, tmp_path)},
        mission_capabilities={"default": [strike]},
    )
    replies = run.value["value"]
    reason, words = (
        ("transport_error", "killed by signal 9") if number == 9 else ("provider_timeout", "900 ms")
    )
    assert replies[-1]["reason"] == reason and words in run.result.warnings[0]
    for n, reply in enumerate(replies):
        assert reply.get("reason") == reason or reply["value"] in (None, {"text": [json.dumps({"n": n})]})
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
    report = verify(project / ".ptc")
    assert (report.artifacts, report.problems) == (1, [])


def test_a_call_that_outlives_its_run_changes_no_file(write_project, monkeypatch):
    project, go, threads = write_project("(tool/hang {})"), threading.Event(), queue.SimpleQueue()
    SkippingClock(monkeypatch).run_out_in_the_next_call()

    def hang(arguments):
        threads.put(threading.current_thread())
        return go.wait(20)

    run = run_project(project, capabilities=[Capability("hang", hang)])
    published = {role: path.read_bytes() for role, path in run.paths.items()}
    go.set()
    with contextlib.suppress(queue.Empty):  # on a stalled machine the call is given up before it begins
        (thread := threads.get(timeout=5)).join(20)
        assert not thread.is_alive()
    assert {role: path.read_bytes() for role, path in run.paths.items()} == published
    with open_traces(project / ".ptc/traces", inspection=project / ".ptc/inspection") as evidence:
        assert [call["result"]["kind"] for call in evidence.items(run.run_id, "capability_calls")] == [
            "timeout"
        ]


def test_a_local_check_that_hangs_is_given_up(write_project):
    go = threading.Event()

    class Stuck(ProviderFactory):
        def preflight(self, installation, selection):
            go.wait(20)

    project = write_project("1", providers={"mission": [{"name": "share"}]})
    host = {"installations": {"share": Installation("stuck", "v1")}, "factories": {"stuck": Stuck()}}
    with pytest.raises(KernelError, match="share did not end within 100 ms") as raised:
        run_project(project, ceilings={"local_preflight_timeout_ms": 100}, **host)
    go.set()
    assert (raised.value.code, raised.value.exit_status) == ("local_check_timeout", 4)
    assert [path.parent.name for path in project.glob(".ptc/*/*")] == ["envelopes"]
