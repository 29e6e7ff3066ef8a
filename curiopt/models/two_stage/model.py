"""The default candidates: past items, new items by known artists and new artists, on one scale."""

from dataclasses import dataclass, field

import numpy as np

from curiopt.curiosity.model import CuriosityModel
from curiopt.data.ids import Codes
from curiopt.data.log import Log
from curiopt.errors import InputError
from curiopt.models.base import Model
from curiopt.models.baselines.item_cf import ItemCF
from curiopt.models.factorization.curiosity_scores import require_curiosity
from curiopt.models.factorization.spr.model import SPR
from curiopt.models.seen import Arrays, Seen, Singles
from curiopt.models.top_n import Lists, blocks
from curiopt.models.two_stage import regression
from curiopt.models.two_stage.quotas import best_with_quotas, quotas
from curiopt.models.two_stage.retrieval import DEPTH
from curiopt.models.two_stage.sources import CELLS_PER_PAIR, Sources, cells_per_user, learn_sources
from curiopt.models.two_stage.training import examples, later_events

# SPR and item-based CF are features here and are fitted twice, so they get less work than they take alone.
_SPR_SAMPLES = 15_000_000
_MAX_HISTORY = 200


@dataclass(kw_only=True, eq=False)
class TwoStage(Model):
    """Candidates that span each user's range: their past items, new items by their artists, and new artists.

    Replay, item-based CF and SPR retrieve a pool of each kind of item. One logistic regression scores them all:

        score = log P(the user has the item in the next period)

    It is fitted to the last fifth of the log by time, with features from the rest, and then applied to features
    from the whole log. `recommend` keeps places among its `n` for new items, in proportion to the share of first
    plays among the user's recent events, and gives the others to the highest scores.

    Parameters
    ----------
    curiosity : CuriosityModel, optional
        A fitted model, from which the items' artists are read. Without one, no item has an artist.
    repeats : bool, default True
        Whether `recommend` offers past items unless told otherwise.
    factors : int, default 48
        SPR's number of factors.
    epochs : int, optional
        SPR's epochs. By default 10 to 100, more on smaller logs.
    seed : int, default 0
        Seeds SPR, and the sample of users that the regression learns from.

    Examples
    --------
    >>> import curiopt
    >>> events, items = curiopt.data.simulate(users=40, items=400, events=4000)
    >>> curiosity = curiopt.CuriosityModel().fit(events, items)
    >>> candidates = TwoStage(curiosity=curiosity).fit(events).recommend(["curious-02"])
    >>> len(candidates), int(curiosity.by_new_artist(candidates).sum()) >= 5
    (50, True)
    """

    name = "two-stage"

    curiosity: CuriosityModel | None = field(default=None, repr=False)
    repeats: bool = True
    factors: int = 48
    epochs: int | None = None
    seed: int = 0

    @property
    def replays(self) -> bool:
        """Whether `recommend` offers past items by default, which is the option `repeats`."""
        return self.repeats

    def _check_options(self) -> None:
        if not isinstance(self.repeats, bool):
            raise InputError(f"repeats must be True or False, not {self.repeats!r}.")
        if self.curiosity is not None:
            require_curiosity(self.curiosity, self.name)
        SPR(factors=self.factors, epochs=self.epochs, seed=self.seed)

    def _factors_key(self) -> str:
        return "spr.item_factors"

    def _warn_of_exclusion(self) -> None:
        """New items have coefficients of their own, so nothing is lost."""

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        curiosity = self.curiosity
        keys = np.full(len(seen.items), -1) if curiosity is None else curiosity._artists(seen.items.ids)
        # The same epochs in both fits keep SPR's scores on one scale.
        epochs = self.epochs or int(np.clip(_SPR_SAMPLES // len(seen), 10, 100))
        spr = SPR(factors=self.factors, epochs=epochs, seed=self.seed)

        def learn(part: Log, pairs: Seen) -> Arrays:
            artists = keys[seen.items.codes(part.items.ids)]
            return learn_sources(part, pairs, artists, spr, ItemCF(max_history=_MAX_HISTORY))

        later = later_events(log, self.seed)
        if later.any():
            coefficients = regression.fit_coefficients(*examples(log, later, learn, self.seed))
        else:
            coefficients = regression.prior()
        return learn(log, seen) | {"coefficients": coefficients}

    def _adopt(self, seen: Seen, learned: Arrays) -> None:
        if learned["coefficients"].shape != regression.prior().shape:
            raise ValueError("the coefficients do not match the features")
        self._sources = Sources(seen, learned)
        super()._adopt(seen, learned)

    def _cells_per_user(self, n: int) -> int:
        return cells_per_user(self._seen, max(n, DEPTH))

    def _best_allowed(self, users: Codes, n: int, exclude_seen: bool, barred: Codes) -> Lists:
        rows, items = self._sources.pool(users, max(n, DEPTH), exclude_seen=exclude_seen, barred=barred)
        pairs = self._sources.describe(users[rows], items)
        scores = regression.log_probabilities(pairs, self._learned["coefficients"])
        places = quotas(self._learned["first_play_share"][users], n, exclude_seen=exclude_seen)
        return best_with_quotas(rows, items, pairs.kinds, scores, places, n)

    def _score_pairs(self, users: Codes, items: Codes) -> Singles:
        order, scores = np.argsort(users, kind="stable"), np.empty(len(users), dtype=np.float32)
        for part in blocks(len(users), CELLS_PER_PAIR):
            pairs = self._sources.describe(users[order[part]], items[order[part]])
            scores[order[part]] = regression.log_probabilities(pairs, self._learned["coefficients"])
        return scores

    def _score_block(self, users: Codes) -> Singles:
        items = np.arange(len(self._seen.items), dtype=np.int32)
        return np.array([self._score_pairs(np.full_like(items, user), items) for user in users])
