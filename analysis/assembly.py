"""From a project's files and a caller's changes to a Kernel that is compiled and has opened nothing."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..kernel import Kernel, KernelError, Project, load_input, load_manifest, load_override, load_prelude
from .providers import FACTORIES
from .writing.destinations import StrPath

Input = Mapping[str, Any] | StrPath


def load_kernel(
    project: Project,
    *,
    input: Input | None = None,
    private_input: Input | None = None,
    tags: Mapping[str, str] | None = None,
    preludes: Sequence[StrPath] = (),
    override: StrPath | None = None,
    mission: str | None = None,
    **host: Any,
) -> Kernel:
    """An input is data or a JSON file. `mission` aims the preludes; `host` goes to `Kernel` as it is."""
    if input is not None and private_input is not None:
        raise KernelError("arguments", "conflicting_arguments", "give --input or --private-input, not both.")
    if project.host is not None:
        message = f'{project.path} names a host file, which ptc cannot read. Remove its "host" block.'
        raise KernelError("host", "host_unavailable", message)
    application = load_manifest(project.application).with_tags(tags or {})
    private = private_input is not None
    if (given := private_input if private else input) is not None:
        application = application._replace(input=_read_input(given, project, private))
    if override is not None:
        application = load_override(override, application)
    for path in preludes:
        application = load_prelude(path, application, mission)
    host["factories"] = {**FACTORIES, **host.get("factories", {})}
    return Kernel(application, private_input=private, **host)


def _read_input(input: Input, project: Project, private: bool) -> Mapping[str, Any]:
    if isinstance(input, Mapping):
        return input
    beside = project.application.parent / input
    return load_input(beside if os.path.exists(beside) else input, private)
