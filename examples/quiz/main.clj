(ns main "Grade untrusted programs. They run in a mission, which cannot see the expected answer.")

(defn- grade [expected source]
  (let [checked (kernel/check-source "sandbox" source)]
    (if-let [problem (:diagnostic checked)]
      {:verdict "refused" :why (:kind problem)}
      (let [{:keys [outcome value kind]} (kernel/eval-source "sandbox" source)]
        (cond
          (not (#{:continued :returned} outcome)) {:verdict "crashed" :why (or kind outcome)}
          (= value expected) {:verdict "right"}
          :else {:verdict "wrong" :answer value})))))

(defn run
  "A verdict for each submission. None of them can fail the run."
  [{:keys [expected submissions]}]
  (return (update-vals submissions #(grade expected %))))
