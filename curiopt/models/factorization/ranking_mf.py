"""Ranking-MF, the strongest baseline of Zhao and Lee."""

import warnings
from dataclasses import dataclass

import numpy as np

from curiopt._loops import ranking_steps
from curiopt.data import arguments
from curiopt.data.log import Log
from curiopt.errors import CurioptWarning
from curiopt.models.factorization.base import FactorModel
from curiopt.models.factorization.steps import Factors
from curiopt.models.factorization.triples import TripleDistribution, TripleStream
from curiopt.models.seen import Arrays, Seen

_MOST_NEGATIVES = 1000


@dataclass(kw_only=True, eq=False)
class RankingMF(FactorModel):
    """A factorization machine over user and item, r_ui = b_u + b_i + q_i . p_u, trained to rank.

    For each pair (u, i) of the log it draws `negatives` items that u has not had, takes the one, j, that
    scores highest, and descends on

        log(1 + exp(-r_ui)) + log(1 + exp(r_uj))

    with an L2 penalty on the factors. The paper ran a vendor's implementation, which this one stands in for. The
    other options are as for `SPR`.

    References
    ----------
    Zhao and Lee (2016), Section 5.
    """

    name = "ranking-mf"

    negatives: int = 8
    factors: int = 64
    epochs: int | None = None
    learning_rate: float = 0.1
    regularization: float = 0.03

    def _check_options(self) -> None:
        super()._check_options()
        arguments.count(self.negatives, "negatives", 1, _MOST_NEGATIVES)

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        distribution = TripleDistribution.of(seen, np.ones(len(seen.items)), "pairs")
        rng = np.random.default_rng(self.seed)
        p, q = (self._random_factors(rows, rng) for rows in seen.shape)
        p[distribution.share == 0] = 0
        user_bias, item_bias = (np.zeros(rows, dtype=np.float32) for rows in seen.shape)
        if distribution.share.any():
            stream = TripleStream(distribution, np.ones(len(p), dtype=np.int64), rng, self.negatives)
            factors, penalty = Factors(p, q, item_bias), float(self.regularization)

            def step(count: int, rate: float) -> tuple[int, float]:
                return count, ranking_steps(stream.draw(count), factors, user_bias, rate, penalty)

            self._descend([step], self._samples(len(seen)))
        else:
            warnings.warn("Every user has had every item: RankingMF learned nothing.", CurioptWarning, 3)
        return self._finished(p, q, user_bias=user_bias, item_bias=item_bias)
