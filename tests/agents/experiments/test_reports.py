"""Reports of files that are written here, so that many noisy experiments take little time."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from ptclisp.agents.experiments import read_report
from ptclisp.kernel import KernelError

SAMPLE = Path(__file__).with_name("samples") / "version-1.jsonl"


def report_of(outcomes):
    """`outcomes` has, for each arm and each case, whether each repeat passed."""
    arms = [
        {"name": f"a{n}", "changes": [], "digest": "", "functions": [], "private": False}
        for n in range(len(outcomes))
    ]
    cases = [str(n) for n in range(len(outcomes[0]))]
    plan = {"started": "", "arms": arms, "cases": cases, "cases_digest": "", "scorer_digest": None}
    records = [{**plan, "unchecked_cases": 0, "kind": "ptc-experiment", "version": 1}]
    records.append({"type": "sitting", "started": "", "repeat": len(outcomes[0][0]), "budget_microusd": None})
    unknown = dict.fromkeys(["failure", "scorer_error", "tokens", "cost_microusd", "duration_ms"])
    fixed = {"type": "trial", "turns": 1, "charged_microusd": 0, "ergonomics": {}, **unknown}
    for arm, by_case in zip(arms, outcomes):
        for case, passes in zip(cases, by_case):
            for repeat, passed in enumerate(passes, 1):
                place = {"arm": arm["name"], "case": case, "repeat": repeat}
                records.append({**fixed, **place, "run_id": f"{arm['name']}-{repeat}", "score": int(passed)})
    Path("made.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return read_report("made.jsonl")


def noisy_arm(draw, cases, repeat, rate=0.5):
    """A case's repeats mostly agree, which is what fools a test that counts each as evidence."""
    leanings = [0.95 if draw.random() < rate else 0.05 for _ in range(cases)]
    return [[draw.random() < leaning for _ in range(repeat)] for leaning in leanings]


@pytest.mark.parametrize(
    "arms, cases, repeat", [(2, 2, 1), (2, 3, 10), (2, 6, 1), (2, 6, 5), (2, 9, 5), (2, 13, 1), (4, 9, 3)]
)
def test_identical_noisy_arms_give_a_winner_no_more_often_than_the_interval_allows(arms, cases, repeat):
    draw = random.Random(f"{arms} {cases} {repeat}")
    experiments = 200
    claims = 0
    for _ in range(experiments):
        report = report_of([noisy_arm(draw, cases, repeat) for _ in range(arms)])
        claims += any(each.differences["passes"].verdict != "unclear" for each in report.comparisons)
    assert claims <= (1 - report.confidence) * experiments


def test_a_real_gain_is_found_and_its_interval_holds_the_truth():
    draw = random.Random(5)
    reports = [report_of([noisy_arm(draw, 40, 2, 0.3), noisy_arm(draw, 40, 2, 0.8)]) for _ in range(20)]
    passes = [report.comparisons[0].differences["passes"] for report in reports]
    assert sum(report.winner == "a1" for report in reports) >= 18
    assert sum(each.low <= 0.45 <= each.high for each in passes) >= 18


def test_more_arms_need_more_evidence():
    lost = [[False]] * 6
    won = [[True]] * 6
    assert report_of([lost, won]).winner == "a1"
    assert report_of([won, lost]).winner == "a0"
    assert report_of([lost, won, lost]).winner is None


def test_arms_that_agree_on_a_few_cases_are_not_called_equal():
    passes = report_of([[[True]] * 10] * 2).comparisons[0].differences["passes"]
    assert passes.low < -0.25 and passes.high > 0.25


def test_changed_cases_start_with_the_losses_and_name_runs_that_differ():
    report = report_of([[[0, 0], [1, 1], [1, 0]], [[1, 1], [1, 0], [0, 1]]])
    changed = [(case.id, case.baseline_run, case.run) for case in report.comparisons[0].changed]
    assert changed == [("1", "a0-2", "a1-2"), ("0", "a0-1", "a1-1")]


def test_the_sample_of_version_1_opens_without_the_interpreter():
    report = read_report(SAMPLE)
    assert [(arm.name, arm.runs, arm.passed) for arm in report.arms] == [("baseline", 2, 2), ("short", 2, 0)]
    assert report.arms[0].ergonomics.functions["shop/earned"].misuses == 2
    probe = (
        "import sys; from ptclisp.agents.experiments import read_report;"
        f"read_report({str(SAMPLE)!r}); assert 'ptclisp.compiler' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", probe], check=True)


def test_a_file_that_is_cut_anywhere_after_its_plan_still_opens():
    content = SAMPLE.read_bytes()
    for size in random.Random(1).sample(range(content.index(b"\n") + 1, len(content)), 60):
        Path("cut.jsonl").write_bytes(content[:size])
        assert len(read_report("cut.jsonl").trials) == sum(
            b'"type":"trial"' in line for line in content[:size].split(b"\n")[:-1]
        )


@pytest.mark.parametrize(
    "old, new, words",
    [
        (b'"version":1', b'"version":2', "not version 1"),
        (b'"score":1.0', b'"score":"x"', r"jsonl:\d+: this record"),
    ],
)
def test_damage_is_refused_with_its_place(old, new, words):
    Path("bad.jsonl").write_bytes(SAMPLE.read_bytes().replace(old, new))
    with pytest.raises(KernelError, match=words):
        read_report("bad.jsonl")
