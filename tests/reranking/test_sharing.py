"""Rules across users, against enumeration of all users' lists together."""

import itertools
import math
import zlib
from collections import Counter

import highspy
import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import rules as r
from curiopt import terms as t
from curiopt.candidates import Candidates
from curiopt.reranking.across_users import solving as sharing
from curiopt.reranking.across_users.rows import SharedRows
from curiopt.reranking.method import GAP, Method
from curiopt_solvers.decomposition.blocks import LocalBlocks
from tests.reranking import plain, test_feeds, test_terms

pytestmark = pytest.mark.filterwarnings("ignore:.*matches no candidate")


def random_shared(seed):
    choices = [
        [r.ItemCapacity(1)],
        [r.ItemCapacity(2), r.Exposure("tail", at_least=3)],
        [r.ItemCapacity({0: 0, 1: 1, "2": 1}, missing=2)],
        [r.Exposure("tags", equals="x", at_most=2), r.Exposure("tail", min_share=0.3, max_share=0.5)],
        [r.ItemCapacity("minutes"), r.Exposure("artist", equals="A", at_least=2)],
    ]
    return choices[seed % len(choices)]


def keeps_shared(rule, listed):
    if isinstance(rule, r.Exposure):
        places = plain.matches(rule, listed)
        low = max(rule.at_least or 0, (rule.min_share or 0) * len(listed) - 1e-9)
        high = min(
            math.inf if rule.at_most is None else rule.at_most, (rule.max_share or 1) * len(listed) + 1e-9
        )
        return low <= places <= high

    def stock(item):
        if isinstance(rule.limit, dict):
            return rule.limit.get(str(item["item_id"]), rule.missing)
        return item[rule.limit] if isinstance(rule.limit, str) else rule.limit

    counts = Counter(item["item_id"] for item in listed)
    return all(counts[item["item_id"]] <= stock(item) for item in listed)


@pytest.mark.parametrize("solver", ["auto", "exact", "lagrangian", "highs", "cbc"])
def test_against_brute_force(solver):
    outcomes = Counter()
    for seed in range(40 if solver in ("auto", "exact") else 12):
        frame, shared = plain.table(seed, users=3, items=8, most=6), random_shared(seed)
        own = (
            [r.MaxPerGroup("artist", 1)]
            if solver in ("exact", "lagrangian")
            else plain.random_rules(seed)[:1]
        )
        options = {"k": 2, "c": 1.5, "slack": 0.1, "on_conflict": "skip"}
        result = curiopt.rerank(frame, rules=own + shared, solver=solver, gap=0, **options)
        budgets = curiopt.rerank(frame, rules=own, **options).summary["budget"]
        assert result.summary["budget"].tolist() == budgets.tolist()
        users = plain.offers_by_user(frame, 0.5)
        choices = {u: plain.allowed(o, own, plain.length(o, own, 2), budgets[u]) for u, o in users.items()}
        choices = {user: lists for user, lists in choices.items() if lists}
        together = (list(itertools.chain(*lists)) for lists in itertools.product(*choices.values()))
        values = [
            plain.total(each, "value") for each in together if all(keeps_shared(s, each) for s in shared)
        ]
        proves = solver not in ("exact", "lagrangian")
        outcomes[str(result.status)] += 1
        if not values or not choices:
            assert result.status in (["infeasible"] if proves else ["infeasible", "unknown"])
            assert result.lists.empty
            continue
        assert result.status in (["optimal"] if proves else ["optimal", "feasible", "unknown"])
        assert result.bound >= max(values) - 1e-7
        if result.status != "unknown":
            lists = {user: plain.listed_for(result, user, users[user]) for user in choices}
            for user, listed in lists.items():
                assert sorted(listed, key=str) in [sorted(each, key=str) for each in choices[user]]
            everything = list(itertools.chain(*lists.values()))
            assert all(keeps_shared(rule, everything) for rule in shared)
            assert result.objective == pytest.approx(plain.total(everything, "value"))
            assert result.status == "feasible" or result.objective == pytest.approx(max(values))
    assert outcomes["optimal"] and outcomes["infeasible"] and outcomes["unknown"] <= 2


def best_orders(offers, rules, shown, terms, past):
    """Each set that a user may have, once what must give way has, with its orders and its objective."""
    orders = {}
    for listed, _ in test_feeds.expected(offers, rules, shown, shorten=True) or ():
        orders.setdefault(frozenset(item["item_id"] for item in listed), []).append(listed)
    return [
        (own, plain.total(own[0], "value") + sum(test_terms.part(term, own[0], past) for term in terms))
        for own in orders.values()
    ]


@pytest.mark.parametrize("solver", ["auto", "exact", "highs"])
def test_beside_order_priorities_pages_and_terms_against_brute_force(solver):
    outcomes, mixes = Counter(), [[], *test_terms.TERMS.values()]
    for seed in range(40 if solver == "exact" else 20):
        frame = plain.table(seed, users=3, items=10, most=7)
        vectors = np.random.default_rng(seed).normal(size=(10, 3)).round(0).tolist()
        frame = frame.assign(vector=[vectors[item] for item in frame["item_id"]], atp=frame["atp"] + 0.3)
        own, terms = test_feeds.feed_rules(seed, priorities=True)[:3], mixes[seed % len(mixes)]
        shared = [[r.ItemCapacity(2)], [r.Exposure("seen", min_share=0.5)], [r.Exposure("tail", at_most=3)]][
            seed % 3
        ]
        history, shown = frame.sample(12, replace=True, random_state=seed), frame[:1].assign(rank=1)
        options = {
            "k": test_feeds.K,
            "terms": terms,
            "on_conflict": "shorten",
            "history": history,
            "shown": shown,
        }
        result = curiopt.rerank(frame, rules=own + shared, solver=solver, gap=0, **options)
        users, choices = plain.offers_by_user(frame[1:], 0.5), {}
        for user, offers in users.items():
            pages, past = (table[table["user_id"] == user].to_dict("records") for table in (shown, history))
            if sets := best_orders(offers, own, pages, terms, past):
                choices[user] = sets
        values = [
            sum(value for _, value in each)
            for each in itertools.product(*choices.values())
            if keeps_shared(shared[0], [item for orders, _ in each for item in orders[0]])
        ]
        if not values or not choices:
            assert result.status in (["infeasible", "unknown"] if solver == "exact" else ["infeasible"])
            continue
        assert result.status in (["optimal", "feasible"] if solver == "exact" else ["optimal"])
        assert result.bound >= max(values) - 1e-7
        assert result.status == "feasible" or result.objective == pytest.approx(max(values))
        lists = {user: tuple(plain.listed_for(result, user, users[user])) for user in choices}
        assert keeps_shared(shared[0], list(itertools.chain(*lists.values())))
        for user, objective in result.summary.set_index("user_id")["objective"][list(choices)].items():
            assert [value for orders, value in choices[user] if lists[user] in orders] == [
                pytest.approx(objective)
            ]
        alone = sum(max(value for _, value in sets) for sets in choices.values())
        outcomes["binding"] += max(values) < alone - 1e-6
        outcomes["gave way"] += (result.summary["violated"] != "").any()
    assert outcomes["binding"] >= 3 and outcomes["gave way"] >= 3


@pytest.fixture(scope="module")
def crowd():
    rng, users, n = np.random.default_rng(0), 150, 25
    item = np.concatenate([rng.choice(80, n, replace=False) for _ in range(users)])
    figures = {"score": rng.random(len(item)) - item / 60, "novelty": rng.random(len(item))}
    figures |= {"curiousness": rng.random(len(item)), "atp": 0.45, "tail": item >= 60}
    return pd.DataFrame({"user_id": np.arange(users).repeat(n), "item_id": item, **figures})


def test_the_gap_is_certified_and_the_prices_give_the_bound(crowd):
    result = curiopt.rerank(crowd, k=5, rules=[r.ItemCapacity(14), r.Exposure("tail", min_share=0.15)])
    counts = result.lists["item_id"].value_counts()
    assert counts.max() == 14 and result.lists["tail"].mean() >= 0.15
    assert 0 <= result.gap < 0.005
    prices = result.prices
    stock, exposure = prices[prices["side"] == "at most"].set_index("item_id"), prices.iloc[-1]
    assert stock["used"].tolist() == counts.reindex(stock.index, fill_value=0).tolist()
    assert (exposure["limit"], exposure["used"]) == (113, result.lists["tail"].sum())
    bound = (stock["price"] * 14).sum() - exposure["price"] * 113
    for offers in plain.offers_by_user(crowd, 0.5).values():
        net = [o["value"] - stock["price"][o["item_id"]] + exposure["price"] * o["tail"] for o in offers]
        bound += curiopt.solve(curiopt.Problem(net, [o["novelty"] for o in offers], 5, 5 * 0.45)).objective
    assert result.bound == pytest.approx(bound)


@pytest.mark.parametrize(
    "term", [t.Coverage("kind", 0.3), t.Calibration("kind", 0.5, {0: 0.5, 1: 0.3, 2: 0.2})]
)
def test_with_terms_the_bound_holds_against_highs_on_the_whole_program(crowd, term):
    few = crowd[crowd["user_id"] < 20].assign(kind=crowd["item_id"] % 4)
    options = {
        "k": 3,
        "c": None,
        "rules": [r.ItemCapacity(2), r.AtMost("tail", 1, priority=1)],
        "terms": [term],
    }
    priced, whole = (curiopt.rerank(few, solver=solver, **options) for solver in ("exact", "highs"))
    assert whole.status == "optimal" and (priced.prices["price"] > 0).any()
    assert priced.objective - 1e-7 <= whole.objective <= priced.bound + 1e-7
    assert priced.gap < 0.01


def test_large_costs_of_terms_prove_nothing_infeasible(crowd):
    crowd = crowd[crowd["user_id"] < 40].assign(kind="same")
    result = curiopt.rerank(
        crowd, k=5, c=None, rules=[r.ItemCapacity(4)], terms=[t.Coverage("kind", 50)], solver="exact"
    )
    without = curiopt.rerank(crowd, k=5, c=None, rules=[r.ItemCapacity(4)], solver="exact")
    assert result.lists["item_id"].value_counts().max() == 4
    assert (
        result.objective - 40 * 50 <= without.bound + 1e-6
        and without.objective <= result.bound - 40 * 50 + 1e-6
    )


def test_lists_are_not_called_optimal_if_less_might_have_given_way():
    # No even numbers add up to an odd one, which no relaxation shows. Every list has the same objective.
    rng = np.random.default_rng(0)
    frame = test_feeds.one_user(size=2 * rng.integers(10**8, 10**9, 80)).assign(score=1)
    odd = int(frame["size"].mean()) * 20 + 1
    rules = [r.ItemCapacity(1), r.Linear("size", lower=odd, upper=odd, priority=1)]
    options = {"k": 20, "work_limit": 0.001, **test_feeds.SCORES_ONLY}
    assert curiopt.rerank(frame, rules=rules[:1], **options).status == "optimal"
    result = curiopt.rerank(frame, rules=rules, **options)
    assert (result.status, *result.summary["status"]) == ("feasible", "feasible")
    assert result.gap < 1e-9


def test_a_rule_that_does_not_bind_changes_nothing(crowd):
    crowd = crowd.assign(novelty=crowd["novelty"].round(1), curiousness=crowd["novelty"].round(1))
    free, ruled = (curiopt.rerank(crowd, k=5, theta=1, rules=rules) for rules in ([], [r.ItemCapacity(150)]))
    pd.testing.assert_frame_equal(free.lists, ruled.lists)
    assert (ruled.status, ruled.prices["price"].max()) == ("optimal", 0)


@pytest.mark.parametrize(
    "rules",
    [
        [r.ItemCapacity(9)],
        [r.Exposure("tail", min_share=0.99)],
        [r.ItemCapacity(12), r.Exposure("tail", at_least=241)],
        [r.ItemCapacity(30), r.Pin(0, missing="ignore")],
        [r.Exposure("item_id", equals="absent", at_least=1)],
    ],
)
def test_impossible_rules_are_proved_so(crowd, rules):
    result = curiopt.rerank(crowd, k=5, rules=rules)
    assert (result.status, result.bound, len(result.lists)) == ("infeasible", -math.inf, 0)
    assert "that is proved" in result.describe()[-1]


def test_a_search_without_time_says_that_nothing_is_proved(crowd):
    result = curiopt.rerank(crowd, k=5, rules=[r.ItemCapacity(14)], time_limit=1e-9)
    assert (result.status, len(result.lists)) == ("unknown", 0)
    assert "not proved" in result.describe()[-1]


def test_cutting_the_users_into_blocks_changes_no_list(crowd):
    settings = curiopt.Settings(k=5, rules=(r.ItemCapacity(14), r.Exposure("tail", min_share=0.15)))
    third = crowd["user_id"].map(lambda user: zlib.crc32(str(user).encode()) * 3 >> 32)
    tables = [table for _, table in crowd.groupby(third)]
    method = Method.of("auto", None, 1, 1)
    parts = [sharing.solve_alone(Candidates.from_frame(t), settings, method) for t in tables]
    shared = SharedRows.of(part.needs() for part in parts)
    blocks, users = zip(*(part.block(shared) for part in parts), strict=True)
    verdict = sharing.decide(LocalBlocks(blocks), shared, method, 0, GAP)
    done = zip(tables, parts, users, verdict.selections, strict=True)
    rows = [row for table, *own in done for row in table.index[sharing.finished(*own, verdict).rows]]
    whole = curiopt.rerank(crowd, **settings.options())
    assert (sorted(rows), verdict.bound) == (sorted(whole.rows), whole.bound)


@pytest.mark.parametrize(("suffix", "sign"), [("lp", 1), ("mps", -1)])
def test_another_solver_reads_the_whole_program(crowd, tmp_path, suffix, sign):
    rules = [r.ItemCapacity(2), r.Exposure("tail", at_least=4), r.AtMost("tail", 1)]
    result = curiopt.rerank(crowd[crowd["user_id"] < 8], k=3, rules=rules, solver="highs")
    variables = result.export(tmp_path / f"all.{suffix}")
    other = highspy.Highs()
    other.setOptionValue("output_flag", False)
    other.setOptionValue("mip_rel_gap", 0.0)
    other.readModel(str(tmp_path / f"all.{suffix}"))
    other.run()
    assert sign * other.getObjectiveValue() == pytest.approx(result.objective)
    picked = variables[np.array(other.getSolution().col_value) > 0.5]
    assert sorted(picked["item_id"]) == sorted(result.lists["item_id"])
