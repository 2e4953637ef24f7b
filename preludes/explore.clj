(ns explore
  "Everyday questions about recorded runs, each in one form and with no
  paging by hand.

  A run is its id, a unique prefix of it, \"latest\", \"failed\" for the latest
  that failed, \"latest~2\" for two before that, or any map that has a run_id.
  Filters are those of analysis/runs, the statuses \"open\" and \"waiting\",
  labels, as in {\"labels\" {\"customer\" \"acme\"}}, and days: {\"days\" 7} keeps
  the runs that started in the last week. A run and those that resumed it
  count as one."
  {:visibility :prompt})

(defn- options [given]
  (when-not (or (map? given) (nil? given))
    (fail (str "Filters are a map, such as {\"days\" 7}, but got " (pr-str given) ".")))
  (into {}
        (for [[key value] given]
          [(str/replace (name key) "-" "_") (if (keyword? value) (name value) value)])))

(defn- run-filters [given]
  (let [{days "days" status "status" :as filters} (options given)]
    (when-not (contains? #{nil "ok" "error" "waiting" "open"} status)
      (fail (str "A run's status is \"ok\", \"error\", \"waiting\" or \"open\", but got " (pr-str status) ".")))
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

(defn- id-of [run]
  (get run "run_id"))

(defn- overviews [run-ids]
  (cap/unwrap! (tool/explore-overviews {"run_ids" run-ids})))

(defn- row [overview]
  (merge (get overview "labels")
         {"run_id" (get overview "run_id")
          "started" (str (subs (get overview "start_timestamp") 0 19) "Z")
          "status" (get overview "status")
          "cause" (get overview "failure")
          "ms" (get overview "duration_ms")
          "llm_calls" (get overview "llm_calls")
          "cost" (get overview "cost")}))

(defn- filtered [filters]
  (let [given (run-filters filters)]
    (assoc (select-keys given ["limit"]) "filters" (dissoc given "limit" "view"))))

(defn- ids [filters]
  (cap/unwrap! (tool/explore-work (filtered filters))))

(defn- listed
  "The items of analysis/runs that the filters select."
  [{limit "limit" :as given}]
  (let [beyond? (or (contains? #{"open" "waiting"} (get given "status")) (get given "labels"))
        wanted (when beyond? (set (ids given)))
        query (cond-> given wanted (dissoc "status" "labels"))
        step #(if (and wanted (not (contains? wanted (id-of %2)))) %1 (conj %1 %2))]
    (if (and limit (not wanted) (<= limit 100))
      (get (analysis/runs query) "items")
      (cond->> (fold analysis/runs (dissoc query "limit") step [])
        limit (take limit)))))

(defn runs
  "Every run that the filters select, newest first, as short rows. With a
  view, the items of analysis/runs instead. With a limit, only that many."
  ([] (runs {}))
  ([filters]
   (let [given (run-filters filters)]
     (if (get given "view")
       (listed given)
       (map row (overviews (ids given)))))))

(defn latest
  "The newest run that the filters select, or nil."
  ([] (latest {}))
  ([filters] (first (runs (assoc (options filters) "limit" 1)))))

(defn run-id
  "The whole id of a run."
  [run]
  (cond
    (and (map? run) (get run "run_id")) (get run "run_id")
    (keyword? run) (run-id (name run))
    (not (string? run)) (fail "A run is an id, a prefix of one, \"latest\", or a map with a run_id.")
    :else (cap/unwrap! (tool/explore-run-id {"run_id" run}))))

(defn- selected
  "One run, a list of runs, or filters, as the capabilities take them."
  [which]
  (cond
    (and (map? which) (not (contains? which "run_id"))) (filtered which)
    (or (sequential? which) (set? which)) {"run_ids" (map run-id which)}
    :else {"run_ids" [(run-id which)]}))

(defn items
  "Every item of one of a run's collections."
  ([run collection] (items run collection {}))
  ([run collection filters]
   (let [id (run-id run)]
     (fold #(analysis/read id %) (assoc (options filters) "collection" (name collection)) conj []))))

(defn- steps [id]
  (cap/unwrap! (tool/explore-steps {"run_id" id})))

(defn- call? [step]
  (contains? #{"call" "model"} (get step "kind")))

(defn- step-row [{kind "kind" step-name "name" :as step}]
  {"sequence" (get step "sequence")
   "type" (case kind
            ("call" "model") "capability"
            ("evaluation" "annotation") kind
            "limit" "limit-exceeded"
            step-name)
   "name" (if (contains? #{"call" "model" "evaluation" "annotation"} kind) step-name (get step "limit"))
   "status" (get step "status")
   "reason" (get step "reason")
   "ms" (get step "duration_ms")})

(defn timeline
  "A run's steps as short rows: each evaluation or call with how it ended,
  and each other event."
  ([] (timeline "latest"))
  ([run]
   (let [id (run-id run)
         start (first (get (analysis/read id {"collection" "activity" "limit" 1}) "items"))]
     (map step-row (cons {"sequence" (get start "sequence") "name" (get start "type")} (steps id))))))

(defn failures
  "The failed runs grouped by cause, commonest first. Each group has its
  newest run, and all their ids."
  ([] (failures {}))
  ([filters]
   (->> (overviews (ids (assoc (options filters) "status" "error")))
        (group-by #(get % "cause"))
        (map (fn [[cause group]]
               {"cause" cause "count" (count group) "newest" (id-of (first group)) "run_ids" (map id-of group)}))
        (sort-by #(- (get % "count"))))))

(defn slowest-calls
  "The slowest calls of tools and models, ten unless told, of a run, a list of
  runs, or those that filters select."
  ([] (slowest-calls {}))
  ([runs] (slowest-calls runs 10))
  ([runs n] (cap/unwrap! (tool/explore-slowest {"runs" (selected runs) "count" n}))))

(defn- column-name [column]
  (if (keyword? column) (str/replace (name column) "-" "_") column))

(defn- conditions
  "A label's key may have a hyphen, so only a keyword's is changed."
  [where]
  (when-not (or (map? where) (nil? where))
    (fail (str "where is a map, such as {\"status\" \"error\"}, but got " (pr-str where) ".")))
  (update-keys (or where {}) column-name))

(defn- rows [kind runs where]
  (cap/unwrap! (tool/explore-rows {"kind" kind "runs" (selected runs) "where" (conditions where)})))

(defn calls
  "A flat row for each call of a tool: its name, status, error and ms, with
  its run's name, tags and labels. where keeps the rows whose columns have
  these values, as in (explore/calls {\"days\" 7} {\"status\" \"error\"})."
  ([] (calls {}))
  ([runs] (calls runs {}))
  ([runs where] (rows "calls" runs where)))

(defn programs
  "A flat row for each program that a mission was given: its turn, outcome,
  the kind of its error, and ms. With private records, its source too."
  ([] (programs {}))
  ([runs] (programs runs {}))
  ([runs where] (rows "programs" runs where)))

(defn turns
  "A flat row for each call of a model: its tokens, cost and ms, and how the
  last program after it ended. With private records, the reply's text too."
  ([] (turns {}))
  ([runs] (turns runs {}))
  ([runs where] (rows "turns" runs where)))

(defn tally
  "Count \"runs\", \"calls\", \"programs\" or \"turns\" in groups, as in
  (explore/tally \"calls\" [\"name\" \"day\"]). by is a column, tag or label, or a
  list of them, and may be hour, day or week. Each group has its count, how
  many failed and when, median_ms and p95_ms, and for runs and turns, cost."
  ([kind by] (tally kind by {}))
  ([kind by runs] (tally kind by runs {}))
  ([kind by runs where]
   (cap/unwrap! (tool/explore-tally {"kind" (column-name kind)
                                     "by" (map column-name (if (sequential? by) by [by]))
                                     "runs" (selected runs)
                                     "where" (conditions where)}))))

(defn search
  "The runs whose private records hold this text, in either case, each with
  the first place and an excerpt. bounds may raise per_run from 1, and
  max_hits from 1000. It prints a line if any run went unsearched."
  ([text] (search text {}))
  ([text runs] (search text runs {}))
  ([text runs bounds]
   (let [request (merge {"max_hits" 1000 "per_run" 1} (options bounds) {"text" text "runs" (selected runs)})
         {hits "hits" caveats "caveats"} (cap/unwrap! (tool/explore-search request))]
     (doseq [caveat caveats]
       (println caveat))
     hits)))

(defn compare
  "Two selections of runs side by side: a row for each measure, with a, b and
  the change from a to b. With none, the cohorts baseline and candidate."
  ([] (compare {"tags" {"cohort" "baseline"}} {"tags" {"cohort" "candidate"}}))
  ([a b] (cap/unwrap! (tool/explore-compare {"a" (selected a) "b" (selected b)}))))

(defn- chart [values]
  (cap/unwrap! (tool/explore-chart {"values" values})))

(defn- column-of [rows column]
  (let [wanted (column-name column)
        values (map #(get % wanted (get % column)) rows)]
    (when (and (seq rows) (not-any? #(or (contains? % wanted) (contains? % column)) rows))
      (fail (str "No row has the column " (pr-str column) ". The first has: "
                 (str/join ", " (map pr-str (keys (first rows)))))))
    values))

(defn sparkline
  "Numbers, or one column of some rows, as a line such as \"▁▂▅█\"."
  ([numbers] (get (chart numbers) "sparkline"))
  ([rows column] (sparkline (column-of rows column))))

(defn bars
  "A bar chart of one column of some rows, as rows that the REPL shows as a
  table: (explore/bars (explore/tally \"runs\" \"day\") \"day\" \"failed\")."
  [rows label column]
  (let [values (column-of rows column)]
    (map (fn [text value bar] {(column-name label) text (column-name column) value "bar" bar})
         (column-of rows label)
         values
         (get (chart values) "bars"))))

(defn cost
  "Calls, tokens and cost for each model, dearest first, over a run, a list
  of runs, or those that filters select. If a call went unreported, a sum is
  nil, and the cost is a lower bound such as \"≥ $1.190000\", whose number
  is known_microusd. Calls whose model the trace does not attest go by their
  alias, and those that it does not account for get a row of their own."
  ([] (cost {}))
  ([runs]
   (for [model (cap/unwrap! (tool/explore-costs {"runs" (selected runs)}))]
     {"model" (get model "name")
      "calls" (get model "calls")
      "input" (get model "input_tokens")
      "output" (get model "output_tokens")
      "cost" (get model "text")
      "microusd" (get model "cost_microusd")
      "known_microusd" (get model "known_cost_microusd")})))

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

(defn- data-of [wanted? steps]
  (map #(get % "data") (filter wanted? steps)))

(defn- public-facts [{failed "failed_steps" unfinished "open_steps"}]
  {"limits" (map #(dissoc % "environment") (data-of #(= "limit" (get % "kind")) failed))
   "failed_calls" (->> (data-of call? failed)
                       (map #(select-keys % ["name" "kind" "reason" "mission_name"]))
                       frequencies
                       (map (fn [[call times]] (assoc call "times" times))))
   "unfinished_calls" (map #(select-keys % ["name" "capability_id"]) (data-of call? unfinished))
   "failed_programs" (map #(select-keys % ["evaluation_id" "mission_name" "status"])
                          (data-of #(= "evaluation" (get % "kind")) failed))})

(defn- private-facts [{program "program" :as records}]
  {"error" (dissoc (get-in records ["error" "details"]) "boundary_producer" "last_mission_error")
   "failed_with" (get-in records ["failed_with" "value"])
   "prints" (get records "prints")
   (if (get program "proven") "program" "last_failed_program") (get program "source")
   "last_failed_program_error" (get program "error")})

(defn why
  "Why a run failed, or the newest failed run: its cause, the limits that it
  met and what failed inside it. With private records, also the error, the
  value given to fail, its prints and the program."
  ([] (if-let [run (latest {"status" "error"})]
        (why run)
        "No run has failed."))
  ([run]
   (let [{run "run" records "private" :as failure} (cap/unwrap! (tool/explore-failure {"run_id" (run-id run)}))]
     (->> (merge (select-keys (row run) ["run_id" "started" "status"])
                 {"cause" (if (= "open" (get run "status"))
                            "no end is recorded: the run is still going, or was killed"
                            (not-empty (get run "cause")))
                  "truncated" (when (get run "truncated") "events were dropped, so this may be partial")}
                 (public-facts failure)
                 (if records
                   (private-facts records)
                   {"to_see_more" (when (= "error" (get run "status"))
                                    "messages and programs are private: open them with --inspection DIR")}))
          (remove (fn [[_ value]] (or (nil? value) (and (coll? value) (empty? value)))))
          (into {})))))
