import math
from dataclasses import make_dataclass, replace

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import CuriosityModel, InputError, Settings, metrics, models, reports, rules
from curiopt.studies import evaluate, tune
from curiopt.studies.tune.choice import choose, pareto
from curiopt.studies.tune.goal import Goal
from curiopt.studies.tune.grid import Grid
from curiopt.studies.tune.parameters import Parameter
from curiopt.studies.tune.sweep import Cell, clears

SETTINGS = Settings(k=5, candidates={"model": "item-cf", "n": 25})
CAPPED = replace(SETTINGS, rules=(rules.MaxPerGroup("artist", 1), rules.Ban([10_000])))


@pytest.fixture(scope="module")
def tuned(small):
    return tune(*small, settings=SETTINGS, steps=6, keep=0.5)


@pytest.fixture(scope="module")
def validation(small):
    """The validation period's scored candidates, events and profiles, by the public steps."""
    events, items = small
    ordered = events.sort_values("timestamp")
    past, future = ordered[:4320], ordered[4320:5760]
    curiosity = CuriosityModel().fit(past, items)
    return curiosity.score(models.ItemCF().fit(past).recommend(n=25)), future, curiosity.profiles


def test_each_cell_is_that_setting_on_the_validation_period(tuned, validation):
    scored, future, profiles = validation
    users = scored.groupby("user_id")
    allowance, least = 5 * users["atp"].first(), users["novelty"].apply(lambda own: own.nsmallest(5).sum())
    assert len(tuned.results) == 36
    for row in tuned.results.iloc[::5].itertuples():
        lists = curiopt.rerank(scored, k=5, theta=row.theta, c=None if row.c == math.inf else row.c).lists
        free = curiopt.rerank(scored, k=5, theta=row.theta, c=None).lists.groupby("user_id")["novelty"].sum()
        assert row.precision == pytest.approx(metrics.precision(lists, future, k=5).mean())
        assert row.novelty_fitness == pytest.approx(metrics.novelty_fitness(lists, profiles).mean())
        assert row.share_infeasible == pytest.approx((least > row.c * allowance).mean())
        assert row.share_slack == pytest.approx((free <= row.c * allowance).mean())
        assert row.share_slack + row.share_binding + row.share_infeasible == pytest.approx(1)
    cs = sorted(set(tuned.results["c"]))
    assert 0 <= cs[0] - (least / allowance).min() <= 0.01
    assert 1 in cs
    assert cs[-1] == math.inf


def test_the_choice_is_confirmed_as_evaluate_would_judge_it(tuned, small):
    chosen = tuned.results[tuned.results["chosen"]].iloc[0]
    assert chosen["novelty_fitness"] == tuned.results["novelty_fitness"][tuned.results["eligible"]].min()
    assert (tuned.verdict, tuned.settings.theta) == ("confirmed", chosen["theta"])
    alone = evaluate(*small, settings=tuned.settings).results.iloc[[0, 1, 2, 4]].reset_index(drop=True)
    pd.testing.assert_frame_equal(tuned.confirmation, alone)


def test_another_test_period_changes_neither_the_sweep_nor_the_choice(tuned, small):
    events, items = small
    later = metrics.split_by_time(events).test
    other = tune(
        events.assign(item_id=events["item_id"].mask(later, 9999)),
        items,
        settings=SETTINGS,
        steps=6,
        keep=0.5,
    )
    pd.testing.assert_frame_equal(other.results, tuned.results)
    assert other.chosen == tuned.chosen
    assert (other.verdict, other.settings.theta, other.settings.c) == ("no evidence", 0, None)


def test_a_rule_costs_what_lifting_it_gains(small, validation):
    scored, future, _ = validation
    found = tune(*small, settings=CAPPED, thetas=[0.5], cs=[None], keep=0)
    costs, options = found.costs.set_index("constraint"), found.chosen.options()
    kept, free = curiopt.rerank(scored, **options), curiopt.rerank(scored, **{**options, "rules": ()})
    cap = costs.loc["MaxPerGroup('artist', 1)"]
    assert cap["objective_change"] == pytest.approx((kept.objective - free.objective) / 60)
    assert cap["objective_change"] < 0
    sets = [result.lists.groupby("user_id")["item_id"].agg(frozenset) for result in (kept, free)]
    assert cap["lists_changed"] == (sets[0] != sets[1]).sum()
    with_it, without = (metrics.precision(result.lists, future, k=5).mean() for result in (kept, free))
    assert cap["precision_change"] == pytest.approx(with_it - without)
    assert costs.loc["Ban([10000])", "lists_changed"] == 0
    assert found.settings.rules == CAPPED.rules


def test_pinned_items_join_the_candidates_and_shared_rules_are_swept(small):
    settings = replace(SETTINGS, rules=(rules.Pin([399]), rules.ItemCapacity(60)))
    found = tune(*small, settings=settings, thetas=[1], cs=[1.2])
    assert (found.results["short"] + found.results["no_list"]).tolist() == [0, 0, 0, 0]
    assert (found.results["inter_user_similarity"] >= 1 / 5).all()


def test_each_k_has_a_choice_and_the_chosen_alpha_is_in_the_settings(small, tmp_path):
    settings = Settings(k=5, candidates={"model": "spr", "options": {"factors": 8, "epochs": 10}})
    found = tune(*small, settings=settings, thetas=[1], cs=[None], ks=[3], alphas=[0, 1], keep=0.3)
    chosen = found.results[found.results["chosen"]].set_index("k")
    assert (len(found.results), chosen.index.tolist()) == (8, [3, 5])
    assert found.chosen.candidates["options"] == {"factors": 8, "epochs": 10, "alpha": chosen["alpha"][5]}
    control = found.results.query("control and k == 5")["alpha"].item()
    assert (
        f"alpha = {chosen['alpha'][5]:g}, against ranking by relevance at alpha = {control:g}"
        in found.conclusion[1]
    )
    assert f"alpha = {found.settings.candidates['options']['alpha']:g}" in found.conclusion[0]
    found.settings.save(tmp_path / "settings.toml")
    assert Settings.load(tmp_path / "settings.toml") == found.settings


def test_where_theta_and_c_do_nothing_the_verdict_is_no_evidence(small):
    with pytest.warns(curiopt.CurioptWarning, match="no effect"):
        found = tune(small[0], settings=SETTINGS, steps=3)
    assert found.conclusion[0].startswith("No evidence that reranking helps here")
    assert (found.settings.theta, found.settings.c, len(found.costs)) == (0, None, 0)


def test_the_front_is_the_points_that_none_dominates():
    precision, fitness = np.random.default_rng(0).integers(8, size=(2, 80)) / 8
    points = list(zip(precision, fitness, strict=True))
    expected = [not any(p >= q and f <= g and (p, f) != (q, g) for p, f in points) for q, g in points]
    assert pareto(precision, fitness).tolist() == expected


GOAL = Goal.of("novelty_fitness", 0.93, {"recall": 0.9}, 0.02)


def cell(theta, c, fitness, precision, clears, recall=0.5):
    row = {"theta": theta, "c": c, "precision": precision, "novelty_fitness": fitness, "recall": recall}
    return Cell(Settings(), row, clears, is_control=theta == 0)


@pytest.mark.parametrize("seed", range(10))
def test_what_beats_an_eligible_setting_is_eligible_and_the_best_of_those_is_chosen(seed):
    random = np.random.default_rng(seed)
    points, clear = random.integers(8, size=(40, 3)) / 8, random.random(40) < 0.2
    table = choose(
        [cell(i / 40, math.inf, 1 - f, p, clear[i], r) for i, (f, p, r) in enumerate(points)], GOAL
    )
    expected = np.array([(clear & (points <= point).all(axis=1)).any() for point in points]) | (
        table.index == 0
    )
    assert table["eligible"].tolist() == expected.tolist()
    assert tuple(points[table["chosen"]][0, :2]) == max(map(tuple, points[expected, :2]))


def test_dropping_users_is_no_gain_in_the_sweep(small, validation):
    scored, _, profiles = validation
    found = tune(*small, settings=replace(SETTINGS, on_infeasible="skip"), thetas=[0], cs=[0, 1], keep=0)
    nobody, some, everyone = found.results.to_dict("records")
    before, after = (
        metrics.novelty_fitness(
            curiopt.rerank(scored, k=5, theta=0, c=c, on_infeasible="skip").lists, profiles
        )
        for c in (None, 1)
    )
    assert (nobody["no_list"], nobody["novelty_fitness"]) == (60, everyone["novelty_fitness"])
    assert (some["short"], some["no_list"]) == (0, 60 - len(after))
    assert 0 < len(after) < 60
    assert some["novelty_fitness"] == pytest.approx(after.combine_first(before).mean())


@pytest.mark.parametrize(
    "model", [models.ItemCF(), models.Blend(models=("replay", models.SPR(factors=4, epochs=2, seed=3)))]
)
def test_a_built_in_model_is_recorded_so_that_the_file_gives_the_same_study(small, tmp_path, model):
    grid = {"thetas": [1], "cs": [1]}
    found = tune(*small, model=model, settings=Settings(candidates={"model": "popularity"}), **grid)
    found.settings.save(tmp_path / "settings.toml")
    loaded = Settings.load(tmp_path / "settings.toml")
    assert loaded.candidates["model"] == model.name
    pd.testing.assert_frame_equal(tune(*small, settings=loaded, **grid).results, found.results)


class Mine(models.ItemCF):
    pass


@pytest.mark.parametrize("model", [Mine(), models.Blend(models=[Mine()]), models.RatingSVD(epochs=None)])
def test_a_model_that_settings_cannot_name_is_said_to_be_ones_own(small, tmp_path, model):
    found = tune(*small, model=model, settings=SETTINGS, thetas=[1], cs=[1], split="user")
    assert found.settings.candidates == {"n": 25}
    assert f"your own {type(model).__name__}" in found.conclusion[-1]
    assert "more hopeful" in found.conclusion[-2]
    reports.write_tuning(found, tmp_path)
    assert "but not your own model" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_floor_must_be_cleared_by_a_standard_error():
    before = np.full(4, 5.0)
    assert clears(np.array([5.0, 5, 5, 6]), before, 0.9)
    assert not clears(np.array([1.0, 9, 1, 8]), before, 0.9)
    # A loss, or a metric of which lower is better, may grow by a tenth.
    assert clears(-1.09 * before, -before, 0.9)
    assert not clears(-1.11 * before, -before, 0.9)


def test_of_equal_settings_the_loosest_is_chosen():
    cells = [
        cell(0, math.inf, 0.5, 0.5, True),
        cell(0.3, 1, 0.3, 0.5, True),
        cell(0.3, math.inf, 0.3, 0.5, True),
    ]
    assert choose(cells, GOAL)["chosen"].idxmax() == 2


def test_a_rules_limit_is_swept_for_a_named_metric_under_floors(small, validation):
    scored, future, _ = validation
    base = replace(SETTINGS, theta=0, c=None, rules=(rules.MaxPerGroup("artist", 5),))
    options = {
        "settings": base,
        "metric": "diversity:artist",
        "sweep": {"MaxPerGroup.limit": [2, 1, 5]},
        "keep": 0,
    }
    found = tune(*small, floors={"mean:minutes": 0.5, "miscalibration": 0}, **options)
    rows = found.results.set_index("MaxPerGroup.limit")
    assert (rows.index.tolist(), rows["control"].tolist()) == ([1, 2, 5], [False, False, True])
    past = small[0].sort_values("timestamp")[:4320]
    for limit, row in rows.iterrows():
        lists = curiopt.rerank(scored, k=5, theta=0, c=None, rules=[rules.MaxPerGroup("artist", limit)]).lists
        expected = {
            "diversity:artist": metrics.intra_list_diversity(lists, column="artist").mean(),
            "miscalibration": metrics.miscalibration(lists, past, small[1]).mean(),
            "mean:minutes": lists.groupby("user_id")["minutes"].mean().mean(),
            "recall": metrics.recall(lists, future, k=5).mean(),
            "map": metrics.average_precision(lists, future, k=5).mean(),
            "mrr": metrics.reciprocal_rank(lists, future, k=5).mean(),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected)
    gain = rows["diversity:artist"][1] - rows["diversity:artist"][5]
    assert found.costs["diversity:artist_change"].item() == pytest.approx(gain)
    assert found.settings == replace(base, rules=(rules.MaxPerGroup("artist", 1),))
    assert "MaxPerGroup.limit = 1: diversity by artist rises" in found.conclusion[0]

    held = tune(*small, floors={"mean:score": 1.0}, **options)
    assert (held.verdict, held.chosen) == ("no evidence", base)


def test_theta_and_c_are_held_beside_a_sweep_unless_they_are_named(small):
    found = tune(*small, settings=SETTINGS, sweep={"slack": [0, 0.1]}, metric="low_mean:novelty", keep=0)
    assert found.results[["theta", "c", "slack", "control"]].to_numpy().tolist() == [
        [0, math.inf, SETTINGS.slack, True],
        [0.5, 1, 0, False],
        [0.5, 1, 0.1, False],
    ]
    assert found.results["low_mean:novelty"].idxmin() == found.results["chosen"].idxmax()
    grid = Grid.of(SETTINGS, sweep={"slack": [0, 0.1], "theta": None}, cs=[2], steps=3)
    assert (grid.thetas, grid.cs, grid.unbudgeted, grid.cells) == ((0, 0.5, 1), (2,), True, 12)


@pytest.mark.parametrize(
    ("make", "field", "value"),
    [
        (lambda x: rules.AtLeast("seen", x, equals=False), "count", 2),
        (lambda x: rules.AtMost("tags", x, equals=["a", "b"]), "count", 2),
        (lambda x: rules.Budget("minutes", x), "limit", 7.5),
        (lambda x: rules.Linear({"minutes": 2}, upper=x), "upper", -3),
        (rules.NoveltyFloor, "mean", 0.5),
        (rules.RelevanceFloor, "share", 0.5),
        (rules.ItemCapacity, "limit", 9),
        (lambda x: rules.Exposure("artist", equals="a", at_most=x), "at_most", 9),
    ],
)
def test_every_kind_of_rule_can_be_swept(make, field, value):
    settings = Settings(rules=[rules.Ban([1]), make(1)])
    for name in (f"{type(make(1)).__name__}.{field}", f"rules[1].{field}"):
        assert Parameter.named(name, settings).set(settings, value).rules == (rules.Ban([1]), make(value))


def test_a_terms_weight_is_swept_like_a_rules_limit():
    bonus = make_dataclass("Bonus", ["column", "weight"], frozen=True)
    with_terms = make_dataclass("WithTerms", [("terms", tuple, ())], frozen=True)
    with_terms.options = lambda self: vars(self)
    settings = with_terms((bonus("margin", 1.0),))
    weight = Parameter.named("Bonus.weight", settings)
    assert weight.set(settings, 2.5).terms == (bonus("margin", 2.5),)
    assert weight.value(with_terms()) == 0


def test_leave_last_out_chooses_on_the_last_event_but_one(small):
    events, items = small
    found = tune(events, items, settings=SETTINGS, thetas=[1], cs=[None], split="last")
    past = events[metrics.split_leave_last_out(events).training]
    split = metrics.split_leave_last_out(past)
    top = models.ItemCF().fit(past[split.training]).recommend(n=5)
    assert found.results["recall"][0] == pytest.approx(metrics.recall(top, past[split.test], k=5).mean())
    assert "more hopeful" in found.conclusion[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": 99}, "such as 0.99"),
        ({"metric": "clicks"}, "No metric is called"),
        ({"metric": "mean"}, "needs a column"),
        ({"floors": {"recall:tags": 0.9}}, "takes no column"),
        ({"floors": {"recall": 90}}, "floor on recall is 90"),
        ({"min_gain": 5}, "min_gain is 5"),
        ({"time_limit": 0}, "time_limit is 0"),
        (
            {"sweep": {"Budget.limit": [1]}, "settings": CAPPED},
            "Choose from: theta, c, slack.*MaxPerGroup.limit",
        ),
        ({"sweep": {"MaxPerGroup.limit": [1.5]}, "settings": CAPPED}, "1.5"),
        ({"sweep": {"MaxPerGroup.limit": None}, "settings": CAPPED}, "give a list"),
        ({"sweep": {"MaxPerGroup.limit": [1], "rules[0].limit": [2]}, "settings": CAPPED}, "twice"),
        (
            {"sweep": {"Budget.limit": [1]}, "settings": Settings(rules=[rules.Budget(c, 1) for c in "ab"])},
            r"rules\[0\].limit or rules\[1\].limit",
        ),
        ({"sweep": {"theta": [0.5]}, "thetas": [0.2]}, "Give them once"),
        ({"sweep": {"k": [5]}}, "Use ks"),
        ({"split": "last", "validation": 0.1}, "last event but one"),
        ({"steps": 1}, "steps is 1. .* at least 2"),
        ({"steps": 1000}, "1,000,000 settings"),
        ({"thetas": [2]}, "theta"),
        ({"thetas": 0.5}, "give a list"),
        ({"cs": [math.nan]}, "c is"),
        ({"ks": [0]}, "k is"),
        ({"ks": [80]}, "-n"),
        ({"validation": 0.8}, "no events to train on"),
        ({"alphas": [0.5], "settings": SETTINGS}, "an option of spr"),
        ({"alphas": [-1]}, "alpha"),
        ({"model": "spr"}, "in the settings"),
        ({"settings": Settings(on_infeasible="raise")}, "other than raise"),
    ],
)
def test_a_bad_sweep_is_refused_before_the_log_is_looked_at(options, message):
    with pytest.raises(InputError, match=message):
        tune(pd.DataFrame(), **options)
