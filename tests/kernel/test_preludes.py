import pytest

from ptclisp import preludes
from ptclisp.compiler.components import compile_bundle
from ptclisp.kernel import Capability

PAGES = """
(let [pages {nil {"items" [1 2] "next_cursor" "b" "snapshot_hash" "h"}
             "b" {"items" [3] "next_cursor" "c" "snapshot_hash" "h"}
             "c" (merge {"items" [4] "next_cursor" nil "snapshot_hash" "h"} (:last input))}]
  (cap/fold-pages #(get pages %) + 0 (:opts input)))"""


@pytest.mark.parametrize("name", preludes.names())
def test_a_library_compiles_with_the_dependencies_that_its_file_implies(name):
    exports = [e for e in compile_bundle(preludes.closure([name])).exports.values() if e.component_id == name]
    assert exports and all(export.doc for export in exports)


def test_fold_pages_stops_and_resumes(run):
    first = run(PAGES, input={"opts": {"max_pages": 2}}).value
    assert first == {"value": 6, "pages": 2, "complete?": False, "next_cursor": "c", "snapshot_hash": "h"}
    rest = run(PAGES, input={"opts": {"max_pages": 2, "cursor": "c", "snapshot_hash": "h"}}).value
    assert rest == {"value": 4, "pages": 1, "complete?": True, "next_cursor": None, "snapshot_hash": "h"}


@pytest.mark.parametrize(
    ("opts", "last", "kind", "reason"),
    [
        ({"max_pages": 0}, {}, "invalid-request", "invalid-max-pages"),
        ({"cursor": 1}, {}, "invalid-request", "invalid-cursor"),
        ({"cursor": "b"}, {}, "invalid-request", "missing-snapshot-hash"),
        ({}, {"items": None}, "invalid-response", "invalid-items"),
        ({}, {"snapshot_hash": ""}, "invalid-response", "missing-snapshot-hash"),
        ({}, {"snapshot_hash": "other"}, "invalid-response", "snapshot-changed"),
        ({}, {"next_cursor": 1}, "invalid-response", "invalid-cursor"),
        ({}, {"next_cursor": "b"}, "invalid-response", "cursor-cycle"),
    ],
)
def test_fold_pages_refuses(run, opts, last, kind, reason):
    done = run(PAGES, input={"opts": {"max_pages": 9, **opts}, "last": last})
    assert done.result.error.cause.value == {"status": "error", "kind": kind, "reason": reason}


def test_discovery_usage_and_results(run):
    done = run(
        """(cap/unwrap! (tool/f {}))
           [(map :name (cap/list)) (:effect (cap/describe "f")) (cap/describe "g")
            (get-in (runtime/usage) [:capability_calls :workflow "f"])
            (:workflow_capability_calls (runtime/remaining))
            (map result/ok? [(result/ok nil) (result/error :a :b) 1])]""",
        capabilities=[Capability("f", dict, effect="read")],
    )
    assert done.value == [["f"], "read", None, 1, 2047, [True, False, False]]
