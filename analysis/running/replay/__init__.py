"""Running an application again, with its answers taken from an earlier run's journal.

`playback` answers the run and judges its end. `artifacts` finds the journal of an inspection artifact, and
`companion` makes one from what version 0.1.0 kept in its place.
"""
