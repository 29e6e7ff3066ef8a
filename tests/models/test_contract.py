"""What holds for every model."""

import copy
from contextlib import contextmanager
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from curiopt import CurioptWarning, InputError, models
from curiopt.data.progress import listening
from curiopt.models import top_n
from tests.models.cases import TRAINED, VARIANTS, build, every_pair, histories_of, log_of, two_tastes

EVENTS = two_tastes()
HISTORIES = histories_of(EVENTS)
ITEMS = set(EVENTS["item_id"])

every_model = pytest.mark.parametrize("label", VARIANTS)
pytestmark = pytest.mark.filterwarnings("ignore:Replay ranks only past items")


@cache
def fitted(label):
    return build(label, EVENTS).fit(EVENTS)


@every_model
@pytest.mark.parametrize("exclude_seen", [True, False])
def test_lists_are_ranked_and_carry_the_scores_of_their_pairs(label, exclude_seen):
    model = fitted(label)
    lists = model.recommend(n=7, exclude_seen=exclude_seen)
    assert isinstance(model, models.Recommender)
    assert list(lists.columns) == ["user_id", "item_id", "score", "rank"]
    assert lists["user_id"].tolist() == np.repeat(sorted(HISTORIES), 7).tolist()
    assert lists["rank"].tolist() == list(range(1, 8)) * len(HISTORIES)
    assert not lists.duplicated(["user_id", "item_id"]).any()
    assert (lists.groupby("user_id")["score"].diff().dropna() <= 0).all()
    np.testing.assert_allclose(model.score(lists), lists["score"], atol=1e-4)


@every_model
@pytest.mark.parametrize("exclude_seen", [True, False])
def test_no_item_left_out_scores_higher_than_one_in_the_list(label, exclude_seen):
    # These two rank a pool, which is every item once n reaches their number.
    n = len(ITEMS) if label in ("ppbrs", "two-stage") else 5
    lists = fitted(label).recommend(n=n, exclude_seen=exclude_seen).query("rank <= 5")
    pairs = every_pair(EVENTS)
    pairs["score"] = fitted(label).score(pairs)
    if exclude_seen:
        pairs = pairs[[item not in HISTORIES[user] for user, item, _ in pairs.itertuples(index=False)]]
    best = pairs.sort_values(["user_id", "score"], ascending=[True, False]).groupby("user_id").head(5)
    np.testing.assert_allclose(lists["score"], best["score"], atol=1e-4)


@every_model
def test_a_long_list_is_every_unseen_item_without_padding(label):
    lists = fitted(label).recommend(n=1000, exclude_seen=True)
    assert histories_of(lists) == {user: ITEMS - past for user, past in HISTORIES.items()}
    assert np.isfinite(lists["score"]).all()


@every_model
@pytest.mark.filterwarnings("ignore:1 of 3 users are not in")
def test_excluded_items_leave_their_places_to_others(label):
    users, barred = [1, 2, "stranger"], {*range(0, 60, 3), "unknown"}
    assert barred & set(fitted(label).recommend(users, n=9)["item_id"])
    lists = fitted(label).recommend(users, n=9, exclude_items=barred)
    assert lists["rank"].tolist() == list(range(1, 10)) * 3
    assert not barred & set(lists["item_id"])
    assert fitted(label).recommend(users, exclude_items=ITEMS).empty


@every_model
def test_the_size_of_a_block_changes_no_list(label, monkeypatch):
    whole, pairs = fitted(label).recommend(n=5), every_pair(EVENTS).sample(frac=1, random_state=0)
    scores = fitted(label).score(pairs)
    monkeypatch.setattr(top_n, "BLOCK_CELLS", 200)
    assert_frame_equal(fitted(label).recommend(n=5), whole, atol=1e-4)
    np.testing.assert_allclose(fitted(label).score(pairs), scores, atol=1e-4)


@every_model
def test_the_same_seed_gives_the_same_model_whatever_the_row_order_and_the_type_of_the_ids(label):
    events = EVENTS.sample(frac=1, random_state=1).astype({"user_id": str, "item_id": str})
    lists = build(label, events).fit(events).recommend()
    assert_frame_equal(
        lists.astype({"user_id": int, "item_id": int}), fitted(label).recommend(), rtol=0, atol=0
    )


@pytest.mark.parametrize("label", [*TRAINED, "blend", "two-stage"])
def test_another_seed_gives_another_model(label):
    other = build(label, EVENTS, seed=1).fit(EVENTS)
    assert not np.array_equal(other.score(EVENTS), fitted(label).score(EVENTS))


@every_model
def test_fitting_again_forgets_the_earlier_log_and_leaves_a_copy_alone(label):
    later = two_tastes(users=6, items=20, seed=5)
    model = build(label, EVENTS).fit(later)
    earlier, lists, given = copy.copy(model), model.recommend(), EVENTS.copy()
    assert_frame_equal(model.fit(given).recommend(), fitted(label).recommend())
    assert_frame_equal(earlier.recommend(), lists)
    assert_frame_equal(given, EVENTS)


@every_model
def test_users_are_matched_by_their_text_and_served_once(label):
    lists = fitted(label).recommend(["3", 1, 3.0], n=4)
    expected = fitted(label).recommend(n=4).query("user_id in (1, 3)")
    assert lists["item_id"].tolist() == expected["item_id"].tolist()
    assert fitted(label).recommend([]).empty
    assert fitted(label).score(EVENTS.head(0)).shape == (0,)


@every_model
def test_an_unknown_user_gets_the_popular_items_and_is_counted(label):
    with pytest.warns(CurioptWarning, match="1 of 2 users are not in"):
        lists = fitted(label).recommend([1, "007"], n=3)
    listeners = EVENTS.groupby("item_id")["user_id"].nunique()
    popular = sorted(ITEMS, key=lambda item: (-listeners[item], item))[:3]
    assert lists.query("user_id == '007'")["item_id"].tolist() == popular


@every_model
def test_an_unknown_item_gets_the_lowest_score_and_is_counted(label):
    with pytest.warns(CurioptWarning, match="1 of 2 pairs' items are not in"):
        scores = fitted(label).score(pd.DataFrame({"user_id": 2, "item_id": [0, "new"]}))
    known = fitted(label).score(pd.DataFrame({"user_id": 2, "item_id": sorted(ITEMS)}))
    np.testing.assert_allclose(scores, [known[0], known.min()], atol=1e-4)


@every_model
def test_a_user_with_every_item_or_nine_of_ten_ends_training(label):
    events = log_of({"all": [0, *range(10)], "nine": range(9), "few": [0, 1]})
    lists = build(label, events).fit(events).recommend(exclude_seen=True)
    assert histories_of(lists) == {"nine": {9}, "few": set(range(2, 10))}


@every_model
@pytest.mark.filterwarnings("ignore::curiopt.CurioptWarning")
def test_a_log_of_one_event_gives_one_finite_score(label):
    events = log_of({"u": ["NA"]})
    lists = build(label, events).fit(events).recommend(exclude_seen=False)
    assert lists["item_id"].tolist() == ["NA"]
    assert np.isfinite(lists["score"]).all()


@every_model
def test_bad_calls_name_their_cause(label):
    model = build(label, EVENTS)
    for call, message in [
        (model.recommend, "not fitted"),
        (lambda: model.score(EVENTS), "not fitted"),
        (lambda: model.fit(EVENTS.head(0)), "no rows"),
        (lambda: model.fit(EVENTS.drop(columns="item_id")), "item_id"),
        (lambda: model.fit(EVENTS.assign(rating=np.nan)), "rating"),
        (lambda: fitted(label).recommend(n=0), "n is .*Give"),
        (lambda: fitted(label).recommend("12"), "list of user ids"),
        (lambda: fitted(label).recommend(exclude_seen="no"), "exclude_seen"),
        (lambda: fitted(label).score(EVENTS[["user_id"]]), "item_id"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("label", TRAINED)
@pytest.mark.parametrize("rate", [10, 1e30])
def test_a_huge_learning_rate_is_an_error_and_leaves_no_model(label, rate):
    model = build(label, EVENTS, learning_rate=rate)
    with pytest.raises(InputError, match=r"diverged at learning_rate=1"):
        model.fit(EVENTS)
    with pytest.raises(InputError, match="not fitted"):
        model.recommend()


@pytest.mark.parametrize("label", TRAINED)
def test_training_reports_its_progress_to_the_end(label):
    done = {}

    @contextmanager
    def listener(name, total):
        steps = []
        yield steps.append
        done[name] = (sum(steps), total, len(steps))

    model = build(label, EVENTS)
    with listening(listener):
        model.fit(EVENTS)
    taken, total, reports = done[f"Training {type(model).__name__}"]
    assert taken == total
    assert reports >= 10


@pytest.mark.parametrize("label", sorted(set(VARIANTS) - {"popularity", "replay", "svd-rmse", "cur-mfcf"}))
def test_a_collaborative_model_finds_each_users_taste(label):
    lists = fitted(label).recommend(n=5, exclude_seen=True)
    assert (lists["user_id"] % 2 == lists["item_id"] % 2).mean() > 0.85


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bpr", {}, "No model is called 'bpr'. Choose from: popularity"),
        ("spr", {"facors": 3}, "no option 'facors'. Its options: factors"),
        ("spr", {"factors": 0}, "factors is .*Give"),
        ("spr", {"factors": 10**9}, "factors is .*Give"),
        ("spr", {"epochs": 2.5}, "epochs is .*Give"),
        ("spr", {"alpha": float("nan")}, "alpha is .*Give"),
        ("spr", {"predictor": "svd+"}, "predictor is .*Choose from"),
        ("spr", {"learning_rate": 0}, "learning_rate is 0. Give a number above 0"),
        ("spr", {"seed": -1}, "seed is .*Give"),
        ("item-cf", {"max_history": 1}, "max_history is .*Give"),
        ("two-stage", {"repeats": "no"}, "repeats must be"),
        ("two-stage", {"factors": 0}, "factors is .*Give"),
        ("two-stage", {"curiosity": "mine"}, "needs a curiosity model"),
        ("replay", {"days": "7"}, "days is .*Give"),
        ("blend", {"models": "spr"}, "models must be a list"),
        ("blend", {"models": [3]}, "models holds 3"),
        ("blend", {"models": [{"model": "spr", "options": 3}]}, "models holds"),
        ("blend", {"models": ["ppbrs"]}, "cannot be blended"),
        ("blend", {"weights": [1]}, "a number for each of 2"),
        ("blend", {"weights": [1, -1]}, r"weights\[1\]"),
    ],
)
def test_bad_options_are_refused_before_any_training(name, options, message):
    with pytest.raises(InputError, match=message):
        models.create(name, **options)


@pytest.mark.parametrize("name", ["cur-mfcf", "ppbrs"])
def test_a_missing_curiosity_model_is_asked_for(name):
    with pytest.raises(InputError, match="needs a curiosity model"):
        models.create(name).fit(EVENTS)
