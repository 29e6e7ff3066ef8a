"""The one way from programs to solutions: a solver, then the recheck. One problem is a batch of one."""

from collections.abc import Iterable

import numpy as np

from curiopt_solvers import _core
from curiopt_solvers.dispatch.answers import ask
from curiopt_solvers.dispatch.protocol import CompiledSolver, Limits, Solver, SolverLike
from curiopt_solvers.dispatch.registry import resolve
from curiopt_solvers.dispatch.threads import in_chunks, thread_count
from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import Indices
from curiopt_solvers.program.batch import ProblemBatch
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import BatchSolution, Solution, solution_of


def solve(
    problem: Problem,
    *,
    solver: SolverLike = "auto",
    time_limit: float | None = None,
    work_limit: float | None = None,
) -> Solution:
    """Solve one program. Infeasibility and limits are statuses, not errors.

    Parameters
    ----------
    problem : Problem
    solver : str, Solver or callable, default "auto"
        "auto", "exact", "lagrangian", "greedy", "cbc", "highs", "cvxpy", "cpsat", a `Solver`, or a function from a
        `Problem` to indices. "auto" is "exact".
    time_limit : float, optional
        In seconds.
    work_limit : float, optional
        Stops curiopt's own solvers after this many units of work, each about a quarter to half a second. Unlike a
        time limit, it gives the same result however fast the machine is.

    Returns
    -------
    Solution

    Examples
    --------
    >>> solution = solve(Problem([5, 4, 3, 1], [0.9, 0.5, 0.4, 0.2], k=2, budget=1.0))
    >>> solution.status == "optimal", solution.selected.tolist(), solution.objective
    (True, [1, 2], 7.0)
    """
    if not isinstance(problem, Problem):
        raise ProblemError(f"problem must be a Problem, not {type(problem).__name__}.")
    limits, chosen = Limits.of(time_limit, work_limit), resolve(solver)
    return solution_of(run(ProblemBatch.from_problems([problem]), chosen, limits)[0], chosen.name)


def solve_batch(
    problems: ProblemBatch | Iterable[Problem],
    *,
    solver: SolverLike = "auto",
    time_limit: float | None = None,
    threads: int | None = 1,
    work_limit: float | None = None,
) -> BatchSolution:
    """Solve many programs, as `solve` would solve each.

    Parameters
    ----------
    problems : ProblemBatch or iterable of Problem
    solver, time_limit, work_limit
        As in `solve`. The limits are for each program.
    threads : int or None, default 1
        None uses every core. The number changes no result.

    Returns
    -------
    BatchSolution
        The fields of `Solution` as arrays. Indexing gives a `Solution`.

    Examples
    --------
    >>> batch = solve_batch([Problem([3, 2, 1], [2, 1, 0], k=1, budget=budget) for budget in (2, 1, -1)])
    >>> [str(status) for status in batch.status], batch.objective.tolist()
    (['optimal', 'optimal', 'infeasible'], [3.0, 2.0, nan])
    """
    limits, chosen, workers = Limits.of(time_limit, work_limit), resolve(solver), thread_count(threads)
    batch = problems if isinstance(problems, ProblemBatch) else ProblemBatch.from_problems(problems)
    return BatchSolution(run(batch, chosen, limits, workers), batch.offsets, chosen.name)


def run(
    batch: ProblemBatch,
    solver: Solver | CompiledSolver,
    limits: Limits,
    threads: int = 1,
    starts: Indices | None = None,
) -> list[_core.Outcome]:
    """Solve and recheck every program. `starts` holds a list for each, end to end, on which the core may improve."""
    own, programs = limits.for_a_run(), batch._programs
    ends = [] if starts is None else np.cumsum([0, *(program.k for program in programs)]).tolist()

    def task(first: int, last: int) -> list[_core.Outcome]:
        if isinstance(solver, CompiledSolver):
            lists = None if starts is None else starts[ends[first] : ends[last]].astype(np.int64)
            return _core.solve(programs[first:last], solver.method, own, lists)
        claims = (
            (programs[number], ask(solver, batch[number], limits.seconds, own))
            for number in range(first, last)
        )
        return [
            program.adopt(claim.selected, claim.bound, own).annotated(claim.multiplier, claim.seconds)
            for program, claim in claims
        ]

    return in_chunks(task, len(batch), threads, own.cancel)
