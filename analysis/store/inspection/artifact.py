"""One sealed artifact on disk: the two passes that admit it, and checked reads of single records."""

import hashlib
import os
from array import array
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, Protocol

import orjson

from ptclisp.codec import decode

from ....kernel.system import max_descriptors
from ...errors import EvidenceError
from ..ceilings import Ceilings, Deadline
from ..files import Directory, Member, changed, read_range, shown
from .container import (
    ENVELOPE_KEYS,
    FOOTER_BYTES,
    HEADER_BYTES,
    LENGTH,
    Footer,
    Seal,
    encode_record,
    id_digest,
    read_ends,
)
from .ledger import Ledger
from .records import Record, check_record, malformed

_CHUNK = 1 << 20
# The logical size of an index entry beside its text: a locator. Then an upper estimate of its memory.
_ENTRY_BYTES = 48
_ENTRY_OVERHEAD = 600


class IndexUse(NamedTuple):
    entries: int
    bytes: int


class IndexAllowance:
    """What the indexes of one capture have used. It refuses before a ceiling is crossed."""

    def __init__(self, ceilings: Ceilings) -> None:
        self.ceilings = ceilings
        self.deadline = Deadline(ceilings.seconds)
        self.used = IndexUse(0, 0)

    def charge(self, entries: list[str]) -> None:
        self.add(IndexUse(len(entries), _ENTRY_BYTES * len(entries) + len("".join(entries).encode())))

    def add(self, more: IndexUse) -> None:
        count = self.used.entries + more.entries
        size = self.used.bytes + more.bytes
        self.ceilings.check("index_entries", count)
        self.ceilings.check("index_bytes", size)
        self.ceilings.check("inspection_retained_bytes", size + _ENTRY_OVERHEAD * count)
        self.used = IndexUse(count, size)
        self.deadline.check()


class Pinning(Protocol):
    """A directory, or what takes its place."""

    path: str

    def pin(self, member: Member) -> int: ...


class Artifact:
    """Holds the file open from construction until `close`, so a new file at its path cannot redirect it."""

    sealed = True

    def __init__(self, directory: Pinning, member: Member) -> None:
        self.name = member.name
        self._member = member
        self._folder = directory.path
        self._offsets = array("Q", [HEADER_BYTES])
        self._digests = bytearray()
        self._identity: tuple[str, str] | None = None  # the run ID and trace ID of its records
        self.timestamps: tuple[str | None, str | None] = None, None
        self._descriptor: int | None = None
        self._closed = False
        with self.blamed():
            self._descriptor = directory.pin(member)
            try:
                self._ends = self._read_ends(self._descriptor)
                self.footer = self._claims()
            except BaseException:
                self.close()
                raise

    @property
    def crowds(self) -> bool:
        """Whether half of the process's descriptors are in use, by this capture or by anything else.

        The system gives out the lowest free number, so every one below ours was taken.
        """
        return self._descriptor is not None and self._descriptor >= max_descriptors() // 2

    def unpin(self) -> None:
        """Give up the descriptor. Reads then open the path, and refuse any other file found there."""
        descriptor = self._descriptor
        self._descriptor = None
        if descriptor is not None:
            os.close(descriptor)

    def close(self) -> None:
        self._closed = True
        self.unpin()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this file's name on any refusal."""
        try:
            yield
        except OSError as error:
            raise self._unreadable(error) from None
        except EvidenceError as error:
            if error.code in ("source_changed", "source_unavailable"):
                raise
            raise EvidenceError(error.code, f"{shown(self.name)}: {error}") from None

    def scan(self, budget: IndexAllowance) -> Ledger:
        """Check and index every frame and rebuild the footer, then prove that the bytes held still."""
        with self.blamed(), self.opened() as descriptor:
            budget.ceilings.check("records", self.footer.record_count)
            try:
                ledger = self._first_pass(descriptor, budget)
            except EvidenceError:
                self._require_still(descriptor)  # a file that moved under us is not malformed
                raise
            digest = hashlib.sha256()
            end = self._offsets[-1]
            for offset in range(HEADER_BYTES, end, _CHUNK):
                budget.deadline.check()
                digest.update(self._read(descriptor, offset, min(_CHUNK, end - offset)))
            if digest.digest() != self.footer.evidence_sha256:
                raise changed(self.name)
            self._require_still(descriptor)
        return ledger

    @contextmanager
    def opened(self) -> Iterator[int]:
        """A descriptor for `record`, once the file's size and both its ends are seen to be as admitted."""
        if self._closed:
            raise EvidenceError("source_unavailable", "the evidence has been closed.")
        with ExitStack() as stack:
            try:
                descriptor = self._descriptor
                if descriptor is None:
                    with Directory(self._folder, "inspection") as directory:
                        descriptor = directory.pin(self._member)
                        stack.callback(os.close, descriptor)
                if self._read_ends(descriptor) != self._ends:
                    raise changed(self.name)
                yield descriptor
            except OSError as error:
                raise self._unreadable(error) from None

    def record(self, descriptor: int, sequence: int) -> Record:
        """One record, if its bytes are still those that were admitted."""
        return decode(self.spelling(descriptor, sequence))

    def spelling(self, descriptor: int, sequence: int) -> bytes:
        """As `record`, not yet decoded."""
        start, end = self._offsets[sequence - 1 : sequence + 1]
        frame = self._read(descriptor, start, end - start)
        if hashlib.sha256(frame).digest() != self._digests[32 * (sequence - 1) : 32 * sequence]:
            raise changed(self.name)
        return frame[LENGTH.size :]

    def _read(self, descriptor: int, offset: int, size: int) -> bytes:
        return read_range(descriptor, offset, size)

    def _claims(self) -> Footer:
        footer = read_ends(*self._ends)
        if not footer.supported:
            versions = f"format {footer.format_version}, schema {footer.schema_version}"
            raise EvidenceError("unsupported_schema", f"{versions} cannot be read; schemas 9 to 12 can")
        return footer

    def _add_frame(
        self, descriptor: int, end: int, ledger: Ledger, seal: Seal, budget: IndexAllowance
    ) -> None:
        """Check and index the next frame, which must stop by `end`."""
        offset = self._offsets[-1]
        sequence = len(self._offsets)
        ceilings = budget.ceilings
        try:
            size = int.from_bytes(self._read(descriptor, offset, LENGTH.size))
            if offset + LENGTH.size + size > end:
                raise malformed("its length runs into the footer")
            if size > ceilings.record_bytes:
                raise malformed(f"its length is over {ceilings.record_bytes:,} bytes")
            payload = self._read(descriptor, offset + LENGTH.size, size)
            record = _canonical(payload, ceilings.record_nesting)
            identity = record["run_id"], record["trace_id"]
            if self._identity not in (None, identity):
                raise malformed("all records must share one run ID and trace ID")
            if (record["schema_version"], record["sequence"]) != (seal.schema_version, sequence):
                raise malformed("records carry the header's schema version, and count 1, 2, 3")
            kept = ledger.add(record)
        except EvidenceError as error:
            raise EvidenceError(error.code, f"frame {sequence} (byte {offset}): {error}") from None
        budget.charge(kept)
        self._identity = identity
        self._digests += hashlib.sha256(seal.frame(payload)).digest()
        self._offsets.append(offset + LENGTH.size + size)
        first, _ = self.timestamps
        self.timestamps = first or record["timestamp"], record["timestamp"]

    def _first_pass(self, descriptor: int, budget: IndexAllowance) -> Ledger:
        footer = self.footer
        ledger = Ledger()
        seal = Seal(footer.schema_version)
        end = HEADER_BYTES + footer.evidence_bytes
        while (offset := self._offsets[-1]) < end:
            if seal.record_count == footer.record_count:
                place = f"frame {seal.record_count + 1} (byte {offset})"
                raise malformed(f"{place}: there are more frames than the footer counts")
            self._add_frame(descriptor, end, ledger, seal, budget)

        claimed = footer.run_id_sha256, footer.trace_id_sha256
        digests = map(id_digest, self._identity) if self._identity else claimed
        for field, ours, theirs in zip(footer._fields, seal.claims(*digests), footer):
            if ours != theirs:
                raise malformed(f"footer: {field} does not match the records, so the seal is broken")
        for exchange in ledger.wire.values():
            if not exchange.response:
                message = f"frame {exchange.request}: an mcp-request has no response"
                raise EvidenceError("incomplete_inspection_correlation", message)
        return ledger

    def _unreadable(self, error: OSError) -> EvidenceError:
        return EvidenceError("source_unavailable", f"{shown(self.name)} cannot be read ({error.strerror}).")

    def _read_ends(self, descriptor: int) -> tuple[bytes, bytes, int]:
        size = os.fstat(descriptor).st_size
        if size != self._member.size:
            raise changed(self.name)
        footer = self._read(descriptor, max(0, size - FOOTER_BYTES), FOOTER_BYTES)
        return self._read(descriptor, 0, HEADER_BYTES), footer, size

    def _require_still(self, descriptor: int) -> None:
        if (
            self._read_ends(descriptor) != self._ends
            or os.fstat(descriptor).st_mtime_ns != self._member.modified
        ):
            raise changed(self.name)


def _canonical(payload: bytes, nesting: int) -> Record:
    """The record that `payload` is the one spelling of."""
    # Comparing spellings catches a repeated key, so orjson will do, except for integers beyond 64 bits.
    for read in (orjson.loads, decode):
        try:
            record = read(payload)
            if type(record) is not dict or record.keys() != set(ENVELOPE_KEYS):
                break
            if encode_record(record) == payload:
                check_record(record, payload, nesting)
                return record
        except ValueError:
            continue
    raise malformed(f"not a record in deterministic JSON, with the keys {', '.join(ENVELOPE_KEYS)}")
