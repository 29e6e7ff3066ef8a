"""Solvers by name. A module is imported only when its solver is asked for."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from numpy.typing import ArrayLike

from curiopt_solvers import _core
from curiopt_solvers.dispatch.protocol import CompiledSolver, Solver, SolverLike
from curiopt_solvers.errors import SolverError
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import Answer

_GENERAL = {
    "cbc": "curiopt_solvers.backends.cbc:Cbc",
    "highs": "curiopt_solvers.backends.highs:Highs",
    "cvxpy": "curiopt_solvers.backends.cvxpy:Cvxpy",
    "cpsat": "curiopt_solvers.backends.cpsat:CpSat",
}
BUILT_IN = (*_core.Method.__members__, *_GENERAL)


@dataclass(frozen=True)
class FunctionSolver:
    """A plain function from a `Problem` to indices. It proves nothing and declares nothing."""

    function: Callable[[Problem], ArrayLike]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def solve(self, problem: Problem, time_limit: float | None) -> Answer:
        result = self.function(problem)
        return result if isinstance(result, Answer) else Answer(result)


@cache
def _built_in(name: str) -> Solver | CompiledSolver:
    if name == "auto":
        return _built_in("exact")
    if name in _core.Method.__members__:
        return CompiledSolver(name, _core.Method[name])
    if name not in BUILT_IN:
        raise SolverError(f"no solver named {name!r}. Choose from: auto, {', '.join(BUILT_IN)}.")
    module, _, attribute = _GENERAL[name].partition(":")
    solver: Solver = getattr(importlib.import_module(module), attribute)()
    return solver


def resolve(solver: SolverLike) -> Solver | CompiledSolver:
    """The solver object for a name, a solver object or class, or a function."""
    if isinstance(solver, str):
        return _built_in(solver)
    if isinstance(solver, CompiledSolver):
        return solver
    if isinstance(solver, type) and hasattr(solver, "solve"):
        solver = solver()
    if isinstance(solver, Solver):
        return solver
    if callable(solver):
        return FunctionSolver(solver)
    raise SolverError(f"solver must be a name, a function, or have `name` and `solve`; got {solver!r}.")
