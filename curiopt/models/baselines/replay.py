"""A user's own past items, by frequency and recency."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from curiopt.data import arguments
from curiopt.data.ids import Codes
from curiopt.data.log import Log
from curiopt.data.times import DAY
from curiopt.models.base import SparseModel
from curiopt.models.seen import Arrays, Floats, Seen, pair_totals

# Weights are whole multiples of this, so that their sums are exact in any order.
_GRAIN = 2.0**-30


@dataclass(kw_only=True, eq=False)
class Replay(SparseModel):
    """Score an item by the user's own plays of it, the recent ones counting most:

        score = log(1 + sum over plays of (1 + age / days) ** -decay)

    A play's age is in days before the user's last event. With `decay=0`, or without times, this ranks by
    play count. Other items score 0, so they fill a short list in order of popularity.

    Examples
    --------
    >>> import pandas as pd
    >>> events = pd.DataFrame({"user_id": 1, "item_id": ["a", "b", "b"]})
    >>> Replay().fit(events).recommend()["item_id"].tolist()
    ['b', 'a']
    """

    name = "replay"

    decay: float = 1.0
    days: float = 30.0

    @property
    def replays(self) -> bool:
        """It does, so `recommend` does not exclude past items by default."""
        return True

    def _check_options(self) -> None:
        arguments.number(self.decay, "decay", 0)
        arguments.positive(self.days, "days")

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        return {"scores": np.log1p(pair_totals(log, self._weights(log))).astype(np.float32)}

    def _weights(self, log: Log) -> Floats | None:
        if log.time is None or self.decay == 0:
            return None
        last = np.full(len(log.users), log.time.min())
        np.maximum.at(last, log.user, log.time)
        weights = (1 + (last[log.user] - log.time) / (self.days * DAY)) ** -float(self.decay)
        return np.asarray(np.maximum(np.rint(weights / _GRAIN), 1) * _GRAIN)

    def _adopt(self, seen: Seen, learned: Arrays) -> None:
        self._scores = seen.matrix(learned["scores"])
        super()._adopt(seen, learned)

    def _entries(self, users: Codes) -> sparse.csr_array:
        return self._scores[users]
