"""`ptc prune`: whole runs go, and those that wait or run stay."""

import os
import shutil
import signal
import time
from itertools import count

import pytest

import ptclisp
from ptclisp.analysis import run_project


def files(root):
    return sorted(str(file.relative_to(root)) for file in root.glob("*/*"))


def test_it_says_first_and_removes_whole_chains_but_none_that_waits(till, ptc):
    first = till.finish()
    (till.root / "replay").mkdir()
    (till.root / "replay" / f"{first}.json").write_text("{}")
    (till.root / "results" / "mine.json").write_text("1")
    waiting, (a, b) = till.wait()
    before = files(till.root)

    assert "1 of 2 runs" in ptc("prune", "--keep", "0", "--dry-run").out
    unasked = ptc("prune", "--keep", "0")
    assert unasked.status == 2 and "--yes" in unasked.err and files(till.root) == before

    pruned = ptc("prune", "--keep", "0", "--yes")
    assert "a chain of 2" in pruned.out and "1 run waiting" in pruned.out and "Removed 1 run" in pruned.err
    assert files(till.root) == [name for name in before if waiting in name or "mine" in name]
    assert ptc("resume", waiting, "--approve", a, "--approve", b).status == 0


def test_age_and_count(ptc, write_project):
    project = write_project("1")
    ids = [run_project(project).run_id for _ in range(4)]
    assert ptc("run", project, "--input", "absent.json").status == 3  # it leaves just an envelope

    def doomed(*options):
        return [
            run["run_id"] for run in ptc("prune", project, "--dry-run", "--json", *options).json["remove"]
        ]

    assert doomed("--keep", "1") == ids[:3]
    assert doomed("--keep", "9") == []
    assert doomed("--older-than", "1h") == []
    assert len(doomed("--older-than", "2999-01-01")) == 5
    trace = project / ".ptc/traces" / f"{ids[2]}.jsonl"
    trace.write_text(trace.read_text().replace(f'"timestamp":"{time.gmtime().tm_year}', '"timestamp":"2001'))
    assert doomed("--older-than", "30d") == [ids[2]]
    assert doomed("--older-than", "30d", "--keep", "4") == []
    assert ptc("prune", project).status == 2


@pytest.mark.parametrize("inspection", [True, False])
def test_a_run_that_is_under_way_stays(ptc, write_project, inspection):
    project = write_project("(:value (tool/prune {}))", artifacts={"inspection": inspection})

    def prune() -> dict:
        return ptc("prune", project, "--keep", "0", "--interrupted", "--yes", "--json").json

    run = run_project(project, capabilities=[ptclisp.tool(prune, effect="read")])
    assert run.value == {"remove": [], "kept": {"running": [run.run_id]}, "total": 1}


def test_interrupted_and_damaged_runs_stay(ptc, write_project):
    project = write_project("(tool/stop {})")

    def stop() -> None:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.5)

    with pytest.raises(KeyboardInterrupt):
        run_project(project, capabilities=[ptclisp.tool(stop, effect="read")])
    assert "It can be resumed" in ptc("show", "--project", project).out
    (project / ".ptc/traces/torn.jsonl").write_text("{")
    assert ptc("prune", project, "--keep", "0", "--json").json["kept"].keys() == {"interrupted", "damaged"}
    ptc("prune", project, "--keep", "0", "--interrupted", "--yes")
    assert files(project / ".ptc") == ["traces/torn.jsonl"]


def test_stopped_at_any_file_it_leaves_a_sound_store_and_finishes_next_time(till, ptc, tmp_path, monkeypatch):
    till.finish()
    unlink = os.unlink
    for allowed in range(len(files(till.root))):
        store = tmp_path / f"copy {allowed}"
        shutil.copytree(till.root, store)
        kept, *others = (store / "journal").iterdir()
        for other in others:  # the copy has lost the hard link
            other.unlink()
            other.hardlink_to(kept)
        attempts = count()

        def failing(path, attempts=attempts, allowed=allowed):
            if next(attempts) == allowed:
                raise PermissionError(13, "Permission denied", path)
            unlink(path)

        with monkeypatch.context() as patch:
            patch.setattr(os, "unlink", failing)
            assert "prune again" in ptc("prune", store, "--keep", "0", "--yes").err
        assert ptc("verify", store).status == 0
        assert ptc("runs", store, "--status", "waiting", "--json").json["runs"] == []
        assert ptc("prune", store, "--keep", "0", "--yes").status == 0
        assert files(store) == []
