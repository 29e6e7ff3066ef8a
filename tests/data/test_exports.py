"""Invented rows in the shapes that services and libraries export."""

import json
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest

from curiopt import CurioptWarning, InputError
from curiopt.data import read_candidates, read_events, read_items

pytestmark = pytest.mark.filterwarnings("error::curiopt.errors.CurioptWarning")

NOON = pd.Timestamp("2021-01-31 12:34Z")
INTROS = ["The xx/_/Intro", "M83/_/Intro"]


def json_lines(*records):
    return "\n".join(map(json.dumps, records))


def test_spotify_account_data(saved):
    plays = [
        {"endTime": "2021-01-31 12:34", "artistName": a, "trackName": "Intro"} for a in ("The xx", "M83")
    ]
    path = saved(json.dumps(plays, indent=2), "StreamingHistory0.json")
    with pytest.raises(InputError, match="one person's, give --user-column none") as caught:
        read_events(path)
    assert "--header" not in str(caught.value)
    events = read_events(path, user_column="none", item_column="artistName, trackName")
    assert events.to_numpy().tolist() == [
        ["user", INTROS[0], NOON, "The xx"],
        ["user", INTROS[1], NOON, "M83"],
    ]


def test_spotify_extended_history_with_a_podcast(saved):
    keys = ["ts", "master_metadata_track_name", "master_metadata_album_artist_name", "spotify_track_uri"]
    rows = [
        ["2021-01-31T12:34:00Z", "Intro", "M83", "spotify:track:1"],
        ["2021-02-01T00:00:00Z", None, None, None],
    ]
    path = saved(json.dumps([dict(zip(keys, row, strict=True)) for row in rows]), "history.json")
    with pytest.warns(CurioptWarning, match="1 with no item"):
        events = read_events(path, user_column="none")
    assert events.to_numpy().tolist() == [["user", "spotify:track:1", NOON, "M83"]]


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ('uts,utc_time,artist,track\n1612096440,"31 Jan 2021, 12:34",M83,Intro\n', None),
        ("M83,An album,Intro,31 Jan 2021 12:34\n", ["artist", "", "track", "time"]),
        ('M83,Intro,"31 Jan 2021, 12:34"\n', ["artist", "track", "time"]),
    ],
)
def test_lastfm_scrobbles(saved, text, header):
    events = read_events(saved(text), user_column="none", item_column="artist,track", header=header)
    assert events.to_numpy().tolist() == [["user", INTROS[1], NOON, "M83"]]


@pytest.mark.parametrize("name", ["listens.jsonl", "listens.parquet"])
def test_a_key_within_another_can_be_named(saved, name):
    listens = [
        {"listened_at": 1612096440, "user_name": "u", "track": {"by": "M83", "name": "Intro", "ms": 5}}
    ]
    path = saved(json_lines(*listens), name)
    if name.endswith("parquet"):
        pd.DataFrame(listens).to_parquet(path)
    events = read_events(path, item_column="track.by,track.name", where="track.ms > 1")
    assert events.to_numpy().tolist() == [["u", INTROS[1], NOON]]


def test_steam_without_a_header_or_times(saved):
    path = saved('15,"Hill, The",purchase,1.0,0\n15,"Hill, The",play,273.0,0\n')
    with pytest.raises(InputError, match="give --header"):
        read_events(path)
    with pytest.raises(InputError, match="--header names 3 columns, but the first row has 5"):
        read_events(path, header=["user", "game", "action"])
    options = {
        "header": ["user", "game", "action", "hours", ""],
        "where": "action = play",
        "need_times": True,
    }
    with pytest.raises(InputError, match="--time-column none"):
        read_events(path, **options)
    events = read_events(path, time_column="none", columns=["hours", "absent"], **options)
    assert events.to_dict("list") == {"user_id": ["15"], "item_id": ["Hill, The"], "hours": [273]}


def test_spaces_in_a_title_are_no_delimiter(saved):
    with pytest.raises(InputError, match="names 3 columns, but the first row has 4"):
        read_events(saved("15,A Hill Climb,play,1\n"), header=["user", "game", "action"])


@pytest.mark.parametrize("cell", ["", "NaN", "inf", "-inf"])
def test_the_filter_that_a_message_suggests_helps(saved, cell):
    path = saved(f"user,item,rating\nu,a,4\nu,b,{cell}\n")
    with pytest.raises(InputError, match="--where '") as caught:
        read_events(path)
    assert read_events(path, where=str(caught.value).split("'")[-2])["rating"].tolist() == [4]


def test_an_unusual_delimiter_is_asked_for(saved):
    with pytest.raises(InputError, match="give --delimiter"):
        read_events(saved("user item\n1 2\n"))


def test_a_blank_row_is_skipped_and_one_that_lacks_only_its_id_is_counted(saved):
    with pytest.warns(CurioptWarning, match="1 of 3 rows .*data row 3"):
        items = read_items(saved("id,price\n1,5\n, \n,6\n2,7\n"))
    assert items.to_numpy().tolist() == [["1", 5], ["2", 7]]


def test_recbole_headers_need_no_flags(saved):
    inter = "user_id:token\titem_id:token\trating:float\ttimestamp:float\n196\t242\t3\t1612096440.0\n"
    assert read_events(saved(inter, "ml.inter")).to_numpy().tolist() == [["196", "242", NOON, 3]]
    assert len(read_events(saved(inter, "ml.inter"), user_column="user_id:token", where="rating > 2")) == 1
    for tags in ("class", "genre"):
        text = f"item_id:token\ttitle:token_seq\tprice:float\t{tags}:token_seq\n1\tA b, c\t2.5\tWar Drama\n"
        expected = {"item_id": "1", "title": "A b, c", "price": 2.5, "tags": "War|Drama", tags: "War|Drama"}
        assert read_items(saved(text, "ml.item")).iloc[0].to_dict() == expected


def test_an_id_of_several_columns_is_the_same_in_every_table(saved):
    path = saved("user,artist,track,score\nu,The xx,Intro,1\nu,M83,Intro,2\nu,,Intro,3\nu,M83,7,4\n")
    for read in (read_events, read_items, read_candidates):
        with pytest.warns(CurioptWarning, match="1 with no item"):
            table = read(path, item_column="artist,track")
        assert table["item_id"].tolist() == [*INTROS, "M83/_/7"]
        assert table["artist"].tolist() == ["The xx", "M83", "M83"]
    assert read_events(saved('user,"a,b",a,b\nu,x,y,z\n'), item_column="a,b")["item_id"].tolist() == ["x"]


def test_json_keys_that_differ_only_in_case(saved):
    rows = [{"id": 1, "Size": 1, "more": {"Weight": 1}}, {"id": 2, "size": 2, "more": {"weight": [2]}}]
    items = read_items(saved(json_lines(*rows), "items.jsonl"))
    assert items[["Size", "size"]].fillna(0).to_numpy().tolist() == [[1, 0], [0, 2]]
    assert list(map(json.loads, items["more"])) == [row["more"] for row in rows]


def test_json_keys_may_hold_any_character(saved):
    row = {"id": "[1]", "a/b~'\"": "x", "$.c": "y", "*": "z", "0": "w"}
    assert read_items(saved(json_lines(row), "items.jsonl")).iloc[0].tolist() == list(row.values())


@pytest.mark.parametrize("text", ['{"id": 1}\n[2]', "{'id': 1}", '{"id": 1}\n{"id": ', "[1, 2]"])
def test_what_is_no_json_lines_is_refused(saved, text):
    with pytest.raises(InputError, match=r"items\.jsonl is not JSON Lines") as caught:
        read_items(saved(text, "items.jsonl"))
    assert "scratch" not in str(caught.value)


@pytest.mark.parametrize("title", ['The "Big" One', '"Heroes"', '12", blue', '12"', 'a\\b "c"'])
@pytest.mark.parametrize("header", ["id,title,artist", '"id","title","artist"'])
def test_quotes_escaped_by_a_backslash(saved, title, header):
    items = read_items(saved(f'{header}\n1,{json.dumps(title)},"A, B"\n2,Two,C\n'))
    assert items[["title", "artist"]].to_numpy().tolist() == [[title, "A, B"], ["Two", "C"]]


def test_a_backslash_in_a_valid_file_is_text(saved):
    assert read_items(saved('id,title\n1,"C:\\new\\"\n'))["title"].tolist() == ["C:\\new\\"]


@pytest.mark.parametrize(("delimiter", "given"), [("::", None), ("<|>", "<|>")])
def test_a_delimiter_of_several_characters(saved, delimiter, given):
    path = saved("user::item\n1::a, b: c\n".replace("::", delimiter))
    assert read_events(path, delimiter=given).to_numpy().tolist() == [["1", "a, b: c"]]


@pytest.mark.parametrize("mask", ["-inf", "-Inf", "-Infinity"])
@pytest.mark.parametrize("where", [(), "score < 5", "user = u", "score != 7"])
def test_a_masked_score_stays_minus_infinity(saved, mask, where):
    path = saved(f"user,item,score\nu,a,0.5\nu,b,{mask}\n")
    assert read_candidates(path, where=where)["score"].tolist() == [0.5, -np.inf]


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv"])
def test_masks_in_each_format(saved, name):
    def read(score, **options):
        table = pd.DataFrame({"user": 1, "item": [1, 2], "score": [0.5, score]})
        path = saved(json_lines(*table.to_dict("records")), name)
        {"a.parquet": table.to_parquet, "a.csv": table.to_csv}.get(name, str)(path)
        return read_candidates(path, **options)["score"].tolist()

    assert read(-np.inf) == [0.5, -np.inf]
    assert read(-np.inf, where="score > -inf") == [0.5]
    for score in (np.nan, np.inf):
        with pytest.raises(InputError, match="data row 2, not a finite number"):
            read(score)


def test_infinity_as_a_title_is_text(saved):
    assert read_items(saved("id,title\n1,Infinity\n"))["title"].tolist() == ["Infinity"]


def test_only_the_wanted_columns_are_read(saved):
    path = saved(f"user,item,score,Price,text\nu,a,1,2,{'x' * 100_001}\n")
    assert list(read_events(path)) == ["user_id", "item_id"]
    assert list(read_items(path, columns=["price"])) == ["item_id", "Price"]
    assert list(read_candidates(path, columns=[], where="price > 1")) == ["user_id", "item_id", "score"]
    with pytest.raises(InputError, match="text in data row 1 is above the limit"):
        read_items(path)


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "encrypted"), (10, 9, "Deflate64")])
def test_a_zip_that_python_cannot_unpack(tmp_path, offset, value, cause):
    with zipfile.ZipFile(tmp_path / "log.zip", "w") as archive:
        archive.writestr("log.csv", "user,item\n1,2\n")
    content = bytearray((tmp_path / "log.zip").read_bytes())
    struct.pack_into("<H", content, content.index(b"PK\x01\x02") + offset, value)  # Its flags, or its method
    (tmp_path / "log.zip").write_bytes(content)
    with pytest.raises(InputError, match=f"{cause}.*Unpack it"):
        read_events(tmp_path / "log.zip")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            b"schemas.openxmlformats.org/officeDocument/2006",
            b"purl.oclc.org/ooxml/officeDocument",
            "Strict Open XML",
        ),
        (b'<sz val="11"', b'<sz val="large"', "cannot be read as a workbook"),
    ],
)
def test_a_workbook_that_openpyxl_cannot_read(tmp_path, old, new, cause):
    pd.DataFrame({"user": [1], "item": [2]}).to_excel(tmp_path / "plain.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
        zipfile.ZipFile(tmp_path / "odd.xlsx", "w") as odd,
    ):
        for name in plain.namelist():
            odd.writestr(name, plain.read(name).replace(old, new))
    with pytest.raises(InputError, match=f"{cause}.*CSV"):
        read_events(tmp_path / "odd.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + bytes(100), "with a password"),
        ("a.csv", b"\x1f\x8b\x08\x00\xff", "is not text"),
        ("a.data", b"ARROW1\0\0\xff\xff\xff\xff" + bytes(20), "is not text"),
        ("a.arrow", b"ARROW1", "not read"),
    ],
)
def test_no_encoding_is_suggested_for_what_is_no_text(saved, name, content, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read_events(saved(content, name))
    assert "encoding" not in str(caught.value).replace(name, "").rpartition("/")[2]


@pytest.mark.parametrize("order", [1, -1])
def test_an_offset_belongs_to_its_own_row(saved, order):
    times = ["2024-01-01 12:00:00+05:00", "2024-01-01 12:00:00", "2024-01-01T12:00-0100", "2024-01-02"][
        ::order
    ]
    hours = [7, 12, 13, 0][::order]
    path = saved("user,item,time\n" + "".join(f"u,i,{time}\n" for time in times))
    assert read_events(path, time_zone="UTC")["timestamp"].dt.hour.tolist() == hours
