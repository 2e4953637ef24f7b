"""The run-telemetry registry."""
