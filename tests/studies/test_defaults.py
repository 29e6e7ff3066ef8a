"""What the job, the studies and the metrics do when nothing else is asked for."""

import math

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import InputError, Settings, metrics, studies
from curiopt.rules import Pin

pytestmark = pytest.mark.filterwarnings("ignore::curiopt.CurioptWarning")
CF = Settings(k=5, candidates={"model": "item-cf"})


@pytest.fixture(scope="module")
def log():
    return curiopt.data.simulate(users=40, items=300, events=4000)


@pytest.fixture(scope="module")
def own(log):
    """Candidates made at the start of the last fifth of the log."""
    made_at = log[0]["timestamp"].quantile(0.8)
    earlier = log[0][log[0]["timestamp"] < made_at]
    return curiopt.models.ItemCF().fit(earlier).recommend(n=20).drop(columns="rank"), made_at


def ids(lists):
    return lists[["user_id", "item_id"]].astype(str).to_numpy().tolist()


def test_two_stages_chance_is_the_relevance_where_past_items_are_offered(log):
    lists = curiopt.recommend(*log, users=["curious-02", "stranger"]).lists
    assert lists["user_id"].nunique() == 2
    assert lists["relevance"].tolist() == pytest.approx(np.exp(lists["score"]).tolist())
    assert lists["value"].tolist() == pytest.approx(
        (0.695 * lists["relevance"] + 0.305 * lists["curiousness"]).tolist()
    )
    for options in ({"relevance": "minmax"}, {"exclude_seen": True}, {"recommender": "replay"}):
        lists = curiopt.recommend(*log, **options).lists
        assert lists["relevance"].max() == 1
        assert lists["value"].tolist() == pytest.approx(
            ((lists["relevance"] + lists["curiousness"]) / 2).tolist()
        )


def test_the_studies_judge_the_lists_that_are_served(log):
    assert studies.evaluate(*log).settings == Settings(theta=0.305, relevance="exp")
    assert studies.tune(*log, thetas=[0.4], cs=[1]).chosen.relevance == "exp"


def test_python_uses_a_logs_own_artists_and_tags(log):
    events, items = log[0], log[1][["item_id", "artist", "tags"]]
    described, table = events.merge(items), items[items["item_id"].isin(events["item_id"])]
    assert ids(curiopt.recommend(described, settings=CF).lists) == ids(
        curiopt.recommend(events, table, settings=CF).lists
    )
    whole = curiopt.CuriosityModel().fit(events, table).profiles["appetite"].tolist()
    grown = curiopt.CuriosityModel().fit(described[:2000]).update(described[2000:])
    assert grown.profiles["appetite"].tolist() == whole


def test_the_curiosity_model_matches_labels_as_rules_do(log):
    events, items = log
    shouted = items.assign(
        **{c: items[c].where(items.index % 2 == 0, items[c].str.upper()) for c in ("artist", "tags")}
    )
    one, other = (curiopt.CuriosityModel().fit(events, table).profiles for table in (items, shouted))
    pd.testing.assert_frame_equal(one, other)


def test_tags_of_the_test_period_change_no_study(log):
    events = log[0].merge(log[1][["item_id", "tags"]])
    cut = events["timestamp"].quantile(0.8)
    retagged = events.assign(tags=events["tags"].where(events["timestamp"] < cut, "later"))
    logs = (events, retagged, events.drop(columns="tags"))
    one, other, bare = (studies.evaluate(each, settings=CF, test_from=cut).results for each in logs)
    assert one.equals(other) and not one.equals(bare)
    one, other = (studies.tune(each, settings=CF, test_from=cut, thetas=[1], cs=[1]) for each in logs[:2])
    assert one.results.equals(other.results) and one.changes.equals(other.changes)


def test_candidates_own_stimulus_is_used(log, own):
    candidates, made_at = own
    contrary = candidates.assign(novelty=0.5, curiousness=1 / (1 + candidates["score"]), atp=0.5)
    settings = Settings(k=5, theta=1, rules=(Pin(log[0]["item_id"][0]),))
    found = studies.evaluate(*log, candidates=contrary, made_at=made_at, settings=settings)
    listed = found.lists[found.lists["ranking"] == "reranked"].merge(contrary, on=["user_id", "item_id"])
    assert len(listed) and listed["curiousness_x"].equals(listed["curiousness_y"])
    with_own, without = (
        studies.tune(*log, candidates=table, made_at=made_at, thetas=[1], cs=[1]).results
        for table in (contrary, candidates)
    )
    assert not with_own["precision"].equals(without["precision"])
    with pytest.raises(InputError, match="not all of novelty, curiousness and atp"):
        studies.tune(*log, candidates=contrary.drop(columns="atp"), made_at=made_at)


def test_studies_read_scores_as_rerank_does(log, own):
    candidates, made_at = own

    def lists(table, **settings):
        return ids(
            studies.evaluate(*log, candidates=table, made_at=made_at, settings=Settings(**settings)).lists
        )

    assert lists(candidates.assign(score=-candidates["score"]), lower_is_better=True) == lists(candidates)
    best = candidates.groupby("user_id").head(1)
    assert lists(pd.concat([candidates, best.assign(score=-math.inf)])) == lists(candidates.drop(best.index))
    with pytest.raises(InputError, match="for your own candidates"):
        curiopt.recommend(*log, lower_is_better=True)


def test_a_grade_of_0_is_no_hit_and_ndcg_uses_the_grades():
    lists = pd.DataFrame({"user_id": [1, 1, 1, 2], "item_id": list("abca")})
    test = pd.DataFrame({"user_id": [1, 1, 1, 1, 2], "item_id": list("abcca"), "stars": [1, 0, 3, 2, 0]})
    assert metrics.precision(lists, test, k=3, grade="stars").tolist() == [2 / 3, 0]
    assert metrics.recall(lists, test, k=2, grade="stars").tolist() == [0.5, 0]
    assert metrics.ndcg(lists, test, k=3, grade="stars").tolist() == pytest.approx(
        [2.5 / (3 + 1 / math.log2(3)), 0]
    )
    assert metrics.ndcg(lists, test, k=3).tolist() == [1, 1]


def test_evaluate_takes_grades(log):
    events = log[0].assign(liked=log[0]["item_id"] % 2)
    graded, plain = (
        studies.evaluate(events, log[1], settings=CF, grade=grade).lists for grade in ("liked", None)
    )
    assert graded["hit"].any() and graded["hit"].equals(plain["hit"] & (plain["item_id"] % 2 == 1))
