"""One file made ready to test or check: its examples, and the components that they need."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.engine import Component
from ptclisp.errors import LispError, Position

from ...kernel.documents.overrides import called
from ...kernel.errors import KernelError
from ...preludes import namespace_of
from .examples import ExampleForm, Group, read_docstrings, read_test_file
from .files import Workspace, is_test


class UnusableFile(NamedTuple):
    """Why a file cannot be used. `report` begins with `file:line:column`, where there is a place."""

    file: str
    line: int | None
    column: int | None
    reason: str
    message: str
    report: str

    def as_json(self) -> dict[str, Any]:
        """A file's name need not be UTF-8."""
        fields = {key: getattr(self, key) for key in self._fields if key != "report"}
        return fields | {key: fields[key].encode(errors="replace").decode() for key in ("file", "message")}


def problem(error: LispError | KernelError, path: Path) -> UnusableFile:
    if isinstance(error, KernelError) and isinstance(error.__cause__, LispError):
        error = error.__cause__
    if isinstance(error, KernelError):
        report = str(error) if str(path) in error.message else f"{path}: {error}"
        return UnusableFile(str(path), None, None, error.code, error.message, report)
    file, line, column, _ = error.position or Position(str(path), 1, 1, 0)
    report = str(error) if error.position else f"{path}:1:1: {error}"
    return UnusableFile(file, line, column, error.reason, error.message, report)


class Suite:
    """`namespace` is that of a component, whose docstrings may use its names bare. Raises LispError."""

    def __init__(self, workspace: Workspace, path: Path) -> None:
        self.workspace = workspace
        self.path = path
        self.text = workspace.text(path)
        self.namespace = None if is_test(path) else namespace_of(self.text)
        self.groups: list[Group] = (read_docstrings if self.namespace else read_test_file)(
            self.text, str(path)
        )

    def components(self) -> list[Component]:
        named = called("\n".join(step.text for group in self.groups for step in group.steps))
        return self.workspace.components(self.path, named, self.workspace.subject(self.path))

    def is_private(self, group: Group) -> bool:
        """Whether these are the examples of a private function, which a replacement need not have."""
        definition = rf"\(defn-\s+{re.escape(group.name or '')}\s"
        return group.name is not None and re.search(definition, self.text) is not None

    def code(self, group: Group) -> list[tuple[ExampleForm, str]]:
        """Each step with the source to evaluate: it stands in its own place, after the file's aliases."""
        header = ""
        lines = 0
        code = []
        for step in group.steps:
            if step.head in ("ns", "require") and step.expected is None:
                header = header + "\n" * max(step.line - 1 - lines, 0) + step.text
                lines = header.count("\n")
                code.append((step, header))
            else:
                code.append((step, header + step._replace(line=max(step.line - lines, 1)).placed))
        return code
