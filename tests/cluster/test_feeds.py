"""Rules on order, priorities, pages and terms give on a cluster what they give in one process."""

import warnings

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import cluster
from curiopt import rules as r
from curiopt import terms as t

SCORES_ONLY = {"theta": 0, "c": None}
ORDER = [
    r.MaxPerGroup("artist", 1, window=3),
    r.AtLeast("long_tail", 1, top=2),
    r.AtMost("long_tail", 0, ranks=[4]),
    r.Pin(7, at=3, missing="ignore"),
]
TERMS = [
    t.Bonus("price", -0.05),
    t.Coverage("artist", 0.1, 0.5),
    t.Calibration("tags", 0.3),
    t.Diversity("vector", 0.3),
]


@pytest.fixture(scope="module")
def feed(case):
    """Scored candidates with prices, vectors and a wallet for each user."""
    random, scored = np.random.default_rng(1), case.scored.drop(columns=["known_user", "known_item"])
    item, user = scored["item_id"].to_numpy(), pd.factorize(scored["user_id"])[0]
    return scored.assign(
        price=random.integers(1, 9, 902)[item],
        vector=list(random.normal(size=(902, 4))[item]),
        wallet=random.integers(4, 30, user.max() + 1)[user],
        allowed=random.integers(1, 3, user.max() + 1)[user],
    )


@pytest.fixture(scope="module")
def shown(feed):
    """For each user: one of their candidates, an item that at most others have, and last one that nobody has."""
    own = feed.drop_duplicates("user_id")[["user_id", "item_id"]]
    others = own.assign(item_id=np.random.default_rng(2).choice([*range(300), *[900] * 30], len(own)))
    return pd.concat([own.assign(rank=1), others.assign(rank=2), own[::9].assign(item_id=5000, rank=3)])


@pytest.fixture
def agrees(client, tmp_path, same_result):
    """Compare the whole result, and the warnings, with those of one process."""

    def check(candidates, partitions=3, **options):
        source, output = tmp_path / "candidates.parquet", tmp_path / "lists.parquet"
        candidates.to_parquet(source, index=False, row_group_size=900)
        candidates = curiopt.data.read_candidates(source)
        with warnings.catch_warnings(record=True, action="always") as said_here:
            here = curiopt.rerank(candidates, k=5, **options)
        with warnings.catch_warnings(record=True, action="always") as said_there:
            there = cluster.rerank(
                source, output=output, client=client, partitions=partitions, k=5, **options
            )
        same_result(there, output, here)
        said = [
            {str(each.message) for each in caught if each.category is curiopt.CurioptWarning}
            for caught in (said_here, said_there)
        ]
        assert said[0] == said[1]
        return there, " ".join(said[1])

    return check


def test_rules_on_order_and_fair_prefixes(agrees, feed):
    agrees(feed, rules=[*ORDER, r.FairPrefixes("long_tail", 0.5)], relevance="rank")


def test_priorities_shorter_lists_and_limits_for_each_user(agrees, feed):
    rules = [
        r.Budget("price", "wallet"),
        r.MaxPerGroup("tags", "allowed", priority=1),
        r.AtLeast("seen", 3, priority=2),
    ]
    summary = agrees(feed, rules=rules, on_conflict="shorten")[0].summary
    assert summary["short"].sum() > 5 and (summary["violated"] != "").sum() > 5


@pytest.mark.parametrize("relevance", ["minmax", "raw"])
def test_scores_alone_with_masks_an_outlier_and_a_rule_that_matches_nothing(agrees, feed, relevance):
    scores = feed[["user_id", "item_id", "score"]]
    score = np.select([scores["item_id"] == 3, scores["item_id"] == 4], [-np.inf, -1000.0], scores["score"])
    rules = [r.Ban(900), r.Ban(77_777)]
    said = agrees(scores.assign(score=score), rules=rules, relevance=relevance, **SCORES_ONLY)[1]
    assert "Ban([77777]) matches no" in said and "900" not in said


def test_a_window_reaches_back_to_items_that_only_another_partition_has(agrees, feed, shown):
    said = agrees(feed, partitions=20, rules=[ORDER[0], r.AtMost("long_tail", 1, window=2)], shown=shown)[1]
    assert "The artist of 14 shown items is not known" in said


def test_a_shops_rules_on_a_second_page_with_a_discount(agrees, feed, shown):
    rules = [
        r.NoNearDuplicates("vector", 0.5, window=3),
        r.MaxPerGroup(["artist", "long_tail"], 1, count_shown=True),
        r.Budget("price", 35, count_shown=True, missing=0),
        r.Mean("price", lower=3, top=2),
        r.AtLeast("price", share=0.25, below=3, priority=1),
        r.Requires([(item, item + 1) for item in range(0, 300, 5)]),
        r.Excludes([(item, item + 2) for item in range(300)]),
        r.MaxDrop(3, priority=0),
    ]
    said = agrees(feed, partitions=7, rules=rules, shown=shown, discount="log")[1]
    assert all(
        f"The {column} of 14 shown items" in said for column in ("vector", "artist", "long_tail", "price")
    )


@pytest.mark.parametrize("small", [True, False])
def test_a_discount_under_rules_across_users(agrees, feed, request, small):
    if not small:
        request.getfixturevalue("on_the_workers")
    rules = [r.ItemCapacity(7), r.Exposure("long_tail", min_share=0.6)]
    result = agrees(feed, rules=rules, discount="reciprocal", c=None, gap=0.01)[0]
    assert result.gap <= 0.01 and result.prices["price"].iloc[-1] > 0


def test_no_page_was_shown_yet(agrees, feed, shown):
    agrees(feed, rules=ORDER[:1], shown=shown[:0])


@pytest.mark.parametrize("kind", ["table", "model"])
def test_all_terms(agrees, case, feed, kind):
    history = case.here if kind == "model" else case.events.merge(case.items)[["user_id", "tags"]]
    summary = agrees(feed, terms=[*TERMS, t.Diversity("tags", 0.2)], history=history)[0].summary
    assert all((summary[term.name] != 0).any() for term in TERMS)


def test_a_model_fitted_on_the_cluster_gives_the_histories(case, client, tmp_path, same_result):
    options, output = {"k": 5, "terms": [t.Calibration("tags", 0.5)]}, tmp_path / "lists.parquet"
    there = cluster.rerank(case.candidates, case.there, output=output, client=client, partitions=6, **options)
    same_result(there, output, curiopt.rerank(case.scored, history=case.here, **options))


@pytest.mark.parametrize("small", [True, False])
def test_all_of_it_under_rules_across_users(agrees, case, feed, shown, request, small):
    if not small:
        request.getfixturevalue("on_the_workers")
    rules = [
        *ORDER[:2],
        r.Budget("price", "wallet", priority=1),
        r.ItemCapacity(7),
        r.Exposure("long_tail", min_share=0.6),
    ]
    options = {
        "terms": TERMS,
        "history": case.here,
        "shown": shown,
        "on_conflict": "shorten",
        "c": None,
        "gap": 0.01,
    }
    result = agrees(feed, rules=rules, **options)[0]
    assert result.gap <= 0.01 and (result.prices["price"] > 0).any()
