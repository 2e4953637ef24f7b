(ns audit "Double-entry checks, in cents." {:visibility :prompt})

(defn turnover
  "The sum of all debits."
  [entries]
  (reduce + (map :debit entries)))

(defn check
  "True if every entry balances. Otherwise fails, naming those that do not."
  [entries]
  (if-let [unbalanced (seq (remove #(= (:debit %) (:credit %)) entries))]
    (fail {:unbalanced (map :memo unbalanced)})
    true))
