"""Files that could pass for something else. Each gives its right value, or a refusal that names the cause."""

import tempfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curiopt import CurioptWarning, InputError
from curiopt.data import read_candidates, read_events, read_items, write_table
from curiopt.data.ids import encode
from curiopt.data.streaming import appending
from curiopt.data.times import instant

pytestmark = pytest.mark.filterwarnings("error::curiopt.errors.CurioptWarning")


@pytest.mark.parametrize(
    ("column", "cells"), [("adult", ("true", "false")), ("price", (90, 5)), ("artist", ("A", "B"))]
)
def test_an_item_whose_rows_disagree_is_refused(saved, column, cells):
    path = saved(f"item,{column}\nb,{cells[0]}\na,{cells[0]}\na,{cells[1]}\n")
    with pytest.raises(InputError, match=f"item_id a has rows that differ in {column}"):
        read_items(path)


def test_rows_that_add_tags_or_fill_gaps_merge(saved):
    items = read_items(saved("item,tags,price,adult\nb,x,,true\na,z,1,false\nb,y,5,true\n"))
    assert items.to_numpy().tolist() == [["b", "x|y", 5, True], ["a", "z", 1, False]]


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.jsonl", "a.xlsx"])
@pytest.mark.parametrize("first", [2.0**53, 2.0**60, 1e16, 2.0**70])
def test_ids_that_a_float_has_rounded_are_refused(tmp_path, name, first):
    table = pd.DataFrame({"user_id": [first, 1.0], "item_id": "a"})
    if name.endswith("xlsx"):
        table.assign(user_id=[max(first, 2.0**60), 1]).to_excel(tmp_path / name)
    else:
        write_table(table, tmp_path / name)
    with pytest.raises(InputError, match="too large to tell ids apart"):
        read_events(tmp_path / name)


@pytest.mark.parametrize(
    "ids", [np.float32([2**24, 1]), np.array([2.0**53, "a"], object), pd.Series([-1e18])]
)
def test_so_are_those_of_any_table(ids):
    with pytest.raises(InputError, match="too large to tell ids apart"):
        encode(ids, "user_id")


def test_long_ids_and_codes_with_an_e_stay_but_a_spreadsheets_cut_is_refused(saved):
    ids = [str(2**60), str(2**60 + 1), "1e20", "12e345", "1.5"]
    assert read_items(saved("\n".join(["item", *ids])))["item_id"].tolist() == ids
    with pytest.raises(InputError, match="data row 2, a float too large"):
        read_items(saved("item\n1\n9.78123E+12\n"))


@pytest.mark.parametrize("gap", ["\\N", "NULL", "#N/A", "<NA>", "NaN"])
def test_a_databases_gap_is_no_user_and_no_group(saved, gap):
    with pytest.warns(CurioptWarning, match="2 with no user"):
        events = read_events(saved(f"user,item\nann,a\n{gap},b\n{gap},c\n"))
    assert events["user_id"].tolist() == ["ann"]
    items = read_items(saved(f"item,artist,brand\na,{gap},{gap}\nb,Kite,Acme\n"))
    assert items.isna().sum().tolist() == [0, 1, 1]


def test_a_user_called_null_is_kept_with_a_warning(saved):
    with pytest.warns(CurioptWarning, match="--where 'user != null'"):
        assert len(read_events(saved("user,item\nann,a\nnull,b\n"))) == 2


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (["1.1", "1.10", "2"], ["1.1", "1.10", "2"]),
        (["1,5", "1,50", "1.234,5"], ["1.5", "1.50", "1234.5"]),
        (["1.1", "1.20", "2"], [1.1, 1.2, 2]),
    ],
)
def test_labels_become_numbers_only_where_none_merge(saved, cells, read):
    path = saved("item\tlabel\n" + "".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)))
    assert read_items(path)["label"].tolist() == read


@pytest.mark.parametrize(
    ("where", "kept"), [("v = 1.1", ["a"]), ("v = 2", ["c", "d"]), ("v < 2", ["a", "b"])]
)
def test_a_filter_tells_such_labels_apart(saved, where, kept):
    path = saved("user,item,v\nu,a,1.1\nu,b,1.10\nu,c,2\nu,d,2.0\n")
    assert read_events(path, where=where)["item_id"].tolist() == kept


@pytest.mark.parametrize("zoned", ["10:00+09:00", "01:00Z", "01:00 UTC"])
def test_times_with_and_without_a_zone_need_the_zone(saved, zoned):
    path = saved(f"user,item,time\nu,a,2024-01-01 {zoned}\nu,b,2024-01-01 10:01\n")
    with pytest.raises(InputError, match=r"data row 2, which names no zone.*--time-zone"):
        read_events(path)
    times = read_events(path, time_zone="Asia/Tokyo")["timestamp"]
    assert times.dt.strftime("%H:%M").tolist() == ["01:00", "01:01"]


def test_so_do_the_files_of_a_folder(tmp_path):
    for name, time in {"a": "2024-01-01 10:00+09:00", "b": "2024-01-01 10:01"}.items():
        table = pd.DataFrame({"user": [1], "item": 2, "time": pd.Timestamp(time)})
        table.to_parquet(tmp_path / f"{name}.parquet")
    with pytest.raises(InputError, match="--time-zone"):
        read_events(tmp_path)
    for path, read in {tmp_path: ["01:00", "01:01"], tmp_path / "b.parquet": ["01:01"]}.items():
        assert read_events(path, time_zone="Asia/Tokyo")["timestamp"].dt.strftime("%H:%M").tolist() == read


def test_a_zone_has_its_summer_time_and_must_exist(saved):
    path = saved("user,item,time\nu,a,2024-01-01 12:00\nu,a,2024-07-01 12:00\nu,a,2024-10-27 02:30\n")
    assert read_events(path, time_zone="Europe/Berlin")["timestamp"].dt.hour.tolist() == [11, 10, 0]
    with pytest.raises(InputError, match="--time-zone is 'Berlin'"):
        read_events(path, time_zone="Berlin")


def test_one_time_that_could_be_a_date_is_refused():
    with pytest.raises(InputError, match="a date, or Unix time"):
        instant(20240101)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "item,artist,price\na,A,1\nb,5\nc,C,2\n", "line 3: fewer than 3 fields"),
        ("a.csv", "Title\nitem,artist,price\na,A,1\n\n\nb,B", "line 6: fewer than 3 fields"),
        ("a.tsv", "item\tartist\na\nb\tB\n", "line 2: fewer than 2 fields"),
        ("a.json", '[{"item": 1},\n{"item": 2},\n\n', "line 2: the JSON array ends without"),
        ("a.json", ' [{"item": 1}', "line 1: the JSON array ends without"),
    ],
)
def test_what_is_cut_short_is_refused_by_its_line(saved, name, text, message):
    with pytest.raises(InputError, match=message):
        read_items(saved(text, name))


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/properties", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("given", [".", "table", "table/day=1"])
def test_a_table_with_a_log_of_deletions_is_refused(saved, tmp_path, log, given):
    saved("{}", f"table/{log}")
    pd.DataFrame({"user": [1], "item": 2}).to_parquet(saved("", "table/day=1/a.parquet"))
    with pytest.raises(InputError, match="deleted and replaced rows"):
        read_events(tmp_path / given)


def test_a_damaged_parquet_page_is_refused(tmp_path):
    table, path = pd.DataFrame({"user_id": [1], "item_id": 2, "score": 0.25}), tmp_path / "a.parquet"

    def streamed(table, path):
        with appending(path) as append:
            append(table)

    for write in (write_table, streamed):
        write(table, path)
        path.write_bytes(
            path.read_bytes().replace(np.float64(0.25).tobytes(), np.float64(16384).tobytes(), 1)
        )
        with pytest.raises(InputError, match="checksum"):
            read_candidates(path)


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", "user,item\nu,a\n"), ("a.jsonl", '{"user": "u", "item": "a"}')]
)
def test_a_temporary_folders_name_is_no_column(saved, tmp_path, monkeypatch, name, text):
    (folder := tmp_path / "c1=zzz" / "json=zzz").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    assert read_events(saved(text, name)).to_numpy().tolist() == [["u", "a"]]


def test_nor_is_that_of_an_outputs_folder(tmp_path):
    (folder := tmp_path / "date=2024-01-01").mkdir()
    with appending(folder / "l.parquet") as append:
        append(pd.DataFrame({"a": [1]}))
        append(pd.DataFrame({"a": [2.5]}))
    assert pq.ParquetFile(folder / "l.parquet").read() == pa.table({"a": [1, 2.5]})


def workbook(path, cell):
    book = openpyxl.Workbook()
    for row in (["item", "artist", "note"], ["a", "Kite", "=1+1"], ["b", cell]):
        book.active.append(row)
    book.save(path)
    return path


def test_a_formula_without_its_result_is_refused_where_it_is_read(tmp_path):
    with pytest.raises(InputError, match="artist in cell B3 is a formula with no saved result"):
        read_items(workbook(tmp_path / "a.xlsx", "=B2"), columns=[])


@pytest.mark.parametrize(("result", "read"), [("Kite", "Kite"), ("", "")])
def test_a_formula_gives_its_saved_result(tmp_path, result, read):
    with (
        zipfile.ZipFile(workbook(tmp_path / "a.xlsx", "=B2")) as bare,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as computed,
    ):
        for name in bare.namelist():
            cell = f'<c r="B3" t="str"><f>B2</f><v>{result}</v>'.encode()
            computed.writestr(name, bare.read(name).replace(b'<c r="B3"><f>B2</f>', cell))
    assert read_items(tmp_path / "b.xlsx", columns=[])["artist"].fillna("").tolist() == ["Kite", read]


@pytest.mark.parametrize("error", ["#N/A", "#REF!"])
def test_a_workbooks_error_is_a_gap(tmp_path, error):
    assert read_items(workbook(tmp_path / "a.xlsx", error), columns=[])["artist"].isna().tolist() == [
        False,
        True,
    ]
