"""The Kernel: an application joined to the host's authority, compiled once and run many times."""

import copy
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from ptclisp.convert import to_json
from ptclisp.engine import (
    Bundle,
    CallObserver,
    Component,
    Form,
    Program,
    State,
    compile_bundle,
    from_python,
    read,
    share,
)
from ptclisp.errors import LispError
from ptclisp.hints import one_of

from .. import preludes
from .application import CALL_CONVENTIONS, Application
from .capability import Capability
from .crossing import RestoredInput
from .environment import Environment
from .errors import ENTRY_NAME, KernelError
from .execution import agent_routes  # noqa: F401  (importing it registers its routes)
from .execution.answers import Journal
from .execution.caller import cancellable, following_caller
from .execution.routes import ROUTES
from .execution.run import Run
from .execution.session import KernelSession
from .execution.workflow import RunResult, run_workflow
from .limits import CATALOG, exceeded, resolve_limits
from .problems import Problems
from .providers import Installation, ProviderFactory, Selection
from .providers.acquisition import (
    Declared,
    Opened,
    acquire,
    connector_snapshot,
    declare,
    needed_for,
    spares_for,
)
from .recording.interrupts import interruptible
from .recording.sinks import Sink
from .recording.vocabulary import NAME, safe_labels, safe_user_labels
from .schemas import pointer

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Grant = Capability | Callable[..., Any] | Iterable[Capability]
Grants = Iterable[Grant] | Mapping[str, Callable[..., Any]]

_BUNDLE_CODES = {
    "parse_error": "syntax_invalid",
    "unbound_var": "undefined_variable",
    "dependency_cycle": "bundle_invalid",
    "source_exceeded": "bundle_limit_exceeded",
}


class Kernel:
    """Building one checks and compiles everything, and opens nothing. Threads may share it.

    `capabilities` are granted to the workflow, and `mission_capabilities` to each mission by name: a list
    of `Capability` objects or plain functions, or a dict of functions by name. `ceilings` are the most
    that the application's limits may ask for. `private_input` marks the input as private data, which
    forces the private event policy and which every selected provider must accept. `models` installs and
    selects the host's own models by alias, each a selector such as "anthropic:claude-haiku-4-5", a Pydantic
    AI model, a function of the request or a list of scripted replies.
    """

    def __init__(
        self,
        application: Application,
        *,
        capabilities: Grants = (),
        mission_capabilities: Mapping[str, Grants] = {},
        events: Sink | None = None,
        inspection: Sink | None = None,
        ceilings: Mapping[str, int] | None = None,
        installations: Mapping[str, Installation] = {},
        factories: Mapping[str, ProviderFactory] = {},
        private_input: bool = False,
        models: Mapping[str, Any] = {},
    ) -> None:
        self.application = application
        # Given each run before it starts, so that another thread can cancel it.
        self.on_new_run: Callable[[Run], object] | None = None
        self.events = events
        self.inspection = inspection
        problems = Problems()
        self.limits = resolve_limits({}, ceilings)
        with problems.noting():
            self.limits = resolve_limits(application.limits, ceilings)
        self.private_input = private_input
        self.ceilings = dict(ceilings or {})
        self._labels = safe_labels(application.labels)
        if application.policy not in ("normal", "private"):
            raise KernelError("schema_violation", 'The event policy is "normal" or "private".')
        selections = list(application.providers)
        if models:
            from .providers.llm.host import install_models

            installations = {**installations, **install_models(models)}
            selected = {selection.name for selection in selections}
            selections += [Selection(alias, "workflow") for alias in models if alias not in selected]
        self.providers: list[Declared] = []
        with problems.noting():
            self.providers = declare(selections, installations, factories, private_input, self.limits)
        private_data = private_input or any(item.data_class != "normal" for item in self.providers)
        self.private = private_data or application.policy == "private"
        for name in mission_capabilities:
            application.mission(name)
        # A provider that was refused may be the one that grants what the code lacks.
        can_check_tools = len(self.providers) == len(selections)
        with problems.noting():
            self.workflow = self._environment(None, capabilities)
            if can_check_tools:
                self._check_tools(self.workflow, problems)
            self._entry = None if application.entry is None else self._compile_entry(application.entry)
        self.missions: dict[str, Environment] = {}
        for name in sorted(application.missions):
            with problems.noting():
                self.missions[name] = self._environment(name, mission_capabilities.get(name, ()))
                if can_check_tools:
                    self._check_tools(self.missions[name], problems)
        problems.raise_any()

    def check_input(self, input: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The input that a run would get, once it has passed the input contract."""
        value = _plain(share, self.application.input if input is None else input, "The input")
        contract = self.application.input_contract
        if contract and (faults := contract.faults(_plain(to_json, value, "The input"))):
            place = pointer(faults[0].declared_path)
            problems = f"See {place or 'its root'}." if self.private else " ".join(map(str, faults))
            message = f"The input does not satisfy the input contract. {problems}"
            raise KernelError("input_contract_failed", message, place)
        return value

    def run(
        self,
        input: Mapping[str, Any] | None = None,
        *,
        events: Sink | None = None,
        inspection: Sink | None = None,
        run_id: str | None = None,
        trace_id: str | None = None,
        loop: "AbstractEventLoop | None" = None,
        journal: Journal | None = None,
        labels: Mapping[str, str] = {},
    ) -> RunResult:
        """Run the entry. A failure is in the result; KernelError means that the run never started.

        Async capabilities run on `loop` if one is given, which must be running on another thread.
        A `journal` comes from `ptclisp.analysis`, whose `record_run` and `resume_run` call this.
        `labels` are your own text by name, of which the trace gets only fingerprints.
        """
        if self._entry is None:
            raise KernelError("entry_invalid", "The application has no entry, so it cannot be run.")
        data = {"input": self.check_input(input)}
        user_labels = safe_user_labels(labels)
        if run_id is None and trace_id is None:  # readers need the two paired one to one, so they never mix
            run_id = self.application.run_id
            trace_id = self.application.trace_id
        run = self._new_run(events, inspection, run_id, trace_id, journal)
        with following_caller(run, loop):
            facts = self._assemble(run, self.providers)
            if user_labels:
                facts["user_labels"] = user_labels
            run.start({**facts, **run.journal.start(run, data["input"])})
            return run_workflow(run, self._entry, data)

    async def run_async(
        self,
        input: Mapping[str, Any] | None = None,
        *,
        events: Sink | None = None,
        inspection: Sink | None = None,
        run_id: str | None = None,
        trace_id: str | None = None,
    ) -> RunResult:
        """As `run`, with async capabilities on this loop.

        Once the task is cancelled no further call starts, and the trace is closed before it ends.
        """
        return await cancellable(
            self.run, input, events=events, inspection=inspection, run_id=run_id, trace_id=trace_id
        )

    def session(
        self,
        mission: str | None = None,
        *,
        events: Sink | None = None,
        inspection: Sink | None = None,
        run_id: str | None = None,
        profile: Mapping[str, str] | None = None,
        state: State | None = None,
        data: Mapping[str, Any] = {},
        journal: Journal | None = None,
        labels: Mapping[str, str] = {},
    ) -> KernelSession:
        """Hold a mission open, or else the workflow's environment. A mission opens only its own providers.

        `profile` is the `id` and `digest` that the trace names, `state` is where an earlier session left
        off, and `data` adds to the environment's. `labels` are as in `run`.
        """
        data = _plain(from_python, data, "The session's data")
        user_labels = safe_user_labels(labels)
        run = self._new_run(events, inspection, run_id, None, journal)
        providers = self.providers
        if mission is None:
            run.workflow = run.workflow.widened(data={"input": self.check_input(), **data})
        else:
            providers = needed_for(self.application.mission(mission).providers, providers)
            run.workflow = Environment(None, compile_bundle([]), {}, (), ROUTES, self.limits)
            run.missions = {mission: self.missions[mission].widened(data=data)}
        facts = self._assemble(run, providers)
        if user_labels:
            facts["user_labels"] = user_labels
        facts |= run.journal.start(run, data)
        run.start(facts | {"session_profile": dict(profile)} if profile else facts)
        if state is not None:
            run.commit(mission, state, state.sizes())
        return KernelSession(run, run.workflow if mission is None else run.missions[mission], bool(profile))

    def with_stand_ins(
        self, stand_ins: Mapping[str | None, Sequence[Capability]], live: str | None, private: bool
    ) -> "Kernel":
        """A Kernel for a replay, which opens only the providers of `live`: "workflow", "mission" or neither.

        `stand_ins` are by mission. They take the place of what the other providers would have granted.
        """
        kernel = copy.copy(self)
        kernel.private = self.private or private
        kernel.providers = [item for item in self.providers if item.selection.environment == live]

        def filled(environment: Environment) -> Environment:
            offered = () if environment.kind == live else stand_ins.get(environment.mission, ())
            return environment.widened(each for each in offered if each.name not in environment.capabilities)

        kernel.workflow = filled(self.workflow)
        kernel.missions = {name: filled(mission) for name, mission in self.missions.items()}
        return kernel

    def observed_by(self, observer: CallObserver) -> "Kernel":
        """A Kernel that tells `observer` of each call of a component's function, and records the same."""
        kernel = copy.copy(self)
        kernel.workflow = self.workflow.observed_by(observer)
        kernel.missions = {name: mission.observed_by(observer) for name, mission in self.missions.items()}
        if self.application.entry is not None:
            kernel._entry = kernel._compile_entry(self.application.entry)
        return kernel

    def granted(self, environment: Environment, opened: Opened) -> Environment:
        """The environment with its open providers' capabilities. Refuses one whose code needs more."""
        mine = [(item, provider) for item, provider in opened if self._serves(item, environment.mission)]
        try:
            widened = environment.widened(c for _, provider in mine for c in provider.capabilities)
            if spares := spares_for(widened.missing_tools(), mine):
                widened = widened.widened(spares)
            widened.require_tools(self._withheld(environment.mission))
        except KernelError as error:
            error.provider_activity = bool(opened)
            raise
        return widened

    def _new_run(
        self,
        events: Sink | None,
        inspection: Sink | None,
        run_id: str | None,
        trace_id: str | None,
        journal: Journal | None,
    ) -> Run:
        events = self.events if events is None else events
        inspection = self.inspection if inspection is None else inspection
        run = Run(self.limits, self.private, events, inspection, run_id, trace_id)
        run.journal = journal or run.journal
        run.workflow = self.workflow
        run.missions = self.missions
        run.result_contract = self.application.result_contract
        if self.on_new_run:
            self.on_new_run(run)
        return run

    def _assemble(self, run: Run, providers: Sequence[Declared]) -> dict[str, Any]:
        """Open the providers and grant their capabilities. Returns the facts of `run-started`."""
        snapshots = []
        if providers:
            with ExitStack() as cleanup:
                with interruptible():
                    opened, run.redact = acquire(providers, self._provider_limits(), run.deadline, cleanup)
                run.workflow = self.granted(run.workflow, opened)
                run.missions = {name: self.granted(mission, opened) for name, mission in run.missions.items()}
                snapshots = sorted(
                    (connector_snapshot(*pair) for pair in opened), key=lambda s: s["provider"]
                )
                run.cleanup = cleanup.pop_all().close
        facts = {
            "labels": self._labels,
            "workflow_prelude": run.workflow.prelude,
            "missions": {name: mission.projection for name, mission in run.missions.items()},
            "connector_snapshots": snapshots,
        }
        key = "installation_config_digest"
        if digests := {snapshot["provider"]: snapshot[key] for snapshot in snapshots if key in snapshot}:
            facts["installation_config_digests"] = digests
        if self.application.overrides:
            facts["component_overrides"] = list(self.application.overrides)
        return facts

    def _provider_limits(self) -> dict[str, int]:
        """Unless the application caps a reply, a model may pass the default cap, up to the ceiling."""
        name = "llm_request_output_tokens"
        if name in self.application.limits:
            return self.limits
        return {**self.limits, name: self.ceilings.get(name, CATALOG[name].ceiling)}

    def _serves(self, provider: Declared, mission: str | None) -> bool:
        name, environment, _ = provider.selection
        if mission is None:
            return environment == "workflow"
        return environment == "mission" and name in self.application.missions[mission].providers

    def _withheld(self, mission: str | None) -> list[str]:
        others = (item.selection for item in self.providers if mission and not self._serves(item, mission))
        return [selection.name for selection in others if selection.environment == "mission"]

    def _environment(self, mission: str | None, grants: Grants) -> Environment:
        data = {}
        if mission is not None:
            if not re.fullmatch(NAME, mission):
                message = f"The mission name {mission!r} must match {NAME}"
                raise KernelError("schema_violation", message)
            data = _plain(from_python, self.application.missions[mission].data, f"The data of {mission}")
        components = list(self.application.resolved(mission).values())
        try:
            bundle = compile_bundle(components)
        except LispError as error:
            raise _uncompiled(error, components) from error
        if isinstance(grants, Mapping):
            capabilities = [Capability.of(function, str(name)) for name, function in grants.items()]
        else:
            capabilities = [capability for grant in grants for capability in _capabilities_of(grant)]
        gives_values = mission is not None and self._gives_values(mission, bundle)
        return Environment(mission, bundle, data, capabilities, ROUTES, self.limits, gives_values)

    def _check_tools(self, environment: Environment, problems: Problems) -> None:
        """Where a provider serves, its capabilities are known only once it is open."""
        if not any(self._serves(provider, environment.mission) for provider in self.providers):
            with problems.noting():
                environment.require_tools(self._withheld(environment.mission))

    def _gives_values(self, mission: str, bundle: Bundle) -> bool:
        calls = self.application.missions[mission].calls
        place = f"/missions/{mission}/calls"
        if calls not in CALL_CONVENTIONS:
            message = f'The calls of the mission {mission} are "envelopes" or "values", not {calls!r}.'
            raise KernelError("schema_violation", message, place)
        if calls == "envelopes":
            return False
        for export in bundle.exports.values():
            if export.component_id in preludes.names() and set(export.tools) - set(ROUTES):
                message = (
                    f"The library {export.component_id} reads envelopes, and the mission {mission} asks for "
                    'values. Remove its "calls", or give the library a mission of its own.'
                )
                raise KernelError("bundle_invalid", message, place)
        return True

    def _compile_entry(self, entry: str) -> Program:
        exports = self.workflow.bundle.exports
        functions = [ref for ref, export in exports.items() if export.kind == "function"]
        if entry not in functions:
            hint = one_of(entry, functions, "The public functions")
            message = f"The entry {entry} is not a public function of the workflow.{hint}"
            raise KernelError("entry_invalid", message, "/workflow/entry")
        arities = exports[entry].arities
        if arities and not any(count == 1 or (more and count == 0) for count, more in arities):
            message = f"The entry {entry} must take one argument, the input. Give it the parameters [input]."
            raise KernelError("entry_invalid", message, "/workflow/entry")
        source = f"({entry} data/input)"
        if len(source.encode()) > self.limits["entry_source_bytes"]:
            raise KernelError("bundle_limit_exceeded", exceeded("entry_source_bytes", self.limits))
        return Program(source, ENTRY_NAME, self.workflow.bundle)


def _capabilities_of(grant: Grant) -> Iterable[Capability]:
    """One grant may hold many, as an McpServer does."""
    if isinstance(grant, Capability):
        return [grant]
    if callable(grant):
        return [Capability.of(grant)]
    return [item if isinstance(item, Capability) else Capability.of(item) for item in grant]


def _uncompiled(error: LispError, components: Sequence[Component]) -> KernelError:
    refusal = KernelError(_BUNDLE_CODES.get(error.reason, "compile_failed"), str(error))
    refusal.position = position = error.position
    for component in components:
        if position and position.file == component.file:
            refusal.span = _span(component.source, position.offset)
    return refusal


def _span(source: str, offset: int) -> tuple[int, int]:
    """The bytes of the innermost brackets around `offset`. With none, or unreadable text, an empty range."""
    start = end = offset
    with suppress(LispError):
        forms = read(source)
        while forms := next((f for f in forms if isinstance(f, Form) and f.at <= offset < f.end), None):
            start = forms.at
            end = forms.end
    return len(source[:start].encode(errors="replace")), len(source[:end].encode(errors="replace"))


def _plain(convert: Callable[[Any], Any], data: Any, subject: str) -> dict[str, Any]:
    try:
        value = dict(data) if type(data) is RestoredInput else convert(data)
    except LispError as error:
        raise KernelError("input_invalid", f"{subject} is refused. {error.public_message}") from None
    if type(value) is not dict or not all(type(key) is str for key in value):
        raise KernelError("input_invalid", f"{subject} must be a map with string keys.")
    return value
