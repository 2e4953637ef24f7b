"""Generated programs give what Clojure gives. Needs the `clojure` command."""

import os
import random
import shutil
import subprocess

import pytest
from random_programs import typed

import ptclisp

# Prints each program's value on a line, with sequences as vectors and characters as strings.
DRIVER = """
(require '[clojure.string :as str] '[clojure.set :as set] '[clojure.walk :as walk])
(defn plain [x] (cond (sequential? x) (vec x) (char? x) (str x) :else x))
(doseq [line (line-seq (java.io.BufferedReader. *in*))]
  (println (try (pr-str (walk/prewalk plain (eval (read-string line)))) (catch Throwable _ "!"))))
"""


@pytest.mark.skipif(not shutil.which("clojure"), reason="the clojure command is not installed")
def test_typed_programs_agree_with_clojure(tmp_path):
    count = int(os.environ.get("PTC_CLOJURE_PROGRAMS", 1500))
    programs = [typed(random.Random(seed)) for seed in range(count)]
    (driver := tmp_path / "driver.clj").write_text(DRIVER)
    done = subprocess.run(
        ["clojure", driver], input="\n".join(programs), capture_output=True, text=True, check=True
    )
    # Where Clojure throws, we may give a value: docs/differences.md lists those.
    answered = [pair for pair in zip(programs, done.stdout.splitlines(), strict=True) if pair[1] != "!"]
    assert len(answered) > count * 0.7

    def ours(program):
        try:
            return ptclisp.run(program).text
        except ptclisp.LispError as error:
            return error.message

    differences = [(p, got, theirs) for p, theirs in answered if (got := ours(p)) != ptclisp.run(theirs).text]
    assert sorted(differences, key=lambda difference: len(difference[0]))[:12] == []
