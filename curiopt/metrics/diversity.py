"""How varied each list is, and how well its groups mirror the user's history."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from curiopt.data.arguments import choice
from curiopt.data.ids import Vocabulary, encode, id_text
from curiopt.data.log import Events, Log, as_log
from curiopt.data.tables import Table, as_frame, require_columns
from curiopt.errors import InputError
from curiopt.metrics import per_user
from curiopt.metrics.features import Matrix, group_shares, unit_vectors
from curiopt.metrics.listed import Listed, by_user

_DIVERGENCES = {"total_variation": per_user.total_variation, "kl": per_user.kl_divergence}


def intra_list_diversity(
    lists: Table, items: Table | None = None, *, column: str = "tags", k: int | None = None
) -> "pd.Series[float]":
    """ILD: the mean cosine distance over the pairs of each list.

    An item without a vector or tags, or with a vector of zeros, is in no pair, so it earns nothing.

    Parameters
    ----------
    lists : table
        As in `precision`.
    items : table, optional
        Has item_id and `column`. Without it, `lists` must have `column`.
    column : str, default "tags"
        Holds vectors, as lists of numbers, or groups: a name, names separated by a bar, or a list of names.
    k : int, optional
        Judge each user's first k items. By default, all.

    Returns
    -------
    pandas.Series
        A value for each user of `lists`, which is NaN if they have no pair.

    References
    ----------
    Ziegler, McNee, Konstan and Lausen, "Improving Recommendation Lists Through Topic Diversification", WWW 2005.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": 1, "item_id": ["a", "b"], "vector": [[1.0, 0.0], [0.0, 2.0]]})
    >>> intra_list_diversity(lists, column="vector").to_dict()
    {1: 1.0}
    """
    top = Listed(lists, k)
    vectors = unit_vectors(_listed_cells(top, items, column))
    return by_user(per_user.diversity(top.user, vectors, len(top.users)), top.users, "intra_list_diversity")


def group_coverage(
    lists: Table, items: Table | None = None, *, column: str = "tags", k: int | None = None
) -> "pd.Series[float]":
    """The number of distinct groups in each list.

    Arguments and result are as in `intra_list_diversity`, with a column of groups.

    Examples
    --------
    >>> group_coverage(pd.DataFrame({"user_id": 1, "item_id": ["a", "b"], "tags": ["rock|pop", "pop"]})).to_dict()
    {1: 2.0}
    """
    top = Listed(lists, k)
    shares = group_shares(_listed_cells(top, items, column))[0]
    return by_user(per_user.groups_covered(top.user, shares, len(top.users)), top.users, "group_coverage")


def miscalibration(
    lists: Table,
    training: Events | None,
    items: Table,
    *,
    column: str = "tags",
    k: int | None = None,
    divergence: str = "total_variation",
    target: Mapping[Any, float] | None = None,
) -> "pd.Series[float]":
    """How far the groups' shares q in each list are from their shares p in the user's history. Lower is better.

    An item of m groups counts 1/m in each. An item of none is left out of p, and takes up its place in q.

    Parameters
    ----------
    lists, column, k
        As in `intra_list_diversity`, with a column of groups.
    training : table or None
        The earlier events, each of which counts once in p. Give None with `target`.
    items : table
        Has item_id and `column`.
    divergence : {"total_variation", "kl"}
        ``sum(max(0, p - q))``, or ``sum(p * ln(p / (0.99 * q + 0.01 * p)))``.
    target : mapping, optional
        Each group's share, as p for all users. The shares add up to 1.

    Returns
    -------
    pandas.Series
        A value for each user of `lists`, which is NaN if their history has no group.

    References
    ----------
    Steck (2018), "Calibrated Recommendations", RecSys.

    Examples
    --------
    >>> items = pd.DataFrame({"item_id": ["a", "b", "c"], "tags": ["rock", "jazz", "rock"]})
    >>> past = pd.DataFrame({"user_id": 1, "item_id": ["a", "b"]})
    >>> miscalibration(pd.DataFrame({"user_id": [1], "item_id": ["c"]}), past, items).to_dict()
    {1: 0.5}
    """
    choice(divergence, "divergence", tuple(_DIVERGENCES))
    if (training is None) == (target is None):
        raise InputError("Give the training events or a target, and None for the other.")
    top, (known, cells) = Listed(lists, k), _item_cells(items, column)
    shares, groups = group_shares(cells)
    if training is None:
        wanted = _target_shares(target, groups, column)[np.zeros(len(top.users), dtype=np.intp)]
    else:
        log = as_log(training)
        wanted = history_shares(log, shares[known.codes(log.items.ids)], top.users)
    listed = shares[_rows_of(top, known)]
    return by_user(_DIVERGENCES[divergence](top.user, listed, wanted), top.users, "miscalibration")


def history_shares(log: Log, item_shares: Matrix, users: Vocabulary) -> Matrix:
    """Each group's share of each of these users' events. `item_shares` has a row for each item of the log."""
    user = users.codes(log.users.ids)[log.user]
    own = user >= 0
    plays = sparse.csr_array((np.ones(own.sum()), (user[own], log.item[own])), (len(users), len(log.items)))
    totals = plays @ item_shares
    events = totals.sum(axis=1)
    return sparse.diags_array(1 / np.where(events > 0, events, 1)) @ totals


def _item_cells(items: Table, column: str) -> tuple[Vocabulary, pd.Series]:
    """The items' ids, and their cells by code, with an empty last one for the unknown item, -1."""
    table = as_frame(items, "items")
    require_columns(table, ["item_id", column], "items")
    codes, known = encode(table["item_id"], "items: item_id")
    if len(known) < len(table):
        twice = known.ids[np.bincount(codes).argmax()]
        raise InputError(f"items has item {twice} more than once. Keep one row for each item.")
    cells = [*table[column].iloc[np.argsort(codes)], None]
    return known, pd.Series(cells, index=[*known.ids, None], name=column, dtype=object)


def _rows_of(top: Listed, known: Vocabulary) -> np.ndarray:
    rows = known.codes(top.items.ids)
    if len(rows) and (rows < 0).all():
        raise InputError(
            f"items has none of the lists' items, such as {top.items.ids[0]}. Use the same ids in both."
        )
    return rows[top.item]


def _listed_cells(top: Listed, items: Table | None, column: str) -> pd.Series:
    if items is None:
        require_columns(top.table, [column], "lists")
        return top.table[column].set_axis(top.table["item_id"])
    known, cells = _item_cells(items, column)
    return cells.iloc[_rows_of(top, known)]


def _target_shares(target: Any, groups: list[str], column: str) -> Matrix:
    if not isinstance(target, Mapping):
        raise InputError(
            f"target is {target!r}. Give each group's share, as in {{'rock': 0.7, 'jazz': 0.3}}."
        )
    row, number = np.zeros((1, len(groups))), {name: place for place, name in enumerate(groups)}
    for group, share in target.items():
        if id_text(group) not in number:
            raise InputError(f"target names {group!r}, which no item has in {column}. Check its spelling.")
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise InputError(f"target gives {group!r} the share {share!r}. Give a number from 0 to 1.")
        row[0, number[id_text(group)]] += float(share)
    if not math.isclose(row.sum(), 1, abs_tol=1e-6):
        raise InputError(f"The shares of target add up to {row.sum():g}. Make them add up to 1.")
    return sparse.csr_array(row)
