import json
import os
import stat

import pytest

from ptclisp.analysis import open_traces, run_project
from ptclisp.kernel import Capability

CHAT = """
  (let [first-turn [{:role "user" :content "Rain?"}]
        reply (:value (tool/llm-request {:system "Be brief." :messages first-turn}))
        history (conj first-turn {:role "assistant" :content (:content reply)}
                      {:role "user" :content "When?"})]
    (return (:content (:value (tool/llm-request {:system "Be brief." :messages history})))))"""


@pytest.fixture
def run(write_project, tmp_path):
    replies = iter(["Yes.", "At noon."])
    model = Capability("llm-request", lambda request: {"content": next(replies)})
    (tmp_path / "out").mkdir()
    return run_project(write_project(CHAT), capabilities=[model])


def transcript(ptc, run_id, output="out/chat.json"):
    sources = "--traces", "app/.ptc/traces", "--inspection", "app/.ptc/inspection"
    return ptc("transcript", run_id, *sources, "--private-unattended", "--private-output", output)


def test_a_transcript_is_the_whole_conversation_in_a_private_file(ptc, run, tmp_path):
    done = transcript(ptc, run.run_id)
    assert done.json == {"command": "transcript", "path": "out/chat.json", "run_ref": run.run_id, "turns": 2}
    file = tmp_path / "out/chat.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    (stream,) = json.loads(file.read_bytes())["conversation"]["streams"]
    assert [turn["assistant"]["content"] for turn in stream["turns"]] == ["Yes.", "At noon."]
    assert "transcript/destination_exists" in transcript(ptc, run.run_id).err


@pytest.mark.parametrize(
    "run_id, output, code",
    [
        ("../x", "out/chat.json", "invalid_run_reference"),
        ("cmd-" + "0" * 26, "out/chat.json", "selected_trace_missing"),
        (None, "chat.json", "source_separation_failed"),
        (None, "link/chat.json", "destination_unsafe"),
        (None, "absent/chat.json", "destination_directory_missing"),
    ],
)
def test_a_refused_transcript_writes_nothing(ptc, run, tmp_path, run_id, output, code):
    (tmp_path / "link").symlink_to("out")
    before = set(tmp_path.rglob("*"))
    done = transcript(ptc, run_id or run.run_id, output)
    assert done.status == 1 and done.err.startswith(f"error: transcript/{code}: ")
    assert set(tmp_path.rglob("*")) == before


def test_verify_passes_sound_evidence(ptc, run):
    assert ptc("verify", "app/.ptc") == (
        0,
        "Checked 1 trace, 1 inspection artifact and 1 result: all sound.\n",
        "",
    )
    assert "checked alone" in ptc("verify", run.paths["inspection"]).err
    assert ptc("verify", "absent").status == 1


@pytest.mark.parametrize(
    "role, old, new, words",
    [
        ("trace", b'"sequence":3', b'"sequence":1', "sequence_conflict: line 3"),
        ("inspection", b"Rain?", b"Snow?", "frame 1"),
        ("result", b"noon", b"dusk", "result_hash_mismatch"),
    ],
)
def test_verify_names_the_damaged_file_and_the_place(ptc, run, role, old, new, words):
    path = run.paths[role]
    path.write_bytes(path.read_bytes().replace(old, new))
    done = ptc("verify", "app/.ptc")
    assert done.status == 1
    assert any(path.name in line and words in line for line in done.out.splitlines())
    assert any(path.name in problem["path"] for problem in ptc("verify", "--json", "app").json["problems"])


def test_import_warns_of_artifacts_without_their_traces(ptc, run):
    done = ptc("import", run.paths["inspection"], "new")
    assert done.status == 0 and "no trace was given" in done.err
    assert ptc("import", "app/.ptc", "newer").err == ""


def test_import_converts_an_old_trace_into_a_new_directory(ptc, run, tmp_path):
    events = [json.loads(line) for line in run.paths["trace"].read_bytes().splitlines()]
    del events[-1]["data"]["usage"]["llm_budget"]
    (tmp_path / "out" / run.paths["trace"].name).write_text("".join(json.dumps(e) + "\n" for e in events))
    assert "`ptc import`" in ptc("verify", "out").out

    done = ptc("import", "out", "new")
    assert done.status == 0 and "Wrote 1 trace to new/traces" in done.out
    assert open_traces("new/traces").open(run.run_id)["run"]["result_hash"] == run.result.result_hash
    assert ptc("import", "out", "new").err.startswith("error: import/destination_exists: ")

    (tmp_path / "out/cut.jsonl").write_text("{")
    assert "out/cut.jsonl" in ptc("import", "out", "newer").err
    assert sorted(os.listdir(tmp_path)) == ["app", "new", "out"]
