"""Candidates and lists as metrics read them, with or without a log."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.data.caching import cached
from curiopt.data.ids import Codes, Vocabulary, encode
from curiopt.errors import InputError
from curiopt.metrics import features
from curiopt.metrics.features import Matrix
from curiopt.metrics.per_user import Floats

Read = TypeVar("Read")


class ReadCandidates:
    """A table of candidates, each of whose columns is read once. `user` is each row's place among `users`, or -1."""

    def __init__(self, scored: pd.DataFrame, user: Codes, users: Vocabulary) -> None:
        self.scored, self.user, self.users = scored, user, users
        self.item = encode(scored["item_id"], "candidates: item_id")[0]
        self._read: dict[tuple[str, str], Any] = {}

    @cached
    def columns(self) -> Columns:
        """The table as rules read it."""
        return Columns(((ColumnCache(self.scored), np.arange(len(self.scored))),))

    def vectors(self, column: str) -> Matrix:
        """Each item's unit vector."""
        return self._once("vectors", column, lambda: features.unit_vectors(self._by_item(column)))

    def groups(self, column: str) -> Matrix:
        """Each item's share in each group."""
        return self._once("groups", column, lambda: features.group_shares(self._by_item(column))[0])

    def numbers(self, column: str) -> Floats:
        """Each candidate's number, or NaN where its cell is empty."""

        def read() -> Floats:
            cells = self.scored[column]
            values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
            if (wrong := ~np.isfinite(values) & cells.notna().to_numpy()).any():
                item, cell = self.scored[["item_id", column]].to_numpy(dtype=object)[wrong.argmax()]
                raise InputError(f"{column} is {cell!r} for item {item}. A mean needs a column of numbers.")
            return values

        return self._once("numbers", column, read)

    def _once(self, form: str, column: str, read: Callable[[], Read]) -> Read:
        if (form, column) not in self._read:
            self._read[form, column] = read()
        kept: Read = self._read[form, column]
        return kept

    def _by_item(self, column: str) -> pd.Series:
        first = self.scored.iloc[np.unique(self.item, return_index=True)[1]]
        return first[column].set_axis(first["item_id"])


@dataclass(frozen=True, eq=False)
class Lists:
    """Rows of the candidates, in the order of user and rank."""

    candidates: ReadCandidates
    k: int
    rows: NDArray[np.intp]

    @cached
    def user(self) -> NDArray[np.int32]:
        return self.candidates.user[self.rows]

    @cached
    def item(self) -> NDArray[np.int32]:
        return self.candidates.item[self.rows]

    @property
    def users(self) -> int:
        return len(self.candidates.users)

    @cached
    def sizes(self) -> NDArray[np.intp]:
        return np.bincount(self.user, minlength=self.users)

    @cached
    def position(self) -> NDArray[np.intp]:
        """Each row's place in its list, from 0."""
        return np.arange(len(self.rows)) - (np.cumsum(self.sizes) - self.sizes)[self.user]

    def frame(self) -> pd.DataFrame:
        """The listed rows, with their ranks."""
        return self.candidates.scored.iloc[self.rows].reset_index(drop=True).assign(rank=self.position + 1)
