"""The co-factorization against Eq. 7 of Zhao and Lee, written out densely."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

from curiopt._loops import squared_steps
from curiopt.models.factorization.cur_mfcf.cofactorization import Cofactorization
from curiopt.models.factorization.sgd import descend
from curiopt.models.factorization.steps import padded
from tests.models.cases import build, numeric_gradient, two_tastes

USERS, ITEMS, FACTORS, WEIGHT, PENALTY = 6, 8, 4, 0.5, 0.1


class Case:
    def __init__(self, unobserved, seed=0):
        rng = np.random.default_rng(seed)
        self.r, self.c = rng.uniform(0.1, 1, (2, USERS, ITEMS)) * (rng.random((2, USERS, ITEMS)) < 0.55)
        filled = (self.r > 0).sum(axis=1, keepdims=True)
        # The number of times that an epoch is expected to visit each cell of R.
        self.visits = np.where(self.r > 0, 1, unobserved * filled / np.maximum(ITEMS - filled, 1))
        self.u, self.vz = padded(USERS, FACTORS), padded(2 * ITEMS, FACTORS)
        for matrix in (self.u, self.vz):
            matrix[:, :FACTORS] = rng.normal(0, 0.4, (len(matrix), FACTORS))
        matrices = sparse.csr_array(self.r), sparse.csr_array(self.c), self.u, self.vz
        self.descent = Cofactorization(
            *matrices, curiosity_weight=WEIGHT, regularization=PENALTY, unobserved=unobserved, rng=rng
        )

    def parameters(self):
        return np.vstack([self.u, self.vz])[:, :FACTORS].astype(np.float64)

    def loss(self, parameters):
        u, v, z = np.split(parameters.reshape(-1, FACTORS), [USERS, USERS + ITEMS])
        relevance = (self.visits * (self.r - u @ v.T) ** 2).sum()
        curiousness = ((self.c > 0) * (self.c - u @ z.T) ** 2).sum()
        return (relevance + WEIGHT * curiousness + PENALTY * (parameters**2).sum()) / 2


def test_the_steps_over_all_cells_add_up_to_the_gradient_of_equation_7():
    case = Case(unobserved=0)
    start, descent, total = case.parameters(), case.descent, 0
    for cell in range(descent.epoch):
        squared_steps(descent.cells.take(np.array([cell])), descent.users, descent.items, 1.0, False)
        total = total + case.parameters() - start
        case.u[:, :FACTORS], case.vz[:, :FACTORS] = np.split(start, [USERS])
    np.testing.assert_allclose(total, -numeric_gradient(lambda: case.loss(start), start), atol=1e-5)


@pytest.mark.parametrize("unobserved", [0, 2])
@pytest.mark.parametrize("seed", range(3))
def test_sgd_reaches_the_loss_of_lbfgs(unobserved, seed):
    case = Case(unobserved, seed)
    start = case.parameters().ravel()
    best = minimize(case.loss, start, method="L-BFGS-B", options={"maxfun": 10**6}).fun
    descend("a test", [case.descent.step], 10_000 * case.descent.epoch, 0.02)
    assert best < case.loss(start) / 3
    assert case.loss(case.parameters()) == pytest.approx(best, rel=0.005)


def test_the_model_fits_the_logistic_of_the_play_counts():
    events = two_tastes(users=10, items=20)
    plays = events.groupby(["user_id", "item_id"]).size().reset_index(name="plays")
    model = build("cur-mfcf", events, epochs=2000, regularization=0.001).fit(events)
    np.testing.assert_allclose(model.score(plays), 1 / (1 + np.exp(-plays["plays"])), atol=0.01)


def test_curiousness_reaches_the_ranking_through_the_shared_user_factors():
    events = two_tastes(users=10, items=20)
    without, with_it = (build("cur-mfcf", events, factors=2, curiosity_weight=w).fit(events) for w in (0, 2))
    assert np.abs(without.score(events) - with_it.score(events)).max() > 0.05
