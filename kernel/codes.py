"""Every code with which the Kernel refuses, and the phase and exit status that follow from it."""

from typing import NamedTuple


class Meaning(NamedTuple):
    phase: str
    exit_status: int


# Phases stand in the order in which a run meets them. A `*` stands for a file's role, such as `trace`.
CODES = {
    Meaning("arguments", 2): """
        conflicting_arguments decision_invalid envelope_destination_exists file_not_found invalid_arguments
        profile_setup_failed project_host_undeclared run_ambiguous run_not_found source_unavailable
    """,
    Meaning("project", 3): "project_schema_invalid",
    Meaning("host", 3): """
        host_invalid host_schema_invalid host_unavailable installation_endpoint_*
        installed_limit_invalid
    """,
    Meaning("application", 3): """
        application_not_found application_unavailable contract_invalid document_limit_exceeded
        duplicate_property input_contract_failed input_invalid installed_limit_exceeded invalid_json
        override_invalid reference_missing required_property_missing schema_violation
    """,
    Meaning("experiment", 3): "cases_invalid experiment_changed experiment_invalid scorer_invalid",
    Meaning("bundle", 3): """
        bundle_invalid bundle_limit_exceeded compile_failed entry_invalid mission_undeclared
        syntax_invalid undefined_variable
    """,
    Meaning("provider_declaration", 3): """
        data_policy_denied dependency_invalid placement_denied provider_unknown selection_invalid
    """,
    Meaning("destination", 7): """
        *_destination_unavailable *_destination_unsafe *_directory_missing destination_exists
        destination_unsafe inspection_destination_exists invalid_*_destination invalid_destination
        private_destination_required unsupported_platform
    """,
    Meaning("local_preflight", 4): """
        adapter_unavailable authorization_not_applicable authorization_target_unknown command_not_found
        environment_file_* environment_unavailable executable_unavailable fixtures_unreadable
        local_check_timeout replay_artifact_invalid replay_companion_invalid replay_companion_missing
        replay_result_digested journal_invalid journal_unavailable run_busy run_not_resumable
    """,
    Meaning("active_preflight", 4): """
        authentication_rejected authorization_rejected authorization_required authorization_unavailable
        connectivity_unavailable credential_unavailable selection_validation_timeout
    """,
    Meaning("provider_acquisition", 4): """
        capability_requirement_missing provider_acquisition_timeout provider_endpoint_*
        provider_protocol_error provider_protocol_version_unsupported provider_tool_missing
        provider_unavailable
    """,
    Meaning("execution", 5): """
        cancelled llm_* replay_diverged replay_fixture_missing resume_diverged session_closed workflow_failed
    """,
    Meaning("execution", 6): """
        capability_quota_exceeded model_output_truncated run_timeout runtime_limit_exceeded
        turn_limit_exceeded
    """,
    Meaning("execution", 7): """
        event_capture_limit_exceeded event_sink_unavailable inspection_sink_error journal_sink_error
    """,
    Meaning("execution", 8): "approval_required",
    Meaning("result_cleanup", 7): """
        provider_cleanup_failed result_contract_failed result_invalid result_limit_exceeded
    """,
    Meaning("publication", 7): """
        *_publication_failed destination_collision initialization_* inspection_persistence_failed
    """,
    Meaning("publication", 74): "envelope_publication_failed",
    Meaning("internal", 70): "internal_error",
}

# A command that starts no run names itself as the phase, and exits with 1 unless it stands here.
_COMMAND_STATUS = {"arguments": 2, "telemetry": 2, "threshold": 9}


def command_status(phase: str) -> int:
    return _COMMAND_STATUS.get(phase, 1)


def meaning_of(code: str, phase: str | None = None) -> Meaning:
    """Where a code belongs. A code that is not listed is a fault of our own.

    `phase` is for the few faults that can be met in more than one, such as a file that is too large.
    """
    listed = _listed(code) or Meaning("internal", 70)
    if phase is None or phase == listed.phase:
        return listed
    return next(meaning for meaning in CODES if meaning.phase == phase)


def _listed(code: str) -> Meaning | None:
    from fnmatch import fnmatchcase

    by_pattern = None
    for meaning, names in CODES.items():
        for name in names.split():
            if name == code:
                return meaning
            if "*" in name and fnmatchcase(code, name):
                by_pattern = meaning
    return by_pattern
