(ns agent.main
  "An entry that makes an agent of a manifest alone."
  {:visibility :prompt})

(defn run
  "Run the agent on the input's \"task\", with the options under its \"agent\". The result is the value
  that the model returned, once it has passed the result contract."
  {:signature "(input {task :string, agent :map?}) -> :any"}
  [input]
  (return (agent.core/run-result-value (get input "task") (or (get input "agent") {}))))

(defn chat
  "Like run, after the earlier \"messages\" of the input's \"history\". Python's Agent enters here."
  [input]
  (return (agent.core/run-chat (get input "task")
                               (get-in input ["history" "messages"] [])
                               (get input "agent" {}))))
