"""The greedy rerankers that exact lists are compared with.

Each takes one user's candidates as arrays, and returns the positions of up to k of them in the order picked.
Of equally good candidates it picks the first. None knows of rules or of a budget. A vector of zeros has a
cosine of 0 with every other. With ``normalise=False``, two rows' inner product is taken as their cosine.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curiopt.data.arguments import count, number
from curiopt.errors import InputError
from curiopt.metrics.per_user import Floats, kl_terms

Positions = NDArray[np.intp]

# A unit vector this near the span of the picks lies in it: the distance's rounding error is about k * 1e-16.
_IN_SPAN = 1e-10


def mmr(
    relevance: ArrayLike, vectors: ArrayLike, k: int, *, diversity: float = 0.5, normalise: bool = True
) -> Positions:
    """Maximal marginal relevance (Carbonell and Goldstein, 1998), whose lambda is ``1 - diversity``.

    The first pick is the most relevant. Each later one has the greatest
    ``(1 - diversity) * relevance - diversity * (its greatest cosine with a pick)``.

    >>> mmr([1.0, 0.9, 0.5], [[1, 0], [1, 0], [0, 1]], 2).tolist()
    [0, 2]
    """
    scores, units = _with_unit_vectors(relevance, vectors, normalise)
    weight, nearest = number(diversity, "diversity", 0, 1), np.full(len(scores), -np.inf)

    def gains_after(pick: int) -> Floats:
        np.maximum(nearest, units @ units[pick], out=nearest)
        return np.asarray((1 - weight) * scores - weight * nearest)

    return _greedy(scores, gains_after, k)


def max_sum(
    relevance: ArrayLike, vectors: ArrayLike, k: int, *, weight: float = 1.0, normalise: bool = True
) -> Positions:
    """The greedy algorithm for max-sum diversification (Borodin, Lee and Ye, 2012).

    The objective is the total relevance plus `weight` times the sum of the pairs' cosine distances. Each pick
    has the greatest ``relevance / 2 + weight * (its distances to the picks)``. The half is the paper's. Its
    factor of 2 from the optimum is proved for a metric, which cosine distance is not.

    >>> max_sum([1.0, 0.9, 0.5], [[1, 0], [1, 0], [0, 1]], 2).tolist()
    [0, 2]
    """
    scores, units = _with_unit_vectors(relevance, vectors, normalise)
    weight, distances = number(weight, "weight", 0), np.zeros(len(scores))

    def gains_after(pick: int) -> Floats:
        distances[:] += 1 - units @ units[pick]
        return scores / 2 + weight * distances

    return _greedy(scores, gains_after, k)


def dpp(
    relevance: ArrayLike, vectors: ArrayLike, k: int, *, diversity: float = 0.5, normalise: bool = True
) -> Positions:
    """Greedy inference in a determinantal point process (Chen, Zhang and Zhou, 2018), with theta ``1 - diversity``.

    The objective is ``(1 - diversity) * total relevance + diversity * log det(the picks' cosines)``. A pick
    multiplies the determinant by its squared distance from the span of the earlier picks, which an incremental
    Cholesky factorization keeps. The paper stops once the picks span every candidate; this fills up by relevance.

    >>> dpp([1.0, 0.9, 0.5], [[1, 0], [1, 0], [0, 1]], 3).tolist()
    [0, 2, 1]
    """
    scores, units = _with_unit_vectors(relevance, vectors, normalise)
    weight, residual = number(diversity, "diversity", 0, 1), np.ones(len(scores))
    factor, filled = np.zeros((min(count(k, "k", least=1), len(scores)), len(scores))), 0

    def gains_after(pick: int) -> Floats:
        nonlocal filled
        if residual[pick] > _IN_SPAN:
            explained = factor[:filled, pick] @ factor[:filled]
            factor[filled] = (units @ units[pick] - explained) / np.sqrt(residual[pick])
            residual[:] -= factor[filled] ** 2
            filled += 1
        residual[pick] = 0
        outside = residual > _IN_SPAN
        if weight == 0 or not outside.any():
            return scores
        return np.where(
            outside, (1 - weight) * scores + weight * np.log(residual.clip(min=_IN_SPAN)), -np.inf
        )

    return _greedy(scores, gains_after, k)


def calibrated(
    relevance: ArrayLike, shares: ArrayLike, target: ArrayLike, k: int, *, calibration: float = 0.5
) -> Positions:
    """Greedy calibration (Steck, 2018), whose lambda is `calibration`.

    `shares` has each candidate's share in each group, and `target` each group's share in the user's history.
    Each pick maximises ``(1 - calibration) * total relevance - calibration * KL`` for the list so far, where KL
    is that of `metrics.miscalibration`.

    >>> calibrated([1.0, 0.9, 0.5], [[1, 0], [1, 0], [0, 1]], [0.5, 0.5], 2).tolist()
    [0, 2]
    """
    scores, groups = _checked(relevance, shares, "shares")
    weight, wanted = number(calibration, "calibration", 0, 1), np.asarray(target, dtype=np.float64)
    if wanted.shape != groups.shape[1:] or not (wanted >= 0).all() or not abs(wanted.sum() - 1) <= 1e-6:
        raise InputError(f"target must hold {groups.shape[1]} shares, one for each group, that add up to 1.")
    if (groups < 0).any():
        raise InputError(
            f"shares is negative for candidate {(groups < 0).any(axis=1).argmax()}. Give 0 or more."
        )
    groups, wanted = groups[:, wanted > 0], wanted[wanted > 0]
    picks: list[int] = []

    def gains() -> Floats:
        with_each = (groups[picks].sum(axis=0) + groups) / (len(picks) + 1)
        return np.asarray((1 - weight) * scores - weight * kl_terms(wanted, with_each).sum(axis=1))

    def gains_after(pick: int) -> Floats:
        picks.append(pick)
        return gains()

    return _greedy(gains(), gains_after, k)


def _greedy(gains: Floats, gains_after: Callable[[int], Floats], k: int) -> Positions:
    """Take the candidate of greatest gain, k times."""
    picks = np.empty(min(count(k, "k", least=1), len(gains)), dtype=np.intp)
    taken = np.zeros(len(gains), dtype=bool)
    for place in range(len(picks)):
        if place:
            gains = gains_after(int(picks[place - 1]))
        picks[place] = np.where(taken, -np.inf, gains).argmax()
        taken[picks[place]] = True
    return picks


def _with_unit_vectors(relevance: ArrayLike, vectors: ArrayLike, normalise: bool) -> tuple[Floats, Floats]:
    scores, rows = _checked(relevance, vectors, "vectors")
    if not normalise:
        return scores, rows
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return scores, rows / np.where(lengths > 0, lengths, 1)


def _checked(relevance: ArrayLike, matrix: ArrayLike, name: str) -> tuple[Floats, Floats]:
    try:
        scores, rows = np.asarray(relevance, dtype=np.float64), np.asarray(matrix, dtype=np.float64)
    except ValueError:
        raise InputError(f"relevance and {name} must hold numbers, and {name} rows of one length.") from None
    if scores.ndim != 1 or rows.ndim != 2 or len(rows) != len(scores):
        raise InputError(
            f"relevance has shape {scores.shape} and {name} {rows.shape}. Give a number and a row for each candidate."
        )
    if not (finite := np.isfinite(scores) & np.isfinite(rows).all(axis=1)).all():
        raise InputError(
            f"relevance or {name} is not finite for candidate {finite.argmin()}. Correct or drop it."
        )
    return scores, rows
