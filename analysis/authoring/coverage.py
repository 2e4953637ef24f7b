"""Which functions of the tested components some example ran."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.engine import Bundle, CallObserver, FunctionCall

from ...kernel import Kernel
from ...preludes import namespace_of
from ..text import safe


class DefinedFunction(NamedTuple):
    ref: str
    line: int


class FileCoverage(NamedTuple):
    path: Path
    functions: int
    never_ran: list[DefinedFunction]

    def as_json(self) -> dict[str, Any]:
        never_ran = [{"name": function.ref, "line": function.line} for function in self.never_ran]
        return {"file": safe(str(self.path)), "functions": self.functions, "never_ran": never_ran}


class Coverage:
    """Counts are by file, since two files may have one namespace."""

    def __init__(self) -> None:
        self._defined: dict[Path, list[DefinedFunction]] = {}
        self._ran: set[tuple[str, str]] = set()

    def include(self, path: Path, bundle: Bundle) -> None:
        """Report on this file, which is one of the bundle's components."""
        if any(os.path.samefile(path, included) for included in self._defined):
            return
        component = next(item for item in bundle.components if item.file == str(path))
        functions = []
        line = 1
        offset = 0
        for export in bundle.definitions.values():
            if export.component_id == component.id and export.kind == "function":
                start = component.source.find(export.source, offset)
                line += component.source.count("\n", offset, start)
                offset = start
                functions.append(DefinedFunction(export.ref, line))
        self._defined[path] = functions

    def observing(self, kernel: Kernel) -> Kernel:
        environments = (kernel.workflow, *kernel.missions.values())
        return kernel.observed_by(_Marker((each.bundle for each in environments), self._ran))

    def files(self) -> list[FileCoverage]:
        found = []
        for path, functions in self._defined.items():
            file = os.path.realpath(path)
            never_ran = [function for function in functions if (file, function.ref) not in self._ran]
            if functions:
                found.append(FileCoverage(path, len(functions), never_ran))
        return found


class _Marker(CallObserver):
    def __init__(self, bundles: Iterable[Bundle], ran: set[tuple[str, str]]) -> None:
        self._ran = ran
        self._files = {
            namespace_of(component.source): os.path.realpath(component.file or "")
            for bundle in bundles
            for component in bundle.components
        }

    def returned(self, call: FunctionCall, value: Any) -> None:
        self._mark(call)

    def raised(self, call: FunctionCall, error: Exception, is_misuse: bool) -> None:
        if not is_misuse:  # a call that was turned away ran none of the function
            self._mark(call)

    def _mark(self, call: FunctionCall) -> None:
        namespace, _, _ = call.ref.partition("/")
        self._ran.add((self._files[namespace], call.ref))
