(ns llm
  "Ask the models that the host installed, whoever provides them."
  {:visibility :prompt})

(defn- worth-another-model?
  "Whether the fault lies with the provider, and not with the request or the host's own code."
  [{:keys [kind reason]}]
  (and (#{:provider_error :timeout} kind)
       (not (#{:invalid_request :refused :exception :exit} reason))))

(defn- falling-back [request]
  (-> request
      (dissoc :model "model" :fallback "fallback")
      (assoc "model" (get request "fallback") "retry" {"attempt" 1 "wait_ms" 0})))

(defn request
  "Send \"messages\", and optionally \"system\", \"tools\" and \"model\" (an alias), to a model.

  Gives the reply: \"content\", \"model\", and where there are any, \"tool_calls\" (each with \"id\",
  \"name\" and \"args\"), \"reasoning\", \"tokens\", \"finish_reason\" and \"output_limit\". A live model's
  passing failures are retried, and then the alias under \"fallback\" is asked. A call that still fails
  gives its error envelope instead, so test :status before you read a reply."
  [request]
  (loop [request request]
    (let [response (tool/llm-request request)]
      (cond
        (= :ok (:status response)) (:value response)
        (:retry response) (recur (assoc request "retry" (:retry response)))
        (and (worth-another-model? response) (get request "fallback")) (recur (falling-back request))
        :else response))))

(defn message
  "A reply as the assistant's message in the next request, with the reasoning that its provider wants back."
  [reply]
  (assoc (select-keys reply ["content" "tool_calls" "provider_state"]) "role" "assistant"))
