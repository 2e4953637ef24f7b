(mission "default")
(fake tool/llm-request {"tool_calls" [{"id" "1" "name" "run_ptc_lisp" "args" {"program" "(return 42)"}}]})

(agent.main/run {"task" "Answer."}) ; => 42
(agent.main/run {}) ; => error prelude_contract_error
(agent.main/chat {"task" "Again." "history" {"messages" [{"role" "user" "content" "Hello."}]}}) ; => 42
