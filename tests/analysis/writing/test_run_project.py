import hashlib
import json
import os
import re
import stat

import pytest

from ptclisp.analysis import open_traces, run_project
from ptclisp.kernel import Capability, KernelError, MemorySink


def files(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def refusal(*arguments, **options):
    with pytest.raises(KernelError) as caught:
        run_project(*arguments, **options)
    return caught.value


def test_sinks_get_what_the_files_get(write_project):
    project = write_project("(return 1)")
    events = MemorySink()
    inspection = MemorySink()
    run = run_project(project, events=events, inspection=inspection)
    assert events.lines == (project / ".ptc/traces" / f"{run.run_id}.jsonl").read_bytes().splitlines()
    assert inspection.records[-1]["payload"]["value"] == 1


def test_a_keyword_that_would_do_nothing_is_refused(write_project):
    project = write_project("(return 1)")
    recorded = run_project(project).run_id
    with pytest.raises(TypeError, match="Did you mean models"):
        run_project(project, replay=recorded, model={})
    assert "ceilings" in refusal(project, replay=recorded, ceilings={"run_duration_ms": 9}).message


def test_a_prelude_that_nothing_uses_is_refused(write_project, tmp_path):
    project = write_project("(return 1)")
    helper = tmp_path / "helper.clj"
    helper.write_text("(ns mian) (defn two [] 2)")
    assert "Did you mean main?" in refusal(project, preludes=[helper]).message

    caller = tmp_path / "caller.clj"
    caller.write_text("(ns main) (defn run [input] (mian/two))")
    assert run_project(project, preludes=[helper, caller]).value == 2


def test_a_project_run_leaves_files_that_agree(write_project):
    project = write_project('(return {:city "Malmö" :rain 1200.0})')
    run = run_project(project)

    root, ref = project / ".ptc", run.run_id
    assert re.fullmatch("cmd-[0-7][0-9a-hjkmnp-tv-z]{25}", ref)
    assert run.value == {"city": "Malmö", "rain": 1200.0}
    assert files(root) == [
        f"envelopes/{ref}.json",
        f"inspection/{ref}.ptcins",
        f"journal/{ref}.journal",
        f"results/{ref}.json",
        f"traces/{ref}.jsonl",
    ]
    assert {mode(directory) for directory in (root, *root.iterdir())} == {0o700}
    assert mode(run.paths["inspection"]) == 0o600
    assert json.loads(run.paths["envelope"].read_bytes()) == run.envelope
    result = run.paths["result"].read_bytes()
    assert result == '{"city":"Malmö","rain":1.2e3}'.encode()
    with open_traces(root / "traces", inspection=root / "inspection") as evidence:
        opened = evidence.open(ref)
    assert opened["run"]["result_hash"] == "sha256:" + hashlib.sha256(result).hexdigest()
    assert opened["result"]["value"] == run.value


def test_a_manifest_alone_writes_nothing(write_project):
    project = write_project("(return 1)")
    run = run_project(project / "ptc.json")
    assert (run.value, run.paths) == (1, {})
    assert set(run.envelope["artifact_state"].values()) == {"not_requested"}
    assert not (project / ".ptc").exists()


def test_given_destinations_replace_the_projects_but_the_ledger_is_kept(write_project, tmp_path):
    project, out = write_project("(return 1)"), tmp_path / "out"
    out.mkdir()
    run = run_project(project, trace_dir=out, inspect=out / "i.ptcins", output=out / "r", envelope=out / "e")
    assert files(out) == [f"{run.run_id}.jsonl", "e", "i.ptcins", "r"]
    assert files(project / ".ptc") == [f"envelopes/{run.run_id}.json", f"journal/{run.run_id}.journal"]
    assert (out / "e").read_bytes() == (project / ".ptc/envelopes" / f"{run.run_id}.json").read_bytes()


def test_a_private_run_keeps_its_value_in_private_files(write_project):
    run = run_project(write_project("(return (:pin input))"), private_input={"pin": "8-4-2"})
    assert run.private and run.value == "8-4-2"
    assert run.paths["trace"].name.endswith(".private.jsonl")
    assert run.paths["result"].name.endswith(".private.json")
    assert {mode(run.paths[role]) for role in ("trace", "inspection", "result")} == {0o600}
    assert (run.envelope["artifact_class"], run.envelope["result"]) == (
        "private",
        {"result_class": "private"},
    )
    assert "8-4-2" not in repr(run)


def test_a_failed_run_is_returned_with_its_evidence(write_project):
    run = run_project(write_project('(fail {:kind "invalid-input"})'))
    assert (run.ok, run.exit_status) == (False, 5)
    assert run.envelope["artifact_state"] == {
        "trace": "written",
        "inspection": "written",
        "result": "not_written",
    }
    error = run.envelope["error"]
    assert (error["code"], error["failure_kind"]) == ("workflow_failed", "invalid-input")
    assert error["source"] == {"kind": "component", "name": "main.clj", "line": 4, "column": 3}
    with pytest.raises(KernelError, match="invalid-input"):
        run.value  # noqa: B018


@pytest.mark.parametrize(
    "options, code",
    [
        ({"trace_dir": "absent"}, "trace_directory_missing"),
        ({"inspect": "run.jsonl"}, "invalid_inspection_destination"),
        ({"inspect": "absent/run.ptcins"}, "inspection_directory_missing"),
        ({"inspect": "old.ptcins"}, "inspection_destination_exists"),
        ({"output": "old.ptcins"}, "destination_exists"),
        ({"envelope": "old.ptcins"}, "envelope_destination_exists"),
        ({"output": "same", "envelope": "./same"}, "conflicting_arguments"),
        ({"inspect": "same.ptcins", "output": "same.ptcins"}, "conflicting_arguments"),
        ({"output": "a", "private_output": "b"}, "conflicting_arguments"),
        ({"input": {}, "private_input": {}}, "conflicting_arguments"),
        ({"private_input": {}, "output": "plain.json"}, "private_destination_required"),
    ],
)
def test_a_bad_destination_is_refused_before_any_work(write_project, tmp_path, monkeypatch, options, code):
    project = write_project("(return (tool/work {}))", artifacts={"envelope": False})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.ptcins").write_text("old")
    before, calls = files(tmp_path), []
    assert refusal(project, capabilities=[Capability("work", calls.append)], **options).code == code
    assert (calls, files(tmp_path), (tmp_path / "old.ptcins").read_text()) == ([], before, "old")


def test_a_refusal_is_recorded_in_the_envelope_without_its_path(write_project, tmp_path):
    refusal(write_project("(return 1)"), trace_dir=tmp_path / "absent", envelope=tmp_path / "e.json")
    text = (tmp_path / "e.json").read_text()
    envelope = json.loads(text)
    assert (envelope["status"], envelope["execution"]) == ("error", {"state": "not_started"})
    assert envelope["error"]["code"] == "trace_directory_missing"
    assert "absent" not in text


def test_the_artifact_root_is_completed_but_never_trusted_when_open(write_project, tmp_path):
    project = write_project("(return 1)", artifacts={"root": "build/evidence", "result": False})
    root = project / "build/evidence"
    assert run_project(project).ok
    (root / "results").rmdir()
    assert run_project(project).ok

    (root / "results").chmod(0o755)
    assert f"chmod 700 {root}/results" in refusal(project).message
    (root / "results").rmdir()
    (root / "results").symlink_to(root / "traces")
    assert "not a link" in refusal(project).message


def test_the_envelope_carries_the_runs_usage(write_project):
    project = write_project("(return [(:status (tool/work {})) (:status (tool/work {}))])")
    run = run_project(project, capabilities=[Capability("work", lambda arguments: 1)])
    usage = run.envelope["execution"]["usage"]
    stop = json.loads(run.paths["trace"].read_bytes().splitlines()[-1])
    assert usage["capability_calls"]["workflow"] == {"work": 2}
    assert usage.items() >= stop["data"]["usage"].items()
    assert (usage["llm_usage_state"], usage["llm_usage"], usage["unattributed_model_calls"]) == (
        "available",
        [],
        0,
    )


def test_runs_leak_no_descriptor(write_project):
    project = write_project("(return (/ 1 (:n input)))")
    run_project(project, input={"n": 1})
    before = len(os.listdir("/dev/fd"))
    assert run_project(project, input={"n": 1}).ok
    assert not run_project(project, input={"n": "one"}).ok
    refusal(project, output=project / "ptc.json")
    assert len(os.listdir("/dev/fd")) <= before
