(mission "sums" [result] {:base 10})

(kernel/eval "sums" (program (def x (inc data/base)) x)) ; => {:outcome :continued :value 11 ...}
(kernel/eval-source "sums" "(return (result/ok x))") ; => {:outcome :returned :value {:ok true :value 11} ...}
(:value (kernel/eval-with "sums" (program (+ x (:n data/params))) {:n 1})) ; => 12
(:value (kernel/eval-source-with "sums" "data/params" [1 2])) ; => [1 2]
(kernel/eval-source "sums" "(inc nil)") ; => {:outcome :evaluation_error :kind :type_error :retryable? true ...}
(kernel/eval-source "other" "1") ; => {:status :error :reason :unknown_mission ...}

(:outcome (kernel/check-source "sums" "(inc x)")) ; => :valid
(kernel/check-source "sums" "(inc y)") ; => {:outcome :invalid :diagnostic {:kind :unbound_var ...} ...}
(:outcome (kernel/check-terminal-source "sums" "(inc x)")) ; => :invalid
(:outcome (kernel/check-terminal-source "sums" "(return x)")) ; => :valid

(str/includes? (kernel/mission-inventory "sums") "result/ok?") ; => true
(str/includes? (kernel/mission-model-context "sums") "data/base") ; => true
(kernel/validate-result 1) ; => {:valid? true :enforced? false :errors []}
(kernel/result-type) ; => nil
