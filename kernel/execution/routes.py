"""The runtime routes: the tools that the Kernel itself serves. The shipped libraries wrap them."""

import os
from collections.abc import Callable
from typing import Any

from ptclisp.engine import Keyword, Quoted, bytes_held, lookup
from ptclisp.errors import LispError
from ptclisp.hints import one_of

from ..capability import CapabilityError
from ..crossing import keywords, lisp_to_json
from ..environment import Environment
from ..recording import events
from ..recording.vocabulary import TAGS, is_annotation
from ..schemas import Fault
from ..tool_table import Route
from .dispatch import over_limit
from .missions import check_source, evaluate_in_mission, observation
from .run import Run
from .scope import Scope

Serve = Callable[[Scope, Any, Any], Any]

ROUTES: dict[str, Route] = {}

_ABSENT = object()
_MAX_ANNOTATION_BYTES = 1_024


def route(name: str, in_missions: bool = False, is_silent: bool = False) -> Callable[[Serve], Serve]:
    """Register `serve(scope, rt, arguments)`, which returns a Lisp value or raises CapabilityError."""

    def register(serve: Serve) -> Serve:
        ROUTES[name] = Route(serve, serve.__doc__ or "", in_missions, is_silent)
        return serve

    return register


@route("kernel-eval")
def _eval(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Evaluate :source text or a :program in :mission, with :params as data/params."""
    invalid = "invalid_kernel_eval_request"
    data = {}
    mission = _mission(scope, arguments, invalid)
    if (program := lookup(arguments, "program", _ABSENT)) is _ABSENT:
        source = _source(arguments, invalid)
    elif type(program) is Quoted:
        source = program.source
    else:
        raise malformed(invalid, "Expected a (program ...) form. For source text, use kernel/eval-source.")
    if (params := lookup(arguments, "params", _ABSENT)) is not _ABSENT:
        try:
            data["params"], _ = lisp_to_json(params, scope.run.limits["capability_argument_bytes"])
        except LispError as error:
            if error.reason == "size_exceeded":
                raise over_limit(
                    scope, "argument_exceeded", "capability_argument_bytes", "kernel-eval"
                ) from None
            raise malformed(invalid, f"The parameters must be JSON data. {error.public_message}") from None
    evaluation = rt.outside(evaluate_in_mission, scope.run, mission, source, rt.deadline, scope, data)
    if evaluation.pending:
        raise scope.wait_for({})
    result = observation(evaluation, mission)
    rt.charge_bytes(bytes_held(evaluation.value, evaluation.prints))
    scope.last_product = result, evaluation.evaluation_id if evaluation.ok else None
    if evaluation.capability_activity:
        scope.effects.add("unknown")
    return result


@route("kernel-check-source")
def _check_source(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Compile :source for :mission without running it. With :terminal, it must be one return or fail."""
    invalid = "invalid_kernel_check_source_request"
    mission = _mission(scope, arguments, invalid)
    source = _source(arguments, invalid)
    return rt.outside(check_source, scope.run, mission, source, lookup(arguments, "terminal") is True)


@route("kernel-mission-inventory")
def _inventory(scope: Scope, rt: Any, arguments: Any) -> Any:
    """The exports, capabilities, data types and limits of :mission, as JSON text."""
    return _mission(scope, arguments, "invalid_mission_inventory_request").inventory


@route("kernel-mission-model-context")
def _model_context(scope: Scope, rt: Any, arguments: Any) -> Any:
    """What a model is told of :mission, as JSON text; or with :language, what it is told of PTC-Lisp."""
    if lookup(arguments, "language") is True:
        from ptclisp.prompting import language_card

        return language_card()
    mission = _mission(scope, arguments, "invalid_mission_model_context_request")
    if _hides_every_tool(mission):
        message = (
            f"The model is told of none of the tools of {mission.title}. Set "
            '"model_visible": true on those that it should use, or call them from a prelude that it sees.'
        )
        scope.run.warn("tools_not_visible", None, message)
    return mission.model_context


def _hides_every_tool(mission: Environment) -> bool:
    tools = mission.capabilities.values()
    if not tools or any(tool.model_visible for tool in tools):
        return False
    return not any(
        export.tools and export.visibility == "prompt" for export in mission.bundle.exports.values()
    )


@route("kernel-result-contract")
def _result_contract(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Whether :value would pass the application's result contract; or with :describe, its type as text."""
    if lookup(arguments, "describe") is True:
        return scope.run.result_contract and scope.run.result_contract.usage
    if (value := lookup(arguments, "value", _ABSENT)) is _ABSENT:
        raise malformed("invalid_result_contract_request", "Give the candidate as :value.")
    errors = [
        keywords({"path": fault.argument, "constraint": fault.constraint, "message": str(fault)})
        for fault in result_faults(scope.run, value)
    ]
    return keywords(
        {"enforced?": scope.run.result_contract is not None, "valid?": not errors, "errors": errors}
    )


def _annotation_rule(kind: str) -> str:
    """What it should have been. The annotation itself may hold anything, so none of it is quoted."""
    if kind == "progress":
        return f'The data of "progress" is only :stage, one of {", ".join(TAGS["stage"])}.'
    if kind == "agent-action":
        return 'The data of "agent-action" is :turn, :max-turns and :kind. See `ptc docs components`.'
    return 'A trace takes no free text: the type is "progress" or "agent-action". To log, use println.'


@route("workflow-annotate")
def _annotate(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Put an annotation of :type with :data in the trace, if both are in its vocabulary."""
    invalid = "invalid_workflow_annotation"
    kind = lookup(arguments, "type")
    if type(kind) is Keyword:
        kind = kind.name
    elif type(kind) is not str:
        raise malformed(invalid, "An annotation's type is a string or a keyword.")
    try:
        data, _ = lisp_to_json(lookup(arguments, "data"), _MAX_ANNOTATION_BYTES, snake_keys=True)
    except LispError:
        data = None
    if not is_annotation(kind, data):
        # Few workflows read the envelope, so their authors would only find the trace bare.
        scope.run.warn(
            "annotation_refused", None, f"an annotation was not recorded. {_annotation_rule(kind)}"
        )
        raise CapabilityError(invalid, kind="invalid_annotation")
    if kind == "agent-action":
        data = {**(data or {}), "invocation": _invocation(rt, scope, data)}
    scope.run.emit(events.workflow_annotation(kind, data))
    return keywords({"status": "ok"})


@route("runtime-usage", in_missions=True)
def _usage(scope: Scope, rt: Any, arguments: Any) -> Any:
    """What the run has used so far."""
    usage = scope.gauges(scope.run.usage(), "remaining_ms", "llm_spend", "llm_budget")
    return keywords(usage | {"evaluation_busy?": scope.environment.mission is not None})


@route("runtime-remaining", in_missions=True)
def _remaining(scope: Scope, rt: Any, arguments: Any) -> Any:
    """The time and the quotas that the run has left."""
    run = scope.run
    names = ("workflow_capability_calls", "mission_capability_calls", "subordinate_evaluations")
    left = {name: run.limits[name] - run.spent[name, None] for name in (*names, "subordinate_source_checks")}
    return keywords(scope.gauges({**left, "remaining_ms": run.remaining_ms()}, "remaining_ms"))


@route("cap-list", in_missions=True)
def _list(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Describe every capability that is granted here."""
    return [
        keywords(capability.describe()) for _, capability in sorted(scope.environment.capabilities.items())
    ]


@route("cap-describe", in_missions=True)
def _describe(scope: Scope, rt: Any, arguments: Any) -> Any:
    """Describe the capability called :name, or give nil if none is granted here."""
    if type(name := lookup(arguments, "name")) is not str:
        raise malformed("invalid_capability_description_request", "A capability's name is a string.")
    capability = scope.environment.capabilities.get(name)
    return capability and keywords(capability.describe())


def result_faults(run: Run, value: Any) -> list[Fault]:
    """What the result contract, if there is one, has against a Lisp value."""
    if run.result_contract is None:
        return []
    try:
        return run.result_contract.faults(lisp_to_json(value, run.limits["terminal_result_bytes"])[0])
    except LispError as error:
        return [Fault((), error.reason, f"cannot be a result. {error.public_message}")]


def _invocation(rt: Any, scope: Scope, action: Any) -> str:
    """An agent loop starts at turn 0 and stays on one `pmap` worker, and each worker has its own `rt`."""
    if action["turn"] == 0 or id(rt) not in scope.invocations:
        scope.invocations[id(rt)] = f"agent-{os.urandom(8).hex()}"
    return scope.invocations[id(rt)]


def _mission(scope: Scope, arguments: Any, invalid: str) -> Environment:
    name = lookup(arguments, "mission")
    missions = scope.run.missions
    if type(name) is not str:
        raise malformed(invalid, 'The first argument is a mission\'s name, such as "default".')
    if name not in missions:
        message = f"The manifest declares no such mission.{one_of(name, missions, 'Declared')}"
        raise CapabilityError(
            "unknown_mission", {"missions": sorted(missions)}, kind="protocol_error", message=message
        )
    return missions[name]


def _source(arguments: Any, invalid: str) -> str:
    if type(source := lookup(arguments, "source")) is not str:
        raise malformed(invalid, "Expected source text. For a (program ...) form, use kernel/eval.")
    try:
        source.encode()
    except UnicodeError:
        raise malformed(invalid, "The source is not valid Unicode text.") from None
    return source


def malformed(reason: str, message: str) -> CapabilityError:
    return CapabilityError(reason, kind="protocol_error", message=message)
