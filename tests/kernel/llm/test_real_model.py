"""A real model on loopback. Needs llama-server on PATH, and `pip install gguf huggingface_hub`."""

import shutil
import socket
import subprocess
import time
from http.client import HTTPConnection

import pytest

from ptclisp.analysis import run_project

pytestmark = pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on PATH")


@pytest.fixture
def endpoint(tmp_path, monkeypatch):
    for module in ("pydantic_ai", "gguf", "huggingface_hub"):
        pytest.importorskip(module)
    from small_model import write_gguf

    write_gguf(model := tmp_path / "model.gguf")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --threads 1 --threads-batch 1 --parallel 1 --ctx-size 1024"
    with subprocess.Popen(["llama-server", "--model", model, *options.split()]) as server:
        try:
            deadline = time.monotonic() + 60
            while not _ready(port):
                assert server.poll() is None and time.monotonic() < deadline, "llama-server did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            model.unlink()


def _ready(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()


def test_a_real_model_answers_is_cut_off_and_replays(endpoint, project, tmp_path):
    body = '(mapv ask ["What is the capital of France?" "Tell me a long story about a lighthouse."])'
    installation = {
        "source": "llm",
        "model": f"openai-compat:{endpoint}|smollm2",
        "params": {"temperature": 0, "max_tokens": 24},
        "prices": {"input": 1, "output": 2},
    }
    limits = {"run_duration_ms": 120_000, "workflow_timeout_ms": 120_000, "llm_cost_microusd": 1000}
    live = run_project(project(body, installation, limits=limits), record_fixtures=tmp_path / "real.jsonl")
    fact, story = live.value
    assert "Paris" in fact["content"]
    assert (story["finish_reason"], story["tokens"]["output"], story["output_limit"]["value"]) == (
        "length",
        24,
        24,
    )
    spend = live.result.usage["llm_spend"]
    assert spend["total_cost"]["microunits"] == spend["input"] + 2 * spend["output"]
    assert live.result.usage["llm_budget"]["cost"]["charged_microusd"] == spend["total_cost"]["microunits"]
    replayed = run_project(project(body, {"source": "llm_replay", "fixtures": "../real.jsonl"}))
    assert replayed.result.result_hash == live.result.result_hash
