"""Profiles: fixed recipes that join some directories to the preludes and capabilities that may read them.

A profile is a value. Whoever has another kind of evidence makes one, and hands it to `ProfileSession`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ptclisp.codec import encode

from .. import preludes
from ..kernel.capability import Capability
from ..kernel.recording.vocabulary import digest
from .capabilities import analysis_capabilities, catalog_capability
from .errors import EvidenceError
from .evidence import open_traces
from .explore import CAPABILITY_NAMES, explore_capabilities
from .locations import labels_beside
from .reports.notes import artifact_notes
from .store import ceilings
from .store.traces.capture import Progress

# Each applies to one form, since a session lasts as long as its user wants.
LIMITS = {
    "run_duration_ms": 1_800_000,
    "evaluation_timeout_ms": 10_000,
    "subordinate_evaluations": 64,
    "subordinate_source_checks": 64,
    "subordinate_source_bytes": 65_536,
    "mission_capability_calls": 512,
    "mission_capability_calls_per_name": 256,
    "protocol_errors": 32,
    "normal_event_count": 1_408,
    "capability_argument_bytes": 262_144,
    "capability_result_bytes": 1_000_000,
    "terminal_result_bytes": 1_000_000,
    # These count Python's objects, which take up to twenty times the bytes of a full page's JSON.
    "evaluation_history_bytes": 64_000_000,
    "evaluation_memory_bytes": 64_000_000,
    "evaluation_heap_words": 32_000_000,
}

# Enough for one form to open every run of the largest capture.
OPERATOR_LIMITS = {
    "run_duration_ms": 1_800_000,
    "evaluation_timeout_ms": 600_000,
    "parallel_timeout_ms": 600_000,
    "subordinate_source_bytes": 1_000_000,
    "mission_capability_calls": 4_000_000,
    "mission_capability_calls_per_name": 2_000_000,
    "capability_argument_bytes": 64_000_000,
    "capability_result_bytes": ceilings.OPERATOR.item_bytes,
    "provider_heap_words": 250_000_000,
    "terminal_result_bytes": 256_000_000,
    "evaluation_history_bytes": 2_000_000_000,
    "evaluation_memory_bytes": 2_000_000_000,
    "evaluation_heap_words": 250_000_000,
}


class Resource(NamedTuple):
    kind: str
    summary: str
    required: bool = True


class CaptureRequest(NamedTuple):
    """What to capture: the directories by resource name, and the runs if only some are selected."""

    resources: Mapping[str, Path]
    runs: Sequence[str] | None = None
    progress: Progress | None = None


class Capture(NamedTuple):
    """One immutable look at the resources. Its capabilities are all the authority that a session has.

    `counts` gives each resource's `file_count` and `run_count`. `notes` are for the person at the prompt.
    """

    capabilities: Sequence[Capability]
    counts: Mapping[str, Any]
    close: Callable[[], object] = lambda: None
    notes: Sequence[str] = ()


class Profile(NamedTuple):
    """`components` are shipped preludes, and `capabilities` the names of what `capture` grants.

    A `private` profile's answers hold private data. An `operator` one serves a person who reads their own
    evidence: it leaves a trace only when asked, and may write beside what it reads. `extras` are the
    components that a session goes without when a swapped prelude lacks what they call.
    """

    id: str
    summary: str
    label: str
    components: tuple[str, ...]
    capabilities: tuple[str, ...]
    resources: Mapping[str, Resource]
    capture: Callable[[CaptureRequest], Capture]
    limits: Mapping[str, int] = LIMITS
    private: bool = False
    selects_runs: bool = False
    operator: bool = False
    extras: tuple[str, ...] = ()
    facts: Mapping[str, Any] = {}

    def describe(self) -> dict[str, Any]:
        """The static contract. It holds no path and opens nothing."""
        sources = (component.source for component in preludes.closure(self.components))
        classes = ("source_data_class", "result_data_class") if self.private else ()
        return {
            "id": self.id,
            "summary": self.summary,
            "components": list(self.components),
            "namespaces": sorted(filter(None, map(preludes.namespace_of, sources))),
            "explicit_capabilities": sorted(self.capabilities),
            "resources": {name: resource._asdict() for name, resource in self.resources.items()},
            "limits": dict(self.limits),
            "persistence_policy": "canonical-trace-on-close",
            "result_policy": "private-terminal-v1" if self.private else "bounded-json-v1",
            "frontend": _PRIVATE_FRONTEND if self.private else _PUBLIC_FRONTEND,
            **{key: "private_inspection" for key in classes},
            **self.facts,
        }

    @property
    def digest(self) -> str:
        """Commits to the contract and to the source of the shipped preludes."""
        sources = {component.id: component.source_hash for component in preludes.closure(self.components)}
        return digest(encode([self.describe(), sources]))


_FORMATS = ["clojure", "jsonl"]
_UNATTENDED = ["eval", "load", "script", "stdin"]
_PUBLIC_FRONTEND = {
    "input_modes": ["interactive", *_UNATTENDED],
    "output_formats": _FORMATS,
    "continue_on_error": "repeated-eval-only",
}
_PRIVATE_FRONTEND = {
    "input_modes": ["interactive", "load"],
    "output_formats": ["clojure"],
    "continue_on_error": "forbidden",
    "private_terminal": "required",
    "private_unattended": {"input_modes": _UNATTENDED, "output_formats": _FORMATS},
}


def _capture_evidence(
    table: ceilings.Ceilings, request: CaptureRequest, *, for_operator: bool = False, labels: bool = False
) -> Capture:
    evidence = open_traces(
        request.resources["traces"],
        inspection=request.resources.get("inspection"),
        labels=labels_beside(request.resources["traces"]) if labels else None,
        runs=request.runs,
        ceilings=table,
        progress=request.progress,
    )
    notes = []
    for name, counts in evidence.capture.items():
        if not counts["file_count"]:
            wanted = "RUN.ptcins" if name == "inspection" else "RUN.jsonl"
            notes.append(
                f"the {name} directory holds no {wanted} file that this session may read. "
                f"A project keeps them in .ptc/{name}."
            )
    if notes and not for_operator:
        evidence.close()
        raise EvidenceError("source_unavailable", notes[0])
    if damaged := [file for component in evidence.isolated for file in component.files]:
        named = [file.name for file in damaged if file.displayable][:3]
        if len(damaged) > len(named):
            named.append(f"{len(damaged) - len(named):,} unnamed here")
        notes.append(f"damaged traces are left out: {', '.join(named)}. `ptc verify` says why.")
    notes += artifact_notes(evidence)
    # A session is granted only those of them that its profile names.
    capabilities = [*analysis_capabilities(evidence), *explore_capabilities(evidence)]
    return Capture(capabilities, evidence.capture, evidence.close, notes)


def _capture_catalog(request: CaptureRequest) -> Capture:
    from .catalog import open_catalog

    catalog = open_catalog(request.resources["traces"], request.resources["inspection"])
    return Capture([catalog_capability(catalog)], catalog.capture)


PUBLIC = Profile(
    id="run-analysis-v1",
    summary="Question the canonical traces in one directory.",
    label="ptc.run-analysis.repl",
    components=("cap", "analysis"),
    capabilities=("analysis-counters", "analysis-open", "analysis-read", "analysis-runs"),
    resources={"traces": Resource("normal-trace-directory", "A directory of RUN.jsonl traces.")},
    capture=partial(_capture_evidence, ceilings.PROFILE),
)

_BOTH_TRACES = "A directory of RUN.jsonl and RUN.private.jsonl traces."
_ARTIFACTS = "A directory of sealed RUN.ptcins artifacts."

PRIVATE = PUBLIC._replace(
    id="private-run-analysis-v2",
    summary="Question traces together with the prompts, programs and payloads that their runs recorded.",
    label="ptc.private-run-analysis.repl",
    resources={
        "traces": Resource("private-authorized-trace-directory", _BOTH_TRACES),
        "inspection": Resource("private-inspection-directory", _ARTIFACTS),
    },
    private=True,
    selects_runs=True,
    facts={"trace_capture_policy": "private-authorized-canonical-v1"},
)

CATALOG = Profile(
    id="private-run-catalog-v1",
    summary="List runs by their metadata, to choose those to analyse. No payload is read.",
    label="ptc.private-run-catalog.repl",
    components=("cap", "analysis.catalog"),
    capabilities=("analysis-catalog",),
    resources={
        "traces": Resource("private-catalog-trace-directory", _BOTH_TRACES),
        "inspection": Resource("private-catalog-inspection-directory", _ARTIFACTS),
    },
    capture=_capture_catalog,
    private=True,
    facts={"catalog_generation": "ptc-run-catalog-v1"},
)

PROFILES = {profile.id: profile for profile in (PUBLIC, PRIVATE, CATALOG)}


def operator_profile(*, private: bool, labels: bool = True) -> Profile:
    """The recipe of `ptc repl --traces`: the same evidence under higher ceilings, with `explore`.

    Without `labels`, the text of a run's labels is withheld, as it is from the traces.
    """
    base = PRIVATE if private else PUBLIC
    return base._replace(
        id="private-operator-analysis-v1" if private else "operator-analysis-v1",
        label="ptc.operator-analysis.repl",
        components=(*base.components, "explore"),
        capabilities=(*base.capabilities, *CAPABILITY_NAMES),
        extras=("explore",),
        capture=partial(_capture_evidence, ceilings.OPERATOR, for_operator=True, labels=labels),
        limits=OPERATOR_LIMITS,
        selects_runs=True,
        operator=True,
    )
