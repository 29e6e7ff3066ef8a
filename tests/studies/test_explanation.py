from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import curiopt
from curiopt import CuriosityModel, InputError, Settings, models, rules
from curiopt.studies import budget_curve, explain


def one_user(seed):
    score, novelty, curiousness, minutes = np.random.default_rng(seed).random((4, 9))
    score = (score - score.min()) / np.ptp(score)
    columns = {"score": score, "novelty": novelty, "curiousness": curiousness, "minutes": minutes}
    return pd.DataFrame({"user_id": "u", "item_id": range(9), **columns, "atp": 0.4})


@pytest.fixture(scope="module")
def fitted(small):
    events, items = small
    return CuriosityModel().fit(events, items), models.ItemCF().fit(events).recommend(
        n=25, exclude_seen=False
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("most_minutes", [None, 1.3])
def test_the_budget_curve_is_that_of_brute_force(seed, most_minutes):
    scored = one_user(seed)
    own = () if most_minutes is None else (rules.Budget("minutes", most_minutes),)
    curve = budget_curve(scored, settings=Settings(k=3, rules=own), steps=9)
    values, novelty = (scored["score"] + scored["curiousness"]).to_numpy() / 2, scored["novelty"].to_numpy()
    lists = [
        list(c) for c in combinations(range(9), 3) if scored["minutes"][list(c)].sum() <= (most_minutes or 3)
    ]
    worth, weight = values[lists].sum(axis=1), novelty[lists].sum(axis=1)
    assert curve["c"].iloc[[0, -1]].tolist() == pytest.approx(
        [weight.min() / 1.2, weight[worth.argmax()] / 1.2]
    )
    assert curve["objective"].tolist() == pytest.approx(
        [worth[weight <= b + 1e-9].max() for b in curve["budget"]]
    )
    assert curve["shadow_price"].iloc[-1] == 0
    assert (np.diff(curve["shadow_price"]) <= 1e-9).all()
    if most_minutes is None:
        for row in curve.iloc[1:-1].itertuples():
            relaxation = linprog(-values, [novelty], [row.budget], [np.ones(9)], [3], bounds=(0, 1))
            assert row.shadow_price == pytest.approx(-relaxation.ineqlin.marginals[0])
    else:
        assert (curve["shadow_price"].iloc[:-1] > 0).all()


def test_a_budget_curve_is_for_one_user_whose_rules_allow_a_list():
    with pytest.raises(InputError, match="2 users"):
        budget_curve(pd.concat([one_user(0), one_user(1).assign(user_id="v")]))
    assert budget_curve(one_user(0), settings=Settings(k=3, rules=[rules.Budget("minutes", 0)])).empty


@pytest.mark.parametrize("own", [(), (rules.MaxPerGroup("artist", 1),), (rules.ItemCapacity(5),)])
def test_the_explained_list_is_the_one_that_rerank_gives(fitted, own):
    curiosity, candidates = fitted
    settings = Settings(k=5, rules=own)
    found = explain(curiosity, candidates, "curious-02", settings=settings)
    lists = curiopt.rerank(curiosity.score(candidates), **settings.options()).lists
    expected = lists[lists["user_id"] == "curious-02"]["item_id"].tolist()
    top = set(candidates.query("user_id == 'curious-02' and rank <= 5")["item_id"])
    items = found.results
    assert items["item_id"].head(5).tolist() == expected
    assert set(items["item_id"][items["change"] == "swapped out"]) == top - set(expected) != set()
    passed_over = items["rank"].isna() & (items["original_rank"] < items["original_rank"].head(5).max())
    assert ((items["reason"] != "") == (passed_over | items["change"].str.startswith("swapped"))).all()
    result = curiopt.rerank(curiosity.score(candidates), **settings.options())
    for item, sentence in items.loc[passed_over, ["item_id", "why"]].to_numpy():
        assert sentence == str(result.why("curious-02", item))
    terms = items[["frequency", "recency", "dissimilarity"]].mean(axis=1)
    assert terms.tolist() == pytest.approx(items["novelty"].tolist())


def test_a_reason_names_the_only_thing_that_could_have_swapped(fitted):
    def reasons(**options):
        items = explain(*fitted, "cautious-01", settings=Settings(k=5, **options)).results
        return set(items["reason"]) - {""}

    best = fitted[1]["item_id"][0].item()
    assert reasons(theta=0, c=None) == set()
    assert reasons(theta=0, c=0) == {"ruled out by the ATP budget", "needed by the ATP budget"}
    assert reasons(theta=0, c=None, rules=[rules.Ban([best])]) == {
        f"ruled out by Ban([{best}])",
        f"needed by Ban([{best}])",
    }
    assert all("curve" in reason for reason in reasons(theta=1, c=None))


def test_the_least_feasible_c_is_where_relaxing_ends(fitted):
    least = explain(*fitted, "curious-02").least_c
    below, above = (
        explain(*fitted, "curious-02", settings=Settings(c=least + step)) for step in (-1e-6, 1e-6)
    )
    assert "relaxed" in below.conclusion[-1]
    assert "relaxed" not in above.conclusion[-1]
    assert above.shadow_price > 0
    assert explain(*fitted, "curious-02", settings=Settings(c=50)).shadow_price == 0


@pytest.mark.parametrize(
    ("options", "conflict"),
    [({"c": 0, "on_infeasible": "skip"}, "ATP budget"), ({"rules": [rules.Budget("minutes", 1)]}, "Budget(")],
)
def test_a_user_without_a_list_is_told_the_conflict(fitted, options, conflict):
    found = explain(*fitted, "curious-02", settings=Settings(**options))
    assert f"gets no list. In conflict: {conflict}" in found.conclusion[0]


def test_an_unknown_user_is_shown_some_ids(fitted):
    with pytest.raises(InputError, match=r"not in the log\. Its 60 users begin: cautious-01"):
        explain(*fitted, "nobody")
