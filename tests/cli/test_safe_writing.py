"""No run destroys a file that it was not given by name, or shows data to someone who could not read it."""

import os
import stat
from pathlib import Path

import pandas as pd
import pytest

import curiopt as library
from curiopt import InputError
from curiopt.data import read_candidates, simulate, write_table
from curiopt.data.atomic import replacing
from curiopt.data.overwriting import filling
from curiopt.reports import write_comparison
from curiopt.studies import Instance, compare

posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, owners and descriptors")
SCORES = "rerank scores.csv --theta 0 --no-budget -k 2"


@pytest.fixture(autouse=True)
def umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


@pytest.fixture
def scores(tmp_path):
    (tmp_path / "scores.csv").write_text("user,item,score\n+4915,-dQw4,2\n+4915,b,1\n")


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def fill(folder, **texts):
    with filling(folder) as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text)


def test_a_folder_takes_new_results_until_one_is_edited(tmp_path):
    fill(tmp_path, a="1", b="1")
    fill(tmp_path, a="2")
    fill(tmp_path, b="2")
    (tmp_path / "b").write_text("mine")
    with pytest.raises(InputError, match="b was changed after curiopt wrote it"):
        fill(tmp_path, a="3", b="3")
    assert [(tmp_path / name).read_text() for name in "ab"] == ["2", "mine"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("tune plays.csv -o", "settings.toml"),
        ("evaluate plays.csv -o", "report.html"),
        ("explain plays.csv --user curious-2 -o", "results.csv"),
        ("compare --family wundt -o", "results.csv"),
        ("recommend plays.csv --export", "variables.csv"),
    ],
)
def test_a_users_own_file_stops_a_command_before_its_work(curiopt, plays, line, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    code, _, err = curiopt(f"{line} out")
    assert (code, len(err.splitlines())) == (1, 1)
    assert f"{name} is not on record" in err
    assert [path.read_text() for path in Path("out").iterdir()] == ["mine"]


def test_a_call_does_not_write_over_its_model(curiopt, plays):
    curiopt("fit plays.csv --recommender replay -o model")
    saved = Path("model").read_bytes()
    with pytest.raises(InputError, match="would be overwritten"):
        library.recommend(model="model", output=Path("model").absolute())
    assert Path("model").read_bytes() == saved


@posix
@pytest.mark.parametrize("through_link", [False, True])
def test_a_descriptor_is_written_where_it_stands(curiopt, scores, through_link):
    Path("all.csv").write_text("earlier\n")
    with Path("all.csv").open("a") as file:
        Path("link").symlink_to(path := f"/dev/fd/{file.fileno()}")
        assert curiopt(f"{SCORES} -o {'link' if through_link else path}").code == 0
    lines = Path("all.csv").read_text().splitlines()
    assert (lines[0], len(lines)) == ("earlier", 4)


@posix
@pytest.mark.parametrize("old", [0o600, 0o640, 0o444])
def test_mode_and_owner_are_set_before_writing(tmp_path, old):
    (path := tmp_path / "a.csv").touch(old)
    owner = (1234, 5678) if os.geteuid() == 0 else (path.stat().st_uid, path.stat().st_gid)
    os.chown(path, *owner)
    with replacing(path) as scratch:
        assert (mode(scratch), scratch.stat().st_uid, scratch.stat().st_gid) == (old | 0o600, *owner)
    assert (mode(path), path.stat().st_uid, path.stat().st_gid) == (old, *owner)
    write_table(pd.DataFrame({"a": [1]}), tmp_path / "new.csv")
    assert mode(tmp_path / "new.csv") == 0o644


@posix
def test_a_model_is_no_more_readable_than_its_log(curiopt, plays):
    for log in (0o644, 0o640, 0o600):
        Path("plays.csv").chmod(log)
        assert curiopt("fit plays.csv --recommender replay -o model").code == 0
        assert mode("model") == log
    library.CuriosityModel().fit(*plays).save("saved")
    assert mode("saved") == 0o600


@pytest.mark.parametrize("output", ["-o lists.csv", ""])
def test_an_apostrophe_is_announced_and_read_back(curiopt, scores, output):
    _, out, err = curiopt(f"{SCORES} {output}")
    assert "an apostrophe was put before 3 cells" in err
    if out:
        Path("lists.csv").write_text(out)
    assert read_candidates("lists.csv").iloc[0][["user_id", "item_id"]].tolist() == ["+4915", "-dQw4"]
    assert "apostrophe" not in curiopt(f"{SCORES} -o lists.parquet").err


@pytest.mark.parametrize("line", ["evaluate plays.csv", "tune plays.csv --steps 2"])
def test_a_report_on_many_users_names_none(curiopt, line):
    events, items = simulate(users=40, items=150, events=4000)
    events.assign(user_id=events["user_id"] + "@example.org").to_csv("plays.csv", index=False)
    items.to_csv("items.csv", index=False)
    assert curiopt(f"{line} --items items.csv --recommender popularity -o out").code == 0
    assert ": user A" in Path("out/report.html").read_text(encoding="utf-8")
    assert [path.name for path in Path("out").iterdir() if b"example.org" in path.read_bytes()] == []


def test_nor_does_a_comparison_in_which_a_solver_failed(tmp_path):
    instance = Instance("user-ann@example.org", library.Problem([1.0, 2.0], [1.0, 1.0], 1, 1.0))
    write_comparison(compare([instance], {"exact": "exact", "wrong": lambda problem: [0, 1]}), tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "user no. 1" in page
    assert "example.org" not in page
