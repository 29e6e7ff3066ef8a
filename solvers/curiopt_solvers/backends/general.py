"""What the general solvers share: between a back end's claim and an `Answer`.

A back end works to tolerances of 1e-9 to 1e-7, so its selection can be a hair over a limit. Such a selection is
cut off and the program solved again. Its "optimal" is its own proof, at zero gap, on the normalised
program: good to about 1e-7 of the spread of the values. Where that spread dwarfs the selection's own values, the
proof says little. The program is then solved again without the outliers or, if none can go, the answer has
only the bound that the tolerance supports.
"""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from curiopt_solvers.backends.cuts import MOST_CUTS, cut_off
from curiopt_solvers.backends.formulation import formulate
from curiopt_solvers.backends.presolve import (
    is_resolved,
    items_within,
    plain_bound,
    possible_items,
    restricted,
    scale_of,
)
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.program.arrays import Bools, Floats, Ints
from curiopt_solvers.program.check import objective_of, violation
from curiopt_solvers.program.constraints import Kind
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import Answer

FEASIBILITY_TOLERANCE = 1e-9
# The most by which any back end lets an integer solution pass a limit.
LOOSEST_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Outcome:
    """One run of a back end on a normalised system.

    `finished` says that the search ended by itself: then `x` is optimal, or None for an infeasible system.
    """

    x: Floats | None
    finished: bool
    bound: float = math.inf


class GeneralSolver(ABC):
    """A mixed-integer solver that takes every kind of constraint and term. A back end implements `run`."""

    name: str
    supports = frozenset(Kind)
    quadratic = False
    """Whether `run` takes a system with vectors."""

    @abstractmethod
    def run(self, system: System, deadline: float) -> Outcome:
        """Solve once, stopping at `deadline` on the clock of `time.perf_counter`. It may be infinite."""

    def solve(self, problem: Problem, time_limit: float | None) -> Answer:
        deadline = math.inf if time_limit is None else time.perf_counter() + time_limit
        if problem.k == 0:
            nothing = np.empty(0, dtype=np.int64)
            return Answer(None if violation(problem, nothing) else nothing, proved=True)
        if problem.k > problem.n or (usable := possible_items(problem)).sum() < problem.k:
            return Answer(None, proved=True)
        scale = scale_of(problem, usable)
        selected, finished, bound = self._solve_with_cuts(problem, usable, scale, deadline)
        if selected is None:
            return Answer(None, proved=finished, bound=None if finished else bound)
        objective = objective_of(problem, selected)
        while finished and bound > objective and not is_resolved(problem, selected, scale):
            usable = items_within(problem, usable, objective, bound)
            usable[selected] = True
            wider, scale = scale, scale_of(problem, usable)
            if scale == wider:
                return Answer(selected, bound=bound)
            again, finished, closer = self._solve_with_cuts(problem, usable, scale, deadline)
            if again is None:
                return Answer(selected, bound=bound)
            bound = min(bound, closer)
            if (found := objective_of(problem, again)) > objective:
                selected, objective = again, found
        return Answer(selected, proved=finished, bound=objective if finished else max(bound, objective))

    def _solve_with_cuts(
        self, problem: Problem, usable: Bools, scale: float, deadline: float
    ) -> tuple[Ints | None, bool, float]:
        """A feasible selection of usable items or None, whether the search finished, and a bound."""
        n, k = problem.n, problem.k
        system = formulate([problem], scale, quadratic=self.quadratic)
        # With k fixed, shifting the values is harmless.
        shift = float(system.values[:n][usable].min())
        system.values[:n] -= shift
        system, bound = restricted(system, usable), plain_bound(problem, usable)
        for _ in range(MOST_CUTS):
            if seconds_until(deadline) == 0:
                break
            outcome = self.run(system, deadline)
            bound = min(bound, scale * (outcome.bound + margin_of(system, k) + k * shift))
            if outcome.x is None:
                return None, outcome.finished, bound
            selected = _largest(outcome.x[:n], k)
            if violation(problem, selected) is None:
                finished = outcome.finished and bool((outcome.x[:n] > 0.5).sum() == k)
                if problem.discount is not None:  # The back end's order may have been a hair over a limit.
                    finished &= bound - objective_of(problem, selected) <= 10 * scale * margin_of(system, k)
                return selected, finished, bound
            system = cut_off(system, problem, selected)
        return self._solve_clear_of_the_limits(problem, system, deadline), False, bound

    def _solve_clear_of_the_limits(self, problem: Problem, system: System, deadline: float) -> Ints | None:
        """Tighter rows exclude some feasible selections, so this run gives neither a proof nor a bound."""
        if seconds_until(deadline) == 0:
            return None
        upper = system.upper - 2 * LOOSEST_TOLERANCE * problem.k * ~system.whole_rows()
        x = self.run(replace(system, upper=upper), deadline).x
        if x is None or violation(problem, selected := _largest(x[: problem.n], problem.k)):
            return None
        return selected


def margin_of(system: System, places: int) -> float:
    """What a back end's bound may be short by: its tolerance for each selected item and each excess with a cost."""
    return LOOSEST_TOLERANCE * (places + int(np.count_nonzero(system.values[system.owners < 0])))


def seconds_until(deadline: float) -> float:
    """The time left, never negative."""
    return max(deadline - time.perf_counter(), 0.0)


def _largest(y: Floats, k: int) -> Ints:
    return np.sort(np.argpartition(y, -k)[-k:]).astype(np.int64)
