(defn page [items next-cursor] {"items" items "next_cursor" next-cursor "snapshot_hash" "h"})
(def pages {nil (page [1 2] "b") "b" (page [3] nil)})

(cap/fold-pages pages + 0 {"max_pages" 5}) ; => {"value" 6 "pages" 2 "complete?" true ...}
(cap/fold-pages pages + 0 {"max_pages" 1}) ; => {"value" 3 "complete?" false "next_cursor" "b" ...}
(cap/fold-pages pages + 3 {"max_pages" 1 "cursor" "b" "snapshot_hash" "h"}) ; => {"value" 6 ...}
(cap/fold-pages pages + 0 {}) ; => (fail {:reason :invalid-max-pages ...})
(cap/fold-pages pages + 0 {"max_pages" 1 "cursor" "b" "snapshot_hash" "other"})
; => (fail {:kind :invalid-response :reason :snapshot-changed ...})
(cap/fold-pages (fn [_] (page [] "again")) + 0 {"max_pages" 9}) ; => (fail {:reason :cursor-cycle ...})

(fake tool/rates {"eur" 2})
(map :name (cap/list)) ; => ["rates"]
(:effect (cap/describe "rates")) ; => "read"
(cap/describe "other") ; => nil
