import json
import os
import signal
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, settings

# `python -m pytest` puts the repository on the path, where our `agents` folder would hide OpenAI's package.
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parents[1]]
# The frameworks under test must report to nobody.
os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "steady", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")


@pytest.fixture(autouse=True, scope="session")
def user_directories(tmp_path_factory):
    """Keep indexes, REPL history and a browser's settings out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("cache", "config", "state"):
            patch.setenv(f"XDG_{kind.upper()}_HOME", str(tmp_path_factory.mktemp(kind)))
        patch.delenv("PTC_NO_INDEX", raising=False)
        yield


@pytest.fixture
def write_project(tmp_path):
    """Write a project whose `main/run` has this body, and which keeps every artifact. Gives its directory."""

    def write(body, *, libraries=(), artifacts=None, name="app", **manifest):
        directory = tmp_path / name
        directory.mkdir(exist_ok=True)
        main = {"id": "main", "path": "main.clj", "dependencies": sorted(libraries)}
        workflow = {"components": [main, *({"library": each} for each in libraries)], "entry": "main/run"}
        kept = {"root": ".ptc", "trace": True, "inspection": True, "result": True, "envelope": True}
        project = {"kind": "ptc-project", "version": 1, "application": {"path": "ptc.json"}}
        documents = {
            "ptc.json": {"version": 1, "workflow": workflow, "input": {"value": {}}, **manifest},
            "ptc-project.json": {**project, "artifacts": kept | (artifacts or {})},
        }
        for file, document in documents.items():
            (directory / file).write_text(json.dumps(document, indent=2))
        (directory / "main.clj").write_text(f"(ns main)\n\n(defn run [input]\n  {body})\n", encoding="utf-8")
        return directory

    return write


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def ptc(tmp_path, monkeypatch, capsys):
    """Run `ptc` in this process, in the test's directory."""
    from ptclisp.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PTC_DEBUG", raising=False)

    def run(*arguments):
        return Finished(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture(scope="session", autouse=True)
def _signals_arrive():
    """A background job or `nohup` starts with signals ignored, and its children inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


@pytest.fixture
def postgres():
    """The URL of a schema of its own, in the database that PTC_TEST_POSTGRES names."""
    url = os.environ.get("PTC_TEST_POSTGRES")
    if not url:
        pytest.skip("needs a PostgreSQL server, named in PTC_TEST_POSTGRES")
    import psycopg

    schema = f"test_{os.urandom(6).hex()}"
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options={quote(f'-csearch_path={schema}')}"
        database.execute(f"DROP SCHEMA {schema} CASCADE")
