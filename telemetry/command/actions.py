"""What each command does with its flags. Each imports only what it uses, so that `wrap` starts quickly."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from ..errors import TelemetryError, invalid
from ..events import Json, checked_run_id, known
from ..git import trailer
from ..link import enclosing
from ..records import distinct
from ..registry import Registry
from . import display
from .display import say, warn

_START_FLAGS = (
    *("task", "task_ref", "role", "provider", "model", "model_id", "model_source", "capture"),
    *("reconstructed_from", "run_id", "prompt_external"),
)


def run(args: Namespace) -> int:
    """The exit status. A refusal is a TelemetryError."""
    try:
        try:
            return _ACTIONS[args.action](_registry(args), args) or 0
        except BrokenPipeError:
            raise
        except OSError as error:
            place = error.filename2 or error.filename or "the registry"
            raise TelemetryError(
                "file_error", f"{place}: {error.strerror}. Check the path, and who may use it."
            ) from None
    except TelemetryError as error:
        if args.action != "hook":
            raise
        warn(error.message)  # recording must never stand in the way of a session or a commit
        return 0


def _registry(args: Namespace) -> Registry:
    """A wrapped command reaches its own run from any directory."""
    run_id, root, repo = enclosing()
    if run_id and run_id == getattr(args, "run_id", None):
        return Registry(args.root or root, args.repo or repo)
    return Registry(args.root, args.repo)


def _wrap(registry: Registry, args: Namespace) -> int:
    from ..wrap import wrap

    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not (command and command[0]):
        raise invalid("wrap needs a command, as in: wrap --task tests -- pytest -q")
    if args.reconstructed_from or args.capture == "reconstructed":
        raise invalid("a wrapped command is recorded as it runs. Use reconstruct for earlier work.")
    start = _start_fields(args)
    piped = args.prompt_stdin and args.prompt_file is None and args.prompt_text is None and not os.isatty(0)
    return wrap(registry, command, start, args.outcome, start["prompt"] if piped else None, warn)


def _start(registry: Registry, args: Namespace) -> None:
    say(registry.start(**_start_fields(args)))


def _reconstruct(registry: Registry, args: Namespace) -> None:
    if args.capture == "contemporaneous":
        raise invalid("reconstruct cannot write a contemporaneous run. Use start for that.")
    args.capture = "reconstructed"
    _start(registry, args)


def _note(registry: Registry, args: Namespace) -> None:
    registry.note(args.run_id, args.text)


def _finish(registry: Registry, args: Namespace) -> None:
    declared = {key: getattr(args, key) for key in ("status", "outcome", "exit_code", "tokens", "cost")}
    registry.finish(args.run_id, **declared)


def _show(registry: Registry, args: Namespace) -> None:
    say(*display.as_json(registry.show(args.run_id), indent=2))


def _list(registry: Registry, args: Namespace) -> None:
    _require_registry(registry, args)
    records = [record._replace(events=[]) for record in registry.records()]
    runs = [record.run for record in distinct(records)]
    if args.json:
        say(*(line for run in runs for line in display.as_json(run)))
    elif runs:
        say(*display.run_table(runs))
    if damaged := sum(record.damaged for record in records):
        warn(f"{damaged:,} of {len(records):,} files are damaged. The reconcile command says where.")
    elif not runs:
        warn(f"{registry.root} has no runs. Record one with wrap or start.")


def _trailer(_: Registry, args: Namespace) -> None:
    say(trailer(checked_run_id(args.run_id)))


def _reconcile(registry: Registry, args: Namespace) -> int:
    from ..reconciliation import reconcile

    _require_registry(registry, args)
    limit = known({"limit": args.limit})
    report = reconcile(
        registry, rev_range=args.rev_range, require_trailer_since=args.require_trailer_since, **limit
    )
    say(*(display.as_json(report.as_dict(), indent=2) if args.json else display.report_lines(report)))
    return 1 if args.strict and report.defects else 0


def _hooks(registry: Registry, args: Namespace) -> None:
    from ..hooks.installer import GitHook, SessionHooks

    if args.status:
        say(f"session hooks: {SessionHooks(registry).state()}")
        say(f"git hook: {GitHook(registry).state() if registry.git else 'no repository'}")
        say(*(f"live session: run {run_id}" for run_id in sorted(registry.sessions().values())))
    elif args.git_hook:
        hook = GitHook(registry)
        say(*(hook.uninstall() if args.uninstall else hook.install(args.replace, args.force)))
    elif args.uninstall:
        say(SessionHooks(registry).uninstall())
        if registry.git and GitHook(registry).state() not in ("not installed", "foreign"):
            say("git hook: left in place, since worktrees share it. Add --git-hook to remove it.")
    else:
        say(SessionHooks(registry).install(args.replace))


def _hook(registry: Registry, args: Namespace) -> None:
    from ..hooks import commits, handlers

    if args.name == "session-start":
        handlers.session_start(registry, _stdin())
    elif args.name == "session-end":
        handlers.session_end(registry, _stdin())
    elif not args.arguments:
        raise invalid(f"{args.name} needs the message's file, as git gives it.")
    elif args.name == "commit-msg":
        commits.commit_message(registry, Path(args.arguments[0]))
    else:
        file, *origin = args.arguments
        commits.prepare_commit_message(registry, Path(file), origin[0] if origin else None)


def _start_fields(args: Namespace) -> Json:
    prompt = None
    source = None
    if args.prompt_file is not None:
        prompt = Path(args.prompt_file).read_bytes()
        source = os.path.basename(args.prompt_file)
    elif args.prompt_text is not None:
        prompt = args.prompt_text
    elif args.prompt_stdin:
        prompt = _stdin()
        source = "stdin"
    fields = {key: getattr(args, key) for key in _START_FLAGS}
    return fields | {"prompt": prompt, "prompt_source": args.prompt_source or source}


def _stdin() -> bytes:
    if sys.stdin is None:
        raise invalid("standard input is closed. Pipe the text in.")
    return sys.stdin.buffer.read()


def _require_registry(registry: Registry, args: Namespace) -> None:
    """A mistyped --root must not pass for an empty registry with nothing wrong in it."""
    root = registry.root
    if args.root is None or (root / "runs").is_dir():
        return
    if not root.is_dir() or any(root.glob("*.jsonl")):
        raise TelemetryError(
            "invalid_path", f"{args.root} is not a registry. Name the directory that holds runs/."
        )


_ACTIONS = {
    "wrap": _wrap,
    "start": _start,
    "reconstruct": _reconstruct,
    "note": _note,
    "finish": _finish,
    "show": _show,
    "list": _list,
    "trailer": _trailer,
    "reconcile": _reconcile,
    "hooks": _hooks,
    "hook": _hook,
}
