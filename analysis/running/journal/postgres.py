"""Journals in PostgreSQL, so that a run which stopped on one machine can go on on another.

A journal is held by an advisory lock of the connection that writes it. If that connection is lost, so is
the lock, and its run cannot record the intent of another write, so it makes none.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, LiteralString

import psycopg

from .store import JournalLog

Database = psycopg.Connection[Any]

_TABLES = """
    SELECT pg_advisory_xact_lock(hashtext('ptc_journals'));
    CREATE TABLE IF NOT EXISTS ptc_journals (
        id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        finished boolean NOT NULL DEFAULT false
    );
    CREATE INDEX IF NOT EXISTS ptc_journals_unfinished ON ptc_journals (id) WHERE NOT finished;
    CREATE TABLE IF NOT EXISTS ptc_journal_runs (
        run_id text PRIMARY KEY,
        journal integer NOT NULL REFERENCES ptc_journals ON DELETE CASCADE,
        started timestamptz NOT NULL DEFAULT clock_timestamp()
    );
    CREATE INDEX IF NOT EXISTS ptc_journal_runs_journal ON ptc_journal_runs (journal);
    CREATE TABLE IF NOT EXISTS ptc_journal_records (
        journal integer REFERENCES ptc_journals ON DELETE CASCADE,
        number integer,
        record bytea NOT NULL,
        PRIMARY KEY (journal, number)
    );
    CREATE TABLE IF NOT EXISTS ptc_journal_attachments (digest text PRIMARY KEY, content bytea NOT NULL);
"""
# The lock's first key is the table's own number, so that stores in two schemas never meet.
_LOCK = "SELECT pg_try_advisory_lock('ptc_journals'::regclass::oid::integer, %s)"
_UNFINISHED = """
    SELECT min(run_id) FROM ptc_journals JOIN ptc_journal_runs ON journal = id
    WHERE NOT finished AND NOT EXISTS (
        SELECT FROM pg_locks
        WHERE locktype = 'advisory' AND classid = 'ptc_journals'::regclass AND objid = id::oid
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    )
    GROUP BY id ORDER BY id
"""


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except psycopg.errors.UniqueViolation:
        raise FileExistsError("PostgreSQL has that already") from None
    except psycopg.Error as error:
        # Later lines may quote a record.
        first_line, _, _ = str(error).partition("\n")
        raise OSError(f"PostgreSQL: {first_line}") from None


def _column(database: Database, query: LiteralString, *parameters: Any) -> list[Any]:
    with _as_os_error():
        cursor = database.execute(query, parameters, binary=True)
        return [value for (value,) in cursor] if cursor.description else []


class _PostgresLog(JournalLog):
    """Each record is committed as it is appended, which leaves nothing to sync."""

    def __init__(self, database: Database, journal: int, records: Sequence[bytes]) -> None:
        self._database = database
        self._journal = journal
        self.records = records
        self._count = len(records)

    def append(self, record: bytes) -> None:
        self._count += 1
        query = "INSERT INTO ptc_journal_records VALUES (%s, %s, %s)"
        _column(self._database, query, self._journal, self._count, record)

    def attach(self, digest: str, content: bytes) -> bool:
        if not _column(self._database, "SELECT true FROM ptc_journal_attachments WHERE digest = %s", digest):
            query = "INSERT INTO ptc_journal_attachments VALUES (%s, %s) ON CONFLICT DO NOTHING"
            _column(self._database, query, digest, content)
        return True

    def add_run(self, run_id: str) -> None:
        query = """
            WITH reopened AS (UPDATE ptc_journals SET finished = false WHERE id = %s RETURNING id)
            INSERT INTO ptc_journal_runs (run_id, journal) SELECT %s, id FROM reopened
        """
        _column(self._database, query, self._journal, run_id)

    def finish(self) -> None:
        _column(self._database, "UPDATE ptc_journals SET finished = true WHERE id = %s", self._journal)

    def close(self) -> None:
        # The server would let go by itself, but only a moment after this run had been seen to end.
        with self._database:
            _column(self._database, "SELECT pg_advisory_unlock_all()::text")


class PostgresJournals:
    """Makes its four tables on first use. Each run that is under way takes one connection."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._has_tables = False

    def create(self, run_id: str) -> JournalLog:
        with ExitStack() as undo:
            database = undo.enter_context(self._connect())
            with _as_os_error(), database.transaction():
                (journal,) = _column(database, "INSERT INTO ptc_journals DEFAULT VALUES RETURNING id")
                _column(database, _LOCK, journal)
                log = _PostgresLog(database, journal, ())
                log.add_run(run_id)
            undo.pop_all()
        return log

    def claim(self, run_id: str) -> JournalLog | None:
        with ExitStack() as undo:
            database = undo.enter_context(self._connect())
            journal = _journal_of(database, run_id)
            (is_ours,) = _column(database, _LOCK, journal)
            if not is_ours:
                return None
            log = _PostgresLog(database, journal, _records(database, journal))
            undo.pop_all()
        return log

    def read(self, run_id: str) -> Sequence[bytes]:
        with self._connect() as database:
            return _records(database, _journal_of(database, run_id))

    def attachment(self, digest: str) -> bytes:
        query = "SELECT content FROM ptc_journal_attachments WHERE digest = %s"
        with self._connect() as database:
            for content in _column(database, query, digest):
                return content
        raise FileNotFoundError(digest)

    def run_ids(self) -> list[str]:
        with self._connect() as database:
            return _column(database, "SELECT run_id FROM ptc_journal_runs ORDER BY started")

    def unfinished(self) -> list[str]:
        with self._connect() as database:
            return _column(database, _UNFINISHED)

    def remove(self, run_id: str) -> None:
        with self._connect() as database:
            _column(database, "DELETE FROM ptc_journals WHERE id = %s", _journal_of(database, run_id))

    def _connect(self) -> Database:
        with _as_os_error(), ExitStack() as undo:
            try:
                database = undo.enter_context(psycopg.connect(self._url, autocommit=True))
            except psycopg.ProgrammingError:  # its words would quote the URL, password and all
                raise OSError("that is not a PostgreSQL URL") from None
            # A role that may not create tables can use those that are there.
            if not self._has_tables and _column(database, "SELECT to_regclass('ptc_journals')") == [None]:
                with database.transaction():
                    database.execute(_TABLES)
            self._has_tables = True
            undo.pop_all()
        return database


def _journal_of(database: Database, run_id: str) -> int:
    for journal in _column(database, "SELECT journal FROM ptc_journal_runs WHERE run_id = %s", run_id):
        return journal
    raise FileNotFoundError(run_id)


def _records(database: Database, journal: int) -> list[bytes]:
    query = "SELECT record FROM ptc_journal_records WHERE journal = %s ORDER BY number"
    return _column(database, query, journal)
