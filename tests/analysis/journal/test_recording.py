import asyncio
import os
import stat
import threading
from decimal import Decimal

import pytest
from shop import Shop

import ptclisp
from ptclisp.analysis import (
    open_store,
    record_run,
    record_session,
    replay_run,
    resume_run,
    run_project,
    verify,
)
from ptclisp.codec import encode
from ptclisp.kernel import (
    Application,
    Component,
    Kernel,
    KernelError,
    MemorySink,
    RunError,
    call_key,
    cancellable,
)

PROGRAMS = ["(def n (tool/look {:item 3}))", "(return [n (tool/pay {:cents n})])"]


def test_a_store_answers_every_question_and_replays(store):
    shop = Shop()
    kernel = shop.agent(PROGRAMS)
    seen = MemorySink()
    run = record_run(kernel, store, events=seen)
    record_run(kernel, store)
    with run.evidence() as evidence:
        assert len(evidence.runs()["items"]) == 1
        assert evidence.open(run.run_id)["result"]["value"] == run.value == [30, "paid 30"]
        assert len(list(evidence.items(run.run_id, "turns"))) == 2
        assert evidence.trace(run.run_id).content.splitlines() == seen.lines
        assert evidence.transcript(run.run_id)
    with store.evidence() as evidence:
        assert (len(evidence.runs()["items"]), evidence.left_out) == (2, [])
    again = replay_run(kernel, store, run.run_id[:16])
    assert (again.value, again.replay.same, again.replay.of) == (run.value, True, run.run_id)
    assert (shop.paid, len(store.run_ids())) == ([30, 30], 2)


def test_memory_leaves_no_file_and_a_directory_is_private(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernel = Shop().agent(PROGRAMS)
    record_run(kernel, open_store()).evidence()
    store = open_store(".ptc")
    assert store.unfinished() == [] and os.listdir() == []
    run = record_run(kernel, store)
    assert sorted(run.paths) == ["inspection", "journal", "trace"]
    assert stat.S_IMODE(run.paths["journal"].stat().st_mode) == 0o600
    assert stat.S_IMODE(os.stat(".ptc").st_mode) == 0o700
    assert not verify(".ptc").problems


def test_a_refused_run_leaves_no_journal_and_an_id_is_used_once(store):
    kernel = Shop().workflow("1")
    with pytest.raises(KernelError, match="input"):
        record_run(kernel, store, {"x": object()})
    assert store.run_ids() == []
    record_run(kernel, store, run_id="order-7")
    with pytest.raises(KernelError, match="has a run order-7 already"):
        record_run(kernel, store, run_id="order-7")
    assert store.find("order-7").status == "done"


@pytest.mark.parametrize("run_id", ["latest", "", "../elsewhere", "-flag", "x" * 201])
def test_an_id_that_could_not_name_the_run_later_is_refused(store, run_id):
    with pytest.raises(KernelError, match="a run ID has up to 200"):
        record_run(Shop().workflow("1"), store, run_id=run_id)
    assert store.run_ids() == []


def test_an_empty_name_is_not_the_start_of_the_only_run(store):
    record_run(Shop().workflow("1"), store, run_id="order-7")
    assert store.find("ord").run_id == "order-7"
    with pytest.raises(KernelError) as caught:
        store.find("")
    assert caught.value.code == "run_not_found"


def test_a_changed_tool_description_fails_a_replay_with_the_lines_that_differ():
    shop = Shop()
    store = open_store()
    record_run(shop.agent(PROGRAMS), store)
    shop.tools[0] = ptclisp.tool(shop.tools[0], description="Looks closely.")
    with pytest.raises(RunError, match=r"(?s)diverged at call 1.*\+.*Looks closely"):
        _ = replay_run(shop.agent(PROGRAMS), store).value


def test_a_run_that_was_recorded_under_other_wording_matches_its_model_calls_by_position(
    tmp_path, monkeypatch
):
    kernel = Shop().agent(PROGRAMS)
    store = open_store(tmp_path / "store")
    with monkeypatch.context() as patch:
        patch.setattr("ptclisp.prompting.language_card", lambda: "An older card.")
        run = record_run(kernel, store)
    assert b"An older card." in run.paths["journal"].read_bytes()
    assert replay_run(kernel, store).value == run.value


def test_a_live_model_gets_the_recorded_answers_and_calls_no_tool():
    shop = Shop()
    store = open_store()
    record_run(shop.agent(PROGRAMS), store)
    missed = "(try (tool/pay {:cents 1}) (catch Exception e (:reason (ex-data e))))"
    program = f"(return [(tool/look {{:item 3}}) (tool/look {{:item 3}}) (tool/pay {{:cents 30}}) {missed}])"
    tried = replay_run(shop.agent([program]), store, live="model")
    assert tried.value == [30, 30, "paid 30", "not_recorded"]
    assert (tried.replay.same, tried.replay.unanswered) == (False, 1)
    assert "+result[1]: 30" in tried.replay.difference
    assert (shop.looked, shop.paid) == ([3], [30])


def test_live_tools_run_under_the_recorded_programs_and_write_only_when_told():
    shop = Shop()
    store = open_store()
    programs = [
        PROGRAMS[0],
        "(return [n (try (tool/pay {:cents n}) (catch Exception e (:reason (ex-data e))))])",
    ]
    record_run(shop.agent(programs), store)
    assert replay_run(shop.agent([]), store, live="tools").replay.same
    assert (shop.looked, shop.paid) == ([3, 3], [30])

    shop.tools[0] = ptclisp.tool(lambda item: item, name="look", effect="read")
    assert replay_run(shop.agent([]), store, live="tools").value == [3, "write_not_allowed"]
    assert replay_run(shop.agent([]), store, live="tools", writes=True).value == [3, "paid 3"]
    assert shop.paid == [30, 3]
    with pytest.raises(KernelError, match="only a replay whose tools are live"):
        replay_run(shop.agent([]), store, writes=True)


def test_async_tools_run_on_the_callers_loop_which_is_never_blocked():
    loops = []

    async def where() -> int:
        loops.append(asyncio.get_running_loop())
        await asyncio.sleep(0)
        return 1

    kernel = Shop().workflow("(pmap (fn [_] (:value (tool/where {}))) [1 2])", where)

    async def main():
        results = await asyncio.gather(*(kernel.run_async() for _ in range(5)))
        assert [result.value for result in results] == [[1, 1]] * 5
        assert set(loops) == {asyncio.get_running_loop()}

    asyncio.run(main())


def test_each_form_of_a_session_may_come_from_another_loop():
    async def one() -> int:
        return 1

    with record_session(Shop().workflow("1", one), open_store(), "default") as session:
        for _ in range(2):
            assert asyncio.run(cancellable(session.evaluate, "(tool/one {})")).value == 1
        assert session.evaluate("(tool/one {})").value == 1


@pytest.mark.parametrize("program", ["(tool/slow {})", "(pmap (fn [_] (tool/slow {})) [1 2])"])
def test_cancelling_starts_no_further_call_and_seals_the_evidence(store, program):
    shop = Shop()
    began = threading.Event()
    released = threading.Event()

    def slow() -> bool:
        began.set()
        return released.wait(20)

    caught = f"(try {program} (catch Exception e nil)) (return (tool/pay {{:cents 1}}))"
    kernel = shop.agent([caught], ptclisp.tool(slow, effect="read"))

    async def main():
        task = asyncio.create_task(cancellable(record_run, kernel, store))
        await asyncio.to_thread(began.wait, 20)
        task.cancel()
        released.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    with store.evidence() as evidence:
        (run,) = evidence.runs()["items"]
        assert (run["terminal_reason"], evidence.unsealed, evidence.left_out) == ("cancelled", [], [])
    assert (shop.paid, store.unfinished(), store.find("latest").status) == ([], [], "cancelled")
    assert resume_run(kernel, store, "latest").value == "paid 1"


def test_a_timeout_stops_a_coroutine_and_a_program_that_only_computes():
    stopped = []

    async def forever():
        try:
            await asyncio.Event().wait()
        finally:
            stopped.append(True)

    async def main(body):
        trace = MemorySink()
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.2):
                await Shop().workflow(body, forever).run_async(events=trace)
        return trace.records[-1]["data"]["reason"]

    assert asyncio.run(main("(loop [] (recur))")) == "cancelled"
    assert asyncio.run(main("(tool/forever {})")) == "cancelled" and stopped


def test_an_async_tool_reads_the_key_of_its_own_call():
    async def key(item: int) -> str:
        await asyncio.sleep(0)
        return call_key()

    kernel = Shop().workflow("(pmap #(:value (tool/key {:item %})) [1 1])", ptclisp.tool(key, approval=True))
    store = open_store()
    keys = [call.id for call in record_run(kernel, store).pending]
    assert asyncio.run(cancellable(resume_run, kernel, store, "latest", approve=keys)).value == keys
    with pytest.raises(KernelError, match="only in a tool"):
        call_key()


def test_a_project_replays_its_latest_run_with_either_part_live(write_project):
    shop = Shop()
    body = '[(get (llm/request {"messages" []}) "content")'
    body += " (:value (tool/look {:item 1})) (:value (tool/pay input))]"
    project = write_project(body, libraries=["llm"])
    first = run_project(project, input={"cents": 2}, capabilities=shop.tools, models={"m": ["old"]})
    assert run_project(project, replay="latest").replay.of == first.run_id

    host = {"capabilities": shop.tools, "models": {"m": ["new"]}}
    tried = run_project(project, replay=first.run_id[:12], live="model", **host)
    assert (tried.value, tried.exit_status, shop.looked) == (["new", 10, "paid 2"], 0, [1])
    assert "with live model: both runs returned a value, but not alike" in tried.replayed
    assert run_project(project, replay=first.run_id, live="tools", **host).value == first.value
    assert (shop.looked, shop.paid) == ([1, 1], [2])


def calling(body, *capabilities):
    main = Component("main", f"(ns main) (defn run [input] (return {body}))")
    return Kernel(Application("main/run", [main]), capabilities=capabilities)


@pytest.mark.parametrize(
    "value", ["a\x1fé\\", 1e22, {"b": (2.0, None), "a": 10**30}, {1: Decimal("1.10")}, float("nan"), {}]
)
def test_a_calls_records_are_deterministic_json_and_its_journal_gives_the_value_again(store, value):
    kernel = calling("(pr-str (tool/get {:z 1.5 :a [nil]}))", ptclisp.tool(lambda a, z: value, name="get"))
    seen = MemorySink()
    run = record_run(kernel, store, inspection=seen)
    assert ":ok" in run.value
    assert {"capability-input", "capability-output"} <= {record["record_type"] for record in seen.records}
    for line, record in zip(seen.lines, seen.records):
        assert line.endswith(b'"payload":%b}' % encode(record["payload"]))
    assert replay_run(kernel, store, run.run_id).value == run.value


def test_a_write_costs_one_sync_and_a_read_none(tmp_path, monkeypatch):
    def syncs(effect, calls):
        seen = []
        monkeypatch.setattr(os, "fsync", seen.append)
        work = ptclisp.tool(lambda: 1, name="work", effect=effect)
        assert record_run(calling(f"(dotimes [_ {calls}] (tool/work {{}}))", work), open_store(tmp_path)).ok
        return len(seen)

    assert syncs("read", 11) == syncs("read", 1)
    assert syncs("write", 11) == syncs("write", 1) + 10
