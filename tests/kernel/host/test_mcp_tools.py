"""Calling a server's tools over both transports: values, errors, effects and the private records."""

import json
import os
import sys

import pytest

from ptclisp.kernel.recording.inspection import value_identity

versions = pytest.importorskip("mcp_types.version", reason="needs the mcp extra")

STOCK = {"stock": {"as": "shop.stock", "effect": "read"}}
REFUSED = {"result": {"isError": True, "content": [{"type": "text", "text": "no such article"}]}}
REMOTE = {"error": {"code": -32602, "message": "bad request"}}


def ok(value):
    return {"status": "ok", "value": value}


def outcomes(envelopes):
    return [(each.get("reason"), each.get("details")) for each in envelopes]


@pytest.mark.parametrize("version", versions.KNOWN_PROTOCOL_VERSIONS)
def test_every_protocol_version(shop, transport, version):
    shop.install(transport(version))
    assert shop.call(("stock", {"sku": "A-1"}), ("do", {})) == [ok({"units": 7}), ok({"text": ["{}"]})]
    assert shop.started()["connector_snapshots"][0]["acquisition"]["protocol"] == f"mcp-{version}"
    assert [item["request"]["params"]["name"] for item in shop.read("provider_exchanges")] == ["stock", "Do"]


def check_the_sdk_server(shop):
    found, missing, refused = shop.call(*(("stock", {"sku": sku}) for sku in ("A-1", "Z", 3)))
    assert found == ok({"sku": "A-1", "units": 7})
    assert (missing["reason"], refused["reason"]) == ("domain_error", "invalid_arguments")
    assert len(shop.read("provider_exchanges")) == 2


def test_a_server_on_the_sdk_over_stdio(shop):
    import mcp_sdk_server

    transport = {"type": "stdio", "command": sys.executable, "args": [mcp_sdk_server.__file__]}
    check_the_sdk_server(shop.install(transport, tools=STOCK, ceilings={"timeout_ms": 25_000}))


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
def test_a_server_on_the_sdk_over_http(shop, protocol):
    from mcp_oauth_server import serving
    from mcp_sdk_server import server

    with serving(lambda url: server.streamable_http_app()) as url:
        transport = {"type": "streamable_http", "endpoint": f"{url}/mcp", "allow_insecure_loopback": True}
        check_the_sdk_server(shop.install({**transport, "protocol": protocol}, tools=STOCK))


@pytest.mark.skipif(
    "PTC_TEST_FILESYSTEM_SERVER" not in os.environ,
    reason="set PTC_TEST_FILESYSTEM_SERVER to the executable of @modelcontextprotocol/server-filesystem",
)
def test_the_reference_filesystem_server(shop):
    tools = {
        "read_text_file": {"as": "shop.read", "effect": "read", "error_feedback": "bounded"},
        "write_file": {"as": "shop.write", "effect": "write"},
    }
    transport = {"type": "stdio", "command": os.environ["PTC_TEST_FILESYSTEM_SERVER"], "args": ["files"]}
    shop.install(transport, tools=tools, ceilings={"timeout_ms": 25_000})
    (shop.path / "files").mkdir()
    note = str(shop.path / "files/café.txt")
    _, read, outside = shop.call(
        ("write", {"path": note, "content": "naïve"}),
        ("read", {"path": note}),
        ("read", {"path": str(shop.path / "ptc.json")}),
    )
    assert read == ok({"content": "naïve"})
    assert outside["reason"] == "domain_error" and "Access denied" in outside["details"]
    assert len(shop.read("provider_exchanges")) == 3


def test_arguments_arrive_as_they_were_given(shop, transport):
    arguments = {"none": None, "big": 2**70, "half": 0.5, "é\u2028": ["\n", {"a-b": False}]}
    (reply,) = shop.install(transport()).call(("do", arguments))
    assert json.loads(reply["value"]["text"][0]) == arguments


def test_content_becomes_a_value_or_is_refused(shop, transport):
    note, link = {"uri": "file:///a", "text": "hello"}, {"uri": "file:///b", "name": "b"}
    blocks = [{"type": "text", "text": "a"}, {"type": "resource", "resource": note}]
    replies = shop.install(transport()).call(
        ("do", {"result": {"content": [*blocks, {"type": "resource_link", **link}]}}),
        ("do", {"result": {"content": [], "structuredContent": {"n": 1}}}),
        ("stamped", {"result": {"content": [], "structuredContent": {"at": "2026-01-02T03:04:05"}}}),
        ("do", {"result": {"content": [{"type": "hologram"}]}}),
        ("do", {"result": {"resultType": "input_required", "requestState": "x"}}),
        ("do", {"result": {"content": "text"}}),
        ("typed", {"result": {"content": blocks}}),
        ("typed", {"result": {"content": [], "structuredContent": {"units": "seven"}}}),
        ("do", {"result": "not an object"}),
    )
    assert [reply["value"] for reply in replies[:3]] == [
        {"text": ["a"], "resources": [note, link]},
        {"text": [], "structured": {"n": 1}},
        {"at": "2026-01-02T03:04:05"},
    ]
    assert outcomes(replies[3:]) == [
        ("invalid_result", "mcp_unsupported_content"),
        ("invalid_result", "mcp_unsupported_result"),
        ("invalid_result", "mcp_invalid_result"),
        ("invalid_result", "mcp_structured_content_missing"),
        ("output_schema_mismatch", [{"result": "$.units", "constraint": "type"}]),
        ("invalid_result", "mcp_malformed"),
    ]
    assert len(shop.read("provider_exchanges")) == 8


def test_a_picture_does_not_cost_a_write_its_answer(shop):
    image, blob = {"type": "image", "data": "AA==", "mimeType": "image/png"}, {"uri": "a:b", "blob": "AQ=="}
    content = [{"type": "text", "text": "clicked"}, image, {"type": "resource", "resource": blob}]
    good, bad = shop.install().call(
        ("write", {"result": {"content": content}}), ("do", {"result": {"content": [{"type": "audio"}]}})
    )
    assert good == ok({"text": ["clicked"], "media": [image], "resources": [blob]})
    assert outcomes([bad]) == [("invalid_result", "mcp_invalid_result")]


def test_a_servers_error_text_reaches_the_program_only_if_the_host_allows(shop, transport):
    tools = {
        "Do": {"as": "shop.do", "effect": "read"},
        "write": {"as": "shop.open", "effect": "read", "error_feedback": "bounded"},
    }
    long = {"error": {"code": 1, "message": "é" * 2000}}
    shop.install(transport(), tools=tools)
    replies = shop.call(("do", REFUSED), ("do", REMOTE), ("open", REFUSED), ("open", REMOTE), ("open", long))
    details = ["mcp_domain_error", "mcp_remote_error", "no such article", "bad request", "é" * 512]
    assert outcomes(replies) == [("domain_error", each) for each in details]


def test_a_write_is_indeterminate_unless_the_server_answered(shop, transport):
    shop.install(transport())
    refused, remote, garbled = shop.call(("write", REFUSED), ("write", REMOTE), ("write", {"result": 1}))
    assert "mutation_state" not in refused and "mutation_state" not in remote
    assert (garbled["mutation_state"], garbled["retryable?"]) == ("indeterminate", False)


def test_results_are_bounded(shop, transport):
    shop.install(transport(), ceilings={"max_result_bytes": 1000, "timeout_ms": 25_000})
    large, huge, flood, fits = shop.call(*(("do", {"bytes": n}) for n in (1000, 7_000_000, 17_000_000, 980)))
    assert ["response" in item for item in shop.read("provider_exchanges")] == [True] * 3
    assert fits == ok({"text": ["x" * 980]})
    assert large["kind"] == "result_exceeded" and "max_result_bytes (1000)" in large["details"]
    assert huge == large
    assert outcomes([flood]) == [("invalid_result", "mcp_too_large")]


def test_a_large_reply_is_recorded_whole_and_never_digested_unasked(shop):
    tools = {
        "Do": {"as": "shop.do", "effect": "read"},
        "write": {"as": "shop.write", "effect": "write"},
        "leak": {"as": "shop.digest", "effect": "read", "inspection_capture": "digest_results"},
    }
    shop.install(
        tools=tools,
        ceilings={"max_result_bytes": 3_000_000, "timeout_ms": 25_000},
        manifest={"limits": {"capability_result_bytes": 3_000_000}},
    )
    program = """(mapv #(or (:mutation_state %) (:details %) (:status %))
                       [(tool/shop.do {:bytes 1989000}) (tool/shop.do {:bytes 2000000})
                        (tool/shop.write {:bytes 2000000}) (tool/shop.digest {:bytes 2000000})])"""
    assert shop.run(program).json["value"] == ["ok"] * 4
    assert ["response" in item for item in shop.read("provider_exchanges")] == [True, True, True, False]


def test_arguments_too_deep_to_record_are_refused(shop):
    def nested(depth):
        return {"a": nested(depth - 1)} if depth else 1

    fits, deep = shop.install().call(("do", nested(49)), ("do", nested(50)))
    assert (fits["status"], deep["reason"]) == ("ok", "invalid_arguments")


def test_only_allowed_tools_are_granted_and_visible_ones_listed(shop):
    tools = {"stock": {**STOCK["stock"], "model_visible": True}, "Do": {"as": "shop.do", "effect": "read"}}
    shop.install(tools=tools, config={"allow": ["shop.stock"]})
    assert shop.run("(tool/shop.do {})").json["outcome"] == "evaluation_error"
    assert not [request for request in shop.received() if request["method"] == "tools/call"]
    (snapshot,) = shop.started()["connector_snapshots"]
    assert snapshot["declaration"]["config"] == {
        "allow": ["shop.stock"],
        "model_visible": ["shop.stock"],
        "timeout_ms": 600_000,
        "max_result_bytes": 1_000_000,
    }
    assert [tool["name"] for tool in snapshot["acquisition"]["tools"]] == ["shop.stock"]
    assert sys.executable not in json.dumps(snapshot)


def test_replies_out_of_order_find_their_calls(shop, transport):
    shop.install(transport()).edit("ptc-project.json", lambda project: project.pop("artifacts"))
    done = shop.run('(pmap #(tool/shop.do {"sleep" %}) [0.06 0.03 0])')
    assert [json.loads(reply["value"]["text"][0])["sleep"] for reply in done.json["value"]] == [0.06, 0.03, 0]


def test_digest_results_keeps_identities_of_results_and_errors_whole(shop):
    shop.install(tools={"Do": {"as": "shop.do", "effect": "read", "inspection_capture": "digest_results"}})
    reply, _ = shop.call(("do", {"bytes": 5}), ("do", REFUSED))
    digested, whole = shop.read("provider_exchanges")
    result = {"resultType": "complete", "content": [{"type": "text", "text": "xxxxx"}]}
    body = {"jsonrpc": "2.0", "id": digested["request_id"], "result": result}
    assert digested["response_identity"] == value_identity(body) and "response" not in digested
    assert whole["response"]["result"]["isError"] is True
    calls = [call for call in shop.read("capability_calls") if call["name"] == "shop.do"]
    assert calls[0]["result_identity"] == value_identity(reply)
    assert calls[1]["result"]["reason"] == "domain_error"


def test_snapshot_identity_is_published_or_refused(shop):
    shop.install(snapshot_identity={"tool": "fingerprint", "field": "hash"}).run()
    assert shop.started()["connector_snapshots"][0]["content_snapshot_hash"] == "sha256:" + "ab" * 32
    done = shop.install(snapshot_identity={"tool": "fingerprint", "field": "other"}).run()
    assert done.status == 4 and "no sha256: digest in the field other" in done.err


def test_a_session_keeps_one_server_for_all_its_forms(shop, ptc):
    forms = ["-e", '(tool/shop.stock {:sku "A-1"})', "-e", '(:value (tool/shop.stock {:sku "B"}))']
    forms += ["-e", '(tool/shop.do {:stderr "out of cheese" :exit 1})']
    host = shop.install().path / "ptc-host.json"
    done = ptc("repl", "-m", shop.path / "ptc.json", "--host-config", host, "--mission", "default", *forms)
    assert done.status == 0 and '{"units" 0}' in done.out and "out of cheese" in done.err
    assert [request["method"] for request in shop.received()].count("server/discover") == 1
