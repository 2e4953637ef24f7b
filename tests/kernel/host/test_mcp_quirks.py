"""Servers as they really behave: odd catalogs, old schemas, batches, cut text and expiring sessions."""

import json
import random

import pytest

from ptclisp.kernel.providers.mcp.wire import messages_in

pytest.importorskip("mcp", reason="needs the mcp extra")

LEGACY = "2025-03-26"
MODERN = "2026-07-28"
STOCK = ("stock", {"sku": "A-1"})


def reading(*names):
    return {name: {"as": f"shop.{name}", "effect": "read"} for name in names}


@pytest.mark.parametrize("version", [LEGACY, MODERN])
def test_malformed_tools_that_are_not_used_block_nothing(shop, version):
    shop.install(shop.stdio(version, "odd-tools"))
    assert shop.call(STOCK)[0]["value"] == {"units": 7}


@pytest.mark.filterwarnings("default")
def test_an_unusable_tool_is_left_out_or_refused_by_name(shop):
    transport = shop.stdio(MODERN, "odd-tools")
    done = shop.install(transport, tools=reading("broken")).run()
    assert done.status == 4 and "gives broken a schema" in done.err and "/properties/n/minimum" in done.err

    entry = {"command": transport["command"], "args": transport["args"]}
    shop.install(config={})
    (shop.path / "ptc-host.json").write_text(json.dumps({"mcpServers": {"shop": entry}}))
    assert shop.call(("get-all", {}))[0]["status"] == "ok"
    assert "gives broken a schema" in shop.finished.err and "left out" in shop.finished.err
    names = [tool["name"] for tool in shop.started()["connector_snapshots"][0]["acquisition"]["tools"]]
    assert len([name for name in names if name.startswith("shop.twin-")]) == 2


def test_older_spellings_keep_their_meaning(shop):
    good = {"days": 1, "note": None, "pair": ["a", 1], "any": [], "count": 2}
    wrong = [{"days": 0}, {"note": 1}, {"pair": [1]}, {"pair": ["a", 1, 2]}, {"count": "2"}]
    shop.install(shop.stdio(MODERN, "odd-tools"), tools=reading("old", "untyped", "bare"))
    replies = shop.call(
        ("old", good), ("untyped", {}), ("bare", {}), ("old", {}), *(("old", good | each) for each in wrong)
    )
    assert [reply.get("reason") for reply in replies] == [None] * 3 + ["invalid_arguments"] * 6


@pytest.mark.parametrize("quirk", ["empty-cursor", "empty-end", "empty-refused"])
def test_an_empty_cursor_is_followed_unless_it_means_the_end(shop, quirk):
    assert shop.install(shop.stdio(MODERN, quirk)).call(("do", {}))[0]["status"] == "ok"


@pytest.mark.parametrize("way", ["stdio", "json", "events"])
@pytest.mark.parametrize("quirks", [(), ("batch",)])
def test_half_an_emoji_and_batches(shop, http, way, quirks):
    if way == "stdio":
        shop.install(shop.stdio(LEGACY, *quirks))
    else:
        shop.install(http(LEGACY, quirks=(way, *quirks)).transport)
    (reply,) = shop.call(("do", {"cut": "a \U0001f355 \\ud83c "}))
    assert reply["value"] == {"text": ["a \U0001f355 \\ud83c \ufffd"]}


def test_mending_changes_only_lone_halves():
    generator = random.Random(7)
    pieces = ["\ud83c", "\udf55", "\\", "u", "d83c", '"', "é", "\n", "["]
    for _ in range(2000):
        text = "".join(generator.choices(pieces, k=generator.randrange(8)))
        expected = {"text": text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")}
        for sent, count in (({"text": text}, 1), ([{"text": text}] * 2, 2)):
            assert list(map(json.loads, messages_in(json.dumps(sent)))) == [expected] * count


def calls_run(server, name):
    return sum(request.get("params", {}).get("name") == name for request in server.served)


@pytest.mark.parametrize("quirks", [(), ("forgets-with-400",)])
def test_an_expired_session_is_renewed_and_each_call_runs_once(shop, http, quirks):
    server = http(LEGACY, quirks=quirks)
    expire = ("do", {"expire": True})
    replies = shop.install(server.transport).call(expire, STOCK, expire, ("write", {}))
    assert [reply["status"] for reply in replies] == ["ok"] * 4
    assert (calls_run(server, "stock"), calls_run(server, "write")) == (1, 1)
    assert len(shop.read("provider_exchanges")) == 4


def test_a_write_whose_session_ends_under_it_is_not_repeated(shop, http):
    server = http(LEGACY)
    write, read = shop.install(server.transport).call(("write", {"expire": True, "status": 404}), STOCK)
    assert (write["mutation_state"], write["details"]) == ("indeterminate", "mcp_session_expired")
    assert calls_run(server, "write") == 1 and read["status"] == "ok"


def test_parallel_calls_share_one_renewal(shop, http):
    server = http(LEGACY)
    program = "(tool/shop.do {:expire true}) (pmap #(:status (tool/shop.write {:n %})) (range 6))"
    assert shop.install(server.transport).run(program).json["value"] == ["ok"] * 6
    assert sum(request["method"] == "initialize" for request in server.served) == 2


def test_the_sdks_server_forgets_a_session(shop):
    import httpx2
    from mcp_oauth_server import serving
    from mcp_sdk_server import server

    from ptclisp.kernel import Application, Kernel, McpServer

    app = server.streamable_http_app()
    sessions = set()

    async def watched(scope, receive, send):
        sessions.update(value for name, value in scope.get("headers", ()) if name == b"mcp-session-id")
        await app(scope, receive, send)

    with serving(lambda url: watched) as url, McpServer(f"{url}/mcp", protocol="legacy") as remote:
        kernel = Kernel(Application(), capabilities=remote)
        (first,) = sessions
        httpx2.delete(f"{url}/mcp", headers={b"mcp-session-id": first}, trust_env=False).raise_for_status()
        with kernel.session() as session:
            assert session.evaluate('(:units (:value (tool/stock {:sku "A-1"})))').value == 7
    assert len(sessions) == 2


def test_recorded_stdio_calls_run_side_by_side(shop):
    shop.install(ceilings={"timeout_ms": 20_000})
    done = shop.run('(pmap #(:status (tool/shop.do {:meet true :stderr (str "from " % "\\n")})) [1 2])')
    assert done.json["value"] == ["ok", "ok"]
    kept = "".join(item.get("stderr", "") for item in shop.read("provider_exchanges"))
    assert sorted(kept.splitlines()) == ["from 1", "from 2"]


@pytest.mark.parametrize("times", [10, 200_000])
def test_the_end_of_stderr_is_kept(shop, times):
    shop.install(shop.stdio(stderr_bytes=20))
    noise = {"stderr": "chatter\n", "times": times, "last": "out of cheese\n"}
    shop.call(("do", noise), ("do", {**noise, "exit": 1}))
    (item,) = shop.read("provider_exchanges")
    assert (item["stderr"], item["stderr_truncated"]) == ("atter\nout of cheese\n", True)
    assert "out of cheese" in shop.finished.err


@pytest.mark.parametrize("times", [3, 100_000])
def test_no_cut_of_stderr_shows_part_of_a_secret(shop, times):
    transport = shop.stdio(stderr_bytes=25, env={"TOKEN": {"binding": "key"}})
    shop.install(transport, host={"credentials": {"key": {"literal": "Z" * 40 + "Q"}}})
    shop.call(("leak", {"stderr": "SECRET ", "times": times}))
    (item,) = shop.read("provider_exchanges")
    assert item["stderr_truncated"] and "Q" not in item["stderr"]
