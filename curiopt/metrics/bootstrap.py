"""Confidence intervals from resampling users."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from curiopt.errors import InputError
from curiopt.metrics.arguments import count, share

_DRAWS_PER_BLOCK = 4_000_000


class Interval(NamedTuple):
    """A mean over users, and its percentile interval."""

    mean: float
    low: float
    high: float


def paired_bootstrap(
    values: ArrayLike,
    baseline: ArrayLike | None = None,
    *,
    level: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Interval:
    """The mean of ``values - baseline``, with an interval from drawing users with replacement.

    Both hold a value for each user. Series are paired by their index, and anything else by position. A user
    whose value is NaN on either side has no pair and is left out. Without a baseline this is the interval
    of the mean of `values`.

    >>> paired_bootstrap([0.5, 0.75, 1.0], [0.25, 0.5, 0.75])
    Interval(mean=0.25, low=0.25, high=0.25)
    """
    if isinstance(values, pd.Series) and isinstance(baseline, pd.Series):
        strays = values.index.symmetric_difference(baseline.index)
        if len(strays):
            raise InputError(f"User {strays[0]} is in only one of values and baseline. Give the same users.")
        baseline = baseline.reindex(values.index)
    first = np.asarray(values, dtype=np.float64)
    second = np.zeros_like(first) if baseline is None else np.asarray(baseline, dtype=np.float64)
    if first.ndim != 1 or first.shape != second.shape:
        raise InputError(
            f"values has shape {first.shape} and baseline {second.shape}; give one value a user."
        )
    table = intervals((first - second)[:, None], level=level, resamples=resamples, seed=seed)
    return Interval(*table[0].tolist())


def intervals(
    columns: NDArray[np.float64], *, level: float = 0.95, resamples: int = 2000, seed: int = 0
) -> NDArray[np.float64]:
    """Mean, low and high for each column of a users-by-statistics matrix, all on the same resamples.

    NaN marks a user for whom a statistic is not defined. Fewer than two users give no interval.
    """
    tail = (1 - share(level, "level")) / 2
    defined = ~np.isnan(columns)
    users, enough = len(columns), defined.sum(axis=0) >= 2
    filled, present = np.where(defined, columns, 0.0), defined.astype(np.float64)
    table = np.full((columns.shape[1], 3), np.nan)
    with np.errstate(invalid="ignore"):
        table[:, 0] = filled.sum(axis=0) / present.sum(axis=0)
        if enough.any():
            random, means = np.random.default_rng(seed), []
            block = max(1, _DRAWS_PER_BLOCK // users)
            for start in range(0, count(resamples, "resamples"), block):
                times = _times_drawn(random, min(block, resamples - start), users)
                means.append((times @ filled[:, enough]) / (times @ present[:, enough]))
            table[enough, 1:] = np.nanquantile(np.concatenate(means), [tail, 1 - tail], axis=0).T
    return table


def _times_drawn(random: np.random.Generator, resamples: int, users: int) -> NDArray[np.float64]:
    """How often each resample draws each user."""
    draws = random.integers(users, size=(resamples, users)) + users * np.arange(resamples)[:, None]
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float64)
