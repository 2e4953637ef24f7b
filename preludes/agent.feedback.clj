(ns agent.feedback
  "What a model is told after each turn."
  {:visibility :prompt})

(def ^:private report-chars 4096)

(defn- cut [text limit]
  (if (> (count text) limit) (subs text 0 limit) text))

(defn- quoted
  "Text that a program or a tool produced, marked as data. Nothing in it can close the mark."
  [text]
  (str "<untrusted_output>\n"
       (str/replace text #"(?i)<(\s*/?\s*untrusted_output)" "&lt;$1")
       "\n</untrusted_output>"))

(defn- printed [evaluation]
  (str/join (map #(str % "\n") (:prints evaluation))))

(defn- outline
  "What a model needs in order to pick a value apart when it cannot see all of it."
  [value]
  (let [sample (if (sequential? value) (first value) value)]
    (str (name (type value))
         (when (or (coll? value) (string? value)) (str " of " (count value)))
         (when (map? sample) (str ", keys " (pr-str (take 24 (keys sample))))))))

(defn- start-of
  "The value, or a part whose text is right up to the limit and longer. Printing all of a large value would
  take longer than most programs do. Maps are entered to this depth."
  [value limit depth]
  (cond
    (vector? value)
    (loop [items 256]
      (cond (>= items (count value)) value
            (> (count (pr-str (take items value))) (inc limit)) (take items value)
            :else (recur (* 4 items))))

    (and (map? value) (pos? depth))
    (loop [kept (empty value)
           room limit
           names (take (inc limit) (keys value))]
      (if (or (empty? names) (neg? room))
        kept
        (let [part (start-of (get value (first names)) room (dec depth))]
          (recur (assoc kept (first names) part)
                 (- room (count (pr-str (first names) part)))
                 (rest names)))))

    :else value))

(defn success
  "The prints and the value of a program that ran to its end, in at most max-chars between them."
  [evaluation max-chars]
  (let [prints (printed evaluation)
        value (pr-str (start-of (:value evaluation) max-chars 3))
        ;; Each may use what the other leaves, and neither can crowd the other out.
        shown-prints (cut prints (max (quot max-chars 2) (- max-chars (count value))))
        room (- max-chars (count shown-prints))
        prints-cut? (or (not= prints shown-prints) (:prints_truncated? evaluation))
        value-cut? (> (count value) room)]
    (str "The program ran.\n"
         (quoted (str shown-prints
                      (when prints-cut? "...\n")
                      "=> "
                      (if value-cut?
                        (str (cut (str "(" (cut (outline (:value evaluation)) (quot room 2)) ") " value) room) "...")
                        value)))
         (when prints-cut? "\nThe printed text was cut short. Print less.")
         (when value-cut?
           (str "\nThe value was cut short."
                (when (not= :returned (:outcome evaluation))
                  " All of it is in *1: filter, count or describe it there."))))))

(defn- report
  "The error with its place in the program, or else the value that the program failed with."
  [evaluation]
  (quoted (str (cut (printed evaluation) 1024)
               (when (> (count (printed evaluation)) 1024) "...\n")
               (cut (or (:report evaluation) (:message evaluation) (pr-str (:value evaluation)))
                    report-chars))))

(defn evaluation-error
  "For a program that failed and is safe to correct."
  [evaluation]
  (str "The program failed. Its own definitions were dropped, and earlier ones remain.\n"
       (report evaluation)
       (case (:outcome evaluation)
         (:memory_exceeded :history_exceeded :result_exceeded)
         "\nIt held too much. Filter, page or reduce the data before you collect it."
         :timeout "\nIt took too long. Do less in one program."
         "\nSend a corrected program.")))

(defn capability-error
  "For a program that failed with the error of a tool which only reads."
  [evaluation]
  (let [envelope (:value evaluation)]
    (str "A tool call failed, and the program with it. Nothing was changed.\n"
         (quoted (cut (pr-str (select-keys envelope [:kind :reason :message :retryable?])) report-chars))
         (if (:retryable? envelope)
           "\nThe same call may work if you try it again."
           "\nChange the call, or find another way."))))

(defn non-retryable
  "For a program that failed after a call which may have changed something."
  [evaluation]
  (str "The program failed after it called a tool that may have changed something, which cannot be undone.\n"
       (report evaluation)
       "\nDo not repeat that call. Decide from what you know already, and end with (return ...) or (fail ...)."))

(defn protocol-error
  "For a reply that held no usable program."
  [action]
  (str "Nothing was run: "
       (case (:reason action)
         :missing-tool-call "your reply had no tool call. Text alone is not an answer; use (return ...)."
         :empty-reply "your reply was empty."
         :wrong-tool-name "that tool does not exist. The API is called from inside a program."
         :invalid-arguments "the arguments must be one object with the single string \"program\"."
         :empty-program "the program was empty."
         :program-too-large (str "the program was over " (:limit action) " characters. Split the work.")
         "the tool call was malformed.")
       " Call run_ptc_lisp exactly once."))

(defn result-contract
  "For a returned value that the result contract refuses."
  [validation]
  (str "The program ran, but the value that it returned does not have the required shape:\n"
       (cut (str/join "\n" (map #(str "- " (:message %)) (:errors validation))) report-chars)
       "\nReturn a corrected value. Your definitions remain, so do not repeat any call that changes something."))

(defn terminal-source-required
  "For a program that a terminal_only phase would not run."
  [check]
  (str "Nothing was run: from here on, a program must be a single (return ...) or (fail ...) form.\n"
       (report (:diagnostic check))))

(defn turn-budget
  "How many turns are left, counting the next, and what to do about it."
  {:signature "(turns_remaining :int, consolidate_at_turns_remaining :int?) -> :string"}
  [turns-remaining consolidate-at-turns-remaining]
  (if (= 1 turns-remaining)
    "1 turn is left. This program must end with (return ...) or (fail ...)."
    (str turns-remaining " turns are left."
         (when (and consolidate-at-turns-remaining (<= turns-remaining consolidate-at-turns-remaining))
           " Stop exploring, and work what you have into an answer."))))
