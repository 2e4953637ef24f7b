(def call {"id" "1" "name" "run_ptc_lisp" "args" {"program" "(+ 1 2)"}})

(get-in (agent.native/tool-schema) ["function" "name"]) ; => "run_ptc_lisp"
(agent.native/normalize {"tool_calls" [call]} 100) ; => {:kind :tool-call :program "(+ 1 2)"}
(:reason (agent.native/normalize {"tool_calls" [call]} 3)) ; => :program-too-large
(:more (agent.native/normalize {"tool_calls" [call call]} 100)) ; => ["(+ 1 2)"]
(:reason (agent.native/normalize {"tool_calls" [call (assoc call "name" "x")]} 100)) ; => :wrong-tool-name
(:reason (agent.native/normalize {"content" " "} 100)) ; => :empty-reply
(:reason (:error (agent.native/normalize {"finish_reason" "content_filter"} 100))) ; => :refused
(:reason (agent.native/normalize {"content" "Three."} 100)) ; => :missing-tool-call
(:kind (agent.native/normalize {"finish_reason" "length"} 100)) ; => :model-output-truncated
(:kind (agent.native/normalize {:status :error :reason :timeout} 100)) ; => :provider-error
