"""`ptc repl`: its modes, its line editor, and the layout of values on a terminal."""
