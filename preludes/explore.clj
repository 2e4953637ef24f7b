(ns explore
  "Everyday questions about recorded runs, each in one form and with no
  paging by hand.

  A run is its id, a unique prefix of it, \"latest\", \"failed\" for the latest
  that failed, \"latest~2\" for two before that, or any map that has a run_id.
  Filters are those of analysis/runs, the status \"open\", and days:
  {\"days\" 7} keeps the runs that started in the last week."
  {:visibility :prompt})

(defn- options [given]
  (when-not (or (map? given) (nil? given))
    (fail (str "Filters are a map, such as {\"days\" 7}, but got " (pr-str given) ".")))
  (into {}
        (for [[key value] given]
          [(str/replace (name key) "-" "_") (if (keyword? value) (name value) value)])))

(defn- run-filters [given]
  (let [{days "days" status "status" :as filters} (options given)]
    (when-not (contains? #{nil "ok" "error" "open"} status)
      (fail (str "A run's status is \"ok\", \"error\" or \"open\", but got " (pr-str status) ".")))
    (when-not (or (nil? days) (and (number? days) (<= 0 days 10000)))
      (fail (str "days is a number from 0 to 10000, but got " (pr-str days) ".")))
    (if days
      (let [since (- (System/currentTimeMillis) (long (* days 86400000)))]
        (assoc (dissoc filters "days") "from" (str (Instant/ofEpochMilli since))))
      filters)))

(defn- fold [fetch given step initial]
  (get (cap/fold-pages #(fetch (merge {"limit" 100} given (when % {"cursor" %})))
                       step
                       initial
                       {"max_pages" 1000000})
       "value"))

(defn- dollars [microunits]
  (if microunits
    (format "$%d.%06d" (quot microunits 1000000) (rem microunits 1000000))
    "unknown"))

(defn- row [run]
  (let [spend (get run "llm_spend")]
    {"run_id" (get run "run_id")
     "started" (str (subs (get run "start_timestamp") 0 19) "Z")
     "status" (or (get run "status") "open")
     "cause" (get run "terminal_reason")
     "ms" (get run "duration_ms")
     "llm_calls" (get run "llm_calls")
     "cost" (if (= "empty" (get spend "state"))
              "none"
              (dollars (get-in spend ["total_cost" "microunits"])))}))

(defn runs
  "Every run that the filters select, newest first, as short rows. With a
  view, the items of analysis/runs instead. With a limit, only that many."
  ([] (runs {}))
  ([filters]
   (let [{view "view" limit "limit" :as given} (run-filters filters)
         open? (= "open" (get given "status"))
         query (cond-> (merge {"view" "full"} given) open? (dissoc "status"))
         shape (if view identity row)
         step #(if (and open? (get %2 "status")) %1 (conj %1 (shape %2)))]
     (if (and limit (not open?) (<= limit 100))
       (map shape (get (analysis/runs query) "items"))
       (cond->> (fold analysis/runs (dissoc query "limit") step [])
         limit (take limit))))))

(defn latest
  "The newest run that the filters select, or nil."
  ([] (latest {}))
  ([filters] (first (runs (assoc (options filters) "limit" 1)))))

(defn- summaries-of [filters]
  (runs (assoc (options filters) "view" "summary")))

(defn- ids [filters]
  (map #(get % "run_id") (summaries-of filters)))

(defn- ranked
  "The id that a name such as latest or failed~2 stands for, or nil for any other text."
  [text]
  (when-let [[_ kind back] (re-matches #"(latest|failed)(?:~([0-9]{1,9}))?" text)]
    (let [back (parse-long (or back "0"))
          found (ids (cond-> {"limit" (inc back)} (= "failed" kind) (assoc "status" "error")))]
      (or (nth found back nil)
          (fail (str text " names nothing: the evidence holds " (count found)
                     (when (= "failed" kind) " failed") (if (= 1 (count found)) " run." " runs.")))))))

(defn- begun-by [text]
  (let [found (filter #(or (str/starts-with? % text) (str/starts-with? % (str "cmd-" text))) (ids {}))]
    (case (count found)
      ;; The capability's own refusal says whether the run is unknown or isolated.
      0 (get-in (analysis/open text) ["run" "run_id"])
      1 (first found)
      (fail (str (count found) " runs begin with " text ". Give more of the id.")))))

(defn- summary [id]
  (latest {"run_id" id "view" "summary"}))

(defn run-id
  "The whole id of a run."
  [run]
  (cond
    (and (map? run) (get run "run_id")) (get run "run_id")
    (keyword? run) (run-id (name run))
    (not (string? run)) (fail "A run is an id, a prefix of one, \"latest\", or a map with a run_id.")
    (summary run) run
    :else (or (ranked run) (begun-by run))))

(defn- selected
  "The ids of one run, a list of runs, or the runs that filters select. None comes twice."
  [which]
  (cond
    (and (map? which) (not (contains? which "run_id"))) (ids which)
    (or (sequential? which) (set? which)) (distinct (map run-id which))
    :else [(run-id which)]))

(defn- fold-items [id query step initial]
  (fold #(analysis/read id %) query step initial))

(defn items
  "Every item of one of a run's collections."
  ([run collection] (items run collection {}))
  ([run collection filters]
   (fold-items (run-id run) (assoc (options filters) "collection" (name collection)) conj [])))

(defn- span-id [{data "data" type "type"}]
  (cond
    (str/starts-with? type "capability-") (get data "capability_id")
    (str/starts-with? type "evaluation-") (get data "evaluation_id")))

(defn timeline
  "A run's steps as short rows: each evaluation or call with how it ended,
  and each other event."
  ([] (timeline "latest"))
  ([run]
   (let [events (items run "activity")
         spans (group-by span-id events)]
     (for [event events
           :let [span (if-let [id (span-id event)] (get spans id) [event])]
           :when (= event (first span))
           :let [data (apply merge (map #(get % "data") span))]]
       {"sequence" (get event "sequence")
        "type" (str/replace (get event "type") #"^workflow-|(?<=capability|evaluation)-(started|stopped)$" "")
        "name" (some data ["name" "annotation_type" "limit" "mission_name" "environment"])
        "status" (or (some data ["status" "outcome"]) (when (span-id event) "open"))
        "reason" (get data "reason")
        "ms" (get data "duration_ms")}))))

(defn- cause
  "How a run ended, from the data of its run-stopped event."
  [ending]
  (str/join " " (distinct (keep ending ["reason" "failure_kind" "limit"]))))

(defn- ending [events]
  (or (some #(when (= "run-stopped" (get % "type")) (get % "data")) events) {}))

(defn failures
  "The failed runs grouped by cause, commonest first. Each group has its
  newest run, and all their ids."
  ([] (failures {}))
  ([filters]
   (->> (ids (assoc (options filters) "status" "error"))
        (group-by #(cause (ending (items {"run_id" %} "activity" {"status" "error"}))))
        (map (fn [[text group]] {"cause" text "count" (count group) "newest" (first group) "run_ids" group}))
        (sort-by #(- (get % "count"))))))

(defn- call-row [{data "data" :as event}]
  {"run_id" (get event "run_id")
   "name" (get data "name")
   "id" (get data "capability_id")
   "status" (get data "status")
   "ms" (get data "duration_ms")})

(defn- finished-call?
  "kernel-eval is left out, since its time is that of the calls inside it."
  [event]
  (and (= "capability-stopped" (get event "type"))
       (not= "kernel-eval" (get-in event ["data" "name"]))))

(defn slowest-calls
  "The slowest capability calls, ten unless told, of a run, a list of runs,
  or those that filters select."
  ([] (slowest-calls {}))
  ([runs] (slowest-calls runs 10))
  ([runs n]
   (reduce (fn [slowest id]
             (->> (fold-items id
                              {"collection" "activity"}
                              #(if (finished-call? %2) (conj %1 (call-row %2)) %1)
                              slowest)
                  (sort-by #(- (or (get % "ms") 0)))
                  (take n)))
           []
           (selected runs))))

(defn- total
  "The sum at path, or nil if a row lacks it or holds only a lower bound."
  [rows path]
  (when (every? #(and (get-in % path) (not (get % "usage_overflow"))) rows)
    (reduce + (map #(get-in % path) rows))))

(defn- model-row [[model rows]]
  (let [billed (filter #(pos? (+ (get % "usage_calls") (get % "missing_usage_calls"))) rows)
        whole? (every? #(zero? (get % "missing_usage_calls")) rows)
        sum #(when whole? (total billed (into ["usage"] %)))
        microunits (sum ["total_cost" "microunits"])]
    {"model" model
     "calls" (reduce + (map #(get % "calls") rows))
     "input" (sum ["input"])
     "output" (sum ["output"])
     "cost" (dollars microunits)
     "microusd" microunits}))

(defn- mixed? [counters]
  (and (pos? (get counters "unattributed_model_calls")) (seq (get counters "llm_usage_by_model"))))

(defn- usage-rows
  "Usage is counted by alias too, which tells of calls with no attested model unless others have one."
  [{by-model "llm_usage_by_model" by-alias "llm_usage" others "unattributed_model_calls" :as counters}]
  (cond
    (zero? others) by-model
    (mixed? counters) (conj by-model {"resolved_model" "(unattributed)" "calls" others
                                      "usage_calls" 0 "missing_usage_calls" others})
    :else (map #(assoc % "resolved_model" (str "(alias " (get % "alias") ")")) by-alias)))

(defn- unrecorded
  "A row for the calls that usage leaves out: those never finished, never routed, or dropped from a trace."
  [summaries rows]
  (let [calls (- (reduce + (map #(get % "llm_calls") summaries)) (reduce + (map #(get % "calls") rows)))
        dropped? (some #(get % "truncated") summaries)]
    (when (or dropped? (pos? calls))
      [{"model" "(unrecorded)" "calls" (when-not dropped? calls) "input" nil "output" nil
        "cost" (dollars nil) "microusd" nil}])))

(defn cost
  "Calls, tokens and cost for each model, over a run, a list of runs, or
  those that filters select. A sum that any call left unreported is nil, and
  such a cost is \"unknown\": never a part, never zero. Calls whose model
  the trace does not attest go by their alias, and those that it does not
  account for get a row of their own."
  ([] (cost {}))
  ([runs]
   (let [filters (when (and (map? runs) (not (get runs "run_id"))) (run-filters runs))
         summaries (if filters (summaries-of filters) (map summary (selected runs)))
         together (when (and filters (not (get filters "limit")) (not= "open" (get filters "status")))
                    (analysis/counters (dissoc filters "view")))
         answers (if (and together (not (mixed? together)))
                   [together]
                   (map #(analysis/counters (select-keys % ["run_id"])) summaries))
         rows (mapv model-row (group-by #(get % "resolved_model") (mapcat usage-rows answers)))]
     (into rows (unrecorded summaries rows)))))

(defn follow
  "Follow an item's relationships of one kind, as in (explore/follow error
  \"generated_source\"). Gives each one's state with its target's items.
  Only a complete one proves its claim; one that cannot be followed has nil
  for items."
  [item rel]
  (let [relations (get item "relationships")
        chosen (filter #(= (str/replace (name rel) "-" "_") (get % "rel")) relations)]
    (when (empty? chosen)
      (fail (str "This item has no " (name rel) ". It has: "
                 (or (not-empty (str/join ", " (distinct (map #(get % "rel") relations)))) "no relationships"))))
    (for [{filters "filters" state "state" target "target_collection"} chosen]
      {"state" state
       "collection" target
       "items" (when (and filters (not= "unavailable" state)) (items item target filters))})))

(defn- data-of [events type]
  (keep #(when (= type (get % "type")) (get % "data")) events))

(defn- public-facts [events]
  (let [stops (data-of events "capability-stopped")
        stopped (set (map #(get % "capability_id") stops))]
    {"limits" (map #(dissoc % "environment") (data-of events "limit-exceeded"))
     "failed_calls" (->> stops
                         (filter #(= "error" (get % "status")))
                         (map #(select-keys % ["name" "kind" "reason" "mission_name"]))
                         frequencies
                         (map (fn [[call times]] (assoc call "times" times))))
     "unfinished_calls" (->> (data-of events "capability-started")
                             (remove #(contains? stopped (get % "capability_id")))
                             (map #(select-keys % ["name" "capability_id"])))
     "failed_programs" (->> (data-of events "evaluation-stopped")
                            (filter #(get % "mission_name"))
                            (remove #(contains? #{"continued" "returned"} (get % "status")))
                            (map #(select-keys % ["evaluation_id" "mission_name" "status"])))}))

(defn- private-facts
  "The program is the one that the evidence proves to have produced the failure, or else the last to fail."
  [run facts]
  (let [error (last (items run "execution_errors"))
        proven (when (some #(= "generated_source" (get % "rel")) (get error "relationships"))
                 (some #(when (= "complete" (get % "state")) (first (get % "items")))
                       (follow error "generated_source")))
        failed (when-let [id (get (last (get facts "failed_programs")) "evaluation_id")]
                 (first (items run "generated_sources" {"evaluation_id" id})))
        own (get-in error ["details" "last_mission_error"])]
    {"error" (dissoc (get error "details") "boundary_producer" "last_mission_error")
     "failed_with" (get (last (items run "explicit_failure_values")) "value")
     "prints" (mapcat #(get % "prints") (items run "execution_prints"))
     "program" (get proven "source")
     "last_failed_program" (when-not proven (get failed "source"))
     "last_failed_program_error" (when (= (get own "evaluation_id") (get failed "evaluation_id"))
                                   (get own "report"))}))

(defn why
  "Why a run failed, or the newest failed run: its cause, the limits that it
  met and what failed inside it. With private records, also the error, the
  value given to fail, its prints and the program."
  ([] (if-let [run (latest {"status" "error"})]
        (why run)
        "No run has failed."))
  ([run]
   (let [opened (analysis/open (run-id run))
         run (get opened "run")
         events (items run "activity")
         facts (public-facts events)
         private? (get-in opened ["inspection" "available?"])]
     (->> (merge (select-keys (row run) ["run_id" "started" "status"])
                 {"cause" (if (get run "complete")
                            (not-empty (cause (ending events)))
                            "no end is recorded: the run is still going, or was killed")
                  "truncated" (when (get run "truncated") "events were dropped, so this may be partial")}
                 facts
                 (if private?
                   (private-facts run facts)
                   {"to_see_more" (when (= "error" (get run "status"))
                                    "messages and programs are private: open them with --inspection DIR")}))
          (remove (fn [[_ value]] (or (nil? value) (and (coll? value) (empty? value)))))
          (into {})))))
