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
# Presolve and the search for symmetry both ignore the time limit, by many seconds from n = 5,000.
SPEED_SETTINGS: dict[str, float | bool] = {"presolve": False, "mip_detect_symmetry": False}
# Below this many items, the feasibility jump heuristic takes about a third of the time and saves none.
JUMP_FROM = 1000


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
            options={
                **TIGHT_SETTINGS,
                **SPEED_SETTINGS,
                "mip_heuristic_run_feasibility_jump": n >= JUMP_FROM,
                "time_limit": seconds_until(deadline),
            },
        )
        bound = math.inf if result.mip_dual_bound is None else -result.mip_dual_bound
        return Outcome(result.x, finished=result.status in (OPTIMAL, INFEASIBLE), bound=bound)
