"""Comparing solvers on programs with rules and terms: the families, their file, and the greedy baselines."""

import math
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import InputError, Problem, Settings, reports, rules, terms
from curiopt.reports.compare.report import conclusion
from curiopt.studies import (
    Instance,
    compare,
    family_instances,
    read_instances,
    summarise_comparison,
    user_instances,
    write_instances,
)
from curiopt.studies.baselines import greedy
from curiopt.studies.baselines.scoring import score_one
from curiopt.studies.compare.sources import from_families
from curiopt_solvers import families
from curiopt_solvers.program.constraints import Allowance, GroupCap, Penalty, RankCap, Row


def worth(problem, listed):
    listed = list(listed)
    cost = sum(p.weight * max(0, p.coefficients[listed].sum() - p.limit) for p in problem.penalties)
    if problem.vectors is not None:
        cost += sum(problem.vectors[a] @ problem.vectors[b] for a, b in permutations(listed, 2))
    return (
        problem.values[listed] @ (np.ones(problem.k) if problem.discount is None else problem.discount) - cost
    )


def broken(problem, listed):
    def excess(cap):
        sets = cap.rank_sets(problem.k) if isinstance(cap, RankCap) else [range(1, problem.k + 1)]
        return sum(max(0, sum(listed[r - 1] in cap.members for r in ranks) - cap.limit) for ranks in sets)

    totals = [(row, row.coefficients[list(listed)].sum()) for row in problem.rows]
    names = {row.name for row, total in totals if not row.lower - 1e-9 <= total <= row.upper + 1e-9}
    names |= {cap.name for cap in (*problem.caps, *problem.order) if excess(cap)}
    names |= {a.constraints[0].name for a in problem.allowances if sum(map(excess, a.constraints)) > a.limit}
    return names | ({"the budget"} if problem.weights[list(listed)].sum() > problem.budget + 1e-9 else set())


@pytest.mark.parametrize("name", families.FEEDS)
def test_every_feed_has_a_list_and_any_list_is_scored_as_the_definitions_say(name):
    random = np.random.default_rng(0)
    for n, k in ((2, 1), (3, 2), (9, 4), (60, 25)):
        for problem in families.generate(name, n=n, k=k, count=4):
            assert not broken(problem, np.argsort(problem.weights)[:k].tolist())
            listed = random.permutation(n)[:k]
            found = score_one(problem, listed)
            assert found.objective == pytest.approx(worth(problem, listed))
            assert set(found.broken) == broken(problem, listed.tolist())


@pytest.mark.parametrize("name", families.FEEDS)
def test_a_feed_is_seeded_and_its_best_list_is_not_the_top_k(name):
    problems = families.generate(name, count=3, seed=3)
    again, other = (families.generate(name, count=1, seed=seed)[0] for seed in (3, 4))
    assert problems[0].values.tolist() == again.values.tolist() != other.values.tolist()
    for problem in problems:
        assert set(curiopt.solve(problem).selected) != set(np.argsort(-problem.values)[:10])


def test_all_leaves_out_the_feeds_only_where_they_are_too_large(caplog):
    caplog.set_level("INFO", "curiopt")
    assert len(from_families(["all"], n=12, k=3, count=1, seed=0).instances) == 20
    assert len(from_families(["all"], n=[12, 5001], k=3, count=1, seed=0).instances) == 12
    assert "Left out the families with rules or terms" in caplog.text


def stated(value):
    """Every argument of a program or an instance, as plain lists."""
    if isinstance(value, Instance | Problem | Allowance | GroupCap | Penalty | RankCap | Row):
        held = {name: stated(own) for name, own in vars(value).items() if not name.startswith("_")}
        return type(value), held
    if isinstance(value, np.ndarray | tuple):
        return [stated(own) for own in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def test_the_file_holds_every_rule_and_term(tmp_path):
    soft = [Row([1, 2, 3], upper=2), RankCap([0], -1, ranks=[1]), RankCap([0, 1], 1, window=2)]
    odd = Problem(
        [1, 2, 3],
        [0, 0, 0],
        2,
        None,
        allowances=[Allowance(soft, math.inf, units=[0.5, 1, 2])],
        vectors=np.empty((3, 0)),
    )
    written = [*family_instances(families.FEEDS, n=8, k=3, count=1), Instance("odd", odd)]
    written = [each.with_best(np.argsort(each.problem.weights)[: each.problem.k]) for each in written]
    write_instances(written, tmp_path / "feeds.parquet")
    read = read_instances(tmp_path / "feeds.parquet")
    assert list(map(stated, read)) == list(map(stated, written))
    assert [each.best_known for each in read] == pytest.approx(
        [max(worth(each.problem, order) for order in permutations(each.best_selection)) for each in written]
    )


def test_a_file_of_the_first_release_opens_whole_and_its_families_are_still_drawn():
    ruled, *drawn = read_instances(Path(__file__).parent / "fixtures" / "version-1-instances.parquet")
    expected = Problem(
        [0.1, 1 / 3, 3, 1], [1e-9, 0.5, 0.4, 0.2], 2, None, caps=[GroupCap([0, 1], 1, name="artist")],
        rows=[Row([1, 2, 3, 4.5], lower=3, name="minutes")], pinned=[2], banned=[3],
    )  # fmt: skip
    assert stated(ruled) == stated(Instance("ruled", expected, family="mine").with_best([1, 2]))
    for read, made in zip(drawn, family_instances(n=8, k=3, count=1), strict=True):
        assert read.name == made.name
        assert [*read.problem.values, read.problem.budget] == pytest.approx(
            [*made.problem.values, made.problem.budget]
        )


def test_terms_count_in_the_rows_and_a_solver_that_refuses_a_family_is_shown_so(tmp_path):
    instances = family_instances(["wundt", "coverage", "calibration-rows", "diversity"], n=10, k=3, count=2)
    solvers = {
        "exact": "exact",
        "plain": lambda p: np.argsort(p.weights)[: p.k],
        "mmr": "mmr",
        "steck": "steck",
    }
    results = compare(instances, solvers)
    by_name = {instance.name: instance.problem for instance in instances}
    for row in results[results["status"] != "unsupported"].itertuples():
        problem, listed = by_name[row.instance], [*map(int, row.selected.split())]
        best = max(worth(problem, own) for own in combinations(range(10), 3) if not broken(problem, own))
        assert (row.objective, row.best_known) == pytest.approx((worth(problem, listed), best))
        assert (row.status == "unconstrained") == math.isnan(row.gap) == bool(broken(problem, listed))
        assert all(name in row.note for name in broken(problem, listed))
    table = summarise_comparison(results).set_index("solver")
    assert table[["instances", "refused"]].to_numpy().tolist() == [[8, 0], [8, 6], [2, 0], [2, 0]]
    assert "plain refused coverage-n10-k3, calibration-rows-n10-k3, diversity-n10-k3." in conclusion(results)
    reports.write_comparison(results, tmp_path)
    assert "What the baselines break" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert conclusion(pd.read_csv(tmp_path / "results.csv")) == conclusion(results)
    with pytest.raises(InputError, match="steck is a baseline for calibration, and no instance"):
        compare(instances[:2], ["exact", "steck"])


def test_baselines_on_users_programs_pick_what_they_pick_from_the_columns():
    random, genres = np.random.default_rng(1), np.array(list("abcde"))
    scores, vectors, genre = random.random(30), random.normal(size=(30, 6)), random.integers(4, size=30)
    scored = pd.DataFrame(
        {"user_id": 1, "item_id": range(30), "score": scores, "vector": list(vectors), "genre": genres[genre]}
    )
    history = pd.DataFrame({"user_id": 1, "genre": list("aaaabbbcee")})
    settings = Settings(
        k=6, theta=0, c=None, relevance="raw", rules=[rules.MaxPerGroup("genre", 1, window=2)],
        terms=[terms.Diversity("vector", 1.5), terms.Calibration("genre", 0.5), terms.Coverage("genre", 0.1)],
    )  # fmt: skip
    (instance,) = user_instances(scored, settings, history=history)
    expected = {
        "mmr": greedy.mmr(scores, vectors, 6, diversity=0.6),
        "max-sum": greedy.max_sum(scores, vectors, 6, weight=0.6),
        "dpp": greedy.dpp(scores, vectors, 6, diversity=0.6),
        "steck": greedy.calibrated(scores, np.eye(5)[genre], [0.4, 0.3, 0.1, 0, 0.2], 6, calibration=0.75),
    }
    for row in compare([instance], list(expected)).itertuples():
        picks = expected[row.solver]
        assert set(instance.candidates["item_id"].iloc[[*map(int, row.selected.split())]]) == set(picks)
        assert ("window=2" in row.note) == (np.diff(genre[picks]) == 0).any()


def test_a_discount_and_a_sum_on_some_ranks_survive_the_file_and_are_compared(tmp_path):
    scored = pd.DataFrame(
        {"user_id": "u", "item_id": range(8), "score": range(8), "price": range(8), "kind": [0, 1] * 4}
    )
    own = {"rules": [rules.Budget("price", 9, top=2)], "terms": [terms.Coverage("kind", 0.3)]}
    settings = Settings(k=3, theta=0, c=None, discount="log", **own)
    write_instances(user_instances(scored, settings), tmp_path / "pages.parquet")
    (instance,) = read_instances(tmp_path / "pages.parquet")
    assert instance.problem.rows[0].ranks.tolist() == [1, 2]
    rows = compare([instance], ["exact", "highs"], repeats=1)
    assert set(rows["status"]) == {"optimal"}
    assert rows["objective"].tolist() == pytest.approx(
        [curiopt.rerank(scored, **settings.options()).objective] * 2
    )
