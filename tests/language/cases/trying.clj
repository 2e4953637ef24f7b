; What is caught, and by which class.
(try) ; => nil
(try 1 2 (finally 3)) ; => 2
(try (Long/parseLong nil) (catch NumberFormatException _ :bad)) ; => :bad
(try (bigdec "x") (catch java.lang.NumberFormatException _ :bad)) ; => :bad
(try (LocalDate/parse "2023-02-30") (catch java.time.format.DateTimeParseException _ :bad)) ; => :bad
(try (LocalDate/of 2023 2 30) (catch DateTimeParseException _ :parse) (catch DateTimeException _ :date)) ; => :date
(try (re-pattern "(") (catch IllegalArgumentException _ :bad)) ; => :bad
(try (assert false) (catch Exception _ :exception) (catch AssertionError _ :error)) ; => :error
(try (/ 1 0) (catch :default e (ex-message e))) ; => "Divide by zero"
(try (Integer/parseInt "12x") (catch Exception e (.getMessage e))) ; => "For input string: \"12x\""
(try (try (/ 1 0) (catch Exception e (throw e)))) ; !! arithmetic_error: Test the divisor
(try (nth [1] 3) ( catch,Exception _ :none)) ; => :none
(map #(try (nth (lazy-seq [nil]) %) (catch IndexOutOfBoundsException _ :none)) [-1 0 1]) ; => [:none nil :none]
(try (/ 1 0) (catch NumberFormatException _ 0)) ; !! arithmetic_error: divide by zero
(try (throw (new IllegalStateException "a" (Exception. "b"))) (catch RuntimeException e (.getMessage (.getCause e)))) ; => "b"
(let [e (ex-info "a" {})] (try (throw e) (catch Exception caught [(= e caught) (= e (ex-info "a" {}))]))) ; => [true false]
[(str (ex-info "late" {:a 1})) (pr-str (Exception.))] ; => ["clojure.lang.ExceptionInfo: late {:a 1}" "#error[Exception]"]
(throw (ex-info "late" {:days 3})) ; !! runtime_error: Uncaught ExceptionInfo: late {:days 3}
(throw "late") ; !! type_error: (throw (ex-info
(try (pmap #(throw (ex-info "no" {:n %})) [1 2]) (catch Exception e (ex-data e))) ; => {:n 1}
(try (assert (pos? 0) "bad") (catch AssertionError e (ex-message e))) ; => "Assert failed: bad\n(pos? 0)"
(try (format "%d" "a") (catch IllegalArgumentException _ :bad)) ; => :bad
(try (tool/echo 1 2 3) (catch Exception e (instance? ClassCastException e))) ; => true
[(ex-message (Exception. nil)) (ex-message (RuntimeException. (Exception. "a")))] ; => [nil "java.lang.Exception: a"]
; Forms that are wrong.
(try 1 (catch Exeption e 0)) ; !! invalid_form: Did you mean Exception?
(try 1 (catch e 0)) ; !! invalid_form: a class and a name
(try (finally 1) 2) ; !! invalid_form: then one finally
(catch Exception e 0) ; !! unbound_var: at the end of a try
(loop [] (try (recur) (finally 1))) ; !! invalid_form: last step
; What nothing catches.
(try (return 1) (catch Throwable _ 2)) 3 ; => 1
(try (fail :no) (catch Throwable _ 2)) ; !! explicit_failure: :no
(try (fail :no) (finally (return 2))) ; !! explicit_failure: :no
(try (try (fail :no) (finally (/ 1 0))) (catch Throwable _ 2)) ; !! explicit_failure: :no
(try (try (return 1) (finally (/ 1 0))) (catch Throwable _ 2)) ; !! arithmetic_error: divide by zero
(try (pmap #(fail %) [1]) (catch Throwable _ 2)) ; !! pmap_error: failed with 1
(try (pmap #(return %) [1]) (catch Throwable _ 2)) ; !! pmap_error: return cannot
(try (count data/rowz) (catch Throwable _ 0)) ; !! runtime_error: was not given
; A value outside try, and Clojure's error inside.
(defn parse [s] (json/read-str s)) [(parse "{") (try (parse "{") (catch Exception _ :bad)) (try (parse "null") (catch Exception _ :bad))] ; => [nil :bad nil]
(try (mapv parse-long ["1" nil]) (catch IllegalArgumentException _ :bad)) ; => :bad
(try [(nth [1] 5 :none) (nth nil 2) (parse-long "x") (subs "abc" 3)] (catch Exception _ :bad)) ; => [:none nil nil ""]
[(case 3 1 :one) (try (condp = 3 1 :one) (catch IllegalArgumentException e (ex-message e)))] ; => [nil "No matching clause: 3"]
