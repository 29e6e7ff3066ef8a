"""What every solver owes, against brute force."""

import math
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import curiopt
from curiopt import GroupCap, Kind, Problem, Row
from curiopt_solvers.dispatch.registry import resolve
from tests.solvers.oracles import brute_force, feasible

COMPILED = ["auto", "exact", "lagrangian", "greedy"]
CPSAT = pytest.param("cpsat", marks=pytest.mark.skipif(not find_spec("ortools"), reason="needs OR-Tools"))
GENERAL = ["cbc", "highs", "cvxpy", CPSAT]
HEURISTICS = ("lagrangian", "greedy")
every_solver = pytest.mark.parametrize("solver", COMPILED + GENERAL)


@st.composite
def vectors(draw, n):
    entries = draw(
        st.sampled_from(
            [
                st.integers(0, 3).map(lambda whole: whole / 10),
                st.integers(-1000, 1000).map(lambda whole: whole / 997),
                st.integers(0, 1000).map(lambda whole: 4 + whole / 1e4),
                st.builds(
                    lambda a, b: a / 10 + b, st.integers(1, 3), st.sampled_from([0, 1e-8, -1e-10, 1e-13])
                ),
            ]
        )
    )
    return np.array(draw(st.lists(entries, min_size=n, max_size=n))) * draw(st.sampled_from([1, 1e-6, 1e9]))


@st.composite
def problems(draw, kinds=frozenset()):
    n = draw(st.integers(1, 9))
    k, indices = draw(st.integers(0, n)), st.lists(st.integers(0, n - 1), max_size=2)

    def near_a_sum(vector):
        total = math.fsum(vector[draw(st.permutations(range(n)))[:k]])
        return total * (1 + draw(st.sampled_from([0, 1e-9, -1e-9, 0.1])))

    values, weights, rules = draw(vectors(n)), draw(vectors(n)), {}
    if Kind.FIXED in kinds and draw(st.booleans()):
        rules |= {"pinned": draw(indices), "banned": draw(indices)}
    if Kind.GROUP_CAPS in kinds and draw(st.booleans()):
        groups = np.array(draw(st.lists(st.integers(0, 3), min_size=n, max_size=n)))
        rules["caps"] = [GroupCap(np.flatnonzero(groups == g), draw(st.integers(0, 3))) for g in range(3)]
        if Kind.OVERLAPPING_CAPS in kinds:
            rules["caps"].append(GroupCap(draw(indices), 1))
    if Kind.ROWS in kinds and draw(st.booleans()):
        other = draw(vectors(n))
        rules["rows"] = [Row(other, **{draw(st.sampled_from(["lower", "upper"])): near_a_sum(other)})]
    return Problem(values, weights, k, None if draw(st.integers(0, 9)) == 9 else near_a_sum(weights), **rules)


def check(problem, solution, solver):
    best = brute_force(problem)
    if solution.status == "unknown":
        assert solver in HEURISTICS and problem.kinds - {Kind.FIXED}
        assert len(solution.selected) == 0
        assert best is None or solution.bound >= best - 1e-9 * np.abs(problem.values).sum()
        return
    if best is None:
        assert (solution.status, len(solution.selected)) == ("infeasible", 0)
        assert math.isnan(solution.objective)
        return
    assert feasible(problem, solution.selected.tolist())
    assert solution.objective == pytest.approx(math.fsum(problem.values[solution.selected]), rel=1e-14, abs=0)
    own = solution.solver in ("exact", *HEURISTICS)
    size = (
        np.abs(problem.values[solution.selected]).sum()
        if own
        else np.abs(problem.values).max(initial=0) * problem.k
    )
    tolerance = (1e-9 if own else 1e-6) * size + 1e-14 * np.abs(problem.values).max(initial=0)
    assert solution.bound >= best - tolerance
    assert solution.status in (("optimal", "feasible") if solver in HEURISTICS else ("optimal",))
    if solution.status == "optimal":
        assert solution.objective >= best - tolerance
        assert solution.gap <= 1e-9


@pytest.mark.parametrize("solver", COMPILED)
@settings(max_examples=250)
@given(data=st.data())
def test_compiled_solvers_agree_with_brute_force(solver, data):
    problem = data.draw(problems(resolve(solver).supports))
    check(problem, curiopt.solve(problem, solver=solver), solver)


@pytest.mark.parametrize("solver", GENERAL)
@settings(max_examples=40)
@given(problem=problems(frozenset(Kind)))
def test_general_solvers_agree_with_brute_force(solver, problem):
    check(problem, curiopt.solve(problem, solver=solver), solver)


@pytest.mark.parametrize("solver", [*COMPILED, "highs"])
@settings(max_examples=20)
@given(data=st.data())
def test_a_batch_agrees_with_brute_force(solver, data):
    listed = data.draw(st.lists(problems(resolve(solver).supports), max_size=6))
    batch = curiopt.solve_batch(listed, solver=solver, threads=data.draw(st.sampled_from([1, 2])))
    assert len(batch) == len(listed)
    for problem, solution in zip(listed, batch, strict=True):
        check(problem, solution, solver)


@every_solver
def test_an_infeasible_budget_selects_nothing(solver):
    solution = curiopt.solve(Problem([3, 2, 1], [0.9] * 3, k=2, budget=1), solver=solver)
    assert (solution.status, solution.selected.tolist(), solution.bound) == ("infeasible", [], -math.inf)


@every_solver
@pytest.mark.parametrize(
    "problem",
    [
        Problem([0] * 5, [0.1, 0.5, 0.2, 0.4, 0.3], k=2, budget=0.5),
        Problem([7] * 5, [0.1, 0.5, 0.2, 0.4, 0.3], k=2, budget=0.5),
        Problem([1, 5, 2, 4, 3], [0.25] * 5, k=2, budget=0.5),
        Problem([1, 5, 2], [0, 0, 0], k=2, budget=0),
        Problem([1, 5, 2], [1, 1, 1], k=0, budget=0),
        Problem([1, 5, 2], [1, 1, 1], k=3, budget=3),
        Problem([1, 5, 2], [1, 1, 1], k=4, budget=9),
        Problem([], [], k=0, budget=None),
        Problem([1, 1], [0.1, 0.2], k=2, budget=0.3),
        Problem([1, 1], [0.1, 0.2 + 1e-9], k=2, budget=0.3),
        Problem([10, 10, 1, 1], [0.5, 0.5 + 1e-8, 0.1, 0.2], k=2, budget=1),
    ],
)
def test_degenerate_programs_get_one_valid_answer(solver, problem):
    first, second = (curiopt.solve(problem, solver=solver) for _ in range(2))
    check(problem, first, solver)
    assert first.selected.tolist() == second.selected.tolist()


@every_solver
def test_a_short_limit_never_claims_what_is_not_proved(solver):
    # Even weights cannot fill an odd budget, and the best they can do is one less.
    weights = 2.0 * np.random.default_rng(0).integers(1, 10**9, 200)
    best = weights[:20].sum()
    problem = Problem(weights, weights, k=20, budget=best + 1)
    solution = curiopt.solve(problem, solver=solver, time_limit=0.01)
    assert solution.status != "infeasible"
    assert solution.bound >= best * (1 - 1e-9)
    if solution.status != "unknown":
        assert feasible(problem, solution.selected.tolist())
        assert solution.status == "feasible" or solution.objective >= best * (1 - 1e-6)


@pytest.mark.parametrize("solver", ["auto", *GENERAL])
def test_a_limit_that_sums_reach_exactly_misleads_no_proof(solver):
    values = [0.94, 0.39, 0.47, 0.32, 0.83, 0.42, 0.89, 0.33, 0.3, 0.23, 0.59, 0.12, 0.89]
    weights = np.array([2, 3, 0, 1, 2, 2, 3, 0, 0, 2, 1, 1, 2]) / 10
    row = Row([2, 3, 0, 2, 0, 1, 0, 1, 4, 4, 0, 4, 0], lower=4, upper=5)
    problem = Problem(values, weights, k=5, budget=0.9, rows=[row])
    check(problem, curiopt.solve(problem, solver=solver), solver)


@pytest.mark.parametrize("solver", ["exact", "lagrangian"])
def test_items_many_orders_of_magnitude_apart(solver):
    for seed in range(1500):
        rng = np.random.default_rng(seed)
        n, k = int(rng.integers(3, 7)), int(rng.integers(1, 4))
        values, weights = (rng.random(n) * 10.0 ** rng.integers(low, 12, n) for low in (-16, -3))
        values *= rng.choice([-1, 1], n) if seed % 3 == 0 else 1
        caps = [GroupCap([0, 2], 1)] * (seed % 2)
        problem = Problem(values, weights, k, math.fsum(rng.permutation(weights)[:k]), caps=caps)
        best, solution = brute_force(problem), curiopt.solve(problem, solver=solver)
        if best is not None:
            assert solution.bound >= best - 1e-9 * np.abs(values[solution.selected]).sum()
            assert solution.status == "optimal" or solver != "exact"
