import json
import os
import socket
import sys

import pexpect
import pytest


@pytest.fixture
def project(write_project, ptc):
    """A project with a normal run and a private one. Call it with its `viewer` settings."""
    directory = write_project('(return "classified")')
    (directory / "secret.json").write_text("{}")
    assert ptc("run", directory).status == 0
    assert ptc("run", directory, "--private-input", directory / "secret.json").status == 0

    def configure(**settings):
        file = directory / "ptc-project.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"viewer": settings}))
        return directory

    return configure


def test_recording_private_evidence_does_not_grant_it(project, start_viewer):
    viewer = start_viewer(project())
    assert viewer.address.hostname == "127.0.0.1"
    assert all("Private traces left out: 1" in viewer.ask(root).text for root in ("", "/"))
    for path in ("run?id=latest", "run.json?id=latest", "read?id=latest&collection=prelude_sources"):
        assert "classified" not in viewer.ask(path).body + viewer.ask("/" + path).body
    assert "Serving 1 run from" in viewer.stop()


def test_the_setting_and_the_flag_each_grant_under_a_new_token(project, start_viewer):
    viewers = [start_viewer(project(private=True)), start_viewer("--project", project(), "--private")]
    assert len({viewer.address.path for viewer in viewers}) == 2
    for viewer in viewers:
        assert "classified" in viewer.ask("run?id=latest").text
        assert viewer.ask("/run?id=latest").status == 403
        said = viewer.stop()
        assert "Serving 2 runs" in said and viewer.address.path not in said


def test_one_file_may_hold_runs_of_any_id(store, start_viewer):
    file = store.root / "runs.log"
    file.write_bytes(b"\xef\xbb\xbf" + store.story("../a b&c#é").stop().trace().replace(b"\n", b"\r\n"))
    viewer = start_viewer("--traces", file)
    assert './run?id=..%2Fa+b%26c%23%C3%A9"' in viewer.ask().body
    assert "../a b&c#é" in viewer.ask("run?id=..%2Fa+b%26c%23%C3%A9").text
    file.unlink()
    assert viewer.reload().status == 409
    assert "../a b&c#é" in viewer.ask().text


def test_the_browser_is_opened_without_the_token_on_its_command_line(project, start_viewer, tmp_path):
    opener = tmp_path / "browser"
    opener.write_text('#!/bin/sh\necho "opened $1 holding $(cat "${1#file://}")"\n')
    opener.chmod(0o700)
    arguments = ["-m", "ptclisp.cli", "viewer", str(project(private=True))]
    with pexpect.spawn(sys.executable, arguments, env=os.environ | {"BROWSER": str(opener)}) as child:
        child.expect(r"(http://\S+)\r\n")
        url = child.match[1]
        child.expect(r"opened (\S+) holding (.*)\r\n")
        assert child.match[1].startswith(b"file://") and url in child.match[2]
        child.sendintr()
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0


def test_on_another_address_every_request_needs_the_token(project, start_viewer):
    viewer = start_viewer(project(), "--listen", "127.0.0.2")
    assert viewer.address.hostname == "127.0.0.2"
    for path in ("", "version", "style.css", "live.js", "run?id=latest", "run.json?id=latest"):
        assert (viewer.ask("/" + path).status, viewer.ask(path).status) == (403, 200), path
    assert viewer.ask("/reload", "POST", Origin=viewer.origin).status == 403
    assert viewer.ask(Host="builds.example").status == 200
    assert "classified" not in viewer.ask("run?id=latest").body  # the token is no private grant


def test_a_busy_port_is_refused(project, ptc, start_viewer):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        finished = ptc("viewer", project(port=port))
    assert (
        finished.status == 1 and f"viewer/port_unavailable: cannot listen on 127.0.0.1:{port}" in finished.err
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--env-file", ".env"], 2, "the viewer starts no runs"),
        (["--listen", "everywhere"], 2, "give an IP address"),
        (["--port", "65536"], 2, "0 to 65535"),
        (["app", "--traces", "."], 2, "conflicting_arguments"),
        (["--traces", "nowhere"], 1, "there are no traces at nowhere"),
        (["--traces", ".", "--inspection", "nowhere"], 1, "nowhere is not a directory"),
        ([], 1, "no ptc-project.json or .ptc here or above"),
    ],
)
def test_refusals_say_the_way_on(ptc, start_viewer, arguments, status, words):
    finished = ptc("viewer", *arguments)
    assert (finished.status, words in finished.err) == (status, True), finished.err


def test_the_repl_and_live_reports_are_refused(project, ptc, start_viewer, monkeypatch):
    assert 'Remove "viewer.repl"' in ptc("viewer", project(repl=True)).err
    monkeypatch.setenv("PTC_VIEWER_TOKEN", "anything")
    assert "viewer/live_controls_unsupported" in ptc("viewer", project()).err


def test_a_missing_extra_gives_the_install_command(ptc, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "ptclisp.cli.viewer.server", raising=False)
    finished = ptc("viewer", "--traces", ".")
    assert finished.status == 1 and "pip install 'ptclisp[viewer]'" in finished.err
