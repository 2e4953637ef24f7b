; One case a line: a program, then `; =>` and its printed value, or `; !!` with a reason and words of the message.
[1 -2 +3 0xff 1N 1.5 1e3 2. 1/4 1.5M] ; => [1 -2 3 255 1 1.5 1000.0 2.0 0.25 1.5M]
[1e7 1e-4 1e-12 123456.789 -0.0] ; => [1.0E7 1.0E-4 1.0E-12 123456.789 -0.0]
[\a \space \u0041 \( "\u00e5\ud83d\ude00" "C:\dir"] ; => ["a" " " "A" "(" "å😀" "C:\\dir"]
[1 #_ #_ 2 3 4 #_ (5 #_ 6) ' #_ a b] ; => [1 4 b]
(let [år 1 x' 2 a.b 3 $ 4] [år x' a.b $]) ; => [1 2 3 4]
{:a/b 1, :c.d 2, :404 3} ; => {:404 3 :a/b 1 :c.d 2}
(#([% %2]) 1 2) ; => [1 2]
(map #(map #(inc %) %) [[1] [2]]) ; => [[2] [3]]
(do (defn a [] (b)) (defn b [] 1) (a)) ; => 1
(defn total [] (sum 1 2)) (defn sum [a b] (+ a b)) (total) ; => 3
(def count (count [1 2])) count ; => 2
((fn again [n] (if (pos? n) (again (dec n)) :done)) 3) ; => :done
(letfn [(e? [n] (or (zero? n) (o? (dec n)))) (o? [n] (and (pos? n) (e? (dec n))))] (e? 1001)) ; => false
((fn [x] {:post [(pos? %)]} (dec x)) 1) ; !! runtime_error: (pos? %) is not true
(let [[a & {:keys [b] :or {b 9}}] [1]] [a b]) ; => [1 9]
(require '[clojure.string :refer [triml]] '[clojure.set :as s]) [(triml " a") (s/join [] [])] ; => ["a" #{}]
(inc 1)) ; !! parse_error: 1:8: parse_error: This ) closes nothing
(let [x 1) x) ; !! parse_error: Expected ] to close the [ at 1:6
(map inc [1 2 ; !! parse_error: ends without ])
12px ; !! parse_error: 12px is not a number
(inc @) ; !! parse_error: A form is missing
```clojure ; !! parse_error: Markdown fence
"\ud83d" ; !! parse_error: surrogate
{:a 1 :b} ; !! parse_error: a key alone
{:a 1 :a 2} ; !! duplicate_key: :a is written twice
(loop [i 0] (inc (recur i))) ; !! invalid_form: last step
(for [x [1] :wen true] x) ; !! invalid_form: Did you mean :when?
(map and [1]) ; !! invalid_form: special form, not a value
(if) ; !! invalid_arity: Write (if test then else?)
; A function written in place in map, filter, remove or reduce runs as part of a loop, and must not show it.
[(filter (fn [n] (if (> n 2) (recur (- n 2)) (= n 1))) [4 5]) (last (remove #(if (> % 2) (recur (- % 2)) (= % 2)) (range 400)))] ; => [[5] 399]
(take 2 (map #(%) (map (fn [i] (fn [] i)) (range 400)))) ; => [0 1]
(let [start [] a (reduce (fn [v i] (if (= i 350) (reduced v) (conj v i))) start (range 400))] [start (count a)]) ; => [[] 350]
(let [fn (constantly inc)] (map (fn [1]) [1])) ; => [2]
(let [x 5] [(map (fn [x] x) [x 1]) x (reduce (fn [_ x] x) x [])]) ; => [[5 1] 5 5]
(let [m {"n" 0}] [(reduce (fn [m _] (update m :n + 2)) m (range 400)) m]) ; => [{"n" 800} {"n" 0}]
(map (fn [a b] a) [1]) ; !! arity_mismatch: got 1 argument
(filter #(odd? %) 5) ; !! type_error: filter expects a collection
(frequencies ["a" 1 true [2] "a"]) ; => {1 1 true 1 [2] 1 "a" 2}
