import json
import os
import signal
import subprocess
import sys

import pexpect
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.analysis.text import safe
from ptclisp.cli.main import COMMANDS
from ptclisp.codec import encode

PTC = [sys.executable, "-m", "ptclisp.cli"]


def test_help_lists_every_command(ptc):
    done = ptc()
    assert done.status == 0
    assert all(f"  {name} " in done.out for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(ptc, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        ptc("help", name)
    assert capsys.readouterr().out.startswith(f"usage: ptc {name}")


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["rnu"], "invalid_command: ptc has no command rnu."),
        (["valdiate"], "Did you mean validate?"),
        (["run", "--tracedir", "x"], "Did you mean --trace-dir?"),
        (["run", "--out", "x"], "invalid_arguments"),
        (["run", "--output", "a", "--private-output", "b"], "conflicting_arguments"),
        (["init"], "required: DIRECTORY"),
        (["\x1b[2J"], "\\u001B[2J"),
    ],
)
def test_a_wrong_command_line_exits_2(ptc, arguments, words):
    done = ptc(*arguments)
    assert (done.status, done.out) == (2, "")
    assert done.err.startswith("error: arguments/") and words in done.err


def test_the_entry_point_loads_no_library(tmp_path):
    code = "import sys, ptclisp.cli.main; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split()
    assert not {"rich", "prompt_toolkit", "jsonschema_rs", "asyncio"} & set(loaded)


def test_a_closed_pipe_ends_quietly(write_project):
    project = write_project("(return (range 9))")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PTC, "run"], cwd=project, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
    assert len(os.listdir(project / ".ptc/results")) == 1


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_a_run_without_a_traceback(write_project, sent):
    project = write_project("(loop [] (recur))")
    child = pexpect.spawn(PTC[0], [*PTC[1:], "run"], cwd=project, timeout=30)
    while not any(b"evaluation-started" in path.read_bytes() for path in project.glob(".ptc/traces/*.jsonl")):
        assert child.expect([pexpect.TIMEOUT, pexpect.EOF], timeout=0.02) == 0
    child.kill(sent)
    screen = child.read()
    child.close()
    assert child.exitstatus == 130
    assert b"interrupted" in screen and b"Traceback" not in screen
    assert not list(project.rglob(".ptc-private-*"))


@pytest.mark.parametrize("no_color, colored", [("", True), ("1", False)])
def test_color_needs_a_terminal_and_no_objection(tmp_path, no_color, colored):
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    screen = pexpect.spawn(PTC[0], [*PTC[1:], "nope"], env=environment, cwd=tmp_path).read()
    assert b"invalid_command" in screen
    assert (b"\x1b[" in screen) == colored


@settings(max_examples=200)
@given(st.text())
def test_safe_text_has_no_controls_and_safe_json_is_the_same_json(text):
    assert not any(char < " " or "\x7f" <= char <= "\x9f" for char in safe(text, one_line=True))
    assert json.loads(safe(encode(text).decode())) == text
