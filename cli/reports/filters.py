"""The options that select runs."""

import argparse
from collections.abc import Callable

from ...analysis.evidence import Evidence
from ...analysis.queries.pages import Json
from ...analysis.reports.chains import STATUSES
from ...analysis.reports.lookup import find_run, moment
from ..options import key_values
from ..refusal import bad_arguments

_EXACT = {
    "trace_id": "has this trace ID",
    "name": "has this name label",
    "model": "called this model, by its name or alias, or has it as its label",
    "provider": "has this provider label",
    "bundle": "has this workflow bundle hash",
}


def add_filters(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("filters: keep each run that").add_argument
    add("--status", choices=STATUSES, help="has this status")
    add(
        "--since",
        "--from",
        metavar="TIME",
        type=time_argument(False),
        help="started then or later: 7d, 12h, a date",
    )
    add("--until", "--to", metavar="TIME", type=time_argument(True), help="started then or earlier")
    add("--tag", metavar="KEY=VALUE", type=_tag, action="append", help="has this tag; repeatable")
    add("--label", metavar="KEY=VALUE", action="append", default=[], help="has this label; repeatable")
    add("--run-id", metavar="RUN", help="is this run")
    for key, text in _EXACT.items():
        add("--" + key.replace("_", "-"), metavar="TEXT", help=text)


def chosen_filters(args: argparse.Namespace, evidence: Evidence) -> Json:
    """As `Evidence.work` takes them."""
    if len(dict(args.tag or ())) < len(set(args.tag or ())):
        raise bad_arguments("a run has one value for each tag, so give each --tag key once.")
    filters = {
        **{key: getattr(args, key) for key in _EXACT},
        "run_id": args.run_id and find_run(evidence, args.run_id),
        "status": args.status,
        "tags": args.tag and dict(args.tag),
        "labels": key_values("--label", args.label, "customer=acme"),
        "from": args.since,
        "to": args.until,
    }
    return {key: value for key, value in filters.items() if value not in (None, {})}


def time_argument(end: bool) -> Callable[[str], str]:
    def parse(text: str) -> str:
        try:
            return moment(text, end=end)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


def _tag(text: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not (key and value):
        raise argparse.ArgumentTypeError("write it as KEY=VALUE, such as cohort=candidate")
    return key, value
