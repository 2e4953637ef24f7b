"""What the host says of the calls that wait, as records of the journal."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ptclisp.engine import exact_parts
from ptclisp.errors import LispError

from ....kernel import CapabilityError, Kernel, KernelError, PendingCall
from ....kernel.crossing import host_to_json
from ....kernel.nesting import is_too_deep
from .history import History, Record

_NAMED_CALLS = 5


class Decisions(NamedTuple):
    """By the ID of a pending call: those to make, those to refuse with a reason, and those answered here."""

    approve: Iterable[str] = ()
    deny: Mapping[str, str] = {}
    answers: Mapping[str, Any] = {}

    def records(self, history: History, kernel: Kernel) -> list[Record]:
        """Raises KernelError unless each decision is about a different call that waits."""
        if isinstance(self.approve, str) or not isinstance(self.deny, Mapping):
            raise TypeError("approve is a list of call IDs, and deny a dict of reasons by call ID.")
        pending = {call.id: call for call in history.pending()}
        approved = list(dict.fromkeys(self.approve))
        decided = set()
        for key in (*approved, *self.deny, *self.answers):
            if key not in pending:
                named = ", ".join(list(pending)[:_NAMED_CALLS]) or "none"
                raise _invalid(f"{history.run_id} has no call {key} that waits. Those that do: {named}.")
            if key in decided:
                raise _invalid(f"the call {key} is given two decisions. Keep one.")
            decided.add(key)
        envelopes = {key: _denial(pending[key], reason) for key, reason in self.deny.items()}
        envelopes |= {key: _answer(pending[key], value, kernel) for key, value in self.answers.items()}
        records: list[Record] = [{"type": "approved", "key": key} for key in approved]
        for key, envelope in envelopes.items():
            records.append({"type": "answer", "key": key, "envelope": envelope, "by_host": True})
        return records


def _denial(call: PendingCall, reason: str) -> Record:
    text = str(reason).encode(errors="replace").decode()
    envelope = CapabilityError("denied", text, kind="capability_denied").envelope()
    if call.in_doubt:
        envelope["mutation_state"] = "indeterminate"
    return envelope


def _answer(call: PendingCall, value: Any, kernel: Kernel) -> Record:
    environment = kernel.missions.get(call.mission or "", kernel.workflow)
    # A provider's capabilities are not there until a run has opened it.
    capability = environment.capabilities.get(call.name)
    try:
        data, _, original = host_to_json(value, kernel.limits["capability_result_bytes"], nan_as_null=True)
        if is_too_deep(data):
            raise _invalid(f"the answer to {call.id} is nested too deeply for a result.")
        if capability:
            capability.check_result(data)
    except LispError as error:
        raise _invalid(f"the answer to {call.id} cannot be a result. {error.public_message}") from None
    except CapabilityError as error:
        raise _invalid(f"the answer to {call.id} is not one that {call.name} may give: {error}") from None
    exact = exact_parts(original, data) if original is not None else None
    return {"status": "ok", "value": data} | ({"exact": exact} if exact else {})


def _invalid(message: str) -> KernelError:
    return KernelError("decision_invalid", message)
