"""What a script that runs `ptc` learns from a refused input, result or override."""

import json
from hashlib import sha256

import pytest

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 5}}, "required": ["n"]}


@pytest.mark.parametrize(("contract", "status"), [("input", 3), ("result", 7)])
@pytest.mark.parametrize(("value", "path"), [({"n": 987654}, "/n"), ({}, "/n"), ({"n": 1, "hush": 1}, None)])
def test_a_broken_contract_names_only_declared_keys(
    write_project, ptc, tmp_path, contract, status, value, path
):
    project = write_project("input", contracts={f"{contract}_schema": {"path": "schema.json"}})
    (project / "schema.json").write_text(json.dumps(SCHEMA))
    (tmp_path / "in.json").write_text(json.dumps(value))
    done = ptc(
        "run", project, "--private-input", "in.json", "--private-output", "out", "--envelope", "e.json"
    )
    envelope = (tmp_path / "e.json").read_text()
    assert (done.status, done.out, json.loads(envelope)["error"].get("path")) == (status, "", path)
    assert f"See {path or 'its root'}." in done.err and not (tmp_path / "out").exists()
    assert "hush" not in done.err + envelope and "987654" not in done.err + envelope


def test_an_override_takes_the_hashes_of_files_saved_on_windows(write_project, ptc):
    project = write_project("1")
    hashes = {}
    for key, name, value in (("base_source_hash", "main.clj", 1), ("source_hash", "new.clj", 2)):
        (project / name).write_bytes(data := b"\xef\xbb\xbf(ns main)\r\n(defn run [input] %d)\r\n" % value)
        hashes[key] = "sha256:" + sha256(data).hexdigest()
    descriptor = {"target": {"environment": "workflow"}, "component_id": "main", "path": "new.clj", **hashes}
    (project / "override.json").write_text(json.dumps(descriptor))
    run = ("run", project, "--component-override-descriptor", project / "override.json")
    assert ptc(*run).json == 2
    (project / "main.clj").write_text("(ns main) (defn run [input] 3)")
    assert "base_source_hash is stale" in ptc(*run).err
