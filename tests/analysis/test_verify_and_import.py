import copy
import json
import os
from pathlib import Path

import pytest

from ptclisp.analysis import EvidenceError, import_evidence, open_traces, verify
from ptclisp.kernel import KernelError


def found(report):
    return [
        (Path(problem.path).name, problem.code, problem.message.split(":")[0]) for problem in report.problems
    ]


def test_verify_reports_every_damaged_file_with_its_place(store):
    stories = {name: store.rich(name) for name in ("cut", "flipped", "forged", "orphan", "sound")}
    stories["forged"].records[-3]["correlation"]["evaluation_id"] = "other"
    stories["result"], stories["wrong"] = store.story(1).finish([1]), store.story(2).finish([2])
    store.save(*stories.values())
    (store.root / "results").mkdir()
    for name in (f"{store.ref(1)}.private.json", f"{store.ref(2)}.json", "unrelated.json"):
        (store.root / "results" / name).write_bytes(b"[1]\n")
    (store.traces / "cut.jsonl").write_bytes(stories["cut"].trace()[:-5])
    (store.traces / "orphan.jsonl").unlink()
    (store.inspection / "flipped.ptcins").write_bytes(
        stories["flipped"].artifact().replace(b"(ns main)", b"(ns mean)")
    )
    report = verify([store.root, store.traces / "sound.jsonl"])
    assert (report.traces, report.artifacts, report.results) == (6, 7, 2)
    assert [problem[:2] for problem in found(report)] == [
        ("flipped.ptcins", "malformed_source"),
        ("forged.ptcins", "inspection_correlation_missing"),
        ("orphan.ptcins", "inspection_correlation_missing"),
        (f"{store.ref(2)}.json", "result_hash_mismatch"),
        ("cut.jsonl", "malformed_jsonl"),
    ]
    places = [problem[2] for problem in found(report)]
    assert places[0].startswith("frame 2 (byte ") and (places[1], places[4]) == ("frame 21", "line 16")


def test_verify_takes_single_files_and_says_what_it_could_not_pair(store):
    story = store.rich()
    trace, artifact = (
        store.save(story).trace_path(story).rename(store.root / "any.log"),
        store.artifact_path(story),
    )
    together, alone = verify([trace, artifact]), verify(artifact)
    assert (together.problems, together.unpaired) == ([], [])
    assert (alone.problems, alone.unpaired) == ([], [str(artifact)])
    for path, words in ((store.root / "absent", "does not exist"), (store.traces, "holds no trace")):
        with pytest.raises(EvidenceError, match=words):
            verify(path)


def test_verify_waits_on_no_pipe(store):
    pipes = [store.root / f"pipe.{suffix}" for suffix in ("json", "jsonl", "ptcins")]
    for pipe in pipes:
        os.mkfifo(pipe)
    assert ["regular file" in problem.message for problem in verify(pipes).problems] == [True] * 3


@pytest.fixture
def old(store):
    """A run in today's formats, and a directory that holds it as 0.13 would have written it."""
    story, cost = store.story().prelude({"main": ("(ns main)", [])}), {"currency": "USD", "microunits": 124}
    usage = {"input": 5, "output": 2, "total_cost": cost}
    result = {"status": "ok", "value": {"content": "é\x1b", "tokens": usage}}
    story.call("llm-request", {"messages": []}, result, usage=usage, usage_observation="reported")
    story.finish(1e3).events[-1]["data"]["usage"]["llm_spend"] = {"state": "available", **usage}

    aged = copy.deepcopy(story)
    aged.schema = 7
    del aged.events[2]["data"]["usage_observation"], aged.events[3]["data"]["usage"]["llm_budget"]
    del aged.records[1]["payload"]["request_hash"]
    aged.events[2]["data"]["usage"]["total_cost"] = 0.00012345
    aged.events[3]["data"]["usage"]["llm_spend"]["total_cost"] = 0.00012345
    (store.traces / "any.private.jsonl").write_bytes(aged.trace())
    records = [json.dumps(json.loads(payload), sort_keys=True) for payload in aged.payloads()]
    (store.inspection / "any.inspection.jsonl").write_bytes(
        "\r\n".join([*records, "", ""]).encode("utf-8-sig")
    )
    return story


def test_old_files_are_refused_with_the_way_on(store, old, refused):
    with refused("malformed_source", "ptc import"):
        open_traces(store.traces / "any.private.jsonl", private=True)
    with refused("unsupported_schema", "ptc import"):
        store.private()
    assert sum("ptc import" in problem.message for problem in verify(store.root).problems) == 2


def test_import_gives_the_bytes_of_a_current_run(store, old, tmp_path):
    assert import_evidence([store.root], tmp_path / "new") == (1, 1)
    assert import_evidence(tmp_path / "new", tmp_path / "again") == (1, 1)
    for root in (tmp_path / "new", tmp_path / "again"):
        trace, artifact = (
            root / f"traces/{old.run_id}.private.jsonl",
            root / f"inspection/{old.run_id}.ptcins",
        )
        assert (trace.read_bytes(), artifact.read_bytes()) == (old.trace(), old.artifact())
        assert artifact.stat().st_mode & 0o777 == trace.stat().st_mode & 0o777 == 0o600
    with pytest.raises(KernelError, match="exists already"):
        import_evidence(store.root, tmp_path / "new")


def test_import_makes_spend_incomplete_after_a_failed_call(store, tmp_path):
    story = store.story()
    story.call("llm-request", {}, {"status": "error"})
    story.stop().events[-1]["data"]["usage"] = {"llm_spend": {"state": "empty"}}
    store.trace_path(story).write_bytes(story.trace() + store.story(2).trace())
    assert import_evidence(store.traces, tmp_path / "new") == (2, 0)
    assert open_traces(tmp_path / "new/traces").open(story.run_id)["run"]["llm_spend"] == {
        "state": "incomplete"
    }


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("traces/any.private.jsonl", lambda text: text[:-9], "line 4"),
        (
            "traces/any.private.jsonl",
            lambda text: text.replace(b'"run_id":"', b'"run_id":"../'),
            "name of a file",
        ),
        ("inspection/any.inspection.jsonl", lambda text: text.replace(b"(ns main)", b"(ns mean)"), "line 1"),
        ("inspection/any.inspection.jsonl", lambda text: text.replace(b"capability-1", b"other"), "frame 2"),
    ],
)
def test_import_is_all_or_nothing_and_names_the_source(store, old, tmp_path, name, change, words):
    path = store.root / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(EvidenceError) as caught:
        import_evidence(store.root, tmp_path / "new")
    assert caught.value.message.startswith(str(path)) and words in caught.value.message
    assert list(tmp_path.iterdir()) == [store.root]
