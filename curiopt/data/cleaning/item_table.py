"""One row for each item, from an item file, a caller's table or the columns of a log."""

import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from curiopt.data.cleaning.values import (
    all_plain,
    as_text,
    cleaned,
    distinct,
    in_use,
    is_text,
    plain,
    rewrite,
)
from curiopt.data.ids import Codes, encode, id_text
from curiopt.data.labels import printed_list
from curiopt.data.tables import require_columns
from curiopt.errors import CurioptWarning, InputError

_NO_GENRES = "(no genres listed)"  # MovieLens's way to leave the cell empty


def as_tags(column: pd.Series, separator: str | None, where: str, flag: str | None) -> pd.Series:
    """Tags separated by a bar, with no spaces around it. `flag` is that of `separator`, if this file has one."""
    if not is_text(column):
        return column
    column = _each(column, _unlisted)
    texts = distinct(in_use(column))
    if separator is None and not texts.str.contains("|", regex=False).any():
        for mark in ",;":
            if 2 * texts.str.contains(mark, regex=False).sum() > len(texts):
                remedy = f"give {flag} '{mark}'" if flag else "put bars between them"
                message = f"{where}: each {column.name} cell is read as one tag. To split them, {remedy}."
                warnings.warn(message, CurioptWarning, stacklevel=2)
    return _each(column, lambda text: _barred(text, separator or "|"))


def _barred(text: str, separator: str = "|") -> str:
    return "|".join(tag for tag in map(str.strip, text.split(separator)) if tag and tag != _NO_GENRES)


def _each(column: pd.Series, change: Callable[[str], str]) -> pd.Series:
    return rewrite(column, lambda texts: texts.map(change).astype(texts.dtype))


def _unlisted(text: str) -> str:
    """A printed list with bars between its entries. Other text stays, as does a name such as [unknown]."""
    entries = printed_list(text)
    return text if entries is None or entries == [text[1:-1]] else "|".join(entries)


def as_items(table: pd.DataFrame, tags: str = "tags") -> pd.DataFrame:
    """A caller's item table, with its text and its repeated items read as those of a file are."""
    require_columns(table, ["item_id", *table.columns], "items")
    table = table.copy(deep=False)
    for name in table.columns.drop("item_id"):
        column = table[name]
        if pd.api.types.infer_dtype(column.cat.categories if is_text(column) else column) == "string":
            given = as_text(column)
            read = rewrite(given, cleaned)
            if name == tags:
                read = _each(read, lambda text: _barred(_unlisted(text)))
            if read is not given:
                table[name] = plain(read)
    return one_row_each(table, "items", [tags])


def one_row_each(rows: pd.DataFrame, where: str, tags: Collection[str] = ("tags",)) -> pd.DataFrame:
    """Merge the rows of each item. `tags` are joined, the commonest first. Other columns must agree or be empty."""
    codes, ids = encode(rows["item_id"], f"{where}: item_id")
    if len(ids) == len(rows):
        return rows.reset_index(drop=True)
    firsts = np.sort(np.unique(codes, return_index=True)[1])
    items = {"item_id": rows["item_id"].iloc[firsts].reset_index(drop=True)}
    for name in rows.columns.drop("item_id"):
        cells = _ranked(codes, rows[name])
        if name in tags and cells.index.has_duplicates:
            cells = cells.astype(object).groupby(level=0).agg(_joined)
        elif cells.index.has_duplicates:
            code = cells.index[cells.index.duplicated()][0]
            one, other = (str(cell)[:40] for cell in cells.loc[code].iloc[:2])
            raise InputError(
                f"{where}: item_id {ids.ids[code]} has rows that differ in {name}: {one} and {other}. "
                "Keep one row per item, or leave the column out."
            )
        items[name] = cells.reindex(codes[firsts]).reset_index(drop=True)
    return pd.DataFrame(items)


def items_in_log(events: pd.DataFrame, where: str = "events", hint: str = "") -> pd.DataFrame | None:
    """The item table that a log's own artist and tags columns give, if it has either.

    An item with several artists keeps its commonest, and `hint` ends the warning about that.
    """
    rows = events[["item_id", *(name for name in ("artist", "tags") if name in events)]]
    if "artist" in rows:
        codes = encode(rows["item_id"], f"{where}: item_id")[0]
        artists = _ranked(codes, rows["artist"])
        if (rarer := artists.index.duplicated()).any():
            torn = artists.index[rarer].nunique()
            message = f"{where}: {torn:,} items have more than one artist; each keeps its commonest."
            warnings.warn(message + hint, CurioptWarning, stacklevel=2)
            rows = rows.assign(artist=artists[~rarer].reindex(codes).array)
    return all_plain(one_row_each(rows, where)) if rows.shape[1] > 1 else None


def _ranked(codes: Codes, column: pd.Series) -> pd.Series:
    """Each item's distinct cells, indexed by its code: the commonest first, and then by their text."""
    listed = column.dtype == object or isinstance(column.dtype, pd.ArrowDtype)
    values, cells = pd.factorize(column.map(_text, na_action="ignore") if listed else column)
    filled = np.flatnonzero(values >= 0)
    pairs, _ = pd.factorize(codes[filled].astype(np.int64) * len(cells) + values[filled])
    counts = np.bincount(pairs)
    rows = np.empty(len(counts), np.intp)
    rows[pairs] = filled
    ranks = pd.factorize(cells.astype(str), sort=True)[0]
    rows = rows[np.lexsort((ranks[values[rows]], -counts))]
    return column.iloc[rows].set_axis(codes[rows])


def _text(cell: Any) -> str:
    """A cell as a file's reader gives it, with bars between the entries of a list."""
    if isinstance(cell, set | frozenset):
        cell = sorted(map(id_text, cell))
    return "|".join(map(id_text, cell)) if isinstance(cell, list | tuple | np.ndarray) else id_text(cell)


def _joined(cells: pd.Series) -> str:
    return "|".join(dict.fromkeys(filter(None, "|".join(map(_text, cells)).split("|"))))
