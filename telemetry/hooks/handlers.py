"""The session hooks. Neither prints, since its output would go into the agent's context."""

import hashlib
import json
import os
import re
import time
from pathlib import Path

from .. import files
from ..errors import TelemetryError
from ..events import Json
from ..privacy import harness
from ..registry import Registry, new_run_id

TIMEOUT_SECONDS = 15


def session_start(registry: Registry, message: bytes) -> None:
    """Open the session's run, unless it has one: the hook fires again on each resume and compaction."""
    payload, session = _session(message)
    marker = _marker(registry, session)
    run_id = new_run_id()
    prompt = payload.get("prompt")
    if not files.create(marker, f"{run_id}\n".encode(), files.ignored_directory(registry.active)):
        return
    try:
        registry.start(
            run_id=run_id,
            role="agent-session",
            agent_session_id=session,
            prompt=prompt.encode(errors="replace") if type(prompt) is str and prompt else None,
            prompt_source="session-start-hook",
            provider_meta={"hook_payload_keys": sorted(payload)},
        )
    except BaseException:
        marker.unlink()
        raise


def session_end(registry: Registry, message: bytes) -> None:
    _, session = _session(message)
    marker = _marker(registry, session)
    if run_id := registry.sessions().get(marker):
        # The harness kills a hook that is late, and the finish matters more than the artifacts.
        deadline = time.monotonic() + TIMEOUT_SECONDS * 2 / 3
        try:
            registry.finish(run_id, give_up=lambda: time.monotonic() >= deadline)
        finally:
            marker.unlink(missing_ok=True)


def live_run(registry: Registry) -> str | None:
    """The run of the session that this process belongs to, or else of the only live one."""
    sessions = registry.sessions()
    session = harness(os.environ)["agent_session_id"]
    own = session and sessions.get(_marker(registry, session))
    return own or (next(iter(sessions.values())) if len(sessions) == 1 else None)


def _session(message: bytes) -> tuple[Json, str]:
    try:
        payload = json.loads(message)
    except (ValueError, RecursionError):
        payload = None
    payload = payload if type(payload) is dict else {}
    session = payload.get("session_id") or harness(os.environ)["agent_session_id"]
    if type(session) is not str or not session:
        raise TelemetryError("invalid_hook_input", "the hook needs a JSON object with a session_id on stdin.")
    return payload, session


def _marker(registry: Registry, session: str) -> Path:
    if not re.fullmatch("[A-Za-z0-9_-]{1,128}", session):
        session = hashlib.sha256(session.encode(errors="replace")).hexdigest()
    return registry.active / f"{session}.run"
