"""Pages on which order really binds, beside a greedy fill; and what large requests cost, counted in work."""

import itertools
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import curiopt
from curiopt import rules as r
from curiopt import terms as t

BY_SCORE = {"theta": 0, "c": None, "relevance": "raw"}
SHELVES = [range(first, first + 8) for first in (1, 9, 17)]
CAROUSELS = [
    *(r.AtLeast(column, 8, ranks=shelf) for column, shelf in zip("abc", SHELVES, strict=True)),
    *(r.MaxPerGroup("brand", 1, ranks=shelf) for shelf in SHELVES),
]


def shop(seed=0, n=200, user=1):
    rng = np.random.default_rng(seed)
    columns = {"score": rng.random(n), "brand": rng.integers(0, 40, n)}
    columns |= {name: rng.random(n) < share for name, share in zip("abc", (0.4, 0.4, 0.2), strict=True)}
    return pd.DataFrame({"user_id": user, "item_id": range(n), **columns})


def tagged(users, n=200, tags=12):
    """Each item has one to three tags, and a few tags are on most items."""
    rng = np.random.default_rng(0)
    races = np.argsort(rng.exponential(size=(users * n, tags)) * np.arange(1, tags + 1), axis=1)
    labels = ["|".join(map(str, race[: rng.integers(1, 4)])) for race in races]
    ids = {"user_id": np.arange(users).repeat(n), "item_id": range(users * n)}
    return pd.DataFrame({**ids, "score": rng.random(users * n), "tags": labels})


def clashes(tags, window):
    windows = (tags[first : first + window] for first in range(max(len(tags) - window, 0) + 1))
    return sum(count - 1 for own in windows for count in Counter("|".join(own).split("|")).values())


def greedy_fill(rows, k, window, *, giving_way=False):
    """At each rank, the best item that shares no tag with those just before it or, if it may, the fewest."""
    left, listed = list(rows.sort_values("score", ascending=False).itertuples()), []
    while len(listed) < k:
        before = [item.tags for item in listed[1 - window :]]
        shared = [
            clashes([*before, item.tags], window) - (clashes(before, window) if before else 0)
            for item in left
        ]
        if min(shared) and not giving_way:
            break
        listed.append(left.pop(int(np.argmin(shared))))
    return listed


@pytest.mark.parametrize("rules", [CAROUSELS, [replace(rule, priority=1) for rule in CAROUSELS]])
def test_three_carousels_are_proved(rules):
    result = curiopt.rerank(shop(), k=24, theta=0, c=None, rules=rules, work_limit=0.01)
    assert (result.status, result.summary["violated"][0]) == ("optimal", "")
    assert result.objective == pytest.approx(22.625, abs=5e-4)


@pytest.mark.parametrize("solver", ["highs", "cbc"])
def test_the_work_limit_does_not_stop_a_general_solver(solver):
    result = curiopt.rerank(shop(), k=24, theta=0, c=None, rules=CAROUSELS, solver=solver, work_limit=1e-9)
    assert (result.status, result.objective) == ("optimal", pytest.approx(22.625, abs=5e-4))


@pytest.mark.parametrize("window", [2, 3, 5])
@pytest.mark.parametrize("limit", [{"time_limit": 1e-9}, {"work_limit": 1e-9}, {"work_limit": 0.01}])
def test_at_any_limit_a_list_is_as_long_and_as_good_as_a_greedy_fill(window, limit):
    table = tagged(users=8)
    result = curiopt.rerank(table, k=20, rules=[r.MaxPerGroup("tags", 1, window=window)], **BY_SCORE, **limit)
    for (user, rows), row in zip(table.groupby("user_id"), result.summary.itertuples(), strict=True):
        listed = rows.set_index("item_id").loc[result.lists.loc[result.lists["user_id"] == user, "item_id"]]
        fill = greedy_fill(rows, 20, window)
        assert clashes(listed["tags"].tolist(), window) == 0
        assert (len(listed), row.objective + 1e-9) >= (len(fill), sum(item.score for item in fill))
        assert row.bound >= row.objective and row.gap >= 0


@pytest.mark.parametrize("limit", [{"time_limit": 1e-9}, {"work_limit": 0.01}])
def test_at_any_limit_a_rule_gives_way_no_more_than_in_a_greedy_fill(limit):
    table, rule = tagged(users=6, n=40, tags=5), r.MaxPerGroup("tags", 1, window=3, priority=1)
    lists = curiopt.rerank(table, k=20, rules=[rule], **BY_SCORE, **limit).lists
    for user, rows in table.groupby("user_id"):
        listed = (
            rows.set_index("item_id").loc[lists.loc[lists["user_id"] == user, "item_id"], "tags"].tolist()
        )
        fill = [item.tags for item in greedy_fill(rows, 20, 3, giving_way=True)]
        assert len(listed) == 20 and clashes(listed, 3) <= clashes(fill, 3)


@pytest.mark.parametrize(
    ("artists", "least"),
    [([*"aaabbbcccddd", *"X" * 18], 5), ([*map(str, np.arange(40) // 4), *"X" * 60], 19)],
)
def test_an_artist_with_most_of_the_tracks_is_spread_as_far_as_it_can_be(artists, least):
    n = len(artists)
    table = pd.DataFrame({"user_id": 1, "item_id": range(n), "score": -np.arange(n), "artist": artists})
    result = curiopt.rerank(table, k=n, rules=[r.MaxPerGroup("artist", 1, window=2, priority=1)], **BY_SCORE)
    played = [artists[item] for item in result.lists["item_id"]]
    assert (result.status, sum(a == b for a, b in itertools.pairwise(played))) == ("optimal", least)


@pytest.mark.parametrize("discount", [None, "log"])
def test_a_limit_on_drops_is_proved_and_changes_nothing_where_it_does_not_bind(discount):
    table = pd.concat(
        [shop(seed, user=seed).assign(brand=lambda own: own["brand"] % 15) for seed in range(30)]
    )
    table["original"] = table.groupby("user_id")["score"].rank(ascending=False)
    rules, options = (
        [r.AtLeast("c", 2, ranks=[3, 9]), r.MaxPerGroup("brand", 1, window=4)],
        {"k": 24, "discount": discount},
    )
    free, held = (
        curiopt.rerank(table, rules=own, **options, **BY_SCORE) for own in (rules, [*rules, r.MaxDrop(5)])
    )
    ranks = table[table["original"] <= 19].merge(free.lists[["user_id", "item_id", "rank"]], how="left")
    kept = (ranks["rank"] <= ranks["original"] + 5).groupby(ranks["user_id"]).all().to_numpy()
    assert set(held.summary["status"]) == {"optimal"} and 0 < kept.sum() < 30
    assert held.summary["objective"][kept].tolist() == pytest.approx(free.summary["objective"][kept].tolist())


def test_two_fair_prefixes_and_a_window_are_proved():
    table = pd.concat([shop(seed, user=seed) for seed in range(12)])
    table["score"] -= 0.3 * table["a"] + 0.3 * table["c"]
    rules = [r.FairPrefixes("a", 0.5), r.FairPrefixes("c", 0.3), r.MaxPerGroup("brand", 1, window=5)]
    assert curiopt.rerank(table, k=20, rules=rules, work_limit=0.05, **BY_SCORE).status == "optimal"


def test_no_two_neighbours_share_a_genre(real_data):
    table = (
        pd.read_parquet(real_data / "feeds" / "movies.parquet").query("user_id == 30").nlargest(200, "score")
    )
    result = curiopt.rerank(table, k=20, rules=[r.MaxPerGroup("tags", 1, window=2)])
    assert len(result.lists) == 20 and result.objective >= 15.387 and 0 <= result.gap < 0.02


def outcome(table, **options):
    return curiopt.rerank(table, **BY_SCORE, **options)._plan.outcomes[0]


@pytest.mark.parametrize("k", [100, 1000])
def test_shortening_a_large_request_keeps_to_its_limit_and_to_a_fill(k):
    table, counts, filled = tagged(users=1, n=20_000, tags=90), Counter(), 0
    for tags in table.sort_values("score", ascending=False)["tags"].str.split("|"):
        if all(counts[tag] < 2 for tag in tags):
            counts.update(tags)
            filled += 1
    own = outcome(table, k=k, rules=[r.MaxPerGroup("tags", 2)], work_limit=0.05)
    assert own.length >= min(filled, k) and own.work < 0.15


def test_a_very_long_list_under_one_cap_takes_one_pass():
    table = shop(n=200_000).assign(brand=np.arange(200_000) // 3)
    own = outcome(table, k=50_000, rules=[r.MaxPerGroup("brand", 1)], time_limit=1e-9)
    assert own.objective == pytest.approx(table.groupby("brand")["score"].max().nlargest(50_000).sum())
    assert own.work < 0.2


def test_diversity_on_sparse_tags_is_proved_on_many_candidates():
    own = outcome(tagged(users=1, n=2000, tags=1000), k=20, terms=[t.Diversity("tags", 1)], work_limit=0.05)
    assert own.gap <= 1e-9


def test_rows_that_cannot_bind_cost_the_search_nothing():
    table = shop().assign(price=1.0)
    few, many = (
        outcome(table, k=20, rules=[r.Linear("price", upper=30 + i) for i in range(n)]) for n in (5, 500)
    )
    assert many.work == few.work


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory in kB")
def test_the_memory_of_coverage_follows_the_memberships():
    code = (
        "import resource, curiopt; from tests.reranking.test_pages import BY_SCORE, t, tagged\n"
        "table = tagged(users=1, n=20_000, tags=90)\n"
        "term = t.Coverage('tags', 0.3, decay=0.5)\n"
        "for k in (20, 1000):\n"
        "    result = curiopt.rerank(table, k=k, terms=[term], work_limit=0.1, **BY_SCORE)\n"
        "    print(len(result.lists), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    _, before, length, after = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert length == 1000 and after - before < 50_000
