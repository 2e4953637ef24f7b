"""From selections to open providers: first the inert checks, then acquisition in dependency order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from hashlib import sha256
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, NamedTuple

from ptclisp.codec import encode
from ptclisp.hints import one_of

from ..errors import KernelError
from ..execution.threads import Workers
from ..limits import exceeded
from ..redaction import Redactor
from . import Installation, Provider, ProviderFactory, Request, Selection


class Declared(NamedTuple):
    """A selection that its installation and factory have accepted."""

    selection: Selection
    installation: Installation
    factory: ProviderFactory

    @property
    def data_class(self) -> str:
        return self.factory.data_class or self.installation.data_class

    @property
    def accepts_data(self) -> list[str]:
        return sorted({*self.installation.accepts_data, *self.factory.accepts_data, self.data_class})

    def read_credentials(self) -> dict[str, str]:
        names = self.factory.credential_names(self.installation.settings)
        return {name: self.installation.credentials.read(name) for name in names}

    def dependencies(self, opened: "Opened") -> dict[str, Provider]:
        sources = self.factory.depends_on
        return {
            item.selection.name: provider for item, provider in opened if item.installation.source in sources
        }


Opened = list[tuple[Declared, Provider]]


def declare(
    selections: Iterable[Selection],
    installations: Mapping[str, Installation],
    factories: Mapping[str, ProviderFactory],
    private_input: bool,
) -> list[Declared]:
    """Check every selection without opening anything. Dependencies come first in the result."""
    declared = []
    for selection in selections:
        name = selection.name
        if (installation := installations.get(name)) is None:
            hint = one_of(name, installations, "Installed")
            raise _refused("provider_unknown", f"The host installs no provider named {name}.{hint}")
        if (factory := factories.get(installation.source)) is None:
            hint = one_of(installation.source, factories, "The sources")
            raise _refused("provider_unknown", f"{name} has the unknown source {installation.source}.{hint}")
        if selection.environment != factory.environment:
            message = (
                f"{name} cannot serve a {selection.environment}. Move it to providers.{factory.environment}."
            )
            raise _refused("placement_denied", message)
        config = factory.check(installation, selection)
        declared.append(Declared(selection._replace(config=config), installation, factory))
    defaults = [item.selection.name for item in declared if item.selection.config.get("default")]
    if len(defaults) > 1:
        message = f'The models {" and ".join(defaults)} each have "default": true. Keep it on one.'
        raise _refused("selection_invalid", message)
    for item in declared:
        if sources := item.factory.depends_on:
            found = sum(other.installation.source in sources for other in declared)
            if found != 1:
                needs = f"exactly one provider whose source is {' or '.join(sources)}"
                raise _refused(
                    "dependency_invalid", f"{item.selection.name} needs {needs}; {found} are selected."
                )
    if private_input or any(item.data_class != "normal" for item in declared):
        for item in declared:
            if "private_inspection" not in item.accepts_data:
                message = (
                    f"This run holds private data, which the provider {item.selection.name} does not accept. "
                    'If it may see such data, add "private_inspection" to its installation\'s accepts_data.'
                )
                raise _refused("data_policy_denied", message)
    return sorted(declared, key=lambda item: bool(item.factory.depends_on))


def needed_for(names: Sequence[str], declared: Sequence[Declared]) -> list[Declared]:
    """One mission's providers and those that they depend on."""
    direct = [
        item for item in declared if item.selection.environment == "mission" and item.selection.name in names
    ]
    sources = {source for item in direct for source in item.factory.depends_on}
    return [item for item in declared if item in direct or item.installation.source in sources]


def preflight(declared: Sequence[Declared], limits: Mapping[str, int]) -> None:
    """The local checks, on a thread that is abandoned if one hangs, as a look at a dead mount does."""
    allowed = limits["local_preflight_timeout_ms"]
    deadline, reply = monotonic() + allowed / 1000, SimpleQueue()

    def check(item: Declared) -> BaseException | None:
        try:
            return item.factory.preflight(item.installation, item.selection)
        except BaseException as error:
            return error

    with closing(Workers()) as workers:
        for item in declared:
            if type(item.factory).preflight is ProviderFactory.preflight:
                continue
            workers.start(partial(check, item), reply)
            try:
                error = reply.get(timeout=max(0, deadline - monotonic()))
            except Empty:
                message = (
                    f"The local check of {item.selection.name} did not end within {allowed:,} ms. See that "
                    "its paths and PATH can be read, or raise the host's limits.local_preflight_timeout_ms."
                )
                raise KernelError("local_preflight", "local_check_timeout", message) from None
            if error:
                raise error


def acquire(
    declared: Sequence[Declared], limits: Mapping[str, int], deadline: float, cleanup: ExitStack
) -> tuple[Opened, Redactor]:
    """Nothing opens until every local check has passed and every credential has been read."""
    preflight(declared, limits)
    credentials = [item.read_credentials() for item in declared]
    redact = Redactor(secret for secrets in credentials for secret in secrets.values())
    opened: Opened = []
    for item, secrets in zip(declared, credentials):
        needs = item.dependencies(opened)
        request = Request(item.installation, item.selection, limits, deadline, needs, secrets, redact)
        with guarded(request):
            opened.append((item, cleanup.enter_context(item.factory.open(request))))
        if monotonic() > deadline:
            name = item.selection.name
            message = f"The provider {name} took too long to open: {exceeded('run_duration_ms', limits)}"
            raise KernelError("provider_acquisition", "provider_acquisition_timeout", message)
    return opened, redact


@contextmanager
def guarded(request: Request) -> Iterator[None]:
    """Around a factory's code: whatever it raises becomes a refusal that holds no secret."""
    try:
        yield
    except KernelError as error:
        error.message = request.redact(error.message)
        error.args = (error.message,)
        raise error from None
    except Exception as error:  # its text may name an endpoint or a credential
        message = f"The provider {request.selection.name} could not be opened ({type(error).__name__})."
        cause = None if request.credentials else error
        raise KernelError("provider_acquisition", "provider_unavailable", message) from cause


def connector_snapshot(item: Declared, provider: Provider) -> dict[str, Any]:
    """The provider's public identity, as `run-started` holds it."""
    installation = item.installation
    acquisition = {"source": installation.source, **provider.acquisition}
    snapshot: dict[str, Any] = {
        "declaration": {
            "name": item.selection.name,
            "source": installation.source,
            "installation_revision": installation.revision,
            "data_class": item.data_class,
            "accepts_data": item.accepts_data,
            "authorization_mode": "none",
            "config": dict(item.selection.config),
        },
        "acquisition": acquisition,
        "acquisition_identity_hash": sha256(encode(acquisition)).hexdigest(),
    }
    if installation.config_digest:
        snapshot["installation_config_digest"] = installation.config_digest
    if "content_snapshot_hash" in acquisition:
        snapshot["content_snapshot_hash"] = acquisition["content_snapshot_hash"]
    return {
        **snapshot,
        "provider": item.selection.name,
        "snapshot_hash": sha256(encode(snapshot)).hexdigest(),
    }


def _refused(code: str, message: str) -> KernelError:
    return KernelError("provider_declaration", code, message)
