"""What `ptc test` found, as a screen and as JSON."""

import textwrap
from collections.abc import Sequence
from typing import Any

from ptclisp.engine import Mismatch, show
from ptclisp.errors import LispError

from ...analysis.authoring.coverage import FileCoverage
from ...analysis.authoring.testing import ExampleResult, FileResult
from ..screen import BOLD, DIM, GREEN, RED, Screen
from ..terminal import counted, safe

_VALUE_CHARS = 100_000


def show_file(screen: Screen, outcome: FileResult) -> None:
    failed = [result for result in outcome.results if result.fault]
    if not (outcome.results or outcome.problem):
        return
    if not (failed or outcome.problem):
        examples = counted(len(outcome.results), "example")
        origin = f" from the shipped {outcome.path.name}" if outcome.replacement else ""
        screen.line(f"ok    {outcome.replacement or outcome.path}: {examples}{origin}", GREEN)
    for result in failed:
        _show_failure(screen, outcome, result)
    if failed and outcome.replacement:
        way_on = (
            f"{outcome.replacement} replaces a shipped prelude, and is held to its examples. If a change is "
            "meant, state that example among your own with its new value. --own-only skips them all."
        )
        screen.text(way_on, DIM)
    if outcome.problem:
        screen.line(f"ERROR {outcome.path}", f"{BOLD};{RED}")
        screen.report(outcome.problem.report)
        print()


def show_coverage(screen: Screen, files: Sequence[FileCoverage]) -> None:
    for file in files:
        ran = file.functions - len(file.never_ran)
        screen.line(f"{file.path}: {ran:,} of {counted(file.functions, 'function')} ran", BOLD)
        for function in file.never_ran:
            screen.line(f"{file.path}:{function.line}: nothing ran {function.ref}", indent=2)


def show_summary(screen: Screen, report: dict[str, Any]) -> None:
    parts = [f"{report['passed']:,} passed", f"{report['failed']:,} failed"]
    if report["problems"]:
        parts.append(f"{counted(len(report['problems']), 'file')} could not run")
    screen.line(", ".join(parts) + ".", f"{BOLD};{RED if report['failed'] or report['problems'] else GREEN}")


def as_json(outcomes: Sequence[FileResult]) -> dict[str, Any]:
    results = [(outcome, result) for outcome in outcomes for result in outcome.results]
    failures = [_failure(outcome, result) for outcome, result in results if result.fault]
    return {
        "passed": len(results) - len(failures),
        "failed": len(failures),
        "failures": failures,
        "problems": [outcome.problem.as_json() for outcome in outcomes if outcome.problem],
    }


def _failure(outcome: FileResult, result: ExampleResult) -> dict[str, Any]:
    step = result.step
    fault = result.fault
    return {
        "file": safe(str(outcome.path)),
        "replacement": outcome.replacement and safe(str(outcome.replacement)),
        "line": step.line,
        "column": step.column,
        "name": result.name,
        "expression": step.text,
        "expected": step.expected,
        "actual": show(fault.actual, _VALUE_CHARS) if isinstance(fault, Mismatch) else None,
        "error": {"reason": fault.reason, "message": fault.message} if isinstance(fault, LispError) else None,
        "prints": list(result.prints),
    }


def _show_failure(screen: Screen, outcome: FileResult, result: ExampleResult) -> None:
    step = result.step
    fault = result.fault
    name = f" ({result.name})" if result.name else ""
    screen.line(f"FAIL  {outcome.path}:{step.line}:{step.column}{name}", f"{BOLD};{RED}")
    screen.block(textwrap.dedent(" " * (step.column - 1) + step.text))
    if isinstance(fault, Mismatch):
        expected, actual = (show(value, screen.width) for value in fault)
        if max(len(expected), len(actual)) <= screen.width - 12:
            screen.line(f"expected  {expected}", RED, 2)
            screen.line(f"actual    {actual}", GREEN, 2)
        else:
            screen.line("- expected, + actual", DIM, 2)
            screen.diff_values(*fault)
    else:
        lead = (
            "failed, so the examples after it did not run:"
            if step.expected is None
            else f"expected {step.expected}, but:"
        )
        screen.block(lead, DIM)
        screen.report(str(fault))
    if result.prints:
        screen.line("printed:", DIM, 2)
        screen.block("\n".join(result.prints), indent=4)
    print()
