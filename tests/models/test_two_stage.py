"""The default recommender, against plain pandas and SciPy."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.optimize import minimize

import curiopt
from curiopt import InputError, metrics, models
from curiopt.data.archive import write_archive
from curiopt.data.log import as_log
from curiopt.models import top_n
from curiopt.models.two_stage import regression
from curiopt.models.two_stage.quotas import Quotas, best_with_quotas
from curiopt.models.two_stage.retrieval import KNOWN_ARTIST, NEW_ARTIST, NO_ARTIST, PAST
from curiopt.models.two_stage.sources import FEATURES, Described
from curiopt.models.two_stage.training import later_events
from tests.models.cases import every_pair, log_of

EVENTS, ITEMS = curiopt.data.simulate(users=60, items=1500, events=24_000)
ITEMS.loc[ITEMS["item_id"] % 7 == 0, "artist"] = None
PAIRS = ["user_id", "item_id"]


@pytest.fixture(scope="module")
def curiosity():
    return curiopt.CuriosityModel().fit(EVENTS, ITEMS)


@pytest.fixture(scope="module")
def model(curiosity):
    return models.TwoStage(curiosity=curiosity, epochs=20).fit(EVENTS)


def kinds_of(pairs):
    pairs, past = (table[PAIRS].merge(ITEMS, how="left") for table in (pairs, EVENTS))
    had, knows = (
        pairs.set_index(["user_id", name]).index.isin(past.set_index(["user_id", name]).index)
        for name in ("item_id", "artist")
    )
    return np.select([had, pairs["artist"].isna(), knows], [PAST, NO_ARTIST, KNOWN_ARTIST], NEW_ARTIST)


def test_the_kinds_and_the_sums_over_a_history_are_those_of_a_join(model):
    pairs = every_pair(EVENTS).sample(3000, random_state=0)
    users, items = model._seen.users.codes(pairs["user_id"]), model._seen.items.codes(pairs["item_id"])
    kinds, features = model._sources.describe(users, items)
    found = dict(zip(FEATURES, features, strict=True))
    assert kinds.tolist() == kinds_of(pairs).tolist()
    assert len(set(kinds)) == 4

    replay = models.Replay().fit(EVENTS)
    np.testing.assert_allclose(found["replay"], replay.score(pairs), atol=1e-6)
    past = EVENTS[PAIRS].drop_duplicates().merge(ITEMS)
    by_artist = past.assign(sum=replay.score(past)).groupby(["user_id", "artist"])["sum"].sum().reset_index()
    sums = pairs.merge(ITEMS, how="left").merge(by_artist, how="left")["sum"].fillna(0)
    np.testing.assert_allclose(np.expm1(found["artist"]), sums, atol=1e-4)
    weighted = (replay._scores @ models.ItemCF(max_history=200).fit(EVENTS)._similarity).toarray()
    np.testing.assert_allclose(np.expm1(found["item-cf"]) / 100, weighted[users, items], atol=1e-4)


@pytest.mark.parametrize("barred", [(), range(0, 1500, 4)])
def test_places_for_new_items_follow_first_plays_and_everyone_gets_each_kind(model, barred):
    candidates = model.recommend(exclude_items=barred)
    counts = pd.crosstab(candidates["user_id"], kinds_of(candidates))
    assert (counts[[PAST, KNOWN_ARTIST, NEW_ARTIST]] > 0).all(axis=None)
    weight = 1 / (
        1 + (EVENTS.groupby("user_id")["timestamp"].transform("max") - EVENTS["timestamp"]) / (30 * 86_400)
    )
    first, every = (
        part.groupby(EVENTS["user_id"]).sum() for part in (weight * ~EVENTS.duplicated(PAIRS), weight)
    )
    spare = counts[KNOWN_ARTIST] - (0.9 * 50 * np.minimum(first / every, 0.8)).round()
    assert spare.min() == 0


def test_the_default_lists_bring_the_curious_new_items_and_spare_the_cautious(model, curiosity):
    lists = curiopt.rerank(curiosity.score(model.recommend())).lists
    new = (~lists["seen"]).groupby(lists["user_id"].str.partition("-")[0]).mean()
    assert new["curious"] > max(0.25, 2 * new["cautious"])


def test_scores_are_near_the_log_of_the_rate_of_hits_in_the_next_period():
    split = metrics.split_by_time(EVENTS)
    earlier = EVENTS[split.training]
    curiosity = curiopt.CuriosityModel().fit(earlier, ITEMS)
    scored = curiosity.score(models.TwoStage(curiosity=curiosity, epochs=20).fit(earlier).recommend())
    hit = scored.set_index(PAIRS).index.isin(EVENTS[split.test].set_index(PAIRS).index)
    rates = scored.assign(hit=hit, chance=np.exp(scored["score"])).groupby("seen")[["hit", "chance"]].mean()
    np.testing.assert_allclose(rates["chance"], rates["hit"], rtol=0.35)


def test_quotas_take_the_best_of_each_kind_and_then_the_best_of_the_rest():
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(200), rng.integers(0, 30, 200))
    items, kinds = np.arange(len(rows), dtype=np.int32), rng.integers(0, 4, len(rows))
    scores = rng.integers(-9, 0, len(rows)).astype(np.float32)
    least = Quotas(*rng.integers(0, 4, (3, 200)))
    lists = best_with_quotas(rows, items, kinds, scores, least, 10)
    for row in range(200):
        ranked = sorted(items[rows == row], key=lambda item: (-scores[item], -item))
        groups = ({KNOWN_ARTIST}, {NEW_ARTIST}, {KNOWN_ARTIST, NEW_ARTIST, NO_ARTIST})
        kept = set()
        for group, quota in zip(groups, least, strict=True):
            kept.update([item for item in ranked if kinds[item] in group][: quota[row]])
        kept.update([item for item in ranked if item not in kept][: 10 - len(kept)])
        assert lists.items[row][lists.scores[row] > -np.inf].tolist() == [
            item for item in ranked if item in kept
        ]


def test_the_regression_finds_the_minimum_that_scipy_finds():
    rng = np.random.default_rng(0)
    features = np.vstack([np.ones(600), 3 * rng.normal(size=(len(FEATURES) - 1, 600))]).astype(np.float32)
    kinds, hits = rng.integers(0, 3, 600), rng.random(600) < 1 / (1 + np.exp(features[1]))
    prior = regression.prior()

    def loss(flat):
        logits = (flat.reshape(prior.shape)[kinds] * features.T).sum(axis=1)
        return (
            np.logaddexp(0, np.where(hits, -logits, logits)).sum() + 5 * np.square(flat - prior.ravel()).sum()
        )

    found = regression.fit_coefficients(Described(kinds, features), hits)
    np.testing.assert_allclose(found.ravel(), minimize(loss, prior.ravel()).x, atol=1e-3)


def test_the_split_is_one_cut_unless_too_few_users_span_it():
    assert later_events(as_log(EVENTS), 0).tolist() == metrics.split_by_time(EVENTS).test.tolist()
    in_turn = log_of(dict.fromkeys(range(10), range(5))).assign(timestamp=range(50))
    assert later_events(as_log(in_turn), 0).tolist() == (in_turn["item_id"] == 4).tolist()
    assert not later_events(as_log(in_turn.assign(timestamp=0)), 0).any()


def test_a_log_without_times_gives_one_model_in_any_order():
    events = EVENTS[PAIRS].head(3000)
    first, second = (models.TwoStage(epochs=5).fit(table) for table in (events, events[::-1]))
    assert_frame_equal(first.recommend(), second.recommend())
    assert not np.array_equal(first._learned["coefficients"], regression.prior())


def test_chunks_of_users_get_the_lists_of_the_whole(model):
    users = EVENTS["user_id"].drop_duplicates().sort_values().to_numpy()
    chunks = pd.concat([model.recommend(chunk) for chunk in np.array_split(users, 7)], ignore_index=True)
    assert_frame_equal(chunks, model.recommend())


@pytest.mark.parametrize("name", ["two-stage", "replay", "item-cf"])
def test_the_memory_of_a_chunk_does_not_follow_the_log(name, monkeypatch):
    monkeypatch.setattr(top_n, "BLOCK_CELLS", 50_000)
    peaks = []
    for users in (1_000, 20_000):
        events = curiopt.data.simulate(users=users, items=100, events=10 * users)[0]
        model = models.create(name, **({"epochs": 1} if name == "two-stage" else {})).fit(events)
        chunk = events["user_id"].unique()[:20]
        traced = []
        for _ in range(4):  # The first call fills caches, and any may count what another thread allocates.
            tracemalloc.start()
            model.recommend(chunk)
            traced.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        peaks.append(min(traced))
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("name", ["artist", "item-cf.neighbours", "pair_features", "coefficients"])
@pytest.mark.parametrize("shorten", [True, False])
def test_a_file_whose_arrays_would_misguide_the_kernels_is_refused(model, name, shorten, tmp_path):
    section = model.to_section()
    array = section.arrays[f"learned.{name}"]
    spoilt = array[..., :-1] if shorten else array + 10**6 if array.dtype.kind == "i" else array[:1]
    arrays = section.arrays | {f"learned.{name}": spoilt}
    write_archive(tmp_path / "model", {"recommender": replace(section, arrays=arrays)})
    with pytest.raises(InputError, match="damaged"):
        models.load(tmp_path / "model")
