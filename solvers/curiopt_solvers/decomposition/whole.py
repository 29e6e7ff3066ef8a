"""All the programs and their shared rows as one integer program: the reference for the decomposition."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from curiopt_solvers.backends.cuts import MOST_CUTS, cut_off
from curiopt_solvers.backends.formulation import formulate
from curiopt_solvers.backends.general import GeneralSolver, margin_of, seconds_until
from curiopt_solvers.backends.presolve import is_resolved, possible_items, restricted, scale_of
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.decomposition.blocks import PLACE, Shared
from curiopt_solvers.program.arrays import Floats, Indices, Ints
from curiopt_solvers.program.check import NO_LIMITS, violation
from curiopt_solvers.program.problem import Problem

Programs = Sequence[tuple[Problem, Indices]]


class Found(NamedTuple):
    """Each program's list, or None; and a bound, which is minus infinity where none exists."""

    selections: list[Ints] | None
    bound: float


def whole_system(programs: Programs, shared: Shared, scale: float | None = None) -> System:
    """The programs side by side, and below them the shared rows that some selection could break."""
    rows = np.concatenate([rows for _, rows in programs])
    system, (signs, limits, weighted) = formulate([problem for problem, _ in programs], scale), shared
    columns, slots = (rows[system.owners] >= 0).nonzero()
    numbers = rows[system.owners[columns], slots]
    amounts = signs[numbers] * np.where(weighted[numbers], system.weights[columns], columns < system.items)
    matrix = sparse.csr_array((amounts, (numbers, columns)), (len(limits), len(system.values)))
    matrix.eliminate_zeros()
    needed = np.flatnonzero(np.bincount(numbers, np.maximum(amounts, 0), len(limits)) > limits / PLACE)
    return system.with_rows(
        matrix[needed], limits[needed] / PLACE, [f"shared {number}" for number in needed.tolist()]
    )


def solve_whole(
    programs: Programs, shared: Shared, solver: str, gap: float, deadline: float, nodes: int | None
) -> Found:
    """Solve by "highs" or "cbc". A selection that is a hair over one of its limits is cut off."""
    if not programs:
        return Found([], 0.0) if (shared.limits >= 0).all() else Found(None, -math.inf)
    problems = [problem for problem, _ in programs]
    possible = list(map(possible_items, problems))
    starts = np.cumsum([0, *(problem.n for problem in problems)])
    # The values are not shifted, since `gap` is relative to their sum.
    scale = max(scale_of(problem, own, 0.0) for problem, own in zip(problems, possible, strict=True))
    system = restricted(whole_system(programs, shared, scale), np.concatenate(possible))
    backend, bound = _backend(solver, gap, nodes), math.inf
    for _ in range(MOST_CUTS):
        outcome = backend.run(system, deadline)
        if outcome.x is None and outcome.finished:
            return Found(None, -math.inf)
        bound = min(
            bound, scale * (outcome.bound + margin_of(system, sum(problem.k for problem in problems)))
        )
        if outcome.x is None:
            break
        selections = [part.nonzero()[0] for part in np.split(outcome.x > 0.5, starts[1:])[:-1]]
        lists = list(zip(problems, selections, strict=True))
        broken = [number for number, listed in enumerate(lists) if violation(*listed)]
        if not broken:
            proved = outcome.finished and any(is_resolved(*listed, scale) for listed in lists)
            ordered = [
                _in_order(problem, selected, system, outcome.x, first)
                for (problem, selected), first in zip(lists, starts, strict=False)
            ]
            total = math.fsum(
                problem._program.assess(own)[0] for problem, own in zip(problems, ordered, strict=True)
            )
            return Found(ordered, total if proved else bound)
        if seconds_until(deadline) == 0:
            break
        for number in broken:
            system = cut_off(system, *lists[number], starts[number])
    return Found(None, bound)


def _in_order(problem: Problem, selected: Ints, system: System, x: Floats, first: int) -> Ints:
    """The solver's own order where the shared rows may depend on it, and otherwise the best one."""
    if problem.discount is not None:
        own = np.flatnonzero(
            (system.ranks >= 0) & (x > 0.5) & (system.owners >= first) & (system.owners < first + problem.n)
        )
        listed: Ints = system.owners[own[system.ranks[own].argsort()]] - first
        if len(listed) == problem.k and not problem._program.assess(listed)[2]:
            return listed
    return problem._program.adopt(selected, -math.inf, NO_LIMITS).items


def _backend(solver: str, gap: float, nodes: int | None) -> GeneralSolver:
    if solver == "cbc":
        from curiopt_solvers.backends.cbc import Cbc

        return Cbc()
    from curiopt_solvers.backends.highs import Highs

    return Highs(presolve=True, gap=gap, nodes=nodes)
