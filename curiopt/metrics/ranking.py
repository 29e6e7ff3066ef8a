"""Metrics of a model's whole ranking: recall against sampled items, AUC and SAUC (Lu et al.).

The catalogue is the items of `training`. A test pair whose user or item the model never saw is a miss.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from curiopt.data.arguments import count, share
from curiopt.data.log import Events, as_log
from curiopt.data.progress import stage
from curiopt.errors import InputError
from curiopt.metrics.listed import by_user
from curiopt.metrics.pairs import Pairs

_PAIRS_PER_CALL = 500_000


class Scorer(Protocol):
    """Anything that scores a table of user_id and item_id, as every model in `curiopt.models` does."""

    def score(self, pairs: pd.DataFrame) -> ArrayLike: ...


@dataclass(frozen=True)
class _Contest:
    """One user's test items and the items that they are ranked against, in the training log's codes."""

    test_user: int
    user: int
    positives: NDArray[np.intp]
    negatives: NDArray[np.intp]


def short_head(training: Events, *, head: float = 1 / 3) -> pd.Index:
    """The fewest most popular items that hold the share `head` of all (user, item) pairs.

    `training` has user_id and item_id. The result holds item ids, the most popular first.

    References
    ----------
    Cremonesi, Koren and Turrin, "Performance of Recommender Algorithms on Top-N Recommendation Tasks", RecSys 2010.

    Examples
    --------
    >>> log = pd.DataFrame({"user_id": [1, 2, 3, 1, 2, 3], "item_id": list("aaabcd")})
    >>> short_head(log).tolist()
    ['a']
    """
    past = Pairs(training)
    items: pd.Index = pd.Index(past.items.ids[_head_codes(past, head)].tolist(), name="item_id")
    return items


def sampled_recall(
    model: Scorer,
    training: Events,
    test: Events,
    *,
    n: Iterable[int] = range(1, 21),
    samples: int = 1000,
    head: float = 1 / 3,
    seed: int = 0,
) -> pd.DataFrame:
    """recall@N: the share of test pairs that rank in the first N among `samples` items the user never had.

    An item tied with others earns what a random order would give it.

    Parameters
    ----------
    model : recommender
        Fitted on `training`, with a `score` method.
    training, test : table
        The two parts of a split.
    n : iterable of int, default 1 to 20
        The values of N.
    samples : int, default 1000
        How many items each test item is ranked among.
    head : float, default 1/3
        As in `short_head`.
    seed : int, default 0
        Of the samples.

    Returns
    -------
    pandas.DataFrame
        A row for each N: n, recall, head (test items in the `short_head`) and tail (the others).

    References
    ----------
    Cremonesi, Koren and Turrin, "Performance of Recommender Algorithms on Top-N Recommendation Tasks", RecSys 2010.
    """
    past, truth, random = Pairs(training), Pairs(test), np.random.default_rng(seed)
    cutoffs = np.array([count(cutoff, "n", least=1) for cutoff in n])
    in_head = np.zeros(len(past.items), dtype=bool)
    in_head[_head_codes(past, head)] = True
    hits = np.zeros((2, len(cutoffs)))
    contests = _contests(past, past, truth, count(samples, "samples", least=1), random, per_positive=True)
    for contest, positive, negative in _scored(model, past, truth, contests):
        above, tied = _draw_rivals(positive, np.sort(negative), samples, random)
        chance = ((cutoffs - above[:, None]) / (tied[:, None] + 1)).clip(0, 1)
        np.add.at(hits, in_head[contest.positives].astype(np.intp), chance)
    item = past.items.codes(truth.items.ids)[truth.item]
    pairs, head_pairs = len(item), int(in_head[item[item >= 0]].sum())
    with np.errstate(invalid="ignore"):
        parts = {"head": hits[1] / head_pairs, "tail": hits[0] / (pairs - head_pairs)}
    return pd.DataFrame({"n": cutoffs, "recall": hits.sum(axis=0) / pairs, **parts})


def auc(
    model: Scorer,
    training: Events,
    test: Events,
    *,
    liked: float | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> "pd.Series[float]":
    """AUC (Eq. 1): for each test user, the share of (test item, negative) pairs in strictly the right order.

    Negatives are the items that the user has in neither log, and with `liked` also those that they rated
    below it in `training`.

    Parameters
    ----------
    model, training, test, seed
        As in `sampled_recall`.
    liked : float, optional
        The least rating of a liked item.
    samples : int, optional
        Draw this many negatives for each user, in place of all.

    Returns
    -------
    pandas.Series
        A value for each user of `test`.

    References
    ----------
    Lu et al. (2012), Eq. 1.
    """
    return sauc(model, training, test, alpha=0, liked=liked, samples=samples, seed=seed).rename("auc")


def sauc(
    model: Scorer,
    training: Events,
    test: Events,
    *,
    alpha: float = 0.5,
    liked: float | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> "pd.Series[float]":
    """SAUC (Eq. 5): `auc` with each pair weighted by ``Pop(j) ** alpha``, where j is the negative.

    Pop(j) is proportional to the number of users who have j in `training`, scaled so that the weights average 1
    over the catalogue. A user with no negatives gets NaN. At ``alpha=0`` this is `auc`, whose other arguments and
    result it has.

    References
    ----------
    Lu et al. (2012), Eq. 5.
    """
    log = as_log(training)
    past, truth = Pairs(log), Pairs(test)
    if liked is not None and log.rating is None:
        raise InputError("liked is a rating, but training has no rating column.")
    weight = past.popularity.astype(np.float64) ** alpha
    weight /= weight.mean()
    barred = past if liked is None or log.rating is None else Pairs(log.take(log.rating >= liked))
    drawn = None if samples is None else count(samples, "samples", least=1)
    values = np.zeros(len(truth.users))
    contests = _contests(past, barred, truth, drawn, np.random.default_rng(seed), per_positive=False)
    for contest, positive, negative in _scored(model, past, truth, contests):
        order = np.argsort(negative)
        beaten = np.concatenate([[0], np.cumsum(weight[contest.negatives[order]])])
        pairs = len(truth.items_of(contest.test_user)) * len(negative)
        won = beaten[np.searchsorted(negative[order], positive)].sum()
        values[contest.test_user] = won / pairs if pairs else np.nan
    return by_user(values, truth.users, "sauc")


def _head_codes(past: Pairs, head: float) -> NDArray[np.intp]:
    held = np.cumsum(past.popularity[past.by_popularity])
    return past.by_popularity[: int(np.searchsorted(held, share(head, "head") * held[-1])) + 1]


def _contests(
    past: Pairs,
    barred: Pairs,
    truth: Pairs,
    samples: int | None,
    random: np.random.Generator,
    *,
    per_positive: bool,
) -> Iterator[_Contest]:
    """A contest for each test user whom the model knows. Pairs of `barred` and `truth` are no negatives."""
    test_item, barred_item = past.items.codes(truth.items.ids), past.items.codes(barred.items.ids)
    barred_user = barred.users.codes(truth.users.ids)
    for test_user, user in enumerate(past.users.codes(truth.users.ids).tolist()):
        if user < 0:
            continue
        positives = test_item[truth.items_of(test_user)].astype(np.intp)
        positives = positives[positives >= 0]
        free = np.ones(len(past.items), dtype=bool)
        free[positives] = free[barred_item[barred.items_of(barred_user[test_user])]] = False
        negatives = np.flatnonzero(free)
        wanted = len(negatives) if samples is None else samples * (len(positives) if per_positive else 1)
        if wanted < len(negatives):
            negatives = random.choice(negatives, wanted, replace=False, shuffle=False)
        yield _Contest(test_user, user, positives, negatives)


def _scored(
    model: Scorer, past: Pairs, truth: Pairs, contests: Iterable[_Contest]
) -> Iterator[tuple[_Contest, NDArray[np.float64], NDArray[np.float64]]]:
    """Each contest with the scores of its positives and negatives, asked of the model in blocks."""
    with stage("Ranking test items", len(truth.users)) as advance:
        for block in _blocks(contests):
            items = [part for contest in block for part in (contest.positives, contest.negatives)]
            sizes = [len(part) for part in items]
            users = np.repeat(np.repeat([contest.user for contest in block], 2), sizes)
            pairs = {"user_id": past.users.ids[users], "item_id": past.items.ids[np.concatenate(items)]}
            scores = np.asarray(model.score(pd.DataFrame(pairs)), dtype=np.float64)
            if scores.shape != users.shape or np.isnan(scores).any():
                raise InputError("model.score must return one number for each pair, and no NaN.")
            parts = np.split(scores, np.cumsum(sizes)[:-1])
            yield from zip(block, parts[::2], parts[1::2], strict=True)
            advance(len(block))


def _blocks(contests: Iterable[_Contest]) -> Iterator[list[_Contest]]:
    block, pairs = [], 0
    for contest in contests:
        block.append(contest)
        pairs += len(contest.positives) + len(contest.negatives)
        if pairs >= _PAIRS_PER_CALL:
            yield block
            block, pairs = [], 0
    if pairs:
        yield block


def _draw_rivals(
    positive: NDArray[np.float64], negatives: NDArray[np.float64], samples: int, random: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """How many of `samples` draws from the sorted `negatives` score above each positive, and how many tie.

    Only those counts matter, and they are hypergeometric. They are themselves a uniform sample of the user's
    negatives, so each positive meets a uniform sample of them.
    """
    below = np.searchsorted(negatives, positive)
    not_above = np.searchsorted(negatives, positive, side="right")
    drawn = min(samples, len(negatives))
    above = random.hypergeometric(len(negatives) - not_above, not_above, drawn)
    return above, random.hypergeometric(not_above - below, below, drawn - above)
