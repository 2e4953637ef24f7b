"""Convert the traces and inspection records of PtcRunner 0.13, once, so that reading needs no old path."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import JsonError, decode, encode

from ...kernel.usage import MODEL_CAPABILITY, microunits, spend, usd
from ..errors import EvidenceError
from .files import OLD_INSPECTION_SUFFIX, PRIVATE_SUFFIX, TRACE_SUFFIX, StrPath, valid_stem
from .inspection.container import MAX_RECORD_BYTES, SCHEMA_VERSION, SUFFIX, Seal, encode_record
from .inspection.records import Record, check_record, malformed, value_hash
from .publication.new_file import NewFile, new_directory
from .traces.events import BrokenRule, Event
from .traces.reading import decode_lines, read_trace
from .verification import evidence_files, verify

_OLD_SCHEMAS = (6, 7, 8)


class Imported(NamedTuple):
    traces: int
    artifacts: int


def import_evidence(sources: StrPath | Iterable[StrPath], destination: StrPath) -> Imported:
    """Write the runs found at `sources` to `traces/` and `inspection/` in the new directory `destination`.

    It appears only if all of it verifies. The sources are never changed.
    """
    files = [path for path, named in evidence_files(sources) if named or path.suffix != ".json"]
    origins: dict[str, Path] = {}
    with new_directory(destination, "import", private=True) as root:
        for folder in ("traces", "inspection"):
            (root / folder).mkdir(0o700)
        for path in files:
            try:
                if not path.is_file():
                    raise malformed("not a regular file")
                for name, chunks in _converted(path):
                    if str(root / name) in origins:
                        raise malformed(f"it holds the same run as {origins[str(root / name)]}")
                    origins[str(root / name)] = path
                    with NewFile(root / name, "import", private=True) as file:
                        for chunk in chunks:
                            file.write(chunk)
                        file.publish()
            except (EvidenceError, BrokenRule) as error:
                raise _refusal(path, "malformed_source", str(error)) from None
            except OSError as error:
                raise _refusal(path, "source_unavailable", f"cannot be read ({error.strerror})") from None
        report = verify(root)
        for problem in report.problems:
            raise _refusal(origins.get(problem.path, problem.path), "malformed_source", problem.message)
    return Imported(report.traces, report.artifacts)


def _refusal(path: StrPath, code: str, cause: str) -> EvidenceError:
    return EvidenceError(code, f"{path}: {cause.rstrip('.')}. Nothing was imported; leave that file out.")


def _converted(path: Path) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The new files that one old file becomes. A file that is already current is carried over."""
    if path.name.endswith(SUFFIX):
        with path.open("rb") as file:
            yield f"inspection/{path.name}", iter(lambda: file.read(1 << 20), b"")
    elif path.name.endswith(OLD_INSPECTION_SUFFIX):
        records = _records(path)
        if (first := next(records, None)) is None:
            raise malformed("the file holds no records")
        yield f"inspection/{_stem(first)}{SUFFIX}", _sealed(chain([first], records), first)
    else:
        events = decode_lines(path.read_bytes())
        runs: dict[str, list[Event]] = {}
        for event in events:
            runs.setdefault(_stem(event), []).append(event)
        for run in runs.values():
            _convert_run(run)
        if fault := read_trace(b"\n".join(map(encode, events))).fault:
            raise fault
        suffix = PRIVATE_SUFFIX if path.name.endswith(PRIVATE_SUFFIX) else TRACE_SUFFIX
        for run_id, run in runs.items():
            yield f"traces/{run_id}{suffix}", [b"".join(encode(event) + b"\n" for event in run)]


def _stem(fields: dict[str, Any]) -> str:
    run_id = fields.get("run_id")
    if type(run_id) is not str or not valid_stem(run_id):
        raise malformed("a run_id is missing, or cannot be the name of a file")
    return run_id


def _convert_run(events: list[Event]) -> None:
    calls: dict[str, Event] = {}  # the last word on each model call
    whole = True
    for event in events:
        kind = event.get("type")
        data = event.get("data")
        if type(data) is not dict:
            continue
        if kind in ("capability-started", "capability-stopped") and data.get("name") == MODEL_CAPABILITY:
            calls[str(data.get("capability_id"))] = data
            if kind == "capability-stopped":
                data.setdefault("usage_observation", "reported" if data.get("usage") else "missing")
                _convert_cost(data.get("usage"))
        elif kind == "events-dropped":
            whole = False
        elif kind == "run-stopped" and type(data.get("usage")) is dict and "llm_budget" not in data["usage"]:
            usage = data["usage"]
            usage["llm_budget"] = {"cost": None, "total_tokens": None}
            if "llm_spend" in usage:
                # The old total added floats and passed over failed calls. It stands only if calls were lost.
                _convert_cost(usage["llm_spend"])
                recomputed = spend(calls.values())
                if whole or recomputed["state"] == "incomplete":
                    usage["llm_spend"] = recomputed


def _convert_cost(usage: Any) -> None:
    amount = microunits(usage.get("total_cost")) if type(usage) is dict else None
    if amount is not None:
        usage["total_cost"] = usd(amount)


def _records(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    yield _convert_record(decode(line))
                except JsonError:
                    raise malformed(f"line {number}: it is cut short, or is not strict JSON") from None
                except EvidenceError as error:
                    raise malformed(f"line {number}: {error}") from None


def _convert_record(record: Any) -> Record:
    if type(record) is not dict or record.get("schema_version") not in _OLD_SCHEMAS:
        raise malformed("not an inspection record of schema 6, 7 or 8")
    record["schema_version"] = SCHEMA_VERSION
    payload = record.get("payload")
    if type(payload) is dict and payload.get("name") == MODEL_CAPABILITY:
        if "arguments" in payload and payload.get("environment") == "workflow":
            payload["request_hash"] = value_hash(payload["arguments"])
        value = payload["result"].get("value") if type(payload.get("result")) is dict else None
        _convert_cost(value.get("tokens") if type(value) is dict else None)
    check_record(record)
    if len(encode(record)) > MAX_RECORD_BYTES:
        raise malformed(f"the record is over the {MAX_RECORD_BYTES:,} bytes that a frame holds")
    return record


def _sealed(records: Iterable[Record], first: Record) -> Iterator[bytes]:
    seal = Seal()
    yield seal.header
    for record in records:
        yield seal.frame(encode_record(record))
    yield seal.footer(first["run_id"], first["trace_id"])
