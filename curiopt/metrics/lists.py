"""Metrics of lists that need no test log: how new they are to each user, and how they spread over the items."""

import numpy as np
import pandas as pd

from curiopt.data.arguments import count
from curiopt.data.ids import encode
from curiopt.data.log import Events, as_log
from curiopt.data.tables import Table, as_frame, finite_column, require_columns
from curiopt.errors import InputError
from curiopt.metrics import per_user
from curiopt.metrics.listed import Listed, by_user
from curiopt.metrics.pairs import Pairs


def novelty_fitness(lists: Table, profiles: Table) -> "pd.Series[float]":
    """NF: ``sqrt(mean((novelty - appetite) ** 2))`` over each list. Lower is better.

    Parameters
    ----------
    lists : table
        Has user_id and novelty. Every row counts.
    profiles : table
        Has user_id and appetite, as `CuriosityModel.profiles` does.

    Returns
    -------
    pandas.Series
        A value for each user of `lists`.

    References
    ----------
    Zhao and Lee (2016), Eq. 9.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": [1, 1], "item_id": ["a", "b"], "novelty": [0.25, 0.75]})
    >>> novelty_fitness(lists, pd.DataFrame({"user_id": [1], "appetite": [0.5]})).to_dict()
    {1: 0.25}
    """
    lists, profiles = as_frame(lists, "lists"), as_frame(profiles, "profiles")
    require_columns(lists, ["user_id", "novelty"], "lists")
    require_columns(profiles, ["user_id", "appetite"], "profiles")
    user, users = encode(lists["user_id"], "lists: user_id")
    owner = users.codes(profiles["user_id"], "profiles: user_id")
    appetite = np.full(len(users), np.nan)
    appetite[owner[owner >= 0]] = finite_column(profiles, "appetite", "profiles")[owner >= 0]
    if np.isnan(appetite).any():
        stranger = users.ids[np.isnan(appetite).argmax()]
        raise InputError(f"profiles has no appetite for user {stranger}. Add a row, or drop that list.")
    deviation = finite_column(lists, "novelty", "lists") - appetite[user]
    return by_user(per_user.fitness(user, deviation, len(users)), users, "novelty_fitness")


def inter_user_similarity(lists: Table, *, k: int) -> float:
    """IUS: the items that two lists share, over k, averaged over all pairs of users.

    It is NaN with fewer than two lists, and takes one pass over them. `lists` and `k` are as in `precision`.

    References
    ----------
    Zhao and Lee (2016), Eq. 10.

    Examples
    --------
    >>> inter_user_similarity(pd.DataFrame({"user_id": [1, 1, 2, 2], "item_id": list("abac")}), k=2)
    0.5
    """
    top = Listed(lists, count(k, "k", least=1))
    return per_user.overlap(top.item, len(np.unique(top.user)), k)


def catalogue_coverage(lists: Table, training: Events) -> float:
    """The share of the items of `training` that are in at least one list.

    `lists` needs only item_id. It and `training` are otherwise as in `new_share`.

    Examples
    --------
    >>> catalogue_coverage(pd.DataFrame({"item_id": ["a"]}), pd.DataFrame({"user_id": 1, "item_id": ["a", "b"]}))
    0.5
    """
    lists = as_frame(lists, "lists")
    require_columns(lists, ["item_id"], "lists")
    catalogue = as_log(training).items
    listed = catalogue.codes(lists["item_id"], "lists: item_id")
    return len(np.unique(listed[listed >= 0])) / len(catalogue)


def new_share(lists: Table, training: Events) -> "pd.Series[float]":
    """The share of each list that its user does not have in `training`.

    Parameters
    ----------
    lists : table
        Has user_id and item_id. Every row counts.
    training : table
        The earlier events, with user_id and item_id.

    Returns
    -------
    pandas.Series
        A value for each user of `lists`.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": 1, "item_id": ["a", "b"]})
    >>> new_share(lists, lists.head(1)).to_dict()
    {1: 0.5}
    """
    lists = as_frame(lists, "lists")
    require_columns(lists, ["user_id", "item_id"], "lists")
    user, users = encode(lists["user_id"], "lists: user_id")
    return by_user(per_user.mean(user, ~Pairs(training).holds(lists), len(users)), users, "new_share")
