"""Scores as rankers really give them, and reranking without a curiosity model."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import curiopt
from curiopt import InputError, Reranker
from curiopt.rules import MaxPerGroup, NoveltyFloor

SCORES_ONLY = {"theta": 0, "c": None}


def frame(scores, **columns):
    return pd.DataFrame({"user_id": "u", "item_id": range(len(scores)), "score": scores} | columns)


@pytest.mark.parametrize(
    "mask", [-math.inf, -3.4e38, float(np.finfo(np.float32).min), np.finfo(np.float64).min]
)
def test_masked_candidates_are_left_out_and_counted(mask):
    result = curiopt.rerank(frame([0.9, 0.8, 0.1, mask]), k=4, **SCORES_ONLY)
    assert result.lists["relevance"].tolist() == pytest.approx([1, 0.875, 0])
    assert any(line.startswith("Left out 1 masked") for line in result.describe())
    live = Reranker(None, k=4, **SCORES_ONLY).rerank_one("u", [0, 1, 2, 3], [0.9, 0.8, 0.1, mask])
    assert (live.item_ids, live.masked, live.short) == ([0, 1, 2], 1, True)


def test_a_user_with_only_masked_candidates_stays_in_the_summary():
    table = pd.concat([frame([-math.inf] * 2, novelty=0.5), frame([1, 2], novelty=0.5).assign(user_id="v")])
    result = curiopt.rerank(table, k=2, rules=NoveltyFloor(0.1), **SCORES_ONLY)
    assert result.summary[["user_id", "short", "used"]].values.tolist() == [["u", True, 0], ["v", False, 1]]


@pytest.mark.parametrize("score", [math.nan, math.inf])
def test_other_scores_that_are_not_finite_stay_errors(score):
    with pytest.raises(InputError, match=f"score is {score} in row 1"):
        curiopt.rerank(frame([1, score]), **SCORES_ONLY)
    with pytest.raises(InputError, match=rf"scores\[1\] is {score}"):
        Reranker(None, **SCORES_ONLY).rerank_one("u", [0, 1], [1, score])


@pytest.mark.filterwarnings("error")
def test_ranks_and_raw_scores_as_relevance():
    table = frame([0.9, 0.8, 0.8, 0.1, -1000])
    ranked, raw = (curiopt.rerank(table, relevance=scale, **SCORES_ONLY).lists for scale in ("rank", "raw"))
    assert ranked["relevance"].tolist() == [1, 0.625, 0.625, 0.25, 0]
    assert raw["relevance"].tolist() == table["score"].tolist()


@pytest.mark.parametrize(
    ("options", "remedy"),
    [({}, "theta=0 and c=None"), ({"theta": 0}, "set c=None"), ({"c": None}, "set theta=0.")],
)
def test_without_a_curiosity_model_the_error_says_what_to_set(options, remedy):
    with pytest.raises(InputError, match=remedy):
        curiopt.rerank(frame([1, 2]), **options)
    with pytest.raises(InputError, match=remedy):
        Reranker(None, **options).rerank_one("u", ["a"], [1])


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pl.from_pandas])
def test_polars_and_arrow_tables_give_the_same_lists(convert):
    table, shown = frame([4, 3, 2, 1], tags=[["a"], ["a", "b"], ["b"], ["c"]]), frame([0]).assign(rank=1)
    result = curiopt.rerank(
        convert(table), k=2, rules=MaxPerGroup("tags", 1), shown=convert(shown), **SCORES_ONLY
    )
    assert result.lists["item_id"].tolist() == [1, 3]


def test_untagged_picks_are_announced_and_can_be_one_group():
    table = frame([5, 4, 3, 2, 1], tags=["a", "a", None, None, "b"])
    loose, strict = (
        curiopt.rerank(table, k=3, rules=MaxPerGroup("tags", 1, missing=missing), **SCORES_ONLY)
        for missing in ("ignore", "group")
    )
    assert loose.describe()[-1].startswith("67% of the listed items, against 33% of the plain top 3")
    assert (strict.lists["item_id"].tolist(), len(strict.describe())) == ([0, 2, 4], 2)


def test_memory_follows_the_number_of_memberships():
    table = frame(np.arange(50_000.0), tags="a").assign(user_id=np.arange(50_000) // 50)
    curiopt.rerank(table.head(100), rules=MaxPerGroup("tags", 10), **SCORES_ONLY)
    table.loc[0, "tags"] = "|".join(map(str, range(1000)))
    tracemalloc.start()
    curiopt.rerank(table, rules=MaxPerGroup("tags", 10), **SCORES_ONLY)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # A column for each of the 1,000 tags would take 200 MB.
