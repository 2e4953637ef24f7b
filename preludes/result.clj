(ns result
  "One shape for success and failure, for workflows that want one."
  {:visibility :prompt})

(defn ok
  "A success: {:ok true :value value}."
  [value]
  {:ok true :value value})

(defn error
  "A failure: {:ok false :kind kind :reason reason}."
  [kind reason]
  {:ok false :kind kind :reason reason})

(defn ok?
  "Whether the argument is a success, as ok makes them."
  [outcome]
  (and (map? outcome) (true? (:ok outcome))))
