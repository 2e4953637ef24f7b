import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ptclisp.agents import McpServer, ProgramTool, tool
from ptclisp.kernel import KernelError


@tool(effect="read")
def get_order(order_id: int) -> dict:
    """One order, with its price."""
    return {"id": order_id, "cents": order_id * 1000}


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(cents: int) -> str:
        paid.append(cents)
        return "sent"

    return tool(refund, approval=lambda cents: cents > 5000)


def ptc(*words, cwd):
    command = [sys.executable, "-c", "from ptclisp.cli.main import main; raise SystemExit(main())", *words]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_description_has_the_language_the_tools_and_the_types_of_the_data():
    programs = ProgramTool([get_order], data={"secret": "hunter2"})
    assert "Write PTC-Lisp" in programs.description
    assert "(tool/get-order {:order_id :int})" in programs.description
    assert "data/secret :string" in programs.description
    assert "hunter2" not in programs.description
    assert "ends the task" not in programs.description
    assert programs.schema["required"] == ["program"]


def test_a_conversation_keeps_its_definitions_to_itself():
    programs = ProgramTool([get_order])
    programs.run_sync("(def cents (:cents (tool/get-order {:order-id 3}))) 1", conversation="a")
    assert "=> [3000 1]" in programs.run_sync("[cents *1]", conversation="a")
    assert programs.execute_sync("cents", conversation="b").status == "failed"
    programs.close("a")
    assert programs.execute_sync("cents", conversation="a").status == "failed"


def test_with_no_conversation_nothing_is_kept_and_the_model_is_told():
    programs = ProgramTool()
    assert "keeps nothing" in programs.run_sync("(def card 4111)")
    assert programs.execute_sync("card").status == "failed"
    assert "keeps nothing" not in programs.run_sync("(+ 1 2)")


def test_the_conversation_that_was_idle_longest_is_forgotten(refund):
    programs = ProgramTool([refund], max_conversations=3)
    waiting = programs.execute_sync("(tool/refund {:cents 9000})", conversation="waits")
    for name in ("a", "b", "a", "c"):
        programs.run_sync("(def x 1)", conversation=name)
    assert programs.execute_sync("x", conversation="a").status == "done"
    assert programs.execute_sync("x", conversation="b").status == "failed"
    assert programs.resume_sync(waiting.run_id, approve=[waiting.pending[0].id]).status == "done"


def test_a_failure_reports_its_place_and_the_writes_that_were_made(refund):
    result = ProgramTool([refund]).execute_sync("(tool/refund {:cents 5})\n(inc (identity nil))")
    assert result.status == "failed"
    assert result.error.position.line == 2
    assert "tool/refund" in result.text.partition("inc")[2]


@pytest.mark.parametrize("program", [None, 7, "", "  \n", "(", '"\ud800" (', "(fail :no)"])
def test_whatever_a_model_sends_gets_an_answer(program):
    assert ProgramTool().execute_sync(program).status == "failed"


def test_a_large_value_is_cut_and_stays_in_the_conversation():
    programs = ProgramTool(max_observation_chars=200)
    assert len(programs.run_sync("(range 5000)", conversation="a")) < 400
    assert "=> 5000" in programs.run_sync("(count *1)", conversation="a")


def test_parallel_calls_of_a_conversation_run_in_order():
    async def pause(n: int) -> int:
        await asyncio.sleep(0.001 * (n % 3))
        return n

    async def main():
        programs = ProgramTool([pause])
        await programs.run("(def seen [])", conversation="a")
        sources = [f"(def seen (conj seen (tool/pause {{:n {n}}})))" for n in range(12)]
        await asyncio.gather(*(programs.run(source, conversation="a") for source in sources))
        return await programs.run("(= seen (range 12))", conversation="a")

    assert "=> true" in asyncio.run(main())


def test_conversations_run_side_by_side_on_threads():
    barrier = threading.Barrier(4, timeout=20)
    programs = ProgramTool({"meet": lambda: barrier.wait()})
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda name: programs.execute_sync("(tool/meet {})", conversation=name), "abcd")
        assert [result.status for result in results] == ["done"] * 4


def test_cancelling_stops_the_program_and_those_in_line_and_keeps_the_conversation(refund, paid):
    async def main():
        started = asyncio.Event()

        async def hang() -> None:
            started.set()
            await asyncio.sleep(60)

        programs = ProgramTool([hang, refund])
        await programs.run("(def x 1)", conversation="a")
        first = asyncio.create_task(programs.run("(tool/hang {}) (tool/refund {:cents 1})", conversation="a"))
        second = asyncio.create_task(programs.run("(tool/refund {:cents 2})", conversation="a"))
        third = asyncio.create_task(programs.run("x", conversation="a"))
        await started.wait()
        second.cancel()
        await asyncio.sleep(0.01)
        assert not third.done()
        first.cancel()
        return await third, programs.unfinished()

    text, unfinished = asyncio.run(main())
    assert "=> 1" in text
    assert paid == [] and unfinished == []


def test_a_program_waits_and_goes_on_without_repeating_a_write(refund, paid):
    programs = ProgramTool([refund])
    programs.run_sync("(def amounts [900 7000 80000])", conversation="a")
    source = '(def done (pmap #(try (tool/refund {:cents %}) (catch Exception e "no")) amounts)) done'
    waiting = programs.execute_sync(source, conversation="a")
    assert waiting.status == "waiting" and "tool/refund" in waiting.text
    assert "still waits" in programs.run_sync("(tool/refund {:cents 1})", conversation="a")
    small, large = waiting.pending
    result = asyncio.run(programs.resume(waiting.run_id, approve=[small.id], deny={large.id: "too much"}))
    assert '=> ["sent" "sent" "no"]' in result.text
    assert paid == [900, 7000]
    assert "=> 3" in programs.run_sync("(count done)", conversation="a")
    with pytest.raises(KernelError):
        programs.resume_sync(waiting.run_id, approve=[small.id])


RESUMER = """
from ptclisp.agents import ProgramTool, tool

def refund(cents: int) -> str:
    print("paid", cents)
    return "sent"

programs = ProgramTool([tool(refund, approval=lambda cents: cents > 5000)], record=".ptc")
(waiting,) = programs.unfinished()
print(programs.resume_sync(waiting.run_id, approve=[waiting.pending[0].id]).text)
print(programs.run_sync("(twice 21)", conversation=waiting.conversation))
"""


def test_another_process_resumes_with_the_definitions(tmp_path, refund, paid):
    programs = ProgramTool([refund], record=tmp_path / ".ptc")
    programs.run_sync("(defn twice [n] (* 2 n))", conversation="a")
    programs.run_sync("(mapv #(tool/refund {:cents (twice %)}) [1 4000])", conversation="a")
    done = subprocess.run([sys.executable, "-c", RESUMER], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == ""
    assert paid == [2] and done.stdout.count("paid") == 1 and "paid 8000" in done.stdout
    assert '=> ["sent" "sent"]' in done.stdout and "=> 42" in done.stdout
    assert programs.execute_sync("(twice 1)", conversation="a").status == "done"


def test_each_run_opens_while_the_conversation_goes_on(tmp_path, refund):
    programs = ProgramTool([get_order, refund], record=tmp_path / ".ptc")
    done = programs.execute_sync("(tool/get-order {:order-id 31337})", conversation="a")
    failed = programs.execute_sync("(inc (:missing *1))", conversation="a")
    waiting = programs.execute_sync("(tool/refund {:cents 9000})", conversation="a")
    assert "get-order" in ptc("show", done.run_id, cwd=tmp_path)
    assert "type_error" in ptc("show", failed.run_id, cwd=tmp_path)
    assert "waiting" in ptc("show", waiting.run_id, cwd=tmp_path)


def test_preludes_give_programs_functions_and_replace_the_feedback(tmp_path):
    (tmp_path / "shop.clj").write_text(
        "(ns shop {:visibility :prompt})"
        '(defn price "In cents." [id] (:cents (tool/get-order {:order-id id})))'
    )
    (tmp_path / "words.clj").write_text(
        '(ns agent.feedback) (defn success [e _] (str "ok " (:value e))) (defn evaluation-error [_] "bad")'
    )
    programs = ProgramTool([get_order], preludes=[tmp_path / "shop.clj", tmp_path / "words.clj"])
    assert "(shop/price id)" in programs.description
    assert programs.run_sync("(shop/price 2)") == "ok 2000"
    assert programs.run_sync("(shop/cost 2)") == "bad"


@pytest.mark.parametrize(
    "options",
    [{"approval": "refund"}, {"max_conversations": 0}, {"max_observation_chars": 0}, {"data": [1]}],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        ProgramTool(**options)


@pytest.mark.parametrize("amount", ["*1", "(latest)", "@total", "fixed"])
def test_a_resumed_program_begins_as_it_first_did(amount, refund, paid):
    first = ProgramTool([refund], record=".ptc")
    first.run_sync("(def total (atom 1)) (def fixed 1)", conversation="a")
    first.run_sync("0", conversation="a")
    first.run_sync("(def fixed 7000)" if amount == "fixed" else "(reset! total 7000)", conversation="a")
    first.run_sync("(defn latest [] *1) 7000" if amount == "(latest)" else "7000", conversation="a")
    waiting = first.execute_sync(f"(tool/refund {{:cents {amount}}})", conversation="a")
    ProgramTool([refund], record=".ptc").resume_sync(waiting.run_id, approve=[waiting.pending[0].id])
    assert paid == [7000]


def test_an_abandoned_wait_frees_its_conversation(refund, paid):
    programs = ProgramTool([refund])
    programs.run_sync("(def x 1)", conversation="a")
    programs.run_sync("(tool/refund {:cents 9000})", conversation="a")
    programs.abandon("a")
    assert "=> 1" in programs.run_sync("x", conversation="a")
    assert programs.unfinished() == [] and paid == []


def test_the_tools_of_a_server_are_described_and_may_need_approval():
    with McpServer([sys.executable, Path(__file__).parents[1] / "support/mcp_sdk_server.py"]) as server:
        programs = ProgramTool([server], approval=["stock"])
        assert "Units in stock." in programs.description
        waiting = programs.execute_sync('(:units (tool/stock {:sku "A-1"}))')
        assert "=> 7" in programs.resume_sync(waiting.run_id, approve=[waiting.pending[0].id]).text


def test_a_tools_exception_is_for_the_host_and_not_the_model():
    def connect():
        raise OSError("password hunter2 was refused")

    result = ProgramTool([connect]).execute_sync("(tool/connect {})")
    ((name, exception),) = result.exceptions
    assert name == "connect" and "hunter2" in str(exception)
    assert "hunter2" not in result.text


def test_the_journals_of_a_conversation_grow_with_its_programs_and_not_with_their_square(tmp_path):
    programs = ProgramTool(record=tmp_path)
    for turn in range(30):
        programs.run_sync(f"(def rows-{turn} (vec (range {turn} 2000))) 1", conversation="a")
    sizes = [path.stat().st_size for path in (tmp_path / "journal").glob("*.journal")]
    assert len(sizes) == 30 and max(sizes) < 2 * min(sizes)


CUT_OFF = """
import os, sys
from ptclisp.agents import ProgramTool

def pay(cents: int):
    return os._exit(0) if sys.argv[1] == "first" else cents

programs = ProgramTool([pay], record=".ptc")
if sys.argv[1] == "first":
    programs.run_sync('''(def _rate 3) (def größe (atom 1)) (defn base [n] (* n
_rate @größe)) (def prices {:of (fn [n] (base n))}) (def unused (range 9))''', conversation="a")
    programs.run_sync("(swap! größe inc) 7", conversation="a")
    programs.run_sync("(tool/pay {:cents ((:of prices) *1)})", conversation="a")
(cut,) = programs.unfinished()
print(programs.resume_sync(cut.run_id, approve=[cut.pending[0].id]).text)
"""


def test_a_program_that_was_cut_off_has_every_definition_that_it_can_reach(tmp_path):
    for stage in ("first", "second"):
        command = [sys.executable, "-c", CUT_OFF, stage]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "=> 42" in done.stdout, done.stderr


@pytest.mark.parametrize(
    "source",
    [
        "(zipmap (range 5000) (range 5000))",
        "{:a 1 :rows (range 5000) :z 2}",
        '{:a {"b" {[1] {:d (range 5000)}}} :e nil}',
        "(into (sorted-map-by >) (map (juxt identity str) (range 5000)))",
        "{:a {} nil [1] :b {:c 1.5}}",
    ],
)
def test_what_is_shown_of_a_value_is_the_start_of_its_text(source):
    whole = ProgramTool(max_observation_chars=100_000).run_sync(source).partition("=> ")[2]
    shown = ProgramTool(max_observation_chars=600).run_sync(source).partition("=> ")[2]
    start = shown[shown.index("{") :].partition("\n")[0].removesuffix("...")
    assert whole.startswith(start) and len(start) >= min(300, whole.index("\n"))
    assert ("cut short" in shown) == (len(whole) > 700)
