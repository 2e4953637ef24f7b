"""The private collections: their descriptors, items, filters and relationships."""

import pytest

from ptclisp.analysis import PROFILE

STAMP = "2026-09-01T10:00:00.000000Z"


def links(item):
    return [(link["rel"], link["filters"], link["state"]) for link in item["relationships"]]


def located(item, path):
    values = [item]
    for step in path.split("."):
        values = [value[step.removesuffix("[]")] for value in values if step.removesuffix("[]") in value]
        values = [inner for value in values for inner in value] if step.endswith("[]") else values
    return values


def test_descriptors_tell_the_truth_about_each_collection(store):
    story = store.rich()
    evidence = store.save(story).private()
    opened = evidence.open(story.run_id)
    described = {each["name"]: each for each in opened["collections"]}
    assert [(name, each.get("item_count")) for name, each in described.items()] == [
        *[("activity", None), ("turns", 2), ("model_exchanges", 2), ("capability_calls", 2)],
        *[("provider_exchanges", 1), ("generated_sources", 2), ("prelude_sources", 4)],
        *[("execution_prints", 1), ("execution_errors", 1), ("explicit_failure_values", 1)],
    ]
    for name, each in described.items():
        page = evidence.read(story.run_id, collection=name)
        public = name == "activity"
        assert len(page["items"]) == each.get("item_count", len(story.events))
        assert page["snapshot_hash"] == opened["run" if public else "inspection"]["snapshot_hash"]
        assert (each["authority"], each["snapshot_domain"]) == (
            ("public", "canonical_trace") if public else ("private", "private_inspection")
        )
        assert ("item_completeness_field" in each) == ("complete?" in page["items"][0])
        for key, path in each["identifier_locations"].items():
            found = [value for item in page["items"] for value in located(item, path)]
            assert found or (name, key) == ("model_exchanges", "exception_sequence")
        for key in each["filters"]:
            nothing = 99 if key in ("input_sequence", "request_id") else "nothing"
            assert evidence.read(story.run_id, {"collection": name, key: nothing})["items"] == []
            path = each["identifier_locations"].get(key, key)
            for value in {value for item in page["items"] for value in located(item, path)} - {None}:
                expected = [item for item in page["items"] if value in located(item, path)]
                matched = evidence.read(story.run_id, {"collection": name, key: value})["items"]
                assert [item | {"system": 0} for item in matched] == [
                    item | {"system": 0} for item in expected
                ]
    turns = described["turns"]
    assert (turns["sequence_domain"], turns["projection_scope"]) == (
        "reconstructed_stream",
        "model_conversation",
    )
    assert turns["projection_not_included"] == ["prelude_sources", "capability_schemas", "result"]
    assert opened["result"] == {"available?": False}


def test_open_holds_the_result_if_it_fits(store, refused):
    story = store.story().finish({"total": 10**30, "text": "x" * 20_000})
    result = store.save(story).private().open(story.run_id)["result"]
    assert result.items() >= {"available?": True, "sequence": 1}.items()
    assert {key: result[key] for key in ("value", "result_hash")} == story.records[0]["payload"]
    with refused("result_limit_exceeded"):
        store.private(ceilings=PROFILE._replace(result_bytes=20_000)).open(story.run_id)


def test_calls_and_wire_exchanges_are_joined(store):
    story = store.rich()
    ids = {"run_id": story.run_id, "trace_id": story.run_id, "capability_id": "capability-3"}
    stock, lookup = store.items(story, "capability_calls")
    assert stock == {
        **{**ids, "environment": "mission", "mission_name": "default", "name": "shop.stock"},
        **{"arguments": {"sku": "A"}, "input_sequence": 9, "input_timestamp": STAMP},
        **{"result": {"status": "ok", "value": 7.5}, "output_sequence": 13, "output_timestamp": STAMP},
        **{"complete?": True, "capture_mode": "full", "result_available?": True},
    }
    assert (lookup["exception"]["exception_class"], len(lookup["exception"]), lookup["mission_name"]) == (
        *("KeyError", 5, None),
    )
    (wire,) = store.items(story, "provider_exchanges")
    assert wire == {
        **{**ids, "request_id": 3, "transport": "stdio", "mission_name": "default", "capture_mode": "full"},
        **{
            "request": story.records[9]["payload"]["body"],
            "request_sequence": 10,
            "request_timestamp": STAMP,
        },
        **{
            "response": story.records[11]["payload"]["body"],
            "response_sequence": 12,
            "response_timestamp": STAMP,
        },
        **{
            "stderr": "warming up",
            "stderr_truncated": False,
            "stderr_sequence": 11,
            "stderr_timestamp": STAMP,
        },
        "response_available?": True,
    }


def test_an_interrupted_call_is_never_given_an_ending(store):
    story = store.story()
    story.call("lookup", {}, None, between=lambda key: story.raised(key, "lookup"))
    story.call("llm-request", {"messages": []}, None)
    (call,), (model,) = store.items(story, "capability_calls"), store.items(story, "model_exchanges")
    for item in (call, model):
        assert item["complete?"] is False
        assert not item.keys() & {"result", "output_sequence", "output_timestamp"}
    assert call["exception_sequence"] == 2 and "exception" not in model
    counts = store.private().open(story.run_id)["inspection"]["counts"]
    assert {key for key, count in counts.items() if count} == {
        *("model_exchanges", "incomplete_model_exchanges", "capability_exceptions"),
        *("capability_calls", "incomplete_capability_calls"),
    }
    assert len(counts) == 13


def test_every_link_can_be_followed_from_the_failure_to_a_dependency(store):
    story = store.rich()
    evidence = store.save(story).private()

    def follow(item, relation):
        (link,) = [each for each in item["relationships"] if each["rel"] == relation]
        assert link["state"] == "complete"
        return link["semantics"], list(
            evidence.items(story.run_id, link["target_collection"], **link["filters"])
        )

    (error,) = evidence.items(story.run_id, "execution_errors")
    assert follow(error, "boundary_failure") == ("causation", [story.events[-2]])
    assert follow(error, "direct_boundary_producer") == ("causation", [story.of("evaluation-stopped")[1]])
    semantics, children = follow(error, "child_evaluations")
    assert (semantics, len(children)) == ("nesting", 4)
    semantics, (source,) = follow(error, "generated_source")
    assert (semantics, source["source"], source["parent_evaluation_id"]) == ("association", "(return 1)", "w")
    _, (turn,) = follow(source, "producing_turn")
    assert turn["generated"] == [source | {"association": "source_match", "association_ambiguous?": False}]
    (caller,) = evidence.items(story.run_id, "generated_sources", prelude_call="shop/stock")
    _, (shop,) = follow(caller, "referenced_prelude_source")
    semantics, (util,) = follow(shop, "dependency_prelude_source")
    assert (semantics, util["source"], util["relationships"]) == ("dependency", "(ns util) 2", [])
    assert util["source_hash"].startswith("sha256:")
    (main,) = evidence.items(story.run_id, "prelude_sources", component_id="main")
    assert follow(main, "dependency_prelude_source")[1][0]["source"] == "(ns util)"


def producers(store, children, whole=True, ending=None):
    story = store.story().begin()
    found = [story.evaluate("1", **child) for child in children]
    story.fail(
        **({} if whole is None else {"boundary_producer": {"complete?": whole, "evaluation_ids": found}})
    )
    if ending:
        ending(story)
    (error,) = store.items(story, "execution_errors")
    for _, filters, state in links(error):
        assert filters is None or state != "unavailable"
    return [state for _, _, state in links(error)]


def succeed(story):
    story.events[-2]["data"]["status"] = story.events[-1]["data"]["outcome"] = "ok"


C, P, A, U = "complete", "incomplete", "ambiguous", "unavailable"


@pytest.mark.parametrize(
    ("arguments", "states"),
    [
        (([{"status": "continued"}],), [C, C, C, C]),
        (([{}, {}],), [C, C, A, A, A, A]),
        (([{"status": "failed"}],), [C, C, U, U]),
        (([{"parent": None}],), [C, C, U, U]),
        (([{}], False), [C, C, P, P]),
        (([{}], None), [C, C, P]),
        (([], True), [C, C, U]),
        (([], False), [C, C, P]),
        (([{}], True, succeed), [U, C, U, U]),
        (([{}], True, lambda story: story.events.pop()), [P, P, P, P]),
        (([{}], True, lambda story: story.drop(story.events[-2])), [P, P, P, P]),
        (([{}], True, lambda story: story.records.__delitem__(slice(2))), [C, C, C, U]),
    ],
)
def test_causation_needs_proof(store, arguments, states):
    assert producers(store, *arguments) == states


def test_a_source_says_what_is_not_known_of_it(store):
    story = store.story().begin()
    key = story.evaluate("(", calls=None)
    (source,) = store.items(story, "generated_sources")
    assert (source["prelude_calls_available?"], source["prelude_calls"]) == (False, [])
    unknown = ("referenced_prelude_source", None, "incomplete")
    assert links(source) == [("producing_turn", {"evaluation_id": key}, "incomplete"), unknown]
    (source,) = store.items(story.stop(), "generated_sources")
    assert links(source) == [("producing_turn", {"evaluation_id": key}, "unavailable"), unknown]
