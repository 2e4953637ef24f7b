"""Which evidence a command reads, and whether it may show the private part."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...analysis.errors import EvidenceError
from ...analysis.evidence import open_traces
from ...analysis.locations import locate
from ...analysis.queries.pages import Json
from ...analysis.reports.notes import left_out_notes
from ..progress import Progress, reading
from ..refusal import Refusal
from ..terminal import complain, counted, safe
from .privacy import require_private_sink

if TYPE_CHECKING:
    from ...analysis.reports.story import Story

RUN_HELP = "a run ID or its start, latest, failed, or latest~N for N runs before that"
_NAMED = 5


def add_source(parser: argparse.ArgumentParser, *, records: bool) -> None:
    """With `records`, the command can show what inspection artifacts hold."""
    group = parser.add_argument_group(
        "evidence (that of the project or .ptc around this directory, unless told)"
    )
    place = group.add_mutually_exclusive_group()
    place.add_argument(
        "--project", metavar="PATH", help="a project file, a store such as .ptc, or its directory"
    )
    place.add_argument("--traces", metavar="PATH", help="a directory of traces, or one trace file")
    if records:
        group.add_argument("--private", action="store_true", help="show private runs and records too")
        group.add_argument("--inspection", metavar="DIR", help="the same, with the records in this directory")
        group.add_argument(
            "--private-unattended", action="store_true", help="the same, even if the output is no terminal"
        )
    else:
        group.add_argument("--private", action="store_true", help="list private runs too")
        parser.set_defaults(inspection=None, private_unattended=False)
    parser.set_defaults(shows_records=records)
    parser.add_argument("--json", action="store_true", help="answer with one JSON object")


class ReportEvidence:
    """One capture of the chosen traces. Artifacts are admitted run by run, so their number costs nothing."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.private = bool(args.private or args.inspection or args.private_unattended)
        if self.private and args.shows_records:
            require_private_sink(args.private_unattended)
        self._args = args
        self._relative = False
        self._artifact_notes: list[str] = []
        self.location = locate(args.project, args.traces, args.inspection)
        self.traces = self.location.traces
        self.inspection = self.location.inspection
        with reading() as progress:
            self.evidence = open_traces(
                self.traces, labels=self.location.labels, private=self.private, progress=progress
            )

    def story(self, name: str, alone: bool = False) -> "Story":
        """That of the whole chain that the run belongs to, unless it is wanted `alone`."""
        from ...analysis.reports.lookup import find_run
        from ...analysis.reports.story import read_story

        self._relative |= name in ("latest", "failed")
        run_id = find_run(self.evidence, name)
        chain = []
        if not alone:
            run_id = self.evidence.chains.last_of(run_id)
            chain = self.evidence.chains.up_to(self.evidence.trace(run_id).run)
        with Progress("reading"):
            evidence = self.location.with_records(self.evidence, run_id) if self.private else self.evidence
            self._artifact_notes += left_out_notes(evidence)
            with evidence:
                return read_story(evidence, run_id, chain)

    def left_out(self) -> Json:
        """The files that the capture found damaged, and how many it had no authority to read."""
        damaged = [
            {"file": safe(file.name, one_line=True), "problem": "; ".join(map(str, file.faults))}
            for component in self.evidence.isolated
            for file in component.files
        ]
        withheld = self.evidence.runs(limit=1).get("excluded_private_trace_files", 0)
        return {"damaged": damaged, "withheld": withheld}

    def warn(self, way_to_private: str = "Add --private to read them.") -> None:
        """A run that is left out may be the very one that `latest` was meant to find."""
        sys.stdout.flush()
        left_out = self.left_out()
        damaged = left_out["damaged"]
        withheld = left_out["withheld"]
        for item in damaged[:_NAMED]:
            problem = item["problem"] or "it claims the run of a damaged file"
            complain(f"{item['file']} is damaged, and left out: {problem}", "warning")
        if len(damaged) > _NAMED:
            command = f"ptc verify {shlex.quote(str(self.traces))}"
            complain(f"{len(damaged) - _NAMED:,} more are damaged. `{command}` names them all.", "warning")
        for text in dict.fromkeys(self._artifact_notes):
            complain(text, "warning")
        if withheld:
            complain(f"{counted(withheld, 'private trace')} withheld. {way_to_private}", "warning")
        code = self.location.later_refusal(self.evidence) if self._relative else None
        if code:
            way_on = "`ptc doctor --connect`, or running it again, gives the cause."
            complain(f"the last `ptc run` was refused with {code}, and left no trace. {way_on}", "warning")

    def way_to_records(self) -> str:
        """What to do, after an answer that had no private records behind it."""
        if self._args.traces is not None and not self.inspection:
            return "add --inspection DIR, if `ptc run --inspect` recorded them"
        if not self.inspection:
            return 'set "artifacts.inspection" to true in the project, run it again, and add --private'
        return "this run has no inspection artifact" if self.private else "add --private"


@contextmanager
def opened(command: str, args: argparse.Namespace, run: str = "") -> Iterator[ReportEvidence]:
    """What was left out is reported after the answer, or before the refusal."""
    try:
        source = ReportEvidence(args)
        try:
            yield source
        except EvidenceError:
            source.warn()
            raise
        source.warn()
    except EvidenceError as error:
        hint = f" For the project {run}, give --project {shlex.quote(run)}." if os.path.isdir(run) else ""
        raise Refusal(f"{command}/{error.code}", error.message + hint) from None
