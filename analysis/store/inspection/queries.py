"""The private collections of one admitted run: rows in memory, and items read from the artifact."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ptclisp.codec import decode, encode

from ...queries.index import Condition, Index
from ...queries.options import MAX_LIMIT
from ...queries.pages import Json, Query
from ..ceilings import Deadline
from ..traces.events import RunSummary
from . import relationships
from .artifact import Artifact, IndexAllowance
from .conversation import Exchange, assistant_message, match_sources
from .correlation import Facts
from .ledger import CallEntry, Ledger, Note, Prelude, ProgramEntry, WireExchange
from .records import EXCEPTION_KEYS, Record

Read = Callable[[int], Record]
_TURN_KEYS = ("stream_id", "capability_id")


class PrivateRun:
    """Built from a correlated ledger. It keeps nothing of the trace but what its links need."""

    def __init__(
        self, run: RunSummary, artifact: Artifact, ledger: Ledger, facts: Facts, budget: IndexAllowance
    ) -> None:
        self.run_id = run.run_id
        self.artifact = artifact
        self._ceilings = budget.ceilings
        self._ids = {"run_id": run.run_id, "trace_id": run.trace_id}
        self._result = ledger.once.get("run-result")
        self._dependencies = {mission: facts.dependencies(mission) or {} for mission in facts.preludes}
        self._error_links = {
            key: encode(relationships.of_error(error, ledger, facts))
            for key, error in ledger.notes["execution-error"].items()
        }
        edges = ["".join(needs) for graph in self._dependencies.values() for needs in graph.values()]
        budget.charge([*edges, *map(bytes.decode, self._error_links.values()), *[""] * 16])

        turns = ledger.conversation.turns()
        self._generated = _match(ledger, facts)
        self._positions = {turn.request: position for position, turn in enumerate(turns)}
        answered = [each for each in ledger.conversation.exchanges.values() if each.response]
        missing = len(facts.model_calls() - {each.capability_id for each in answered})
        ambiguous = len(answered) - len(turns)
        ambiguous += sum(any(each.ambiguous for each in programs) for programs in self._generated.values())
        self.evidence = {
            "complete?": artifact.sealed and facts.complete and not missing and not ambiguous,
            "canonical_complete?": facts.complete,
            "missing_exchange_count": missing,
            "ambiguity_count": ambiguous,
        }

        models = [call for call in ledger.calls.values() if call.asks_model]
        others = [call for call in ledger.calls.values() if not call.asks_model]
        rows: dict[str, Iterable[Any]] = {
            "turns": turns,
            "model_exchanges": models,
            "capability_calls": others,
            "provider_exchanges": ledger.wire.values(),
            "generated_sources": ledger.programs.values(),
            "prelude_sources": ledger.preludes.values(),
            "execution_prints": ledger.notes["execution-prints"].values(),
            "execution_errors": ledger.notes["execution-error"].values(),
            "explicit_failure_values": ledger.notes["explicit-failure-value"].values(),
        }
        self._indexes = {name: Index(list(found), _values) for name, found in rows.items()}
        self.counts = {name: len(index.rows) for name, index in self._indexes.items()} | {
            "incomplete_model_exchanges": sum(not call.output for call in models),
            "incomplete_capability_calls": sum(not call.output for call in others),
            "capability_exceptions": sum(call.exception > 0 for call in ledger.calls.values()),
            "evaluation_analyses": sum(program.analysis > 0 for program in ledger.programs.values()),
        }
        self.counts["effective_preludes"] = self.counts.pop("prelude_sources")

    def describe(self, identity: str) -> Json:
        """The `inspection` and `result` of `open`."""
        footer = self.artifact.footer
        (first, last) = self.artifact.timestamps
        available = {"available?": True, **self._ids, "snapshot_hash": identity}
        result: Json = {"available?": False}
        with self.artifact.opened() as descriptor:
            if self._result:
                record = self.artifact.record(descriptor, self._result)
                result = available | _stamp(record) | record["payload"]
        inspection = available | {
            "schema_version": footer.schema_version,
            "record_count": footer.record_count,
            "first_timestamp": first,
            "last_timestamp": last,
            "counts": dict(self.counts),
        }
        if not self.artifact.sealed:
            inspection["sealed?"] = False
        return {"inspection": inspection, "result": result}

    def recorded_calls(self) -> dict[str, bool]:
        indexes = self._indexes["model_exchanges"], self._indexes["capability_calls"]
        return {call.capability_id: call.output > 0 for index in indexes for call in index.rows}

    def records(self, is_wanted: Callable[[bytes], bool]) -> Iterator[Record]:
        with self.artifact.opened() as descriptor:
            for sequence in range(1, self.artifact.footer.record_count + 1):
                spelling = self.artifact.spelling(descriptor, sequence)
                if is_wanted(spelling):
                    yield decode(spelling)

    def page(self, collection: str, options: Json, identity: str, trace_identity: str) -> Json:
        query = Query(identity, [collection, self._ids["run_id"]], options, MAX_LIMIT)
        extra: Json = {"snapshot_hash": identity}
        if collection == "turns":
            extra |= {"trace_snapshot_hash": trace_identity, "evidence": dict(self.evidence)}
        rows = self._indexes[collection].rows
        with self.artifact.opened() as descriptor:
            deadline = Deadline(self._ceilings.seconds, "result_limit_exceeded")

            def read(sequence: int) -> Record:
                deadline.check()
                return self.artifact.record(descriptor, sequence)

            def items(positions: Sequence[int]) -> Iterable[Json]:
                built = (self._ids | self._item(rows[at], read) for at in positions)
                return compacted(built) if collection == "turns" else built

            selection = self._select(collection, list(query.filters.items()))
            ceilings = self._ceilings
            return query.page(selection, items, ceilings.result_bytes, [extra], ceilings.item_bytes)

    def _select(self, collection: str, conditions: list[Condition]) -> Sequence[int]:
        index = self._indexes[collection]
        on_source = [each for each in conditions if collection == "turns" and each[0] not in _TURN_KEYS]
        found = index.select([each for each in conditions if each not in on_source])
        if not on_source:
            return found
        sources = self._indexes["generated_sources"]  # so that the filters all hold for one entry
        writers = (sources.rows[at].writer for at in sources.select(on_source))
        positions = {self._positions[writer.request] for writer in writers if writer}
        return sorted(positions if type(found) is range else positions.intersection(found))

    def _item(
        self, row: CallEntry | WireExchange | ProgramEntry | Prelude | Note | Exchange, read: Read
    ) -> Json:
        if isinstance(row, CallEntry):
            return _call(row, read)
        if isinstance(row, WireExchange):
            return _wire_exchange(row, read)
        if isinstance(row, Exchange):
            return self._turn(row, read)
        record = read(row.sequence)
        item = record["correlation"] | _stamp(record) | record["payload"]
        if isinstance(row, Note):
            if record["record_type"] == "execution-error":
                item["relationships"] = decode(self._error_links[row.evaluation_id])
            return item
        item |= {"mission_name": row.mission_name, "source_hash": "sha256:" + row.source_hash}
        if isinstance(row, Prelude):
            needs = self._dependencies[row.mission_name][row.component_id]
            return item | {"relationships": relationships.of_prelude(row, needs)}
        if row.parent_evaluation_id:
            item["parent_evaluation_id"] = row.parent_evaluation_id
        return item | {
            "prelude_calls_available?": row.analysis > 0,
            "prelude_calls": read(row.analysis)["payload"]["prelude_calls"] if row.analysis else [],
            "relationships": relationships.of_program(row, bool(self.evidence["complete?"])),
        }

    def _turn(self, turn: Exchange, read: Read) -> Json:
        request = read(turn.request)["payload"]
        result = read(turn.response)["payload"]["result"]
        added = request["arguments"]["messages"][turn.prefix :]
        value = result.get("value")
        generated = []
        size = 0
        for program in self._generated.get(turn.request, ()):
            association = {"association": "source_match", "association_ambiguous?": program.ambiguous}
            generated.append(self._ids | self._item(program, read) | association)
            size += program.source_bytes
            if size > self._ceilings.item_bytes:  # no page can hold this turn, so it needs no finishing
                break
        return {
            "stream_id": f"stream-{turn.stream}",
            "turn": turn.turn,
            "capability_id": turn.capability_id,
            "request_hash": request.get("request_hash"),
            "request_sequence": turn.request,
            "response_sequence": turn.response,
            "system": request["arguments"].get("system"),
            "messages_added": added,
            "feedback": [each for each in added if type(each) is dict and each.get("role") == "tool"],
            "response": result,
            "assistant": assistant_message(result),
            "tokens": value.get("tokens") if type(value) is dict else None,
            "outcome": result.get("status"),
            "generated": generated,
        }


def compacted(turns: Iterable[Json]) -> Iterator[Json]:
    """Drop a `system` that repeats the last one shown in its stream. Doing it twice changes nothing."""
    shown: dict[str, bytes] = {}
    for turn in turns:
        if "system" in turn:
            system = encode(turn["system"])
            if shown.get(turn["stream_id"]) == system:
                del turn["system"]
            shown[turn["stream_id"]] = system
        yield turn


def _match(ledger: Ledger, facts: Facts) -> dict[int, list[ProgramEntry]]:
    """Give each program its parent and its writer. Returns the programs of each turn, by its request."""
    by_source: dict[str, list[ProgramEntry]] = {}
    for program in ledger.programs.values():
        start = facts.started["evaluation"].get(program.evaluation_id, {})
        program.parent_evaluation_id = start.get("parent_evaluation_id")
        by_source.setdefault(program.source_hash, []).append(program)
    for source_hash, programs in by_source.items():
        calls = ledger.conversation.programs.get(source_hash, [])
        matches = match_sources([each.response for each in calls], [each.sequence for each in programs])
        for program, match in zip(programs, matches):
            if match is None:
                continue
            index, ambiguous = match
            if calls[index].stream:
                program.writer = calls[index]
                program.ambiguous = ambiguous
    generated: dict[int, list[ProgramEntry]] = {}
    for program in ledger.programs.values():
        if program.writer:
            generated.setdefault(program.writer.request, []).append(program)
    return generated


def _values(row: Any, key: str) -> Iterable[Any]:
    if key == "stream_id":
        return (f"stream-{row.stream}",)
    if key in ("prelude_call", "prelude_component"):
        return {call[key == "prelude_component"] for call in row.calls}
    return (getattr(row, key),)


def _call(call: CallEntry, read: Read) -> Json:
    record = read(call.input_sequence)
    item = record["correlation"] | _stamp(record, "input_") | record["payload"]
    item |= {"mission_name": call.mission_name, "complete?": call.output > 0, "capture_mode": "full"}
    if call.exception:
        record = read(call.exception)
        item |= _stamp(record, "exception_")
        item["exception"] = {key: record["payload"][key] for key in EXCEPTION_KEYS}
    if call.output:
        record = read(call.output)
        item |= (
            _stamp(record, "output_") | record["payload"] | _capture("result", "result" in record["payload"])
        )
    return item


def _wire_exchange(exchange: WireExchange, read: Read) -> Json:
    request = read(exchange.request)
    response = read(exchange.response)
    answer = response["payload"]
    full = "body" in response["payload"]
    item = {
        **request["correlation"],
        "transport": exchange.transport,
        "mission_name": exchange.mission_name,
        "request": request["payload"]["body"],
        **_stamp(request, "request_"),
        **({"response": answer["body"]} if full else {"response_identity": answer["body_identity"]}),
        **_stamp(response, "response_"),
        **_capture("response", full),
    }
    if exchange.stderr:
        record = read(exchange.stderr)
        item |= {"stderr": record["payload"]["text"], "stderr_truncated": record["payload"]["truncated"]}
        item |= _stamp(record, "stderr_")
    return item


def _capture(value: str, full: bool) -> Json:
    return {"capture_mode": "full" if full else "digest_results", f"{value}_available?": full}


def _stamp(record: Record, prefix: str = "") -> Json:
    return {prefix + key: record[key] for key in ("sequence", "timestamp")}
