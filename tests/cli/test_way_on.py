"""One refusal names a keyword to a Python caller, and a flag to a command's user."""

import json
import re

import pytest

from ptclisp import PtcError
from ptclisp.analysis import run_project
from ptclisp.cli.main import main


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "main.clj").write_text("(ns main)\n(defn run [input] (return 1))\n")
    (tmp_path / "in.json").write_text("{}")
    workflow = {"components": [{"id": "main", "path": "main.clj"}], "entry": "main/run"}
    (tmp_path / "ptc.json").write_text(json.dumps({"version": 1, "workflow": workflow}))
    return "ptc.json"


@pytest.mark.parametrize(
    ("options", "missing"),
    [
        ({"inspect": "run.ptcins"}, "trace_dir"),
        ({"private_input": "in.json"}, "private_output"),
        ({"private_input": "in.json", "output": "out.json"}, "private_output"),
    ],
)
def test_each_caller_is_told_its_own_option(manifest, capsys, options, missing):
    def flag(keyword):
        return "--" + keyword.replace("_", "-")

    assert main(["run", manifest, *(f"{flag(name)}={value}" for name, value in options.items())]) != 0
    assert flag(missing) in capsys.readouterr().err

    with pytest.raises(PtcError) as caught:
        run_project(manifest, **options)
    assert f"{missing}=" in str(caught.value)
    assert not re.search(r"\s--[a-z]", str(caught.value))
