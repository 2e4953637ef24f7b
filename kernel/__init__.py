"""Runs: manifests, environments, capabilities, budgets and the events they emit."""
