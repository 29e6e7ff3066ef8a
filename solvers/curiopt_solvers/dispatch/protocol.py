"""What it takes to be a solver, and the limits under which one runs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike

from curiopt_solvers import _core
from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.arrays import real_number
from curiopt_solvers.program.constraints import Kind
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import Answer


@runtime_checkable
class Solver(Protocol):
    """An object with a `name` and a `solve` method.

    It may also have `supports`, a set of `Kind`. Without one it is given only programs that have a budget,
    a count and nothing else.

    `solve` gets a `Problem` with ``1 <= k <= n`` and the seconds that are left, or None. It returns an `Answer`,
    which is rechecked. In a batch it may be called from several threads at once.
    """

    @property
    def name(self) -> str: ...

    def solve(self, problem: Problem, time_limit: float | None) -> Answer: ...


@dataclass(frozen=True)
class CompiledSolver:
    """One of the core's methods."""

    name: str
    method: _core.Method
    supports = frozenset(Kind)


SolverLike = str | Solver | CompiledSolver | Callable[[Problem], ArrayLike]


@dataclass(frozen=True, slots=True)
class Limits:
    """The seconds and the work that each program may take, which may be infinite."""

    seconds: float
    work: float

    @classmethod
    def of(cls, time_limit: float | None, work_limit: float | None) -> "Limits":
        """Check a caller's limits."""
        return cls(_limit(time_limit, "time_limit", " of seconds"), _limit(work_limit, "work_limit", ""))

    def for_a_run(self) -> _core.Limits:
        """The limits as the core takes them. Cancelling these stops that run alone."""
        return _core.Limits(self.work, self.seconds)


def _limit(given: float | None, name: str, unit: str) -> float:
    if given is not None and real_number(given, name) <= 0:
        raise ProblemError(f"{name} must be a positive number{unit}, or None; not {given}.")
    return math.inf if given is None else float(given)
