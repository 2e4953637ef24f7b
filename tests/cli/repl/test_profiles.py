import json
import shutil
import stat
from pathlib import Path

import pytest

from ptclisp.analysis import open_traces
from ptclisp.analysis.profiles import PROFILES, Capture, Profile, Resource
from ptclisp.analysis.session import ProfileSession
from ptclisp.kernel import Capability
from ptclisp.kernel.recording.vocabulary import fingerprint

IDS = '(map :run-id (:items (analysis/runs {"limit" 100})))'


def test_descriptions_match_what_a_session_gets(records, evidence):
    for flags in (evidence.public, evidence.private, evidence.catalog):
        [described] = records("--describe-profile", flags[1])
        unattended = ["--private-unattended"] * ("private_terminal" in described["frontend"])
        started, listed, _ = records(*flags, *unattended, "-e", "(map :name (cap/list))")
        assert (described["type"], described["id"]) == ("profile", started["profile_id"])
        assert described["namespaces"] == started["namespaces"] == ["analysis", "cap"]
        assert described["explicit_capabilities"] == sorted(listed["result"]["value"])
        assert described["resources"].keys() == started["capture"].keys()
        assert listed["result"]["usage"]["mission_calls"]["limit"] == 512
    assert len({profile.digest for profile in PROFILES.values()}) == 3


def test_the_public_profile_has_no_private_collection(records, answer, evidence):
    assert answer(IDS, *evidence.public) == evidence.ids[::-1]
    found = records(*evidence.public, "-e", f'(analysis/read "{evidence.refused}" {{"collection" "turns"}})')
    assert [item["type"] for item in found] == [
        "session-started",
        "evaluation",
        "session-closed",
        "command-error",
    ]
    assert found[1]["result"]["value"]["reason"] == "invalid_request"
    assert found[1]["result"]["error"]["capability_failure"] is True
    assert found[3]["code"] == "profile_evaluation_failed"


def test_a_misspelt_key_is_named_with_the_nearest_one(repl, evidence):
    done = repl(*evidence.public, "-e", '(analysis/runs {"limt" 5})')
    assert done.status == 1 and "<eval>:1:1" in done.err and '"limt". Did you mean limit?' in done.err


def test_a_session_outlasts_the_count_of_one_run(repl, evidence):
    done = repl(*evidence.public, stdin='(count (repeatedly 9 #(analysis/runs {"limit" 1})))\n' * 70)
    assert (done.status, done.out) == (0, "9\n" * 70)


@pytest.mark.parametrize("session", ["private", "catalog", "operator"])
@pytest.mark.parametrize("flags", [[], ["--private-terminal"]])
def test_private_data_needs_an_authorized_sink(repl, evidence, tmp_path, session, flags):
    done = repl(*getattr(evidence, session), *flags, "-e", "1")
    assert (done.status, done.out) == (1, "") and "--private-unattended" in done.err
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("session", "flags", "words"),
    [
        ("public", ["--private-unattended"], "reads no private data"),
        ("public", ["--run", "cmd-" + "0" * 26], "Leave out --run"),
        ("public", ["--resource", "trace=."], "Did you mean traces?"),
        ("public", ["--session-trace-dir", "absent"], "mkdir -p absent"),
        ("private", ["--private-unattended", "--output", "o.json"], "--private-output"),
        ("private", ["--private-unattended", "--continue-on-error", "-e", "2"], "first failure"),
    ],
)
def test_flags_outside_a_profile_are_refused(repl, evidence, session, flags, words):
    done = repl(*getattr(evidence, session), *flags, "-e", "1")
    assert (done.status, done.out) == (1, "") and words in done.err


def test_a_missing_or_empty_resource_is_refused(records, tmp_path):
    (tmp_path / "empty").mkdir()
    public = ["--profile", "run-analysis-v1", "-e", "1"]
    assert "--resource traces=DIR" in records(*public)[0]["message"]
    for name in ("empty", "absent"):
        [error] = records(*public, "--resource", f"traces={name}")
        assert (error["category"], error["code"]) == ("setup", "source_unavailable")
    assert not list((tmp_path / "tmp").iterdir())


def test_a_project_supplies_the_resources(ptc, answer, write_project):
    project = write_project("42")
    ptc("run", project)
    form = f'(get-in (analysis/open (first {IDS})) ["result" "value"])'
    assert (
        answer(form, "--project", project, "--profile", "private-run-analysis-v2", "--private-unattended")
        == 42
    )


def test_a_damaged_trace_is_reported_and_the_rest_answer(repl, evidence, tmp_path):
    traces = Path(shutil.copytree(evidence.traces, tmp_path / "traces"))
    (traces / f"{evidence.typo}.jsonl").write_bytes(b'{"data"')
    done = repl("--traces", traces, "-e", "(count (explore/runs))")
    assert (done.status, done.out) == (0, "7\n") and f"{evidence.typo}.jsonl" in done.err


def test_selected_runs_are_all_that_is_admitted(records, answer, evidence):
    private = [*evidence.private, "--private-unattended"]
    assert answer(IDS, *private, "--run", evidence.slow, "--run", evidence.typo) == [
        evidence.typo,
        evidence.slow,
    ]
    for runs, code in [
        (["../x"], "invalid_run_reference"),
        ([evidence.slow] * 2, "duplicate_selected_run"),
        ([f"cmd-{n:026d}" for n in range(17)], "selected_set_limit_exceeded"),
        ([evidence.slow, "cmd-" + "0" * 26], "selected_trace_missing"),
    ]:
        [error] = records(*private, *(part for run in runs for part in ("--run", run)), "-e", "1")
        assert error["code"] == code


def test_a_catalog_of_forty_runs_is_paged_into_sessions_of_at_most_sixteen(answer, record, tmp_path):
    results = {record(tmp_path / "runs", str(number)): number for number in range(40)}
    flags = [
        "--private-unattended",
        "--resource",
        "traces=runs/traces",
        "--resource",
        "inspection=runs/inspection",
    ]
    pages = answer(
        """(loop [cursor nil pages []]
             (let [page (analysis/catalog {"state" "admissible" "limit" 16 "cursor" cursor})
                   pages (conj pages (map :run-id (:items page)))]
               (if (:next-cursor page) (recur (:next-cursor page) pages) pages)))""",
        *["--profile", "private-run-catalog-v1", *flags],
    )
    assert list(map(len, pages)) == [16, 16, 8]
    found = {}
    for page in pages:
        form = f'(into {{}} (for [id {IDS}] [id (get-in (analysis/open id) ["result" "value"])]))'
        selection = [part for run in page for part in ("--run", run)]
        cohort = answer(form, "--profile", "private-run-analysis-v2", *flags, *selection)
        assert sorted(cohort) == page
        found |= cohort
    assert found == results


def test_a_session_leaves_a_trace_with_nothing_private_in_it(records, evidence):
    form = f'(do (println "PRINTED") (get-in (analysis/open "{evidence.slow}") ["result" "value"]))'
    started, evaluated, _, closed, _ = records(
        *evidence.private, "--private-unattended", "-e", form, "-e", "(fail {:kind *1})"
    )
    path = Path(closed["trace_path"])
    assert "SECRET" in evaluated["result"]["value"]
    assert path.name == f"{started['session_id']}.jsonl" and path.name.startswith("private-run-analysis-")
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    assert not any(word in path.read_text() for word in ("SECRET", "PRINTED", evidence.slow))
    [run] = open_traces(path.parent).runs(view="full")["items"]
    assert run["session_profile"] == {"id": "private-run-analysis-v2", "digest": started["profile_digest"]}
    assert (run["name"], run["tags"]) == (fingerprint("ptc.private-run-analysis.repl"), {"mode": "repl"})
    assert (run["evaluations"], run["subordinate_evaluations"], run["mission_capability_calls"]) == (2, 2, 1)
    assert closed["session"]["trace"]["event_count"] == len(path.read_text().splitlines())


def test_private_output_is_for_its_owner(repl, evidence, tmp_path):
    (tmp_path / "out").mkdir()
    done = repl(*evidence.private, "--private-unattended", "--private-output", "out/ids.json", "-e", IDS)
    assert done.status == 0 and json.loads((tmp_path / "out/ids.json").read_text()) == evidence.ids[::-1]
    assert stat.S_IMODE((tmp_path / "out/ids.json").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("flags", "left", "right", "relation"),
    [
        (["--session-trace-dir", "link"], "resource.traces", "session_trace", "same"),
        (
            ["--session-trace-dir", "runs/traces/sub"],
            "resource.traces",
            "session_trace",
            "left_contains_right",
        ),
        (["--output", "runs/o.json"], "resource.traces", "output", "right_contains_left"),
        (["--session-trace-dir", "tmp", "--output", "tmp/o.json"], "session_trace", "output", "same"),
        (["--output", "tmp/o.json"], "session_trace_auto", "output", "right_contains_left"),
    ],
)
def test_directories_must_stand_apart(records, record, tmp_path, flags, left, right, relation):
    record(tmp_path / "runs", "1")
    (tmp_path / "runs/traces/sub").mkdir()
    (tmp_path / "link").symlink_to("runs/traces")
    before = sorted(tmp_path.rglob("*"))
    [error] = records("--profile", "run-analysis-v1", "--resource", "traces=runs/traces", *flags, "-e", "1")
    assert error["directory_conflict"] == {"left_role": left, "right_role": right, "relation": relation}
    assert "runs/" not in error["message"] and sorted(tmp_path.rglob("*")) == before


def test_the_operator_may_write_beside_the_traces_but_not_among_them(repl, record, tmp_path):
    record(tmp_path, "1")
    assert repl("--traces", "traces", "--output", "n.json", "-e", "(count (explore/runs))") == (0, "1\n", "")
    assert not list((tmp_path / "tmp").iterdir())
    assert "is the same as" in repl("--traces", "traces", "--session-trace-dir", "traces", "-e", "1").err


def test_a_value_past_the_result_limit_is_refused_rather_than_cut(repl, records, evidence):
    done = repl(*evidence.public, "-e", "(range 200000)")
    assert (done.status, done.out) == (1, "") and "result_limit_exceeded" in done.err
    assert records(*evidence.public, "-e", "(range 200000)")[-1]["code"] == "result_limit_exceeded"


def test_a_profile_is_a_value_that_anyone_can_make(tmp_path):
    closed = []

    def capture(request):
        names = sorted(path.name for path in request.resources["notes"].iterdir())
        granted = [Capability(name, lambda _: names) for name in ("notes", "undeclared")]
        return Capture(granted, {}, lambda: closed.append(names))

    profile = Profile("notes-v1", "", "notes", ("cap",), ("notes",), {"notes": Resource("dir", "")}, capture)
    for name in ("notes", "own"):
        (tmp_path / name).mkdir()
    with ProfileSession(profile, {"notes": tmp_path / "notes"}, trace_directory=tmp_path / "own") as session:
        session.evaluate("(defn notes [] (cap/unwrap! (tool/notes {})))")
        (tmp_path / "notes/a").touch()
        assert session.evaluate("(notes)").value == []
        session.refresh()
        assert session.evaluate("(notes)").value == ["a"]
        assert session.evaluate("(tool/undeclared {})").error.reason == "unknown_tool"
    assert closed == [[], ["a"]]
    assert [run["complete"] for run in open_traces(tmp_path / "own").runs()["items"]] == [True, True]


def test_a_spent_quota_gives_the_number_and_the_way_on(repl, evidence):
    form = '(count (repeatedly 257 #(analysis/runs {"limit" 1})))'
    refused = repl(*evidence.public, "-e", form).err
    assert "(256)" in refused and "ptc repl --traces" in refused and "manifest" not in refused
    assert repl("--traces", evidence.traces, "-e", form).out == "257\n"
