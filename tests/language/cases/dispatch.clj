; Multimethods.
(defmulti f "doc" (fn [a b] [a b])) (defmethod f [:a 1] [a b] :x) (defmethod f :default [a b] :d) [(f :a 1) (f :a 2)] ; => [:x :d]
(defmulti f identity :default :z) (defmethod f :a [_] 1) (defmethod f nil [_] 2) (defmethod f :z [_] 3) (map f ["a" :a nil]) ; => [3 1 2]
(defmulti f identity) (defmethod f "a_b" [_] 1) (defmethod f :a-b [_] 2) [(f "a_b") (f :a-b)] ; => [1 2]
(defmulti f zero?) (defmethod f true [n] 0) (defmethod f false [n] (inc (f (dec n)))) (f 500) ; => 500
(defmulti f (fn [x & _] x)) (defmethod f 1 ([x] :one) ([x y] y)) [(f 1) (f 1 2)] ; => [:one 2]
(defmulti f :k) (f {:k 1}) ; !! runtime_error: has no method for 1
(defmulti f :k) (try (f {:k 1}) (catch IllegalArgumentException _ :none)) ; => :none
(defmulti f #(f %)) (try (f 1) (catch Throwable _ :caught)) ; !! depth_exceeded
(defn f [x] x) (defmethod f 1 [x] x) ; !! type_error: what defmulti made
(defmulti f :k :hierarchy 1) ; !! invalid_form: no option but :default
; Classes.
(map #(cond (instance? String %) :s (instance? java.lang.Number %) :n (instance? java.util.Map %) :m) ["a" 1.5M {} nil]) ; => [:s :n :m nil]
(let [d (LocalDate/of 2024 1 1)] [(instance? java.time.LocalDate d) (instance? Instant d)]) ; => [true false]
(instance? Integer 1) ; !! invalid_form: Use integer?
(try (Long/parseLong "x") (catch Exception e [(.getName (class e)) (.getSimpleName (class e))])) ; => ["java.lang.NumberFormatException" "NumberFormatException"]
(try (class 1) (catch Exception _ :caught)) ; !! type_error: use string?
