"""Recording a run's model calls as fixtures for `llm_replay`."""

from typing import Any, Self

from ptclisp.codec import decode

from ...kernel.providers.llm.fixtures import fixture_lines
from ..store.files import StrPath
from ..store.publication.destinations import DestinationError
from ..store.publication.new_file import NewFile


class FixtureRecorder:
    """An inspection sink that keeps the model exchanges."""

    def __init__(self, path: StrPath) -> None:
        self._file = NewFile(path, "fixtures", private=True)
        self._hashes: dict[str, str] = {}
        self._results: dict[str, dict[str, Any]] = {}
        self.path = self._file.path
        self.failures: list[DestinationError] = []

    def write(self, record: bytes, /) -> None:
        if b'"name":"llm-request"' in record:
            entry = decode(record)
            call = entry["correlation"].get("capability_id")
            payload = entry["payload"]
            if "request_hash" in payload:
                self._hashes[call] = payload["request_hash"]
            # A call that the run's end cut short says nothing of the model.
            elif (
                call in self._hashes
                and "result" in payload
                and payload["result"].get("reason") != "run_closed"
            ):
                self._results[call] = payload["result"]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Replies have been paid for, so those of a failed or interrupted run are kept too."""
        with self._file:
            exchanges = [
                (key, self._results[call]) for call, key in self._hashes.items() if call in self._results
            ]
            try:
                if exchanges:  # an empty file could not be served, and would stand in the next run's way
                    self._file.publish(fixture_lines(exchanges))
            except DestinationError as error:
                self.failures.append(error)
