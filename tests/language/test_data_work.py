"""CSV, statistics, chance and sorted collections, against plain Python."""

import random
import statistics
import time

import pytest
from engines import ENGINES, engine

import ptclisp
from ptclisp.engine import Program, Runtime, evaluate
from ptclisp.interop.host_tools import named
from ptclisp.interop.toolbox import Toolbox
from ptclisp.limits import DEFAULT_LIMITS

SEEDS = range(40)


@pytest.mark.parametrize("seed", SEEDS)
def test_written_csv_reads_back(seed):
    rng = random.Random(seed)
    pieces = ["a", "é", "👍", ",", ";", '"', "\n", "\r", "\r\n", " ", "\u2028", "\0", "="]
    rows = [
        ["".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(rng.randrange(1, 4))]
        for _ in range(rng.randrange(5))
    ]
    options = rng.choice(["", ":separator \\;", ":newline :cr+lf", ":quote \\="])
    program = f"(csv/read-csv (csv/write-csv data/rows {options}) {options})"
    assert ptclisp.run(program, data={"rows": rows}).value == rows


@pytest.mark.parametrize("seed", SEEDS)
def test_statistics_agree_with_python(seed):
    rng = random.Random(seed)
    numbers = [rng.choice([rng.randrange(-9, 9), rng.gauss(1e6, 5)]) for _ in range(rng.randrange(2, 30))]
    p = rng.randrange(1, 100)
    program = f"((juxt median #(percentile % {p}) stddev stddev-pop variance) data/numbers)"
    assert ptclisp.run(program, data={"numbers": numbers}).value == pytest.approx(
        [
            statistics.median(numbers),
            statistics.quantiles(numbers, n=100, method="inclusive")[p - 1],
            statistics.stdev(numbers),
            statistics.pstdev(numbers),
            statistics.variance(numbers),
        ]
    )


def test_a_seed_is_read_once_and_decides_every_draw_under_pmap():
    program = Program(
        "[(pmap (fn [_] (tool/nap) [(rand) (random-uuid)]) (range 8)) (shuffle (range 9)) (rand)]"
    )
    reads = []

    def drawn(seed):
        rt = Runtime(DEFAULT_LIMITS)
        rt.seed = lambda fresh: reads.append(fresh) or seed
        tools = Toolbox(named({"nap": lambda: time.sleep(random.random() / 200)}))
        return evaluate(program, tools=tools, runtime=rt).value

    first = drawn(1)
    assert first == drawn(1) != drawn(2)
    assert len(reads) == 3
    assert len({uuid for _, uuid in first[0]}) == 8


def test_draws_are_even_and_differ_between_runs():
    counts = ptclisp.run("(vals (frequencies (repeatedly 6000 #(rand-int 6))))").value
    assert (len(counts), min(counts) > 800, max(counts) < 1200) == (6, True, True)
    assert ptclisp.run("(random-uuid)").value != ptclisp.run("(random-uuid)").value


STEPS = """
(let [versions (reductions (fn [m [k add?]] (first m) (if add? (assoc m k k) (dissoc m k))) EMPTY data/steps)]
  (for [m (take-nth 97 versions)] [(keys m) (ffirst m) (first (last m)) (map key (take 3 m)) (count m)]))"""


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("empty", ["{}", "(sorted-map-by >)", "(sorted-map-by #(compare %2 %1))"])
def test_every_version_of_a_large_map_keeps_its_order(name, empty):
    rng = random.Random(empty)
    steps = [[rng.randrange(1500), rng.random() < (0.9 if turn < 1500 else 0.2)] for turn in range(3000)]
    versions = [set()]
    for key, is_added in steps:
        versions.append(versions[-1] | {key} if is_added else versions[-1] - {key})
    expected = []
    for members in versions[::97]:
        keys = sorted(members, reverse=empty != "{}")
        expected.append([keys, keys[0] if keys else None, keys[-1] if keys else None, keys[:3], len(keys)])
    with engine(name):
        assert ptclisp.run(STEPS.replace("EMPTY", empty), data={"steps": steps}).value == expected


@pytest.mark.parametrize("seed", range(10))
def test_subseq_agrees_with_a_filter(seed):
    rng = random.Random(seed)
    members = rng.sample(range(2000), rng.choice([0, 5, 600, 1500]))
    low, high = sorted(rng.choice([*members[:2], -1, rng.randrange(2000), 2000]) for _ in range(2))
    above = rng.choice([">", ">="])
    below = rng.choice(["<", "<="])
    program = f"""(let [s (conj (set data/members) 7)]
        [(vec (subseq s {above} {low} {below} {high})) (filter #(and ({above} % {low}) ({below} % {high})) s)])"""
    found, filtered = ptclisp.run(program, data={"members": members}).value
    assert found == filtered


def test_a_sorted_map_is_not_sorted_again_at_each_step():
    calls = []
    program = "(count (reduce #(assoc %1 (mod (* %2 7919) 1009) 0) (sorted-map-by #(tool/before {:a %1 :b %2})) (range 600)))"
    assert ptclisp.run(program, tools={"before": lambda a, b: calls.append(a) or a < b}).value == 600
    assert len(calls) < 600 * 15


@pytest.mark.parametrize("name", ENGINES)
def test_text_that_grows_leaves_its_earlier_values_alone(name):
    program = """
        (loop [s (apply str (repeat 200 "-")) i 0 kept []]
          (if (< i 400) (recur (str s i nil "é") (inc i) (if (zero? (mod i 7)) (conj kept s) kept)) (conj kept s)))"""
    texts = ["-" * 200 + "".join(f"{i}é" for i in range(count)) for count in [*range(0, 400, 7), 400]]
    with engine(name):
        assert ptclisp.run(program).value == texts


def test_a_later_program_cannot_change_a_string_builder():
    session = ptclisp.Session()
    session.run('(def text (StringBuilder. "a"))')
    with pytest.raises(ptclisp.LispError, match="earlier program"):
        session.run('(.append text "b")')
    assert session.run('(str (.append (StringBuilder. (str text)) "b"))').value == "ab"
