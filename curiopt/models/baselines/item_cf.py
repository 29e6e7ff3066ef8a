"""Item-based collaborative filtering."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from curiopt.data import arguments
from curiopt.data.ids import Codes
from curiopt.data.log import Log
from curiopt.models.base import SparseModel
from curiopt.models.baselines.neighbours import MOST_NEIGHBOURS, cut_histories, nearest_items
from curiopt.models.seen import Arrays, Seen


@dataclass(kw_only=True, eq=False)
class ItemCF(SparseModel):
    """Score an item by its similarity to the user's items, of which each keeps only its nearest `neighbours`:

        score(u, i) = sum over u's items j that have i as a neighbour of N_ij / (sqrt(N_i * N_j) + shrinkage)

    N counts users. `shrinkage` discounts pairs that few users vouch for; 0 gives the plain cosine.

    Parameters
    ----------
    neighbours : int, default 10
    shrinkage : float, default 5
    max_history : int or None, default 500
        A user with more items is cut into equal runs of at most this many, in the order of first plays, and
        counts towards N_ij only where both items are in one run. Fitting then takes time in proportion to
        the log. None cuts no one, and takes the sum of the squares of users' numbers of items.

    References
    ----------
    Karypis, "Evaluation of Item-Based Top-N Recommendation Algorithms", CIKM 2001.

    Examples
    --------
    >>> import pandas as pd
    >>> events = pd.DataFrame({"user_id": [1, 2, 2, 3, 4], "item_id": ["a", "a", "b", "c", "c"]})
    >>> ItemCF(shrinkage=0).fit(events).recommend([1], n=2).round(3)
       user_id item_id  score  rank
    0        1       b  0.707     1
    1        1       c  0.000     2
    """

    name = "item-cf"

    neighbours: int = 10
    shrinkage: float = 5.0
    max_history: int | None = 500

    def _check_options(self) -> None:
        arguments.count(self.neighbours, "neighbours", 1, MOST_NEIGHBOURS)
        arguments.number(self.shrinkage, "shrinkage", 0)
        if self.max_history is not None:
            arguments.count(self.max_history, "max_history", 2, math.inf)

    def _learn(self, log: Log, seen: Seen) -> Arrays:
        histories = cut_histories(log, seen, self.max_history)
        items, similarity = nearest_items(seen, histories, self.neighbours, self.shrinkage)
        found = similarity > 0
        return {
            "neighbours": np.where(found, items, len(items)).astype(np.int32),
            "similarity": np.where(found, similarity, np.float32(0)),
        }

    def _adopt(self, seen: Seen, learned: Arrays) -> None:
        count = len(seen.items)
        item, place = np.nonzero(learned["neighbours"] < count)
        entries = learned["similarity"][item, place], (item, learned["neighbours"][item, place])
        self._similarity = sparse.csr_array(entries, shape=(count, count))
        super()._adopt(seen, learned)

    def _entries(self, users: Codes) -> sparse.csr_array:
        return self._seen.ones[users] @ self._similarity

    def _cells_per_user(self, n: int) -> int:
        return min(super()._cells_per_user(n) * self.neighbours, 4 * len(self._seen.items))
