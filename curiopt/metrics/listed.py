"""A caller's table of lists, checked and put in order."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.arguments import count
from curiopt.data.ids import Vocabulary, encode
from curiopt.data.tables import Table, as_frame, finite_column, require_columns
from curiopt.errors import InputError

# Rankers mask an item with -inf or with the least float32, which is -3.4e38.
_MASKED = -3e38


class Listed:
    """Each user's first k rows, or all of them, in the order of user and position.

    A list is ordered by `rank`, or else by falling `score`, with ties in the order of the items' ids. Only a
    table with neither column is read in the order of its rows.
    """

    def __init__(self, lists: Table, k: int | None) -> None:
        table = as_frame(lists, "lists")
        require_columns(table, ["user_id", "item_id"], "lists")
        user, self.users = encode(table["user_id"], "lists: user_id")
        item, self.items = encode(table["item_id"], "lists: item_id")
        key = _sort_key(table)
        rows = np.lexsort((item, key, user))
        rows = rows[key[rows] < np.inf]
        if (twice := pd.Index(user[rows].astype(np.int64) * len(self.items) + item[rows]).duplicated()).any():
            row = rows[twice.argmax()]
            raise InputError(
                f"lists: user {self.users.ids[user[row]]} has item {self.items.ids[item[row]]} twice. "
                "Keep one row for each pair."
            )
        position = np.arange(len(rows)) - np.searchsorted(user[rows], user[rows])
        kept = position < (len(rows) if k is None else count(k, "k", least=1))
        self.table, self.position = table.iloc[rows[kept]], position[kept]
        self.user, self.item = user[rows[kept]], item[rows[kept]]


def by_user(values: NDArray[np.float64], users: Vocabulary, name: str) -> "pd.Series[float]":
    """A metric's values, indexed by user_id."""
    return pd.Series(values, index=pd.Index(users.ids, name="user_id"), name=name)


def masked(scores: pd.Series) -> NDArray[np.bool_]:
    """Which scores a ranker has masked."""
    return (pd.to_numeric(scores, errors="coerce") <= _MASKED).to_numpy(dtype=bool, na_value=False)


def masked_rows(table: pd.DataFrame, what: str) -> NDArray[np.bool_]:
    """Every row of a user's item that any row masks."""
    if not (hidden := masked(table["score"])).any():
        return hidden
    user, item = (encode(table[name], f"{what}: {name}")[0] for name in ("user_id", "item_id"))
    pairs = user.astype(np.int64) << 32 | item
    return np.isin(pairs, pairs[hidden])


def _sort_key(table: pd.DataFrame) -> NDArray[np.float64]:
    """Least for the top of a list, and infinite for a masked item."""
    if "rank" in table:
        return finite_column(table, "rank", "lists")
    if "score" not in table:
        return np.arange(len(table), dtype=np.float64)
    hidden = masked_rows(table, "lists")
    scores = finite_column(table["score"].mask(hidden, 0).to_frame(), "score", "lists")
    return np.where(hidden, np.inf, -scores)
