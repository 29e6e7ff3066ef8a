"""PPBRS, reconstructed from its description in Zhao and Lee (Sections 2 and 5.6)."""

import math
from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from curiopt.curiosity.model import CuriosityModel
from curiopt.data import arguments
from curiopt.data.archive import write_archive
from curiopt.data.atomic import PathLike
from curiopt.data.ids import Codes
from curiopt.data.log import Log
from curiopt.models.factorization.curiosity_scores import require_curiosity, stimuli
from curiopt.models.factorization.ranking_mf import RankingMF
from curiopt.models.seen import Arrays, Floats, Ints, Seen, Singles
from curiopt.models.top_n import Lists, blocks, ranked


@dataclass(kw_only=True, eq=False)
class PPBRS(RankingMF):
    """Balance Ranking-MF's relevance against novelty, by one number for each user:

        score = (1 - preference) * relevance + preference * novelty

    The preference is the novelty that a logistic regression expects of the user's next event, from the mean
    novelty of their last `recent` events and of all their events. Relevance is Ranking-MF's score, scaled
    so that the user's best `pool` unseen items span 0 to 1. Lists are drawn from Ranking-MF's best `pool`.

    This is a reconstruction: the paper says only that the preference comes from a logistic regression, and that
    it scales every item's novelty alike. The fitted `curiosity` model gives the novelty. The other options are as
    for `RankingMF`.

    References
    ----------
    Zhao and Lee (2016), Sections 2 and 5.6.
    """

    name = "ppbrs"

    curiosity: CuriosityModel | None = field(default=None, repr=False)
    pool: int = 50
    recent: int = 20

    def save(self, path: PathLike) -> None:
        """Write the model with its curiosity model, which it asks for novelty whenever it scores."""
        section = self.to_section()
        write_archive(path, {"recommender": section, "curiosity": self._curiosity.to_section()})

    @property
    def _curiosity(self) -> CuriosityModel:
        return require_curiosity(self.curiosity, self.name)

    def _check_options(self) -> None:
        super()._check_options()
        arguments.count(self.pool, "pool", 1, math.inf)
        arguments.count(self.recent, "recent", 1, math.inf)

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        expected = novelty_preferences(self._curiosity.event_novelty(), self.recent)
        preference = np.full(len(seen.users), expected.mean())
        codes = seen.users.codes(expected.index)
        preference[codes[codes >= 0]] = expected.to_numpy()[codes >= 0]
        learned = super()._learn(log, seen)
        everyone = np.arange(len(seen.users), dtype=np.int32)
        pool = self._ranking_mf(seen, learned)._lists(everyone, min(self.pool, len(seen.items)), True).scores
        low, high = np.where(pool > -np.inf, pool, np.inf).min(axis=1), pool[:, 0]
        low, span = np.where(high > low, low, 0), np.where(high > low, high - low, 1)
        return learned | {"preference": preference, "low": low, "span": span}

    def _ranking_mf(self, seen: Seen, learned: Arrays) -> RankingMF:
        model = RankingMF(**{option.name: getattr(self, option.name) for option in fields(RankingMF)})
        model._adopt(seen, learned)
        return model

    def _score_pairs(self, users: Codes, items: Codes) -> Singles:
        learned = self._learned
        relevance = (super()._score_pairs(users, items) - learned["low"][users]) / learned["span"][users]
        novelty = stimuli(self._curiosity, self._seen, users, items, "novelty")
        preference = learned["preference"][users]
        return np.asarray((1 - preference) * relevance + preference * novelty, dtype=np.float32)

    def _score_block(self, users: Codes) -> Singles:
        items = np.arange(len(self._seen.items), dtype=np.int32)
        parts = (users[part] for part in blocks(len(users), 16 * len(items)))
        scores = [self._score_pairs(np.repeat(some, len(items)), np.tile(items, len(some))) for some in parts]
        return np.concatenate(scores).reshape(len(users), len(items))

    def _best(self, users: Codes, n: int, exclude_seen: bool) -> Lists:
        size = min(max(n, self.pool), len(self._seen.items))
        items, scores = self._ranking_mf(*self._fitted())._best(users, size, exclude_seen)
        row, place = np.nonzero(scores > -np.inf)
        scores[row, place] = self._score_pairs(users[row], items[row, place].astype(np.int32))
        return ranked(Lists(items, scores), self._seen, n)


def novelty_preferences(events: pd.DataFrame, recent: int) -> "pd.Series[float]":
    """The novelty expected of each user's next event. `events` is a curiosity model's `event_novelty()`."""
    user, ids = pd.factorize(events["user_id"])
    novelty = events["novelty"].to_numpy(dtype=np.float64)
    sums = np.concatenate([[0], np.cumsum(novelty)])
    starts = np.concatenate([[0], np.cumsum(np.bincount(user))])

    def features(first: Ints, now: Ints) -> Floats:
        """What is known before position `now` of a history that begins at `first`."""
        spans = (np.maximum(first, now - recent), first)
        means = [(sums[now] - sums[begin]) / (now - begin) for begin in spans]
        return np.column_stack([np.ones(len(now)), *means])

    taught = np.flatnonzero(events["fitted"].to_numpy() & (np.arange(len(user)) > starts[user]))
    weights = _logistic_regression(features(starts[user[taught]], taught), novelty[taught])
    return pd.Series(expit(features(starts[:-1], starts[1:]) @ weights), index=ids)


def _logistic_regression(features: Floats, labels: Floats) -> Floats:
    """Labels may lie between 0 and 1. A unit ridge keeps the weights finite when all labels are alike."""
    scale = 1 / (len(labels) + 1)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits = features @ weights
        loss = (np.logaddexp(0, logits) - labels * logits).sum() + weights @ weights / 2
        return scale * loss, scale * ((expit(logits) - labels) @ features + weights)

    return np.asarray(minimize(loss_and_gradient, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)
