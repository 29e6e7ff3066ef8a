"""One row for each item, from an item file or from the columns of a log."""

import re
import warnings

import numpy as np
import pandas as pd

from curiopt.data.values import distinct, in_use, is_text, plain, rewrite
from curiopt.errors import CurioptWarning

_NO_GENRES = "(no genres listed)"  # MovieLens's way to leave the cell empty


def as_tags(column: pd.Series, separator: str | None, where: str) -> pd.Series:
    """Tags separated by a bar, with no spaces around it."""
    if not is_text(column):
        return column
    texts = distinct(in_use(column))
    if separator is None and not texts.str.contains("|", regex=False).any():
        for mark in ",;":
            if 2 * texts.str.contains(mark, regex=False).sum() > len(texts):
                message = f"{where}: each {column.name} cell is read as one tag. To split them, give "
                warnings.warn(f"{message}--tag-separator '{mark}'.", CurioptWarning, stacklevel=2)
    between = re.compile(re.escape(separator or "|"))

    def barred(text: str) -> str:
        return "|".join(tag for tag in map(str.strip, between.split(text)) if tag and tag != _NO_GENRES)

    return rewrite(column, lambda texts: texts.map(barred))


def one_row_each(rows: pd.DataFrame, where: str) -> pd.DataFrame:
    """Merge the rows of each item. Where they disagree, the commonest value stands, then the least."""
    items = rows[["item_id"]].drop_duplicates()
    if len(items) == len(rows):
        return rows.apply(plain).reset_index(drop=True)
    items = items.apply(plain)
    for name in rows.columns.drop("item_id"):
        counts = rows.groupby(["item_id", name], observed=True, sort=False).size()
        pairs = counts.index.to_frame(index=False).apply(plain)
        by_value = pairs.sort_values(name).index.to_numpy()
        ranked = pairs.iloc[by_value[np.argsort(-counts.to_numpy()[by_value], kind="stable")]]
        if torn := ranked["item_id"][ranked["item_id"].duplicated()].nunique():
            message = f"{where}: {torn:,} items have more than one {name}; each keeps its commonest."
            warnings.warn(message, CurioptWarning, stacklevel=2)
        items = items.merge(ranked.drop_duplicates("item_id"), on="item_id", how="left")
    return items


def items_in_log(events: pd.DataFrame, where: str = "events") -> pd.DataFrame | None:
    """The item table that a log's own artist and tags columns give, if it has either."""
    described = [name for name in ("artist", "tags") if name in events]
    return one_row_each(events[["item_id", *described]], where) if described else None
