import json
import os
import shlex
import subprocess
import sys

import pytest

from ptclisp.analysis import open_traces


def only_run(project):
    (run,) = open_traces(project / ".ptc/traces", private=True).runs(view="full")["items"]
    return run


@pytest.mark.parametrize("path", ["app", "app/ptc-project.json", "app/ptc.json"])
def test_the_value_goes_to_stdout_and_prints_to_stderr(ptc, write_project, path):
    write_project('(println "on the way") (return {:b "é" :a [1 2.5]})')
    assert ptc("run", path) == (0, '{"a":[1,2.5],"b":"é"}\n', "on the way\n")


def test_a_crash_names_the_place_and_the_cause(ptc, write_project):
    write_project('(return (* 2 (get input "totl")))')
    done = ptc("run", "app")
    assert (done.status, done.out) == (5, "")
    assert done.err.startswith("error: execution/workflow_failed")
    assert "app/main.clj:4:11: type_error" in done.err
    assert '(return (* 2 (get input "totl")))' in done.err
    assert "trace: app/.ptc/traces/cmd-" in done.err


@pytest.mark.parametrize(
    "body, manifest, status, words",
    [
        ("(return (inc 1)))", {}, 3, "app/main.clj:4:"),
        ("(return (cuont []))", {}, 3, "Did you mean count?"),
        ("(return 1)", {"limts": {}}, 3, "Did you mean limits?"),
        ("(return 1)", {"providers": {"mission": [{"name": "files"}]}}, 3, "provider_unknown"),
        ("(return (tool/absent {}))", {}, 4, "absent"),
        ("(loop [] (recur))", {"limits": {"workflow_timeout_ms": 20}}, 6, "workflow_timeout_ms"),
        ("(return (range 99))", {"limits": {"terminal_result_bytes": 50}}, 7, "terminal_result_bytes"),
        ("(return inc)", {}, 7, "result_invalid"),
    ],
)
def test_each_kind_of_failure_has_its_status(ptc, write_project, body, manifest, status, words):
    project = write_project(body, **manifest)
    done = ptc("run", "app", "--envelope", "e.json")
    assert (done.status, done.out) == (status, "")
    assert words in done.err
    error = json.loads((project.parent / "e.json").read_text())["error"]
    assert done.err.startswith(f"error: {error['phase']}/{error['code']}: ")
    assert os.listdir(project / ".ptc/results") == []


def test_a_missing_trace_directory_is_refused_with_the_mkdir(ptc, write_project):
    write_project('(println "started") (return 1)')
    done = ptc("run", "app/ptc.json", "--trace-dir", "my traces")
    assert done.status == 7
    assert "mkdir -p 'my traces'" in done.err and "started" not in done.err


def test_an_empty_destination_is_not_the_current_directory(ptc, write_project):
    write_project("(return 1)")
    assert ptc("run", "app", "--trace-dir", "").status == 2


@pytest.mark.parametrize("policy", ["normal", "private"])
@pytest.mark.parametrize("kept", ["inspection", "result"])
def test_a_project_that_keeps_a_file_of_a_run_keeps_its_trace(ptc, write_project, tmp_path, kept, policy):
    artifacts = {"inspection": False, "result": False, kept: True}
    root = write_project("(return 1)", artifacts=artifacts, events={"policy": policy}) / ".ptc"
    (tmp_path / "elsewhere").mkdir()
    for number, directory in enumerate(["elsewhere", "app/.ptc/traces"]):
        output = ("--private-output", f"{number}.json") if kept == "inspection" else ()
        assert ptc("run", "app", "--trace-dir", directory, *output)[::2] == (0, "")
    (given,) = (tmp_path / "elsewhere").iterdir()
    copy = root / "traces" / given.name
    assert (copy.read_bytes(), copy.stat().st_mode) == (given.read_bytes(), given.stat().st_mode)
    report = ptc("verify", root, "--json").json
    assert (report["traces"], report["artifacts"] + report["results"], report["problems"]) == (2, 2, [])


def test_a_lost_trace_costs_the_operator_only_its_own_run(ptc, write_project):
    root = write_project('(println "kept") (return 1)') / ".ptc"
    assert ptc("run", "app").status == ptc("run", "app").status == 0
    lost, kept = (root / "traces").iterdir()
    lost.unlink()
    form = f'(:prints (first (:items (analysis/read "{kept.stem}" {{"collection" "execution_prints"}}))))'
    ask = ("repl", "--private-unattended", "-e", form)

    done = ptc(*ask, "--traces", root / "traces", "--inspection", root / "inspection")
    assert (done.status, done.out) == (0, '["kept"]\n') and f"left out: {lost.stem}.ptcins" in done.err
    profile = ("--profile", "private-run-analysis-v2", "--project", "app")
    done = ptc(*ask, *profile)
    assert done.status == 1 and f"{lost.stem}.ptcins" in done.err and "--run" in done.err
    assert ptc(*ask, *profile, "--run", kept.stem).out == '["kept"]\n'


def test_inspection_needs_a_trace(ptc, write_project):
    write_project("(return 1)")
    done = ptc("run", "app/ptc.json", "--inspect", "run.ptcins")
    assert done.status == 2 and "--trace-dir" in done.err


def test_input_is_found_beside_the_manifest_or_else_from_here(ptc, write_project, tmp_path):
    project = write_project("(return (:from input))")
    (tmp_path / "in.json").write_bytes(b'\xef\xbb\xbf{\r\n"from": "here"\r\n}\r\n')
    assert ptc("run", "app", "--input", "in.json").json == "here"
    (project / "in.json").write_text('{"from": "beside"}')
    assert ptc("run", "app", "--input", "in.json").json == "beside"
    assert ptc("run", "app", "--input", tmp_path / "in.json").json == "here"
    assert ptc("run", "app", "--input", "absent.json").status == 3


def test_output_is_never_replaced(ptc, write_project, tmp_path):
    write_project("(return 7)")
    assert ptc("run", "app", "--output", "out.json").json == 7
    again = ptc("run", "app", "--output", "out.json")
    assert (again.status, again.out, (tmp_path / "out.json").read_text()) == (7, "", "7")


def test_private_output_keeps_the_value_off_the_screen(ptc, write_project, tmp_path):
    write_project('(println "x") (return "quiet")')
    done = ptc("run", "app", "--private-output", "out.json", "--envelope", "e.json")
    assert done == (0, '{"artifact_class":"private","status":"ok"}\n', "")
    assert (tmp_path / "out.json").read_text() == '"quiet"'
    assert "quiet" not in (tmp_path / "e.json").read_text()


def test_a_private_run_needs_a_private_place_for_its_result(ptc, write_project):
    write_project("(return 1)", events={"policy": "private"})
    done = ptc("run", "app/ptc.json")
    assert done.status == 7 and "--private-output FILE" in done.err


def test_tags_join_the_manifests(ptc, write_project):
    project = write_project("(return 1)", labels={"tags": {"mode": "direct", "cohort": "baseline"}})
    assert ptc("run", "app", "--tag", "cohort").status == 2
    assert "Did you mean candidate?" in ptc("run", "app", "--tag", "cohort=candidat").err
    assert ptc("run", "app", "--tag", "cohort=candidate", "--tag", "suite=unit").status == 0
    assert only_run(project)["tags"] == {"mode": "direct", "cohort": "candidate", "suite": "unit"}


def test_a_prelude_replaces_a_component_and_the_trace_says_so(ptc, write_project, tmp_path):
    project = write_project("(return 1)")
    (tmp_path / "new.clj").write_text("(ns main) (defn run [_] (return 2))")
    assert ptc("run", "app", "--prelude", "new.clj").json == 2
    (override,) = only_run(project)["component_overrides"]
    assert override["component_id"] == "main"
    assert override["source_hash"] != override["base_source_hash"]


def test_a_prelude_cannot_widen_a_grant(ptc, write_project, tmp_path):
    write_project("(return 1)")
    (tmp_path / "new.clj").write_text("(ns main) (defn run [_] (return (tool/analysis-runs {})))")
    done = ptc("run", "app", "--prelude", "new.clj")
    assert done.status == 4 and "analysis-runs" in done.err


def test_control_characters_from_a_program_stay_text(ptc, write_project):
    write_project(
        "(println (:text input)) (fail (:text input))", input={"value": {"text": "\x1b]0;hi\x07\x9b"}}
    )
    done = ptc("run", "app")
    assert "\\u001B]0;hi\\u0007\\u009B" in done.err
    assert not set("\x1b\x07\x9b") & set(done.err)


def test_validate_describes_the_application_and_runs_nothing(ptc, write_project):
    mission = {"components": [{"id": "shop", "path": "shop.clj"}], "data": {"stock": [], "day": 1}}
    project = write_project("(fail 1)", missions={"buyer": mission})
    (project / "shop.clj").write_text("(ns shop) (defn- hidden [] 1) (defn price [] (hidden))")
    done = ptc("validate", "app", "--envelope", "e.json")
    grants = {"data": ["data/day", "data/stock"], "exports": ["shop/price"], "providers": []}
    assert (done.status, done.json["mission_grants"]) == (0, {"buyer": grants})
    assert json.loads((project.parent / "e.json").read_text())["result"] == done.json
    assert not (project / ".ptc").exists()

    ptc("run", "app")
    assert only_run(project)["workflow_prelude"]["hash"] == done.json["workflow_bundle_hash"]


@pytest.mark.parametrize("body", ["(return (cuont []))", "(return (tool/absent {}))"])
def test_validate_refuses_as_run_does(ptc, write_project, body):
    write_project(body)
    done = ptc("validate", "app")
    assert done.status in (3, 4) and done == ptc("run", "app")


def test_an_input_name_that_fits_two_files_says_which_was_read(ptc, write_project, tmp_path):
    (write_project("(:from input)") / "in.json").write_text('{"from": "beside"}')
    (tmp_path / "in.json").write_text('{"from": "here"}')
    done = ptc("run", "app", "--input", "in.json")
    assert done.json == "beside" and "read from app/in.json" in done.err and "./in.json" in done.err
    assert ptc("run", "app", "--input", "./in.json") == (0, '"here"\n', "")


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_the_input_can_come_from_a_pipe(write_project, name):
    command = [sys.executable, "-m", "ptclisp.cli", "run", write_project("(:n input)"), "--input", name]
    done = subprocess.run(command, input=b'\xef\xbb\xbf{"n": 7}\r\n', capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"7\n", b"")


def test_text_or_source_in_place_of_a_file_is_explained(ptc, write_project):
    write_project("input")
    done = ptc("run", "app", "--private-input", '{"pin": 1234}')
    assert done.status == 3 and "not JSON text" in done.err and "1234" not in done.err
    done = ptc("run", "app/main.clj")
    assert done.status == 3 and "ptc repl app/main.clj" in done.err


def test_a_failure_gives_a_command_that_shows_it(ptc, write_project):
    write_project('(fail "no stock")', name="my app")
    _, *command = shlex.split(ptc("run", "my app").err.partition("To see what led to it: ")[2])
    assert command[-1] == "--private"
    assert '"no stock"' in ptc(*command, "--private-unattended").out


def test_a_directory_inside_a_project_names_that_project(ptc, write_project):
    (write_project("1") / "lib").mkdir()
    assert "Name the project around it: app/ptc-project.json" in ptc("run", "app/lib").err
