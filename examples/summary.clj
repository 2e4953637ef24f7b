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

(defn totals [workflow]
  (assoc (select-keys (analysis/counters {:name workflow}) [:evaluations :events])
         :workflow workflow
         :statuses (frequencies (map :status (runs {:name workflow})))))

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

(def summary (map totals workflows))

(def failures
  (for [workflow workflows
        run (runs {:name workflow :status "error"})]
    (diagnose workflow run)))

(println "workflow    ok  failed  evaluations  events")
(doseq [{:keys [workflow statuses evaluations events]} summary]
  (println (format "%-10s %3d %7d %12d %7d"
                   workflow (get statuses "ok" 0) (get statuses "error" 0) evaluations events)))

(doseq [{:keys [workflow kind last_stage failed_in]} failures]
  (println workflow "stopped with" kind "while" last_stage "after"
           (:evaluation_id failed_in) "failed in the mission" (:mission_name failed_in)))

{:runs (:runs (analysis/counters {})) :failures failures}
