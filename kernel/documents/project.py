"""`ptc-project.json`: where an application's files are, and which artifacts its runs keep."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import KernelError
from ..schemas import FLAG, Schema, closed, integer
from .files import PATH, REFERENCE, Document

SCHEMA = closed(
    {
        "$schema": {"type": "string"},
        "kind": {"const": "ptc-project"},
        "version": {"const": 1},
        "application": REFERENCE,
        "host": closed({"path": PATH, "env_file": REFERENCE}, "path"),
        "artifacts": closed(
            {"root": PATH, "trace": FLAG, "inspection": FLAG, "result": FLAG, "envelope": FLAG}, "root"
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
    "kind",
    "version",
    "application",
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
    path = _choose(Path(path)) if os.path.isdir(path) else Path(path)
    if path.suffix == ".clj":
        message = f"{path} is source, not a project or a manifest. To run it as a script: ptc repl {path}"
        raise KernelError("invalid_json", message)
    document = Document(path, "application_not_found")
    if not (type(document.value) is dict and document.value.keys() & {"kind", "application"}):
        return Project(path)
    document.code = "project_schema_invalid"
    document.check(_schema())
    project = document.value
    artifacts = None
    if "artifacts" in project:
        artifacts = Artifacts(**{**project["artifacts"], "root": document.resolve("artifacts", "root")})
        if artifacts.inspection and not artifacts.trace:
            message = 'inspection records are read against a trace. Set "trace" to true as well.'
            raise document.fault(("artifacts", "inspection"), "project_schema_invalid", message)
    return Project(
        application=document.resolve("application", "path"),
        path=path,
        host=document.resolve("host", "path") if "host" in project else None,
        env_file=document.resolve("host", "env_file", "path")
        if "env_file" in project.get("host", ())
        else None,
        artifacts=artifacts,
        viewer=Viewer(**project.get("viewer", {})),
    )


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
