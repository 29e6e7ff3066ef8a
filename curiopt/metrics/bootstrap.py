"""Confidence intervals from resampling users."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from curiopt.data.arguments import count, share
from curiopt.errors import InputError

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

    Parameters
    ----------
    values, baseline : array_like
    level : float, default 0.95
        The interval's confidence.
    resamples : int, default 2000
        How many times to draw the users.
    seed : int, default 0
        Of the draws.

    Returns
    -------
    Interval
        `mean`, `low` and `high`. With fewer than two users the last two are NaN.

    References
    ----------
    Efron and Tibshirani, "An Introduction to the Bootstrap", 1993, for the percentile interval.

    Examples
    --------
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
    defined = (~np.isnan(columns)).sum(axis=0)
    table = np.full((columns.shape[1], 3), np.nan)
    with np.errstate(invalid="ignore"):
        table[:, 0] = np.nansum(columns, axis=0) / defined
    if (enough := defined >= 2).any():
        means = resampled_means(columns[:, enough], resamples=resamples, seed=seed)
        table[enough, 1:] = np.nanquantile(means, [tail, 1 - tail], axis=0).T
    return table


def resampled_means(
    columns: NDArray[np.float64], *, resamples: int = 2000, seed: int = 0
) -> NDArray[np.float64]:
    """A row of the columns' means for each resample of the users. NaN is left out of a mean."""
    defined, users = ~np.isnan(columns), len(columns)
    filled, present = np.where(defined, columns, 0.0), defined.astype(np.float64)
    random, means, block = np.random.default_rng(seed), [], max(1, _DRAWS_PER_BLOCK // users)
    for start in range(0, count(resamples, "resamples", least=1), block):
        rows = min(block, resamples - start)
        draws = random.integers(users, size=(rows, users)) + users * np.arange(rows)[:, None]
        times = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(np.float64)
        with np.errstate(invalid="ignore"):
            means.append((times @ filled) / (times @ present))
    return np.concatenate(means)
