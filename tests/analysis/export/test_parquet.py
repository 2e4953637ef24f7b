import itertools
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pandas
import pyarrow.parquet as pq
import pytest

from ptclisp.analysis import EvidenceError, export_parquet, open_traces
from ptclisp.analysis.export import parquet

TABLES = ("runs", "events", "capability_calls", "model_calls")
SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture
def dataset(tmp_path):
    return tmp_path / "données 1"


def rows(dataset, table):
    return pq.read_table(dataset / table).to_pylist()


def contents(dataset):
    return {table: sorted(map(repr, rows(dataset, table))) for table in TABLES}


def fresh(evidence, dataset):
    """What one export of this evidence gives."""
    export_parquet(evidence, dataset.with_name("fresh"))
    return contents(dataset.with_name("fresh"))


def test_the_sample_is_what_an_export_gives(dataset):
    export_parquet(open_traces(SAMPLES / "traces"), dataset)
    assert contents(dataset) == contents(SAMPLES / "dataset")
    for table in TABLES:
        assert pq.read_table(dataset / table).schema == pq.read_table(SAMPLES / "dataset" / table).schema


def test_the_manual_names_every_column():
    page = (Path(__file__).parents[3] / "docs/export.md").read_text("utf-8")
    names = {name for table in TABLES for name in pq.read_table(SAMPLES / "dataset" / table).column_names}
    assert [name for name in names if f"`{name}`" not in page] == []


def test_rows_agree_with_the_read_model(store, random_story, dataset, monkeypatch):
    monkeypatch.setattr(parquet, "_GROUP", 20)
    monkeypatch.setattr(parquet, "_PART", 60)
    evidence = store.save(*map(random_story, range(40))).public()
    assert export_parquet(evidence, dataset) == (40, 0, 0, [])
    events = rows(dataset, "events")
    assert len(pandas.read_parquet(dataset / "runs")) == 40
    for row in rows(dataset, "runs"):
        run = evidence.open(row["run_id"])["run"]
        keys = (
            "trace_id status terminal_reason complete truncated duration_ms evaluations llm_calls result_hash"
        )
        assert [row[key] for key in keys.split()] == [run[key] for key in keys.split()]
        assert (dict(row["tags"]), row["errors"]) == (run["tags"], run["error_count"])
        assert (row["started_at"], row["date"]) == (
            datetime.fromisoformat(run["start_timestamp"]),
            run["start_timestamp"][:10],
        )
        assert [
            (each["sequence"], each["type"], json.loads(each["data"]), each["date"])
            for each in events
            if each["run_id"] == row["run_id"]
        ] == [
            (each["sequence"], each["type"], each["data"], row["date"])
            for each in evidence.items(row["run_id"], "activity")
        ]


def test_a_call_joins_its_start_to_its_stop(store, dataset):
    story = store.story().begin()
    story.call("shop", {}, {"status": "error"}, kind="timeout", reason="provider_timeout", duration_ms=9)
    story.call("llm-request", {}, None, mission="default", alias="m", installation_revision="v1")
    export_parquet(store.save(story).public(), dataset)
    failed, unanswered = rows(dataset, "capability_calls")
    assert failed == {
        **{"run_id": story.run_id, "capability_id": "capability-1", "evaluation_id": "w", "name": "shop"},
        **{"environment": "workflow", "mission_name": None, "status": "error", "duration_ms": 9},
        **{"error_kind": "timeout", "error_reason": "provider_timeout", "date": "2026-09-01"},
        "started_at": datetime(2026, 9, 1, 10, 0, 0, 2_000, UTC),
        "stopped_at": datetime(2026, 9, 1, 10, 0, 0, 3_000, UTC),
    }
    assert (unanswered["status"], unanswered["stopped_at"]) == ("open", None)
    (call,), (run,) = rows(dataset, "model_calls"), rows(dataset, "runs")
    assert (call["usage_state"], call["cost_microusd"], run["cost_microusd"]) == ("missing", None, None)


def test_values_that_fit_no_column_are_null_there(store, odd_story, dataset):
    export_parquet(store.save(odd_story).public(), dataset)
    assert [json.loads(row["data"]) for row in rows(dataset, "events")] == [
        e["data"] for e in odd_story.events
    ]
    (call,), (run,) = rows(dataset, "model_calls"), rows(dataset, "runs")
    assert [call["duration_ms"], call["status"], run["status"], run["name"]] == [None] * 4
    assert export_parquet(store.public(), dataset).unchanged == 1


def test_exporting_again_touches_nothing_whatever_the_line_endings(store, random_story, dataset):
    export_parquet(store.save(*map(random_story, range(9))).public(), dataset)
    before = {path: path.stat().st_mtime_ns for path in dataset.rglob("*.parquet")}
    for path in store.traces.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert export_parquet(store.public(), dataset) == (0, 0, 9, [])
    assert {path: path.stat().st_mtime_ns for path in dataset.rglob("*.parquet")} == before


def test_an_open_run_is_replaced_as_it_grows_and_never_by_an_older_copy(store, dataset):
    growing, killed = store.story(1).begin(), store.story(2).begin()
    early = store.save(growing, killed).public()
    export_parquet(early, dataset)
    for grow in (lambda: growing.call("shop", {}, {"status": "ok"}), growing.stop):
        grow()
        assert export_parquet(store.save(growing).public(), dataset) == (0, 1, 1, [])
    assert export_parquet(early, dataset) == (0, 0, 2, [])
    assert contents(dataset) == fresh(store.public(), dataset)


def test_other_events_under_a_known_id_are_reported(store, dataset, ptc):
    export_parquet(store.save(store.story(1).stop(), store.story(2).begin()).public(), dataset)
    store.save(store.story(1).stop("error"), store.story(2, second=5).begin().stop(), store.story(3))
    done = ptc("export", "--traces", store.traces, "--format", "parquet", "--output", dataset, "--json")
    assert (done.status, done.json["added"], done.json["conflicts"]) == (1, 1, [store.ref(1), store.ref(2)])
    assert "export/run_conflict" in done.err
    assert sorted(str(row["status"]) for row in rows(dataset, "runs")) == ["None", "None", "ok"]


def test_machines_share_a_dataset_or_merge_their_own(store, random_story, dataset, tmp_path):
    stories, writers = list(map(random_story, range(30))), []
    for machine in range(3):
        (traces := tmp_path / f"machine-{machine}").mkdir()
        for story in stories[machine * 5 : machine * 5 + 20]:
            (traces / f"{story.run_id}.jsonl").write_bytes(story.trace())
        command = ["export", "--traces", traces, "--format", "parquet", "--output", dataset, "--json"]
        writers.append(
            subprocess.Popen([sys.executable, "-m", "ptclisp.cli", *command], stdout=subprocess.PIPE)
        )
    assert sum(json.loads(writer.communicate()[0])["added"] for writer in writers) == 30
    evidence, merged = store.save(*stories).public(), tmp_path / "merged"
    for cohort in ("baseline", "candidate"):
        export_parquet(evidence, tmp_path / cohort, tags={"cohort": cohort})
        shutil.copytree(tmp_path / cohort, merged, dirs_exist_ok=True)
    assert contents(dataset) == contents(merged) == fresh(evidence, dataset)
    assert export_parquet(evidence, merged).unchanged == 30


@pytest.mark.parametrize("company", [0, 1])
def test_a_run_that_a_merge_doubled_is_single_after_its_next_export(store, dataset, tmp_path, company):
    story = store.story(1).begin()
    early = store.save(story, *[store.story(2)] * company).public()
    export_parquet(early, dataset)
    late = store.save(story.stop()).public()
    export_parquet(late, tmp_path / "other", status="ok")
    shutil.copytree(tmp_path / "other", dataset, dirs_exist_ok=True)
    assert export_parquet(early, dataset) == (0, 0, 1 + company, [])
    assert export_parquet(late, dataset) == (0, 1, company, [])
    assert contents(dataset) == fresh(late, dataset)


def test_a_shorter_run_that_ended_is_no_older_copy(store, dataset):
    export_parquet(store.save(store.story(1).begin().stop()).public(), dataset)
    assert export_parquet(store.save(store.story(1).stop(None)).public(), dataset).conflicts == [store.ref(1)]


def test_an_export_that_dies_at_any_step_is_finished_by_the_next(store, dataset, monkeypatch):
    stories = [store.story(number).begin() for number in range(2)]
    early = store.save(*stories).public()
    late = store.save(stories[0].stop(), store.rich(2)).public()
    expected, sync = fresh(late, dataset), os.fsync
    for step in itertools.count():
        export_parquet(early, place := dataset / str(step))
        left, crashed = [step], place.with_name(f"{step} crashed")

        def copy_as_a_crash_leaves_it(descriptor, left=left, place=place, crashed=crashed):
            if left[0] == 0:
                shutil.copytree(place, crashed)
            left[0] -= 1

        monkeypatch.setattr(os, "fsync", copy_as_a_crash_leaves_it)
        export_parquet(late, place)
        if not crashed.exists():
            break
        export_parquet(late, crashed)
        assert contents(crashed) == expected
        assert sorted(os.listdir(crashed)) == sorted(["_ptc_lock", *TABLES])
        monkeypatch.setattr(os, "fsync", sync)
    assert step > 16


def test_private_evidence_is_never_exported(store, dataset, ptc):
    store.save(store.rich(1)).save(store.rich(2), private=True)
    with store.private() as evidence:
        export_parquet(evidence, dataset)
    everything = repr(contents(dataset))
    assert [word in everything for word in (store.ref(1), store.ref(2), "be brief", "sku")] == [1, 0, 0, 0]
    (store.traces / "cut.jsonl").write_text("{")
    done = ptc("export", "--traces", store.traces, "--format", "parquet", "--output", dataset)
    assert (done.status, done.out) == (0, f"Added 0 runs to {dataset}; 0 updated, 1 already there.\n")
    assert "cut.jsonl is damaged" in done.err and "1 private trace withheld" in done.err
    assert "--private" not in done.err


def test_a_damaged_part_is_named(store, dataset):
    export_parquet(store.save(store.story()).public(), dataset)
    (part,) = dataset.glob("runs/*/*")
    part.write_bytes(b"PAR1")
    with pytest.raises(EvidenceError, match=part.name) as caught:
        export_parquet(store.public(), dataset)
    assert caught.value.code == "dataset_damaged"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("parquet --output .", "holds other files"),
        ("parquet --output s3://bucket/runs", "not a URL"),
        ("parquet --output caf\udce9", "only UTF-8 paths"),
        ("parquet --output taken", "cannot write taken: Not a directory"),
        ("parquet --output taken/below", "cannot write taken/below"),
        ("parquet --endpoint https://collector.example", "--endpoint is for --format otlp"),
        ("parquet --output new --since soon", "--since"),
        ("parquet --output new --run-id nobody", "export/not_found"),
        ("otlp --output taken", "never replaced"),
        ("otlp --output missing/spans.pb", "mkdir -p missing"),
        ("otlp", "--output --endpoint is required"),
        ("csv --output new", "invalid choice"),
    ],
)
def test_refusals_write_nothing(store, ptc, tmp_path, arguments, words):
    store.save(store.story())
    (tmp_path / "taken").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    done = ptc("export", "--traces", store.traces, "--format", *arguments.split())
    assert done.status in (1, 2) and words in done.err, done.err
    assert (sorted(tmp_path.rglob("*")), (tmp_path / "taken").read_text()) == (before, "mine")


@pytest.mark.parametrize(("kind", "library"), [("parquet", "pyarrow"), ("otlp", "opentelemetry")])
def test_a_missing_extra_gives_its_command(kind, library, tmp_path):
    script = (
        f"import sys; sys.modules[{library!r}] = None; from ptclisp.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "export", "--format", kind, "--output", "new"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, "pip install 'ptclisp[export]'" in done.stderr) == (1, True), done.stderr


def test_help_works_without_the_extra_and_a_call_gives_its_command():
    script = """
import pydoc, sys
sys.modules["pyarrow"] = sys.modules["opentelemetry"] = None
import ptclisp.analysis
from ptclisp.analysis import EvidenceError, export_parquet
assert "open_traces" in pydoc.render_doc(ptclisp.analysis, renderer=pydoc.plaintext)
try:
    export_parquet(None, "new")
except EvidenceError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'ptclisp[export]'" in done.stdout, done.stderr
