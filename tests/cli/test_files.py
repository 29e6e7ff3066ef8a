"""The flags that say how to read each file."""

import re

import pandas as pd
import pytest

from curiopt.cli.inputs import FileFlags

LOG = "user,item,time\n" + "".join(
    f"u,{item},{1_700_000_000 + 60 * n}\n" for n, item in enumerate("abacbdae")
)
RERANK = "rerank ranked.txt --events log.csv -k 1 --theta 0 --no-budget"


@pytest.fixture(autouse=True)
def log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)


@pytest.mark.parametrize(
    ("content", "named", "flags"),
    [
        (b"u,a,1\nu,b,2\n", "--candidates-header", "--candidates-header user,item,score"),
        (b"u x a 1\nu x b 2\n", "--candidates-header", "--candidates-header user,,item,score"),
        (b"who,item,score\nu,a,1\nu,b,2\n", "--candidates-user-column", "--candidates-user-column who"),
        (b"user,doc,score\nu,a,1\nu,b,2\n", "--candidates-item-column", "--candidates-item-column doc"),
        (b"user,item,score\nu,\xe9,1\nu,b,2\n", "--candidates-encoding", "--candidates-encoding cp1252"),
        (b"user^item^score\nu^a^1\nu^b^2\n", "", "--candidates-delimiter ^"),
    ],
)
def test_candidates_beside_a_log_have_flags_of_their_own(curiopt, tmp_path, content, named, flags):
    (tmp_path / "ranked.txt").write_bytes(content)
    refused = curiopt(RERANK)
    assert refused.code == 1
    assert named in refused.err
    assert not re.search("--(header|encoding|user-column|item-column)", refused.err)
    assert curiopt(f"{RERANK} {flags}").lists["item_id"].tolist() == ["b"]


def test_each_of_three_files_has_its_own_header(curiopt, tmp_path):
    (tmp_path / "log.csv").write_text(LOG.partition("\n")[2])
    (tmp_path / "ranked.txt").write_text("1;a;u\n2;b;u\n")
    (tmp_path / "items.tsv").write_text("Ann\ta\nBob\tb\n")
    line = f"{RERANK} --items items.tsv --header user,item,time --candidates-header score,item,user"
    assert "give --items-header" in curiopt(line).err
    lists = curiopt(f"{line} --items-header artist,item").lists
    assert lists[["item_id", "artist"]].to_numpy().tolist() == [["b", "Bob"]]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("recommend log.csv --items-header a,b", 1, "--items-header needs an item table"),
        ("recommend log.csv --candidates-header a,b", 2, "No such option"),
        ("recommend log.csv --item-column none", 1, "every row needs an item"),
        ("recommend log.csv --time-column none --time-unit s", 1, "--time-unit has no effect"),
        ("recommend log.csv --items a.parquet --items-header a,b", 1, "--items-header has no effect"),
        (
            "recommend a.parquet --items log.csv --delimiter , --items-delimiter ,",
            1,
            "--delimiter has no effect",
        ),
        ("rerank log.csv --header a,b --candidates-header a,b", 1, "--header has no effect"),
    ],
)
def test_a_flag_without_effect_is_refused(curiopt, tmp_path, line, code, message):
    pd.DataFrame({"item": [1]}).to_parquet(tmp_path / "a.parquet")
    outcome = curiopt(line)
    assert outcome.code == code
    assert message in outcome.err


def test_one_persons_export_gives_one_list(curiopt, tmp_path):
    plays = [(artist, "Intro", 1_700_000_000 + 60 * n) for n, artist in enumerate("ABACAB")]
    pd.DataFrame(plays, columns=["artist", "track", "time"]).to_csv(tmp_path / "mine.csv", index=False)
    line = "recommend mine.csv --recommender replay --theta 0 --no-budget"
    assert "--user-column none" in curiopt(line).err
    assert "--item-column artist,track" in curiopt(f"{line} -k 1 --user-column none").err
    outcome = curiopt(f"{line} -k 3 --user-column none --item-column artist,track")
    assert "all of one user" in outcome.err
    assert set(outcome.lists["user_id"]) == {"user"}
    assert set(outcome.lists["item_id"]) == {"A/_/Intro", "B/_/Intro", "C/_/Intro"}


def test_a_log_can_be_loaded_without_its_times(tmp_path):
    files = FileFlags(time_column="none")
    assert files.timeless
    assert list(files.load(tmp_path / "log.csv", None)[0]) == ["user_id", "item_id"]


@pytest.mark.parametrize(
    ("flag", "kept"),
    [
        ("", {"price", "note", "brand"}),
        ("--keep-columns brand,price", {"price", "brand"}),
        ("--keep-columns none", set()),
    ],
)
def test_further_columns_reach_the_lists_unless_left_out(curiopt, tmp_path, flag, kept):
    (tmp_path / "ranked.txt").write_text("user,item,score,price,note\nu,a,1,2,x\n")
    (tmp_path / "items.csv").write_text("item,artist,brand\na,Ann,Acme\n")
    columns = set(curiopt(f"{RERANK} --items items.csv {flag}").lists)
    assert columns & {"artist", "price", "note", "brand"} == {"artist", *kept}
