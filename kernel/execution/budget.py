"""A run's token and cost budgets. A model call reserves its worst case, and is charged what it used."""

import threading
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from ..usage import MAX_COUNT

TOKENS = "llm_total_tokens"
COST = "llm_cost_microusd"

Reservation = Mapping[str, int]


class BudgetAccount:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.reserved = 0
        self.charged = 0
        self.refused = 0
        self.exact = True

    def describe(self, unit: str) -> dict[str, Any]:
        amounts = {
            "limit": self.limit,
            "reserved": self.reserved,
            "charged": min(self.charged, MAX_COUNT),
            "remaining": max(0, self.limit - self.charged - self.reserved),
        }
        state = "overrun" if self.charged > self.limit else "available" if self.exact else "incomplete"
        return {"state": state, "refused": self.refused} | {key + unit: n for key, n in amounts.items()}


class ModelBudget:
    """`ledgers` holds those of the two limits that are set."""

    def __init__(self, limits: Mapping[str, int]) -> None:
        self.ledgers = {name: BudgetAccount(limits[name]) for name in (TOKENS, COST) if limits[name]}
        self._changed = threading.Condition()
        self._closed = False

    def reserve(
        self, wanted: Reservation, deadline: float, require_open: Callable[[], None]
    ) -> tuple[str, int] | None:
        """Hold these amounts; or hold nothing, and return the limit that refuses and what it has left.

        Calls in flight give back most of what they hold, so a call that only they crowd out waits.
        `require_open` raises once the call's program has ended, which is no refusal of the budget's.
        """
        with self._changed:
            while short := self._short(wanted, with_held=True):
                require_open()
                hopeless = self._short(wanted, with_held=False)
                if hopeless or not self._changed.wait(max(0, deadline - monotonic())):
                    ledger = self.ledgers[name := hopeless or short]
                    ledger.refused += 1
                    return name, max(0, ledger.limit - ledger.charged - (0 if hopeless else ledger.reserved))
            for name, ledger in () if self._closed else self.ledgers.items():
                ledger.reserved += wanted[name]
            return None

    def settle(self, held: Reservation, usage: Mapping[str, int] | None) -> None:
        """`usage` is None for a call that was never sent. What it leaves unsaid costs the whole hold."""
        used: dict[str, int | None] = {TOKENS: 0, COST: 0}
        if usage is not None:
            whole = "input" in usage and "output" in usage
            used = {
                TOKENS: usage["input"] + usage["output"] if whole else None,
                COST: usage.get("total_cost"),
            }
        with self._changed:
            for name, ledger in () if self._closed else self.ledgers.items():
                amount = used[name]
                ledger.reserved -= held[name]
                ledger.charged += held[name] if amount is None else amount
                ledger.exact &= amount is not None
            self._changed.notify_all()

    def inherit(self, held: Reservation, usage: Mapping[str, int]) -> None:
        """Charge a call of an earlier run of the chain. That run may have had other limits, or none."""
        hold = {name: held.get(name, 0) for name in self.ledgers}
        with self._changed:
            for name, ledger in self.ledgers.items():
                ledger.reserved += hold[name]
            self.settle(hold, usage)

    def close(self) -> None:
        """The run is over, so a call that has not settled may have used all that it holds."""
        with self._changed:
            for ledger in self.ledgers.values():
                ledger.exact &= not ledger.reserved
                ledger.charged = ledger.charged + ledger.reserved
                ledger.reserved = 0
            self._closed = True
            self._changed.notify_all()

    def describe(self) -> dict[str, Any]:
        """`llm_budget`."""
        with self._changed:
            tokens = self.ledgers.get(TOKENS)
            cost = self.ledgers.get(COST)
            return {
                "cost": cost and {"currency": "USD", **cost.describe("_microusd")},
                "total_tokens": tokens and tokens.describe(""),
            }

    def _short(self, wanted: Reservation, with_held: bool) -> str | None:
        for name, ledger in self.ledgers.items():
            if ledger.charged + (ledger.reserved if with_held else 0) + wanted[name] > ledger.limit:
                return name
        return None
