"""Many recorded runs of one scripted agent, with a count of what really happened in them."""

import random
from collections import Counter

from ptclisp.agents import Agent, tool

CUSTOMERS = ("acme", "Café Zoë", "globex")
# Each first program, with the kind of error that it ends in.
MISTAKES = {"(get-ordr 1)": "unbound_var", '(inc "one")': "type_error", "(+ 1 2)": None}
WORK = "(return (count (for [id [1 2 3]] [(tool/order {:id id}) (try (tool/stock {}) (catch Exception _))])))"


def record_shop(root, count):
    """The counts are by tuples, such as ("stock", "error"), ("customer", "acme") and ("cost", "old")."""
    chance = random.Random(1)
    happened = Counter()
    now = {}

    def order(id: int) -> dict:
        happened["order", "ok"] += 1
        return {"id": id, "buyer": now["customer"]}

    def stock() -> int:
        fails = chance.random() < 0.2
        happened["stock", "error" if fails else "ok"] += 1
        if fails:
            raise ConnectionError("the warehouse is down")
        return 4

    def model(request):
        program = now["programs"].pop(0)
        cost = chance.randrange(1, 500)
        happened["cost", now["cohort"]] += cost
        return {
            "tool_calls": [
                {"id": f"call-{len(now['programs'])}", "name": "run_ptc_lisp", "args": {"program": program}}
            ],
            "tokens": {"input": 100, "output": 10, "total_cost": {"currency": "USD", "microunits": cost}},
        }

    agent = Agent(model, tools=[tool(order, effect="read"), tool(stock, effect="read")], record=root)
    for number in range(count):
        first = chance.choice(list(MISTAKES))
        now["programs"] = [first, WORK]
        now["customer"] = chance.choice(CUSTOMERS)
        now["cohort"] = "new" if number % 2 else "old"
        happened["customer", now["customer"]] += 1
        happened["mistake", MISTAKES[first]] += 1
        run = agent.run_sync("Count the orders.", labels={key: now[key] for key in ("customer", "cohort")})
        assert run.output == 3
    return happened
