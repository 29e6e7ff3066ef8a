"""HiGHS, through `scipy.optimize.milp`."""

import math
import warnings

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from curiopt_solvers.general import FEASIBILITY_TOLERANCE, GeneralSolver, Outcome, seconds_until
from curiopt_solvers.normalised import Normalised

OPTIMAL, INFEASIBLE = 0, 2

# The default relative gap of 1e-4 passes off a worse list as optimal.
TIGHT_SETTINGS: dict[str, float | bool] = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": FEASIBILITY_TOLERANCE,
    "primal_feasibility_tolerance": FEASIBILITY_TOLERANCE,
    "dual_feasibility_tolerance": FEASIBILITY_TOLERANCE,
}
# Presolve ignores the time limit, and on dense rows takes minutes at n = 10,000.
SPEED_SETTINGS: dict[str, float | bool] = {"presolve": False}


class Highs(GeneralSolver):
    """Branch and cut in this process, at zero gap."""

    name = "highs"

    def run(self, program: Normalised, deadline: float) -> Outcome:
        n = len(program.values)
        rows = LinearConstraint(
            np.vstack([program.matrix, np.ones(n)]),
            np.append(np.full(len(program.limits), -np.inf), program.k),
            np.append(program.limits, program.k),
        )
        # SciPy warns of each option that it only passes on. `catch_warnings` is not safe among threads.
        warnings.filterwarnings("ignore", "Unrecognized options detected")
        result = milp(
            -program.values,
            constraints=rows,
            integrality=np.ones(n),
            bounds=Bounds(0, 1),
            options={**TIGHT_SETTINGS, **SPEED_SETTINGS, "time_limit": seconds_until(deadline)},
        )
        bound = math.inf if result.mip_dual_bound is None else -result.mip_dual_bound
        return Outcome(result.x, finished=result.status in (OPTIMAL, INFEASIBLE), bound=bound)
