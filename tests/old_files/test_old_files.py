"""What release 0.2.0 wrote opens whole. Its files are never made again.

The models are of `simulate(users=6, items=40, events=300)`, and each CSV file holds what that release's model gave.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import CuriosityModel, Settings, cluster, models, rules, terms
from curiopt.data.writing import read_whole
from curiopt.studies import read_instances, write_instances

OLD = Path(__file__).parent / "0.2.0"


def assert_as_saved(table, name):
    saved = pd.read_csv(OLD / name, dtype={"user_id": str})
    table = table[saved.columns].astype({"user_id": str})
    pd.testing.assert_frame_equal(table, saved, rtol=1e-6, check_dtype=False)


def test_a_model_with_item_vectors():
    curiosity, recommender = CuriosityModel.load(OLD / "model.curiopt"), models.load(OLD / "model.curiopt")
    assert_as_saved(curiosity.score(recommender.recommend(n=5, exclude_seen=False)), "model-scores.csv")
    result = curiopt.recommend(model=OLD / "model.curiopt", k=3, terms=[terms.Diversity("vector", 0.5)])
    assert (result.status, len(result.lists)) == ("optimal", 18)


def test_a_model_of_a_log_without_times():
    assert_as_saved(models.load(OLD / "timeless.curiopt").recommend(n=3), "timeless-scores.csv")
    assert len(curiopt.recommend(model=OLD / "timeless.curiopt", k=2).lists) == 12


def test_a_clusters_model():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    model = cluster.PartitionedModel.load(OLD / "cluster-model")
    with distributed.Client(processes=False, dashboard_address="127.0.0.1:0", set_as_default=False) as client:
        assert_as_saved(model.profiles(client=client), "cluster-profiles.csv")


def test_settings_with_rules_priorities_and_terms():
    assert Settings.load(OLD / "everything.toml") == Settings(
        k=6, theta=0.25, c=None, on_infeasible="skip", slack=0.01, objective="novelty", relevance="rank",
        on_conflict="shorten",
        rules=(
            rules.MaxPerGroup("artist", 1, window=3, priority=2),
            rules.AtLeast("seen", 2, equals=False, ranks=[1, 2, 3], priority=1),
            rules.AtMost("tags", 1, equals="rock", top=4),
            rules.FairPrefixes("local", 0.3),
            rules.Budget("price", 20.0, missing=0.0),
            rules.NoveltyFloor(0.2),
            rules.RelevanceFloor(0.8),
            rules.Linear({"price": 1, "cost": -1}, lower=0),
            rules.Pin("a", at=2),
            rules.Ban(["b", "c"]),
            rules.ItemCapacity(5),
        ),
        terms=(
            terms.Bonus("margin", 0.1),
            terms.Coverage("tags", 0.3, decay=0.5),
            terms.Calibration("artist", 0.2, target={"x": 0.75, "y": 0.25}),
            terms.Diversity("vector", 0.5),
        ),
        candidates={"model": "spr", "options": {"factors": 8}, "n": 40, "past_items": 5, "exclude_seen": True},
    )  # fmt: skip


def test_the_defaults_of_that_release_keep_their_meaning():
    assert Settings.load(OLD / "defaults.toml") == Settings(
        k=10, theta=0.5, c=1.0, on_infeasible="relax", slack=0.005, relevance="minmax", on_conflict="skip"
    )


def test_a_user_in_conflict_still_gets_no_list_also_after_saving_again(tmp_path):
    Settings.load(OLD / "conflict.toml").save(tmp_path / "again.toml")
    table = pd.DataFrame({"user_id": [1, 1, 2, 2], "item_id": range(4), "score": 1.0, "artist": list("aaab")})
    for path in (OLD / "conflict.toml", tmp_path / "again.toml"):
        assert curiopt.rerank(table, **Settings.load(path).options()).lists["user_id"].tolist() == [2, 2]


def test_instances_with_every_section(tmp_path):
    def rows(path):
        for row in read_whole(path).to_pylist():
            parts = json.loads(row.pop("constraints")) | json.loads(row.pop("baselines") or "{}")
            yield row | {name: part for name, part in parts.items() if part}

    write_instances(read_instances(OLD / "instances.parquet"), tmp_path / "again.parquet")
    saved = list(rows(OLD / "instances.parquet"))
    assert {"order", "allowances", "penalties", "vectors", "relevance", "mix"} <= set().union(*saved)
    for again, row in zip(rows(tmp_path / "again.parquet"), saved, strict=True):
        assert again.pop("best_known") == pytest.approx(row.pop("best_known"))
        assert np.allclose(again.pop("vectors", 0), row.pop("vectors", 0))
        assert again == row
