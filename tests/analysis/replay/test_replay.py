import asyncio
import datetime
import itertools
import json
import random
import shutil
import stat
import sys
import threading
import time
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import mcp_plain_server
import pytest
from pydantic import Field
from skipping_clock import SkippingClock

from ptclisp.analysis import open_traces, run_project
from ptclisp.kernel import Capability, CapabilityError, KernelError

SAMPLE = Path(__file__).parent / "samples"
PRICED = {"input": 100, "output": 10, "total_cost": 0.002}


def counter(name="next", effect="read", **options):
    """A tool that never gives the same answer twice."""
    numbers = itertools.count(1)
    return Capability(name, lambda arguments: next(numbers), effect=effect, **options)


def rewrite(project, body):
    (project / "main.clj").write_text(f"(ns main)\n(defn run [input] {body})\n", encoding="utf-8")


def events(done):
    return [json.loads(line) for line in done.paths["trace"].read_text().splitlines()]


def replayed(project, first, **options):
    return run_project(project, replay=first.paths["inspection"], **options)


@pytest.fixture
def bookshop(ptc, tmp_path):
    """The example agent, run once. Gives the project and its artifact."""
    assert ptc("init", "mi librería", "--example", "bookshop").status == 0
    assert ptc("run", "mi librería").status == 0
    return tmp_path / "mi librería", next(tmp_path.glob("*/.ptc/inspection/*.ptcins"))


def test_an_agent_replays_with_no_host_file_and_no_spend(ptc, bookshop):
    project, artifact = bookshop
    (project / "replies.json").unlink()
    (project / "ptc-host.json").write_text("not even JSON")
    done = ptc("run", project, "--replay", artifact, "--envelope", "e.json")
    assert (done.status, done.json) == (0, {"title": "Salt Roads", "cents": 5800})
    assert f"replayed {artifact.stem}: the same result, sha256:" in done.err
    assert "4 of 4 recorded answers" in done.err

    envelope = json.loads(Path("e.json").read_text())
    assert envelope["execution"]["usage"]["llm_spend"]["total_cost"]["microunits"] == 0
    with open_traces(project / ".ptc/traces", inspection=project / ".ptc/inspection") as evidence:
        (usage,) = evidence.counters()["llm_usage"]
    assert (usage["calls"], usage["usage"]["total_cost"]["microunits"]) == (8, 7950)
    started = json.loads((project / f".ptc/traces/{envelope['run_ref']}.jsonl").read_text().splitlines()[0])
    assert started["data"]["replay_of"]["run_id"] == artifact.stem
    assert started["data"]["connector_snapshots"] == []


def test_a_changed_prompt_shows_as_a_diff_of_its_lines(ptc, bookshop):
    project, artifact = bookshop
    shop = project / "shop.clj"
    shop.write_text(shop.read_text().replace("in cents", "in pence"))
    done = ptc("run", project, "--replay", artifact)
    assert (done.status, done.out) == (5, "")
    assert "execution/replay_diverged: The replay diverged at call 1, to llm-request" in done.err
    assert [line for line in done.err.splitlines() if line.startswith(("-", "+"))] == [
        "--- recorded",
        "+++ replayed",
        "-llm-request.system |   What one sale brought in, in cents.",
        "+llm-request.system |   What one sale brought in, in pence.",
    ]


def test_a_changed_component_is_tried_against_the_recorded_run(ptc, bookshop):
    project, artifact = bookshop
    shop = project / "shop.clj"
    source = shop.read_text()
    shop.write_text(
        source.replace("(* (:copies sale) (:price_cents sale))", "(* (:price_cents sale) (:copies sale))")
    )
    assert ptc("run", project, "--replay", artifact).status == 0
    shop.write_text(source.replace("(if (:refunded sale) 0", "(if false 0"))
    done = ptc("run", project, "--replay", artifact)
    assert "at call 4, to llm-request: its arguments are not the recorded ones" in done.err
    assert '"The Ninth Lock" 3960' in done.err
    assert '"The Ninth Lock" 8910' in done.err


def test_a_project_replays_after_it_has_moved(ptc, bookshop, tmp_path):
    project, artifact = bookshop
    shutil.move(artifact, tmp_path / "kept.ptcins")
    shutil.move(project, tmp_path / "elsewhere")
    assert ptc("run", "elsewhere", "--replay", "kept.ptcins").status == 0


def test_an_agent_with_mcp_tools_replays_without_its_server(write_project):
    pytest.importorskip("mcp")
    project = write_project(
        '(agent.core/run-value "Restock." {})',
        libraries=["agent.core"],
        providers={"mission": [{"name": "shop", "config": {"allow": ["stock", "order"]}}]},
        missions={"default": {"providers": ["shop"]}},
    )
    server = shutil.copy(mcp_plain_server.__file__, project / "server.py")
    shop = {
        "source": "mcp",
        "installation_revision": "v1",
        "transport": {"type": "stdio", "command": sys.executable, "args": ["server.py", "2025-06-18"]},
        "tools": {
            "stock": {"as": "stock", "effect": "read", "model_visible": True},
            "write": {"as": "order", "effect": "write", "model_visible": True},
        },
        "ceilings": {"timeout_ms": 20_000},
    }
    (project / "host.json").write_text(json.dumps({"install": {"shop": shop}}))
    programs = '(:value (tool/stock {:sku "A-1"}))', "(return [*1 (:mutation_state (tool/order {:exit 1}))])"
    options = {"host_config": project / "host.json", "models": {"m": [{"program": p} for p in programs]}}
    first = run_project(project, **options)
    server.unlink()
    assert replayed(project, first, **options).value == first.value == [{"units": 7}, "indeterminate"]


def random_json(chance, depth=3):
    leaves = [None, True, 0, 1, 1.0, -0.0, 1e-7, 2**64, "", "1", "a\nb", "é\x1b\u2028", [], {}]
    if depth == 0 or chance.random() < 0.3:
        return chance.choice(leaves)
    items = [random_json(chance, depth - 1) for _ in range(chance.randint(1, 4))]
    return (
        items if chance.random() < 0.5 else dict(zip(chance.sample(["a", "b-c", "", "d.e", "ü"], 4), items))
    )


@pytest.mark.parametrize("seed", range(12))
def test_any_input_and_answer_replay_exactly_and_any_change_is_shown(write_project, seed):
    chance = random.Random(seed)
    given, answer = {"x": random_json(chance)}, random_json(chance)
    project = write_project("[input (:value (tool/get input))]")
    first = run_project(project, input=given, capabilities=[Capability("get", lambda _: answer)])
    assert replayed(project, first).result.encoded == first.result.encoded
    rewrite(project, "[input [(:value (tool/get input))]]")
    lines = str(replayed(project, first).errors[0]).split("\n")[3:]
    assert {"-", "+"} <= {line[0] for line in lines}
    assert "\x1b" not in "".join(lines)


def test_the_input_the_clock_and_the_gauges_are_those_of_the_recording(write_project):
    body = """(let [began (System/currentTimeMillis)]
                [input began (tool/slow {}) (- (System/currentTimeMillis) began)
                 (runtime/remaining) (:remaining_ms (runtime/usage))
                 (:value (kernel/eval "default" (program (.getTime (java.util.Date.)))))])"""
    project = write_project(body, libraries=["kernel", "runtime"], missions={"default": {}})
    slow = Capability("slow", lambda arguments: time.sleep(0.02))
    first = run_project(project, input={"n": 2**70, "é": [1.0]}, capabilities=[slow])
    again = replayed(project, first)
    assert again.value == first.value
    assert again.value[3] > 0
    assert replayed(project, again).value == first.value


@pytest.mark.parametrize("seed", range(4))
def test_equal_calls_in_a_pmap_keep_their_own_answers(write_project, seed):
    chance, numbers = random.Random(seed), itertools.count()

    def draw(arguments):
        time.sleep(chance.random() / 200)
        return next(numbers)

    drawn = "(:value (tool/draw {}))"
    item = f"(fn [_] [{drawn} (System/currentTimeMillis) (pmap (fn [_] {drawn}) [1 2])])"
    project = write_project(f"(pmap {item} (range 12))")
    first = run_project(project, capabilities=[Capability("draw", draw)])
    assert replayed(project, first).value == first.value


def test_calls_match_by_arguments_so_their_order_may_change(write_project):
    project = write_project("(mapv #(:value (tool/next {:k %})) [1 2 1])")
    first = run_project(project, capabilities=[counter()])
    rewrite(
        project, "(let [[b a c] (pmap #(:value (tool/next {:k %})) [2 1])] [a b (:value (tool/next {:k 1}))])"
    )
    assert replayed(project, first).value == first.value == [1, 2, 3]


@pytest.mark.parametrize("seed", range(4))
def test_a_pmap_that_ran_out_of_quota_is_refused_at_the_same_items(write_project, seed):
    chance = random.Random(seed)
    body = "(pmap (fn [n] [(:status (tool/nap {:n n})) (:status (tool/nap {:n n}))]) (range 12))"
    project = write_project(body, limits={"workflow_capability_calls": 15})
    first = run_project(
        project, capabilities=[Capability("nap", lambda _: time.sleep(chance.random() / 200))]
    )
    assert replayed(project, first).value == first.value


def test_errors_and_refusals_come_back_as_they_were(write_project):
    def broken(arguments):
        raise RuntimeError("no")

    def busy(arguments):
        raise CapabilityError("rate_limited", {"wait": 2}, retryable=True)

    ask = '(llm/request {"messages" []%s})'
    calls = (
        "(tool/broken {})",
        "(tool/busy {})",
        "(tool/next {:n 1.5})",
        ask % ' "model" "other"',
        *[ask % ""] * 3,
    )
    limits = {"llm_total_tokens": 350, "llm_request_output_tokens": 10}
    project = write_project(
        f"[{' '.join(calls)} (:llm_spend (runtime/usage))]", libraries=["llm", "runtime"], limits=limits
    )
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tools = [
        Capability("broken", broken, effect="write"),
        Capability("busy", busy),
        counter(input_schema=schema),
    ]
    first = run_project(project, capabilities=tools, models={"m": [{"content": "a", "tokens": PRICED}] * 3})
    assert [answer.get("reason") for answer in first.value[:7]] == [
        *("exception", "rate_limited", "invalid_arguments", "unknown_model_alias"),
        *(None, None, "llm_total_tokens"),
    ]
    again = replayed(project, first)
    assert again.value == first.value
    assert [event["type"] for event in events(again)] == [event["type"] for event in events(first)]

    manifest = project / "ptc.json"
    manifest.write_text(manifest.read_text().replace("350", "3500"))
    assert "the recorded run made no further call" in str(replayed(project, first).errors[0])


@pytest.mark.parametrize(
    "reply",
    [{"content": "Let me", "finish_reason": "length"}, {"error": "unavailable"}, {"program": "(fail 7)"}],
)
def test_a_failed_run_replays_to_the_same_failure(write_project, reply):
    project = write_project('(agent.core/run "t" {})', libraries=["agent.core"], missions={"default": {}})
    first = run_project(project, models={"m": [reply]})
    again = replayed(project, first)
    assert [error.code for error in again.errors] == [first.errors[0].code]
    assert again.errors[0].facts == first.errors[0].facts
    assert "the same failure" in again.replayed


def test_a_failure_in_a_pmap_replays_though_it_cut_other_calls_off(write_project):
    arrived, over = threading.Barrier(3, timeout=20), threading.Event()

    def wait(arguments):
        arrived.wait()
        return int(arguments["stuck"] and over.wait(20))

    body = "(pmap #(if (= 0 (:value (tool/wait {:stuck %}))) (fail 1) (fail 2)) [true false true])"
    project = write_project(body)
    first = run_project(project, capabilities=[Capability("wait", wait)])
    over.set()
    assert "the same failure" in replayed(project, first).replayed


@pytest.mark.parametrize(
    ("changed", "words", "lines"),
    [
        (
            "{:a (inc (:value (tool/next {})))}",
            "both runs returned a value",
            ["-result.a: 1", "+result.a: 2"],
        ),
        (
            "(fail [(:value (tool/next {}))])",
            "this one failed with explicit_failure",
            ["+failure.value[0]: 1"],
        ),
        (
            "(tool/send {:to 1})",
            "at call 1, to send: the recorded run called next",
            ["-next: {}", "+send.to: 1"],
        ),
        (
            "[(tool/next {}) (tool/next {})]",
            "at call 2, to next: the recorded run made no further",
            ["+next: {}"],
        ),
    ],
)
def test_the_first_divergence_is_named_and_shown(write_project, changed, words, lines):
    project = write_project("{:a (:value (tool/next {}))}")
    first = run_project(project, capabilities=[counter(), counter("send", "write")])
    rewrite(project, changed)
    again = replayed(project, first)
    error = again.errors[0]
    assert (error.code, again.exit_status, again.replayed) == ("replay_diverged", 5, None)
    assert words in error.message
    assert set(lines) <= set(str(error).splitlines())
    assert again.envelope["error"]["code"] == "replay_diverged"


@pytest.mark.parametrize(("effect", "ok"), [("read", True), ("write", False), ("unknown", False)])
def test_only_a_read_may_be_left_out(write_project, effect, ok):
    project = write_project("(tool/next {}) 1")
    first = run_project(project, capabilities=[counter(effect=effect)])
    rewrite(project, "1")
    again = replayed(project, first)
    assert again.ok == ok
    assert (
        "0 of 1 recorded answers" in again.replayed
        if ok
        else "left out a call to next" in str(again.errors[0])
    )


def test_a_long_difference_is_short_and_shows_where_it_is(write_project):
    text = '(str (apply str (repeat 5000 "a")) "%s\\u001b" (apply str (repeat 5000 "z")))'
    project = write_project(f"{{:a {text % 'OLD'} :b (range 20000)}}")
    first = run_project(project)
    rewrite(project, f"{{:a {text % 'NEW'} :b (range 1 20000)}}")
    report = str(replayed(project, first).errors[0])
    assert ("aaOLD\\u001bzz" in report, "aaNEW\\u001bzz" in report, len(report) < 4000) == (True, True, True)
    assert report.endswith("(more differences follow)")


def test_a_private_run_stays_private_and_shows_no_diff(ptc, write_project):
    project = write_project("(tool/next input) (:word input)")
    first = run_project(project, private_input={"word": "hunter2"}, capabilities=[counter()])
    done = ptc("run", project, "--replay", first.paths["inspection"])
    assert done.json == {"artifact_class": "private", "status": "ok"}
    assert "sha256" not in done.err
    assert len(list(project.glob(".ptc/traces/*.private.jsonl"))) == 2
    rewrite(project, "(tool/next {:other input})")
    done = ptc("run", project, "--replay", first.paths["inspection"])
    assert "diverged at call 1" in done.err
    assert "hunter2" not in done.err + done.out


def test_the_journal_is_private_and_outside_the_inspection_directory(write_project):
    project = write_project("1")
    done = run_project(project)
    assert done.paths["journal"] == project / f".ptc/journal/{done.run_id}.journal"
    assert stat.S_IMODE(done.paths["journal"].stat().st_mode) == 0o600
    assert stat.S_IMODE(done.paths["journal"].parent.stat().st_mode) == 0o700
    bare = write_project("1", artifacts={"inspection": False}, name="bare")
    assert run_project(bare).ok
    assert not (bare / ".ptc/journal").exists()


def test_a_manifest_alone_records_and_replays(ptc, write_project, tmp_path):
    manifest = write_project("(System/currentTimeMillis)") / "ptc.json"
    for name in ("traces", "kept", "journals"):
        (tmp_path / name).mkdir()
    for artifact, more in (("kept/a.ptcins", []), ("kept/b.ptcins", ["--replay-dir", "journals"])):
        first = ptc("run", manifest, "--trace-dir", "traces", "--inspect", artifact, *more)
        assert ptc("run", manifest, "--replay", artifact, *more).out == first.out
    assert "replay_companion_missing" in ptc("run", manifest, "--replay", "kept/b.ptcins").err
    done = ptc(
        "run", manifest, "--replay-dir", "absent", "--trace-dir", "traces", "--inspect", "kept/c.ptcins"
    )
    assert (done.status, done.out, "mkdir -p absent" in done.err) == (7, "", True)


def test_a_journal_that_cannot_be_written_refuses_a_project_and_warns_of_a_manifest(ptc, write_project):
    project = write_project("1")
    (project / ".ptc").mkdir(0o700)
    (project / ".ptc/journal").write_text("in the way")
    done = ptc("run", project)
    assert (done.status, done.out, "journal must be a directory" in done.err) == (7, "", True)
    done = ptc("run", project / "ptc.json", "--trace-dir", ".", "--inspect", "run.ptcins")
    assert (done.status, done.json) == (0, 1)
    assert "warning: this run cannot be replayed" in done.err


def test_a_result_kept_as_a_digest_is_refused_by_name(write_project):
    project = write_project("(tool/next {})")
    first = run_project(project, capabilities=[counter(digest_results=True)])
    with pytest.raises(KernelError, match="only a digest of what next answered"):
        replayed(project, first)


def edit(**changes):
    return lambda data: json.dumps(json.loads(data) | changes).encode()


@pytest.mark.parametrize(
    ("role", "damage", "words"),
    [
        ("journal", None, "replay_companion_missing"),
        ("journal", lambda data: data.replace(b'"answer"', b'"answer'), "record 2 is damaged"),
        ("journal", lambda data: data.replace(b'"answer"', b'"other"'), "record 2 is damaged"),
        ("journal", lambda data: data.replace(b'"version":1', b'"version":2'), "not version 1"),
        ("journal", lambda data: data.replace(b'"next"', b'"Next!"'), "cannot exist"),
        ("inspection", None, "is not a file"),
        ("inspection", lambda data: data[:-1], "replay_artifact_invalid"),
        ("inspection", lambda data: data.replace(b'"value":1', b'"value":2'), "replay_artifact_invalid"),
    ],
)
def test_damaged_evidence_is_refused_before_anything_runs(ptc, write_project, role, damage, words):
    project = write_project("(tool/next {})")
    first = run_project(project, capabilities=[counter()])
    path = first.paths[role]
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    done = ptc("run", project, "--replay", first.paths["inspection"])
    assert (done.status, done.out, words in done.err) == (4, "", True)
    assert len(list(project.glob(".ptc/traces/*"))) == 1


@pytest.mark.parametrize("flag", ["--input", "--private-input", "--record-fixtures"])
def test_a_replay_takes_no_other_input_and_records_no_fixtures(ptc, bookshop, flag):
    done = ptc("run", bookshop[0], "--replay", bookshop[1], flag, "other.json")
    assert (done.status, "conflicting_arguments" in done.err) == (2, True)


@pytest.fixture
def released(tmp_path):
    """A project with a run that version 0.1.0 recorded."""
    return Path(shutil.copytree(SAMPLE, tmp_path / "sample"))


def test_a_run_that_was_recorded_with_a_companion_replays(released):
    (artifact,) = released.glob("inspection/*.ptcins")
    again = run_project(released, replay=artifact)
    assert again.value == {
        "at": 1798890669793,
        "stock": [3, 0],
        "said": "Order flour.",
        "refused": "unknown_model_alias",
    }
    assert run_project(released, replay=again.run_id[4:14]).value == again.value


def test_an_agents_run_of_the_first_release_replays_under_the_loop_that_it_had(tmp_path):
    """A reply of text, one of two calls, a value that breaks the contract, and the old four turns."""
    project = Path(shutil.copytree(SAMPLE.with_name("agent_sample"), tmp_path / "sample"))
    (project / ".ptc").mkdir(0o700)
    for name in ("inspection", "replay"):
        (project / name).rename(project / ".ptc" / name).chmod(0o700)
    for _ in range(2):
        again = run_project(project, replay="latest")
        assert [error.code for error in again.errors] == ["turn_limit_exceeded"]
        assert "the same failure, from 5 of 5" in again.replayed


def test_a_companions_model_calls_match_by_position_and_its_tool_calls_by_arguments(released):
    (artifact,) = released.glob("inspection/*.ptcins")
    source = (released / "main.clj").read_text()
    assert "What next?" in source and ":item " in source
    (released / "main.clj").write_text(source.replace("What next?", "And now?"))
    assert run_project(released, replay=artifact).replayed
    (released / "main.clj").write_text(source.replace(":item ", ":size 1 :item "))
    assert not run_project(released, replay=artifact).ok


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-9], "it is not JSON"),
        (lambda data: b"[]", "not version 1"),
        (edit(artifact_digest="sha256:" + "0" * 64), "belongs to another artifact"),
        (edit(calls=[{"strand": "x"}]), "/calls/0 breaks"),
    ],
)
def test_a_damaged_companion_is_refused(released, damage, words):
    (companion,) = released.glob("replay/*")
    companion.write_bytes(damage(companion.read_bytes()))
    with pytest.raises(KernelError, match=words):
        run_project(released, replay=next(released.glob("inspection/*")))


@pytest.mark.parametrize(
    ("limit", "program", "status"),
    [
        ("evaluation_timeout_ms", '(kernel/eval-source "default" "(tool/stall {}) 1")', 0),
        ("run_duration_ms", '(kernel/eval-source "default" "(tool/stall {}) 1")', 6),
        ("workflow_timeout_ms", "(tool/stall {})", 6),
        ("workflow_timeout_ms", "(pmap (fn [n] (tool/stall {})) (range 3))", 6),
        ("parallel_timeout_ms", "(pmap (fn [n] (tool/stall {})) (range 3))", 6),
    ],
)
def test_time_that_ran_out_during_a_call_runs_out_there_again(
    write_project, monkeypatch, limit, program, status
):
    async def stall():
        await asyncio.sleep(60)

    project = write_project(
        f"[{program} (tool/next {{}})]",
        libraries=["kernel"],
        missions={"default": {}},
        limits={limit: 20_000},
    )
    SkippingClock(monkeypatch).run_out_in_the_next_call()
    first = run_project(project, capabilities=[stall, counter()], mission_capabilities={"default": [stall]})
    again = replayed(project, first)
    assert again.replayed and replayed(project, again).replayed
    assert (first.exit_status, again.exit_status) == (status, status)
    for done in (first, again):
        assert {e["data"]["limit"] for e in events(done) if e["type"] == "limit-exceeded"} == {limit}


def test_a_call_that_was_cancelled_at_the_deadline_replays_as_a_timeout(write_project, monkeypatch):
    clock, asked, over = SkippingClock(monkeypatch), threading.Event(), threading.Event()

    def stall():
        asked.set()
        over.wait(20)

    def later():  # the other item meets the deadline, while `stall` still waits for its own
        asked.wait(20)
        clock.skip(25)

    body = "(pcalls #(tool/stall {}) #(tool/later {}))"
    project = write_project(body, limits={"workflow_timeout_ms": 20_000})
    first = run_project(project, capabilities=[stall, later])
    over.set()
    assert first.exit_status == 6 and "the same failure" in replayed(project, first).replayed


def test_an_item_that_gets_ahead_of_a_recorded_failure_is_no_divergence(write_project):
    project = write_project("(pcalls #(tool/next {}) #(fail (:value (tool/other {}))))")
    first = run_project(project, capabilities=[counter(), counter("other")])
    # The first item now asks for more, as it would have if the failure had come later.
    slow = "#(do (tool/other {}) (reduce + (range 200000)) (fail 1))"
    rewrite(project, f"(pcalls #(do (tool/next {{}}) (tool/next {{}})) {slow})")
    again = replayed(project, first)
    assert (first.exit_status, again.errors[0].code) == (5, "workflow_failed")
    assert "the same failure" in again.replayed


def test_a_functions_exact_values_and_refusals_replay(write_project):
    def fees(day: datetime.datetime, count: Annotated[int, Field(gt=0)]) -> int:
        return {7: [Decimal("0.10")] * count}

    project = write_project(
        """(let [fees #(tool/fees {:day "2030-01-02T03:04" :count %})]
             [(str (reduce + (get-in (fees 3) [:value 7]))) (:reason (fees 0))])"""
    )
    first = run_project(project, capabilities=[fees])
    assert first.result.value == ["0.30", "invalid_arguments"]
    again = replayed(project, first)
    assert again.replayed and replayed(project, again).replayed
