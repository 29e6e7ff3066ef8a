"""Parquet as its various writers save it. One process and a cluster's reader must give the same rows."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curiopt import CurioptWarning, InputError
from curiopt.cluster.source import Reader, Source
from curiopt.data import read_candidates, read_events, read_items
from curiopt.data.cleaning.cleaner import Notes

pytestmark = pytest.mark.filterwarnings("error::curiopt.errors.CurioptWarning")

NOON = dt.datetime(2024, 1, 1, 12, tzinfo=dt.UTC)


def in_pieces(path, kind, **options):
    """What a cluster's workers read, two rows at a time, and what its client then says."""
    reader, total, frames = Reader(Source(path, **options), kind), Notes(), []
    for piece in reader.pieces(2)[0]:
        notes = Notes()
        frames += reader.worker.read(piece, 2, notes)
        total.add(notes)
    reader.cleaner.tell(total)
    return pd.concat([frame.astype(object) for frame in frames])


def events(path, **options):
    rows = read_events(path, **options).to_numpy().tolist()
    assert in_pieces(path, "events", **options).to_numpy().tolist() == rows
    return rows


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"user_id": ["u"], "item_id": ["i"], "timestamp": [NOON], **columns}), path)
    return path


@pytest.mark.parametrize("users", [["007", "a b/c=d%"], [1, 2]])
@pytest.mark.parametrize("keys", [["user_id"], ["day", "user_id"]])
def test_a_polars_folder_whose_files_also_hold_the_key(tmp_path, users, keys):
    table = pl.DataFrame({"user_id": users, "item_id": ["x", "y"], "timestamp": NOON, "day": NOON.date()})
    table.with_columns(pl.col("item_id").cast(pl.Categorical)).write_parquet(
        tmp_path / "log", partition_by=keys
    )
    assert events(tmp_path / "log") == [[users[0], "x", NOON], [users[1], "y", NOON]]


def test_keys_that_only_the_folders_hold(tmp_path):
    table = pa.table({"user_id": ["a b/c", None], "item_id": ["x", "y"], "timestamp": [NOON] * 2})
    pq.write_to_dataset(table, tmp_path / "month=1" / "log", partition_cols=["user_id"])
    with pytest.warns(CurioptWarning, match="1 with no user"):
        assert events(tmp_path / "month=1" / "log") == [["a b/c", "x", NOON]]


@pytest.mark.parametrize(
    ("name", "first", "second", "rows"),
    [
        ("item_id", ["i"], pa.array(["j"]).dictionary_encode(), ["i", "j"]),
        ("item_id", pa.array(["i"], pa.large_string()), pa.array([b"j"]), ["i", "j"]),
        ("item_id", [7], ["j"], ["7", "j"]),
        ("item_id", [7], [8.0], [7, 8]),
        ("item_id", [-1], pa.array([2**63], pa.uint64()), ["-1", str(2**63)]),
        ("timestamp", [NOON], pa.array([NOON], pa.timestamp("ns", "+00:00")), [NOON, NOON]),
        ("timestamp", [NOON.date()], [NOON.replace(tzinfo=None)], [NOON.replace(hour=0), NOON]),
        ("item_id", ["10000000000000"], [1e13], ["10000000000000"] * 2),
        ("item_id", ["j"], [1.5], ["j", "1.5"]),
        ("unread", [1], [{"a": ["b"]}], None),
    ],
)
def test_files_of_a_folder_may_differ_in_a_columns_type(tmp_path, name, first, second, rows):
    write(tmp_path / "a.parquet", **{name: first})
    write(tmp_path / "b.parquet", **{name: second})
    read = pd.DataFrame(events(tmp_path), columns=["user_id", "item_id", "timestamp"])
    assert len(read) == 2
    assert rows is None or read[name].tolist() == rows


def test_a_column_that_some_files_lack(tmp_path):
    write(tmp_path / "a.parquet", item_id=[1])
    write(tmp_path / "b.parquet", item_id=[2], price=[2.5], artist=["A"])
    write(tmp_path / "c.parquet", item_id=[3], price=[None], artist=[None])
    assert read_items(tmp_path)[["price", "artist"]].fillna(
        {"price": 0, "artist": ""}
    ).to_numpy().tolist() == [
        [0, ""],
        [2.5, "A"],
        [0, ""],
    ]


KEY = uuid.UUID(int=0x61)


@pytest.mark.parametrize(
    ("ids", "texts"),
    [
        (pa.array(map(Decimal, ["2", "0", "100", "1.50"]), pa.decimal128(38, 9)), ["2", "0", "100", "1.5"]),
        (pa.array([Decimal(10**37)], pa.decimal128(38, 0)), [str(10**37)]),
        (pa.array([KEY.bytes], pa.binary(16)), [str(KEY)]),
        (pa.array([b"abc", b"\xff\x00"], pa.large_binary()), ["abc", "ff00"]),
    ],
)
def test_ids_of_any_type(tmp_path, ids, texts):
    pq.write_table(pa.table({"item_id": ids}), tmp_path / "a.parquet")
    assert read_items(tmp_path / "a.parquet")["item_id"].tolist() == texts


def test_uuids_as_duckdb_writes_them(tmp_path):
    duckdb.sql(f"SELECT '{KEY}'::UUID AS item_id").write_parquet(str(tmp_path / "a.parquet"))
    assert read_items(tmp_path / "a.parquet")["item_id"].tolist() == [str(KEY)]


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="older Arrow writes no string_view")
def test_string_views_are_trimmed(tmp_path):
    tags = pa.array([["a", None, "b"]], pa.list_(pa.string_view()))
    write(tmp_path / "a.parquet", item_id=pa.array([" i "], pa.string_view()), tags=tags)
    assert read_items(tmp_path / "a.parquet")[["item_id", "tags"]].iloc[0].tolist() == ["i", "a|b"]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 16, 2, name="item_id"),
        pd.Index([5, 3, 9], name="movieId"),
        pd.Index(["a", "b", "c"]),
    ],
)
def test_ids_saved_as_a_pandas_index(tmp_path, index):
    table = pd.DataFrame({"user": "u", "time": NOON}, index=index)
    table.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    assert read_items(tmp_path / "a.parquet")["item_id"].tolist() == index.tolist()
    if index.name:
        assert [row[1] for row in events(tmp_path / "a.parquet")] == index.tolist()


def test_an_unnamed_index_of_numbers_must_be_asked_for(tmp_path):
    pd.DataFrame({"StockCode": ["a", "b", "c"]}, index=[4, 9, 2]).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"StockCode, __index_level_0__.*--items-id-column"):
        read_items(tmp_path / "a.parquet")
    assert read_items(tmp_path / "a.parquet", item_column="__index_level_0__")["item_id"].tolist() == [
        4,
        9,
        2,
    ]


def test_columns_of_odd_types_do_no_harm(tmp_path):
    odd = {
        "thumbnail": [b"\x89PNG\xff" * 50_000],
        "pictures": [[b"\xff"]],
        "vector": pa.array([[0.5, 1.0]], pa.list_(pa.float32(), 2)),
        "sizes": pa.array([[("s", 1)]], pa.map_(pa.string(), pa.int8())),
        "details": [{"a": [1]}],
        "length": [dt.timedelta(seconds=3)],
        "opens": [dt.time(9)],
        "ends": [dt.date(9999, 12, 31)],
        "half": pa.array(np.array([0.5], np.float16)),
    }
    item = read_items(write(tmp_path / "a.parquet", **odd)).iloc[0]
    assert set(odd) < set(item.index)
    assert (item["item_id"], item["vector"], item["half"]) == ("i", "0.5|1", 0.5)
    assert item["thumbnail"].startswith("250000 bytes")


def test_the_file_at_fault_in_a_folder_is_named(tmp_path):
    whole = write(tmp_path / "a.parquet").read_bytes()
    (tmp_path / "b.parquet").write_bytes(whole[:-20])
    with pytest.raises(InputError, match=r"b\.parquet is truncated"):
        read_events(tmp_path)
    (tmp_path / "b.parquet").rename(tmp_path / "notes.txt").write_text("x")
    with pytest.raises(InputError, match=r"notes\.txt in it is not Parquet"):
        read_events(tmp_path)


def test_pieces_are_cleaned_and_reported_as_the_whole_is(tmp_path, caplog):
    table = {
        "artist": [" A", "A", None, "B", "B", "B", "C"],
        "track": [1, 2, 3, 1, 2, 3, 1],
        "score": [1, -np.inf, 3, 4, 5, 6, 7],
        "stock": [1, 1, 1, 0, 1, 1, 1],
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet", row_group_size=2)
    options = {"user_column": "none", "item_column": "artist,track", "where": "stock > 0", "columns": []}
    told = []
    for read in (read_candidates, lambda path, **given: in_pieces(path, "candidates", **given)):
        caplog.clear()
        with caplog.at_level("INFO", "curiopt"), pytest.warns(CurioptWarning) as caught:
            rows = read(tmp_path / "a.parquet", exclude_items=["C/_/1", "absent"], **options)
        assert rows["item_id"].tolist() == ["A/_/1", "A/_/2", "B/_/2", "B/_/3"]
        assert rows["score"].tolist() == [1, -np.inf, 5, 6]
        told.append([str(warning.message) for warning in caught] + caplog.messages[:2])
    assert told[0] == told[1]
    assert "1 of 7 rows (1 with no item; the first is data row 3)" in told[0][0]


@pytest.mark.parametrize("times", [["1700000000", "1700000000000"], ["13/01/2024", "01/13/2024"]])
def test_pieces_must_agree_on_the_form_of_their_times(tmp_path, times):
    table = pa.table({"user": [1] * 4, "item": [1] * 4, "time": np.repeat(times, 2)})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    with pytest.raises(InputError, match="several units or forms"):
        in_pieces(tmp_path / "a.parquet", "events")


def test_a_cluster_says_that_it_needs_a_log_on_disk():
    with pytest.raises(InputError, match="reads events from Parquet, not from a DataFrame"):
        Reader(pl.DataFrame({"user_id": [1]}), "events")
