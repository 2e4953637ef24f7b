"""Hooks that record agent sessions and mark commits, and their installer."""
