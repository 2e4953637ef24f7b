; CSV
(require '[clojure.data.csv :as csv]) (csv/read-csv "a,b\r\n\r\n1,\"x\n\"\"y\"\"\"\r\n") ; => [["a" "b"] ["1" "x\n\"y\""]]
(clojure.data.csv/read-csv (java.io.StringReader. "\ufeffé\t'a\tb'") :separator \tab :quote \') ; => [["é" "a\tb"]]
[(csv/read-csv "") (csv/read-maps "") (csv/read-maps "a,b\n1")] ; => [[] [] [{"a" "1"}]]
(csv/read-csv "a\n\"open\nb") ; !! runtime_error: starts on line 2
(csv/read-csv "a" :separator ";;") ; !! type_error: one character after :separator
(csv/read-maps "a\n1,2") ; !! runtime_error: 2 cells in row 2
(csv/read-maps "a,a\n1,2") ; !! runtime_error: a name of its own
(with-out-str (csv/write-csv *out* [[1 nil 2.50M] ["a\rb" "\""]] :newline :cr+lf)) ; => "1,,2.50\r\n\"a\rb\",\"\"\"\"\r\n"
(let [w (java.io.StringWriter.)] (csv/write-csv w [[:a "b;c"]] :separator \;) (str w)) ; => ":a;\"b;c\"\n"
(csv/write-csv [{:a 1}]) ; !! type_error: each row to be a vector
; statistics
[(median [3 1 2]) (median []) (median [1.10M 1.20M]) (median [0.1 0.2])] ; => [2 nil 1.150M 0.15]
[(percentile 70 (range 11)) (percentile [5] 99) (percentile [1 2] 0) (percentile [1 2] 100)] ; => [7 5 1 2]
(percentile [1 2] 0.95) ; !! type_error: a percentage such as 95
(percentile [1 2] 101) ; !! type_error: from 0 to 100
(median ["1"]) ; !! arithmetic_error: numbers
[(stddev [1]) (stddev-pop [1]) (stddev [1e9 (+ 1e9 2) (+ 1e9 4)]) (variance [1M 3M])] ; => [nil 0.0 2.0 2.0]
(defn median [xs] :mine) (median [1]) ; => :mine
; printing into text
(with-out-str (print "a") (printf "%d%n" 1) (prn "b" (with-out-str (print 2))) (newline)) ; => "a1\n\"b\" \"2\"\n\n"
(with-out-str (pmap #(do (tool/echo {}) (print %)) (range 9))) ; => "012345678"
; keywords of the current namespace
[::id (name ::id) ::order/id (let [{::keys [id]} {::id 1}] id)] ; => [:user/id "id" :order/id 1]
; chance
(every? #{0 1 2} (repeatedly 200 #(rand-int 3))) ; => true
(count (set (repeatedly 600 #(shuffle [1 2 3])))) ; => 6
(some? (re-matches #"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}" (str (java.util.UUID/randomUUID)))) ; => true
(rand-nth []) ; !! type_error: at least one item
; money and text
(.setScale 1.005M 2) ; !! arithmetic_error: would have to round
(.divide 1M 3M) ; !! arithmetic_error: (.divide x y 2 RoundingMode/HALF_UP)
(.divide 1M 0M 2 RoundingMode/UP) ; !! arithmetic_error: zero
(.setScale 1M 100000 RoundingMode/UP) ; !! memory_exceeded: digits
(with-precision 2 :rounding SIDEWAYS 1) ; !! invalid_form: HALF_EVEN
[(with-precision 2 (* 1.25M 2M)) (* 1.25M 2M) (.setScale 2.5M 0 BigDecimal/ROUND_HALF_EVEN)] ; => [2.5M 2.50M 2M]
(str (doto (StringBuilder.) (.append "ab") (.append nil) (.insert 0 1) (.deleteCharAt 1) .reverse)) ; => "llunb1"
(.charAt "a" 1) ; !! java_domain_error: no character at 1
(.decode (Base64/getUrlDecoder) "a+b/") ; !! java_domain_error: Base64
(URLDecoder/decode "100%" "UTF-8") ; !! java_domain_error: two hexadecimal digits
; reading a part of a map
(let [m (zipmap (range 50 0 -1) (range))] [(first (keys m)) (first (vals m)) (first (seq m)) (count (keys m))]) ; => [1 49 [1 49] 50]
[(first (keys {})) (first (vals nil)) (first (seq #{2 1})) (count (vals [[1 2]])) (let [keys rest] (first (keys [1 2])))] ; => [nil nil 1 1 2]
(first (keys #{[1 2]})) ; !! type_error: keys expects a map
(csv/read-maps "sku, price \nA,1\n  \n,\nB,2") ; => [{"price" "1" "sku" "A"} {"price" "2" "sku" "B"}]
(csv/read-maps "sku;price\nA;1") ; !! runtime_error: :separator
(csv/read-maps "a;b\n1" :separator \,) ; => [{"a;b" "1"}]
