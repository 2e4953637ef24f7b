;; Summarise the examples' traces, and find where the failed run went wrong.
;;
;;   ptc repl --profile run-analysis-v1 --resource traces=DIRECTORY --load summary.clj
;;
;; A trace holds no values and only a fingerprint of each name, so runs are looked up by name.

(def workflows ["hello" "rainfall" "quiz" "ledger"])

(defn all-items
  "Every item of a paged query. `query` takes the paging options."
  [query]
  (:value (cap/fold-pages #(query (if % {:cursor %} {})) conj [] {"max_pages" 100})))

(defn runs [filters]
  (all-items #(analysis/runs (merge filters %))))

(defn events [run]
  (all-items #(analysis/read (:run_id run) (assoc % :collection "activity"))))

(defn data-of [type events]
  (map :data (filter #(= type (:type %)) events)))

(defn describe [workflow]
  (let [totals (analysis/counters {:name workflow})]
    (str workflow ": " (str/join ", " (map :status (runs {:name workflow})))
         " (" (:evaluations totals) " evaluations, " (:events totals) " events)")))

(defn diagnose [workflow run]
  (let [history (events run)
        stop (last (data-of "run-stopped" history))
        failed (last (filter #(= "failed" (:status %)) (data-of "evaluation-stopped" history)))]
    {:workflow workflow
     :run_id (:run_id run)
     :reason (:reason stop)
     :kind (:failure_kind stop)
     :last_stage (get-in (last (data-of "workflow-annotation" history)) [:data :stage])
     :failed_in (select-keys failed [:mission_name :evaluation_id])}))

(doseq [workflow workflows]
  (println (describe workflow)))

{:runs (:runs (analysis/counters {}))
 :failures (for [workflow workflows
                 run (runs {:name workflow :status "error"})]
             (diagnose workflow run))}
