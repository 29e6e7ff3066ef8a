"""A cap across the groups, which "auto" prices before it turns to HiGHS."""

import numpy as np
import pytest

import curiopt
from curiopt import GroupCap, Problem
from curiopt_solvers.automatic import AUTO
from curiopt_solvers.priced_cap import priced_answers
from tests.solvers.oracles import brute_force

SHAPES = {
    "smooth": lambda rng, n: rng.random(n),
    "ties": lambda rng, n: rng.integers(0, 4, n) / 10,
    "both signs": lambda rng, n: rng.normal(size=n),
    "one giant": lambda rng, n: np.append(-1e12, 1e-6 * rng.random(n - 1)),
}


def crossed(rng, shape, n=11, k=4):
    """Two per group, and a cap on items that tend to be the best."""
    values, groups = SHAPES[shape](rng, n), rng.integers(0, n // 3, n)
    caps = [GroupCap(np.flatnonzero(groups == group), 2) for group in range(n // 3)]
    wide = GroupCap(np.argsort(values)[n // 3 :], int(rng.integers(1, k)))
    caps.insert(rng.integers(len(caps) + 1), wide)
    pinned = rng.choice(n, rng.integers(2))
    return Problem(values, rng.random(n), k, rng.uniform(0.3, 0.8) * k, caps=caps, pinned=pinned)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_bound_holds_and_every_proof_is_right(shape):
    rng = np.random.default_rng(0)
    for _ in range(100):
        problem = crossed(rng, shape)
        best = brute_force(problem)
        for answer in priced_answers(problem, AUTO.brief, None):
            assert best is None or answer.bound >= best - 1e-10 * abs(best)
        if (solution := curiopt.solve(problem)).solver == "exact":
            assert solution.status == ("infeasible" if best is None else "optimal")
            assert best is None or solution.objective == pytest.approx(best, rel=1e-9)


def test_the_kernel_settles_most_programs_in_which_that_cap_binds():
    rng = np.random.default_rng(1)
    problems = [crossed(rng, "smooth", n=50, k=10) for _ in range(20)]
    ours, peer = (curiopt.solve_batch(problems, solver=solver) for solver in ("auto", "highs"))
    assert ours.objective == pytest.approx(peer.objective, rel=1e-6, nan_ok=True)
    assert (ours.solver == "exact").sum() >= 15
