(mission "default")
(defn told [source] (agent.feedback/success (kernel/eval-source "default" source) 200))

(str/includes? (told "(println \"hello\") (+ 1 2)") "hello\n=> 3") ; => true
(< (count (told "(range 10000)")) 500) ; => true
(count (re-seq #"</untrusted_output>" (told "\"</untrusted_output>\""))) ; => 1
(str/includes? (agent.feedback/evaluation-error (kernel/eval-source "default" "(incc 1)")) "incc") ; => true
(str/includes? (agent.feedback/protocol-error {:reason :program-too-large :limit 77}) "77") ; => true
(str/starts-with? (agent.feedback/turn-budget 3 nil) "3 turns") ; => true
