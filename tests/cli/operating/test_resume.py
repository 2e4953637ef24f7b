"""Approval in the host file, and `ptc resume`, against a real MCP server."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptclisp
from ptclisp.agents import Agent
from ptclisp.analysis import open_store, record_run, run_project
from ptclisp.cli.waiting.calls import call_lines
from ptclisp.kernel import Application, Component, Kernel, PendingCall

KILLED_AS_IT_WRITES = """
import os, signal, sys
from ptclisp.cli.main import main
from ptclisp.kernel.providers.mcp.tools import McpTool
McpTool.invoke = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


def printed_command(text, word):
    (line,) = [line for line in text.splitlines() if line.startswith("  ptc resume") and word in line]
    return shlex.split(line)[1:]


def test_a_run_that_waits_prints_the_command_that_settles_it(till, ptc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    waiting = ptc("run", "my till", "--output", "the value.json", "--tag", "cohort=candidate")
    assert (waiting.status, waiting.out, till.written()) == (8, "", [])
    assert "error" not in waiting.err and '"note"' not in waiting.err

    done = ptc(*printed_command(waiting.err, "--approve"))
    assert [each["status"] for each in done.json] == ["ok", "ok"] and till.written() == ["a", "b"]
    assert json.loads((tmp_path / "the value.json").read_text()) == done.json
    (run,) = ptc("runs", "my till", "--tag", "cohort=candidate", "--json").json["runs"]
    assert run["status"] == "ok"

    again = ptc(*printed_command(waiting.err, "--approve"))
    assert again.status == 4 and "resumed already" in again.err and till.written() == ["a", "b"]


def test_a_call_is_denied_or_answered_by_the_start_of_its_id(till, ptc):
    run_id, (a, b) = till.wait()
    done = ptc("resume", run_id[4:12], "--deny", f"{a[5:13]}=a=b, so no", "--answer", f'{b}={{"n": 1}}')
    assert done.json == [{"status": "error", "details": "a=b, so no"}, {"status": "ok", "value": {"n": 1}}]
    assert till.written() == []


def test_an_undecided_call_waits_again(till, ptc):
    run_id, (a, b) = till.wait()
    again = ptc("resume", run_id, "--approve", a)
    assert again.status == 8 and b in again.err and a not in again.err and till.written() == ["a"]
    (till.path / "answer.json").write_bytes(b'\xef\xbb\xbf"f\xc3\xa5tt"\r\n')
    assert ptc("resume", "latest", "--answer", f"{b}=@answer.json").json[1]["value"] == "fått"


def test_with_no_decision_and_no_terminal_it_only_tells(till, ptc):
    run_id, _ = till.wait()
    hidden = ptc("resume", run_id)
    assert hidden.status == 8 and "needs approval" in hidden.out and '"note"' not in hidden.out
    assert '"note": "a"' in ptc("resume", run_id, "--private-unattended").out
    assert "arguments" not in ptc("resume", run_id, "--json").json["pending"][0]
    assert run_id in ptc("resume").out
    assert len(list((till.root / "traces").iterdir())) == 1


def test_a_wrong_decision_is_refused_and_changes_nothing(till, ptc):
    run_id, (a, _) = till.wait()
    for options, words in [
        (["--approve", "nothing"], a),
        (["--approve", ""], "no call that waits"),
        (["--approve", "call-"], "no call that waits"),
        (["--approve", a, "--deny", a], "two decisions"),
        (["--answer", f"{a}=sent"], "ID=JSON"),
        (["--answer", f"{a}=@absent.json"], "absent.json"),
        (["--journal", "postgresql://me:hunter2@db/x"], "PGPASSWORD"),
    ]:
        refused = ptc("resume", run_id, *options)
        assert refused.status == 2 and words in refused.err and "hunter2" not in refused.err
    assert ptc("resume", "--approve", a).status == 2
    assert ptc("resume", "--json").json["runs"][0]["chain"] == [run_id]


def test_a_continuation_keeps_its_prelude(till, ptc, monkeypatch):
    source = (till.path / "main.clj").read_text().replace("      written))", "      (count written)))")
    (till.path / "other.clj").write_text(source)
    run_id, (a, b) = till.wait("--prelude", "other.clj")
    (till.path / "below").mkdir()
    monkeypatch.chdir(till.path / "below")
    assert ptc("resume", run_id, "--approve", a, "--approve", b).json == 2


def test_a_continuation_keeps_its_host_file_and_its_private_output(till, ptc):
    (till.path / "staging.json").write_text((till.path / "ptc-host.json").read_text())
    till.edit("ptc-host.json", lambda host: host["install"]["shop"]["transport"].update(command="absent"))
    run_id, (a, b) = till.wait("--host-config", "staging.json", "--private-output", "secret.json")
    done = ptc("resume", run_id, "--approve", a, "--approve", b)
    assert done.json == {"artifact_class": "private", "status": "ok"}
    assert len(json.loads((till.path / "secret.json").read_text())) == 2


def test_the_printed_python_resumes_an_agent(ptc):
    script = ["(return (tool/pay {:cents 5}))"]
    agent = Agent(script, tools=[ptclisp.tool(pay, approval=True)], record=".ptc")
    agent.run_sync("Pay.")
    (line,) = [line for line in ptc("resume", "latest").err.splitlines() if "agent.resume_sync" in line]
    assert eval(line, {"agent": agent}).output == "paid"
    assert [run["status"] for run in ptc("runs", "--json").json["runs"]] == ["ok"]


def test_a_manifest_alone_can_wait_and_go_on(till, ptc):
    (till.path / "ptc-project.json").unlink()
    open_store(".ptc").prepare()  # as an agent in the same directory would
    waiting = ptc("run", "--host-config", "ptc-host.json")
    assert ptc(*printed_command(waiting.err, "--approve")).status == 0
    assert till.written() == ["a", "b"]


@pytest.mark.parametrize(
    ("entry", "waits_for", "refusal"),
    [
        ({"approval": True}, "shop.do", None),
        ({"approval": "writes"}, "shop.write", None),
        ({"approval": ["write"]}, "shop.write", None),
        ({"approval": ["wrte"]}, None, "has no tool wrte"),
        ({"approval": "yes"}, None, '"writes"'),
        ({"aproval": True}, None, 'write this key as "approval"'),
    ],
)
def test_approval_of_a_server_with_no_mapping(till, ptc, entry, waits_for, refusal):
    def unmap(host):
        del host["install"]["shop"]
        host["mcpServers"] = {"shop": {**till.command, "read_tools": ["Do"], **entry}}

    till.edit("ptc-host.json", unmap)
    till.edit("ptc-project.json", lambda project: project["artifacts"].update(inspection=False))
    till.set_program('[(tool/shop.do {}) (tool/shop.write {:note "a"})]')
    finished = ptc("run")
    if refusal:
        assert finished.status in (3, 4) and refusal in finished.err
    else:
        (run,) = ptc("resume", "--json").json["runs"]
        assert [call["name"] for call in run["pending"]] == [waits_for] and till.written() == []


def test_a_write_in_doubt_is_settled_and_not_repeated(till, ptc):
    till.set_program('(:value (tool/shop.write {:note "a"}))')
    till.edit("ptc-host.json", lambda host: host["install"]["shop"]["tools"]["write"].pop("approval"))
    assert ptc("run").status == 0
    # What a kill leaves between a write's intent and its answer.
    (journal,) = (till.root / "journal").iterdir()
    lines = journal.read_text().splitlines(keepends=True)
    intent = next(at for at, line in enumerate(lines) if '"intent"' in line and "shop.write" in line)
    journal.write_text("".join(lines[: intent + 1]))

    told = ptc("resume", "latest")
    assert told.status == 8 and "in doubt" in told.out
    *command, answer = printed_command(told.err, "--answer")
    assert ptc(*command, answer).status == 2
    assert ptc("prune", "--keep", "0", "--interrupted", "--json").json["remove"] == []
    assert ptc(*command, answer.replace("JSON", '"it went"')).json == "it went"
    assert till.written() == ["a"]


def test_a_killed_run_goes_on_and_is_paid_for_once(till, ptc):
    till.set_program('(do (tool/shop.do {}) (tool/shop.write {:note "a"}))')
    run_id, (call,) = till.wait()
    child = subprocess.Popen([sys.executable, "-c", KILLED_AS_IT_WRITES, "resume", run_id, "--approve", call])
    assert child.wait() == -signal.SIGKILL
    shown = ptc("show").out
    assert "in doubt" in shown and f"--answer {call}=JSON" in shown
    assert ptc("resume", "latest", "--approve", call).status == 0 and till.written() == ["a"]
    (run,) = ptc("runs", "--json").json["runs"]
    assert [link["status"] for link in run["chain"]] == ["waiting", "open", "ok"]
    assert (run["cost"]["calls"], run["cost"]["cost_microusd"]) == (2, 340)
    assert ptc("prune", "--keep", "0", "--yes").status == 0 and not list(till.root.glob("*/*.unsealed"))


def pay(cents: int) -> str:
    return "paid"


def test_a_run_that_python_recorded_is_resumed_from_python(ptc):
    main = Component("main", "(ns main) (defn run [_] (tool/pay {:cents 5}))")
    kernel = Kernel(Application("main/run", [main]), capabilities=[ptclisp.tool(pay, approval=True)])
    run = record_run(kernel, open_store(".ptc"), {})
    call = f'resume_run(kernel, store, "{run.run_id}", approve=["{run.pending[0].id}"])'
    refused = ptc("resume", run.run_id, "--approve", run.pending[0].id)
    assert refused.status == 4 and call in refused.err
    assert call in ptc("show").out


def test_a_project_that_got_its_tools_from_python_says_so(ptc, write_project):
    project = write_project("(tool/pay {:cents 5})")
    run = run_project(project, capabilities=[ptclisp.tool(pay, approval=True)])
    assert f'run_project(path, resume="{run.run_id}"' in ptc("resume", "latest", "--project", project).err


@pytest.mark.parametrize(
    ("journal", "words"),
    [
        ({"url": "postgresql://me:hunter2@db/x"}, "no password"),
        ({"url": "postgresql://db/x?password=hunter2"}, "no password"),
        ({"url": "mysql://me:hunter2@db/x"}, "postgresql://USER@HOST/DATABASE"),
        ({"url": "postgresql://db/x", "credential": "absent"}, '"credentials"'),
    ],
)
def test_a_wrong_journal_in_the_host_file_is_refused(till, ptc, journal, words):
    till.edit("ptc-host.json", lambda host: host.update(journal=journal))
    for command in ("validate", "run", "resume"):
        refused = ptc(command)
        assert refused.status == 3 and words in refused.err and "hunter2" not in refused.err


def test_the_host_file_keeps_journals_in_postgresql(till, ptc, postgres, monkeypatch):
    import psycopg

    password = "p@ss &word=%"
    role = f"till_{os.urandom(6).hex()}"
    with psycopg.connect(postgres, autocommit=True) as database:
        database.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{password}'")
        (schema,) = database.execute("SELECT current_schema()").fetchone()
        database.execute(f"GRANT ALL ON SCHEMA {schema} TO {role}")
        url = f"{postgres}&user={role}&dbname={database.info.dbname}"
    journal = {"url": url, "credential": "db"}
    till.edit(
        "ptc-host.json", lambda host: host.update(journal=journal, credentials={"db": {"env": "TILL_DB"}})
    )
    assert "TILL_DB is not set" in ptc("run").err
    monkeypatch.setenv("TILL_DB", password)
    till.finish()
    waiting, _ = till.wait()
    assert till.written() == ["a", "b"] and not (till.root / "journal").exists()
    assert ptc("prune", "--keep", "0", "--yes").status == 0
    assert open_store(journal=postgres).run_ids() == [waiting]
    assert not [file for file in till.root.rglob("*") if file.is_file() and b"p@ss" in file.read_bytes()]


@given(st.dictionaries(st.text(), st.text() | st.lists(st.text())))
def test_arguments_are_shown_whole_and_printable(arguments):
    _, *lines = call_lines(PendingCall("call-1", "pay", arguments, False, None), arguments=True)
    assert all(line.isprintable() for line in lines)
    assert json.loads("".join(lines)) == arguments
