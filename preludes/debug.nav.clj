(ns debug.nav
  "Walk the private evidence of captured runs, through a snapshot provider selected as debug.nav."
  {:visibility :prompt})

(defn runs
  "One page of captured runs, newest first, as in (debug.nav/runs {\"status\" \"error\"})."
  ([] (runs {}))
  ([options] (cap/unwrap! (tool/debug.nav.runs options))))

(defn open
  "One run's metadata, and its collections with the filters that each takes."
  [run-id]
  (cap/unwrap! (tool/debug.nav.open {"run_id" run-id})))

(defn read
  "One page of a run's collection, as in (debug.nav/read id {\"collection\" \"execution_errors\"})."
  [run-id options]
  (cap/unwrap! (tool/debug.nav.read (assoc options "run_id" run-id))))

(defn follow
  "Read the target of one entry of an item's relationships. Gives {\"relationship\" R \"page\" P}.
  The only options are limit and cursor. Check the relationship's state before resting a claim on it."
  ([run-id relationship] (follow run-id relationship {}))
  ([run-id relationship options]
   (let [filters (get relationship "filters")
         stray (remove #(contains? #{"limit" "cursor"} (name %)) (keys options))]
     (cond
       (seq stray)
       (fail (str "debug.nav/follow takes only limit and cursor, not " (name (first stray))))

       (= "unavailable" (get relationship "state"))
       (fail "this relationship is unavailable: the evidence shows that it has no target")

       (nil? filters)
       (fail "this relationship has no filters, so the evidence does not say where it leads")

       :else
       {"relationship" relationship
        "page" (read run-id (merge options filters {"collection" (get relationship "target_collection")}))}))))
