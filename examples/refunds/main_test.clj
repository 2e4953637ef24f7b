;; The model is faked, and the programs that it sends run in the project's real missions.
(defn program-reply [source]
  {:tool_calls [{:id "1" :name "run_ptc_lisp" :args {:program source}}]})

(fake tool/llm-request
  (program-reply "(return {:order 1043 :reason \"late\"})")
  (program-reply "(return {:order 1043 :refund_cents (accounts/refund (accounts/order 1043) \"late\")})"))

(main/run {:ticket 72}) ; => {:order 1043 :refund_cents 350}
