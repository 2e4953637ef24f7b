"""What 10,000 runs in one process leave behind, with async capabilities, pmap and failures among them."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))

from repeated_runs import growth

RUNS = 10_000

if __name__ == "__main__":
    print(f"{f'left by {RUNS:,} runs':24}memory blocks  threads  descriptors")
    for label, files in (("in memory", False), ("with every file", True)):
        with tempfile.TemporaryDirectory() as directory:
            left = growth(directory, RUNS, files)
        print(f"{label:24}{left.blocks:13}{left.threads:9}{left.descriptors:13}")
        assert left.threads <= 0 and left.descriptors <= 0 and left.blocks < RUNS // 4
