"""The `ptc` command."""

# The locals of this layer are the host's, and do not count towards a program's memory.
HOLDS_PROGRAM_VALUES = False
