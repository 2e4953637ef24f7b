"""Housekeeping: `inventory` finds what a store holds of each run, and `pruner` removes the old ones."""
