"""Serendipitous personalized ranking (Lu et al., 2012)."""

from dataclasses import dataclass

import numpy as np

from curiopt.data.log import Log
from curiopt.models.factors import FactorModel
from curiopt.models.options import MOST_THREADS, check_choice, check_count, check_number
from curiopt.models.seen import Arrays, Seen, liked_pairs
from curiopt.models.sgd import Step
from curiopt.models.spr_steps import Factors, svd_steps
from curiopt.models.triples import TripleDistribution, TripleStream


@dataclass(kw_only=True, eq=False)
class SPR(FactorModel):
    """Rank each user's liked items above the rest, and most of all above the popular rest (Eq. 5)."""

    name = "spr"

    predictor: str = "svd"
    loss: str = "logistic"
    alpha: float = 0.5
    threshold: float | None = None
    sampling: str = "pairs"
    factors: int = 100
    epochs: int | None = None
    learning_rate: float = 0.1
    regularization: float = 0.01
    threads: int = 1

    def _check_options(self) -> None:
        super()._check_options()
        check_choice(self.predictor, "predictor", ["svd"])
        check_choice(self.loss, "loss", ["logistic", "hinge"])
        check_choice(self.sampling, "sampling", ["pairs", "users"])
        check_number(self.alpha, "alpha", 0, 2)
        check_count(self.threads, "threads", 1, MOST_THREADS)
        if self.threshold is not None:
            check_number(self.threshold, "threshold")

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        liked = liked_pairs(log, seen, self.threshold)
        distribution = TripleDistribution.of(liked, seen.popularity ** float(self.alpha), self.sampling)
        rng = np.random.default_rng(self.seed)
        p, q = (self._random_factors(rows, rng) for rows in seen.shape)
        p[distribution.share == 0] = 0
        factors = Factors(p, q, np.zeros(len(q), dtype=np.float32))

        def worker() -> Step:
            stream = TripleStream(distribution, np.ones(len(p), dtype=np.int64), rng)

            def step(count: int, rate: float) -> tuple[int, float]:
                triples = stream.draw(count)
                size = svd_steps(triples, factors, rate, float(self.regularization), self.loss == "hinge")
                return len(triples.users), size / len(triples.users)

            return step

        if distribution.share.any():
            self._descend([worker() for _ in range(self.threads)], self._samples(len(liked)))
        return self._finished(p, q, item_bias=factors.b)
