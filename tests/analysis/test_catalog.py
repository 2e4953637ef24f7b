"""The private catalog: rows from probes, generations, and the way from a catalog to selected runs."""

import os
import re

import pytest
from stories import sha

from ptclisp.analysis import PROFILE, open_catalog
from ptclisp.analysis.catalog import CatalogCeilings
from ptclisp.analysis.store.files import Directory
from ptclisp.codec import encode


def catalog(store, **ceilings):
    return open_catalog(store.traces, store.inspection, CatalogCeilings(**ceilings))


def verdicts(store):
    keys = "trace_present", "correlation", "isolation_reason"
    rows = catalog(store).page(limit=100)["items"]
    assert all(
        (row["state"] == "isolated") == bool(row["isolation_reason"]) and len(row) == 26 for row in rows
    )
    assert all(len(encode(row)) <= 2_048 for row in rows)
    return {row["run_id"]: tuple(row[key] for key in keys) for row in rows}


def test_a_row_holds_safe_metadata(store):
    story = store.story(labels={"tags": {"mode": "agent"}}).finish("a private value")
    for name in ("notes.txt", "bad name.jsonl", "stray.ptcins"):
        (store.traces / name).touch()
    (store.inspection / "stray.jsonl").touch()
    page = catalog(store.save(story, private=True)).page()
    assert re.fullmatch(r"[\w-]{43}", page.pop("catalog_digest"))
    (row,) = page.pop("items")
    assert page == {"next_cursor": None, "truncated": False, "omitted_count": 0, "excluded_files": 4}
    assert row == {
        **{
            "run_id": story.run_id,
            "trace_id": story.run_id,
            "trace_present": "private",
            "inspection_present": True,
        },
        **{"trace_schema_version": 2, "inspection_format_version": 1, "inspection_schema_version": 10},
        **{"trace_bytes": len(story.trace()), "inspection_bytes": len(story.artifact())},
        **{"inspection_record_count": 1, "artifact_digest": story.artifact()[-32:].hex()},
        **{"start_timestamp": story.events[0]["timestamp"], "stop_timestamp": story.events[1]["timestamp"]},
        **{"duration_ms": 1, "complete": True, "status": "ok", "terminal_reason": None},
        **{
            "result_hash": story.events[1]["data"]["result_hash"],
            "name": None,
            "model": None,
            "provider": None,
        },
        **{"tags": {"mode": "agent"}, "labels": {"tags": {"mode": "agent"}}},
        **{"correlation": "paired", "state": "admissible", "isolation_reason": None},
    }
    assert store.open_files() == 0


def test_probes_read_only_the_ends(store, monkeypatch):
    story = store.story()
    for _ in range(300):
        story.call("lookup", {"filler": "x" * 999}, {"status": "ok"}, note="y" * 999)
    store.save(story.stop())
    store.trace_path(story).write_bytes(story.trace().replace(b'"lookup"', b"garbage!"))
    store.artifact_path(story).write_bytes(story.artifact().replace(b'"lookup"', b"garbage!"))
    sizes, pread = [], os.pread
    monkeypatch.setattr(
        "ptclisp.analysis.store.files._read_at",
        lambda file, size, at: sizes.append(size) or pread(file, size, at),
    )
    assert verdicts(store) == {story.run_id: ("sanitized", "paired", None)}
    assert sorted(sizes) == [16, 192, 65_536, 65_536]


def test_each_defect_becomes_a_row(store):
    names = [
        "twins",
        "empty",
        "link",
        "late",
        "tail",
        "old",
        "sealed",
        "future",
        "renamed",
        "swapped",
        "stranger",
        "lone",
        "orphan",
        "open",
        "long",
    ]
    stories = {name: store.story(name).stop() for name in names}
    stories["old"].events[0]["schema_version"] = 1
    stories["future"].schema = 13
    stories["late"].events.pop(0)
    stories["tail"].events[-1]["data"].pop("usage")
    stories["open"].events[-1]["type"] = "note"
    stories["long"].start["labels"] = {"name": "x" * 2_000}
    store.save(*stories.values(), store.story("dup1", trace_id="t"), store.story("dup2", trace_id="t"))
    store.save(stories["twins"], private=True)
    trace, artifact = (
        (lambda name: store.trace_path(stories[name])),
        (lambda name: store.artifact_path(stories[name])),
    )
    trace("empty").write_bytes(b"")
    trace("link").rename(store.root / "outside")
    trace("link").symlink_to(store.root / "outside")
    artifact("sealed").write_bytes(stories["sealed"].artifact() + b"x")
    trace("renamed").write_bytes(store.story("elsewhere").trace())
    artifact("swapped").write_bytes(store.story("elsewhere").artifact())
    artifact("stranger").write_bytes(store.story("stranger", trace_id="other").artifact())
    trace("open").write_bytes(stories["open"].trace() + b'{"half a li')
    artifact("lone").unlink()
    trace("orphan").unlink()
    malformed = "unreadable", "unavailable", "malformed_metadata"
    assert verdicts(store) == {
        "twins": ("unreadable", "unavailable", "ambiguous_trace"),
        **dict.fromkeys(["empty", "link", "late", "tail"], malformed),
        "sealed": ("sanitized", "unavailable", "malformed_metadata"),
        "long": ("sanitized", "paired", "malformed_metadata"),
        **dict.fromkeys(["old", "future"], ("sanitized", "unavailable", "unsupported_schema")),
        **dict.fromkeys(["renamed", "swapped"], ("sanitized", "mismatch", "filename_run_mismatch")),
        **dict.fromkeys(["dup1", "dup2"], ("sanitized", "paired", "duplicate_run_identity")),
        "stranger": ("sanitized", "mismatch", "inspection_correlation_missing"),
        "lone": ("sanitized", "trace_only", None),
        "orphan": ("absent", "inspection_only", None),
        "open": ("sanitized", "paired", None),
    }
    rows = {row["run_id"]: row for row in catalog(store).page()["items"]}
    assert list(rows) == sorted(rows)
    assert (rows["old"]["trace_schema_version"], rows["future"]["inspection_schema_version"]) == (1, 13)
    assert (rows["open"]["complete"], rows["long"]["name"], rows["long"]["status"]) == (False, None, None)


def test_a_footer_must_agree_with_its_file(store):
    # The offsets of its magic and size, the file's three sizes, the count and the two sequences.
    for number, offset in enumerate([0, 15, 23, 31, 39, 47, 55, 63]):
        story = store.rich(number)
        content = bytearray(story.artifact())
        content[offset - 192] ^= 2
        store.save(story).artifact_path(story).write_bytes(content)
    crowded, short = store.rich(8), store.rich(9)
    content = bytearray(crowded.artifact())
    content[42 - 192] = content[58 - 192] = 1  # more records than its bytes could hold
    store.save(crowded, short).artifact_path(crowded).write_bytes(content)
    store.artifact_path(short).write_bytes(short.artifact()[:100])
    assert list(verdicts(store).values()) == [("sanitized", "unavailable", "malformed_metadata")] * 10


@pytest.mark.parametrize("before_opening", [True, False])
def test_a_file_replaced_during_its_probe_is_unstable(store, monkeypatch, before_opening):
    story = store.story().stop()
    store.save(story).artifact_path(story).unlink()
    (store.root / "new").write_bytes(story.trace())
    pin = Directory.pin

    def replacing(*arguments):
        descriptor = None if before_opening else pin(*arguments)
        (store.root / "new").replace(store.trace_path(story))
        return descriptor or pin(*arguments)

    monkeypatch.setattr(Directory, "pin", replacing)
    assert verdicts(store) == {story.run_id: ("unreadable", "unavailable", "unstable_entry")}


@pytest.mark.parametrize("folder", ["traces", "inspection"])
def test_what_moves_after_the_listing_is_noticed(store, refused, monkeypatch, folder):
    story, names = store.story().stop(), Directory.names
    path, actions = getattr(store.save(story), folder), []

    def then_act(directory, limit):
        listed = names(directory, limit)
        if directory.role == folder:
            actions.pop()()
        return listed

    monkeypatch.setattr(Directory, "names", then_act)
    actions.append(next(path.iterdir()).unlink)
    assert verdicts(store)[story.run_id][2] == "unstable_entry"
    actions.append(lambda: (path.rename(store.root / "old"), path.mkdir()))
    with refused("source_changed", folder):
        catalog(store)


def test_rows_are_found_by_tags_and_plain_labels(store):
    for number, tags in enumerate([{"mode": "agent"}, {"mode": "agent", "suite": "unit"}, {"mode": "repl"}]):
        store.save(store.story(number, labels={"tags": tags, "name": "sha256:" + sha(f"job-{number}")}))
    for filters, numbers in [
        ({"tags": {"mode": "agent"}}, [0, 1]),
        ({"tags": {"mode": "agent", "suite": "unit"}}, [1]),
        ({"name": "job-2"}, [2]),
        ({"name": "job-2", "tags": {"mode": "agent"}}, []),
    ]:
        rows = catalog(store).page(filters)["items"]
        assert [row["run_id"] for row in rows] == list(map(store.ref, numbers))


def test_a_generation_is_immutable_and_binds_its_cursors(store, refused):
    first = catalog(store.save(*(store.story(number, second=number).stop() for number in range(3))))
    cursor = first.page(limit=1)["next_cursor"]
    assert catalog(store).digest == first.digest
    with refused("invalid_query", "another query"):
        first.page(limit=1, cursor=cursor, status="ok")
    with refused("invalid_query", "bundle"):
        first.page(bundle="x")
    digests = {first.digest}
    for change in (
        (store.traces / "notes.txt").touch,
        store.artifact_path(store.story(0)).unlink,
        lambda: store.save(store.story(1)),
    ):
        change()
        digests.add(catalog(store).digest)
    assert len(digests) == 4
    with refused("source_changed"):
        catalog(store).page(limit=1, cursor=cursor)
    assert first.page(limit=1, cursor=cursor)["items"][0]["complete"]
    window = first.page(from_="2026-09-01T10:00:01Z", to="2026-09-01T10:00:01Z", correlation="paired")
    assert [row["run_id"] for row in window["items"]] == [store.ref(1)]


@pytest.mark.parametrize(
    "ceiling",
    [{"directory_entries": 2}, {"runs": 2}, {"retained_bytes": 999}, {"seconds": 0}, {"listing_seconds": 0}],
)
def test_a_ceiling_refuses_the_whole_generation(store, refused, ceiling):
    store.save(*map(store.story, range(3)))
    with refused("catalog_limit_exceeded", f"limit of {next(iter(ceiling.values()))} "):
        catalog(store, **ceiling)


def test_forty_runs_are_paged_into_sessions_of_sixteen(store):
    store.save(*map(store.rich, range(40))).traces.joinpath("damaged.jsonl").write_bytes(b"{")
    generation, cursor, sessions = catalog(store), None, []
    while cursor or not sessions:
        page = generation.page(state="admissible", correlation="paired", limit=16, cursor=cursor)
        cursor, runs = page["next_cursor"], [row["run_id"] for row in page["items"]]
        with store.private(runs=runs, ceilings=PROFILE) as evidence:
            assert store.open_files() == len(runs)
            sessions.append({run: len(list(evidence.items(run, "turns"))) for run in runs})
    assert list(map(len, sessions)) == [16, 16, 8]
    assert sessions[0] | sessions[1] | sessions[2] == {store.ref(number): 2 for number in range(40)}
