(traces "evidence/traces")

(map :status (:items (analysis/runs))) ; => ["error" "error" "ok"]
(def id (-> (analysis/runs {"status" "ok"}) :items first :run_id))
(get-in (analysis/open id) ["run" "llm_calls"]) ; => 1
(analysis/read id {"collection" "activity" "limit" 1}) ; => {"items" [{"type" "run-started" ...}] "truncated" true ...}
(analysis/read id {"collection" "turns"}) ; => (fail {:reason :invalid_request ...})
(analysis/open "absent") ; => (fail {:reason :not_found ...})
(analysis/counters) ; => {"runs" 3 "evaluations_by_mission" {"default" 1} ...}
(get (analysis/counters {"status" "error"}) "runs") ; => 2
