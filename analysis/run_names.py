"""Naming a run by the start of its ID, among traces and among journals alike."""

from collections.abc import Sequence

ID_PREFIX = "cmd-"
_NAMED = 3


def runs_named(name: str, run_ids: Sequence[str], prefix: str = ID_PREFIX) -> list[str]:
    """The run of exactly this ID, or else those whose IDs begin so. The `prefix` may be left out."""
    if name in run_ids:
        return [name]
    return [run_id for run_id in run_ids if name and run_id.startswith((name, prefix + name))]


def ambiguity(name: str, found: Sequence[str]) -> str:
    some = ", ".join(found[:_NAMED])
    if len(found) > _NAMED:
        some += ", ..."
    return f"{len(found):,} runs begin with {name}: {some}. Give more of it."
