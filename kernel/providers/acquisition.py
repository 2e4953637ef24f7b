"""From selections to open providers: first the inert checks, then acquisition in dependency order."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from hashlib import sha256
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from ptclisp.codec import encode
from ptclisp.hints import one_of

from ..capability import Capability
from ..errors import KernelError, Subject
from ..execution.threads import Workers
from ..limits import exceeded
from ..problems import Problems
from ..redaction import Redactor
from . import Installation, Provider, ProviderFactory, Request, Selection

T = TypeVar("T")


class Declared(NamedTuple):
    """A selection that its installation and factory have accepted."""

    selection: Selection
    installation: Installation
    factory: ProviderFactory
    occurrence: tuple[str, int]

    def subject(self, operation: str) -> Subject:
        return Subject(self.selection.name, operation, self.occurrence)

    @property
    def data_class(self) -> str:
        return self.factory.data_class or self.installation.data_class

    @property
    def accepts_data(self) -> list[str]:
        return sorted({*self.installation.accepts_data, *self.factory.accepts_data, self.data_class})

    def read_credentials(self) -> dict[str, str]:
        names = self.factory.credential_names(self.installation.settings)
        with _about(self.subject("credentials")):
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
    limits: Mapping[str, int],
) -> list[Declared]:
    """Check every selection without opening anything. Dependencies come first in the result."""
    declared: list[Declared] = []
    allowed = limits["selection_validation_timeout_ms"]
    deadline = monotonic() + allowed / 1000
    counts = Counter[str]()
    problems = Problems()
    for selection in selections:
        occurrence = selection.environment, counts[selection.environment]
        counts[selection.environment] += 1
        with problems.noting():
            declared.append(_declare_one(selection, occurrence, installations, factories, allowed, deadline))
    problems.raise_any()
    defaults = [item for item in declared if item.selection.config.get("default")]
    if len(defaults) > 1:
        names = " and ".join(item.selection.name for item in defaults)
        message = f'The models {names} each have "default": true. Keep it on one.'
        problems.add(_refused("selection_invalid", message, defaults[1].subject("selection")))
    for item in declared:
        if sources := item.factory.depends_on:
            found = sum(other.installation.source in sources for other in declared)
            if found != 1:
                needs = f"exactly one provider whose source is {' or '.join(sources)}"
                message = f"{item.selection.name} needs {needs}; {found} are selected."
                problems.add(_refused("dependency_invalid", message, item.subject("declaration")))
    if private_input or any(item.data_class != "normal" for item in declared):
        for item in declared:
            if "private_inspection" not in item.accepts_data:
                message = (
                    f"This run holds private data, which the provider {item.selection.name} does not accept. "
                    'If it may see such data, add "private_inspection" to its installation\'s accepts_data.'
                )
                problems.add(_refused("data_policy_denied", message, item.subject("selection")))
    problems.raise_any()
    return sorted(declared, key=lambda item: bool(item.factory.depends_on))


def _declare_one(
    selection: Selection,
    occurrence: tuple[str, int],
    installations: Mapping[str, Installation],
    factories: Mapping[str, ProviderFactory],
    allowed_ms: int,
    deadline: float,
) -> Declared:
    name = selection.name
    side = selection.environment
    subject = Subject(name, "declaration", occurrence)
    installation = installations.get(name)
    if installation is None:
        hint = one_of(name, installations, "Installed")
        raise _refused("provider_unknown", f"The host installs no provider named {name}.{hint}", subject)
    factory = installation.factory or factories.get(installation.source)
    if factory is None:
        hint = one_of(installation.source, factories, "The sources")
        message = f"{name} has the unknown source {installation.source}.{hint}"
        raise _refused("provider_unknown", message, subject)
    subject = Subject(name, "selection", occurrence)
    if side != factory.environment:
        message = f"{name} cannot serve a {side}. Move it to providers.{factory.environment}."
        raise _refused("placement_denied", message, subject)
    message = (
        f"The check of {name}'s selection did not end within {allowed_ms:,} ms. See that its files can "
        "be read, or raise the host's limits.selection_validation_timeout_ms."
    )
    late = KernelError("selection_validation_timeout", message)
    with _about(subject):
        config = _in_time(partial(factory.check, installation, selection), deadline, late)
    return Declared(selection._replace(config=config), installation, factory, occurrence)


def needed_for(names: Sequence[str], declared: Sequence[Declared]) -> list[Declared]:
    """One mission's providers and those that they depend on."""
    direct = [
        item for item in declared if item.selection.environment == "mission" and item.selection.name in names
    ]
    sources = {source for item in direct for source in item.factory.depends_on}
    return [item for item in declared if item in direct or item.installation.source in sources]


def spares_for(missing: Collection[str], opened: Opened) -> list[Capability]:
    """The spares that a mission's code lacks. A provider outranks one that it builds on."""
    offers = [
        (item, [spare for spare in provider.spares if spare.name in missing]) for item, provider in opened
    ]
    offers = [(item, spares) for item, spares in offers if spares]
    built_on = {source for item, _ in offers for source in item.factory.depends_on}
    offers = [(item, spares) for item, spares in offers if item.installation.source not in built_on]
    servers: dict[str, str] = {}
    for item, spares in offers:
        for spare in spares:
            if spare.name in servers:
                message = (
                    f"Both {servers[spare.name]} and {item.selection.name} could serve tool/{spare.name} in "
                    "one mission. Give each a mission of its own."
                )
                raise _refused("selection_invalid", message, item.subject("selection"))
            servers[spare.name] = item.selection.name
    return [spare for _, spares in offers for spare in spares]


def preflight(declared: Sequence[Declared], limits: Mapping[str, int]) -> None:
    """The local checks, which share one allowance of time."""
    allowed = limits["local_preflight_timeout_ms"]
    deadline = monotonic() + allowed / 1000
    for item in declared:
        if type(item.factory).preflight is ProviderFactory.preflight:
            continue
        message = (
            f"The local check of {item.selection.name} did not end within {allowed:,} ms. See that "
            "its paths and PATH can be read, or raise the host's limits.local_preflight_timeout_ms."
        )
        late = KernelError("local_check_timeout", message)
        with _about(item.subject("local")):
            _in_time(partial(item.factory.preflight, item.installation, item.selection), deadline, late)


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
        with guarded(request, item.subject("acquisition")):
            opened.append((item, cleanup.enter_context(item.factory.open(request))))
            if monotonic() > deadline:
                name = item.selection.name
                message = f"The provider {name} took too long to open: {exceeded('run_duration_ms', limits)}"
                raise KernelError("provider_acquisition_timeout", message)
    return opened, redact


@contextmanager
def guarded(request: Request, subject: Subject) -> Iterator[None]:
    """Around a factory's code: whatever it raises becomes a refusal that holds no secret."""
    try:
        yield
    except KernelError as error:
        error.message = request.redact(error.message)
        error.args = (error.message,)
        error.subject = subject
        error.provider_activity = True
        raise error from None
    except Exception as error:  # its text may name an endpoint or a credential
        message = f"The provider {request.selection.name} could not be opened ({type(error).__name__})."
        refusal = KernelError("provider_unavailable", message)
        refusal.subject = subject
        refusal.provider_activity = True
        raise refusal from None if request.credentials else error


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
            "authorization_mode": item.factory.authorization_mode(installation.settings),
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


def _in_time(check: Callable[[], T], deadline: float, late: KernelError) -> T:
    """Run a check on a thread that is abandoned if it hangs, as a look at a dead mount does."""
    reply: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

    def attempt() -> tuple[T | None, BaseException | None]:
        try:
            return check(), None
        except BaseException as error:
            return None, error

    with closing(Workers()) as workers:
        workers.start(attempt, reply)
        try:
            value, error = reply.get(timeout=max(0, deadline - monotonic()))
        except Empty:
            raise late from None
    if error:
        raise error
    return value


@contextmanager
def _about(subject: Subject) -> Iterator[None]:
    try:
        yield
    except KernelError as error:
        error.subject = subject
        raise


def _refused(code: str, message: str, subject: Subject) -> KernelError:
    error = KernelError(code, message)
    error.subject = subject
    return error
