;; The candidate: another `analysis`, over the same capabilities. It turns the pages itself, and has a function
;; for the question that is asked most.
(ns analysis
  "Question recorded runs. Each function gives all of its items, with no pages."
  {:visibility :prompt})

(defn- every-item [fetch options]
  (loop [items []
         options (assoc options "limit" 100)]
    (let [page (cap/unwrap! (fetch options))
          items (into items (get page "items"))]
      (if-let [cursor (get page "next_cursor")]
        (recur items (assoc options "cursor" cursor))
        items))))

(defn runs
  "Every run, newest first, each with its run_id and status."
  []
  (every-item #(tool/analysis-runs %) {}))

(defn events
  "Every event of a run, in order."
  [run-id]
  (every-item #(tool/analysis-read %) {"run_id" run-id "collection" "activity"}))

(defn failed-calls
  "The calls of a run that failed, in order, each with the name of its tool and a reason."
  [run-id]
  (for [{:strs [type data]} (events run-id)
        :when (and (= type "capability-stopped") (= (get data "status") "error"))]
    (select-keys data ["name" "reason"])))
