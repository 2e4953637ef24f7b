"""Recording any Kernel's run into a store: afresh, as the continuation of another, or as a replay."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from ptclisp.codec import JsonError, decode, encode

from ...kernel import Kernel, KernelError, RunResult, Sink
from ...kernel.recording.interrupts import holding_signals
from ...kernel.recording.sinks import both
from ...kernel.recording.vocabulary import safe_user_labels
from ..store.files import valid_stem
from ..store.labels import label_document
from ..store.publication.artifacts import Reservation
from .envelope import new_run_ref
from .journal.history import History
from .journal.recorder import Recorder, ending_of
from .recorded import RecordedRun
from .stores import RunStore, open_store

Live = Literal["model", "tools"]
Observer = Callable[[str, RunResult | None], object]


def record_run(
    kernel: Kernel,
    store: RunStore,
    input: Mapping[str, Any] | None = None,
    *,
    labels: Mapping[str, str] = {},
    notes: Mapping[str, Any] = {},
    run_id: str | None = None,
    events: Sink | None = None,
    inspection: Sink | None = None,
) -> RecordedRun:
    """Run the Kernel's entry, and keep its trace, private records and journal in the store.

    `labels` are your own text by name, by which runs are selected and grouped later.
    `notes` is JSON data for your own use, which `store.find` gives back. `events` and `inspection` get what
    the run writes, as the store does. A refusal raises KernelError, and a run that fails or waits is
    returned. An interrupt is raised again once the evidence is sealed.
    """
    run_id = checked_run_id(run_id)
    facts = {"notes": checked_notes(notes), "labels": checked_labels(labels)}
    with store.new_journal(run_id) as log:
        recorder = Recorder(kernel, log, run_id, facts)
        return _uninterrupted(
            record(kernel, store, input, run_id, recorder, events, inspection, labels=labels)
        )


def resume_run(
    kernel: Kernel,
    store: RunStore,
    run: str,
    *,
    approve: Iterable[str] = (),
    deny: Mapping[str, str] = {},
    answers: Mapping[str, Any] = {},
    admit: Callable[[History], None] | None = None,
    run_id: str | None = None,
    events: Sink | None = None,
    inspection: Sink | None = None,
) -> RecordedRun:
    """Go on with a run that waits or was cut off, as a new run. No call that was answered is made again.

    By the ID of a pending call, `approve` lets it be made, `deny` gives the program an error with a reason,
    and `answers` gives it a value. A call with no decision waits again. `admit` sees the journal
    first, and may raise to leave the run as it is.
    """
    from .journal.decisions import Decisions
    from .journal.resumption import Resumption

    run_id = checked_run_id(run_id)
    with store.claimed(run) as (log, history):
        history.require_kind(is_session=False)
        if admit:
            admit(history)
        resumption = Resumption(kernel, log, run_id, history, Decisions(approve, deny, answers))
        return _uninterrupted(
            record(
                kernel, store, history.input, run_id, resumption, events, inspection, labels=history.labels
            )
        )


def replay_run(
    kernel: Kernel,
    store: RunStore,
    run: str = "latest",
    *,
    live: Live | None = None,
    writes: bool = False,
    into: RunStore | None = None,
    events: Sink | None = None,
    inspection: Sink | None = None,
) -> RecordedRun:
    """Run the Kernel's entry on the input and the answers of a recorded run, and compare how they end.

    `live="model"` asks the Kernel's models, and calls no tool. `live="tools"` calls its tools under the
    recorded replies, but only those that read, unless `writes` is true. The replay is kept in memory, or
    else in the store `into`.
    """
    from .replay.playback import Playback

    history = store.history((store.latest_recording() or run) if run == "latest" else run)
    into = into or open_store()
    run_id = new_run_ref()
    with into.new_journal(run_id) as log:
        playback = Playback(kernel, log, run_id, history, live, writes)
        return _uninterrupted(
            record(playback.kernel, into, history.input, run_id, playback, events, inspection)
        )


def record(
    kernel: Kernel,
    store: RunStore,
    input: Mapping[str, Any] | None,
    run_id: str,
    recorder: Recorder | None,
    events: Sink | None = None,
    inspection: Sink | None = None,
    observe: Observer | None = None,
    labels: Mapping[str, str] = {},
) -> RecordedRun:
    """Reserve, run and publish. An interrupt is returned, for the caller to raise when it is ready."""
    interrupt = None
    with holding_signals(), store.reserve(run_id, kernel.private) as reserved:
        if observe:
            observe(run_id, None)
        trace = both(reserved.events, kernel.events if events is None else events)
        records = both(reserved.records, kernel.inspection if inspection is None else inspection)
        if document := label_document(kernel.application.labels, labels):
            store.keep_labels(run_id, document)
        try:
            result = kernel.run(
                input, events=trace, inspection=records, run_id=run_id, journal=recorder, labels=labels
            )
        except (KeyboardInterrupt, SystemExit) as error:
            if "run_result" not in vars(error):  # it came before the run had started
                raise
            interrupt = error
            result: RunResult = vars(error)["run_result"]
        if observe:
            observe(run_id, result)
        reason = result.error.reason if result.error else None
        errors: list[KernelError] = [result.error] if result.error else []
        errors += publish(reserved, recorder, reason, result)
    done = RecordedRun(result, errors, store, reserved.paths, result.model_calls, interrupt=interrupt)
    return recorder.concluded(done) if recorder else done


def publish(
    reserved: Reservation, recorder: Recorder | None, reason: str | None, result: RunResult | None = None
) -> list[KernelError]:
    """Seal the evidence of a run or a session that has stopped, and then end its journal."""
    encoded = result.encoded if result else None
    failures: list[KernelError] = [
        *reserved.publish(encoded, records_whole=reason != "inspection_sink_error")
    ]
    if recorder is None:
        return failures
    facts = ending_of(result) if result else {}
    if reserved.artifact_digest:
        facts["artifact_digest"] = reserved.artifact_digest
    try:
        recorder.end(reason, facts)
    except OSError as error:
        message = f"the end of the run could not be written to its journal: {error}"
        failures.append(KernelError("journal_publication_failed", message))
    return failures


def checked_run_id(run_id: str | None) -> str:
    if run_id is None:
        return new_run_ref()
    if not valid_stem(run_id) or len(run_id) > 200 or run_id == "latest":
        message = (
            "a run ID has up to 200 letters, digits and . _ -, starts with neither sign, and is not latest."
        )
        raise KernelError("invalid_arguments", message)
    return run_id


def checked_labels(labels: Mapping[str, str]) -> dict[str, str]:
    safe_user_labels(labels)
    return dict(labels)


def checked_notes(notes: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return decode(encode(dict(notes)))
    except JsonError as error:
        raise KernelError("invalid_arguments", f"the notes must be JSON data, and are {error}.") from None


def _uninterrupted(done: RecordedRun) -> RecordedRun:
    if done.interrupt:
        raise done.interrupt
    for exception in done.result.escapes.values():
        raise exception
    return done
