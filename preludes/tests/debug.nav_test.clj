(traces "evidence/traces" "evidence/inspection")

(def id (-> (debug.nav/runs {"status" "error"}) :items last :run_id))
(get-in (debug.nav/open id) ["inspection" "available?"]) ; => true
(def failure (first (:items (debug.nav/read id {"collection" "execution_errors"}))))
(:reason failure) ; => "explicit_failure"

(def children (first (filter #(= "child_evaluations" (:rel %)) (:relationships failure))))
(map :type (get-in (debug.nav/follow id children) ["page" "items"])) ; => ["evaluation-started" "evaluation-stopped"]
(debug.nav/follow id children {"status" "ok"}) ; => error takes only limit and cursor
(debug.nav/follow id {"state" "unavailable"}) ; => error unavailable
