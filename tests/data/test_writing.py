import csv
import os
import threading

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curiopt import InputError
from curiopt.data import read_items, write_table
from curiopt.data.atomic import check_folder, replacing

IDS = [
    "=1+1",
    "+44",
    "-5",
    "-x",
    "@home",
    "'=a",
    "''-b",
    "'Til",
    "007",
    "7",
    "NA",
    'a"b',
    "a,b",
    "a\nb",
    "a-b",
]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.jsonl", "a.parquet", "A.PARQUET", "a"])
@pytest.mark.filterwarnings("ignore:.*several lines between")
def test_ids_survive_a_round_trip(tmp_path, name):
    write_table(pd.DataFrame({"item_id": IDS, "=sum": -1.5}), tmp_path / name)
    items = read_items(tmp_path / name)
    assert items["item_id"].tolist() == IDS
    assert items["=sum"].tolist() == [-1.5] * len(IDS)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_no_cell_is_a_formula(tmp_path, dtype):
    texts = pd.Series(["=1+1", "@a", "+1", "-1+1", "\t=1", "a\r=1", "-5", None], dtype=dtype)
    write_table(pd.DataFrame({"=name": texts, "score": -0.5}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        names, scores = zip(*csv.reader(file), strict=True)
    assert names == ("'=name", "'=1+1", "'@a", "'+1", "'-1+1", "'\t=1", "a\n=1", "-5", "")
    assert set(scores[1:]) == {"-0.5"}


@settings(max_examples=25)
@given(st.lists(st.text("='\"+-@ ,;a5\n", min_size=1, max_size=5).map(str.strip).filter(bool), unique=True))
@pytest.mark.filterwarnings("ignore:.*whole rows between")
@pytest.mark.filterwarnings("ignore:.*several lines between")
def test_any_trimmed_id_survives(tmp_path, ids):
    write_table(pd.DataFrame({"item_id": ["x", *ids], "n": 1}), tmp_path / "a.csv")
    assert read_items(tmp_path / "a.csv")["item_id"].tolist() == ["x", *ids]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a.csv") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_links_modes_and_pipes_are_kept(tmp_path):
    table, real, link, pipe = (
        pd.DataFrame({"a": [1]}),
        tmp_path / "real",
        tmp_path / "link",
        tmp_path / "pipe",
    )
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_table(table, link)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "a\n1\n", 0o600)
    os.mkfifo(pipe)
    threading.Thread(target=write_table, args=(table, pipe), daemon=True).start()
    assert pipe.read_text() == "a\n1\n"
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "message"), [("no/a.csv", "does not exist"), (".", "is a folder"), ("a.xlsx", "not written")]
)
def test_unusable_paths(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_checking_a_folder_creates_nothing(tmp_path):
    check_folder(tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())
    (tmp_path / "a").touch()
    with pytest.raises(InputError, match="is a file"):
        check_folder(tmp_path / "a" / "b")
