"""HiGHS, through its own Python package."""

import math
from typing import Any

import highspy
import numpy as np

from curiopt_solvers._core import OPTIMAL_GAP
from curiopt_solvers.backends.general import (
    FEASIBILITY_TOLERANCE,
    LOOSEST_TOLERANCE,
    GeneralSolver,
    Outcome,
    seconds_until,
)
from curiopt_solvers.backends.interrupts import interruptible
from curiopt_solvers.backends.sparse import System
from curiopt_solvers.errors import SolverError

SETTINGS: dict[str, Any] = {
    # The default relative gap of 1e-4 passes off a worse list as optimal. So, about once in 3,000 programs with a
    # row of whole numbers, does a MIP feasibility tolerance of 1e-9.
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": LOOSEST_TOLERANCE,
    "primal_feasibility_tolerance": FEASIBILITY_TOLERANCE,
    "dual_feasibility_tolerance": FEASIBILITY_TOLERANCE,
    # The search for symmetry ignores the time limit, by many seconds from n = 5,000. So does presolve.
    "mip_detect_symmetry": False,
    "threads": 1,
}
# Below this many items, the feasibility jump heuristic takes about a third of the time and saves none.
JUMP_FROM = 1000


class Highs(GeneralSolver):
    """Branch and cut in this process, on one thread, at zero gap unless given a relative `gap` or a limit on `nodes`.

    HiGHS keeps a pool of workers for each thread that calls it, which fixes their number and does not survive a
    fork. Every solve here has a new thread, so it neither meets a caller's pool nor leaves one behind.
    """

    name = "highs"

    def __init__(self, *, presolve: bool = False, gap: float = 0.0, nodes: int | None = None) -> None:
        self.presolve, self.gap, self.nodes = presolve, gap if gap > OPTIMAL_GAP else 0.0, nodes

    def run(self, system: System, deadline: float) -> Outcome:
        highs = highspy.Highs()  # type: ignore[no-untyped-call]
        options = {
            "output_flag": False,
            **SETTINGS,
            "presolve": "on" if self.presolve else "off",
            "mip_detect_symmetry": self.presolve,
            "mip_heuristic_run_feasibility_jump": system.items >= JUMP_FROM,
            "mip_rel_gap": self.gap,
            "mip_max_nodes": min(self.nodes or highspy.kHighsIInf, highspy.kHighsIInf),
            "time_limit": seconds_until(deadline),
        }
        for name, value in options.items():
            highs.setOptionValue(name, value)
        _load(highs, system)
        highs.HandleUserInterrupt = True
        interruptible(highs.run, highs.cancelSolve)
        status, info, statuses = highs.getModelStatus(), highs.getInfo(), highspy.HighsModelStatus
        if status not in (statuses.kOptimal, statuses.kTimeLimit, statuses.kSolutionLimit):
            return Outcome(None, finished=status == statuses.kInfeasible)
        bound = -info.mip_dual_bound if math.isfinite(info.mip_dual_bound) else math.inf
        if not math.isfinite(info.objective_function_value) or not highs.getSolution().value_valid:
            return Outcome(None, finished=False, bound=bound)
        return Outcome(
            np.array(highs.getSolution().col_value), status == statuses.kOptimal and not self.gap, bound
        )


def _load(highs: Any, system: System) -> None:
    matrix = system.matrix
    status = highs.passModel(
        len(system.values), len(system.upper), matrix.nnz, highspy.MatrixFormat.kRowwise, highspy.ObjSense.kMinimize,
        0.0, -system.values, np.zeros_like(system.most), system.most, system.lower, system.upper,
        matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data,
        system.integral.astype(np.int32),
    )  # fmt: skip
    if status == highspy.HighsStatus.kError:
        raise SolverError("HiGHS refused the program's numbers. Try solver 'exact'.")
