(ns analysis
  "Discover private runs by their metadata alone, to choose which of them to admit."
  {:visibility :prompt})

(defn catalog
  "One page of catalog rows, by run ID. Options: run_id, trace_id, status, name, model, provider,
  correlation, state, tags, from, to, limit (1 to 100) and cursor (a page's next_cursor)."
  ([] (catalog {}))
  ([options] (cap/unwrap! (tool/analysis-catalog options))))
