"""One `ptc repl`, from its checked arguments to its exit status."""

import argparse
import sys
from contextlib import ExitStack
from typing import Any

from ...kernel.recording.interrupts import holding_signals, interruptible
from ..refusal import Refusal, bad_arguments
from ..signals import ending_in_order
from ..terminal import complain
from .failures import ReplRefusal, report, reported
from .formats import DocumentFormat
from .inputs import Input, check_parameters, gather, parameters
from .output import JsonLines, OneDocument, Text
from .thresholds import check_thresholds

_NEEDS_KERNEL = ("profile", "traces", "manifest", "project", "prelude", "trace", "private_unattended",
                 "private_terminal")  # fmt: skip


def repl(args: argparse.Namespace) -> int:
    document = DocumentFormat(args.document, args.columns, private=bool(args.private_output))
    shows_values = not args.private_output
    if args.format == document.name:
        output = OneDocument(document, shows_values)
    else:
        output = (JsonLines if args.format == "jsonl" else Text)(args.preview_chars, shows_values)
    try:
        if args.describe_profile is not None:
            from .modes import find_profile

            output.described(find_profile(args.describe_profile).describe())
        else:
            _run(args, output, document)
    except Refusal as refusal:
        output.refused(refusal)
        raise
    return 0


def _run(args: argparse.Namespace, output: Text, document: DocumentFormat) -> None:
    typing = sys.stdin is not None and sys.stdin.isatty()
    if (args.fail_if or isinstance(output, OneDocument)) and not (args.eval or args.script or args.load):
        if typing:
            flag = "--fail-if" if args.fail_if else f"--format {args.format}"
            raise bad_arguments(f"{flag} has no prompt. Give -e, --load or a script, or pipe the forms in.")
        args.script = "-"
    finite = bool(args.eval or args.script or args.output or args.private_output or args.fail_if)
    at_prompt = typing and sys.stdout.isatty() and args.format == "clojure" and not finite
    reads_lines = not (at_prompt or finite or args.load)
    if reads_lines and typing and args.format == "jsonl":
        raise bad_arguments(
            "--format jsonl has no prompt. Give -e, --load or a script, or pipe the forms in."
        )

    with ending_in_order(), ExitStack() as stack:
        with reported("setup"):
            inputs = gather(args)
            data = parameters(args)
            destination = _reserve(args, inputs, stack)
            session = _open(args, data, at_prompt, plain=bool(inputs) and not at_prompt)
        stack.enter_context(holding_signals())
        reason: str | None = "aborted"
        crossed = None
        try:
            output.started(session)
            with interruptible(), reported("evaluation"):
                if at_prompt or reads_lines:
                    from .loop import Repl

                    loop = Repl(session, output)
                    failed = loop.at_prompt(inputs) if at_prompt else loop.from_pipe()
                    if failed:
                        raise _failed(args, failed, _tally(failed))
                else:
                    check_parameters(args, data, _sources(args, session, inputs))
                    value = _batch(args, session, inputs, output)
                    output.concluded(session, value)
                    if destination:
                        content = document.render(value, session.limits["terminal_result_bytes"])
                        with reported("persistence"):
                            destination.publish(content)
                    if args.fail_if:
                        crossed = check_thresholds(session, args.fail_if, value, output)
            reason = None
        except Refusal as refusal:
            reason = refusal.code
            raise
        except KeyboardInterrupt:
            reason = "interrupted"
            raise
        finally:
            with reported("persistence"):
                session.close(reason)
            if reason != "aborted":
                output.closed(session)
    if crossed:
        raise crossed


def _sources(args: argparse.Namespace, session: Any, inputs: list[Input]) -> list[str]:
    """All the code that could read a parameter."""
    sources = [*(item.source for item in inputs), *(args.fail_if or ())]
    if environment := getattr(session, "environment", None):
        sources += (component.source for component in environment.bundle.components)
    return sources


def _open(args: argparse.Namespace, data: dict[str, Any], at_prompt: bool, *, plain: bool) -> Any:
    if plain and args.format != "jsonl" and not any(getattr(args, name) for name in _NEEDS_KERNEL):
        from .scratch import Scratch

        return Scratch(data)
    from .modes import open_session

    return open_session(args, data, at_prompt)


def _batch(args: argparse.Namespace, session: Any, inputs: list[Input], output: Text) -> Any:
    """Evaluate the inputs in turn, and give the last value. A file that only sets things up shows none."""
    failed = []
    value = None
    for index, (kind, name, source) in enumerate(inputs, 1):
        result = output.evaluate(session, source, name)
        output.evaluated(session, kind, result, wanted=kind != "load" or index == len(inputs))
        value = result.value
        if result.error:
            failed.append(index)
            if kind == "load" or not args.continue_on_error:
                raise _failed(args, failed, report(session, result, output.values))
            complain(report(session, result, output.values))
    if failed:
        raise _failed(args, failed, _tally(failed))
    return value


def _failed(args: argparse.Namespace, indexes: list[int], message: str) -> ReplRefusal:
    code = "profile_evaluation_failed" if args.profile else "evaluation_failed"
    return ReplRefusal("evaluation", code, message, evaluation_indexes=indexes)


def _tally(failed: list[int]) -> str:
    return f"{len(failed):,} of the evaluations failed."


def _reserve(args: argparse.Namespace, inputs: list[Input], stack: ExitStack) -> Any:
    path = args.output or args.private_output
    if path is None:
        return None
    if not inputs or len(args.eval or ()) > 1:
        raise bad_arguments("an output file takes one value. Give exactly one -e, a script or --load.")
    from ...analysis.store.publication.new_file import NewFile

    return stack.enter_context(NewFile(path, "output", private=bool(args.private_output)))
