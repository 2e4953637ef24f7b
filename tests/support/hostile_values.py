"""Calls of every builtin with huge, deep and shared arguments."""

import itertools
import random

import ptclisp
from ptclisp.library.classes import all_members
from ptclisp.library.declare import BUILTINS

DEFINITIONS = """
(def long-vector (vec (range SIZE)))
(def long-text (apply str (repeat SIZE "aaaaaaaaaa")))
(def wide-text (apply str (repeat SIZE "é👍🏽,")))
(def big-map (zipmap (map str long-vector) long-vector))
(def big-set (set long-vector))
(def deep (reduce (fn [v _] [v]) [] (range 20000)))
(def deep-map (reduce (fn [m _] {:a m}) {} (range 20000)))
(def shared (reduce (fn [v _] [v v]) [1] (range 60)))
(def shared-twin (reduce (fn [v _] [v v]) [1] (range 60)))
(def shared-map (reduce (fn [m _] {:a m :b m}) {} (range 60)))
(def many-vectors (repeat SIZE long-vector))
(def many-texts (repeat SIZE long-text))
(def many-maps (repeat SIZE big-map))
(def many-sets (repeat SIZE big-set))
(def huge-integer (reduce * (range 1 1400)))
(def doubled (reduce (fn [f _] (comp f f)) identity (range 60)))
(defn count-on [n] (lazy-seq (cons n (count-on (inc n)))))
(def big-queue (into PersistentQueue/EMPTY long-vector))
(def big-sorted (conj (into (sorted-set-by >) long-vector) -1))
(defn spin [& _] (loop [] (recur)))
(defn hog [& _] (vec long-text))
(defn dive [& xs] [(apply dive xs)])
"""
VALUES = """long-vector long-text wide-text big-map big-set deep deep-map shared shared-twin shared-map many-vectors
many-texts many-maps many-sets huge-integer 1000000000000 1e300 2 (range) #"(a+)+b" #"(?=(.*))" #"a" doubled spin hog dive
identity vector str concat big-queue big-sorted""".split()
# Written out, so that what a call computes of them does not stay in the session.
VALUES += ["(count-on 0)", "(lazy-seq (spin))", "(repeat long-text)"]
VALUES += ['(re-matcher #"(?=(.*))" long-text)', '(re-matcher #"(a+)+b" long-text)', "Normalizer$Form/NFKD"]


def session(size, limits):
    made = ptclisp.Session(limits=ptclisp.Limits(timeout_ms=120_000, memory_bytes=4 << 30))
    made.run(DEFINITIONS.replace("SIZE", str(size)))
    made.limits = limits
    return made


def calls(per_arity):
    """For each builtin and each number of arguments that it takes, up to `per_arity` calls and one `apply`."""
    rng = random.Random(0)
    for name, builtin in (BUILTINS | all_members()).items():
        if name != builtin.name:
            continue
        for count in range(1, 5):
            if any(arity.takes(count) for arity in builtin.arities):
                every = list(itertools.product(VALUES, repeat=count)) if count < 3 else None
                for _ in range(min(per_arity, len(every or range(per_arity)))):
                    chosen = every.pop(rng.randrange(len(every))) if every else rng.choices(VALUES, k=count)
                    yield name, f"({name} {' '.join(chosen)})"
        if any(arity.rest for arity in builtin.arities):
            for many in ("many-vectors", "many-texts", "many-maps", "many-sets"):
                yield name, f"(apply {name} {many})"
