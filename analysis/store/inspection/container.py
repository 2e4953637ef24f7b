"""The layout of a sealed `.ptcins` artifact: a header, length-prefixed frames and a footer.

Writer and reader both drive a `Seal`, so an artifact is sound exactly when the footer that the reader
computes is the one in the file.
"""

import hashlib
import struct
from typing import Any, NamedTuple

from ptclisp.codec import encode

from ...errors import EvidenceError

SUFFIX = ".ptcins"
UNSEALED_SUFFIX = ".unsealed"  # of a header and frames with no footer yet
FORMAT_VERSION = 1
SCHEMA_VERSION = 10
READABLE_SCHEMAS = range(9, 13)

HEADER_BYTES = 16
FOOTER_BYTES = 192
LENGTH = struct.Struct(">Q")

# What every reader of the format takes. A run's limits may permit more, which the operator's readers take.
MAX_RECORD_BYTES = 2_000_000
MAX_NESTING = 53
MAX_EVIDENCE_BYTES = 536_870_912
MAX_ARTIFACT_BYTES = HEADER_BYTES + MAX_EVIDENCE_BYTES + FOOTER_BYTES
MAX_RECORDS = 16_384

ENVELOPE_KEYS = (
    "schema_version",
    "run_id",
    "trace_id",
    "sequence",
    "timestamp",
    "record_type",
    "correlation",
    "payload",
)

_HEADER = struct.Struct(">8sHHI")
_FOOTER = struct.Struct(">8sHHI6Q32s32s32s32s")


class Footer(NamedTuple):
    magic: bytes
    format_version: int
    schema_version: int
    footer_size: int
    total_bytes: int
    evidence_offset: int
    evidence_bytes: int
    record_count: int
    first_sequence: int
    last_sequence: int
    run_id_sha256: bytes
    trace_id_sha256: bytes
    evidence_sha256: bytes
    artifact_digest: bytes

    @property
    def supported(self) -> bool:
        return self.format_version == FORMAT_VERSION and self.schema_version in READABLE_SCHEMAS


class Seal:
    """The running counts and digests of one artifact. Write `header`, each `frame(...)`, then `footer`."""

    def __init__(self, schema_version: int = SCHEMA_VERSION) -> None:
        self.schema_version = schema_version
        self.header = _HEADER.pack(b"PTCINS01", FORMAT_VERSION, schema_version, HEADER_BYTES)
        self.record_count = self.evidence_bytes = 0
        self._evidence = hashlib.sha256()
        self._artifact = hashlib.sha256(self.header)

    def frame(self, payload: bytes) -> bytes:
        """Count the next record, and give the bytes that store it."""
        frame = LENGTH.pack(len(payload)) + payload
        self._evidence.update(frame)
        self._artifact.update(frame)
        self.record_count += 1
        self.evidence_bytes += len(frame)
        return frame

    def footer(self, run_id: str, trace_id: str) -> bytes:
        return _FOOTER.pack(*self.claims(id_digest(run_id), id_digest(trace_id)))

    def claims(self, run_digest: bytes, trace_digest: bytes) -> Footer:
        count = self.record_count
        size = self.evidence_bytes
        unsigned = Footer(
            magic=b"PTCIFTR1",
            format_version=FORMAT_VERSION,
            schema_version=self.schema_version,
            footer_size=FOOTER_BYTES,
            total_bytes=HEADER_BYTES + size + FOOTER_BYTES,
            evidence_offset=HEADER_BYTES,
            evidence_bytes=size,
            record_count=count,
            first_sequence=min(count, 1),
            last_sequence=count,
            run_id_sha256=run_digest,
            trace_id_sha256=trace_digest,
            evidence_sha256=self._evidence.digest(),
            artifact_digest=bytes(32),
        )
        digest = self._artifact.copy()
        digest.update(_FOOTER.pack(*unsigned))
        return unsigned._replace(artifact_digest=digest.digest())


def id_digest(identifier: str) -> bytes:
    return hashlib.sha256(identifier.encode()).digest()


def encode_record(record: dict[str, Any]) -> bytes:
    """A record's one spelling: the envelope in its stated order, everything inside it sorted."""
    head = encode({key: record[key] for key in ENVELOPE_KEYS[:6]}, sort_keys=False)
    # The last two keys of the envelope are in sorted order already.
    body = encode({"correlation": record["correlation"], "payload": record["payload"]})
    return b"".join((head[:-1], b",", memoryview(body)[1:]))


def read_ends(header: bytes, footer: bytes, size: int) -> Footer:
    """Check the two ends of a file of `size` bytes against each other. Look at `.supported` next."""
    if header.startswith(b"{"):
        raise _malformed("this is JSON, not a sealed artifact; `ptc import` converts 0.13's records")
    if size < HEADER_BYTES + FOOTER_BYTES or (len(header), len(footer)) != (HEADER_BYTES, FOOTER_BYTES):
        raise _malformed("the file is too short to hold a header and a footer")
    magic, *versions, header_size = _HEADER.unpack(header)
    claims = Footer._make(_FOOTER.unpack(footer))
    if (magic, header_size) != (b"PTCINS01", HEADER_BYTES):
        raise _malformed("header: not that of an inspection artifact")
    if (claims.magic, claims.footer_size) != (b"PTCIFTR1", FOOTER_BYTES):
        raise _malformed("footer: missing, so the file was cut short, added to or never sealed")
    if versions != [claims.format_version, claims.schema_version]:
        raise _malformed("footer: its versions differ from the header's")
    sizes = claims.total_bytes, claims.evidence_offset, claims.evidence_bytes
    if sizes != (size, HEADER_BYTES, size - HEADER_BYTES - FOOTER_BYTES):
        raise _malformed("footer: its sizes and offset disagree with the file")
    count = claims.record_count
    sequences = claims.first_sequence, claims.last_sequence
    if sequences != (min(count, 1), count) or count * LENGTH.size > claims.evidence_bytes:
        raise _malformed("footer: its record count disagrees with its sequences or its size")
    return claims


def read_schema_version(header: bytes) -> int:
    """That of an artifact which has no footer to say so."""
    for version in READABLE_SCHEMAS:
        if header == Seal(version).header:
            return version
    raise _malformed("header: not that of an inspection artifact that can be read")


def _malformed(rule: str) -> EvidenceError:
    return EvidenceError("malformed_source", rule)
