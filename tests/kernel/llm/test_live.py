"""The real SDKs against a loopback server. No installation here leaves an SDK on its default host."""

import json
import socket
import sys
import time

import pytest
from live_models import KEY, MODELS, every_provider, stops, usd, written

from ptclisp.analysis import open_traces, run_project
from ptclisp.analysis.running.assembly import load_kernel
from ptclisp.kernel import KernelError, load_project

pytest.importorskip("pydantic_ai", reason="needs the llm extra")

TOOLS = """{:system "Be brief." :tools [{:type "function" :function {:name "add" :description "Adds."
            :parameters {:type "object" :properties {:n {:type "integer"}}}}}]}"""


@every_provider
def test_a_tool_call_and_its_answer_make_the_round_trip(provider, server, live, run_with):
    server.replies += [{"call": ("add", '{"n": 2}')}, {"text": "Trois, voilà."}]
    done = run_with(
        f"""(let [one (ask "Add one." {TOOLS})
                  calls (get one "tool_calls")]
              [one (llm/request (assoc {TOOLS} :messages
                     [{{:role "user" :content "Add one."}}
                      {{:role "assistant" :content nil :tool_calls calls}}
                      {{:role "tool" :tool_call_id (get (first calls) "id") :content "it is 3"}}]))])""",
        live(provider),
    )
    one, two = done.value
    assert one["tool_calls"] == [{"id": "call_1", "name": "add", "args": {"n": 2}}]
    assert (one["content"], one["finish_reason"], one["model"]) == (None, "tool_calls", "m")
    assert (two["content"], two["finish_reason"]) == ("Trois, voilà.", "stop")
    sent = json.dumps(server.seen[1].body)
    assert all(text in sent for text in ("Be brief.", "Add one.", "Adds.", "call_1", "it is 3"))
    assert KEY in str(server.seen[0].headers)
    assert KEY.encode() not in written(done) and server.url.encode() not in written(done)
    usage = done.envelope["execution"]["usage"]
    models = [] if provider == "openai-compat" else [f"{provider}:{MODELS[provider]}"]
    assert [row["resolved_model"] for row in usage["llm_usage_by_model"]] == models
    assert (usage["llm_spend"]["input"], usage["llm_spend"]["output"]) == (200, 14)
    assert usage["llm_spend"]["state"] == ("unpriced" if provider == "openai-compat" else "available")


@every_provider
def test_cached_tokens_are_counted_and_priced_once(provider, server, live, run_with):
    server.replies.append({"text": "hi", "usage": (100, 7, 90)})
    prices = {"input": 3, "output": 15, "cache_read": 0.3}
    done = run_with('(ask "x")', live(provider, prices=prices), limits={"llm_total_tokens": 10_000})
    cost = usd(10 * 3 + 27 + 7 * 15)
    assert done.value["tokens"] == {"input": 100, "output": 7, "cache_read": 90, "total_cost": cost}
    assert done.result.usage["llm_budget"]["total_tokens"]["charged"] == 107


@pytest.mark.parametrize(("provider", "cost"), [("anthropic", 162), ("openai", 13)])
def test_listed_prices_round_up_and_the_counters_agree(provider, cost, server, live, run_with):
    server.replies.append({"text": "hi", "usage": (100, 7, 90)})
    done = run_with('(ask "x")', live(provider))
    assert done.value["tokens"]["total_cost"] == usd(cost)  # OpenAI's is 12.45
    with open_traces(done.paths["trace"].parent) as evidence:
        counters = evidence.counters()
    assert {key: counters[key] for key in ("llm_usage", "llm_usage_by_model")}.items() <= (
        done.envelope["execution"]["usage"].items()
    )


@pytest.mark.parametrize(("dollars", "cost"), [(0.0003001, 301), (0.000123, 123), (0, 0)])
def test_the_cost_that_openrouter_reports_wins(dollars, cost, server, live, run_with):
    server.replies.append({"text": "hi", "cost": dollars})
    assert run_with('(ask "x")', live("openrouter")).value["tokens"]["total_cost"] == usd(cost)


def test_an_unlisted_model_is_unpriced_and_cannot_run_under_a_cost_budget(server, live, run_with):
    installation = live("groq", "no-such-model")
    assert run_with('(ask "x")', installation).result.usage["llm_spend"]["state"] == "unpriced"
    with pytest.raises(KernelError, match='no price is known for the model m. Add "prices"'):
        run_with('(ask "x")', installation, limits={"llm_cost_microusd": 1000})
    assert len(server.seen) == 1


@every_provider
def test_no_usage_is_unknown_and_never_zero(provider, server, live, run_with):
    server.replies.append({"text": "hi", "usage": None})
    done = run_with('(ask "x")', live(provider))
    assert "tokens" not in done.value
    # Usage is a required part of Anthropic's format, so its SDK cannot read a reply without it.
    assert done.value.get("content", done.value.get("reason")) == (
        "invalid_result" if provider == "anthropic" else "hi"
    )
    assert done.result.usage["llm_spend"] == {"state": "incomplete"}
    assert stops(done)[0]["usage_observation"] == "missing"


@every_provider
def test_failures_are_classified_and_the_sdks_retry_nothing(provider, server, live, run_with):
    cases = [
        ({"status": 401, "message": f"bad key {KEY[:12]}***"}, "authentication_failed", False),
        ({"status": 402}, "payment_required", False),
        ({"status": 403}, "denied", False),
        ({"status": 404}, "not_found", False),
        ({"status": 400, "message": f"{'x' * 280} {KEY} {'y' * 999}"}, "invalid_request", False),
        ({"status": 400, "message": "This model does not support tools"}, "tool_calling_unsupported", False),
        ({"status": 429}, "rate_limited", True),
        ({"status": 500}, "unavailable", True),
        ({"status": 503, "raw": "<html>gateway</html>"}, "unavailable", True),
        ({"drop": True}, "transport_error", True),
        ({"raw": "<html>welcome</html>"}, "invalid_result", False),
    ]
    server.replies += [reply for reply, *_ in cases]
    done = run_with(f'(mapv (fn [_] (ask "x" {TOOLS})) (range {len(cases)}))', live(provider, max_retries=0))
    assert [(e["reason"], e["retryable?"]) for e in done.value] == [case[1:] for case in cases]
    assert all(error["model"] == "m" and len(error["details"]) < 320 for error in done.value)
    assert len(server.seen) == len(cases)
    assert [stop["usage_observation"] for stop in stops(done)] == ["not_expected"] * 9 + ["missing"] * 2
    assert KEY[:12].encode() not in written(done) and b"<html>" not in written(done)


def test_an_empty_account_is_not_a_rate_limit(server, live, run_with):
    server.replies.append({"status": 429, "code": "insufficient_quota"})
    assert run_with('(ask "x")', live("openai")).value["reason"] == "payment_required"


@every_provider
def test_a_refused_connection_spends_nothing(provider, live, run_with):
    with socket.socket() as unheard:  # bound, so that the port is ours, and not listening
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        installation = live(provider, url=url, max_retries=0)
        done = run_with('(ask "x")', installation, limits={"llm_total_tokens": 10_000})
    assert done.value["reason"] == "transport_error"
    assert done.result.usage["llm_spend"] == {"state": "empty"}
    assert done.result.usage["llm_budget"]["total_tokens"]["charged"] == 0


@every_provider
def test_a_stall_is_cancelled_at_the_deadline(provider, server, live, run_with):
    run_with('(ask "load the SDK")', live(provider))
    server.replies.append({"stall": True})
    done = run_with('(ask "x")', live(provider), limits={"llm_request_timeout_ms": 500})
    assert (done.value["kind"], done.value["reason"], done.value["model"]) == (
        "timeout",
        "llm_request_timeout",
        "m",
    )
    # On a stalled machine the time can run out before the request leaves.
    assert len(server.seen) == 1 or (server.hung_up.wait(20) and len(server.seen) == 2)
    assert done.result.usage["llm_spend"] == {"state": "incomplete"}


@pytest.mark.parametrize(
    ("provider", "params", "value", "bindings"),
    [
        *((provider, {"max_tokens": 77}, 77, ["installation_param"]) for provider in MODELS),
        ("openai", {"max_tokens": 9000}, 300, ["application_limit"]),
        ("openai", {"max_tokens": 300}, 300, ["application_limit", "installation_param"]),
    ],
)
def test_truncation_names_the_cap_that_was_sent(provider, params, value, bindings, server, live, run_with):
    server.replies.append({"text": "Once upon", "cut": True})
    done = run_with('(ask "x")', live(provider, params=params), limits={"llm_request_output_tokens": 300})
    limit = {"name": "max_tokens", "value": value, "bindings": bindings}
    for holder in (done.value, stops(done)[0]):
        assert (holder["finish_reason"], holder["output_limit"]) == ("length", limit)
    assert f'okens": {value}' in json.dumps(server.seen[0].body)


def test_a_cap_that_the_sdk_rewrote_is_not_claimed(server, live, run_with):
    server.replies.append({"text": "Once upon", "cut": True})
    done = run_with('(ask "x")', live("anthropic", "claude-haiku-4-5", params={"max_tokens": 65_536}))
    assert server.seen[0].body["max_tokens"] < 65_536
    assert done.value["finish_reason"] == "length" and "output_limit" not in done.value


def test_broken_tool_arguments_are_marked(server, live, run_with):
    server.replies += [{"call": ("add", '{"n": '), "cut": True}, {"call": ("add", "[1]")}]
    calls = run_with(f'(mapcat #(get (ask % {TOOLS}) "tool_calls") ["a" "b"])', live("openai-compat")).value
    assert [(call["args"], call["args_error"]) for call in calls] == [
        ({}, "invalid_json"),
        ({}, "not_an_object"),
    ]


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ("{:messages []}", "at least one message"),
        ('{:messages [{:role "user" :content 5}]}', "messages[0] needs a string"),
        ('{:messages [{:role "tool" :tool_call_id "x" :content ""}]}', "earlier assistant message"),
        ('{:messages [{:role "assistant" :tool_calls 3}]}', '"tool_calls"'),
        ('{:messages [{:role "assistant" :content "a" :provider_state 3}]}', '"provider_state"'),
        ('{:tools [{:type "function"}]}', 'tools[0] needs a "name"'),
    ],
)
def test_a_malformed_request_is_not_sent(more, problem, server, live, run_with):
    done = run_with(f'(ask "x" {more})', live("openai"))
    assert done.value["reason"] == "invalid_request" and problem in done.value["details"]
    assert not server.seen and done.result.usage["llm_spend"] == {"state": "empty"}


@pytest.mark.parametrize(
    ("more", "settings", "marked"),
    [
        ("{}", {}, False),
        (TOOLS, {}, True),
        ("{:cache true}", {}, True),
        ("{:cache false}", {"cache": True}, True),
        (TOOLS, {"cache": False}, False),
    ],
)
def test_a_request_with_tools_is_cached_unless_the_host_decides(
    more, settings, marked, server, live, run_with
):
    run_with(f'(ask "x" {more})', live("anthropic", **settings))
    assert ("cache_control" in json.dumps(server.seen[0].body)) is marked


def test_openai_is_told_to_store_nothing(server, live, run_with):
    run_with('(ask "x")', live("openai", params={"temperature": 0.25}))
    assert server.seen[0].body["store"] is False and server.seen[0].body["temperature"] == 0.25


@pytest.mark.parametrize("provider", ["openai-compat", "openrouter", "openai"])
def test_only_openai_is_told_of_the_openai_account(provider, server, live, run_with, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: ambient\nAuthorization: Bearer ambient")
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "ambient")
    run_with('(ask "x")', live(provider))
    headers = server.seen[0].headers
    if provider == "openai":
        assert headers["openai-organization"] == headers["x-gateway"] == "ambient"
    else:
        assert "ambient" not in str(headers) and headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize("provider", ["openai-compat", "openrouter"])
@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 910}, (100, 810)),
        ({"prompt_tokens": 50, "total_tokens": 55}, (50, 5)),
        ({"completion_tokens": 5, "total_tokens": 55}, (50, 5)),
        ({"prompt_tokens": 50, "completion_tokens": 5}, (50, 5)),
        ({"prompt_tokens": 50}, (50, None)),
        ({"total_tokens": 55}, (None, None)),
    ],
)
def test_usage_is_worked_out_from_what_is_given(provider, usage, tokens, server, live, run_with):
    server.replies.append({"text": "hi", "edit": lambda document: document.update(usage=usage)})
    reply = run_with('(ask "x")', live(provider, prices={"input": 1, "output": 10})).value
    counts = reply.get("tokens", {})
    assert reply["content"] == "hi" and (counts.get("input"), counts.get("output")) == tokens
    read, wrote = tokens
    assert counts.get("total_cost") == (usd(read + 10 * wrote) if wrote else None)


def test_geminis_thoughts_are_billed(server, live, run_with):
    server.replies.append({"text": "hi", "edit": lambda d: d["usageMetadata"].update(thoughtsTokenCount=800)})
    assert run_with('(ask "x")', live("google")).value["tokens"]["output"] == 807


@every_provider
def test_keys_in_the_environment_are_never_sent(provider, server, live, run_with, monkeypatch):
    for name in ("OPENAI", "ANTHROPIC", "GOOGLE", "GROQ", "OPENROUTER"):
        monkeypatch.setenv(f"{name}_API_KEY", "ambient")
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "ambient")
    installation = live(provider)
    if provider == "openai-compat":
        del installation["credential"]
    assert run_with('(ask "x")', installation).value["content"] == "ok"
    assert "ambient" not in str(server.seen[0])


def test_a_cost_budget_smaller_than_one_reservation_says_how_to_fit(server, live, run_with):
    installation, limits = live("openai"), {"llm_cost_microusd": 1600}
    refused = run_with('(ask "x")', installation, limits=limits).value
    assert refused["reason"] == "llm_cost_microusd" and not server.seen
    assert f"reserve {refused['details']['requested']} µUSD" in refused["message"]
    assert 'Lower "limits.llm_request_output_tokens"' in refused["message"]
    server.replies.append({"text": "hi", "usage": (100, 141, 0)})
    done = run_with('(ask "x")', installation, limits={**limits, "llm_request_output_tokens": 2000})
    assert done.result.usage["llm_budget"]["cost"]["charged_microusd"] == 100


def test_recorded_fixtures_replay_the_run_and_bill_nothing(server, live, project, ptc, tmp_path):
    server.replies += [{"status": 429}, {"text": "one"}, {"text": "Once", "cut": True}]
    body = '(into [(ask "a") (ask "a") (ask "b")] (pmap #(ask (str %)) (range 8)))'
    fixtures = tmp_path / "replies.jsonl"
    first = ptc("run", project(body, live("anthropic")), "--record-fixtures", fixtures)
    assert first.status == 0 and fixtures.stat().st_mode & 0o077 == 0
    again = run_project(project(body, {"source": "llm_replay", "fixtures": "../replies.jsonl"}))
    assert again.value == first.json and len(server.seen) == 12
    assert again.result.usage["llm_spend"] == {
        "state": "available",
        "input": 1100,
        "output": 77,
        "total_cost": usd(0),
    }
    refused = ptc("run", project(body, live("anthropic")), "--record-fixtures", fixtures)
    assert "exists already" in refused.err and len(server.seen) == 12


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"model": "gpt-4o"}, 'write the model as "provider:name"'),
        ({"model": "antropic:claude", "credential": "key"}, "Did you mean anthropic?"),
        ({"model": "openai:gpt-4o"}, 'needs a "credential"'),
        ({"model": "openai-compat:http://127.0.0.1:1/v1"}, "openai-compat:URL|name"),
        ({"model": "openai-compat:http://me:hunter2@127.0.0.1/v1|m"}, "holds a user or password"),
        ({"model": "openai:x", "credential": "key", "base_url": "127.0.0.1"}, "must start with http"),
        (
            {"model": "openai:x", "credential": "key", "params": {"temprature": 1}},
            "Did you mean temperature?",
        ),
    ],
)
def test_a_bad_installation_is_refused_at_its_line(settings, problem, project, ptc):
    done = ptc("validate", project("nil", {"source": "llm", **settings}))
    assert done.status == 3 and problem in done.err and "ptc-host.json:" in done.err
    assert "hunter2" not in done.err


def test_a_key_that_no_header_can_hold_is_refused(live, run_with):
    with pytest.raises(KernelError, match="one line of ASCII"):
        run_with("nil", live("openai"), key="first line\nsecond line")


def test_a_missing_extra_gives_the_command_that_installs_it(live, run_with, monkeypatch):
    monkeypatch.setitem(sys.modules, "groq", None)
    with pytest.raises(KernelError, match=r"pip install 'ptclisp\[llm\]'"):
        run_with("nil", live("groq"))


def test_doctor_makes_one_small_call_and_accounts_for_it(server, live, project, ptc):
    directory = project("nil", live("openai"))
    assert ptc("doctor", directory).status == 0 and not server.seen
    (row,) = ptc("doctor", directory, "--connect").json["usage"]["llm_usage"]
    assert (row["alias"], row["calls"], row["usage"]["input"]) == ("m", 1, 100)
    assert server.seen[0].body["max_output_tokens"] == 16
    server.replies.append({"status": 401})
    refused = ptc("doctor", directory, "--connect")
    assert refused.status == 4 and "authentication_rejected" in refused.out + refused.err


@every_provider
def test_the_agent_loop_recovers_over_the_wire_and_leaves_no_connection(provider, server, live, project):
    programs = ("(no-such 1)", "(return (+ 40 2))")
    server.replies += [{"call": ("run_ptc_lisp", json.dumps({"program": each}))} for each in programs]
    workflow = {"components": [{"library": "agent.main"}], "entry": "agent.main/run"}
    manifest = {"missions": {"default": {}}, "input": {"value": {"task": "Add 40 and 2."}}}
    directory = project("nil", live(provider), **manifest)
    document = json.loads((directory / "ptc.json").read_text())
    (directory / "ptc.json").write_text(json.dumps({**document, "workflow": workflow}))
    assert run_project(directory).value == 42
    assert "no-such" in json.dumps(server.seen[1].body)
    assert server.closed.wait(20)


SHAPED = '(ask "x" {:schema {:type "object" :properties {:units {:type "integer"}} :required ["units"]}})'


@every_provider
@pytest.mark.parametrize("mode", ["json_schema", "json_object"])
def test_a_schema_gives_structured_output_or_a_billed_refusal(provider, mode, server, live, run_with):
    server.replies += [{"text": '{"units": 7}'}, {"text": '{"units": "7"}'}, {"text": '{"un', "cut": True}]
    done = run_with(f"[{SHAPED * 3}]", live(provider, structured_output_mode=mode))
    good, wrong, cut = done.value
    assert good.get("structured_output") == {"units": 7} and "content" not in good, good
    assert "units" in json.dumps(server.seen[0].body)
    assert (wrong["reason"], cut["reason"]) == ("invalid_result", "invalid_result")
    assert "$.units" in wrong["details"] and "cut off" in cut["details"]
    assert done.result.usage["llm_spend"]["input"] == 300


def test_a_model_that_cannot_enforce_a_schema_is_given_it_another_way(server, live, run_with):
    server.replies += [{"call": ("result", '{"units": 7}')}, {"text": "```json\n[1, 2]\n```"}]
    body = f'[{SHAPED} (ask "y" {{:schema {{:type "array"}}}})]'
    as_tool, in_prompt = run_with(body, live("openrouter", "deepseek/deepseek-v4-flash")).value
    assert as_tool["structured_output"] == {"units": 7} and "tool_calls" not in as_tool
    assert in_prompt["structured_output"] == [1, 2]
    assert "units" in json.dumps(server.seen[0].body["tools"])
    assert "array" in json.dumps(server.seen[1].body["messages"])


def test_a_schema_that_cannot_be_served_is_refused_unsent(server, live, run_with):
    refused = run_with(SHAPED, live("openai", structured_output_mode="unsupported")).value
    assert refused["reason"] == "structured_output_unsupported"
    bad = run_with(
        '[(ask "x" {:schema {:type 1}}) (ask "x" {:schema {} :tools [{:name "a"}]})]', live("openai")
    )
    assert [reply["reason"] for reply in bad.value] == ["invalid_request"] * 2 and not server.seen


def test_promised_usage_must_be_reported(server, live, run_with):
    promises = {"usage_guarantees": {"tokens": True, "cost_currency": "USD"}}
    promises["reservation_tariff"] = {"currency": "USD", "id": "list-1"}
    server.replies += [{"text": "kept"}, {"text": "silent", "usage": None}]
    kept, silent = run_with('[(ask "x") (ask "y")]', live("openai", **promises)).value
    assert (kept["content"], silent["reason"], silent["retryable?"]) == ("kept", "usage_unavailable", False)
    unpriced = run_with('(ask "x")', live("openai-compat", **promises))
    assert "lacks total_cost" in unpriced.value["details"]
    assert unpriced.result.usage["llm_spend"] == {"state": "unpriced", "input": 100, "output": 7}


def test_a_request_is_dropped_when_the_form_that_made_it_fails(server, live, project):
    def until_asked():
        while not server.seen:
            time.sleep(0.005)

    server.replies.append({"stall": True})
    directory = project("nil", live("openai-compat"))
    with load_kernel(load_project(directory), capabilities=[until_asked]).session() as session:
        assert not session.evaluate('(pcalls #(main/ask "x") #(fail (tool/until-asked {})))').ok
        assert server.hung_up.wait(20)
        assert session.evaluate('(get (main/ask "y") "content")').value == "ok"
