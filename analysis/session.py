"""Sessions that record themselves, and keep their definitions while their code or evidence is replaced."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ptclisp.engine import CallObserver, State
from ptclisp.hints import for_caller, one_of

from ..kernel import Application, Evaluation, Kernel, KernelError, KernelSession, Mission
from .running.sessions import StoredSession
from .running.stores import TraceStore
from .store.files import StrPath
from .store.publication.destinations import check_directory
from .store.publication.separation import require_separate
from .store.publication.sinks import TraceFile, trace_path

if TYPE_CHECKING:
    from ..kernel.environment import Environment
    from .profiles import Capture, Profile
    from .store.traces.capture import Progress


class RecordedSession:
    """One environment of the Kernel that `build` makes, held open.

    A bundle never changes within a run, so `reload` ends one recorded run and starts the next. They all
    go to the file `trace`, or each to its own `ID.jsonl` in `trace_directory`.
    """

    def __init__(
        self,
        build: Callable[[], Kernel],
        *,
        mission: str | None = None,
        data: Mapping[str, Any] = {},
        trace: StrPath | None = None,
        trace_directory: StrPath | None = None,
        prefix: str = "repl",
        identity: Mapping[str, str] | None = None,
    ) -> None:
        self._build = build
        self._mission = mission
        self._data = data
        self._directory = trace_directory if trace is None else None
        self._prefix = prefix
        self.identity = identity
        self.trace_paths: list[Path] = []
        self.reason: str | None = None
        self._observer: CallObserver | None = None
        kernel = build()
        self._shared = None if trace is None else TraceFile(trace, private=kernel.private)
        if self._shared:
            self.trace_paths.append(self._shared.path)
        try:
            self._start(kernel, None)
        except BaseException:
            if self._shared:
                self._shared.close()
            raise

    @property
    def id(self) -> str:
        return self.current.run_id

    @property
    def state(self) -> State:
        return self.current.state

    @property
    def environment(self) -> "Environment":
        return self.current.environment

    @property
    def limits(self) -> Mapping[str, int]:
        return self.kernel.limits

    @property
    def private(self) -> bool:
        """Whether its values may be private data."""
        return self.kernel.private

    @property
    def other_missions(self) -> list[str]:
        """The missions that a workflow session reaches only through `kernel/eval`."""
        return list(self.kernel.missions) if self._mission is None else []

    @property
    def counts(self) -> Mapping[str, Any]:
        """The files and runs that each resource gave."""
        return {}

    @property
    def notes(self) -> Sequence[str]:
        return ()

    def usage(self) -> dict[str, Any]:
        return self.current.usage()

    def evaluate(self, source: str, name: str = "<repl>") -> Evaluation:
        return self.current.evaluate(source, name)

    def restore(self, state: State) -> None:
        self.current.restore(state)

    def reload(self) -> None:
        """Read and compile the code again. If that fails, the session stays as it was."""
        self._restart(self._build())

    def observe(self, observer: CallObserver | None) -> None:
        """From now on, tell this observer of the components' calls. As `reload` does, it starts a new run."""
        self._observer = observer
        self._restart(self.kernel)

    def close(self, reason: str | None = None) -> None:
        """End the trace, as an error if there is a `reason`, and make it durable."""
        self.reason = reason
        try:
            self._stored.close(reason)
        finally:
            shared = self._shared
            self._shared = None
            if shared:
                shared.publish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(None if kind is None else "interrupted" if kind is KeyboardInterrupt else "aborted")

    def _start(self, kernel: Kernel, state: State | None) -> None:
        run_id = f"{self._prefix}-{os.urandom(8).hex()}"
        with ExitStack() as held:
            self._stored = StoredSession(
                kernel.observed_by(self._observer) if self._observer else kernel,
                TraceStore(self._directory),
                run_id,
                None,
                held,
                mission=self._mission,
                data=self._data,
                state=state,
                events=self._shared,
                profile=self.identity,
            )
        self.current: KernelSession = self._stored.session
        self.kernel = kernel
        if self._directory is not None:
            self.trace_paths.append(trace_path(self._directory, run_id, kernel.private))

    def _restart(self, kernel: Kernel) -> None:
        if kernel.private != self.kernel.private:
            message = "The application's event policy has changed. Start a new session."
            raise KernelError("schema_violation", message)
        ended = self._stored
        self._start(kernel, ended.state)
        ended.close()


class ProfileSession(RecordedSession):
    """A session under a profile. `preludes` change its code, and can do nothing to its grant.

    `outputs` are the caller's own destination directories, by role. Like the session's trace, they must
    stand apart from the resources.
    """

    def __init__(
        self,
        profile: "Profile",
        resources: Mapping[str, StrPath],
        *,
        runs: Sequence[str] | None = None,
        preludes: Sequence[StrPath] = (),
        data: Mapping[str, Any] = {},
        trace_directory: StrPath | None = None,
        outputs: Mapping[str, StrPath] = {},
        progress: "Progress | None" = None,
    ) -> None:
        from .profiles import CaptureRequest

        _check_request(profile, resources, runs)
        self.profile = profile
        self._preludes = preludes
        paths = {name: Path(resources[name]) for name in profile.resources if name in resources}
        self._request = CaptureRequest(paths, runs)
        with ExitStack() as undo:
            written = dict(outputs)
            if trace_directory is not None:
                check_directory(Path(trace_directory), "trace")
                written = {"session_trace": trace_directory, **outputs}
            elif not profile.operator:
                import tempfile

                trace_directory = tempfile.mkdtemp(prefix="ptc-session-")
                undo.callback(_remove_if_empty, trace_directory)
                written = {"session_trace_auto": trace_directory, **outputs}
            _check_separation(profile, {f"resource.{name}": path for name, path in paths.items()}, written)
            self.capture = profile.capture(self._request._replace(progress=progress))
            undo.callback(self.capture.close)
            super().__init__(
                self._compile,
                mission="default",
                data=data,
                trace_directory=trace_directory,
                prefix=re.sub(r"-v\d+$", "", profile.id),
                identity={"id": profile.id, "digest": profile.digest},
            )
            undo.pop_all()

    @property
    def private(self) -> bool:
        return self.profile.private

    @property
    def counts(self) -> Mapping[str, Any]:
        return self.capture.counts

    @property
    def notes(self) -> Sequence[str]:
        loaded = {component.id for component in self.environment.bundle.components}
        return [
            *self.capture.notes,
            *(
                f"{name} is left out: it calls a function that your prelude does not have."
                for name in self.profile.extras
                if name not in loaded
            ),
        ]

    def refresh(self, progress: "Progress | None" = None) -> None:
        """Capture the resources again. If that fails, the session stays as it was."""
        fresh = self.profile.capture(self._request._replace(progress=progress))
        before = self.current
        unused = fresh
        try:
            self._restart(self._kernel(self.kernel.application, fresh))
        finally:
            if self.current is not before:
                unused = self.capture
                self.capture = fresh
            unused.close()

    def close(self, reason: str | None = None) -> None:
        try:
            super().close(reason)
        finally:
            self.capture.close()

    def _compile(self) -> Kernel:
        components = self.profile.components
        try:
            return self._kernel(self._application(components), self.capture)
        except KernelError as error:
            if error.phase != "bundle" or not (self._preludes and self.profile.extras):
                raise
        needed = [name for name in components if name not in self.profile.extras]
        return self._kernel(self._application(needed), self.capture)

    def _application(self, components: Sequence[str]) -> Application:
        application = Application(
            missions={"default": Mission(components)},
            limits=self.profile.limits,
            labels={"name": self.profile.label, "tags": {"mode": "repl"}},
        )
        for path in self._preludes:
            from ..kernel import load_prelude

            application = load_prelude(path, application, "default")
        return application

    def _kernel(self, application: Application, capture: "Capture") -> Kernel:
        granted = [item for item in capture.capabilities if item.name in self.profile.capabilities]
        return Kernel(application, mission_capabilities={"default": granted}, ceilings=self.profile.limits)


def _check_request(profile: "Profile", resources: Mapping[str, StrPath], runs: Sequence[str] | None) -> None:
    def refuse(message: str) -> KernelError:
        return KernelError("profile_setup_failed", message)

    for name in resources:
        if name not in profile.resources:
            raise refuse(f"{profile.id} has no resource {name}.{one_of(name, profile.resources, 'It takes')}")
    for name, resource in profile.resources.items():
        if resource.required and name not in resources:
            option = for_caller(python=f'resources["{name}"]', command=f"--resource {name}=DIR")
            raise refuse(f"{profile.id} needs {option}. {resource.summary}")
        if name not in resources or os.path.isdir(path := resources[name]):
            continue
        # An operator may name one trace file. A profile's refusals name no path.
        if not (profile.operator and os.path.isfile(path)):
            subject = path if profile.operator else f"the resource {name}"
            message = f"{subject} is not a directory. It should be: {resource.summary}"
            raise KernelError("source_unavailable", message)
    if runs is not None and not profile.selects_runs:
        option = for_caller(python="runs=", command="--run")
        raise refuse(f"{profile.id} takes its directories whole. Leave out {option}.")


def _check_separation(
    profile: "Profile", read: Mapping[str, StrPath], written: Mapping[str, StrPath]
) -> None:
    if not profile.operator:
        require_separate({**read, **written})
    elif "session_trace" in written:
        # A session's own trace would otherwise turn up among the runs that it questions.
        for role, path in read.items():
            if os.path.isdir(path) and os.path.samefile(path, written["session_trace"]):
                require_separate({role: path, "session_trace": path})


def _remove_if_empty(directory: str) -> None:
    with suppress(OSError):
        os.rmdir(directory)
