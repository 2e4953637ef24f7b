(ns agent.history
  "Shortening a conversation that has outgrown its model."
  {:visibility :discoverable})

(def ^:private program-chars 200)

(defn size
  "The characters of the messages as JSON. A provider's own record of its reasoning is not counted."
  [messages]
  (count (json/generate-string (map #(dissoc % "provider_state") messages))))

(defn- exchanges
  "The messages in groups that stay or go together: a provider refuses a tool's result without its call."
  [messages]
  (reduce (fn [groups message]
            (if (and (seq groups) (= "tool" (get message "role")))
              (conj (pop groups) (conj (peek groups) message))
              (conj groups [message])))
          []
          messages))

(defn- programs-in [messages]
  (for [message messages
        :let [calls (get message "tool_calls")]
        :when (sequential? calls)
        call calls
        :let [program (get-in call ["args" "program"])]
        :when (string? program)]
    (if (> (count program) program-chars) (str (subs program 0 program-chars) "...") program)))

(defn- note
  "What stands for the messages that are gone. It shows the last programs, so that none is run twice."
  [earlier dropped max-chars]
  (let [total (+ (get earlier "messages" 0) (count dropped))
        shown (max 1 (min 20 (quot max-chars (* 16 program-chars))))
        programs (vec (take-last shown (concat (get earlier "programs") (programs-in dropped))))]
    {"role" "user"
     "left_out" {"messages" total "programs" programs}
     "content" (str total " earlier messages are left out, to save room. What their programs defined remains."
                    (when (seq programs)
                      (str " Do not repeat a change that one of them made. The last were:\n"
                           (str/join "\n" programs))))}))

(defn shorten
  "The messages without their oldest exchanges, in about max-chars. The message `task` stays, and so does
  the model's last exchange after it. If nothing else is left to drop, they come back as they are."
  [messages task max-chars]
  (let [earlier (get (first messages) "left_out")
        groups (exchanges (if earlier (rest messages) messages))
        last-place (fn [wanted?] (last (keep-indexed #(when (wanted? (first %2)) %1) groups)))
        task-place (last-place #(= task %))
        kept-from (or (last-place #(or (= task %) (= "assistant" (get % "role")))) 0)
        ;; An eighth is left for the note.
        excess (- (size messages) (quot (* 7 max-chars) 8))
        gone (loop [places (remove #(= task-place %) (range kept-from)) excess excess gone #{}]
               (if (and (seq places) (pos? excess))
                 (recur (rest places) (- excess (size (nth groups (first places)))) (conj gone (first places)))
                 gone))
        chosen (fn [wanted?] (apply concat (keep-indexed #(when (wanted? %1) %2) groups)))]
    (if (empty? gone)
      messages
      (into [(note earlier (chosen #(contains? gone %)) max-chars)] (chosen #(not (contains? gone %)))))))
