(ns agent.retry
  "Whether an agent goes on after a turn that did not finish the task."
  {:visibility :prompt})

(defn retry?
  "Whether another turn may follow this one. Turns count from 0."
  [turn max-turns]
  (< (inc turn) max-turns))

(defn backoff-ms
  "A delay that doubles each turn, from cfg's \"backoff_base_ms\" (100) up to its \"backoff_max_ms\" (5000).
  Nothing in the language sleeps, so this is for a loop whose host can. llm/request has its own waits."
  [turn cfg]
  (min (get cfg "backoff_max_ms" 5000)
       (* (get cfg "backoff_base_ms" 100) (bit-shift-left 1 (max 0 (min turn 30))))))
