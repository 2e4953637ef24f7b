(ns analysis
  "Question the runs of one capture: find them, open one, read its collections, and sum over many."
  {:visibility :prompt})

(defn runs
  "One page of runs, newest first. Options: status, run_id, trace_id, name, model, provider, bundle,
  tags, from, to, view (\"summary\" or \"full\"), limit (1 to 100) and cursor (a page's next_cursor)."
  ([] (runs {}))
  ([options] (cap/unwrap! (tool/analysis-runs options))))

(defn open
  "One run's metadata, and its collections with the filters that each takes."
  [run-id]
  (cap/unwrap! (tool/analysis-open {"run_id" run-id})))

(defn read
  "One page of a run's collection, as in (analysis/read id {\"collection\" \"activity\"}).
  Options: collection, that collection's filters, limit and cursor."
  [run-id options]
  (cap/unwrap! (tool/analysis-read (assoc options "run_id" run-id))))

(defn counters
  "Events, errors, calls and model usage, summed over the runs that the filters select.
  Filters: status, run_id, trace_id, name, model, provider, bundle, tags, from, to and mission_name."
  ([] (counters {}))
  ([filters] (cap/unwrap! (tool/analysis-counters filters))))
