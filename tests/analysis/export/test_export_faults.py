"""Whichever step of an export fails: no partial file, no earlier run lost, and a message that says so."""

import errno
import itertools
import os
import resource
import shutil
from contextlib import contextmanager
from functools import partial

import pyarrow.parquet as pq
import pytest

from ptclisp.analysis import EvidenceError, export_parquet, write_otlp
from ptclisp.analysis.export import otlp

TABLES = ("runs", "events", "capability_calls", "model_calls")


@contextmanager
def failing(call, lasting, step):
    """The call of this number fails, and if `lasting` so do all after it."""
    real, counter = getattr(os, call), itertools.count()

    def faulty(*arguments, **options):
        if (seen := next(counter)) == step or (lasting and seen > step):
            if call == "write":
                real(arguments[0], arguments[1][:5])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, call, faulty)
        yield


@contextmanager
def small_files(step):
    """Parquet's library writes without Python, so the system itself must refuse."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (step * 700, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def refusal(export, fault):
    try:
        with fault:
            export()
    except EvidenceError as error:
        return error


def rows(dataset):
    files = {table: (dataset / table).glob("*/*") for table in TABLES}
    return {
        table: sorted((row["run_id"], repr(row)) for file in files[table] for row in read(file))
        for table in TABLES
    }


def read(file):
    return pq.ParquetFile(file).read().to_pylist()


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(small_files, id="write"),
        *(pytest.param(partial(failing, call, True), id=call) for call in ("fsync", "rename", "replace")),
        pytest.param(partial(failing, "fsync", False), id="fsync once"),
        pytest.param(partial(failing, "replace", False), id="replace once"),
    ],
)
def test_each_step_of_a_parquet_export_failing_in_turn(store, tmp_path, fault):
    growing, other = store.story(1).begin(), store.story(2).begin()
    export_parquet(store.save(growing, other).public(), tmp_path / "early")
    late = store.save(growing.stop(), store.rich(3)).public()
    export_parquet(late, tmp_path / "whole")
    earlier, whole = rows(tmp_path / "early"), rows(tmp_path / "whole")
    for step in itertools.count():
        dataset = shutil.copytree(tmp_path / "early", tmp_path / str(step))
        if not (error := refusal(partial(export_parquet, late, dataset), fault(step))):
            break
        cause = os.strerror(errno.EFBIG if fault is small_files else errno.ENOSPC)
        assert error.code == "destination_unavailable"
        assert f"{dataset}: {cause}." in error.message and "export again" in error.message
        now = rows(dataset)  # which reads every file whole
        for table in TABLES:
            assert set(now[table]) <= {*earlier[table], *whole[table]}
            assert {row for row in earlier[table] if row[0] == other.run_id} <= set(now[table])
        if store.ref(3) in dict(now["runs"]):
            assert all(set(now[table]) >= set(whole[table]) for table in TABLES[1:])
        export_parquet(late, dataset)
        assert rows(dataset) == whole
        assert sorted(os.listdir(dataset)) == sorted(["_ptc_lock", *TABLES])
    assert step > 0 and rows(dataset) == whole


def test_every_new_name_is_on_disk_before_the_means_to_finish_are_removed(store, tmp_path, monkeypatch):
    dataset, synced = tmp_path / "dataset", {}

    def note(descriptor):
        if (dataset / "_ptc_ready").exists():
            for folder in filter(os.path.isdir, (dataset, *dataset.rglob("*"))):
                if os.path.samestat(folder.stat(), os.fstat(descriptor)):
                    synced[folder] = set(os.listdir(folder))

    monkeypatch.setattr(os, "fsync", note)
    export_parquet(store.save(store.rich()).public(), dataset)
    assert [path for path in dataset.rglob("*") if path.name not in synced.get(path.parent, ())] == []


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "from then on"])
@pytest.mark.parametrize("call", ["write", "fsync", "link"])
@pytest.mark.parametrize("name", ["spans.pb", "spans.jsonl"])
def test_each_step_of_an_otlp_file_failing_in_turn(store, tmp_path, monkeypatch, name, call, lasting):
    monkeypatch.setattr(otlp, "_BATCH", 3)
    evidence = store.save(store.rich()).public()
    write_otlp(evidence, tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for step in itertools.count():
        (folder := tmp_path / str(step)).mkdir()
        if not (error := refusal(partial(write_otlp, evidence, folder / name), failing(call, lasting, step))):
            break
        assert error.code == "destination_unavailable"
        assert f"{folder / name}: No space left on device" in error.message
        assert all(str(path) in error.message and path.read_bytes() == whole for path in folder.iterdir())
    assert step > 0 and [path.read_bytes() for path in folder.iterdir()] == [whole]


def test_a_file_that_appears_during_an_export_is_left_as_it_is(store, tmp_path):
    path = tmp_path / "spans.pb"
    with pytest.raises(EvidenceError, match="appeared while") as caught:
        write_otlp(store.save(store.rich()).public(), path, progress=lambda *_: path.write_text("mine"))
    assert (caught.value.code, path.read_text()) == ("destination_exists", "mine")
