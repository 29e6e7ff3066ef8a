import contextlib
import csv
import json
import os
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curiopt import InputError
from curiopt.data import read_candidates, read_items, write_table
from curiopt.data.atomic import check_folder, replacing
from curiopt.data.writing import write_tables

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


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.parquet"])
def test_every_digit_of_a_score_is_written(tmp_path, name):
    scores = [1.23456789e-14, 0.1 + 0.2, 5e-324, 1.7976931348623157e308, -123456789.12345679]
    write_table(pl.DataFrame({"user_id": "u", "item_id": range(5), "score": scores}), tmp_path / name)
    assert read_candidates(tmp_path / name)["score"].tolist() == scores


def test_json_lines_are_strict_json(tmp_path):
    table = pd.DataFrame(
        {
            "gap": [np.inf, np.nan],
            "n": pd.array([2**62 + 1, None]),
            "at": pd.to_datetime(["2024-01-01 00:00Z", None]),
            "text": pd.Categorical(["é\n", None]),
            "any": [np.array([1e-20]), np.True_],
        }
    )
    write_table(table, tmp_path / "a.jsonl")
    assert [list(json.loads(line).values()) for line in (tmp_path / "a.jsonl").read_text().splitlines()] == [
        [None, 2**62 + 1, "2024-01-01T00:00:00.000Z", "é\n", [1e-20]],
        [None, None, None, None, True],
    ]


@pytest.fixture
def full_disk():
    """Within the block no file may grow past a kilobyte, which fails a write as a full disk does."""
    resource = pytest.importorskip("resource")

    @contextlib.contextmanager
    def block():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return block


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_a_full_disk_names_the_file(tmp_path, full_disk, name):
    tables = {
        tmp_path / "small.csv": pd.DataFrame({"a": [1]}),
        tmp_path / name: pd.DataFrame({"a": range(9999)}),
    }
    with pytest.raises(OSError, match="too large") as caught, full_disk():
        write_tables(tables)
    assert caught.value.filename == str(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_full_temporary_folder_is_not_blamed_on_the_file(saved, full_disk):
    path = saved("item\n" + "1\n" * 9999)
    read_items(path)  # So that nothing is left to import.
    with pytest.raises(InputError, match=r"no room for a copy.*TMPDIR"), full_disk():
        read_items(path)
