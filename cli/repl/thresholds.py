"""`--fail-if`: questions about a report that has been printed, whose answers decide the exit status."""

from collections.abc import Sequence
from typing import Any

from ptclisp.engine import Value, show

from ..refusal import Refusal
from .failures import ReplRefusal, report
from .output import Text

_SHOWN_CHARS = 400
# What a form prints as when it found nothing. To Clojure an empty `filter` is true, which no one means here.
NOTHING = ("nil", "false", "[]", "{}", "#{}")


def check_thresholds(session: Any, forms: Sequence[str], value: Value, output: Text) -> Refusal | None:
    """Evaluate each form with the report as `*1`. Gives the refusal to end with, if any of them holds."""
    reported = session.state.replace(history=(value,))
    crossed = []
    for form in forms:
        session.restore(reported)
        result = output.evaluate(session, form, "<fail-if>")
        output.evaluated(session, "fail-if", result, wanted=False)
        if result.error:
            raise ReplRefusal("evaluation", "evaluation_failed", report(session, result, output.values))
        found = show(result.value, _SHOWN_CHARS)
        if found not in NOTHING:
            crossed.append(f"{form} is {found if output.values else 'true'}")
    return Refusal("threshold/crossed", "\n".join(crossed)) if crossed else None
