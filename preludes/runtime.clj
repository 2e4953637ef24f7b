(ns runtime
  "What this run has used and has left."
  {:visibility :prompt})

(defn usage
  "Counts so far: capability calls, evaluations, refusals, model spend and retained memory."
  []
  (tool/runtime-usage {}))

(defn remaining
  "The milliseconds left, as :remaining_ms, and what is left of each quota, under its limit's name."
  []
  (tool/runtime-remaining {}))
