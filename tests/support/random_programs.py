"""Seeded programs: wild ones that follow the grammar alone, and typed ones that Clojure can run too."""

import re

from ptclisp.library import catalog, kinds
from ptclisp.library.classes import all_members

LEAVES = """0 1 -1 2 3 7 40 1000000 9223372036854775808 0.0 -0.0 1.5 -2.5 1e308 ##Inf ##-Inf ##NaN nil true false
"" "a" "a-b" "a,b" "é👍🏽" "%s%d" "$1" "12" "2024-02-29" \\a :a :b :a-b :a/b :desc #"a" #"(\\d)|," #"" 'x [] {} #{} ()
inc + str identity odd? vector :k & _ % %2 x y data/rows data/none tool/echo *1 :as :keys :or :let :when :while""".split()
LARGER = ["[1 2 3]", "[[1 2] [3 4]]", '{:a 1 "b" [2]}', "#{1 :a}", "(range 40)", "(range)", "(rest (range 70))",
          "(zipmap (range 40) (range 40))", "(assoc (zipmap (range 40) (range 40)) :a 1)", "(set (range 40))",
          "(sorted-map-by > 1 2)", "(sorted-set-by > 1)", "(reduced 1)", "(atom [1])", "(delay 1)", "(transient {})", '(ex-info "a" {:a 1})',
          "(let [a (atom 0)] (reset! a [a]))", "(lazy-seq [1 2])", "(conj PersistentQueue/EMPTY 1 2)",
          "(into (sorted-set-by >) (range 40))", "(StringBuilder.)", "RoundingMode/UP",
          '(re-matcher #"(a)|b" "ab")', '(doto (re-matcher #"(a)|b" "ba") .find)', "(do (defmulti m first) (defmethod m 1 [x] x))",
          "(map inc)", "[{:a 1} {:a 2}]", "(fn [& xs] xs)",
          '(LocalDate/parse "2024-02-29")', '(Instant/parse "2024-02-29T00:00:00Z")', "(reduce * (range 1 400))"]  # fmt: skip
# Nothing that reads the clock, which differs from run to run.
METHODS = {name for name in all_members() if name.startswith(".")}
_BY_CHANCE = {
    "rand",
    "rand-int",
    "rand-nth",
    "shuffle",
    "random-sample",
    "random-uuid",
    "UUID/randomUUID",
    "Math/random",
}
NAMES = sorted({*catalog(), *METHODS} - _BY_CHANCE - {"System/currentTimeMillis"})


def wild(rng, depth=3):
    """Any form that the grammar allows, leaning towards calls that get as far as running."""
    roll = rng.random()
    if depth == 0 or roll < 0.2:
        return rng.choice(LARGER if rng.random() < 0.35 else LEAVES[:38] if rng.random() < 0.8 else LEAVES)
    parts = " ".join(
        wild(rng, rng.randrange(depth)) for _ in range(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 8]))
    )
    if roll < 0.75:
        return f"({rng.choice(NAMES)} {parts})"
    if roll < 0.79:
        clauses = rng.choice(
            ["(catch Exception x {})", "(finally {})", "(catch Throwable x x) (finally {})", "(catch {})"]
        )
        return f"(try {parts} {clauses.format(wild(rng, depth - 1))})"
    if roll < 0.87:
        head = rng.choice(["let", "loop", "for", "doseq", "if-let", "fn", "dotimes", "when-first"])
        pattern = rng.choice(["x", "x", "[x & y]", "{:keys [x] :or {x 1}}", "[x :as y]", wild(rng, 1)])
        return f"({head} [{pattern} {wild(rng, depth - 1)}] {parts} x)"
    return rng.choice(
        ["[{}]", "{{{}}}", "#{{{}}}", "#({})", "({})", "@({})", "'({})", "#_ [{}] 1", "^:m [{}]"]
    ).format(parts)


def call(rng):
    """Values, and a call of one builtin with the locals `a`, `b` and `c` or constants."""
    values = [wild(rng, 0) for _ in range(3)]
    arguments = [rng.choice([name, name, value]) for name, value in zip("abc", values)][
        : rng.choice([1, 2, 2, 3])
    ]
    return values, arguments


# Values of each kind, at and around the bounds that shortcuts test. Keys recur, so that some are found.
_OF_KINDS = {
    kinds.SMALL_INT: ["0", "1", "1", "2", "3", "-1", "-7", "31", "39", "1073741823", "576460752303423487"],
    kinds.INT: ["4611686018427387904", "-9223372036854775808"],
    kinds.FLOAT: ["0.0", "-0.0", "1.0", "2.5", "-2.5", "1e308", "##Inf", "##NaN"],
    kinds.SHORT_STR: [
        '""',
        '"a"',
        '"a"',
        '"a_b"',
        '"no such key"',
        '" Ab,c "',
        '"a,b,,"',
        '"12"',
        '"١٢"',
        '"ß\u00a0"',
    ],
    kinds.STR - kinds.SHORT_STR: ['(apply str (repeat 150 "a,"))'],
    kinds.KEYWORD: [":a", ":a-b", ":b"],
    kinds.NOTHING: ["nil"],
    kinds.BOOLEAN: ["true", "false"],
    kinds.LIST: [
        "[]",
        "[7]",
        "[7 8]",
        "(mapv inc [4 5 6])",
        "(mapv inc (range 15))",
        "(mapv inc (range 40))",
    ],
    kinds.VIEW: [
        "(rest (range 70))",
        "(conj (range 40) :x)",
        "(let [v (conj (range 40) 1)] (assoc v 1 :x) v)",
    ],
    kinds.DICT: [
        "{}",
        "{:a 1 1 2}",
        "{1.0 2 0.00M 3}",
        '(hash-map "a" 1 "a_b" 2 0 nil)',
        "(zipmap (range 40) (range 1 41))",
    ],
    kinds.TABLE: [
        "(assoc (zipmap (range 40) (range 1 41)) :a 1)",
        '(assoc (zipmap (range 2 42) (range 40)) "a" 1 "a_b" 2)',
        "(let [m (assoc (zipmap (range 40) (range 40)) :a 1)] (assoc m 1 :x) m)",
    ],
    kinds.SET: ["#{}", '(hash-set 1 :a "a" nil)', "(conj (set (range 40)) :a)", "(sorted-set-by > 1)"],
    kinds.REGEX: ['#","', '#"a"', '#"\\s"'],
    kinds.ATOM: ["(atom 1)", "(atom [])", '(atom "a")'],
    kinds.VOLATILE: ["(volatile! {})", "(volatile! nil)"],
    kinds.ANY: ["inc", "vector", "1.50M", '(LocalDate/parse "2024-02-29")'],
}


def of_kinds(rng, needed):
    """A form whose value has one of these kinds."""
    return rng.choice([form for kind, forms in _OF_KINDS.items() if kind <= needed for form in forms])


def arguments_for(rng, shortcut):
    """Forms of the kinds that a shortcut needs. One that it calls is mostly a function of many arguments."""
    forms = [of_kinds(rng, needed) for needed in shortcut.needs]
    for position in range(len(forms)):
        if f"{{{position}:call" in shortcut.result and rng.random() < 0.7:
            forms[position] = rng.choice(["vector", "str", "conj", "+", "(fn [x & more] [more x])"])
    return forms


def mangled(rng, text):
    """`text` with a few characters dropped, repeated or replaced."""
    chars = list(text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(chars) + 1)
        chars[at : at + rng.randrange(2)] = rng.choice(["", *"()[]{}\"\\#'^@~`;:,.1e/ \n\0\ufeffé"])
    return "".join(chars)


# For each type, the ways to make one. I is an integer, N a small count, B a boolean, S a string, V a vector of
# integers, Q any sequence of them, M a map from keywords to them, T a set of them and X anything.
# W is an integer or else an error, and E a class of exception.
RULES = {
    "N": "0|1|2|3|5",
    "P": "1|2|3",
    "E": """Exception|RuntimeException|ArithmeticException|NumberFormatException|IllegalArgumentException|AssertionError
        |IndexOutOfBoundsException|NullPointerException|ClassCastException|IllegalStateException|clojure.lang.ExceptionInfo""",
    "W": """1|<I>|(quot <I> <N>)|(long (Integer/parseInt <S>))|(nth <V> <N>)|(inc (<K> <M>))|(inc (identity <S>))|(count (pop <V>))
        |(count (subs <S> <N>))|(count (subvec <V> <N> <N>))|(case <I> 0 1 1 2)|(if (pos? (<K> <M>)) 1 2)|(<V> <N>)
        |(do (assert <B>) 1)|((fn [n] {:pre [(<G> n)] :post [(<G> %)]} (inc n)) <I>)|(apply (fn [n] n) <V>)
        |(if <B> (throw (ex-info <S> <M>)) 1)|(if <B> (throw (IllegalStateException. "closed")) 1)|(count (vec (map inc <I>)))
        |(count (assoc <V> <N> 1))""",
    "K": ":a|:b|:c",
    "F": "inc|dec|-|#(* 2 %)|(partial + 3)|(comp inc inc)|(constantly <N>)|(fn [n] (mod n <P>))|abs",
    "G": "odd?|even?|pos?|neg?|zero?|(complement odd?)|#(< % 3)|#{1 2}|(every-pred pos? odd?)|(some-fn neg? zero?)",
    "R": '#"a"|#","|#"\\s+"|#"[a-c]"|#"b*"|#"\\d"|#"^a"|#"a$"|#"(?i)A"|#"\\W"|#"\\b"|#"."',
    "I": """-7|-1|0|1|2|4|12|(+ <I> <I>)|(- <I> <I>)|(* <I> <N>)|(quot <I> <I>)|(rem <I> <I>)|(mod <I> <I>)|(max <I> <I>)
        |(min <I> <I> <I>)|(count <Q>)|(count <S>)|(count <M>)|(count <T>)|(reduce + <Q>)|(apply max 0 <Q>)|(nth <V> <N> 0)
        |(get <M> <K> 9)|(<K> <M> 8)|(if <B> <I> <I>)|(let [[a b] <V>] (+ (or a 0) (or b 0)))|(or (first <Q>) 0)
        |(bit-and <I> <I>)|(bit-xor <I> <I>)|(bit-shift-left <I> <N>)|(long (compare <I> <I>))|(or (str/index-of <S> <S>) -1)
        |(or (str/last-index-of <S> <S>) -1)|(reduce-kv (fn [n _ v] (+ n v)) 0 <M>)|(transduce (map <F>) + <Q>)
        |(loop [q (seq <Q>) n 0] (if q (recur (next q) (+ (* 2 (mod n 99)) (first q))) n))|(case <I> 0 1 (1 2) 5 6)
        |(condp <= <I> 5 1 0 2 3)|(cond-> <I> <B> inc <B> (* 2))|(apply max-key <F> 0 <Q>)|(apply min-key <F> 0 <Q>)|(long (/ <I> 2.0))
        |(Math/round (/ <I> 2.0))|(let [{:keys [a b] :or {a 3 b 4}} <M>] (- a b))|(or (parse-long <S>) 0)|(long (.indexOf <S> <S>))
        |(try <W> (catch <E> e <I>) (catch Throwable e 77))|(try (try <W> (finally <W>)) (catch <E> e <I>) (catch Throwable e 78))
        |(let [a (atom <I>)] (try (swap! a <F>) <W> (swap! a + <I>) (catch Throwable e (swap! a * 2)) (finally (swap! a dec))) @a)
        |(try (try <W> (catch <E> e (throw (ex-info "outer" {:n <I>} e)))) (catch Throwable e (:n (ex-data e) 79)))
        |(do (defmulti pick (fn [k n] k)) (defmethod pick :a [k n] (inc n)) (defmethod pick :default [k n] n) (pick <K> 3))
        |(let [m (re-matcher <R> <S>)] (loop [n 0] (if (.find m) (recur (+ n (.start m) (long (.end m)))) n)))
        |(let [a (volatile! 0) d (delay (vswap! a + <I>))] (dotimes [i <N>] @d) @a)
        |(let [a (atom 0)] (while (< @a <N>) (swap! a + <P>)) (first (swap-vals! a <F>)))""",
    "B": """true|false|(< <I> <I>)|(<= <I> <I> <I>)|(= <Q> <Q>)|(= <M> <M>)|(not= <T> <T>)|(empty? <Q>)|(contains? <M> <K>)
        |(contains? <T> <I>)|(every? <G> <Q>)|(not-any? <G> <Q>)|(and <B> <B>)|(or <B> <B>)|(not <B>)|(str/blank? <S>)
        |(str/includes? <S> <S>)|(str/starts-with? <S> <S>)|(str/ends-with? <S> <S>)|(set/subset? <T> <T>)
        |(distinct? <I> <I> <I>)""",
    "S": '''""|"a"|"a,b,,"|" ab c "|"Bab1"|"12"|(str <S> <I>)|(str <K> <B> nil)|(name <K>)|(str/join <S> <Q>)|(str/trim <S>)
        |(str/upper-case <S>)|(str/capitalize <S>)|(str/reverse <S>)|(subs <S> <N>)|(subs <S> <N> <N>)|(str/triml <S>)
        |(str/replace <S> <R> "-")|(str/replace <S> <S> <S>)|(str/replace-first <S> <R> "<$0>")|(apply str (take <N> <S>))
        |(str/replace <S> <R> str/upper-case)|(format "%3d/%-4s/%.1f" <I> <S> (/ <I> 4.0))|(format "%05d %x %,d" <I> <I> (* 999 <I>))
        |(format "%.2e" (/ <I> 8.0))|(str (* <I> 1e-4) (* <I> 2.5e6))|(pr-str <S> <V>)''',
    "V": """[]|[1]|[3 1 2]|[0 -4 4 4 7]|(vec (range 40))|[<I> <I>]|(conj <V> <I>)|(into <V> <Q>)|(mapv <F> <Q>)|(filterv <G> <Q>)
        |(assoc <V> <N> <I>)|(update <V> <N> <F>)|(pop <V>)|(subvec <V> <N>)|(vec <Q>)|(reduce conj <V> <Q>)
        |(let [t (transient (vec <V>))] (doseq [n <Q>] (conj! t n)) (persistent! t))
        |(let [a (atom [])] (run! #(swap! a conj %) <Q>) @a)|(into [] (comp (filter <G>) (map <F>) (take <N>)) <Q>)""",
    "Q": """<V>|(range <I>)|(range <I> <I> <P>)|(map <F> <Q>)|(map + <Q> <Q>)|(filter <G> <Q>)|(remove <G> <Q>)|(take <I> <Q>)
        |(drop <I> <Q>)|(rest <Q>)|(next <Q>)|(butlast <Q>)|(take-last <N> <Q>)|(drop-last <N> <Q>)|(reverse <Q>)|(sort <Q>)
        |(sort > <Q>)|(sort-by <F> <Q>)|(sort-by <F> > <Q>)|(distinct <Q>)|(dedupe <Q>)|(concat <Q> <Q>)|(cons <I> <Q>)
        |(interleave <Q> <Q>)|(interpose <I> <Q>)|(take-while <G> <Q>)|(drop-while <G> <Q>)|(take-nth <P> <Q>)|(repeat <I> <I>)
        |(mapcat (fn [n] [n n]) <Q>)|(reductions + <Q>)|(take <N> (iterate <F> <I>))|(take <N> (cycle <Q>))|(take <N> (take-while <G> (iterate <F> <I>)))
        |(take <N> (apply concat (repeat (conj <V> 1))))|(sort <T>)
        |(sort (vals <M>))|(flatten [<Q> [<I> <Q>]])|(for [a <Q> :when (<G> a) b <Q> :while (< b 3)] (+ a b))|(map-indexed + <Q>)
        |(keep <K> [<M> <M> nil])|(map (comp count (juxt <K> <K> identity)) [<M> <M>])|(map (comp (fnil <F> 0) <K>) [<M> <M>])
        |(map count (filter <K> [<M> <M>]))|(map count (remove <K> [<M> nil]))|(let [s <T>] (keep #(s %) <Q>))
        |(let [m <M>] (for [k [:a :b]] (m k <I>)))|(let [v <V>] (vec (for [i [0 1]] (v i))))|(mapv - <Q> <Q>)
        |(letfn [(down [n] (if (< n 1) [] (conj (down (dec n)) n)))] (down <N>))
        |(keep (fn [n] (when (<G> n) n)) <Q>)|(nthrest <Q> <N>)|(seq <Q>)|(let [[_ & more] <Q>] more)""",
    "M": """{}|{:a 1}|{:b 2 :c 0}|{<K> <I>}|(assoc <M> <K> <I>)|(dissoc <M> <K>)|(merge <M> <M>)|(merge-with + <M> <M>)
        |(update <M> <K> (fnil inc 0))|(select-keys <M> [<K> <K>])|(zipmap [:a :b :c] <Q>)|(update-vals <M> <F>)
        |(assoc <M> <K> <I> <K> <I>)|(apply merge-with - <M> (for [n <Q>] {<K> n}))|(update <M> <K> (fnil + 0) <I>)
        |(reduce (fn [m n] (update m <K> (fnil <F> n))) <M> <Q>)|(reduce-kv (fn [m k v] (assoc m k (<F> v))) <M> <M>)
        |(into <M> [[<K> <I>]])|(conj <M> <M>)|(set/rename-keys <M> {<K> <K>})""",
    "T": """#{}|#{1 2}|(set <Q>)|(conj <T> <I>)|(disj <T> <I>)|(set/union <T> <T>)|(set/intersection <T> <T>)
        |(set/difference <T> <T>)|(into <T> <Q>)""",
    "X": """<I>|<B>|<S>|<V>|<Q>|<M>|<T>|(partition <P> <Q>)|(partition <P> <P> <Q> <Q>)|(partition-all <P> <P> <Q>)
        |(mapv (juxt <K> identity <K>) [<M> <M> nil])|(partition-by <G> <Q>)|(group-by <F> <Q>)|(frequencies <Q>)|(split-at <N> <Q>)|(split-with <G> <Q>)|(str/split <S> <R>)
        |(str/split <S> <R> <I>)|(re-seq <R> <S>)|(re-find <R> <S>)|(re-matches <R> <S>)|(some <G> <Q>)|(last <Q>)|(second <Q>)
        |(update-in {:m <M>} [:m <K>] (fnil + 1) <I>)|(assoc-in <M> [:z <K>] <I>)|(get-in {:m <M>} [:m <K>] :none)|((juxt <F> <G>) <I>)|(find <M> <K>)|(str/split-lines <S>)
        |(walk/postwalk (fn [x] (if (number? x) (inc x) x)) [<M> <V>])|(let [m (re-matcher <R> <S>)] [(.matches m) (re-find m) (re-find m)])
        |(not-empty <V>)|(seq <S>)""",
}  # fmt: skip
_CHOICES = {kind: [rule.strip() for rule in text.split("|")] for kind, text in RULES.items()}


def typed(rng, kind="X", depth=4):
    """A pure program that is well typed, though it may divide by zero or index past an end."""
    choices = _CHOICES[kind]
    if depth <= 0:
        choices = [rule for rule in choices if not re.search("<[A-Z]>", rule)] or choices[:1]
    return re.sub(
        "<([A-Z])>", lambda hole: typed(rng, hole[1], depth - rng.randint(1, 2)), rng.choice(choices)
    )


_EDITS = {
    "(mapv inc (range {}))": [
        "(conj {} {})",
        "(assoc {} 0 {})",
        "(conj (rest {}) {})",
        "(conj (vec (next {})) {})",
        "(let [[_ & more] {}] (conj (vec more) {}))",
        "(loop [v {} n 2] (if (pos? n) (recur (rest v) (dec n)) (conj v {})))",
        "(conj (pop {}) {})",
        "(into {} [{}])",
        "(conj (subvec {} 1) {})",
        "(assoc (drop 1 (conj {} 0)) 0 {})",
        "(update {} 0 + {})",
        "((fn [v n] (conj v n)) {} {})",
        "((fn again [v n] (if (< n 1) v (again (conj v n) (quot n 4)))) {} {})",
        "(reduce (fn [v n] (assoc v 0 n)) {} (range {}))",
        "(reduce (fn [v n] (conj v n)) {} (range {}))",
    ],
    "(zipmap (range {}) (range))": [
        "(assoc {} {} 1)",
        "(assoc {} :k {})",
        "(dissoc {} {})",
        "(merge {} {{{} 1}})",
        "(assoc-in {} [:m {}] 1)",
        "(update-in {} [:m {}] (fnil inc 0))",
        "(update-in {} [:m :v] (fnil conj []) {})",
        "(assoc {} :j 1 :k {})",
        "(update {} {} (fnil inc 0))",
        "(merge-with + {} {{{} 1}} {{:n 1}} {{:n 2}})",
        "(reduce-kv (fn [m k v] (assoc m k v)) {} {{:p 1 :q {}}})",
    ],
    "(set (range {}))": ["(conj {} {})", "(conj {} (+ 50 {}))", "(disj {} {})", "(into {} [(+ 50 {})])"],
}


def edits(rng):
    """Bindings of two collections, and a body that edits them through every way of holding a value."""
    start = rng.choice(list(_EDITS))

    def number(names):
        return rng.choice([str(rng.randrange(45)), "i", f"(count {rng.choice(names)})"])

    def form(names, depth):
        if depth <= 0:
            return rng.choice(names)
        x, y, turn = rng.choice(["a", "b", f"x{depth}"]), f"y{depth}", f"turn{depth}"

        def part(*bound):
            return form([*names, *bound], depth - rng.randint(1, 2))

        if rng.random() < 0.35:
            return rng.choice(_EDITS[start]).format(part(), number(names))
        return rng.choice(
            [
                lambda: f"(let [{x} {part()}] {part(x)})",
                lambda: f"(if (odd? {number(names)}) {part()} {part()})",
                lambda: f"({rng.choice(['and', 'or'])} {part()} {part()})",
                lambda: (
                    f"(loop [{x} {part()} {y} {part()} {turn} 0] (if (< {turn} 3)"
                    f" (recur {part(x, y)} {part(x, y)} (inc {turn})) {part(x, y)}))"
                ),
                lambda: (
                    f"(try (let [{x} {part()}] (quot 1 (mod {number([*names, x])} 2)) {part(x)}) (catch Exception e {part()}))"
                ),
                lambda: f"(try {part()} (finally {part()}))",
                lambda: (
                    f"(let [cell (atom {part()}) {x} @cell] (reset! cell {part(x)}) (nth [{x} @cell] {rng.randrange(2)}))"
                ),
                lambda: f"(nth (for [i [1 2 3]] {part()}) {rng.randrange(3)})",
                lambda: f"(let [f (fn [] {part()}) {x} {part()}] (if (= {x} (f)) {x} (f)))",
                lambda: f"(nth [{part()} {part()} {part()}] {rng.randrange(3)})",
                lambda: f"(reduce (fn [{x} i] {part(x)}) {part()} [1 2])",
                lambda: f"(last (map (fn [{x}] {part(x)}) [{part()} {part()}]))",
                lambda: f"(last (filter (fn [{x}] {part(x)}) [{part()} {part()}]))",
                lambda: f"(last (keep (fn [{x}] {part(x)}) [{part()} {part()}]))",
                lambda: f"(last (sort-by (fn [{x}] (count {part(x)})) [{part()} {part()}]))",
                lambda: f"(let [[{x} {y}] [{part()} {part()}]] {part(x, y)})",
                lambda: f"(let [{y} {rng.choice(names)} {x} {y}] {part(x, y)})",
                lambda: f"(get-in {{:p {part()} :q [{part()}]}} {rng.choice(['[:p]', '[:q 0]'])})",
                lambda: f"(cond-> {part()} (odd? {number(names)}) (as-> {x} {part(x)}))",
            ]
        )()

    made = start.format(rng.choice([1, 15, 31, 33, 62]))
    return f"i 1 a {made} b {made}", f"[{form(['a', 'b'], 5)} {rng.choice(['1', 'a', 'b'])}]"
