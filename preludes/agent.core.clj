(ns agent.core
  "The agent loop: ask a model for a program, run it in a mission, and tell the model what happened."
  {:visibility :prompt})

;; This file calls only the documented exports of agent.prompt, agent.feedback, agent.native, agent.history
;; and agent.retry, and reads as little as it can of what they give, so that any of them can be replaced.

;; Each kernel-*-failure route ends the run. The `fail` around it is for a report that the Kernel refuses.

;;; Options

(def ^:private bounds
  {"max_turns" {:default 24 :most 128}
   "max_program_chars" {:default 64000 :most 1000000}
   "max_observation_chars" {:default 2048 :most 65536}
   "max_transcript_chars" {:default 262144 :most 1000000}})

(def ^:private common-options
  ["model" "fallback" "max_program_chars" "max_observation_chars" "max_transcript_chars"
   "consolidate_at_turns_remaining" "instructions" "shorten" "text_answers"])

(defn- refuse [option rule]
  (fail (tool/kernel-agent-config-failure {:option option :rule rule})))

(defn- text? [value]
  (and (string? value) (not (str/blank? value))))

(defn- check-count [option value most]
  (when-not (and (integer? value) (<= 1 value most))
    (refuse option (str "must be an integer from 1 to " most ", not "
                        (if (integer? value) value (str "of type " (name (or (type value) :nil))))))))

(defn- known-keys
  "The map with its keys spelt as in JSON, so that :max-turns is \"max_turns\"."
  [given known]
  (update-keys given
               (fn [key]
                 (let [option (if (keyword? key) (str/replace (name key) "-" "_") (str key))]
                   (when-not (some #{option} known)
                     (fail (tool/kernel-agent-config-failure {:unknown option :known known})))
                   option))))

(defn- checked-phase [last? phase]
  (when-not (map? phase)
    (refuse "phases" "must hold only maps"))
  (let [{:strs [mission max_turns instruction terminal_only] :as phase}
        (known-keys phase ["mission" "max_turns" "instruction" "terminal_only"])]
    (check-count "max_turns" max_turns 128)
    (cond
      (not (text? mission)) (refuse "mission" "must be the name of a mission")
      (not (or (nil? instruction) (text? instruction))) (refuse "instruction" "must be text")
      (not (contains? #{nil true false} terminal_only)) (refuse "terminal_only" "must be true or false")
      (and terminal_only (not last?)) (refuse "terminal_only" "is for the last phase alone")
      :else phase)))

(defn- checked-phases [phases]
  (when-not (and (sequential? phases) (<= 1 (count phases) 8))
    (refuse "phases" "must be a vector of 1 to 8 phases"))
  (map-indexed #(checked-phase (= (inc %1) (count phases)) %2) phases))

(defn- plan
  "What stays fixed through one loop. A loop without phases has just one."
  [cfg own-options]
  (let [given (known-keys cfg (concat own-options common-options))
        cfg (reduce-kv (fn [cfg option {:keys [default most]}]
                         (let [value (if (nil? (get cfg option)) default (get cfg option))]
                           (check-count option value most)
                           (assoc cfg option value)))
                       given
                       bounds)
        phased? (= ["phases"] own-options)
        phases (checked-phases (if phased?
                                 (get cfg "phases")
                                 [{"mission" (if-some [mission (get cfg "mission")] mission "default")
                                   "max_turns" (get cfg "max_turns")}]))
        turns (reduce + (map #(get % "max_turns") phases))]
    (when (> turns 128)
      (refuse "phases" (str "may have 128 turns between them, not " turns)))
    (when-some [threshold (get cfg "consolidate_at_turns_remaining")]
      (check-count "consolidate_at_turns_remaining" threshold turns))
    (doseq [option ["result_envelope" "shorten" "text_answers"]]
      (when-not (contains? #{nil true false} (get cfg option))
        (refuse option "must be true or false")))
    (when-not (string? (or (get cfg "instructions") ""))
      (refuse "instructions" "must be text"))
    {:cfg cfg :phases phases :phased? phased? :turns turns}))

;;; The conversation

(defn- host-failure [kind reason]
  (fail (result/error kind reason)))

(defn- at-limit [report]
  (fail (tool/kernel-runtime-limit-failure report)))

(defn- provider-failed [envelope]
  (fail (tool/kernel-llm-provider-failure {:error envelope})))

(defn- prompt-state [value]
  (if (map? value) value (host-failure :invalid-prompt "The prompt's state must be a map.")))

(defn- phase-of [{:keys [phases phase]}]
  (nth phases phase))

(defn- mission-of [state]
  (get (phase-of state) "mission"))

(defn- last-phase? [{:keys [phases phase]}]
  (= (inc phase) (count phases)))

(defn- turns-left [state]
  (- (get (phase-of state) "max_turns") (:phase-turn state)))

(defn- paced [state text]
  (str text "\n\n"
       (agent.feedback/turn-budget (turns-left state) (get (:cfg state) "consolidate_at_turns_remaining"))))

(defn- user [text]
  {"role" "user" "content" text})

(defn- duties
  "What the host asks for. It is added here, so that no replacement of agent.prompt can leave it out."
  [{:keys [cfg validate?] :as state}]
  (let [result-type (when (and validate? (last-phase? state)) (kernel/result-type))
        instructions (get cfg "instructions")]
    (str (when result-type (str "\n\nThe value that you return must have this type\n" result-type))
         (when (text? instructions) (str "\n\nInstructions\n" instructions)))))

(defn- begin-phase [state index opening]
  (let [state (assoc state :phase index :phase-turn 0)
        {:strs [instruction terminal_only] :as phase} (phase-of state)
        cfg (merge (dissoc (:cfg state) "phases") (select-keys phase ["mission" "max_turns"]))
        parts [opening
               instruction
               (when terminal_only "Each program must now be a single (return ...) or (fail ...) form.")]
        message (user (paced state (str/join "\n\n" (remove nil? parts))))]
    (-> state
        (assoc :prompt (prompt-state (agent.prompt/initial-state cfg))
               :duties (duties state)
               :task (or (:task state) message))
        (update :messages conj message))))

(defn- exchange
  "The model's message, just as it came, and our answer. A provider insists that each tool call has a result."
  [{:keys [reply notice earlier-answers]} answer]
  (let [calls (get reply "tool_calls")
        answer (if notice (str notice "\n\n" answer) answer)
        ids (when (sequential? calls) (map #(when (map? %) (get % "id")) calls))
        answers (concat earlier-answers [answer] (repeat (count ids) "This call was not run."))]
    (into [(llm/message reply)]
          (if (and (seq ids) (every? text? ids))
            (map (fn [id text] {"role" "tool" "tool_call_id" id "content" text}) ids answers)
            [(user answer)]))))

(defn- system-prompt [{:keys [prompt duties]}]
  (let [system (agent.prompt/render prompt)]
    (cond
      (and (map? system) (= :error (:status system))) (host-failure :mission-unavailable system)
      (not (text? system)) (host-failure :invalid-prompt "The prompt must render as text.")
      :else (str system duties))))

(defn- shortened
  "The state with a conversation of about max-chars, or nil if it may not or cannot be made shorter."
  [{:keys [cfg messages task] :as state} max-chars]
  (when (get cfg "shorten")
    (let [fewer (agent.history/shorten messages task max-chars)]
      (when (< (agent.history/size fewer) (agent.history/size messages))
        (assoc state :messages fewer)))))

(defn- framed
  "The state with a :frame, the request less its messages, and the :room that this leaves for them."
  [{:keys [cfg] :as state}]
  (let [frame (merge {"system" (system-prompt state) "messages" []}
                     (when-let [tool (agent.native/tool-schema)] {"tools" [tool]})
                     (select-keys cfg ["model" "fallback"]))]
    (if (= frame (:frame state))
      state
      (let [used (- (count (json/generate-string frame)) (count "[]"))]
        (assoc state :frame frame :room (- (get cfg "max_transcript_chars") used))))))

(defn- asked
  "The state with the model's :reply. A conversation is cut well below the limit, so that the next requests
  begin alike and a provider's cache serves them."
  [state]
  (loop [{:keys [cfg frame room messages] :as state} (framed state)]
    (let [size (agent.history/size messages)]
      (if (> size room)
        (recur (or (shortened state (quot (* 2 room) 3))
                   (at-limit {:limit "max_transcript_chars" :limit-value (get cfg "max_transcript_chars")})))
        (let [reply (llm/request (assoc frame "messages" messages))
              overflowed? (contains? #{:context_exceeded :argument_exceeded} (:reason reply))]
          (if-let [shorter (when overflowed? (shortened state (quot size 2)))]
            (recur shorter)
            (assoc state :reply reply)))))))

;;; One turn. Each step gives the next state, which holds an :outcome once the loop is over.

(defn- subject-failure [state kind reason]
  (assoc state :outcome {:status :subject-failure :kind kind :error (result/error kind reason)}))

(defn- accepted [state value]
  (assoc state :outcome {:status :returned :value value}))

(defn- may-go-on? [state]
  (and (> (turns-left state) 1)
       (agent.retry/retry? (:phase-turn state) (get (phase-of state) "max_turns"))))

(defn- next-phase [state answer]
  (-> state
      (update :messages into (exchange state answer))
      (update :turn inc)
      (begin-phase (inc (:phase state))
                   "That phase is over, and the next begins. The system prompt lists what you can use now.")))

(defn- go-on
  "Give the model `answer` and another turn, in this phase or the next. `event` is what the turn came to."
  [state event answer]
  (cond
    (may-go-on? state)
    (let [following (-> state (update :turn inc) (update :phase-turn inc))
          news {:type event :turn (:turn state) :turns-remaining (turns-left following)}]
      (-> following
          (update :prompt #(prompt-state (agent.prompt/transition % news)))
          (update :messages into (exchange state (paced following answer)))))

    (last-phase? state)
    (subject-failure state :turn-limit (case event
                                         :evaluation-success :intermediate-result
                                         :capability-error :evaluation-error
                                         event))

    :else (next-phase state answer)))

(defn- observation [state evaluation]
  (agent.feedback/success evaluation (get (:cfg state) "max_observation_chars")))

(defn- failure-class [failure]
  (dissoc failure :count))

(defn- failure-line [{:keys [name kind reason count]}]
  (str "- " count (if (= 1 count) " call" " calls") " of tool/" name ": " (pr-str kind) " " (pr-str reason)))

(defn- noting-failures
  "Put in :notice the failed calls that no program checked, and that the model has yet to see. The words are
  here, and not in agent.feedback, so that no replacement can leave them out."
  [{:keys [shown] :as state} {:keys [unchecked_failures inherited_failures printed_failures]}]
  (let [unseen (concat unchecked_failures
                       (remove #(contains? shown (failure-class %))
                               (concat inherited_failures printed_failures)))]
    (if (empty? unseen)
      state
      (assoc state
             :shown (into shown (map failure-class unseen))
             :notice (str "These calls failed, and so had no :value. Whatever was computed from them without "
                          "acting on their :status may be wrong.\n"
                          (str/join "\n" (map failure-line unseen)))))))

(defn- held-back
  "A returned value that rests on failed calls is no answer until the model has seen them."
  [state evaluation]
  (let [changed? (false? (:retryable? evaluation))]
    (go-on (if changed? (assoc state :unsafe-program (:program (:action state))) state)
           :unchecked-failures
           (str (observation state evaluation)
                "\nThat value was not taken as your answer. Deal with the failures, or (fail ...) if the "
                "task needs those calls."
                (when changed? " The other calls may have changed something, so do not repeat them.")))))

(defn- returned [state {:keys [value] :as evaluation}]
  (cond
    (not (last-phase? state)) (next-phase state (observation state evaluation))
    (:notice state) (held-back state evaluation)
    :else
    (let [validation (when (:validate? state) (kernel/validate-result value))]
      (cond
        (or (nil? validation) (:valid? validation)) (accepted state value)
        (may-go-on? state) (go-on state :result-contract-error (agent.feedback/result-contract validation))
        :else (fail (tool/kernel-result-contract-failure {:value value :turns (:turns state)}))))))

(defn- unsafe
  "After a failure that may have changed something, the model gets one chance to close."
  [state evaluation]
  (if (or (:unsafe-program state) (and (last-phase? state) (not (may-go-on? state))))
    (subject-failure state :non-retryable-evaluation (:kind evaluation))
    (go-on (assoc state :unsafe-program (:program (:action state)))
           :evaluation-error
           (agent.feedback/non-retryable evaluation))))

(defn- admitted
  "What the Kernel gave, unless it refused to look at the program. No correction could change that."
  [{:keys [status outcome reason] :as answer}]
  (cond
    (= :error status) (host-failure :mission-unavailable answer)
    (= :subordinate_evaluations reason) (at-limit {:limit reason})
    (#{:busy :limit_exceeded} outcome) (host-failure :evaluation-unavailable (:message answer))
    :else answer))

(defn- continued
  "Go on to the reply's next program, if it has one and there is nothing that the model must see first."
  [{:keys [action notice] :as state} evaluation]
  (if (and (seq (:more action)) (not notice))
    (-> state
        (update :earlier-answers conj (observation state evaluation))
        (update :action assoc :program (first (:more action)) :more (rest (:more action)))
        (assoc :mid-turn? true))
    (go-on state :evaluation-success (observation state evaluation))))

(defn- evaluate [state program]
  (let [{:keys [outcome retryable?] :as evaluation} (admitted (kernel/eval-source (mission-of state) program))
        state (noting-failures state evaluation)]
    (case outcome
      :returned (returned state evaluation)
      :continued (continued state evaluation)
      :failed (if retryable?
                (go-on state :capability-error (agent.feedback/capability-error evaluation))
                (subject-failure state :model-program-failed (:value evaluation)))
      (if retryable?
        (go-on state :evaluation-error (agent.feedback/evaluation-error evaluation))
        (unsafe state evaluation)))))

(defn- act [state program]
  (let [check (when (get (phase-of state) "terminal_only")
                (admitted (kernel/check-terminal-source (mission-of state) program)))]
    (cond
      (= :invalid (:outcome check))
      (go-on state :terminal-source-required (agent.feedback/terminal-source-required check))

      (and program (= program (:unsafe-program state)))
      (subject-failure state :non-retryable-evaluation :repeated-program)

      :else (evaluate state program))))

(defn- annotate [{:keys [turn turns phased? phase phase-turn] :as state} kind]
  (workflow.event/annotate "agent-action"
                           (merge {:turn turn :max-turns turns :kind kind}
                                  (when phased?
                                    {:phase phase :phase-turn phase-turn :mission (mission-of state)}))))

(defn- provider-failure [state error model]
  (if (#{:exception :exit} (:reason error))
    (provider-failed error) ; the host's own code crashed, which another model would only hide
    (assoc state :outcome (merge {:status :provider-failure :error error} (when model {:model model})))))

(defn- corrected
  "A model may come back from one empty reply. After a second, more turns would only cost more."
  [{:keys [action] :as state} previous model]
  (tool/kernel-agent-protocol-error {})
  (if (and (= :empty-reply (:reason action))
           (or (= :empty-reply (:reason previous)) (and (last-phase? state) (not (may-go-on? state)))))
    (provider-failure state
                      {:status :error :kind :provider_error :reason :empty_reply :retryable? true :model model}
                      model)
    (go-on state :protocol-error (agent.feedback/protocol-error action))))

(defn- staying-with
  "Once the fallback has answered, it keeps the conversation, which now holds its own reasoning."
  [cfg model]
  (if (and model (= model (get cfg "fallback")))
    (-> cfg (assoc "model" model) (dissoc "fallback"))
    cfg))

(defn- action-of [cfg reply]
  (let [action (agent.native/normalize reply (get cfg "max_program_chars"))]
    (if (and (get cfg "text_answers") (= :missing-tool-call (:reason action)))
      {:kind :text-answer}
      action)))

(defn- take-turn [{:keys [cfg] previous :action :as state}]
  (let [{:keys [reply] :as state} (asked state)
        {:keys [kind] :as action} (action-of cfg reply)
        model (or (get reply "model") (get cfg "model"))
        state (assoc state
                     :action action :notice nil :earlier-answers []
                     :cfg (staying-with cfg model))]
    ;; The trace's kinds are a closed set, in which an answer in text stands for a call of (return text).
    (annotate state (if (= :text-answer kind) :tool-call kind))
    (case kind
      :tool-call (act state (:program action))
      :text-answer (returned state {:outcome :returned :value (get reply "content")})
      :protocol-error (corrected state previous model)
      :model-output-truncated (at-limit {:limit "max_tokens" :model model})
      (:provider-error :max-calls) (provider-failure state (or (:error action) reply) model)
      (host-failure :unknown-action kind))))

;;; Entries

(def ^:private single ["mission" "max_turns"])

(defn- conversation
  "The messages so far. The reply that ended the loop is given its answer here, since no request followed."
  [{:keys [messages outcome action] :as state}]
  (let [ending (if (= :returned (:status outcome))
                 "The program ran, and its value was taken as your answer."
                 "The task ended here, with no answer. Any calls that the program made do stand.")]
    (case (when outcome (:kind action))
      :text-answer (conj messages (llm/message (:reply state)))
      :tool-call (into messages (exchange state ending))
      messages)))

(defn- finished [plan task]
  (loop [state (begin-phase (merge {:turn 0 :messages [] :shown #{}} plan) 0 task)]
    (when (:chat? state)
      (tool/kernel-agent-conversation {:messages (conversation state) :answer (:value (:outcome state))}))
    (cond
      (:outcome state) state
      (:mid-turn? state) (recur (act (dissoc state :mid-turn?) (:program (:action state))))
      :else (recur (take-turn state)))))

(defn- value-of [plan task]
  (let [{:keys [status kind value error]} (:outcome (finished plan task))]
    (cond
      (= :returned status) value
      (= :provider-failure status) (provider-failed error)
      (= :turn-limit kind) (at-limit {:limit "agent_turns" :limit-value (:turns plan) :reason (:reason error)})
      :else (fail error))))

(defn check-options
  "Fail the workflow unless one of the functions below would take these options. No model is asked."
  {:signature "(cfg :map) -> :any" :visibility :discoverable}
  [cfg]
  (plan cfg (if (contains? cfg "phases") ["phases"] (conj single "result_envelope")))
  nil)

(defn run-outcome
  "Run the loop, and give how it ended as data. :status is :returned, with the :value; :subject-failure,
  with a :kind and an :error; or :provider-failure, with the envelope as :error and the alias as :model."
  {:signature "(task :string, cfg :map) -> :any"}
  [task cfg]
  (:outcome (finished (plan cfg single) task)))

(defn run-value
  "Run the loop, and give the value that the model returned. Any other ending fails the workflow."
  {:signature "(task :string, cfg :map) -> :any"}
  [task cfg]
  (value-of (plan cfg single) task))

(defn run-result-value
  "Like run-value, and the model is asked to correct a value that the result contract refuses."
  {:signature "(task :string, cfg :map) -> :any"}
  [task cfg]
  (value-of (assoc (plan cfg single) :validate? true) task))

(defn run-chat
  "Like run-result-value, after the `messages` of an earlier loop. The host can read back the conversation."
  {:signature "(task :string, messages [:map], cfg :map) -> :any"}
  [task messages cfg]
  (value-of (assoc (plan cfg single) :validate? true :chat? true :messages messages) task))

(defn run-phased-result-value
  "Like run-result-value, with one conversation across \"phases\". Each has a \"mission\" and \"max_turns\",
  and may have an \"instruction\". A return ends its phase; the last phase's value is the result."
  {:signature "(task :string, cfg :map) -> :any"}
  [task cfg]
  (value-of (assoc (plan cfg ["phases"]) :validate? true) task))

(defn run
  "Run the loop, and end the workflow with {:ok true :value value}, or with the bare value when
  \"result_envelope\" is false."
  {:signature "(task :string, cfg :map) -> :any"}
  [task cfg]
  (let [plan (plan cfg (conj single "result_envelope"))
        value (value-of plan task)]
    (return (if (false? (get (:cfg plan) "result_envelope")) value (result/ok value)))))
