(workflow.event/annotate "progress" {:stage "planning"}) ; => {:status :ok}
(workflow.event/annotate "progress" {:stage "free text"}) ; => {:status :error :kind :invalid_annotation ...}
