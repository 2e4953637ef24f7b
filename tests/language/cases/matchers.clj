; Matchers.
(let [m (re-matcher #"\d+" "a1 b22")] (loop [o []] (if (.find m) (recur (conj o [(.group m) (.start m) (.end m)])) o))) ; => [["1" 1 2] ["22" 4 6]]
(let [m (re-matcher #"a*" "baac")] (take-while some? (repeatedly #(re-find m)))) ; => ["" "aa" "" ""]
(let [m (.matcher (Pattern/compile "(a)(x)?") "ab")] [(.matches m) (.lookingAt m) (.group m 2) (.start m 2) (.groupCount m) (.find m)]) ; => [false true nil -1 2 false]
(let [m (re-matcher #"a" "a")] [(.matches m) (.find m) (.find (.reset m)) (.replaceAll m "<$0>")]) ; => [true false true "<a>"]
(let [m (re-matcher #"\d" "123")] (pmap (fn [_] (re-find m)) (range 4))) ; => ["1" "2" "3" nil]
(let [m (re-matcher #"\w+" (apply str (repeat 20000 "ab ")))] (loop [n 0] (if (.find m) (recur (inc n)) n))) ; => 20000
(try (.group (re-matcher #"a" "a")) (catch IllegalStateException _ :none)) ; => :none
(.group (doto (re-matcher #"a" "a") .find) "x") ; !! java_domain_error: no group
[(.split #"," "a,b") (Pattern/matches "\\d" "1") (.pattern #"a+")] ; => [["a" "b"] true "a+"]
; Normal forms.
(.replaceAll (java.text.Normalizer/normalize "Ångström" java.text.Normalizer$Form/NFD) "\\p{InCombiningDiacriticalMarks}+" "") ; => "Angstrom"
[(Normalizer/normalize "ﬁ²" Normalizer$Form/NFKC) (Normalizer/isNormalized "é" Normalizer$Form/NFD)] ; => ["fi2" false]
(Normalizer/normalize (apply str (repeat 50000 "\u0301\u0316")) Normalizer$Form/NFD) ; !! java_domain_error: marks on one letter
