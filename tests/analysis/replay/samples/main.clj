(ns main)

(defn run [input]
  {:at (System/currentTimeMillis)
   :stock (mapv #(:value (tool/stock {:item %})) (:items input))
   :said (get (first (pmap #(llm/request {"messages" [{"role" "user" "content" %}]}) ["What next?"])) "content")
   :refused (:reason (llm/request {"messages" [] "model" "absent"}))})
