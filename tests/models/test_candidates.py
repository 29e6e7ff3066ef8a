"""What surrounds the models: default candidates, past items, derived tags, and another library's lists."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import curiopt
from curiopt import InputError, models
from tests.models.cases import histories_of, log_of, two_tastes

EVENTS = two_tastes()
HISTORIES = histories_of(EVENTS)


@pytest.fixture(scope="module")
def spr():
    return models.SPR().fit(EVENTS)


def test_the_default_offers_past_items_only_where_the_log_has_repeats():
    model, exclude_seen = models.default(EVENTS)
    assert (model.replays, exclude_seen) == (True, False)
    model, exclude_seen = models.default(EVENTS, exclude_seen=True)
    assert (model.replays, exclude_seen) == (False, True)
    once = EVENTS.drop_duplicates(["user_id", "item_id"])
    model, exclude_seen = models.default(pd.concat([once, once.head(3)]))
    assert (model.replays, exclude_seen) == (False, True)
    lists = model.fit(once).recommend(n=5)
    assert (lists["user_id"] % 2 == lists["item_id"] % 2).mean() > 0.9


@pytest.mark.parametrize("n", [0, 4, 1000])
@pytest.mark.parametrize("exclude_seen", [True, False])
def test_past_items_join_the_candidates_once_with_the_models_scores(spr, n, exclude_seen):
    candidates = spr.recommend([3, 8], n=5, exclude_seen=exclude_seen)
    joined = models.add_past_items(spr, candidates, n=n)
    assert set(joined["user_id"]) == {3, 8}
    for user, own in joined.groupby("user_id"):
        offered = histories_of(candidates)[user]
        assert offered <= set(own["item_id"]) <= offered | HISTORIES[user]
        assert own["item_id"].nunique() == len(own) == 5 + min(n, len(HISTORIES[user] - offered))
        assert own["rank"].tolist() == list(range(1, len(own) + 1))
        assert own["score"].is_monotonic_decreasing
    np.testing.assert_allclose(joined["score"], spr.score(joined), atol=1e-5)


def test_past_items_are_drawn_evenly_and_a_larger_n_keeps_the_smaller_ones(spr):
    candidates = spr.recommend([0], n=1)
    drawn = pd.concat(models.add_past_items(spr, candidates, n=5, seed=seed) for seed in range(200))
    shares = drawn["item_id"].value_counts()[sorted(HISTORIES[0])] / 200
    np.testing.assert_allclose(shares, 5 / len(HISTORIES[0]), atol=0.11)
    few, more = (set(models.add_past_items(spr, candidates, n=n)["item_id"]) for n in (3, 6))
    assert few < more


def test_past_items_need_a_fitted_model(spr):
    with pytest.raises(InputError, match="fitted curiopt model"):
        models.add_past_items("spr", spr.recommend())


def test_derived_tags_separate_tastes_and_repeat_from_their_seed():
    items = models.derive_tags(EVENTS, tags=6)
    assert sorted(items["item_id"]) == sorted(set(EVENTS["item_id"]))
    tags = items.assign(tag=items["tags"].str.split("|"), taste=items["item_id"] % 2).explode("tag")
    assert tags["tag"].nunique() == 2 + 6
    assert (tags.groupby("tag")["taste"].nunique() == 1).all()
    assert_frame_equal(models.derive_tags(EVENTS, tags=6), items)


def test_derived_tags_make_unseen_items_of_ones_own_taste_less_novel():
    curiosity = curiopt.CuriosityModel().fit(EVENTS, models.derive_tags(EVENTS, tags=6))
    scored = curiosity.score(models.Popularity().fit(EVENTS).recommend(n=60))
    own = scored["user_id"] % 2 == scored["item_id"] % 2
    assert scored["novelty"][own].max() < scored["novelty"][~own].min()


@pytest.mark.filterwarnings("ignore:No user likes one item more")
@pytest.mark.parametrize("histories", [{0: "a"}, {0: "ab", 1: "bc"}])
def test_fewer_items_than_tags_still_get_tags(histories):
    items = models.derive_tags(log_of(histories))
    assert items["tags"].str.fullmatch(r"broad-\d+\|narrow-\d+").all()


@pytest.mark.filterwarnings("ignore:OpenBLAS is configured")
@pytest.mark.filterwarnings("ignore:Method expects CSR")
def test_the_manuals_example_lists_no_seen_item_with_implicits_neighbours():
    neighbours = pytest.importorskip("implicit.nearest_neighbours")
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    example = example.replace("simulate()", "simulate(users=30, items=100, events=3000)")
    names = {"cosine": neighbours.CosineRecommender(K=5)}
    exec(re.sub(r"als = .*", "als = cosine", example), names)
    assert len(names["result"].lists) > 100 and not names["result"].lists["seen"].any()


@pytest.mark.filterwarnings("ignore:OpenBLAS is configured")
def test_the_manuals_example_reranks_implicits_als():
    pytest.importorskip("implicit")
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(example, names)
    events, candidates, result = names["events"], names["candidates"], names["result"]
    past, offered = histories_of(events), histories_of(candidates)
    for user, chosen in histories_of(result.lists).items():
        assert len(chosen) == 10
        assert chosen <= offered[user] - past[user]
    assert len(result.summary) == len(past)
    assert (result.summary["status"] == "optimal").all()
    assert (result.lists["original_rank"] > 10).any()
