"""From a project's files and a caller's changes to a Kernel that is compiled and has opened nothing."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from ptclisp.engine import CallObserver
from ptclisp.hints import for_caller, one_of

from ...kernel import (
    Application,
    Kernel,
    KernelError,
    Project,
    load_input,
    load_manifest,
    load_override,
    load_prelude,
)
from ...kernel.core import Grants
from ...kernel.documents.host import Host, HostDraft, draft_host, load_host
from ...kernel.documents.manifest import draft_manifest
from ...kernel.documents.overrides import require_used
from ...kernel.documents.project import draft_project
from ...kernel.problems import Problems
from ...kernel.providers import Installation, ProviderFactory
from ..store.files import StrPath
from .providers import FACTORIES

Input = Mapping[str, Any] | StrPath


class HostKeywords(TypedDict, total=False):
    """What a caller may put in place of the project's host file, or add to it."""

    call_observer: CallObserver | None
    capabilities: Grants
    ceilings: Mapping[str, int] | None
    env_file: StrPath | None
    factories: Mapping[str, ProviderFactory]
    host_config: StrPath | None
    installations: Mapping[str, Installation]
    mission_capabilities: Mapping[str, Grants]
    models: Mapping[str, Any]


# What follows from leaving out the parts of a file that are at fault.
_EFFECTS = ("capability_requirement_missing", "dependency_invalid", "mission_undeclared")
_HOST_KEYWORDS = tuple(HostKeywords.__annotations__)


def check_host_keywords(host: Mapping[str, Any], replaying: bool) -> None:
    """Refuse a keyword of `run_project` that would do nothing."""
    for name in host:
        if name not in _HOST_KEYWORDS:
            hint = one_of(name, _HOST_KEYWORDS, "The host's keywords")
            raise TypeError(f"run_project() has no keyword {name}.{hint}")
    if replaying and host.get("ceilings"):
        message = "a replay runs under the ceilings that its run had. Drop ceilings=."
        raise KernelError("conflicting_arguments", message)


def load_kernel(
    project: Project,
    *,
    input: Input | None = None,
    private_input: Input | None = None,
    tags: Mapping[str, str] | None = None,
    preludes: Sequence[StrPath] = (),
    override: StrPath | None = None,
    mission: str | None = None,
    for_session: bool = False,
    host_config: StrPath | None = None,
    env_file: StrPath | None = None,
    call_observer: CallObserver | None = None,
    **host: Any,
) -> Kernel:
    """An input is data or a JSON file. `mission` aims the preludes.

    `host` goes to `Kernel`, and its installations and ceilings win over those of the host file.
    """
    factories = {**FACTORIES, **host.get("factories", {})}
    problems = Problems()
    draft = _draft_installed(project, host_config, env_file, factories, problems)
    host_is_sound = not problems
    application = Application()
    with problems.noting():
        application = draft_manifest(project.application, problems)
    application = _with_changes(
        application,
        project,
        problems,
        input=input,
        private_input=private_input,
        tags=tags,
        preludes=preludes,
        override=override,
        mission=mission,
        for_session=for_session,
    )
    host["factories"] = factories
    for key, values in draft.host._asdict().items():
        host[key] = {**values, **(host.get(key) or {})}
    if application.providers and not (host["installations"] or host_config or project.host):
        option = for_caller(python="host_config=", command="--host-config FILE")
        message = (
            f"{project.application} selects the provider {application.providers[0].name}, and no host file "
            f'installs it. Give {option}, or name one under "host" in the project file.'
        )
        problems.add(KernelError("provider_unknown", message))
        draft = HostDraft(Host(), None)
    if problems:
        # What is sound in each file is still checked against the rest, and the code compiled.
        effects = _EFFECTS if host_is_sound else (*_EFFECTS, "installed_limit_exceeded")
        with problems.noting(effects):
            Kernel(_without_faulty_providers(application, draft, host["installations"]), **host)
        problems.raise_any()
    kernel = Kernel(application, private_input=private_input is not None, **host)
    return kernel.observed_by(call_observer) if call_observer else kernel


def open_project(path: StrPath, host_config: StrPath | None = None) -> Project:
    """As `load_project`, but a refusal also lists what is wrong with the files that the project names."""
    problems = Problems()
    project = draft_project(path, problems)
    if problems:
        # The project's fault may be in where it says its files are.
        effects = [*_EFFECTS, "application_not_found"]
        if project.host is None and host_config is None:
            effects.append("provider_unknown")
        with problems.noting(effects):
            load_kernel(project, host_config=host_config)
    problems.raise_any()
    return project


def _draft_installed(
    project: Project,
    host_config: StrPath | None,
    env_file: StrPath | None,
    factories: Mapping[str, ProviderFactory],
    problems: Problems,
) -> HostDraft:
    host_config = project.host if host_config is None else host_config
    if host_config is None:
        return HostDraft(Host(), ())
    with problems.noting():
        return draft_host(
            host_config, factories, project.env_file if env_file is None else env_file, problems
        )
    return HostDraft(Host(), None)


def _without_faulty_providers(
    application: Application, draft: HostDraft, installed: Mapping[str, Installation]
) -> Application:
    def is_faulty(name: str) -> bool:
        return name not in installed and (draft.aliases is None or name in draft.aliases)

    return application._replace(
        providers=[each for each in application.providers if not is_faulty(each.name)]
    )


def load_application(project: Project, **changes: Any) -> Application:
    """The manifest with a caller's changes, which are keywords of `load_kernel`. No host file is read."""
    problems = Problems()
    application = _with_changes(load_manifest(project.application), project, problems, **changes)
    problems.raise_any()
    return application


def _with_changes(
    application: Application,
    project: Project,
    problems: Problems,
    *,
    input: Input | None = None,
    private_input: Input | None = None,
    tags: Mapping[str, str] | None = None,
    preludes: Sequence[StrPath] = (),
    override: StrPath | None = None,
    mission: str | None = None,
    for_session: bool = False,
) -> Application:
    """A change that is at fault is noted, and left out.

    A prelude that nothing uses is refused, except `for_session`, whose user may call it.
    """
    if input is not None and private_input is not None:
        options = for_caller(python="input= or private_input=", command="--input or --private-input")
        raise KernelError("conflicting_arguments", f"give {options}, not both.")
    # A file at fault may have lost the very component or mission that a change names.
    effects = ("override_invalid", *_EFFECTS) if problems else ()
    with problems.noting():
        application = application.with_tags(tags or {})
    private = private_input is not None
    if (given := private_input if private else input) is not None:
        with problems.noting():
            application = application._replace(input=_read_input(given, project, private))
    if override is not None:
        with problems.noting(effects):
            application = load_override(override, application)
    for path in preludes:
        with problems.noting(effects):
            application = load_prelude(path, application, mission)
    if not (for_session or problems):
        for path in preludes:
            with problems.noting():
                require_used(path, application)
    return application


def input_warnings(input: Input | None, project: Project) -> dict[str, str]:
    """By code. Says which file was read, where the input's name fits two."""
    if input is None or isinstance(input, Mapping) or not (beside := _beside(input, project)):
        return {}
    if not os.path.exists(input) or os.path.samefile(input, beside):
        return {}
    message = f"the input was read from {beside}. For the file in this directory, write ./{input}"
    return {"input_ambiguous": message}


def load_installed(
    project: Project | None,
    host_config: StrPath | None = None,
    env_file: StrPath | None = None,
    factories: Mapping[str, ProviderFactory] = FACTORIES,
) -> Host:
    """The project's host file and environment file, or those given in their place."""
    if project:
        host_config = project.host if host_config is None else host_config
        env_file = project.env_file if env_file is None else env_file
    return Host() if host_config is None else load_host(host_config, factories, env_file)


def installed_models(installations: Mapping[str, Installation]) -> list[dict[str, Any]]:
    """What may be said in public of each model. Models are the only providers that serve a workflow."""
    return [
        {
            "alias": alias,
            "source": installation.source,
            "installation_revision": installation.revision,
            "data_class": installation.data_class,
            "accepts_data": sorted(installation.accepts_data),
            **factory.describe(installation),
        }
        for alias, installation in sorted(installations.items())
        if (factory := FACTORIES[installation.source]).environment == "workflow"
    ]


def _read_input(input: Input, project: Project, private: bool) -> Mapping[str, Any]:
    if isinstance(input, Mapping):
        return input
    if beside := _beside(input, project):
        return load_input(beside, private)
    if os.fspath(input).lstrip().startswith("{") and not os.path.exists(input):
        message = (
            "the input is the name of a file, not JSON text. Save it, or pipe it in and give - as its name."
        )
        raise KernelError("reference_missing", message)
    return load_input(input, private, stream=True)


def _beside(name: StrPath, project: Project) -> Path | None:
    """A bare name is first looked for beside the manifest. One that says where it starts is not."""
    file = project.application.parent / name
    bare = name != "-" and not os.path.isabs(name) and not os.fspath(name).startswith(("./", "../"))
    return file if bare and os.path.exists(file) else None
