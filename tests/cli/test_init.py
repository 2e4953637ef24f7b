import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ptclisp import examples

EXAMPLES = Path(examples.__file__).parent


def test_a_new_project_runs_as_it_is(ptc, tmp_path):
    done = ptc("init", "mi café", "--envelope", "e.json")
    assert done.status == 0 and "ptc run 'mi café'" in done.out
    created = json.loads((tmp_path / "e.json").read_text())["result"]["created"]
    assert created == [".gitignore", "AGENTS.md", "main.clj", "ptc-project.json", "ptc.json"]
    assert ptc("validate", "mi café").status == 0
    assert ptc("run", "mi café") == (0, '{"greeting":"hello world"}\n', "")
    assert {".ptc/", ".ptc-private-*"} <= set((tmp_path / "mi café/.gitignore").read_text().split())


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["taken"], 7, "publication/initialization_target_exists"),
        (["."], 7, "publication/initialization_target_exists"),
        (["absent/new"], 7, "publication/initialization_parent_missing"),
        (["new", "--example", "qiuz"], 2, "Did you mean quiz?"),
    ],
)
def test_a_refused_init_changes_nothing(ptc, tmp_path, arguments, status, words):
    (tmp_path / "taken").mkdir()
    done = ptc("init", *arguments)
    assert done.status == status and words in done.err
    assert list(tmp_path.rglob("*")) == [tmp_path / "taken"]


def run_example(ptc, name):
    assert ptc("init", name, "--example", name).status == 0
    return ptc("run", name)


def test_rainfall_does_not_count_a_missing_day_as_dry(ptc):
    assert run_example(ptc, "rainfall").json["stations"] == [
        {"station": "Ridge", "total_mm": 25.5, "wettest_day": "2026-03-02", "missing_days": 1},
        {"station": "Harbour", "total_mm": 15.75, "wettest_day": "2026-03-04", "missing_days": 0},
    ]


def test_quiz_survives_every_submission(ptc):
    verdicts = {name: grade["verdict"] for name, grade in run_example(ptc, "quiz").json.items()}
    assert verdicts == {"careful": "right", "hasty": "wrong", "muddled": "crashed", "nosy": "refused"}


def test_ledger_fails_until_its_entry_is_corrected(ptc, tmp_path):
    done = run_example(ptc, "ledger")
    assert done.status == 5 and "flour" in done.err
    manifest = tmp_path / "ledger/ptc.json"
    manifest.write_text(manifest.read_text().replace("12470", "12740"))
    assert ptc("run", "ledger").json == {"turnover_cents": 138740}


def test_the_demo_finds_the_failure_and_leaves_nothing_behind(tmp_path):
    before = set(EXAMPLES.rglob("*"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "TMPDIR": str(tmp_path)}
    done = subprocess.run(["sh", EXAMPLES / "demo.sh"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^quiz +1 +0 .*\nledger +0 +1 ", done.stdout + done.stderr, re.MULTILINE)
    answer = done.stdout.partition("summary.clj")[2]
    for words in (":runs 4", '"ledger"', '"assertion-failed"', '"validating"', '"books"'):
        assert words in answer
    agents = done.stdout.partition("replies are scripted")[2]
    for words in (
        "bookshop: ok after 4 turns",
        "sale must be",
        "timetable: error after 2 turns",
        "$0.011615",
    ):
        assert words in agents
    assert "the same result" in agents
    assert re.search(r"waits for approval of refund .*call +refund .* is done", agents, re.DOTALL)
    assert (set(EXAMPLES.rglob("*")), os.listdir(tmp_path)) == (before, [])


def test_refunds_keeps_the_customers_words_from_the_accounts(ptc, tmp_path):
    assert run_example(ptc, "refunds").json == {"order": 1042, "refund_cents": 3650}
    evidence = ["--traces", "refunds/.ptc/traces", "--inspection", "refunds/.ptc/inspection"]
    form = '(map #(str/includes? (pr-str %) "refund me twice") (explore/items "latest" "model_exchanges"))'
    assert ptc("repl", *evidence, "--private-unattended", "-e", form).out == "[false true false]\n"
    assert (
        ptc("repl", "--project", "refunds", "--mission", "inbox", "-e", "(accounts/order 1042)").status == 1
    )
