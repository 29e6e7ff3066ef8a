"""Rules within a list, against brute force and rechecked outside every solver."""

import math

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import rules as r
from tests.reranking import plain

pytestmark = pytest.mark.filterwarnings("ignore:.*matches no candidate")


def check(seed, solver, policy):
    frame, rules, k, theta = plain.table(seed), plain.random_rules(seed), 3, [0.0, 0.5, 1.0][seed % 3]
    result = curiopt.rerank(
        frame,
        k=k,
        theta=theta,
        rules=rules,
        solver=solver,
        on_infeasible=policy,
        slack=0.01,
        on_conflict="skip",
    )
    summary = result.summary.set_index("user_id")
    for user, offers in plain.offers_by_user(frame, theta).items():
        row, size, listed = (
            summary.loc[user],
            plain.length(offers, rules, k),
            plain.listed_for(result, user, offers),
        )
        lists, budget = plain.allowed(offers, rules, size), size * offers[0]["atp"]
        least = min((plain.total(each, "novelty") for each in lists), default=math.nan)
        over = least > budget + 1e-12
        assert row["short"] == (size < k)
        if not size:
            assert (row["status"], listed) == ("infeasible", []) and row["conflict"].startswith("Ban")
            continue
        assert row["least"] == pytest.approx(least, nan_ok=True)
        if not lists or (over and policy == "skip"):
            assert (row["status"], listed) == ("infeasible", [])
            check_conflict(row["conflict"].split("; "), offers, rules, size, budget)
            continue
        if over:
            budget = least + 0.01 * size if policy == "relax" else math.inf
        best = max(plain.total(each, "value") for each in plain.allowed(offers, rules, size, budget))
        assert (row["status"], row["relaxed"], row["conflict"], len(listed)) == ("optimal", over, "", size)
        assert all(plain.keeps(rule, listed, offers) for rule in rules)
        assert row["budget"] == pytest.approx(budget)
        assert row["used"] == pytest.approx(plain.total(listed, "novelty")) and row["used"] <= budget + 1e-9
        assert row["objective"] == pytest.approx(best) == plain.total(listed, "value")
        assert row["binding"] == (max(plain.total(each, "value") for each in lists) > best + 1e-9)


def check_conflict(names, offers, rules, size, budget):
    def possible(kept):
        limit = budget if "ATP budget" in kept else math.inf
        return bool(plain.allowed(offers, [rule for rule in rules if rule.name in kept], size, limit))

    assert not possible(names)
    assert all(possible(set(names) - {name}) for name in names)


@pytest.mark.parametrize("policy", ["relax", "skip", "drop_budget"])
def test_random_rules_against_brute_force(policy):
    for seed in range(90 if policy == "relax" else 30):
        check(seed, "auto", policy)


@pytest.mark.parametrize("solver", ["cbc", "highs", "cvxpy"])
def test_every_general_solver_takes_every_rule(solver):
    for seed in range(100, 110):
        check(seed, solver, "relax")


def test_caps_pins_and_bans_are_solved_by_exact():
    rules = [r.MaxPerGroup("artist", 1), r.Pin(3, missing="ignore"), r.Ban(4)]
    summary = curiopt.rerank(plain.table(0, users=50), k=3, rules=rules).summary
    assert set(summary["solver"]) == {"exact"}


def test_a_solver_refuses_a_rule_by_name():
    def cheapest(problem):
        return np.argsort(problem.weights)[: problem.k]

    with pytest.raises(ValueError, match=r"cheapest does not support linear rows \(Budget\('minutes', 9\)\)"):
        curiopt.rerank(plain.table(0), k=3, rules=[r.Budget("minutes", 9)], solver=cheapest)


def test_the_control_arm_is_relevance_under_the_same_rules():
    frame = plain.table(1, users=30)
    result = curiopt.rerank(frame, k=3, theta=0, c=None, rules=[r.MaxPerGroup("artist", 1)])
    ordered = frame.sort_values(["user_id", "score", "item_id"], ascending=[True, False, True])
    expected = (
        ordered[~ordered.duplicated(["user_id", "artist"]) | ordered["artist"].isna()]
        .groupby("user_id")
        .head(3)
    )
    expected = expected[expected["user_id"].isin(result.lists["user_id"])]
    assert result.lists["item_id"].tolist() == expected["item_id"].tolist()


def one_user(**columns):
    size = len(next(iter(columns.values())))
    base = {"user_id": "u", "item_id": range(size), "score": range(size, 0, -1)}
    return pd.DataFrame(base | {"novelty": 0.5, "curiousness": 0.5, "atp": 1.0} | columns)


def top_two(frame, rule):
    return curiopt.rerank(frame, k=2, rules=rule).lists["item_id"].tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([None, None, "A"], [0, 1]),
        (["", " ", "A"], [0, 1]),
        (["NA", "NA", "null"], [0, 2]),
        (["a|b", "c | b", "c"], [0, 2]),
        ([["a", "b"], ["b"], []], [0, 2]),
        ([1.0, 1.0, np.nan], [0, 2]),
        (pd.Categorical(["A", "A", "B"]), [0, 2]),
    ],
)
def test_how_cells_name_groups(cells, expected):
    assert top_two(one_user(Group=cells), r.MaxPerGroup("group", 1)) == expected


def test_a_separator_can_be_turned_off():
    assert top_two(one_user(artist=["A|B", "A", "C"]), r.MaxPerGroup("artist", 1, separator=None)) == [0, 1]


@pytest.mark.parametrize("cells", [[False, True, True], [0, 1, 1], ["", "TRUE", "yes"], [None, 1.0, 1.0]])
def test_how_cells_hold(cells):
    assert top_two(one_user(new=cells), r.AtLeast("new", 2)) == [1, 2]


def test_ids_match_by_their_text():
    assert top_two(one_user(item_id=["007", "7", "8"]), r.Ban(7)) == ["007", "8"]


def test_an_empty_number_needs_a_meaning():
    frame = one_user(minutes=[None, "3", "2"])
    with pytest.raises(ValueError, match="item 0 has no minutes"):
        top_two(frame, r.Budget("minutes", 5))
    assert top_two(frame, r.Budget("minutes", 5, missing=4)) == [1, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: r.MaxPerGroup("label", 1), "no label column. Found: user_id, item_id, score, .*, genre"),
        (lambda: r.Budget("genre", 1), "holds 'pop', which is not a number"),
        (lambda: r.AtLeast("genre", 1), "neither true nor false"),
        (lambda: r.MaxPerGroup("genre", -1), "limit is -1"),
        (lambda: r.MaxPerGroup(2, "genre"), "Give the name of a column"),
        (lambda: r.Budget("score", math.nan), "finite number"),
        (lambda: r.RelevanceFloor(90), "from 0 to 1"),
        (lambda: r.Linear("score"), "lower, upper or both"),
        (lambda: r.Linear("score", lower=2, upper=1), "no number lies between"),
        (lambda: r.Pin([None]), "holds None"),
        (lambda: r.Exposure("genre"), "give at_least"),
        (lambda: r.ItemCapacity({1: 2, "1": 3}), "named twice"),
        (lambda: r.ItemCapacity("novelty"), "not a whole number"),
        (lambda: "artist", "not a rule"),
    ],
)
def test_a_bad_rule_is_named(make, message):
    with pytest.raises(curiopt.InputError, match=message):
        top_two(one_user(genre=["pop", "pop", "jazz"]), make())


@pytest.mark.parametrize("solver", ["auto", "highs", "cbc"])
def test_ties_go_to_the_most_relevant_that_the_rules_allow(solver):
    frame = one_user(m=[9, 0, *[1] * 28], p=[0, 9, *[1] * 28])
    result = curiopt.rerank(frame, k=3, theta=1, rules=[r.Budget("m", 5), r.Budget("p", 5)], solver=solver)
    assert result.lists["item_id"].tolist() == [2, 3, 4]


def test_a_time_limit_takes_no_list_away_and_changes_no_budget():
    frame, rules = (
        plain.table(2, users=25, items=30, most=25),
        [r.MaxPerGroup("tags", 2), r.Budget("minutes", 11)],
    )
    patient, hurried = (curiopt.rerank(frame, k=5, rules=rules, time_limit=limit) for limit in (None, 1e-6))
    same = ["budget", "relaxed", "conflict"]
    pd.testing.assert_frame_equal(patient.summary[same], hurried.summary[same])
    assert hurried.lists["user_id"].tolist() == patient.lists["user_id"].tolist()
    assert hurried.objective <= patient.objective <= hurried.bound
    for user, offers in plain.offers_by_user(frame, 0.5).items():
        assert all(plain.keeps(rule, plain.listed_for(hurried, user, offers), offers) for rule in rules)


@pytest.mark.parametrize(
    "rule",
    [
        r.AtMost("genre", 0, equals="pops"),
        r.Ban("0,1"),
        r.ItemCapacity({9: 0}),
        r.Exposure("genre", equals=1, at_most=0),
    ],
)
def test_a_rule_that_matches_nothing_says_so(rule):
    with pytest.warns(curiopt.CurioptWarning, match="matches no candidate"):
        assert top_two(one_user(genre=["pop", "pop", "jazz"]), rule) == [0, 1]
