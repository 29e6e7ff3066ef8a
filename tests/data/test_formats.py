"""Every format and spelling of one small log must give the same rows."""

import bz2
import gzip
import json
import lzma
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curiopt import CurioptWarning, InputError
from curiopt.data import read_events, read_items
from curiopt.data.limits import MAX_FIELD_LENGTH

pytestmark = pytest.mark.filterwarnings("error::curiopt.errors.CurioptWarning")

HEADER = "user_id,item_id,timestamp,rating\n"
BODY = "007,NA,1700000000,4.5\n7,Björk,1700000001,3\n7,null,1700000002,0.5\n"
CLEAN = HEADER + BODY
ROWS = [("007", "NA", 1700000000, 4.5), ("7", "Björk", 1700000001, 3.0), ("7", "null", 1700000002, 0.5)]
NAMES = HEADER.strip().split(",")


def rows(events):
    assert list(events.columns) == NAMES
    return [(u, i, t.timestamp(), r) for u, i, t, r in events.itertuples(index=False)]


SPELLINGS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("4.5", '"4,5"').replace("0.5", '"0,5"'),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + HEADER + "\n  \n" + BODY.replace("\n", "\n,,,\n\n"),
    "title": "Plays by user, item and day\n\n" + CLEAN,
    "title over semicolons": 'A 12" report, final\n;;;\n' + CLEAN.replace(",", ";"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "other names": "userId,MOVIEID,Date Time,Stars\n" + BODY,
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_csv(saved, spelling):
    assert rows(read_events(saved(SPELLINGS[spelling]))) == ROWS


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}


@pytest.fixture(params=["csv", "TSV", "jsonl", "json", "parquet", "xlsx"])
def log_file(request, tmp_path):
    path, table = tmp_path / f"log [1]*.{request.param}", pd.DataFrame(ROWS, columns=NAMES)
    writers = {
        "csv": lambda: table.to_csv(path, index=False),
        "TSV": lambda: table.to_csv(path, index=False, sep="\t"),
        "jsonl": lambda: table.to_json(path, orient="records", lines=True),
        "json": lambda: table.to_json(path, orient="records"),
        "parquet": lambda: table.set_index("user_id").to_parquet(path),
        "xlsx": lambda: table.to_excel(path, index=False),
    }
    writers[request.param]()
    return path


def test_formats_plain_and_compressed(log_file, saved):
    assert rows(read_events(log_file)) == ROWS
    for suffix, compress in COMPRESSORS.items():
        assert rows(read_events(saved(compress(log_file.read_bytes()), f"{log_file.name}.{suffix}"))) == ROWS
    with zipfile.ZipFile(log_file.with_name("log.zip"), "w") as archive:
        archive.write(log_file, log_file.name)
    assert rows(read_events(log_file.with_name("log.zip"))) == ROWS


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_truncated_download_is_refused(saved, suffix):
    whole = COMPRESSORS[suffix]((HEADER + "".join(f"u,{i},1700000000,1\n" for i in range(5000))).encode())
    with pytest.raises(InputError, match="truncated"):
        read_events(saved(whole[:-20], f"log.csv.{suffix}"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "\n \n", "is empty"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", BODY, "give --header"),
        ("a.csv", CLEAN + "1,2,3,4,5\n", "line 5: more than 4 fields"),
        ("a.csv", "Title\n" + CLEAN + "1,2,3,4,5\n", "line 6: more than 4 fields"),
        ("a.parquet", CLEAN, "not what its name says"),
        ("a.xlsx", CLEAN, "not what its name says"),
        ("a.csv.gz", CLEAN, "not what its name says"),
        ("a.jsonl", CLEAN, "not JSON Lines"),
        ("a.xls", CLEAN, "not read"),
    ],
)
def test_unusable_files(saved, name, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read_events(saved(content, name))
    assert name in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_flag(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read_events(path)
    assert rows(read_events(path, encoding=encoding)) == ROWS


def test_header_and_delimiter_can_be_given(saved):
    assert rows(read_events(saved(BODY.replace(",", " ")), header=NAMES, delimiter=" ")) == ROWS


def test_a_folder_of_parquet_keeps_ids_in_folder_names_as_text(tmp_path):
    pd.DataFrame(ROWS, columns=NAMES).to_parquet(tmp_path / "log", partition_cols=["user_id"])
    (tmp_path / "log" / "_SUCCESS").touch()
    assert rows(read_events(tmp_path / "log")) == ROWS


def test_parts_of_a_folder_may_differ_in_width(tmp_path):
    pq.write_table(pa.table({"user_id": pa.array([1], pa.int8()), "item_id": [5]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"user_id": [2**40], "item_id": [6]}), tmp_path / "b.parquet")
    assert read_events(tmp_path)["user_id"].tolist() == [1, 2**40]


def test_parquet_integers_stay_exact_beside_gaps(tmp_path):
    pq.write_table(pa.table({"user_id": [2**60 + 1, None], "item_id": [1, 2]}), tmp_path / "a.parquet")
    with pytest.warns(CurioptWarning, match="1 with no user"):
        events = read_events(tmp_path / "a.parquet")
    assert events["user_id"].dtype == "int64"
    assert events["user_id"].tolist() == [2**60 + 1]


def test_lists_of_tags_are_joined(saved, tmp_path):
    records = [{"id": 1, "genres": ["rock", "pop"]}, {"id": 2, "genres": []}]
    pd.DataFrame(records).to_parquet(tmp_path / "items.parquet")
    for path in (tmp_path / "items.parquet", saved("\n".join(map(json.dumps, records)), "items.jsonl")):
        assert read_items(path)["tags"].fillna("").tolist() == ["rock|pop", ""]


def test_json_ids_keep_their_text(saved):
    ids = ["2024-01-01", "ABCDEF00-0000-0000-0000-000000000000", 2**70, 7, "007"]
    path = saved("\n".join(json.dumps({"item_id": i}) for i in ids), "items.jsonl")
    assert read_items(path)["item_id"].tolist() == [str(i) for i in ids]


def test_a_workbook_with_notes_a_title_and_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for title in ("May", "June"):
        sheet = book.create_sheet(title)
        for row in (["Plays"], [], [None, "User", "Item", "Date"], [None, 7, title, datetime(2024, 5, 3, 8)]):
            sheet.append(row)
    book.save(tmp_path / "log.xlsx")
    with pytest.warns(CurioptWarning, match="read the sheet 'May' and not June"):
        assert read_events(tmp_path / "log.xlsx")["item_id"].tolist() == ["May"]
    june = read_events(tmp_path / "log.xlsx", sheet="June")
    assert june.iloc[0].tolist() == ["7", "June", pd.Timestamp("2024-05-03 08:00Z")]


TITLES = "item_id,title,artist\n1,{},A\n2,Two,B\n3,{},C\n4,Four,D\n"


def test_a_quote_inside_a_field_is_text(saved):
    titles = read_items(saved(TITLES.format('12" mix', '"Say ""hi"", Jo"')))["title"]
    assert titles.tolist() == ['12" mix', "Two", 'Say "hi", Jo', "Four"]


@pytest.mark.parametrize("title", ['"Heroes', '"Heroes" (live)', '"'])
@pytest.mark.parametrize("delimiter", ",\t")
def test_a_quote_that_opens_a_field_and_never_closes_takes_no_rows(saved, title, delimiter):
    with pytest.warns(CurioptWarning, match="not closed"):
        items = read_items(saved(TITLES.format(title, "Three").replace(",", delimiter)))
    assert items["title"].tolist() == [title, "Two", "Three", "Four"]


def test_an_open_quote_before_megabytes_of_rows(saved):
    rest = "".join(f"{i},{'x' * 100},A\n" for i in range(5, 30_000))
    with pytest.warns(CurioptWarning, match="not closed"):
        assert len(read_items(saved(TITLES.format('"Heroes', "Three") + rest))) == 29_999


def test_an_open_quote_among_true_quotes_is_refused(saved):
    with pytest.raises(InputError, match="does not close"):
        read_items(saved(TITLES.format('"Heroes', '"One, two"')))


def test_two_stray_quotes_that_pair_up_are_noticed(saved):
    path = saved(TITLES.format('"Heroes', '12"'))
    with pytest.warns(CurioptWarning, match="--no-quotes"):
        read_items(path)
    assert read_items(path, quotes=False)["title"].tolist() == ['"Heroes', "Two", '12"', "Four"]


@pytest.mark.parametrize("length", [MAX_FIELD_LENGTH + 1, 50 * MAX_FIELD_LENGTH])
def test_the_limit_on_a_field(saved, length):
    assert len(read_items(saved(TITLES.format("x" * MAX_FIELD_LENGTH, "")))) == 4
    with pytest.raises(InputError, match="limit of 100,000 characters"):
        read_items(saved(TITLES.format("x" * length, "")))


@pytest.mark.parametrize("between", ["", "\n", "1,1700000001\n", "\n1,1700000001,c\n"])
def test_stray_quotes_are_noticed_whatever_lies_between_them(saved, between):
    log = saved(f'user,time,item\n1,1700000000,"Heroes\n{between}1,1700000002,12"\n1,1700000003,d')
    with pytest.warns(CurioptWarning, match="data row 1 .*--no-quotes"):
        read_events(log)
    with pytest.warns(CurioptWarning, match="data row 1 .*--no-quotes"):
        read_items(saved(f'item,title,artist\n1,"Heroes,A\n{between}3,12",C\n'))


def test_a_line_break_is_suspect_in_an_id_and_not_in_a_title(saved):
    assert read_items(saved('item,title\n1,"Two\nlines"\n'))["title"].tolist() == ["Two\nlines"]
    with pytest.warns(CurioptWarning, match="--no-quotes"):
        read_items(saved('item,title\n"Two\nlines",1\n'))


@pytest.mark.parametrize("other", [["z"], "z"])
def test_json_lists_of_tags_may_have_gaps_and_stand_beside_text(saved, other):
    records = [{"id": 1, "tags": ["x", None, 'é "y" 🎵']}, {"id": 2, "tags": other}, {"id": 3, "tags": None}]
    items = read_items(saved("\n".join(map(json.dumps, records)), "items.jsonl"))
    assert items["tags"].fillna("").tolist() == ['x|é "y" 🎵', "z", ""]


@pytest.mark.parametrize("show", [str, json.dumps, lambda tags: str(np.array(tags, dtype=object))])
def test_lists_of_tags_printed_into_cells(tmp_path, show):
    cells = [*map(show, (["Action", "Children's"], ["a, b", None], [])), "[unknown]"]
    pd.DataFrame({"id": range(4), "tags": cells}).to_csv(tmp_path / "items.csv", index=False)
    tags = read_items(tmp_path / "items.csv")["tags"].fillna("").tolist()
    assert tags == ["Action|Children's", "a, b", "", "[unknown]"]


def test_parquet_ids_stored_as_whole_floats_are_integers(tmp_path):
    table = pd.DataFrame({"user_id": [1.0, 2.0, None], "item_id": [589.0, 1.5, 2.0]})
    table.to_parquet(tmp_path / "a.parquet")
    with pytest.warns(CurioptWarning, match="1 with no user"):
        events = read_events(tmp_path / "a.parquet")
    assert events.to_csv(index=False).split() == ["user_id,item_id", "1,589.0", "2,1.5"]


def test_a_sheet_or_header_that_the_format_cannot_use_is_refused(log_file):
    refusals = {"sheet": "May"} if log_file.suffix != ".xlsx" else {}
    if log_file.suffix in (".parquet", ".json", ".jsonl"):
        refusals["header"] = NAMES
    for option, value in refusals.items():
        with pytest.raises(InputError, match=f"--{option} has no effect"):
            read_events(log_file, **{option: value})
