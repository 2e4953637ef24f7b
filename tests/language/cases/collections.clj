; Keys are found under their other spellings, by writes as by reads.
(dissoc {"api_token" 1 "id" 2} :api-token) ; => {"id" 2}
(-> {"n" 1} (assoc :n 2) (update :n inc) (merge {:n 9}) (conj [:n 5])) ; => {"n" 5}
(update-in {"a" {"b_c" 1}} [:a :b-c] inc) ; => {"a" {"b_c" 2}}
(:a-b {:a_b 1}) ; => 1
(into {} [["a_b" 1] ["a-b" 2] [:a_b 3]]) ; => {:a_b 3 "a-b" 2 "a_b" 1}
(sort-by "n" :desc [{:n 1} {"n" 2}]) ; => [{"n" 2} {:n 1}]
[(max-by "n" [{:n 1} {:n 2}]) (group-by "n" [{:n 1}]) (sort :asc [2 1])] ; => [{:n 2} {1 [{:n 1}]} [1 2]]
; Keys that Python would confuse.
(frequencies [1 1.0 true [1] [true] 2305843009213693952]) ; => {1 2 2305843009213693952 1 true 1 [1] 1 [true] 1}
(get {{:a #{[1]}} :found} {:a #{[1]}}) ; => :found
(keys {"s" 0 [1] 0 :k 0 2 0 nil 0 1.5 0}) ; => [1.5 2 :k nil [1] "s"]
(sort-by first :desc [[1 :a] [2 :b] [1 :c]]) ; => [[2 :b] [1 :a] [1 :c]]
(-> (sorted-map-by >) (into {1 :a 3 :c}) (assoc 2 :b) (dissoc 1) keys) ; => [3 2]
; Idioms that copying would make quadratic, at a size where that would pass the time limit.
(count (reduce (fn [v i] (assoc v i 0)) (vec (range 100000)) (range 100000))) ; => 100000
(count (reduce (fn [v i] (cons i v)) nil (range 100000))) ; => 100000
(count (reduce (fn [v i] (concat v [i])) [] (range 100000))) ; => 100000
(count (reduce (fn [v i] (into (pop v) [i i])) [0] (range 100000))) ; => 100001
(count (reduce (fn [v i] (concat [i i] (rest v))) [0] (range 100000))) ; => 100001
(count (reduce (fn [v i] (-> v (update i inc) (assoc 0 i))) (vec (range 200000)) (range 100000))) ; => 200000
(count (reduce (fn [v i] (-> v pop (conj i) (conj i))) (vec (range 200000)) (range 100000))) ; => 300000
(count (reduce dissoc (zipmap (range 100000) (range)) (range 99999))) ; => 1
(count (reduce (fn [m i] (merge m {i i})) {} (range 60000))) ; => 60000
(count (:k (reduce (fn [m i] (update-in m [:k i] (fnil inc 0))) {} (range 60000)))) ; => 60000
(count (reduce (fn [s i] (set/union s #{i})) #{} (range 40000))) ; => 40000
(loop [q (vec (range 50000)) n 0] (if (< n 100000) (recur (conj (rest q) n) (inc n)) (first q))) ; => 50000
(let [s (apply str (repeat 200000 "é"))] (count (filter #(= "é" (nth s %)) (range 200000)))) ; => 200000
; Text.
(count (re-seq #"\w+" (str/join " " (range 20000)))) ; => 20000
[(re-find #"\d" "٣") (re-find #"\Qa.b\E" "axb a.b") (re-find #"a$" "a\r\n") (re-find #"[a||b]" "|")] ; => [nil "a.b" "a" "|"]
(str/split "a,b,,c,," #"," -1) ; => ["a" "b" "" "c" "" ""]
(format "%.2f %.1f %(d %10.3e" 1.005 0.25 -3 12345.678) ; => "1.01 0.3 (3)  1.235e+04"
(json/parse-string "[123456789012345678901234567890, \"\\ud83d\"]") ; => nil
(json/parse-string "123456789012345678901234567890") ; => 123456789012345678901234567890
(:paths (describe {"a" {"b" 1}} {:paths true :depth 2})) ; => {"a" {:distinct_count 1 :examples ["{\"b\" 1}"] :non_empty 1 :types {"map" 1}} "a.b" {:distinct_count 1 :examples [1] :range {:max 1 :min 1} :types {"integer" 1}}}
; The entries that are left of a map still have keys and values.
[(keys (filter (comp odd? val) {:a 1 :b 2})) (vals (sort-by val > {:a 1 :b 2})) (keys (remove val {:a 1}))] ; => [[:a] [2 1] nil]
; A path that is written out reads as one that is not.
(let [m {"a_b" [{:c nil}] 1 2} path [:a-b 0 :c]] [(get-in m [:a-b 0 :c] 9) (get-in m path 9) (get-in m [:a-b 1 :c] 9) (get-in m [1 :x]) (get-in nil [:a])]) ; => [nil nil 9 nil nil]
(map :a-b [{:a-b 1 "a-b" 2} {"a-b" 2 :a_b 3} {:a_b 3 "a_b" 4} {"a_b" 4} {} nil]) ; => [1 2 3 4 nil nil]
[(select-keys {"a" 1 :b 2 "b" 3 "c_d" 4} [:a :b :c-d :e]) (zipmap ["a" "b"] [1])] ; => [{:a 1 :b 2 :c-d 4} {"a" 1}]
[(reduce + []) (reduce + [1 2]) (reduce + 0 [0.1 0.2 0.3]) (sum [1e100 1.0 -1e100])] ; => [0 3 0.6000000000000001 0.0]
(reduce + [1 true]) ; !! type_error
(let [k :b] [{:a 1 k 2 "c" 3} {:a (inc 1) 1 2 1.5 3}]) ; => [{:a 1 :b 2 "c" 3} {1 2 1.5 3 :a 2}]
{:a (inc 1) :b 2 :a 3} ; !! duplicate_key
; A filter keeps the item that it was given, whatever recur does with the parameter.
[(filter #(if (> % 1) (recur (- % 2)) (zero? %)) (range 5)) (last (filter #(if (> % 1) (recur (- % 2)) (zero? %)) (range 400)))] ; => [[0 2 4] 398]
