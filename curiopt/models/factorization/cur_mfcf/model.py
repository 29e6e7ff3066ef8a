"""Cur-MFCF: relevance and curiousness factorized together."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from curiopt.curiosity.model import CuriosityModel
from curiopt.data import arguments
from curiopt.data.log import Log
from curiopt.models.factorization.base import FactorModel
from curiopt.models.factorization.cur_mfcf.cofactorization import Cofactorization
from curiopt.models.factorization.curiosity_scores import require_curiosity, stimuli
from curiopt.models.seen import Arrays, Seen, pair_totals

_MOST_UNOBSERVED = 1000


@dataclass(kw_only=True, eq=False)
class CurMFCF(FactorModel):
    """Co-factorize relevance R and curiousness C, and rank by U_i . V_j (Zhao and Lee, Eq. 7 and 8).

        L = 1/2 sum (R_ij - U_i . V_j)^2 + curiosity_weight/2 sum (C_ij - U_i . Z_j)^2
            + regularization/2 (|U|^2 + |V|^2 + |Z|^2)

    The sums run over the pairs in the log. R is the logistic of the play count, and C is the curiousness
    that the fitted `curiosity` model gives the pair. Both weights default to the paper's 0.02.

    As printed, every R is above 0.73, which leaves little to rank by. `unobserved` adds that many sampled cells
    with R = 0 for each pair in the log. The other options are as for `SPR`.

    References
    ----------
    Zhao and Lee (2016), Eq. 7 and 8.
    """

    name = "cur-mfcf"

    curiosity: CuriosityModel | None = field(default=None, repr=False)
    curiosity_weight: float = 0.02
    unobserved: int = 0
    factors: int = 64
    epochs: int | None = 30
    learning_rate: float = 0.1
    regularization: float = 0.02

    def _check_options(self) -> None:
        super()._check_options()
        arguments.number(self.curiosity_weight, "curiosity_weight", 0)
        arguments.count(self.unobserved, "unobserved", 0, _MOST_UNOBSERVED)

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        curiosity = require_curiosity(self.curiosity, self.name)
        curiousness = stimuli(curiosity, seen, seen.user, seen.item, "curiousness")
        rng = np.random.default_rng(self.seed)
        users, items = seen.shape
        u, vz = self._random_factors(users, rng), self._random_factors(2 * items, rng)
        descent = Cofactorization(
            seen.matrix(expit(pair_totals(log))),
            seen.matrix(curiousness),
            u,
            vz,
            curiosity_weight=self.curiosity_weight,
            regularization=self.regularization,
            unobserved=self.unobserved,
            rng=rng,
        )
        self._descend([descent.step], self._samples(descent.epoch))
        return self._finished(u, vz[:items])
