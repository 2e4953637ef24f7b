"""Evidence: how runs are stored, admitted and questioned."""

from typing import TYPE_CHECKING, Any

from ptclisp.lazy import exports

if TYPE_CHECKING:
    from .capabilities import analysis_capabilities as analysis_capabilities
    from .capabilities import catalog_capability as catalog_capability
    from .catalog import Catalog as Catalog
    from .catalog import open_catalog as open_catalog
    from .errors import EvidenceError as EvidenceError
    from .evidence import Evidence as Evidence
    from .evidence import open_traces as open_traces
    from .explore import explore_capabilities as explore_capabilities
    from .export.otlp import send_otlp as send_otlp
    from .export.otlp import write_otlp as write_otlp
    from .export.parquet import export_parquet as export_parquet
    from .running.journal.history import JournalRun as JournalRun
    from .running.journal.store import JournalLog as JournalLog
    from .running.journal.store import JournalStore as JournalStore
    from .running.project import run_project as run_project
    from .running.recorded import RecordedRun as RecordedRun
    from .running.recording import record_run as record_run
    from .running.recording import replay_run as replay_run
    from .running.recording import resume_run as resume_run
    from .running.sessions import StoredSession as StoredSession
    from .running.sessions import record_session as record_session
    from .running.sessions import resume_session as resume_session
    from .running.stores import RunStore as RunStore
    from .running.stores import open_store as open_store
    from .store.ceilings import OPERATOR as OPERATOR
    from .store.ceilings import PROFILE as PROFILE
    from .store.ceilings import Ceilings as Ceilings
    from .store.importing import import_evidence as import_evidence
    from .store.verification import verify as verify
    from .transcript import read_transcript as read_transcript

# The locals of this layer are the host's, and do not count towards a program's memory.
HOLDS_PROGRAM_VALUES = False

_MODULES = {
    ".capabilities": "analysis_capabilities catalog_capability",
    ".catalog": "Catalog open_catalog",
    ".store.ceilings": "OPERATOR PROFILE Ceilings",
    ".errors": "EvidenceError",
    ".evidence": "Evidence open_traces",
    ".explore": "explore_capabilities",
    ".export.otlp": "send_otlp write_otlp",
    ".export.parquet": "export_parquet",
    ".store.importing": "import_evidence",
    ".running.recorded": "RecordedRun",
    ".running.recording": "record_run replay_run resume_run",
    ".running.sessions": "StoredSession record_session resume_session",
    ".running.stores": "RunStore open_store",
    ".running.journal.history": "JournalRun",
    ".running.journal.store": "JournalLog JournalStore",
    ".running.project": "run_project",
    ".transcript": "read_transcript",
    ".store.verification": "verify",
}
if not TYPE_CHECKING:  # or a type checker would accept any name
    __all__, _find, __dir__ = exports(__name__, _MODULES)

    def __getattr__(name: str) -> Any:
        from .extras import found_or_refusing

        return found_or_refusing(_find, name)
