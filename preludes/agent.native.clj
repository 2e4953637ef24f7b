(ns agent.native
  "How a model hands over a program: a call of the run_ptc_lisp tool."
  {:visibility :prompt})

(defn tool-schema
  "The one tool that the model is offered."
  []
  {"type" "function"
   "function" {"name" "run_ptc_lisp"
               "description" "Run one PTC-Lisp program, and see its value and what it printed."
               "parameters" {"type" "object"
                             "additionalProperties" false
                             "required" ["program"]
                             "properties" {"program" {"type" "string"}}}}})

(defn- text? [value]
  (and (string? value) (not (str/blank? value))))

(defn- call-fault [call max-program-chars]
  (let [{:strs [id args args_error] tool "name"} (when (map? call) call)]
    (cond
      (not (text? id)) :malformed-tool-call
      (not= "run_ptc_lisp" tool) :wrong-tool-name
      (or args_error (not (map? args)) (not= 1 (count args))) :invalid-arguments
      (not (string? (get args "program"))) :invalid-arguments
      (str/blank? (get args "program")) :empty-program
      (> (count (get args "program")) max-program-chars) :program-too-large)))

(defn- fault [{calls "tool_calls" content "content"} max-program-chars]
  (cond
    (or (nil? calls) (= [] calls)) (if (text? content) :missing-tool-call :empty-reply)
    (not (sequential? calls)) :malformed-tool-call
    :else (some #(call-fault % max-program-chars) calls)))

(defn- refusal [reply]
  {:status :error :kind :provider_error :reason :refused :retryable? false
   :model (get reply "model") :details (or (get reply "refusal") (get reply "content"))})

(defn- programs [calls]
  (let [[program & more] (map #(get-in % ["args" "program"]) calls)]
    (merge {:kind :tool-call :program program} (when (seq more) {:more more}))))

(defn normalize
  "What a reply from llm/request asks for. :kind is :tool-call, with the :program, and under :more those of
  any further calls; :protocol-error, with a :reason; :model-output-truncated; or :provider-error or
  :max-calls, with the envelope as :error. A whole call counts even in a reply that was cut short."
  [response max-program-chars]
  (let [{calls "tool_calls" finish "finish_reason" :as reply} (if (map? response) response {})
        reason (fault reply max-program-chars)]
    (cond
      (= :error (:status reply))
      {:kind (if (= :capability_quota (:reason reply)) :max-calls :provider-error) :error reply}

      (= "content_filter" finish) {:kind :provider-error :error (refusal reply)}
      (nil? reason) (programs calls)
      (= "length" finish) {:kind :model-output-truncated}
      :else {:kind :protocol-error :reason reason :limit max-program-chars})))
