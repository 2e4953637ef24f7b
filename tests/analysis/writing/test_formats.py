"""`samples/` holds one run of `samples/app` in every format written. It must stay readable, and current."""

import re
import shutil
from pathlib import Path

import pytest

from ptclisp.analysis import open_traces, read_transcript, run_project, verify
from ptclisp.codec import encode
from ptclisp.kernel import Capability

SAMPLES = Path(__file__).parent / "samples"
FOLDERS = {"trace": "traces", "inspection": "inspection", "result": "results", "envelope": "envelopes"}


def stored(role):
    (path,) = (SAMPLES / FOLDERS[role]).iterdir()
    return path


def steady(data):
    """The bytes, less what differs from one run to the next."""
    return re.sub(rb'cmd-\w{26}|\d{4}-\d\d-\d\dT[\d:.]{15}Z|_ms":\d+|(?s:PTCIFTR1.{184})', b"", data)


def test_the_stored_run_verifies():
    report = verify(SAMPLES)
    assert (report.traces, report.artifacts, report.results, report.problems) == (1, 1, 1, [])


@pytest.mark.parametrize("role", FOLDERS)
def test_a_new_run_writes_what_is_stored(tmp_path, role):
    app = shutil.copytree(SAMPLES / "app", tmp_path / "app")
    run = run_project(app, capabilities=[Capability("llm-request", lambda request: {"content": "Plenty."})])
    assert steady(run.paths[role].read_bytes()) == steady(stored(role).read_bytes())


def test_the_stored_records_of_a_killed_run_open():
    folder = SAMPLES.with_name("killed_run")
    with open_traces(folder, inspection=folder) as evidence:
        (run_id,) = evidence.unsealed
        answered, cut_off = evidence.items(run_id, "capability_calls")
    assert (answered["arguments"], answered["result"]["value"]) == ({"city": "Malmö"}, 12)
    assert cut_off["complete?"] is False


def test_the_stored_transcript_is_that_of_the_stored_run():
    document = read_transcript(stored("trace").stem, SAMPLES / "traces", SAMPLES / "inspection")
    assert encode(document) + b"\n" == (SAMPLES / "transcript.json").read_bytes()
    assert document["conversation"]["streams"][0]["turns"][0]["assistant"]["content"] == "Plenty."
