(ns result
  "One shape for success and failure, for workflows that want one."
  {:visibility :prompt})

(defn ok
  "A success.
  (result/ok 3) ; => {:ok true :value 3}"
  [value]
  {:ok true :value value})

(defn error
  "A failure.
  (result/error :invalid-input :empty) ; => {:ok false :kind :invalid-input :reason :empty}"
  [kind reason]
  {:ok false :kind kind :reason reason})

(defn ok?
  "Whether the argument is a success, as ok makes them.
  (result/ok? (result/ok nil)) ; => true
  (result/ok? {:ok \"yes\"}) ; => false"
  [outcome]
  (and (map? outcome) (true? (:ok outcome))))
