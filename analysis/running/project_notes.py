"""What a project's journal notes of how its run was started, so that a continuation starts alike."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...kernel import Project
from ..store.files import StrPath

# No command line can give these again.
_PYTHON_KEYWORDS = ("capabilities", "factories", "installations", "mission_capabilities", "models")


class Changes(NamedTuple):
    """A caller's changes to the manifest, under the names of the keywords of `load_application`."""

    tags: Mapping[str, str] | None = None
    preludes: Sequence[StrPath] = ()
    override: StrPath | None = None
    mission: str | None = None

    def as_notes(self, project: Project, host: Mapping[str, Any]) -> dict[str, Any]:
        """Files are named from the manifest's directory, which may be elsewhere when the run goes on."""
        home = project.application.parent.resolve()
        noted = {
            "manifest": _as_text(project.application.name),
            "tags": dict(self.tags or {}),
            "preludes": [_from(home, path) for path in self.preludes],
            "override": self.override and _from(home, self.override),
            "mission": self.mission,
            "needs_python": any(host.get(name) for name in _PYTHON_KEYWORDS),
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
    return noted if type(noted) is dict and noted.keys() >= {"needs_python", *Changes._fields} else None


def _from(home: StrPath, path: StrPath) -> str:
    return _as_text(os.path.relpath(os.path.realpath(path), home))


def _as_text(name: str) -> str:
    """A file's name need not be UTF-8, and a journal must be."""
    return name.encode(errors="replace").decode()
