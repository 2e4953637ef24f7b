"""Canonical evidence for other engines: Parquet tables and OpenTelemetry spans."""
