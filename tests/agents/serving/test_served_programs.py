import asyncio
import json
import re
import signal
import subprocess
from pathlib import Path

import httpx2
import pytest
from mcp import MCPError
from served import PTC, SHOP, calls, connected, http_client, listening, ptc, told, until

from ptclisp.analysis import open_store

pytestmark = pytest.mark.anyio

HELD = "(try (tool/hold {}) (catch Exception e nil)) (tool/get-order {:id 9})"


def statuses():
    store = open_store(".ptc")
    return [store.find(run_id).status for run_id in store.run_ids()]


def is_sealed():
    return [path.suffix for path in Path(".ptc/inspection").iterdir()] == [".ptcins"]


async def test_a_client_runs_programs_and_they_are_recorded(way):
    async with connected("--tools", SHOP, "--record", ".ptc", **way) as client:
        (tool,) = (await client.list_tools()).tools
        assert tool.name == "run_ptc_lisp"
        assert tool.input_schema["required"] == ["program"]
        assert "tool/get-order" in tool.description[:500]
        assert not tool.annotations.read_only_hint
        assert "=> 600" in await told(client, "(sum (pmap #(:cents (tool/get-order {:id %})) [1 2 3]))")
        assert '=> "né 🙂"' in await told(client, '(tool/echo {:text "né 🙂"})')
        assert "get-order" in await told(client, "(tool/get-ordr {:id 1})", fails=True)
        assert "Nothing was run" in await told(client, 7, fails=True)
        with pytest.raises(MCPError, match="no tool get_order"):
            await client.call_tool("get_order", {"id": 1})
    assert "3 traces, 3 inspection artifacts" in ptc("verify", ".ptc").stdout
    assert "echo" in ptc("show", "latest~1").stdout
    assert "Traceback" not in Path("log.txt").read_text()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_stdio_keeps_definitions_and_survives_what_tools_print(mode):
    async with connected("--tools", SHOP, mode=mode) as client:
        await told(client, "(def n 41) (tool/chatter {})")
        assert "=> 42" in await told(client, "(inc n)")
    log = Path("log.txt").read_text()
    for noise in ("loading the shop", "from print", "from the descriptor", "from a child", "closing the"):
        assert noise in log
    assert sorted(path.name for path in Path().iterdir()) == ["log.txt"]


async def test_each_http_client_has_its_own_session():
    with listening() as server:
        async with http_client(server, mode="legacy") as one, http_client(server, mode="legacy") as other:
            await told(one, "(def secret 1)")
            assert "=> 1" in await told(one, "secret")
            await told(other, "secret", fails=True)
        async with http_client(server) as sessionless:
            (tool,) = (await sessionless.list_tools()).tools
            assert "session" in tool.input_schema["properties"]
            session = re.search(r"mcp-\w+", await told(sessionless, "(def secret 2)"))[0]
            assert "=> 2" in await told(sessionless, "secret", session=session)
            await told(sessionless, "secret", fails=True)
            assert "Nothing was run" in await told(sessionless, "1", session="main", fails=True)


async def test_answers_are_bounded():
    async with connected("--max-chars", "300") as client:
        text = await told(client, "(range 100000)")
        assert len(text) < 600
        assert "=> 100000" in await told(client, "(count *1)")


async def test_cancelling_starts_no_further_call(way):
    async with connected("--tools", SHOP, "--record", ".ptc", **way) as client:
        request = asyncio.create_task(told(client, HELD))
        await until(calls)
        request.cancel()
        await until(is_sealed)
        Path("go").touch()
        assert "=> 2" in await told(client, "(+ 1 1)")
    assert calls() == ["hold"]
    assert statuses() == ["cancelled", "done"]


async def test_ending_an_http_session_ends_its_program():
    with listening("--tools", SHOP, "--record", ".ptc") as server:
        async with http_client(server, mode="legacy") as client:
            request = asyncio.create_task(told(client, HELD))
            await until(calls)
        await asyncio.gather(request, return_exceptions=True)
        await until(is_sealed)
    assert calls() == ["hold"]


def send(process, method, parameters, **fields):
    message = {"jsonrpc": "2.0", "method": method, "params": parameters, **fields}
    print(json.dumps(message), file=process.stdin, flush=True)


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
async def test_stdio_seals_when_the_client_goes_or_a_signal_comes(ending):
    command = [PTC, "mcp", "--tools", SHOP, "--record", ".ptc"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        client = {"name": "test", "version": "1"}
        send(
            process,
            "initialize",
            dict(protocolVersion="2024-11-05", capabilities={}, clientInfo=client),
            id=1,
        )
        assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "ptc"
        send(process, "notifications/initialized", {})
        send(process, "tools/call", {"name": "run_ptc_lisp", "arguments": {"program": HELD}}, id=2)
        await until(calls)
        if ending:
            process.send_signal(ending)
        else:
            process.stdin.close()
        assert process.wait(30) == 0
        assert all(json.loads(line)["jsonrpc"] == "2.0" for line in process.stdout)
        assert "Traceback" not in process.stderr.read()
    assert calls() == ["hold"]
    assert is_sealed()
    assert ptc("verify", ".ptc").returncode == 0


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_http_seals_when_a_signal_comes(mode):
    with listening("--tools", SHOP, "--record", ".ptc") as server:
        async with http_client(server, mode=mode) as client:
            request = asyncio.create_task(client.call_tool("run_ptc_lisp", {"program": HELD}))
            await until(calls)
            server.process.terminate()
            await until(lambda: server.process.poll() is not None)
            request.cancel()
            await asyncio.gather(request, return_exceptions=True)
    assert server.process.returncode == 0
    assert calls() == ["hold"]
    assert is_sealed()
    assert "Traceback" not in Path("log.txt").read_text()


def test_http_wants_the_token_and_this_machines_host_and_origin():
    client = {"name": "test", "version": "1"}
    parameters = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": parameters}
    with listening() as server, httpx2.Client(trust_env=False) as http:

        def status(**headers):
            accepted = {"Accept": "application/json, text/event-stream"}
            return http.post(server.url, json=message, headers=accepted | headers).status_code

        assert server.url.startswith("http://127.0.0.1:")
        assert status(**server.headers) == 200
        assert status() == 401
        assert status(Authorization="Bearer another-token-altogether") == 401
        assert status(**server.headers, Host="elsewhere.example") == 421
        assert status(**server.headers, Origin="https://elsewhere.example") == 403
        port = re.search(r":(\d+)", server.url)[1]
        assert "mcp/port_unavailable" in ptc("mcp", "--http", "--port", port).stderr


def test_a_token_of_ones_own_is_used_and_never_shown(monkeypatch):
    monkeypatch.setenv("PTC_MCP_TOKEN", "short")
    assert "16 or more" in ptc("mcp", "--http").stderr
    monkeypatch.setenv("PTC_MCP_TOKEN", "a-token-of-my-very-own")
    with subprocess.Popen([PTC, "mcp", "--http"], stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        reply = httpx2.get(url, headers={"Authorization": "Bearer a-token-of-my-very-own"}, trust_env=False)
        process.terminate()
        assert process.stdout.read() == ""
    assert reply.status_code == 400  # it is let in, and has no session


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--tools shop", "write MODULE:NAME"),
        ("--tools absent:tools", "there is no module absent"),
        ("--tools absent.py:tools", "there is no file"),
        ("--tools shop:tols", "shop has no tols. Did you mean tools?"),
        ("--tools shop:number", "not int"),
        ("--tools broken:tools", "ZeroDivisionError: division by zero (.*broken.py, line 2)"),
        ("--tools os.py:tools", "another module is called os"),
        ("--tools shop:tools --approval totl", "approval names totl"),
        ("--tools shop:tools --tools shop:total", "total"),
        ("--servers absent.json", "absent.json"),
        ("--record shop.py", "shop.py"),
        ("--prelude absent.clj", "absent.clj"),
        ("--port 8000", "is for --http"),
        ("--private", "--traces"),
        ("--traces . --tools shop:tools", "Run two servers"),
        ("--traces absent", "no traces at absent"),
        ("--traces . --private", "--inspection DIR"),
        ("--traces . --record .", "--record elsewhere"),
    ],
)
def test_a_mistake_is_refused_before_serving(arguments, said):
    Path("shop.py").write_text("def total(n: int) -> int: return n\ntools = [total]\nnumber = 3\n")
    Path("broken.py").write_text("\n1 / 0\n")
    Path("os.py").touch()
    done = ptc("mcp", *arguments.split())
    assert done.returncode not in (0, 70), done.stderr
    assert done.stdout == ""
    assert re.search(".*".join(map(re.escape, said.split(".*"))), done.stderr), done.stderr
