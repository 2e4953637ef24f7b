"""What a project's journal notes of how its run was started, so that a continuation starts alike."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...kernel import Project
from ..store.files import StrPath

# No command line can give these again.
_PYTHON_KEYWORDS = ("capabilities", "factories", "installations", "mission_capabilities", "models")
_FILE_KEYWORDS = ("host_config", "env_file", "trace_dir", "output", "private_output")


class Changes(NamedTuple):
    """A caller's changes to the manifest, under the names of the keywords of `load_application`."""

    tags: Mapping[str, str] | None = None
    preludes: Sequence[StrPath] = ()
    override: StrPath | None = None
    mission: str | None = None

    def as_notes(self, project: Project, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """`keywords` are the others that `run_project` was given.

        Files are named from the manifest's directory, which may be elsewhere when the run goes on.
        """
        home = project.application.parent.resolve()
        noted = {
            "tags": dict(self.tags or {}),
            "preludes": [_from(home, path) for path in self.preludes],
            "override": self.override and _from(home, self.override),
            "mission": self.mission,
            "files": {name: _from(home, keywords[name]) for name in _FILE_KEYWORDS if keywords.get(name)},
            "needs_python": any(keywords.get(name) for name in _PYTHON_KEYWORDS),
        }
        return {"project": noted}

    def over(self, notes: Mapping[str, Any], project: Project) -> "Changes":
        """These, and where they say nothing, those that the run began with."""
        noted = project_note(notes)
        if noted is None:
            return self
        home = project.application.parent.resolve()
        return Changes(
            tags={**noted["tags"], **(self.tags or {})},
            preludes=self.preludes or [os.path.normpath(home / path) for path in noted["preludes"]],
            override=self.override or (noted["override"] and os.path.normpath(home / noted["override"])),
            mission=self.mission or noted["mission"],
        )


def project_note(notes: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """None unless a project recorded the run. A caller of `record_run` may use the same key for its own."""
    noted = notes.get("project")
    return (
        noted if type(noted) is dict and noted.keys() >= {"files", "needs_python", *Changes._fields} else None
    )


def noted_files(notes: Mapping[str, Any], project: Project) -> dict[str, str]:
    """The host's files and the destinations that the run was given, by keyword, as paths from here."""
    noted = project_note(notes)
    files = noted["files"] if noted else {}
    home = project.application.parent.resolve()
    return {name: os.path.relpath(home / files[name]) for name in _FILE_KEYWORDS if name in files}


def _from(home: StrPath, path: StrPath) -> str:
    """The file may be a link, whose own directory counts. Its name need not be UTF-8, as a journal must."""
    folder, name = os.path.split(path)
    relative = os.path.relpath(os.path.join(os.path.realpath(folder), name), home)
    return relative.encode(errors="replace").decode()
