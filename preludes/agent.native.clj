(ns agent.native
  "How a model hands over a program: one call of the run_ptc_lisp tool."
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

(defn- fault [calls max-program-chars]
  (let [call (when (sequential? calls) (first calls))
        {:strs [id args args_error] tool "name"} (when (map? call) call)]
    (cond
      (or (nil? calls) (= [] calls)) :missing-tool-call
      (not (map? call)) :malformed-tool-call
      (> (count calls) 1) :multiple-tool-calls
      (not (text? id)) :malformed-tool-call
      (not= "run_ptc_lisp" tool) :wrong-tool-name
      (or args_error (not (map? args)) (not= 1 (count args))) :invalid-arguments
      (not (string? (get args "program"))) :invalid-arguments
      (str/blank? (get args "program")) :empty-program
      (> (count (get args "program")) max-program-chars) :program-too-large)))

(defn normalize
  "What a reply from llm/request asks for. :kind is :tool-call, with the :program; :protocol-error, with
  a :reason; :model-output-truncated; or :provider-error or :max-calls, with the envelope as :error.
  A whole call counts even in a reply that was cut short."
  [response max-program-chars]
  (let [{calls "tool_calls" finish "finish_reason" :as reply} (if (map? response) response {})
        reason (fault calls max-program-chars)]
    (cond
      (= :error (:status reply))
      {:kind (if (= :capability_quota (:reason reply)) :max-calls :provider-error) :error reply}

      (nil? reason) {:kind :tool-call :program (get-in calls [0 "args" "program"])}
      (= "length" finish) {:kind :model-output-truncated}
      :else {:kind :protocol-error :reason reason :limit max-program-chars})))
