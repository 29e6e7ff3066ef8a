"""OR-Tools CP-SAT, an optional solver that works in integers."""

import importlib
from itertools import pairwise
from typing import Any

import numpy as np

from curiopt_solvers.backends.general import GeneralSolver, Outcome, seconds_until
from curiopt_solvers.backends.interrupts import interruptible
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.errors import SolverError
from curiopt_solvers.program.arrays import Floats

# A power of two, so that scaling is exact. Rounding then moves a value by under 1e-10 of the spread.
SCALE = 2.0**34
# CP-SAT refuses a row whose sum could overflow 62 bits.
LARGEST_SUM = 2.0**60
SETTINGS: dict[str, Any] = {
    "num_workers": 1,
    "absolute_gap_limit": 0.0,
    "relative_gap_limit": 0.0,
    "cp_model_probing_level": 0,
    "max_presolve_iterations": 1,
    # Otherwise it takes over Ctrl-C, and an interrupted batch carries on with the next program.
    "catch_sigint_signal": False,
}


class CpSat(GeneralSolver):
    """One worker, at zero gap.

    Coefficients are rounded down and values up. Every feasible selection therefore stays feasible and
    loses no value, which keeps bounds and proofs of infeasibility true. A continuous column becomes a whole
    number of small steps.
    """

    name = "cpsat"

    def __init__(self) -> None:
        try:
            importlib.import_module("ortools.sat.python.cp_model")
        except ModuleNotFoundError:
            raise SolverError(
                "solver 'cpsat' needs OR-Tools. Install it: pip install 'curiopt[cpsat]'."
            ) from None
        except ImportError as error:
            raise SolverError(
                f"OR-Tools is installed but does not load ({error}). Some releases clash with highspy, "
                "which 'highs' and 'cvxpy' load: upgrade both, or use 'cpsat' in a process of its own."
            ) from None

    def run(self, system: System, deadline: float) -> Outcome:
        from ortools.sat.python import cp_model

        model = _formulate(cp_model.CpModel(), system)
        solver = cp_model.CpSolver()
        for name, value in {**SETTINGS, "max_time_in_seconds": seconds_until(deadline)}.items():
            setattr(solver.parameters, name, value)
        # Presolve and symmetry pay only among many ties. Elsewhere they double or triple the time.
        if 4 * len(np.unique(system.values[: system.items])) > system.items:
            solver.parameters.cp_model_presolve = False
            solver.parameters.symmetry_level = 0
        status = interruptible(lambda: solver.solve(model), solver.stop_search)
        if status == cp_model.MODEL_INVALID:
            raise SolverError(f"CP-SAT refused the program ({model.validate()[:100]!r}). Try solver 'highs'.")
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return Outcome(None, finished=status == cp_model.INFEASIBLE)
        x = np.array(list(solver.response_proto.solution)) / _steps(system)
        return Outcome(x, finished=status == cp_model.OPTIMAL, bound=-solver.best_objective_bound / SCALE)


def _steps(system: System) -> Floats:
    """How many steps make one unit of each column."""
    return np.where(system.integral, 1.0, SCALE)


def _formulate(model: Any, system: System) -> Any:
    """Fill the model's message directly, which is several times faster than building expressions.

    Only rows of whole numbers have a lower limit. In the others, a continuous column with a negative coefficient is
    the row's excess, with the coefficient -1. The limit is rounded up, so the excess may be rounded down.
    """
    steps, matrix = _steps(system), system.matrix
    for most in np.ceil(system.most * steps).astype(np.int64).tolist():
        model.proto.variables.add().domain.extend((0, most))
    scales = _row_scales(system)
    scaled = matrix.data * scales.repeat(np.diff(matrix.indptr)) / steps[matrix.indices]
    columns, coefficients = matrix.indices.tolist(), np.floor(scaled).astype(np.int64).tolist()
    limits = np.ceil(np.column_stack([system.lower, system.upper]) * scales[:, None])
    # A whole sum keeps a widened limit only up to the whole number below it. The margin covers its rounding.
    limits[:, 1] = np.where(system.whole_rows(), np.floor(system.upper + 1e-6), limits[:, 1])
    domains = limits.clip(-2 * LARGEST_SUM, 2 * LARGEST_SUM).astype(np.int64).tolist()
    for (start, stop), domain in zip(pairwise(matrix.indptr.tolist()), domains, strict=True):
        row = model.proto.constraints.add().linear
        row.vars.extend(columns[start:stop])
        row.coeffs.extend(coefficients[start:stop])
        row.domain.extend(domain)
    # The cost of a continuous column is one step of the objective for each of its own, but for rounding.
    gains = np.where(system.integral, np.ceil(system.values * SCALE), np.rint(system.values)).astype(np.int64)
    model.proto.objective.vars.extend(gains.nonzero()[0].tolist())
    model.proto.objective.coeffs.extend((-gains[gains != 0]).tolist())
    return model


def _row_scales(system: System) -> Floats:
    """1 for rows of whole numbers, and otherwise `SCALE`. A sum of continuous excesses needs all 60 bits."""
    scales = np.where(system.whole_rows(), 1.0, SCALE)
    if not system.integral.all():
        sums = ((system.matrix > 0) @ ~system.integral).nonzero()[0]
        reach = abs(system.matrix[sums]) @ (system.most + 1 / _steps(system))
        scales[sums] = 2.0 ** np.floor(np.log2(LARGEST_SUM / (1 + reach)))
    return scales
