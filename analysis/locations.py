"""Where the evidence that a person means is: at the paths that they give, or in the project around them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ptclisp.codec import JsonError, decode

from ..kernel.documents.project import load_project, nearest_project
from .errors import EvidenceError
from .evidence import Evidence, open_traces
from .store.files import TRACE_SUFFIX, StrPath
from .store.inspection.container import SUFFIX, UNSEALED_SUFFIX
from .store.publication.layout import kept_directories
from .store.traces.capture import is_run_reference


class Location(NamedTuple):
    """`inspection` is `named` if the caller gave it, and then it must exist."""

    traces: Path
    inspection: Path | None = None
    named: bool = False
    envelopes: Path | None = None

    def with_records(self, evidence: Evidence, run_id: str) -> Evidence:
        """These traces with one run's private records, admitting no other artifact where names allow."""
        folder = self.inspection
        if not (folder and (self.named or folder.is_dir())):
            return evidence
        own = any(os.path.lexists(folder / (run_id + suffix)) for suffix in (UNSEALED_SUFFIX, SUFFIX))
        if own and is_run_reference(run_id) and self.traces.is_dir():
            return open_traces(self.traces, inspection=folder, runs=[run_id])
        # `ptc run --inspect` takes any file name, and then only the artifact says whose it is.
        listed = folder.is_dir() and self.traces.is_dir()
        if listed and not own and all(is_run_reference(file.stem) for file in folder.glob(f"*{SUFFIX}")):
            return evidence
        return evidence.with_inspection(folder)

    def later_refusal(self, evidence: Evidence) -> str | None:
        """The `phase/code` of the last `ptc run`, if it was refused before it started and so has no trace."""
        if self.envelopes is None:
            return None
        runs = evidence.summaries()
        traced = {f"{run.run_id}.json" for run in runs}
        with suppress(OSError, JsonError, LookupError, TypeError):  # a hint must not cost the answer
            untraced = [self.envelopes / name for name in os.listdir(self.envelopes) if name not in traced]
            written, path = max(((path.stat().st_mtime, path) for path in untraced), default=(0, None))
            ended = (self.traces / (runs[0].run_id + TRACE_SUFFIX)).stat().st_mtime if runs else 0
            if path and path.is_file() and written > ended:
                envelope = decode(path.read_bytes())
                if envelope["execution"]["state"] == "not_started":
                    return f"{envelope['error']['phase']}/{envelope['error']['code']}"
        return None


def locate(
    project: StrPath | None = None, traces: StrPath | None = None, inspection: StrPath | None = None
) -> Location:
    kept = _kept_by(project) if traces is None else {"traces": Path(traces)}
    if not os.path.exists(kept["traces"]):
        way_on = "`ptc run` records the first." if traces is None else "Check the path."
        raise EvidenceError("source_unavailable", f"there are no traces at {kept['traces']}. {way_on}")
    records = Path(inspection) if inspection else kept.get("inspection")
    return Location(kept["traces"], records, bool(inspection), kept.get("envelopes"))


def _kept_by(project: StrPath | None) -> dict[str, Path]:
    path = project or nearest_project(Path())
    if path is None:
        message = "there is no ptc-project.json here or above. Give --project PATH, or --traces DIR."
        raise EvidenceError("source_unavailable", message)
    kept = kept_directories(load_project(path).artifacts)
    if "traces" not in kept:
        message = f'{path} keeps no traces. Give --traces DIR, or add "artifacts" to a project file.'
        raise EvidenceError("source_unavailable", message)
    return kept
