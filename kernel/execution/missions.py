"""What a workflow can do with a mission: evaluate source in it, or only check the source."""

from collections.abc import Mapping
from functools import partial
from time import monotonic
from typing import Any

from ptclisp.engine import Program
from ptclisp.errors import LispError
from ptclisp.limits import Limits

from ..crossing import MAX_MESSAGE_BYTES, bounded_prints, clip, keywords, lisp_to_lisp
from ..environment import Environment
from ..limits import exceeded
from ..recording.vocabulary import digest
from .continuation import Evaluation, advance, is_oversized, refusal
from .failures import summary
from .run import EMPTY, Run
from .scope import Scope

_SOURCE_NAME = "<mission>"


def evaluate_in_mission(
    run: Run,
    mission: Environment,
    source: str,
    deadline: float,
    parent: Scope | None = None,
    data: Mapping[str, Any] | None = None,
    name: str = _SOURCE_NAME,
) -> Evaluation:
    """A mission's evaluations take turns. A parent gets a copy of the value."""
    limits = run.limits
    lease = run.lease(mission.mission)
    if is_oversized(source, limits["subordinate_source_bytes"]):
        return refusal(run, mission.where, "subordinate_source_bytes")
    run.journal.await_turn(mission.mission)
    if not lease.take(min(deadline, monotonic() + limits["evaluation_admission_timeout_ms"] / 1000)):
        return refusal(run, mission.where, "evaluation_admission_timeout_ms")._replace(outcome="busy")
    try:
        if run.charge(("subordinate_evaluations", None), ("subordinate_evaluations", mission.mission)):
            return refusal(run, mission.where, "subordinate_evaluations")
        scope = Scope(run, mission, "mission", "evaluation_timeout_ms", deadline)
        export = partial(_export, limits) if parent else None
        result = advance(scope, source, name, {**mission.data, **(data or {})}, parent, export)
        if result.error and run.inspection:
            report = _diagnostic(result.error, mission)["report"]
            run.last_mission_error = {"evaluation_id": scope.id, "report": report}
        if observer := mission.bundle.observer:
            observer.evaluated(result.outcome, result.error)
        return result
    finally:
        lease.give_back()


def observation(evaluation: Evaluation, mission: Environment) -> dict[Any, Any]:
    """The map that `kernel/eval` gives. It has no ID or time, so that equal runs give equal results."""
    prints, truncated = bounded_prints(evaluation.prints, evaluation.prints_truncated)
    fields: dict[str, Any] = {
        "outcome": evaluation.outcome,
        "continuation_effect": evaluation.continuation_effect,
        "prints": prints,
    }
    if truncated:
        fields["prints_truncated?"] = True
    if evaluation.unchecked_failures:
        fields["unchecked_failures"] = summary(evaluation.unchecked_failures)
        fields["retryable?"] = evaluation.retryable
    if evaluation.inherited_failures:
        fields["inherited_failures"] = summary(evaluation.inherited_failures)
    if evaluation.printed_failures:
        fields["printed_failures"] = summary(evaluation.printed_failures)
        fields["retryable?"] = evaluation.retryable
    if evaluation.error is None:
        return keywords({**fields, "value": evaluation.value})
    fields |= {"retryable?": evaluation.retryable, "capability_activity?": evaluation.capability_activity}
    if evaluation.outcome == "failed":
        return keywords(
            {**fields, "value": evaluation.value, "capability_failure?": evaluation.capability_failure}
        )
    return keywords({**fields, **_diagnostic(evaluation.error, mission), "kind": evaluation.kind})


def check_source(run: Run, mission: Environment, source: str, terminal: bool) -> dict[Any, Any]:
    """Compile against the definitions committed so far. Those never change in place, so nothing waits."""
    limit = "subordinate_source_bytes"
    if is_oversized(source, run.limits[limit]) or (limit := run.charge(("subordinate_source_checks", None))):
        refusal(run, mission.where, limit)
        return keywords(
            {"outcome": "limit_exceeded", "reason": limit, "message": exceeded(limit, run.limits)}
        )
    encoded = source.encode()
    fields = {"outcome": "valid", "source_bytes": len(encoded), "source_hash": digest(encoded)}
    data = [*mission.data, "params"]  # the source may be for `kernel/eval-source-with`
    try:
        program = Program(
            source,
            name=_SOURCE_NAME,
            bundle=mission.bundle,
            defined=run.states.get(mission.mission, EMPTY).definitions,
            limits=Limits(source_bytes=run.limits["subordinate_source_bytes"]),
            tools=mission.declared_tools,
            data=data,
        )
        program.check(mission.declared_tools, data, is_dry_run=True)
        if terminal and not program.terminal:
            raise LispError(
                "terminal_source_required", "The program must be one (return ...) or (fail ...) form."
            )
    except LispError as error:
        diagnostic = {**_diagnostic(error, mission), "kind": error.reason}
        return keywords({**fields, "outcome": "invalid", "diagnostic": keywords(diagnostic)})
    return keywords(fields)


def _diagnostic(error: LispError, mission: Environment) -> dict[str, Any]:
    """The message, the full report, and the place in the submitted source.

    A component goes by its ID: its path is not the model's to see, and would change when a project moves.
    """
    files = {position.file for _, position in error.stack}
    report = error.report()
    for component in sorted(mission.bundle.components, key=lambda each: -len(each.file or "")):
        if component.file in files:
            report = report.replace(f"{component.file}:", f"<{component.id}>:")
    fields: dict[str, Any] = {
        "reason": error.reason,
        "message": clip(error.message, MAX_MESSAGE_BYTES)[0],
        "report": clip(report, 2 * MAX_MESSAGE_BYTES)[0],
    }
    if error.unknown_names:
        fields["unknown_names"] = error.unknown_names
    for _, position in error.stack:
        if position.file == _SOURCE_NAME:
            return {**fields, "line": position.line, "column": position.column}
    return fields


def _export(limits: Mapping[str, int], value: Any) -> Any:
    try:
        return lisp_to_lisp(value, limits["capability_result_bytes"])
    except LispError as error:
        if error.reason != "size_exceeded":
            raise
        message = f"The program's value is too large: {exceeded('capability_result_bytes', limits)}"
        raise LispError("result_exceeded", message) from None
