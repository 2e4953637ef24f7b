"""Admission of sealed artifacts: the seal, each record, their order, the trace, and later change."""

import gc
import os
import random
import resource
import time
import tracemalloc

import pytest

from ptclisp.analysis import PROFILE, EvidenceError
from ptclisp.analysis.queries.collections import COLLECTIONS
from ptclisp.analysis.store.files import Directory
from ptclisp.analysis.store.inspection import artifact as artifact_module
from ptclisp.analysis.store.inspection.container import Seal, encode_record
from ptclisp.analysis.store.inspection.records import value_hash
from ptclisp.codec import decode

IDENTITY = {"encoding": "ptc-deterministic-json-v1", "sha256": "sha256:" + "a" * 64, "encoded_bytes": 9}
GONE = object()


def everything(evidence, run_id):
    return [evidence.open(run_id), *(evidence.read(run_id, collection=name) for name in COLLECTIONS)]


def edit(story, kind, changes, which=-1):
    each = story.of(kind)[which]
    fields = each.get("payload", each.get("data"))
    for key, value in changes.items():
        fields.pop(key) if value is GONE else fields.update({key: value})


def test_the_seal_is_the_one_that_the_format_defines(store):
    for story in (store.rich(), store.story(2)):
        seal = Seal()
        frames = [seal.frame(encode_record(decode(payload))) for payload in story.payloads()]
        assert b"".join([seal.header, *frames, seal.footer(story.run_id, story.trace_id)]) == story.artifact()
        assert store.save(story).private().open(story.run_id)["inspection"]["record_count"] == len(frames)


def test_flipping_cutting_or_adding_bytes_anywhere_is_refused(store):
    rng, story = random.Random(2), store.rich()
    sound, path = story.artifact(), store.save(story).artifact_path(story)
    places = [*range(24), *range(len(sound) - 192, len(sound)), *rng.sample(range(len(sound)), 150)]
    for at in places:
        flipped = sound[:at] + bytes([sound[at] ^ 1 << rng.randrange(8)]) + sound[at + 1 :]
        other = rng.choice(
            [sound[:at], sound[:at] + sound[at + 1 :], sound[: at + 1] + b"\0" + sound[at + 1 :]]
        )
        for damaged in (flipped, other):
            path.write_bytes(damaged)
            with pytest.raises(EvidenceError) as caught:
                store.private()
            assert caught.value.code == "malformed_source", (at, caught.value)
    assert store.open_files() == 0


def test_a_resealed_forgery_is_refused_or_is_read_as_it_stands(store):
    rng, outcomes = random.Random(3), set()
    for _ in range(400):
        story = store.rich()
        records = story.records
        at, move = rng.randrange(len(records)), rng.choice(["drop", "repeat", "reorder", "value", "value"])
        if move == "value":
            fields = rng.choice([records[at], records[at]["payload"], records[at]["payload"]])
            while (
                type(inner := fields[key := rng.choice(sorted(fields))]) is dict
                and inner
                and rng.random() < 0.7
            ):
                fields = inner
            fields[key] = rng.choice(
                [None, True, 0, 1.5, "", "mission", [], [[]], [{}], {}, {"a": {}}, 10**30]
            )
            if type(records[at]["payload"]) is dict and "request_hash" in records[at]["payload"]:
                records[at]["payload"]["request_hash"] = value_hash(records[at]["payload"]["arguments"])
        else:
            record = records[at] if move == "repeat" else records.pop(at)
            if move != "drop":
                records.insert(rng.randrange(len(records)), record)
        try:
            evidence = store.save(story).private()
        except EvidenceError as error:
            outcomes.add(error.code)
            continue
        outcomes.add("admitted")
        pages = dict(zip(["open", *COLLECTIONS], everything(evidence, story.run_id)))
        calls = pages["model_exchanges"]["items"] + pages["capability_calls"]["items"]
        for call in calls:
            assert call["arguments"] == records[call["input_sequence"] - 1]["payload"]["arguments"]
        assert len(calls) == len(story.of("capability-input"))
    assert outcomes == {
        *("admitted", "malformed_source"),
        *("inspection_correlation_missing", "incomplete_inspection_correlation"),
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"7.5", b"7.50"),
        (b'"value":7.5', b'"value":1,"value":7.5'),
        (b'"value":7.5', b'"value": 7.5'),
        (b'"value":7.5', b'"value":"\\u001b"'),
        (b'"status":"ok","value":7.5', b'"value":7.5,"status":"ok"'),
        (b'"value":7.5', b'"value":' + b"[" * 51 + b"]" * 51),
        (b'"value":7.5', b'"value":"' + b"x" * 2_000_000 + b'"'),
        (b'"sequence":9,', b'"sequence":19,'),
        (b'"schema_version":10', b'"schema_version":11'),
        (b'","sequence":9,', b'x","sequence":9,'),
        (b"T10:00:00.000000Z", b"T10:00:00+01:00"),
    ],
    ids=lambda text: str(text[:30]),
)
def test_a_frame_has_one_spelling(store, refused, old, new):
    story = store.rich()
    store.save(story).artifact_path(story).write_bytes(
        story.artifact([payload.replace(old, new) for payload in story.payloads()])
    )
    with refused("malformed_source", "frame "):
        store.private()


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("prelude-source", {"source": "(ns other)"}, "source_hash"),
        ("prelude-source", {"mission_name": GONE}, "exactly"),
        ("evaluation-source", {"source_bytes": 1}, "source_bytes"),
        ("evaluation-source", {"environment": "workflow"}, "environment"),
        (
            "evaluation-analysis",
            {"prelude_calls": [{"ref": r, "component_id": "shop"} for r in "ba"]},
            "sorted",
        ),
        ("evaluation-analysis", {"mission_name": "other"}, "same mission"),
        ("capability-input", {"mission_name": "default"}, "exactly"),
        ("capability-input", {"request_hash": value_hash({})}, "exactly"),
        ("capability-input", {"name": "llm-request"}, "request_hash"),
        ("capability-input", {"name": "llm-request", "request_hash": value_hash(1)}, "hash of the arguments"),
        ("capability-exception", {"message": "é" * 2_049}, "4,096"),
        ("capability-exception", {"name": "other"}, "must follow an input"),
        ("capability-output", {"result_identity": IDENTITY}, "exactly"),
        ("capability-output", {"result": {"status": "ok"}}, "after an exception"),
        ("mcp-request", {"mission_name": GONE}, "same mission"),
        ("mcp-response", {"body": {"jsonrpc": "2.0", "id": 4, "result": {}}}, "JSON-RPC"),
        ("mcp-response", {"body": {"jsonrpc": "1.0", "id": 3, "result": {}}}, "JSON-RPC"),
        ("mcp-response", {"body": {"jsonrpc": "2.0", "id": 3.0, "result": {}}}, "JSON-RPC"),
        ("mcp-response", {"transport": "streamable_http"}, "same transport"),
        ("mcp-response", {"body": GONE, "body_identity": IDENTITY | {"encoding": "x"}}, "identity"),
        ("mcp-stderr", {"transport": "streamable_http"}, "only stdio"),
        ("execution-prints", {"prints": [1]}, "list of strings"),
        ("execution-error", {"details": {"boundary_producer": {"complete?": True}}}, "boundary_producer"),
        *[
            ("execution-error", {"details": {"boundary_producer": producer}}, "boundary_producer")
            for producer in (
                [True, []],
                {"complete?": 1, "evaluation_ids": []},
                {"complete?": True, "evaluation_ids": [], "value": 1},
            )
        ],
        ("evaluation-analysis", {"prelude_calls": [["shop/stock", "shop"]]}, "objects"),
        ("execution-error", {"environment": "mission", "mission_name": "default"}, "environment"),
    ],
)
def test_a_record_keeps_its_shape(store, refused, kind, changes, words):
    story = store.rich()
    edit(story, kind, changes)
    with refused("malformed_source", words):
        store.save(story).private()


@pytest.mark.parametrize(
    "correlation", [{}, {"capability_id": "w"}, {"evaluation_id": "w", "component_id": "main"}]
)
def test_a_record_correlates_by_its_own_key_alone(store, refused, correlation):
    story = store.rich()
    story.of("execution-prints")[0]["correlation"] = correlation
    with refused("malformed_source", "correlates by evaluation_id"):
        store.save(story).private()


def test_a_result_must_have_its_own_hash(store, refused):
    story = store.story().finish(1)
    edit(story, "run-result", {"value": 1.0})
    with refused("malformed_source", "hash of the value"):
        store.save(story).private()


def test_no_record_may_be_repeated_or_come_before_its_subject(store, refused):
    for at, record in enumerate(store.rich().finish(1).records):
        story = store.rich()
        story.records = (story.records + [record])[: at + 1] + [record]
        with refused("malformed_source", f"frame {at + 2} "):
            store.save(story).private()
    followers = (
        "capability-output capability-exception mcp-request mcp-response mcp-stderr evaluation-analysis"
    )
    for kind in followers.split():
        story = store.rich()
        story.records.remove(record := story.of(kind)[0])
        story.records.insert(0, record)
        with refused("malformed_source", "must follow"):
            store.save(story).private()
    story = store.rich()
    story.records.remove(record := story.of("capability-exception")[0])
    story.records.append(record)
    with refused("malformed_source", "then at most one output"):
        store.save(story).private()
    story = store.rich()
    story.records.remove(story.of("mcp-response")[0])
    with refused("incomplete_inspection_correlation"):
        store.save(story).private()


def test_an_identity_may_precede_a_whole_value_but_not_follow_one(store, refused):
    story = store.rich()
    edit(story, "capability-output", {"result": GONE, "result_identity": IDENTITY}, 1)
    with refused("malformed_source", "identity cannot follow"):
        store.save(story).private()
    edit(story, "mcp-response", {"body": GONE, "body_identity": IDENTITY})
    (call,), (wire,) = (
        store.items(story, "capability_calls", name="shop.stock"),
        store.items(story, "provider_exchanges"),
    )
    assert (call["result_identity"], call["result_available?"], call["complete?"]) == (IDENTITY, False, True)
    assert (wire["response_identity"], wire["response_available?"]) == (IDENTITY, False)
    assert call["capture_mode"] == wire["capture_mode"] == "digest_results"
    assert "result" not in call and "response" not in wire
    edit(story, "capability-output", {"result": {"status": "error"}, "result_identity": GONE}, 1)
    assert store.items(story, "capability_calls")[0]["capture_mode"] == "full"


def test_schemas_nine_to_twelve_are_read(store, refused):
    story = store.rich()
    story.record("run-input", {}, value={}, input_hash=value_hash({}), authority="normal")
    failed = {"environment": "mission", "mission_name": "default", "kind": "evaluation_failed"}
    story.record(
        "execution-error", {"evaluation_id": "evaluation-2"}, **failed, reason="parse_error", details={}
    )
    with refused("malformed_source", "schema 10"):
        store.save(story).private()
    for story.schema in (11, 12):
        (error,) = store.items(story, "execution_errors", evaluation_id="evaluation-2")
        assert [link["rel"] for link in error["relationships"]] == ["generated_source"]
    for story.schema in (8, 13):
        with refused("unsupported_schema", f"schema {story.schema}"):
            store.save(story).private()
    story = store.rich()
    story.schema = 9
    for record in story.records:
        record["payload"].pop("request_hash", None)
    assert [turn["request_hash"] for turn in store.items(story, "turns")] == [None, None]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda story: edit(story, "capability-started", {"name": "other"}), "name differs"),
        (lambda story: edit(story, "capability-started", {"mission_name": "x"}, 1), "mission_name differs"),
        (lambda story: edit(story, "capability-started", {"capability_id": "capability-1"}), "twice"),
        (lambda story: edit(story, "evaluation-started", {"source_hash": "a" * 64}), "source_hash differs"),
        (lambda story: edit(story, "evaluation-started", {"source_bytes": 1}), "source_bytes differs"),
        (lambda story: story.records[-1]["correlation"].update(evaluation_id="evaluation-2"), "environment"),
        (lambda story: story.events.remove(story.of("capability-started")[0]), "nor proof"),
        (lambda story: story.records.pop(0), "no prelude-source"),
        (lambda story: story.records[0]["correlation"].update(component_id="shop"), "no such component"),
        (lambda story: story.start["workflow_prelude"].update(dependency_indices=[[], []]), "bundle hash"),
        (
            lambda story: story.records[2]["payload"].update(
                story.records[0]["payload"], environment="mission"
            ),
            "hash",
        ),
        (
            lambda s: edit(
                s, "evaluation-analysis", {"prelude_calls": [{"ref": "a", "component_id": "main"}]}
            ),
            "outside",
        ),
        (lambda story: story.record("run-result", {}, value=1, result_hash=value_hash(1)), "result's hash"),
        (lambda story: setattr(story, "trace_id", "other"), "no trace here"),
    ],
)
def test_records_must_agree_with_the_trace(store, refused, damage, words):
    story = store.rich()
    damage(story)
    with refused("inspection_correlation_missing", words):
        store.save(story).private()


def test_only_both_loss_records_prove_a_dropped_start(store, refused):
    def lossy():
        story = store.rich()
        return story.drop(
            *story.of("capability-started")[:2], *story.of("evaluation-started")[1:2], story.events[5]
        )

    story = lossy()
    assert "parent_evaluation_id" not in store.items(story, "generated_sources")[0]
    assert store.private().runs()["items"][0]["truncated"]
    assert store.private().read(story.run_id, collection="turns")["evidence"]["canonical_complete?"] is False

    def undercount(story):
        story.events[-2]["data"]["counts"]["capability-started"] = 1
        story.events[-1]["data"]["usage"]["events_dropped"]["capability-started"] = 1

    def displace(story):
        one, other = story.events[-3:-1]
        story.events[-3:-1] = other | {"sequence": one["sequence"]}, one | {"sequence": other["sequence"]}

    for damage in (
        undercount,
        displace,
        lambda story: story.events[-1]["data"]["usage"]["events_dropped"].update(note=1),
        lambda story: story.events.pop(),
        lambda story: edit(story, "capability-stopped", {"name": "other"}, 0),
        lambda story: story.records[-1]["correlation"].update(evaluation_id="evaluation-2"),
    ):
        damage(story := lossy())
        with refused("inspection_correlation_missing"):
            store.save(story).private()


def test_artifacts_pair_by_content_and_once(store, refused):
    story = store.rich()
    store.save(story, store.story(2)).artifact_path(store.story(2)).unlink()
    store.artifact_path(story).rename(store.inspection / "any name.ptcins")
    (store.inspection / "notes.txt").touch()
    evidence = store.public().with_inspection(store.inspection)
    assert [evidence.open(store.ref(n))["inspection"]["available?"] for n in (1, 2)] == [True, False]
    assert evidence.capture["inspection"] == {"file_count": 1, "run_count": 1}
    with refused("evidence_unavailable"):
        evidence.read(store.ref(2), collection="turns")
    with refused("duplicate_inspection_run"):
        store.save(story).private()
    store.artifact_path(story).unlink()
    store.artifact_path(story).symlink_to("any name.ptcins")
    with refused("malformed_source", "links are not followed"):
        store.private()


@pytest.mark.parametrize("damage", [lambda text: text[:-9], lambda text: text.replace(b"llm_budget", b"old")])
def test_isolation_carries_over_to_the_artifact(store, refused, damage):
    healthy, hurt = store.rich(1), store.rich(2)
    store.save(healthy, hurt).trace_path(hurt).write_bytes(damage(hurt.trace()))
    evidence = store.private()
    assert len(evidence.read(healthy.run_id, collection="turns")["items"]) == 2
    assert evidence.runs()["isolation"]["source_count"] == store.open_files() == 1
    with refused("run_isolated"):
        evidence.read(hurt.run_id, collection="turns")
    edit(hurt, "execution-prints", {"prints": []})
    store.artifact_path(hurt).write_bytes(hurt.artifact())
    assert store.private().snapshot_hash != evidence.snapshot_hash
    store.artifact_path(hurt).write_bytes(hurt.artifact().replace(b"warming", b"cooling"))
    with refused("malformed_source", "seal is broken"):
        store.private()


def test_an_artifact_with_no_trace_is_set_aside_only_for_the_operator(store, refused):
    healthy, orphan = store.rich(1), store.rich(2)
    store.save(healthy, orphan).trace_path(orphan).unlink()
    with store.operator() as evidence:
        assert (evidence.unpaired, store.open_files()) == ([f"{orphan.run_id}.ptcins"], 1)
        assert len(evidence.read(healthy.run_id, collection="turns")["items"]) == 2
        with refused("not_found"):
            evidence.read(orphan.run_id, collection="turns")
    with refused("inspection_correlation_missing", "select other runs"):
        store.private(ceilings=PROFILE)
    store.artifact_path(orphan).write_bytes(orphan.artifact().replace(b"warming", b"cooling"))
    with refused("malformed_source", "seal is broken. Move that file away"):
        store.private()


def test_a_changed_range_fails_only_the_pages_that_need_it(store, refused):
    story = store.rich()
    evidence, path = store.save(story).private(), store.artifact_path(story)
    with path.open("r+b") as file:
        file.write(story.artifact().replace(b'"source":"(return 1)"', b'"source":"(return 2)"'))
    for collection in ("generated_sources", "turns"):
        assert evidence.read(story.run_id, collection=collection, limit=1)["omitted_count"] == 1
        with refused("source_changed"):
            evidence.read(story.run_id, collection=collection)
    assert len(evidence.read(story.run_id, collection="model_exchanges")["items"]) == 2


@pytest.mark.parametrize(
    "change", [lambda b: b + b"x", lambda b: b[:-1], lambda b: b[:-1] + bytes([b[-1] ^ 1])]
)
def test_a_changed_size_or_footer_fails_the_next_query(store, refused, change):
    story = store.rich()
    evidence = store.save(story).private()
    store.artifact_path(story).write_bytes(change(story.artifact()))
    with refused("source_changed"):
        evidence.open(story.run_id)
    with refused("source_changed"):
        evidence.read(story.run_id, collection="turns", stream_id="none")


def test_a_new_file_at_the_path_never_redirects_a_reader(store, refused, monkeypatch):
    stories = [store.rich(1), store.rich(2)]
    gc.collect()  # so that no lower descriptor comes free midway
    traces, free = store.save(*stories).public(), [os.dup(0), os.dup(0)]
    for descriptor in free:
        os.close(descriptor)
    monkeypatch.setattr(os, "sysconf", lambda name: 2 * free[1] + 2)  # the directory and one artifact
    evidence = traces.with_inspection(store.inspection)
    before = [everything(evidence, story.run_id) for story in stories]
    assert store.open_files() == 1
    for story in stories:
        (store.root / "new").write_bytes(story.artifact())
        (store.root / "new").replace(store.artifact_path(story))
    assert everything(evidence, store.ref(1)) == before[0]
    with refused("source_changed"):
        evidence.open(store.ref(2))


def test_captures_share_the_descriptors_that_they_may_pin(store):
    store.save(*map(store.rich, range(40)))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * len(os.listdir("/dev/fd")) + 20, limits[1]))
    try:
        captures = [store.private() for _ in range(4)]
        pages = [each.read(store.ref(n), collection="turns") for each in captures for n in (0, 39)]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert [len(page["items"]) for page in pages] == [2] * 8


def test_a_change_between_the_two_passes_is_caught(store, refused, monkeypatch):
    story = store.rich()
    path, first_pass = store.save(story).artifact_path(story), artifact_module.Artifact._first_pass
    times = path.stat()

    def then_change(*arguments):
        ledger = first_pass(*arguments)
        path.write_bytes(story.artifact().replace(b"warming", b"cooling"))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        return ledger

    monkeypatch.setattr(artifact_module.Artifact, "_first_pass", then_change)
    with refused("source_changed"):
        store.private()


@pytest.mark.parametrize("change", ["rewrite", "touch", "grow", "root"])
def test_a_change_under_the_first_pass_is_not_called_damage(store, refused, monkeypatch, change):
    story = store.rich()
    path, first_pass = store.save(story).artifact_path(story), artifact_module.Artifact._first_pass
    os.utime(path, (0, 0))
    actions = {
        "rewrite": lambda: path.write_bytes(story.artifact().replace(b"warming", b"cooling")),
        "touch": path.touch,
        "grow": lambda: (path.write_bytes(story.artifact() + b"x"), os.utime(path, (0, 0))),
        "root": lambda: (store.inspection.rename(store.root / "old"), store.inspection.mkdir()),
    }

    def change_first(*arguments):
        actions[change]()
        return first_pass(*arguments)

    monkeypatch.setattr(artifact_module.Artifact, "_first_pass", change_first)
    with refused("source_changed"):
        store.private()


@pytest.mark.parametrize("change", ["replace", "link", "remove"])
def test_only_the_inventoried_file_is_pinned(store, refused, monkeypatch, change):
    story, spare, pin = store.rich(), store.root / "spare", Directory.pin
    path = store.save(story).artifact_path(story)
    spare.write_bytes(story.artifact())
    actions = {
        "replace": lambda: spare.replace(path),
        "link": lambda: (path.unlink(), path.symlink_to(spare)),
        "remove": path.unlink,
    }
    monkeypatch.setattr(Directory, "pin", lambda *arguments: (actions[change](), pin(*arguments))[1])
    gc.collect()
    before = len(os.listdir("/dev/fd"))
    with refused("source_changed"):
        store.private()
    assert len(os.listdir("/dev/fd")) <= before


@pytest.mark.parametrize("name", ["directory_entries", "files"])
def test_the_inspection_directory_has_its_own_ceilings(store, refused, name):
    traces = store.save(*map(store.rich, range(3))).public()
    traces.with_inspection(store.inspection, PROFILE._replace(**{name: 3})).close()
    with refused("source_limit_exceeded", "limit of 2 "):
        traces.with_inspection(store.inspection, PROFILE._replace(**{name: 2}))


def test_the_deadline_holds_in_both_passes_and_for_a_page(store, refused, monkeypatch):
    story, now, read = store.rich(), [0], os.pread
    traces, frames = store.save(story).public(), len(story.artifact()) - 208
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def slow(stalls):
        reads = []

        def pread(file, size, at):
            reads.append(size)
            now[0] += 16 * stalls(size)
            return read(file, size, at)

        monkeypatch.setattr("ptclisp.analysis.store.files._read_at", pread)
        return reads

    reads = slow(lambda size: size == 8)  # the length of a frame
    with refused("source_limit_exceeded", "15 seconds"):
        traces.with_inspection(store.inspection, PROFILE)
    assert reads.count(8) == 1

    monkeypatch.setattr(artifact_module, "_CHUNK", frames - 1)
    slow(lambda size: size == frames - 1)
    with refused("source_limit_exceeded", "15 seconds"):
        traces.with_inspection(store.inspection, PROFILE)

    slow(lambda size: False)
    with traces.with_inspection(store.inspection, PROFILE) as evidence:
        slow(lambda size: True)
        with refused("result_limit_exceeded", "15 seconds"):
            evidence.read(story.run_id, collection="turns")


def test_old_records_under_the_new_suffix_point_to_import(store, refused):
    story = store.rich()
    store.save(story).artifact_path(story).write_bytes(b"\n".join(story.payloads()))
    with refused("malformed_source", "`ptc import`"):
        store.private()


@pytest.mark.parametrize(
    "name", ["inspection_bytes", "index_entries", "index_bytes", "inspection_retained_bytes"]
)
def test_ceilings_cover_the_whole_set_and_leave_nothing_open(store, refused, name):
    store.save(store.rich(1), store.rich(2))

    def admits(limit, *numbers):
        try:
            store.private(
                runs=list(map(store.ref, numbers)), ceilings=PROFILE._replace(**{name: limit})
            ).close()
        except EvidenceError as error:
            assert "limit_exceeded" in error.code and f"{limit:,}" in error.message
            return False
        return True

    enough = next(2**power for power in range(30) if admits(2**power, 1))
    limit = next(limit for limit in range(enough // 2, enough + 1, enough // 16) if admits(limit, 1))
    assert admits(limit, 2) and not admits(limit, 1, 2)
    assert store.open_files() == 0


def test_the_rows_of_an_isolated_run_use_up_no_ceiling(store):
    hurt = store.story(0)
    for _ in range(40):
        hurt.call("lookup", {}, {"status": "ok"})
    store.save(hurt, store.rich(1)).trace_path(hurt).write_bytes(b"{")
    assert store.private(ceilings=PROFILE._replace(index_entries=80)).capture["inspection"]["run_count"] == 1


def test_the_record_ceiling_is_per_artifact(store, refused):
    count = len(store.rich().records)
    store.save(store.rich(1), store.rich(2)).private(ceilings=PROFILE._replace(records=count))
    with refused("source_limit_exceeded", "records"):
        store.private(ceilings=PROFILE._replace(records=count - 1))


def test_an_oversized_artifact_or_a_late_admission_is_refused(store, refused):
    story = store.rich()
    traces = store.save(story).public()
    with refused("source_limit_exceeded", "seconds"):
        traces.with_inspection(store.inspection, PROFILE._replace(seconds=0))
    os.truncate(store.artifact_path(story), 536_871_121)
    with refused("source_limit_exceeded", "536,871,120"):
        store.private(ceilings=PROFILE)


def test_closing_or_dropping_evidence_releases_its_files(store, refused):
    story = store.rich()
    with store.save(story, store.rich(2)).private() as evidence:
        assert store.open_files() == 2
    assert store.open_files() == 0
    with refused("source_unavailable", "closed"):
        evidence.read(story.run_id, collection="turns")
    evidence = store.private()
    del evidence
    gc.collect()
    assert store.open_files() == 0 and store.artifact_path(story).read_bytes() == story.artifact()


def test_memory_follows_the_records_and_stays_within_what_is_charged(store, refused):
    story, messages = store.story().begin(), [{"role": "user", "content": "x" * 20_000}]
    for number in range(200):
        story.ask([*messages, number], f"{number}")
        story.evaluate(f"{number}")
    store.save(story.stop()).private().close()  # so that no import is measured
    traces = store.public()
    tracemalloc.start()
    try:
        evidence = traces.with_inspection(store.inspection)
        assert (
            len(evidence.read(story.run_id, collection="turns", evaluation_id="evaluation-2")["items"]) == 1
        )
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < len(story.artifact()) / 8
    with refused("source_retained_limit_exceeded"):
        store.private(ceilings=PROFILE._replace(inspection_retained_bytes=held))


def test_a_later_capture_takes_over_only_the_artifacts_that_are_as_they_were(store):
    kept, retraced, rewritten, removed = (store.rich(number) for number in range(1, 5))
    earlier = store.save(kept, retraced, rewritten, removed).operator()
    retraced.of("capability-started")[0]["data"]["name"] = "another"
    store.trace_path(retraced).write_bytes(retraced.trace())
    store.artifact_path(rewritten).write_bytes(rewritten.artifact() + b"x")
    store.artifact_path(removed).unlink()
    store.save(added := store.rich(5))
    with store.operator(earlier=earlier) as later:
        assert store.open_files() == 4  # the one that was kept is not opened a second time
        earlier.close()
        with store.operator() as fresh:
            assert (later.snapshot_hash, later.left_out) == (fresh.snapshot_hash, fresh.left_out)
        stories = [kept, retraced, rewritten, removed, added]
        assert [each for each in stories if later.has_records(each.run_id)] == [kept, added]
        assert len(list(later.items(kept.run_id, "turns"))) == 2
    assert store.open_files() == 0
