import numpy as np
import pandas as pd
import pytest
from scipy import stats

from curiopt import InputError, metrics


class Matrix:
    def __init__(self, scores):
        self.scores = scores

    def score(self, pairs):
        return self.scores[pairs["user_id"].to_numpy(), pairs["item_id"].to_numpy()]


def frame(mask):
    user, item = np.nonzero(mask)
    return pd.DataFrame({"user_id": user, "item_id": item})


@pytest.fixture
def world():
    random = np.random.default_rng(1)
    draw = random.random((150, 40))
    past = draw < np.linspace(0.6, 0.1, 40)
    return random.integers(0, 12, draw.shape).astype(float), past, draw > 0.85


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
@pytest.mark.parametrize("liked", [None, 4])
def test_sauc_equals_the_sum_over_triples(world, alpha, liked):
    scores, past, future = world
    ratings = np.random.default_rng(2).integers(1, 6, past.shape)
    positive = past if liked is None else past & (ratings >= liked)
    weight = past.sum(axis=0) ** alpha / np.mean(past.sum(axis=0) ** alpha)
    expected = [
        np.mean(
            [
                (scores[u, i] > scores[u, j]) * weight[j]
                for i in np.flatnonzero(future[u])
                for j in np.flatnonzero(~future[u] & ~positive[u])
            ]
        )
        for u in np.flatnonzero(future.any(axis=1))
    ]
    logs = frame(past).assign(rating=ratings[past]), frame(future)
    assert metrics.sauc(Matrix(scores), *logs, alpha=alpha, liked=liked).tolist() == pytest.approx(expected)
    if alpha == 0:
        assert metrics.auc(Matrix(scores), *logs, liked=liked).tolist() == pytest.approx(expected)


def test_sampled_auc_is_near_the_full_one(world):
    scores, past, future = world
    arguments = Matrix(scores), frame(past), frame(future)
    assert metrics.auc(*arguments, samples=10).mean() == pytest.approx(
        metrics.auc(*arguments).mean(), abs=0.02
    )


def test_recall_agrees_with_drawing_and_sorting(world):
    scores, past, future = world
    scores = scores + 3 * future * (np.arange(40) < 8)
    random, head = np.random.default_rng(3), set(metrics.short_head(frame(past)))
    ranks = {True: [], False: []}
    for u, i in np.argwhere(future).tolist() * 5:
        rivals = random.choice(np.flatnonzero(~past[u] & ~future[u]), 8, replace=False)
        shaken = scores[u, [i, *rivals]] + random.random(9) / 2
        ranks[i in head].append((shaken >= shaken[0]).sum())
    found = metrics.sampled_recall(Matrix(scores), frame(past), frame(future), n=[1, 4], samples=8)
    for column, drawn in (
        ("head", ranks[True]),
        ("tail", ranks[False]),
        ("recall", ranks[True] + ranks[False]),
    ):
        assert found[column].tolist() == pytest.approx(
            [np.mean(np.array(drawn) <= n) for n in (1, 4)], abs=0.04
        )


def test_ties_earn_what_chance_would(world):
    _, past, future = world
    arguments = Matrix(np.zeros(past.shape)), frame(past), frame(future)
    assert metrics.sampled_recall(*arguments, n=[1, 5], samples=9)["recall"].tolist() == pytest.approx(
        [0.1, 0.5]
    )
    assert metrics.auc(*arguments).max() == 0


def test_unknown_users_and_items_are_misses():
    training = pd.DataFrame({"user_id": [0, 1, 1], "item_id": [0, 1, 2]})
    test = pd.DataFrame({"user_id": [0, 0, 7], "item_id": [1, 9, 1]})
    model = Matrix(np.array([[0.0, 2, 1], [0, 0, 0]]))
    assert metrics.sampled_recall(model, training, test, n=[1])["recall"].tolist() == [1 / 3]
    assert metrics.auc(model, training, test).to_dict() == {0: 0.5, 7: 0}


def test_nan_scores_are_refused(world):
    _, past, future = world
    with pytest.raises(InputError, match="no NaN"):
        metrics.auc(Matrix(np.full(past.shape, np.nan)), frame(past), frame(future))


def test_the_interval_agrees_with_scipy():
    random = np.random.default_rng(4)
    baseline = random.normal(size=300)
    values = baseline + random.exponential(0.1, 300)
    reference = stats.bootstrap(
        (values, baseline),
        lambda a, b, axis: (a - b).mean(axis),
        paired=True,
        method="percentile",
        rng=random,
    ).confidence_interval
    assert metrics.paired_bootstrap(values, baseline) == pytest.approx(
        ((values - baseline).mean(), *reference), abs=0.001
    )


def test_series_are_paired_by_user():
    values = pd.Series([1.0, 5.0, np.nan], index=["a", "b", "c"])
    assert metrics.paired_bootstrap(values, (values - 1)[::-1]) == (1, 1, 1)
    with pytest.raises(InputError, match="User c is in only one"):
        metrics.paired_bootstrap(values, values[:2])


def test_one_user_gives_no_interval():
    assert np.isnan(metrics.paired_bootstrap([1.0], [0.0]).low)
