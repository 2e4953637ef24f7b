"""What the commands print. Records are anybody's text, so none of it may drive a terminal or forge a line."""

import json
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ...analysis.text import safe
from ..events import Json

if TYPE_CHECKING:
    from ..reconciliation import Reconciliation


def say(*lines: str) -> None:
    sys.stdout.write("".join(f"{safe(line, one_line=True)}\n" for line in lines))


def warn(text: str, label: str = "warning") -> None:
    if sys.stderr:  # None if the caller closed it, and `print` would then use stdout
        print(f"{label}: {safe(text, one_line=True)}", file=sys.stderr)


def as_json(value: Any, indent: int | None = None) -> list[str]:
    return json.dumps(value, ensure_ascii=False, indent=indent).split("\n")


def run_table(runs: list[Json]) -> Iterator[str]:
    rows = [["RUN", "STARTED", "STATUS", "OUTCOME", "MODEL", "TASK"]]
    for run in runs:
        cells = {
            key: safe(run[key] or "-", one_line=True)
            for key in ("run_id", "started_at", "status", "outcome", "model", "task")
        }
        if run["capture"] != "contemporaneous":
            cells["status"] += (
                " (reconstructed)" if run["capture"] == "reconstructed" else " (capture unknown)"
            )
        rows.append(list(cells.values()))
    widths = [min(40, max(len(row[column]) for row in rows)) for column in range(5)]
    return ("  ".join([*map(str.ljust, row, widths), row[-1]]) for row in rows)


def report_lines(report: "Reconciliation") -> Iterator[str]:
    more = "" if report.scan_complete else " (the newest; raise --limit for more)"
    yield f"runs: {report.runs:,}; commits scanned: {report.commits_scanned:,}{more}"
    if not report.findings:
        yield "no findings"
    for (severity, kind), findings in groupby(report.findings, lambda each: (each.severity, each.kind)):
        yield from ("", f"{severity}: {kind}")
        for finding in findings:
            about = [
                finding.run_id and f"run {finding.run_id}",
                finding.commit and f"commit {finding.commit[:12]}",
            ]
            yield "  " + "  ".join(filter(None, [*about, finding.detail]))
