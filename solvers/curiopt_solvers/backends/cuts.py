"""Cutting off a selection that a general solver's tolerances let through."""

import numpy as np

from curiopt_solvers.backends.normalised import inequalities
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.program.arrays import Floats, Ints
from curiopt_solvers.program.check import fits
from curiopt_solvers.program.problem import Problem

# After this many cuts, selections a hair over the limit are taken to be countless, as in subset sum.
MOST_CUTS = 30


def cut_off(system: System, problem: Problem, selected: Ints, first: int = 0) -> System:
    """The system with a `cover_cut` for the program whose items are the columns from `first` on."""
    coefficients, limit = cover_cut(problem, selected)
    return system.with_rows(coefficients[None], np.array([limit]), ["cut"], first)


def cover_cut(problem: Problem, selected: Ints) -> tuple[Floats, float]:
    """A row that an infeasible selection of k items breaks, and that every feasible one keeps.

    The cover is the fewest of the selection's heaviest items that break a row even beside the lightest
    items there are. Items at least as heavy join it, so that one cut removes a whole class of ties.
    A selection that keeps every hard row, and so is over an allowance, is cut off alone.
    """
    cut = np.zeros(problem.n)
    for coefficients, limit in inequalities(problem):
        if fits(coefficients[selected], limit):
            continue
        heaviest_first = selected[np.argsort(-coefficients[selected], kind="stable")]
        ascending = np.sort(coefficients)
        for size in range(1, problem.k + 1):
            cover = heaviest_first[:size]
            if not fits(np.concatenate([coefficients[cover], ascending[: problem.k - size]]), limit):
                break
        cut[coefficients >= coefficients[cover[0]]] = 1.0
        cut[cover] = 1.0
        return cut, len(cover) - 1.0
    cut[selected] = 1.0
    return cut, problem.k - 1.0
