"""A log or an item table means the same from a file, a DataFrame, Polars and Arrow. Or all of them refuse it."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curiopt import InputError
from curiopt.data import read_events, read_items
from curiopt.data.cleaning.item_table import as_items
from curiopt.data.ids import id_text
from curiopt.data.log import as_log
from curiopt.data.tables import as_frame

REFUSED = "refused"
IDS = [
    [1, 2, 2**60, 2**60 + 1],
    [1.0, 2.0, 1e13],
    [1.0, 2.0**53],
    ["7", "007", " 7", "a", "A", "Björk", "Bjo\u0308rk", "+4915"],
    ["ann", "bob", "\\N", "NULL", "", None],
    ["1", "1.152921504606847e+18"],
]
NOON = pd.Timestamp("2024-01-31 12:00")
TIMES = [
    [1_700_000_000, 1_700_000_001],
    [1_700_000_000_000, 1_700_000_001],
    [1_700_000_000.5, 1_700_000_001.0],
    ["1700000000000", " 1700000001000"],
    [20240101, 20240131],
    ["20240101", "20240131"],
    [202401011200, 202401311200],
    [45_000, 45_001],
    ["2024-01-01T10:00+09:00", "2024-01-01T10:01Z", "2024-01-01 10:01"],
    ["2024-01-01 10:00 UTC", "NULL"],
    ["31/01/2024 10:00", "01/02/2024 10:00"],
    [NOON, NOON + pd.Timedelta(microseconds=1)],
    [NOON.tz_localize("Asia/Tokyo")],
    [NOON.date()],
]
LABELS = ["Kite", " Kite", "Red\u00a0Kite", "Björk", "Bjo\u0308rk", "NA", "#N/A", "\\N", "", None]
TAGS = ["rock", "pop | rock", "['jazz', 'pop']", "(no genres listed)", "NULL", None]


def drawn(random, cells, count):
    return [cells[place] for place in random.integers(len(cells), size=count)]


def meanings(columns, folder, read, meaning):
    """What the columns mean by each way in. Leaving out a file's incomplete rows counts as refusing them."""
    frame, arrow = pd.DataFrame(columns), pa.table(columns)
    frame.to_csv(folder / "a.csv", index=False)
    pq.write_table(arrow, folder / "a.parquet")
    ways = {
        "csv": lambda: read(folder / "a.csv"),
        "parquet": lambda: read(folder / "a.parquet"),
        "pandas": lambda: frame,
        "objects": lambda: frame.astype(object),
        "categories": lambda: frame.astype("category"),
        "arrow": lambda: arrow,
        "polars": lambda: pl.DataFrame(columns),
    }
    found = {}
    for name, way in ways.items():
        try:
            with warnings.catch_warnings(action="error"):
                found[name] = meaning(way())
        except (InputError, UserWarning):
            found[name] = REFUSED
    return found


def of_log(table):
    log = as_log(table)
    ids = [list(map(id_text, own)) for own in (log.users.ids[log.user], log.items.ids[log.item])]
    return [*ids, log.user.tolist(), log.item.tolist(), log.time.tolist()]


def of_items(table):
    rows = as_items(as_frame(table, "items")).astype(object).to_numpy()
    return [[None if pd.isna(cell) else id_text(cell) for cell in row] for row in rows]


@pytest.mark.parametrize("seed", range(2 * len(TIMES)))
def test_a_log(tmp_path, seed):
    random = np.random.default_rng(seed)
    users = IDS[seed % len(IDS)] if seed < len(TIMES) else IDS[0]
    columns = {"user_id": users, "item_id": IDS[3], "timestamp": TIMES[seed % len(TIMES)]}
    columns = {name: drawn(random, cells, 5) for name, cells in columns.items()}
    found = meanings(columns, tmp_path, read_events, of_log)
    assert found == dict.fromkeys(found, found["csv"]), columns


@pytest.mark.parametrize("seed", range(20))
def test_an_item_table(tmp_path, seed):
    random = np.random.default_rng(seed)
    columns = {"item_id": IDS[seed % 4], "artist": LABELS, "tags": TAGS, "price": [1.5, 1.5, 2.0, None]}
    columns = {name: drawn(random, cells, 3) for name, cells in columns.items()}
    found = meanings(columns, tmp_path, read_items, of_items)
    assert found == dict.fromkeys(found, found["csv"]), columns


def test_the_meaning_is_the_right_one(tmp_path):
    columns = {"user_id": [" 7", "7"], "item_id": [1.0, 1e13], "timestamp": ["31/01/1970", "01/02/1970"]}
    days = [30 * 86_400 * 10**6, 31 * 86_400 * 10**6]
    for found in meanings(columns, tmp_path, read_events, of_log).values():
        assert found == [["7", "7"], ["1", "10000000000000"], [0, 0], [0, 1], days]
    columns = {
        "item_id": [1, 1, 2],
        "artist": ["Bjo\u0308rk", "Björk ", "\\N"],
        "tags": ["['b']", "a", "NULL"],
    }
    for found in meanings(columns, tmp_path, read_items, of_items).values():
        assert found == [["1", "Björk", "a|b"], ["2", None, None]]
    columns = {"user_id": [1], "item_id": [1], "timestamp": [20240101]}
    assert set(meanings(columns, tmp_path, read_events, of_log).values()) == {REFUSED}
