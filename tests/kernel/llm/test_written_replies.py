"""Replay fixtures and scripts."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from ptclisp.analysis import run_project
from ptclisp.kernel import KernelError

SAMPLE = Path(__file__).with_name("fixtures.jsonl")
REPLAY = {"source": "llm_replay", "fixtures": "replies.jsonl"}
SCRIPT = {"source": "llm_script", "script": "replies.json"}
LINE = {"schema_version": 1, "request_hash": "sha256:" + "0" * 64, "response": {"content": "x"}}
BODY = '(mapv ask ["café" "twice" "twice"])'
REPLIES = [
    {"content": "olé", "tokens": {"input": 9, "output": 2, "total_cost": 0.0000011}},
    {"error": "rate_limited"},
    {"program": "(+ 1 2)", "tokens": {"input": 8, "output": 5, "total_cost": 0.5}},
]


def with_lines(directory, *lines):
    text = "".join((line if type(line) is str else json.dumps(line)) + "\n" for line in lines)
    (directory / "replies.jsonl").write_text(text)
    return directory


def test_recording_writes_the_sample(project, tmp_path):
    run_project(project(BODY, REPLAY), models={"m": REPLIES}, record_fixtures=tmp_path / "new.jsonl")
    assert (tmp_path / "new.jsonl").read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    "dress", [bytes, lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n \r\n")]
)
def test_the_sample_replays_with_no_new_spend(dress, project):
    directory = project(BODY, REPLAY, limits={"llm_cost_microusd": 1})
    (directory / "replies.jsonl").write_bytes(dress(SAMPLE.read_bytes()))
    done = run_project(directory)
    assert [reply.get("content", reply.get("reason")) for reply in done.value] == [
        "olé",
        "rate_limited",
        None,
    ]
    assert done.value[1]["retryable?"] is True
    free = {"currency": "USD", "microunits": 0}
    assert done.result.usage["llm_spend"] == {
        "state": "available",
        "input": 17,
        "output": 7,
        "total_cost": free,
    }
    assert done.result.llm_usage["unattributed_model_calls"] == 3


def test_an_interrupted_run_keeps_the_replies_that_it_paid_for(project, tmp_path):

    def model(request):
        if request["messages"][0]["content"] == "twice":
            os.kill(os.getpid(), signal.SIGINT)
        return "paid"

    with pytest.raises(KeyboardInterrupt):
        run_project(project(BODY, REPLAY), models={"m": model}, record_fixtures=tmp_path / "new.jsonl")
    assert json.loads((tmp_path / "new.jsonl").read_text().splitlines()[0])["response"] == {"content": "paid"}


def test_a_miss_gives_the_hash_that_makes_a_fixture(project):
    directory = with_lines(project('[(ask "a") (ask "a" {:model "m"}) (ask "a")]', REPLAY), LINE)
    missed = run_project(directory)
    assert missed.result.usage["capability_refusals"] == {"workflow/provider_error/not_found": 3}
    assert missed.result.usage["llm_spend"] == {"state": "empty"}
    key = re.search(r"request_hash: (sha256:\w+)", missed.value[0]["details"])[1]
    replies = [
        {"content": "one", "tokens": {"input": 1, "output": 1, "total_cost": 1.1e-6}},
        {"content": "two"},
    ]
    with_lines(directory, {"schema_version": 1, "request_hash": key, "responses": replies})
    one, two, spent = run_project(directory).value
    assert (one["tokens"]["total_cost"]["microunits"], two) == (2, {"content": "two", "model": "m"})
    assert "used up" in spent["details"]


def test_a_private_miss_withholds_the_hash(project):
    directory = with_lines(project('(ask "a")', REPLAY, events={"policy": "private"}), LINE)
    assert run_project(directory).value["details"] == "no replay fixture matches this request"


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        (["", " "], "holds no fixture"),
        (["", '{"secret'], "line 2 is not valid JSON"),
        ([["secret"]], "line 1 is refused: it must be of type object"),
        ([{**LINE, "schema_version": 2}], "/schema_version must be 1"),
        ([{**LINE, "request_hash": "secret"}], "/request_hash must match"),
        ([{**LINE, "responses": [{}]}], "exactly one of"),
        ([{**LINE, "response": {"tokens": {"input": -1}}}], "/response/tokens/input must be at least 0"),
        ([LINE, "", LINE], "line 3 repeats a request_hash"),
        ([LINE, {**LINE, "request_hash": "sha256:" + "1" * 64}], "past the installation's max_entries (1)"),
        ([{**LINE, "response": {"content": "secret" * 20}}], "max_result_bytes (100)"),
    ],
)
def test_validate_names_the_line_of_a_bad_fixture(lines, problem, project, ptc):
    installation = {**REPLAY, "ceilings": {"max_entries": 1, "max_result_bytes": 100}}
    done = ptc("validate", with_lines(project("nil", installation), *lines))
    assert done.status == 4 and "fixtures_unreadable" in done.err
    assert problem in done.err and "secret" not in done.err


def test_a_missing_file_is_named(project):
    for installation in (REPLAY, SCRIPT):
        with pytest.raises(KernelError, match=r"replies\.jsonl? cannot be read"):
            run_project(project("nil", installation))


def test_a_script_matches_by_text_under_pmap_and_starts_afresh_each_run(kernel_for):
    replies = [{"when": f"<{n}>", "content": str(n)} for n in reversed(range(12))]
    kernel = kernel_for('(pmap #(get (ask (str "say <" % ">")) "content") (range 13))', models={"m": replies})
    assert kernel.run().value == kernel.run().value == [*map(str, range(12)), None]


def test_a_script_file_is_labelled_in_the_trace(project):
    directory = project(BODY, SCRIPT)
    (directory / "replies.json").write_text(json.dumps({"replies": REPLIES}))
    done = run_project(directory)
    assert done.value[2]["tool_calls"] == [
        {"id": "call_3", "name": "run_ptc_lisp", "args": {"program": "(+ 1 2)"}}
    ]
    (snapshot,) = json.loads(done.paths["trace"].read_text().splitlines()[0])["data"]["connector_snapshots"]
    assert snapshot["declaration"]["source"] == "llm_script"
