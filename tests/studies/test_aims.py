"""Verdicts that fit the question, metrics of one's own, and tuning without a log."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import InputError, Settings, reports, rules, terms
from curiopt.studies import evaluate, tune

RNG = np.random.default_rng(0)
RANKED = pd.DataFrame(
    {"user_id": np.repeat(range(8), 20), "item_id": np.tile(range(20), 8), "score": RNG.random(160)}
)
ITEMS = pd.DataFrame({"item_id": range(20), "brand": RNG.choice(list("abcdef"), 20), "price": RNG.random(20)})
CAPPED = Settings(k=5, theta=0, c=None, rules=[rules.MaxPerGroup("brand", 5)])
CAPS = {"MaxPerGroup.limit": [1, 2, 5]}
ON_A_LOG = replace(CAPPED, rules=[rules.MaxPerGroup("artist", 1)], candidates={"model": "replay", "n": 25})


def test_without_a_log_each_row_is_that_settings_relevance_and_distinct_groups(tmp_path):
    found = tune(None, ITEMS, candidates=RANKED, settings=CAPPED, sweep=CAPS, keep=0.95)
    lists = [
        curiopt.rerank(RANKED.merge(ITEMS), k=5, theta=0, c=None, rules=[rules.MaxPerGroup("brand", n)]).lists
        for n in (1, 2, 5)
    ]
    kept = [own["relevance"].sum() / lists[-1]["relevance"].sum() for own in lists]
    assert found.results["relevance_kept"].tolist() == pytest.approx(kept) and kept[0] < 0.95 < kept[1]
    brands = [own.groupby("user_id")["brand"].nunique().mean() for own in lists]
    assert found.results[found.metric].tolist() == pytest.approx(brands)
    assert (found.verdict, found.settings.rules[0].limit) == ("uncertain", 2)
    assert f"keep {kept[1]:.1%} of the relevance" in found.conclusion[0]
    assert found.costs["share"][0] == pytest.approx(1 - kept[1])
    reports.write_tuning(found, tmp_path)
    assert Settings.load(tmp_path / "settings.toml") == found.settings
    costly = tune(None, ITEMS, candidates=RANKED, settings=CAPPED, sweep={"MaxPerGroup.limit": [1]})
    assert (costly.verdict, costly.settings) == ("too costly", CAPPED)


@pytest.mark.parametrize(
    ("part", "name", "values", "metric", "rising"),
    [
        (rules.Budget("price", 9), "Budget.limit", [1.5, 9], "low_mean:price", True),
        (rules.AtLeast("price", 1, below=0.4), "AtLeast.count", [0, 4], "share:price", True),
        (rules.ItemCapacity(8), "ItemCapacity.limit", [2, 8], "spread", False),
        (terms.Diversity("brand", 1), "Diversity.weight", [0, 3], "diversity:brand", True),
    ],
)
def test_each_kind_is_judged_by_what_it_is_for(part, name, values, metric, rising):
    settings = replace(CAPPED, **{"rules": (), "terms" if isinstance(part, terms.Term) else "rules": [part]})
    found = tune(None, ITEMS, candidates=RANKED, settings=settings, sweep={name: values}, keep=0)
    assert found.metric == metric and (found.results[found.metric].diff()[1] > 0) == rising


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": None}, "name what to sweep"),
        ({"metric": "recall"}, "recall needs a log"),
        ({"metric": "mean:size"}, "needs a size column"),
        ({"made_at": "2024-01-01"}, "made_at needs a log"),
        ({"metric": lambda lists: lists["price"]}, "indexed by user_id"),
        ({"settings": replace(CAPPED, rules=[rules.MaxPerGroup("maker", 1)])}, "no maker column"),
        ({"candidates": None}, "Give a log to tune on, or"),
    ],
)
def test_what_cannot_be_done_without_a_log_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        tune(None, ITEMS, **{"candidates": RANKED, "settings": CAPPED, "sweep": CAPS} | options)


def test_a_function_is_a_metric(small, tmp_path):
    def artists(lists):
        return lists.groupby("user_id")["artist"].nunique()

    own, usual = (tune(*small, settings=ON_A_LOG, sweep=CAPS, metric=metric) for metric in (artists, None))
    assert usual.metric == "group_coverage:artist"
    assert own.results["artists"].tolist() == pytest.approx(usual.results[usual.metric].tolist())
    reports.write_tuning(own, tmp_path)
    assert "Your own metric" in (tmp_path / "report.html").read_text(encoding="utf-8")
    whole = tune(None, ITEMS, candidates=RANKED, settings=CAPPED, sweep=CAPS, metric=lambda lists: len(lists))
    assert whole.results["metric"].tolist() == [40, 40, 40]


def test_a_headline_says_what_the_rules_cost_in_precision(small):
    settings = replace(ON_A_LOG, theta=0.3)
    judged, tuned = (
        evaluate(*small, settings=settings),
        tune(*small, settings=settings, thetas=[0.3], cs=[None]),
    )
    for headline, table in (
        (judged.conclusion[0], judged.results),
        (tuned.conclusion[0], tuned.confirmation),
    ):
        plain, ruled = table["precision"][:2]
        assert f"The rules themselves cost {1 - ruled / plain:.0%} of precision" in headline
