;; Each agent's turns: what it wrote, the first line of what it was told, and what the turn cost.
;;
;;   ptc repl --traces DIRECTORY --inspection DIRECTORY --load turns.clj

(def agents ["bookshop" "timetable"])

(defn microunits [turn]
  (get-in turn [:tokens :total_cost :microunits]))

(defn dollars [amount]
  (if amount (format "$%.6f" (/ amount 1000000)) "cost unknown"))

(defn seen
  "The value or the error that a turn was given of the program before it."
  [turn]
  (some->> (:feedback turn) first :content (re-find #"<untrusted_output>\n(.*)") second))

(defn print-turns [agent run]
  (let [turns (:items (analysis/read (:run_id run) {:collection "turns" :limit 100}))]
    (println (str "\n" agent ": " (:status run) " after " (count turns) " turns"))
    (doseq [[turn following] (map vector turns (conj (vec (rest turns)) nil))]
      (println (str "  turn " (:turn turn) "  " (dollars (microunits turn))))
      (doseq [line (mapcat #(str/split-lines (:source %)) (:generated turn))]
        (println "   " line))
      (when-let [line (seen following)]
        (println "     " line)))
    {:agent agent :status (:status run) :turns (count turns)}))

(for [agent agents
      run (:items (analysis/runs {:name agent}))]
  (print-turns agent run))
