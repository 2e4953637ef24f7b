"""What a person is told of the files in an inspection directory that a capture could not take whole."""

from typing import TYPE_CHECKING

from ..store.files import shown

if TYPE_CHECKING:
    from ..evidence import Evidence

_NAMED = 3


def artifact_notes(evidence: "Evidence") -> list[str]:
    notes = left_out_notes(evidence)
    if evidence.unpaired:
        notes.append(f"artifacts with no trace here are left out: {_some(evidence.unpaired)}.")
    if evidence.unsealed:
        notes.append(f"these runs' records are unsealed, and may stop short: {_some(evidence.unsealed)}.")
    return notes


def left_out_notes(evidence: "Evidence") -> list[str]:
    files = evidence.left_out
    notes = [f"an inspection file is left out: {file.message}" for file in files[:_NAMED]]
    if len(files) > _NAMED:
        notes.append(f"{len(files) - _NAMED:,} more are left out. `ptc verify` names them all.")
    return notes


def _some(names: list[str]) -> str:
    listed = [shown(name) for name in names[:_NAMED]]
    if len(names) > _NAMED:
        listed.append(f"{len(names) - _NAMED:,} more")
    return ", ".join(listed)
