"""A real `ptc viewer` process on a free port, and a real Chromium to look at it."""

import http.client
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from html import unescape
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from stories import Store

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: str

    @property
    def text(self):
        return " ".join(unescape(re.sub("<[^>]*>", "", self.body)).split())


class Viewer:
    def __init__(self, *arguments, cache, cwd=None):
        command = [sys.executable, "-m", "ptclisp.cli", "viewer", *map(str, arguments)]
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | {"XDG_CACHE_HOME": str(cache)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.communicate()[1]
        self.address = urlsplit(self.url)
        self.origin = f"http://{self.address.netloc}"

    def ask(self, path="", method="GET", **headers):
        """A relative path is under the printed address; an absolute one is sent as it is."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=60)
        connection.request(method, path if path[:1] == "/" else self.address.path + path, headers=headers)
        with connection.getresponse() as response:
            reply = Reply(response.status, response.headers, response.read().decode())
        connection.close()
        return reply

    def reload(self):
        return self.ask("reload", "POST", Origin=self.origin)

    def stop(self):
        """Ctrl-C must end it quietly. Gives what it wrote to stderr."""
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGINT)
            self.err = self.process.communicate(timeout=30)[1]
        assert (self.process.returncode, "error:" in self.err or "Traceback" in self.err) == (0, False), (
            self.err
        )
        return self.err


@pytest.fixture(scope="module")
def start_viewer(tmp_path_factory):
    for module in ("jinja2", "starlette", "uvicorn"):
        pytest.importorskip(module, reason="the viewer extra is not installed")
    started = []

    def start(*arguments, **options):
        started.append(Viewer(*arguments, cache=tmp_path_factory.mktemp("cache"), **options))
        return started[-1]

    yield start
    with ExitStack() as stack:  # so that all are stopped, whichever fails
        for viewer in started:
            stack.callback(viewer.stop)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "évidence root")


@pytest.fixture(scope="module")
def _private_viewer(start_viewer, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("viewer") / "évidence root")
    return store, start_viewer("--traces", store.traces, "--inspection", store.inspection)


@pytest.fixture
def served(_private_viewer):
    """An empty store, and a viewer of it with a private grant. Fill the one, then reload the other."""
    store, _ = _private_viewer
    for file in [*store.traces.iterdir(), *store.inspection.iterdir()]:
        file.unlink()
    return _private_viewer


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="no browser test: pip install playwright")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("no browser test: there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab that fails its test on a dialog, a script's error, a blocked resource or a foreign request."""
    page, trouble = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", trouble.append)
    page.on("console", lambda said: "Content Security Policy" in said.text and trouble.append(said.text))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.") or trouble.append(sent.url))
    yield page
    page.close()
    assert trouble == []
