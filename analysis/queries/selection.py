"""The filters of `Evidence.work`. A value that no run could have is a mistake, and not an empty answer."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ptclisp.hints import did_you_mean

from ...kernel.errors import KernelError
from ...kernel.recording.vocabulary import LABEL, fingerprint, label_fingerprint, safe_tags, safe_user_labels
from ..reports.chains import STATUSES
from ..store.labels import LabelTexts
from ..store.scalars import is_digest
from ..store.traces.capture import Trace
from ..store.traces.events import RunSummary
from .options import PUBLIC_TEXT_BYTES, RUN_FILTERS, checked, invalid, not_one_of
from .pages import Json

_NAMED_KEYS = 64


def checked_selection(given: Mapping[str, Any], traces: Sequence[Trace], texts: LabelTexts) -> Json:
    """The filters in normal form, with `labels` as the pairs of fingerprints that a trace would hold."""
    plain = {key: value for key, value in given.items() if key != "labels"}
    filters = checked(plain, (*RUN_FILTERS, "labels"), PUBLIC_TEXT_BYTES)
    if filters.get("status", "ok") not in STATUSES:
        raise not_one_of("status", filters["status"], STATUSES)
    if "bundle" in filters and not is_digest(filters["bundle"], prefixed=False):
        raise invalid("bundle must be a whole hash, of 64 hexadecimal digits, as workflow_prelude has it.")
    if "from" in filters and "to" in filters and filters["from"] > filters["to"]:
        raise invalid("the time to start from is later than the time to end at. Swap them.")
    for key in ("name", "provider"):  # a model that was called may have any name
        if key in filters and not re.fullmatch(LABEL, filters[key]):
            raise invalid(f"a run's {key} has 1 to 256 letters, digits and . _ : / @ + -, so none has this.")
    try:
        for key, value in filters.get("tags", {}).items():
            # Another writer's traces may have tags of their own.
            if not any((key, value) in trace.run.tags for trace in traces):
                safe_tags({key: value})
        if "labels" in given:
            filters["labels"] = set(safe_user_labels(given["labels"]).items())
    except KernelError as error:
        raise invalid(error.message) from None
    for key in given.get("labels", ()):
        _require_label(key, traces, texts)
    return filters


def _require_label(key: str, traces: Sequence[Trace], texts: LabelTexts) -> None:
    """A key that no run here has is more likely a slip than a label to come."""
    wanted = label_fingerprint(key)
    if not traces or any(mark == wanted for trace in traces for mark, _ in trace.run.user_labels):
        return
    holders = {mark: trace.run for trace in traces for mark, _ in trace.run.user_labels}
    keys = sorted(texts.text(run, mark) for mark, run in holders.items())
    known = f"There are: {', '.join(keys[:_NAMED_KEYS])}." if keys else "None of them has a label."
    raise invalid(f"no run here has a label called {key!r}.{did_you_mean(key, keys)} {known}")


def of_model(runs: Sequence[RunSummary], name: str) -> list[RunSummary]:
    """A model goes by a run's label, by what a provider attested, or by its alias."""
    label = fingerprint(name)
    return [
        run
        for run in runs
        if run.model == label or any(name in (call.model, call.alias) for call in run.total.model_calls)
    ]
