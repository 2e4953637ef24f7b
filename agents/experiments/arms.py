"""An arm, and what it comes to once it is applied to a project or an agent."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...analysis.running.recorded import RecordedRun
from ...analysis.store.files import StrPath
from ...kernel import Kernel
from ...kernel.environment import Environment
from ..models import AgentModel
from .cases import Case
from .ergonomics import TallyingObserver
from .identity import digest_of, name_of_object
from .records import PlannedArm

_LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Arm:
    """What one arm changes. A prelude replaces the component with its namespace, or is added.

    For an agent, `model` and `options` are as `Agent` takes them. For a project, `model` is an alias that
    its host file installs, or what `Kernel(models=)` takes. Its `options` are limits by name, options of the
    agent's loop such as `max_turns`, and `input.KEY` for a key of every input.
    """

    preludes: Sequence[StrPath] = ()
    model: "AgentModel | None" = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.preludes, str | os.PathLike):
            raise TypeError("preludes is a list of files. Put [ ] around the one that is given.")

    @property
    def changes(self) -> list[str]:
        changes = [Path(path).name for path in self.preludes]
        if self.model is not None:
            changes.append(f"model:{_shown(self.model)}")
        return changes + [f"{name}:{_shown(value)}" for name, value in self.options.items()]

    def anchored(self) -> "Arm":
        """With paths that a worker in another directory can follow."""
        return replace(self, preludes=[os.path.abspath(path) for path in self.preludes])


class BuiltArm:
    """An arm, compiled, which its trials share. `settings` is all that its Kernel does not show of it."""

    def __init__(self, kernel: Kernel, settings: Any) -> None:
        self._kernel = copy.copy(kernel)
        observer = TallyingObserver()
        self._kernel.missions = {name: each.observed_by(observer) for name, each in kernel.missions.items()}
        exports = [export for each in kernel.missions.values() for export in each.bundle.exports.values()]
        self.functions = {export.ref: export for export in exports if export.kind == "function"}
        self.digest = digest_of([_identity(kernel), settings])

    def planned(self, name: str, arm: Arm) -> PlannedArm:
        offered = [ref for ref, export in self.functions.items() if export.visibility == "prompt"]
        return PlannedArm(name, arm.changes, self.digest, sorted(offered), self._kernel.private)

    def kernel(self) -> Kernel:
        """A copy, for one run."""
        return copy.copy(self._kernel)

    def input_of(self, case: Case) -> Mapping[str, Any]:
        """Raises KernelError for a case that no run could take."""
        raise NotImplementedError

    def output_of(self, run: RecordedRun) -> Any:
        return run.value


class ExperimentSubject:
    """What the arms change. It is pickled with each trial, so it holds nothing that is compiled."""

    root: Path
    keeps_records = True

    def build(self, arm: Arm) -> BuiltArm:
        raise NotImplementedError


def _identity(kernel: Kernel) -> list[Any]:
    environments = [_environment_identity(each) for each in (kernel.workflow, *kernel.missions.values())]
    providers = [
        [each.selection, each.installation.source, each.installation.revision, each.installation.settings]
        for each in kernel.providers
    ]
    contract = kernel.application.result_contract
    return [kernel.application.entry, environments, providers, kernel.limits, contract and contract.document]


def _environment_identity(environment: Environment) -> list[Any]:
    tools = [capability.describe() for _, capability in sorted(environment.capabilities.items())]
    return [environment.mission, environment.prelude, tools]


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple) and value:
        return f"[{len(value)} items]"
    text = value if isinstance(value, str) else json.dumps(value, default=name_of_object).strip('"')
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1] + "…"
