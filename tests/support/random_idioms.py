"""Seeded programs over lazy sequences, decimals and Java's text, which Clojure can run too."""

import re

ENDLESS = [
    "(range)",
    "(iterate #(+ % N) -N)",
    "(cycle [N 1 4 -2 7])",
    "(iterate inc N)",
    "((fn from [n] (lazy-seq (cons n (from (inc n))))) N)",
    "(lazy-cat [N N] (range))",
]
FINITE = [
    "((fn down [n] (lazy-seq (when (pos? n) (cons n (down (dec n)))))) N)",
    "(lazy-cat (range N) nil [N])",
]
# Each takes integers to integers, and leaves enough of an endless sequence for the next.
STAGES = [
    "(map inc S)",
    "(map (fn [x] (- x N)) S)",
    "(map + S (range))",
    "(map - S (range N))",
    "(map-indexed + S)",
    "(filter number? S)",
    "(filter #(not= % N) (interleave S (range)))",
    "(remove #(= % N) (interleave S (range)))",
    "(keep #(when (not= % N) (* 2 %)) (interleave (range) S))",
    "(keep-indexed (fn [i x] (when (odd? i) x)) S)",
    "(mapcat (fn [x] [x N]) S)",
    "(mapcat list S (repeat N))",
    "(drop N S)",
    "(drop-while #(< % N) (interleave S (range)))",
    "(rest S)",
    "(next S)",
    "(nthrest S N)",
    "(cons N S)",
    "(list* N N S)",
    "(concat [N] S [N])",
    "(concat S S)",
    "(take-nth N S)",
    "(interpose N S)",
    "(reductions + S)",
    "(reductions (fn [a x] (max a x)) N S)",
    "(map #(apply + %) (partition N S))",
    "(map #(apply + %) (partition N N S))",
    "(map #(apply + %) (partition 3 N [0 1] S))",
    "(map count (partition-all N N S))",
    "(map count (partition-by odd? (interleave S (range))))",
    "(dedupe (interleave S (range)))",
    "(distinct (interleave S (range)))",
    "(for [x S] (* x N))",
    "(for [x S y [1 N] :let [z (+ x y)]] z)",
    "(for [[x y] (map vector S (range)) :when (odd? y)] x)",
    "(for [[x y] (map vector S (range)) :while (< y N)] x)",
    "(let [xs S] (map + xs (rest xs)))",
    "(cycle (take N S))",
    "(sequence (map dec) S)",
]
READERS = [
    "(take N S)",
    "(first S)",
    "(second S)",
    "(nth S N :none)",
    "(let [[a b & more] S] [a b (take 2 more)])",
    "(some #(when (> % N) %) (interleave S (range)))",
    "(take-while #(< % N) (interleave S (range)))",
    "(empty? S)",
    "(= S [N])",
    "(zipmap [:a :b :c] S)",
    "(reduce (fn [v x] (if (= N (count v)) (reduced v) (conj v x))) [] S)",
    "(loop [s S v []] (if (and (seq s) (< (count v) N)) (recur (rest s) (conj v (first s))) v))",
]


def _filled(rng, template, **choices):
    """Each capital that stands alone, and is one of `choices`, is replaced by a fresh draw."""
    return re.sub(r"\b[A-Z]\b", lambda mark: str(choices[mark.group()](rng)), template)


def lazy(rng):
    program = rng.choice(ENDLESS if rng.random() < 0.7 else FINITE)
    for template in [*rng.choices(STAGES, k=rng.randrange(4)), rng.choice(READERS)]:
        program = template.replace("S", program)
    return _filled(rng, program, N=lambda rng: rng.randrange(1, 7))


MODES = ["UP", "DOWN", "CEILING", "FLOOR", "HALF_UP", "HALF_DOWN", "HALF_EVEN", "UNNECESSARY"]
DECIMAL_STEPS = [
    "(.setScale D K R)",
    "(.setScale D K R)",
    "(.setScale D K)",
    "(.divide D D K R)",
    "(.divide D D K R)",
    "(.divide D D R)",
    "(.divide D D)",
    "(.divide D D (java.math.MathContext. P R))",
    "(.round D (java.math.MathContext. P R))",
    "(.add D D)",
    "(.subtract D D)",
    "(.multiply D D)",
    "(.multiply D D java.math.MathContext/DECIMAL32)",
    "(.negate D)",
    "(.abs D)",
    "(.max D D)",
    "(.min D D)",
    "(.pow D P)",
    "(.movePointLeft D K)",
    "(.movePointRight D K)",
    "(.stripTrailingZeros D)",
    "(+ D D)",
    "(- D D)",
    "(* D D)",
    "(with-precision P (/ D D))",
    "(with-precision P :rounding M (- D D 125))",
    "(with-precision P (- D))",
    "(with-precision P :rounding M (* D D))",
    "(with-precision P :rounding M (+ D D))",
    "(BigDecimal/valueOf 12345 K)",
    "(BigDecimal. (str D))",
]
DECIMAL_READERS = ["(str D)", "(str D)", "(.toPlainString D)", "(.scale D)", "(.precision D)", "(.signum D)"]
DECIMAL_READERS += [
    "(.compareTo D D)",
    "(.intValue D)",
    "(.longValueExact D)",
    "(.doubleValue D)",
    "(.equals D D)",
]
DECIMAL_READERS += ["(str (.unscaledValue D))", '(format "%.2f" D)']


def _decimal_literal(rng):
    whole = rng.choice([0, 0, 1, 2, 7, 10, 25, 999, rng.randrange(100_000)])
    fraction = rng.choice(["", ".5", ".50", ".005", ".125", ".00", f".{rng.randrange(10_000):04}"])
    return f"{rng.choice(['', '', '-'])}{whole}{fraction}M"


def money(rng, depth=3):
    def operand(rng):
        return money(rng, depth - 1) if depth and rng.random() < 0.6 else _decimal_literal(rng)

    return _filled(
        rng,
        rng.choice(DECIMAL_READERS if depth == 3 else DECIMAL_STEPS),
        D=operand,
        K=lambda rng: rng.randrange(-2, 6),
        P=lambda rng: rng.randrange(1, 6),
        M=lambda rng: rng.choice(MODES[:-1]),
        R=lambda rng: f"java.math.RoundingMode/{rng.choice(MODES)}",
    )


TEXT_CALLS = """\
(.charAt T K)|(.codePointAt T K)|(.compareTo T T)|(.compareToIgnoreCase T T)|(.concat T T)|(.hashCode T)
(.isBlank T)|(.isEmpty T)|(.matches T X)|(.repeat T K)|(.replaceAll T X "<$0>")|(.replaceFirst T X "")
(vec (.split T X))|(vec (.split T X -1))|(.strip T)|(.stripLeading T)|(.stripTrailing T)|(vec (.toCharArray T))
(vec (.getBytes T "UTF-8"))|(String. (.getBytes T "ISO-8859-1") "ISO-8859-1")|(java.net.URLEncoder/encode T "UTF-8")
(java.net.URLDecoder/decode T "UTF-8")|(.encodeToString (java.util.Base64/getEncoder) (.getBytes T "UTF-8"))
(.encodeToString (.withoutPadding (java.util.Base64/getUrlEncoder)) (.getBytes T "UTF-8"))
(vec (.decode (java.util.Base64/getDecoder) T))|(str (.reverse (.append (StringBuilder. T) I)))
(str (.insert (StringBuilder. T) K T))|(str (.delete (StringBuilder. T) K K))|(str (.deleteCharAt (StringBuilder. T) K))
(Integer/toBinaryString I)|(Integer/toHexString I)|(Long/toHexString I)|(Long/toString I 36)|(Integer/bitCount I)
(Long/compare I I)|(Long/signum I)|(.intValue (* I 100000))|(Math/toIntExact (* I I))|(with-out-str (print T I) (prn T))
(.format (java.text.DecimalFormat. F) (* I 0.005))|(.format (java.text.DecimalFormat. F) (* K -1.125M))
(.format (java.text.DecimalFormat. F) I)|(seq (subseq (sorted-set 0 1 3 K) < K))
(seq (rsubseq (sorted-map-by > 1 2 K 3) >= K))|(seq (subseq (sorted-set 0 1 2 3) > K <= 2))|(vec (iteration #(when (< % 3) (inc %)) :initk K :vf -))"""
_PATTERNS = ["$#,##0.00", "#.##", "0.0%", "#,###", "#.00", "000", "#", "#,##0.0# kg"]
_PIECES = ["a", "B", "ab", " ", ",", "é", "~", "*", "+", "%41", "?>", "aGk", "=", "0"]


def java_text(rng):
    return _filled(
        rng,
        rng.choice(re.split(r"[|\n]", TEXT_CALLS)),
        T=lambda rng: f'"{"".join(rng.choices(_PIECES, k=rng.randrange(5)))}"',
        X=lambda rng: rng.choice(['","', '"a.*"', '"[a-z]+"', '" +"']),
        K=lambda rng: rng.randrange(4),
        F=lambda rng: f'"{rng.choice(_PATTERNS)}"',
        I=lambda rng: rng.choice([0, 1, -1, 255, -2147483648, rng.randrange(10**6)]),
    )
