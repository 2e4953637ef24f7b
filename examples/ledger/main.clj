(ns main "Close a month's books. This fails on purpose: one entry in ptc.json does not balance.")

(defn- stage [name]
  (workflow.event/annotate "progress" {"stage" name}))

(defn run
  "The turnover in cents, once the audit mission has found every entry balanced."
  [_input]
  (stage "executing")
  (let [turnover (kernel/eval "books" (program (return (audit/turnover data/entries))))]
    (stage "validating")
    (let [verdict (kernel/eval "books" (program (return (audit/check data/entries))))]
      (when-not (= :returned (:outcome verdict))
        (fail {:kind "assertion-failed" :audit (:value verdict)}))
      (stage "completed")
      (return {:turnover_cents (:value turnover)}))))
