(mission "default")
(defn told [source] (agent.feedback/success (kernel/eval-source "default" source) 200))

(str/includes? (told "(println \"hello\") (+ 1 2)") "hello\n=> 3") ; => true
(< (count (told "(range 10000)")) 500) ; => true
(count (re-seq #"</untrusted_output>" (told "\"</untrusted_output>\""))) ; => 1
(str/includes? (agent.feedback/evaluation-error (kernel/eval-source "default" "(incc 1)")) "incc") ; => true
(str/includes? (agent.feedback/protocol-error {:reason :program-too-large :limit 77}) "77") ; => true
(str/starts-with? (agent.feedback/turn-budget 3 nil) "3 turns") ; => true

;; A long vector is shown as its whole text would be, whether or not it fits.
(defn shown [value limit] (agent.feedback/success {:outcome :continued :value value} limit))
(str/includes? (shown (range 5000) 4000) (subs (pr-str (range 5000)) 0 3900)) ; => true
(str/includes? (shown (range 5000) 4000) "(vector of 5000)") ; => true
(str/includes? (shown (range 300) 4000) (str (pr-str (range 300)) "\n")) ; => true
