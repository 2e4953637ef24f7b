"""The shipped loop over the real SDKs, against a loopback server that keeps each provider's rules."""

import json
import random

import pytest
from live_models import every_provider, program, stops

from ptclisp.analysis import open_traces, run_project

THINKERS = [
    ("anthropic", "claude-haiku-4-5"),
    ("anthropic", "claude-sonnet-5-5"),
    ("openai", "gpt-5.6-luna"),
    ("google", "gemini-3.8-flash"),
    ("openrouter", "anthropic/claude-haiku-4.5"),
    ("openai-compat", "deepseek-v4-pro"),
    ("openai-compat", "gemini-3.8-flash"),
]
EFFORT = {"reasoning_effort": "low"}


@pytest.fixture
def agent_project(project):
    def write(installation, **options):
        manifest = {"missions": {"default": {}}, "input": {"value": {"task": "Work.", "agent": options}}}
        directory = project("nil", installation, **manifest)
        document = json.loads((directory / "ptc.json").read_text())
        document["workflow"] = {"components": [{"library": "agent.main"}], "entry": "agent.main/run"}
        (directory / "ptc.json").write_text(json.dumps(document))
        return directory

    return write


@pytest.fixture
def agent(agent_project):
    return lambda installation, **options: run_project(agent_project(installation, **options))


def conversation(done):
    with open_traces(done.paths["trace"].parent, inspection=done.paths["inspection"].parent) as evidence:
        return evidence.read(done.result.run_id, collection="turns")


def assert_one_conversation(done, turns):
    page = conversation(done)
    assert [(turn["stream_id"], turn["turn"]) for turn in page["items"]] == [
        ("stream-1", number) for number in range(1, turns + 1)
    ]
    assert page["evidence"]["complete?"]


@pytest.mark.parametrize(("provider", "model"), THINKERS)
def test_reasoning_goes_back_to_its_provider_and_replays(
    provider, model, server, live, agent_project, tmp_path
):
    server.replies += [
        {"thought": "Définir first.", "text": "Defining.", "call": program("(def n 20)")},
        {"thought": "Then add.", "calls": [program("(def m (inc n))"), program("(* 2 m)")]},
        {"thought": "Done.", "call": program("(return *1)")},
    ]
    directory = agent_project(live(provider, model, params=EFFORT))
    done = run_project(directory, record_fixtures=tmp_path / "replies.jsonl")
    assert done.value == 42 and not server.complaints
    sent = server.seen[-1].body
    assert "Then add." in json.dumps(sent) or "thought_signature" in json.dumps(sent)
    assert_one_conversation(done, 3)
    assert run_project(directory, replay=done.paths["inspection"]).replayed
    recorded = agent_project({"source": "llm_replay", "fixtures": "../replies.jsonl"})
    assert run_project(recorded).value == 42 and len(server.seen) == 3


@pytest.mark.parametrize(("provider", "model"), THINKERS)
def test_any_reasoning_comes_back_unchanged(provider, model, server, live, agent):
    draw = random.Random(model)
    pieces = [
        "a-b",
        "é",
        "😀",
        " ",
        "\n\n",
        "\r\n",
        "\t",
        '"',
        "\\",
        "\x00",
        "\u2028",
        "{}",
        ":key",
        "</think>",
    ]
    for number in range(8):
        thought = f"{number}" + "".join(draw.choices(pieces, k=draw.randrange(40)))
        calls = [program(str(n)) for n in range(draw.randint(1, 3))]
        server.replies.append({"thought": thought, "calls": calls} | draw.choice([{}, {"text": "So."}]))
    server.replies.append({"call": program("(return 1)")})
    assert agent(live(provider, model, params=EFFORT)).value == 1


def test_long_reasoning_does_not_use_up_the_transcript(server, live, agent):
    server.replies += [{"thought": f"{n} {'so ' * 15_000}", "call": program("1")} for n in range(4)]
    server.replies.append({"call": program("(return 1)")})
    assert agent(live("anthropic", "claude-haiku-4-5", params=EFFORT)).value == 1


@pytest.mark.parametrize("provider", ["openai-compat", "openai"])
def test_half_an_emoji_does_not_lose_a_reply(provider, server, live, run_with):
    server.replies.append({"thought": "Hm \ud83d", "text": "Done \ud83d"})
    reply = run_with('(ask "x")', live(provider)).value
    assert (reply.get("reasoning"), reply.get("content")) == ("Hm \ufffd", "Done \ufffd"), reply


def test_redacted_thinking_goes_back_too(server, live, agent):
    block = {"type": "redacted_thinking", "data": "c2VhbGVk"}
    server.replies.append({"call": program("1"), "edit": lambda d: d["content"].insert(0, block)})
    server.replies.append({"call": program("(return 1)")})
    assert agent(live("anthropic", "claude-haiku-4-5", params=EFFORT)).value == 1
    assert server.seen[1].body["messages"][1]["content"][0] == block


@every_provider
def test_readable_reasoning_is_in_the_private_evidence_alone(provider, server, live, agent):
    server.replies.append({"thought": "A private musing.", "call": program("(return 1)")})
    done = agent(live(provider, "openai/gpt-oss-20b" if provider == "openrouter" else None))
    (turn,) = conversation(done)["items"]
    assert turn["response"]["value"]["reasoning"] == "A private musing."
    assert b"musing" not in done.paths["trace"].read_bytes() + done.paths["envelope"].read_bytes()


@pytest.mark.parametrize(("provider", "model"), THINKERS[:-1])
def test_recovery_from_malformed_replies_is_one_conversation(provider, model, server, live, agent):
    server.replies += [
        {"thought": "Just say it.", "text": "It is 42. " * 400},
        {"thought": "Look.", "call": ("lookup", "{}")},
        {},
        {"thought": "Both.", "calls": [program("(def n 1)"), ("run_ptc_lisp", '{"code": "1"}')]},
        {"thought": "Nothing to say."},
        {"call": program("(return 42)")},
    ]
    done = agent(live(provider, model, params=EFFORT))
    assert done.value == 42
    assert_one_conversation(done, 6)


@every_provider
def test_several_calls_run_in_order_until_one_fails(provider, server, live, agent):
    sources = ["(def n 1) :first", "(inc nil)", "(def n 3)"]
    server.replies += [{"calls": list(map(program, sources))}, {"call": program("(return n)")}]
    done = agent(live(provider))
    assert done.value == 1
    one, two = conversation(done)["items"]
    ran, failed, skipped = (message["content"] for message in two["feedback"])
    assert ":first" in ran and "program failed" in failed and skipped == "This call was not run."
    assert len(one["generated"]) == 2


@pytest.mark.parametrize("provider", ["openai-compat", "openrouter"])
def test_arguments_may_be_an_object_and_a_call_may_lack_its_id(provider, server, live, agent):
    def loosen(document):
        for call in document["choices"][0]["message"]["tool_calls"]:
            del call["id"]
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])

    server.replies.append({"calls": [program("(def n 6)"), program("(inc n)")], "edit": loosen})
    server.replies.append({"call": program("(return *1)"), "edit": loosen})
    assert agent(live(provider)).value == 7


@every_provider
def test_a_busy_provider_is_waited_out_in_the_same_conversation(provider, server, live, agent_project):
    server.replies += [
        {"status": 429},
        {"call": program("1")},
        {"status": 529},
        {"call": program("(return 2)")},
    ]
    directory = agent_project(live(provider), max_turns=2)
    done = run_project(directory)
    assert done.value == 2
    assert [stop.get("reason") for stop in stops(done)] == ["rate_limited", None, "unavailable", None]
    assert_one_conversation(done, 4)
    assert run_project(directory, replay=done.paths["inspection"]).replayed


@every_provider
def test_a_refusal_ends_the_agent_at_once(provider, server, live, agent):
    def filtered(document):
        if provider == "groq":  # its format has no refusal, and only its filter can say so
            document["choices"][0]["finish_reason"] = "content_filter"

    server.replies.append({"refuse": "I will not.", "edit": filtered})
    done = agent(live(provider))
    assert done.result.error.code == "llm_refused" and len(server.seen) == 1
    assert done.result.usage["llm_spend"]["input"] == 100


@every_provider
def test_two_empty_replies_end_the_agent(provider, server, live, agent):
    server.replies += [{}, {}]
    done = agent(live(provider))
    assert done.result.error.code == "llm_empty_reply" and len(server.seen) == 2


# The providers' words are those that pydantic-ai looks for, in its _model_errors.py.
@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", {"status": 400, "code": "context_length_exceeded"}),
        ("groq", {"status": 400, "code": "context_length_exceeded"}),
        ("openrouter", {"status": 400, "message": "This endpoint's maximum context length is 8192 tokens."}),
        ("openai-compat", {"status": 400, "message": "This model's maximum context length is 8192 tokens."}),
        (
            "anthropic",
            {
                "status": 400,
                "message": "prompt is too long: 210000 tokens > 200000 maximum",
                "error": {"type": "invalid_request_error"},
            },
        ),
        (
            "anthropic",
            {"text": "So", "edit": lambda d: d.update(stop_reason="model_context_window_exceeded")},
        ),
        (
            "google",
            {
                "status": 400,
                "message": "The input token count (9) exceeds the maximum number of tokens allowed (8).",
                "error": {"status": "INVALID_ARGUMENT"},
            },
        ),
    ],
)
def test_an_overflowing_context_is_named_and_not_retried(provider, reply, server, live, agent):
    server.replies.append(reply)
    error = agent(live(provider)).result.error
    assert error.code == "llm_context_exceeded" and "max_observation_chars" in error.message
    assert len(server.seen) == 1


@pytest.mark.parametrize(("provider", "model"), [THINKERS[0], THINKERS[4]])
def test_the_agents_prompt_is_marked_for_caching(provider, model, server, live, agent):
    server.replies.append({"call": program("(return 1)")})
    assert agent(live(provider, model)).value == 1
    assert "cache_control" in json.dumps(server.seen[0].body)


@pytest.mark.parametrize(("provider", "model"), THINKERS[2:])
def test_a_fallback_takes_over_without_the_first_models_reasoning(
    provider, model, server, live, agent_project
):
    server.replies += [
        {"thought": "Only for Claude.", "call": program("(def n 20)")},
        {"status": 529},
        {"status": 529},
        {"call": program("(def m (inc n))")},
        {"call": program("(return (* 2 m))")},
    ]
    first = live("anthropic", "claude-haiku-4-5", params=EFFORT, max_retries=1)
    directory = agent_project(first, model="m", fallback="spare")
    host = json.loads((directory / "ptc-host.json").read_text())
    host["install"]["spare"] = {**live(provider, model), "installation_revision": "v1"}
    (directory / "ptc-host.json").write_text(json.dumps(host))
    manifest = json.loads((directory / "ptc.json").read_text())
    manifest["providers"]["workflow"].append({"name": "spare"})
    (directory / "ptc.json").write_text(json.dumps(manifest))
    done = run_project(directory)
    assert done.value == 42
    assert [stop["alias"] for stop in stops(done)] == ["m", "m", "m", "spare", "spare"]
    assert "Only for Claude" not in json.dumps(server.seen[-1].body)
    assert_one_conversation(done, 5)


@pytest.mark.parametrize(("provider", "model"), THINKERS)
def test_a_provider_takes_a_shortened_conversation(provider, model, server, live, agent):
    server.replies += [{"thought": "More.", "call": program(f"(range {n} 500)")} for n in range(8)]
    server.replies.append({"text": "Done."})
    done = agent(
        live(provider, model, params=EFFORT), shorten=True, text_answers=True, max_transcript_chars=16_000
    )
    assert done.value == "Done."
    assert "earlier messages are left out" in str(server.seen[-1]) and "left_out" not in str(server.seen[-1])
    assert_one_conversation(done, 9)
