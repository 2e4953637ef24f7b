"""`ptc run`: the value on stdout; prints and failures on stderr."""

import argparse
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...analysis.running.project import ProjectRun, run_project
from ...kernel import RunError
from ...telemetry.link import observer
from ..options import add_application, add_envelope, application_options
from ..refusal import bad_arguments
from ..signals import ending_in_order
from ..terminal import complain, note, say_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_application(parser)
    parser.add_argument(
        "--tag", metavar="KEY=VALUE", action="append", default=[], help="tag the run; repeatable"
    )
    parser.add_argument("--trace-dir", metavar="DIR", help="write the trace into this existing directory")
    parser.add_argument(
        "--inspect", metavar="FILE.ptcins", help="record sources, arguments and results in this private file"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--output", metavar="FILE", help="also write the value to this new file")
    output.add_argument(
        "--private-output", metavar="FILE", help="write the value only to this new private file"
    )
    parser.add_argument(
        "--record-fixtures", metavar="FILE", help="keep the models' replies in this new file, for llm_replay"
    )
    parser.add_argument(
        "--replay",
        metavar="RUN",
        help="take every answer from this earlier run: an artifact, an ID or latest",
    )
    parser.add_argument(
        "--replay-dir", metavar="DIR", help="keep and find the journals that replay needs here"
    )
    add_envelope(parser)


def run(args: argparse.Namespace) -> int:
    if args.private_output == "-":
        raise bad_arguments("--private-output takes a file: a private value is never written to stdout.")
    with _naming_an_interrupted_run(), ending_in_order():
        done = run_project(
            args.path,
            **application_options(args),
            tags=_tags(args.tag),
            trace_dir=args.trace_dir,
            inspect=args.inspect,
            output=None if args.output == "-" else args.output,  # stdout gets the value in any case
            private_output=args.private_output,
            envelope=args.envelope,
            record_fixtures=args.record_fixtures,
            replay=args.replay,
            replay_dir=args.replay_dir,
            observe=observer(lambda text: complain(text, "warning")),
        )
    _explain(done)
    if done.result.error and "trace" in done.paths and args.trace_dir is None:
        note(f"To see what led to it: {_show_command(done, args.path)}")
    # A value whose file could not be written is printed all the same: the work is done and paid for.
    if done.result.encoded is not None and not done.private:
        say_json(done.result.value)
    elif done.ok:
        say_json({"artifact_class": "private", "status": "ok"})
    return done.exit_status


@contextmanager
def _naming_an_interrupted_run() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if result := vars(interrupt).get("run_result"):
            with suppress(OSError):  # after SIGHUP there may be no terminal to write to
                note(f"The run {result.run_id} was stopped. What it had recorded is kept.")
        raise


def _explain(done: ProjectRun) -> None:
    if not done.private:
        for line in done.result.prints:
            note(line)
        if done.result.prints_truncated:
            complain("the workflow printed more than a run keeps.", "warning")
        for warning in done.result.warnings:
            complain(warning, "warning")
    for warning in done.warnings:
        complain(warning, "warning")
    if done.replayed:
        note(done.replayed)
    for error in done.errors:
        text = error.report(values=not done.private) if isinstance(error, RunError) else error.message
        complain(f"{error.phase}/{error.code}: {text}")
    if done.errors and "trace" in done.paths:
        note(f"trace: {done.paths['trace']}")


def _show_command(done: ProjectRun, project: str) -> str:
    words = ["ptc", "show", done.run_id]
    if project != ".":
        words += ["--project", project]
    if done.result.private or "inspection" in done.paths:
        words.append("--private")
    return shlex.join(words)


def _tags(pairs: list[str]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise bad_arguments(f"--tag {pair}: write KEY=VALUE, as in --tag cohort=candidate.")
        if tags.setdefault(key, value) != value:
            raise bad_arguments(f"--tag {key} is given two values. Keep one.", "conflicting_arguments")
    return tags
