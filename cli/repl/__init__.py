"""`ptc repl`: its modes, its inputs and output, and its line editor."""
