"""The smaller models, each against its formula in plain Python."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from curiopt import CurioptWarning
from curiopt._loops import ranking_steps, squared_steps
from curiopt.models import Blend, ItemCF, Popularity, RankingMF, RatingSVD, Replay
from curiopt.models.factorization.ppbrs import novelty_preferences
from curiopt.models.factorization.steps import Cells, Factors, Side, Triples, padded
from tests.models.cases import build, every_pair, histories_of, log_of, numeric_gradient, two_tastes

EVENTS = two_tastes(users=14, items=30, plays=12)
HISTORIES = histories_of(EVENTS)
PAIRS = every_pair(EVENTS)
LISTENERS = Counter(item for past in HISTORIES.values() for item in past)


def assert_scores(model, formula):
    expected = [formula(user, item) for user, item in PAIRS.to_numpy()]
    np.testing.assert_allclose(model.fit(EVENTS).score(PAIRS), expected, atol=1e-5)


def random_rows(rows, seed):
    matrix = padded(rows, 3)
    matrix[:, :3] = np.random.default_rng(seed).normal(0, 0.7, (rows, 3))
    return matrix


def descend_plainly(arrays, objective, rate):
    for array, gradient in [(array, numeric_gradient(objective, array)) for array in arrays]:
        array -= rate * gradient


def test_popularity_counts_users_not_plays():
    assert_scores(Popularity(), lambda _, item: LISTENERS[item])


@pytest.mark.parametrize(("neighbours", "shrinkage"), [(3, 2.5), (1, 10.0), (1000, 0.0)])
@pytest.mark.parametrize(
    "events", [EVENTS, two_tastes(users=40, items=300, plays=6)], ids=["dense", "sparse"]
)
def test_item_cf_sums_the_similarities_of_the_nearest_items_alone(events, neighbours, shrinkage):
    histories = histories_of(events)
    fans = events.groupby("item_id")["user_id"].agg(set).to_dict()

    def similarity(i, j):
        return len(fans[i] & fans[j]) / (math.sqrt(len(fans[i]) * len(fans[j])) + shrinkage)

    nearest = {
        j: set(sorted(set(fans) - {j}, key=lambda i: (-similarity(i, j), -len(fans[i]), i))[:neighbours])
        for j in fans
    }
    pairs = every_pair(events)
    expected = [sum(similarity(i, j) for j in histories[u] if i in nearest[j]) for u, i in pairs.to_numpy()]
    scores = ItemCF(neighbours=neighbours, shrinkage=shrinkage).fit(events).score(pairs)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize(("decay", "days"), [(0, 30), (1, 30), (2, 0.5)])
def test_replay_weighs_each_play_by_its_age(decay, days):
    def score(user, item):
        own = EVENTS[EVENTS["user_id"] == user]
        ages = (own["timestamp"].max() - own["timestamp"][own["item_id"] == item]) / 86_400
        return math.log(1 + sum((1 + age / days) ** -decay for age in ages))

    assert_scores(Replay(decay=decay, days=days), score)


def test_replay_keeps_the_oldest_play_above_items_never_played():
    events = log_of({0: "ab", 1: "c", 2: "c"}).assign(timestamp=[0, 10**9, 0, 0])
    assert Replay(decay=50).fit(events).recommend([0])["item_id"].tolist() == ["b", "a", "c"]


def test_replay_says_so_when_past_items_are_excluded():
    with pytest.warns(CurioptWarning, match="no effect"):
        Replay().fit(EVENTS).recommend(exclude_seen=True)


def test_a_blend_is_the_weighted_mean_of_scores_scaled_for_each_user():
    members = [Replay(decay=0.5), RatingSVD(), Popularity()]
    blend = Blend(models=members, weights=[1, 3, 4]).fit(EVENTS)
    expected = 0
    for member, share in zip(members, [1 / 8, 3 / 8, 4 / 8], strict=True):
        by_user = PAIRS.assign(score=member.fit(EVENTS).score(PAIRS)).groupby("user_id")["score"]
        expected = expected + share * by_user.transform(lambda s: (s - s.min()) / (s.max() - s.min()))
    np.testing.assert_allclose(blend.score(PAIRS), expected, atol=1e-5)


def test_a_member_of_a_blend_keeps_a_seed_of_its_own():
    members = [{"model": "spr", "options": {"seed": 3}}]
    first, second = (Blend(models=members, seed=seed).fit(EVENTS).score(PAIRS) for seed in (0, 1))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first, Blend(models=["spr"], seed=3).fit(EVENTS).score(PAIRS))


def test_a_squared_step_is_a_step_down_the_gradient():
    users, items = Side.of(random_rows(2, 0), 0.1), Side.of(random_rows(3, 1), 0.3)
    live = [users.factors, items.factors, users.bias, items.bias]
    p, q, user_bias, item_bias = own = [array.astype(np.float64) for array in live]
    cells = [(0, 1, 2.0, 1.0), (1, 1, -1.0, 0.5), (0, 2, 0.5, 2.0), (0, 1, 2.0, 1.0)]
    types = (np.int32, np.int32, np.float32, np.float32)
    squared_steps(Cells(*map(np.array, zip(*cells, strict=True), types)), users, items, 0.1, True)
    for u, i, target, weight in cells:

        def objective(u=u, i=i, target=target, weight=weight):
            error = target - user_bias[u] - item_bias[i] - p[u] @ q[i]
            sizes = 0.1 * (p[u] @ p[u] + user_bias[u] ** 2) + 0.3 * (q[i] @ q[i] + item_bias[i] ** 2)
            return (weight * error**2 + sizes) / 2

        descend_plainly(own, objective, 0.1)
    for array, expected in zip(live, own, strict=True):
        np.testing.assert_allclose(array, expected, atol=1e-5)


def test_rating_svd_predicts_unseen_ratings_on_their_own_scale():
    rng = np.random.default_rng(0)
    ratings = every_pair(log_of(dict.fromkeys(range(40), range(40))))
    ratings["rating"] = 50 + 10 * (rng.normal(size=(40, 2)) @ rng.normal(size=(2, 40))).ravel()
    held = rng.random(len(ratings)) < 0.2
    model = RatingSVD(factors=5, epochs=200, regularization=0.01).fit(ratings[~held])
    assert np.sqrt(np.mean((model.score(ratings[held]) - ratings["rating"][held]) ** 2)) < 1


def test_ranking_mf_steps_on_the_positive_and_then_on_the_hardest_negative():
    live = [random_rows(2, 0), random_rows(5, 1), np.zeros(5, np.float32), np.zeros(2, np.float32)]
    p, q, item_bias, user_bias = own = [array.astype(np.float64) for array in live]
    samples = np.array([(0, 0, 2, 3, 4), (1, 2, 0, 1, 4), (0, 1, 4, 2, 3)], dtype=np.int32)
    columns = samples.T.copy()
    ranking_steps(Triples(columns[0], columns[1], columns[2:]), Factors(*live[:3]), live[3], 0.2, 0.1)
    for u, positive, *negatives in samples:
        hardest = negatives[np.argmax(item_bias[negatives] + q[negatives] @ p[u])]
        for i, sign in ((positive, -1), (hardest, 1)):

            def objective(u=u, i=i, sign=sign):
                score = user_bias[u] + item_bias[i] + p[u] @ q[i]
                return math.log(1 + math.exp(sign * score)) + 0.05 * (
                    p[u] @ p[u] + q[i] @ q[i] + item_bias[i] ** 2
                )

            descend_plainly(own, objective, 0.2)
    for array, expected in zip(live, own, strict=True):
        np.testing.assert_allclose(array, expected, atol=1e-5)


def test_ppbrs_balances_ranking_mfs_pool_against_novelty():
    model = build("ppbrs", EVENTS, pool=8).fit(EVENTS)
    pool = model.curiosity.score(RankingMF().fit(EVENTS).recommend(n=8))
    relevance = pool.groupby("user_id")["score"].transform(lambda s: (s - s.min()) / (s.max() - s.min()))
    preference = pool["user_id"].map(novelty_preferences(model.curiosity.event_novelty(), model.recent))
    pool["score"] = (1 - preference) * relevance + preference * pool["novelty"]
    best = pool.sort_values(["user_id", "score"], ascending=[True, False]).groupby("user_id").head(3)
    lists = model.recommend(n=3)
    assert lists["item_id"].tolist() == best["item_id"].tolist()
    np.testing.assert_allclose(lists["score"], best["score"], atol=1e-3)


def test_the_novelty_preference_is_each_users_chance_of_a_novel_event():
    chances = np.tile([0.2, 0.5, 0.8], 10)
    novelty = np.random.default_rng(0).random((30, 1000)) < chances[:, None]
    events = pd.DataFrame({"user_id": np.repeat(range(30), 1000), "novelty": novelty.ravel(), "fitted": True})
    np.testing.assert_allclose(novelty_preferences(events, 20), chances, atol=0.07)


@pytest.mark.parametrize("timed", [True, False])
def test_item_cf_counts_a_long_history_as_runs_of_first_plays(timed):
    events = log_of({"long": "fafebdcg", "short": "ab"})
    runs = ["fa", "eb", "dcg"] if timed else ["ab", "cd", "efg"]
    given = events if timed else events.drop(columns="timestamp")
    cut = ItemCF(max_history=3).fit(given)
    apart = ItemCF(max_history=None).fit(log_of(dict(enumerate([*runs, "ab"]))))
    np.testing.assert_array_equal(cut._similarity.toarray(), apart._similarity.toarray())
    assert ItemCF(max_history=7).fit(given)._similarity.nnz == 7 * 6
