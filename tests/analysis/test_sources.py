"""Directories, selected runs, single files and sinks: what each grants, and what it refuses."""

import hashlib
import os
import pickle
import time

import pytest

from ptclisp.analysis import OPERATOR, PROFILE, EvidenceError, open_traces
from ptclisp.analysis.store.files import Directory
from ptclisp.analysis.store.traces import capture
from ptclisp.analysis.store.traces.reading import read_trace
from ptclisp.analysis.store.traces.workers import reading_ahead
from ptclisp.codec import encode
from ptclisp.kernel import MemorySink


def ids(evidence):
    return sorted(run["run_id"] for run in evidence.all_runs())


@pytest.fixture
def during_read(monkeypatch):
    """Run an action once, between a capture's read of a file and its proof that the file held still."""

    def arrange(action):
        read, pending = Directory.read, [action]

        def read_then_act(*arguments):
            content = read(*arguments)
            while pending:
                pending.pop()()
            return content

        monkeypatch.setattr(Directory, "read", read_then_act)

    return arrange


def test_damage_isolates_its_whole_component_and_nothing_else(store, refused):
    store.save(*(store.story(name).stop() for name in ("healthy", "victim", "twin")))
    store.save(store.story("twin").stop(), private=True)
    store.save(store.story("left", trace_id="t").stop(), store.story("right", trace_id="t").stop())
    write = lambda name, data: (store.traces / name).write_bytes(data)  # noqa: E731
    write("thief.jsonl", store.story("victim", trace_id="other").trace())
    write("cut.jsonl", store.story("healthy").trace() + b'{"da')
    write("pair.jsonl", store.story("pair").trace() + store.story("second").trace())
    write("bad name.jsonl", store.story("nameless").trace())
    write("empty.jsonl", b"")
    (store.traces / "folder.jsonl").mkdir()
    os.mkfifo(store.traces / "pipe.jsonl")
    (store.root / "link.jsonl").write_bytes(store.story("link").trace())
    (store.traces / "link.jsonl").symlink_to(store.root / "link.jsonl")

    evidence = store.public(private=True)
    assert ids(evidence) == ["healthy"]
    isolation = evidence.runs(status="none")["isolation"]
    assert [(each["sources"], each["reasons"]) for each in isolation["examples"]] == [
        ([], ["invalid_filename"]),
        (["cut.jsonl"], ["malformed_jsonl"]),
        (["empty.jsonl"], ["malformed_jsonl"]),
        (["folder.jsonl"], ["not_regular"]),
        (["left.jsonl", "right.jsonl"], ["trace_identity_conflict"]),
        (["link.jsonl"], ["not_regular"]),
        (["pair.jsonl"], ["filename_run_mismatch", "trace_identity_conflict"]),
        (["pipe.jsonl"], ["not_regular"]),
        (["thief.jsonl", "victim.jsonl"], ["filename_run_mismatch", "run_identity_conflict"]),
        (["twin.jsonl", "twin.private.jsonl"], ["run_identity_conflict", "trace_identity_conflict"]),
    ]
    assert isolation["examples"][0]["sources_omitted_count"] == 1
    assert [isolation[key + "_count"] for key in ("component", "source", "known_run")] == [10, 13, 13]
    assert [tuple(each.values()) for each in isolation["reasons"]] == [
        ("invalid_filename", 1, 1),
        ("not_regular", 3, 3),
        ("malformed_jsonl", 2, 2),
        ("filename_run_mismatch", 2, 3),
        ("run_identity_conflict", 2, 4),
        ("trace_identity_conflict", 3, 5),
    ]
    assert evidence.counters(run_id="healthy")["isolation"] == isolation
    assert "isolation" not in evidence.open("healthy") | evidence.read("healthy", collection="activity")
    for run_id in ("cut", "victim", "second", "nameless"):
        with refused("run_isolated"):
            evidence.open(run_id)
    with refused("run_isolated", "cut.jsonl: line 2"):
        evidence.read("cut", collection="activity")


def test_a_file_that_cannot_be_read_is_isolated(store, monkeypatch):
    real = os.open

    def deny(path, *arguments, **options):  # a mode of 0 would not stop root
        if path == "locked.jsonl":
            raise PermissionError
        return real(path, *arguments, **options)

    store.save(store.story("locked"), store.story("open"))
    monkeypatch.setattr(os, "open", deny)
    evidence = store.public()
    assert (ids(evidence), [each.reasons for each in evidence.isolated]) == (["open"], [["unreadable"]])


def test_examples_are_capped_then_given_up_before_items(store, refused):
    store.save(*(store.story(f"a{number}", trace_id="shared") for number in range(10)))
    store.save(store.story("ok1").stop(), store.story("ok2").stop())
    for number in range(20):
        (store.traces / f"b{number:02}.jsonl").write_bytes(b"")
    whole = store.public().runs()["isolation"]
    first = whole["examples"][0]
    assert (len(whole["examples"]), whole["examples_omitted_count"]) == (16, 5)
    assert (len(first["sources"]), first["source_count"], first["sources_omitted_count"]) == (8, 10, 2)

    stages = []
    for ceiling in range(9_000, 2_400, -25):
        page = store.public(ceilings=PROFILE._replace(result_bytes=ceiling)).runs(view="full")
        examples = page["isolation"]["examples"]
        names = [name for each in examples for name in each["sources"]]
        assert len(encode(page)) <= ceiling and page["isolation"]["reasons"] == whole["reasons"]
        assert names == [name for each in whole["examples"] for name in each["sources"]][: len(names)]
        assert len(examples) + page["isolation"]["examples_omitted_count"] == 21
        assert all(
            len(each["sources"]) + each["sources_omitted_count"] == each["source_count"] for each in examples
        )
        assert not (names and len(examples) < 16) and not (examples and len(page["items"]) < 2)
        stages.append((len(names), len(examples), len(page["items"])))
    assert stages[0] == (23, 16, 2) and stages[-1] == (0, 0, 1)
    tiny = store.public(ceilings=PROFILE._replace(result_bytes=300))
    for query in (tiny.counters, lambda: tiny.runs(status="none")):
        with refused("result_limit_exceeded"):
            query()


def test_a_grant_reads_one_kind_and_counts_the_other(store, refused):
    store.save(store.story("open").stop()).save(store.story("secret").stop(), private=True)
    for name in ("run.ptcins", "open.inspection.jsonl", "notes.txt"):
        (store.traces / name).write_bytes(b"x")
    sanitized, private, both = store.public(), store.public(private="only"), store.public(private=True)
    assert [ids(each) for each in (sanitized, private, both)] == [["open"], ["secret"], ["open", "secret"]]
    excluded = lambda answer: {key: n for key, n in answer.items() if key.startswith("excluded")}  # noqa: E731
    assert excluded(sanitized.runs()) == excluded(sanitized.counters()) == {"excluded_private_trace_files": 1}
    assert excluded(private.runs()) == {"excluded_sanitized_trace_files": 1}
    assert (
        excluded(both.runs() | sanitized.open("open") | sanitized.read("open", collection="activity")) == {}
    )
    assert sanitized.runs()["omitted_count"] == 0 and not both.isolated
    assert [both.open(run)["run"]["source"] for run in ids(both)] == ["sanitized", "private"]
    for run_id in ("secret", "absent", "../traces/open"):
        with refused("not_found", "no such run"):
            sanitized.open(run_id)
    with refused("source_unavailable", "private trace"):
        open_traces(store.traces / "secret.private.jsonl")
    with refused("malformed_source", "ptc import"):
        open_traces(store.traces / "open.inspection.jsonl")
    with refused("malformed_source", "inspection artifact"):
        open_traces(store.traces / "run.ptcins", private=True)


def test_identity_follows_the_selected_evidence_alone(store, refused):
    store.save(store.story(1), store.story(2))
    before = store.public()
    cursor = before.runs(limit=1)["next_cursor"]
    assert store.public(private=True).snapshot_hash != before.snapshot_hash
    store.save(store.story(3), private=True)
    store.traces = store.traces.rename(store.root / "moved")
    assert store.public(ceilings=PROFILE).runs(limit=1, cursor=cursor) == before.runs(
        limit=1, cursor=cursor
    ) | {"excluded_private_trace_files": 1}
    hashes = {before.snapshot_hash}
    for damage in (b"x", b"y"):
        (store.traces / "damaged.jsonl").write_bytes(damage)
        hashes.add(store.public().snapshot_hash)
    assert len(hashes) == 3
    with refused("source_changed"):
        store.public().runs(limit=1, cursor=cursor)
    assert "isolation" not in before.runs(limit=1, cursor=cursor)


@pytest.mark.parametrize("written", [0, 20])
def test_growth_during_admission_is_ignored(store, during_read, written):
    story = store.story().begin()
    early, whole = story.trace(), story.stop().trace()
    path = store.trace_path(story)
    path.write_bytes(whole[: len(early) + written])

    def go_on():
        with path.open("ab") as file:
            file.write(whole[len(early) + written :])
        store.save(store.story(2))

    during_read(go_on)
    (run,) = store.public().all_runs()
    assert (run["complete"], run["evaluations"]) == (False, 1)


@pytest.mark.parametrize(
    "change", ["rewrite", "rewrite and grow", "cut", "replace", "link", "remove", "root"]
)
def test_any_other_change_during_admission_is_refused(store, refused, during_read, change):
    story = store.story().begin()
    path, spare = store.save(story).trace_path(story), store.root / "spare"
    os.utime(path, (0, 0))
    spare.write_bytes(story.trace())
    edited = story.trace().replace(b'"w"', b'"x"')
    actions = {
        "rewrite": lambda: path.write_bytes(edited),
        "rewrite and grow": lambda: path.write_bytes(edited + b"\n"),
        "cut": lambda: os.truncate(path, 10),
        "replace": lambda: spare.replace(path),
        "link": lambda: (path.unlink(), path.symlink_to(spare)),
        "remove": path.unlink,
        "root": lambda: (store.traces.rename(store.root / "old"), store.traces.mkdir()),
    }
    during_read(actions[change])
    with refused("source_changed"):
        store.public()


@pytest.mark.parametrize(
    ("ceiling", "code"),
    [
        ({"directory_entries": 2}, "source_limit_exceeded"),
        ({"files": 2}, "source_limit_exceeded"),
        ({"trace_bytes": 500}, "source_limit_exceeded"),
        ({"trace_retained_bytes": 3_000}, "source_retained_limit_exceeded"),
        ({"seconds": 0}, "source_limit_exceeded"),
    ],
)
def test_a_ceiling_covers_the_directory_and_gives_its_number(store, refused, ceiling, code):
    store.save(*map(store.story, range(3)))
    with refused(code, f"limit of {next(iter(ceiling.values())):,} "):
        store.public(ceilings=PROFILE._replace(**ceiling))


def test_the_operator_takes_what_a_profile_refuses(store, refused):
    for story in map(store.story, range(1_025)):
        store.trace_path(story).write_bytes(story.trace())
    with refused("source_limit_exceeded", "1,024 files"):
        store.public(ceilings=PROFILE)
    assert store.public(ceilings=OPERATOR).counters()["runs"] == 1_025


def test_a_missing_directory_is_refused_and_an_empty_one_has_no_runs(store, refused):
    with refused("source_unavailable", "traces directory"):
        open_traces(store.root / "absent")
    with refused("source_unavailable", "inspection directory"):
        open_traces(store.traces, inspection=store.root / "absent")
    assert store.private().runs()["items"] == []
    with refused("source_unavailable", "the directory that holds it"):
        open_traces(store.traces, inspection=store.save(store.rich()).artifact_path(store.rich()))


def test_one_file_may_have_any_name_and_several_runs(store, refused):
    one, two = store.story("one").begin().stop(), store.story("two", second=1).stop()
    path = store.save(store.story("sibling")).traces / "any name.log"
    path.write_bytes(b"\n".join(map(encode, [*one.events[:2], *two.events, one.events[2]])))
    evidence = open_traces(path)
    assert [run["run_id"] for run in evidence.all_runs()] == ["two", "one"]
    assert list(evidence.items("one", "activity")) == one.events
    for clash in (store.story("three", trace_id="one"), store.story("one", trace_id="three")):
        path.write_bytes(one.trace() + clash.trace())
        with refused("malformed_source", "one to one"):
            open_traces(path)
    (store.root / "link").symlink_to(store.traces / "sibling.jsonl")
    with refused("malformed_source", "links are not followed"):
        open_traces(store.root / "link")


def test_a_sink_is_captured_as_it_stands(store):
    sink, story = MemorySink(), store.story().stop()
    assert open_traces(sink).counters()["runs"] == 0
    sink.write(encode(story.events[0]))
    evidence = open_traces(sink)
    sink.write(encode(story.events[1]))
    assert [each.counters()["events"] for each in (evidence, open_traces(sink))] == [1, 2]
    with pytest.raises(ValueError, match="filter by run_id"):
        open_traces(sink, runs=[store.ref(2)])


@pytest.mark.parametrize("ceiling", ["trace_bytes", "trace_retained_bytes"])
def test_a_sink_is_held_to_the_ceilings(store, ceiling):
    sink = MemorySink()
    sink.write(encode(store.story().events[0]))
    with pytest.raises(EvidenceError, match="limit of 99 "):
        open_traces(sink, ceilings=PROFILE._replace(**{ceiling: 99}))


def test_selected_runs_are_counted_and_share_no_trace_id(store, refused):
    runs = [store.ref(1), store.ref(2)]
    store.save(store.story(1, trace_id="t"), store.story(2, trace_id="t"))
    with refused("source_limit_exceeded", "1 files"):
        store.public(runs=runs, ceilings=PROFILE._replace(files=1))
    with refused("malformed_source", "one to one"):
        store.public(runs=runs)


def test_a_selected_trace_is_read_again_at_the_end(store, refused, monkeypatch):
    story = store.story().begin()
    path, edited = store.save(story).trace_path(story), story.trace().replace(b'"w"', b'"x"')
    monkeypatch.setattr(Directory, "confirm_root", lambda _: path.write_bytes(edited))
    with refused("source_changed"):
        store.public(runs=[story.run_id])


def test_selection_sees_only_the_named_runs(store, monkeypatch):
    first, second = store.ref(1), store.ref(2)
    store.save(store.rich(1), store.story(3)).save(store.rich(2), private=True)
    before = store.private(runs=[first, second]).snapshot_hash
    store.trace_path(store.story(3)).write_bytes(b"x" * 100_000)
    store.artifact_path(store.story(3)).write_bytes(b"x")
    monkeypatch.delattr(os, "scandir")
    evidence = store.private(
        runs=[second, first], ceilings=PROFILE._replace(directory_entries=0, trace_bytes=20_000)
    )
    monkeypatch.undo()
    assert ids(evidence) == [first, second] and not evidence.isolated
    assert evidence.snapshot_hash == before != store.private(runs=[first]).snapshot_hash
    (store.traces / f"{second}.private.jsonl").rename(store.traces / f"{second}.jsonl")
    assert store.private(runs=[first, second]).snapshot_hash != before


def test_a_bad_selection_is_refused_before_any_file_is_read(store, refused):
    for code, runs in [
        ("selected_set_limit_exceeded", []),
        ("selected_set_limit_exceeded", [store.ref(number) for number in range(17)]),
        ("invalid_run_reference", ["../" + store.ref(1)]),
        ("invalid_run_reference", ["run-1"]),
        ("duplicate_selected_run", [store.ref(1)] * 2),
    ]:
        with refused(code):
            open_traces(store.root / "absent", runs=runs)


@pytest.mark.parametrize(
    ("code", "damage"),
    [
        ("selected_trace_missing", lambda trace, *_: trace.unlink()),
        ("ambiguous_selected_trace", lambda trace, *_: trace.with_suffix(".private.jsonl").touch()),
        ("selected_trace_not_regular", lambda trace, *_: (trace.unlink(), trace.mkdir())),
        (
            "selected_inspection_missing",
            lambda _, artifact, __: artifact.rename(artifact.with_name("x.ptcins")),
        ),
        (
            "selected_inspection_not_regular",
            lambda _, artifact, __: (artifact.unlink(), artifact.symlink_to(".")),
        ),
        ("selected_run_mismatch", lambda trace, _, other: trace.write_bytes(other.trace())),
        ("selected_run_mismatch", lambda _, artifact, other: artifact.write_bytes(other.artifact())),
        ("malformed_source", lambda trace, *_: os.truncate(trace, 50)),
        ("unsupported_schema", lambda trace, *_: trace.write_bytes(b'{"schema_version":1}')),
    ],
)
def test_selection_is_all_or_nothing(store, refused, code, damage):
    story = store.rich(2)
    store.save(store.rich(1), story)
    damage(store.trace_path(story), store.artifact_path(story), store.rich(3))
    with refused(code):
        store.private(runs=[store.ref(1), store.ref(2)])
    assert store.open_files() == 0


def test_workers_send_the_readings_that_the_capture_would_make(store):
    stories = [store.rich(number) for number in range(3)]
    store.save(*stories)
    with Directory(store.traces, "traces") as directory:
        members = directory.inventory(directory.names(10))
    with reading_ahead(directory.path, members, 2) as known:
        deadline = time.monotonic() + 60
        while len(known) < 3 and time.monotonic() < deadline:
            time.sleep(0.01)
    assert known == {hashlib.sha256(each.trace()).digest(): read_trace(each.trace()) for each in stories}
    fault = pickle.loads(pickle.dumps(read_trace(b"\n{"))).fault
    assert (fault.reason, fault.line) == ("malformed_jsonl", 2)


def test_answers_are_the_same_with_workers(store, monkeypatch):
    store.save(*map(store.rich, range(5))).traces.joinpath("cut.jsonl").write_bytes(b"{")
    alone = store.public()
    monkeypatch.setattr(capture, "_BYTES_PER_WORKER", 1)
    seen = []
    together = store.public(progress=lambda *step: seen.append(step))
    assert (together.runs(view="full"), together.counters()) == (alone.runs(view="full"), alone.counters())
    assert seen == [(done, 6) for done in range(1, 7)]
