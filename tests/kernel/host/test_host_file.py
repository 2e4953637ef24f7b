"""Loading ptc-host.json, selecting from it, and the schemas that describe the files."""

import json
from pathlib import Path

import pytest

import ptclisp.examples
from ptclisp.analysis.published import TITLES, published_schema
from ptclisp.kernel import Kernel, load_manifest
from ptclisp.kernel.schemas import Schema

KEY = {"credentials": {"key": {"literal": "not-a-real-key"}}}
BEARER = {"scheme": "bearer", "binding": "key"}
READ, WRITE = {"as": "shop.read", "effect": "read"}, {"as": "shop.write", "effect": "write"}


def remote(endpoint="https://127.0.0.1/mcp", **more):
    return {"transport": {"type": "streamable_http", "endpoint": endpoint, **more}, "host": KEY}


def plain(endpoint, **more):
    return remote(endpoint, allow_insecure_loopback=True, **more)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"celings": {}}, "host_schema_invalid", "Did you mean ceilings?"),
        ({"source": "mpc"}, "host_schema_invalid", "/install/shop/source must be one of"),
        ({"ceilings": {"timeout_ms": 0}}, "host_schema_invalid", "/ceilings/timeout_ms must be at least 1"),
        ({"transport": {"type": "stdio"}}, "host_schema_invalid", 'needs the key "command"'),
        ({"tools": {"a": {"as": "shop.a"}}}, "host_schema_invalid", 'needs the key "effect"'),
        ({"host": {"limits": {"run_duration_ms": 0}}}, "installed_limit_invalid", "at least 1"),
        ({"host": {"credentials": {"key": {"env": "not-a-real-key"}}}}, "host_schema_invalid", "pattern"),
        ({"host": {"credentials": {"key": {"file": "../key"}}}}, "host_invalid", "no `..`"),
        ({"host": {"runtime": {"stdio_lancher": "/x"}}}, "host_schema_invalid", "stdio_launcher?"),
        ({"tools": {"a": READ, "b": READ}}, "host_invalid", "two tools are named shop.read"),
        ({"tools": {"a": {**WRITE, "inspection_capture": "digest_results"}}}, "host_invalid", "only a read"),
        ({"snapshot_identity": {"tool": "write", "field": "x"}}, "host_invalid", "read tool"),
        (remote(auth=[{**BEARER, "binding": "kye"}]), "host_invalid", "does not declare"),
        (remote(auth=[BEARER, BEARER]), "host_invalid", "two entries"),
        (remote(auth=[{**BEARER, "scheme": "api_key", "header": "Mcp-Name"}]), "host_invalid", "protocol"),
        (remote(oauth={}, auth=[BEARER]), "host_invalid", '"oauth" or "auth", not both'),
        (remote(oauth={"client": {"client_id": "a"}}), "host_invalid", 'and its "issuer"'),
        (
            remote(oauth={"default_scopes": ["a"], "scope_ceiling": []}),
            "host_invalid",
            "not in scope_ceiling",
        ),
        (remote("127.0.0.1/mcp"), "installation_endpoint_invalid", "https://HOST/PATH"),
        (remote("https://[::1/"), "installation_endpoint_invalid", "not a URL"),
        (remote("https://ann:not-a-real-key@127.0.0.1/"), "installation_endpoint_invalid", "no user"),
        (remote("http://127.0.0.1/"), "installation_endpoint_insecure_loopback_required", "use https"),
        (plain("https://127.0.0.1/"), "installation_endpoint_insecure_loopback_forbidden", "Remove it"),
        (plain("http://localhost/"), "installation_endpoint_literal_loopback_required", "127.0.0.1"),
        (plain("http://[::1]/", auth=[BEARER]), "installation_endpoint_credentials_require_https", "https"),
    ],
)
def test_a_bad_host_file_is_refused_at_its_line(shop, ptc, change, code, words):
    done = ptc("validate", shop.install(**change).path)
    assert done.status == 3 and f"host/{code}: {shop.path}/ptc-host.json:" in done.err
    assert words in done.err and "not-a-real-key" not in done.err


def test_a_missing_file_or_host_block(shop, ptc):
    shop.install()
    assert "host/host_unavailable" in ptc("validate", shop.path, "--host-config", "absent.json").err
    assert "Give --host-config" in ptc("validate", shop.path / "ptc.json").err


def test_authorizing_is_refused_with_the_way_on(shop):
    done = shop.install().run("1", "--authorize-mcp", "shop")
    assert done.status == 4 and "shop does not use OAuth" in done.err


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({}, "config.allow must list"),
        ({"allow": []}, "at least 1 items"),
        ({"allow": ["shop.reed"]}, "Did you mean shop.read?"),
        ({"allow": ["shop.read"], "model_visible": ["shop.write"]}, "does not grant"),
        ({"allow": ["shop.read"], "timeout_ms": 600_001}, "ceilings.timeout_ms of 600000"),
        ({"allow": ["shop.read"], "command": "sh"}, "unknown key"),
    ],
)
def test_a_manifest_can_only_narrow(shop, ptc, config, words):
    done = ptc("validate", shop.install(tools={"r": READ, "w": WRITE}, config=config).path)
    assert done.status == 3 and "selection_invalid" in done.err and words in done.err


def test_ceilings_bound_the_manifest_and_lower_its_defaults(write_project, ptc, tmp_path):
    def run(ceiling, **limits):
        host = {"install": {}, "limits": {"terminal_result_bytes": ceiling}}
        (tmp_path / "host.json").write_bytes(b"\xef\xbb\xbf" + json.dumps(host).encode() + b"\r\n")
        return ptc("run", write_project('"twelve chars"', limits=limits), "--host-config", "host.json")

    assert "terminal_result_bytes (10)" in run(10).err
    assert "installed_limit_exceeded" in run(100, terminal_result_bytes=101).err
    assert run(20_000_000, terminal_result_bytes=20_000_000).json == "twelve chars"


def test_the_config_digest_follows_the_installation_and_not_its_secret_or_layout(shop):
    def digest(secret="one", **settings):
        host = {"credentials": {"key": {"literal": secret}}}
        assert (
            shop.install(shop.stdio(env={"TOKEN": {"binding": "key"}}), host=host, **settings).run().status
            == 0
        )
        return shop.started()["installation_config_digests"]["shop"]

    first = digest(ceilings={"timeout_ms": 9000, "max_result_bytes": 99})
    assert first == digest("two", ceilings={"max_result_bytes": 99, "timeout_ms": 9000}) != digest()


def test_validate_gives_the_digest_whatever_the_order_of_data_classes(shop, ptc):
    classes = ["private_inspection", "normal"]
    assert shop.install(accepts_data=classes).run().status == 0
    validated = ptc("validate", shop.install(accepts_data=classes[::-1]).path).json
    assert validated["installation_config_digests"] == shop.started()["installation_config_digests"]


def test_a_snapshot_takes_the_top_of_its_range(write_project, ptc, tmp_path):
    history = {"source": "ptc_trace_snapshot", "installation_revision": "v1", "directory": "."}
    history["ceilings"] = {"max_result_bytes": 1_048_576, "max_source_bytes": 8_000_000}
    (tmp_path / "host.json").write_text(json.dumps({"install": {"history": history}}))
    project = write_project("1", providers={"mission": [{"name": "history"}]})
    assert ptc("run", project, "--host-config", "host.json").json == 1


def test_a_manifests_ids_name_a_run_that_its_caller_does_not(write_project, ptc):
    project = write_project("1", events={"run_id": "nightly", "trace_id": "night-7"})
    kernel = Kernel(load_manifest(project / "ptc.json"))
    named = [(result.run_id, result.trace_id) for result in (kernel.run(), kernel.run(run_id="mine"))]
    assert named == [("nightly", "night-7"), ("mine", "mine")]
    assert [
        ptc(*command).status for command in (("run", project), ("run", project), ("verify", "app/.ptc"))
    ] == [0] * 3


def test_private_input_reaches_only_a_server_that_accepts_it(shop, ptc, tmp_path):
    (tmp_path / "private.json").write_text(
        json.dumps({"program": '(tool/shop.do {"stderr" "hush" "exit" 1})'})
    )
    options = ("--private-input", "private.json", "--private-output", "out.json")
    assert "data_policy_denied" in ptc("run", shop.install().path, *options).err
    assert not (shop.path / "received.jsonl").exists()
    done = ptc("run", shop.install(accepts_data=["normal", "private_inspection"]).path, *options)
    assert done.json == {"artifact_class": "private", "status": "ok"} and "hush" not in done.err
    assert [file.suffixes for file in (shop.path / ".ptc/traces").iterdir()] == [[".private", ".jsonl"]]


def test_the_input_contract_is_checked_before_any_credential_or_server(shop):
    manifest = {"contracts": {"input_schema": {"path": "in.json"}}}
    host = {"credentials": {"key": {"file": "absent"}}}
    shop.install(shop.stdio(env={"TOKEN": {"binding": "key"}}), manifest=manifest, host=host)
    (shop.path / "in.json").write_text('{"type": "object"}')
    assert "application/input_contract_failed" in shop.run().err


@pytest.mark.parametrize("name", TITLES)
def test_a_command_prints_each_schema(ptc, name):
    assert ptc("docs", f"schema-{name}").json == json.loads(json.dumps(published_schema(name)))


def test_the_published_schemas_describe_real_files(shop):
    schemas = {name: Schema(published_schema(name)) for name in TITLES}
    assert shop.install().run().status == 0
    assert shop.install({"type": "stdio", "command": "absent"}).run().status == 4
    patterns = {"project": "ptc-project.json", "manifest": "ptc.json", "host": "ptc-host.json"}
    for name, pattern in {**patterns, "envelope": "envelopes/*.json"}.items():
        files = [*shop.path.rglob(pattern), *Path(ptclisp.examples.__file__).parent.rglob(pattern)]
        assert files and schemas[name].faults({"stray": 1})
        for file in files:
            assert not schemas[name].faults(json.loads(file.read_text())), file
    assert schemas["host"].faults({"install": {"a": {"source": "mcp", "installation_revision": "v1"}}})


@pytest.mark.filterwarnings("default")
def test_a_launcher_is_not_ignored_in_silence(shop, ptc):
    done = ptc("validate", shop.install(host={"runtime": {"stdio_launcher": "/opt/launcher"}}).path)
    assert done.status == 0 and "runtime.stdio_launcher is not used" in done.err
