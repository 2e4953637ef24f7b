import base64
import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from google.protobuf.json_format import ParseDict
from google.rpc import status_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as protocol
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as conventions

from ptclisp.analysis import open_traces, send_otlp, write_otlp
from ptclisp.analysis.export import collector as client
from ptclisp.analysis.export import otlp

SAMPLES = Path(__file__).with_name("samples")
USAGE_NAMES = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read.input_tokens",
    "cache_creation": "cache_write.input_tokens",
}


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in (
        "SERVICE_NAME",
        "RESOURCE_ATTRIBUTES",
        "EXPORTER_OTLP_HEADERS",
        "EXPORTER_OTLP_TRACES_HEADERS",
    ):
        monkeypatch.delenv(f"OTEL_{name}", raising=False)


def spans_of(*requests):
    groups = [group for request in requests for group in request.resource_spans]
    return [span for group in groups for scope in group.scope_spans for span in scope.spans]


def parse(data):
    return spans_of(protocol.ExportTraceServiceRequest.FromString(data))


def parse_json(text):
    def base64_ids(fields):
        ids = fields.keys() & {"traceId", "spanId", "parentSpanId"}
        return fields | {key: base64.b64encode(bytes.fromhex(fields[key])).decode() for key in ids}

    lines = [json.loads(line, object_hook=base64_ids) for line in text.splitlines()]
    return spans_of(*(ParseDict(line, protocol.ExportTraceServiceRequest()) for line in lines))


def attributes(holder):
    def plain(value):
        found = getattr(value, value.WhichOneof("value"))
        return list(map(plain, found.values)) if value.HasField("array_value") else found

    return {each.key: plain(each.value) for each in holder.attributes}


def tree(spans, parent=b""):
    return [(span.name, *tree(spans, span.span_id)) for span in spans if span.parent_span_id == parent]


@pytest.fixture
def exported(tmp_path):
    def export(evidence):
        write_otlp(evidence, tmp_path / "spans.pb")
        return parse((tmp_path / "spans.pb").read_bytes())

    return export


@pytest.fixture
def collector(monkeypatch):
    """A collector on loopback. It gives its `replies` in turn, and then accepts."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
            server.bodies.append(body)
            server.requests.append((self.path, self.headers, parse(body)))
            status, headers, reply = server.replies.pop(0) if server.replies else (200, {}, b"")
            if status:
                self.send_response(status)
                for header in {"Content-Length": len(reply), **headers}.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply)

        def log_message(self, *_):
            pass

    monkeypatch.setattr(client, "_RETRY", client._RETRY.new(backoff_factor=0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.bodies = []
        server.replies = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_samples_are_what_an_export_gives(tmp_path):
    for name in ("spans.jsonl", "spans.pb"):
        write_otlp(open_traces(SAMPLES / "traces"), tmp_path / name)
    assert (tmp_path / "spans.jsonl").read_bytes() == (SAMPLES / "spans.jsonl").read_bytes()
    assert parse((tmp_path / "spans.pb").read_bytes()) == parse((SAMPLES / "spans.pb").read_bytes())


def test_spans_nest_as_the_run_did(store, exported):
    story = store.story().begin()
    story.call("kernel-check-source", {}, {"status": "ok"})
    inner = {
        "evaluation_id": "m",
        "environment": "mission",
        "mission_name": "shop",
        "parent_evaluation_id": "w",
    }
    story.event("evaluation-started", **inner)
    story.call("stock", {}, {"status": "error"}, mission="shop", kind="timeout", reason="provider_timeout")
    story.event("limit-exceeded", environment="mission", mission_name="shop", limit_value=3)
    story.event("evaluation-stopped", **inner, status="returned")
    story.call("llm-request", {}, None)
    spans = exported(store.save(story.fail()).public())
    inside = ("kernel-check-source",), ("evaluate shop", ("execute_tool stock",)), ("chat",)
    assert tree(spans) == [("invoke_workflow", ("evaluate workflow", *inside))]
    root, _, route, mission, tool, unanswered = spans
    failed = {span.name: attributes(span)["error.type"] for span in spans if span.status.code}
    assert failed == {root.name: "type_error", "evaluate workflow": "error", tool.name: "provider_timeout"}
    assert tool.status.code == Status.STATUS_CODE_ERROR
    assert (tool.start_time_unix_nano, tool.end_time_unix_nano) == (1788256800005000000, 1788256800006000000)
    assert (attributes(tool)["gen_ai.tool.name"], "gen_ai.operation.name" in attributes(route)) == (
        "stock",
        False,
    )
    assert [(each.name, attributes(each)["ptc.limit_value"]) for each in mission.events] == [
        ("limit-exceeded", 3)
    ]
    assert attributes(unanswered)["ptc.status"] == "open"
    assert unanswered.end_time_unix_nano == root.end_time_unix_nano


def test_model_calls_follow_the_conventions_and_sum_to_the_counters(store, random_story, exported):
    evidence = store.save(*map(random_story, range(60))).public()
    spans = exported(evidence)
    for row in evidence.counters()["llm_usage_by_model"]:
        model = row["resolved_model"].removeprefix("mistral:")
        calls = [span for span in spans if span.name == f"chat {model}"]
        assert {span.kind for span in calls} == {Span.SPAN_KIND_CLIENT}
        keys = ("gen_ai.operation.name", "gen_ai.provider.name", "gen_ai.request.model")
        assert {tuple(map(attributes(span).get, keys)) for span in calls} == {("chat", "mistral_ai", model)}
        for key, name in USAGE_NAMES.items():
            total = sum(attributes(span).get(f"gen_ai.usage.{name}", 0) for span in calls)
            assert total == row["usage"].get(key, 0)
    assert len(evidence.counters()["llm_usage_by_model"]) == 4


def test_each_name_is_one_that_the_conventions_publish(store, random_story, exported):
    published = {value for name, value in vars(conventions).items() if name.startswith("GEN_AI_")}
    # The conventions renamed this one after they left that package. opentelemetry-util-genai has it.
    published.remove("gen_ai.usage.cache_creation.input_tokens")
    published.add("gen_ai.usage.cache_write.input_tokens")
    operations = {each.value for each in conventions.GenAiOperationNameValues}
    providers = {each.value for each in conventions.GenAiProviderNameValues}
    spans = exported(store.save(store.rich(99), *map(random_story, range(20))).public())
    said = [attributes(span) for span in spans]
    assert {key for each in said for key in each if not key.startswith("ptc.")} - published == {"error.type"}
    assert {each.get("gen_ai.operation.name") for each in said} - operations == {None}
    assert {each.get("gen_ai.provider.name") for each in said} - providers == {None}


def test_both_encodings_hold_the_same_sound_trees(
    store, random_story, odd_story, exported, tmp_path, monkeypatch
):
    monkeypatch.setattr(otlp, "_BATCH", 7)
    evidence = store.save(odd_story, *map(random_story, range(30))).public()
    spans = exported(evidence)
    assert write_otlp(evidence, tmp_path / "spans.jsonl") == (31, len(spans))
    assert parse_json((tmp_path / "spans.jsonl").read_text("utf-8")) == spans
    by_id = {span.span_id: span for span in spans}
    assert (len(by_id), len({span.trace_id for span in spans}), len(tree(spans))) == (len(spans), 31, 31)
    for span in spans:
        assert (len(span.trace_id), len(span.span_id)) == (16, 8)
        assert span.start_time_unix_nano <= span.end_time_unix_nano
        assert by_id[span.parent_span_id or span.span_id].trace_id == span.trace_id


def test_private_evidence_is_never_exported(store, exported):
    with store.save(store.rich(1)).save(store.rich(2), private=True).private() as evidence:
        everything = str(exported(evidence))
    assert [word in everything for word in (store.ref(1), store.ref(2), "be brief", "sku")] == [1, 0, 0, 0]


def test_an_interrupted_export_leaves_no_file(store, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_otlp(store.save(store.rich()).public(), tmp_path / "spans.pb", progress=interrupt)
    assert not (tmp_path / "spans.pb").exists()


def test_sending_batches_and_retries(store, collector, exported, ptc, monkeypatch):
    monkeypatch.setattr(otlp, "_BATCH", 5)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20a=b, x-team = blue,")
    collector.replies += [(503, {"Retry-After": "0"}, b""), (200, {}, b"{}")]
    spans = exported(store.save(store.rich()).public())
    done = ptc("export", "--traces", store.traces, "--format", "otlp", "--endpoint", collector.url)
    assert done == (0, "Sent 8 spans of 1 run.\n", "")
    assert [sent for *_, sent in collector.requests] == [spans[:5], spans[:5], spans[5:]]
    path, headers, _ = collector.requests[-1]
    assert (path, headers["Content-Type"]) == ("/v1/traces", "application/x-protobuf")
    assert (headers["Authorization"], headers["X-Team"]) == ("Bearer a=b", "blue")


REJECTION = protocol.ExportTraceServiceResponse(partial_success={"rejected_spans": 3, "error_message": "old"})
PROTOBUF = {"Content-Type": "application/x-protobuf"}
JSON = {"Content-Type": "application/json; charset=utf-8"}
FAILURE = status_pb2.Status(code=3, message="trace too large")


@pytest.mark.parametrize(
    ("reply", "requests", "words"),
    [
        ((401, {}, b""), 1, "HTTP 401. It had accepted 0 spans. Give its credentials"),
        ((400, PROTOBUF, FAILURE.SerializeToString()), 1, "HTTP 400 (trace too large). It had"),
        ((503, PROTOBUF, FAILURE.SerializeToString()), 4, "HTTP 503 (trace too large). It had"),
        ((400, PROTOBUF, b"no org id"), 1, "HTTP 400 (no org id). It had"),
        ((403, JSON, b'{"code": 7, "message": "bad key hush"}'), 1, "HTTP 403 (bad key [hidden]). It had"),
        ((402, JSON, b'{"error": "over quota"}'), 1, '({"error": "over quota"})'),
        ((404, {}, b"no such\r\nroute\n"), 1, "HTTP 404 (no such route). It had"),
        ((404, {}, b"a" * 99_999), 1, "(" + "a" * 300 + "...). It had"),
        ((404, {"Content-Type": "text/html"}, b"<p>Not found"), 1, "HTTP 404. It had"),
        (
            (200, JSON, b'{"partialSuccess": {"rejectedSpans": "2", "errorMessage": "old"}}'),
            1,
            "2 of 8 spans (old)",
        ),
        ((307, {"Location": "/elsewhere"}, b""), 1, "HTTP 307"),
        ((503, {}, b""), 4, "HTTP 503. It had accepted 0 spans. Try later"),
        ((None, {}, b""), 4, "did not answer"),
        ((200, {"Content-Type": "text/html"}, b"<p>Sign in"), 1, "a web page"),
        ((200, {}, REJECTION.SerializeToString()), 1, "rejected 3 of 8 spans (old). It had accepted 5 spans"),
    ],
)
def test_a_failed_send_says_why_and_keeps_secrets(store, collector, ptc, reply, requests, words):
    collector.replies += [reply] * 9
    store.save(store.rich())
    url = collector.url + "/otlp?key=hush"
    done = ptc("export", "--traces", store.traces, "--format", "otlp", "--endpoint", url)
    assert (done.status, words in done.err, "hush" in done.err) == (1, True, False), done.err
    assert [path for path, *_ in collector.requests] == ["/otlp?key=hush"] * requests


def test_bad_endpoints_and_headers_send_nothing(store, collector, refused, monkeypatch):
    evidence, host = store.save(store.rich()).public(), collector.url.removeprefix("http://")
    for endpoint in ("", host, f"grpc://{host}", f"http://me:hush@{host}", "http://[", f"{collector.url}999"):
        with refused("invalid_endpoint", "http or https URL"):
            send_otlp(evidence, endpoint)
    for headers in ("hush", "a=b%0D%0Ac", "a b=c"):
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS", headers)
        with refused("invalid_endpoint", "OTEL_EXPORTER_OTLP_TRACES_HEADERS must be"):
            send_otlp(evidence, collector.url)
    assert collector.requests == []


def test_a_service_name_in_another_encoding_is_still_sent(store, tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "caf\udce9")
    write_otlp(store.save(store.story()).public(), tmp_path / "spans.jsonl")
    assert '"caf\ufffd"' in (tmp_path / "spans.jsonl").read_text("utf-8")


def test_an_explanation_shows_no_credential_and_drives_no_terminal(store, collector, ptc, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20hush-hush")
    collector.replies.append((401, {}, b"\x1b[2Jtoken hush-hush has expired"))
    store.save(store.rich())
    done = ptc("export", "--traces", store.traces, "--format", "otlp", "--endpoint", collector.url)
    assert "token [hidden] has expired" in done.err
    assert "\x1b" not in done.err


@pytest.mark.parametrize("body", [b"", b"[]", b"null", b"7", b"OK", b'{"partialSuccess": 3}', b"\xff"])
def test_a_success_with_any_other_body_is_whole(store, collector, body):
    collector.replies.append((200, JSON, body))
    assert send_otlp(store.save(store.rich()).public(), collector.url).spans == 8


@pytest.mark.parametrize(
    ("service", "pairs", "expected"),
    [
        ("", "", {"service.name": "ptclisp"}),
        ("", "service.name=shop, team = a%2Cb=c ,", {"service.name": "shop", "team": "a,b=c"}),
        ("till", "service.name=shop,city=Malm%C3%B6,x=", {"service.name": "till", "city": "Malmö", "x": ""}),
    ],
)
def test_the_resource_comes_from_the_environment(
    store, collector, tmp_path, monkeypatch, service, pairs, expected
):
    monkeypatch.setenv("OTEL_SERVICE_NAME", service)
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", pairs)
    evidence = store.save(store.rich()).public()
    send_otlp(evidence, collector.url)
    (sent,) = protocol.ExportTraceServiceRequest.FromString(collector.bodies[0]).resource_spans
    assert attributes(sent.resource) == expected
    write_otlp(evidence, tmp_path / "spans.jsonl")
    (written,) = json.loads((tmp_path / "spans.jsonl").read_bytes())["resourceSpans"]
    assert ParseDict(written["resource"], type(sent.resource)()) == sent.resource


@pytest.mark.parametrize("pairs", ["team", "team=a,b", "=a"])
def test_malformed_resource_attributes_export_nothing(
    store, collector, refused, tmp_path, monkeypatch, pairs
):
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", pairs)
    evidence = store.save(store.rich()).public()
    with refused("invalid_environment", "OTEL_RESOURCE_ATTRIBUTES must be"):
        send_otlp(evidence, collector.url)
    with refused("invalid_environment", "OTEL_RESOURCE_ATTRIBUTES must be"):
        write_otlp(evidence, tmp_path / "spans.pb")
    assert collector.requests == []
    assert not (tmp_path / "spans.pb").exists()
