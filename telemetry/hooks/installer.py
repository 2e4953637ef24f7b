"""Installing the hooks. Session hooks belong to one worktree; the git hook is shared by all of a clone's.

Each operation returns a line for the person who asked. Nothing that someone else installed is changed.
"""

import json
import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from .. import files
from ..errors import TelemetryError
from ..events import Json
from ..git import Git
from ..registry import Registry
from .handlers import TIMEOUT_SECONDS

SETTINGS = ".claude/settings.local.json"
_EVENTS = {"SessionStart": "session-start", "SessionEnd": "session-end"}
_MODULE = "-m ptclisp.telemetry"
_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"[^"]*")+"""
# What `_command` writes, for any Python and root. A line that someone has added to is theirs.
_is_our_command = re.compile(rf"{_WORD} -P {_MODULE}(?: {_WORD})+ \|\| true\n?").fullmatch
_SCRIPT_HEAD = (
    "#!/bin/sh\n# Adds a Run-Id trailer. Remove it with: ptc telemetry hooks --uninstall --git-hook\n"
)


class SessionHooks:
    def __init__(self, registry: Registry) -> None:
        self._git, self._path = registry.git, registry.base / SETTINGS
        root = None if registry.root == registry.base / "telemetry" else str(registry.root)
        self._wanted = {
            event: {
                "type": "command",
                "command": _command('"${CLAUDE_PROJECT_DIR:-.}"', root, name),
                "timeout": TIMEOUT_SECONDS,
            }
            for event, name in _EVENTS.items()
        }

    def state(self) -> str:
        """`installed`, `not installed`, or `different` from what would be installed now."""
        hooks = self._read().get("hooks", {})
        ours = {event: found for event in _EVENTS if (found := _ours(hooks.get(event, [])))}
        if ours == {event: [hook] for event, hook in self._wanted.items()}:
            return "installed"
        return "different" if ours else "not installed"

    def install(self, replace: bool) -> str:
        if not _should_write(self.state(), replace, self._path):
            return f"session hooks: already installed in {self._path}"
        if self._git:
            _keep_out_of_git(self._git)
        settings = self._without_ours()
        for event, hook in self._wanted.items():
            settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
        self._write(settings)
        return f"session hooks: installed in {self._path}. They take effect with the next session."

    def uninstall(self) -> str:
        if self.state() == "not installed":
            return "session hooks: not installed"
        self._write(self._without_ours())
        return f"session hooks: removed from {self._path}"

    def _without_ours(self) -> Json:
        settings = self._read()
        hooks = settings.get("hooks", {})
        for event in _EVENTS:
            kept = []
            for group in hooks.get(event, []):
                if not (ours := _ours([group])):
                    kept.append(group)
                elif others := [hook for hook in group["hooks"] if hook not in ours]:
                    kept.append(group | {"hooks": others})
            hooks[event] = kept
            if not kept:
                del hooks[event]
        return settings if hooks else {key: value for key, value in settings.items() if key != "hooks"}

    def _read(self) -> Json:
        try:
            settings = json.loads(self._path.read_bytes().strip() or b"{}")
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise _refused(f"{self._path} is not JSON ({error}). Repair it and try again.") from None
        hooks = settings.get("hooks", {}) if type(settings) is dict else None
        if type(hooks) is not dict or any(type(hooks.get(event, [])) is not list for event in _EVENTS):
            raise _refused(
                f'{self._path} is not an object whose "hooks" holds lists. Repair it and try again.'
            )
        return settings

    def _write(self, settings: Json) -> None:
        if not settings and not self._path.is_symlink():
            self._path.unlink()
            return
        self._path.parent.mkdir(exist_ok=True)
        mode = self._path.stat().st_mode & 0o777 if self._path.exists() else 0o666
        text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
        files.replace(self._path.resolve(), text.encode(errors="backslashreplace"), mode)


class GitHook:
    def __init__(self, registry: Registry) -> None:
        if registry.git is None:
            raise _refused(f"{registry.directory} is not in a git repository, so it takes no git hook.")
        self._git = registry.git
        self._path = self._git.path("--git-path", "hooks") / "prepare-commit-msg"
        # Git runs the hook at the top of whichever worktree commits, and each has its own markers.
        inside = registry.root.is_relative_to(registry.base)
        root = str(registry.root.relative_to(registry.base) if inside else registry.root)
        self._line = _command(".", root, 'prepare-commit-msg "$@"')
        self._script = os.fsencode(f"{_SCRIPT_HEAD}{self._line}\n")

    def state(self) -> str:
        """As for session hooks, or `foreign`. A script of ours that someone has added to is theirs."""
        if not os.path.lexists(self._path):
            return "not installed"
        script = b"" if self._path.is_symlink() else self._path.read_bytes()
        if script == self._script:
            return "installed"
        text = os.fsdecode(script)
        ours = text.startswith(_SCRIPT_HEAD) and _is_our_command(text.removeprefix(_SCRIPT_HEAD))
        return "different" if ours else "foreign"

    def install(self, replace: bool, force: bool) -> str:
        state, by_hand = self.state(), f"Add this line to it yourself: {self._line}"
        if state == "foreign":
            raise _refused(f"{self._path} is someone else's hook, and is never overwritten. {by_hand}")
        if not _should_write(state, replace, self._path):
            return f"git hook: already installed as {self._path}"
        if self._path.parent != (self._git.path("--git-common-dir") / "hooks").resolve():
            raise _refused(
                f"core.hooksPath puts the hook at {self._path}, outside this clone's own. {by_hand}"
            )
        if not force and (count := self._git.worktree_count()) > 1:
            raise _refused(
                f"all {count} worktrees of this clone would run the git hook. Pass --force to allow it."
            )
        self._path.parent.mkdir(exist_ok=True)
        files.replace(self._path, self._script, 0o777)
        return f"git hook: installed as {self._path}"

    def uninstall(self) -> str:
        state = self.state()
        if state in ("not installed", "foreign"):
            return f"git hook: {state}, so nothing was removed"
        self._path.unlink()
        return f"git hook: removed {self._path}"


def _command(repo: str, root: str | None, hook: str) -> str:
    """A line of shell that cannot fail. `-P` keeps the repository's own modules off Python's path."""
    rooted = "" if root is None else f" --root={shlex.quote(root)}"
    return f"{shlex.quote(sys.executable)} -P {_MODULE} --repo {repo}{rooted} hook {hook} || true"


def _ours(groups: list[Any]) -> list[Json]:
    lists = (group.get("hooks") for group in groups if type(group) is dict)
    hooks = (hook for each in lists if type(each) is list for hook in each if type(hook) is dict)
    return [
        hook
        for hook in hooks
        if _is_our_command(line := str(hook.get("command"))) and " hook session-" in line
    ]


def _should_write(state: str, replace: bool, path: Path) -> bool:
    if state == "different" and not replace:
        raise _refused(
            f"{path} has telemetry hooks for another Python or root. Pass --replace to rewrite them."
        )
    return state != "installed"


def _keep_out_of_git(git: Git) -> None:
    """The settings hold this machine's paths, and must not follow a merge into anyone else's session."""
    if git.run("ls-files", "--", SETTINGS):
        raise _refused(
            f"git tracks {SETTINGS}, so everyone would get the hooks. Run: git rm --cached {SETTINGS}"
        )
    if git.answer("check-ignore", SETTINGS) is None:
        rules = git.path("--git-path", "info/exclude")
        rules.parent.mkdir(exist_ok=True)
        with rules.open("a") as file:
            file.write(f"\n/{SETTINGS}\n")


def _refused(message: str) -> TelemetryError:
    return TelemetryError("install_refused", message)
