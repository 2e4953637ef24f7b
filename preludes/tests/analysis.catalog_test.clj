(traces "evidence/traces" "evidence/inspection")

(map :correlation (:items (analysis/catalog))) ; => ["paired" "paired" "paired"]
(count (:items (analysis/catalog {"status" "error"}))) ; => 2
