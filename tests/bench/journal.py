"""What recording costs a three-turn agent with twenty reads, and resuming after 1,000 calls."""

import statistics
import tempfile
import time
from functools import partial

import ptclisp
from ptclisp.analysis import open_store, record_run, resume_run
from ptclisp.kernel import Application, Kernel, Mission

TWENTY_READS = [
    "(def a (mapv #(tool/order {:id %}) (range 10)))",
    "(def b (mapv #(tool/order {:id %}) (range 10 20)))",
    "(return (reduce + (map :cents (concat a b))))",
]
THOUSAND_CALLS = ["(def a (mapv #(tool/order {:id %}) (range 1000)))", "(return (tool/refund {:id 1}))"]
TASK = {"task": "Add up the orders."}


def order(id: int) -> dict:
    return {"id": id, "cents": 100 * id, "state": "paid"}


def refund(id: int) -> str:
    return "sent"


def agent(programs):
    def model(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        return {"tool_calls": [{"name": "run_ptc_lisp", "args": {"program": programs[turn]}}]}

    application = Application("agent.main/run", ["agent.main"], missions={"default": Mission(calls="values")})
    tools = [ptclisp.tool(order, effect="read"), ptclisp.tool(refund, approval=True)]
    return Kernel(application, mission_capabilities={"default": tools}, models={"m": model})


def report(title, prepare, times):
    """`prepare` gives the function to time."""
    elapsed = []
    computing = []
    for _ in range(times):
        work = prepare()
        began = time.perf_counter()
        began_computing = time.process_time()
        assert work().ok
        computing.append(time.process_time() - began_computing)
        elapsed.append(time.perf_counter() - began)
    milliseconds = statistics.median(elapsed) * 1000
    of_computing = statistics.median(computing) * 1000
    print(f"{title:36} {milliseconds:7.1f} ms {of_computing:7.1f} ms of CPU")


def waiting(kernel, store):
    run = record_run(kernel, store, TASK)
    return partial(resume_run, kernel, store, run.run_id, approve=[run.pending[0].id])


def main():
    small = agent(TWENTY_READS)
    with tempfile.TemporaryDirectory() as folder:
        files = open_store(f"{folder}/store")
        report("20 reads, not recorded", lambda: partial(small.run, TASK), 60)
        report("20 reads, recorded in memory", lambda: partial(record_run, small, open_store(), TASK), 60)
        report("20 reads, recorded on disk", lambda: partial(record_run, small, files, TASK), 60)
        report("resuming after 1,000 calls, on disk", partial(waiting, agent(THOUSAND_CALLS), files), 7)


if __name__ == "__main__":
    main()
