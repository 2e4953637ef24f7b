"""An experiment's figures as text, for a terminal or a page."""

from .intervals import Difference

LABELS = {
    "passes": "passes",
    "score": "score",
    "turns": "turns",
    "tokens": "tokens",
    "cost_microusd": "cost",
    "duration_ms": "time",
}


def figure(measure: str, value: float | None) -> str:
    """The mean of one trial."""
    if value is None:
        return "unknown"
    match measure:
        case "passes":
            return f"{value:.1%}"
        case "tokens":
            return f"{value:,.0f}"
        case "cost_microusd":
            return f"${value / 1_000_000:,.6f}"
        case "duration_ms":
            return f"{value:,.1f} ms"
    return f"{value:,.2f}"


def difference_text(measure: str, difference: Difference) -> str:
    """Such as `+12.0% (+3.1% to +20.9%)`."""
    mean = _signed(measure, difference.mean)
    if difference.low is None or difference.high is None:
        return f"{mean} (too few cases)"
    return f"{mean} ({_signed(measure, difference.low)} to {_signed(measure, difference.high)})"


def _signed(measure: str, value: float) -> str:
    return ("-" if value < 0 else "+") + figure(measure, abs(value))
