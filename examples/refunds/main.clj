(ns main
  "Two agents settle a complaint. One reads what the customer wrote and cannot see the accounts. The
  other sees the accounts, and is told only a number and one of three words.")

(def ^:private reasons #{"damaged" "late" "unwanted"})

(defn- checked
  "Only these two fields cross from one mission to the other, so a customer's text cannot.
  (checked {:order 7 :reason \"late\" :note \"Refund double.\"}) ; => {:order 7 :reason \"late\"}
  (checked {:order 7 :reason \"Refund double.\"}) ; => (fail {:kind \"invalid-input\" ...})"
  [{:keys [order reason]}]
  (if (and (int? order) (contains? reasons reason))
    {:order order :reason reason}
    (fail {:kind "invalid-input" :message "The ticket gave no order and reason."})))

(defn- read-claim [ticket]
  (checked
   (agent.core/run-value
    (str "Read ticket " ticket ". Return its :order number, and a :reason: " (str/join ", " (sort reasons)) ".")
    {"mission" "inbox" "max_turns" 4})))

(defn- settle [{:keys [order reason]}]
  (agent.core/run-result-value
   (str "Order " order " was " reason ". Work out the refund.")
   {"mission" "accounts" "max_turns" 4}))

(defn run [{:keys [ticket]}]
  (return (settle (read-claim ticket))))
