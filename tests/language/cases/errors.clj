(ref 0) ; !! unbound_var: in an atom
(defmacro m [] 1) ; !! unbound_var: write a function with defn
(slurp "a") ; !! unbound_var: through tools
(fitler odd? [1]) ; !! unbound_var: Did you mean filter?
(let [total 1] totl) ; !! unbound_var: Did you mean total?
(parse-string "1") ; !! unbound_var: Did you mean json/parse-string?
(str/uper-case "a") ; !! invalid_form: Did you mean str/upper-case?
(jsn/parse-string "1") ; !! invalid_form: Did you mean json?
(tool/ecko {}) ; !! unknown_tool: Did you mean tool/echo?
(tool/echo "text") ; !! type_error: takes one map of named arguments, but got "text"
(inc (first data/rws)) ; !! runtime_error: data/rws was not given. Did you mean data/rows?
(later) (defn later [] 1) ; !! unbound_var: before its definition
(count 42) ; !! type_error: count expects a collection, but got 42
(map inc [1 "2"]) ; !! type_error: inc expects a number, but got "2"
(+ 1 (range 100000)) ; !! type_error: 41 42
(for [x 5] x) ; !! type_error: for expects a collection
(reduce +) ; !! arity_error: Write (reduce f coll) or (reduce f init coll)
(defn f [a {:keys [b]}] a) (f 1) ; !! arity_mismatch: f got 1 argument, but takes (f a {:keys [b]})
(1 2 3) ; !! not_callable: Write data in [ ]
(count (map inc)) ; !! type_error: map without its collection
(last (filter odd? (range))) ; !! runtime_error: Bound it first
(iterate inc 0) ; !! runtime_error: Bound it first
(sort [1 "a"]) ; !! type_error: sort cannot put
(re-find #"(" "") ; !! invalid_regex: is not valid
(json/generate-string {:a :b}) ; !! type_error: Use (name k)
(json/generate-string {:a 1 "a" 2}) ; !! type_error: the same name
(pmap #(/ 1 %) [1 0]) ; !! pmap_error: item 2 of pmap
(pmap (fn [row] (pmap #(do (tool/echo {}) (/ 1 %)) row)) [[1 1] [1 0]]) ; !! pmap_error: divide by zero
(pmap #(return %) [1]) ; !! pmap_error: return cannot be used inside pmap
(reduce * (range 1 2000)) ; !! memory_exceeded: over 4,000 digits
(fail {:kind "x"}) ; !! explicit_failure: {:kind "x"}
1 (iterate inc 0) ; !! runtime_error: <program>:1:3
((reduce (fn [f _] (comp inc f)) identity (range 5000)) 0) ; !! depth_exceeded: <program>:1:1
(let [[_ b] [1 2]] _) ; !! unbound_var: Give it a name
(re-pattern "[acegikmoqsuwy]{9000}") ; !! invalid_regex: too large
(sort-by (fn [&] 1) [1]) ; !! invalid_form: & takes exactly one pattern
