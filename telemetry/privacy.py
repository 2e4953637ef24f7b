"""What a public record may say of the machine: a few named variables, and no absolute path."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .events import Json, known

# An allowlist, so that nothing which a provider begins to export can leak by default. The user's email,
# account and organisation, and every credential, are left out on purpose.
ENV_ALLOWLIST = (
    "AI_AGENT",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_REMOTE",
    "CLAUDE_CODE_REMOTE_ENVIRONMENT_TYPE",
    "CLAUDE_CODE_VERSION",
    "CLAUDE_EFFORT",
    "CODEX_VERSION",
    "MAX_THINKING_TOKENS",
    "TERM_PROGRAM",
)

# Not inside a relative path or at a URL's host, but after a flag as in -I/opt.
_BEGINS = r"(?:(?<![\w.~])(?<!:/)|(?<=(?<!\w)-\w))"
_PART = r"""[^\s/"'`:,;()<>\[\]]+"""


def harness(environ: Mapping[str, str]) -> Json:
    """The fields of a start that the agent's harness exports. The model is never among them."""
    claude = environ.get("CLAUDECODE") or environ.get("CLAUDE_CODE_VERSION")
    meta = {
        "env": known({name: environ.get(name) for name in ENV_ALLOWLIST}),
        "remote_session_id": environ.get("CLAUDE_CODE_REMOTE_SESSION_ID"),
    }
    return {
        "provider": "claude-code" if claude else "codex" if environ.get("CODEX_VERSION") else None,
        "agent_session_id": environ.get("CLAUDE_CODE_SESSION_ID") or environ.get("CODEX_SESSION_ID"),
        "provider_meta": known(meta),
    }


def without_paths(value: Any, base: Path) -> Any:
    """`value` with each absolute path in its text made relative to `base` or `~`, or cut to its last name."""
    if isinstance(value, dict):
        return {without_paths(key, base): without_paths(each, base) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(each, base) for each in value]
    if not isinstance(value, str) or "/" not in value:
        return value
    for directory, short in ((str(base), "."), (os.path.expanduser("~"), "~")):
        if directory != "/":
            value = re.sub(rf"{_BEGINS}{re.escape(directory)}(?![\w-]|\.\w)", short, value)
    return re.sub(rf"{_BEGINS}/(?P<top>{_PART})(?:/+{_PART})+", _shortened, value)


def _shortened(path: re.Match[str]) -> str:
    if re.fullmatch("/(home|Users)/[^/]+", path[0]):
        return ".../~"  # its last name is a person's
    # Text such as /api/users names no place on a machine, and is the writer's to keep.
    is_place = path["top"] in ("home", "Users") or os.path.isdir(f"/{path['top']}")
    return f".../{os.path.basename(path[0])}" if is_place else path[0]
