"""How well lists foresee a test log.

Each metric returns a value for every user of `test`, so a short or missing list counts against the mean.
Recall, average precision, reciprocal rank and nDCG are those of trec_eval. Without grades, each test item counts.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from curiopt.data.arguments import count
from curiopt.data.log import Events, Log
from curiopt.data.tables import Table, as_frame
from curiopt.metrics.listed import Listed, by_user
from curiopt.metrics.pairs import Pairs, grades_in
from curiopt.metrics.per_user import Floats, Hits


def precision(lists: Table, test: Events, *, k: int, grade: str | None = None) -> "pd.Series[float]":
    """P@K: the number of a user's first k items that they have in `test`, over k.

    Parameters
    ----------
    lists : table
        Has user_id and item_id. It is ordered by `rank`, or else by falling `score`, with ties in the order of
        the items' ids. A masked score, -inf or -3.4e38, is left out. With neither column, rows are in order.
    test : table
        The later events, with user_id and item_id.
    k : int
        The length of a list.
    grade : str, optional
        A column of `test`. An item whose grade is 0 or less is no hit. Of several rows, the highest grade counts.

    Returns
    -------
    pandas.Series
        A value for each user of `test`.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": [1, 1], "item_id": ["a", "b"]})
    >>> test = pd.DataFrame({"user_id": [1, 2], "item_id": ["a", "a"]})
    >>> precision(lists, test, k=2).to_dict()
    {1: 0.5, 2: 0.0}
    """
    return _measured(Hits.precision, lists, test, k, grade)


def recall(lists: Table, test: Events, *, k: int, grade: str | None = None) -> "pd.Series[float]":
    """Recall@K: the share of a user's distinct test items that are among their first k.

    With one test item for each user, its mean is the hit rate. Arguments and result are as in `precision`.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": 1, "item_id": ["a", "b"], "score": [0.1, 0.9]})
    >>> recall(lists, pd.DataFrame({"user_id": 1, "item_id": ["b", "c"]}), k=1).to_dict()
    {1: 0.5}
    """
    return _measured(Hits.recall, lists, test, k, grade)


def average_precision(lists: Table, test: Events, *, k: int, grade: str | None = None) -> "pd.Series[float]":
    """AP@K: the sum of the precision at each hit's rank, over the number of test items. Its mean is MAP.

    This is trec_eval's `map_cut`. Some libraries divide by at most k, and so give larger values. Arguments and
    result are as in `precision`.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": 1, "item_id": ["a", "b"], "rank": [1, 2]})
    >>> average_precision(lists, pd.DataFrame({"user_id": 1, "item_id": ["b", "c"]}), k=2).to_dict()
    {1: 0.25}
    """
    return _measured(Hits.average_precision, lists, test, k, grade)


def reciprocal_rank(lists: Table, test: Events, *, k: int, grade: str | None = None) -> "pd.Series[float]":
    """RR@K: one over the rank of the first hit, or 0 without one. Its mean is MRR.

    Arguments and result are as in `precision`.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": 1, "item_id": ["a", "b"], "rank": [1, 2]})
    >>> reciprocal_rank(lists, pd.DataFrame({"user_id": 1, "item_id": ["b", "c"]}), k=2).to_dict()
    {1: 0.5}
    """
    return _measured(Hits.reciprocal_rank, lists, test, k, grade)


def ndcg(lists: Table, test: Events, *, k: int, grade: str | None = None) -> "pd.Series[float]":
    """nDCG@K: the sum of ``grade / log2(1 + rank)`` over hits, over that of the best possible list.

    Without `grade`, each hit's is 1. Arguments and result are as in `precision`.

    References
    ----------
    Järvelin and Kekäläinen, "Cumulated Gain-Based Evaluation of IR Techniques", ACM TOIS 2002.

    Examples
    --------
    >>> lists = pd.DataFrame({"user_id": 1, "item_id": ["a", "b", "c"], "score": [1, 3, 2]})
    >>> ndcg(lists, pd.DataFrame({"user_id": [1], "item_id": ["a"]}), k=3).to_dict()
    {1: 0.5}
    """
    return _measured(Hits.ndcg, lists, test, k, grade)


def serendipity(
    lists: Table, test: Events, training: Events, *, k: int, expected: int = 100, grade: str | None = None
) -> "pd.Series[float]":
    """Srdp@N: hits outside the `expected` most popular items, over k.

    Popularity is the number of users who have an item in `training`, the earlier events. The other arguments and
    the result are as in `precision`.

    References
    ----------
    Lu et al. (2012), Eq. 9 to 11.

    Examples
    --------
    >>> both = pd.DataFrame({"user_id": 1, "item_id": ["a", "b"]})
    >>> serendipity(both, both, pd.DataFrame({"user_id": [2], "item_id": ["a"]}), k=2).to_dict()
    {1: 0.5}
    """
    past, top = Pairs(training), Listed(lists, count(k, "k", least=1)).table
    popular = past.by_popularity[: count(expected, "expected")]
    unexpected = top[~np.isin(past.items.codes(top["item_id"]), popular)]
    return precision(unexpected, test, k=k, grade=grade).rename("serendipity")


def _measured(
    metric: Callable[[Hits], Floats], lists: Table, test: Events, k: int, grade: str | None
) -> "pd.Series[float]":
    events = test if isinstance(test, Log) else as_frame(test, "events")
    truth, top = Pairs(events, grades_in(events, grade, "test")), Listed(lists, count(k, "k", least=1))
    grades, user = truth.grades_of(top.table), truth.users.codes(top.table["user_id"])
    hit = grades > 0
    hits = Hits(user[hit], top.position[hit], grades[hit], truth.ideal_lists(truth.users), k)
    return by_user(metric(hits), truth.users, metric.__name__)
