"""What an experiment adds to its runs, at 200 and 2,000 trials of a two-turn scripted agent, in CPU time."""

import tempfile
import time

from ptclisp.agents import Agent
from ptclisp.agents.experiments import Arm, Case, read_report, run_experiment

SCRIPT = ["(def total (reduce + data/numbers))", "(return total)"]
ARMS = {"baseline": Arm(), "short": Arm(options={"max_turns": 4})}


def cpu_seconds(function, *arguments, **keywords):
    began = time.process_time()
    value = function(*arguments, **keywords)
    return time.process_time() - began, value


def plain_runs(agent, cases):
    for case in cases:
        agent.run_sync(**case.input)


def main():
    for trials in (200, 2_000):
        cases = [
            Case(str(n), {"task": "Add.", "data": {"numbers": [n, 1]}}, n + 1) for n in range(trials // 2)
        ]
        with tempfile.TemporaryDirectory() as folder:
            agent = Agent(SCRIPT, record=f"{folder}/.ptc")
            plain_runs(agent, cases[:5])
            alone, _ = cpu_seconds(plain_runs, agent, cases[:100])
            whole, report = cpu_seconds(run_experiment, agent, cases, ARMS)
            reading, _ = cpu_seconds(read_report, report.path)
        assert sum(arm.passed for arm in report.arms) == trials
        print(
            f"{trials:,} trials: {whole:.1f} s, or {1000 * whole / trials:.1f} ms each; "
            f"a recorded run alone {10 * alone:.1f} ms; the report {1000 * reading:.0f} ms"
        )


if __name__ == "__main__":
    main()
