"""Installing the hooks. Session hooks belong to one worktree; the git hook is shared by all of a clone's.

Each operation returns what to tell the person who asked. Nothing that someone else installed is changed.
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
_RULES = ".claude/.gitignore"
_OUR_RULES = b"# Written by: ptc telemetry hooks\n/.gitignore\n/settings.local.json\n"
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
        self._git = registry.git
        self._path = registry.base / SETTINGS
        self._rules = registry.base / _RULES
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
        by_event = {event: _ours(hooks.get(event, [])) for event in _EVENTS}
        ours = {event: found for event, found in by_event.items() if found}
        if ours == {event: [hook] for event, hook in self._wanted.items()}:
            return "installed"
        return "different" if ours else "not installed"

    def install(self, replace: bool) -> str:
        if not _should_write(self.state(), replace, self._path):
            return f"session hooks: already installed in {self._path}"
        if self._git:
            self._keep_out_of_git(self._git)
        settings = self._without_ours()
        for event, hook in self._wanted.items():
            settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
        self._write(settings)
        return f"session hooks: installed in {self._path}. They take effect with the next session."

    def uninstall(self) -> str:
        if self.state() == "not installed":
            return "session hooks: not installed"
        self._write(self._without_ours())
        ours = self._rules.is_file() and self._rules.read_bytes() == _OUR_RULES
        if ours and not os.path.lexists(self._path):
            self._rules.unlink()
        return f"session hooks: removed from {self._path}"

    def _keep_out_of_git(self, git: Git) -> None:
        """The settings hold this machine's paths, and must not follow a merge into anyone else's session.

        The rule stays in this worktree, and ignores itself. All worktrees would share one in info/exclude.
        """
        if git.run("ls-files", "--", SETTINGS):
            raise _refused(
                f"git tracks {SETTINGS}, so everyone would get the hooks. Run: git rm --cached {SETTINGS}"
            )
        if git.answer("check-ignore", SETTINGS) is not None:
            return
        if os.path.lexists(self._rules):
            raise _refused(
                f"git does not ignore {SETTINGS}, so everyone could get the hooks. "
                f"Add the line /settings.local.json to {_RULES}, and try again."
            )
        self._rules.parent.mkdir(exist_ok=True)
        self._rules.write_bytes(_OUR_RULES)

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


class _Script:
    """One file of git's hooks directory."""

    def __init__(self, path: Path, root: str) -> None:
        self.path = path
        self.line = _command(".", root, f'{path.name} "$@"')
        self._content = os.fsencode(f"{_SCRIPT_HEAD}{self.line}\n")

    def state(self) -> str:
        """As for session hooks, or `foreign`. A script of ours that someone has added to is theirs."""
        if not os.path.lexists(self.path):
            return "not installed"
        content = b"" if self.path.is_symlink() else self.path.read_bytes()
        if content == self._content:
            return "installed"
        text = os.fsdecode(content)
        ours = text.startswith(_SCRIPT_HEAD) and _is_our_command(text.removeprefix(_SCRIPT_HEAD))
        return "different" if ours else "foreign"

    def write(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        files.replace(self.path, self._content, 0o777)


class GitHook:
    """Two scripts: one that runs before the editor, and one for the messages that are written in it."""

    def __init__(self, registry: Registry) -> None:
        if registry.git is None:
            raise _refused(f"{registry.directory} is not in a git repository, so it takes no git hook.")
        self._git = registry.git
        self._directory = self._git.path("--git-path", "hooks")
        # Git runs the hook at the top of whichever worktree commits, and each has its own markers.
        inside = registry.root.is_relative_to(registry.base)
        root = str(registry.root.relative_to(registry.base) if inside else registry.root)
        self._before = _Script(self._directory / "prepare-commit-msg", root)
        self._after = _Script(self._directory / "commit-msg", root)

    def state(self) -> str:
        """That of the first script, or `incomplete` if the second is yet to be written."""
        state = self._before.state()
        if state == "installed" and self._after.state() in ("not installed", "different"):
            return "incomplete"
        return state

    def install(self, replace: bool, force: bool) -> list[str]:
        state = self.state()
        path = self._before.path
        by_hand = (
            f"Add this line to it yourself: {self._before.line} "
            f"and this one to {self._after.path.name}: {self._after.line}"
        )
        if state == "foreign":
            raise _refused(f"{path} is someone else's hook, and is never overwritten. {by_hand}")
        if not _should_write(state, replace, path):
            return [f"git hook: already installed as {path}"]
        if self._directory != (self._git.path("--git-common-dir") / "hooks").resolve():
            raise _refused(f"core.hooksPath puts the hook at {path}, outside this clone's own. {by_hand}")
        count = self._git.worktree_count()
        if count > 1 and not force:
            raise _refused(
                f"all {count} worktrees of this clone would run the git hook. Pass --force to allow it."
            )
        self._before.write()
        if self._after.state() == "foreign":
            return [
                f"git hook: installed as {path}",
                f"{self._after.path} is someone else's hook. For messages that are written in the editor "
                f"to get a trailer, add this line to it: {self._after.line}",
            ]
        self._after.write()
        return [f"git hook: installed as {path} and {self._after.path.name}"]

    def uninstall(self) -> list[str]:
        ours = [each for each in (self._before, self._after) if each.state() in ("installed", "different")]
        for script in ours:
            script.path.unlink()
        removed = [f"git hook: removed {script.path}" for script in ours]
        return removed or [f"git hook: {self.state()}, so nothing was removed"]


def _command(repo: str, root: str | None, hook: str) -> str:
    """A line of shell that cannot fail. `-P` keeps the repository's own modules off Python's path."""
    rooted = "" if root is None else f" --root={shlex.quote(root)}"
    return f"{shlex.quote(sys.executable)} -P {_MODULE} --repo {repo}{rooted} hook {hook} || true"


def _ours(groups: list[Any]) -> list[Json]:
    lists = (group.get("hooks") for group in groups if type(group) is dict)
    hooks = (hook for each in lists if type(each) is list for hook in each if type(hook) is dict)
    commands = ((hook, str(hook.get("command"))) for hook in hooks)
    return [hook for hook, line in commands if _is_our_command(line) and " hook session-" in line]


def _should_write(state: str, replace: bool, path: Path) -> bool:
    if state == "different" and not replace:
        raise _refused(
            f"{path} has telemetry hooks for another Python or root. Pass --replace to rewrite them."
        )
    return state != "installed"


def _refused(message: str) -> TelemetryError:
    return TelemetryError("install_refused", message)
