"""A store describes many tools once, however many runs they are granted to."""

import os

import pytest
from crowded_tools import crowd

from ptclisp.analysis import open_store, record_run, replay_run
from ptclisp.analysis.running.replay.stand_ins import recorded_kernel
from ptclisp.kernel import Application, Component, Kernel, KernelError

MAIN = '(ns main) (defn run [input] [(find-tools "list crm" 2) (:value (tool/refund-payment {:id 1}))])'
APPLICATION = Application("main/run", [Component("main", MAIN)])


def journal_bytes(store, run):
    return sum(map(len, store.journals.read(run.run_id)))


def test_a_journal_stays_small_and_replays_with_none_of_the_tools(store):
    few = record_run(Kernel(APPLICATION, capabilities=crowd(5)), store)
    kernel = Kernel(APPLICATION, capabilities=crowd(500))
    record_run(kernel, store)
    many = record_run(kernel, store)
    assert journal_bytes(store, many) <= journal_bytes(store, few)
    replayed = replay_run(recorded_kernel(APPLICATION, store.history(many.run_id)), store, many.run_id)
    assert replayed.replay.same
    assert len(replayed.value[0]) == 2


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("[]")])
def test_a_replay_says_when_the_description_is_lost(tmp_path, harm):
    store = open_store(tmp_path / "runs")
    kernel = Kernel(APPLICATION, capabilities=crowd(50))
    run = record_run(kernel, store)
    record_run(kernel, store)
    (attachment,) = (tmp_path / "runs/journal").glob("*.attachment")
    assert attachment.stat().st_mode & 0o777 == 0o600
    harm(attachment)
    assert store.find(run.run_id).status == "done"
    with pytest.raises(KernelError, match="attachment that describes its tools is missing or damaged"):
        replay_run(kernel, store, run.run_id)


def test_pruning_removes_a_description_with_the_last_run_that_needs_it(ptc, tmp_path):
    store = open_store(tmp_path / "runs")
    for count in (50, 60):
        kernel = Kernel(APPLICATION, capabilities=crowd(count))
        record_run(kernel, store)
    journals = tmp_path / "runs/journal"
    for attachment in journals.glob("*.attachment"):
        os.utime(attachment, (0, 0))
    assert ptc("prune", tmp_path / "runs", "--keep", "1", "--yes").status == 0
    assert len(list(journals.glob("*.attachment"))) == 1
    assert replay_run(kernel, store).replay.same
