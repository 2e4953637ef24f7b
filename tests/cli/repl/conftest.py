import json
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pexpect
import pyte
import pytest

from ptclisp.analysis import run_project
from ptclisp.kernel import Capability, CapabilityError
from ptclisp.kernel.providers import Installation, Provider, ProviderFactory

PTC = [sys.executable, "-c", "import sys; from ptclisp.cli.main import main; sys.exit(main())"]


class ScriptedCall(Capability):
    """A model call that reports whatever usage its caller asks for."""

    def admit(self, call):
        call.facts.update(alias="model", installation_revision="v1")

    def settle(self, call, envelope):
        return {"usage": call.arguments["usage"], "usage_observation": "reported"}


class ScriptedModel(ProviderFactory):
    environment = "workflow"

    def check(self, installation, selection):
        return {"default": True, "max_request_bytes": 1000, "max_response_bytes": 1000}

    @contextmanager
    def open(self, request):
        call = ScriptedCall("llm-request", lambda arguments: {"content": "hello"})
        yield Provider([call], {"resolved_model": request.installation.settings["model"]})


def stock(arguments):
    time.sleep(arguments.get("seconds", 0))
    if arguments.get("missing"):
        raise CapabilityError("not_found")
    return 3


def record(root, body, *, model=None, **manifest):
    """Run a workflow with this body, leaving its evidence under `root`. Gives the run's id."""
    for name in ("app", "traces", "inspection"):
        (root / name).mkdir(0o700, parents=True, exist_ok=True)
    components = [{"id": "main", "path": "main.clj", "dependencies": ["kernel"]}, {"library": "kernel"}]
    document = {
        "version": 1,
        "workflow": {"components": components, "entry": "main/run"},
        "missions": {"default": {}},
        "input": {"value": {}},
        **({"providers": {"workflow": [{"name": "model"}]}} if model else {}),
        **manifest,
    }
    (root / "app/ptc.json").write_text(json.dumps(document))
    (root / "app/main.clj").write_text(f"(ns main)\n(defn run [input]\n  {body})\n")
    staged = root / "inspection/new.ptcins"
    run = run_project(
        root / "app",
        trace_dir=root / "traces",
        inspect=staged,
        capabilities=[Capability("stock", stock, effect="read")],
        installations={"model": Installation("llm", "v1", {"model": model})},
        factories={"llm": ScriptedModel()},
    )
    staged.rename(staged.with_stem(run.run_id))
    return run.run_id


def ask(tokens, microunits=None):
    cost = f'"total_cost" {{"currency" "USD" "microunits" {microunits}}}' if microunits else ""
    return f'(tool/llm-request {{"messages" [] "usage" {{"input" {tokens} "output" 1 {cost}}}}})'


@pytest.fixture(name="record")
def record_fixture():
    return record


@pytest.fixture(scope="session")
def evidence(tmp_path_factory):
    """Eight runs, oldest first. SECRET and an escape sequence are in the private records of some."""
    root = tmp_path_factory.mktemp("evidence")
    runs = {
        "priced": record(root, f"(do {ask(10, 1500)} {ask(20, 250)} 1)", model="acme:large"),
        "unpriced": record(root, f"(do {ask(5)} 1)", model="acme:large"),
        "small": record(root, f"(do {ask(7, 2000000)} 1)", model="acme:small"),
        "slow": record(root, '(do (tool/stock {"seconds" 0.05}) (tool/stock {}) "SECRET \x1b[31m\x07")'),
        "typo": record(root, "(inc nil)"),
        "typo_again": record(root, "(inc [])"),
        "oversized": record(
            root,
            '(return (kernel/eval-source "default" "(return\\n  (range 2000))"))',
            limits={"terminal_result_bytes": 1000},
        ),
        "refused": record(
            root,
            '(do (println "checking") (tool/stock {"missing" true}) (kernel/eval-source "default" "(oops)")'
            ' (fail {"kind" "invalid-input" "order" "SECRET"}))',
        ),
    }
    traces, inspection = root / "traces", root / "inspection"
    resources = ["--resource", f"traces={traces}", "--resource", f"inspection={inspection}"]
    return SimpleNamespace(
        **runs,
        ids=list(runs.values()),
        traces=traces,
        inspection=inspection,
        public=["--profile", "run-analysis-v1", *resources[:2]],
        private=["--profile", "private-run-analysis-v2", *resources],
        catalog=["--profile", "private-run-catalog-v1", *resources],
        operator=["--traces", str(traces), "--inspection", str(inspection)],
    )


@pytest.fixture
def repl(ptc, tmp_path, monkeypatch):
    """`ptc repl` in this process, with `stdin` piped in. Its temporary files go to `tmp_path / "tmp"`."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))

    def run(*arguments, stdin=b""):
        with tempfile.TemporaryFile("w+", dir=tmp_path) as stream:
            stream.buffer.write(stdin if isinstance(stdin, bytes) else stdin.encode())
            stream.seek(0)
            monkeypatch.setattr(sys, "stdin", stream)
            return ptc("repl", *arguments)

    return run


@pytest.fixture
def records(repl):
    def run(*arguments, **options):
        done = repl("--format", "jsonl", *arguments, **options)
        return [json.loads(line) for line in done.out.splitlines()]

    return run


@pytest.fixture
def answer(records):
    """The value of the last form, as JSON."""

    def run(form, *arguments):
        found = records(*arguments, "-e", form)
        assert found[-1]["type"] == "session-closed", found[-1]
        return found[-2]["result"]["value"]

    return run


class Terminal:
    """A program on a pseudo-terminal, and the screen that it draws."""

    def __init__(self, command, directory, columns, environment):
        self.screen = pyte.Screen(columns, 60)
        self.stream, self.raw = pyte.Stream(self.screen), ""
        self.child = pexpect.spawn(
            command[0],
            command[1:],
            cwd=directory,
            env=environment,
            dimensions=(60, columns),
            encoding="utf-8",
        )
        self.child.delaybeforesend = None
        self.screen.write_process_input = self.child.send

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
    def line(self):
        return self.screen.display[self.screen.cursor.y].rstrip()

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text
            try:
                output = self.child.read_nonblocking(65536, 0.05)
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                pytest.fail(f"the program ended:\n{self.text}")
            self.raw += output
            self.stream.feed(output)

    def see(self, text):
        self.until(lambda: text in self.text)

    def see_typed(self, text):
        """Wait for text on the cursor's line; the toolbar and the menu may show the same words."""
        self.until(lambda: text in self.line)

    def type(self, keys):
        self.child.send(keys)

    def ready(self):
        self.until(lambda: self.line.endswith(">") and " " not in self.line and "Ctrl-D" in self.text)

    def enter(self, keys):
        """Type an entry, and give the screen once the next prompt is there."""
        mark = len(self.raw)
        self.type(keys + "\r")
        self.until(lambda: "\x1b[?2004h" in self.raw[mark:])  # each prompt turns bracketed paste on
        self.ready()
        return self.text

    def finish(self, keys="\x04"):
        self.type(keys)
        self.raw += self.child.read()
        return self.child.wait()


@pytest.fixture
def terminal(tmp_path):
    started = []

    def start(*arguments, columns=80, command=(*PTC, "repl"), wait=True, **variables):
        environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
        environment |= {"TERM": "xterm", "XDG_STATE_HOME": str(tmp_path / "state"), "TMPDIR": str(tmp_path)}
        started.append(Terminal([*command, *map(str, arguments)], tmp_path, columns, environment | variables))
        if wait:
            started[-1].ready()
        return started[-1]

    yield start
    for each in started:
        each.child.delayafterclose = each.child.ptyproc.delayafterclose = 0.01
        each.child.close(force=True)
