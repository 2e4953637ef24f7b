"""Every command that writes, stopped at each of its steps by an error, a full disk or `kill -9`."""

import errno
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
from functools import partial

import doomed
import pytest

from ptclisp.analysis import open_traces, verify

CHAT = '(:content (llm/request {:messages [{:role "user" :content "Rain?"}]}))'
SOURCES = "--traces app/.ptc/traces --inspection app/.ptc/inspection"
COMMANDS = {
    "run": "run app --record-fixtures out/fixtures.jsonl --envelope out/envelope.json",
    "transcript": f"transcript RUN {SOURCES} --private-unattended --private-output out/chat.json",
    "import": "import app/.ptc/traces app/.ptc/inspection out/imported",
    "otlp": "export app --format otlp --output out/spans.jsonl",
}


def files(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def hidden(path):
    return any(part.startswith(".ptc-private-") for part in path.parts)


class Scene:
    """A project with one finished run, and a command that writes more."""

    def __init__(self, root, ptc, command):
        self.root, self._ptc = root, ptc
        (root / "out").mkdir()
        assert ptc("run", "app").status == 0
        (trace,) = root.glob("app/.ptc/traces/*")
        self.argv, self.earlier = command.replace("RUN", trace.stem).split(), files(root)
        assert (done := ptc(*self.argv)).status == 0, done.err
        self.whole = self.added()
        self.reset()

    def added(self):
        now = files(self.root)
        assert now.items() >= self.earlier.items()
        return {path: data for path, data in now.items() if path not in self.earlier}

    def reset(self):
        for path in self.added():
            (self.root / path).unlink()
        shutil.rmtree(self.root / "out")
        (self.root / "out").mkdir()

    def check(self):
        """Earlier files are as they were, and each new one that has its name is whole. Gives the others."""
        added = self.added()
        for path, data in added.items():
            if hidden(path) or path.parts[:3] in (("app", ".ptc", "traces"), ("app", ".ptc", "inspection")):
                continue
            if path.parent.name == "journal":
                *records, _torn = data.split(b"\n")
                assert all(map(json.loads, records))
            elif "envelope" in str(path):
                assert json.loads(data) and data.endswith(b"\n")
            else:
                assert data == self.whole.get(path, b'"Yes."')
        imported = [{path for path in each if "imported" in path.parts} for each in (added, self.whole)]
        assert imported[0] in (set(), imported[1])
        assert {problem.code for problem in verify(self.root / "app/.ptc").problems} <= {"unsealed"}
        with open_traces(
            self.root / "app/.ptc/traces", inspection=self.root / "app/.ptc/inspection"
        ) as found:
            assert "isolation" not in found.runs()
            assert found.left_out == []
        return [path for path in added if hidden(path)]

    def check_refusal(self, status, err, cause):
        assert status in (1, 7, 74) and cause in err and "internal" not in err, err
        assert all(path.name in err for path in self.check()), "a leftover is not named"


@pytest.fixture(params=COMMANDS)
def scene(request, write_project, ptc, tmp_path):
    if request.param == "otlp":
        pytest.importorskip("opentelemetry", reason="needs the export extra")
    app = write_project(CHAT, libraries=["llm"], providers={"workflow": [{"name": "m"}]})
    model = {"source": "llm_script", "installation_revision": "v1", "script": "replies.json"}
    project = json.loads((app / "ptc-project.json").read_text()) | {"host": {"path": "host.json"}}
    (app / "ptc-project.json").write_text(json.dumps(project))
    (app / "host.json").write_text(json.dumps({"install": {"m": model}}))
    (app / "replies.json").write_text('{"replies": [{"content": "Yes."}]}')
    return Scene(tmp_path, ptc, COMMANDS[request.param])


@pytest.fixture(scope="module")
def forks():
    command = [sys.executable, doomed.__file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(**job):
            print(json.dumps(job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.fixture
def attempt(forks, scene):
    ask = partial(forks, argv=scene.argv, cwd=str(scene.root))
    assert ask(warm=True) == [0, ""]
    scene.reset()
    return ask


@pytest.mark.parametrize("call", ["write", "fsync", "link"])
def test_a_system_call_fails_at_each_step(scene, ptc, monkeypatch, call):
    real = getattr(os, call)
    for step in itertools.count():
        counter = itertools.count()

        def faulty(*arguments, step=step, counter=counter, **options):
            if next(counter) != step:
                return real(*arguments, **options)
            if call == "write":
                real(arguments[0], arguments[1][:5])
            raise OSError(errno.EIO, "Input/output error")

        with monkeypatch.context() as patch:
            patch.setattr(os, call, faulty)
            done = ptc(*scene.argv)
        if next(counter) <= step:
            break
        scene.check_refusal(done.status, done.err, "Input/output error")
        scene.reset()
    assert done.status == 0 and step > 0


def test_the_disk_fills_in_each_file(scene, attempt):
    chance = random.Random(9)
    for room in [0, *(chance.randrange(len(data) * 9 // 10) for data in scene.whole.values() for _ in "ab")]:
        scene.check_refusal(*attempt(room=room), "File too large")
        scene.reset()


def test_kill_9_before_each_change(scene, attempt, ptc):
    for step in itertools.count():
        status, _ = attempt(die_at=step)
        if status != -signal.SIGKILL:
            break
        scene.check()
        if all(hidden(path) for path in files(scene.root / "out")):
            assert ptc(*scene.argv).status == 0, "what was left stands in the way"
        scene.reset()
    assert status == 0 and step > 0


def test_ctrl_c_before_each_change(scene, attempt):
    for step in itertools.count():
        status, err = attempt(die_at=step, signal=signal.SIGINT)
        if status == 0:
            break
        assert status == 130 and err.endswith("error: interrupted\n")
        assert not list(scene.root.rglob("*.unsealed"))
        scene.check()
        scene.reset()
    assert step > 0


def test_a_full_disk_leaves_a_dataset_as_it_was(write_project, ptc, forks, tmp_path):
    pytest.importorskip("pyarrow", reason="needs the export extra")
    project, export = write_project("1"), ["export", "app", "--format", "parquet", "--output", "data"]
    assert [ptc(*command).status for command in (["run", project], export, ["run", project])] == [0, 0, 0]
    earlier = files(tmp_path)
    status, err = forks(argv=export, cwd=str(tmp_path), room=500)
    assert status == 1 and "File too large" in err and files(tmp_path) == earlier
    assert "Added 1 run" in ptc(*export).out


def test_a_run_that_called_no_model_leaves_no_empty_fixtures(write_project, ptc, tmp_path):
    done = ptc("run", write_project("1"), "--record-fixtures", "replies.jsonl")
    assert done.status == 0 and "replies.jsonl was not written" in done.err
    assert os.listdir(tmp_path) == ["app"]
