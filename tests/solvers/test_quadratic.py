"""The quadratic bound: any mix of rows with a cost of pairs, against enumeration."""

import itertools

import numpy as np
import pytest

import curiopt
from tests.solvers import mixes


@pytest.mark.parametrize(("order", "soft", "penalties"), list(itertools.product([False, True], repeat=3)))
def test_any_mix_against_enumeration(order, soft, penalties):
    options = {"order": order, "soft": soft, "penalties": penalties, "pairs": True}
    problems = [mixes.mix(seed, **options) for seed in range(100 if order else 150)]
    solutions = curiopt.solve_batch(problems, solver="exact", work_limit=1)
    for problem, solution in zip(problems, solutions, strict=True):
        mixes.check_proof(problem, solution)
    assert 0.2 < np.mean(solutions.status == "optimal") < 0.95
