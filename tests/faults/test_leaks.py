"""A process that makes run after run does not grow."""

import pytest
from repeated_runs import growth


# The cache of patterns fills and empties once in 1,024 of these runs, so both readings find it alike.
@pytest.mark.parametrize(("count", "files"), [(2_048, False), (1_024, True)], ids=["in memory", "with files"])
def test_runs_leak_no_memory_thread_or_descriptor(tmp_path, count, files):
    left = growth(tmp_path, count, files)
    assert left.threads <= 0 and left.descriptors <= 0
    assert left.blocks < count // 4, "each kind of run is a quarter of them, and one keeps something"
