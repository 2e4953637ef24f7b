import hashlib
import os
import struct
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.analysis.store.publication.destinations import DestinationError
from ptclisp.analysis.store.publication.sinks import SealedFile, TraceFile


def sha256(data):
    return hashlib.sha256(data).digest()


def test_a_trace_appears_with_its_first_event_and_gets_one_write_for_each(tmp_path, monkeypatch):
    write, writes = os.write, []
    with TraceFile(tmp_path / "r.jsonl") as trace, monkeypatch.context() as patch:
        patch.setattr(os, "write", lambda descriptor, data: writes.append(data) or write(descriptor, data))
        assert not trace.path.exists()
        trace.write(b'{"n":1}')
        assert os.listdir(tmp_path) == ["r.jsonl"]
        trace.write(b'{"n":2}')
        assert trace.path.read_bytes() == b'{"n":1}\n{"n":2}\n'
    assert writes == [b'{"n":1}\n', b'{"n":2}\n']


def test_a_trace_with_no_events_leaves_no_file(tmp_path):
    TraceFile(tmp_path / "r.jsonl").publish()
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("name, private", [("r.jsonl", True), ("r.private.jsonl", False), ("r.txt", False)])
def test_a_trace_is_named_for_its_class(tmp_path, name, private):
    with pytest.raises(DestinationError, match="must end in"):
        TraceFile(tmp_path / name, private=private)


@settings(max_examples=25)
@given(st.lists(st.binary(max_size=50), max_size=5))
def test_the_container_is_laid_out_as_specified(records):
    with tempfile.TemporaryDirectory() as directory:
        artifact = SealedFile(Path(directory, "r.ptcins"), "run")
        for record in records:
            artifact.write(record)
        assert not artifact.path.exists()
        artifact.publish("träce")
        written = artifact.path.read_bytes()

    frames = b"".join(len(record).to_bytes(8) + record for record in records)
    count = len(records)
    body = (
        b"PTCINS01" + struct.pack(">HHI", 1, 10, 16) + frames + b"PTCIFTR1" + struct.pack(">HHI", 1, 10, 192)
    )
    body += struct.pack(">6Q", 208 + len(frames), 16, len(frames), count, min(count, 1), count)
    body += sha256(b"run") + sha256("träce".encode()) + sha256(frames)
    assert written == body + sha256(body + bytes(32))


def test_records_go_by_their_runs_name_until_they_are_sealed(tmp_path):
    with SealedFile(tmp_path / "r.ptcins", "first") as abandoned:
        abandoned.write(b"{}")
    with SealedFile(tmp_path / "r.ptcins", "second") as artifact:
        artifact.write(b"{}")
        assert (tmp_path / "second.unsealed").read_bytes().endswith(b"{}")
        artifact.publish("second")
    assert sorted(os.listdir(tmp_path)) == ["first.unsealed", "r.ptcins"]
    assert (tmp_path / "first.unsealed").stat().st_mode & 0o777 == 0o600
