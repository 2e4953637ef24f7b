(ns cap
  "Find capabilities, unwrap their envelopes, and fold over their pages."
  {:visibility :discoverable})

(defn unwrap!
  "The :value of a successful envelope. Anything else fails the program with the envelope itself.
  (cap/unwrap! {:status :ok :value 3}) ; => 3
  (cap/unwrap! {:status :error :reason :denied}) ; => (fail {:status :error :reason :denied})"
  [response]
  (if (and (map? response) (= :ok (:status response)))
    (:value response)
    (fail response)))

(defn- refuse [kind reason]
  (fail {:status :error :kind kind :reason reason}))

(defn- token? [value]
  (and (string? value) (not= "" value)))

(defn- request-fault [opts]
  (let [{limit "max_pages" cursor "cursor" snapshot "snapshot_hash"} (when (map? opts) opts)]
    (cond
      (not (and (integer? limit) (pos? limit))) :invalid-max-pages
      (not (or (nil? cursor) (token? cursor))) :invalid-cursor
      (and (or cursor (some? snapshot)) (not (token? snapshot))) :missing-snapshot-hash)))

(defn- page-fault [page snapshot seen]
  (let [{items "items" cursor "next_cursor" found "snapshot_hash"} (when (map? page) page)]
    (cond
      (not (sequential? items)) :invalid-items
      (not (token? found)) :missing-snapshot-hash
      (and snapshot (not= snapshot found)) :snapshot-changed
      (not (contains? page "next_cursor")) :missing-next-cursor
      (nil? cursor) nil
      (not (token? cursor)) :invalid-cursor
      (contains? seen cursor) :cursor-cycle)))

(defn fold-pages
  "Reduce the items of successive pages with (step acc item). (fetch cursor) gives a page of \"items\",
  \"next_cursor\" and \"snapshot_hash\"; the first cursor is nil. opts needs \"max_pages\".

  Gives \"value\", \"pages\", \"complete?\", \"next_cursor\" and \"snapshot_hash\". To go on from an
  incomplete fold, pass the last two back in opts as \"cursor\" and \"snapshot_hash\"."
  [fetch step initial opts]
  (when-let [fault (request-fault opts)]
    (refuse :invalid-request fault))
  (loop [acc initial
         pages 1
         cursor (get opts "cursor")
         snapshot (get opts "snapshot_hash")
         seen #{}]
    (let [page (fetch cursor)
          seen (conj seen cursor)]
      (when-let [fault (page-fault page snapshot seen)]
        (refuse :invalid-response fault))
      (let [{items "items" following "next_cursor" found "snapshot_hash"} page
            acc (reduce step acc items)]
        (if (and following (< pages (get opts "max_pages")))
          (recur acc (inc pages) following found seen)
          {"value" acc
           "pages" pages
           "complete?" (nil? following)
           "next_cursor" following
           "snapshot_hash" found})))))

(defn describe
  "The :name, :description, :effect, :model_visible and schemas of one capability, or nil."
  [capability]
  (tool/cap-describe {:name capability}))

(defn list
  "Describe every capability that is granted here."
  []
  (tool/cap-list {}))
