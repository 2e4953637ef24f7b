import inspect
import multiprocessing
import os
import stat
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from adding import PRICE, adds, is_elsewhere, locating_agent, multiplies, process_id, sums
from pydantic import BaseModel

from ptclisp.agents import Agent, tool
from ptclisp.agents.experiments import (
    Arm,
    Case,
    FunctionUse,
    cases_from_runs,
    experiment_files,
    read_report,
    run_experiment,
)
from ptclisp.analysis import open_store
from ptclisp.kernel import KernelError

TWO_MODELS = {"baseline": Arm(model=multiplies), "adder": Arm()}


def test_a_better_arm_wins_and_each_trial_is_a_recorded_run():
    report = run_experiment(Agent(adds), sums(8), TWO_MODELS, repeat=2)
    assert [(arm.name, arm.runs, arm.passed) for arm in report.arms] == [
        ("baseline", 16, 0),
        ("adder", 16, 16),
    ]
    assert report.winner == "adder" and report.verdict.startswith("adder beat baseline")
    assert report.arm("adder").means | {"duration_ms": 0} == {
        "passes": 1,
        "turns": 1,
        "tokens": 110,
        "cost_microusd": 1000,
        "duration_ms": 0,
    }
    report.check("better", fail_under=100)

    runs = {run.run_id for run in open_store(".ptc").evidence().summaries()}
    assert runs == {trial.run_id for trial in report.trials} and len(runs) == 32
    changed = report.comparisons[0].changed[0]
    assert Agent(adds, record=".ptc").replay(changed.run).same
    assert stat.S_IMODE(report.path.stat().st_mode) == 0o600
    assert read_report(report.path) == report
    assert b"score" not in Path(f".ptc/traces/{changed.run}.jsonl").read_bytes()


def test_too_few_cases_name_no_winner_and_meet_no_requirement():
    report = run_experiment(Agent(adds), sums(5), TWO_MODELS, repeat=3)
    assert report.winner is None
    for requirement in ("better", "not-worse"):
        with pytest.raises(AssertionError, match="it takes at least 6"):
            report.check(requirement)


def test_an_arm_changes_options_and_preludes():
    Path("k.clj").write_text("(ns k) (defn seven [] 7)")
    agent = Agent(["(k/seven)", "(return (k/seven))"])
    arms = {"none": Arm(), "k": Arm(["k.clj"]), "hurried": Arm(["k.clj"], options={"max_turns": 1})}
    report = run_experiment(agent, sums(1), arms)
    assert [arm.passed for arm in report.arms] == [0, 1, 0]
    assert report.arm("hurried").failures == {"turn_limit_exceeded": 1}
    assert report.arm("hurried").changes == ["k.clj", "max_turns:1"]


def test_an_arm_keeps_every_keyword_of_its_agent():
    assert Agent(adds).settings.keys() == inspect.signature(Agent).parameters.keys()


def test_ergonomics_count_programs_names_and_each_function():
    Path("k.clj").write_text(
        """(ns k)
        (defn inner [x] x)
        (defn twice {:signature "(x :int) -> :int"} [x] (* 2 (inner x)))
        (defn plain [x] x)
        (defn idle [] nil)"""
    )
    script = [
        "(k/thrice (frobnicate 1))",
        "(k/plain 1 2)",
        "(pmap k/twice [1 2 3])",
        '(k/twice (str "a"))',
        "(apply k/plain [])",
        "(k/plain 1)",
        "(return 7)",
    ]
    report = run_experiment(Agent(script, preludes=["k.clj"]), sums(1), repeat=3, jobs=3)
    ergonomics = report.arms[0].ergonomics
    assert (ergonomics.programs, ergonomics.first_attempts, ergonomics.ran_first_time) == (21, 9, 3)
    assert ergonomics.unknown_names == {"frobnicate": 3, "k/thrice": 3}
    assert ergonomics.errors["arity_mismatch"] == 6 and ergonomics.errors["prelude_contract_error"] == 3
    assert ergonomics.functions == {
        "k/twice": FunctionUse(calls=12, misuses=3),
        "k/plain": FunctionUse(calls=9, misuses=6),
        "k/inner": FunctionUse(indirect_calls=9),
        "k/idle": FunctionUse(),
    }


class Total(BaseModel):
    value: int


def test_a_scorer_gets_the_typed_output_and_may_give_partial_credit():
    async def closeness(output, case):
        return output.value / case.expect

    agent = Agent(["(return {:value 7})"], output=Total)
    report = run_experiment(agent, [Case("a", "?", 7), Case("b", "?", 14)], score=closeness)
    assert (report.arms[0].passed, report.arms[0].means["score"]) == (1, 0.75)


@pytest.mark.parametrize("score", [lambda output, case: output["x"], lambda output, case: None])
def test_a_broken_scorer_is_reported_and_fails_any_threshold(score):
    report = run_experiment(Agent(adds), sums(2), score=score)
    assert report.arms[0].failures == {"scorer_error": 2}
    assert "The scorer failed on 2 trials" in report.caveats[0]
    assert report.shortfalls() == ["The scorer failed on some trials."]


@pytest.mark.parametrize(
    "program, expect, passed",
    [("2.0", 2, 1), ("true", 1, 0), ("nil", None, 1), ("1", None, 0), ("{:a [1]}", {"a": [True]}, 0)],
)
def test_results_are_compared_as_json(program, expect, passed):
    report = run_experiment(Agent([f"(return {program})"]), [Case("a", "?", expect)])
    assert report.arms[0].passed == passed


def test_trials_run_at_once():
    together = threading.Barrier(3, timeout=30)

    def meet() -> int:
        together.wait()
        return 7

    agent = Agent(["(return (tool/meet {}))"], tools=[meet])
    assert run_experiment(agent, sums(1), repeat=3, jobs=3).arms[0].passed == 3


@pytest.mark.parametrize("jobs", [1, 3, 16])
def test_one_budget_holds_for_all_trials_and_more_carries_on(jobs):
    agent = Agent([{"program": "(+ 1 1)", "tokens": PRICE}, {"program": "(return 7)", "tokens": PRICE}])
    cases = [Case(str(n), "?", 7) for n in range(10)]
    first = run_experiment(agent, cases, max_cost=0.009, jobs=jobs)
    really_spent = sum(run.microunits for run in open_store(".ptc").evidence().summaries())
    assert really_spent == first.spent_microusd <= 9_000
    assert not first.finished and first.arms[0].passed == first.arms[0].runs < 10
    second = run_experiment(agent, cases, max_cost=1, jobs=jobs)
    assert (second.name, second.finished, second.arms[0].passed) == (first.name, True, 10)


def test_an_agents_own_limit_on_cost_is_a_failure_of_its_arm():
    agent = Agent([{"program": "(+ 1 1)", "tokens": PRICE}] * 3, max_cost=0.0015)
    report = run_experiment(agent, sums(2), max_cost=1)
    assert report.finished and (report.arms[0].runs, report.arms[0].passed) == (2, 0)


def test_a_budget_is_refused_for_a_model_with_no_price():
    with pytest.raises(KernelError, match="price of the model of baseline is unknown"):
        run_experiment(Agent(adds), sums(2), max_cost=1)


def test_a_refused_key_stops_the_experiment_and_scores_nothing():
    with pytest.raises(KernelError, match="the arm baseline cannot be run"):
        run_experiment(Agent([{"error": "authentication_failed"}]), sums(20))
    assert read_report(experiment_files(".ptc")[0]).trials == []


def test_an_interrupted_experiment_asks_for_no_answer_twice():
    asked = []

    def model(request):
        asked.append(request)
        return adds(request)

    def stop_at_five(progress):
        if progress.done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_experiment(Agent(model), sums(12), jobs=1, on_progress=stop_at_five)
    seen = []
    report = run_experiment(Agent(model), sums(12), on_progress=lambda progress: seen.append(progress.done))
    assert (report.arms[0].passed, len(asked), seen) == (12, 12, list(range(5, 13)))
    assert run_experiment(Agent(model), sums(12)).name != report.name


def test_a_run_whose_score_was_lost_is_scored_from_its_journal():
    first = run_experiment(Agent(adds), sums(1), name="once")
    first.path.write_bytes(first.path.read_bytes()[:-20])
    (trial,) = run_experiment(Agent(adds), sums(1), name="once").trials
    assert (trial.run_id, trial.passed, trial.cost_microusd) == (first.trials[0].run_id, True, 1000)
    assert (trial.duration_ms, trial.ergonomics.programs) == (None, 1)


def test_a_named_experiment_takes_more_repeats_but_no_other_plan():
    run_experiment(Agent(adds), sums(2), name="n")
    assert run_experiment(Agent(adds), sums(2), name="n", repeat=3).arms[0].runs == 6
    assert len(open_store(".ptc").run_ids()) == 6
    for agent, cases, words in [
        (Agent(adds), sums(3), "the cases changed"),
        (Agent(multiplies), sums(2), "the arm baseline changed"),
        (Agent(adds, instructions="Be brief."), sums(2), "the arm baseline changed"),
    ]:
        with pytest.raises(KernelError, match=words):
            run_experiment(agent, cases, name="n")


def test_one_process_runs_an_experiment_at_a_time():
    def again(progress):
        run_experiment(Agent(adds), sums(1), name="n")

    with pytest.raises(KernelError, match="being run elsewhere"):
        run_experiment(Agent(adds), sums(1), name="n", on_progress=again)


def test_a_call_that_needs_approval_fails_its_trial_and_waits_for_nobody():
    agent = Agent(["(return (tool/process-id {}))"], tools=[tool(process_id, approval=True)])
    assert run_experiment(agent, sums(1)).arms[0].failures == {"approval_required": 1}
    assert open_store(".ptc").unfinished() == []


def test_a_process_pool_runs_an_agent_or_its_maker():
    cases = [{"id": n, "input": "Where?", "parent": os.getpid()} for n in range(4)]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for subject in (locating_agent(), locating_agent):
            report = run_experiment(subject, cases, score=is_elsewhere, executor=pool, max_cost=1)
            assert (report.arms[0].passed, report.arms[0].ergonomics.programs) == (4, 4)


def test_cases_come_from_recorded_runs_but_not_from_writes_or_trials():
    agent = Agent(adds, record=".ptc")
    done = agent.run_sync("Add 1 and 2.", data={"unit": "kg"})
    failed = Agent(["(fail 1)"], record=".ptc").run_sync("Add 3 and 4.")
    Agent(["(return (tool/process-id {}))"], tools=[process_id], record=".ptc").run_sync("Write.")

    cases = {case.id: case for case in cases_from_runs(".ptc")}
    assert cases.keys() == {done.id, failed.id}
    assert (cases[done.id].expect, cases[done.id].input["data"]) == (3, {"unit": "kg"})
    report = run_experiment(agent, cases.values(), TWO_MODELS)
    assert [arm.passed for arm in report.arms] == [1, 2] and "any result passes in 1 case" in report.caveats[
        0
    ]
    assert [case.id for case in cases_from_runs(".ptc", status="error")] == [failed.id]
    assert len(cases_from_runs(".ptc", writes=True)) == 3


@pytest.mark.parametrize(
    "keywords, words",
    [
        ({"cases": []}, "holds no case"),
        ({"cases": [{"id": 1, "input": "a"}, {"id": "1", "input": "b"}]}, "case 2: the id 1 is taken"),
        ({"cases": [{"id": 1, "input": "a", "expected": 3}]}, "Name it expect"),
        ({"cases": [{"id": 1, "input": {"question": "a"}}]}, "the case 1: An agent's input"),
        ({"arms": {"a": Arm(options={"max_turn": 2})}}, "Did you mean max_turns?"),
        ({"arms": {"a": Arm(["absent.clj"])}}, "the arm a: .*absent.clj"),
        ({"name": "../out"}, "cannot name an experiment"),
        ({"repeat": 10**9}, "repeat must be from 1 to"),
        ({"score": lambda output: True}, "two arguments"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(keywords, words):
    with pytest.raises(KernelError, match=words):
        run_experiment(Agent(adds), **{"cases": sums(1), **keywords})
    assert not Path(".ptc").exists()
