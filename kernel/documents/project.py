"""`ptc-project.json`: where an application's files are, and which artifacts its runs keep."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import KernelError
from ..problems import Problems
from ..schemas import FLAG, Schema, closed, integer
from .files import PATH, REFERENCE, Document

_PROJECT_FILE = "ptc-project.json"
SCHEMA = closed(
    {
        "$schema": {"type": "string"},
        "kind": {"const": "ptc-project"},
        "version": {"const": 1},
        "application": REFERENCE,
        "host": closed({"path": PATH, "env_file": REFERENCE}, "path"),
        "artifacts": closed(
            {"root": PATH, "trace": FLAG, "inspection": FLAG, "result": FLAG, "envelope": FLAG}
        ),
        "viewer": closed(
            {
                "port": integer(0, 65535),
                "open": FLAG,
                "repl": FLAG,
                "private": FLAG,
            }
        ),
    },
)


class Artifacts(NamedTuple):
    root: Path
    trace: bool = True
    inspection: bool = False
    result: bool = False
    envelope: bool = True


class Viewer(NamedTuple):
    port: int = 0
    open: bool = True
    repl: bool = False
    private: bool = False


class Project(NamedTuple):
    """`path` is None where a manifest stands alone."""

    application: Path
    path: Path | None = None
    host: Path | None = None
    env_file: Path | None = None
    artifacts: Artifacts | None = None
    viewer: Viewer = Viewer()


def load_project(path: str | os.PathLike[str]) -> Project:
    """Read a project document, a manifest, or a directory that holds `ptc-project.json` or `ptc.json`."""
    problems = Problems()
    project = draft_project(path, problems)
    problems.raise_any()
    return project


def draft_project(path: str | os.PathLike[str], problems: Problems) -> Project:
    """The parts that are sound, for further checks. The rest go to `problems`."""
    path = _choose(Path(path)) if os.path.isdir(path) else Path(path)
    if path.suffix == ".clj":
        message = f"{path} is source, not a project or a manifest. To run it as a script: ptc repl {path}"
        raise KernelError("invalid_json", message)
    document = Document(path, "application_not_found")
    if not _is_project(document):
        return Project(path)
    document.code = "project_schema_invalid"
    for error in document.faults(_schema()):
        problems.add(error)
    application = _file(document, problems, "application", "path")
    host = _file(document, problems, "host", "path")
    usual_host = path.with_name("ptc-host.json")
    # A project that names its manifest names all its files, so no host file is used unasked.
    if not document.value.keys() & {"application", "host"} and os.path.exists(usual_host):
        host = usual_host
    return Project(
        application=application or path.with_name("ptc.json"),
        path=path,
        host=host,
        env_file=_file(document, problems, "host", "env_file", "path"),
        artifacts=_artifacts(document, problems),
        viewer=Viewer(**document.get("viewer", default={})),
    )


def _is_project(document: Document) -> bool:
    if type(document.value) is not dict:
        return False
    keys = document.value.keys()
    return bool(keys & {"kind", "application"}) or (
        document.path.name.endswith(_PROJECT_FILE) and "workflow" not in keys
    )


def _file(document: Document, problems: Problems, *place: str) -> Path | None:
    if document.get(*place):
        with problems.noting():
            return document.resolve(*place)
    return None


def _artifacts(document: Document, problems: Problems) -> Artifacts | None:
    stated: dict[str, Any] | None = document.get("artifacts")
    if stated is None:
        return None
    stated.setdefault("root", ".ptc")
    root = _file(document, problems, "artifacts", "root")
    artifacts = Artifacts(**{**stated, "root": root})
    if artifacts.inspection and not artifacts.trace:
        message = 'inspection records are read against a trace. Set "trace" to true as well.'
        problems.add(document.fault(("artifacts", "inspection"), "project_schema_invalid", message))
    return artifacts if root else None


def nearest_project(directory: Path) -> Path | None:
    """The `ptc-project.json` of this directory or the closest one above it, by a relative path."""
    start = Path(os.path.abspath(directory))
    found = (folder / "ptc-project.json" for folder in (start, *start.parents))
    return next((Path(os.path.relpath(file)) for file in found if os.path.isfile(file)), None)


@cache
def _schema() -> Schema:
    return Schema(SCHEMA)


def _choose(directory: Path) -> Path:
    for name in ("ptc-project.json", "ptc.json"):
        if os.path.exists(directory / name):
            return directory / name
    others = sorted(file.name for file in directory.glob("*.ptc-project.json"))
    above = None if others else nearest_project(directory)
    if above:
        way_on = f"Name the project around it: {above}"
    else:
        way_on = f"Name one of: {', '.join(others)}." if others else "`ptc init DIRECTORY` makes a project."
    message = f"{directory} holds no ptc-project.json or ptc.json. {way_on}"
    raise KernelError("application_not_found", message)
