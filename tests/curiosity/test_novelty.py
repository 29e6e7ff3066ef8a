import numpy as np
import pandas as pd
import pytest

from curiopt import CuriosityModel
from tests.curiosity import equations
from tests.curiosity.equations import DAY, SETTINGS, START, all_pairs, event_frame, item_frame, random_log

EXAMPLE_ITEMS = {"a1": ("A", ["rock", "pop"]), "a2": ("A", ["rock"]), "b1": ("B", ["pop", "jazz"])}
EXAMPLE_ROWS = [("u", "a1", START), ("u", "a1", START + 10 * DAY), ("u", "a2", START + 20 * DAY)]


def test_worked_example():
    model = CuriosityModel().fit(event_frame(EXAMPLE_ROWS), item_frame({**EXAMPLE_ITEMS, "c1": (None, [])}))
    names, day_30 = ["a1", "a2", "b1", "c1"], START + 30 * DAY
    scored = model.score(pd.DataFrame({"user_id": "u", "item_id": names}), at=day_30)
    expected = pytest.approx([0.458995, 0.445327, 0.916667, 1], abs=5e-7)
    assert scored["novelty"].tolist() == expected
    assert [equations.novelty(EXAMPLE_ROWS, EXAMPLE_ITEMS, "u", name, day_30) for name in names] == expected


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_every_event_follows_the_equations(options, any_block_size):
    for seed in range(4):
        rows, catalogue = random_log(seed)
        found = CuriosityModel(**options).fit(event_frame(rows), item_frame(catalogue)).event_novelty()
        ordered = sorted(rows, key=lambda row: (row[0], row[2], row[1]))
        seconds = found["timestamp"].astype("int64") // 10**6
        assert list(zip(found["user_id"], found["item_id"], seconds, strict=True)) == ordered
        expected = [equations.novelty(rows, catalogue, *row, **options) for row in ordered]
        np.testing.assert_allclose(found["novelty"], expected, atol=1e-14, rtol=0)


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("days_later", [None, 0, 1.5, 400])
def test_candidates_follow_the_equations(options, days_later, any_block_size):
    rows, catalogue = random_log(7)
    at = None if days_later is None else max(row[2] for row in rows) + int(days_later * DAY)
    model = CuriosityModel(**options).fit(event_frame(rows), item_frame(catalogue))
    for row in model.score(all_pairs(), at=at, terms=True).itertuples():
        last = max((time for user, _, time in rows if user == row.user_id), default=START)
        now, query = at or last, (rows, catalogue, row.user_id, row.item_id)
        expected = equations.novelty(*query, now, inclusive=now == last, **options)
        assert row.novelty == pytest.approx(expected, abs=1e-14)
        past = equations.history(rows, row.user_id, now, inclusive=now == last, **options)
        terms = np.array(equations.terms(past, row.item_id, now, catalogue, **options), dtype=float)
        np.testing.assert_allclose([row.frequency, row.recency, row.dissimilarity], terms, atol=1e-14)
        assert row.seen == any(event[:2] == (row.user_id, row.item_id) for event in rows)


def test_items_in_one_basket_do_not_see_each_other():
    rows = [("u", "a1", START), ("u", "a2", START), ("u", "a1", START), ("u", "a2", START + 1)]
    novelty = CuriosityModel().fit(event_frame(rows), item_frame(EXAMPLE_ITEMS)).event_novelty()["novelty"]
    assert novelty[:3].tolist() == [1, 1, 1]
    assert novelty[3] < 0.5


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_row_order_changes_no_bit(options):
    rows, catalogue = random_log(3, events=200)
    events, items = event_frame(rows), item_frame(catalogue)
    shuffled = CuriosityModel(**options).fit(events.sample(frac=1, random_state=1), items[::-1])
    in_order = CuriosityModel(**options).fit(events.sort_values(["user_id", "timestamp"]), items)
    equations.assert_same_model(shuffled, in_order, all_pairs())


def test_seconds_milliseconds_and_offsets_are_the_same_instants():
    seconds = pd.Series([START, START + 1, START + DAY, START + 3 * DAY])
    zoned = pd.to_datetime(seconds, unit="s", utc=True).dt.tz_convert("Asia/Kolkata")
    events = pd.DataFrame({"user_id": 1, "item_id": [1, 1, 2, 1]})
    tables = [
        CuriosityModel().fit(events.assign(timestamp=times)).event_novelty()
        for times in (seconds, seconds * 1000, zoned, zoned.map(pd.Timestamp.isoformat))
    ]
    assert tables[0]["novelty"][1] < 0.5
    assert all(table.equals(tables[0]) for table in tables)


def test_an_item_without_tags_keeps_a_novelty_when_only_dissimilarity_counts():
    events = event_frame(EXAMPLE_ROWS)
    plain, odd = CuriosityModel().fit(events), CuriosityModel(weights=(0, 0, 1)).fit(events)
    assert odd.score_one("u", ["a1"]).novelty == plain.score_one("u", ["a1"]).novelty


def test_a_real_listener_follows_the_equations(real_data):
    events = pd.read_parquet(real_data / "lastfm-1k/events.parquet", filters=[("user_id", "<=", 3)])
    items = pd.read_csv(real_data / "lastfm-1k/items.csv", keep_default_na=False)
    catalogue = {
        r.item_id: (r.artist or None, r.tags.split("|") if r.tags else []) for r in items.itertuples()
    }
    rows = list(events[events["user_id"] == 3].itertuples(index=False))
    for row in CuriosityModel().fit(events, items).event_novelty(3)[::150].itertuples():
        expected = equations.novelty(rows, catalogue, 3, row.item_id, row.timestamp.timestamp())
        assert row.novelty == pytest.approx(expected, abs=1e-13)
