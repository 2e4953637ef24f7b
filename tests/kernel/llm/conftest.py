import json

import pytest
from live_models import KEY, MODELS
from model_server import ModelServer

from ptclisp.analysis import run_project
from ptclisp.kernel import Application, Component, Kernel

ASK = '(defn ask [text & [more]] (llm/request (merge {:messages [{:role "user" :content text}]} more)))'


@pytest.fixture
def kernel_for():
    """A Kernel whose entry has this body, in which `(ask text)` sends one message."""

    def build(body, **options):
        fields = {key: options.pop(key) for key in Application._fields if key in options}
        main = Component("main", f"(ns main)\n{ASK}\n(defn run [input]\n{body})", ["llm"])
        return Kernel(Application("main/run", [main, "llm"], **fields), **options)

    return build


@pytest.fixture
def project(write_project):
    """The directory of a project with the same `ask`, whose host file installs `m`."""

    def write(body, installation, key=KEY, **manifest):
        manifest.setdefault("providers", {"workflow": [{"name": "m"}]})
        # A run's time covers the first import of an SDK, which a cold machine also has to compile.
        manifest["limits"] = {"run_duration_ms": 300_000, **manifest.get("limits", {})}
        directory = write_project("nil", libraries=["llm"], **manifest)
        (directory / "main.clj").write_text(f"(ns main)\n{ASK}\n(defn run [input]\n{body})", encoding="utf-8")
        host = {
            "credentials": {"key": {"literal": key}},
            "install": {"m": {"installation_revision": "v1", **installation}},
        }
        (directory / "ptc-host.json").write_text(json.dumps(host, indent=2))
        document = json.loads((directory / "ptc-project.json").read_text())
        (directory / "ptc-project.json").write_text(
            json.dumps({**document, "host": {"path": "ptc-host.json"}})
        )
        return directory

    return write


@pytest.fixture
def run_with(project):
    return lambda *arguments, **options: run_project(project(*arguments, **options))


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("pydantic_ai", reason="needs the llm extra")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ModelServer() as server:
        yield server
    assert not server.complaints


@pytest.fixture
def live(server):
    """The installation of a provider's model, at the loopback server."""

    def installation(provider, model=None, url=server.url, **settings):
        model = model or MODELS[provider]
        if provider == "openai-compat":
            place = {"model": f"{provider}:{url}/v1|{model}"}
        else:
            place = {"model": f"{provider}:{model}", "base_url": url}
        return {"source": "llm", "credential": "key", **place, **settings}

    return installation
