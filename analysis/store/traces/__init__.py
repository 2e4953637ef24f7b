"""Canonical traces: validation, isolation of damaged files, and immutable snapshots."""
