"""Which evidence a command reads, and whether it may show the private part."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...analysis.errors import EvidenceError
from ...analysis.evidence import Evidence, open_traces
from ...analysis.queries.pages import Json
from ...analysis.traces.capture import is_run_reference
from ...analysis.writing.layout import DIRECTORIES
from ...kernel.documents.project import load_project, nearest_project
from ..progress import Progress, reading
from ..refusal import Refusal
from ..terminal import complain, counted, safe
from .privacy import require_private_sink

RUN_HELP = "a run ID or its start, latest, failed, or latest~N for N runs before that"
_NAMED = 5


def add_source(parser: argparse.ArgumentParser, *, records: bool) -> None:
    """With `records`, the command can show what inspection artifacts hold."""
    group = parser.add_argument_group("evidence (that of the project around this directory, unless told)")
    place = group.add_mutually_exclusive_group()
    place.add_argument("--project", metavar="PATH", help="a project file, or its directory")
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


class Source:
    """One capture of the chosen traces. Artifacts are admitted run by run, so their number costs nothing."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.private = bool(args.private or args.inspection or args.private_unattended)
        if self.private and args.shows_records:
            require_private_sink(args.private_unattended)
        self._args = args
        self.traces, self.inspection = chosen_directories(args)
        with reading() as progress:
            self.evidence = open_traces(self.traces, private=self.private, progress=progress)

    def story(self, name: str) -> Json:
        from ...analysis.reports.lookup import find_run
        from ...analysis.reports.story import read_story

        run_id = find_run(self.evidence, name)
        with Progress("reading"), self._with_records(run_id) as evidence:
            return read_story(evidence, run_id)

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
        damaged, withheld = self.left_out().values()
        for item in damaged[:_NAMED]:
            problem = item["problem"] or "it claims the run of a damaged file"
            complain(f"{item['file']} is damaged, and left out: {problem}", "warning")
        if len(damaged) > _NAMED:
            command = f"ptc verify {shlex.quote(str(self.traces))}"
            complain(f"{len(damaged) - _NAMED:,} more are damaged. `{command}` names them all.", "warning")
        if withheld:
            complain(f"{counted(withheld, 'private trace')} withheld. {way_to_private}", "warning")

    def way_to_records(self) -> str:
        """What to do, after an answer that had no private records behind it."""
        if self._args.traces is not None and not self.inspection:
            return "add --inspection DIR, if `ptc run --inspect` recorded them"
        if not self.inspection:
            return 'set "artifacts.inspection" to true in the project, run it again, and add --private'
        return "this run has no inspection artifact" if self.private else "add --private"

    def _with_records(self, run_id: str) -> Evidence:
        folder = self.inspection
        if not (self.private and folder and (self._args.inspection or folder.is_dir())):
            return self.evidence
        if is_run_reference(run_id) and self.traces.is_dir() and os.path.lexists(folder / f"{run_id}.ptcins"):
            return open_traces(self.traces, inspection=folder, runs=[run_id])
        # `ptc run --inspect` takes any file name, and then only the artifact says whose it is.
        listed = folder.is_dir() and self.traces.is_dir()
        if listed and all(is_run_reference(file.stem) for file in folder.glob("*.ptcins")):
            return self.evidence
        return self.evidence.with_inspection(folder)


@contextmanager
def opened(command: str, args: argparse.Namespace, run: str = "") -> Iterator[Source]:
    """What was left out is reported after the answer, or before the refusal."""
    try:
        source = Source(args)
        try:
            yield source
        except EvidenceError:
            source.warn()
            raise
        source.warn()
    except EvidenceError as error:
        hint = f" For the project {run}, give --project {shlex.quote(run)}." if os.path.isdir(run) else ""
        raise Refusal(f"{command}/{error.code}", error.message + hint) from None


def chosen_directories(args: argparse.Namespace) -> tuple[Path, Path | None]:
    """The traces and the inspection artifacts that the flags name, or else the project's."""
    traces, kept = _project_directories(args.project) if args.traces is None else (Path(args.traces), None)
    if not os.path.exists(traces):
        way_on = "`ptc run` records the first." if args.traces is None else "Check the path."
        raise EvidenceError("source_unavailable", f"there are no traces at {traces}. {way_on}")
    return traces, Path(args.inspection) if args.inspection else kept


def _project_directories(given: str | None) -> tuple[Path, Path | None]:
    """Where a project keeps its traces, and its inspection artifacts if it keeps any."""
    path = given or nearest_project(Path())
    if path is None:
        message = "there is no ptc-project.json here or above. Give --project PATH, or --traces DIR."
        raise EvidenceError("source_unavailable", message)
    artifacts = load_project(path).artifacts
    if not (artifacts and artifacts.trace):
        message = f'{path} keeps no traces. Give --traces DIR, or add "artifacts" to a project file.'
        raise EvidenceError("source_unavailable", message)
    inspection = artifacts.root / DIRECTORIES["inspection"] if artifacts.inspection else None
    return artifacts.root / DIRECTORIES["trace"], inspection
