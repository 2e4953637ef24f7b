"""The plain text behind a trace's fingerprints of names and labels: a private file for each run.

A text counts only if it has the fingerprint that the trace holds, so these files need no seal, and one that
is missing or damaged costs nothing but the text.
"""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import JsonError, decode, encode

from ...kernel.recording.vocabulary import LABELS, fingerprint, label_fingerprint
from .files import StrPath, valid_stem
from .traces.events import RunSummary

SUFFIX = ".json"
_KIND = "ptc-labels"
_VERSION = 1
_MAX_FILE_BYTES = 1_000_000

# Gives the bytes of a run's file, by its ID.
LabelSource = Callable[[str], bytes | None]


class RunLabels(NamedTuple):
    """What a run is called. A text that is not at hand is `#` and the start of its fingerprint."""

    name: str | None = None
    model: str | None = None
    provider: str | None = None
    labels: Mapping[str, str] = {}


def short_fingerprint(mark: str) -> str:
    return "#" + mark.removeprefix("sha256:")[:8]


def label_document(names: Mapping[str, Any], labels: Mapping[str, str]) -> bytes | None:
    """`names` are an application's labels. None if the run has no text to keep."""
    texts = {key: names[key] for key in LABELS if key in names}
    if not (texts or labels):
        return None
    return encode({"kind": _KIND, "version": _VERSION, "names": texts, "labels": dict(labels)}) + b"\n"


def write_labels(directory: Path, run_id: str, document: bytes) -> None:
    def private(path: str, flags: int) -> int:
        return os.open(path, flags, 0o600)

    with open(directory / (run_id + SUFFIX), "xb", opener=private) as file:
        file.write(document)


def label_files(directory: StrPath) -> LabelSource:
    def read(run_id: str) -> bytes | None:
        path = os.path.join(directory, run_id + SUFFIX)
        if valid_stem(run_id) and os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                return file.read(_MAX_FILE_BYTES)
        return None

    return read


class LabelTexts:
    """Reads a run's file only for a fingerprint that it has not met, so equal labels cost one read."""

    def __init__(self, source: LabelSource | None = None) -> None:
        self._source = source
        self._texts: dict[str, str] = {}

    def of(self, run: RunSummary) -> RunLabels:
        labels = {self.text(run, key): self.text(run, value) for key, value in run.user_labels}
        return RunLabels(
            name=run.name and self.text(run, run.name),
            model=run.model and self.text(run, run.model),
            provider=run.provider and self.text(run, run.provider),
            labels=dict(sorted(labels.items())),
        )

    def text(self, run: RunSummary, mark: str) -> str:
        """`mark` is one of this run's fingerprints."""
        if mark not in self._texts and self._source:
            self._learn(self._source(run.run_id))
        return self._texts.get(mark) or short_fingerprint(mark)

    def learn_key(self, key: str) -> None:
        """A caller who names a label knows its key, whether or not its file can be read."""
        self._texts[label_fingerprint(key)] = key

    def _learn(self, content: bytes | None) -> None:
        if content is None:
            return
        with suppress(JsonError, LookupError, TypeError, AttributeError):
            document = decode(content)
            for name in document["names"].values():
                self._texts[fingerprint(name)] = name
            for key, value in document["labels"].items():
                if type(value) is str:
                    self._texts[label_fingerprint(key)] = key
                    self._texts[label_fingerprint(key, value)] = value
