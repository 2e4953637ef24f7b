import json
import os
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ptclisp.telemetry import Registry, reconcile

quick = settings(max_examples=60, suppress_health_check=list(HealthCheck))
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["path", "run_id", "digest", "store", "input"]), inner)
    ),
    max_leaves=5,
)


def test_the_kept_record_folds(bare_place, sample):
    run = bare_place.registry.show(sample)
    assert (run["status"], run["outcome"], run["duration_seconds"]) == ("completed", "landed", 4.821)
    assert (run["input_tokens"], run["output_tokens"], run["estimated_usd"]) == (120, 0, 0.25)
    assert run["unknown_fields"] == ["cache_read_tokens", "cache_write_tokens", "provider_usd"]
    assert [link["status"] for link in run["kernel_runs"]] == ["ok"]
    assert (run["commits"], len(run["artifacts"])) == (["2" * 40], 2)


def test_what_other_writers_record_is_not_dropped(bare_place):
    last = {"tokens": {"cache_creation": 9}, "at": "2026-09-01T10:01:30.5+02:00", "ledger_links": ["L1"]}
    last |= {"provider_meta": {"late": 1}, "commits": ["ABCDEF1"], "future_key": 1}
    run_id = bare_place.plant({"status": "failed"}, last, remote_session_id="r", provider_meta={"early": 1})
    run = bare_place.registry.show(run_id)
    assert (run["status"], run["cache_write_tokens"], run["duration_seconds"]) == ("completed", 9, 90.5)
    assert run["provider_meta"] == {"remote_session_id": "r", "early": 1, "late": 1}
    assert (run["ledger_links"], run["commits"]) == (["L1"], ["abcdef1"])


def test_a_run_with_no_finish_is_interrupted_and_all_else_is_unknown(bare_place):
    run = bare_place.registry.show(bare_place.plant())
    assert run["status"] == "interrupted" and len(run["unknown_fields"]) == 20


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "# a comment\n\n" + text.replace("\n", "\n  \n"),
        lambda text: text.rstrip(),
    ],
)
def test_an_editor_may_resave_a_record(bare_place, sample, resave):
    registry = bare_place.registry
    before, path = registry.show(sample), registry.path(sample)
    path.write_bytes(resave(path.read_text("utf-8")).encode())
    assert registry.show(sample) == before
    registry.finish(sample, "aborted")
    (record,) = registry.records()
    assert record.run["status"] == "aborted" and not record.damaged


def test_a_raw_line_separator_does_not_split_a_line(bare_place):
    run_id = bare_place.plant(task="a\u2028b\x85c")
    path = bare_place.registry.path(run_id)
    path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False), encoding="utf-8")
    assert bare_place.only_run()["task"] == "a\u2028b\x85c"


def test_text_that_is_not_unicode_is_recorded_as_far_as_it_is(bare_place):
    written = bare_place.registry.start(os.fsdecode(b"caf\xe9"))
    planted = bare_place.plant(task="caf\udce9")
    assert [bare_place.registry.show(each)["task"] for each in (written, planted)] == ["caf\ufffd"] * 2


@quick
@given(
    st.lists(
        st.text(
            st.characters(codec="utf-8", exclude_characters="/") | st.sampled_from("\n\r\u2028\x85#"),
            min_size=1,
        ).filter(str.strip),
        max_size=3,
    )
)
def test_any_notes_come_back_and_each_takes_one_line(tmp_path, notes):
    registry = Registry(tmp_path / "registry")
    run_id = registry.start()
    for note in notes:
        registry.note(run_id, note)
    assert registry.show(run_id)["notes"] == notes
    assert len(registry.path(run_id).read_text("utf-8").splitlines()) == 1 + len(notes)


@quick
@given(st.data())
def test_any_value_in_any_field_folds_or_is_reported(bare_place, sample, tmp_path, data):
    events = bare_place.events(sample)
    for _ in range(3):
        event = data.draw(st.sampled_from(events))
        event[data.draw(st.sampled_from(sorted(event)))] = data.draw(json_values)
    content = "".join(json.dumps(event) + "\n" for event in events).encode()
    registry = Registry(tmp_path / str(uuid.uuid4()))
    length = data.draw(st.just(len(content)) | st.integers(0, len(content)))
    registry.path(sample).parent.mkdir(parents=True)
    registry.path(sample).write_bytes(content[:length])
    report = reconcile(registry)
    assert report.runs + [finding.kind for finding in report.findings].count("unfoldable_run") == 1
    assert (
        len(json.loads(json.dumps(registry.runs(), allow_nan=False, ensure_ascii=False).encode()))
        == report.runs
    )
