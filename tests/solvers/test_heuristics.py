"""`lagrangian` and `greedy` on any rows: true claims, and lists that are worth having."""

import math

import numpy as np
import pytest

import curiopt
from curiopt import GroupCap, Problem, Row
from curiopt_solvers.backends.cvxpy import relaxation
from curiopt_solvers.families import generate
from tests.solvers import mixes
from tests.solvers.test_linear import feed_like

both = pytest.mark.parametrize("solver", ["lagrangian", "greedy"])


@both
@pytest.mark.parametrize("kinds", ["", "soft", "penalties", "soft penalties pairs", "order discount"])
def test_every_claim_is_true_of_any_mix(solver, kinds):
    problems = [mixes.mix(seed, most=8, **dict.fromkeys(kinds.split(), True)) for seed in range(200)]
    found = []
    for problem, solution in zip(problems, curiopt.solve_batch(problems, solver=solver), strict=True):
        best = mixes.optimum(problem)
        if solution.status in ("optimal", "infeasible"):
            mixes.check_proof(problem, solution)
        if best is not None:
            assert solution.bound >= best - 1e-9 * abs(best)
            found.append(solution.status != "unknown")
        if solution.status == "feasible":
            mixes.check_list(problem, solution)
    assert np.mean(found) > 0.9


@both
def test_lists_under_many_rules_are_near_the_best(solver):
    problems = [feed_like(seed) for seed in range(0, 40, 2)]
    found, best = (curiopt.solve_batch(problems, solver=name) for name in (solver, "exact"))
    assert (found.objective <= best.objective + 1e-9).all() and (best.objective <= found.bound + 1e-9).all()
    assert np.mean(found.objective / best.objective) > 0.95


def test_the_lagrangian_bound_and_multiplier_are_the_linear_relaxations():
    for problem in map(feed_like, range(0, 8, 2)):
        solution, relaxed = curiopt.solve(problem, solver="lagrangian"), relaxation(problem)
        assert (solution.bound, solution.multiplier) == pytest.approx((relaxed.bound, relaxed.multiplier))


@both
@pytest.mark.parametrize(
    "rules",
    [
        {"rows": [Row([0, 2, 4, 6, 8, 10], lower=7, upper=7)]},
        {"caps": [GroupCap([i, j], 1) for i in range(6) for j in range(i)]},
    ],
)
def test_no_list_and_no_proof_is_unknown(solver, rules):
    solution = curiopt.solve(Problem([6, 5, 4, 3, 2, 1], [0] * 6, 2, None, **rules), solver=solver)
    assert (solution.status, solution.selected.tolist()) == ("unknown", [])
    assert math.isnan(solution.objective) and math.isfinite(solution.bound)


@pytest.mark.parametrize("work_limit", [1e-12, 0.003, 0.03])
def test_auto_is_never_worse_than_either(work_limit):
    problems = [*generate("budgets", n=120, k=12, count=6), *generate("calibration", n=120, k=12, count=6)]
    auto = curiopt.solve_batch(problems, work_limit=work_limit)
    assert "feasible" in set(auto.status)
    for solver in ("greedy", "lagrangian"):
        found = curiopt.solve_batch(problems, solver=solver, work_limit=work_limit).objective
        assert (np.isnan(found) | (auto.objective >= found)).all()


@both
def test_a_result_does_not_depend_on_the_rest_of_the_batch(solver):
    problems = [mixes.mix(seed, soft=seed % 2, penalties=seed % 3) for seed in range(60)] + [feed_like(0)]
    together = curiopt.solve_batch(problems, solver=solver, threads=2)
    for problem, solution in zip(problems, together, strict=True):
        alone = curiopt.solve(problem, solver=solver)
        assert (alone.status, alone.selected.tolist()) == (solution.status, solution.selected.tolist())
