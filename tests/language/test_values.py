"""Numbers, keys and shared parts, where a case needs a host or many inputs."""

import decimal
import json
import random
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest

import ptclisp
from ptclisp.compiler.program import Program
from ptclisp.convert import detach
from ptclisp.runtime.evaluation import evaluate
from ptclisp.values.printer import show

DOUBLED = "(reduce (fn [x _] [x x]) 1 (range 60))"


def failure(program, **options):
    with pytest.raises(ptclisp.LispError) as caught:
        ptclisp.run(program, **options)
    return caught.value


def random_decimal(rng):
    digits = rng.randrange(10 ** rng.randrange(1, 45))
    return Decimal(f"{rng.choice('+-')}{digits}e{rng.randrange(-30, 5)}")


def test_a_hosts_decimals_stay_exact_on_their_way_to_a_tool():
    paid = []

    def pay(amount: Decimal):
        paid.append(amount)

    data = {"rows": [{"amount": Decimal("0.10")}, {"amount": Decimal("0.20")}]}
    ptclisp.run("(tool/pay {:amount (sum-by :amount data/rows)})", data=data, tools={"pay": pay})
    assert list(map(repr, paid)) == ["Decimal('0.30')"]


def test_a_result_holds_plain_numbers():
    result = ptclisp.run("[(+ 0.1M 0.2M) 5M 5.0M {1.5M #{2.5M}} 1e30M]")
    assert json.dumps(result.value) == f'[0.3, 5, 5.0, {{"1.5": [2.5]}}, {10**30}]'


def test_a_hosts_decimals_are_finite_and_bounded():
    data = {"odd": [Decimal("NaN"), Decimal("sNaN"), Decimal("-Infinity"), Decimal("-0")]}
    assert ptclisp.run("data/odd", data=data).text == "[##NaN ##NaN ##-Inf 0M]"
    assert failure("data/n", data={"n": Decimal("1e999999")}).reason == "invalid_data"


def test_the_hosts_decimal_context_changes_nothing_and_is_left_alone():
    lines = (Path(__file__).with_name("cases") / "decimals.clj").read_text("utf-8").splitlines()
    cases = [line.split(" ; => ") for line in lines if " ; => " in line]
    every_signal = list(decimal.getcontext().traps)
    strict = decimal.Context(1, decimal.ROUND_DOWN, Emin=0, Emax=0, capitals=0, traps=every_signal)
    with decimal.localcontext(strict) as context:
        assert [[program, ptclisp.run(program).text] for program, _ in cases] == cases
        assert not any(context.flags.values())


def test_decimal_arithmetic_agrees_with_fractions():
    rng = random.Random(1)
    program = ptclisp.compile(
        "(let [[a b] data/pair] (map str [(+ a b) (- a b) (* a b) (quot a b) (mod a b) (/ (* a b) b)]))"
    )
    for _ in range(300):
        pair = [random_decimal(rng), random_decimal(rng) or 1]
        a, b = map(Fraction, pair)
        answers = program.run(data={"pair": pair}).value
        assert list(map(Fraction, answers)) == [a + b, a - b, a * b, int(a / b), a % b, a], pair


def test_a_printed_decimal_reads_back_with_its_places():
    rng = random.Random(2)
    text = ptclisp.run("data/all", data={"all": [random_decimal(rng) for _ in range(300)]}).text
    assert ptclisp.run(text).text == text


def test_equality_keys_and_order_agree_on_numbers_of_every_kind():
    rng = random.Random(3)
    numbers = []
    for _ in range(12):
        near = rng.choice([rng.randrange(-3, 3), 2**53, 2**61, 10**23]) + rng.randrange(-1, 2)
        spelled = f"{near}.{rng.choice(['0', '1', '5', '10000000000000000001'])}"
        numbers += [near, float(near), Decimal(near), float(spelled), Decimal(spelled)]
    program = """
      [(for [a data/all b data/all
             :when (not= (= a b) (zero? (compare a b)) (contains? (hash-set a) b) (= #{[a]} #{[b]}))]
         (pr-str a b))
       (= (vec (set data/all)) (dedupe (sort data/all)))]"""
    assert ptclisp.run(program, data={"all": numbers}).value == [[], True]


def test_long_decimals_count_towards_memory():
    program = "(let [n (bigdec (apply str (repeat 3000 7)))] (count (mapv #(+ n %) (range 20000))))"
    assert failure(program, limits=ptclisp.Limits(memory_bytes=4_000_000)).reason == "memory_exceeded"


def test_keys_that_print_alike_keep_their_entries():
    program = '(into {"#fn[fn] (2)" :text} (map (fn [i] [(fn [] i) i]) (range 3)))'
    expected = {"#fn[fn]": 0, "#fn[fn] (2)": 1, "#fn[fn] (3)": 2, '"#fn[fn] (2)"': "text"}
    assert ptclisp.run(program).value == expected
    detached = detach(evaluate(Program(program)).value)
    assert show(detached) == '{"#fn[fn]" 0 "#fn[fn] (2)" :text "#fn[fn] (3)" 1 "#fn[fn] (4)" 2}'


def test_a_failure_with_many_shared_parts_is_cut_text():
    error = failure(f"(fail {DOUBLED})")
    assert error.reason == "explicit_failure"
    assert error.value == error.text
    assert error.text.startswith("[" * 60 + "1 1] [1 1]]")
    assert len(error.text) == 1_000_003


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (DOUBLED, "size_exceeded"),
        ("(reduce (fn [x _] {:a x :b x}) 1 (range 60))", "size_exceeded"),
        ("(repeat 100000 (set (range 10000)))", "size_exceeded"),
        ("(repeat 10000 {(reduce (fn [x _] [x x]) 1 (range 13)) 1})", "size_exceeded"),
        (f"(pr-str {DOUBLED})", "memory_exceeded"),
        (f"(json/generate-string {DOUBLED})", "memory_exceeded"),
    ],
)
def test_writing_out_many_shared_parts_is_refused_for_its_size(program, reason):
    assert failure(program).reason == reason


def test_shared_parts_print_and_copy_as_separate_ones_do():
    rng = random.Random(4)
    parts = [[], {}, "x" * 150, 1]
    for _ in range(30):
        chosen = rng.choices(parts, k=rng.randrange(1, 4))
        parts.append(chosen if rng.random() < 0.5 else dict(zip("abc", chosen)))
    separate = json.loads(json.dumps(parts))
    assert ptclisp.run("data/x", data={"x": parts}).value == separate
    whole = show(separate)
    for limit in [len(whole), len(whole) - 1, *rng.sample(range(len(whole)), 30)]:
        assert show(parts, limit) == (whole if limit == len(whole) else whole[:limit] + "...")


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ('(merge {"a_b" 0} {:a-b 1 :a_b 2})', '{:a-b 1 "a_b" 2}'),
        ('(merge {:a 0} {:a 1 "a" 2})', '{:a 1 "a" 2}'),
        ('(into {"a" 0} [[:a 1] ["a" 2] [:a 3]])', '{:a 3 "a" 2}'),
        ('(merge-with + {"a_b" 10} {:a-b 1 :a_b 2})', '{:a-b 1 "a_b" 12}'),
        ('(merge-with + {"a_b" 10 [1] 1} {:a-b 1 [1] 2})', '{[1] 3 "a_b" 11}'),
    ],
)
def test_two_keys_that_find_one_entry_both_keep_their_values(program, expected):
    assert ptclisp.run(program).text == expected
