"""Errors and results come back whole from a worker process."""

import copy
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import ptclisp
from ptclisp.analysis import EvidenceError, open_traces, run_project
from ptclisp.kernel import Application, CapabilityError, Component, Kernel, KernelError, RunError


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def kernel(body, **options):
    return Kernel(Application("main/run", [Component("main", f"(ns main) (defn run [i] {body})")]), **options)


@pytest.mark.parametrize("duplicate", [round_trip, copy.copy, copy.deepcopy])
def test_each_kind_of_error_keeps_its_class_text_and_fields(duplicate, write_project, tmp_path):
    def refuse():
        raise CapabilityError("busy", {"wait": 3}, retryable=True, queue="a")

    for kind, fail in [
        (ptclisp.LispError, lambda: ptclisp.run("(defn f [x] (inc x)) (f nil)")),
        (KernelError, lambda: kernel("(nope)")),
        (KernelError, lambda: run_project(write_project("1"), trace_dir=tmp_path / "absent")),
        (RunError, lambda: kernel("(fail {:kind :late :then inc})").run({}).value),
        (EvidenceError, lambda: open_traces(tmp_path / "absent")),
        (CapabilityError, refuse),
    ]:
        with pytest.raises(kind) as caught:
            fail()
        error = caught.value
        twin = duplicate(error)
        assert type(twin) is type(error)
        assert str(twin) == str(error)
        for field in ("code", "reason", "exit_status", "position", "facts", "extra", "retryable", "span"):
            assert getattr(twin, field, None) == getattr(error, field, None)


def test_a_result_that_holds_a_function_pickles():
    result = ptclisp.run('(println "hi") {:n (tool/one {}) :f (fn [x] x)}', tools={"one": lambda: 1})
    twin = round_trip(result)
    for field in ("value", "text", "prints", "tool_calls", "signal"):
        assert getattr(twin, field) == getattr(result, field)
    assert '"n" 1' in repr(twin)


def test_a_hosts_exception_that_cannot_travel_is_replaced_by_its_text():
    class Stuck(Exception):
        pass

    def stuck():
        raise Stuck("held", threading.Lock())

    tools = {"stuck": stuck, "missing": lambda: {}["key"]}
    result = kernel("(tool/stuck {}) (tool/missing {}) (inc nil)", capabilities=tools).run({})
    raised = dict(round_trip(result).exceptions)
    assert "Stuck: ('held'" in str(raised["stuck"])
    assert type(raised["missing"]) is KeyError
    assert type(dict(result.exceptions)["stuck"]) is Stuck


def test_a_failed_run_and_a_refusal_come_back_from_a_process_pool(write_project, tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        refusal = pool.submit(run_project, tmp_path / "absent").exception()
        run = pool.submit(run_project, write_project("(inc nil)")).result()
    assert refusal.exit_status == 3
    assert run.exit_status == 5
    assert run.errors == [run.result.error]
    assert "main.clj:4:3" in str(run.result.error)
