; A string finds itself, or the keyword of that name.
[(get {"jo_ann" 1} "jo-ann") ({"jo_ann" 1} "jo-ann") (contains? {"jo_ann" 1} "jo-ann") (find {:jo_ann 1} "jo-ann")] ; => [nil nil false nil]
(let [k "jo-ann"] [(get {"jo_ann" 1} k) (get-in {"jo_ann" 1} [k]) (select-keys {"jo_ann" 1} [k]) (get {:jo-ann 2} k)]) ; => [nil nil {} 2]
(let [{:strs [a-b] :keys [c-d]} {"a_b" 1 "c_d" 2}] [a-b c-d]) ; => [nil 2]
(reduce (fn [m k] (update m k (fnil inc 0))) {} ["AB_1" "AB-1" "AB-1"]) ; => {"AB-1" 2 "AB_1" 1}
(reduce (fn [m k] (update m k (fnil inc 0))) {} (take 2000 (cycle ["AB_1" "AB-1"]))) ; => {"AB-1" 1000 "AB_1" 1000}
[(assoc {"a_b" 1} "a-b" 2) (merge {"a_b" 1} {"a-b" 2}) (into {"a_b" 1} [["a-b" 2]])] ; => [{"a-b" 2 "a_b" 1} {"a-b" 2 "a_b" 1} {"a-b" 2 "a_b" 1}]
[(dissoc {"a_b" 1} "a-b") (merge-with + {"a_b" 1} {"a-b" 2}) (assoc-in {"a_b" 1} ["a-b"] 2)] ; => [{"a_b" 1} {"a-b" 2 "a_b" 1} {"a-b" 2 "a_b" 1}]
; A keyword reads any spelling, and writes over strings alone.
[(:a-b {:a_b 1}) (:a-b {"a_b" 1}) (let [k :a-b] (get {:a_b 1} k))] ; => [1 1 1]
[(assoc {:a_b 1} :a-b 2) (dissoc {:a_b 1} :a-b) (merge-with + {:a_b 1} {:a-b 2})] ; => [{:a-b 2 :a_b 1} {:a_b 1} {:a-b 2 :a_b 1}]
[(assoc {"a_b" 1} :a-b 2) (dissoc {"a_b" 1} :a-b) (update {"a_b" 1} :a-b inc)] ; => [{"a_b" 2} {} {"a_b" 2}]
[(set/rename-keys {:a_b 1} {:a-b :c}) (set/rename-keys {"a_b" 1} {:a-b :c})] ; => [{:a_b 1} {:c 1}]
; A whole number of any kind is the same position.
(let [v [:a :b :c] i (/ 4 2)] [(get v i) (nth v i) (v i) (get-in [v] [0.0 i]) (get "abc" i) (get v 2M) (get v 1.5)]) ; => [:c :c :c :c "c" :c nil]
(let [v [1 2]] [(assoc v 1.0 9) (assoc v 2.0 9) (update v 0.0 inc) (assoc-in [v] [0.0 1.0] 9) (contains? "ab" 1.0)]) ; => [[1 9] [1 2 9] [2 2] [[1 9]] true]
(let [{x 1.0} [:a :b] {y 2} {2.0 :c}] [x y]) ; => [:b :c]
[(get [1] ##NaN) (get [1] ##Inf) (get [1 2] true) (bit-and (/ 6 2) 1)] ; => [nil nil nil 1]
(assoc [1 2] 0.5 9) ; !! runtime_error: a position from 0 to 2
; Equal numbers are one key, which stays as it was first written.
[(get {2 :a} 2.0) (get {2.0 :a} 2) (#{2} 2.0) (contains? #{2.0} 2) (get {0.1 :a} 0.10M) (get {0 :a} -0.0)] ; => [:a :a 2.0 true :a :a]
[(distinct [2.0 2 2M 2.5]) (frequencies [2 2.0 2.00M]) (group-by #(/ % 1) [2 2.0]) (set [1.50M 1.5])] ; => [[2.0 2.5] {2 3} {2.0 [2 2.0]} #{1.50M}]
[(get {[1 [2]] :a} [1.0 [2M]]) (contains? #{{:n 2}} {:n 2.0}) (= {1 :a} {1.0 :a}) (= #{1M} #{1})] ; => [:a true true true]
[(assoc {2 :a} 2.0 :b) (dissoc {2 :a} 2.0) (disj #{2.0} 2) (merge {2M :a} {2 :b}) (merge {2 :a} {2M :b})] ; => [{2 :b} {} #{} {2M :b} {2 :b}]
[(first #{{:price 2.0}}) (keys {1e20 :a}) (get {1e20 :a} 100000000000000000000) (get {1 :a} true)] ; => [{:price 2.0} [1.0E20] :a nil]
(let [m (zipmap (range 100) (range 100))] (reduce + (for [i (range 1000)] (get m (/ (* 2 (mod i 100)) 2))))) ; => 49500
(let [m (zipmap (map double (range 100)) (range 100))] (reduce + (for [i (range 1000)] (get m (mod i 100))))) ; => 49500
(count (reduce (fn [m i] (update m (if (odd? i) (quot i 2) (/ i 2)) (fnil inc 0))) {} (range 2000))) ; => 1000
(let [f (memoize str)] [(f 2) (f 2.0)]) ; => ["2" "2.0"]
(json/generate-string {(/ 4 2) 1}) ; => "{\"2\":1}"
{1 :a 1.0 :b} ; !! duplicate_key: written twice
; Functions are in the order of their names, and then in that of their arrival.
(vals {inc 1 dec 2 (fn [] 0) 3}) ; => [2 3 1]
(= (range 50) (vals (into {} (map (fn [i] [(fn [] i) i]) (range 50))))) ; => true
(= (range 50) (map #(%) (first #{(set (map (fn [i] (fn [] i)) (range 50)))}))) ; => true
; Sets and vectors
[(into [1]) (into)] ; => [[1] []]
[(set/difference #{1 2} [1]) (set/union #{1} [2 2]) (set/intersection [1 2] #{2}) (set/difference nil [1])] ; => [#{2} #{1 2} #{2} nil]
(set/difference #{1} "a") ; !! type_error: expects a set
; Data that was not given
[(or data/days 7) (or data/a data/b 7) (and data/a 1) (nil? data/a) (some? data/a) (not data/a) (some-> data/a inc)] ; => [7 7 nil true false true nil]
[(if data/a 1 2) (if-not data/a 1 2) (when data/a 1) (when-not data/a 1) (cond data/a 1 :else 2) (cond-> 1 data/a inc)] ; => [2 1 nil 1 2 1]
[(if-let [a data/a] a 2) (when-some [a data/a] a) (if (or data/a data/b) 1 2) (for [x [1] :when data/a] x) (-> data/a (or 3))] ; => [2 nil 2 [] 3]
(reduce + (map (fn [_] (or data/a 1)) (range 1000))) ; => 1000
(sum-by :amount data/row) ; !! runtime_error: data/row was not given. Did you mean data/rows?
(or nil data/days) ; !! runtime_error: write (or data/days default)
(if (empty? data/row) 1 2) ; !! runtime_error: data/row was not given
(when-first [x data/row] x) ; !! runtime_error: data/row was not given
(or (:days data/options) 7) ; !! runtime_error: data/options was not given
