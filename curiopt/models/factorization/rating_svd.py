"""SVD trained on squared error: SVD-RMSE, the baseline of Lu et al."""

import warnings
from dataclasses import dataclass

import numpy as np

from curiopt._loops import squared_steps
from curiopt.data.log import Log
from curiopt.errors import CurioptWarning
from curiopt.models.factorization.base import FactorModel
from curiopt.models.factorization.steps import Cells, Side
from curiopt.models.seen import Arrays, Seen, pair_ratings, pair_totals


@dataclass(kw_only=True, eq=False)
class RatingSVD(FactorModel):
    """Predict ratings by Eq. 6, r_ui = mean + b_u + b_i + q_i . p_u, fitted to the observed ones alone.

    Scores are on the ratings' scale. A log without ratings is given log(1 + plays) in their place. Ratings are
    standardised for training, so the options mean the same on any scale. They are as for `SPR`.

    References
    ----------
    Lu et al. (2012), Eq. 6.
    """

    name = "svd-rmse"

    factors: int = 100
    epochs: int | None = 30
    learning_rate: float = 0.02
    regularization: float = 0.01

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        ratings = np.log1p(pair_totals(log)) if log.rating is None else pair_ratings(log)
        mean, spread = float(ratings.mean()), float(ratings.std()) if np.ptp(ratings) else 0.0
        if not spread:
            message = (
                "All ratings or play counts are equal: RatingSVD learned nothing, and ranks by popularity."
            )
            warnings.warn(message, CurioptWarning, 3)
        targets = ((ratings - mean) / (spread or 1)).astype(np.float32)
        cells = Cells(seen.user, seen.item, targets, np.ones_like(targets))
        rng = np.random.default_rng(self.seed)
        users, items = (Side.of(self._random_factors(rows, rng), self.regularization) for rows in seen.shape)

        def step(count: int, rate: float) -> tuple[int, float]:
            return count, squared_steps(
                cells.take(rng.integers(len(seen), size=count)), users, items, rate, True
            )

        self._descend([step], self._samples(len(seen)))
        biases = {"user_bias": mean + spread * users.bias, "item_bias": spread * items.bias}
        return self._finished(spread * users.factors, items.factors, **biases)
