"""A prompt's digest is public and goes in the record. Its text stays on this machine, under that digest."""

import hashlib
import os
import re
from pathlib import Path

from . import files
from .errors import invalid
from .events import Json, now
from .privacy import without_paths

LOCAL = "local-private"
EXTERNAL = "external"
ABSENT = "absent"
is_digest = re.compile("[0-9a-f]{64}").fullmatch


def describe(text: bytes | None, external: str | None, source: str | None, base: Path) -> Json:
    """The `prompt` of a start. It always has all six keys, so that no capture differs from a failed one."""
    prompt = {
        "digest": None,
        "store": ABSENT,
        "ref": None,
        "bytes": None,
        "source": source,
        "captured_at": None,
    }
    if text is not None:
        digest = hashlib.sha256(text).hexdigest()
        local = {"digest": digest, "store": LOCAL, "ref": f"prompts/{digest}.txt", "bytes": len(text)}
        return prompt | local | {"captured_at": now()}
    if external is None:
        return prompt
    digest, _, ref = external.removeprefix("sha256:").partition(":")
    if not (is_digest(digest.lower()) and ref.strip()):
        raise invalid(
            "an external prompt is DIGEST:REF, the 64 hex digits of its SHA-256 and where it is kept."
        )
    # Refused and not shortened, since a shortened ref would lead nowhere.
    if os.path.isabs(ref) or ref.startswith("file:/") or without_paths(ref, base) != ref:
        raise invalid("a record holds no absolute path. Name the prompt within its store, as in briefs:a.md.")
    return prompt | {"digest": digest.lower(), "store": EXTERNAL, "ref": ref, "captured_at": now()}


def keep(root: Path, digest: str, text: bytes) -> None:
    store = files.ignored_directory(root / "prompts")
    files.create(store / f"{digest}.txt", text, store, 0o600)


def stored_digest(root: Path, digest: str) -> str | None:
    """The digest of the text that is stored under `digest`, or None if this machine cannot read any."""
    try:
        with files.locked(root / "prompts" / f"{digest}.txt") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
