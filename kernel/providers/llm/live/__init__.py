"""`source: "llm"`: models over the network, through the `llm` extra."""
