"""What the latent-factor models share: their options, and scores of the form b_u + b_i + q_i . p_u."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from curiopt.data import arguments
from curiopt.data.ids import Codes
from curiopt.models.base import Model
from curiopt.models.factorization.sgd import Step, descend, divergence
from curiopt.models.factorization.steps import padded
from curiopt.models.seen import Arrays, Singles
from curiopt.models.top_n import Lists, blocks, ranked

_MOST_FACTORS = 4096
_INITIAL_NORM = 0.1


@dataclass(kw_only=True, eq=False)
class FactorModel(Model):
    """Learns user_factors, item_factors, user_bias and item_bias. Subclasses set the options' defaults."""

    factors: int
    epochs: int | None
    learning_rate: float
    regularization: float
    seed: int = 0

    def _check_options(self) -> None:
        arguments.count(self.factors, "factors", 1, _MOST_FACTORS)
        if self.epochs is not None:
            arguments.count(self.epochs, "epochs", 1, math.inf)
        arguments.positive(self.learning_rate, "learning_rate")
        arguments.number(self.regularization, "regularization", 0)
        arguments.count(self.seed, "seed", 0, math.inf)

    def _factors_key(self) -> str:
        return "item_factors"

    def _samples(self, pairs: int) -> int:
        """An epoch is a sample for each pair. Small logs need more of them, and can afford it."""
        return pairs * (self.epochs or int(np.clip(60_000_000 // pairs, 30, 200)))

    def _random_factors(self, rows: int, rng: np.random.Generator) -> Singles:
        matrix = padded(rows, self.factors)
        width = _INITIAL_NORM * (12 / self.factors) ** 0.5
        for part in blocks(rows, self.factors):
            uniform = rng.random((part.stop - part.start, self.factors), dtype=np.float32)
            matrix[part, : self.factors] = (uniform - 0.5) * width
        return matrix

    def _descend(self, steps: Sequence[Step], samples: int) -> None:
        descend(type(self).__name__, steps, samples, self.learning_rate)

    def _finished(self, users: Singles, items: Singles, **more: Singles) -> Arrays:
        """The learned arrays without their padding, once they are known to be finite."""
        learned = {
            "user_factors": np.ascontiguousarray(users[:, : self.factors]),
            "item_factors": np.ascontiguousarray(items[:, : self.factors]),
            "user_bias": np.zeros(len(users), dtype=np.float32),
            "item_bias": np.zeros(len(items), dtype=np.float32),
            **more,
        }
        # Below this bound no score can overflow.
        if not all(max(array.max(), -array.min()) < 1e15 for array in learned.values()):
            raise divergence(type(self).__name__, self.learning_rate)
        return learned

    def _score_block(self, users: Codes) -> Singles:
        learned = self._learned
        scores: Singles = learned["user_factors"][users] @ learned["item_factors"].T
        scores += learned["item_bias"]
        if learned["user_bias"][users].any():
            scores += learned["user_bias"][users, None]
        return scores

    def _best(self, users: Codes, n: int, exclude_seen: bool) -> Lists:
        # BLAS adds up a product of matrices in an order that depends on their shape, and so on the other users.
        items, rough = super()._best(users, n, exclude_seen)
        scores = self._score_pairs(users.repeat(n), items.ravel().astype(np.int32)).reshape(items.shape)
        return ranked(Lists(items, np.where(rough > -np.inf, scores, rough)), self._seen, n)

    def _score_pairs(self, users: Codes, items: Codes) -> Singles:
        learned = self._learned
        scores: Singles = learned["user_bias"][users] + learned["item_bias"][items]
        for part in blocks(len(users), 8 * self.factors):
            scores[part] += np.vecdot(
                learned["user_factors"][users[part]], learned["item_factors"][items[part]]
            )
        return scores
