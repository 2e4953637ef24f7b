"""What `ptc run` and `ptc resume` share: their destinations, the prompt between runs, and the report."""

import argparse
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..analysis.running.journal.decisions import Decisions
from ..analysis.running.project import ProjectRun, run_project
from ..kernel import PendingCall, RunError
from ..telemetry.link import observer
from .asking import can_ask
from .options import repeated_options
from .refusal import bad_arguments
from .signals import ending_in_order
from .terminal import complain, note, say_json

# A continuation takes these again. Each of the others names a file that its first run has filled.
_LASTING = ("host_config", "env_file", "journal", "replay_dir", "trace_dir", "output", "private_output")
_FOR_ONE_RUN = ("inspect", "envelope", "record_fixtures")


def carry_out(args: argparse.Namespace, keywords: dict[str, Any], seen: Iterable[PendingCall] = ()) -> int:
    """Run the project at `args.path`, and go on for as long as someone at a terminal decides its calls.

    Nobody is asked twice about a call, nor about one that was `seen` before.
    """
    asked = {call.id for call in seen}
    lasting = {name: getattr(args, name) for name in _LASTING}
    if args.private_output == "-":
        raise bad_arguments("--private-output takes a file: a private value is never written to stdout.")
    if args.output == "-":
        lasting["output"] = None  # stdout gets the value in any case
    files = {name: getattr(args, name, None) for name in _FOR_ONE_RUN}
    done = _run(args.path, lasting | files | keywords)
    printed = _explain(done, 0)
    while done.is_waiting:
        try:
            decisions = _ask(args, done, [call for call in done.pending if call.id not in asked])
        except KeyboardInterrupt:
            note("")
            _say_how_to_resume(args, done)
            raise
        if not any(decisions):
            _say_how_to_resume(args, done)
            return done.exit_status
        asked |= {call.id for call in done.pending}
        done = _run(args.path, lasting | {"resume": done.run_id} | decisions._asdict())
        printed = _explain(done, printed)
    if done.result.error and "trace" in done.paths and args.trace_dir is None:
        note(f"To see what led to it: {_show_command(done, args.path)}")
    # A value whose file could not be written is printed all the same: the work is done and paid for.
    if done.result.encoded is not None and not done.private:
        say_json(done.result.value)
    elif done.ok:
        say_json({"artifact_class": "private", "status": "ok"})
    return done.exit_status


def resume_options(args: argparse.Namespace) -> list[str]:
    words = [] if args.path == "." else ["--project", args.path]
    return words + repeated_options(args, _LASTING)


def _run(path: str, keywords: dict[str, Any]) -> ProjectRun:
    with _naming_an_interrupted_run(), ending_in_order():
        return run_project(path, observe=observer(lambda text: complain(text, "warning")), **keywords)


def _ask(args: argparse.Namespace, done: ProjectRun, calls: list[PendingCall]) -> Decisions:
    from .waiting.prompt import ask

    has_full_file = any(getattr(args, name, None) for name in _FOR_ONE_RUN)
    if args.no_prompt or has_full_file or not (_may_show(args, done) and can_ask()):
        return Decisions()
    return ask(calls)


def _may_show(args: argparse.Namespace, done: ProjectRun) -> bool:
    return not done.result.private or getattr(args, "private", False)


def _say_how_to_resume(args: argparse.Namespace, done: ProjectRun) -> None:
    from .waiting.calls import call_lines
    from .waiting.way_on import commands

    options = resume_options(args)
    note(f"The run {done.run_id} waits:")
    for call in done.pending:
        note("  " + "\n".join(call_lines(call, arguments=False)))
    review = ["ptc", "resume", done.run_id, *options]
    if done.result.private:
        review.append("--private")
    note(f"To read the arguments and decide, at a terminal:\n  {shlex.join(review)}")
    note("\n".join(commands(done.run_id, done.pending, options)))


@contextmanager
def _naming_an_interrupted_run() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if result := vars(interrupt).get("run_result"):
            with suppress(OSError):  # after SIGHUP there may be no terminal to write to
                note(f"The run {result.run_id} was stopped. What it had recorded is kept.")
                note("If it kept a journal, `ptc resume` can take it up.")
        raise


def _explain(done: ProjectRun, printed: int) -> int:
    """A continuation prints again what its chain has `printed`. Gives the number of lines so far."""
    if not done.private:
        for line in done.result.prints[printed:]:
            note(line)
        if done.result.prints_truncated:
            complain("the workflow printed more than a run keeps.", "warning")
        for warning in done.result.warnings:
            complain(warning, "warning")
    for warning in done.warnings:
        complain(warning, "warning")
    if done.replayed:
        note(done.replayed)
        if done.replay and done.replay.difference and not done.private:
            note(done.replay.difference)
    if not done.is_waiting:
        for error in done.errors:
            text = error.report(values=not done.private) if isinstance(error, RunError) else error.message
            complain(f"{error.phase}/{error.code}: {text}")
        if done.errors and "trace" in done.paths:
            note(f"trace: {done.paths['trace']}")
    return len(done.result.prints)


def _show_command(done: ProjectRun, project: str) -> str:
    words = ["ptc", "show", done.run_id]
    if project != ".":
        words += ["--project", project]
    if done.result.private or "inspection" in done.paths:
        words.append("--private")
    return shlex.join(words)
