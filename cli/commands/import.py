"""`ptc import`: PtcRunner 0.13's files, converted into a new directory."""

import argparse
from pathlib import Path

from ...analysis.errors import EvidenceError
from ...analysis.store.importing import import_evidence
from ...analysis.store.publication.destinations import DestinationError
from ..refusal import Refusal
from ..terminal import complain, counted, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="a trace, an .inspection.jsonl file, or a directory to search",
    )
    parser.add_argument("destination", metavar="DESTINATION", type=Path, help="the directory to create")


def run(args: argparse.Namespace) -> int:
    try:
        imported = import_evidence(args.sources, args.destination)
    except (DestinationError, EvidenceError) as error:
        raise Refusal(f"import/{error.code}", error.message) from None
    say(f"Wrote {counted(imported.traces, 'trace')} to {args.destination / 'traces'}")
    say(f"Wrote {counted(imported.artifacts, 'inspection artifact')} to {args.destination / 'inspection'}")
    if not imported.traces:
        complain("no trace was given, and an artifact opens only with its own. Import those too.", "warning")
    return 0
