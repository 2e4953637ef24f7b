"""What an envelope tells a script about a failure, and what it keeps back."""

import json
from contextlib import nullcontext, suppress

import pytest

from ptclisp.analysis import run_project
from ptclisp.analysis.running.envelope import SCHEMA
from ptclisp.kernel import KernelError
from ptclisp.kernel.providers import Installation, Provider, ProviderFactory
from ptclisp.kernel.schemas import Schema


class Store(ProviderFactory):
    """Fails at the step that its settings name."""

    def check(self, installation, selection):
        if installation.settings["fault"] == "check":
            raise KernelError("selection_invalid", "SECRET")
        return {}

    def preflight(self, installation, selection):
        if installation.settings["fault"] == "preflight":
            raise KernelError("command_not_found", "SECRET")

    def credential_names(self, settings):
        return ["SECRET"] if settings["fault"] == "credentials" else []

    def open(self, request):
        if request.installation.settings["fault"] == "open":
            raise OSError("SECRET")
        return nullcontext(Provider([]))


def envelope_of(project, **options):
    with suppress(KernelError):
        run_project(project, **options)
    (file,) = project.glob(".ptc/envelopes/*")
    text = file.read_text()
    assert "SECRET" not in text and str(project) not in text
    assert not Schema(SCHEMA).faults(envelope := json.loads(text))
    return envelope


def with_stores(write_project, body, fault=None):
    project = write_project(body, providers={"mission": [{"name": "first"}, {"name": "second"}]})
    faults = {"first": None, "second": fault}
    installations = {name: Installation("store", "v1", {"fault": each}) for name, each in faults.items()}
    return envelope_of(project, installations=installations, factories={"store": Store()})["error"]


@pytest.mark.parametrize(
    ("fault", "operation", "activity"),
    [
        ("check", "selection", False),
        ("preflight", "local", False),
        ("credentials", "credentials", False),
        ("open", "acquisition", True),
    ],
)
def test_a_providers_failure_names_it_and_the_step(write_project, fault, operation, activity):
    error = with_stores(write_project, "1", fault)
    where = {"destination": "mission", "index": 1}
    assert error["subject"] == {
        "kind": "provider",
        "name": "second",
        "operation": operation,
        "occurrence": where,
    }
    assert (error["provider_activity"], error["notes"], error["span"]) == (activity, [], None)


def test_a_failed_run_says_whether_it_had_providers(write_project):
    error = with_stores(write_project, '(fail "SECRET")')
    assert (error["provider_activity"], error["subject"]) == (True, None)
    assert envelope_of(write_project("(fail 1)", name="bare"))["error"]["provider_activity"] is False


@pytest.mark.parametrize(
    "reply", [{"error": "unavailable"}, {"content": "SECRET", "finish_reason": "length"}]
)
def test_an_agents_failure_names_its_model(write_project, reply):
    project = write_project('(agent.core/run "t" {})', libraries=["agent.core"], missions={"default": {}})
    subject = envelope_of(project, models={"m": [reply]})["error"]["subject"]
    assert (subject["name"], subject["operation"]) == ("m", "execution")


@pytest.mark.parametrize(
    ("body", "code", "text"),
    [('["é" (inc SECRET) 2]', "undefined_variable", "(inc SECRET)"), ('["é" }', "syntax_invalid", "")],
)
def test_code_that_does_not_compile_is_placed_in_bytes(write_project, body, code, text):
    error = envelope_of(project := write_project(body))["error"]
    assert (error["code"], error["source"]["name"], error["source"]["line"]) == (code, "main.clj", 4)
    source, start, end = (
        (project / "main.clj").read_bytes(),
        error["span"]["start_byte"],
        error["span"]["end_byte"],
    )
    assert source[start:end].decode() == text and source[:start].endswith('["é" '.encode())


def test_warnings_are_codes_even_in_a_private_run(write_project):
    project = write_project('(llm/request {"messages" []})', libraries=["llm"], events={"policy": "private"})
    envelope = envelope_of(project, models={"m": lambda _: {"content": "SECRET", "tokens": {"SECRET": 1}}})
    assert [(each["code"], each["provider"]) for each in envelope["warnings"]] == [
        ("model_usage_unreadable", "m")
    ]


def test_a_warning_of_the_command_leaves_its_path_out(write_project, tmp_path):
    (warning,) = envelope_of(write_project("1"), record_fixtures=tmp_path / "SECRET.jsonl")["warnings"]
    assert warning == {"code": "no_fixtures_recorded", "message": "no fixtures recorded", "provider": None}
