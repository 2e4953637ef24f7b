"""Forms to running code: analysis to a few kinds of node that run themselves, and Python for hot ones."""
