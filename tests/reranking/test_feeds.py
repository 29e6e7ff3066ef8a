"""Rules on order, priorities, shorter lists and pages, against every permutation of every set."""

import itertools
import math
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import curiopt
from curiopt import CurioptWarning, InputError, Reranker
from curiopt import rules as r
from tests.reranking import plain

pytestmark = pytest.mark.filterwarnings("ignore:.*matches no candidate")
K = 4
SCORES_ONLY = {"theta": 0, "c": None}


def feed_rules(seed, priorities):
    rng = np.random.default_rng([seed, 2])
    choices = [
        r.MaxPerGroup("artist", 1, window=rng.integers(2, 6)),
        r.MaxPerGroup("tags", rng.integers(1, 3), window=3),
        r.MaxPerGroup("tags", 1, top=2),
        r.MaxPerGroup("artist", 1, ranks=[1, 4], missing="group"),
        r.MaxPerGroup("artist", 1),
        r.AtLeast("seen", 1, equals=False, top=2),
        r.AtLeast("seen", rng.integers(1, 3), window=rng.integers(2, 6)),
        r.AtLeast("tail", 1, ranks=[rng.integers(1, K + 1)]),
        r.AtLeast("tail", 2),
        r.AtMost("tail", 1, window=3),
        r.AtMost("tags", 0, equals="x", ranks=[1, 3]),
        r.Pin(rng.integers(10), at=rng.integers(1, 4), missing=str(rng.choice(["conflict", "ignore"]))),
        r.Pin(rng.integers(10, size=2), missing="ignore"),
        r.Ban(rng.integers(10, size=2)),
        r.Budget("minutes", rng.integers(7, 13)),
        r.FairPrefixes("seen", 0.7, adjusted=False),
    ]
    chosen = [choices[place] for place in rng.permutation(len(choices))[: rng.integers(1, 5)]]
    return [
        replace(rule, priority=[None, 1, 1, 2][rng.integers(4)]) if priorities else rule for rule in chosen
    ]


def spans(rule, listed, shown):
    """The runs of items that a count rule looks at: those that were shown, and those on this page."""
    if getattr(rule, "count_shown", False):
        return [(shown, listed)]
    if getattr(rule, "window", None) is None:
        ranks = rule.ranks or range(1, (rule.top or len(listed)) + 1)
        return [([], [listed[rank - 1] for rank in ranks if rank <= len(listed)])]
    whole, before = [*shown, *listed], len(shown)
    starts = range(max(before - rule.window + 1, 0), max(len(whole) - rule.window, 0) + 1)
    return [(whole[start:before], whole[max(start, before) : start + rule.window]) for start in starts]


def violation(rule, listed, offers, shown):
    """The rule's total excess or shortfall, as far as this page could have avoided it."""
    ids, total = [item["item_id"] for item in listed], 0

    def groups(items):
        empty = {""} if rule.missing == "group" else set()
        columns = [rule.column] if isinstance(rule.column, str) else rule.column
        cells = ([plain.names(item[column]) or empty for column in columns] for item in items)
        return Counter(group for own in cells for group in itertools.product(*own))

    def count(past, page, rounded):
        return (
            rule.count if rule.share is None else rounded(Fraction(str(rule.share)) * (len(past) + len(page)))
        )

    match rule:
        case r.MaxPerGroup():
            for past, page in spans(rule, listed, shown):
                room = {name: max(rule.limit - had, 0) for name, had in groups(past).items()}
                total += sum(max(has - room.get(name, rule.limit), 0) for name, has in groups(page).items())
        case r.AtMost():
            for past, page in spans(rule, listed, shown):
                room = max(count(past, page, math.floor) - plain.matches(rule, past), 0)
                total += max(plain.matches(rule, page) - room, 0)
        case r.AtLeast():
            for past, page in spans(rule, listed, shown):
                least = count(past, page, math.ceil)
                beyond_reach = max(least - len(past) - len(page), 0) * (not rule.ranks and not rule.top)
                needed = min(least - plain.matches(rule, past), len(page) + beyond_reach)
                total += max(needed - plain.matches(rule, page), 0)
        case r.FairPrefixes():
            for size in range(1, len(listed) + 1):
                total += max(binom.ppf(0.1, size, rule.share) - plain.matches(rule, listed[:size]), 0)
        case r.Pin():
            wanted = set(rule.items) & (
                {o["item_id"] for o in offers} if rule.missing == "ignore" else {*rule.items}
            )
            wanted -= {item["item_id"] for item in shown}
            total = len(wanted - set(ids if rule.at is None else ids[: rule.at][-1:]))
        case r.Ban():
            total = len(set(rule.items) & set(ids))
        case r.Budget():
            [(past, page)] = spans(rule, listed, shown)
            total = max(
                plain.total(page, rule.column) - max(rule.limit - plain.total(past, rule.column), 0), 0
            )
        case r.Mean():
            [(_, page)] = spans(rule, listed, shown)
            own, size = plain.total(page, rule.column), len(page)
            total = max(own - (rule.upper or 1e9) * size, (rule.lower or 0) * size - own, 0)
        case r.Requires():
            had = {*ids, *(item["item_id"] for item in shown)}
            total = sum(first in ids and second not in had for first, second in set(rule.pairs))
        case r.Excludes():
            total = sum(pair <= set(ids) for pair in set(map(frozenset, rule.pairs)))
        case r.NoNearDuplicates():
            for past, page in spans(rule, listed, shown):
                pairs = [*itertools.combinations(page, 2), *itertools.product(past, page)]
                total += sum(
                    plain.cosine(a[rule.column], b[rule.column]) > rule.cosine + 1e-9 for a, b in pairs
                )
        case r.MaxDrop():
            ranked = sorted(offers, key=lambda offer: (-offer["score"], offer["item_id"]))
            for last, offer in zip(range(rule.places + 1, len(listed) + 1), ranked, strict=False):
                total += offer["item_id"] not in ids[:last] and not offer.get("banned")
    return total


def expected(offers, rules, shown, shorten):
    """The best lists by length, then violations, then value within the relaxed budget; and each one's violations."""
    offers = sorted(offers, key=lambda o: (-o["value"], -o["score"], o["item_id"]))
    longest = plain.length(offers, [rule for rule in rules if rule.priority is None], K)
    for size in range(longest, 0, -1) if shorten or not longest else [longest]:
        found = []
        for listed in itertools.permutations(offers, size):
            amounts = []
            for rule in rules:
                amounts.append(violation(rule, listed, offers, shown))
                if amounts[-1] and rule.priority is None:
                    break
            else:
                units = [
                    len(offers) / plain.total(offers, "minutes") if isinstance(u, r.Budget | r.Mean) else 1
                    for u in rules
                ]
                weighed = list(zip(rules, np.multiply(amounts, units), strict=True))
                levels = [
                    round(sum(a for rule, a in weighed if rule.priority == level), 9) for level in (2, 1)
                ]
                found.append((levels, listed, amounts))
        if found:
            least = min(levels for levels, _, _ in found)
            found = [(listed, amounts) for levels, listed, amounts in found if levels == least]
            lightest, budget = (
                min(plain.total(listed, "novelty") for listed, _ in found),
                size * offers[0]["atp"],
            )
            budget = budget if lightest <= budget + 1e-12 else lightest + 0.005 * size
            return [
                (listed, amounts)
                for listed, amounts in found
                if plain.total(listed, "novelty") <= budget + 1e-12
            ]
    return []


@pytest.mark.parametrize(("priorities", "shorten", "pages"), list(itertools.product([False, True], repeat=3)))
def test_against_every_permutation(priorities, shorten, pages):
    cases = Counter()
    for seed in range(25):
        frame, rules = plain.table(seed, users=3, most=7), feed_rules(seed, priorities)
        earlier = (
            plain.table(seed, users=3, most=7)
            .drop_duplicates("item_id")
            .sample(seed % 3 + 1, random_state=seed)
        )
        earlier = earlier.assign(rank=range(1, len(earlier) + 1)).head(3 * pages)
        shown = pd.concat([earlier.assign(user_id=user) for user in range(3)]) if pages else None
        result = curiopt.rerank(
            frame, k=K, rules=rules, shown=shown, on_conflict="shorten" if shorten else "skip"
        )
        summary = result.summary.set_index("user_id")
        for user, offers in plain.offers_by_user(
            frame[~frame["item_id"].isin(earlier["item_id"])], 0.5
        ).items():
            row, listed = summary.loc[user], plain.listed_for(result, user, offers)
            best = expected(offers, rules, earlier.to_dict("records"), shorten)
            cases[row["status"]] += 1
            if not best:
                assert (row["status"], listed) == ("infeasible", []) and row["conflict"]
                continue
            assert row["status"] == "optimal"
            assert row["objective"] == pytest.approx(max(plain.total(each, "value") for each, _ in best))
            first, amounts = next(
                e for e in best if {o["item_id"] for o in e[0]} == {o["item_id"] for o in listed}
            )
            assert listed == list(first)
            named = [
                f"{rule.name} by {amount:g}" for rule, amount in zip(rules, amounts, strict=True) if amount
            ]
            assert row["violated"] == "; ".join(named)
            cases["violated"] += bool(named)
    assert cases["optimal"] > 25 and (cases["violated"] > 3) == priorities


def one_user(**columns):
    size = len(next(iter(columns.values())))
    return pd.DataFrame({"user_id": "u", "item_id": range(size), "score": range(size, 0, -1)} | columns)


def listed(frame, **options):
    return curiopt.rerank(frame, **SCORES_ONLY | options).lists["item_id"].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_a_request_gets_the_batch_result_under_any_feed_rules(seed):
    frame, rules = plain.table(seed, users=5, most=10), feed_rules(seed, seed % 2)
    shown = frame.groupby("user_id").head(seed % 3).assign(rank=lambda t: t.groupby("user_id").cumcount())
    options = {"on_conflict": "shorten", "relevance": ["minmax", "rank", "raw"][seed % 3], **SCORES_ONLY}
    batch = curiopt.rerank(frame, k=K, rules=rules, shown=shown[["user_id", "item_id", "rank"]], **options)
    reranker = Reranker(None, k=9, rules=rules[:1], **options)
    for (user, rows), row in zip(frame.groupby("user_id"), batch.summary.itertuples(), strict=True):
        earlier = shown.loc[shown["user_id"] == user, "item_id"]
        columns = {name: rows[name].tolist() for name in ("artist", "tags", "minutes", "tail", "seen")}
        live = reranker.rerank_one(
            user, rows["item_id"], rows["score"], k=K, rules=rules[1:], shown=earlier, columns=columns
        )
        assert live.item_ids == batch.lists.loc[batch.lists["user_id"] == user, "item_id"].tolist()
        assert (live.status, live.violated, live.conflict, live.short) == (
            row.status,
            row.violated,
            row.conflict,
            row.short,
        )


def test_the_closing_lines_say_what_gave_way():
    frame, rules = (
        one_user(artist=list("AAAB"), ad=False),
        [r.MaxPerGroup("artist", 1), r.AtLeast("ad", 1, priority=1)],
    )
    lines = curiopt.rerank(frame, k=3, rules=rules, on_conflict="shorten", **SCORES_ONLY).describe()
    assert "Shortened for 1 user, since no list of more items was found that keeps the hard rules." in lines
    assert "Gave way for 1 user: AtLeast('ad', 1, priority=1)." in lines


def test_two_pins_at_one_rank_are_a_named_conflict():
    rules = [r.Pin(1, at=1), r.MaxPerGroup("artist", 2), r.Pin(2, at=1)]
    summary = curiopt.rerank(one_user(artist=list("AABB")), k=3, rules=rules, **SCORES_ONLY).summary
    assert summary["conflict"].tolist() == ["Pin([1], at=1); Pin([2], at=1)"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: r.AtLeast("ad", 1, ranks=[4]), "names rank 4, but k is 3"),
        (lambda: r.Pin(1, at=4), "names rank 4, but k is 3"),
        (lambda: r.Pin([1, 2], at=1), "several items at one rank"),
        (lambda: r.Pin(1, at=0), "at is 0"),
        (lambda: r.AtLeast("ad", 3, top=2), "asks for 3 items in 2 ranks"),
        (lambda: r.AtMost("ad", 1, top=2, window=2), "window and top are both given"),
        (lambda: r.AtMost("ad", 1, ranks=[]), "ranks is empty"),
        (lambda: r.AtMost("ad", 1, window=0), "window is 0"),
        (lambda: r.AtMost("ad", 1, priority="high"), "priority is 'high'"),
        (lambda: r.Budget("score", "score"), "score of user u is empty or differs"),
        (lambda: r.AtMost("ad", "half"), "half of user u is 0.5"),
    ],
)
def test_an_impossible_rule_is_named(make, message):
    with pytest.raises(InputError, match=message):
        listed(one_user(ad=[True, False, True, False], half=0.5), k=3, rules=[make()])


def test_limits_differ_by_user():
    frame = pd.concat(
        [one_user(price=[5, 4, 1, 1], wallet=wallet).assign(user_id=wallet) for wallet in (2, 6, 9)]
    )
    assert listed(frame, k=2, rules=r.Budget("price", "wallet")) == [2, 3, 0, 2, 0, 1]
    reranker = Reranker(
        None, items=frame[["item_id", "price"]], k=2, rules=r.Budget("price", "wallet"), **SCORES_ONLY
    )
    assert reranker.rerank_one("u", [0, 1, 2, 3], [4, 3, 2, 1], columns={"wallet": 6}).item_ids == [0, 2]


def test_a_shown_item_that_cannot_be_looked_up_gets_a_warning():
    shown = pd.DataFrame({"user_id": "u", "item_id": ["gone"], "rank": 1})
    frame, rule = one_user(artist=list("AB")), r.MaxPerGroup("artist", 1, window=2)
    with pytest.warns(CurioptWarning, match="artist of 1 shown items is not known"):
        assert listed(frame, rules=rule, shown=shown) == [0, 1]
    assert listed(frame, rules=rule, shown=shown.assign(artist="A")) == [1, 0]
    with pytest.raises(InputError, match="two items at rank 1"):
        listed(frame, shown=pd.concat([shown, shown]))


@pytest.mark.parametrize(
    ("share", "printed"),
    [
        (0.3, [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2]),
        (0.5, [0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3, 4]),
        (0.7, [0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6]),
    ],
)
def test_the_unadjusted_table_is_the_binomial_quantile(share, printed):
    assert (
        r.FairPrefixes("a", share, adjusted=False).table(12)
        == printed
        == binom.ppf(0.1, range(1, 13), share).tolist()
    )


@pytest.mark.parametrize(
    ("k", "share", "significance", "adjusted", "rises"),
    [
        (10, 0.2, 0.15, False, [9]),
        (20, 0.25, 0.1, False, [9, 15, 20]),
        (30, 0.3, 0.05, False, [9, 14, 19, 24, 28]),
        (10, 0.2, 0.15, True, [9]),
        (30, 0.3, 0.05, True, [11, 17, 22, 26]),
    ],
)
def test_the_tables_are_those_of_the_authors_library(k, share, significance, adjusted, rises):
    """`rises` are the ranks at which fairsearchcore's tables ask for one more."""
    table = r.FairPrefixes("a", share, significance=significance, adjusted=adjusted).table(k)
    assert table == np.searchsorted(rises, range(1, k + 1), "right").tolist()


@pytest.mark.parametrize("share", [0.3, 0.5, 0.7])
def test_a_fair_list_fails_the_adjusted_table_as_often_as_the_significance_allows(share):
    draws = np.array(list(itertools.product([0, 1], repeat=14)))
    chances = share ** draws.sum(axis=1) * (1 - share) ** (1 - draws).sum(axis=1)

    def failing(table):
        return math.fsum(chances[(draws.cumsum(axis=1) < table).any(axis=1)])

    tables = [binom.ppf(level, range(1, 15), share) for level in np.linspace(0.001, 0.1, 200)]
    strictest = max((table for table in tables if failing(table) <= 0.1), key=sum)
    assert r.FairPrefixes("a", share).table(14) == strictest.tolist()
