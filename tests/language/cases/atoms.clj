; An atom that holds itself.
(let [a (atom nil)] (reset! a {:me a}) [@a (= a (:me @a)) (= a (atom @a)) (count #{a @a})]) ; => [{:me #<an atom>} true false 2]
(let [a (atom nil)] (reset! a [a]) (json/generate-string @a)) ; !! type_error: Use @a
(let [a (atom 1)] [(compare-and-set! a 2 3) (compare-and-set! a 1 4) @a]) ; => [false true 4]
(let [a (atom 1)] (try (swap! a / 0) (catch Exception _ @a))) ; => 1
(let [n (atom 0) d (delay (swap! n inc) nil)] [(realized? d) @d @d (realized? d) @n]) ; => [false nil nil true 1]
(def d (delay @d)) @d ; !! depth_exceeded: nested too deeply
(swap! {} inc) ; !! type_error: expects an atom
@1 ; !! type_error: deref expects an atom
(conj! [] 1) ; !! type_error: expects a transient
(let [t (transient {})] (doseq [k [:a :b :a]] (assoc! t k (inc (get t k 0)))) [(:a t) (t :b) (count t) (contains? t :c)]) ; => [2 1 2 false]
(let [v [1 2] t (transient v)] (conj! t 3) [v (nth t 2)]) ; => [[1 2] 3]
; Quadratic work would not end in time.
(let [a (atom [])] (dotimes [i 200000] (swap! a conj i)) (count @a)) ; => 200000
(let [a (atom {})] (dotimes [i 100000] (when-not (contains? @a i) (swap! a update i (fnil inc 0)))) (count @a)) ; => 100000
