"""The program in CVXPY: solved by any installed mixed-integer back end, and relaxed for its dual."""

import math
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from curiopt_solvers.backends.formulation import formulate
from curiopt_solvers.backends.general import LOOSEST_TOLERANCE, GeneralSolver, Outcome, seconds_until
from curiopt_solvers.backends.highs import SETTINGS
from curiopt_solvers.backends.interrupts import interruptible
from curiopt_solvers.backends.normalised import greatest_sum
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.errors import SolverError
from curiopt_solvers.program.arrays import Floats
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import Answer


@dataclass(frozen=True, eq=False)
class Relaxation:
    """The program with ``0 <= y <= 1``: its optimum `y`, its `bound`, and the budget's dual `multiplier`."""

    y: Floats
    bound: float
    multiplier: float


def _tight_options(backend: str, seconds: float) -> dict[str, Any] | None:
    """Zero gap and the time limit in a back end's own words, or None for one whose words are not known."""
    highs = {**SETTINGS, "time_limit": seconds}
    if backend == "HIGHS":
        return {**highs, "presolve": "off"}
    if backend == "SCIPY":
        return {"scipy_options": {**highs, "presolve": False}}
    if backend == "SCIP":
        limits = {"limits/gap": 0, "limits/absgap": 0, "limits/time": min(seconds, 1e20)}
        # At a tolerance of 1e-9, SCIP proves wrong optima of some programs with a cone.
        return {"scip_params": {**limits, "numerics/feastol": LOOSEST_TOLERANCE}}
    return None


def _solve(model: Any, backend: str, options: dict[str, Any]) -> str | None:
    """The status, or None where the back end gave up."""
    # A time limit is a status here, not a warning. `catch_warnings` is not safe among threads.
    warnings.filterwarnings("ignore", r"\s*(Solution may be inaccurate|Unrecognized options detected)")
    try:
        # CVXPY has no way to stop a back end: after Ctrl-C it runs on to its limit, unheeded.
        interruptible(lambda: model.solve(solver=backend, **options), None)
    except cp.SolverError:
        return None
    return str(model.status)


def relaxation(problem: Problem, time_limit: float | None = None) -> Relaxation | None:
    """Solve the LP relaxation, or return None if it is infeasible or `time_limit` seconds run out.

    The bound is recomputed from the duals, so it is true whatever the back end's tolerance: for any prices
    p >= 0, no selection is worth more than ``p @ limits`` plus the k largest of ``values - p @ rows``, and
    what any added columns can gain.

    Examples
    --------
    >>> relaxed = relaxation(Problem([5, 4, 1], [0.9, 0.3, 0.1], k=2, budget=1.0))
    >>> round(relaxed.bound, 6), round(relaxed.multiplier, 6)
    (8.0, 5.0)
    """
    if not 0 < problem.k <= problem.n:
        return None
    system, n = formulate([problem]), problem.n
    # Row 0 is the count, which the bound keeps as it is. The budget is row 1.
    limits = np.append(system.upper[1:], -system.lower[1:])
    rows = sparse.vstack([system.matrix[1:], -system.matrix[1:]], format="csr")[limits < math.inf]
    limits = limits[limits < math.inf]
    row_scales = abs(rows).max(axis=1).toarray().ravel()
    row_scales[row_scales == 0] = 1.0
    value_scale = float(np.abs(system.values).max()) or 1.0

    x = cp.Variable(len(system.values), bounds=[np.zeros_like(system.most), system.most])
    reachable = np.clip(limits / row_scales, -system.most.sum() - 1, system.most.sum() + 1)
    within = [(sparse.diags_array(1 / row_scales) @ rows) @ x <= reachable] if len(limits) else []
    model = cp.Problem(cp.Maximize(system.values / value_scale @ x), [cp.sum(x[:n]) == problem.k, *within])
    options = {"method": "highs", "presolve": False, "time_limit": time_limit}
    if _solve(model, "SCIPY", {"scipy_options": options}) != cp.OPTIMAL:
        return None

    prices = np.maximum(within[0].dual_value, 0) * value_scale / row_scales if within else np.zeros(0)
    scores = system.values - prices @ rows
    best = greatest_sum(scores[:n], problem.k) + float(np.maximum(scores[n:], 0) @ system.most[n:])
    # The recheck lets a sum pass its limit by 1e-12 of its terms; twice that covers rounding as well.
    margin = 2e-12 * problem.k * float(prices @ row_scales)
    bound = best + float(prices @ limits) + margin
    return Relaxation(x.value[:n], bound, float(prices[0]) if problem.budget < math.inf else 0.0)


class Cvxpy(GeneralSolver):
    """Solve through CVXPY, and report the LP relaxation's dual as the multiplier.

    A back end that takes cones, such as SCIP, gets the cost of pairs as a convex quadratic.

    Parameters
    ----------
    backend : str, optional
        Any of CVXPY's installed mixed-integer solvers; the default is HiGHS. HIGHS, SCIPY and SCIP are set to
        zero gap and given the time limit.
    options : dict, optional
        In the back end's own words. With any, or with another back end, answers are not called optimal, since
        curiopt cannot know at what gap it stopped. Another back end takes its time limit only through these.
    """

    name = "cvxpy"

    def __init__(self, *, backend: str | None = None, options: dict[str, Any] | None = None) -> None:
        from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS as installed
        from cvxpy.reductions.solvers.defines import MI_SOCP_SOLVERS

        self.backend = (backend or "HIGHS").upper()
        if self.backend not in installed:
            raise SolverError(
                f"CVXPY has no mixed-integer back end {backend!r} here. Installed: {', '.join(installed)}."
            )
        self.options, self.quadratic = options, self.backend in MI_SOCP_SOLVERS
        # Any option might loosen a gap or a tolerance, in words that only the back end knows.
        self._proves = not options and _tight_options(self.backend, 0) is not None
        if backend:
            self.name = f"cvxpy-{backend.lower()}"

    def solve(self, problem: Problem, time_limit: float | None) -> Answer:
        if time_limit is not None and self.options is None and _tight_options(self.backend, 0) is None:
            raise SolverError(
                f"{self.backend} takes its time limit through Cvxpy(options=...), not time_limit."
            )
        deadline = time.perf_counter() + (math.inf if time_limit is None else time_limit)
        relaxed = relaxation(problem, time_limit)
        answer = super().solve(problem, None if time_limit is None else seconds_until(deadline))
        if relaxed is None:
            return answer
        if answer.bound is not None and not answer.proved:
            answer = replace(answer, bound=min(answer.bound, relaxed.bound))
        return replace(answer, multiplier=relaxed.multiplier)

    def run(self, system: System, deadline: float) -> Outcome:
        whole = system.integral.nonzero()[0]
        integer = True if system.integral.all() else [whole]
        x = cp.Variable(len(system.values), integer=integer)
        equal, sums = system.lower == system.upper, system.matrix
        below, above = ~equal & (system.upper < math.inf), ~equal & (system.lower > -math.inf)
        # The bounds are rows, since CVXPY 1.6 refuses them on an integer variable.
        rows = [x >= 0, x <= system.most, sums[equal] @ x == system.upper[equal]]
        rows += [sums[below] @ x <= system.upper[below]] if below.any() else []
        rows += [sums[above] @ x >= system.lower[above]] if above.any() else []
        objective = system.values @ x
        if system.vectors is not None:
            objective -= cp.sum_squares(system.vectors.T @ x[: system.items])
        model = cp.Problem(cp.Maximize(objective), rows)
        tight = _tight_options(self.backend, seconds_until(deadline))
        options = {**(tight or {}), **(self.options or {})}
        options.update(
            options.pop("highs_options", {})
        )  # CVXPY takes either spelling, but not one name in both.
        status = _solve(model, self.backend, options)
        # Out of time without an incumbent, HiGHS hands back all zeros. Row 0 is the count.
        if x.value is None or round(x.value[: system.items].sum()) != system.upper[0]:
            return Outcome(
                None, finished=self._proves and status in (cp.INFEASIBLE, cp.settings.INFEASIBLE_OR_UNBOUNDED)
            )
        finished = status == cp.OPTIMAL and self._proves
        return Outcome(x.value, finished, bound=float(objective.value) if finished else math.inf)
