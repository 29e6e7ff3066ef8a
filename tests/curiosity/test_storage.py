import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from curiopt import CuriosityModel, InputError
from curiopt.data.archive import write_archive
from tests.curiosity.equations import (
    DAY,
    SETTINGS,
    START,
    all_pairs,
    assert_same_model,
    event_frame,
    item_frame,
    random_log,
)

ROWS, CATALOGUE = random_log(4, events=120)
EVENTS, ITEMS = event_frame(ROWS), item_frame(CATALOGUE)
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "model.curiopt"
    CuriosityModel().fit(EVENTS, ITEMS).save(path)
    return path


@pytest.mark.parametrize("options", SETTINGS, ids=str)
def test_a_loaded_model_scores_and_updates_like_the_saved_one(options, tmp_path):
    model = CuriosityModel(**options).fit(EVENTS[:20], ITEMS[:4], period=(START + DAY, None))
    model.update(EVENTS[20:80], ITEMS[4:]).save(tmp_path / "model")
    loaded = CuriosityModel.load(tmp_path / "model")
    assert_same_model(loaded, model, all_pairs(), START + 31 * DAY)
    assert_same_model(loaded.update(EVENTS[80:]), model.update(EVENTS[80:]), all_pairs())


def test_item_columns_keep_their_types_and_text(tmp_path):
    items = pd.DataFrame(
        {
            "item_id": ["007", "7", 'a"b'],
            "artist": ["NA", "=1+1", None],
            "tags": [["<script>", "null"], [], None],
            "year": [1999, 2000, 2**60 + 1],
            "stock": pd.array([1, None, 3], dtype="Int64"),
            "live": [True, False, True],
            "checked": pd.array([True, None, False], dtype="boolean"),
            "price": [0.1, np.nan, np.inf],
            "label": pd.Categorical(["x", "y", None]),
            "released": pd.to_datetime(["2020-01-01", None, "2021-06-01"]),
            "added": pd.to_datetime(["2020-01-01", None, "2021-06-01"], utc=True),
        }
    )
    events = event_frame([("zoë", item, START + n * DAY) for n, item in enumerate([*items["item_id"]] * 3)])
    model = CuriosityModel().fit(events, items)
    model.save(tmp_path / "model")
    assert_same_model(CuriosityModel.load(tmp_path / "model"), model, events)


def test_a_model_without_an_item_table(tmp_path):
    model = CuriosityModel().fit(EVENTS)
    model.save(tmp_path / "model")
    assert_same_model(CuriosityModel.load(tmp_path / "model"), model, all_pairs())


def test_a_version_1_file_still_opens_and_gives_the_scores_that_it_gave():
    """Both files were written by release 0.1.0 from `simulate(users=6, items=40, events=300)`. Keep them."""
    model = CuriosityModel.load(FIXTURES / "version-1.curiopt")
    expected = pd.read_csv(FIXTURES / "version-1-scores.csv")
    scored = model.score(expected[["user_id", "item_id"]])
    pd.testing.assert_frame_equal(scored[expected.columns], expected, rtol=1e-10, check_dtype=False)


def test_the_file_holds_only_json_and_plain_arrays(saved):
    with zipfile.ZipFile(saved) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                content = json.load(member) if name.endswith(".json") else np.load(member, allow_pickle=False)
            assert len(content)


def test_an_unfitted_model_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        CuriosityModel().save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, share):
    content = saved.read_bytes()
    saved.write_bytes(content[: int(len(content) * share)])
    with pytest.raises(InputError, match="truncated"):
        CuriosityModel.load(saved)


def test_a_flipped_bit_is_noticed(saved):
    content = bytearray(saved.read_bytes())
    content[content.index(np.int64(ROWS[0][2] * 10**6).tobytes())] ^= 1
    saved.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        CuriosityModel.load(saved)


def test_a_newer_file_is_refused(saved, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr("curiopt.data.archive.VERSION", 99)
        CuriosityModel.load(saved).save(saved)
    with pytest.raises(InputError, match=r"version 99, newer .* Upgrade"):
        CuriosityModel.load(saved)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("event_items", lambda codes: codes + 1000),
        ("event_items", lambda codes: codes - 1),
        ("event_items", lambda codes: codes.astype(float)),
        ("event_times", lambda times: times[:-1]),
        ("event_counts", lambda counts: counts[:-1]),
        ("user_ids", lambda ids: ids[:, None]),
        ("item_ids", lambda ids: ids[:0]),
        ("item_ids", np.zeros_like),
        ("described_items", lambda codes: codes + 1000),
    ],
)
def test_a_file_that_contradicts_itself_never_reaches_a_kernel(saved, name, spoil):
    section = CuriosityModel.load(saved).to_section()
    section.arrays[name] = spoil(section.arrays[name])
    write_archive(saved, {"curiosity": section})
    with pytest.raises(InputError, match="damaged curiosity model"):
        CuriosityModel.load(saved)


SAVE_AND_STALL = """
import sys, numpy, curiopt
model, write = curiopt.CuriosityModel.load(sys.argv[1]), numpy.save

def write_and_stall(*arguments, **options):
    write(*arguments, **options)
    print("writing", flush=True)
    sys.stdin.read()

numpy.save = write_and_stall
model.save(sys.argv[1])
"""


def test_a_kill_during_saving_leaves_the_old_file_whole(saved):
    before = saved.read_bytes()
    command = [sys.executable, "-c", SAVE_AND_STALL, str(saved)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as saver:
        assert saver.stdout.readline() == "writing\n"
        saver.kill()
    assert saved.read_bytes() == before
