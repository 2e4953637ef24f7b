"""Conversations: streams, system prompts, the source match, and the certified transcript."""

import itertools
import random

import pytest

from ptclisp.analysis import PROFILE, read_transcript
from ptclisp.analysis.store.inspection.conversation import match_sources


def user(text):
    return [{"role": "user", "content": text}]


def shape(store, story):
    page = store.save(story).private().read(story.run_id, collection="turns")
    return [(turn["stream_id"], turn["turn"]) for turn in page["items"]], page["evidence"]


def test_interleaved_streams_are_told_apart(store):
    story = store.story()
    streams = [story.ask(user(f"task {number}"), content="ok") for number in range(11)]
    for number in (10, 1):
        streams[number] = story.ask(streams[number], content="again")
    story.ask(streams[1], content="bye")
    turns, evidence = shape(store, story.stop())
    lengths = {2: 3, 11: 2}
    assert turns == [(f"stream-{n}", turn + 1) for n in range(1, 12) for turn in range(lengths.get(n, 1))]
    assert evidence == {"complete?": True, "canonical_complete?": True} | {
        "missing_exchange_count": 0,
        "ambiguity_count": 0,
    }
    last = store.items(story, "turns", stream_id="stream-2")[-1]
    assert last["messages_added"] == last["feedback"] == [{"role": "tool", "content": "done"}]
    assert (last["assistant"], last["outcome"]) == ({"role": "assistant", "content": "bye"}, "ok")


@pytest.mark.parametrize(
    ("programs", "echo", "joined"),
    [(["1"], {}, True), (["1"], {"content": " \n"}, True), (["1"], {"content": "x"}, False), ([], {}, False)],
)
def test_blank_content_is_equal_only_beside_tool_calls(store, programs, echo, joined):
    story = store.story()
    messages = story.ask(user("go"), *programs)
    messages[1] = {key: value for key, value in messages[1].items() if key != "content"} | echo
    story.ask(messages)
    assert shape(store, story)[0][1] == (("stream-1", 2) if joined else ("stream-2", 1))


@pytest.mark.parametrize(("said", "echoed"), [(1, 1.0), (1, True), (10**30, 10**30 + 1)])
def test_messages_are_compared_as_json(store, said, echoed):
    story = store.story()
    rest = story.ask(user(said))[1:]
    story.ask(user(echoed) + rest)
    story.ask(user(said) + rest)
    assert shape(store, story)[0] == [("stream-1", 1), ("stream-1", 2), ("stream-2", 1)]


def test_a_prefix_must_be_proper_and_already_answered(store):
    story = store.story()
    story.ask(story.ask(user("go"), content="a")[:-1])
    early = [*user("later"), {"role": "assistant", "content": "b"}, *user("more")]
    story.call(
        *("llm-request", {"messages": user("later")}, {"status": "ok", "value": {"content": "b"}}),
        between=lambda _: story.ask(early),
    )
    assert shape(store, story)[0] == [(f"stream-{number}", 1) for number in (1, 2, 3, 4)]


def test_ties_and_gaps_are_counted_and_never_made_into_turns(store):
    story = store.story()
    story.call("llm-request", {"messages": user("interrupted")}, None)
    story.ask(user("go"), content="same")
    story.ask(story.ask(story.ask(user("go"), content="same")))
    story.call("llm-request", {"messages": "text"}, {"status": "ok"})
    story.event("capability-started", capability_id="unrecorded", environment="workflow", name="llm-request")
    turns, evidence = shape(store, story.stop())
    assert turns == [("stream-1", 1), ("stream-2", 1)]
    assert list(evidence.values()) == [False, True, 2, 3]


@pytest.mark.parametrize(
    ("result", "content"),
    [({"status": "ok", "value": {"n": 1}}, {"n": 1}), ({"status": "error"}, {"status": "error"})],
)
def test_a_reply_without_a_message_is_shown_whole(store, result, content):
    story = store.story()
    story.call("llm-request", {"messages": []}, result)
    (turn,) = store.items(story, "turns")
    assert (turn["assistant"]["content"], turn["system"], turn["tokens"]) == (content, None, None)


def test_each_page_shows_a_system_prompt_when_it_changes(store):
    story, messages = store.story(), user("go")
    for system in "aabbaa":
        messages = story.ask(messages, system=system)
    story.ask(user("other"), system="a")

    def systems(turns):
        return "".join(turn.get("system", "-") for turn in turns)

    assert systems(store.items(story.stop(), "turns")) == "a-b-a-a"
    assert systems(store.items(story, "turns", limit=3)) == "a-bba-a"
    assert systems(store.items(story, "turns", capability_id="capability-4")) == "b"
    assert [call["arguments"]["system"] for call in store.items(story, "model_exchanges")] == list("aabbaaa")
    streams = store.private().transcript(story.run_id)["conversation"]["streams"]
    assert [systems(stream["turns"]) for stream in streams] == ["a-b-a-", "a"]


@pytest.mark.parametrize(
    ("plot", "expected"),
    [
        ("1e1e", ["e", "e"]),  # a digit is a turn with that many equal calls; e is an evaluation
        ("2ee", ["ee"]),
        ("10e", ["e", ""]),
        ("11ee", ["?", "?"]),
        ("1e11ee", ["e", "?", "?"]),
        ("2e1ee", ["e?", "?"]),
        ("11e", ["", "?"]),
        ("1ee", ["??"]),
        ("e1", [""]),
    ],
)
def test_programs_are_matched_in_time_order(store, plot, expected):
    story, messages = store.story().begin(), user("go")
    for step in plot:
        if step == "e":
            story.evaluate("(same)")
        else:
            messages = story.ask(messages, *["(same)"] * int(step))
    turns = store.items(story.stop(), "turns")
    assert [
        "".join("e?"[each["association_ambiguous?"]] for each in turn["generated"]) for turn in turns
    ] == expected
    for each in (each for turn in turns for each in turn["generated"]):
        assert (each["relationships"][0]["state"] == "ambiguous") == each["association_ambiguous?"]
    assert shape(store, story)[1]["ambiguity_count"] == sum("?" in marks for marks in expected)


def test_the_source_match_agrees_with_brute_force():
    rng = random.Random(6)
    for _ in range(3_000):
        responses, evaluations = [], []
        for sequence in range(rng.randrange(10)):
            if rng.random() < 0.55:
                evaluations.append(sequence)
            else:
                responses += [sequence] * rng.choice([1, 1, 2])
        assignments = [
            order
            for order in (itertools.permutations(responses) if len(responses) == len(evaluations) else ())
            if all(map(int.__lt__, order, evaluations))
        ]
        matches = match_sources(responses, evaluations)
        for index, (evaluation, match) in enumerate(zip(evaluations, matches, strict=True)):
            assert (match is None) == all(response > evaluation for response in responses)
            if match:
                turns = {order[index] for order in assignments}
                assert responses[match[0]] < evaluation and match[1] == (len(turns) != 1)
        if assignments:
            assert tuple(responses[call] for call, _ in matches) in assignments


def test_source_filters_must_hold_for_one_program(store):
    story = store.story().prelude({"a": ("", []), "b": ("", [])}, "default").begin()
    story.ask(user("go"), "(a/f)", "(b/g)")
    first, _ = story.evaluate("(a/f)", calls=["a/f"]), story.evaluate("(b/g)", calls=["b/g"])
    for filters, count in [
        ({"prelude_call": "a/f", "prelude_component": "a", "evaluation_id": first}, 1),
        ({"prelude_call": "a/f", "prelude_component": "b"}, 0),
        ({"prelude_component": "b", "stream_id": "stream-1"}, 1),
        ({"prelude_component": "b", "stream_id": "stream-2"}, 0),
    ]:
        assert len(store.items(story, "turns", **filters)) == count


def test_a_transcript_is_the_certified_conversation(store):
    story = store.rich()
    turns = store.items(story, "turns")
    store.traces.joinpath("unrelated.jsonl").write_bytes(b"{")
    document = read_transcript(story.run_id, store.traces, store.inspection)
    conversation = document.pop("conversation")
    assert document == {
        **{"schema_version": 2, "run_id": story.run_id, "complete_scope": "model_conversation"},
        "not_included": ["prelude_sources", "capability_schemas", "result"],
    }
    for turn in turns:
        del turn["stream_id"], turn["run_id"], turn["trace_id"]
    assert conversation.pop("streams") == [{"stream_id": "stream-1", "turns": turns}]
    assert conversation.pop("snapshot_hash") != conversation.pop("trace_snapshot_hash")
    assert conversation == {
        **{"complete?": True, "canonical_complete?": True, "ambiguous?": False},
        **{"missing_exchange_count": 0, "ambiguity_count": 0},
    }


def test_a_transcript_loses_no_prompt_at_a_page_seam(store):
    story, messages = store.story(), []
    for turn in range(102):
        messages = story.ask(messages, system="first" if turn < 101 else "second")
    (stream,) = store.save(story.stop()).private().transcript(story.run_id)["conversation"]["streams"]
    shown = {turn["turn"]: turn["system"] for turn in stream["turns"] if "system" in turn}
    assert shown == {1: "first", 102: "second"}


def test_a_transcript_is_refused_unless_it_is_whole(store, refused):
    def transcript(story, **ceilings):
        return store.save(story).private(ceilings=PROFILE._replace(**ceilings)).transcript(story.run_id)

    story = store.story()
    story.call("llm-request", {}, {"status": "ok"})
    with refused("incomplete_evidence", "no stop"):
        transcript(story)
    with refused("ambiguous_evidence"):
        transcript(story.stop())
    story.records.pop()
    with refused("incomplete_evidence", "1 model"):
        transcript(story)
    story = store.story()
    for number in range(1_001):
        story.ask(user(number))
    with refused("result_limit_exceeded", "1,000 turns"):
        transcript(story.stop(), result_bytes=10**8)
    with refused("result_limit_exceeded", "4,000 bytes"):
        transcript(store.rich(), result_bytes=4_000)
