"""`ptc export`: sanitized runs as Parquet tables or OpenTelemetry spans."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from ...analysis.errors import EvidenceError
from ...analysis.queries.pages import Json
from ..options import add_project_or_traces
from ..progress import Progress
from ..refusal import Refusal, bad_arguments
from ..reports.filters import add_filters, chosen_filters
from ..reports.source import ReportEvidence
from ..terminal import counted, say, say_json

_NAMED = 5


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_or_traces(parser)
    parser.add_argument("--format", choices=("parquet", "otlp"), required=True)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument(
        "--output", metavar="PATH", help="parquet: the dataset's directory. otlp: a new .jsonl or .pb file"
    )
    target.add_argument("--endpoint", metavar="URL", help="otlp: send to this OTLP/HTTP collector")
    parser.add_argument("--json", action="store_true", help="answer with one JSON object")
    add_filters(parser)
    parser.set_defaults(private=False, inspection=None, private_unattended=False)


def run(args: argparse.Namespace) -> int:
    args.project = args.project or args.path
    if args.format == "parquet" and args.output is None:
        raise bad_arguments("--endpoint is for --format otlp. Give --output DIR.", "conflicting_arguments")
    if args.output == "":
        raise bad_arguments("--output is empty. Give it a path.")
    try:
        export = _exporter(args)
        source = ReportEvidence(args)
        try:
            filters = chosen_filters(args, source.evidence)
            with Progress("exporting") as progress:
                counts = export(source.evidence, progress=progress, **filters)
        finally:
            source.warn("Private traces are never exported.")
    except EvidenceError as error:
        raise Refusal(f"export/{error.code}", error.message) from None
    answer = counts._asdict() | source.left_out()
    if args.json:
        say_json(answer)
    else:
        _say(args, answer)
    if conflicts := answer.get("conflicts"):
        names = ", ".join(conflicts[:_NAMED])
        if len(conflicts) > _NAMED:
            names += ", ..."
        raise Refusal(
            "export/run_conflict",
            f"the dataset already holds other events for {counted(len(conflicts), 'run')} ({names}), "
            "and keeps them. Export these traces to another dataset.",
        )
    return 0


def _exporter(args: argparse.Namespace) -> Callable[..., Any]:
    """A missing extra or a bad destination is refused here, before the traces are read."""
    if args.format == "parquet":
        from ...analysis.export import parquet

        parquet.check_destination(args.output)
        return partial(parquet.export_parquet, path=args.output)
    from ...analysis.export import collector, otlp

    if args.output is None:
        with collector.Collector(args.endpoint):
            return partial(otlp.send_otlp, endpoint=args.endpoint)
    otlp.check_file(args.output)
    return partial(otlp.write_otlp, path=args.output)


def _say(args: argparse.Namespace, answer: Json) -> None:
    if args.format == "parquet":
        rest = f"{answer['updated']:,} updated, {answer['unchanged']:,} already there"
        say(f"Added {counted(answer['added'], 'run')} to {args.output}; {rest}.")
    else:
        spans = f"{counted(answer['spans'], 'span')} of {counted(answer['runs'], 'run')}"
        say(f"Wrote {spans} to {args.output}." if args.output else f"Sent {spans}.")
