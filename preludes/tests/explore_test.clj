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
