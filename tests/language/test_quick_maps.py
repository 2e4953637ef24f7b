"""The quick ways of small maps, sets and keys give what the general ways do."""

import random

import pytest
from engines import ENGINES, engine

import ptclisp

SPELLINGS = [":a", '"a"', ":a-b", ":a_b", '"a-b"', '"a_b"', ":b", '"b"', '"no keyword"', "nil"]
NUMBERS = ["0", "1", "1.0", "1M", "0.1", "0.1M", "-1", "2305843009213693951", "2305843009213693952.0"]
SCALARS = [*SPELLINGS, *NUMBERS, "true", "false"]
FAMILIES = [
    SCALARS,
    SPELLINGS,
    ['"a"', '"B"', '"é"', '""'],
    ["1", "1.0", "true", "0.1", "0.1M"],
    ["3", "-2", "1"],
]
# Makes a map too large for a quick way, and takes no part in any other.
PADDING = "(zipmap (range 1000 1200) (range))"


class Writer:
    """Writes random values whose parts often meet."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.family = self.rng.choice(FAMILIES)
        self.shape = self.rng.choice(["{}", "{}", "[{} {}]", "(hash-map {} {})"])

    def scalar(self):
        return self.rng.choice(self.family)

    def key(self):
        return self.shape.format(self.scalar(), self.scalar())

    def keys(self):
        return "[" + " ".join(self.key() for _ in range(self.rng.choice([0, 1, 1, 2, 3, 5, 12]))) + "]"

    def map(self):
        return f"(zipmap {self.keys()} (range {self.rng.randrange(9)} 99))"


def assert_all_print_alike(bindings, *forms):
    program = f"(let [{bindings}] (mapv pr-str [{' '.join(forms)}]))"
    assert len(set(ptclisp.run(program).value)) == 1, program


def writers(count=150):
    return map(Writer, range(count))


def test_a_flat_key_is_found_and_equal_as_a_nested_one_is():
    for w in writers(300):
        assert_all_print_alike(
            f"x {w.key()} y {w.key()}",
            "(= x y)",
            "(= [[x]] [[y]])",
            "(contains? (hash-set [[x]]) [[y]])",
            "(contains? (hash-set x) y)",
            "(contains? (set [x]) y)",
            "(contains? [x] y)",
        )


def test_few_keys_are_ordered_as_by_rank():
    for w in writers():
        assert_all_print_alike(
            f"m {w.map()} ranked (remove (comp fn? key) (assoc m inc 0))",
            "[(keys m) (vals m) (vec m)]",
            "[(map key ranked) (map val ranked) ranked]",
        )


@pytest.mark.parametrize(
    "form",
    [
        "(merge M n o)",
        "(into M n)",
        "(merge-with vector M n o)",
        "(apply merge-with - M (map #(into {} [%]) n))",
    ],
)
def test_adding_to_a_small_map_agrees_with_a_large_one_and_with_a_comparator(form):
    for w in writers(80):
        assert_all_print_alike(
            f"""m {w.map()} n {w.map()} o {w.map()} padding {PADDING}
            by-text (fn [a b] (compare (pr-str a) (pr-str b)))
            plain (fn [m] (into {{}} (remove (comp padding key) m)))""",
            form.replace("M", "m"),
            "(plain " + form.replace("M", "(merge padding m)") + ")",
            "(plain " + form.replace("M", "(into (sorted-map-by by-text) m)") + ")",
        )


def test_removing_keys_together_agrees_with_removing_them_singly_from_a_large_map():
    for w in writers():
        assert_all_print_alike(
            f"m {w.map()} ks {w.keys()} padding {PADDING}",
            "(apply dissoc m ks)",
            "(apply dissoc (reduce dissoc (merge padding m) ks) (keys padding))",
            "(apply dissoc (merge padding m) (concat ks (keys padding)))",
        )


def test_set_algebra_agrees_with_filtering():
    for w in writers():
        assert_all_print_alike(
            f"a (set {w.keys()}) b (set {w.keys()}) in-b #(contains? b %)",
            "[true true true (set/subset? a b)]",
            """[(= (set/union a b) (set (concat a b)))
                (= (set/intersection a b) (set (filter in-b a)))
                (= (set/difference a b) (set (remove in-b a)))
                (every? in-b a)]""",
        )


@pytest.mark.parametrize("name", ENGINES)
def test_a_small_map_is_read_as_one_with_a_comparator_is(name):
    reads = "[(get M k) (get M k :none) (contains? M k) (M k) (M k :none) (map M [k]) (select-keys M [k])]"
    with engine(name):
        for w in writers(60):
            assert_all_print_alike(
                f"m {w.map()} ks {w.keys()} general (into (sorted-map-by #(compare (pr-str %1) (pr-str %2))) m)",
                f"(for [k ks] {reads.replace('M', 'm')})",
                f"(for [k ks] {reads.replace('M', 'general')})",
            )
