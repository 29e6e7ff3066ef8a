"""The compiled solvers on programs too large to enumerate, where every part of the exact solver is used."""

import itertools

import numpy as np
import pytest

import curiopt
from curiopt import GroupCap, Problem
from curiopt_solvers import families
from curiopt_solvers.backends.cvxpy import relaxation
from tests.solvers.oracles import by_table, feasible

SHAPES = {
    "uncorrelated": lambda rng, x: rng.random(len(x)),
    "weakly correlated": lambda rng, x: x + 0.05 * rng.random(len(x)),
    "subset sum": lambda rng, x: x + 0.1,
    "concave": lambda rng, x: np.sin(np.pi * x),
    "convex": lambda rng, x: x**3,
    "bell": lambda rng, x: np.exp(-30 * (x - 0.7) ** 2),
    "ties": lambda rng, x: np.round(x + 0.2 * rng.random(len(x)), 1),
    "both signs": lambda rng, x: x - 0.5 + 0.02 * rng.normal(size=len(x)),
}


def whole_weights(shape, seed, capped):
    rng = np.random.default_rng(seed)
    n, k, top = int(rng.choice([20, 60, 200])), int(rng.integers(1, 13)), int(rng.choice([5, 60, 400]))
    weights = rng.integers(0, top, n) * int(rng.choice([1, 2, 3]))
    values = SHAPES[shape](rng, weights / (weights.max() or 1))
    budget = int(rng.uniform(0.1, 0.8) * k * weights.max())
    groups, limit = (
        (rng.integers(0, rng.choice([4, 8, 30]), n), int(rng.integers(1, 4))) if capped else (None, None)
    )
    caps = [GroupCap(np.flatnonzero(groups == group), limit) for group in np.unique(groups)] if capped else []
    unit = rng.choice([1, 0.001, 1e9 / 7])
    problem = Problem(values, weights * unit, k, budget * unit, caps=caps)
    return problem, by_table(values, weights, k, budget, groups, limit)


@pytest.mark.parametrize("capped", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_against_a_table_over_whole_weights(shape, capped):
    for seed in range(30):
        problem, best = whole_weights(shape, seed, capped)
        exact, dual = (curiopt.solve(problem, solver=name) for name in ("exact", "lagrangian"))
        if best is None:
            assert exact.status == dual.status == "infeasible"
            continue
        assert exact.status == "optimal"
        assert exact.objective == pytest.approx(best, rel=1e-9, abs=1e-9)
        assert feasible(problem, exact.selected.tolist()) and feasible(problem, dual.selected.tolist())
        assert dual.objective - 1e-9 <= best <= dual.bound + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_subset_sum_with_real_weights_against_enumeration(seed):
    weights = np.random.default_rng(seed).random(20)
    sums = weights[np.array(list(itertools.combinations(range(20), 8)))].sum(axis=1)
    solution = curiopt.solve(Problem(weights, weights, k=8, budget=3.7), solver="exact")
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(sums[sums <= 3.7].max(), rel=1e-9)


def test_state_aggregation_keeps_the_best_selection():
    """Here an aggregated state lies above the bound. CBC, HiGHS and CP-SAT agree on the optimum."""
    problem = families.generate("wundt", n=500, k=20, count=2)[1]
    assert curiopt.solve(problem, solver="exact").objective == pytest.approx(17.5994170647335, rel=1e-9)


@pytest.mark.parametrize(("family", "n"), [("wundt", 100), ("weakly-correlated", 50)])
def test_the_core_algorithm_agrees_with_branch_and_bound(family, n):
    """A banned item sends a program straight to branch and bound."""
    problems = families.generate(family, n=n, k=10, count=4000, seed=1)
    searched = [Problem([*p.values, 0], [*p.weights, 1], p.k, p.budget, banned=[n]) for p in problems]
    by_core, by_search = (
        curiopt.solve_batch(each, solver="exact").objective for each in (problems, searched)
    )
    assert by_core == pytest.approx(by_search, rel=2e-9)


@pytest.mark.parametrize("family", families.NAMES)
def test_the_lagrangian_bound_is_the_linear_relaxation(family):
    for problem in families.generate(family, n=40, k=6, count=2):
        assert curiopt.solve(problem, solver="lagrangian").bound == pytest.approx(
            relaxation(problem).bound, rel=1e-6
        )


@pytest.mark.parametrize("scale", [1e-6, 1e9])
@pytest.mark.parametrize("family", ["uncorrelated", "wundt", "ties"])
def test_scaling_changes_no_quality(family, scale):
    for problem in families.generate(family, n=80, k=10, count=5):
        best = curiopt.solve(problem).objective
        heavy = Problem(problem.values, problem.weights * scale, problem.k, problem.budget * scale)
        dear = Problem(problem.values * scale, problem.weights, problem.k, problem.budget)
        assert curiopt.solve(heavy).objective == pytest.approx(best, rel=1e-9)
        assert curiopt.solve(dear).objective == pytest.approx(best * scale, rel=1e-9)


def test_threads_and_neighbours_change_no_selection():
    problems = [
        p for name in ("ties", "wundt") for n in (30, 90) for p in families.generate(name, n=n, count=60)
    ]
    alone = [curiopt.solve(problem).selected.tolist() for problem in problems]
    for threads in (1, 3):
        assert [s.tolist() for s in curiopt.solve_batch(problems, threads=threads).selected] == alone


def test_many_ties_on_a_grid_are_proved_with_little_work():
    for problem in families.generate("ties", n=5000, k=50, count=3):
        solution = curiopt.solve(problem, work_limit=0.05)
        tenths = np.rint(10 * problem.weights).astype(int)
        assert solution.status == "optimal"
        assert solution.objective == pytest.approx(
            by_table(problem.values, tenths, 50, int(10 * problem.budget))
        )


def test_a_search_that_is_cut_short_keeps_a_true_bound():
    [problem] = families.generate("strongly-correlated", n=50, k=10, count=1)
    stopped, finished = curiopt.solve(problem, work_limit=0.002), curiopt.solve(problem)
    assert (stopped.status, finished.status) == ("feasible", "optimal")
    assert stopped.objective <= finished.objective <= stopped.bound


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_holds_where_weights_differ_only_in_their_last_bits(seed):
    """The multiplier is then near 1e13, so an error of a few bits in a weight is worth as much as an item."""
    rng, k, unit = np.random.default_rng(seed), 16, 2.0**-47
    steps, groups, most = rng.integers(0, 8, 2 * k), np.arange(2 * k) % 2, int(rng.integers(48, 72))
    values = steps / 8 + 0.03 * rng.random(2 * k)
    caps = [GroupCap(np.flatnonzero(groups == group), 10) for group in (0, 1)]
    # With the feasibility tolerance taken off, exactly the selections of up to `most` steps fit.
    problem = Problem(values, 1 + steps * unit, k, k + (most + 0.5) * unit - 1e-12 * k, caps=caps)
    solution = curiopt.solve(problem, work_limit=0.05)
    assert solution.bound >= by_table(values, steps, k, most, groups, 10) * (1 - 1e-9)


def test_nearly_equal_weights_end():
    rng = np.random.default_rng(0)
    problems = [
        Problem(rng.random(40), 0.7 + 1e-15 * rng.integers(0, 9000, 40), 10, 7 + 2e-11) for _ in range(50)
    ]
    assert set(curiopt.solve_batch(problems).status) == {"optimal"}
