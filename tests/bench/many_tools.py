"""Time a run that calls one tool, among 5, 500 and 5,000. Usage: python tests/bench/many_tools.py"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import ptclisp
from ptclisp.agents import Agent
from ptclisp.kernel import Application, Kernel, Mission

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from crowded_tools import crowd

COUNTS = (5, 500, 5_000)
CALL = "(tool/refund-payment {:id 1})"


def cpu_ms(work, times=60):
    work()
    spent = []
    for _ in range(times):
        began = time.process_time()
        work()
        spent.append(time.process_time() - began)
    return statistics.median(spent) * 1000


def in_a_mission(kernel):
    session = kernel.session("work")
    session.evaluate(CALL)
    session.close()


def model(request):
    return {"tool_calls": [{"id": "1", "name": "run_ptc_lisp", "args": {"program": f"(return {CALL})"}}]}


def bytes_in(directory):
    return sum(path.stat().st_size for path in Path(directory).rglob("*") if path.is_file())


def figures(count, directory):
    tools = crowd(count)
    by_name = {each.name: each for each in tools}
    session = ptclisp.Session(tools=tools)
    kernel = Kernel(Application(None, [], {"work": Mission()}), mission_capabilities={"work": tools})
    began = time.process_time()
    agent = Agent(model, tools=tools)
    building = (time.process_time() - began) * 1000
    recorded = Agent(model, tools=tools, record=directory)
    assert recorded.run_sync("Refund.").output["id"] == 1
    before = bytes_in(directory)
    recorded.run_sync("Refund.")
    return {
        "characters in the prompt": len(ptclisp.prompt(tools=tools)),
        "bytes that a later run records": bytes_in(directory) - before,
        "run, with a dict (ms)": cpu_ms(lambda: ptclisp.run(CALL, tools=by_name)),
        "run, with a list (ms)": cpu_ms(lambda: ptclisp.run(CALL, tools=tools)),
        "Session (ms)": cpu_ms(lambda: session.run(CALL)),
        "Kernel (ms)": cpu_ms(lambda: in_a_mission(kernel)),
        "Agent, with data (ms)": cpu_ms(lambda: agent.run_sync("Refund.", data={"n": 1}).output),
        "Agent, recorded (ms)": cpu_ms(lambda: recorded.run_sync("Refund.").output, 20),
        "a later search (ms)": cpu_ms(lambda: session.run('(find-tools "list tickets")'), 10),
        "building an Agent, once (ms)": building,
    }


if __name__ == "__main__":
    columns = []
    for count in COUNTS:
        with tempfile.TemporaryDirectory() as place:
            columns.append(figures(count, Path(place, "runs")))
    print(f"{'tools':32}", *(f"{count:12,}" for count in COUNTS))
    for label in columns[0]:
        print(f"{label:32}", *(f"{column[label]:12,.2f}" for column in columns))
