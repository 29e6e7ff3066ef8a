"""A shop's rules and the discount, mixed with all else, against every order of every set and against HiGHS."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import highspy
import numpy as np
import pandas as pd
import polars as pl
import pytest

import curiopt
from curiopt import CurioptWarning, InputError, Reranker
from curiopt import rules as r
from curiopt import terms as t
from tests.reranking import plain, test_terms
from tests.reranking.test_feeds import SCORES_ONLY, K, expected, feed_rules, listed, one_user, violation

pytestmark = pytest.mark.filterwarnings("ignore:.*matches no candidate", "ignore:.*item table lacks")
DISCOUNTS = [None, "log", "reciprocal", (1, 3, 0, 2, 1, 1), (0, 0, 1, 1, 0, 0)]
COLUMNS = ["artist", "tags", "minutes", "tail", "vector"]


def shop_rules(rng):
    def pairs():
        return [rng.permutation(10)[:2] for _ in range(rng.integers(1, 9))]

    share = rng.choice([0.25, 0.3, 0.5, 0.7])
    return [
        r.AtLeast("tail", share=share),
        r.AtLeast("minutes", share=share, below=3, window=3),
        r.AtLeast("minutes", 1, above=1, below=4, top=2),
        r.AtLeast("minutes", share=share, above=2, ranks=[2, 4]),
        r.AtMost("minutes", share=share, above=3),
        r.AtMost("tail", share=0.5, window=rng.integers(2, 6)),
        r.AtMost("tail", 2, count_shown=True),
        r.AtMost("tags", share=share, equals="x", count_shown=True),
        r.Mean("minutes", lower=2.5, upper=3.5),
        r.Mean("minutes", upper=2.5, top=2),
        r.Mean("minutes", lower=3, ranks=[3, 4]),
        r.Budget("minutes", 5, top=2),
        r.Budget("minutes", 4, ranks=[2, 4]),
        r.Budget("minutes", rng.integers(8, 18), count_shown=True),
        r.Requires(pairs()),
        r.Requires(pairs()),
        r.Excludes(pairs()),
        r.NoNearDuplicates("vector", rng.choice([0, 0.5, 0.8])),
        r.NoNearDuplicates("vector", 0.3, window=rng.integers(2, 5)),
        r.NoNearDuplicates("tags", rng.choice([0.4, 0.5]), top=3),
        r.NoNearDuplicates("tags", 0.45, window=rng.integers(2, 4)),
        r.MaxPerGroup(["artist", "tags"], 1),
        r.MaxPerGroup(["tags", "artist"], 1, window=3, missing="group"),
        r.MaxPerGroup(["artist", "tags"], 1, count_shown=True),
        r.MaxPerGroup("tags", 2, count_shown=True),
        r.MaxDrop(rng.integers(3)),
        r.MaxDrop(1),
    ]


def case(seed, **sizes):
    """Candidates, the items that every user was shown, and the other arguments of `rerank`."""
    rng, frame = np.random.default_rng([seed, 3]), plain.table(seed, **{"users": 3, "most": 7} | sizes)
    vectors = rng.normal(size=(sizes.get("items", 10), 3)).round(0).tolist()
    frame = frame.assign(vector=[vectors[item] for item in frame["item_id"]])
    choices = shop_rules(rng)
    rules = [choices[place] for place in rng.permutation(len(choices))[: rng.integers(1, 4)]]
    rules = [replace(rule, priority=[None, None, 1, 2][rng.integers(4)]) for rule in rules]
    rules += feed_rules(seed, priorities=True)[: rng.integers(2)]
    earlier = frame.drop_duplicates("item_id").sample(seed % 3, random_state=seed)
    terms = [[], *test_terms.TERMS.values()][rng.integers(10) * rng.integers(2)]
    options = {
        "k": K,
        "rules": rules,
        "terms": terms,
        "discount": DISCOUNTS[rng.integers(len(DISCOUNTS))],
        "on_conflict": ["shorten", "skip"][seed % 4 == 0],
        "history": frame,
    }
    if len(earlier):
        pages = earlier.assign(rank=range(1, len(earlier) + 1))
        options["shown"] = pd.concat([pages.assign(user_id=user) for user in set(frame["user_id"])])
    return frame, earlier, options


def weights(discount, size):
    ranks = np.arange(1, size + 1)
    named = {None: ranks**0, "log": 1 / np.log2(1 + ranks), "reciprocal": 1 / ranks}
    own = named[discount] if discount in named else np.array(discount[:size])
    return own / own.mean() if own.any() else np.ones(size)


def parts(order, terms, discount, past):
    """The order's worth without the terms, and then each term's part."""
    weight = weights(discount, len(order))

    def weighed(column):
        return weight @ [item[column] for item in order]

    return [weighed("value")] + [
        term.weight * weighed(term.column) if term.per_item else test_terms.part(term, order, past)
        for term in terms
    ]


@pytest.mark.parametrize(
    ("solver", "seeds"),
    [
        ("auto", range(120)),
        ("highs", range(150, 170)),
        ("cbc", range(170, 176)),
        ("cpsat", range(2015, 2020)),
    ],
)
def test_against_every_order(solver, seeds):
    if solver == "cpsat":
        pytest.importorskip("ortools")
    cases = Counter()
    for seed in seeds:
        frame, earlier, options = case(seed)
        result, rules, shown = (
            curiopt.rerank(frame, solver=solver, **options),
            options["rules"],
            earlier.to_dict("records"),
        )
        banned = [
            item for rule in rules if isinstance(rule, r.Ban) and not rule.priority for item in rule.items
        ]
        left = frame[~frame["item_id"].isin(earlier["item_id"])].assign(banned=frame["item_id"].isin(banned))
        for user, offers in plain.offers_by_user(left, 0.5).items():
            row, got = result.summary.iloc[user], tuple(plain.listed_for(result, user, offers))
            best = expected(offers, rules, shown, options["on_conflict"] == "shorten")
            cases.update(
                {row["status"]: 1, "violated": int(row["violated"] != ""), "short": int(row["short"])}
            )
            if not best:
                assert (row["status"], got) == ("infeasible", ()), seed
                check_conflict(row["conflict"], offers, rules, shown)
                continue
            how = options["terms"], options["discount"], frame[frame["user_id"] == user].to_dict("records")
            assert row["status"] == "optimal", seed
            assert row["objective"] == pytest.approx(max(sum(parts(order, *how)) for order, _ in best)), seed
            own = parts(got, *how)
            assert [row["objective"], *(row[term.name] for term in how[0])] == pytest.approx(
                [sum(own), *own[1:]]
            )
            (amounts,) = (amounts for order, amounts in best if order == got)
            totals = sum((Counter({rule.name: a}) for rule, a in zip(rules, amounts, strict=True)), Counter())
            assert row["violated"] == "; ".join(f"{name} by {amount:g}" for name, amount in totals.items()), (
                seed
            )
    assert min(cases[kind] for kind in ("optimal", "violated", "short", "infeasible")) >= len(seeds) // 10


def check_conflict(conflict, offers, rules, shown):
    size = plain.length(offers, [rule for rule in rules if rule.priority is None], K)

    def possible(names):
        kept = [rule for rule in rules if rule.name in names]
        orders = itertools.permutations(offers, size)
        return any(not any(violation(rule, order, offers, shown) for rule in kept) for order in orders)

    names = set(conflict.split("; "))
    assert not size or (not possible(names) and all(possible(names - {name}) for name in names))


@pytest.mark.parametrize("seed", range(16))
def test_highs_agrees_on_longer_pages_and_reads_their_file(seed, tmp_path):
    frame, _, options = case(seed, users=2, items=24, most=24)
    options |= {"k": 6, "terms": [term for term in options["terms"] if not isinstance(term, t.Diversity)]}
    ours, theirs = (curiopt.rerank(frame, solver=solver, **options) for solver in ("auto", "highs"))
    assert ours.summary["status"].tolist() == theirs.summary["status"].tolist()
    assert ours.summary["objective"].tolist() == pytest.approx(
        theirs.summary["objective"].tolist(), nan_ok=True
    )
    if len(ours.lists):
        ours.export(tmp_path / "page.lp")
        other = highspy.Highs()
        other.setOptionValue("output_flag", False)
        other.setOptionValue("mip_rel_gap", 0.0)
        other.readModel(str(tmp_path / "page.lp"))
        other.run()
        assert other.getObjectiveValue() == pytest.approx(ours.objective, abs=1e-5)


def test_a_request_of_its_own_length_gets_the_batch_result():
    for seed in range(60):
        frame, earlier, options = case(seed)
        terms = [term for term in options["terms"] if not isinstance(term, t.Calibration)]
        batch = curiopt.rerank(frame, **options | SCORES_ONLY | {"terms": terms})
        items, rules = frame.drop_duplicates("item_id")[["item_id", *COLUMNS]], options["rules"]
        kept = {name: options[name] for name in ("discount", "on_conflict")}
        reranker = Reranker(None, items=items, k=6, rules=rules[:1], terms=terms, **kept, **SCORES_ONLY)
        if any(getattr(rule, "window", None) and "seen" in rule.columns for rule in rules):
            continue  # Only the batch knows that of shown items.
        for (user, rows), row in zip(frame.groupby("user_id"), batch.summary.itertuples(), strict=True):
            request = {"k": K, "rules": rules[1:], "shown": earlier["item_id"], "columns": rows[["seen"]]}
            live = reranker.rerank_one(user, rows["item_id"], rows["score"], **request)
            assert live.item_ids == batch.lists.loc[batch.lists["user_id"] == user, "item_id"].tolist(), seed
            assert (live.status, live.violated, live.conflict) == (row.status, row.violated, row.conflict)


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_a_share_of_exposure_counts_each_place_by_its_weight(solver):
    binding = 0
    for seed in range(12):
        frame, discount = plain.table(seed, users=2, most=5), DISCOUNTS[1 + seed % 3]
        shared = [r.Exposure("tail", min_share=0.3, max_share=0.55), r.Exposure("seen", at_most=4)]
        result = curiopt.rerank(frame, k=3, c=None, rules=shared, discount=discount, solver=solver, gap=0)
        users = plain.offers_by_user(frame, 0.5)

        def figures(orders, discount=discount):
            weight = np.concatenate([weights(discount, len(order)) for order in orders])
            value, tail, seen = np.array(
                [[o["value"], o["tail"], o["seen"]] for o in itertools.chain(*orders)]
            ).T
            return weight @ value, 0.3 - 1e-9 <= weight @ tail / len(
                weight
            ) <= 0.55 + 1e-9 and seen.sum() <= 4

        each = [itertools.permutations(offers, min(3, len(offers))) for offers in users.values()]
        found = list(map(figures, itertools.product(*each)))
        if not (values := [value for value, kept in found if kept]):
            assert result.status == "infeasible"
            continue
        value, kept = figures([plain.listed_for(result, user, offers) for user, offers in users.items()])
        assert kept and result.status == "optimal" and result.objective == pytest.approx(max(values)) == value
        binding += max(values) < max(found)[0] - 1e-6
    assert binding >= 4


@pytest.mark.parametrize(
    ("discount", "message"),
    [
        ([1, -1, 1], "is -1 at rank 2"),
        ([1, math.nan, 1], "is nan at rank 2"),
        ([1, 1, math.inf], "is inf at rank 3"),
        ([0, 0, 0, 1], "is 0 at all 3 ranks"),
        ([2, 1], "has 2 weights, but k is 3"),
        ("dcg", "is 'dcg'"),
        (0.5, "is 0.5"),
        ([[1, 2], 3, 1], "holds something other than numbers"),
    ],
)
def test_a_bad_discount_is_named(discount, message):
    with pytest.raises(InputError, match=f"discount {message}"):
        listed(one_user(price=[1, 2, 3]), k=3, discount=discount)


def test_a_request_may_not_be_longer_than_the_discount():
    with pytest.raises(InputError, match="has 2 weights, but k is 3"):
        Reranker(None, k=2, discount=[1, 2], **SCORES_ONLY).rerank_one("u", [1, 2, 3], [3, 2, 1], k=3)


@pytest.mark.parametrize(
    ("share", "k", "count"), [(0.3, 10, 3), (0.07, 100, 7), (0.29, 100, 29), (1 / 3, 9, 3)]
)
def test_a_share_that_comes_to_a_whole_number_is_not_rounded(share, k, count):
    frame = one_user(best=np.arange(2 * k) < k)
    for rule, wanted in (
        (r.AtMost("best", share=share), True),
        (r.AtLeast("best", share=share, equals=False), False),
    ):
        assert sum((item < k) == wanted for item in listed(frame, k=k, rules=rule)) == count


def test_an_empty_number_is_unknown_and_the_rule_holds_whichever_it_is():
    frame = one_user(price=[None, 2, 1, 5])
    assert listed(frame, k=1, rules=r.AtLeast("price", 1, below=2)) == [2]
    assert listed(frame, k=1, rules=r.AtMost("price", 0, below=2)) == [1]


def test_a_shown_item_without_a_number_is_an_error_unless_missing_says_what_it_counts_as():
    frame, shown = one_user(price=[4, 1]), pd.DataFrame({"user_id": "u", "item_id": ["gone"], "rank": 1})
    with pytest.warns(CurioptWarning, match="price of 1 shown items is not known"):
        assert listed(frame, k=1, rules=r.Budget("price", 5, count_shown=True, missing=2), shown=shown) == [1]
        with pytest.raises(InputError, match="shown item gone has no price"):
            listed(frame, k=1, rules=r.Budget("price", 5, count_shown=True), shown=shown)


@pytest.mark.parametrize(
    "form", [list, set, iter, np.array, pd.DataFrame, lambda p: pl.DataFrame(p, orient="row")]
)
def test_pairs_come_in_any_form_and_match_ids_by_their_text(form):
    pairs, frame = [("0", " 1"), ("2", "gone"), ("gone", "3")], one_user(price=range(5))
    assert listed(frame, k=3, rules=r.Excludes(form(pairs))) == [0, 2, 3]
    assert listed(frame, k=3, rules=r.Requires(form(pairs))) == [0, 1, 3]
    assert listed(frame, k=3, rules=[r.Requires([]), r.Excludes([])]) == [0, 1, 2]


def test_a_request_gets_rows_only_for_the_pairs_that_it_touches():
    ids = np.arange(50_000)
    rule = r.Excludes(pd.DataFrame({"a": ids, "b": ids + 1}))
    plan = curiopt.rerank(one_user(price=range(5)), k=3, rules=rule, **SCORES_ONLY)._plan
    assert len(plan.programs()[0].caps) == 4


def test_many_columns_of_many_values_make_no_false_group():
    values = np.append(0, np.arange(3000))
    frame = one_user(a=values, b=values, c=values, d=values)
    assert listed(frame, k=2999, rules=r.MaxPerGroup(list("abcd"), 1)) == [0, *range(2, 3000)]


@pytest.mark.parametrize("size", [63, 64, 65, 200])
def test_the_cliques_cover_exactly_the_near_pairs(size):
    vectors = np.random.default_rng(size).normal(size=(size, 3))
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    near = set(zip(*np.triu(units @ units.T > 0.7, 1).nonzero(), strict=True))
    frame, rule = one_user(vector=list(vectors)), r.NoNearDuplicates("vector", 0.7)
    caps = curiopt.rerank(frame, k=3, rules=rule, **SCORES_ONLY)._plan.programs()[0].caps
    assert {pair for cap in caps for pair in itertools.combinations(cap.members, 2)} == near
    assert len(caps) < len(near) / 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: r.AtLeast("price"), "give a count or a share"),
        (lambda: r.AtMost("price", 1, share=0.5), "give a count or a share"),
        (lambda: r.AtMost("price", share=25), "share is 25. Give a finite number from 0 to 1"),
        (lambda: r.AtMost("price", 1, below=2, equals=3), "equals is given beside above or below"),
        (lambda: r.AtMost("price", 1, above=2, below=2), "no number is above 2 and below 2"),
        (lambda: r.AtMost("price", 1, below="2"), "below is '2'"),
        (lambda: r.AtMost("tags", 1, below=2), "it holds 'x', which is not a number"),
        (lambda: r.AtMost("price", 1, top=2, count_shown=True), "top and count_shown are both given"),
        (lambda: r.Budget("price", 1, count_shown="yes"), "count_shown is 'yes'"),
        (lambda: r.Budget("price", 1, ranks=[4]), "names rank 4, but k is 3"),
        (lambda: r.Mean("price"), "Mean: give lower, upper or both"),
        (lambda: r.Mean("price", lower=2, upper=1), "no number lies between"),
        (lambda: r.MaxPerGroup([], 1), r"column is \[\]"),
        (lambda: r.MaxPerGroup(["tags", "tags"], 1), "Name each column once"),
        (lambda: r.MaxPerGroup(["tags", "colour"], 1), "no colour column"),
        (lambda: r.MaxDrop(-1), "places is -1"),
        (lambda: r.Requires(("ab", "cd")), "holds 'ab', which is no pair"),
        (lambda: r.Requires([(1, 2, 3)]), "which is no pair"),
        (lambda: r.Requires({"a": "b"}), "pairs is a dict"),
        (lambda: r.Requires([(1, None)]), "holds None"),
        (lambda: r.Requires(one_user(price=[1])), "pairs has 4 columns"),
        (lambda: r.Excludes([(1, "1")]), "item 1 is paired with itself"),
        (lambda: r.NoNearDuplicates("tags", 90), "cosine is 90"),
        (lambda: r.NoNearDuplicates("vector", 0.9), "item 1 has no vector"),
    ],
)
def test_a_bad_rule_is_named(make, message):
    with pytest.raises(InputError, match=message):
        listed(one_user(price=[1, 2, 3], tags="x", vector=[[1, 0], None, [0, 1]]), k=3, rules=[make()])


def test_too_many_candidates_to_compare_in_pairs_are_refused():
    with pytest.raises(InputError, match="5,001 candidates, above this rule's limit of 5,000"):
        listed(one_user(tags=["x"] * 5001), rules=r.NoNearDuplicates("tags", 0.5))
