"""The publishers' layouts, on invented lines and on the real files where they are at hand."""

import pandas as pd
import pytest

from curiopt import CurioptWarning
from curiopt.data import read_events, read_items


def test_lastfm_has_no_header_no_quoting_and_gaps_in_its_ids(saved):
    lines = [
        'user_000009\t2009-01-02T03:04:05Z\t\t"Weird" Band\t\t"Open',
        "user_000009\t2009-01-01T00:00:00Z\tmbid\tNA\tmbid\tOpen",
    ]
    events = read_events(saved("\n".join(lines), "sample.tsv"))
    assert events["item_id"].tolist() == ['"Weird" Band/_/"Open', "NA/_/Open"]
    assert events["artist"].tolist() == ['"Weird" Band', "NA"]
    assert events["timestamp"][0] == pd.Timestamp("2009-01-02T03:04:05Z")


@pytest.mark.parametrize(("name", "delimiter"), [("u.data", "\t"), ("ua.base", "\t"), ("ratings.dat", "::")])
def test_movielens_ratings(saved, name, delimiter):
    events = read_events(saved(delimiter.join(["1", "20", "3", "880000000"]) + "\n", name))
    assert events.iloc[0].tolist() == ["1", "20", pd.Timestamp(880000000, unit="s", tz="UTC"), 3]


def test_movielens_items(saved):
    flags = ["|".join("1" if genre in chosen else "0" for genre in range(19)) for chosen in ({1, 4, 18}, {0})]
    old = f"1|Café, Le (1990)|01-Jan-1990||http://example.org/?a|{flags[0]}\n2|unknown||||{flags[1]}\n"
    million = "1::Café, Le (1990)::Action|Children's|Western\n2::Two: More (1991)::(no genres listed)\n"
    for text, name in ((old, "u.item"), (million, "movies.dat")):
        items = read_items(saved(text.encode("latin-1"), name))
        assert items["title"][0] == "Café, Le (1990)"
        assert items["tags"].fillna("").tolist() == ["Action|Children's|Western", ""]


def test_the_real_files(real_data):
    path = next((real_data / "lastfm-1k-raw").glob("*.tsv"))
    fields = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    assert read_events(path)["item_id"].nunique() == len({(f[3].strip(), f[5].strip()) for f in fields})
    assert len(read_events(path)) == len(fields)
    assert len(read_events(real_data / "ml-latest-small" / "ratings.csv")) == 100_836
    assert read_items(real_data / "ml-latest-small" / "movies.csv")["tags"].isna().sum() == 34


def test_online_retail_agrees_with_pandas(real_data):
    path = real_data / "online-retail" / "invoices.csv.gz"
    expected = pd.read_csv(path, dtype={"StockCode": str}).query(
        "CustomerID > 0 and Quantity > 0 and StockCode != 'POST'"
    )
    with pytest.warns(CurioptWarning, match="135,080 with no user"):
        events = read_events(
            path,
            item_column="StockCode",
            time_column="InvoiceDate",
            where="Quantity > 0",
            exclude_items=["POST"],
        )
    assert events["item_id"].tolist() == expected["StockCode"].tolist()
