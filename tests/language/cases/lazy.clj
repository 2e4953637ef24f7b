; Endless sequences go through the usual functions.
(take 3 (map inc (filter odd? (range)))) ; => [2 4 6]
(->> (iterate #(* 2 %) 1) (remove #(< % 10)) (map #(- %)) (drop 1) (take 2)) ; => [-32 -64]
(first (drop-while #(< % 100) (reductions + (range)))) ; => 105
(take 2 (partition 2 1 (cycle [:a :b :c]))) ; => [[:a :b] [:b :c]]
(take 4 (for [x (range) :when (odd? x) y [:a :b]] [x y])) ; => [[1 :a] [1 :b] [3 :a] [3 :b]]
(for [x (range) :while (< x 3)] x) ; => [0 1 2]
(for [x [1 2] y (range) :while (< y x)] [x y]) ; => [[1 0] [2 0] [2 1]]
(take 4 (concat [:a] (range) [:b])) ; => [:a 0 1 2]
(take 4 (mapcat #(repeat 2 %) (range))) ; => [0 0 1 1]
(take 3 (mapcat repeat [:a :b])) ; => [:a :a :a]
(take 4 (interleave (range) (repeat :x))) ; => [0 :x 1 :x]
(take 3 (keep-indexed #(when (odd? %1) %2) (iterate dec 0))) ; => [-1 -3 -5]
(let [[a b & more] (range)] [a b (first more)]) ; => [0 1 2]
[(some #(when (> % 9) %) (range)) (every? #(< % 9) (range)) (empty? (range))] ; => [10 false false]
(reduce (fn [sum x] (if (> x 3) (reduced sum) (+ sum x))) 0 (range)) ; => 6
(doseq [x (range)] (when (= x 3) (return x))) ; => 3
(into [] (comp (filter odd?) (take 2)) (range)) ; => [1 3]
(let [[small big] (split-with #(< % 2) (range))] [small (first big)]) ; => [[0 1] 2]
[(zipmap [:a :b] (range 5 ##Inf 5)) (map + (range) [10 20] (lazy-seq [1]))] ; => [{:a 5 :b 10} [11]]
(let [k 10 xs (map (fn [x] (* k x)) (range)) k 0] (take 2 xs)) ; => [0 10]
(loop [i 0 made []] (if (< i 2) (recur (inc i) (conj made (map #(+ i %) (range)))) (map first made))) ; => [0 1]
; lazy-seq, and sequences that refer to themselves
(def fibs (cons 0 (cons 1 (lazy-seq (map + fibs (rest fibs)))))) (nth fibs 90) ; => 2880067194370816120
(defn sieve [s] (lazy-seq (cons (first s) (sieve (remove #(zero? (mod % (first s))) (rest s)))))) (nth (sieve (iterate inc 2)) 400) ; => 2749
(defn down [n] (lazy-seq (when (pos? n) (cons n (down (dec n)))))) [(down 2) {:a (down 1)} (count (down 50000))] ; => [[2 1] {:a [1]} 50000]
(defn skip [n] (lazy-seq (if (pos? n) (skip (dec n)) [:end]))) (first (skip 50000)) ; => :end
(first (reduce (fn [s _] (map inc s)) (range) (range 3000))) ; => 3000
(nth (iterate inc 0) 50000) ; => 50000
[(= (lazy-seq [1]) [1]) (= [[1]] [(lazy-seq [1])]) (= (range) [0]) (= (lazy-seq) nil)] ; => [true true false false]
[(get {[1] :found} (lazy-seq [1])) (str (lazy-seq [1 2])) (flatten [(lazy-seq [[1]])])] ; => [:found "[1 2]" [1]]
[(seq (lazy-seq)) (next (lazy-seq [1])) (rest (lazy-seq [1])) (sort (lazy-seq [2 1]))] ; => [nil nil [] [1 2]]
(tool/echo {:ids (lazy-cat [1] [2])}) ; => {"ids" [1 2]}
[(seq? (range)) (vector? (range)) (type (range))] ; => [true false :lazy-seq]
(count (map inc (range))) ; !! runtime_error: has no end
(mapv #(inc %) (range)) ; !! runtime_error: has no end
(reduce + (range)) ; !! runtime_error: has no end
(vec (lazy-cat [1] (range))) ; !! runtime_error: has no end
(for [x [1] y (range)] y) ; !! runtime_error: has no end
(first (lazy-seq 5)) ; !! type_error: lazy-seq expects a collection
(def x (lazy-seq (rest x))) (first x) ; !! depth_exceeded: 
; queues
(let [q (into clojure.lang.PersistentQueue/EMPTY [1 2 3])] [(peek q) (pop q) (conj (pop q) 4) (count q) q]) ; => [1 [2 3] [2 3 4] 3 [1 2 3]]
(let [q PersistentQueue/EMPTY] [(peek q) (pop q) (seq q) (empty? q) (= q []) (peek (conj (empty q) 1 2))]) ; => [nil [] nil true true 1]
(loop [q (conj PersistentQueue/EMPTY 1) n 0] (if (< n 5000) (recur (conj (pop q) n n) (inc n)) [(peek q) (count q)])) ; => [2499 5001]
; leaving the program
(json/generate-string {:a (lazy-cat [1] [2]) :q (conj PersistentQueue/EMPTY 1)}) ; => "{\"a\":[1,2],\"q\":[1]}"
(fail {:a (lazy-seq [1 2])}) ; !! explicit_failure: {:a [1 2]}
[(take 3 (flatten (repeat [1 [2]]))) (first (drop-last (range)))] ; => [[1 2 1] 0]
(first (mapcat inc (range))) ; !! type_error: joins collections
(let [xs (map #(/ 6 %) (iterate dec 1))] [(try (second xs) (catch Exception _ :caught)) (first xs)]) ; => [:caught 6.0]
(take 3 (take-while pos? (iterate inc 1))) ; => [1 2 3]
(let [n (atom 0)] (first (take-while #(< % 5) (repeatedly #(swap! n inc)))) @n) ; => 1
(let [seen (atom [])] (doseq [x (take-while some? (repeatedly #(when (< (count @seen) 2) 1)))] (swap! seen conj x)) @seen) ; => [1 1]
(for [n [1 2] x (take-while #(< % n) (range))] [n x]) ; => [[1 0] [2 0] [2 1]]
(take 5 (apply concat [0] (repeat [1 2]))) ; => [0 1 2 1 2]
(let [small (take-while #(< % 3) (range))] [(get small 1) (get small 3 :none) (get-in small [2])]) ; => [1 :none 2]
