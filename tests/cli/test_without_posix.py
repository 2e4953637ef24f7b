"""Commands in a Python that lacks what Windows lacks. This is no test of Windows itself."""

import json
import os
import subprocess
import sys

import pytest

WITHOUT_POSIX = """
import asyncio, os, signal, subprocess, sys  # the library has its own ways on Windows, so it loads first

for module in "fcntl grp pty pwd readline resource termios tty".split():
    sys.modules[module] = None
for name in '''
    O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK chown environb fchmod fdatasync fork getegid geteuid getgid
    getpgid getuid killpg mkfifo pread pwrite register_at_fork sched_getaffinity setsid sysconf
'''.split():
    vars(os).pop(name, None)
for name in '''
    SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGTSTP SIGUSR1 SIGWINCH alarm
    pthread_sigmask setitimer sigpending sigwait
'''.split():
    vars(signal).pop(name, None)


def by_path_alone(call):
    def checked(path, *arguments, **options):
        if any(key.endswith("dir_fd") and value is not None for key, value in options.items()):
            raise NotImplementedError("dir_fd unavailable on this platform")
        if call.__name__ in ("listdir", "scandir") and type(path) is int:
            raise TypeError("path should be string, bytes, os.PathLike or None, not int")
        if call.__name__ == "open" and os.path.isdir(path):
            raise PermissionError(13, "Permission denied", path)
        return call(path, *arguments, **options)

    return staticmethod(checked)  # like a builtin, it must not bind when a class holds it


os.supports_dir_fd = os.supports_fd = set()
for name in "link listdir lstat mkdir open rename replace rmdir scandir stat unlink".split():
    setattr(os, name, by_path_alone(getattr(os, name)))
from ptclisp.cli.main import main

sys.exit(main())
"""


@pytest.fixture
def portable(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_POSIX, *map(str, arguments)]
        environment = os.environ | {"PTC_DEBUG": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture
def recorded(ptc, tmp_path, monkeypatch):
    """A project with two runs, recorded where that is possible."""
    monkeypatch.chdir(tmp_path)
    ptc("init", "quiz", "--example", "quiz")
    assert ptc("run", "quiz").status == 0
    assert ptc("run", "quiz").status == 0


def test_a_new_project_is_checked_and_runs_with_nothing_recorded(portable):
    for arguments in (["init", "hello"], ["validate", "hello"], ["check", "hello"], ["test", "hello"]):
        done = portable(*arguments)
        assert done.returncode == 0, done.stderr
    done = portable("run", "hello/ptc.json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)
    assert portable("repl", "-e", "(reduce + (pmap inc (range 4)))").stdout == "10\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["runs", "--project", "quiz", "--json"],
        ["show", "latest", "--project", "quiz", "--private-unattended", "--json"],
        ["diff", "latest~1", "latest", "--project", "quiz", "--json"],
        ["verify", "quiz/.ptc"],
        ["doctor", "quiz"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_evidence_reads_the_same(ptc, recorded, portable, arguments):
    done = portable(*arguments)
    assert done.returncode == 0, done.stderr
    assert done.stdout == ptc(*arguments).out


def test_a_link_among_traces_is_still_not_followed(recorded, portable, tmp_path):
    trace = next((tmp_path / "quiz/.ptc/traces").glob("*.jsonl"))
    trace.symlink_to(trace.rename(tmp_path / "outside"))
    done = portable("runs", "--project", "quiz")
    assert trace.stem not in done.stdout
    assert f"{trace.name} is damaged" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "job"),
    [
        (["run", "quiz"], "writing the evidence of a run"),
        (["init", "other", "--envelope", "envelope.json"], "writing the envelope"),
        (["export", "quiz", "--format", "otlp", "--output", "spans.pb"], "writing the spans"),
        (["export", "quiz", "--format", "parquet", "--output", "dataset"], "writing a dataset"),
        (
            ["repl", "--profile", "run-analysis-v1", "--resource", "traces=quiz/.ptc/traces", "-e", "1"],
            "writing the trace",
        ),
        (
            ["repl", "--profile", "telemetry-analysis-v1", "--resource", "registry=quiz", "-e", "1"],
            "the telemetry registry",
        ),
        (["telemetry", "wrap", "--", "true"], "the telemetry registry"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_what_needs_posix_is_refused_by_name(recorded, portable, tmp_path, arguments, job):
    before = sorted(tmp_path.rglob("*"))
    done = portable(*arguments)
    assert f"/unsupported_platform: {job} needs " in done.stderr
    assert "Traceback" not in done.stderr
    assert done.returncode
    assert sorted(tmp_path.rglob("*")) == before


def test_an_mcp_server_is_not_started_without_process_groups(portable, tmp_path):
    portable("init", "hello")
    transport = {"type": "stdio", "command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    tools = {"units": {"as": "stock.units", "effect": "read"}}
    stock = {"source": "mcp", "installation_revision": "v1", "transport": transport, "tools": tools}
    (tmp_path / "host.json").write_text(json.dumps({"install": {"stock": stock}}))
    manifest = tmp_path / "hello/ptc.json"
    selected = {"providers": {"mission": [{"name": "stock"}]}}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | selected))
    done = portable("run", manifest, "--host-config", "host.json")
    assert "/unsupported_platform: provider stock: starting an MCP server needs" in done.stderr
    assert not (tmp_path / "started").exists()

    (tmp_path / "host.json").write_text(json.dumps({"mcpServers": {"stock": {"url": "https://127.0.0.1/"}}}))
    done = portable("run", manifest, "--host-config", "host.json", "--authorize-mcp", "stock")
    assert "/unsupported_platform: provider stock: keeping OAuth tokens needs" in done.stderr
