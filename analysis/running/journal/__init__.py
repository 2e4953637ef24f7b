"""The journal: every answer that a run was given, kept as it arrived.

Python's stack cannot be saved, but a program is deterministic once its answers are known. So a run is
resumed by running it again on its journal, and going on live where that ends. A replay stops there instead.

`recorder` writes the records and `history` reads them. `resumption` and `..replay.playback` answer a run
from a history. `store` is where journals are kept: in memory, in `files` or in `postgres`.
"""
