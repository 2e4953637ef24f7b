"""Typed links between items. Each gives the exact options of the next read, and how far it is proven."""

from ...queries.pages import Json
from .correlation import Facts
from .ledger import Ledger, Note, Prelude, ProgramEntry

_KINDS = {
    "boundary_failure": ("causation", "activity"),
    "child_evaluations": ("nesting", "activity"),
    "direct_boundary_producer": ("causation", "activity"),
    "generated_source": ("association", "generated_sources"),
    "producing_turn": ("association", "turns"),
    "referenced_prelude_source": ("association", "prelude_sources"),
    "dependency_prelude_source": ("dependency", "prelude_sources"),
}


def of_error(error: Note, ledger: Ledger, facts: Facts) -> list[Json]:
    key = error.evaluation_id
    if error.mission_name is not None:  # a mission's own error, which later schemas record
        state = "complete" if key in ledger.programs else "unavailable"
        return [_error_link("generated_source", {"evaluation_id": key}, state)]

    proven = "complete" if facts.complete else "incomplete"
    stop = facts.stopped["evaluation"].get(key)
    succeeded = (facts.stop or {}).get("outcome") == "ok"
    if stop is not None and stop.get("status") == "error" and not succeeded:
        boundary = proven
        links = [_link("boundary_failure", {"evaluation_id": key, "status": "error"}, boundary)]
    else:
        boundary = "unavailable" if succeeded or stop is not None or facts.complete else "incomplete"
        links = [_link("boundary_failure", None, boundary)]
    links.append(_link("child_evaluations", {"parent_evaluation_id": key}, proven))

    producer = error.producer or {"complete?": False, "evaluation_ids": []}
    whole = producer["complete?"]
    candidates = producer["evaluation_ids"]
    if not candidates:
        state = "unavailable" if whole or boundary == "unavailable" else "incomplete"
        links.append(_link("direct_boundary_producer", None, state))
    for child in candidates:
        ended = facts.stopped["evaluation"].get(child, {})
        status = ended.get("status")
        if boundary == "unavailable":
            state = "unavailable"
        elif boundary == "incomplete" or not whole:
            state = "incomplete"
        elif ended.get("parent_evaluation_id") == key and status in ("returned", "continued"):
            state = "complete" if len(candidates) == 1 else "ambiguous"
        else:
            state = "unavailable"
        filters = {"evaluation_id": child} | ({"status": status} if type(status) is str else {})
        links.append(_error_link("direct_boundary_producer", filters, state))
        state = "unavailable" if whole and child not in ledger.programs else state
        links.append(_error_link("generated_source", {"evaluation_id": child}, state))
    return links


def of_program(program: ProgramEntry, conversation_complete: bool) -> list[Json]:
    if program.writer and program.ambiguous:
        state = "ambiguous"
    elif not conversation_complete:
        state = "incomplete"
    else:
        state = "complete" if program.writer else "unavailable"
    links = [_link("producing_turn", {"evaluation_id": program.evaluation_id}, state)]
    if not program.analysis:
        return [*links, _link("referenced_prelude_source", None, "incomplete")]
    # Admission proved that each of these components has its source record.
    return links + [
        _link("referenced_prelude_source", _occurrence(component, program.mission_name), "complete")
        for component in sorted({component for _, component in program.calls})
    ]


def of_prelude(prelude: Prelude, dependencies: list[str]) -> list[Json]:
    """Admission proved the graph and every source in it, so no edge here is a guess."""
    return [
        _link("dependency_prelude_source", _occurrence(component, prelude.mission_name), "complete")
        for component in dependencies
    ]


def _occurrence(component: str, mission: str | None) -> Json:
    if mission is None:
        return {"component_id": component, "environment": "workflow"}
    return {"component_id": component, "environment": "mission", "mission_name": mission}


def _error_link(relation: str, filters: Json, state: str) -> Json:
    return _link(relation, None if state == "unavailable" else filters, state)


def _link(relation: str, filters: Json | None, state: str) -> Json:
    semantics, target = _KINDS[relation]
    return {
        "rel": relation,
        "semantics": semantics,
        "target_collection": target,
        "filters": filters,
        "state": state,
    }
