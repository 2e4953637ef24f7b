(mission "default" [] {:prices [3 4]})
(defn sends [source] {"tool_calls" [{"id" "1" "name" "run_ptc_lisp" "args" {"program" source}}]})

(fake tool/llm-request (sends "(def total (reduce + data/prices))") (sends "(return total)"))
(agent.core/run "Sum the prices." {}) ; => {:ok true :value 7}

(fake tool/llm-request (sends "(return totl)") {"content" "Sorry."} (sends "(return 1)"))
(agent.core/run-value "Recover." {"max_turns" 3}) ; => 1

(fake tool/llm-request (sends "(+ 1 2)"))
(agent.core/run-outcome "Never finish." {"max_turns" 2}) ; => {:status :subject-failure :kind :turn-limit ...}

(fake tool/llm-request (fail :denied))
(agent.core/run-outcome "Be refused." {}) ; => {:status :provider-failure :error {:reason :denied ...} ...}

(agent.core/run "Be misconfigured." {"max_turns" 0}) ; => error max_turns
