"""What version 0.1.0 kept for replay: a companion file, which with its artifact makes a journal's records."""

from functools import cache
from pathlib import Path
from typing import Any

from ptclisp.codec import JsonError, decode, encode

from ....kernel import KernelError
from ....kernel.capability import EFFECTS
from ....kernel.recording.vocabulary import digest
from ....kernel.schemas import A_DIGEST, A_NAME, FLAG, Schema, closed, pointer
from ...store.inspection.artifact import Artifact
from ...store.inspection.ledger import Ledger
from ..journal.history import History, Record

KIND = "ptc-replay"
VERSION = 1
# The hashes of 0.1.0's `agent.main`, `agent.core` and `agent.native`. Today's make more turns, run a reply's
# several calls and hold some answers back, so the same replies would take them elsewhere.
_LOOP_HASHES = (
    "3d4fb98d4c720df47a9f6246b417ea689e3865df2ba318ee73a37a10deedaec1",
    "d5e34191081238a05ec8a0d2a4b7363115024ecf501cfe2c3ad0a02ed145eca2",
    "5cb41b089def21d84eb4bc8fd03d36280072b19365b3c43cc25a961b7bf5d35e",
)


def history(path: Path, artifact: Artifact, ledger: Ledger) -> History:
    """It has no `wording`, so its model calls match by position."""
    artifact_digest = f"sha256:{artifact.footer.artifact_digest.hex()}"
    document = _read(path, artifact_digest)
    made = History({key: document[key] for key in ("run_id", "private", "ceilings", "input", "capabilities")})
    with artifact.opened() as descriptor:

        def payload(sequence: int) -> dict[str, Any]:
            return artifact.record(descriptor, sequence)["payload"]

        for sequence in range(1, artifact.footer.record_count + 1):
            record = artifact.record(descriptor, sequence)
            if record["record_type"] != "prelude-source":  # they all come first
                break
            if record["payload"]["source_hash"] in _LOOP_HASHES:
                made.libraries[record["correlation"]["component_id"]] = record["payload"]["source"]
        for number, note in enumerate(document["calls"]):
            call = ledger.calls.get(note.get("capability_id"))
            if "refusal" in note:
                made.add({"type": "refusal", "key": str(number), "call": note, "envelope": note["refusal"]})
            elif call and call.output:
                made.add(_answer(str(number), note, payload(call.input_sequence), payload(call.output)))
        failures = ledger.notes["explicit-failure-value"].values()
        last = ledger.once.get("run-result") or next((note.sequence for note in failures), 0)
        value = payload(last)["value"] if last else None
    for readings in document["readings"]:
        made.add({"type": "readings", **readings})
    status = "failed" if "failure" in document["outcome"] else "done"
    ending = {key: document[key] for key in ("outcome", "whole", "artifact_digest")}
    made.add({"type": "end", "status": status, "value": value, **ending})
    return made


def _answer(key: str, note: dict[str, Any], given: dict[str, Any], output: dict[str, Any]) -> Record:
    identity = {
        "mission": given.get("mission_name"),
        "name": given["name"],
        "arguments": given["arguments"],
        "arguments_hash": digest(encode(given["arguments"])),
        "strand": note["strand"],
    }
    result = {"envelope": output["result"]} if "result" in output else {"digested": True}
    return {**note, **result, "type": "answer", "key": key, "call": identity}


def _read(path: Path, artifact_digest: str) -> dict[str, Any]:
    try:
        document = decode(path.read_bytes())
    except OSError as error:
        raise KernelError("replay_companion_missing", f"{path} cannot be read: {error.strerror}.") from None
    except JsonError:
        raise _damaged(path, "it is not JSON") from None
    if type(document) is not dict or (document.get("kind"), document.get("version")) != (KIND, VERSION):
        raise _damaged(path, f"it is not version {VERSION} of {KIND}")
    for fault in _schema().faults(document):
        raise _damaged(path, f"{pointer(fault.path[:2]) or 'its root'} breaks the rule {fault.constraint}")
    if document["artifact_digest"] != artifact_digest:
        raise _damaged(path, "it belongs to another artifact")
    return document


def _damaged(path: Path, problem: str) -> KernelError:
    message = f"{path} cannot be used: {problem}. Restore the file, or record the run again."
    return KernelError("replay_companion_invalid", message)


@cache
def _schema() -> Schema:
    def record(**fields: Any) -> dict[str, Any]:
        return closed(fields, *fields)

    def items(item: Any) -> dict[str, Any]:
        return {"type": "array", "items": item}

    text = {"type": "string"}
    table = {"type": "object"}
    mission = {**A_NAME, "type": ["string", "null"]}
    schema = {"type": ["object", "null"]}
    count = {"type": "integer", "minimum": 1}
    strand = items({"type": "integer"})
    cap = record(name=A_NAME, value=count, bindings=items(A_NAME))
    answered = record(
        strand=strand,
        capability_id=text,
        start=closed({"alias": A_NAME, "installation_revision": text}),
        stop=closed({"model": A_NAME, "finish_reason": A_NAME, "output_limit": cap}),
    )
    answered["properties"]["outlasted"] = {"enum": ["program", "pmap"]}
    refusal = {**table, "properties": {"kind": text, "reason": text}, "required": ["kind", "reason"]}
    unanswered = record(strand=strand, mission=mission, name=text, arguments_hash=A_DIGEST, refusal=refusal)
    capability = record(
        mission=mission,
        name=text,
        description=text,
        effect={"enum": list(EFFECTS)},
        model_visible=FLAG,
        input_schema=schema,
        output_schema=schema,
    )
    repeated = {"type": "array", "prefixItems": [True, count], "minItems": 2, "maxItems": 2}
    return Schema(
        record(
            kind=text,
            version=count,
            artifact_digest=A_DIGEST,
            run_id=text,
            private=FLAG,
            ceilings={**table, "additionalProperties": {"type": "integer"}},
            input=table,
            capabilities=items(capability),
            calls=items({"oneOf": [answered, unanswered]}),
            readings=items(record(mission=mission, gauge=text, strand=strand, values=items(repeated))),
            whole=FLAG,
            outcome={"oneOf": [record(result_hash={"type": ["string", "null"]}), record(failure=table)]},
        )
    )
