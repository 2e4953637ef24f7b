; Each value is what Clojure 1.11 gives.
(str/replace "a\r\nb\rc\n" #"(?m)^" "> ") ; => "> a\r\n> b\r> c\n"
(re-seq #"(?m)^.*$" "a\n\nb\n") ; => ["a" "" "b"]
(str/replace "abcdefghijk" #"(a)(b)(c)(d)(e)(f)(g)(h)(i)(j)(k)" "$11$10$12") ; => "kja2"
[(str/upper-case :ab) (str/replace 123 "2" "x") (str/includes? :ab "a")] ; => [":AB" "1x3" true]
(re-matches (re-pattern (Pattern/quote "a\\E.")) "a\\E.") ; => "a\\E."
(str/replace "x" #"x" (str/re-quote-replacement "\\$1")) ; => "\\$1"
[(Integer. "5") (Double/valueOf "1.5") (Character/toUpperCase \a) (Character/digit \x 10)] ; => [5 1.5 "A" -1]
[(Math/floorDiv 7 -2) (Math/rint -3.5) (Math/signum 0.0) (.replace "a.a" "." "$")] ; => [-4 -4.0 0.0 "a$a"]
(json/read-str "{\"a\": 1}" :key-fn keyword) ; => {:a 1}
; Matching goes on in several goes once it takes long, and still sees the text before each.
(frequencies (re-seq #"(?<=a)b|^a|\bb|(?=c)" (apply str (repeat 60000 "abc")))) ; => {"" 60000 "a" 1 "b" 60000}
(count (re-seq #"(?:a|aa)+!|b" (apply str (repeat 2 (str (apply str (repeat 23 "a")) "b"))))) ; => 2
; Empty parts and empty matches.
[(str/split " a  b " #"\s+") (str/split " a " #"\s+" -1) (str/split "" #"\s+") (str/split "  " #"\s+") (re-seq #"a*" "baa") (re-seq #"z+" "a")] ; => [["" "a" "b"] ["" "a" ""] [""] [] ["" "aa" ""] nil]
(sort String/CASE_INSENSITIVE_ORDER ["b" "C" "A"]) ; => ["A" "b" "C"]
[(bigint "-0012") (biginteger 2.9M) (try (BigInteger. "1.5") (catch NumberFormatException _ :bad))] ; => [-12 2 :bad]
