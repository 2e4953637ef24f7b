"""Where the evidence that a person means is: at the paths that they give, or in the store around them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ptclisp.codec import JsonError, decode
from ptclisp.hints import for_caller

from ..kernel.documents.project import Artifacts, Project, load_project
from .errors import EvidenceError
from .evidence import Evidence, open_traces
from .store.files import TRACE_SUFFIX, StrPath
from .store.inspection.container import SUFFIX, UNSEALED_SUFFIX
from .store.publication.layout import DEFAULT_ROOT, DIRECTORIES, LABEL_TEXTS, kept_directories
from .store.traces.capture import is_run_reference

_PROJECT_FILE = "ptc-project.json"


class Location(NamedTuple):
    """`inspection` is `named` if the caller gave it, and then it must exist.

    `home` is the project or the store that holds them all, unless only traces were named.
    """

    traces: Path
    inspection: Path | None = None
    named: bool = False
    envelopes: Path | None = None
    home: "Home | None" = None

    @property
    def labels(self) -> Path | None:
        return labels_beside(self.traces)

    def with_records(self, evidence: Evidence, run_id: str) -> Evidence:
        """These traces with one run's private records, admitting no other artifact where names allow."""
        folder = self.inspection
        if not (folder and (self.named or folder.is_dir())):
            return evidence
        own = any(os.path.lexists(folder / (run_id + suffix)) for suffix in (UNSEALED_SUFFIX, SUFFIX))
        if own and is_run_reference(run_id) and self.traces.is_dir():
            return open_traces(self.traces, inspection=folder, labels=self.labels, runs=[run_id])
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


class Home(NamedTuple):
    """A project, or a store that Python recorded into, which has no project file."""

    project: Project | None
    artifacts: Artifacts | None

    @property
    def root(self) -> Path:
        """A project that keeps no artifacts may still keep journals, beside its manifest."""
        if self.artifacts:
            return self.artifacts.root
        assert self.project
        return self.project.application.parent / DEFAULT_ROOT


def locate(
    project: StrPath | None = None,
    traces: StrPath | None = None,
    inspection: StrPath | None = None,
    *,
    may_be_empty: bool = False,
) -> Location:
    """`project` is as for `find_home`. `traces` is a file or a directory of them, or a whole store.

    A project that has not run yet is refused, unless it `may_be_empty`.
    """
    records = Path(inspection) if inspection else None
    if traces is not None and not _is_store(Path(traces)):
        if not os.path.exists(traces):
            raise EvidenceError("source_unavailable", f"there are no traces at {traces}. Check the path.")
        return Location(Path(traces), records, bool(inspection))
    home = find_home(project) if traces is None else _bare(Path(traces))
    kept = kept_directories(home.artifacts)
    if "traces" not in kept:
        path = home.project and (home.project.path or home.project.application)
        option = for_caller(python="the directory of a store", command="--traces DIR")
        message = f'{path} keeps no traces. Give {option}, or add "artifacts" to a project file.'
        raise EvidenceError("source_unavailable", message)
    if not (may_be_empty or os.path.exists(kept["traces"])):
        message = f"there are no traces at {kept['traces']}. `ptc run` records the first."
        raise EvidenceError("source_unavailable", message)
    return Location(
        traces=kept["traces"],
        inspection=records or kept.get("inspection"),
        named=bool(inspection),
        envelopes=kept.get("envelopes"),
        home=home,
    )


def labels_beside(traces: StrPath) -> Path | None:
    """Where the plain text of their labels would be, if these are the traces of a store, or one of them."""
    place = Path(os.path.abspath(traces))
    folder = place.parent if place.is_file() else place
    return folder.with_name(LABEL_TEXTS) if folder.name == DIRECTORIES["trace"] else None


def find_home(path: StrPath | None = None) -> Home:
    """That of a project file, a manifest, a store, or a directory with one of them in it.

    With no path, it is the closest `ptc-project.json` or `.ptc` in this directory or above it.
    """
    place = Path(path) if path else _nearest()
    if _is_store(place):
        return _bare(place)
    if not (place / _PROJECT_FILE).exists() and _is_store(place / DEFAULT_ROOT):
        manifest = place / "ptc.json"  # its runs keep their journals in the same place
        return _bare(place / DEFAULT_ROOT)._replace(project=Project(manifest) if manifest.exists() else None)
    project = load_project(place)
    return Home(project, project.artifacts)


def _nearest() -> Path:
    start = Path.cwd()
    for folder in (start, *start.parents):
        if (folder / _PROJECT_FILE).is_file() or _is_store(folder / DEFAULT_ROOT):
            return Path(os.path.relpath(folder))
    options = for_caller(python="the path of a project or a store", command="--project PATH, or --traces DIR")
    message = f"there is no {_PROJECT_FILE} or {DEFAULT_ROOT} here or above. Give {options}."
    raise EvidenceError("source_unavailable", message)


def _is_store(directory: Path) -> bool:
    """An application's directory may have folders of these names too."""
    is_laid_out = all(os.path.isdir(directory / DIRECTORIES[role]) for role in ("trace", "inspection"))
    return is_laid_out and not os.path.exists(directory / _PROJECT_FILE)


def _bare(root: Path) -> Home:
    return Home(None, Artifacts(root, trace=True, inspection=True, result=True, envelope=True))
