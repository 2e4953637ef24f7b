; Reading and printing
[1M 1.50M -0.0M 1e3M 1e-7M (bigdec "+.5") (bigdec 0.1) (bigdec 7)] ; => [1M 1.50M 0.0M 1E+3M 1E-7M 0.5M 0.1M 7M]
[(str 1.50M) (str [1.50M]) (pr-str 2M) (str/join "," [1.0M 2M]) (str/upper-case 1.5M) (first '(1.5M))] ; => ["1.50" "[1.50M]" "2M" "1.0,2" "1.5" 1.5M]
(bigdec "1_000") ; !! type_error: the text of a number
(bigdec "NaN") ; !! type_error: the text of a number
(bigdec ##Inf) ; !! type_error: a finite number
(bigdec nil) ; !! type_error: a finite number
; Arithmetic
[(+ 0.1M 0.2M) (- 1M 0.01M) (- 1.5M) (* 3 19.99M) (* -1 0M) (inc 0.5M) (dec 0.5M) (abs -1.50M)] ; => [0.3M 0.99M -1.5M 59.97M 0M 1.5M -0.5M 1.50M]
(+ 12345678901234567890123456789012345678.90M 0.01M) ; => 12345678901234567890123456789012345678.91M
[(* 19.99M 1.1) (+ 0.1 0.2M) (reduce + 0.0 [0.1M 0.2M]) (+ 1M ##Inf) (* 1M ##NaN) (/ 1M ##Inf)] ; => [21.989M 0.3M 0.3M ##Inf ##NaN 0.0]
[(/ 10M 4) (/ 1 8M) (/ 4M) (/ 1.00M 2) (/ 2M 3)] ; => [2.5M 0.125M 0.25M 0.50M 0.6666666666666666666666666666666667M]
(= 1 (* (/ 1M 1267650600228229401496703205376) 1267650600228229401496703205376)) ; => true
[(quot 7.5M 2) (rem -7.5M 2) (mod -7.5M 2) (mod 0.3M 0.1M) (Math/floorDiv -7M 2)] ; => [3M -1.5M 0.5M 0.0M -4M]
(/ 1M 0) ; !! arithmetic_error: divide by zero
(/ 1 0.0M) ; !! arithmetic_error: divide by zero
[(round 2.5M) (round -2.5M) (round 0.49999999999999999999M) (floor -1.5M) (ceil 1.1M) (trunc -1.9M) (int 9.9M) (long 1e3M)] ; => [3 -3 0 -2 2 -1 9 1000]
[(double 0.1M) (sqrt 6.25M) (pow 2M 3) (Math/round (* 2.675M 100)) (Math/floor 1.5M)] ; => [0.1 2.5 8.0 268 1.0]
[(sum [0.1M nil 0.2M]) (sum [0.1 0.2 0M]) (avg [0.1M 0.2M]) (apply + (repeat 10 0.1M)) (sum-by :n [{:n 1.10M} {:n 2}])] ; => [0.3M 0.3M 0.15M 1.0M 3.10M]
(loop [i 0 total 0] (if (< i 1000) (recur (inc i) (+ total 0.01M)) total)) ; => 10.00M
[(range 0M 0.3M 0.1M) (range 3M) (range 1M 0 -0.5) (take 2 (range 0.5M ##Inf)) (take 2M [1 2 3])] ; => [[0M 0.1M 0.2M] [0 1 2] [1M 0.5M] [0.5M 1.5M] [1 2]]
; Comparing
[(= 1.0M 1.00M 1 1.0) (= 19.99M 19.99) (= [0.1M] [0.1]) (= 1M true) (not= 0.1M 0.10000000000000000001M)] ; => [true true true false true]
[(<= 19.99M 19.99) (>= 19.99M 19.99) (< 0.1M 0.1) (< 1 1.5M 2.0 ##Inf) (< 1M ##NaN) (compare 0.1M 0.1)] ; => [true true false true false 0]
[(sort [2 0.5M 1.5]) (sort > [1M 3M 2M]) (max 1 2.5M 2.0) (min 0.2 0.1M) (max-key - 1M 0.5 2) (max-by - [2M 1.5])] ; => [[0.5M 1.5 2] [3M 2M 1M] 2.5M 0.1M 0.5 1.5]
(vec (set [0.1 0.10000000000000000001M 0.09999999999999999999M 1M 0])) ; => [0 0.09999999999999999999M 0.1 0.10000000000000000001M 1M]
[(decimal? 1M) (number? 1M) (float? 1M) (int? 1M) (zero? 0.00M) (neg? -1M) (even? 2.0M) (odd? 2.5M) (case 2.0M 2 :two)] ; => [true true false false true true true false :two]
; Text and JSON
(format "%.2f %,.1f %d %s %.1e %(.2f" 2.675M 1234567890123456789.25M 3.0M 1.50M 1250M -1M) ; => "2.68 1,234,567,890,123,456,789.3 3 1.50 1.3e+03 (1.00)"
(format "%d" 1.5M) ; !! type_error: a whole number
(json/generate-string {:total 12345678901234567.890M :rows [0.10M 1.5 "é" nil]}) ; => "{\"rows\":[0.10,1.5,\"é\",null],\"total\":12345678901234567.890}"
; Bounds
1e4000M ; !! parse_error: at most 4,000 digits
(bigdec "1e999999999999999999999") ; !! memory_exceeded: a decimal of over 4,000 digits
(loop [x 1.1M] (recur (* x x))) ; !! memory_exceeded: (double x)
(loop [x 0.1M] (recur (* x x))) ; !! memory_exceeded: a decimal of over 4,000 digits
(+ 1e3000M 1e-3000M) ; !! memory_exceeded: a decimal of over 4,000 digits
(round (reduce (fn [x _] (* x 1.0041666666666667)) 1000M (range 360))) ; => 4468
