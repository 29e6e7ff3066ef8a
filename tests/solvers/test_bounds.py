"""What holds at any limit, and what the recheck refuses."""

import math

import numpy as np
import pytest

import curiopt
from curiopt import Allowance, GroupCap, Problem, RankCap, Row
from curiopt_solvers import _core
from curiopt_solvers.families import FEEDS, generate
from tests.solvers import mixes
from tests.solvers.pages import page

LIMITS = [{"work_limit": 1e-12}, {"time_limit": 1e-12}, {"work_limit": 0.002}, {"work_limit": 0.01}]


@pytest.mark.parametrize("solver", ["exact", "lagrangian", "greedy"])
def test_no_bound_is_below_any_list_and_no_gap_is_negative(solver):
    problems = [page(seed) for seed in range(24)]
    problems += [problem for name in FEEDS for problem in generate(name, n=150, k=15, count=2)]
    runs = [curiopt.solve_batch(problems, solver=solver, **limit) for limit in LIMITS]
    known = np.fmax.reduce([run.objective for run in (*runs, curiopt.solve_batch(problems, work_limit=0.05))])
    assert {"optimal", "feasible"} <= {status for run in runs for status in run.status}
    for run in runs:
        assert not (run.bound < known - 1e-9 * np.abs(known)).any()
        assert not (run.gap < 0).any() and not np.isnan(run.bound).any()
        assert (run.gap[run.status == "optimal"] <= 1e-9).all()


def test_pages_agree_with_highs_on_the_assignment_program():
    problems = [page(seed, n=30, k=9) for seed in range(40)]
    ours, peer = (curiopt.solve_batch(problems, solver=solver) for solver in ("exact", "highs"))
    assert ours.status.tolist() == peer.status.tolist() and np.mean(ours.status == "optimal") > 0.6
    assert ours.objective == pytest.approx(peer.objective, rel=1e-6, nan_ok=True)
    for problem, solution in zip(problems, ours, strict=True):
        assert solution.status == "infeasible" or mixes.keeps_order(problem, solution.order.tolist())


@pytest.mark.parametrize(
    ("rules", "listed"),
    [
        ({}, [0, 0]),
        ({}, [0, 4]),
        ({}, [0]),
        ({"budget": 1 - 1e-9}, [0, 1]),
        ({"caps": [GroupCap([0, 1], 1)]}, [0, 1]),
        ({"rows": [Row([1, 2, 3, 4], lower=3.5)]}, [0, 1]),
        ({"rows": [Row([1, 2, 3, 4], lower=3, ranks=[1])]}, [0, 1]),
        ({"pinned": [3]}, [0, 1]),
        ({"order": [RankCap([0, 1], 1, window=2)]}, [0, 1]),
        ({"allowances": [Allowance([GroupCap([0, 1], 0)], 1)]}, [0, 1]),
    ],
)
def test_the_recheck_rejects_a_wrong_list(rules, listed):
    problem = Problem([4, 3, 2, 1], [0.5, 0.5, 0, 0], 2, **{"budget": None} | rules)
    assert curiopt.solve(problem).status == "optimal"
    with pytest.raises(ValueError, match="breaks a constraint"):
        problem._program.adopt(np.array(listed), math.inf, _core.Limits(1, 1))
