(fake tool/ping true)

(let [left #(:workflow_capability_calls (runtime/remaining))
      before (left)]
  (tool/ping {})
  (- before (left)))
; => 1
(get-in (runtime/usage) [:capability_calls :workflow "ping"]) ; => 1
