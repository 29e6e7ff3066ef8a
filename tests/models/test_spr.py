"""SPR's steps against a plain reading of Lu et al., differentiated numerically."""

import math

import numpy as np
import pandas as pd
import pytest

from curiopt import CurioptWarning, InputError, metrics
from curiopt.data import read_events
from curiopt.data.log import as_log
from curiopt.models import SPR
from curiopt.models.factorization.spr.predictors import SVD, SVDNbr, SVDPlusPlus
from curiopt.models.factorization.steps import Descent, Factors, Triples, padded
from curiopt.models.factorization.triples import TripleDistribution, TripleStream
from curiopt.models.seen import Seen, liked_pairs
from tests.models.cases import every_pair, log_of, numeric_gradient, two_tastes

RATED = {0: [0, 1, 2, 3], 1: [0, 1], 2: [0, 4], 3: [0, 2, 5]}
SEEN = Seen.of(as_log(log_of(RATED)))
FACTORS = 18  # More than one group of lanes, and a remainder.
LOSSES = {"logistic": lambda x: math.log(1 + math.exp(-x)), "hinge": lambda x: max(0, 1 - x)}


class Twin:
    """Eq. 6 to 8 in double precision, from a copy of a predictor's random parameters."""

    def __init__(self, kind):
        rng = np.random.default_rng(0)
        factors = Factors(padded(4, FACTORS), padded(6, FACTORS), np.zeros(6, dtype=np.float32))
        self.predictor = SVDNbr(factors, SEEN, 3) if kind is SVDNbr else kind(factors, SEEN)
        self.live = {"p": factors.p[:, :FACTORS], "q": factors.q[:, :FACTORS], "b": factors.b}
        if kind is SVDPlusPlus:
            self.live["y"] = self.predictor.y[:, :FACTORS]
        if kind is SVDNbr:
            self.live["c"] = self.predictor.c[:, :3]
        for array in self.live.values():
            array[:] = rng.normal(0, 0.4, array.shape)
        self.own = {name: array.astype(np.float64) for name, array in self.live.items()}

    def rating(self, u, i):
        own, user, local = self.own, self.own["p"][u], 0.0
        if "y" in own:
            user = user + sum(own["y"][j] for j in RATED[u]) / math.sqrt(len(RATED[u]))
        if "c" in own and (places := self.rated_neighbours(u, i)):
            local = sum(own["c"][i, place] for place in places) / math.sqrt(len(places))
        return own["b"][i] + own["q"][i] @ user + local

    def rated_neighbours(self, u, i):
        return [place for place in range(3) if self.predictor.neighbours[i, place] in RATED[u]]

    def penalty(self, u, i, j):
        """Half the squares of the parameters that the triple's margin depends on."""
        own = self.own
        parts = [own["p"][u], own["q"][[i, j]], own["b"][[i, j]]]
        if "y" in own:
            parts.append(own["y"][RATED[u]])
        if "c" in own:
            parts += [own["c"][item, self.rated_neighbours(u, item)] for item in (i, j)]
        return sum((part**2).sum() for part in parts) / 2

    def step(self, u, i, j, loss, rate, regularization):
        def objective():
            return loss(self.rating(u, i) - self.rating(u, j)) + regularization * self.penalty(u, i, j)

        gradients = {name: numeric_gradient(objective, array) for name, array in self.own.items()}
        for name, gradient in gradients.items():
            self.own[name] -= rate * (SVDPlusPlus.PACE if name == "y" else 1) * gradient


@pytest.mark.parametrize("kind", [SVD, SVDPlusPlus, SVDNbr])
@pytest.mark.parametrize("loss", LOSSES)
def test_a_predictor_takes_the_steps_of_plain_sgd_one_by_one(kind, loss):
    twin = Twin(kind)
    triples = [(0, 1, 4), (0, 3, 5), (0, 1, 5), (2, 4, 1), (3, 5, 1), (3, 0, 3), (1, 0, 2), (0, 2, 4)]
    users, positives, negatives = np.array(triples, dtype=np.int32).T.copy()
    twin.predictor.steps(Triples(users, positives, negatives[None]), Descent(0.2, 0.1, loss == "hinge"))
    for triple in triples:
        twin.step(*triple, LOSSES[loss], 0.2, 0.1)
    for name, array in twin.live.items():
        np.testing.assert_allclose(array, twin.own[name], atol=2e-5, err_msg=name)
    assert not twin.predictor.factors.q[:, FACTORS:].any()


@pytest.mark.parametrize(("kind", "name"), [(SVD, "svd"), (SVDPlusPlus, "svd++"), (SVDNbr, "svdnbr")])
def test_scores_are_those_of_equations_6_to_8(kind, name, monkeypatch):
    twin = Twin(kind)
    monkeypatch.setattr(SPR, "_predictor", lambda *_: twin.predictor)
    monkeypatch.setattr(SPR, "_random_factors", lambda _, rows, rng: twin.predictor.factors[rows == 6])
    monkeypatch.setattr(SPR, "_descend", lambda *_: None)
    pairs = every_pair(log_of(RATED))
    scores = SPR(predictor=name, factors=FACTORS).fit(log_of(RATED)).score(pairs)
    np.testing.assert_allclose(scores, [twin.rating(u, i) for u, i in pairs.to_numpy()], atol=1e-5)


@pytest.mark.parametrize("kind", [SVD, SVDPlusPlus, SVDNbr])
@pytest.mark.parametrize("alpha", [0.0, 0.5, 1.0])
def test_the_expected_step_is_the_gradient_of_equation_5(kind, alpha):
    twin, likes = Twin(kind), {0: [0, 1, 3], 1: [1], 2: [0, 4], 3: [2, 5]}
    log = as_log(log_of(RATED).pipe(lambda t: t.assign(rating=[1 + (i in likes[u]) for u, i, _ in t.values])))
    raters = [sum(j in rated for rated in RATED.values()) for j in range(6)]
    weight = {
        (u, i, j): raters[j] ** alpha / (len(likes[u]) * (6 - len(likes[u])))
        for u in likes
        for i in likes[u]
        for j in set(range(6)) - set(likes[u])
    }

    def equation_5():
        ratings = [[twin.rating(u, i) for i in range(6)] for u in likes]
        terms = (w * LOSSES["logistic"](ratings[u][i] - ratings[u][j]) for (u, i, j), w in weight.items())
        return sum(terms) / sum(weight.values())

    distribution = TripleDistribution.of(liked_pairs(log, SEEN, 2), SEEN.popularity**alpha, "users")
    drawn = TripleStream(distribution, twin.predictor.burst(), np.random.default_rng(0)).draw(1_000_000)
    counts = np.bincount(36 * drawn.users + 6 * drawn.positives + drawn.negatives[0])
    mean_step = {name: np.zeros(array.shape) for name, array in twin.own.items()}
    for cell in np.flatnonzero(counts):
        u, i, j = (np.array([part], dtype=np.int32) for part in np.unravel_index(cell, (4, 6, 6)))
        twin.predictor.steps(Triples(u, i, j[None]), Descent(1.0, 0.0, False))
        for name, array in twin.live.items():
            mean_step[name] += (array - twin.own[name]) * counts[cell] / counts.sum()
            array[:] = twin.own[name]
    for name, array in twin.own.items():
        step = mean_step[name] / (SVDPlusPlus.PACE if name == "y" else 1)
        np.testing.assert_allclose(step, -numeric_gradient(equation_5, array), atol=1.5e-3, err_msg=name)


def test_alpha_moves_the_lists_away_from_popular_items():
    events = two_tastes(users=100, items=200)
    listeners = events.groupby("item_id")["user_id"].nunique()
    low, middle, high = (
        listeners[SPR(alpha=alpha).fit(events).recommend(n=5)["item_id"]].mean() for alpha in (0, 0.5, 1)
    )
    assert low > middle > high


def test_an_item_rated_below_the_threshold_is_a_negative_and_still_seen():
    rows = [(u, i, {"good": 5, "bad": 1}.get(i, 4)) for u in range(9) for i in ("good", "bad", f"own{u}")]
    events = pd.DataFrame([*rows, (9, "bad", 1), (10, "own1", 4)], columns=["user_id", "item_id", "rating"])
    model = SPR(threshold=4).fit(events)
    assert model.recommend([10], n=1)["item_id"].tolist() == ["good"]
    assert model.recommend([10])["item_id"].iloc[-1] == "bad"
    assert "bad" not in set(model.recommend([0, 9])["item_id"])


def test_the_latest_rating_of_a_pair_is_the_one_that_counts():
    log = as_log(log_of({0: "aab", 1: "bb"}).assign(rating=[5, 1, 4, 2, 5]).iloc[::-1])
    liked = liked_pairs(log, Seen.of(log), 4)
    assert list(zip(liked.user, log.items.ids[liked.item], strict=True)) == [(0, "b"), (1, "b")]


def test_a_threshold_that_cannot_be_met_is_refused():
    with pytest.raises(InputError, match="no rating column"):
        SPR(threshold=4).fit(log_of(RATED))
    with pytest.raises(InputError, match="the highest is 3"):
        SPR(threshold=4).fit(log_of(RATED).assign(rating=3))


def test_a_log_without_negatives_says_that_nothing_was_learned():
    with pytest.warns(CurioptWarning, match="learned nothing"):
        SPR().fit(log_of({0: "ab", 1: "ab"}))


@pytest.mark.parametrize("predictor", ["svd", "svd++", "svdnbr"])
def test_two_threads_learn_too_and_report_divergence(predictor):
    lists = SPR(predictor=predictor, threads=2).fit(two_tastes()).recommend(n=5)
    assert (lists["user_id"] % 2 == lists["item_id"] % 2).mean() > 0.9
    with pytest.raises(InputError, match="diverged"):
        SPR(predictor=predictor, threads=2, learning_rate=10).fit(two_tastes())


def test_precision_and_serendipity_on_movielens(real_data):
    events = read_events(real_data / "ml-latest-small" / "ratings.csv")
    split = metrics.split_liked(events, liked=4)
    training, test = events[split.training], events[split.test]
    plain, weighted = (SPR(alpha=alpha, threshold=4).fit(training).recommend(n=5) for alpha in (0, 0.5))
    assert metrics.precision(weighted, test, k=5).mean() >= 0.22
    before, after = (metrics.serendipity(lists, test, training, k=5).mean() for lists in (plain, weighted))
    assert after >= 1.2 * before
