"""Scored candidates as contiguous arrays, checked and sorted once."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from curiopt.data.ids import encode
from curiopt.data.limits import check_candidates
from curiopt.data.tables import finite_column, require_columns
from curiopt.errors import CurioptWarning, InputError
from curiopt.reranking.ordering import arrange
from curiopt.rules.columns import Table
from curiopt.rules.offers import Offers
from curiopt_solvers.arrays import LARGEST, Floats, Ints

COLUMNS = ("user_id", "item_id", "score", "novelty", "curiousness", "atp")


@dataclass(eq=False)
class Candidates(Offers):
    """`Offers`, with what the objective and the budget need. `rows` gives each position's row of the input.

    `rerank` takes these in place of a table. A sweep then sorts once, and `remembered` keeps what depends only
    on k and the rules.
    """

    curiousness: Floats
    atp: Floats
    rows: Ints
    remembered: list[Any] = field(default_factory=list)

    @property
    def frame(self) -> pd.DataFrame:
        """The table that these came from."""
        frame = self.tables[0][0].columns
        assert isinstance(frame, pd.DataFrame)
        return frame

    @classmethod
    def from_frame(cls, scored: pd.DataFrame) -> "Candidates":
        """Check and pack a table. Of an item that a user has twice, the row with the best score is kept."""
        require_columns(scored, COLUMNS, "candidates")
        user, users = encode(scored["user_id"], "candidates: user_id")
        item, items = encode(scored["item_id"], "candidates: item_id")
        score = writable(finite_column(scored, "score", "candidates"))
        novelty, curiousness, atp = (_bounded(scored, column) for column in COLUMNS[3:])
        if len(user):
            sizes = np.bincount(user)
            check_candidates(int(sizes.max()), f"user {users.ids[sizes.argmax()]}")
        rows, offsets, relevance = arrange(user, item, len(users), len(items), score, writable(novelty))
        warn_of_repeats(len(user) - len(rows))
        own_atp = atp[rows[offsets[:-1]]]
        if (differs := own_atp[user] != atp).any():
            row = int(differs.argmax())
            raise InputError(
                f"candidates: user {users.ids[user[row]]} has an atp of both {own_atp[user[row]]} and "
                f"{atp[row]} (row {row}). Give each user one atp."
            )
        tables = ((Table(scored.copy(deep=False)), rows),)
        return cls(
            users,
            offsets,
            items,
            item[rows],
            relevance,
            novelty[rows],
            tables,
            curiousness[rows],
            own_atp,
            rows,
        )


def warn_of_repeats(count: int) -> None:
    """Say how many rows repeated a user's candidate."""
    if count:
        message = f"{count:,} rows repeat a candidate of their user. The row with the best score is used."
        warnings.warn(message, CurioptWarning, stacklevel=4)


def writable(array: Floats) -> Floats:
    """The one type of array for which the kernels are compiled."""
    return np.require(array, requirements=["C", "W"])


def _bounded(scored: pd.DataFrame, column: str) -> Floats:
    values = finite_column(scored, column, "candidates")
    if len(values) and max(values.max(), -values.min()) > LARGEST:
        row = int(np.abs(values).argmax())
        raise InputError(f"candidates: {column} is {values[row]} in row {row}, beyond ±{LARGEST:g}.")
    return values
