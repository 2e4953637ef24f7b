import hashlib
import json
import threading

import pytest

from ptclisp.kernel import Capability, CapabilityError, Component, Mission

ORDERS = Component(
    "orders",
    """(ns orders "Order queries.")
       (defn total "Sum them." {:signature "(rows [:map]) -> :int"} [rows] (sum-by :n rows))
       (defn stock [] (tool/stock {}))
       (defn hidden {:visibility :discoverable} [] 1)""",
)


@pytest.fixture
def turns(run):
    """Evaluate programs one after another in the default mission."""
    body = '(mapv #(kernel/eval-source "default" %) (:programs input))'
    return lambda *programs, **options: run(body, input={"programs": programs}, **options)


def test_only_a_success_commits(turns):
    done = turns(
        "(def a 1) 10", "(def a 2) (fail :no)", "(def a 3) (/ 1 nil)", "(def b a) (return 20)", "[a b *1 *2]"
    )
    assert [(turn["outcome"], turn["continuation_effect"]) for turn in done.value[:4]] == [
        ("continued", "committed_with_history"),
        ("failed", "preserved"),
        ("evaluation_error", "preserved"),
        ("returned", "committed_without_history"),
    ]
    assert done.value[-1]["value"] == [1, 1, 10, None]
    stops = done.data("evaluation-stopped")[:-1]
    assert [stop["status"] for stop in stops] == [turn["outcome"] for turn in done.value]
    assert [stop["continuation"]["defined_count"] for stop in stops] == [1, 1, 1, 2, 2]
    assert {stop["parent_evaluation_id"] for stop in stops} == {
        done.data("evaluation-started")[0]["evaluation_id"]
    }


def test_missions_share_no_data_definitions_or_grants(run):
    done = run(
        """(kernel/eval "a" (program (def mine 1)))
           (for [source ["mine" "data/secret" "(:status (tool/f {}))"
                         "data/input" "(tool/own {})" "(tool/kernel-eval {})"]]
             (mapv #(:outcome (kernel/eval-source % source)) ["a" "b"]))""",
        missions={"a": Mission(data={"secret": 1}), "b": Mission()},
        mission_capabilities={"a": [Capability("f", dict)]},
        capabilities=[Capability("own", dict)],
    )
    assert done.value == [["continued", "evaluation_error"]] * 3 + [["evaluation_error"] * 2] * 3


def test_a_function_does_not_cross_into_the_workflow(run):
    assert run(
        '(let [[k f] (:value (kernel/eval "default" (program [:k (fn [] 1)])))] [(keyword? k) (string? f)])'
    ).value == [True, True]


def test_params_last_for_one_evaluation(run):
    given, later = run(
        """[(kernel/eval-with "default" (program (:id data/params)) {:id "\\") (fail 1)"})
            (kernel/eval-source "default" "data/params")]"""
    ).value
    assert given["value"] == '") (fail 1)' and "kernel/eval-with" in later["message"]


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ('(kernel/eval-source "defualt" "1")', "unknown_mission"),
        ('(kernel/eval-source nil "1")', "invalid_kernel_eval_request"),
        ('(kernel/eval "default" "1")', "invalid_kernel_eval_request"),
        ('(kernel/eval-source "default" (program 1))', "invalid_kernel_eval_request"),
        ('(kernel/eval-source-with "default" "1" inc)', "invalid_kernel_eval_request"),
        ('(kernel/check-source "default" 1)', "invalid_kernel_check_source_request"),
        ("(kernel/mission-inventory 1)", "invalid_mission_inventory_request"),
        ("(cap/describe 1)", "invalid_capability_description_request"),
    ],
)
def test_a_malformed_request_is_a_protocol_error(run, call, reason):
    done = run(call)
    assert (done.value["kind"], done.value["reason"]) == ("protocol_error", reason)
    assert (
        done.data("capability-stopped")[0]["reason"] == reason and len(done.data("evaluation-started")) == 1
    )


def test_a_bare_tool_name_is_pointed_to_its_namespace(turns):
    (turn,) = turns("(stock {})", mission_capabilities={"default": {"stock": lambda: 0}}).value
    assert "stock is not defined. Did you mean tool/stock?" in turn["message"]


def test_an_error_says_what_and_where(turns):
    options = {
        "missions": {"default": Mission([ORDERS])},
        "mission_capabilities": {"default": {"stock": lambda: 0}},
    }
    (turn,) = turns('(println "hi")\n  (orders/total 1)', **options).value
    assert (turn["kind"], turn["line"], turn["retryable?"], turn["prints"]) == (
        "prelude_contract_error",
        2,
        True,
        ["hi"],
    )


@pytest.mark.parametrize(
    ("source", "limits", "outcome"),
    [
        ("(def a 1) (loop [] (recur))", {"evaluation_timeout_ms": 50}, "timeout"),
        ("(def a 1) (count (mapv str (range 500000)))", {"evaluation_heap_words": 10_000}, "memory_exceeded"),
        ("(def a (vec (range 9999))) 1", {"evaluation_memory_bytes": 999}, "memory_exceeded"),
        ("(def a 1) (vec (range 9999))", {"evaluation_history_bytes": 999}, "history_exceeded"),
        ("(def a 1) (return (range 9999))", {"capability_result_bytes": 999}, "result_exceeded"),
        ("(def a 1)" + " " * 99, {"subordinate_source_bytes": 99}, "limit_exceeded"),
    ],
)
def test_a_limit_ends_the_evaluation_and_keeps_nothing(turns, source, limits, outcome):
    first, second = turns(source, "a", limits=limits).value
    assert (first["outcome"], first["continuation_effect"], second["kind"]) == (
        outcome,
        "preserved",
        "unbound_var",
    )


def test_the_evaluation_quota(turns):
    done = turns("1", "2", limits={"subordinate_evaluations": 1})
    assert (done.value[1]["kind"], done.value[1]["reason"]) == ("limit_exceeded", "subordinate_evaluations")
    assert done.stopped["usage"]["evaluations_by_mission"] == {"default": 1}


@pytest.mark.parametrize(
    ("source", "retryable"),
    [
        ("(tool/read {}) (runtime/usage) (inc nil)", True),
        ("(tool/write {}) (inc nil)", False),
        ("(tool/unknown {}) (inc nil)", False),
        ("(fail :no)", False),
        ("(cap/unwrap! (tool/read {}))", True),
        ("(cap/unwrap! (tool/write {}))", False),
        ("(fail (into {} (seq (tool/read {}))))", False),
    ],
)
def test_a_failure_is_retryable_only_if_it_repeats_no_effect(turns, source, retryable):
    def refuse(arguments):
        raise CapabilityError("not_found")

    tools = [Capability(effect, refuse, effect=effect) for effect in ("read", "write", "unknown")]
    done = turns(
        source, missions={"default": Mission(["cap", "runtime"])}, mission_capabilities={"default": tools}
    )
    assert done.value[0]["retryable?"] is retryable


def test_parallel_evaluations_take_turns(run):
    done = run(
        """(kernel/eval-source "default" "(def n 0)")
           (pmap (fn [_] (kernel/eval-source "default" "(let [m n] (tool/f {}) (def n (inc m)))")) (range 20))
           (:value (kernel/eval-source "default" "n"))""",
        mission_capabilities={"default": [Capability("f", dict)]},
    )
    assert done.value == 20


def test_different_missions_evaluate_side_by_side(run):
    together = threading.Barrier(2)
    tools = {"meet": lambda: together.wait(10)}
    done = run(
        """(sort (pmap #(:value (kernel/eval-source % "(def n (:value (tool/meet {}))) n")) ["a" "b"]))""",
        missions={"a": Mission(), "b": Mission()},
        mission_capabilities={"a": tools, "b": tools},
    )
    assert done.value == [0, 1]


def test_a_wait_for_a_turn_is_bounded(run):
    holding, release = threading.Event(), threading.Event()
    done = run(
        """(pcalls #(:outcome (kernel/eval-source "default" "(tool/hold {})"))
                   #(do (tool/wait {}) (let [r (kernel/eval-source "default" "1")]
                                          (tool/release {}) (:outcome r))))""",
        capabilities={"wait": lambda: holding.wait(10), "release": lambda: release.set()},
        mission_capabilities={"default": {"hold": lambda: holding.set() or release.wait(10)}},
        limits={"evaluation_admission_timeout_ms": 10},
    )
    assert done.value == ["continued", "busy"]


def test_sources_and_their_analyses_are_recorded(turns):
    source = "(map orders/total []) ; é"
    done = turns(
        source,
        "(",
        missions={"default": Mission([ORDERS])},
        mission_capabilities={"default": {"stock": lambda: 0}},
    )
    start, kept = done.data("evaluation-started")[1], done.payloads("evaluation-source")[0]
    identity = hashlib.sha256(source.encode()).hexdigest(), len(source.encode())
    assert (
        (start["source_hash"], start["source_bytes"])
        == (kept["source_hash"], kept["source_bytes"])
        == identity
    )
    assert [payload["prelude_calls"] for payload in done.payloads("evaluation-analysis")] == [
        [{"ref": "orders/total", "component_id": "orders"}]
    ]
    preludes = [
        r["correlation"]["component_id"] for r in done.records if r["record_type"] == "prelude-source"
    ]
    assert preludes == [*done.events[0]["data"]["workflow_prelude"]["component_ids"], "orders"]
    assert done.payloads("prelude-source")[-1]["mission_name"] == "default"


def test_check_source_runs_nothing(run):
    done = run(
        """(kernel/eval-source "default" "(def a 1)")
           (conj (mapv #(kernel/check-source "default" %) ["(def b a)" "b" "(tool/f {})"])
                 (kernel/check-terminal-source "default" "(return a)")
                 (kernel/check-terminal-source "default" "1 (return a)")
                 (kernel/check-source "default" "1"))""",
        limits={"subordinate_source_checks": 5},
    )
    assert [check.get("diagnostic", {}).get("kind", check["outcome"]) for check in done.value] == [
        *("valid", "unbound_var", "unknown_tool", "valid", "terminal_source_required", "limit_exceeded")
    ]
    assert done.value[0]["source_hash"] == "sha256:" + hashlib.sha256(b"(def b a)").hexdigest()
    assert done.stopped["usage"]["subordinate_evaluations"] == 1


def test_the_inventory_gives_types_and_never_values(run):
    data = {"rows": [{"n": 1, "who": "Åsa"}, {"n": 2.5}], "by_mail": {"asa@example.com": 1}}
    tools = [Capability("stock", dict, effect="read"), Capability("quiet", dict, model_visible=False)]
    done = run(
        '[(kernel/mission-inventory "default") (kernel/mission-model-context "default")]',
        missions={"default": Mission([ORDERS], data)},
        mission_capabilities={"default": tools},
    )
    entries = {entry["ref"]: entry for entry in json.loads(done.value[1])["entries"]}
    assert list(entries) == ["orders/stock", "orders/total", "tool/stock", "data/by_mail", "data/rows"]
    assert (entries["data/rows"]["type"], entries["data/by_mail"]["type"]) == (
        "[{n :float, who :string?}]",
        "{:string => :int}",
    )
    assert entries["orders/stock"]["effect"] == "read" and "sa" not in done.value[0].replace("usage", "")
    mission = done.events[0]["data"]["missions"]["default"]
    hashes = [hashlib.sha256(text.encode()).hexdigest() for text in done.value]
    assert [mission["inventory_hash"], mission["model_context_hash"]] == hashes


def test_the_defaults_keep_a_megabyte_of_small_rows(turns):
    rows = '(mapv (fn [n] {"n" n}) (range 40000))'
    done = turns(f"(def rows {rows}) (def more {rows}) nil", rows, "(+ (count *1) (count rows))")
    assert [each["outcome"] for each in done.value] == ["continued"] * 3
    assert done.value[2]["value"] == 80_000
