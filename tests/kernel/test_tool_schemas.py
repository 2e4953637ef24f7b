"""Tools that bring their own JSON Schema, as a server's do: the spelling of keys, and their signature."""

import random

import pytest

from ptclisp.kernel import Capability

FLAGS = {"type": "object", "properties": {"dry-run": {"type": "boolean"}, "max_rows": {"type": "integer"}}}


def received(run, schema, arguments):
    tool = Capability("it", dict, input_schema=schema)
    return run(f"(tool/it {arguments})", capabilities=[tool]).value


@pytest.mark.parametrize(
    ("schema", "given", "sent"),
    [
        (
            FLAGS,
            "{:dry-run true :max-rows 1 :not-declared 2}",
            {"dry-run": True, "max_rows": 1, "not_declared": 2},
        ),
        (FLAGS, '{:dry_run true "a-b" 1}', {"dry-run": True, "a-b": 1}),
        ({"properties": {"a-b": {}, "a_b": {}}}, "{:a-b 1 :a_b 2}", {"a-b": 1, "a_b": 2}),
        ({"required": ["a-b"]}, "{:a-b 1}", {"a-b": 1}),
        ({"properties": {"a-b": {"$ref": "#"}}}, "{:a-b {:a-b {}}}", {"a-b": {"a-b": {}}}),
    ],
)
def test_a_keyword_is_sent_as_the_schema_spells_it(run, schema, given, sent):
    assert received(run, schema, given)["value"] == sent


def test_a_key_under_two_spellings_is_refused(run):
    assert received(run, FLAGS, "{:dry-run true :dry_run false}")["reason"] == "invalid_arguments"


@pytest.mark.parametrize("seed", range(20))
def test_a_hyphen_is_kept_at_any_depth(run, seed):
    chance = random.Random(seed)
    schema = {"$ref": "#/$defs/flags"}
    given = "{:dry-run true}"
    sent = {"dry-run": True}
    for step in [*chance.choices(["field", "values", "items", "tuple", "anyOf", "allOf"], k=6), "field"]:
        if step in ("field", "values"):
            place = {"properties": {"in-it": schema}} if step == "field" else {"additionalProperties": schema}
            schema = {"type": "object", **place}
            given = f"{{:in-it {given}}}"
            sent = {"in-it" if step == "field" else "in_it": sent}
        elif step in ("items", "tuple"):
            schema = {
                "type": "array",
                **({"items": schema} if step == "items" else {"prefixItems": [schema]}),
            }
            given = f"[{given}]"
            sent = [sent]
        else:
            schema = {step: [{"type": "null"} if step == "anyOf" else {}, schema]}
    assert received(run, {**schema, "$defs": {"flags": FLAGS}}, given)["value"] == sent


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        (None, "{...}"),
        (FLAGS, "{:dry-run :bool?, :max_rows :int?}"),
        ({"allOf": [FLAGS, {"required": ["dry-run"]}]}, "{:dry-run :bool, :max_rows :int?}"),
        ({"properties": {"a b": {"type": ["string", "null"]}}, "required": ["a b"]}, '{"a b" :string|nil}'),
        ({"properties": {"next": {"$ref": "#"}, "any": True}}, "{:next :map?, :any :any?}"),
    ],
)
def test_a_schema_is_written_as_a_signature(schema, text):
    assert Capability("it", dict, input_schema=schema).usage == f"(tool/it {text})"


def test_a_small_schema_cannot_make_a_vast_signature():
    levels = {str(n): {"properties": dict.fromkeys("abc", {"$ref": f"#/$defs/{n + 1}"})} for n in range(30)}
    schema = {"$ref": "#/$defs/0", "$defs": {**levels, "30": {}}}
    assert len(Capability("it", dict, input_schema=schema).usage) < 30_000
