"""`ptc transcript`: one run's whole model conversation, in a new private file."""

import argparse
from pathlib import Path

from ...analysis.errors import EvidenceError
from ...analysis.store.publication.destinations import DestinationError
from ...analysis.transcript import write_transcript
from ..refusal import Refusal
from ..terminal import say_json

_CODES = {
    "invalid_transcript_destination": "destination_invalid",
    "transcript_directory_missing": "destination_directory_missing",
    "transcript_destination_unavailable": "destination_unavailable",
    "transcript_destination_unsafe": "destination_unsafe",
    "transcript_publication_failed": "destination_unavailable",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_id", metavar="RUN_ID", help="the run's whole ID, cmd-...")
    parser.add_argument("--traces", metavar="DIR", required=True, help="the directory of its trace")
    parser.add_argument("--inspection", metavar="DIR", required=True, help="the directory of RUN_ID.ptcins")
    parser.add_argument(
        "--private-unattended", action="store_true", required=True, help="confirm that the output is private"
    )
    parser.add_argument(
        "--private-output", metavar="FILE", required=True, help="a new file, outside both directories"
    )


def run(args: argparse.Namespace) -> int:
    try:
        document = write_transcript(args.run_id, args.traces, args.inspection, args.private_output)
    except (DestinationError, EvidenceError) as error:
        raise Refusal(f"transcript/{_CODES.get(error.code, error.code)}", error.message) from None
    turns = sum(len(stream["turns"]) for stream in document["conversation"]["streams"])
    say_json(
        {
            "command": "transcript",
            "path": str(Path(args.private_output)),
            "run_ref": args.run_id,
            "turns": turns,
        }
    )
    return 0
