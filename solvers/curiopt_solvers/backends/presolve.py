"""Leaving out items that no best selection holds, so that a solver's tolerance is set by the values of the rest."""

import math
from dataclasses import replace

import numpy as np

from curiopt_solvers._core import TOLERANCE
from curiopt_solvers.backends.formulation import flat_values
from curiopt_solvers.backends.normalised import greatest_sum, inequalities
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.program.arrays import Bools, Floats, Ints
from curiopt_solvers.program.check import objective_of
from curiopt_solvers.program.problem import Problem

# A solver's proof stands if the objective's scale is at most this many times the selection's own magnitude.
OUTLYING = 100
# Values reach 1e100, so none overflows when divided by a scale of at least this.
LEAST_SCALE = 1e-200


def possible_items(problem: Problem) -> Bools:
    """The items that keep each hard row beside the k - 1 least of its coefficients, with 1 <= k <= n."""
    sides = inequalities(problem)
    rows = np.array([coefficients for coefficients, _ in sides]).reshape(len(sides), problem.n)
    # Twice the recheck's tolerance, and the error of a sum of k terms.
    rows -= (2 * TOLERANCE + problem.k * np.finfo(np.float64).eps) * np.abs(rows)
    least = np.sort(rows, axis=1)[:, : problem.k - 1].sum(axis=1, keepdims=True)
    possible: Bools = np.all(rows + least <= np.array([limit for _, limit in sides])[:, None], axis=0)
    return possible


def items_within(problem: Problem, usable: Bools, objective: float, bound: float) -> Bools:
    """The usable items that can be in a selection worth from `objective` to `bound`.

    An item that would lift even the poorest selection above a true bound is in no feasible one.
    """
    (low, high), others = _worth_range(problem), problem.k - 1
    least_cost, most_cost = _cost_range(problem)
    best, worst = greatest_sum(high[usable], others), -greatest_sum(-low[usable], others)
    rounding = TOLERANCE * (np.maximum(high, -low) + abs(best) + abs(worst) + most_cost)
    reaches = high + best - least_cost + rounding >= objective
    stays = low + worst - most_cost - rounding <= bound
    return usable & reaches & stays


def plain_bound(problem: Problem, usable: Bools) -> float:
    """The bound that ignores every row."""
    return greatest_sum(_worth_range(problem)[1][usable], problem.k) - _cost_range(problem)[0]


def scale_of(problem: Problem, usable: Bools, origin: float | None = None) -> float:
    """A power of two above the most that one item moves the objective, from `origin` or from the least value."""
    values = np.concatenate([worth[usable] for worth in _worth_range(problem)])
    origin = origin if problem.discount is None else 0.0
    sizes = [np.abs(values - (values.min() if origin is None else origin)).max(initial=LEAST_SCALE)]
    sizes += [penalty.weight * np.abs(penalty.coefficients).max() for penalty in problem.penalties]
    return math.ldexp(1.0, math.frexp(max(*sizes, _largest_product(problem)))[1])


def is_resolved(problem: Problem, selected: Ints, scale: float) -> bool:
    """Whether tolerances at this scale are small beside the magnitude of the selection's objective."""
    values = problem.values[selected]
    costs = abs(math.fsum(values) - objective_of(problem, selected))
    return scale <= OUTLYING * (math.fsum(np.abs(values)) + costs)


def restricted(system: System, usable: Bools) -> System:
    """The system with the other items fixed at 0, and worth nothing."""
    kept = np.append(usable, True)[system.owners]
    return replace(system, values=system.values * kept, most=system.most * kept)


def _worth_range(problem: Problem) -> tuple[Floats, Floats]:
    """The least and the most that each item is worth at any rank."""
    if problem.discount is None:
        return problem.values, problem.values
    worth = (
        np.outer(problem.values, [problem.discount.min(), problem.discount.max()])
        + flat_values(problem)[:, None]
    )
    return worth.min(axis=1), worth.max(axis=1)


def _largest_product(problem: Problem) -> float:
    return 0.0 if problem.vectors is None else float((problem.vectors**2).sum(axis=1).max())


def _cost_range(problem: Problem) -> tuple[float, float]:
    """Limits on what penalties and pairs cost any selection. The squared length of a sum is never negative."""
    k, product = problem.k, _largest_product(problem)
    penalties = (
        each.weight * max(greatest_sum(each.coefficients, k) - each.limit, 0) for each in problem.penalties
    )
    return -k * product * (k > 1), math.fsum(penalties) + k * (k - 1) * product
