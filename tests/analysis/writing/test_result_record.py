"""The `run-result` record holds a value that was strict JSON already, and is left out for any other."""

import pytest

from ptclisp.analysis import run_project, verify


@pytest.mark.parametrize(
    ("source", "value", "kept"),
    [
        ("{1 #{2}}", {"1": [2]}, False),
        ("{1 2}", {"1": 2}, False),
        ("[{:a [#{}]}]", [{"a": [[]]}], False),
        ("(conj (vec (range 40)) #{1})", [*range(40), [1]], False),
        ('{"1" [2]}', {"1": [2]}, True),
        ("{:a [:b nil 1.5]}", {"a": ["b", None, 1.5]}, True),
        ("(reduce #(assoc %1 (str %2) 0) {} (range 40))", dict.fromkeys(map(str, range(40)), 0), True),
        ("nil", None, True),
    ],
)
def test_the_record_is_never_coerced(write_project, source, value, kept):
    project = write_project(f"(return {source})")
    run = run_project(project)
    assert run.value == value
    assert (b'"run-result"' in run.paths["inspection"].read_bytes()) == kept
    assert verify(project / ".ptc").problems == []
    assert run_project(project, replay=run.paths["inspection"]).value == value
