"""Metrics of top-K lists.

`lists` has user_id and item_id, and is ordered by its `rank` column, or else by its rows. `test` and
`training` are logs. A metric that is judged against `test` returns a value for every user of `test`, so a
short or missing list counts against the mean.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from curiopt.data.ids import Vocabulary, encode
from curiopt.data.log import Events, as_log
from curiopt.data.tables import finite_column, require_columns
from curiopt.errors import InputError
from curiopt.metrics import per_user
from curiopt.metrics.arguments import count
from curiopt.metrics.pairs import Pairs


def precision(lists: pd.DataFrame, test: Events, *, k: int) -> "pd.Series[float]":
    """P@K: the number of a user's first k items that they have in `test`, over k.

    >>> lists = pd.DataFrame({"user_id": [1, 1], "item_id": ["a", "b"]})
    >>> test = pd.DataFrame({"user_id": [1, 2], "item_id": ["a", "a"]})
    >>> precision(lists, test, k=2).to_dict()
    {1: 0.5, 2: 0.0}
    """
    truth = Pairs(test)
    top = _judged(lists, truth, k)
    hits = per_user.total(top["user"].to_numpy(), truth.holds(top), len(truth.users))
    return _by_user(hits / k, truth.users, "precision")


def ndcg(lists: pd.DataFrame, test: Events, *, k: int) -> "pd.Series[float]":
    """nDCG@K: the sum of ``1 / log2(1 + rank)`` over hits, over that of the best possible list."""
    truth = Pairs(test)
    top = _judged(lists, truth, k)
    user, position = top["user"].to_numpy(), top["position"].to_numpy()
    gains = per_user.gain(user, truth.holds(top), position, np.diff(truth.offsets), k)
    return _by_user(gains, truth.users, "ndcg")


def serendipity(
    lists: pd.DataFrame, test: Events, training: Events, *, k: int, expected: int = 100
) -> "pd.Series[float]":
    """Srdp@N (Lu et al., Eq. 9 to 11): hits outside the `expected` most popular items, over k.

    Popularity is the number of users who have the item in `training`.
    """
    truth, past = Pairs(test), Pairs(training)
    top = _judged(lists, truth, k)
    popular = past.by_popularity[: count(expected, "expected", least=0)]
    unexpected = ~np.isin(past.items.codes(top["item_id"]), popular)
    hits = per_user.total(top["user"].to_numpy(), truth.holds(top) & unexpected, len(truth.users))
    return _by_user(hits / k, truth.users, "serendipity")


def novelty_fitness(lists: pd.DataFrame, profiles: pd.DataFrame) -> "pd.Series[float]":
    """NF (Zhao and Lee, Eq. 9): ``sqrt(mean((novelty - appetite) ** 2))`` over each list. Lower is better.

    `lists` needs a novelty column, and `profiles` user_id and appetite, as in `CuriosityModel.profiles`.

    >>> lists = pd.DataFrame({"user_id": [1, 1], "item_id": ["a", "b"], "novelty": [0.25, 0.75]})
    >>> novelty_fitness(lists, pd.DataFrame({"user_id": [1], "appetite": [0.5]})).to_dict()
    {1: 0.25}
    """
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
    return _by_user(per_user.fitness(user, deviation, len(users)), users, "novelty_fitness")


def inter_user_similarity(lists: pd.DataFrame, *, k: int) -> float:
    """IUS (Zhao and Lee, Eq. 10): the items that two lists share, over k, averaged over all pairs of users.

    It takes one pass over the lists. With fewer than two lists it is NaN.

    >>> inter_user_similarity(pd.DataFrame({"user_id": [1, 1, 2, 2], "item_id": list("abac")}), k=2)
    0.5
    """
    top = _first(lists, k)
    return per_user.overlap(top["item"].to_numpy(), top["user"].nunique(), k)


def catalogue_coverage(lists: pd.DataFrame, training: Events) -> float:
    """The share of the items of `training` that are in at least one list."""
    require_columns(lists, ["item_id"], "lists")
    catalogue = as_log(training).items
    listed = catalogue.codes(lists["item_id"], "lists: item_id")
    return len(np.unique(listed[listed >= 0])) / len(catalogue)


def new_share(lists: pd.DataFrame, training: Events) -> "pd.Series[float]":
    """The share of each list that its user does not have in `training`."""
    require_columns(lists, ["user_id", "item_id"], "lists")
    user, users = encode(lists["user_id"], "lists: user_id")
    return _by_user(per_user.mean(user, ~Pairs(training).holds(lists), len(users)), users, "new_share")


def _first(lists: pd.DataFrame, k: int) -> pd.DataFrame:
    """Each user's first k rows, with codes for user and item, and the position from 0."""
    require_columns(lists, ["user_id", "item_id"], "lists")
    top = lists[["user_id", "item_id"]].assign(
        user=encode(lists["user_id"], "lists: user_id")[0], item=encode(lists["item_id"], "lists: item_id")[0]
    )
    twice = top.duplicated(["user", "item"])
    if twice.any():
        user, item = (top[column].iloc[int(twice.argmax())] for column in ("user_id", "item_id"))
        raise InputError(f"lists: user {user} has item {item} twice. Keep one row for each pair.")
    if "rank" in lists:
        top = top.iloc[np.argsort(finite_column(lists, "rank", "lists"), kind="stable")]
    top = top.assign(position=top.groupby("user").cumcount().to_numpy())
    return top[top["position"] < count(k, "k")]


def _judged(lists: pd.DataFrame, truth: Pairs, k: int) -> pd.DataFrame:
    """`_first`, for the users of `truth` and in its codes for them."""
    top = _first(lists, k)
    top = top.assign(user=truth.users.codes(top["user_id"]))
    return top[top["user"] >= 0]


def _by_user(values: NDArray[np.float64], users: Vocabulary, name: str) -> "pd.Series[float]":
    return pd.Series(values, index=pd.Index(users.ids, name="user_id"), name=name)
