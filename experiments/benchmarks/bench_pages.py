"""Pages on which order matters, beside a greedy fill and the fastest of HiGHS, CP-SAT and CBC.

    python experiments/benchmarks/bench_pages.py [DATA] [--only discount,standard,...] [--users 100] [--peer-users 5]

Without DATA the feeds are simulated. Everything runs on one thread, under the default work limit. Each of our times
is of a first solve. The peer solves the program that assigns items to ranks, for the first few users who can have a
list, and is timed on solving alone.
"""

import itertools

import feeds
import greedy
import numpy as np
import pages
import peers
from bench_feeds import run_sections, table

import curiopt
from curiopt import rules
from curiopt.reports.units import duration, gap
from curiopt.reranking.rerank import programs


def first_users(whole, count):
    return whole[whole["user_id"].isin(whole["user_id"].unique()[:count])]


def solved(problems):
    curiopt.solve_batch(problems[-1:], solver="lagrangian")
    found = curiopt.solve_batch(problems, work_limit=1)
    return found, {
        "proved": f"{np.isin(found.status, ['optimal', 'infeasible']).sum()} of {len(problems)}",
        "conflicts": int((found.status == "infeasible").sum()),
        "median": duration(np.median(found.seconds)),
        "slowest": duration(found.seconds.max()),
    }


def race(arguments, problems):
    found, row = solved(problems)
    sample = np.flatnonzero(found.status == "optimal")[: arguments.peer_users]
    name, seconds, objectives = peers.fastest([problems[user] for user in sample], trial=2)
    return row | {
        "peer": name,
        "its median": duration(np.median(seconds)),
        "medians' ratio": f"{np.median(seconds) / np.median(found.seconds):,.0f}",
        "its mean over our slowest": f"{seconds.mean() / found.seconds.max():,.0f}",
        "objectives that differ": int((np.abs(objectives / found.objective[sample] - 1) > 1e-5).sum()),
        **greedy.beside(problems, found.objective),
    }


def discount(arguments, n=200, k=20):
    """The standard rules with a log discount."""
    for feed in feeds.FEEDS:
        options = {"k": k, "rules": feeds.standard_rules(feed, k), "discount": "log", "on_conflict": "skip"}
        yield {"feed": feed, **race(arguments, list(programs(table(arguments, feed, n), **options)[0]))}


def standard_cases(arguments):
    scored = first_users(pages.table(arguments.data), arguments.users)
    for weights, (name, listed) in itertools.product((None, "log"), pages.standard_pages().items()):
        options = {"rules": listed, "discount": weights, "on_conflict": "skip", **pages.SETTINGS}
        yield {"page": name, "discount": weights or "none"}, scored, options


def standard(arguments):
    """The three standard pages."""
    for label, scored, options in standard_cases(arguments):
        yield label | race(arguments, list(programs(scored, **options)[0]))


def deadline(arguments, limit=0.002):
    """The same through `rerank` with a time limit of 2 ms, beside the optimum."""
    for label, scored, options in standard_cases(arguments):
        best, hurried = (
            curiopt.rerank(scored, threads=1, time_limit=own, **options).summary for own in (None, limit)
        )
        losses = (1 - hurried["objective"] / best["objective"])[best["status"] == "optimal"]
        yield label | {
            "empty": f"{losses.isna().sum()} of {len(losses)}",
            "proved": int((hurried["status"] == "optimal").sum()),
            "mean loss": gap(losses.mean()),
            "worst loss": gap(losses.max()),
        }


def windows(arguments, n=200, k=20):
    """No two items within 2 or 3 ranks share a tag, at theta 0.5 with the budget, through `rerank`."""
    for feed, window, priority in itertools.product(feeds.FEEDS, (2, 3), (None, 1)):
        scored = first_users(feeds.best(arguments.data, feed, n), arguments.users)
        options = {"k": k, "rules": [rules.MaxPerGroup("tags", 1, window=window, priority=priority)]}
        plan = curiopt.rerank(scored, threads=1, on_conflict="skip", **options)._plan
        found = plan.columns
        row = {
            "proved": f"{sum(outcome.status in (0, 2) for outcome in plan.outcomes)} of {len(plan.outcomes)}",
            "gaps above 2%": int((found.gap > 0.02).sum()),
            "largest gap": gap(np.nanmax(found.gap)),
            "median": duration(np.median(found.seconds)),
        }
        fills = greedy.beside(list(plan.programs()), found.objective)
        yield {"feed": feed, "window": window, "priority": priority or "hard", **row} | (
            dict.fromkeys(fills, "") if priority else fills
        )


if __name__ == "__main__":
    run_sections(__doc__, (discount, standard, deadline, windows), peer_users=5)
