(ns main "Summarise rain gauges. A contract checks the input before any of this runs.")

(defn- summary [[station readings]]
  (let [measured (filter :mm readings)]
    {:station station
     :total_mm (reduce + (map :mm measured))
     :wettest_day (:day (last (sort-by :mm measured)))
     :missing_days (- (count readings) (count measured))}))

(defn run
  "One row for each station, wettest first. A day with no reading is missing, not dry."
  [input]
  (workflow.event/annotate "progress" {"stage" "executing"})
  (let [stations (->> (:readings input)
                      (group-by :station)
                      (map summary)
                      (sort-by :total_mm >))]
    (workflow.event/annotate "progress" {"stage" "completed"})
    (return {:stations stations})))
