(fake tool/llm-request
  (fn [request] {"content" (str (count (:messages request)) " message")})
  (fail {:reason :rate-limited :retryable? true}))

(llm/request {"messages" [{"role" "user" "content" "Hello"}]}) ; => {"content" "1 message"}
(llm/request {"messages" []}) ; => {:status :error :reason :rate_limited :retryable? true ...}
