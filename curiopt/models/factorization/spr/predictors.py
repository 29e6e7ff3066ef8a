"""The state that each of SPR's predictors (Lu et al., Eq. 6 to 8) holds while it trains."""

import numpy as np
from scipy import sparse

from curiopt._loops import svd_steps, svdnbr_steps, svdpp_steps
from curiopt.data.ids import Codes
from curiopt.models.baselines.neighbours import nearest_items
from curiopt.models.factorization.steps import Descent, Factors, Triples, padded
from curiopt.models.seen import Arrays, Ints, Seen, Singles


class SVD:
    """Eq. 6."""

    def __init__(self, factors: Factors, seen: Seen) -> None:
        self.factors = factors
        self.seen = seen

    def burst(self) -> Ints:
        """How many of each user's samples come together."""
        return np.ones(len(self.seen.users), dtype=np.int64)

    def steps(self, triples: Triples, descent: Descent) -> float:
        """Take a step for each triple, and return the sum of the margins' sizes."""
        return svd_steps(triples, self.factors, descent)

    def user_factors(self) -> Singles:
        """What the items' factors are multiplied by."""
        return self.factors.p

    def learned(self) -> Arrays:
        """What else scoring needs."""
        return {}


class SVDPlusPlus(SVD):
    """Eq. 7. A burst is half as long as the history, so a sample pays for two of its items."""

    # Each y_j is moved by every sample of every user who has j, so it takes far smaller steps than p_u.
    PACE = 0.1

    def __init__(self, factors: Factors, seen: Seen) -> None:
        super().__init__(factors, seen)
        self.y = padded(*factors.q.shape)

    def burst(self) -> Ints:
        return -(-np.diff(self.seen.starts) // 2)

    def steps(self, triples: Triples, descent: Descent) -> float:
        return svdpp_steps(
            triples, self.factors, descent, (self.seen.starts, self.seen.item), self.y, self.PACE
        )

    def user_factors(self) -> Singles:
        sizes = np.diff(self.seen.starts).astype(np.float32)
        return np.asarray(self.factors.p + (self.seen.ones @ self.y) / np.sqrt(sizes)[:, None])


class SVDNbr(SVD):
    """Eq. 8. A burst is long enough that marking the history costs a sample at most 32 bytes written."""

    def __init__(self, factors: Factors, seen: Seen, k: int) -> None:
        super().__init__(factors, seen)
        nearest = nearest_items(seen, seen.ones, k, shrinkage=0.0)
        self.k = nearest.items.shape[1]
        self.c = padded(len(seen.items), self.k)
        self.neighbours = padded(*self.c.shape).view(np.int32)
        self.neighbours[:] = len(seen.items)
        self.neighbours[:, : self.k] = np.where(nearest.scores > 0, nearest.items, len(seen.items))

    def burst(self) -> Ints:
        return -(-np.diff(self.seen.starts) // 16)

    def steps(self, triples: Triples, descent: Descent) -> float:
        rated = self.seen.starts, self.seen.item
        return svdnbr_steps(triples, self.factors, descent, rated, self.neighbours, self.c)

    def learned(self) -> Arrays:
        return {
            "neighbours": self.neighbours[:, : self.k].copy(),
            "neighbour_weights": self.c[:, : self.k].copy(),
        }


def neighbour_matrix(neighbours: Codes, weights: Singles) -> sparse.csr_array:
    """Entry (j, i) is c_ij + 1j, so one product with R(u) gives the sum in Eq. 8 and counts its terms."""
    count = len(neighbours)
    item, place = np.nonzero(neighbours < count)
    values = weights[item, place] + np.complex64(1j)
    return sparse.csr_array((values, (neighbours[item, place], item)), shape=(count, count))
