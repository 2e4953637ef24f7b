"""The arms of an experiment on a project."""

import os
from collections.abc import Mapping
from typing import Any

from ptclisp.hints import did_you_mean, one_of

from ...analysis.locations import Home
from ...analysis.running.assembly import load_application, load_installed
from ...analysis.running.providers import FACTORIES
from ...analysis.store.files import StrPath
from ...kernel import Application, Kernel, KernelError, load_project
from ...kernel.limits import CATALOG
from ...kernel.providers import Installation, Selection
from ...kernel.providers.llm.host import install_models
from .arms import Arm, BuiltArm, ExperimentSubject
from .cases import Case

# The key of the input under which `agent.main` takes the loop's options.
_LOOP = "agent"
_INPUT = "input."
_CHECK = "agent.core/check-options"


class ProjectSubject(ExperimentSubject):
    def __init__(self, path: StrPath, host_config: StrPath | None, env_file: StrPath | None) -> None:
        self._project = load_project(os.path.abspath(path))
        self._host_config = host_config and os.path.abspath(host_config)
        self._env_file = env_file and os.path.abspath(env_file)
        artifacts = self._project.artifacts
        self.root = Home(self._project, artifacts).root
        self.keeps_records = artifacts is None or artifacts.inspection

    def build(self, arm: Arm) -> BuiltArm:
        host = load_installed(self._project, self._host_config, self._env_file)
        installations = dict(host.installations)
        application = load_application(self._project, preludes=arm.preludes)
        if arm.model is not None:
            application = _with_model(application, arm.model, installations)
        limits = {name: value for name, value in arm.options.items() if name in CATALOG}
        application = application._replace(limits={**application.limits, **limits})
        kernel = Kernel(application, installations=installations, ceilings=host.ceilings, factories=FACTORIES)
        return _ProjectArm(kernel, arm)


class _ProjectArm(BuiltArm):
    def __init__(self, kernel: Kernel, arm: Arm) -> None:
        application = kernel.application
        self._manifest_loop = application.input.get(_LOOP)
        self._input: dict[str, Any] = {}
        self._loop: dict[str, Any] = {}
        for name, value in arm.options.items():
            if name.startswith(_INPUT):
                self._input[name.removeprefix(_INPUT)] = value
            elif name not in CATALOG:
                _require_loop(application, name)
                self._loop[name] = value
        if self._loop:
            earlier = self._manifest_loop if isinstance(self._manifest_loop, Mapping) else {}
            _check_loop_options(kernel, {**earlier, **self._loop})
        data = {name: mission.data for name, mission in application.missions.items()}
        super().__init__(kernel, [arm.model, self._input, self._loop, self._manifest_loop, data])

    def input_of(self, case: Case) -> Mapping[str, Any]:
        """It replaces the manifest's input, but for the loop's options, which are no part of a case."""
        input: dict[str, Any] = {"task": case.input} if isinstance(case.input, str) else dict(case.input)
        input |= self._input
        if self._manifest_loop is not None:
            input.setdefault(_LOOP, self._manifest_loop)
        if self._loop:
            options = input.get(_LOOP) or {}
            if not isinstance(options, Mapping):
                raise KernelError("input_invalid", f"Its {_LOOP} must be an object of the loop's options.")
            input[_LOOP] = {**options, **self._loop}
        self._kernel.check_input(input)
        return input


def _require_loop(application: Application, option: str) -> None:
    """Or the arm would be the baseline under another name."""
    if "agent.core" not in application.resolved():
        message = (
            f"{option} is no limit, and the workflow has no agent to take it as an option."
            f"{did_you_mean(option, CATALOG)} For a key of the input, write {_INPUT}{option}."
        )
        raise KernelError("invalid_arguments", message)


def _check_loop_options(kernel: Kernel, options: Mapping[str, Any]) -> None:
    """The loop itself says what it takes. No provider is opened, so nothing can be spent."""
    if _CHECK not in kernel.workflow.bundle.exports:  # a fork of the loop need not have it
        return
    unpaid = kernel.with_stand_ins({}, live=None, private=False)
    unpaid.application = kernel.application._replace(input_contract=None)
    with unpaid.session(data={"options": options}) as session:
        session.evaluate(f"({_CHECK} data/options)")
        if fault := session.fault:
            raise KernelError("invalid_arguments", fault.details.get("message", fault.message))


def _with_model(application: Application, model: Any, installations: dict[str, Installation]) -> Application:
    """The model stands in for the default one, under its alias, since the workflow may name that."""
    models = [each for each in application.providers if each.environment == "workflow"]
    defaults = [each for each in models if len(models) == 1 or each.config.get("default")]
    if models and not defaults:
        message = 'the project selects several models. Mark the one to replace with "default": true.'
        raise KernelError("selection_invalid", message)
    alias = defaults[0].name if defaults else "model"
    if isinstance(model, str) and model in installations:
        installations[alias] = installations[model]
    elif isinstance(model, str) and ":" not in model:
        hint = one_of(model, installations, "Installed")
        raise KernelError("provider_unknown", f"the host installs no model named {model}.{hint}")
    else:
        installations |= install_models({alias: model})
    if defaults:
        return application
    return application._replace(providers=[*application.providers, Selection(alias, "workflow")])
