"""The pages before this one. Their items are not offered again, and windows run on from them."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.data.ids import Codes, Vocabulary, id_text
from curiopt.data.tables import as_frame, finite_column, require_columns
from curiopt.errors import CurioptWarning, InputError
from curiopt_solvers.program.arrays import Bools, Ints


class Shown(NamedTuple):
    """Each shown item's user, its id as text, and how many ranks before this page it stands, from 1.

    `counts` are the users'.
    """

    user: Ints
    items: NDArray[np.object_]
    distance: Ints
    counts: Ints
    columns: Columns

    def within(self, window: int, column: str) -> "Shown":
        """The items that share a window with this page, with a warning if `column` is not known for some."""
        near = self.distance < window
        columns = Columns(tuple((table, rows[near]) for table, rows in self.columns.tables))
        warn_of_unknown(column, self.count_unknown(window, column))
        return Shown(self.user[near], self.items[near], self.distance[near], self.counts, columns)

    def count_unknown(self, window: int, column: str) -> int:
        """For how many of those items `column` is not known."""
        return int(np.count_nonzero(self.columns.find(column)[2][self.distance < window] < 0))


def warn_of_unknown(column: str, count: int) -> None:
    """Say how many shown items lack a column that a rule reads."""
    if count:
        message = (
            f"The {column} of {count:,} shown items is not known, so a rule takes it to be empty. "
            "Keep shown items among the candidates, or give their columns."
        )
        warnings.warn(message, CurioptWarning, stacklevel=3)


def warn_of_strangers() -> None:
    """Say that the shown items are all of other users."""
    message = "No user of the shown items has any candidate, so they change nothing. Check the users' ids."
    warnings.warn(message, CurioptWarning, stacklevel=4)


def in_sequence(pages: list[pd.DataFrame]) -> pd.DataFrame:
    """Several pages as one table, in which each page's ranks run on from those before it."""
    joined, last = [], 0
    for page in pages:
        joined.append(page.assign(rank=page["rank"] - page["rank"].min() + 1 + last))
        last = joined[-1]["rank"].max() if len(page) else last
    return pd.concat(joined, ignore_index=True)


def from_table(
    given: object, users: Vocabulary, items: Vocabulary, user: Codes, item: Codes, scored: ColumnCache
) -> tuple[Shown, Bools]:
    """Read a table of user_id, item_id and rank, and mark the candidates' rows that it holds.

    A column that it lacks is taken from the candidates: from the user's own row of that item, or else another's.
    """
    table = as_frame(given, "shown")
    require_columns(table, ("user_id", "item_id", "rank"), "shown")
    owners, code = (
        users.codes(table["user_id"], "shown: user_id"),
        items.codes(table["item_id"], "shown: item_id"),
    )
    rank = finite_column(table, "rank", "shown")
    rows = np.lexsort((-rank, owners))[np.count_nonzero(owners < 0) :]
    owner, code, rank = owners[rows].astype(np.int64), code[rows], rank[rows]
    if len(twice := np.flatnonzero((owner[1:] == owner[:-1]) & (rank[1:] == rank[:-1]))):
        raise InputError(
            f"shown: user {users.ids[owner[twice[0]]]} has two items at rank {rank[twice[0]]:g}. "
            "Number the ranks on from one page to the next."
        )
    pairs, shown_pairs = user.astype(np.int64) << 32 | item, owner << 32 | code
    repeated = pd.Index(pairs).isin(shown_pairs)
    any_row = np.full(len(items) + 1, -1)
    any_row[item] = np.arange(len(item))
    own_rows = dict(zip(pairs[repeated].tolist(), repeated.nonzero()[0].tolist(), strict=True))
    sources = np.array(list(map(own_rows.get, shown_pairs.tolist(), any_row[code].tolist())), np.int64)
    counts = np.bincount(owner, minlength=len(users))
    distance = np.arange(len(rows)) - (counts.cumsum() - counts)[owner] + 1
    texts = np.array(list(map(id_text, table["item_id"].take(rows))), object)
    return Shown(
        owner, texts, distance, counts, Columns(((ColumnCache(table), rows), (scored, sources)))
    ), repeated
