"""Serendipitous personalized ranking (Lu et al., 2012)."""

import warnings
from dataclasses import dataclass

import numpy as np

from curiopt.data import arguments
from curiopt.data.ids import Codes
from curiopt.data.log import Log
from curiopt.errors import CurioptWarning
from curiopt.models.base import Model
from curiopt.models.baselines.neighbours import MOST_NEIGHBOURS
from curiopt.models.factorization.base import FactorModel
from curiopt.models.factorization.sgd import Step
from curiopt.models.factorization.spr.predictors import SVD, SVDNbr, SVDPlusPlus, neighbour_matrix
from curiopt.models.factorization.steps import Descent, Factors
from curiopt.models.factorization.triples import TripleDistribution, TripleStream
from curiopt.models.seen import Arrays, Seen, Singles, liked_pairs
from curiopt.models.top_n import Lists

_MOST_THREADS = 1024


@dataclass(kw_only=True, eq=False)
class SPR(FactorModel):
    """Rank each user's liked items above the rest, and most of all above the popular rest.

    Minimises Eq. 5 with a smooth loss l in place of its step, plus an L2 penalty:

        sum over u, liked i and other j of   z_u * l(r_ui - r_uj) * N_j ** alpha

    where N_j is the number of users who have had j. `alpha=0` is plain personalized ranking.

    Parameters
    ----------
    predictor : {"svd", "svd++", "svdnbr"}, default "svd"
        What gives r: Eq. 6, 7 or 8.
    loss : {"logistic", "hinge"}, default "logistic"
        Eq. 3 or 4.
    alpha : float, default 0.5
    threshold : float, optional
        The least rating that counts as liked. Without one, every item of a user's is liked.
    sampling : {"users", "pairs"}, default "users"
        Weigh users as Eq. 5 does, or every liked pair alike.
    neighbours : int, default 32
        The k of Eq. 8.
    factors : int, default 100
    epochs : int, optional
        An epoch is one sample for each liked pair. By default their number follows from the log's size.
    learning_rate : float, default 0.1
    regularization : float, default 0.015
    threads : int, default 1
        One seed gives one model on one thread. More update without locks, so runs then differ.
    seed : int, default 0

    References
    ----------
    Lu et al., "Serendipitous Personalized Ranking for Top-N Recommendation", 2012.

    Examples
    --------
    >>> import pandas as pd
    >>> tastes = {1: "abc", 2: "abc", 3: "ab", 4: "xyz", 5: "xyz", 6: "xy"}
    >>> events = pd.DataFrame([(u, i) for u in tastes for i in tastes[u]], columns=["user_id", "item_id"])
    >>> SPR().fit(events).recommend([3, 6], n=1)["item_id"].tolist()
    ['c', 'z']
    """

    name = "spr"

    predictor: str = "svd"
    loss: str = "logistic"
    alpha: float = 0.5
    threshold: float | None = None
    sampling: str = "users"
    neighbours: int = 32
    factors: int = 100
    epochs: int | None = None
    learning_rate: float = 0.1
    regularization: float = 0.015
    threads: int = 1

    def _check_options(self) -> None:
        super()._check_options()
        arguments.choice(self.predictor, "predictor", ("svd", "svd++", "svdnbr"))
        arguments.choice(self.loss, "loss", ("logistic", "hinge"))
        arguments.choice(self.sampling, "sampling", ("pairs", "users"))
        arguments.number(self.alpha, "alpha", 0, 2)
        arguments.count(self.neighbours, "neighbours", 1, MOST_NEIGHBOURS)
        arguments.count(self.threads, "threads", 1, _MOST_THREADS)
        if self.threshold is not None:
            arguments.number(self.threshold, "threshold")

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        liked = liked_pairs(log, seen, self.threshold)
        weights = np.power(seen.popularity, self.alpha, dtype=np.float64)
        distribution = TripleDistribution.of(liked, weights, self.sampling)
        rng = np.random.default_rng(self.seed)
        p, q = (self._random_factors(rows, rng) for rows in seen.shape)
        p[distribution.share == 0] = 0
        predictor = self._predictor(Factors(p, q, np.zeros(len(q), dtype=np.float32)), seen)
        if distribution.share.any():
            samples = self._samples(len(liked))
            burst = distribution.shortened(predictor.burst(), samples)
            streams = (TripleStream(distribution, burst, rng) for _ in range(self.threads))
            self._descend([self._worker(predictor, stream) for stream in streams], samples)
        else:
            warnings.warn("No user likes one item more than another: SPR learned nothing.", CurioptWarning, 3)
        return self._finished(
            predictor.user_factors(), q, item_bias=predictor.factors.b, **predictor.learned()
        )

    def _predictor(self, factors: Factors, seen: Seen) -> SVD:
        if self.predictor == "svdnbr":
            return SVDNbr(factors, seen, self.neighbours)
        return SVDPlusPlus(factors, seen) if self.predictor == "svd++" else SVD(factors, seen)

    def _worker(self, predictor: SVD, stream: TripleStream) -> Step:
        def step(count: int, rate: float) -> tuple[int, float]:
            triples = stream.draw(count)
            size = predictor.steps(triples, Descent(rate, float(self.regularization), self.loss == "hinge"))
            return len(triples.users), size

        return step

    def _adopt(self, seen: Seen, learned: Arrays) -> None:
        self._neighbour_matrix = None
        if "neighbours" in learned:
            self._neighbour_matrix = neighbour_matrix(learned["neighbours"], learned["neighbour_weights"])
        super()._adopt(seen, learned)

    def _score_block(self, users: Codes) -> Singles:
        scores = super()._score_block(users)
        if self._neighbour_matrix is not None:
            sums = (self._seen.ones[users] @ self._neighbour_matrix).tocoo()
            scores[sums.coords] += sums.data.real / np.sqrt(sums.data.imag)
        return scores

    def _best(self, users: Codes, n: int, exclude_seen: bool) -> Lists:
        # With neighbours, scoring pairs again would take the whole block again.
        if self._neighbour_matrix is None:
            return super()._best(users, n, exclude_seen)
        return Model._best(self, users, n, exclude_seen)

    def _score_pairs(self, users: Codes, items: Codes) -> Singles:
        if self._neighbour_matrix is None:
            return super()._score_pairs(users, items)
        return Model._score_pairs(self, users, items)
