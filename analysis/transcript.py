"""The transcript of one run, from its two directories to a private file."""

import os
from pathlib import Path

from ptclisp.codec import encode

from .evidence import open_traces
from .queries.pages import Json
from .store.ceilings import OPERATOR
from .store.files import StrPath
from .store.publication.destinations import DestinationError
from .store.publication.new_file import NewFile
from .store.publication.separation import require_separate


def read_transcript(run_id: str, traces: StrPath, inspection: StrPath) -> Json:
    """Admit exactly this run from the two directories, and give its transcript."""
    ceilings = OPERATOR._replace(strict=True)
    with open_traces(traces, inspection=inspection, runs=[run_id], ceilings=ceilings) as evidence:
        return evidence.transcript(run_id)


def write_transcript(run_id: str, traces: StrPath, inspection: StrPath, path: StrPath) -> Json:
    """The same, in a new private file that stands apart from both directories and behind no link."""
    parent = Path(path).parent
    _refuse_links(parent)
    require_separate({"--traces": traces, "--inspection": inspection, "--private-output": parent})
    with NewFile(path, "transcript", private=True) as file:
        document = read_transcript(run_id, traces, inspection)
        file.publish(encode(document) + b"\n")
    return document


def _refuse_links(directory: Path) -> None:
    for step in (directory, *directory.parents):
        if os.path.islink(step):
            message = (
                f"{step} is a symbolic link. Write {os.path.realpath(directory)} if you mean that place."
            )
            raise DestinationError("destination_unsafe", message)
