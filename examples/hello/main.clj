(ns main "The smallest workflow.")

(defn run
  "Greet the name in the input. `ptc test` runs this example:
  (run {\"name\" \"Ada\"}) ; => {\"greeting\" \"hello Ada\"}"
  [input]
  (return {"greeting" (str "hello " (get input "name"))}))
