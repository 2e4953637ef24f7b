"""Generated programs over laziness, decimals and Java's text give what Clojure gives, in every engine."""

import os
import random
import shutil
import subprocess

import pytest
from engines import ENGINES, engine
from random_idioms import java_text, lazy, money

import ptclisp

COUNT = int(os.environ.get("PTC_CLOJURE_PROGRAMS", 400))
FIRST_SEED = int(os.environ.get("PTC_FIRST_SEED", 0))
# Prints each program's value on a line, or ! if it throws.
DRIVER = """
(require '[clojure.walk :as walk])
(defn plain [x] (cond (sequential? x) (vec x) (char? x) (str x) :else x))
(def out (java.io.PrintStream. System/out true "UTF-8"))
(doseq [line (line-seq (java.io.BufferedReader. (java.io.InputStreamReader. System/in "UTF-8")))]
  (.println out (try (pr-str (walk/prewalk plain (eval (read-string line)))) (catch Throwable _ "!"))))
"""


def ours(program):
    try:
        return ptclisp.run(program).text
    except ptclisp.LispError as error:
        assert error.reason != "internal_error", program
        return "!"


def programs_of(generate):
    return [generate(random.Random(seed)) for seed in range(FIRST_SEED, FIRST_SEED + COUNT)]


@pytest.mark.skipif(not shutil.which("clojure"), reason="the clojure command is not installed")
def test_programs_agree_with_clojure(tmp_path):
    programs = [*programs_of(lazy), *programs_of(money), *programs_of(java_text)]
    driver = tmp_path / "driver.clj"
    driver.write_text(DRIVER)
    done = subprocess.run(
        ["clojure", driver], input="\n".join(programs), capture_output=True, encoding="utf-8", check=True
    )
    answers = done.stdout.splitlines()
    assert answers.count("!") < len(answers) * 0.2
    differences = []
    for program, theirs in zip(programs, answers, strict=True):
        got = ours(program)
        if got != (theirs if theirs == "!" else ours(theirs)):
            differences.append((program, got, theirs))
    assert sorted(differences, key=lambda difference: len(difference[0]))[:12] == []


def test_lazy_programs_agree_in_every_engine():
    answers = {}
    for name in ENGINES:
        with engine(name):
            answers[name] = list(map(ours, programs_of(lazy)))
    assert answers["plain"] == answers["cold"] == answers["hot"]
