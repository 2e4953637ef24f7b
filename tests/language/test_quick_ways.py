"""Where a builtin has a quick way for its usual input, that gives what the general way does."""

import random

import pytest
from engines import ENGINES, engine

import ptclisp

NUMBERS = ["-2", "0", "1", "1", "3", "2305843009213693951"]
TEXTS = ['""', '"a"', '"a"', '"B"', '"é"']
DATES = [f'(java.time.LocalDate/parse "{text}")' for text in ("2024-02-29", "0999-01-01", "2024-10-01")]
COLUMNS = [
    NUMBERS,
    TEXTS,
    DATES,
    [":a", ":b", ":a/b"],
    ["true", "false"],
    ["1", "1.0", "0.5", "2M"],
    [*NUMBERS, "nil"],
    [*TEXTS, "nil"],
    [*DATES, "nil"],
]
MIXED = [[*NUMBERS, *TEXTS], ["1", "true", "0", "false"]]


def value_of(program, **data):
    return ptclisp.run(program, data=data).value


def some_keys(rng, columns):
    """Scalars of one column, or vectors of several."""
    chosen = rng.choices(columns, k=rng.randint(1, 3))
    rows = [" ".join(rng.choice(column) for column in chosen) for _ in range(rng.randrange(12))]
    is_vector = len(chosen) > 1 or rng.random() < 0.3
    return "[" + " ".join(f"[{row}]" if is_vector else row for row in rows) + "]"


def test_sorting_agrees_with_a_written_comparison():
    for rng in map(random.Random, range(200)):
        program = f"""
        (let [ks {some_keys(rng, COLUMNS)}
              rows (map-indexed vector ks)
              up (fn [a b] (compare a b))
              down (fn [a b] (compare b a))]
          [(pr-str (sort ks) (sort-by second rows) (sort-by second :desc rows))
           (pr-str (sort up ks) (sort-by second up rows) (sort-by second down rows))])"""
        quick, general = value_of(program)
        assert quick == general, program


def test_keys_made_and_ordered_together_agree_with_those_made_singly():
    for rng in map(random.Random, range(200)):
        # A function among the keys leaves no quick way to order them.
        program = f"""
        (let [ks {some_keys(rng, COLUMNS + MIXED)}
              singly (reduce (fn [counts k] (assoc counts k (inc (get counts k 0)))) {{inc 0}} ks)]
          [(pr-str (vec (frequencies ks))) (pr-str (remove (comp fn? key) singly))])"""
        quick, general = value_of(program)
        assert quick == general, program


@pytest.mark.parametrize(
    ("kind", "formatter", "sample"),
    [
        ("LocalDate", "ISO_LOCAL_DATE", "2024-02-28"),
        ("LocalDate", "ISO_LOCAL_DATE", "2024-W02-1"),
        ("LocalTime", "ISO_LOCAL_TIME", "23:00"),
        ("LocalTime", "ISO_LOCAL_TIME", "20:00:00.125"),
        ("LocalDateTime", "ISO_LOCAL_DATE_TIME", "2024-02-28T23:00"),
        ("LocalDateTime", "ISO_LOCAL_DATE_TIME", "1969-12-31T20:00:00.25"),
        ("OffsetDateTime", "ISO_OFFSET_DATE_TIME", "2024-02-28T23:00-03:30"),
        ("OffsetDateTime", "ISO_OFFSET_DATE_TIME", "2024-02-28T14:00:09.000001Z"),
        ("Instant", "ISO_INSTANT", "1969-02-28T23:00:00.5+17:00"),
        ("Instant", "ISO_INSTANT", "2024-02-28T23:00Z"),
    ],
)
def test_iso_text_is_read_as_its_formatter_reads_it(kind, formatter, sample):
    texts = [
        sample[:at] + new + sample[at + 1 :] for at in range(len(sample)) for new in [*"02469-: TZ٣", ""]
    ]
    program = f"""
    (import '[java.time {kind}] 'java.time.format.DateTimeFormatter)
    (for [read [#({kind}/parse %) #({kind}/from (.parse DateTimeFormatter/{formatter} %))]]
      (for [text data/texts] (try (str (read text)) (catch Exception _ nil))))"""
    quick, general = value_of(program, texts=[sample, *texts])
    assert quick == general


def test_numbers_are_read_and_rounded_alike_without_shortcuts():
    rng = random.Random(0)
    texts = ["".join(rng.choices("0019999.-e ²٣", k=rng.randrange(5))) for _ in range(400)]
    texts += ["9" * count for count in range(8, 21)]
    floats = [0.0, -0.0, 0.49999999999999994, 1e15, 1e300, *(n / 4 for n in range(-12, 12))]
    program = """
    (pr-str
      (for [read [parse-long parse-double #(Integer/parseInt %) #(Long/parseLong %) #(Double/parseDouble %)]
            text data/texts]
        (try (read text) (catch Exception _ :refused)))
      (for [x data/floats] [(Math/floor x) (Math/ceil x) (Math/round x) (Math/round (- x))]))"""
    with engine("plain"):
        general = value_of(program, texts=texts, floats=floats)
    assert value_of(program, texts=texts, floats=floats) == general


def test_format_gives_for_floats_and_integers_what_it_gives_for_their_decimals():
    rng = random.Random(0)
    program = "(for [[template x] data/cases] [(format template x) (format template (bigdec x))])"
    cases = []
    for _ in range(3000):
        opening = "%" + rng.choice(["", "-", "0", ",", "-,", "+", "0,"]) + rng.choice(["", "1", "9", "14"])
        whole = rng.choice([-1, 1]) * rng.randrange(10 ** rng.randint(1, 10))
        cases.append([opening + "d", whole])
        cases.append([f"{opening}.{rng.randrange(8)}f", whole / 10 ** rng.randrange(9)])
    for case, (quick, general) in zip(cases, value_of(program, cases=cases)):
        assert quick == general, case


@pytest.mark.parametrize(
    "listing", ["(seq s)", "(seq m)", "(keys m)", "(vals m)", "(seq #{})", "(keys {})", "(seq #{1})"]
)
@pytest.mark.parametrize("pattern", ["[a b]", "[a _ b]", "[a & b]", "[a :as b]"])
def test_a_pattern_gets_the_same_items_of_a_listing_that_is_cut_short(listing, pattern):
    program = f"""
    (let [s (reduce conj #{{}} (range 99 0 -1))
          m (zipmap s (reverse s))]
      [[(if-let [{pattern} {listing}] [a b] :none) (let [{pattern} {listing}] [a b])]
       [(if-let [{pattern} (identity {listing})] [a b] :none)
        (let [{pattern} (identity {listing})] [a b])]])"""
    quick, general = value_of(program)
    assert quick == general


@pytest.mark.parametrize("size", [0, 1, 101, 3000])
@pytest.mark.parametrize(
    "f", ["+", "str", "max", "(fn [a x] (if (> x 150) (reduced [a]) (+ a x)))", "#(- %2 %1)"]
)
def test_reduce_gives_the_same_for_a_vector_that_was_built_up(size, f):
    program = f"""
    (for [v [(reduce conj [5] (range {size})) (cons 5 (range {size}))
             (mapv identity (cons 5 (range {size})))]]
      [(reduce {f} v) (reduce {f} 7 v)])"""
    appended, prepended, plain = value_of(program)
    assert appended == prepended == plain


def some_json(rng, depth=3):
    roll = rng.random()
    if roll < 0.3 or not depth:
        return rng.choice([None, 1, "a", True])
    if roll < 0.55:
        return [some_json(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {
        rng.choice(["a", "a-b", "a_b", "", 7]): some_json(rng, depth - 1) for _ in range(rng.randrange(4))
    }


def test_keywordizing_agrees_with_a_walk():
    program = """
    (defn rekey [x] (if (map? x) (update-keys x #(if (string? %) (keyword %) %)) x))
    [(pr-str (walk/keywordize-keys data/x)) (pr-str (walk/postwalk rekey data/x))]"""
    for rng in map(random.Random, range(100)):
        quick, general = value_of(program, x=some_json(rng))
        assert quick == general


def test_text_that_grows_in_an_atom_leaves_earlier_values_as_they_were():
    program = """
    (let [a (atom (apply str (repeat 300 "x")))
          kept (for [i (range 40)] (do (swap! a str i nil) (swap! a str "é") (when (odd? i) @a)))]
      (conj kept @a))"""
    texts = ["x" * 300 + "".join(f"{n}é" for n in range(i + 1)) for i in range(40)]
    assert value_of(program) == [text if i % 2 else None for i, text in enumerate(texts)] + texts[-1:]


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize(
    ("program", "wanted"),
    [
        ('(let [a (atom "")] (mapv #(reset! a (str @a % nil)) (range 3)))', ["0", "01", "012"]),
        ('(let [a (atom (str 1 2))] (reset! a (str @a (reset! a "x") @a)))', "12xx"),
        ('(let [a (atom "a") b (atom "b")] [(reset! a (str @b 1)) @b])', ["b1", "b"]),
        ("(let [a (atom nil)] (reset! a (str @a [1])) (reset! a (str @a 2.5 :k)))", "[1]2.5:k"),
        ('(map :s (reductions #(update %1 :s str %2) {:s ""} (range 3)))', ["", "0", "01", "012"]),
        (
            "(:seen (reduce #(update (update %1 :seen conj (:s %1)) :s str %2 nil 0.5) {:seen []} (range 3)))",
            [None, "00.5", "00.510.5"],
        ),
        ("(if-let [xs (seq #{3 1 2})] (first xs))", 1),
        ("(if-let [xs (keys {3 0 1 0})] [(first xs) (count xs)])", [1, 2]),
        ("(if-let [xs (seq #{3 1 2})] (let [first last] (first xs)))", 3),
        ("(if-let [xs (seq #{3 1 2})] [(first xs) (#(last xs))])", [1, 3]),
        ("(if-let [xs (seq #{})] (first xs) 0)", 0),
        ("(str (reduce #(update %1 %2 (fnil inc 0)) {} (cons 2.0 (repeat 50 2))))", "{2.0 51}"),
    ],
)
def test_steps_that_avoid_a_copy_give_the_plain_answer(name, program, wanted):
    with engine(name):
        assert value_of(program) == wanted


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize(
    "program",
    [
        "@(reduce (fn [earlier _] (delay (inc @earlier))) (delay 0) (range 1000))",
        "(let [a (atom 0)] ((reduce (fn [f _] (fn [n] (swap! a f))) #(+ % 1000) (range 1000)) 0))",
    ],
)
def test_a_chain_of_calls_through_cells_may_be_deeper_than_pythons_stack(name, program):
    with engine(name):
        assert value_of(program) == 1000


def test_text_that_grows_in_an_atom_is_rolled_back():
    session = ptclisp.Session()
    session.run('(def a (atom (str "a" 1))) nil')
    with pytest.raises(ptclisp.LispError):
        session.run('(swap! a str "b") (swap! a str "c") (fail 1)')
    assert session.run("@a").value == "a1"
