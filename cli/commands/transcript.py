"""`ptc transcript`: one run's whole model conversation, in a new private file."""

import argparse
import os
from pathlib import Path

from ptclisp.codec import encode

from ...analysis import read_transcript
from ...analysis.errors import EvidenceError
from ...analysis.writing.destinations import DestinationError
from ...analysis.writing.publication import NewFile
from ...analysis.writing.separation import require_separate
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
    parent = Path(args.private_output).parent
    try:
        _refuse_links(parent)
        require_separate(
            {"--traces": args.traces, "--inspection": args.inspection, "--private-output": parent}
        )
        with NewFile(args.private_output, "transcript", private=True) as file:
            document = read_transcript(args.run_id, args.traces, args.inspection)
            file.publish(encode(document) + b"\n")
    except (DestinationError, EvidenceError) as error:
        raise Refusal(f"transcript/{_CODES.get(error.code, error.code)}", error.message) from None
    turns = sum(len(stream["turns"]) for stream in document["conversation"]["streams"])
    say_json({"command": "transcript", "path": str(file.path), "run_ref": args.run_id, "turns": turns})
    return 0


def _refuse_links(directory: Path) -> None:
    for step in (directory, *directory.parents):
        if os.path.islink(step):
            message = (
                f"{step} is a symbolic link. Write {os.path.realpath(directory)} if you mean that place."
            )
            raise DestinationError("destination_unsafe", message)
