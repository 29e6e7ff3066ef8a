"""What is known of each item, and the keys by which a user's history is counted.

A key stands for one thing that a user can grow used to: an item, an artist or a tag.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.candidates.columns import ColumnCache
from curiopt.curiosity.settings import CuriositySettings
from curiopt.curiosity.vocabulary import GrowingVocabulary
from curiopt.data.cleaning.item_table import as_items
from curiopt.data.ids import Codes, Vocabulary, encode, id_text
from curiopt.data.labels import distinct_cells, holds_ids, label, listed
from curiopt.data.tables import require_columns
from curiopt.errors import CurioptWarning, InputError

# The columns of an item's keys, as in novelty.hpp.
ITEM, ARTIST, FIRST_TAG, MAX_TAGS = 0, 1, 2, 6
# Columns that scoring and reranking write, which a column of the item table must not pass for.
_RESERVED = frozenset(
    {"user_id", "score", "rank", "original_rank", "novelty", "curiousness", "atp", "seen"}
    | {"known_user", "known_item", "frequency", "recency", "dissimilarity"}
)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Every item of the log or the item table. Growing it changes no code and no key."""

    items: GrowingVocabulary
    keys: NDArray[np.int32]
    """A row per item: its own key, its artist's, then its tags'; -1 where there is none."""
    key_count: int
    labels: dict[tuple[int, str], int]
    """The key of each (ARTIST, name) and (FIRST_TAG, name)."""
    described: pd.DataFrame
    """The item table's rows as given, indexed by item code."""
    table: pd.DataFrame
    """The same with a row for every item code."""
    columns: ColumnCache
    """That table, with what rules and terms have read from it. Growing it reads only the new rows."""
    derived: tuple[str, ...] = ()
    """The columns of `with_column`. A new row for an item leaves them as they are, unless it has them too."""

    @classmethod
    def empty(cls) -> "Catalogue":
        keys, table = np.empty((0, FIRST_TAG + MAX_TAGS), dtype=np.int32), pd.DataFrame()
        return cls(
            GrowingVocabulary(np.empty(0, dtype=np.int64)),
            keys,
            0,
            {},
            pd.DataFrame(),
            table,
            ColumnCache(table),
        )

    def with_ids(self, ids: Vocabulary) -> tuple["Catalogue", Codes]:
        """A catalogue that also holds `ids`, and their codes in it."""
        items, codes = self.items.extended(ids)
        added = len(items) - len(self.items)
        if not added:
            return self, codes
        keys = np.full((added, self.keys.shape[1]), -1, dtype=np.int32)
        keys[:, ITEM] = self.key_count + np.arange(added)
        keys = np.concatenate([self.keys, keys])
        table = self.described.reindex(pd.RangeIndex(len(items)))
        columns = self.columns.revised(table, np.empty(0, np.int64))
        return replace(
            self, items=items, keys=keys, key_count=self.key_count + added, table=table, columns=columns
        ), codes

    def with_table(self, items: pd.DataFrame, settings: CuriositySettings) -> "Catalogue":
        """A catalogue in which the rows of `items` replace whatever was known of those items."""
        rows, ids = _rows_by_id(items, settings)
        grown, codes = self.with_ids(ids)
        rows.index = pd.Index(codes.astype(np.int64))
        rows = rows.assign(**{name: grown.table[name] for name in self.derived if name not in rows})
        labels, keys = dict(grown.labels), grown.keys.copy()
        unused = grown.key_count - len(labels)

        def key_of(kind: int, name: str) -> int:
            return labels.setdefault((kind, name), unused + len(labels))

        keys[codes, ARTIST:] = -1
        if settings.artist_column in rows:
            keys[codes, ARTIST:FIRST_TAG] = _label_keys(
                rows[settings.artist_column], settings.artist_column, ARTIST, key_of
            )
        if settings.tags_column in rows:
            keys[codes, FIRST_TAG:] = _label_keys(
                rows[settings.tags_column], settings.tags_column, FIRST_TAG, key_of
            )
        kept = grown.described[~grown.described.index.isin(rows.index)]
        described = pd.concat([kept, rows]) if len(kept) else rows
        table = described.reindex(pd.RangeIndex(len(keys)))
        columns = grown.columns.revised(table, codes.astype(np.int64))
        return Catalogue(
            grown.items, keys, unused + len(labels), labels, described, table, columns, self.derived
        )

    def with_column(self, name: str, item_ids: Any, cells: NDArray[Any]) -> "Catalogue":
        """A catalogue with one more column, which is neither artist nor tags. Unknown ids are passed over."""
        codes = self.items.codes(item_ids, f"{name}: item_id").astype(np.int64)
        column = pd.Series(cells, codes)[(codes >= 0) & ~pd.Index(codes).duplicated()]
        index = self.described.index.append(column.index).unique().astype(np.int64)
        described = self.described.reindex(index).assign(**{name: column})
        table = described.reindex(pd.RangeIndex(len(self.items)))
        return replace(
            self, described=described, table=table, columns=ColumnCache(table), derived=(*self.derived, name)
        )

    def completed_keys(
        self, items: Codes, unseen: NDArray[np.bool_], columns: Mapping[str, Any], settings: CuriositySettings
    ) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """The unseen candidates to whom `columns` gives an artist or tags that the catalogue lacks, and their keys.

        A name that the catalogue has never met gets a key that is in no one's history.
        """

        def key_of(kind: int, name: str) -> int:
            return self.labels.get((kind, name), self.key_count)

        keys = np.where(items[:, None] < 0, np.int32(-1), self.keys[items])
        completed = np.zeros(len(items), np.bool_)
        for kind, name in ((ARTIST, settings.artist_column), (FIRST_TAG, settings.tags_column)):
            if name in columns and len(rows := (unseen & (keys[:, kind] < 0)).nonzero()[0]):
                given = _label_keys(columns[name].take(rows, axis=0), name, kind, key_of)
                keys[rows, kind : kind + given.shape[1]] = given
                completed[rows] |= given[:, 0] >= 0
        return completed.nonzero()[0], keys[completed]


def _rows_by_id(items: pd.DataFrame, settings: CuriositySettings) -> tuple[pd.DataFrame, Vocabulary]:
    """The table's other columns with one row for each id, in the order of the ids."""
    require_columns(items, ["item_id"], "items")
    named = {settings.artist_column, settings.tags_column} - {"artist", "tags"}
    require_columns(items, [*items.columns, *sorted(named)], "items")
    items = as_items(items, settings.tags_column)
    codes, ids = encode(items["item_id"], "items: item_id")
    rows = items.drop(columns="item_id").reset_index(drop=True)
    for column in sorted(_RESERVED.intersection(rows.columns)):
        message = f"items: the column {column} is renamed item_{column}, because the results have their own."
        warnings.warn(message, CurioptWarning, stacklevel=2)
        rows = rows.rename(columns={column: f"item_{column}"})
    return rows.iloc[np.unique(codes, return_index=True)[1]], ids


def _label_keys(column: Any, name: str, kind: int, key_of: Callable[[int, str], int]) -> NDArray[np.int32]:
    """The keys of the names in each cell of a Series or array, padded with -1. Each distinct cell is read once."""
    try:
        positions, distinct = distinct_cells(column)
    except InputError as error:
        raise InputError(f"the column {name} cannot be used: {error}.") from None
    as_key = id_text if holds_ids(name) else label
    width = 1 if kind == ARTIST else MAX_TAGS
    # The spare last row serves the missing cells, whose position is -1.
    keys = np.full((len(distinct) + 1, width), -1, dtype=np.int32)
    for row, cell in enumerate(distinct):
        names = list(dict.fromkeys(map(as_key, listed(cell, "|"))))
        # Several artists are one act, in whichever order they are named.
        for place, own in enumerate(["|".join(sorted(names))] if names and kind == ARTIST else names[:width]):
            keys[row, place] = key_of(kind, own)
    return keys[positions]
