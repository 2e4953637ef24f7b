"""The order of a report's columns. Maps are in key order, which would bury those that say what a row is."""

from collections.abc import Collection

_LEADING = ["run_id", "sequence", "turn", "started", "measure", "model", "resolved_model", "alias", "type",
            "name", "week", "day", "hour", "rel", "id", "status", "outcome", "error", "cause", "reason",
            "calls", "input", "output"]  # fmt: skip
# Figures follow whatever the rows are grouped by.
_COUNTS = ["count", "failed", "bar"]
_TALLY = ["count", "failed", "cost", "failure_rate", "first_failed", "median_ms", "p95_ms", "last_failed",
          "input", "output", "microusd", "known_microusd", "bar"]  # fmt: skip


def in_reading_order(names: Collection[str]) -> list[str]:
    """Names that are not known here keep their order, between the leading ones and the figures."""
    trailing = _TALLY if "failure_rate" in names or "failure-rate" in names else _COUNTS

    def rank(name: str) -> int:
        name = name.replace("-", "_")
        if name in trailing:
            return len(_LEADING) + 1 + trailing.index(name)
        return _LEADING.index(name) if name in _LEADING else len(_LEADING)

    return sorted(names, key=rank)
