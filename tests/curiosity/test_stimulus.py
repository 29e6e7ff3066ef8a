"""A stimulus in novelty's place."""

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import CuriosityModel, InputError, Reranker, Settings, WundtCurve, studies
from curiopt.curiosity import snapshot

EVENTS, PLAIN_ITEMS = curiopt.data.simulate(users=35, items=150, events=2500)
ITEMS = PLAIN_ITEMS.assign(depth=np.random.default_rng(0).beta(4, 3, len(PLAIN_ITEMS)))
OWN = EVENTS.assign(depth=np.random.default_rng(1).beta(3, 5, len(EVENTS)))
CANDIDATES = curiopt.models.Popularity().fit(EVENTS).recommend(n=12, exclude_seen=False)
USER = CANDIDATES["user_id"][0]


def fitted(events=OWN, items=None, **options):
    return CuriosityModel(stimulus="depth").fit(events, items, **options)


def test_curves_and_scores_are_those_of_the_column():
    model, given = fitted(OWN.sample(frac=1, random_state=0), period=(None, None)), CANDIDATES.merge(ITEMS)
    scored = model.score(given).query("user_id == @USER")
    curve = WundtCurve.fit(OWN.query("user_id == @USER")["depth"])
    assert scored["novelty"].tolist() == scored["depth"].tolist()
    assert scored["curiousness"].tolist() == pytest.approx(curve(scored["depth"].to_numpy()))
    assert scored["atp"].iloc[0] == pytest.approx(curve.atp)
    assert sorted(model.event_novelty()["novelty"]) == sorted(OWN["depth"])


def test_the_item_table_stands_in_for_events_and_candidates():
    joined = fitted(EVENTS.merge(ITEMS[["item_id", "depth"]]), PLAIN_ITEMS).score(CANDIDATES.merge(ITEMS))
    columns = ["novelty", "curiousness", "atp"]
    pd.testing.assert_frame_equal(
        fitted(EVENTS, ITEMS).score(CANDIDATES.merge(PLAIN_ITEMS))[columns], joined[columns]
    )


@pytest.mark.parametrize("events", [EVENTS, OWN], ids=["of items", "of events"])
def test_updating_and_saving_equal_one_fit(events, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "BLOCK_EVENTS", 300)
    fitted(events[::2], ITEMS.assign(depth=ITEMS["depth"] / 2)).save(tmp_path / "model")
    model = (
        CuriosityModel.load(tmp_path / "model")
        .update(events[1::2][:5])
        .update(events[1::2][5:])
        .update(None, ITEMS)
    )
    pd.testing.assert_frame_equal(model.score(CANDIDATES), fitted(events, ITEMS).score(CANDIDATES))


def test_a_request_gets_the_list_of_a_batch():
    model, own = fitted(items=ITEMS), CANDIDATES.query("user_id == @USER")
    for columns in ({}, {"depth": np.linspace(0.9, 0.1, 12)}):
        live = Reranker(model, k=4).warm().rerank_one(USER, own["item_id"], own["score"], columns=columns)
        lists = curiopt.rerank(model.score(own.assign(**columns)), k=4).lists
        assert (live.item_ids, live.curiousness.tolist()) == (
            lists["item_id"].tolist(),
            lists["curiousness"].tolist(),
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fitted(EVENTS, PLAIN_ITEMS), r"events: item \d+ has no depth"),
        (lambda: fitted(OWN.assign(depth=1.5)), r"depth is 1.5 for item \d+. Scale it to \[0, 1\]"),
        (lambda: fitted(OWN.assign(depth=np.nan)), "depth"),
        (lambda: fitted().update(EVENTS[:3]), "has no depth"),
        (lambda: fitted().score(CANDIDATES), r"candidates: item \d+ has no depth"),
        (lambda: fitted().score(CANDIDATES.assign(depth=-0.1)), "depth is -0.1"),
        (lambda: fitted().score(CANDIDATES.assign(depth="deep")), "not a number"),
        (lambda: Reranker(fitted(items=ITEMS)).rerank_one(USER, ["new"], [1]), "item new has no depth"),
        (lambda: CuriosityModel(stimulus=3), "Give the name of a column"),
    ],
)
def test_a_stimulus_that_is_missing_or_out_of_range_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("events", "items"), [(EVENTS, ITEMS), (OWN, PLAIN_ITEMS)], ids=["of items", "of events"]
)
def test_the_job_and_the_studies_use_it(events, items):
    given = {
        "curiosity": CuriosityModel(stimulus="depth"),
        "settings": Settings(k=3, candidates={"model": "item-cf", "n": 10}),
    }
    lists = curiopt.recommend(events, items, **given).lists
    depth = events.merge(items).groupby("item_id")["depth"].mean()
    assert lists["novelty"].tolist() == pytest.approx(depth[lists["item_id"]].tolist())
    judged = studies.evaluate(events, items, **given).lists
    assert (judged.groupby("item_id")["novelty"].nunique() == 1).all()
    tuned = studies.tune(events, items, thetas=[1], cs=[None], keep=0, **given).results
    assert tuned["novelty_fitness"].is_monotonic_decreasing and tuned["novelty_fitness"].max() < 0.3
