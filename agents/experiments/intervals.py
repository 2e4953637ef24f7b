"""The interval around a mean of paired differences, one for each case.

If two arms are alike, each case's difference is as likely to have one sign as the other. Then the means of
all the non-empty subsets of the differences cut the line into pieces, and each piece is as likely as any
other to hold zero (Hartigan's typical values). That is exact for any number of cases and any shape of noise,
where a t interval calls a few lucky cases a win. Random subsets serve in the same way.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from operator import getitem
from statistics import fmean
from typing import Literal

# All the subsets of this many cases, or as many drawn at random.
_ENUMERATED = 12
_SUBSETS = 2**_ENUMERATED - 1
# A sum that should be zero must not pass for a gain of 1e-17.
_DIGITS = 9


@dataclass(frozen=True)
class Difference:
    """An arm's figure less the baseline's. With too few cases, the interval has no ends."""

    mean: float
    low: float | None
    high: float | None
    verdict: Literal["better", "worse", "unclear"]


def fewest_cases(alpha: float) -> int:
    """With fewer, even a win in every case happens by chance more often than `alpha`."""
    return math.ceil(math.log2(2 / alpha))


def paired_difference(differences: Sequence[float], alpha: float, is_rate: bool) -> Difference:
    """A rate lies between 0 and 1, and more is better. Of any other figure, less is."""
    mean = round(fmean(differences), _DIGITS)
    if len(differences) < fewest_cases(alpha):
        return Difference(mean, None, None, "unclear")
    means = sorted(_subset_means(differences))
    outside = math.floor(alpha / 2 * (len(means) + 1))
    low = means[outside - 1]
    high = means[-outside]
    if is_rate:
        # Cases that all agree leave no spread, yet a kind of case this common may be missing from them.
        unseen = 1 - alpha ** (1 / len(differences))
        low = max(-1.0, min(low, mean - unseen))
        high = min(1.0, max(high, mean + unseen))
    low = round(low, _DIGITS)
    high = round(high, _DIGITS)
    if low <= 0 <= high:
        return Difference(mean, low, high, "unclear")
    return Difference(mean, low, high, "better" if (low > 0) == is_rate else "worse")


def _subset_means(values: Sequence[float]) -> list[float]:
    """A subset is a mask of bits. Each of its bytes looks up the sum of up to eight values at once."""
    sums = [_subset_sums(values[start : start + 8]) for start in range(0, len(values), 8)]
    everything = 2 ** len(values) - 1
    if len(values) <= _ENUMERATED:
        masks: Sequence[int] = range(1, everything + 1)
    else:
        draw = random.Random(0)  # so that a file always gives the same report
        masks = [draw.randint(1, everything) for _ in range(_SUBSETS)]
    return [sum(map(getitem, sums, mask.to_bytes(len(sums), "little"))) / mask.bit_count() for mask in masks]


def _subset_sums(values: Sequence[float]) -> list[float]:
    sums = [0.0]
    for value in values:
        sums += [total + value for total in sums]
    return sums
