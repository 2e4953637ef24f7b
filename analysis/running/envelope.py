"""The command envelope: one JSON document that tells a script how a command ended.

It is made from closed vocabularies. The words for people, which quote paths, source and values, go to
stderr instead; the only data that an envelope holds is a result that is not private.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from ptclisp.codec import encode
from ptclisp.errors import Position

from ...kernel.errors import ENTRY_NAME, KernelError, RunError, Subject
from ..store.files import StrPath
from ..store.publication.destinations import DestinationError
from ..store.publication.new_file import NewFile

SCHEMA_VERSION = 4

_CROCKFORD = "0123456789abcdefghjkmnpqrstvwxyz"
_RETRYABLE = {
    "connectivity_rate_limited",
    "connectivity_unavailable",
    "llm_provider_unavailable",
    "llm_rate_limited",
    "llm_timeout",
    "provider_acquisition_timeout",
    "provider_endpoint_connection_refused",
}
# Their pointers go only through keys that a schema or descriptor declares, never those of the data.
_WITH_PATH = {"contract_invalid", "input_contract_failed", "override_invalid", "result_contract_failed"}
_TEXT = {"type": "string"}
_OPTIONAL = {"type": ["object", "null"]}
_DIAGNOSTIC = {
    "type": "object",
    "properties": {
        "phase": _TEXT,
        "code": _TEXT,
        "message": _TEXT,
        "retryable": {"type": "boolean"},
        "reason": _TEXT,
        "path": {"type": ["string", "null"], "description": "A JSON Pointer to the fault."},
        "source": {**_OPTIONAL, "required": ["kind", "name", "line", "column"]},
        "span": {**_OPTIONAL, "required": ["start_byte", "end_byte"]},
        "subject": {**_OPTIONAL, "required": ["kind", "name", "operation", "occurrence"]},
        "notes": {"const": []},
        "provider_activity": {"type": "boolean"},
    },
    "required": [
        *("phase", "code", "message", "retryable", "path"),
        *("source", "span", "subject", "notes", "provider_activity"),
    ],
}
SCHEMA = {
    "type": "object",
    "properties": {
        "schema_version": {"const": SCHEMA_VERSION},
        "command": _TEXT,
        "run_ref": {"type": "string", "pattern": f"^cmd-[{_CROCKFORD}]{{26}}$"},
        "status": {"enum": ["ok", "error"]},
        "result": {
            "description": "What the command printed; for a run, `result_class` and a public `value`."
        },
        "error": _DIAGNOSTIC,
        "secondary_errors": {"type": "array", "items": _DIAGNOSTIC},
        "warnings": {
            "type": "array",
            "items": {"type": "object", "required": ["code", "message", "provider"]},
        },
        "artifact_class": {"enum": ["normal", "private"]},
        "artifact_state": {"type": "object", "additionalProperties": _TEXT},
        "execution": {
            "type": "object",
            "properties": {
                "state": {"enum": ["not_started", "finished"]},
                "outcome": {"enum": ["ok", "error"]},
                "diagnostic": {**_DIAGNOSTIC, "type": ["object", "null"]},
                "usage": {"type": "object", "required": ["llm_usage_state", "llm_spend", "llm_budget"]},
            },
            "required": ["state"],
        },
    },
    "required": ["schema_version", "command", "run_ref", "status", "secondary_errors", "warnings"],
    "if": {"properties": {"status": {"const": "ok"}}},
    "then": {"required": ["result"]},
    "else": {"required": ["error"]},
}


class EnvelopeError(DestinationError):
    """The one failure that no envelope can describe."""


def new_run_ref() -> str:
    bits = int.from_bytes(os.urandom(16))
    return "cmd-" + "".join(_CROCKFORD[bits >> shift & 31] for shift in range(125, -1, -5))


class Envelope:
    """Wrap a command in one, and call `publish`. An exception that leaves the block is published for it."""

    def __init__(self, command: str, path: StrPath | None = None) -> None:
        self.run_ref = new_run_ref()
        self.document: dict[str, Any] = {
            "schema_version": SCHEMA_VERSION,
            "command": command,
            "run_ref": self.run_ref,
            "warnings": [],
        }
        self.provider_activity = False
        self.paths: list[Path] = []
        try:
            self._files = [] if path is None else [NewFile(path, "envelope")]
        except DestinationError as error:
            code = "envelope_destination_exists" if error.code == "destination_exists" else error.code
            raise KernelError(code, error.message, phase="arguments") from None

    def keep_in(self, directory: Path) -> None:
        """Also publish to a project's ledger."""
        self._files.append(NewFile(directory / f"{self.run_ref}.json", "envelope"))

    def warn(self, code: str, provider: str | None = None) -> None:
        self.document["warnings"].append({"code": code, "message": _words(code), "provider": provider})

    def diagnostic(self, error: KernelError) -> dict[str, Any]:
        described = {
            "phase": error.phase,
            "code": error.code,
            "message": _words(error.code),
            "retryable": error.code in _RETRYABLE,
            "path": error.pointer if error.pointer and error.code in _WITH_PATH else None,
            "source": error.position and _source(error.position),
            "span": error.span and _span(*error.span),
            "subject": error.subject and _subject(error.subject),
            "notes": [],
            "provider_activity": self.provider_activity or error.provider_activity,
        }
        if isinstance(error, RunError):
            described.update(error.facts, reason=error.reason)
        return described

    def publish(self, result: Any = None, errors: Sequence[KernelError] = ()) -> list[EnvelopeError]:
        """Write each copy, and return the failures. The first of `errors` is the command's own."""
        if errors:
            self.document.update(status="error", error=self.diagnostic(errors[0]))
        else:
            self.document.update(status="ok", result=result)
        self.document["secondary_errors"] = [self.diagnostic(error) for error in errors[1:]]
        files = self._files
        self._files = []
        failures = []
        for file in files:
            try:
                file.publish(encode(self.document) + b"\n")
                self.paths.append(file.path)
            except DestinationError as error:
                failures.append(EnvelopeError("envelope_publication_failed", error.message))
        return failures

    def succeed(self, result: Any) -> None:
        for failure in self.publish(result):
            raise failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            if isinstance(error, Exception):
                known = error if isinstance(error, KernelError) else KernelError("internal_error", "")
                for failure in self.publish(errors=known.problems):
                    failure.message += (
                        f"\nThe command had failed with {known.phase}/{known.code}. {known.message}"
                    )
                    raise failure from error
        finally:
            for file in self._files:
                file.close()


def _words(code: str) -> str:
    return code.replace("_", " ")


def _source(position: Position) -> dict[str, Any]:
    kind = "runtime" if position.file == ENTRY_NAME else "component"
    name = os.path.basename(position.file)
    return {"kind": kind, "name": name, "line": position.line, "column": position.column}


def _span(start: int, end: int) -> dict[str, int]:
    return {"start_byte": start, "end_byte": end}


def _subject(subject: Subject) -> dict[str, Any]:
    place = None
    if subject.occurrence:
        destination, index = subject.occurrence
        place = {"destination": destination, "index": index}
    return {"kind": "provider", "name": subject.name, "operation": subject.operation, "occurrence": place}
