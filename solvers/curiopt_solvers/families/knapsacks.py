"""Families with a budget alone. Each program is feasible, and worth less than it would be without the budget."""

import math
from collections.abc import Callable

import numpy as np

from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import Floats
from curiopt_solvers.program.problem import Problem

MOST_DRAWS = 1000

Draw = Callable[[np.random.Generator, int], tuple[Floats, Floats]]


def _uncorrelated(rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
    return rng.random(n), rng.random(n)


def _weakly_correlated(rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
    weights = rng.random(n)
    return weights + rng.uniform(0.0, 0.2, n), weights


def _strongly_correlated(rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
    """With k fixed the constant earns the same in every selection, which leaves subset sum."""
    weights = rng.random(n)
    return weights + 0.1, weights


def _wundt(rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
    """Value is a Beta density of weight over its peak: Eq. 6 at theta = 1."""
    weights = rng.random(n)
    mode, sharpness = rng.uniform(0.3, 0.7), rng.uniform(2.0, 10.0)
    rising, falling = mode * sharpness, (1 - mode) * sharpness
    return (weights / mode) ** rising * ((1 - weights) / (1 - mode)) ** falling, weights


def _ties(rng: np.random.Generator, n: int) -> tuple[Floats, Floats]:
    """Ten weights, and three values for each."""
    tenths = rng.integers(1, 11, n)
    return (tenths + rng.integers(0, 3, n)) / 10, tenths / 10


# Each family's draw, and where its budget lies between the lightest selection (0) and the best one (1).
FAMILIES: dict[str, tuple[Draw, float, float]] = {
    "uncorrelated": (_uncorrelated, 0.2, 0.8),
    "weakly-correlated": (_weakly_correlated, 0.2, 0.8),
    "strongly-correlated": (_strongly_correlated, 0.2, 0.8),
    "wundt": (_wundt, 0.2, 0.8),
    "ties": (_ties, 0.2, 0.8),
    "barely-feasible": (_uncorrelated, 0.0, 0.02),
}


def draw(rng: np.random.Generator, name: str, n: int, k: int) -> Problem:
    """One program of a family."""
    items, low, high = FAMILIES[name]
    for _ in range(MOST_DRAWS):
        values, weights = items(rng, n)
        lightest = math.fsum(np.sort(weights)[:k])
        # Among equal values the lighter item, so that no best selection at all fits the budget.
        best = math.fsum(weights[np.lexsort((weights, -values))[:k]])
        if best - lightest > 1e-6:
            return Problem(values, weights, k, lightest + rng.uniform(low, high) * (best - lightest))
    raise ProblemError(f"no budget binds in family {name!r} with k={k} of n={n} items; make n larger.")
