from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import cluster
from curiopt.cluster import blocks, partitions
from curiopt.data import simulate


@pytest.fixture(scope="package")
def client():
    """Two worker processes on loopback. One that is killed is replaced."""
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    # Without TLS, so that a command can join it by its address alone.
    workers = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    )
    with workers, distributed.Client(workers, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="package", autouse=True)
def small_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partitions, "PIECE_ROWS", 2000)
        yield


@pytest.fixture(scope="package")
def case(client, small_pieces, tmp_path_factory):
    """A shuffled simulated log and candidates in Parquet, fitted both in this process and on the cluster."""
    folder, random = tmp_path_factory.mktemp("case"), np.random.default_rng(0)
    events, items = simulate(users=120, items=300, events=6000)
    rare = pd.DataFrame({"user_id": "rare", "item_id": [1, 299, 900], "timestamp": 1_710_000_000})
    events = pd.concat([events, rare]).sample(frac=1, random_state=0, ignore_index=True)
    items["long_tail"] = items["item_id"] >= 150
    users = [*events["user_id"].unique(), "stranger"]
    offered = np.concatenate([random.choice(300, 30, replace=False) for _ in users])
    # Scores of one decimal make many ties. Item 900 was played but is not described; 901 is unknown.
    candidates = pd.DataFrame({"user_id": np.repeat(users, 30), "item_id": offered})
    candidates["score"] = random.random(len(offered)).round(1)
    short = pd.DataFrame({"user_id": "short", "item_id": [3, 900, 901], "score": 1.0})
    candidates = pd.concat([candidates, short]).sample(frac=1, random_state=0, ignore_index=True)
    for name, table in {"events": events, "items": items, "candidates": candidates}.items():
        table.to_parquet(folder / f"{name}.parquet", row_group_size=700)
    here = curiopt.CuriosityModel().fit(events, items)
    there = cluster.fit(
        folder / "events.parquet", items, folder=folder / "model", client=client, partitions=3
    )
    return SimpleNamespace(
        folder=folder,
        events=events,
        items=items,
        candidates=candidates,
        here=here,
        there=there,
        scored=here.score(candidates),
    )


@pytest.fixture
def on_the_workers(monkeypatch):
    """Keep even a small case's programs on the workers, as a large one's are."""
    monkeypatch.setattr(blocks, "SMALL_SIZE", 0)


@pytest.fixture
def same_result(same_lists):
    def check(there, path, here):
        same_lists(path, here.lists)
        pd.testing.assert_frame_equal(there.summary, here.summary, check_exact=True)
        pd.testing.assert_frame_equal(there.prices, here.prices, check_exact=True)
        assert (there.status, there.objective, there.bound) == (here.status, here.objective, here.bound)
        assert there.gap == pytest.approx(here.gap)
        assert there.describe() == here.describe()
        assert not list(path.parent.glob(".*"))

    return check


@pytest.fixture
def same_lists():
    def check(path, expected):
        expected = expected.drop(columns=["known_user", "known_item"], errors="ignore")
        found, expected = (
            table.sort_values(["user_id", "rank"], ignore_index=True).convert_dtypes()
            for table in (pd.read_parquet(path), expected)
        )
        assert len(found)
        pd.testing.assert_frame_equal(found, expected, check_exact=True, check_like=True)

    return check
