"""Capabilities for a replay that look, to a program and to a model's prompt, as the recorded ones did."""

from collections.abc import Mapping
from typing import Any

from ....kernel import Application, Capability, Component, Kernel
from ....kernel.execution.call import Call
from ....kernel.usage import MODEL_CAPABILITY
from ..journal.history import History, damaged


class StandIn(Capability):
    """It is never invoked: the journal answers for it."""

    def __init__(self, descriptor: Mapping[str, Any]) -> None:
        options = {key: value for key, value in descriptor.items() if key not in ("mission", "name")}
        super().__init__(descriptor["name"], dict, **options)

    def accept(self, rt: Any, given: Any, arguments: dict[str, Any]) -> None:
        """A function may have taken more than its schema says, so the journal is asked before `screen`."""
        if self.name == MODEL_CAPABILITY:
            super().accept(rt, given, arguments)

    def screen(self, call: Call) -> None:
        super().accept(None, None, call.arguments)


def stand_ins(history: History) -> dict[str | None, list[Capability]]:
    """By mission."""
    granted: dict[str | None, list[Capability]] = {}
    try:
        for descriptor in history.header["capabilities"]:
            granted.setdefault(descriptor["mission"], []).append(StandIn(descriptor))
    except (LookupError, TypeError, ValueError):
        raise damaged(history.run_id, "it describes a capability that cannot exist") from None
    return granted


def recorded_kernel(application: Application, history: History) -> Kernel:
    """The application under the capabilities and ceilings of the recorded run, with nothing of the host's."""
    granted = stand_ins(history)
    for name, source in history.libraries.items():
        shipped = application.resolved().get(name)
        if shipped and shipped.file == f"<library {name}>":
            recorded = Component(name, source, shipped.dependencies, shipped.file)
            application = application.with_component(recorded)
    return Kernel(
        application._replace(providers=()),
        capabilities=granted.get(None, ()),
        mission_capabilities={name: granted.get(name, ()) for name in application.missions},
        ceilings=history.header["ceilings"],
        private_input=history.private,
    )
