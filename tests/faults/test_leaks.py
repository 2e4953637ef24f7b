"""A process that makes run after run does not grow."""

import pytest
from repeated_runs import growth


@pytest.mark.parametrize(("count", "files"), [(2_000, False), (1_000, True)], ids=["in memory", "with files"])
def test_runs_leak_no_memory_thread_or_descriptor(tmp_path, count, files):
    left = growth(tmp_path, count, files)
    assert left.threads <= 0 and left.descriptors <= 0
    assert left.blocks < count // 4, "each kind of run is a quarter of them, and one keeps something"
