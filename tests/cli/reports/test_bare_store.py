"""A store that Python recorded into has no project file, and the commands find it all the same."""

import pytest

from ptclisp.analysis import open_store, record_run
from ptclisp.kernel import Application, Component, Kernel


def record_into(root):
    kernel = Kernel(Application("main/run", [Component("main", '(ns main) (defn run [_] "plum")')]))
    return record_run(kernel, open_store(root), {}).run_id


@pytest.fixture
def run_id(ptc, tmp_path, monkeypatch):
    record_into(tmp_path / ".ptc")
    newest = record_into(tmp_path / ".ptc")
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    return newest


def test_the_commands_find_it_from_a_directory_below(ptc, run_id):
    assert ptc("runs", "--json").json["runs"][0]["run_id"] == run_id
    assert "plum" in ptc("show", "--private-unattended").out
    assert "No divergence" in ptc("diff").out
    assert "2 traces, 2 inspection artifacts" in ptc("verify").out


def test_the_repl_finds_it(ptc, run_id):
    assert run_id in ptc("repl", "--traces", "-e", '(explore/run-id "latest")').out
    form = '(get (analysis/open (explore/run-id "latest")) "result")'
    assert (
        "plum" in ptc("repl", "--traces", "../.ptc", "--inspection", "--private-unattended", "-e", form).out
    )


@pytest.mark.parametrize("option", ["--project", "--traces"])
def test_a_store_of_any_name_can_be_named(ptc, tmp_path, option):
    run_id = record_into(tmp_path / "my runs")
    assert ptc("show", option, "my runs", "--json").json["run"]["run_id"] == run_id


def test_the_closer_of_a_store_and_a_project_wins(ptc, write_project, monkeypatch):
    project = write_project("1")
    ptc("run", project)
    run_id = record_into(project / "service" / ".ptc")
    monkeypatch.chdir(project / "service")
    assert [run["run_id"] for run in ptc("runs", "--json").json["runs"]] == [run_id]
