"""How programs are solved: by which solver, within which limits, and on how many threads."""

from dataclasses import dataclass

from curiopt_solvers.dispatch.protocol import CompiledSolver, Limits, Solver, SolverLike
from curiopt_solvers.dispatch.registry import resolve
from curiopt_solvers.dispatch.threads import thread_count

WORK_LIMIT = 1.0
# The certified gap at which the search under rules across users stops.
GAP = 0.001


@dataclass(frozen=True, slots=True)
class Method:
    """`solver` picks the lists. What a user's program is, is always decided by the exact search."""

    solver: Solver | CompiledSolver
    limits: Limits
    threads: int
    gap: float = GAP

    @classmethod
    def of(
        cls, solver: SolverLike, time_limit: float | None, work_limit: float | None, threads: int | None
    ) -> "Method":
        """Check the arguments of `rerank`."""
        return cls(resolve(solver), Limits.of(time_limit, work_limit), thread_count(threads))
