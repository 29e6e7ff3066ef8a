"""The columns that rules and terms read: novelty and curiousness, the item table, and item vectors."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from curiopt.candidates import Candidates
from curiopt.candidates.arrays import CURIOSITY_COLUMNS
from curiopt.candidates.columns import ColumnCache, Columns
from curiopt.candidates.described import Described
from curiopt.candidates.vectors import vectors
from curiopt.curiosity import coverage
from curiopt.curiosity.model import CuriosityModel
from curiopt.curiosity.scoring import score_table
from curiopt.data.cleaning.item_table import as_items
from curiopt.data.ids import Vocabulary, encode
from curiopt.data.times import instant
from curiopt.errors import CurioptWarning, InputError
from curiopt.reranking.result import Reranking
from curiopt.reranking.settings import Settings, rules_and_terms

KNOWN = ["known_user", "known_item"]
VECTOR = "vector"
"""The column that a recommender's item factors fill."""


class Scorer:
    """Gives candidates their novelty, if there is a curiosity model, and joins them to the item table.

    The table's columns are not copied to the candidates. Rules and terms read those that they name where they
    are, and only the listed items get them all, so a wide table costs little.
    """

    def __init__(
        self,
        settings: Settings,
        curiosity: CuriosityModel | None,
        *,
        items: pd.DataFrame | None = None,
        timeless: bool = False,
        at: object = None,
    ) -> None:
        if timeless and at is not None:
            raise InputError("--at has no effect on a log without times. Leave it out.")
        self.curiosity, self.timeless, self._at = curiosity, timeless, None if at is None else instant(at)
        if curiosity is None:
            self._items, self._table = _by_code(pd.DataFrame({"item_id": []}) if items is None else items)
            derived: tuple[str, ...] = ()
        else:
            catalogue = curiosity._fitted().catalogue
            self._items, self._table, derived = catalogue.items, catalogue.table, catalogue.derived
        named = {name.casefold() for part in rules_and_terms(settings) for name in part.vector_columns}
        self._columns = table = ColumnCache(self._table)
        self._lower_is_better = bool(settings.lower_is_better)
        read = [name for name in table.names if str(name).casefold() in named and name not in derived]
        self._vectors = (*derived, *(name for name in read if table.read(name, vectors).shape[1]))

    def score(self, candidates: pd.DataFrame, *, shown: bool = False) -> pd.DataFrame:
        """The candidates with what the curiosity model says of them. Items that were `shown` need no stimulus."""
        if self.curiosity is None:
            return candidates
        unscored = self.timeless or (shown and self.curiosity._settings.stimulus is not None)
        without = (*CURIOSITY_COLUMNS * unscored, *self._table.columns)
        return score_table(self.curiosity._fitted(), candidates, self._at, False, without)

    def warn_if_idle(self, settings: Settings, *, all_new: bool) -> None:
        """Warn if the settings use novelty, and it cannot tell the candidates apart."""
        if self.curiosity is not None and not self.timeless and settings.curiosity_columns:
            coverage.warn_if_idle(
                self.curiosity._fitted().tally, all_new=all_new and not self.curiosity._settings.stimulus
            )

    def pack(self, scored: pd.DataFrame, shown: pd.DataFrame | None) -> Candidates:
        """Scored candidates as arrays. The item table gives what they and the `shown` items lack."""
        pages = None if shown is None else self.joined(self.score(shown, shown=True), with_vectors=True)
        candidates = Candidates.from_frame(scored, pages, lower_is_better=self._lower_is_better)
        # Their rows alone, so that a faulty cell of an item that is no candidate stops nothing.
        table = ColumnCache(self._table.reindex(self._items.codes(candidates.items.ids)), whole=self._columns)
        return replace(candidates, columns=Columns((*candidates.columns.tables, (table, candidates.item))))

    def joined(self, table: pd.DataFrame, *, with_vectors: bool = False) -> pd.DataFrame:
        """The table with its items' columns, where it has none of their names."""
        without = {*table.columns, *(() if with_vectors else self._vectors)}
        lacking = self._table[[name for name in self._table.columns if name not in without]]
        rows = lacking.reindex(self._items.codes(table["item_id"])).set_axis(table.index)
        return pd.concat([table, rows], axis=1)

    def lists(self, result: Reranking, scored: pd.DataFrame) -> pd.DataFrame:
        """The lists as the job gives them: the candidates' columns, the item table's, and the program's."""
        lists = result.lists.drop(columns=KNOWN, errors="ignore")
        computed = [name for name in ("relevance", "value") if name not in scored]
        joined = self.joined(lists.drop(columns=computed))
        return pd.concat([joined, lists[[name for name in computed if name not in joined]]], axis=1)


def check_columns(
    curiosity: CuriosityModel, parts: Iterable[Described], *, timeless: bool, more: Iterable[str]
) -> None:
    """Refuse, before any training, a rule or term on a column that the candidates will not have."""
    sample = pd.DataFrame(
        {"user_id": [0], "item_id": [0], "score": [0.0], "rank": [1], **dict.fromkeys(more, 0)}
    )
    if (stimulus := curiosity._settings.stimulus) is not None:
        sample[stimulus] = 0.0
    scored = score_table(curiosity._fitted(), sample, None, False, CURIOSITY_COLUMNS * timeless)
    columns = Candidates.from_frame(scored).columns
    for part in parts:
        try:
            for name in part.columns:
                columns.find(name)
        except InputError as error:
            raise InputError(f"{part.name}: {error}") from None


def with_item_columns(candidates: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """The candidates with the columns of the item table that they lack."""
    warn_of_absent(candidates, items)
    return Scorer(Settings(), None, items=items).joined(candidates)


def warn_of_absent(candidates: pd.DataFrame, items: pd.DataFrame) -> None:
    """Count the candidates' items that the item table lacks."""
    offered, known = (encode(table["item_id"], "item_id")[1] for table in (candidates, items))
    if absent := np.count_nonzero(known.codes(offered.ids) < 0):
        warnings.warn(f"{absent:,} candidate items are not in the item table.", CurioptWarning, stacklevel=3)


def _by_code(items: pd.DataFrame) -> tuple[Vocabulary, pd.DataFrame]:
    """The table's ids, and its other columns with a row for each of their codes."""
    items = as_items(items)
    codes, ids = encode(items["item_id"], "items: item_id")
    rows = np.unique(codes, return_index=True)[1]
    return ids, items.drop(columns="item_id").iloc[rows].reset_index(drop=True)
