"""The part of an error's report that names the writes which the program had already made."""

from collections import Counter
from collections.abc import Sequence

from ..errors import LispError, Write
from ..values.printer import show
from .host_data import from_python

_LISTED = 10
_ARGUMENT_CHARACTERS = 120


def note_writes(error: LispError, writes: Sequence[Write]) -> None:
    error.writes = writes
    error.write_lines = _report_lines(writes, values=True) if writes else ()
    error.public_write_lines = _report_lines(writes, values=False) if writes else ()


def _report_lines(writes: Sequence[Write], values: bool) -> list[str]:
    """The first and last few one by one, if `values` may be shown. Any others are counted by tool."""
    lines = ["Writes already made, which running the program again would repeat:"]
    known = [write for write in writes if write.arguments is not None] if values else []
    if len(known) > _LISTED:
        known = known[: _LISTED // 2] + known[-_LISTED // 2 :]
    for write in known:
        arguments = show(from_python(write.arguments), _ARGUMENT_CHARACTERS)
        lines.append(f"  (tool/{write.name} {arguments}){_doubt(write.in_doubt)}")
    listed = set(map(id, known))
    others: Counter[tuple[str, bool]] = Counter()
    for write in writes:
        if id(write) not in listed:
            others[write.name, write.in_doubt] += write.times or 0
    uncounted = {write.name for write in writes if write.times is None}
    more = " more" if known else ""
    for (name, in_doubt), times in others.items():
        calls = f"{times:,}{more} {'call' if times == 1 else 'calls'}"
        lines.append(f"  {'calls' if name in uncounted else calls} of tool/{name}{_doubt(in_doubt)}")
    return lines


def _doubt(in_doubt: bool) -> str:
    return ", which did not succeed but may have taken effect" if in_doubt else ""
