"""`telemetry-analysis-v1`: the shipped `analysis` prelude, with the registry behind its four calls."""

from collections.abc import Sequence

from ..analysis.capabilities import query_capability
from ..analysis.errors import EvidenceError
from ..analysis.profiles import PUBLIC, Capture, CaptureRequest, Profile, Resource
from ..analysis.queries.options import PAGING, schema
from ..kernel.capability import Capability
from .errors import TelemetryError
from .events import Json
from .queries import CHOICES, COLLECTIONS, RUN_FILTERS, RUNS_OPTIONS, RegistrySnapshot


def _capture(request: CaptureRequest) -> Capture:
    root = request.resources["registry"]
    try:
        snapshot = RegistrySnapshot(root / "runs" if (root / "runs").is_dir() else root)
    except TelemetryError as error:
        raise EvidenceError(error.code, error.message) from None
    except OSError as error:
        raise EvidenceError(
            "source_unavailable", f"the registry cannot be read ({error.strerror})."
        ) from None
    if not snapshot.run_count:
        message = (
            "the registry holds no run that folds. Name the directory that holds runs/, such as telemetry."
        )
        raise EvidenceError("source_unavailable", message)
    counts = {"registry": {"file_count": snapshot.file_count, "run_count": snapshot.run_count}}
    damage = f"{snapshot.damaged:,} of its files are damaged. `ptc telemetry reconcile` says where and why."
    return Capture(_capabilities(snapshot), counts, notes=[damage] if snapshot.damaged else [])


def _capabilities(snapshot: RegistrySnapshot) -> list[Capability]:
    filters = [key for collection in COLLECTIONS.values() for key in collection.filters]
    read = _schema(["run_id", "collection", *filters, *PAGING], required=["run_id", "collection"])
    operations = {
        "counters": (
            snapshot.counters,
            _schema(RUN_FILTERS),
            "Count the selected runs, and sum what is known.",
        ),
        "open": (
            snapshot.open,
            _schema(["run_id"], required=["run_id"]),
            "One folded run and its collections.",
        ),
        "read": (snapshot.read, read, "Read one page of one of a run's collections."),
        "runs": (snapshot.runs, _schema(RUNS_OPTIONS), "List one page of runs, newest first."),
    }
    return [query_capability(f"analysis-{name}", *parts) for name, parts in operations.items()]


def _schema(keys: Sequence[str], required: Sequence[str] = ()) -> Json:
    shape = schema(keys, required)
    choices = CHOICES | {"collection": tuple(COLLECTIONS)}
    shape["properties"] |= {
        key: {"type": "string", "enum": list(choices[key])} for key in keys if key in choices
    }
    return shape


PROFILE = Profile(
    id="telemetry-analysis-v1",
    summary="Question the runs of a telemetry registry.",
    label="ptc.telemetry-analysis.repl",
    components=PUBLIC.components,
    capabilities=PUBLIC.capabilities,
    resources={"registry": Resource("telemetry-registry-directory", "The directory that holds runs/.")},
    capture=_capture,
)
