import datetime
import json
import shutil
import stat
import threading
from decimal import Decimal
from pathlib import Path

import pytest
from shop import Shop

import ptclisp
from ptclisp.analysis import (
    open_store,
    record_run,
    record_session,
    replay_run,
    resume_run,
    resume_session,
    run_project,
    verify,
)
from ptclisp.kernel import Application, Capability, Component, Kernel, KernelError, Mission

SAMPLE = Path(__file__).parent / "samples"


def ids(run):
    return [call.id for call in run.pending]


def test_an_agent_waits_and_goes_on_with_nothing_asked_or_paid_twice(store):
    shop = Shop(approval=True)
    kernel = shop.agent(["(def n (tool/look {:item 3}))", "(def r (tool/pay {:cents n}))", "(return r)"])
    first = record_run(kernel, store, notes={"customer": "acme"})
    assert (first.status, first.errors[0].code, shop.paid) == ("waiting", "approval_required", [])
    assert [call[1:] for call in first.pending] == [("pay", {"cents": 30}, False, "default")]
    (listed,) = store.unfinished()
    assert (listed.run_id, listed.status, listed.notes) == (first.run_id, "waiting", {"customer": "acme"})
    assert listed.pending == list(first.pending)

    second = resume_run(kernel, store, first.run_id, approve=ids(first))
    assert (second.value, shop.looked, shop.paid, shop.keys) == ("paid 30", [3], [30], ids(first))
    assert (second.resumed_from, store.unfinished()) == (first.run_id, [])
    assert store.find(first.run_id[4:20]).chain == [first.run_id, second.run_id]
    assert second.result.usage["llm_spend"]["total_cost"]["microunits"] == 1000
    assert [call["usage"]["total_cost"]["microunits"] for call in second.model_calls] == [1000] * 3

    with store.evidence() as evidence:
        (usage,) = evidence.counters()["llm_usage"]
        assert usage["usage"]["input"] == 300
        assert len(list(evidence.items(second.run_id, "turns"))) == 3
        assert len(list(evidence.items(first.run_id, "turns"))) == 2
        started = json.loads(evidence.trace(second.run_id).content.splitlines()[0])
        assert started["data"]["resumed_from"] == {"run_id": first.run_id}
    assert replay_run(kernel, store, first.run_id).value == "paid 30" and shop.paid == [30]


def test_under_pmap_all_the_calls_wait_together_and_each_gets_its_own_decision(store):
    shop = Shop(approval=lambda cents: cents % 2 == 1)
    kernel = shop.workflow("(pmap #(let [r (tool/pay {:cents %})] (or (:value r) (:details r))) (range 40))")
    first = record_run(kernel, store)
    assert [call.arguments["cents"] for call in first.pending] == list(range(1, 40, 2))
    assert store.find("latest").pending == list(first.pending)
    denied, answered, undecided, *approved = ids(first)

    second = resume_run(
        kernel, store, "latest", approve=approved, deny={denied: "no"}, answers={answered: "by hand"}
    )
    assert ids(second) == [undecided]
    third = resume_run(kernel, store, second.run_id, approve=[undecided])
    assert third.value[:6] == ["paid 0", "no", "paid 2", "by hand", "paid 4", "paid 5"]
    assert sorted(shop.paid) == [cents for cents in range(40) if cents not in (1, 3)]


def test_agents_side_by_side_wait_together():
    shop = Shop(approval=True)
    body = '(pmap #(:value (kernel/eval-source "default" (str "(tool/pay {:cents " % "})"))) [1 1 2])'
    kernel = shop.workflow(body)
    store = open_store()
    first = record_run(kernel, store)
    assert len(set(ids(first))) == 3
    assert resume_run(kernel, store, "latest", approve=ids(first)).value == ["paid 1", "paid 1", "paid 2"]


def test_try_catches_a_denial_and_never_a_wait():
    shop = Shop(approval=True)
    kernel = shop.agent(["(return (try (tool/pay {:cents 1}) (catch Exception e (ex-message e))))"])
    store = open_store()
    first = record_run(kernel, store)
    assert first.status == "waiting"
    assert "over budget" in resume_run(kernel, store, "latest", deny={ids(first)[0]: "over budget"}).value


@pytest.mark.parametrize(
    ("approval", "waits"),
    [
        (lambda cents: cents > 5, True),
        (lambda cents, currency: currency == "USD", False),
        (lambda arguments: arguments["cents"] > 50, False),
        (lambda **arguments: arguments["currency"] == "EUR", True),
        (lambda: False, False),
        (lambda cents: 1 / 0, True),
    ],
)
def test_a_rule_gets_the_arguments_that_it_names(approval, waits):
    shop = Shop(approval)
    result = shop.workflow("(tool/pay {:cents 9})").run()
    assert (bool(result.pending), shop.paid) == (waits, [] if waits else [9])


def test_a_capabilitys_rule_gets_its_dict_and_bad_arguments_are_never_asked_about():
    shop = Shop(approval=True)
    send = Capability("send", lambda arguments: "sent", approval=lambda arguments: arguments["far"])
    result = shop.workflow(
        '[(tool/pay {:cents "x"}) (tool/send {:far false}) (tool/send {:far true})]', send
    ).run()
    assert [(call.name, call.arguments) for call in result.pending] == [("send", {"far": True})]


def test_a_run_with_no_journal_never_makes_a_call_that_needs_approval():
    made = []

    def pay(cents: int):
        made.append(cents)

    tools = [ptclisp.tool(pay, approval=lambda cents: cents > 5)]
    with pytest.raises(ptclisp.LispError, match="needs approval"):
        ptclisp.run("(try (mapv #(tool/pay {:cents %}) [1 9]) (catch Exception e 0))", tools=tools)
    assert made == [1]
    with pytest.raises(TypeError, match="approval is True"):
        ptclisp.tool(pay, approval="always")


def test_the_input_the_clock_the_seed_and_exact_values_are_those_of_the_first_run(store):
    shop = Shop(approval=True)
    body = """(let [drawn (rand-int 1000000000) now (System/currentTimeMillis)]
                (str (+ (:price input) (get (:value (tool/pay {:cents (+ drawn now)})) 7))
                     (get-in input [:by-id 3]) (contains? (:tags input) "a") (:day input)))"""
    kernel = shop.workflow(body)
    given = {"price": Decimal("0.10"), "by_id": {3: "x"}, "tags": {"a"}, "day": datetime.date(2030, 1, 2)}
    first = record_run(kernel, store, given)
    second = resume_run(kernel, store, "latest", answers={ids(first)[0]: {7: Decimal("0.20")}})
    assert second.value == "0.30xtrue2030-01-02"


def test_budgets_cover_the_whole_chain():
    shop = Shop(approval=True)
    ask = '(let [reply (llm/request {"messages" []})] (or (get reply "content") (:reason reply)))'
    replies = [{"content": word, "tokens": {"input": 100, "output": 10}} for word in "abc"]
    limits = {
        "llm_total_tokens": 350,
        "llm_request_output_tokens": 10,
        "workflow_capability_calls_per_name": 3,
    }
    look = "(mapv #(:status (tool/look {:item %})) [1 2 3])"
    body = f"[{ask} (tool/look {{:item 1}}) (tool/pay {{:cents 1}}) {ask} {ask} {look}]"
    kernel = shop.workflow(body, limits=limits, models={"m": replies})
    store = open_store()
    first = record_run(kernel, store)
    one, _, _, two, three, looks = resume_run(kernel, store, "latest", approve=ids(first)).value
    assert (one, two, three, looks) == ("a", "b", "llm_total_tokens", ["ok", "ok", "error"])


def test_a_reworded_prompt_resumes_and_changed_code_makes_no_call(store):
    def kernel(words, item):
        ask = f'(llm/request {{"messages" [{{"role" "user" "content" "{words}"}}]}})'
        body = f'[(get {ask} "content") (tool/look {{:item {item}}}) (tool/pay {{:cents 1}})]'
        return shop.workflow(body, models={"m": lambda request: words})

    shop = Shop(approval=True)
    first = record_run(kernel("old", 1), store)
    changed = resume_run(kernel("old", 2), store, first.run_id, approve=ids(first))
    assert (changed.errors[0].code, shop.looked, shop.paid) == ("resume_diverged", [1], [])
    assert "+look.item: 2" in str(changed.errors[0])
    assert [run.run_id for run in store.unfinished()] == [changed.run_id]
    assert resume_run(kernel("new", 1), store, changed.run_id).value[0] == "old" and shop.paid == [1]


def test_a_call_that_is_put_before_a_recorded_pmap_cannot_make_its_writes_again():
    shop = Shop(approval=lambda cents: cents == 3)
    pay = "(pmap #(tool/pay {:cents %}) [1 2 3])"
    store = open_store()
    first = record_run(shop.workflow(pay), store)
    changed = resume_run(shop.workflow(f"(tool/look {{:item 1}}) {pay}"), store, "latest")
    assert changed.errors[0].code == "resume_diverged"
    assert resume_run(shop.workflow(pay), store, "latest", approve=ids(first)).ok
    assert (sorted(shop.paid), shop.looked) == ([1, 2, 3], [])


def test_a_failed_program_does_not_cost_the_next_one_its_answers():
    shop = Shop(approval=lambda cents: cents == 3)
    programs = '["(tool/pay {:cents 9}) (inc (identity nil))" "(pmap #(tool/pay {:cents %}) [1 2 3])"]'
    kernel = shop.workflow(f'(mapv #(:outcome (kernel/eval-source "default" %)) {programs})')
    store = open_store()
    run = resume_run(kernel, store, "latest", approve=ids(record_run(kernel, store)))
    assert (run.value, sorted(shop.paid)) == (["evaluation_error", "continued"], [1, 2, 3, 9])


def test_a_result_that_is_kept_as_a_digest_is_not_in_the_journal(tmp_path):
    shop = Shop(approval=True)
    secret = Capability("secret", lambda arguments: "hunter2", effect="read", digest_results=True)
    kernel = shop.workflow("(let [s (tool/secret {})] (tool/pay {:cents 1}) (count (:value s)))", secret)
    store = open_store(tmp_path / "store")
    second = resume_run(kernel, store, "latest", approve=ids(record_run(kernel, store)))
    assert second.value == 7 and b"hunter2" not in second.paths["journal"].read_bytes()


def test_what_cannot_be_resumed_is_refused_and_nothing_changes(store):
    def refusal(run, **decisions):
        with pytest.raises(KernelError) as caught:
            resume_run(kernel, store, run, **decisions)
        return caught.value.code

    shop = Shop(approval=True)
    kernel = shop.workflow("(tool/pay {:cents 1})")
    assert refusal("latest") == "run_not_found"
    first = record_run(kernel, store)
    other = record_run(kernel, store)
    (call,) = ids(first)
    assert refusal("cmd-") == "run_ambiguous"
    assert refusal("../elsewhere") == "run_not_found"
    assert refusal(first.run_id, approve=ids(other)) == "decision_invalid"
    assert refusal(first.run_id, approve=[call], deny={call: "no"}) == "decision_invalid"
    assert refusal(first.run_id, answers={call: object()}) == "decision_invalid"
    second = resume_run(kernel, store, first.run_id, approve=[call])
    assert refusal(first.run_id, approve=[call]) == refusal(second.run_id) == "run_not_resumable"
    replayed = replay_run(kernel, store, other.run_id, into=store)
    assert replayed.replay.same and refusal(replayed.run_id) == "run_not_resumable"
    assert ([run.run_id for run in store.unfinished()], shop.paid) == ([other.run_id], [1])
    store.journals.remove(first.run_id)
    assert set(store.run_ids()) == {other.run_id, replayed.run_id}


def test_a_private_run_is_not_resumed_in_public():
    shop = Shop(approval=True)
    store = open_store()
    first = record_run(shop.workflow("(tool/pay input)", private_input=True), store, {"cents": 1})
    with pytest.raises(KernelError, match="is a private run"):
        resume_run(shop.workflow("(tool/pay input)"), store, first.run_id)


def test_a_session_waits_and_resumes_with_its_definitions(store):
    shop = Shop(approval=True)
    kernel = shop.workflow("1")
    session = record_session(kernel, store, "default", data={"item": 4})
    session.evaluate("(def cents (tool/look {:item data/item}))")
    assert not session.evaluate("(inc nil)").ok
    assert session.evaluate("(def receipt (tool/pay {:cents cents}))").outcome == "waiting"
    assert session.is_closed and store.unfinished()[0].pending == list(session.pending)

    with resume_session(kernel, store, session.run_id, approve=ids(session)) as resumed:
        assert resumed.last.ok and resumed.evaluate("[receipt (tool/look {:item 4})]").value == [
            "paid 40",
            40,
        ]
    assert (shop.looked, shop.paid, store.find(session.run_id).status) == ([4, 4], [40], "done")
    with store.evidence(resumed.run_id) as evidence:
        assert len(list(evidence.items(resumed.run_id, "capability_calls"))) == 3


@pytest.mark.parametrize("artifacts", [{}, {"inspection": False}])
def test_a_project_waits_and_resumes(write_project, artifacts):
    shop = Shop(approval=True)
    project = write_project("(:value (tool/pay input))", artifacts=artifacts)
    first = run_project(project, private_input={"cents": 3}, capabilities=shop.tools)
    assert (first.exit_status, first.envelope["error"]["code"]) == (8, "approval_required")
    second = run_project(project, resume=first.run_id[4:12], approve=ids(first), capabilities=shop.tools)
    assert (second.value, second.private, second.resumed_from) == ("paid 3", True, first.run_id)
    assert not verify(project / ".ptc").problems
    assert stat.S_IMODE(second.paths["journal"].stat().st_mode) == 0o600


def test_the_stored_sample_resumes(tmp_path):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "journals"))
    folder.chmod(0o700)
    store = open_store(journal=folder)
    shop = Shop(approval=lambda cents: cents > 10)
    (waiting,) = store.unfinished()
    kernel = shop.agent(["nil", "nil", "(return [drawn paid])"])
    run = resume_run(kernel, store, waiting.run_id, approve=ids(waiting))
    assert run.value == [392, ["paid 10", "paid 20"]]
    assert (shop.looked, shop.paid, shop.keys) == ([], [20], ids(waiting))


def test_a_pmap_straight_after_a_failed_one_gets_nothing_that_the_first_left():
    """The failure comes after the first item's writes. Recalled, it overtakes them."""
    noted = []
    has_noted = threading.Event()

    def note(n: int) -> int:
        noted.append(n)
        has_noted.set()
        return len(noted)

    def broken() -> None:
        has_noted.wait(30)
        threading.Event().wait(0.1)
        raise ValueError("It is broken.")

    source = """(ns main)
      (defn run [input]
        (kernel/eval "default" (program (pcalls #(dotimes [_ 20] (tool/note {:n 1})) #(tool/broken {}))))
        (:value (kernel/eval "default" (program (pcalls #(tool/pay {:n (tool/note {:n 1})}))))))"""
    tools = [note, ptclisp.tool(broken, effect="read"), ptclisp.tool(lambda n: n, name="pay", approval=True)]
    missions = {"default": Mission(calls="values")}
    application = Application("main/run", [Component("main", source, ("kernel",))], missions)
    kernel = Kernel(application, mission_capabilities={"default": tools})
    store = open_store()
    waiting = record_run(kernel, store)
    count = len(noted)
    assert resume_run(kernel, store, waiting.run_id, approve=[waiting.pending[0].id]).value == [count]
    assert len(noted) == count


def test_items_that_raced_for_a_mission_take_their_turns_in_the_same_order():
    second_is_done = threading.Event()

    def meet(n: int) -> None:
        if n == 0:
            second_is_done.wait(30)
        else:
            second_is_done.set()

    source = """(ns main)
      (defn define [n] (kernel/eval-source "default" (str "(def winner " n ")")))
      (defn run [input]
        (pcalls #(do (tool/meet {:n 0}) (define 0)) #(do (define 1) (tool/meet {:n 1})))
        (:value (tool/pay {:n (:value (kernel/eval-source "default" "winner"))})))"""
    application = Application("main/run", [Component("main", source, ("kernel",))], {"default": Mission()})
    kernel = Kernel(application, capabilities=[meet, ptclisp.tool(lambda n: n, name="pay", approval=True)])
    store = open_store()
    for _ in range(10):
        second_is_done.clear()
        run = record_run(kernel, store)
        run = resume_run(kernel, store, run.run_id)
        assert resume_run(kernel, store, run.run_id, approve=[run.pending[0].id]).value == 0
