(def scalars [nil true 1 1.0 -0.0 ##NaN ##-Inf 1.50M -123456789012345678901234567890 "é😀\n" :a/b 'c (reduced 1)])
[(pop scalars) (unreduced (peek scalars))] ; => [[nil true 1 1.0 -0.0 ##NaN ##-Inf 1.50M -123456789012345678901234567890 "é😀\n" :a/b c] 1]

1
2
3
[*1 *2 *3] ; => [3 2 1]

(def keyed {true 1, 1 2, [1 :a] 3, {:k #{1}} 4, 2.50M 5, 1e30 6, "a string that is longer than thirty-two" 7, nil 8})
(map keyed [true 1.0 [1 :a] {:k #{1}} 2.5 1e30 "a string that is longer than thirty-two" nil]) ; => [1 2 3 4 5 6 7 8]

(def pattern #"(?i)a(\d+)") (def quoted (program (+ 1 2))) (def queue (conj PersistentQueue/EMPTY 1 2))
[(re-find pattern "A12") (= quoted (program (+ 1 2))) (peek (conj queue 3))] ; => [["A12" "12"] true 1]

(def down (into (sorted-map-by (let [sign -1] #(* sign (compare %1 %2)))) (map vector (range 50) (range))))
(def longest (sorted-set-by #(> (count %1) (count %2)) "a" "ccc")) (def more (assoc down 20.5 0))
[(ffirst (assoc down 99 0)) (nth (keys more) 29) (vec (conj longest "bb"))] ; => [99 20.5 ["ccc" "bb" "a"]]

(defn fact "Its doc." [n] (if (< n 2) 1 (* n (fact (dec n)))))
(def add (let [a 1 {:keys [b]} {:b 2}] (fn ([] a) ([x] (+ x b)) ([x & more] (apply + a b x more)))))
[(fact 5) (add) (add 1) (add 1 1) (with-out-str (doc fact))] ; => [120 1 3 5 "fact\n  (fact n)\n  Its doc."]

(def even (letfn [(e [n] (or (zero? n) (o (dec n)))) (o [n] (and (pos? n) (e (dec n))))] e))
(def walk (let [step 2] (fn self [n] (if (> n 9) n (self (+ n step))))))
[(even 10) (even 7) (walk 1)] ; => [true false 11]

(def short-ones (let [k 3] [#(* k % %1) #(apply + %2 %&) #(re-find #"b+" %) #([% 1.5M :k "s"]) #(re-seq #"a" "aa")]))
(map #(apply %1 %2) short-ones [[2] [1 2 3] ["abb"] [0] []]) ; => [12 5 "bb" [0 1.5M :k "s"] ["a" "a"]]

(def threaded (some->> 4 inc (fn [])))
(defn checked [x] {:pre [(pos? x)] :post [(< % 9)]} x)
[(threaded) (checked 2) (try (checked 9) (catch AssertionError _ :no))] ; => [5 2 :no]

(defn before [xs] (when xs (str/join (reverse xs))))
(defn reverse [xs] ["mine"]) (defn when [a b] :hidden) (defn after [xs] [(when 1 2) (reverse xs)])
[(before [1 2]) (after [1 2])] ; => ["21" [:hidden ["mine"]]]

(require '[clojure.string :as s :refer [upper-case]]) (defn shout [x] (s/join "!" [(upper-case x) ""]))
(defn calls-later [] (helper)) (defn helper [] 1)
(do (defn helper [] 2) [(shout "a") (calls-later)]) ; => ["A!" 2]

(def combined [(partial + 1) (comp str inc) (juxt inc dec) (fnil inc 0) (memoize #(* 2 %)) (complement odd?) (constantly 0) (every-pred pos? odd?) (some-fn neg? str) (completing + -)])
(def order (comparator >))
[(map #(% 3) combined) (sort order [1 2])] ; => [[4 "4" [4 2] 4 6 false 0 true "3" -3] [2 1]]

(def steps (comp (filter odd?) (map #(vector % %)) cat)) (def builtins [str/upper-case .length Math/abs Exception.])
[(into [] steps [1 2 3]) (map #(str (%1 %2)) builtins ["a" "ab" -1 "x"])] ; => [[1 1 3 3] ["A" "2" "1" "java.lang.Exception: x"]]

(def same (let [f (fn [] 1)] {:f f :by {f :found} :tool tool/find}))
[((:by same) (:f same)) ((:tool same))] ; => [:found "found"]

(def safe-nth (try nth (catch Exception _ nil))) (defn fifth [v] (try (nth v 4) (catch Exception _ :none)))
[(fifth []) (try (safe-nth [] 1) (catch Exception _ :thrown))] ; => [:none :thrown]

(def counter (atom 0)) (def tick (let [c counter] #(swap! c inc))) (def ring (atom nil)) (def v (volatile! 1))
(tick) (reset! ring {:next ring :n 5})
[(tick) @counter (:n @(:next @ring)) (= ring (:next @ring)) (volatile? v)] ; => [2 2 5 true true]

(def runs (atom 0)) (def done (delay (swap! runs inc))) (def waiting (delay [(swap! runs inc)])) (def t (transient [1]))
@done (conj! t 2) nil
[(realized? waiting) @done @waiting (persistent! t)] ; => [false 1 [2] [1 2]]

(def made (ex-info "outer" {:id 1} (IllegalStateException. "inner")))
(def again (try (throw made) (catch Exception e e)))
[(ex-data made) (str (ex-cause again)) (= made again)] ; => [{:id 1} "java.lang.IllegalStateException: inner" true]

(def caught (try (inc "a") (catch Exception e e)))
(throw caught) ; => error type_error: inc expects a number, but got "a".

(def fibs (lazy-cat [0 1] (map + fibs (rest fibs)))) (def ended (lazy-seq nil)) (def sevens (repeat 7))
(nth fibs 5) (count ended)
[(take 9 fibs) (count ended) (take 2 sevens)] ; => [[0 1 1 2 3 5 8 13 21] 0 [7 7]]

(def loops (let [k 10 unused 0] (letfn [(f [x] (* k x))] [(map #(f %) (range)) (filter (fn [x] (> x k)) (range)) (remove #(< % k) (range)) (keep #(when (odd? %) k) (range)) (mapcat (fn [k] [k k]) (range)) (for [[k] (map vector (range))] (inc k))])))
(map #(take 3 %) loops) ; => [[0 10 20] [11 12 13] [10 11 12] [10 10 10] [0 0 1] [1 2 3]]

(defn pairs [most] (for [a (range) :while (< a most) :let [c (* a a)] b (range a) :when (odd? b)] [b c]))
(def some-pairs (pairs 5)) (first some-pairs)
(vec some-pairs) ; => [[1 4] [1 9] [1 16] [3 16]]

(defn lazies [n] [(concat (lazy-seq [1 2]) n) (cycle [1 2]) (dedupe n) (distinct n) (drop 2 n) (drop-while zero? n) (interpose :a n) (iterate inc 5) (map-indexed + n) (partition 2 n) (partition-all 1 n) (partition-by odd? n) (partition 1 2 [0] n) (reductions + n) (repeatedly +) (filter odd? n)])
(def unread (lazies (range))) (def begun (lazies (range))) (mapv first begun) nil
[(= (map #(take 3 %) unread) (map #(take 3 %) begun)) (map #(nth % 2) unread)] ; => [true [0 1 2 2 4 3 1 7 4 [4 5] [2] [2] [4] 3 0 5]]

(def inner (lazy-seq (cons 1 (range)))) (def outer (lazy-seq inner)) (first outer)
(def pages (iteration #(* 2 %) :initk 1 :kf #(when (< % 8) %)))
[(take 2 inner) pages] ; => [[1 0] [2 4 8]]

(defn times [] (let [z (ZonedDateTime/parse "2024-10-27T02:30:00.000000007+01:00[Europe/Paris]")] [z (.toInstant z) (.toLocalDate z) (.toLocalTime z) (.toLocalDateTime z) (.toOffsetDateTime z) (YearMonth/from z) (MonthDay/from z) (Year/of 7) (.getMonth z) (.getDayOfWeek z) (.getZone z) (.getOffset z) (.getRules (.getZone z)) (ZoneId/of "UTC+3") #inst "2024" Instant/MAX LocalDate/MIN LocalDateTime/MAX (Duration/ofNanos -1500000001) (Period/of 1 -14 3) (Clock/systemUTC)]))
(def kept-times (times))
[(= kept-times (times)) (str (first kept-times))] ; => [true "2024-10-27T02:30:00.000000007+01:00[Europe/Paris]"]

(defn helpers [] [ChronoUnit/HALF_DAYS TimeUnit/DAYS TextStyle/SHORT FormatStyle/LONG ChronoField/YEAR IsoFields/QUARTER_OF_YEAR IsoFields/WEEK_BASED_YEAR (.weekOfMonth WeekFields/SUNDAY_START) WeekFields/ISO (TemporalAdjusters/dayOfWeekInMonth 2 DayOfWeek/FRIDAY) Locale/ROOT Locale/UK RoundingMode/UP MathContext/UNLIMITED (MathContext. 3) (Base64/getDecoder) (.withoutPadding (Base64/getUrlEncoder)) (DecimalFormat. "$#,##0.0#") (DecimalFormat. "#%") (DecimalFormat. "0,000") *out*])
(def kept-helpers (helpers)) (def text (doto (StringBuilder. "a") (.append 1))) nil
[(= kept-helpers (helpers)) (str text)] ; => [true "a1"]

(defn formatters [] (let [builder (-> (DateTimeFormatterBuilder.) .parseCaseInsensitive (.appendPattern "MMM") (.parseDefaulting ChronoField/YEAR 2020) (.parseDefaulting ChronoField/DAY_OF_MONTH 2))] [(.parse (.toFormatter builder Locale/UK) "feb") builder (DateTimeFormatterBuilder.) (.toFormatter builder) DateTimeFormatter/ISO_WEEK_DATE DateTimeFormatter/RFC_1123_DATE_TIME (.withZone DateTimeFormatter/ISO_INSTANT ZoneOffset/UTC) (.withLocale (DateTimeFormatter/ofLocalizedDate FormatStyle/LONG) Locale/UK) (.withResolverStyle (DateTimeFormatter/ofPattern "uu") ResolverStyle/STRICT)]))
(def kept-formatters (formatters))
[(= kept-formatters (formatters)) (str (LocalDate/from (first kept-formatters)))] ; => [true "2020-02-02"]

(defmulti fee :kind) (defmethod fee :card [p] (* 2 (:n p))) (def same fee)
(defmethod fee :default [_] 0)
(do (defmethod fee :cash [_] 1) (map same [{:kind :card :n 2} {:kind :cash} {}])) ; => [4 1 0]

(def m (re-matcher #"\d" "a1b2")) (def kind (class (ex-info "a" {}))) (def small (take-while #(< % 3) (range)))
(re-find m)
[(.group m) (re-find m) (.getSimpleName kind) small] ; => ["1" "2" "ExceptionInfo" [0 1 2]]
