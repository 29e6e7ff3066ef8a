"""`evaluate`, `tune` and `explain` under terms, rules on order, priorities and limits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import CuriosityModel, InputError, Settings, metrics, models, reports, rules, terms
from curiopt.studies import evaluate, explain, tune

PLAIN = Settings(k=4, theta=0, c=None, candidates={"model": "item-cf", "n": 15})


@pytest.fixture(scope="module")
def tagged(small):
    events, items = small
    random = np.random.default_rng(0)
    genre = items["artist"].factorize()[0] % 5
    return events, items.assign(
        genre=np.array(list("abcde"))[genre], taste=list(random.normal(size=(len(items), 4)))
    )


def test_baselines_are_scored_on_the_programs_objective_with_the_rules_that_they_break(tagged, tmp_path):
    events, items = tagged
    spacing = rules.MaxPerGroup("genre", 1, window=2)
    own = [terms.Diversity("taste", 0.5), terms.Calibration("genre", 0.2)]
    found = evaluate(*tagged, settings=replace(PLAIN, relevance="raw", rules=[spacing], terms=own))
    table, past = found.baselines.set_index("ranking"), events[metrics.split_by_time(events).training]
    assert table.index.tolist() == ["reranked", "mmr", "max-sum", "dpp", "steck"]
    assert found.changes["metric"].head(2).tolist() == ["diversity:taste", "miscalibration:genre"]
    lists = (
        found.lists.query("model == 'item-cf'").merge(items, on="item_id").sort_values(["user_id", "rank"])
    )
    served = lists.query("ranking == 'reranked'")["user_id"].unique()
    mixes = past.merge(items, on="item_id").groupby("user_id")["genre"].value_counts(normalize=True)
    for ranking, row in table.iterrows():
        objectives, breaking = [], 0
        for user, listed in lists[(lists["ranking"] == ranking) & lists["user_id"].isin(served)].groupby(
            "user_id"
        ):
            units = np.stack([vector / np.linalg.norm(vector) for vector in listed["taste"]])
            distance = 1 - (units @ units.T)[np.triu_indices(4, 1)].mean()
            shortfall = (
                (4 * mixes[user]).sub(listed["genre"].value_counts(), fill_value=0).clip(lower=0).sum()
            )
            objectives.append(listed["score"].sum() + 0.5 * 4 * distance - 0.2 * shortfall)
            breaking += (listed["genre"] == listed["genre"].shift()).any()
        assert row["objective"] == pytest.approx(np.mean(objectives))
        assert (row["breaking"], row["broken"]) == (breaking, f"{spacing.name}: {breaking}" * bool(breaking))
        assert (breaking == 0) == (ranking == "reranked")
    assert table["optimal"].iloc[0] == len(served) > table["optimal"].iloc[1:].max()
    reports.write_evaluation(found, tmp_path)
    assert "Beside the greedy rerankers" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(pd.read_csv(tmp_path / "baselines.csv")) == 5


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ({"rules": [rules.MaxPerGroup("genre", 1, priority=1)]}, "gave_way"),
        ({"rules": [rules.MaxPerGroup("genre", 1)], "on_conflict": "shorten"}, "short"),
    ],
)
def test_evaluate_counts_what_gave_way(tagged, options, column):
    found = evaluate(*tagged, settings=replace(PLAIN, k=6, **options))
    reranked = found.results.query("ranking == 'reranked'").iloc[0]
    assert (reranked[column], reranked["no_list"], len(found.baselines)) == (reranked["users"], 0, 0)
    assert f"{reranked['users']} of {reranked['users']} users" in found.conclusion[0]


@pytest.mark.parametrize(
    ("term", "metric", "sign"),
    [
        (terms.Diversity("taste", 0), "diversity:taste", 1),
        (terms.Calibration("genre", 1), "miscalibration:genre", -1),
    ],
)
def test_tune_sweeps_a_weight_and_a_limit_for_the_terms_own_metric(tagged, tmp_path, term, metric, sign):
    weight = f"{type(term).__name__}.weight"
    settings = replace(PLAIN, terms=[term], rules=[rules.MaxPerGroup("artist", 4)])
    tuned = tune(*tagged, settings=settings, sweep={weight: [0, 0.3, 3], "MaxPerGroup.limit": [3, 4]}, keep=0)
    assert (tuned.metric, len(tuned.results), tuned.results["control"].sum()) == (metric, 6, 1)
    loose = tuned.results[tuned.results["MaxPerGroup.limit"] == 4]
    assert (sign * np.diff(loose[metric]) > 0).all()
    assert (tuned.chosen.terms[0].weight, tuned.changes["finding"][0]) == (3, "better")
    reports.write_tuning(tuned, tmp_path)
    assert Settings.load(tmp_path / "settings.toml") == tuned.settings == tuned.chosen


def test_a_models_item_factors_are_the_vectors(small):
    settings = replace(PLAIN, terms=[terms.Diversity("vector", 1)], candidates={"model": "svd-rmse", "n": 12})
    assert evaluate(*small, settings=settings).changes.iloc[0][["metric", "finding"]].tolist() == [
        "diversity:vector",
        "better",
    ]
    assert tune(
        *small, settings=settings, sweep={"Diversity.weight": [1]}, metric="diversity:vector", keep=0
    ).chosen.terms
    with pytest.raises(InputError, match="item-cf has no item factors"):
        evaluate(*small, settings=replace(settings, candidates=PLAIN.candidates))


def test_each_study_stops_at_the_work_limit_and_says_so(tagged):
    hard = replace(PLAIN, k=8, terms=[terms.Diversity("taste", 20)], candidates={"model": "item-cf", "n": 40})
    limit = {"work_limit": 1e-5}
    assert "stopped before a proof" in evaluate(*tagged, settings=hard, **limit).conclusion[-1]
    assert (
        tune(*tagged, settings=hard, sweep={"Diversity.weight": [20]}, **limit).results["unproved"].max() > 0
    )
    ranked = models.ItemCF().fit(tagged[0]).recommend(n=40)
    assert (
        "stopped before a proof"
        in explain(None, ranked, "curious-02", settings=hard, items=tagged[1], **limit).conclusion[-1]
    )
    with pytest.raises(InputError, match="work_limit is 0"):
        evaluate(*tagged, work_limit=0)


FEED = pd.DataFrame(
    {"user_id": "u", "item_id": list("abcdef"), "score": [6, 5, 4, 3, 2, 1], "artist": list("xxyyzx")}
)
SPACING = rules.MaxPerGroup("artist", 1, window=2)


def reasons(found):
    return {item: reason for item, reason in found.results[["item_id", "reason"]].to_numpy() if reason}


def test_explain_names_the_rule_that_moved_an_item_also_after_a_page():
    settings = replace(PLAIN, k=3, rules=[SPACING])
    assert reasons(explain(None, FEED, "u", settings=settings)) == {"c": f"moved up by {SPACING.name}"}
    shown = pd.DataFrame({"user_id": ["u"], "item_id": ["a"], "rank": [1]})
    found = explain(None, FEED, "u", settings=settings, shown=shown)
    assert found.results["item_id"].head(3).tolist() == ["c", "b", "d"]
    assert reasons(found) == {"c": f"moved up by {SPACING.name}"}
    assert "already shown: 1 candidate" in found.conclusion[1]


def test_explain_says_what_gave_way():
    cap = rules.MaxPerGroup("artist", 1, priority=1)
    assert explain(None, FEED, "u", settings=replace(PLAIN, rules=[cap])).violated == f"{cap.name} by 1"
    short = explain(
        None, FEED, "u", settings=replace(PLAIN, rules=[replace(cap, priority=None)], on_conflict="shorten")
    )
    assert short.results["item_id"][short.results["rank"].notna()].tolist() == ["a", "c", "e"]
    assert (
        "has 3 items, not 4: no list of more items was found that keeps the hard rules" in short.conclusion[1]
    )


def test_explain_names_the_term_that_swapped_and_gives_its_part():
    term = terms.Coverage("artist", 1)
    found = explain(None, FEED, "u", settings=replace(PLAIN, k=2, terms=[term], relevance="rank"))
    assert reasons(found) == {"c": f"favoured by {term.name}", "b": f"passed over by {term.name}"}
    assert found.parts[["before", "after"]].to_numpy() == pytest.approx(np.array([[1.8, 1.6], [1, 2]]))


def test_the_explained_parts_add_up_to_the_objective_of_rerank(tagged, tmp_path):
    curiosity, ranked = CuriosityModel().fit(*tagged), models.ItemCF().fit(tagged[0]).recommend(n=15)
    settings = Settings(
        k=4, c=1.2, rules=[SPACING], terms=[terms.Diversity("taste", 0.5), terms.Calibration("genre", 0.5)]
    )
    found = explain(curiosity, ranked, "curious-02", settings=settings)
    own = curiosity.score(ranked.query("user_id == 'curious-02'"))
    result = curiopt.rerank(own, **settings.options(), history=curiosity)
    assert found.results["item_id"].head(4).tolist() == result.lists["item_id"].tolist()
    assert found.parts["after"].sum() == pytest.approx(result.objective)
    reports.write_explanation(found, tmp_path)
    assert "What each term adds" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_explained_parts_add_up_under_a_discount_and_a_rule_on_order():
    ranked = pd.DataFrame(
        {"user_id": "u", "item_id": list("abcd"), "score": [3, 2, 1, 0], "margin": [0, 0, 1, 0]}
    )
    bonus = terms.Bonus("margin", 0.2)
    settings = Settings(k=3, theta=0, c=None, discount=[3, 2, 1], rules=[rules.Pin("c", at=1)], terms=[bonus])
    found = explain(None, ranked, "u", settings=settings)
    assert found.results["reason"][0] == "moved up by Pin(['c'], at=1)"
    assert found.parts["before"].tolist() == pytest.approx([1.5 + 2 / 3 + 0.5 / 3, 0.1])
    assert found.parts["after"].tolist() == pytest.approx([0.5 + 1 + 1 / 3, 0.3])
    assert found.parts["after"].sum() == pytest.approx(curiopt.rerank(ranked, **settings.options()).objective)


def test_a_discount_and_a_shops_rules_are_evaluated_and_tuned(tagged, tmp_path):
    own = [rules.NoNearDuplicates("taste", 0.8), rules.AtMost("minutes", share=0.5, above=4)]
    settings = replace(PLAIN, discount=[1, 2, 3, 4], rules=own)
    rising, flat = (
        evaluate(*tagged, settings=replace(settings, discount=d)) for d in (settings.discount, None)
    )
    plain = [found.results[found.results["ranking"] == "relevance"] for found in (rising, flat)]
    pd.testing.assert_frame_equal(*plain)
    assert len(plain[0]) and not rising.results.equals(flat.results)
    tuned = tune(
        *tagged, settings=settings, thetas=[0], cs=[None], sweep={"NoNearDuplicates.cosine": [0.2, 0.8]}
    )
    assert tuned.settings.discount == (1, 2, 3, 4) and tuned.results["precision"].nunique() == 2
