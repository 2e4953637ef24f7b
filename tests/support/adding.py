"""An agent that adds, whose parts can be imported by a worker in another process."""

import os
import re

from ptclisp.agents import Agent, tool

PRICE = {"input": 100, "output": 10, "total_cost": 0.001}


def process_id() -> int:
    return os.getpid()


def numbers(request):
    return [int(word) for word in re.findall(r"\d+", request["messages"][0]["content"].split("\n")[0])]


def adds(request):
    a, b = numbers(request)
    return {"program": f"(return (+ {a} {b}))", "tokens": PRICE}


def multiplies(request):
    a, b = numbers(request)
    return {"program": f"(return (* {a} {b}))", "tokens": PRICE}


def sums(count):
    return [{"id": f"c{n}", "input": f"Add {n} and 7.", "expect": n + 7} for n in range(count)]


def locating_agent():
    return Agent(["(return (tool/process-id {}))"], tools=[tool(process_id, effect="read")])


def is_elsewhere(output, case):
    return output != case.extra["parent"]
