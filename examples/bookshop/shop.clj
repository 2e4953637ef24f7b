(ns shop "The bookshop's accounts." {:visibility :prompt})

(defn earned
  "What one sale brought in, in cents."
  {:signature "(sale {copies :int, price_cents :int, refunded :bool}) -> :int"}
  [sale]
  (if (:refunded sale) 0 (* (:copies sale) (:price_cents sale))))
