(mission "default" [result] {:orders []})
(def prompt (agent.prompt/render (agent.prompt/initial-state {})))

(map #(str/includes? prompt %) ["run_ptc_lisp" "(result/ok value)" "data/orders"]) ; => [true true true]
(agent.prompt/render (agent.prompt/initial-state {"mission" "other"})) ; => {:reason :unknown_mission ...}
