import hashlib
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.kernel import (
    Contract,
    Kernel,
    KernelError,
    load_input,
    load_manifest,
    load_override,
    load_prelude,
    load_project,
)


def refused(function, *arguments, **options):
    with pytest.raises(KernelError) as caught:
        function(*arguments, **options)
    return caught.value


def workflow(*components, entry="main/run"):
    return {"components": list(components), "entry": entry}


MAIN = {"id": "main", "path": "main.clj"}


def test_a_manifest_runs(manifest):
    assert Kernel(load_manifest(manifest())).run().value == 1


@pytest.mark.parametrize(
    ("changes", "code", "pointer", "words"),
    [
        ({"limts": {}}, "schema_violation", "/limts", "Did you mean limits?"),
        ({"limits": {"run_duration": 5}}, "schema_violation", "/limits/run_duration", "run_duration_ms?"),
        ({"limits": {"protocol_errors": 0}}, "schema_violation", "/limits/protocol_errors", "at least 1"),
        ({"version": 2}, "schema_violation", "/version", "must be 1"),
        ({"events": {"policy": "privat"}}, "schema_violation", "/events/policy", "Did you mean private?"),
        ({"labels": {"tags": {"mode": "x"}}}, "schema_violation", "/labels/tags/mode", '"agent"'),
        ({"missions": {"Bad": {}}}, "schema_violation", "/missions", "key that must match"),
        ({"missions": {"a": {"date": {}}}}, "schema_violation", "/missions/a/date", "Did you mean data?"),
        (
            {"providers": {"mission": [{"name": "x"}] * 2}},
            "schema_violation",
            "/providers/mission/1",
            "again",
        ),
        ({"input": {"value": []}}, "schema_violation", "/input/value", "not an array"),
        ({"input": {"path": "main.cj"}}, "reference_missing", "/input/path", "Did you mean main.clj?"),
        ({"workflow": {"components": []}}, "required_property_missing", "/workflow/entry", '"entry"'),
        (
            {"workflow": workflow({"id": "a"})},
            "required_property_missing",
            "/workflow/components/0/path",
            "path",
        ),
        (
            {"workflow": workflow({"library": "kernl"})},
            "bundle_invalid",
            "/workflow/components",
            "mean kernel?",
        ),
        ({"workflow": workflow(MAIN, MAIN)}, "bundle_invalid", "/workflow/components", "given twice"),
        (
            {"workflow": workflow({**MAIN, "dependencies": ["capp"]})},
            "bundle_invalid",
            "/workflow/components",
            "Did you mean cap?",
        ),
    ],
)
def test_a_bad_manifest_is_refused_at_its_place(manifest, changes, code, pointer, words):
    path = manifest(**changes)
    error = refused(load_manifest, path)
    assert (error.code, error.pointer, error.exit_status) == (code, pointer, 3)
    assert error.message.startswith(f"{path}:") and words in error.message


def test_the_line_is_that_of_the_key(manifest):
    path = manifest(limits={"protocol_errors": 3, "nope": 1})
    line = int(refused(load_manifest, path).message.removeprefix(f"{path}:").split(":")[0])
    assert '"nope"' in path.read_text().splitlines()[line - 1]


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ('{"version": 1,\n "version": 1}', "duplicate_property", ":2:2:"),
        ('{"version": 1,\n}', "invalid_json", "trailing comma"),
        ("", "invalid_json", ":1:1: the file is empty"),
        ("```json\n{}\n```", "invalid_json", "Markdown fence"),
        ("{“version”: 1}", "invalid_json", "straight double quotes"),
        ('{"version":\u00a01}', "invalid_json", "invisible character"),
        ('{"path": "src\\main.clj"}', "invalid_json", "backslash doubled"),
        ('{"a": NaN}', "invalid_json", "finite"),
        ("[" * 60 + "]" * 60, "document_limit_exceeded", "nested"),
        ("[]", "schema_violation", "must be of type object"),
    ],
)
def test_text_that_is_not_a_manifest(tmp_path, text, code, words):
    (tmp_path / "ptc.json").write_text(text)
    error = refused(load_manifest, tmp_path / "ptc.json")
    assert error.code == code and words in error.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same_bundle(manifest, tmp_path, encoding):
    path = manifest(input={"value": {"n": "Åsa"}})
    clean = Kernel(load_manifest(path))
    for file in (path, tmp_path / "main.clj"):
        file.write_bytes(file.read_text().replace("\n", "\r\n").encode(encoding))
    saved = Kernel(load_manifest(path))
    assert (saved.run().value, saved.workflow.bundle.hash) == ("Åsa", clean.workflow.bundle.hash)


def test_names_may_have_spaces_accents_and_backslashes(manifest, tmp_path):
    (tmp_path / "Mes données").mkdir()
    (tmp_path / "Mes données" / "in put.json").write_text('{"n": 7}')
    assert load_manifest(manifest(input={"path": "Mes données\\in put.json"})).input == {"n": 7}


@pytest.mark.parametrize(
    "name", ["../outside.json", "/outside.json", "C:\\outside.json", "link.json", "pipe", "."]
)
def test_references_stay_inside_and_are_regular_files(manifest, tmp_path, tmp_path_factory, name):
    outside = tmp_path_factory.mktemp("other") / "outside.json"
    outside.write_text("{}")
    (tmp_path / "link.json").symlink_to(outside)
    os.mkfifo(tmp_path / "pipe")
    assert refused(load_manifest, manifest(input={"path": name})).code == "reference_missing"


def test_input_must_be_an_object(tmp_path):
    (tmp_path / "in.json").write_text("[1]")
    assert refused(load_input, tmp_path / "in.json").code == "input_invalid"


@pytest.mark.parametrize("text", ['{"k4242": 1,\n"k4242": 2}', '{"a":\n4242e999}', '{"a":\nk4242}'])
def test_a_fault_in_a_private_input_is_placed_but_not_quoted(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.json").write_text(text)
    error = refused(load_input, "in.json", private=True)
    assert error.message.startswith("in.json:2:1:") and "4242" not in f"{error.message}{error.pointer}"


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 2)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["path", "value", "type", "oneOf", "properties", "required", "items", "a", "tags", "enum"]
            ),
            inner | st.sampled_from(["object", "array", "string", "main.clj"]),
            max_size=3,
        )
    ),
    max_leaves=8,
)


def test_any_json_in_a_manifest_loads_or_is_refused(manifest):
    keys = st.sampled_from(["workflow", "input", "missions", "contracts", "providers", "limits", "labels"])

    @settings(max_examples=150)
    @given(keys, JSON)
    def check(key, value):
        path = manifest(**{key: value})
        try:
            assert load_manifest(path).entry == "main/run"
        except KernelError as error:
            assert error.exit_status == 3 and str(path.parent) in error.message

    check()


@settings(max_examples=150)
@given(JSON)
def test_any_json_as_a_contract_compiles_or_is_refused(node):
    try:
        assert Contract({"type": "object", "properties": {"a": node}}).faults({"b": 1})
    except KernelError as error:
        assert error.code == "contract_invalid"


def write_project(tmp_path, **changes):
    document = {"kind": "ptc-project", "version": 1, "application": {"path": "ptc.json"}, **changes}
    (tmp_path / "ptc-project.json").write_text(json.dumps(document))
    return tmp_path / "ptc-project.json"


def test_a_project_is_found_in_a_directory_before_a_manifest(manifest, tmp_path):
    assert refused(load_project, tmp_path).code == "application_not_found"
    path = manifest()
    assert load_project(tmp_path) == load_project(path) and load_project(path).path is None
    write_project(tmp_path, artifacts={"root": ".ptc"}, host={"path": "h.json", "env_file": {"path": ".env"}})
    project = load_project(tmp_path)
    assert (project.application, project.host, project.env_file) == (
        path,
        tmp_path / "h.json",
        tmp_path / ".env",
    )
    assert project.artifacts == (tmp_path / ".ptc", True, False, False, True)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"artifact": {}}, "Did you mean artifacts?"),
        ({"artifacts": {"root": "../out"}}, "relative path"),
        ({"artifacts": {"root": ".ptc", "trace": False, "inspection": True}}, '"trace"'),
        ({"kind": "project"}, '"ptc-project"'),
    ],
)
def test_a_bad_project(tmp_path, changes, words):
    error = refused(load_project, write_project(tmp_path, **changes))
    assert (error.phase, error.code) == ("project", "project_schema_invalid") and words in error.message


def test_an_input_contract_is_closed_and_checked_before_the_run(manifest, tmp_path):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    (tmp_path / "in.schema.json").write_text(json.dumps(schema))
    application = load_manifest(manifest(contracts={"input_schema": {"path": "in.schema.json"}}))
    kernel = Kernel(application)
    assert kernel.run({"n": 5}).value == 5
    assert (refused(kernel.run, {}).code, refused(kernel.run, {}).pointer) == ("input_contract_failed", "/n")
    assert "secret" in refused(kernel.run, {"n": 1, "secret": 2}).message
    assert "secret" not in refused(Kernel(application, private_input=True).run, {"n": 1, "secret": 2}).message


@pytest.mark.parametrize(
    ("node", "pointer"),
    [
        ({"type": "interger"}, "/properties/a/type"),
        ({"type": "string", "patern": "x"}, "/properties/a/patern"),
        ({"type": "string", "pattern": "("}, "/properties/a/pattern"),
        ({"anyOf": [{"type": "string", "nullable": True}]}, "/properties/a/anyOf/0/nullable"),
        ({"type": "integer", "minimum": 2, "maximum": 1}, "/properties/a/minimum"),
        ({"type": "integer", "minimum": "2"}, "/properties/a/minimum"),
        ({"type": "object", "required": ["b"]}, "/properties/a/required/0"),
    ],
)
def test_a_faulty_contract_is_refused_at_its_place(node, pointer):
    assert refused(Contract, {"type": "object", "properties": {"a": node}}).pointer == pointer


def test_a_tagged_union_reports_the_faults_of_its_branch():
    def branch(tag, **more):
        properties = {"tag": {"type": "string", "const": tag}, **more}
        return {"type": "object", "properties": properties, "required": list(properties)}

    contract = Contract({"oneOf": [branch("a"), branch("b", hash={"type": "string", "format": "sha256"})]})
    assert contract.faults({"tag": "a"}) == contract.faults({"tag": "b", "hash": "sha256:" + "0" * 64}) == []
    assert [fault.constraint for fault in contract.faults({"tag": "b", "hash": "x"})] == ["format"]
    assert [fault.constraint for fault in contract.faults({"tag": "c"})] == ["enum"]


ADDRESS = {"type": "object", "properties": {"zip": {"type": "string", "pattern": "^[0-9]{5}$"}}}
ORDINARY = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"Address": ADDRESS, "Named": {"type": "object", "properties": {"name": {"type": "string"}}}},
    "type": "object",
    "properties": {
        "home": {"anyOf": [{"$ref": "#/$defs/Address"}, {"type": "null"}]},
        "note": {"type": ["string", "null"]},
        "counts": {"type": "object", "additionalProperties": {"type": "integer"}},
        "pet": {"allOf": [{"$ref": "#/$defs/Named"}, {"properties": {"legs": {"enum": [2, 4]}}}]},
        "kids": {"type": "array", "items": {"$ref": "#"}},
    },
}


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"home": {"zip": "12345"}, "note": None, "counts": {"a": 1}, "pet": {"name": "Bo", "legs": 4}}, ""),
        ({"home": None, "kids": [{"note": "x"}]}, ""),
        ({"home": {"zip": "1"}}, "$.home.zip must match the pattern ^[0-9]{5}$"),
        ({"home": {"zipp": "1"}}, '$.home has the unknown key "zipp". Did you mean zip?'),
        ({"home": 3}, "$.home must be of type object or null."),
        ({"kids": [{"note": 3}]}, "$.kids[0].note must be of type string or null, not an integer."),
        ({"counts": {"a": "1"}}, "$.counts.a must be of type integer, not a string."),
        ({"pet": {"name": "Bo", "wings": 2}}, '$.pet has the unknown key "wings".'),
    ],
)
def test_a_contract_is_ordinary_json_schema(value, words):
    assert " ".join(map(str, Contract(ORDINARY).faults(value))) == words


def sha256(path):
    return "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()


def test_an_override_needs_both_hashes_and_is_recorded(manifest, tmp_path, recorded):
    application = load_manifest(manifest())
    (tmp_path / "new.clj").write_text("(ns main) (defn run [input] 2)")
    facts = {
        "target": {"environment": "workflow"},
        "component_id": "main",
        "base_source_hash": sha256(tmp_path / "main.clj"),
        "source_hash": sha256(tmp_path / "new.clj"),
    }

    def load(**changes):
        (tmp_path / "override.json").write_text(json.dumps({**facts, "path": "new.clj", **changes}))
        return load_override(tmp_path / "override.json", application)

    run = recorded(Kernel(load(provenance={"run_id": "r1"})))
    assert run.value == 2 and run.events[0]["data"]["component_overrides"] == [{**facts, "run_id": "r1"}]
    zeros = "sha256:" + "0" * 64
    for key, value in {
        "base_source_hash": zeros,
        "source_hash": zeros,
        "component_id": "x",
        "path": "y",
    }.items():
        error = refused(load, **{key: value})
        assert (error.code, error.pointer) == ("override_invalid", f"/{key}")


def test_a_prelude_file_replaces_by_namespace_or_is_added(manifest, tmp_path, recorded):
    (tmp_path / "extra.clj").write_text("; helpers\n(ns extra) (defn two [] (result/ok 2))")
    (tmp_path / "other.clj").write_text("(ns main) (defn run [input] (extra/two))")
    application = load_manifest(manifest(missions={"m": {}}))
    for name in ("extra.clj", "other.clj"):
        application = load_prelude(tmp_path / name, application)
    run = recorded(Kernel(application))
    assert run.value == {"ok": True, "value": 2}
    overrides = run.events[0]["data"]["component_overrides"]
    assert [o["base_source_hash"] for o in overrides] == [None, sha256(tmp_path / "main.clj")]
    assert list(load_prelude(tmp_path / "extra.clj", application, "m").resolved("m")) == ["result", "extra"]
    assert "(ns NAME)" in refused(load_prelude, tmp_path / "ptc.json", application).message


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        ("(ns main)\n(defn run [x] (inc x)", "syntax_invalid", "main.clj:2"),
        ("(ns main)\n(defn run [x] (incc x))", "undefined_variable", "main.clj:2:16"),
        ("(ns main) (defn runn [x] x)", "entry_invalid", "Did you mean main/runn?"),
        ("(ns main) (defn run [] 1)", "entry_invalid", "one argument"),
        ("(ns main) (defn run [x] (tool/pay x))", "capability_requirement_missing", "tool/pay"),
    ],
)
def test_bad_code_is_refused_before_any_run(manifest, tmp_path, source, code, words):
    path = manifest()
    (tmp_path / "main.clj").write_text(source)
    error = refused(Kernel, load_manifest(path))
    assert error.code == code and words in error.message


def test_limits_may_reach_their_ceiling_but_not_pass_it(manifest):
    application = load_manifest(manifest(limits={"live_provider_tasks": 9}))
    error = refused(Kernel, application)
    assert error.code == "installed_limit_exceeded" and "9" in error.message and "8" in error.message
    limits = Kernel(application, ceilings={"live_provider_tasks": 9, "protocol_errors": 3}).limits
    assert (limits["live_provider_tasks"], limits["protocol_errors"], limits["run_duration_ms"]) == (
        9,
        3,
        7_200_000,
    )
