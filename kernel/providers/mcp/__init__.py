"""The `mcp` source: a server's tools as capabilities of a mission."""
