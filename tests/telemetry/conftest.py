"""Every test here has a home, an environment and repositories of its own."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from ptclisp.telemetry import Registry

TELEMETRY = [sys.executable, "-m", "ptclisp.telemetry"]


@pytest.fixture(autouse=True)
def own_environment(tmp_path, monkeypatch):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    made = {"PATH": path, "HOME": tmp_path / "home", "LC_ALL": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": 1}
    made["GIT_CEILING_DIRECTORIES"] = tmp_path.parent
    for role in ("AUTHOR", "COMMITTER"):
        made |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
    for name, value in made.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)


class Place:
    """A directory, usually a worktree."""

    def __init__(self, path):
        self.path = path

    @property
    def registry(self):
        return Registry(repo=self.path)

    def git(self, *arguments):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, text="text"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def commit(self, *run_ids, files=()):
        for name in files:
            self.write(name, f"the text of {name}")
            self.git("add", name)
        trailers = "\n".join(f"Run-Id: {run_id}" for run_id in run_ids)
        self.git("commit", "--allow-empty", "-m", f"Change {uuid.uuid4()}\n\n{trailers}")
        return self.git("rev-parse", "HEAD")

    def worktree(self, name):
        self.git("worktree", "add", "-b", name, self.path.parent / name)
        return Place(self.path.parent / name)

    def clone(self, name, *options):
        self.git("clone", *options, self.path.as_uri(), self.path.parent / name)
        return Place(self.path.parent / name)

    def telemetry(self, *arguments, **options):
        command = [*TELEMETRY, *arguments]
        return subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=60, **options)

    def spawn(self, *arguments, **options):
        command = [*TELEMETRY, *arguments]
        return subprocess.Popen(command, cwd=self.path, stdout=subprocess.PIPE, text=True, **options)

    def only_run(self):
        (run,) = self.registry.runs()
        return run

    def events(self, run_id):
        return [json.loads(line) for line in self.registry.path(run_id).read_text("utf-8").splitlines()]

    def plant(self, *later, name=None, **start):
        """Write a record by hand, as another writer might have. Gives its id."""
        common = {"schema": 1, "run_id": start.pop("run_id", str(uuid.uuid4())), "at": "2026-09-01T08:00:00Z"}
        events = [{"kind": "run_started", "capture": "contemporaneous", **start}]
        events += [{"kind": "run_finished", "status": "completed", **event} for event in later]
        lines = "".join(json.dumps(common | event) + "\n" for event in events)
        self.write(f"telemetry/runs/{name or common['run_id']}.jsonl", lines)
        return common["run_id"]


@pytest.fixture
def bare_place(tmp_path, monkeypatch):
    """The current directory, in no repository."""
    path = tmp_path.resolve() / "my prøject"
    path.mkdir()
    monkeypatch.chdir(path)
    return Place(path)


@pytest.fixture
def new_repo(bare_place):
    bare_place.git("init", "-b", "main")
    return bare_place


@pytest.fixture
def repo(new_repo):
    new_repo.commit(files=["README.md"])
    return new_repo


@pytest.fixture
def sample(bare_place):
    """The id of a finished run, from the record that is kept with these tests."""
    data = Path(__file__).parent / "data"
    shutil.copytree(data, bare_place.path / "telemetry/runs")
    return next(data.glob("*.jsonl")).stem
