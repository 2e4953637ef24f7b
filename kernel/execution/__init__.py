"""A run in progress: its budgets, evaluations and capability calls."""
