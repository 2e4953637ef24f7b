"""Models: one routed `llm-request` capability over live, replayed, scripted and host-written sources."""
