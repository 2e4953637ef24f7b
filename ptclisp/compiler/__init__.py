"""Forms to running code: analysis to a few kinds of node, closures over them, and Python for hot ones."""
