;; Another `analysis`, for people who want shorter answers:
;;
;;   ptc repl --traces .ptc/traces --prelude terse-analysis.clj
;;
;; It changes names, defaults and projections. The capabilities beneath it are the session's, so it can
;; read nothing that the shipped prelude cannot. Edit it, and type :reload to see the change.
(ns analysis
  "Run evidence in few words.")

(defn runs
  "A page of runs: five unless told."
  ([] (runs {}))
  ([options] (cap/unwrap! (tool/analysis-runs (merge {"limit" 5} options)))))

(defn ids
  "The ids of the newest runs."
  ([] (ids {}))
  ([options] (map :run-id (:items (runs options)))))

(defn open
  "A run, with just the names of the collections that can be read."
  [run-id]
  (update (cap/unwrap! (tool/analysis-open {"run_id" run-id}))
          "collections"
          #(map :name (filter :available? %))))

(defn read
  "A page of a collection: activity unless told."
  ([run-id] (read run-id {}))
  ([run-id options]
   (cap/unwrap! (tool/analysis-read (merge {"collection" "activity"} options {"run_id" run-id})))))

(defn story
  "The types of a run's first hundred events, in order."
  [run-id]
  (map :type (:items (read run-id {"limit" 100}))))

(defn counters
  "The counters, less the hash of the capture."
  ([] (counters {}))
  ([filters] (dissoc (cap/unwrap! (tool/analysis-counters filters)) "snapshot_hash")))
