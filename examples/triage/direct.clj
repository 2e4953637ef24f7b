;; The candidate: another `analysis`. It keeps the shipped functions, so their callers go on working, but offers
;; the model two that turn the pages themselves, one of them for the question that is asked most.
(ns analysis
  "Question recorded runs."
  {:visibility :prompt})

(defn runs
  "One page of runs, newest first. Options: status, limit and cursor (a page's next_cursor)."
  ([] (runs {}))
  ([options] (cap/unwrap! (tool/analysis-runs options))))

(defn open
  {:visibility :discoverable}
  [run-id]
  (cap/unwrap! (tool/analysis-open {"run_id" run-id})))

(defn read
  {:visibility :discoverable}
  [run-id options]
  (cap/unwrap! (tool/analysis-read (assoc options "run_id" run-id))))

(defn counters
  {:visibility :discoverable}
  ([] (counters {}))
  ([filters] (cap/unwrap! (tool/analysis-counters filters))))

(defn events
  "Every event of a run, in order."
  [run-id]
  (loop [items []
         options {"collection" "activity" "limit" 100}]
    (let [page (read run-id options)
          items (into items (get page "items"))]
      (if-let [cursor (get page "next_cursor")]
        (recur items (assoc options "cursor" cursor))
        items))))

(defn failed-calls
  "The calls of a run that failed, in order, each with the name of its tool and a reason."
  [run-id]
  (for [{:strs [type data]} (events run-id)
        :when (and (= type "capability-stopped") (= (get data "status") "error"))]
    (select-keys data ["name" "reason"])))
