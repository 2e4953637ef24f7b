"""What the tests of live models share."""

import json

import pytest

KEY = "sk-loopback-0123456789"
MODELS = {
    "openai": "gpt-4o-mini",
    "anthropic": "claude-sonnet-4-6",
    "google": "gemini-3.5-flash-lite",
    "groq": "openai/gpt-oss-20b",
    "openrouter": "openai/gpt-4o-mini",
    "openai-compat": "local",
}
every_provider = pytest.mark.parametrize("provider", MODELS)


def stops(done):
    """The stop events of a project's model calls."""
    events = map(json.loads, done.paths["trace"].read_text().splitlines())
    stopped = [event["data"] for event in events if event["type"] == "capability-stopped"]
    return [data for data in stopped if data["name"] == "llm-request"]


def written(done):
    return b"".join(path.read_bytes() for path in done.paths.values())


def usd(microunits):
    return {"currency": "USD", "microunits": microunits}


def program(source):
    return "run_ptc_lisp", json.dumps({"program": source})
