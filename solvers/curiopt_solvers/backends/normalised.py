"""A program's hard rows, restated so that a general solver's absolute tolerances mean the same at every scale.

Every selection of k items that keeps a row keeps its restatement, so a bound or a proof of infeasibility carries
back. The converse can fail by a hair.
"""

import math

import numpy as np

from curiopt_solvers._core import TOLERANCE
from curiopt_solvers.program.arrays import Floats
from curiopt_solvers.program.constraints import GroupCap, RankCap, Row
from curiopt_solvers.program.problem import Problem

ROUNDING = 8 * float(np.finfo(np.float64).eps)
# Solvers drop smaller coefficients without widening the row to match.
NEGLIGIBLE = 2e-9
# Covers the twelve digits of a file written for a solver.
WIDENING = 1e-11
# Whole coefficients up to this size are left whole, for the solvers' cuts. A tolerance of 1e-7 cannot hide one unit.
LARGEST_WHOLE = 1e4


def as_row(constraint: Row | GroupCap | RankCap, n: int) -> Row:
    """A row or a cap on the whole list, as a row."""
    assert not isinstance(constraint, RankCap)
    return constraint if isinstance(constraint, Row) else constraint.as_row(n)


def hard_rows(problem: Problem) -> list[Row]:
    """The budget, and every other row over the items that may not be exceeded, but the count."""
    budget = [Row(problem.weights, upper=problem.budget, name="budget")] if problem.budget < math.inf else []
    held = [each for allowance in problem.allowances if not allowance.limit for each in allowance.constraints]
    return budget + [as_row(each, problem.n) for each in (*problem.as_rows(), *held) if not is_on_order(each)]


def is_on_order(constraint: Row | GroupCap | RankCap) -> bool:
    """Whether it holds over some of the ranks."""
    return isinstance(constraint, RankCap) or (isinstance(constraint, Row) and constraint.ranks is not None)


def inequalities(problem: Problem) -> list[tuple[Floats, float]]:
    """The hard rows, as ``coefficients @ y <= limit`` with a finite limit."""
    return [side for row in hard_rows(problem) for side in _sides(row)]


def _sides(row: Row) -> list[tuple[Floats, float]]:
    limits = ((1, row.upper), (-1, -row.lower))
    return [(sign * row.coefficients, limit) for sign, limit in limits if limit < math.inf]


def greatest_sum(numbers: Floats, count: int) -> float:
    """The sum of the `count` greatest numbers."""
    return math.fsum(np.sort(numbers)[::-1][:count].tolist())


def normalised_sides(row: Row, k: int) -> list[tuple[Floats, float, float]]:
    """The coefficients, lower and upper limit of the rows that a solver gets for this one, with 1 <= k <= n."""
    terms = row.coefficients[row.coefficients.nonzero()].tolist()
    largest = max(map(abs, terms), default=0.0)
    if largest > LARGEST_WHOLE or not all(map(float.is_integer, terms)):
        sides = (_normalised_row(*side, k) for side in _sides(row))
        return [(coefficients, -math.inf, limit) for coefficients, limit in sides]
    reach = min(k, len(terms)) * largest
    upper, negated_lower = (
        math.floor(max(limit, -reach - 1) + TOLERANCE * reach) if limit < reach else math.inf
        for limit in (row.upper, -row.lower)
    )
    if -negated_lower > upper:
        return [(np.zeros_like(row.coefficients), -math.inf, -1.0)]
    return [] if upper == negated_lower == math.inf else [(row.coefficients, -negated_lower, upper)]


def _normalised_row(coefficients: Floats, limit: float, k: int) -> tuple[Floats, float]:
    """Shift and scale one inequality, given that exactly k items are selected.

    Measured from the k-th smallest coefficient, each departure from the k smallest uses up its own share
    of the room under the limit. Shares beyond the room are all equally impossible, so they are clipped:
    one huge coefficient cannot push the others below the solver's tolerance.
    """
    eased = coefficients - TOLERANCE * np.abs(coefficients)
    smallest = np.partition(eased, k - 1)[:k]
    room = limit - math.fsum(smallest) + ROUNDING * (abs(limit) + math.fsum(np.abs(smallest)))
    if room < 0:
        return np.zeros_like(eased), -1.0
    shares = eased - smallest[-1]
    shares = np.clip(shares, -2 * room, 2 * room) if room > 0 else np.sign(shares)
    scale = float(np.abs(shares).max()) or 1.0
    shares /= scale
    return without_negligible(shares, min(room / scale, 2 * k) + math.fsum(shares[shares < 0]), k)


def without_negligible(coefficients: Floats, limit: float, k: int) -> tuple[Floats, float]:
    """A scaled inequality without the coefficients that a solver would drop, and widened to match."""
    negligible = np.abs(coefficients) < NEGLIGIBLE
    dropped = math.fsum(coefficients[negligible & (coefficients < 0)])
    return np.where(negligible, 0.0, coefficients), limit - dropped + WIDENING * k
