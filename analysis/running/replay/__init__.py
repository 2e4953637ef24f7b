"""Running an application again, with every answer taken from an earlier run's evidence.

`recorder` captures what an inspection artifact lacks, `companion` stores it, `recording` opens the two
together, and `playback` answers a run from them.
"""
