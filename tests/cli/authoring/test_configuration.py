"""What a project's files may leave out, and hearing of everything that is wrong with them at once."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ptclisp.analysis import open_traces
from ptclisp.kernel import Kernel, KernelError, load_manifest
from ptclisp.kernel.schemas import Schema

SCRIPTED = {"source": "llm_script", "script": "replies.json"}
FILES = {
    "ptc-project.json": {"artifacts": {"inspection": True}},
    "ptc-host.json": {"install": {"model": SCRIPTED}},
    "ptc.json": {
        "workflow": {"entry": "main/run", "components": ["main.clj", "text.clj"]},
        "missions": {"default": {"components": ["sums.clj"], "data": {"n": 2}}},
        "providers": {"workflow": ["model"]},
    },
    "replies.json": {"replies": [{"program": "(return (:value (sums/twice data/n)))"}]},
    "main.clj": "(ns main) (defn run [_] (return (agent.core/run-value text/task {})))",
    "text.clj": '(ns text) (def task "Double it.")',
    "sums.clj": "(ns sums) (defn twice [n] (result/ok (* 2 n)))",
}


@pytest.fixture
def project(ptc):
    def write(**changes):
        for name, content in (FILES | changes).items():
            Path(name).write_text(content if type(content) is str else json.dumps(content, indent=2))

    write()
    return write


def manifest(**changes):
    return {"ptc.json": FILES["ptc.json"] | changes}


def test_what_can_be_inferred_may_be_left_out_by_the_published_schemas_too(ptc, project):
    assert ptc("run")[:2] == (0, "4\n")
    assert len(list(Path(".ptc/inspection").glob("*.ptcins"))) == 1
    for name, file in {
        "project": "ptc-project.json",
        "host": "ptc-host.json",
        "manifest": "ptc.json",
    }.items():
        assert Schema(ptc("docs", f"schema-{name}").json).faults(FILES[file]) == []


def test_an_inferred_bundle_is_the_one_that_is_spelt_out(ptc, project):
    inferred = ptc("validate").json
    main = {"id": "main", "path": "main.clj", "dependencies": ["agent.core", "text"]}
    components = [main, {"id": "text", "path": "text.clj"}, {"library": "agent.core"}]
    project(**manifest(version=1, workflow={"entry": "main/run", "components": components}))
    assert ptc("validate").json == inferred


def test_a_stated_list_still_bounds_the_projects_own_components(ptc, project):
    components = [{"path": "main.clj", "dependencies": []}, "text.clj"]
    project(**manifest(workflow={"entry": "main/run", "components": components}))
    assert "dependencies of main" in ptc("validate").err


def test_an_alias_or_a_quoted_name_brings_no_library(project):
    source = (
        "(ns main (:require [clojure.string :as llm])) (defn run [_] (llm/upper-case (str 'kernel/eval)))"
    )
    project(**{"main.clj": source}, **manifest(providers={}))
    kernel = Kernel(load_manifest("ptc.json"))
    assert kernel.workflow.prelude["component_ids"] == ["main", "text"]
    assert kernel.run().value == "KERNEL/EVAL"


def test_an_entry_brings_its_library_and_a_fork_stands_in_for_what_that_needs(ptc, project):
    fork = ptc("docs", "agent.retry", "--source").out + "\n(def mine 1)\n"
    project(
        **{"retry.clj": fork}, **manifest(workflow={"entry": "agent.main/run", "components": ["retry.clj"]})
    )
    components = load_manifest("ptc.json").resolved()
    assert "agent.core" in components and components["agent.retry"].source == fork
    assert ptc("validate").status == 0


def test_the_revision_follows_the_installation_unless_it_is_stated(ptc, project):
    def revision(**settings):
        project(**{"ptc-host.json": {"install": {"model": SCRIPTED | settings}}})
        return ptc("models").json["installations"][0]["installation_revision"]

    assert revision() == revision() != revision(script="./replies.json")
    assert revision(installation_revision="v7") == "v7"
    inferred = revision()
    ptc("run")
    with open_traces(".ptc/traces") as evidence:
        assert [row["installation_revision"] for row in evidence.counters({})["llm_usage"]] == [inferred]


def test_a_mission_selects_the_providers_that_it_names(ptc, project):
    ptc("run")
    host = {"install": {"past": {"source": "ptc_trace_snapshot", "directory": ".ptc/traces"}}}
    missions = {"look": {"components": ["analysis"], "providers": ["past"]}}
    main = '(ns main) (defn run [_] (:value (kernel/eval "look" (program (:runs (analysis/counters))))))'
    project(**{"ptc-host.json": host, "main.clj": main}, **manifest(missions=missions, providers={}))
    assert ptc("run").json == 1


def test_a_project_that_names_its_manifest_gets_no_host_file_unasked(ptc, project):
    project(**{"ptc-project.json": {"application": {"path": "ptc.json"}}})
    assert "no host file installs it" in ptc("validate").err


BROKEN = {
    "ptc-project.json": {"artifacts": {"inspecton": True}, "viewer": {"port": "80"}},
    "ptc-host.json": {"install": {"model": {"source": "llm_script", "scrip": "replies.json"}, "b": SCRIPTED}},
    "ptc.json": {
        "workflow": {"entry": "main/rnu", "components": ["main.clj", "text.clj"]},
        "missions": {
            "one": {"components": ["sum.clj", "other.clj"], "dta": {}},
            "two": {"components": ["sums.clj"], "providers": ["shop", "b"]},
            "three": {"components": ["capp"], "calls": "value"},
        },
        "providers": {"workflow": ["model"]},
        "limits": {"live_provider_tasks": 99, "run_duration": 1},
    },
    "sums.clj": "(ns sums) (defn twice [n] (* 2 m))",
}
FAULTS = [
    "Did you mean inspection?",
    "/viewer/port must be of type integer",
    "Did you mean script?",
    "Did you mean data?",
    "Did you mean values?",
    "Did you mean run_duration_ms?",
    "sum.clj does not exist",
    "other.clj does not exist",
    "Did you mean cap?",
    "no provider named shop",
    "b cannot serve a mission",
    "m is not defined",
]


@pytest.mark.parametrize(
    "command", [["validate"], ["run"], ["doctor"], ["repl", "--project", ".", "-e", "1"]]
)
def test_every_fault_of_the_three_files_and_the_code_comes_at_once(ptc, project, command):
    project(**BROKEN)
    done = ptc(*command)
    assert done.status in (1, 3)
    assert [words for words in [*FAULTS, "Did you mean main/run?"] if words not in done.err] == []
    assert len(re.findall(r"(?m)^(?:error: )?[a-z_]+/[a-z_]+: ", done.err)) == len(FAULTS) + 1


def test_the_envelope_and_python_have_every_fault(ptc, project):
    project(**BROKEN)
    ptc("validate", "--envelope", "e.json")
    assert len(json.loads(Path("e.json").read_text())["secondary_errors"]) == len(FAULTS)
    with pytest.raises(KernelError) as caught:
        load_manifest("ptc.json")
    assert len(caught.value.problems) == 6
    assert all(problem.message in str(caught.value) for problem in caught.value.problems)


def test_faults_of_the_input_and_of_each_prelude_come_with_those_of_the_files(ptc, project):
    project(**{"sums.clj": BROKEN["sums.clj"], "in.json": "{,}", "bare.clj": "(defn f [] 1)"})
    done = ptc("run", "--input", "in.json", "--prelude", "absent.clj", "--prelude", "bare.clj")
    assert [name for name in ("in.json", "absent.clj", "bare.clj", "sums.clj") if name not in done.err] == []


def test_a_sound_prelude_is_not_blamed_for_a_faulty_manifest(ptc, project):
    project(**{"ptc.json": "{,}", "in.json": "[", "mine.clj": FILES["sums.clj"]})
    done = ptc("run", "--input", "in.json", "--prelude", "mine.clj")
    assert "ptc.json" in done.err and "in.json" in done.err and "mine.clj" not in done.err


def test_a_file_that_is_not_json_hides_nothing_in_the_others(ptc, project):
    project(**{"ptc-host.json": "{,}", "sums.clj": BROKEN["sums.clj"]})
    errors = re.findall(r"(?m)^error: (\S+):", ptc("validate").err)
    assert errors == ["host/host_invalid", "bundle/undefined_variable"]


def places(value, path=()):
    yield path
    if type(value) in (dict, list):
        for key in value if type(value) is dict else range(len(value)):
            yield from places(value[key], (*path, key))


FULL = {
    **{name: FILES[name] for name in ("ptc.json", "ptc-host.json")},
    "ptc-project.json": {
        "application": {"path": "ptc.json"},
        "host": {"path": "ptc-host.json"},
        "artifacts": {},
    },
}
FULL["ptc-host.json"] = FULL["ptc-host.json"] | {
    "credentials": {"k": {"file": "k"}},
    "limits": {"protocol_errors": 5},
}
PLACES = [place for place in places(FULL) if place]
JUNK = st.sampled_from([None, 0, True, "", "x", "x.clj", [], [1], ["x"], {}, {"X": 1}, {"path": "x"}, [{}]])


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(PLACES), JUNK, min_size=1, max_size=3))
def test_any_damage_to_the_files_is_refused_in_words(ptc, project, damage):
    files = json.loads(json.dumps(FULL))
    for place in sorted(damage, key=len, reverse=True):
        parent = files
        for step in place[:-1]:
            parent = parent[step]
        parent[place[-1]] = damage[place]
    project(**{name: json.dumps(value) for name, value in files.items()})
    done = ptc("validate")
    assert done.status in (0, 3, 4), done.err
