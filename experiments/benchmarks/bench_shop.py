"""A shop's rules, and programs whose relaxation is weak, beside HiGHS, CP-SAT and CBC.

    python experiments/benchmarks/bench_shop.py [DATA] [--only live,near,...] [--users 100] [--peer-users 6]

Without DATA the feeds are simulated. Lists are 20 from 200, on one thread. The pairs, the ten costs, and the prices
of the feeds that have none are simulated.
"""

import itertools
import time

import feeds
import numpy as np
import peers
from bench_diversity import problems_of, with_vectors
from bench_feeds import curiosity_of, run_sections, table

import curiopt
from curiopt import rules, terms
from curiopt.reports.units import duration, gap
from curiopt.reranking.rerank import programs

N, K = 200, 20
BY_SCORE = {"k": K, "theta": 0, "c": None, "on_conflict": "skip"}


def catalogue(arguments, feed):
    """The candidates and the table of their items."""
    scored, rng = with_vectors(arguments, feed, N), np.random.default_rng(0)
    items = scored.drop_duplicates("item_id").drop(
        columns=["user_id", "score", "seen", "novelty", "curiousness", "atp"]
    )
    if "price" not in items:
        items["price"] = rng.lognormal(0.8, 0.8, len(items)).round(2)
    return scored[["user_id", "item_id", "score"]], items


def served(arguments, feed, listed, own_rules):
    """Live calls, beside the peer's solve alone. `own_rules` gives each request's further rules."""
    scored, items = catalogue(arguments, feed)
    reranker = curiopt.Reranker(None, items=items, rules=listed, **BY_SCORE).warm()
    seconds, lists, problems = [], [], []
    for user, own in scored.groupby("user_id"):
        ids, scores = own["item_id"].tolist(), own["score"].tolist()
        more = own_rules(ids)
        if len(problems) < arguments.peer_users:
            problems += programs(own.merge(items), rules=listed + more, **BY_SCORE)[0]
        reranker.rerank_one(user, ids[::4], scores[::4], rules=more, k=3)
        started = time.perf_counter()
        lists.append(reranker.rerank_one(user, ids, scores, rules=more))
        seconds.append(time.perf_counter() - started)
    name, theirs, objectives = peers.fastest(problems, trial=2)
    ours = np.array([own.objective for own in lists[: len(problems)]])
    return {
        "proved": f"{sum(own.status in ('optimal', 'infeasible') for own in lists)} of {len(lists)}",
        "conflicts": sum(own.status == "infeasible" for own in lists),
        "median": duration(np.median(seconds)),
        "slowest": duration(max(seconds)),
        "peer": name,
        "its median": duration(np.median(theirs)),
        "medians' ratio": f"{np.median(theirs) / np.median(seconds):,.1f}",
        "objectives that differ": int((np.abs(objectives / ours - 1) > 1e-5).sum()),
    }


def live(arguments):
    """Two shares, a range for the mean price, 40 pairs among each user's best 60, and no near duplicates."""
    shop = [
        rules.AtLeast("price", share=0.25, below=2),
        rules.AtMost("price", share=0.1, above=8),
        rules.Mean("price", lower=2.5, upper=3.5),
    ]
    for feed, cosine in itertools.product(feeds.FEEDS, (0.9, 0.8)):
        rng = np.random.default_rng(0)

        def pairs(ids, rng=rng):
            drawn = [[ids[place] for place in rng.permutation(60)[:2]] for _ in range(40)]
            return [rules.Requires(drawn[:20]), rules.Excludes(drawn[20:])]

        listed = [*shop, rules.NoNearDuplicates("vector", cosine)]
        yield {"feed": feed, "cosine": cosine, **served(arguments, feed, listed, pairs)}


def near(arguments):
    """`NoNearDuplicates` at 0.7 alone. The peer is given the same cliques as our search."""
    for feed in feeds.FEEDS:
        yield {"feed": feed, **served(arguments, feed, [rules.NoNearDuplicates("vector", 0.7)], lambda _: [])}


def hard_cases(arguments):
    for feed in feeds.FEEDS:
        scored, history = table(arguments, feed, N), curiosity_of(arguments.data, feed)
        scored = scored[scored["user_id"].isin(scored["user_id"].unique()[: arguments.peer_users])]
        for weight in (1, 2):
            term = terms.Calibration("tags", weight)
            yield feed, f"Calibration at {weight}", programs(scored, k=K, history=history, terms=term)[0]
        # An item's costs rise with its score, and each budget is 95% of what k items cost on average.
        places = scored.groupby("user_id")["score"].rank(pct=True).to_numpy()
        costs = {f"cost {j}": np.random.default_rng(j).random(len(scored)) + 0.3 * places for j in range(10)}
        budgets = [rules.Budget(name, 0.95 * K * own.mean()) for name, own in costs.items()]
        yield feed, "ten budgets", programs(scored.assign(**costs), rules=budgets, **BY_SCORE)[0]


def hard(arguments, limit=0.01, patience=3):
    """At 10 ms and at the default limit, how far behind the best peer's list after 3 s. Below 0 is ahead.

    Where the list at 10 ms is proved, no peer can beat it and none is run.
    """
    for feed, name, problems in hard_cases(arguments):
        runs = {
            "at 10 ms": curiopt.solve_batch(problems, time_limit=limit),
            "at the default": curiopt.solve_batch(problems, work_limit=1),
        }
        best = runs["at 10 ms"].objective.copy()
        for user in np.flatnonzero(runs["at 10 ms"].status != "optimal"):
            theirs = (
                curiopt.solve(problems[user], solver=peer, time_limit=patience)
                for peer in ("highs", "cbc", "cpsat")
            )
            best[user] = np.fmax.reduce([solution.objective for solution in theirs])
        row = {"feed": feed, "program": name}
        for when, found in runs.items():
            behind = 100 * (1 - found.objective / best)
            row[when] = (
                f"{behind.mean():.2f}%, at worst {behind.max():.2f}%; {(found.status == 'optimal').sum()} proved"
            )
        yield row


def diversity(arguments, limit=0.01):
    """`Diversity` with the standard rules, 30 from 500, at 10 ms, beside the list at four times the default limit."""
    for feed in feeds.FEEDS:
        problems = problems_of(with_vectors(arguments, feed, 500), feed, 30, 1, ruled=True)
        hurried, best = (
            curiopt.solve_batch(problems, time_limit=limit),
            curiopt.solve_batch(problems, work_limit=4),
        )
        losses = 1 - hurried.objective / best.objective
        yield {
            "feed": feed,
            "proved at 10 ms": f"{(hurried.status == 'optimal').sum()} of {len(problems)}",
            "proved in the end": int((best.status == "optimal").sum()),
            "mean loss": gap(losses.mean()),
            "worst loss": gap(losses.max()),
            "over 1%": int((losses > 0.01).sum()),
        }


if __name__ == "__main__":
    run_sections(__doc__, (live, near, hard, diversity), peer_users=6)
