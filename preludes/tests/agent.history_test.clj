(def task {"role" "user" "content" "Count."})
(defn turn [id]
  [{"role" "assistant" "tool_calls" [{"id" id "args" {"program" (str "(step " id ")")}}]}
   {"role" "tool" "tool_call_id" id "content" (str/join (repeat 500 "x"))}])
(def messages (into [task] (mapcat turn ["1" "2" "3"])))

(agent.history/size [task]) ; => 36
(= messages (agent.history/shorten messages task 10000)) ; => true

(def shorter (agent.history/shorten messages task 1600))
(map #(get % "role") shorter) ; => ["user" "user" "assistant" "tool" "assistant" "tool"]
(get (first shorter) "left_out") ; => {"messages" 2 "programs" ["(step 1)"]}

(def shortest (agent.history/shorten shorter task 1))
(= (rest shortest) (into [task] (turn "3"))) ; => true
(get-in (first shortest) ["left_out" "messages"]) ; => 4
(= shortest (agent.history/shorten shortest task 1)) ; => true
