"""Columns, filters and types."""

import logging

import pandas as pd
import pytest

from curiopt import CurioptWarning, InputError
from curiopt.data import read_candidates, read_events, read_items
from curiopt.data.cleaning.item_table import items_in_log

pytestmark = pytest.mark.filterwarnings("error::curiopt.errors.CurioptWarning")

SHOP = """CustomerID,StockCode,InvoiceDate,Quantity,Country
1,A,2024-01-01,2,France
1,POST,2024-01-02,1,France
2,B,2024-01-03,-1,United Kingdom
2,007,2024-01-04,10,United Kingdom
3,7,2024-01-05,,
"""
NAMED = {"item_column": "StockCode", "time_column": "invoicedate"}


def test_a_missing_column_lists_those_found(saved):
    path = saved(SHOP)
    with pytest.raises(InputError) as caught:
        read_events(path)
    found = "CustomerID, StockCode, InvoiceDate, Quantity, Country"
    assert str(caught.value) == f"{path}: no item column. Found: {found}. Name it with --item-column."
    with pytest.raises(InputError, match=r"no time column.*--time-column"):
        read_events(path, item_column="StockCode", need_times=True)


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("user,track,song", {}, "could be track or song"),
        ("user,item,item", {}, "two columns are named item"),
        ("user,item,x", {"user_column": "who"}, "no column 'who'"),
        ("user,item,x", {"user_column": "x", "item_column": "x"}, "two roles"),
    ],
)
def test_unclear_columns(saved, header, options, message):
    with pytest.raises(InputError, match=message):
        read_events(saved(f"{header}\n1,2,3\n"), **options)


def test_an_id_column_wins_over_a_name_and_a_flag_over_both(saved):
    path = saved("user,track,track_id,artist\nu,Song,5,Band\n")
    assert read_events(path)["item_id"].tolist() == ["5"]
    assert read_events(path, item_column="artist").iloc[0].tolist() == ["u", "Band"]


@pytest.mark.parametrize(
    ("where", "items"),
    [
        ("Quantity > 0", ["A", "POST", "007"]),
        ("quantity>=2", ["A", "007"]),
        ("Quantity == 2.0", ["A"]),
        ("Country = United Kingdom", ["B", "007"]),
        ("Country != 'France'", ["B", "007", "7"]),
        ("Country != ''", ["A", "POST", "B", "007"]),
        ("item = 7", ["7"]),
        ("user_id = 1", ["A", "POST"]),
        ("InvoiceDate < 2024-01-03", ["A", "POST"]),
        (["time >= 2024-01-02", "Quantity < 5"], ["POST", "B"]),
    ],
)
def test_row_filters(saved, where, items):
    assert read_events(saved(SHOP), where=where, **NAMED)["item_id"].tolist() == items


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("Quantity", "Write one column"),
        ("Quantity <> 1", "Write one column"),
        ("Country != France and Quantity > 0", "Repeat the flag"),
        ("Amount > 0", "no column 'Amount'"),
        ("Quantity > few", "not a number"),
        ("Country > 0", "'France' in data row 1"),
        ("Quantity > 99", "Nothing is left"),
    ],
)
def test_bad_filters(saved, where, message):
    with pytest.raises(InputError, match=message):
        read_events(saved(SHOP), where=where, **NAMED)


def test_every_row_left_out_is_counted(saved, caplog):
    path = saved(SHOP + ",A,2024-01-06,1,\n4,,,1,\n")
    with caplog.at_level(logging.INFO, "curiopt"), pytest.warns(CurioptWarning) as caught:
        events = read_events(path, where="Quantity > 0", exclude_items=["POST", "PSOT"], **NAMED)
    assert list(events["item_id"].cat.categories) == ["A", "007"]
    assert "2 of 7 rows (1 with no user, 1 with no item, 1 with no time; the first is data row 6)" in str(
        caught[0].message
    )
    assert "no row has the excluded item PSOT" in str(caught[1].message)
    assert "2 of 5 rows that fail 'Quantity > 0'" in caplog.text
    assert "1 of 3 rows of excluded items" in caplog.text


def test_ids_that_a_gap_turned_into_floats(saved):
    assert read_events(saved("user,item\n12.0,1.0\n13.0,1.5\n")).to_numpy().tolist() == [
        ["12", "1.0"],
        ["13", "1.5"],
    ]


def test_na_among_numeric_ids_is_an_id_with_a_warning(saved):
    with pytest.warns(CurioptWarning, match="--where 'user != NA'"):
        assert read_events(saved("user,item\n1,a\nNA,b\n"))["user_id"].tolist() == ["1", "NA"]
    assert read_events(saved("user,item\n1,a\nNA,b\n"), where="user != NA")["user_id"].tolist() == ["1"]


def test_ratings_are_whole_or_absent(saved):
    assert "rating" not in read_events(saved("user,item,rating\n1,a,\n2,b,\n"))
    path = saved("user,item,rating\n1,a,5\n2,b,\n")
    with pytest.raises(InputError, match=r"rating is empty in data row 2.*--rating-column none"):
        read_events(path)
    assert len(read_events(path, rating_column="none")) == 2
    assert read_events(path, where="rating >= 0")["rating"].tolist() == [5]


def test_item_text_stays_text(saved):
    items = read_items(saved("item_id,artist,tags\n1,NA,<script>\n2,null,1\n3,=1+1,\n4,311,None\n"))
    assert items["artist"].tolist() == ["NA", "null", "=1+1", "311"]
    assert items["tags"].fillna("").tolist() == ["<script>", "1", "", "None"]


def test_columns_for_rules_get_their_types(saved):
    text = "id;price;live;stock;zip;label\n1;1.234,5;TRUE;3;01234;NA\n2;0,5;false;n/a;20000;EMI\n"
    items = read_items(saved(text))
    assert items["price"].tolist() == [1234.5, 0.5]
    assert items["live"].dtype == bool
    assert items["live"].tolist() == [True, False]
    assert items["stock"].tolist() == [3, pd.NA]
    assert items["zip"].tolist() == ["01234", "20000"]
    assert items["label"].tolist() == ["NA", "EMI"]


def test_any_column_can_be_the_artist_or_the_tags(saved):
    path = saved('sku,brand,artist,topics\n1,Acme,Jo,"tea, cake"\n')
    with pytest.warns(CurioptWarning, match="--tag-separator ','"):
        read_items(path, tags_column="topics")
    item = read_items(path, artist_column="brand", tags_column="topics", tag_separator=",").iloc[0].to_dict()
    expected = {
        "artist": "Acme",
        "brand": "Acme",
        "file_artist": "Jo",
        "tags": "tea|cake",
        "topics": "tea|cake",
    }
    assert item == {"item_id": "1", **expected}


@pytest.mark.parametrize("order", [1, -1])
def test_an_item_of_a_log_keeps_its_commonest_artist_in_any_order(saved, order):
    lines = ["u,1,B", "u,1,A", "u,1,B", "u,2,D", "u,2,C", "u,3,", "u,3,E", "u,4,"][::order]
    path = saved("\n".join(["user,item,artist", *lines]))
    with pytest.warns(CurioptWarning, match="2 items have more than one artist"):
        artists = items_in_log(read_events(path)).set_index("item_id")["artist"].fillna("")
    assert artists.to_dict() == {"1": "B", "2": "C", "3": "E", "4": ""}


def scores(saved, delimiter, cells, **options):
    lines = [
        delimiter.join(row) for row in [("user", "item", "score"), *(("u", "i", cell) for cell in cells)]
    ]
    return read_candidates(saved("\n".join(lines)), **options)["score"].tolist()


def test_numbers_are_read_exactly(saved):
    cells = ["0.30000000000000004", "-1e-7", "+2.5E+3", ".5", "1,234.5"]
    assert scores(saved, "\t", cells) == [0.1 + 0.2, -1e-7, 2500, 0.5, 1234.5]


def test_decimals_and_thousands_are_never_guessed(saved):
    assert scores(saved, "\t", ["1.234"]) == scores(saved, ";", ["1,234"]) == [1.234]
    for delimiter, cell, mark in (("\t", "1,234", "."), (";", "1.234", ",")):
        with pytest.raises(InputError, match="--decimal"):
            scores(saved, delimiter, [cell])
        assert scores(saved, delimiter, [cell], decimal=mark) == [1234]
    with pytest.raises(InputError, match="not a number like the others"):
        scores(saved, ";", ["1,5", "2.5"])


@pytest.mark.parametrize("cell", ["NaN", "inf", "", "high", "1e999"])
def test_a_score_that_is_no_finite_number_is_named(saved, cell):
    with pytest.raises(InputError, match=r"score is .* in data row 2"):
        scores(saved, ",", ["1", cell])


def test_candidates_keep_their_own_stimuli_and_columns(saved):
    table = read_candidates(saved("userId;itemId;Prediction;Novelty;ATP;shelf\n1;2;0,5;1;0,25;top\n"))
    expected = {"user_id": "1", "item_id": "2", "score": 0.5, "novelty": 1, "atp": 0.25, "shelf": "top"}
    assert table.iloc[0].to_dict() == expected


def test_typographic_spaces_and_minus_signs(saved):
    rows = "a\u00a01,Iron\u00a0Moth,\N{MINUS SIGN}2\na 1,Iron Moth,3\n"
    items = read_items(saved(f"item,artist,change\n{rows}"))
    assert items.to_numpy().tolist() == [["a\u00a01", "Iron Moth", -2], ["a 1", "Iron Moth", 3]]


@pytest.mark.parametrize("order", [1, -1])
def test_tags_in_several_rows_are_joined(saved, order):
    lines = ["u,1,rock", "u,1,pop|rock", "u,1,jazz", "u,1,", "u,2,pop", "u,2,pop", "u,3,"][::order]
    path = saved("\n".join(["userId,movieId,tag", *lines]))
    for items in (read_items(path), items_in_log(read_events(path))):
        tags = items.set_index("item_id")["tags"].fillna("")
        assert tags.to_dict() == {"1": "jazz|pop|rock", "2": "pop", "3": ""}
    assert read_items(path)["tag"].equals(read_items(path)["tags"])
