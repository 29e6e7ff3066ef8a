"""The tree search: any mix of rows against enumeration, and larger programs against HiGHS."""

import itertools

import numpy as np
import pytest

import curiopt
from curiopt import GroupCap, Problem, RankCap, Row
from tests.solvers import mixes
from tests.solvers.oracles import feasible


@pytest.mark.parametrize(("order", "soft", "penalties"), list(itertools.product([False, True], repeat=3)))
def test_any_mix_against_enumeration(order, soft, penalties):
    count = 150 if order else 300
    problems = [mixes.mix(seed, order=order, soft=soft, penalties=penalties) for seed in range(count)]
    solutions = curiopt.solve_batch(problems, solver="exact", work_limit=1)
    for problem, solution in zip(problems, solutions, strict=True):
        mixes.check_proof(problem, solution)
    assert 0.2 < np.mean(solutions.status == "optimal") < 0.95


@pytest.mark.parametrize(
    "kinds", ["", "order", "order soft", "penalties pairs", "order soft penalties pairs"]
)
def test_a_discount_with_any_mix_against_all_orders(kinds):
    problems = [
        mixes.mix(seed, most=8, discount=True, **dict.fromkeys(kinds.split(), True)) for seed in range(200)
    ]
    solutions = curiopt.solve_batch(problems, work_limit=1)
    for problem, solution in zip(problems, solutions, strict=True):
        mixes.check_proof(problem, solution)
    assert np.mean(solutions.status == "optimal") > 0.2


def feed_like(seed, n=120, k=12):
    """Overlapping caps, two budgets and a floor. For odd seeds value is a smooth function of weight."""
    rng = np.random.default_rng(seed)
    weights = rng.random(n)
    values = np.exp(-8 * (weights - 0.7) ** 2) if seed % 2 else rng.random(n) + weights
    artists = rng.integers(0, n // 4, n)
    caps = [GroupCap(np.flatnonzero(artists == artist), 2) for artist in range(n // 4)]
    caps += [GroupCap(np.flatnonzero(rng.random(n) < 0.3), 3) for _ in range(8)]
    rows = [Row(rng.lognormal(size=n), upper=k), Row(rng.random(n), lower=0.55 * k)]
    return Problem(values, weights, k, 0.45 * k, caps=caps, rows=rows)


def test_larger_programs_agree_with_highs():
    problems = [feed_like(seed, n=60, k=8) for seed in range(16)]
    ours, peer = (curiopt.solve_batch(problems, solver=solver) for solver in ("exact", "highs"))
    assert set(ours.status) == {"optimal"}
    assert ours.objective == pytest.approx(peer.objective, rel=1e-6)


def test_a_search_that_is_cut_short_keeps_a_true_bound_and_repeats_itself():
    problems = [feed_like(seed, n=300, k=25) for seed in range(1, 12, 2)]
    finished = curiopt.solve_batch(problems, solver="exact")
    stopped, again = (curiopt.solve_batch(problems, work_limit=0.012, threads=threads) for threads in (1, 2))
    assert "feasible" in set(stopped.status) and stopped.chosen.tolist() == again.chosen.tolist()
    assert (stopped.bound >= finished.objective - 1e-9).all()
    for problem, solution in zip(problems, stopped, strict=True):
        assert solution.status == "unknown" or feasible(problem, solution.selected.tolist())


def test_a_list_is_found_where_ten_budgets_bind_at_once():
    """Values follow the weights, so the relaxation fills every budget and no rounding of it fits."""
    for seed in range(3):
        rng = np.random.default_rng(seed)
        matrix = rng.integers(1, 1000, (10, 100))
        rows = [Row(row, upper=0.95 * 25 * row.mean()) for row in matrix]
        problem = Problem(matrix.mean(axis=0) + 500 * rng.random(100), np.zeros(100), 25, None, rows=rows)
        solution = curiopt.solve(problem, solver="exact", work_limit=0.5)
        assert feasible(problem, solution.selected.tolist())
        assert solution.bound >= curiopt.solve(problem, solver="lagrangian").objective


def test_even_numbers_cannot_make_an_odd_sum():
    rng = np.random.default_rng(0)
    row, values = np.append(1, 2 * rng.integers(1, 50, 59)), np.append(-1, rng.random(59))
    exactly = Row(row, lower=row[:10].sum(), upper=row[:10].sum())
    solution = curiopt.solve(Problem(values, np.zeros(60), 10, None, rows=[exactly]), work_limit=0.1)
    assert (solution.status, solution.selected[0]) == ("optimal", 0)


def test_pairs_that_clash_are_grown_to_cliques():
    """Half of each item keeps every pair, so only a cut can show that a cluster gives one item."""
    rng = np.random.default_rng(0)
    cluster = rng.integers(15, size=120)
    values, pairs = (
        rng.random(15)[cluster] + 0.2 * rng.random(120),
        np.argwhere(np.triu(cluster[:, None] == cluster, 1)),
    )
    solution = curiopt.solve(
        Problem(values, np.zeros(120), 12, None, caps=[GroupCap(pair, 1) for pair in pairs]), work_limit=0.1
    )
    best = sorted(values[cluster == one].max() for one in range(15))[-12:]
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(sum(best)))


def with_twins(seed, copies, n=12):
    """Copies of a few items under a narrow range, which takes many nodes. Some copies differ in one way."""
    rng = np.random.default_rng(seed)
    values, weights, price = rng.random((3, n)).repeat(copies, axis=1)
    odd = rng.random((4, n * copies)) < 0.1
    middle = price[rng.permutation(n * copies)[:5]].sum()
    return Problem(
        values + weights + 0.2 * odd[0], weights + 0.05 * odd[1], 5, 2.5, caps=[GroupCap(odd[2].nonzero()[0], 1)],
        rows=[Row(price, lower=middle - 0.002, upper=middle + 0.002)],
        order=[RankCap((~odd[3]).nonzero()[0], 0, ranks=[2])] * (seed % 2),
    )  # fmt: skip


def test_twins_are_passed_over_without_loss():
    problems = [with_twins(seed, copies=2, n=8) for seed in range(40)]
    for problem, solution in zip(problems, curiopt.solve_batch(problems, solver="exact"), strict=True):
        mixes.check_proof(problem, solution)


def test_twins_are_not_tried_in_turn():
    """Twelve kinds of item have 4,368 mixes of five. Their 240 copies have six thousand million."""
    solutions = curiopt.solve_batch([with_twins(seed, copies=20) for seed in range(0, 8, 2)], work_limit=1)
    assert set(solutions.status) == {"optimal"}


def test_a_huge_value_that_cannot_be_chosen_hides_nothing():
    row = Row([1, 0, 0, 0, 0], upper=0)
    for rows in ([row], [Row([1, 0, 0, 0, 0.1], upper=0.5)]):
        solution = curiopt.solve(Problem([1e9, 0.9, 0.1, 0.5, 0.3], [0, 2, 0, 0, 0], 1, 1, rows=rows))
        assert (solution.status, solution.objective, solution.solver) == ("optimal", 0.5, "exact")


def test_hundreds_of_caps_that_all_bind():
    rng = np.random.default_rng(0)
    n, k = 1200, 150
    rows, columns = np.divmod(rng.permutation(200 * 200)[:n], 200)
    caps = [GroupCap(np.flatnonzero(side == group), 1) for side in (rows, columns) for group in range(200)]
    problem = Problem(rng.random(n), np.zeros(n), k, None, caps=caps)
    ours, peer = (curiopt.solve(problem, solver=solver) for solver in ("exact", "highs"))
    assert (ours.status, ours.objective) == ("optimal", pytest.approx(peer.objective, rel=1e-6))


@pytest.mark.parametrize("slots", [[[3], [7]], [[3], [3]]])
def test_conflicts_of_order_are_settled_by_counts_and_not_by_enumerating_sets(slots):
    """The best items are in neither group, and the best one of the rest is in both or, for one rank, in one."""
    n, k = 200, 20
    first, second = np.arange(n) % 7 == 0, np.arange(n) % 11 == 0
    first[:150] = second[:150] = False
    first[150] = second[150] = slots[0] != slots[1]
    order = [
        RankCap(np.flatnonzero(~group), 0, ranks=ranks)
        for group, ranks in zip((first, second), slots, strict=True)
    ]
    solution = curiopt.solve(Problem(np.linspace(1, 0, n), np.zeros(n), k, None, order=order), work_limit=0.2)
    assert solution.status == "optimal"
    assert solution.selected[solution.selected >= 150].tolist() == (
        [154] if slots[0] == slots[1] else [150, 154]
    )
