"""All that the evidence says of one run, gathered from the read model's collections."""

from typing import TYPE_CHECKING, Any

from ...preludes import namespace_of
from ..queries.pages import Json
from ..store.scalars import text_at, text_or_none
from .timeline import timeline

if TYPE_CHECKING:
    from ..evidence import Evidence


def read_story(evidence: "Evidence", run_id: str) -> Json:
    """The `run` item, its `steps`, its `failure` (None if it ended well), and the run it is a `replay_of`.

    `private` says whether the run has private evidence here. If so there are also `components`, `prints`
    and `result` (a map with `value`, or None), and each step that left a record has it under `program`
    (a generated source), `turn`, or `call` (a capability call, or a model exchange that is no turn). A
    failed call that an MCP server answered has `server`, with the `error` and `stderr` that it gave.
    `unsealed` says that those records may stop short, and `artifact_fault` why an artifact was left out.
    """
    opened = evidence.open(run_id)
    events = list(evidence.items(run_id, "activity"))
    steps = timeline(events)
    original = events[0]["data"].get("replay_of")
    story = {"run": opened["run"], "private": opened["inspection"]["available?"], "steps": steps}
    story["unsealed"] = run_id in evidence.unsealed
    story["artifact_fault"] = evidence.why_left_out(run_id)
    story["replay_of"] = original.get("run_id") if type(original) is dict else None
    if story["private"]:
        _attach_records(evidence, run_id, steps)
        story |= {
            "components": list(evidence.items(run_id, "prelude_sources")),
            "prints": [
                line for item in evidence.items(run_id, "execution_prints") for line in item["prints"]
            ],
            "result": {"value": opened["result"]["value"]} if opened["result"]["available?"] else None,
        }
    return story | {"failure": None if opened["run"]["status"] == "ok" else _failure(evidence, story)}


def _attach_records(evidence: "Evidence", run_id: str, steps: list[Json]) -> None:
    evaluations = {step["id"]: step for step in steps if step["kind"] == "evaluation"}
    calls = {step["id"]: step for step in steps if step["kind"] in ("call", "model")}
    for item in evidence.items(run_id, "generated_sources"):
        evaluations.get(item["evaluation_id"], {})["program"] = item
    for key, collection in (("turn", "turns"), ("call", "capability_calls")):
        for item in evidence.items(run_id, collection):
            calls.get(item["capability_id"], {})[key] = item
    # Each exchange repeats the conversation so far, so only those that are no turn are read.
    for identifier, step in calls.items():
        if identifier and step["kind"] == "model" and not step.keys() & {"turn", "call"}:
            for item in evidence.items(run_id, "model_exchanges", capability_id=identifier):
                step["call"] = item
        if identifier and step["kind"] == "call" and step["failed"]:
            for item in evidence.items(run_id, "provider_exchanges", capability_id=identifier):
                step["server"] = {"error": _server_error(item.get("response")), "stderr": item.get("stderr")}


def _server_error(response: Any) -> str | None:
    """The message of a JSON-RPC error, or the text of a tool's result that is marked as one."""
    result = response.get("result") if type(response) is dict else None
    if type(result) is dict and result.get("isError") and type(parts := result.get("content")) is list:
        return "\n".join(filter(None, (text_at(part, "text") for part in parts))) or None
    return text_at(response, "error", "message")


def _failure(evidence: "Evidence", story: Json) -> Json:
    """`ending` is the data of `run-stopped` less its usage, or None for an open run."""
    steps = story["steps"]
    run_id = story["run"]["run_id"]
    ending = steps[-1]["data"] if story["run"]["complete"] else None
    inner = [step for step in steps if step["kind"] in ("call", "model", "limit") or step["mission_name"]]
    failure = {
        "ending": ending and {key: ending[key] for key in ending if key not in ("usage", "outcome")},
        "failed_steps": [step["sequence"] for step in inner if step["failed"]],
        "open_steps": [step["sequence"] for step in steps if step["status"] == "open"],
    }
    if not story["private"]:
        return failure
    errors = list(evidence.items(run_id, "execution_errors"))
    error = next((item for item in reversed(errors) if item["environment"] == "workflow"), None)
    values = [{"value": item["value"]} for item in evidence.items(run_id, "explicit_failure_values")]
    return failure | {
        "error": error,
        "place": error and _place(error["details"], story["components"]),
        "failed_with": values[-1] if values else None,
        "program": _program(error, steps),
    }


def _place(details: Json, components: list[Json]) -> Json | None:
    """Where in the workflow's own source the error arose."""
    function, line, column = (details.get(key) for key in ("function", "line", "column"))
    if type(function) is str and type(line) is int and type(column) is int:
        for item in components:
            if item["environment"] == "workflow" and namespace_of(item["source"]) == function.split("/")[0]:
                where = {"component_id": item["component_id"], "line": line, "column": column}
                return where | {"function": function, "source": item["source"]}
    return None


def _program(error: Json | None, steps: list[Json]) -> Json | None:
    """The program that is proven to have produced the failure, or else the last one that failed.

    Its `error` is the report of its own failure, where that was recorded.
    """
    links = error["relationships"] if error else []
    proven = [
        link["filters"]["evaluation_id"]
        for link in links
        if link["rel"] == "generated_source" and link["state"] == "complete"
    ]
    programs = [step for step in steps if "program" in step]
    found = [step for step in programs if step["id"] in proven] or [s for s in programs if s["failed"]]
    if not found:
        return None
    step = found[-1]
    facts = {"evaluation_id": step["id"], "mission_name": step["mission_name"], "status": step["status"]}
    last = error and error["details"].get("last_mission_error")
    report = last.get("report") if type(last) is dict and last.get("evaluation_id") == step["id"] else None
    facts["error"] = text_or_none(report)
    return facts | {"proven": step["id"] in proven, "source": step["program"]["source"]}
