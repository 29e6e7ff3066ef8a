"""Means and variances from sums that are exact, and so the same in any order and over any partition.

A stimulus in [0, 1] and its square are cut to 60 binary places and added as two 30-bit halves, which int64
holds for 8 billion events. The totals of several users, blocks or workers are the plain sum of their rows.
"""

import numpy as np
from numpy.typing import NDArray

from curiopt._loops import add_up

Floats = NDArray[np.float64]
Totals = NDArray[np.int64]
"""On the last axis: the count, the halves of the sum, and the halves of the sum of squares."""

TOTALS = 5
_HALF = 2**30


def totals_of(stimuli: Floats, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Totals:
    """A row of totals for each range of `stimuli`."""
    return add_up(stimuli, starts, ends).reshape(-1, TOTALS)


def mean_and_variance(totals: Totals) -> tuple[Floats, Floats]:
    """The first two moments of each row; NaN where it counts nothing."""
    scale = np.where(totals[:, 0] > 0, totals[:, 0], np.nan) * _HALF
    mean = (totals[:, 1] + totals[:, 2] / _HALF) / scale
    square = (totals[:, 3] + totals[:, 4] / _HALF) / scale
    return mean, np.maximum(square - mean * mean, 0.0)
