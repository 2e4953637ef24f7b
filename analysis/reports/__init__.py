"""What evidence means: steps, failures, stories and costs, each worked out here and nowhere else.

The commands, the viewer and `explore` only show these records. A record's `as_json` is what `--json` prints.
"""
