"""Training triples (u, i, j) of Lu et al.: a user, an item that they like, and one that they do not."""

from dataclasses import dataclass

import numpy as np

from curiopt._loops import draw_negatives, draw_positives
from curiopt.models.factorization.sampling import Negatives, Positives, alias_table, generator_state
from curiopt.models.factorization.steps import Triples
from curiopt.models.seen import Floats, Ints, Seen

_LEAST_BURSTS = 8


@dataclass(frozen=True, eq=False)
class TripleDistribution:
    """Users by `share`, positives uniformly, and negatives by weight."""

    liked: Seen
    negatives: Negatives
    share: Floats

    @classmethod
    def of(cls, liked: Seen, weights: Floats, sampling: str) -> "TripleDistribution":
        """With sampling="users", a triple's chance is in proportion to z_u * weights[j], as in Eq. 5.

        With "pairs", every liked pair is as likely as any other. Either way, a user who likes no item or
        every item has no triple, and so no share.
        """
        negatives = Negatives.of(liked, weights)
        count, mean_weight = np.diff(liked.starts), negatives.mean_weight()
        share = mean_weight * (count > 0) if sampling == "users" else count * (mean_weight > 0)
        return cls(liked, negatives, share.astype(np.float64))

    def shortened(self, burst: Ints, samples: int) -> Ints:
        """`burst`, cut down for a user whose share of `samples` would come in so few bursts that it might be none."""
        longest = np.ceil(self.share * (samples / _LEAST_BURSTS / self.share.sum())).astype(np.int64)
        return np.asarray(np.clip(longest, 1, burst))


class TripleStream:
    """One thread's draws. A user's samples come `burst[user]` at a time."""

    def __init__(
        self, distribution: TripleDistribution, burst: Ints, rng: np.random.Generator, negatives: int = 1
    ) -> None:
        liked, visits = distribution.liked, alias_table(distribution.share / burst)
        self._positives = Positives(visits, burst, liked.starts, liked.item)
        self._negatives = distribution.negatives
        self._state = generator_state(rng)
        self._negatives_each = negatives
        self._longest_burst = int(burst.max())

    def draw(self, count: int) -> Triples:
        """At least `count` triples: the last burst is never cut short."""
        users, positives = np.empty((2, count + self._longest_burst), dtype=np.int32)
        count = draw_positives(self._positives, self._state, count, users, positives)
        negatives = np.empty((self._negatives_each, count), dtype=np.int32)
        for row in negatives:
            draw_negatives(self._negatives, self._state, users[:count], row)
        return Triples(users[:count], positives[:count], negatives)
