(ns llm
  "Ask the models that the host installed, whoever provides them."
  {:visibility :prompt})

(defn request
  "Send \"messages\", and optionally \"system\", \"tools\" and \"model\" (an alias), to a model.

  Gives the reply: \"content\", \"model\", and where there are any, \"tool_calls\" (each with \"id\",
  \"name\" and \"args\"), \"tokens\", \"finish_reason\" and \"output_limit\". A call that fails gives its
  error envelope instead, so test :status before you read a reply."
  [request]
  (let [response (tool/llm-request request)]
    (if (= :ok (:status response))
      (:value response)
      response)))
