"""Rules across users, and rules within a list, beside general solvers.

    python experiments/benchmarks/bench_rules.py [DATA] [--only crowd,capacity,feeds,caps,live]

The candidates are SPR's, on DATA/lastfm-1k or, without it, on a simulated log of as many users. Times are CPU seconds
on one thread, after a warm-up. CBC is a process of its own, so its times are by the clock.
"""

import argparse
import itertools
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import feeds as feed_data
import logs
import numpy as np
from crowds import apart, crowd_of, peak_megabytes
from printing import print_section
from scipy.optimize import Bounds, LinearConstraint, milp

import curiopt
from curiopt.reports.units import duration, gap
from curiopt.reranking.across_users.rows import whole_program
from curiopt.reranking.rerank import programs
from curiopt.rules import AtLeast, Exposure, ItemCapacity, MaxPerGroup
from curiopt.terms import Coverage, Diversity

PEER_LIMIT, FEED_PEER_LIMIT = 60, 5


def seconds(call):
    started = time.process_time()
    call()
    return time.process_time() - started


def median_seconds(call):
    return np.median([seconds(call) for _ in range(5)])


@cache
def fitted(data):
    events, items = logs.read_plays(data)
    return curiopt.CuriosityModel().fit(events, items), curiopt.models.SPR().fit(events)


@cache
def scored(data, n, past=0):
    """`n` candidates a user, all unseen but `past`."""
    curiosity, model = fitted(data)
    unseen = model.recommend(n=n - past, exclude_seen=True)
    return curiosity.score(curiopt.models.add_past_items(model, unseen, n=past) if past else unseen)


def caps(data):
    """Two per artist, 70 candidates, every fourth user; means."""
    for theta in (0.5, 1.0):
        problems = list(programs(scored(data, 70), theta=theta, rules=[MaxPerGroup("artist", 2)])[0])[::4]
        warm_up, problems = problems[:1], problems[1:]
        for solver in ("exact", "cbc"):
            curiopt.solve_batch(warm_up, solver=solver)
        solve = partial(curiopt.solve_batch, problems, solver="exact")
        first, exact = seconds(solve), median_seconds(solve)
        peer = curiopt.solve_batch(problems, solver="cbc", time_limit=5)
        same = np.isclose(solve().objective, peer.objective, rtol=1e-6, atol=0, equal_nan=True)
        yield {
            "theta": theta,
            "programs": len(problems),
            "exact": duration(exact / len(problems)),
            "cbc": duration(peer.seconds.mean()),
            "cbc proved": int((peer.status == "optimal").sum()),
            "times faster": f"{peer.seconds.sum() / exact:,.0f}",
            "on the first call": f"{peer.seconds.sum() / first:,.0f}",
            "objectives apart by over 1e-6": int((~same).sum()),
        }


def highs_on_the_whole(plan, limit=PEER_LIMIT):
    """HiGHS's own time to a gap of 0.5%, with its defaults otherwise, and the better of presolve on and off."""
    system = whole_program(plan)[0]
    rows, runs = LinearConstraint(system.matrix, system.lower, system.upper), [(np.inf, np.nan)]
    for presolve in (False, True):
        options = {"mip_rel_gap": 0.005, "presolve": presolve, "time_limit": min(min(runs)[0], limit)}
        started = time.process_time()
        found = milp(
            -system.values,
            constraints=rows,
            integrality=system.integral,
            bounds=Bounds(0, system.most),
            options=options,
        )
        if found.success:
            runs.append((time.process_time() - started, found.mip_gap))
    return min(runs)


def capacity(data):
    """The time to a certified gap of 0.5%, 50 candidates.

    For each policy, the capacity is the least that can be kept. Our time includes building the programs and the
    lists; that of HiGHS is its solve alone. "cost" is the objective lost to the rule.
    """
    for policy in ("relax", "drop_budget"):
        solve = partial(curiopt.rerank, scored(data, 50), on_infeasible=policy, gap=0.005, threads=1)
        limit = next(n for n in itertools.count(1) if len(solve(rules=[ItemCapacity(n)]).lists))
        ruled = partial(solve, rules=[ItemCapacity(limit)])
        result, ours = ruled(), median_seconds(lambda ruled=ruled: ruled().lists)
        peer, peer_gap = highs_on_the_whole(result._plan)
        yield {
            "on_infeasible": policy,
            "capacity": limit,
            "priced items": f"{(result.prices['price'] > 0).sum():,}",
            "cost": gap(1 - result.objective / solve().objective),
            "gap": gap(result.gap),
            "time": duration(ours),
            "HiGHS": f"over {PEER_LIMIT} s" if peer == np.inf else duration(peer),
            "its gap": gap(peer_gap),
            "times sooner": f"{min(peer, PEER_LIMIT) / ours:,.0f}",
        }


def feeds(data, n=50, k=10):
    """A capacity on the feeds, beside the standard rules with a priority and, in turn, a rule on order and terms.

    The capacity is the least that can be kept without the order and the terms, plus two. Budgets that no list fits
    are dropped. HiGHS has the whole program, with a linear cost of pairs, and stops at a gap of 0.5% as curiopt does.
    """
    additions = {
        "none": {},
        "one per artist in 4 ranks": {"rules": [MaxPerGroup("artist", 1, window=4, priority=1)]},
        "Coverage": {"terms": [Coverage("tags", 0.1)]},
        "Diversity": {"terms": [Diversity("vector", 1)]},
    }
    for feed in feed_data.FEEDS:
        table = feed_data.table(data, feed, n).merge(feed_data.vectors(data, feed))
        standard = [replace(rule, priority=2) for rule in feed_data.standard_rules(feed, k)]
        solve = partial(
            curiopt.rerank, table, k=k, on_infeasible="drop_budget", solver="exact", gap=0.005, threads=1
        )
        limit = 2 + next(
            n for n in itertools.count(1) if len(solve(rules=[*standard, ItemCapacity(n)]).lists)
        )
        for name, more in additions.items():
            own, terms = [*standard, *more.get("rules", ())], more.get("terms", ())
            alone, ruled = (
                solve(rules=own, terms=terms),
                partial(solve, rules=[*own, ItemCapacity(limit)], terms=terms),
            )
            result, ours = ruled(), seconds(lambda ruled=ruled: ruled().lists)
            peer = highs_on_the_whole(result._plan, FEED_PEER_LIMIT)[0]
            yield {
                "feed": feed,
                "added": name,
                "capacity": limit,
                "status": result.status,
                "cost": gap(1 - result.objective / alone.objective),
                "gap": gap(result.gap),
                "time": duration(ours),
                "HiGHS": f"over {FEED_PEER_LIMIT} s" if peer == np.inf else duration(peer),
            }


def _crowd(rules, users=100_000):
    table = crowd_of(users)
    curiopt.rerank(crowd_of(100), rules=[ItemCapacity(2)])
    started = time.process_time()
    result = curiopt.rerank(table, rules=rules, threads=1)
    busiest, taken = result.lists["item_id"].value_counts().iloc[0], time.process_time() - started
    row = {"busiest item": f"{busiest:,}", "gap": gap(result.gap), "time": duration(taken)}
    return row | {"peak memory": f"{peak_megabytes():,.0f} MB"}


def crowd(data):
    """100,000 simulated users with 50 candidates each. Each row is a process of its own."""
    for rules in ([], [ItemCapacity(500)], [ItemCapacity(100), Exposure("tail", min_share=0.25)]):
        yield {"rules": ", ".join(map(str, rules)) or "none", **apart(_crowd, rules)}


def live(data):
    """`rerank_one` with 50 candidates, novelty included, once for each user.

    Under the rule on new items, 20 of the candidates are past items, so that it can bind.
    """
    artist, new = MaxPerGroup("artist", 2), AtLeast("seen", 3, equals=False)
    for rules in ([], [artist], [new], [artist, new]):
        table = scored(data, 50, past=20 if new in rules else 0)
        requests = [
            (user, rows["item_id"].tolist(), rows["score"].tolist())
            for user, rows in table.groupby("user_id")
        ]
        reranker = curiopt.Reranker(fitted(data)[0], rules=rules)
        # The first pass warms up every path that these rules can take.
        lists = [reranker.rerank_one(*request) for request in requests]
        median, p99 = np.quantile([seconds(partial(reranker.rerank_one, *r)) for r in requests], [0.5, 0.99])
        peer = np.median(curiopt.solve_batch(list(programs(table, rules=rules)[0]), solver="cbc").seconds)
        yield {
            "rules": ", ".join(map(str, rules)) or "none",
            "median": duration(median),
            "p99": duration(p99),
            "with a list": sum(len(listed) > 0 for listed in lists),
            "CBC, median": duration(peer),
            "times faster": f"{peer / median:,.0f}",
        }


def main():
    sections = {section.__name__: section for section in (crowd, capacity, feeds, caps, live)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    parser.add_argument("--only", default=",".join(sections), help=f"sections, from {', '.join(sections)}")
    arguments = parser.parse_args()
    if feed_data.is_simulated(arguments.data):
        print("There are no feeds, so they are simulated.")
    for name in arguments.only.split(","):
        print_section(sections[name], arguments.data)


if __name__ == "__main__":
    main()
