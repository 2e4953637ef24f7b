import json
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import killed_agent
import pytest
from shop import Shop

from ptclisp.analysis import JournalLog, open_store, record_run, resume_run
from ptclisp.kernel import KernelError

RESUMER = """
import sys
from shop import Shop
from ptclisp.analysis import open_store, resume_run
from ptclisp.kernel import KernelError

folder, journal, run_id, call_id = sys.argv[1:]
shop = Shop(approval=True)
shop.before_pay = lambda cents: (print("paying", flush=True), input())
kernel = shop.workflow("(:value (tool/pay {:cents 5}))")
input()
try:
    print(resume_run(kernel, open_store(folder, journal=journal or None), run_id, approve=[call_id]).value)
except KernelError as error:
    print(error.code)
"""


def cut_after(path, words, occurrence=1):
    """Leave the journal as a crash would have, just after the record that has these words."""
    lines = path.read_bytes().splitlines(keepends=True)
    last = [number for number, line in enumerate(lines) if words in line][occurrence - 1]
    path.write_bytes(b"".join(lines[: last + 1]))


def test_an_agent_that_is_killed_at_200_random_moments_does_its_work_once(tmp_path, shared_journal):
    command = [sys.executable, killed_agent.__file__, tmp_path, "200", *filter(None, [shared_journal])]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    undisturbed, *disturbed = json.loads(done.stdout)
    payments = Counter(effect["paid"] for effect in undisturbed["effects"] if "paid" in effect)
    assert payments.total() == 9 and undisturbed["value"]["total"] == 615
    assert sum(work["kills"] for work in disturbed) >= 200
    for work in disturbed:
        assert work["value"] == undisturbed["value"]
        assert Counter(effect["paid"] for effect in work["effects"] if "paid" in effect) == payments
        answered = set()
        for effect in work["effects"]:
            assert effect.get("asked", -1) not in answered
            answered.add(effect.get("answered"))


def test_of_two_processes_that_resume_one_run_one_is_refused(tmp_path, shared_journal):
    store = open_store(tmp_path / "store", journal=shared_journal)
    run = record_run(Shop(approval=True).workflow("(:value (tool/pay {:cents 5}))"), store)
    command = [
        sys.executable,
        "-c",
        RESUMER,
        tmp_path / "store",
        shared_journal or "",
        run.run_id,
        run.pending[0].id,
    ]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    folder = Path(killed_agent.__file__).parent
    with (
        subprocess.Popen(command, cwd=folder, **options) as one,
        subprocess.Popen(command, cwd=folder, **options) as two,
    ):
        for process in (one, two):
            print(file=process.stdin, flush=True)
        said = {process.stdout.readline().strip(): process for process in (one, two)}
        assert sorted(said) == ["paying", "run_busy"]
        assert store.unfinished() == []
        assert said["paying"].communicate("\n")[0] == "paid 5\n"
    assert store.find(run.run_id).status == "done"


def test_a_write_in_doubt_is_asked_about_and_keeps_its_key(tmp_path):
    shop = Shop()
    kernel = shop.workflow("(mapv #(:value (tool/pay {:cents %})) [1 1 2])")
    store = open_store(tmp_path / "store")
    first = record_run(kernel, store)
    cut_after(first.paths["journal"], b'"intent"', 2)
    (cut,) = store.unfinished()
    assert (cut.status, cut.pending) == ("interrupted", [(shop.keys[1], "pay", {"cents": 1}, True, None)])

    asked = resume_run(kernel, store, first.run_id)
    assert (asked.status, list(asked.pending), shop.paid) == ("waiting", cut.pending, [1, 1, 2])
    again = resume_run(kernel, store, asked.run_id, approve=[shop.keys[1]])
    assert again.value == first.value
    assert shop.keys[3:] == shop.keys[1:3] and len(set(shop.keys)) == 3


def test_an_approval_is_for_one_attempt(tmp_path):
    shop = Shop(approval=True)
    kernel = shop.workflow("(tool/pay {:cents 1})")
    store = open_store(tmp_path / "store")
    first = record_run(kernel, store)
    second = resume_run(kernel, store, "latest", approve=[first.pending[0].id])
    cut_after(second.paths["journal"], b'"intent"')
    third = resume_run(kernel, store, second.run_id)
    assert third.pending[0].in_doubt and shop.paid == [1]
    denied = resume_run(kernel, store, third.run_id, deny={third.pending[0].id: "it went through"})
    assert denied.value["mutation_state"] == "indeterminate"


def test_a_journal_that_is_torn_anywhere_resumes(tmp_path):
    shop = Shop()
    kernel = shop.workflow('(mapv #(:value (tool/look {:item %})) [1 2 (count "é")])')
    first = record_run(kernel, open_store(tmp_path / "whole"))
    whole = first.paths["journal"].read_bytes()
    for size in range(whole.index(b"\n") + 1, whole.index(b'"end"'), 53):
        folder = tmp_path / str(size)
        folder.mkdir(0o700)
        (folder / first.paths["journal"].name).write_bytes(whole[:size])
        store = open_store(journal=folder)
        shop.looked.clear()
        assert resume_run(kernel, store, first.run_id).value == first.value
        assert len(shop.looked) == 3 - (whole[:size].count(b"\n") - 1)
        assert store.find(first.run_id).status == "done"


def test_a_write_whose_intent_cannot_be_kept_is_not_made():
    class Failing(JournalLog):
        def sync(self):
            raise OSError("the disk is gone")

    class Journals:
        def create(self, run_id):
            return Failing()

    shop = Shop()
    run = record_run(
        shop.workflow("(tool/pay {:cents 1}) (tool/pay {:cents 2})"), open_store(journal=Journals())
    )
    assert (shop.paid, run.errors[0].code) == ([], "journal_sink_error")
    assert "the disk is gone" in run.errors[0].message


def test_a_run_that_loses_its_database_makes_no_further_write(postgres):
    import psycopg

    def sever(cents):
        with psycopg.connect(postgres) as database:
            database.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks "
                "WHERE classid = 'ptc_journals'::regclass"
            )

    shop = Shop()
    shop.before_pay = sever
    store = open_store(journal=postgres)
    run = record_run(shop.workflow("(tool/pay {:cents 1}) (tool/pay {:cents 2})"), store)
    assert (shop.paid, run.errors[0].code) == ([1], "journal_sink_error")
    assert [call.in_doubt for call in store.unfinished()[0].pending] == [True]


def test_a_url_that_is_refused_is_not_quoted():
    pytest.importorskip("psycopg")
    with pytest.raises(KernelError, match="not a PostgreSQL URL") as caught:
        open_store(journal="postgresql://me:hunter2@[/db").unfinished()
    assert "hunter2" not in str(caught.value)


def failing_pmap(slow_first):
    """An agent whose first program fails in one item after the other has paid, and whose second pays too."""
    shop = Shop()
    paid = threading.Event()
    never = threading.Event()

    def after_payment() -> int:
        paid.wait(20)
        return 0

    def stall() -> int:
        paid.set()
        return int(never.wait(20))

    one = f"#(do {slow_first} (tool/pay {{:cents 1}}) (tool/stall {{}}) (tool/pay {{:cents 99}}))"
    programs = [
        f"(pcalls #(quot 1 (tool/after-payment {{}})) {one})",
        "(return (pcalls #(tool/look {:item 1}) #(tool/pay {:cents 1})))",
    ]
    requests = []

    def model(request):
        requests.append(request)
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        return {"tool_calls": [{"name": "run_ptc_lisp", "args": {"program": programs[turn]}}]}

    return shop, shop.agent(model, after_payment, stall), requests, never


@pytest.mark.parametrize("model_calls_kept", [1, 2])
@pytest.mark.parametrize("slow_first", ["", "(dotimes [n 30] (tool/look {:item n}))"])
def test_a_pmap_that_failed_neither_repeats_nor_loses_a_write(tmp_path, slow_first, model_calls_kept):
    shop, kernel, requests, never = failing_pmap(slow_first)
    store = open_store(tmp_path / "store")
    first = record_run(kernel, store)
    never.set()
    assert shop.paid == [1, 1]
    if model_calls_kept == 2:
        cut_after(first.paths["journal"], b'"spent"', 2)
    else:
        cut_after(first.paths["journal"], b"run_closed")
    shop.paid.pop()

    run = resume_run(kernel, store, first.run_id)
    if run.status == "waiting":  # the stalled call was reached before the failure
        run = resume_run(kernel, store, run.run_id, deny={run.pending[0].id: "leave it"})
    assert run.value == first.value and shop.paid == [1, 1]
    assert "pay" in requests[-1]["messages"][-1]["content"].rpartition("^")[2]
