"""Capturing what replay needs beyond the inspection artifact, as a run goes by."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ptclisp.codec import encode
from ptclisp.convert import to_json
from ptclisp.engine import STRAND
from ptclisp.errors import LispError

from ....kernel import Capability, Kernel, KernelError, RunResult
from ....kernel.recording.vocabulary import digest

if TYPE_CHECKING:
    from ....kernel.execution.dispatch import Call
    from ....kernel.execution.run import Run

Strand = tuple[int, ...]

# Quotas bound the calls that start. Nothing but the run's time bounds refusals and readings.
_MAX_REFUSALS, _MAX_READINGS = 4_096, 131_072
_START_FACTS = ("alias", "installation_revision")
_STOP_FACTS = ("model", "finish_reason", "output_limit")


class Recorder:
    """A Kernel's tape. A strand is the place among `pmap` items where something happened."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._lock = kernel, threading.Lock()
        self._calls: list[dict[str, Any]] = []
        # Each value stands with the number of times in a row that it was read.
        self._readings: dict[tuple[str | None, str, Strand], list[list[Any]]] = {}
        self._refusal_count = self._reading_count = 0

    def start(self, run: "Run", input: Mapping[str, Any]) -> Mapping[str, Any]:
        self._input, self._environments = input, (run.workflow, *run.missions.values())
        return {}

    def read(self, mission: str | None, gauge: str, value: Any) -> Any:
        key = mission, gauge, STRAND.get()
        with self._lock:
            values = self._readings.get(key)
            if values and values[-1][0] == value and self._reading_count <= _MAX_READINGS:
                values[-1][1] += 1
            else:
                self._reading_count += 1
                if self._reading_count <= _MAX_READINGS:
                    self._readings.setdefault(key, []).append([value, 1])
        return value

    def note(self, call: "Call", envelope: dict[str, Any], ending: Mapping[str, Any]) -> None:
        entry: dict[str, Any] = {"strand": list(STRAND.get())}
        with self._lock:
            if call.id:
                entry["capability_id"] = call.id
                entry["start"] = {key: call.facts[key] for key in _START_FACTS if key in call.facts}
                entry["stop"] = {key: ending[key] for key in _STOP_FACTS if key in ending}
                entry |= {"outlasted": call.outlasted} if call.outlasted else {}
            else:
                self._refusal_count += 1
                if self._refusal_count > _MAX_REFUSALS:
                    return
                entry["mission"], entry["name"] = call.environment.mission, call.capability.name
                entry["arguments_hash"], entry["refusal"] = digest(encode(call.arguments)), envelope
            self._calls.append(entry)

    def contents(self, result: RunResult) -> dict[str, Any]:
        """The companion file's fields. Raises KernelError if the input is not JSON data."""
        try:
            input = to_json(self._input)
        except LispError as error:
            message = f"its input cannot be kept. {error.public_message}"
            raise KernelError("input_invalid", message, phase="publication") from None
        with self._lock:
            return {
                "run_id": result.run_id,
                "private": self._kernel.private,
                "ceilings": self._kernel.ceilings,
                "input": input,
                "capabilities": [
                    {"mission": environment.mission, **_descriptor(capability)}
                    for environment in self._environments
                    for _, capability in sorted(environment.capabilities.items())
                ],
                "calls": list(self._calls),
                "readings": [
                    {"mission": mission, "gauge": gauge, "strand": list(strand), "values": values}
                    for (mission, gauge, strand), values in self._readings.items()
                ],
                "whole": self._refusal_count <= _MAX_REFUSALS and self._reading_count <= _MAX_READINGS,
                "outcome": outcome(result),
            }


def outcome(result: RunResult) -> dict[str, Any]:
    """What two runs must share in order to have ended alike. A place in the source is no part of it."""
    if (error := result.error) is None:
        return {"result_hash": result.result_hash}
    failure = {"reason": error.reason, **error.facts}
    if error.cause and error.cause.text is not None:
        failure["value_hash"] = digest(error.cause.text.encode(errors="replace"))
    return {"failure": failure}


def _descriptor(capability: Capability) -> dict[str, Any]:
    described = capability.describe()
    return described if capability.input_schema else {**described, "input_schema": None}
