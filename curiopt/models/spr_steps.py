"""One SGD step for each triple, for the three predictors of Lu et al. (Eq. 6 to 8).

With the margin x = r_ui - r_uj, a step moves each parameter that x depends on by
`rate * (-l'(x) * dx/dparameter - regularization * parameter)`. The user's bias cancels in x.
Every kernel returns the sum of |x|, by which divergence is noticed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from curiopt.data.ids import Codes
from curiopt.models.lanes import LANES, load, prefetch, spread, store, total
from curiopt.models.sampling import inlined
from curiopt.models.seen import Ints, Singles
from curiopt.models.triples import Triples
from curiopt_solvers.jit import kernel

# How many samples ahead rows are fetched: far enough to hide a trip to memory.
AHEAD = 6


class Factors(NamedTuple):
    """p_u, q_i and b_i, with padded rows."""

    p: Singles
    q: Singles
    b: Singles


@inlined
def fetch_row(matrix: NDArray[np.generic], row: int) -> None:
    """Prefetch a row of four-byte numbers."""
    for at in range(0, matrix.shape[1], LANES):
        prefetch(matrix, row, at)


@inlined
def _pull(margin: float, hinge: bool) -> float:
    """Minus the slope of the hinge loss (Eq. 4) or the logistic loss (Eq. 3)."""
    if hinge:
        return 1.0 if margin < 1 else 0.0
    return 1.0 / (1.0 + math.exp(np.float32(margin)))


@inlined
def _margin(p: Singles, q: Singles, b: Singles, u: int, i: int, j: int) -> float:
    lanes = spread(0)
    for at in range(0, q.shape[1], LANES):
        lanes = lanes + load(p, u, at) * (load(q, i, at) - load(q, j, at))
    return float(total(lanes) + b[i] - b[j])


@inlined
def _move(p: Singles, q: Singles, b: Singles, u: int, i: int, j: int, step: float, keep: float) -> None:
    steps, kept = spread(step), spread(keep)
    for at in range(0, q.shape[1], LANES):
        user, liked, other = load(p, u, at), load(q, i, at), load(q, j, at)
        store(p, u, at, kept * user + steps * (liked - other))
        store(q, i, at, kept * liked + steps * user)
        store(q, j, at, kept * other - steps * user)
    b[i] = keep * b[i] + step
    b[j] = keep * b[j] - step


@kernel
def svd_steps(triples: Triples, factors: Factors, rate: float, regularization: float, hinge: bool) -> float:
    """Eq. 6: r_ui = b_i + q_i . p_u."""
    users, positives, negatives = triples
    p, q, b = factors
    keep, size = 1 - rate * regularization, 0.0
    for t in range(len(users)):
        soon = min(t + AHEAD, len(users) - 1)
        fetch_row(p, users[soon])
        fetch_row(q, positives[soon])
        fetch_row(q, negatives[0, soon])
        u, i, j = users[t], positives[t], negatives[0, t]
        margin = _margin(p, q, b, u, i, j)
        _move(p, q, b, u, i, j, rate * _pull(margin, hinge), keep)
        size += abs(margin)
    return size
