"""The list metrics on integer codes. Each takes a row per listed item and returns a value per user."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from curiopt.metrics.features import Matrix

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


def overlap(item: Integers, users: int, k: int) -> float:
    """The mean overlap of two lists over k. An item in m lists is shared by m (m - 1) / 2 pairs of users."""
    if users < 2:
        return float("nan")
    lists = np.bincount(item)
    return float((lists * (lists - 1)).sum() / (users * (users - 1) * k))


class Ideal(NamedTuple):
    """The best lists: how many test items each user has, and all their grades, each user's from the highest."""

    sizes: Integers
    grades: Floats


@dataclass(frozen=True, eq=False)
class Hits:
    """The listed items that their users went on to have. A user's hits lie together, in the order of position.

    Positions start at 0. A user without a test item scores 0.
    """

    user: Integers
    position: Integers
    grades: Floats
    ideal: Ideal
    k: int

    def precision(self) -> Floats:
        return self._total(np.ones(len(self.user))) / self.k

    def recall(self) -> Floats:
        return np.asarray(self._total(np.ones(len(self.user))) / np.maximum(self.ideal.sizes, 1))

    def average_precision(self) -> Floats:
        return np.asarray(
            self._total((self._earlier() + 1) / (self.position + 1)) / np.maximum(self.ideal.sizes, 1)
        )

    def reciprocal_rank(self) -> Floats:
        return self._total((self._earlier() == 0) / (self.position + 1))

    def ndcg(self) -> Floats:
        sizes, grades = self.ideal
        owner = np.arange(len(sizes)).repeat(sizes)
        place = np.arange(len(grades)) - (sizes.cumsum() - sizes)[owner]
        top = place < self.k
        best = total(owner[top], grades[top] / np.log2(place[top] + 2), len(sizes))
        return np.asarray(self._total(self.grades / np.log2(self.position + 2)) / np.where(best > 0, best, 1))

    def _earlier(self) -> Integers:
        """How many hits stand above each one in its list."""
        rows = np.arange(len(self.user))
        return np.asarray(rows - np.maximum.accumulate(rows * (np.diff(self.user, prepend=-1) != 0)))

    def _total(self, values: NDArray[Any]) -> Floats:
        return total(self.user, values, len(self.ideal.sizes))


def diversity(user: Integers, vectors: Matrix, users: int) -> Floats:
    """The mean cosine distance over each user's pairs of unit vectors. Rows of zeros are in no pair.

    The squared length of the sum of m unit vectors is m plus twice their pairs' cosines, so no pair is visited.
    """
    m = total(user, vectors.power(2).sum(axis=1) > 0, users)
    cosines = _summed(user, vectors, users).power(2).sum(axis=1) - m
    return np.asarray(1 - cosines / np.where(m > 1, m * (m - 1), np.nan)).clip(min=0)


def groups_covered(user: Integers, shares: Matrix, users: int) -> Floats:
    """The number of groups in which some row of each user has a share."""
    return np.asarray(np.diff(_summed(user, shares, users).indptr), dtype=np.float64)


def total_variation(user: Integers, shares: Matrix, wanted: Matrix) -> Floats:
    """The share of each list that would have to change groups to match the user's row of `wanted`."""
    return _divergence(user, shares, wanted, lambda p, q: np.maximum(p - q, 0))


def kl_divergence(user: Integers, shares: Matrix, wanted: Matrix) -> Floats:
    """The Kullback-Leibler divergence, in nats, of each list's smoothed shares from the user's row of `wanted`."""
    return _divergence(user, shares, wanted, kl_terms)


def kl_terms(p: Floats, q: Floats) -> Floats:
    """Each group's term of the divergence, for p above 0. Steck mixes a little of p into q to keep it finite."""
    return np.asarray(p * np.log(p / (0.99 * q + 0.01 * p)))


def _divergence(
    user: Integers, shares: Matrix, wanted: Matrix, term: Callable[[Floats, Floats], Floats]
) -> Floats:
    """The sum of a term over the groups that each user wants. NaN without such a group, or without a list."""
    users, entries = wanted.shape[0], wanted.tocoo()
    if not entries.nnz:
        return np.full(users, np.nan)
    sizes = np.bincount(user, minlength=users)
    listed = _summed(user, shares, users)[entries.row, entries.col] / np.maximum(sizes, 1)[entries.row]
    defined = (sizes > 0) & (np.bincount(entries.row, minlength=users) > 0)
    return np.where(defined, total(entries.row, term(entries.data, listed), users), np.nan)


def _summed(user: Integers, rows: Matrix, users: int) -> Matrix:
    """The sum of each user's rows."""
    return sparse.csr_array((np.ones(len(user)), (user, np.arange(len(user)))), (users, len(user))) @ rows
