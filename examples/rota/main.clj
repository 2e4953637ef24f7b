(ns main "One agent for each day, side by side. Each reads the diary first, and then can only decide.")

(def ^:private phases
  [{"mission" "diary" "max_turns" 2 "instruction" "Return who is free, with the shifts that each has worked."}
   {"mission" "desk" "max_turns" 1 "instruction" "Return one name." "terminal_only" true}])

(defn- choose [day]
  (agent.core/run-phased-result-value
   (str "Choose who opens the library on " day ". Prefer whoever has worked least.")
   {"phases" phases}))

(defn run [{:keys [days]}]
  (return (zipmap days (pmap choose days))))
