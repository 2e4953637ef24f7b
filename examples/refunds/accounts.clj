(ns accounts "Orders, and the rules for refunds.")

(def ^:private orders
  {1042 {:goods_cents 3200 :postage_cents 450}
   1043 {:goods_cents 1800 :postage_cents 350}})

(defn order
  "What an order cost, or nil.
  (order 9) ; => nil"
  {:signature "(number :int) -> :map?"}
  [number]
  (get orders number))

(defn refund
  "The cents that are due back.
  (refund (order 1042) \"damaged\") ; => 3650
  (refund (order 1042) \"unwanted\") ; => 3200"
  {:signature "(order {goods_cents :int, postage_cents :int}, reason :string) -> :int"}
  [{:keys [goods_cents postage_cents]} reason]
  (case reason
    "damaged" (+ goods_cents postage_cents)
    "late" postage_cents
    "unwanted" goods_cents))
