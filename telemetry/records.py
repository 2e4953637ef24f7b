"""Reading a directory of runs. Damage to one line or one file never hides the rest."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from . import files
from .errors import TelemetryError
from .events import Json, decode_events
from .fold import fold


class Record(NamedTuple):
    """One file of the registry. `run` is empty if it does not fold, and `fault` then says why."""

    name: str
    run: Json
    fault: str | None
    events: list[Json]
    corrupt_lines: list[int]

    @property
    def misnamed(self) -> bool:
        return bool(self.run) and self.name != f"{self.run['run_id']}.jsonl"

    @property
    def damaged(self) -> bool:
        return bool(self.fault or self.corrupt_lines or self.misnamed)


def read_directory(directory: Path) -> Iterator[tuple[str, bytes | OSError]]:
    """The content of each run's file, by name, or what kept it from being read."""
    files.check_system()
    names = os.listdir(directory) if directory.exists() else []
    for name in sorted(name for name in names if name.endswith(".jsonl") and not name.startswith(".")):
        try:
            yield name, files.read(os.path.join(directory, name))
        except OSError as error:
            yield name, error


def read_record(name: str, content: bytes | OSError) -> Record:
    if isinstance(content, OSError):
        return Record(name, {}, f"it cannot be read as a regular file ({content.strerror})", [], [])
    events, corrupt = decode_events(content)
    try:
        return Record(name, fold(events), None, events, corrupt)
    except TelemetryError as error:
        return Record(name, {}, error.message, events, corrupt)


def distinct(records: Iterable[Record]) -> list[Record]:
    """One record of each run that folds, by id. Of several, the one under the run's own name counts."""
    chosen: dict[str, Record] = {}
    for record in records:
        if record.run and not (record.misnamed and record.run["run_id"] in chosen):
            chosen[record.run["run_id"]] = record
    return [chosen[run_id] for run_id in sorted(chosen)]
