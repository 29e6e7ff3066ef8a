"""Candidates as contiguous arrays, checked and sorted once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt._loops import arrange, scaled_ranks
from curiopt.candidates import shown as shown_pages
from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.candidates.history import History
from curiopt.candidates.shown import Shown
from curiopt.candidates.sorting import Findings, warn_of_repeats
from curiopt.data.ids import Codes, Vocabulary, encode
from curiopt.data.limits import check_candidates
from curiopt.data.scores import higher_is_better
from curiopt.data.tables import as_frame, finite_column, require_columns
from curiopt.errors import InputError
from curiopt_solvers.program.arrays import LARGEST, Bools, Floats, Ints

COLUMNS = ("user_id", "item_id", "score")
CURIOSITY_COLUMNS = ("novelty", "curiousness", "atp")


@dataclass(eq=False, slots=True)
class Candidates:
    """Users' candidates end to end, each user's by falling score and then by id. Rules and terms read these.

    Attributes
    ----------
    users, items : Vocabulary
        Their `ids`.
    offsets : array of int
        User u owns the positions from ``offsets[u]`` to ``offsets[u + 1]``.
    item, rows : array of int
        Each position's place among `items`, and its row of the input.
    score : array
        By row of the input, and negated where lower is better.
    relevance, novelty, curiousness : array
        By position. The last two, and each user's `atp`, are None without a curiosity model.
    columns : Columns
        Reads any column by position: ``numbers(name)``, ``matches(name, equals)`` and ``groups(name)``.
    barred : array of bool, or None
        By position, those that a hard rule such as `Ban` keeps out of every list.
    """

    users: Vocabulary
    offsets: Ints
    items: Vocabulary
    item: Codes
    rows: Ints
    score: Floats
    relevance: Floats
    novelty: Floats | None
    curiousness: Floats | None
    atp: Floats | None
    columns: Columns
    findings: Findings
    shown: Shown | None = None
    history: History | None = None
    barred: Bools | None = None

    @classmethod
    def from_frame(
        cls, given: object, shown: object = None, *, lower_is_better: bool = False
    ) -> "Candidates":
        """Check and pack a table. Of an item that a user has twice, a mask wins, and else the best score."""
        scored = as_frame(given, "candidates")
        optional = [name for name in CURIOSITY_COLUMNS if name in scored]
        require_columns(scored, [*COLUMNS, *optional], "candidates")
        user, users = encode(scored["user_id"], "candidates: user_id")
        item, items = encode(scored["item_id"], "candidates: item_id")
        score = _scores(scored, lower_is_better)
        novelty, curiousness, atp = (
            _bounded(scored, name) if name in scored else None for name in CURIOSITY_COLUMNS
        )
        if len(user):
            sizes = np.bincount(user)
            check_candidates(int(sizes.max()), f"user {users.ids[sizes.argmax()]}")
        table, pages, hidden = ColumnCache(scored.copy(deep=False)), None, 0
        if shown is not None:
            pages, repeated = shown_pages.from_table(shown, users, items, user, item, table)
            hidden, score = int(repeated.sum()), np.where(repeated, -np.inf, score)
        last_key = score if novelty is None else novelty
        rows, offsets, relevance, found = arrange(user, item, len(users), len(items), score, last_key)
        findings = Findings(found[0] - hidden, *found[1:])
        warn_of_repeats(findings.repeated)
        novelty, curiousness = (None if column is None else column[rows] for column in (novelty, curiousness))
        return cls(
            users, offsets, items, item[rows], rows, score, relevance, novelty, curiousness,
            None if atp is None else _each_users(atp, user, users), Columns(((table, rows),)), findings, pages,
        )  # fmt: skip

    @property
    def any_shown(self) -> bool:
        """Whether any of these users has been shown an item."""
        return self.shown is not None and len(self.shown.user) > 0

    def scaled(self, relevance: str) -> "Candidates":
        """The same candidates with relevance on the scale "minmax", as they come, or "rank", "raw" or "exp"."""
        if relevance == "minmax":
            return self
        scores = self.score[self.rows]
        if relevance == "exp":
            if len(scores) and scores.max() > 0:
                raise InputError(
                    f'A score is {scores.max():g}, but relevance="exp" takes logarithms of chances. Choose "minmax".'
                )
            return replace(self, relevance=np.exp(scores))
        if relevance == "raw" and len(scores) and np.abs(scores).max() > LARGEST:
            raise InputError(
                f'A score is beyond ±{LARGEST:g}, which relevance="raw" cannot use. Choose "minmax".'
            )
        return replace(self, relevance=scores if relevance == "raw" else scaled_ranks(scores, self.offsets))

    @property
    def frame(self) -> pd.DataFrame:
        """The table that these came from."""
        frame = self.columns.tables[0][0].columns
        assert isinstance(frame, pd.DataFrame)
        return frame

    @property
    def sizes(self) -> Ints:
        """How many candidates each user has."""
        return self.offsets[1:] - self.offsets[:-1]

    def each(self, per_user: NDArray[Any]) -> NDArray[Any]:
        """A value of each user, at all of their positions."""
        return per_user.repeat(self.sizes)

    def totals(self, per_position: NDArray[Any]) -> NDArray[Any]:
        """Each user's sum."""
        present = self.sizes > 0
        sums = np.add.reduceat(per_position, self.offsets[:-1][present])
        totals = np.zeros(len(present), sums.dtype)
        totals[present] = sums
        return totals

    def per_user(self, limit: float | str) -> Floats:
        """A limit for each user: one number for all, or the name of a column that holds one for each."""
        limits = np.empty(len(self.offsets) - 1)
        if not isinstance(limit, str):
            limits.fill(limit)
            return limits
        cells, present = self.columns.numbers(limit), self.sizes > 0
        limits[~present], limits[present] = 0.0, cells[self.offsets[:-1][present]]
        if len(wrong := np.flatnonzero(self.each(limits) != cells)):
            user = self.users.ids[self.offsets.searchsorted(wrong[0], "right") - 1]
            raise InputError(
                f"the {limit} of user {user} is empty or differs between rows. Give each user one."
            )
        return limits

    def numbers(self, column: str, missing: float | None) -> Floats:
        """A column of numbers, in which an empty cell counts as `missing` or, if that is None, is an error."""
        values = self.columns.numbers(column)
        if np.count_nonzero(empty := np.isnan(values)):
            if missing is None:
                raise InputError(
                    f"item {self.id_at(empty.argmax())} has no {column}. Fill it in, or give missing=NUMBER."
                )
            values[empty] = missing
        return values

    def id_at(self, position: Any) -> Any:
        """The id of the item at a position."""
        return self.items.ids[self.item[position]]


def _scores(scored: pd.DataFrame, lower_is_better: bool) -> Floats:
    """The scores, of which minus infinity marks a masked candidate."""
    score = pd.to_numeric(scored["score"], errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    score = higher_is_better(score) if lower_is_better else score
    if not (usable := score < np.inf).all():
        row = int(usable.argmin())
        raise InputError(
            f"candidates: score is {scored['score'].iloc[row]} in row {row}, not a finite number."
        )
    return score


def _bounded(scored: pd.DataFrame, column: str) -> Floats:
    values = finite_column(scored, column, "candidates")
    if len(values) and max(values.max(), -values.min()) > LARGEST:
        row = int(np.abs(values).argmax())
        raise InputError(f"candidates: {column} is {values[row]} in row {row}, beyond ±{LARGEST:g}.")
    return values


def _each_users(atp: Floats, user: Codes, users: Vocabulary) -> Floats:
    own = np.empty(len(users))
    own[user[::-1]] = atp[::-1]
    if (differs := own[user] != atp).any():
        row = int(differs.argmax())
        raise InputError(
            f"candidates: user {users.ids[user[row]]} has an atp of both {own[user[row]]} and "
            f"{atp[row]} (row {row}). Give each user one atp."
        )
    return own
