"""Kills an agent at seeded moments and resumes it, each attempt in a fork of this one warm process.

Run with a directory, a number of kills and perhaps a PostgreSQL URL. It prints, as JSON, what each piece of
work came to. A moment is just before or after a change to a file or the database, or a step of a tool.
"""

import itertools
import json
import os
import random
import signal
import sys
import traceback
from pathlib import Path

import ptclisp
from ptclisp.analysis import open_store, record_run, replay_run, resume_run
from ptclisp.kernel import Application, Kernel, KernelError, Mission, call_key

PROGRAMS = [
    "(def prices (pmap #(tool/price {:item %}) (range 6))) (def drawn (rand-int 1000000))",
    "(def paid (pmap (fn [item] (tool/pay {:item item :cents (nth prices item)})) (range 6)))",
    "(def twice [(tool/pay {:item 9 :cents 1}) (tool/pay {:item 9 :cents 1})])",
    '(tool/pay {:item 7 :cents 5 :memo (str drawn " " (System/currentTimeMillis))})',
    "(return {:paid paid :twice twice :total (reduce + prices)})",
]


class Attempt:
    """One process's try at the work. `effects` stands for the world outside, which outlives it."""

    def __init__(self, folder, journal):
        self.effects = folder / "effects.jsonl"
        self.store = open_store(folder / "store", journal=journal)
        self.run_id = folder.name
        self.moment = lambda: None
        self.turns = itertools.count()
        application = Application(
            "agent.main/run", ["agent.main"], missions={"default": Mission(calls="values")}
        )
        tools = [
            ptclisp.tool(self.price, effect="read"),
            ptclisp.tool(self.pay, approval=lambda item: item in (2, 4)),
        ]
        self.kernel = Kernel(application, mission_capabilities={"default": tools}, models={"m": self.model})

    def log(self, **effect):
        self.moment()
        with open(self.effects, "a") as file:
            file.write(json.dumps(effect) + "\n")
        self.moment()

    def logged(self):
        lines = self.effects.read_text().splitlines() if self.effects.exists() else []
        return [json.loads(line) for line in lines]

    def price(self, item: int) -> int:
        self.moment()
        return 100 + item

    def pay(self, item: int, cents: int, memo: str = "") -> str:
        receipt = f"{item}:{cents}"
        self.log(paid=receipt, key=call_key())
        return receipt

    def model(self, request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        self.log(asked=turn)
        return {"tool_calls": [{"name": "run_ptc_lisp", "args": {"program": PROGRAMS[turn]}}]}

    def write(self, event):
        if b'"capability-stopped"' in event and b'"llm-request"' in event:
            self.log(answered=next(self.turns))

    def die_at(self, fatal):
        moments = itertools.count()

        def moment():
            if next(moments) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

        def watched(real):
            def call(*arguments, **options):
                moment()
                result = real(*arguments, **options)
                moment()
                return result

            return call

        def write_in_two(descriptor, data, real=os.write):
            half = real(descriptor, data[: len(data) // 2])
            moment()
            return half + real(descriptor, data[half:])

        self.moment = moment
        os.write = write_in_two
        os.fsync = watched(os.fsync)
        os.link = watched(os.link)
        if psycopg := sys.modules.get("psycopg"):
            psycopg.Connection.execute = watched(psycopg.Connection.execute)
        return moments

    def finish(self):
        """What a host does when it starts up: it looks a write in doubt up by its key."""
        while True:
            self.turns = itertools.count()
            try:
                found = self.store.find(self.run_id)
            except KernelError:  # it died before it had begun
                if self.run_id in self.store.run_ids():
                    self.store.journals.remove(self.run_id)
                record_run(self.kernel, self.store, {"task": "Pay."}, run_id=self.run_id, events=self)
                continue
            if found.status == "done":
                return replay_run(self.kernel, self.store, self.run_id).value
            made = {effect["key"]: effect["paid"] for effect in self.logged() if "paid" in effect}
            answers = {call.id: made[call.id] for call in found.pending if call.in_doubt and call.id in made}
            approve = [call.id for call in found.pending if call.id not in answers]
            run = resume_run(
                self.kernel, self.store, found.run_id, approve=approve, answers=answers, events=self
            )
            assert run.status != "failed", run.errors[0]


def forked(attempt, fatal):
    """The attempt's value and how many moments it had, or None if it was killed."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            moments = attempt.die_at(fatal)
            with open(writing, "w") as report:
                json.dump([attempt.finish(), next(moments)], report)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    os.close(writing)
    with open(reading) as report:
        text = report.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return json.loads(text) if status == 0 else None


def main(root, wanted, journal=None):
    chance = random.Random(14)
    folders = (Path(root, f"work-{number:03}") for number in itertools.count())

    def new_work():
        folder = next(folders)
        folder.mkdir(0o700)
        return Attempt(folder, journal)

    new_work().finish()
    undisturbed = new_work()
    value, span = forked(undisturbed, None)
    works = [{"value": value, "kills": 0, "effects": undisturbed.logged()}]
    while sum(work["kills"] for work in works) < int(wanted):
        attempt = new_work()
        kills = 0
        # A later attempt has less to do, and so is more and more likely to outlive its moment.
        while (ended := forked(attempt, chance.randrange(span * 3 // 4) if kills < 5 else None)) is None:
            kills += 1
        works.append({"value": ended[0], "kills": kills, "effects": attempt.logged()})
    print(json.dumps(works))


if __name__ == "__main__":
    main(*sys.argv[1:])
