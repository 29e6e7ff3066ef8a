"""Who had what: the distinct (user, item) pairs of a log, which every metric looks things up in."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.caching import cached
from curiopt.data.ids import Vocabulary
from curiopt.data.log import Events, Log, as_log
from curiopt.data.tables import as_frame, finite_column, require_columns
from curiopt.metrics.per_user import Floats, Ideal


def pair_keys(log: Log) -> NDArray[np.int64]:
    """One integer for each event's pair. Keys sort by user, then item."""
    return log.user.astype(np.int64) * len(log.items) + log.item


class Pairs:
    """The distinct pairs of a log, sorted by user and then item, in that log's codes.

    `grades` has a number for each event, of which a pair takes its highest. Without it, each pair's is 1.
    """

    def __init__(self, events: Events, grades: Floats | None = None) -> None:
        log = as_log(events)
        self.users, self.items = log.users, log.items
        self.keys = np.sort(pd.unique(pair_keys(log)))
        self.user, self.item = np.divmod(self.keys, len(self.items))
        self.grades: Floats = np.broadcast_to(1.0, len(self.keys))
        if grades is not None:
            self.grades = np.zeros(len(self.keys))
            np.maximum.at(self.grades, self.keys.searchsorted(pair_keys(log)), grades)

    @cached
    def offsets(self) -> NDArray[np.intp]:
        """User u's pairs are `offsets[u]:offsets[u + 1]`."""
        return np.searchsorted(self.user, np.arange(len(self.users) + 1))

    @cached
    def popularity(self) -> NDArray[np.intp]:
        """N_j: how many users had each item."""
        return np.bincount(self.item, minlength=len(self.items))

    @cached
    def by_popularity(self) -> NDArray[np.intp]:
        """Item codes, the most popular first; equally popular items in the order of their ids."""
        return np.argsort(-self.popularity, kind="stable")

    def items_of(self, user: int) -> NDArray[np.int64]:
        """One user's item codes. The unknown user, -1, has none."""
        return self.item[self.offsets[user] : self.offsets[user + 1]] if user >= 0 else self.item[:0]

    def holds(self, table: pd.DataFrame) -> NDArray[np.bool_]:
        """Whether each row's user_id and item_id are here, with a grade above 0."""
        return self.grades_of(table) > 0

    def grades_of(self, table: pd.DataFrame) -> Floats:
        """The grade of each row's user_id and item_id, or 0 if they are not here."""
        user = self.users.codes(table["user_id"], "user_id")
        item = self.items.codes(table["item_id"], "item_id")
        wanted = user.astype(np.int64) * len(self.items) + item
        nearest = self.keys.searchsorted(wanted).clip(max=len(self.keys) - 1)
        return np.where((user >= 0) & (item >= 0) & (self.keys[nearest] == wanted), self.grades[nearest], 0.0)

    def ideal_lists(self, users: Vocabulary) -> Ideal:
        """The grades above 0 of each of these users, from the highest."""
        user = users.codes(self.users.ids)[self.user]
        rows = np.lexsort((-self.grades, user))
        rows = rows[(user[rows] >= 0) & (self.grades[rows] > 0)]
        return Ideal(np.bincount(user[rows], minlength=len(users)), self.grades[rows])


def grades_in(events: Events, column: str | None, what: str) -> Floats | None:
    """Each event's grade, if a column of them is named."""
    if column is None:
        return None
    if isinstance(events, Log):
        events = pd.DataFrame({} if events.rating is None else {"rating": events.rating})
    require_columns(table := as_frame(events, what), [column], what)
    return finite_column(table, column, what)
