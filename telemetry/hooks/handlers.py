"""What each hook does. None prints: a session hook's output would go into the agent's context."""

import hashlib
import json
import os
import re
import time
from pathlib import Path

from .. import files
from ..errors import TelemetryError
from ..events import Json, checked_run_id
from ..git import named_runs, trailer
from ..link import RUN_VARIABLE
from ..privacy import harness
from ..registry import Registry, new_run_id
from .message import with_trailer

TIMEOUT_SECONDS = 15


def session_start(registry: Registry, message: bytes) -> None:
    """Open the session's run, unless it has one: the hook fires again on each resume and compaction."""
    payload, session = _session(message)
    marker, run_id, prompt = _marker(registry, session), new_run_id(), payload.get("prompt")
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
    marker = _marker(registry, _session(message)[1])
    if run_id := registry.sessions().get(marker):
        # The harness kills a hook that is late, and the finish matters more than the artifacts.
        deadline = time.monotonic() + TIMEOUT_SECONDS * 2 / 3
        try:
            registry.finish(run_id, give_up=lambda: time.monotonic() >= deadline)
        finally:
            marker.unlink(missing_ok=True)


def prepare_commit_message(registry: Registry, file: str, source: str | None) -> None:
    """Add the trailer of the run that is making this commit, if it is certain which one that is."""
    path, run_id = Path(file), os.environ.get(RUN_VARIABLE) or _live_run(registry)
    if not run_id or source in ("merge", "squash"):
        return
    message = path.read_bytes()
    if not named_runs(message.decode(errors="replace")):
        editing = os.environ.get("GIT_EDITOR") != ":"  # as githooks(5) says
        path.write_bytes(with_trailer(message, trailer(checked_run_id(run_id)).encode(), editing))


def _live_run(registry: Registry) -> str | None:
    """The run of the session that this process belongs to, or else of the only live one."""
    sessions, session = registry.sessions(), harness(os.environ)["agent_session_id"]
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
