import json
import os
import signal
import subprocess
import sys

import pexpect
import pytest

from ptclisp.telemetry import reconcile

# Reports each signal up to a SIGUSR1, and ends when a line arrives. It has no handlers, since Python runs
# none for a signal that comes just before a blocking call.
LISTENER = """
import signal, sys
wanted, number = {signal.SIGINT, signal.SIGUSR1}, None
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while number != signal.SIGUSR1:
    print("got", int(number := signal.sigwait(wanted)), flush=True)
sys.exit(int(sys.stdin.readline()))
"""
SLEEPER = ["sh", "-c", "echo $$; exec sleep 60"]


def ending(place):
    run = place.only_run()
    return run["status"], run["outcome"], run["exit_code"]


@pytest.mark.parametrize("program", [["ptc", "telemetry"], [sys.executable, "-m", "ptclisp.telemetry"]])
def test_arguments_streams_descriptors_and_exit_code_pass_through(repo, program):
    repo.write("sub/file")
    arguments = ["--", "--task", "", "a b", "--", "-h", "$HOME", "é", "--root=x"]
    script = (
        "import json, os, sys; os.write(int(os.environ['FD']), b'extra'); sys.stderr.buffer.write(b'\\xff');"
        "print(json.dumps([sys.argv[1:], sys.stdin.read(), os.getcwd(), os.environ['TELEMETRY_RUN_ID']]));"
        "exit(42)"
    )
    reading, writing = os.pipe()
    done = subprocess.run(
        [*program, "wrap", "--task", "echo", "--", sys.executable, "-c", script, *arguments],
        input=b"fed",
        capture_output=True,
        cwd=repo.path / "sub",
        env=os.environ | {"FD": str(writing)},
        pass_fds=[writing],
    )
    os.close(writing)
    with open(reading) as pipe:
        assert pipe.read() == "extra"
    run = repo.only_run()
    assert json.loads(done.stdout) == [arguments, "fed", str(repo.path / "sub"), run["run_id"]]
    assert (done.returncode, done.stderr, run["task"]) == (42, b"\xff", "echo")
    assert ending(repo) == ("failed", "crashed", 42) and run["duration_seconds"] > 0
    assert "$HOME" not in json.dumps(run)


def test_it_works_outside_a_repository(bare_place):
    assert bare_place.telemetry("wrap", "--outcome", "no-change", "true").returncode == 0
    assert ending(bare_place) == ("completed", "no-change", 0)
    assert {"branch", "worktree", "start_commit"} <= set(bare_place.only_run()["unknown_fields"])


def test_it_works_with_stdout_closed(bare_place):
    done = bare_place.telemetry("wrap", "--", "true", preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr, ending(bare_place)) == (0, "", ("completed", None, 0))


def test_it_works_without_git(bare_place):
    done = bare_place.telemetry("wrap", "--", "/bin/sh", "-c", ":", env=os.environ | {"PATH": "/nonexistent"})
    assert (done.returncode, done.stderr, ending(bare_place)) == (0, "", ("completed", None, 0))


def test_it_works_before_the_first_commit(new_repo):
    assert new_repo.telemetry("wrap", "--", "true").returncode == 0
    script = 'echo a > a; git add a; git commit -qm first -m "$(ptc telemetry trailer $TELEMETRY_RUN_ID)"'
    assert new_repo.telemetry("wrap", "--task", "first", "--", "sh", "-c", script).returncode == 0
    (run,) = (run for run in new_repo.registry.runs() if run["task"])
    assert (run["branch"], run["start_commit"], run["commits"]) == (
        "main",
        None,
        [new_repo.git("rev-parse", "HEAD")],
    )
    assert [each["path"] for each in run["artifacts"]] == ["a"] and not reconcile(new_repo.registry).defects


def test_the_command_reaches_its_run_from_anywhere(repo, tmp_path):
    script = "pwd; cd ~; id=$TELEMETRY_RUN_ID; ptc telemetry note $id inside;"
    script += "ptc telemetry finish $id --outcome landed"
    repo.write("sub/a")
    done = repo.telemetry("--root", tmp_path / "elsewhere", "--repo", "sub", "wrap", "--", "sh", "-c", script)
    run = json.loads(repo.telemetry("list", "--json", "--root", tmp_path / "elsewhere").stdout)
    assert (done.stdout, run["notes"], run["outcome"], run["exit_code"]) == (
        f"{repo.path}/sub\n",
        ["inside"],
        "landed",
        0,
    )


def test_a_launch_failure_is_127_with_no_path(bare_place, tmp_path):
    done = bare_place.telemetry("wrap", "--", tmp_path / "no-such-tool")
    assert done.returncode == 127 and "no-such-tool: No such file" in done.stderr
    assert ending(bare_place) == ("failed", "crashed", 127)
    assert bare_place.only_run()["error"] == {
        "kind": "FileNotFoundError",
        "message": "no-such-tool: No such file or directory",
    }


def test_a_command_that_deletes_the_record_does_not_lose_the_run(repo):
    script = "ptc telemetry note $TELEMETRY_RUN_ID before; git clean -fdxq"
    assert repo.telemetry("wrap", "--task", "tidy", "--", "sh", "-c", script).returncode == 0
    run = repo.only_run()
    assert (run["task"], run["status"], run["notes"][0]) == ("tidy", "completed", "before")
    assert "was deleted" in run["notes"][1]


def test_a_finish_that_cannot_be_written_keeps_the_exit_code(bare_place):
    done = bare_place.telemetry("wrap", "--", "sh", "-c", "rm -r telemetry; touch telemetry; exit 9")
    assert done.returncode == 9 and "was not recorded" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_signal_reaches_the_command_and_ends_both(bare_place, number):
    with bare_place.spawn(
        "wrap", "--", *SLEEPER, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as wrapper:
        wrapper.stdout.readline()
        wrapper.send_signal(number)
    assert wrapper.returncode == -number and ending(bare_place) == ("aborted", "killed", 128 + number)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGPIPE])
def test_a_command_that_dies_of_another_signal_has_failed(bare_place, number):
    done = bare_place.telemetry("wrap", "--", "sh", "-c", f"kill -{int(number)} $$")
    assert done.returncode == -number and ending(bare_place) == ("failed", "crashed", 128 + number)


def test_an_ignored_signal_stays_ignored(bare_place):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    done = bare_place.telemetry("wrap", "--", "sh", "-c", "kill -HUP $$ $PPID; exit 4", preexec_fn=nohup)
    assert done.returncode == 4 and ending(bare_place) == ("failed", "crashed", 4)


@pytest.mark.parametrize(
    ("code", "expected"), [(0, ("completed", None, 0)), (130, ("aborted", "killed", 130))]
)
def test_ctrl_c_at_a_terminal_arrives_once(bare_place, code, expected):
    arguments = ["telemetry", "wrap", "--", sys.executable, "-c", LISTENER]
    terminal = pexpect.spawn(
        "ptc",
        arguments,
        encoding="utf-8",
        timeout=30,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    terminal.expect("ready")
    terminal.sendintr()
    terminal.expect("got 2")
    terminal.kill(signal.SIGUSR1)  # queued behind any second interrupt
    terminal.expect(f"got {int(signal.SIGUSR1)}")
    assert "got" not in terminal.before
    terminal.sendline(str(code))
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == code and ending(bare_place) == expected


def test_kill_9_leaves_an_interrupted_run(repo):
    with repo.spawn("wrap", "--task", "doomed", "--prompt-text", "a brief", "--", *SLEEPER) as wrapper:
        child = int(wrapper.stdout.readline())
        wrapper.kill()
        os.kill(child, signal.SIGKILL)
    assert [finding.kind for finding in reconcile(repo.registry).findings] == ["interrupted_run"]
    repo.registry.finish(repo.only_run()["run_id"], "aborted")
    assert (repo.only_run()["task"], repo.only_run()["status"]) == ("doomed", "aborted")


def test_the_command_still_gets_a_prompt_that_was_piped_in(bare_place):
    done = bare_place.telemetry("wrap", "--prompt-stdin", "--", "cat", input="the brief")
    assert (done.stdout, bare_place.only_run()["prompt"]["bytes"]) == ("the brief", 9)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a process's first environment")
@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "C.UTF-8"}])
def test_the_environment_gains_only_the_run(bare_place, locale):
    given = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **locale}
    lines = bare_place.telemetry("wrap", "--", "env", env=given).stdout.splitlines()
    assert dict(line.split("=", 1) for line in lines if not line.startswith("TELEMETRY_")) == given


def test_pwd_follows_the_command_into_the_repository(repo):
    repo.write("sub/a")
    assert repo.telemetry("--repo", "sub", "wrap", "printenv", "PWD").stdout == f"{repo.path}/sub\n"


def test_an_outcome_that_the_command_declared_stands(bare_place):
    bare_place.telemetry(
        "wrap", "sh", "-c", "ptc telemetry finish $TELEMETRY_RUN_ID --outcome blocked; exit 3"
    )
    assert ending(bare_place) == ("failed", "blocked", 3)


# How programs meet Ctrl-Z: by default; in raw mode, as a key; and with a handler that tidies up first.
PAUSERS = {
    "default": ("", "\x1a"),
    "key": ("sys.stdin.readline(); os.kill(os.getpid(), signal.SIGTSTP)", "\n"),
    "handler": ("signal.signal(signal.SIGTSTP, lambda *_: os.kill(os.getpid(), signal.SIGSTOP))", "\x1a"),
}


@pytest.mark.parametrize(("setup", "key"), PAUSERS.values(), ids=PAUSERS)
def test_a_shell_can_suspend_and_resume_the_command(bare_place, setup, key):
    ready = "print('ready', flush=True)"
    steps = [ready, setup] if key == "\n" else [setup, ready]
    resumed = "signal.signal(signal.SIGCONT, lambda *_: os._exit(7))"
    idle = "for _ in range(3000): time.sleep(0.02)"  # short sleeps, so that no handler waits for a long one
    bare_place.write("job.py", "\n".join(["import os, signal, sys, time", resumed, *steps, idle]))
    with pexpect.spawn("bash --norc -i", encoding="utf-8", timeout=30, echo=False) as shell:
        shell.sendline("ptc telemetry wrap -- python job.py")
        shell.expect("ready")
        shell.send(key)
        shell.expect("Stopped")
        shell.sendline("fg; echo code $?")
        shell.expect("code 7")
    assert ending(bare_place) == ("failed", "crashed", 7)


def test_a_pause_sent_to_wrap_alone_reaches_the_command(bare_place):
    script = "trap 'exit 7' CONT; echo; while :; do sleep 0.02; done"
    with bare_place.spawn("wrap", "--", "sh", "-c", script, process_group=0) as wrapper:
        wrapper.stdout.readline()
        wrapper.send_signal(signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(wrapper.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        wrapper.send_signal(signal.SIGCONT)
    assert wrapper.returncode == 7
