(traces "evidence/traces" "evidence/inspection")

(map :cause (explore/runs)) ; => ["type_error" "explicit_failure" nil]
(explore/latest {"status" "ok"}) ; => {"cost" "$0.000040" "llm_calls" 1 ...}
(= (explore/run-id "latest") (explore/run-id (subs (explore/run-id "latest") 4 12))) ; => true
(sort (map :cause (explore/failures))) ; => ["explicit_failure invalid-input" "type_error"]
(map :name (explore/slowest-calls)) ; => ["llm-request"]
(map :calls (explore/cost)) ; => [1]
(:status (last (explore/timeline))) ; => "error"

(def refused (second (explore/runs)))
(map :source (explore/items refused "generated_sources")) ; => ["(inc nil)"]
(explore/why refused)
; => {"failed_with" {"kind" "invalid-input" "order" 7}
;     "last_failed_program" "(inc nil)" ...}
(explore/follow (first (explore/items refused "execution_errors")) "child_evaluations")
; => [{"state" "complete" "collection" "activity" ...}]

(explore/calls) ; => []
(map :outcome (explore/programs refused)) ; => ["evaluation_error"]
(map :turn (explore/turns)) ; => [1]
(map (juxt :status :count) (explore/tally "runs" "status")) ; => [["error" 2] ["ok" 1]]
(map :place (explore/search "(INC nil)")) ; => ["program"]
(first (explore/compare {"status" "ok"} {})) ; => {"measure" "runs" "a" 1 "b" 3 "change" 2}
(explore/sparkline [0 1 nil 7]) ; => "▁▂ █"
(explore/bars [{:day "Mon" :n 1} {:day "Tue" :n 10}] :day :n) ; => [{"day" "Mon" "n" 1 "bar" "██"} {"day" "Tue" ...}]
