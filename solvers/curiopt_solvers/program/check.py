"""The core's recheck of one selection, in words, for answers that come from elsewhere."""

import math

import numpy as np

from curiopt_solvers import _core
from curiopt_solvers.errors import InvalidAnswerError
from curiopt_solvers.program.arrays import Floats, Ints
from curiopt_solvers.program.constraints import Kind
from curiopt_solvers.program.problem import Problem

NO_LIMITS = _core.Limits(math.inf, math.inf)


def fits(terms: Floats, limit: float) -> bool:
    """Whether the terms' sum is at most `limit`, up to the recheck's tolerance."""
    numbers = terms.tolist()
    return math.fsum(numbers) <= limit + _core.TOLERANCE * math.fsum(map(abs, numbers))


def violation(problem: Problem, selected: Ints) -> str | None:
    """Say which constraint the selection breaks in every order, or return None if it is feasible."""
    indices = selected.tolist()
    if len(indices) != problem.k:
        return f"it has {len(indices)} items, not {problem.k}"
    if indices and (min(indices) < 0 or max(indices) >= problem.n):
        return f"it has an index outside the {problem.n} items"
    if len(set(indices)) != problem.k:
        return "it has an item twice"
    if not (broken := problem._program.assess(selected)[2]) or _best_order(problem, selected):
        return None
    if broken[0] < 0:
        return f"it weighs {math.fsum(problem.weights[selected])!r}, over the budget of {problem.budget!r}"
    name = problem._names[broken[0]]
    if name in {each.name for each in (*problem.caps, *problem.fixed_rows(), *problem.rows)} - _on_order(
        problem
    ):
        return f"it breaks {name}"
    return (
        "it has no order that keeps the rules on order"
        if Kind.ORDER in problem.kinds
        else "it is over an allowance"
    )


def objective_of(problem: Problem, selected: Ints) -> float:
    """The objective of any k items, feasible or not. Under a discount, that of their best order."""
    if problem.discount is not None and (best := _best_order(problem, selected)):
        return best.objective
    return problem._program.assess(selected)[0]


def _on_order(problem: Problem) -> set[str]:
    return {row.name for row in problem.rows if row.ranks is not None}


def _best_order(problem: Problem, selected: Ints) -> _core.Outcome | None:
    try:
        return problem._program.adopt(np.asarray(selected, np.int64), -math.inf, NO_LIMITS)
    except InvalidAnswerError:
        return None
