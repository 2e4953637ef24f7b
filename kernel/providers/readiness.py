"""Checking a Kernel's providers without running it. Unlike a run, this goes on past a failure."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import TYPE_CHECKING, Any

from ..errors import KernelError
from ..redaction import Redactor
from . import Request
from .acquisition import Declared, Opened, guarded, preflight

if TYPE_CHECKING:
    from ..core import Kernel


class Readiness:
    """`checks` are closed words that name no endpoint, command or path; `errors` explain the failed ones."""

    def __init__(self, connect: bool) -> None:
        self.connect = connect
        self.checks: list[dict[str, str]] = []
        self.errors: list[KernelError] = []
        self.provider_activity = False
        # None once a model may have billed a request that it did not answer.
        self.llm_usage: list[dict[str, Any]] | None = []

    def add(self, name: str, status: str, code: str) -> None:
        self.checks.append({"name": name, "status": status, "code": code})

    def fail(self, name: str, error: KernelError) -> None:
        error.provider_activity = self.provider_activity
        self.errors += error.problems
        self.add(name, "fail", error.code)

    @contextmanager
    def check(self, name: str, code: str) -> Iterator[None]:
        """The block passes with `code`, unless it raises KernelError."""
        try:
            yield
        except KernelError as error:
            self.fail(name, error)
        else:
            self.add(name, "pass", code)

    def report(self) -> dict[str, Any]:
        state = "unavailable" if self.llm_usage is None else "available"
        passed = "ready" if self.connect else "unverified"
        return {
            "readiness": "failed" if self.errors else passed,
            "checks": self.checks,
            "provider_activity": self.provider_activity,
            "usage": {"llm_usage_state": state, "llm_usage": self.llm_usage},
        }

    def check_providers(self, kernel: "Kernel") -> None:
        opened: Opened = []
        with ExitStack() as cleanup:
            for item in kernel.providers:
                self._check_provider(item, kernel, opened, cleanup)
            if self.connect and opened and not self.errors:
                with self.check("capabilities", "granted"):
                    for environment in (kernel.workflow, *kernel.missions.values()):
                        kernel.granted(environment, opened)

    def _check_provider(self, item: Declared, kernel: "Kernel", opened: Opened, cleanup: ExitStack) -> None:
        name = f"provider/{item.selection.name}"
        earlier = len(self.errors)
        secrets = {}

        def goes_on(step: str) -> bool:
            blocked = len(self.errors) > earlier or (
                item.factory.depends_on and not item.dependencies(opened)
            )
            if blocked or not self.connect:
                why = "earlier_check_failed" if self.connect else "requires_connect"
                self.add(f"{name}/{step}", "skipped", why)
            return self.connect and not blocked

        with self.check(f"{name}/local", "available"):
            preflight([item], kernel.limits)
        if item.factory.credential_names(item.installation.settings) and goes_on("credentials"):
            with self.check(f"{name}/credentials", "available"):
                secrets = item.read_credentials()
        if goes_on("connectivity"):
            deadline = monotonic() + kernel.limits["doctor_connectivity_timeout_ms"] / 1000
            needs = item.dependencies(opened)
            redact = Redactor(secrets.values())
            request = Request(
                item.installation, item.selection, kernel.limits, deadline, needs, secrets, redact
            )
            self.provider_activity = True
            subject = item.subject("connectivity")
            with self.check(f"{name}/connectivity", "available"), guarded(request, subject):
                provider = cleanup.enter_context(item.factory.open(request))
                opened.append((item, provider))
                spent = self.llm_usage
                self.llm_usage = None
                rows = item.factory.probe(request, provider)
                self.llm_usage = None if spent is None else spent + rows
