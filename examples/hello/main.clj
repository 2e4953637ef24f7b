(ns main "The smallest workflow.")

(defn run
  "Greet the name in the input."
  [input]
  (return {"greeting" (str "hello " (get input "name"))}))
