"""Decisions at a real terminal."""

import json
import sys

import pexpect
import pytest


@pytest.fixture
def terminal():
    children = []

    def start(*arguments):
        command = ["-m", "ptclisp.cli", *arguments]
        children.append(pexpect.spawn(sys.executable, command, encoding="utf-8", timeout=60))
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def reply(child, question, text):
    child.expect_exact(question)
    shown = child.before
    child.sendline(text)
    return shown


def status(child):
    child.expect(pexpect.EOF)
    child.close()
    return child.exitstatus


def test_a_run_asks_and_goes_on(till, terminal):
    hostile = "\x1b[2J\u202e\u200b\ufe0f\nå" + "x" * 5000
    notes = json.dumps(json.dumps([hostile, "b"]))
    till.set_program(f"(pmap #(:details (tool/shop.write {{:note %}})) (json/parse-string {notes}))")
    child = terminal("run")
    child.sendline("y")  # typed ahead, so it decides nothing
    shown = reply(child, "[l]ater: ", "")
    assert '"\\u001b[2J\\u202e\\u200b\\ufe0f\\nå' + "x" * 5000 + '"' in shown and "\x1b" not in shown
    assert "Call 2" not in reply(child, "[l]ater: ", "n")
    reply(child, "is told: ", "too odd")
    reply(child, "[l]ater: ", "y")
    assert status(child) == 0
    assert '["too odd",null]' in child.before and "begun" not in child.before
    assert till.written() == ["b"]


def test_resume_asks_and_leaves_the_rest_for_later(till, terminal, ptc):
    run_id, (_, b) = till.wait()
    child = terminal("resume", run_id)
    reply(child, "[l]ater: ", "a")
    reply(child, "as JSON: ", "sent")
    reply(child, "as JSON: ", '"sent"')
    reply(child, "[l]ater: ", "l")
    assert status(child) == 8 and f"--approve {b}" in child.before
    assert ptc("resume", "latest", "--approve", b).json[0]["value"] == "sent"


@pytest.mark.parametrize(("key", "expected"), [("d", 8), ("c", 130)])
def test_leaving_the_prompt_leaves_the_run_waiting(till, terminal, key, expected):
    child = terminal("run")
    child.expect_exact("[l]ater: ")
    child.sendcontrol(key)
    assert status(child) == expected and "--approve call-" in child.before
    assert till.written() == []


def test_no_prompt_asks_nothing(till, terminal):
    child = terminal("run", "--no-prompt")
    assert status(child) == 8 and "[l]ater" not in child.before


def test_the_arguments_of_a_private_run_are_shown_only_if_asked_for(till, terminal):
    def accept_private_data(host):
        for installation in host["install"].values():
            installation["accepts_data"] = ["normal", "private_inspection"]

    till.edit("ptc-host.json", accept_private_data)
    (till.path / "in.json").write_text(json.dumps({"program": '(tool/shop.write {:note "secret"})'}))
    for arguments in (["run", "--private-input", "in.json"], ["resume", "latest"]):
        child = terminal(*arguments)
        assert status(child) == 8 and "secret" not in child.before and "--private" in child.before
    child = terminal("resume", "latest", "--private")
    assert "secret" in reply(child, "[l]ater: ", "y")
    assert status(child) == 0 and till.written() == ["secret"]


def test_prune_asks_first(ptc, write_project, terminal):
    project = write_project("1")
    ptc("run", project)
    for answer, left in (("", 1), ("y", 0)):
        child = terminal("prune", str(project), "--keep", "0")
        assert "1 of 1 run" in reply(child, "[y/N] ", answer)
        assert status(child) == 0 and len(list((project / ".ptc/traces").iterdir())) == left
