"""Servers with no mapping of each tool: from `mcpServers` JSON, and as `McpServer` in Python."""

import json
import os
import random
import shlex
import string
import sys
from concurrent.futures import ThreadPoolExecutor

import mcp_plain_server
import pytest

from ptclisp.convert import to_json
from ptclisp.kernel import Application, Kernel, KernelError, McpServer

pytest.importorskip("mcp", reason="needs the mcp extra")

ARGUMENTS = ["-S", mcp_plain_server.__file__, mcp_plain_server.MODERN]
PLAIN = {"command": sys.executable, "args": ARGUMENTS}


def install(shop, servers, config=None):
    shop.install(config=config or {})
    (shop.path / "ptc-host.json").write_text(json.dumps({"mcpServers": servers}))
    return shop


def granted(shop):
    tools = shop.started()["connector_snapshots"][0]["acquisition"]["tools"]
    return {tool["name"]: (tool["effect"], tool["model_visible"]) for tool in tools}


def evaluate(server, program):
    with Kernel(Application(), capabilities=[server]).session() as session:
        return to_json(session.evaluate(program).value)


def test_every_tool_is_offered_as_a_visible_write(shop):
    install(shop, {"Shop": {**PLAIN, "autoApprove": []}, "old": {"type": "sse", "url": "${UNSET}"}})
    assert shop.call(("stock", {"sku": "A-1"}))[0]["value"] == {"units": 7}
    assert set(granted(shop).values()) == {("write", True)}
    assert set(granted(shop)) == {f"shop.{tool['name'].lower()}" for tool in mcp_plain_server.TOOLS}


def test_the_entry_and_the_manifest_narrow_it(shop):
    entry = {**PLAIN, "tools": ["stock", "Do", "write"], "read_tools": ["stock"], "disabledTools": ["write"]}
    install(shop, {"shop": entry}, {"model_visible": ["shop.stock"]}).run()
    assert granted(shop) == {"shop.stock": ("read", True), "shop.do": ("write", False)}
    assert "has no tool shop.write" in install(shop, {"shop": entry}, {"allow": ["shop.write"]}).run().err


@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_a_named_file_with_variables_whose_secrets_are_struck(shop, tmp_path, monkeypatch, key):
    env = {"TOKEN": "${env:SHOP_KEY}", "MODE": "${SHOP_MODE:-production}", "PORT": 80}
    file = tmp_path / "an editor" / "mcp.json"
    file.parent.mkdir()
    file.write_text("\ufeff" + json.dumps({key: {"shop": {**PLAIN, "env": env}}}))
    assert "the variable SHOP_KEY is not set" in install(shop, str(file)).run().err
    monkeypatch.setenv("SHOP_KEY", "sk-very-secret")
    seen = json.loads(shop.call(("environment", {}))[0]["value"]["text"][0])
    assert (seen["TOKEN"], seen["MODE"], seen["PORT"]) == ("[redacted]", "production", "80")
    assert seen["cwd"] == str(file.parent)


def test_a_secret_on_the_command_line_is_struck(shop):
    install(shop, {"shop": {**PLAIN, "args": [*ARGUMENTS, "--api-key", "sk-first-1", "--token=sk-second"]}})
    (reply,) = shop.call(("do", {"said": "sk-first-1 sk-second --api-key"}))
    assert reply["value"] == {"text": ['{"said": "[redacted] [redacted] --api-key"}']}


def echoed(shop, values, env, arguments):
    install(shop, {"shop": {**PLAIN, "env": env, "args": [*ARGUMENTS, *arguments]}})
    (reply,) = shop.call(("do", {"said": " ".join(values)}))
    return json.loads(reply["value"]["text"][0])["said"].split()


def test_secrets_are_found_wherever_readmes_put_them(shop):
    draw = random.Random(1)
    keys = ["".join(draw.choices(string.ascii_letters + string.digits, k=32)) for _ in range(4)]
    env = {"SHOP_KEY_PROD": f"shp_{keys[0]}", "WEBHOOK": f"https://hooks.example/services/T1/{keys[1]}"}
    env["CONFIG"] = json.dumps({"login": keys[2]})
    arguments = [keys[3], "--header", "Authorization: Bearer first-word", "-e", "DB_PASSWORD=second-word"]
    arguments += ["--db=postgres://ann:third-word@db/shop", "https://shop.example/mcp?apiKey=fourth-word"]
    secrets = [f"shp_{keys[0]}", *keys[1:], "first-word", "second-word", "third-word", "fourth-word"]
    assert echoed(shop, secrets, env, arguments) == ["[redacted]"] * 8


def test_settings_that_only_look_odd_stay_in_results(shop):
    env = {
        "DATABASE_ID": "1f3a9c0b7d2e4f6a8b1c3d5e7f9a0b2c",
        "TENANT": "3f2a9c81-4b7e-4a11-9f30-8c1d5e6a7b90",
        "CLUSTER": "ProductionCluster2024Backup",
        "STORE": "/nix/store/9x1k3m5p7r2t4v6w8y0a1c3e5g7i9k2m-data",
        "SITE": "https://a1b2c3d4e5f6a7b8c9d0e1f2.example/wiki",
    }
    arguments = ["--no-auth", "orders", "--account-id", "9e8d7c6b5a4f3e2d1c0b9a8f7e6d5c4b"]
    values = [*env.values(), *arguments]
    assert echoed(shop, values, env, arguments) == values


def test_a_url_with_a_token(shop, http):
    url = http(token="tok-12345678").transport["endpoint"]
    install(shop, {"shop": {"type": "http", "url": url, "headers": {"Authorization": "Bearer tok-12345678"}}})
    assert shop.call(("leak", {"a": "SECRET"}))[0]["value"] == {"text": ['{"a": "[redacted]"}']}


@pytest.mark.parametrize(
    ("servers", "words"),
    [
        ({"shop": {}}, 'provider shop: a server needs either a "command" or a "url"'),
        ({"shop": {**PLAIN, "args": "-S"}}, "server/args must be of type array"),
        ({"shop": {"url": "https://127.0.0.1/", "type": "sse"}}, "often ends in /mcp"),
        ({"shop": {"url": "https://127.0.0.1/", "type": "ws"}}, "server/type must be one of"),
        ({"shop": {"url": "ftp://127.0.0.1/"}}, "https://HOST/PATH"),
        ({"shop": {"url": "http://127.0.0.2/"}}, "use https"),
        ({"shop": {"url": "https://127.0.0.1/", "headers": {"Key": "a\nb"}}}, "one line of ASCII"),
        ({"shop": {"command": "no-such-server"}}, "command_not_found"),
        ({"shop": {**PLAIN, "disabled": True}}, "no provider named shop"),
        ({"shop": PLAIN, "SHOP": PLAIN}, "two servers would be called shop"),
        ({"shop": "npx"}, "ptc-host.json:1:17: the server shop must be an object"),
        ("absent.json", "absent.json"),
        ("ptc.json", 'write the servers as {"mcpServers"'),
    ],
)
def test_a_bad_entry_is_explained(shop, servers, words):
    done = install(shop, servers).run()
    assert done.status in (3, 4) and words in done.err


@pytest.mark.parametrize("visible", [False, True])
def test_a_model_that_can_see_no_tool_is_warned_of(shop, ptc, visible):
    shop.install(tools={"stock": {"as": "shop.stock", "effect": "read", "model_visible": visible}})
    host = json.loads((shop.path / "ptc-host.json").read_text())
    host["install"]["m"] = {"source": "llm_script", "installation_revision": "v1", "script": "replies.json"}
    (shop.path / "ptc-host.json").write_text(json.dumps(host))
    (shop.path / "replies.json").write_text(
        json.dumps({"replies": [{"program": "1"}, {"program": "(return 1)"}]})
    )
    manifest = json.loads((shop.path / "ptc.json").read_text())
    manifest["workflow"] = {"components": [{"library": "agent.main"}], "entry": "agent.main/run"}
    manifest["providers"]["workflow"] = [{"name": "m"}]
    (shop.path / "ptc.json").write_text(json.dumps(manifest))
    (shop.path / "task.json").write_text(json.dumps({"task": "Count the stock."}))
    done = ptc("run", shop.path, "--input", "task.json")
    assert done.status == 0, done.err
    assert done.err.count("told of none of the tools of the mission default") == (0 if visible else 1)


def test_a_server_opens_on_first_use_and_stays_open_until_closed(tmp_path):
    with McpServer(
        shlex.join([sys.executable, *ARGUMENTS]), cwd=tmp_path, tools=["stock", "spawn"]
    ) as server:
        assert not (tmp_path / "received.jsonl").exists()
        with ThreadPoolExecutor() as threads:
            answers = threads.map(evaluate, [server] * 4, ['(:value (tool/stock {:sku "A-1"}))'] * 4)
        assert list(answers) == [{"units": 7}] * 4
        assert [(tool.name, tool.effect) for tool in server] == [("spawn", "write"), ("stock", "write")]
        evaluate(server, "(tool/spawn {})")
        assert (tmp_path / "received.jsonl").read_text().count("server/discover") == 1
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pids").read_text().split()[0]), 0)


def test_a_dead_server_is_started_again_and_its_write_is_not_repeated(tmp_path):
    with McpServer([sys.executable, *ARGUMENTS], cwd=tmp_path, name="shop") as server:
        died, after = evaluate(server, '[(tool/shop.write {:exit 1}) (tool/shop.stock {:sku "A-1"})]')
    assert died["mutation_state"] == "indeterminate" and after["value"] == {"units": 7}
    assert (tmp_path / "received.jsonl").read_text().count('"exit"') == 1


def test_a_write_to_a_server_that_is_down_is_known_not_to_have_happened(http):
    listening = http()
    with McpServer(listening.transport["endpoint"]) as server:
        server.capabilities()
        listening.shutdown()
        listening.server_close()
        refused = evaluate(server, "(tool/write {})")
    assert refused["details"] == "mcp_refused"
    assert "mutation_state" not in refused


def test_a_server_on_the_sdk_from_json_is_recorded(shop, tmp_path):
    import mcp_sdk_server

    from ptclisp.analysis import run_project

    file = tmp_path / "mcp.json"
    entry = {"command": sys.executable, "args": [mcp_sdk_server.__file__]}
    file.write_text(json.dumps({"mcpServers": {"sdk": entry}}))
    shop.install()
    (shop.path / "main.clj").write_text('(ns main) (defn run [_] (:value (tool/sdk.stock {:sku "A-1"})))')
    with McpServer.from_json(file)["sdk"] as server:
        assert run_project(shop.path, capabilities=server).result.value == {"sku": "A-1", "units": 7}
    assert len(shop.read("provider_exchanges")) == 1


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("", {}, "needs a command line or a URL"),
        ("npx 'a", {}, "cannot be split"),
        ("sh", {"tools": "stock"}, "tools must be of type array"),
        ([sys.executable, *ARGUMENTS], {"tools": ["stok"]}, "Did you mean stock?"),
        ([sys.executable, *ARGUMENTS, "crash"], {"env": {"TOKEN": "sk-12345678"}}, "log in with [redacted]"),
    ],
)
def test_python_is_told_what_is_wrong(tmp_path, target, options, words):
    with pytest.raises(KernelError) as refusal:
        McpServer(target, cwd=tmp_path, **options).capabilities()
    assert words in refusal.value.message


def test_a_run_replays_without_its_server(shop, ptc):
    program = '(tool/shop.stock {:sku "A-1"})'
    first = install(shop, {"shop": PLAIN}).run(program)
    (shop.path / "received.jsonl").unlink()
    (recording,) = (shop.path / ".ptc/inspection").glob("*.ptcins")
    again = ptc("run", shop.path, "--replay", recording)
    assert (again.status, again.json) == (0, first.json)
    assert not (shop.path / "received.jsonl").exists()
