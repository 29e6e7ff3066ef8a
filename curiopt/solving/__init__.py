"""The public names of `curiopt_solvers`: bare programs and their solvers, with no users in them."""

from curiopt_solvers.backends.export import export
from curiopt_solvers.dispatch.protocol import Solver
from curiopt_solvers.dispatch.solve import solve, solve_batch
from curiopt_solvers.errors import ProblemError
from curiopt_solvers.program.batch import ProblemBatch
from curiopt_solvers.program.constraints import Allowance, GroupCap, Kind, Penalty, RankCap, Row
from curiopt_solvers.program.problem import Problem
from curiopt_solvers.program.solution import Answer, Solution, Status

__all__ = [
    "Allowance",
    "Answer",
    "GroupCap",
    "Kind",
    "Penalty",
    "Problem",
    "ProblemBatch",
    "ProblemError",
    "RankCap",
    "Row",
    "Solution",
    "Solver",
    "Status",
    "export",
    "solve",
    "solve_batch",
]
