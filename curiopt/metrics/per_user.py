"""The list metrics on integer codes. Each takes a row per listed item and returns a value per user."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]


def total(user: Integers, values: NDArray[Any], users: int) -> Floats:
    """The sum over each user's rows; 0 for a user with none."""
    return np.bincount(user, weights=values, minlength=users).astype(np.float64)


def mean(user: Integers, values: NDArray[Any], users: int) -> Floats:
    """The mean over each user's rows; NaN for a user with none."""
    with np.errstate(invalid="ignore"):
        return total(user, values, users) / np.bincount(user, minlength=users)


def fitness(user: Integers, deviation: Floats, users: int) -> Floats:
    """The root mean square of each user's novelty minus appetite."""
    return np.sqrt(mean(user, deviation**2, users))


def gain(user: Integers, hit: NDArray[np.bool_], position: Integers, relevant: Integers, k: int) -> Floats:
    """nDCG, from positions that start at 0 and each user's number of relevant items."""
    discount = 1 / np.log2(np.arange(k) + 2)
    ideal = np.cumsum(discount)[np.minimum(relevant, k) - 1]
    return np.asarray(total(user, hit * discount[position], len(relevant)) / ideal)


def overlap(item: Integers, users: int, k: int) -> float:
    """The mean overlap of two lists over k. An item in m lists is shared by m (m - 1) / 2 pairs of users."""
    if users < 2:
        return float("nan")
    lists = np.bincount(item)
    return float((lists * (lists - 1)).sum() / (users * (users - 1) * k))
