import datetime
import io
import logging
import warnings

import numpy as np
import pandas as pd
import pytest

from curiopt import CurioptWarning, CuriosityModel, InputError
from tests.curiosity.equations import DAY, SETTINGS, START, all_pairs, event_frame, item_frame, random_log

ROWS, CATALOGUE = random_log(0, events=200)
EVENTS, ITEMS = event_frame(ROWS), item_frame(CATALOGUE)
LATER = START + 52 * DAY


@pytest.fixture(scope="module")
def model():
    return CuriosityModel().fit(EVENTS, ITEMS.assign(minutes=ITEMS["item_id"] / 2))


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("at", [None, LATER])
def test_one_request_has_the_very_values_of_the_batch(options, at, any_block_size):
    model = CuriosityModel(**options).fit(EVENTS, ITEMS)
    for user, rows in model.score(all_pairs(), at=at).groupby("user_id"):
        live = model.score_one(user, rows["item_id"], at)
        for name in ("novelty", "curiousness", "seen", "atp", "known_user"):
            assert (getattr(live, name) == rows[name].to_numpy()).all()
        known = live.item_codes >= 0
        assert known.tolist() == rows["known_item"].tolist()
        assert (
            live.item_table["artist"].array.take(live.item_codes[known]).equals(rows["artist"].array[known])
        )


def test_rows_keep_their_order_index_and_columns(model):
    candidates = pd.DataFrame({"user_id": [2, 0, 2], "item_id": [5, 99, 4], "artist": "mine", "novelty": -1})
    candidates.index = ["z", "a", "z"]
    before = candidates.copy()
    scored = model.score(candidates)
    assert scored[["user_id", "item_id", "artist"]].equals(before.drop(columns="novelty"))
    np.testing.assert_array_equal(scored["minutes"], [2.5, np.nan, 2])
    assert (scored["novelty"] >= 0).all()
    assert candidates.equals(before)


def test_no_candidates(model):
    assert list(model.score(all_pairs()[:0]).columns) == list(model.score(all_pairs()).columns)
    assert model.score_one(0, []).novelty.shape == (0,)


def test_unknown_users_take_the_populations_curve_and_unknown_items_are_wholly_new(model):
    scored = model.score(pd.DataFrame({"user_id": ["who", 1, 1], "item_id": [3, "what", 3]}))
    assert scored["known_user"].tolist() == [False, True, True]
    assert scored["known_item"].tolist() == [True, False, True]
    assert (scored["novelty"] == 1).tolist() == [True, True, False]
    assert scored["atp"][0] == model.population.atp != scored["atp"][1]


@pytest.mark.parametrize("spell", [int, str, float, np.int32, np.float32, np.str_])
def test_ids_match_whatever_their_type(model, spell):
    as_text = CuriosityModel().fit(EVENTS.astype({"user_id": str, "item_id": str}), ITEMS)
    expected = model.score_one(1, [3, 4, 99]).novelty.tolist()
    items = [spell(item) for item in (3, 4, 99)]
    for fitted in (model, as_text):
        assert fitted.score_one(spell(1), items).novelty.tolist() == expected
        assert (
            fitted.score(pd.DataFrame({"user_id": spell(1), "item_id": items}))["novelty"].tolist()
            == expected
        )


def test_leading_zeros_make_another_id():
    events = pd.DataFrame({"user_id": "u", "item_id": "007", "timestamp": [START, START + 1, START + DAY]})
    assert CuriosityModel().fit(events).score_one("u", ["007", "7", 7]).seen.tolist() == [True, False, False]


def test_at_is_read_in_any_form(model):
    stamp = pd.Timestamp(LATER, unit="s")
    zoned = datetime.datetime.fromtimestamp(LATER, datetime.timezone(datetime.timedelta(hours=-7)))
    forms = [LATER, float(LATER), LATER * 1000, stamp, stamp.to_datetime64(), zoned, zoned.isoformat()]
    assert len({model.score_one(1, [3], at).novelty[0] for at in forms}) == 1


def test_a_time_before_the_last_event_is_refused(model):
    last = EVENTS.query("user_id == 1")["timestamp"].max()
    assert model.score_one(1, [3], last).novelty == model.score_one(1, [3]).novelty
    with pytest.raises(InputError, match="before the last event of user 1"):
        model.score_one(1, [3], last - 1)
    with pytest.raises(InputError, match="before the last event of user 1"):
        model.score(pd.DataFrame({"user_id": [1], "item_id": [3]}), at=last - 1)


@pytest.mark.parametrize(
    ("user", "items", "cause"),
    [
        (None, [1], "user_id is None"),
        ([1], [1], r"user_id is \[1\]"),
        (1, [1, float("nan")], r"item_ids\[1\] is nan"),
        (1, np.ones((2, 2)), r"item_ids\[0\]"),
        (1, "abc", "sequence of ids"),
        (1, 5, "sequence of ids"),
    ],
)
def test_a_bad_request_is_refused(model, user, items, cause):
    with pytest.raises(InputError, match=cause):
        model.score_one(user, items)


@pytest.mark.parametrize(
    "options",
    [
        {"rho_item": -1},
        {"rho_time": float("nan")},
        {"rho_tag": "0.1"},
        {"weights": (1, 1)},
        {"weights": (0, 0, 0)},
        {"window_events": 0},
        {"window_records": 2.5},
        {"window_days": 0},
        {"window_days": 1, "window_events": 1},
        {"min_events": 0},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        CuriosityModel(**options)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: CuriosityModel().score(all_pairs()), "not fitted"),
        (lambda: CuriosityModel().update(EVENTS), "not fitted"),
        (lambda: CuriosityModel().fit(EVENTS.drop(columns="timestamp")), "no timestamp column"),
        (lambda: CuriosityModel().fit(EVENTS, ITEMS.drop(columns="item_id")), "no item_id column"),
        (lambda: CuriosityModel(artist_column="brand").fit(EVENTS, ITEMS), "no brand column. Found: item_id"),
        (
            lambda: CuriosityModel().fit(EVENTS, pd.concat([ITEMS, ITEMS.assign(artist="Z")])),
            "differ in artist",
        ),
        (lambda: CuriosityModel().fit(EVENTS, period=(LATER, None)), "none of the events"),
        (lambda: CuriosityModel().fit(EVENTS, period=(LATER, START)), "start must come first"),
        (lambda: CuriosityModel().fit(EVENTS, period="2024"), r"give \(start, end\)"),
        (lambda: CuriosityModel().fit(EVENTS).event_novelty("who"), "user who has no events"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_the_item_table_may_come_in_any_shape(model):
    tags = [tags for _, tags in CATALOGUE.values()]
    pyarrow_lists = ITEMS.assign(tags=tags).pipe(lambda t: pd.read_parquet(io.BytesIO(t.to_parquet())))
    shapes = [
        ({}, ITEMS.assign(tags=tags)),
        ({}, pyarrow_lists),
        ({}, ITEMS.assign(tags=[" | ".join(names[:1] + names) for names in tags])),
        ({}, ITEMS.fillna("")),
        ({}, ITEMS.astype({"item_id": str, "artist": "category", "tags": "category"})),
        ({}, ITEMS.assign(artist=ITEMS["artist"].map({"A": 1, "B": 2, "C": 3}))),
        ({}, pd.concat([ITEMS, ITEMS])),
        (
            {"artist_column": "brand", "tags_column": "aisles"},
            ITEMS.set_axis(["item_id", "brand", "aisles"], axis=1),
        ),
    ]
    for options, items in shapes:
        assert CuriosityModel(**options).fit(EVENTS, items).profiles.equals(model.profiles)


def test_awkward_names_stay_text_and_an_artist_is_not_a_tag():
    items = pd.DataFrame({"item_id": range(5), "artist": ["NA", "NA", "null", "=1+1", None]})
    items["tags"] = ["<script>", None, None, "<script>", "NA"]
    model = CuriosityModel().fit(event_frame([(1, 0, START + day * DAY) for day in range(4)]), items)
    scored = model.score(items[["item_id"]].assign(user_id=1))
    assert (scored["novelty"] < 1).tolist() == [True, True, False, True, False]
    assert scored[["artist", "tags"]].equals(items[["artist", "tags"]])


def test_an_item_column_cannot_pass_for_a_result():
    with pytest.warns(CurioptWarning, match="novelty is renamed item_novelty"):
        model = CuriosityModel().fit(EVENTS, ITEMS.assign(novelty=7))
    scored = model.score(all_pairs())
    assert (scored["novelty"].max(), scored["item_novelty"].max()) == (1, 7)


def test_every_fit_reports_its_metadata(caplog):
    events = event_frame([(1, item, START + n * DAY) for n, item in enumerate("aabc")])
    with caplog.at_level(logging.INFO, "curiopt"):
        model = CuriosityModel().fit(events, item_frame({"a": ("A", []), "b": ("B", ["x"])}))
    assert model.coverage == {"artist": 0.75, "tags": 0.25}
    assert caplog.messages == ["Of 4 events, 75% have an artist and 25% have tags."]


def test_unseen_candidates_without_metadata_are_warned_of():
    model = CuriosityModel().fit(EVENTS)
    with pytest.warns(CurioptWarning, match="theta and c have no effect. An item table"):
        model.score(pd.DataFrame({"user_id": 1, "item_id": [98, 99]}))
    with warnings.catch_warnings(action="error"):
        model.score(pd.DataFrame({"user_id": 1, "item_id": [3, 99]}))


def test_a_log_without_variance_gets_a_flat_curve_and_a_warning():
    with pytest.warns(CurioptWarning, match="theta and c have no effect"):
        model = CuriosityModel().fit(EVENTS.drop_duplicates(["user_id", "item_id"]))
    with pytest.warns(CurioptWarning, match="theta and c have no effect"):
        scored = model.score(all_pairs())
    assert (scored[["curiousness", "atp"]] == 1).all(axis=None)
    assert set(model.profiles["curve_source"]) == {"flat"}
