"""A session's state as text, and back. docs/saved-sessions.md describes the format."""
