"""Runs that wait: showing their calls, taking decisions, and saying how to go on."""
