(map #(agent.retry/retry? % 3) [0 1 2]) ; => [true true false]
(map #(agent.retry/backoff-ms % {}) [0 1 99]) ; => [100 200 5000]
