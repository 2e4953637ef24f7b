(ns main)

(defn run [input]
  (println "asking")
  (let [reply (tool/llm-request {:messages [{:role "user" :content (:question input)}]})]
    (return {:answer (get-in reply [:value :content]) :mm 1200.0})))
