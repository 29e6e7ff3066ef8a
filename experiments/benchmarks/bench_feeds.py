"""Lists under real rules, beside the fastest of CBC, HiGHS and CP-SAT, on the three feeds.

    python experiments/benchmarks/bench_feeds.py [DATA] [--only rows,live,...] [--users 100]

Without DATA the feeds are simulated. Everything runs on one thread, and times are CPU time. Each of ours is a first
call on its programs, after a warm-up on others. A peer is timed on solving alone (see peers.py), and so
`solve_batch` is given a packed batch.
"""

import argparse
import gc
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import feeds
import greedy
import numpy as np
import pandas as pd
import peers
from printing import print_section
from threadpoolctl import threadpool_limits

import curiopt
from curiopt import rules, terms
from curiopt.reports.units import duration, gap
from curiopt.reranking.rerank import programs


def timed(call, *arguments, **options):
    started = time.process_time()
    result = call(*arguments, **options)
    return time.process_time() - started, result


def table(arguments, feed, n):
    whole = feeds.table(arguments.data, feed, n)
    return whole[whole["user_id"].isin(whole["user_id"].unique()[: arguments.users])]


def race(problems, peer_users=None):
    """`solve_batch` on all the programs, and the peer on the first `peer_users`. Times are means over the users."""
    curiopt.solve_batch(
        [replace(problem, values=problem.values[::-1]) for problem in problems[:3]], work_limit=0.01
    )
    ours, found = timed(
        curiopt.solve_batch, curiopt.ProblemBatch.from_problems(problems), solver="exact", work_limit=1
    )
    name, seconds, objectives = peers.fastest(problems[:peer_users])
    differ = np.abs(objectives - found.objective[:peer_users]) > 1e-5 * np.abs(objectives)
    ours *= found.seconds[:peer_users].sum() / found.seconds.sum() / len(seconds)
    return {
        "proved": f"{np.isin(found.status, ['optimal', 'infeasible']).sum()} of {len(problems)}",
        "exact": duration(ours),
        "fastest peer": name,
        "its time": duration(seconds.mean()),
        "times faster": f"{seconds.mean() / ours:,.0f}",
        "objectives that differ": int(differ.sum()),
    }


def rows(arguments):
    """`solve_batch` under the standard rules."""
    for theta in (0.5, 1.0):
        for feed in feeds.FEEDS:
            for n, k in feeds.SIZES:
                options = {
                    "k": k,
                    "theta": theta,
                    "rules": feeds.standard_rules(feed, k),
                    "on_conflict": "skip",
                }
                batch = programs(table(arguments, feed, n), **options)[0]
                yield {"theta": theta, "feed": feed, "n, k": f"{n}, {k}", **race(list(batch))}


@cache
def curiosity_of(data, feed):
    """A curiosity model from the feed's own log, whose item table has the feed's columns."""
    whole = feeds.table(data, feed, 500)
    items = whole[[name for name in ("item_id", "artist", "tags", "price") if name in whole]].drop_duplicates(
        "item_id"
    )
    events = feeds.events(data, feed)
    events = events[events["user_id"].astype(str).isin(whole["user_id"].astype(str))]
    return curiopt.CuriosityModel().fit(events, with_sponsor(items))


def with_sponsor(items):
    """One item in ten is sponsored, by a hash of its id."""
    return items.assign(sponsored=pd.util.hash_array(items["item_id"].astype(str).to_numpy(object)) % 10 == 0)


def requests_of(arguments, feed, n):
    by_user = table(arguments, feed, n).groupby("user_id")
    return [(user, own["item_id"].tolist(), own["score"].tolist()) for user, own in by_user]


def plain_loop(arguments, feed, n, k):
    """The median time of a greedy loop in plain Python, and its share of short lists.

    It is handed novelty, curiousness and `seen` ready made, and keeps the caps and the budgets but no floor.
    """
    scored, most = table(arguments, feed, n), feeds.standard_rules(feed, k)[1].limit
    scored = scored.assign(price=scored.get("price", 0.0))
    items = {row.item_id: (row.artist, row.tags.split("|"), row.price) for row in scored.itertuples()}

    def loop(ids, scores, novelty, curiousness, budget):
        low, high, money, counts, listed = min(scores), max(scores), 1.8 * k, {}, []
        values = [(score - low) / (high - low) + own for score, own in zip(scores, curiousness, strict=True)]
        for place in sorted(range(len(ids)), key=values.__getitem__, reverse=True):
            artist, tags, price = items[ids[place]]
            if novelty[place] > budget or price > money or counts.get((artist,), 0) >= 2:
                continue
            if all(counts.get(tag, 0) < most for tag in tags):
                for group in ((artist,), *tags):
                    counts[group] = counts.get(group, 0) + 1
                budget, money = budget - novelty[place], money - price
                listed.append(ids[place])
                if len(listed) == k:
                    break
        return listed

    columns = ("item_id", "score", "novelty", "curiousness")
    calls = [
        timed(loop, *(own[name].tolist() for name in columns), k * own["atp"].iloc[0])
        for _, own in scored.groupby("user_id")
    ]
    return np.median([seconds for seconds, _ in calls]), np.mean([len(listed) < k for _, listed in calls])


def live_seconds(arguments, feed, n, **options):
    """The seconds of each user's first request, and the lists. Wall time where there is a time limit."""
    reranker = curiopt.Reranker(curiosity_of(arguments.data, feed), on_conflict="skip", **options)
    requests = requests_of(arguments, feed, n)
    for user, items, scores in requests[:20]:
        reranker.rerank_one(user, items[::2], scores[::-2])
    gc.collect()  # Or a full collection of this script's own tables would fall in some request.
    gc.freeze()
    clock, calls = time.perf_counter if "time_limit" in options else time.process_time, []
    for request in requests:
        started, listed = clock(), reranker.rerank_one(*request)
        calls.append((clock() - started, listed))
    return np.array([seconds for seconds, _ in calls]), [listed for _, listed in calls]


def live(arguments, n=200, k=20):
    """`rerank_one` under the standard rules, novelty included. The peer solves each user's final program alone."""
    for feed in feeds.FEEDS:
        options = {"k": k, "rules": feeds.standard_rules(feed, k)}
        seconds, _ = live_seconds(arguments, feed, n, **options)
        scored = curiosity_of(arguments.data, feed).score(
            table(arguments, feed, n)[["user_id", "item_id", "score"]]
        )
        peer = np.median(peers.fastest(list(programs(scored, on_conflict="skip", **options)[0]))[1])
        loop, short = plain_loop(arguments, feed, n, k)
        median, p99 = np.quantile(seconds, [0.5, 0.99])
        times = {"median": duration(median), "p99": duration(p99), "peer's median": duration(peer)}
        yield {
            "feed": feed,
            **times,
            "times faster": f"{peer / median:,.0f}",
            "a plain loop": duration(loop),
            "its short lists": f"{short:.0%}",
        }


def deadline(arguments, limit=0.005):
    """Live calls with a time limit of 5 ms, on the hardest standard size and on subset sums."""
    for feed in feeds.FEEDS:
        for objective, n, k in (("curiousness", 500, 30), ("novelty", 200, 20)):
            options = {"k": k, "theta": 1.0, "objective": objective, "rules": feeds.standard_rules(feed, k)}
            seconds, lists = live_seconds(arguments, feed, n, time_limit=limit, **options)
            statuses = Counter(str(listed.status) for listed in lists)
            times = {
                "95th percentile": duration(np.quantile(seconds, 0.95)),
                "longest": duration(seconds.max()),
            }
            yield {
                "feed": feed,
                "objective": objective,
                "n": n,
                **times,
                **{s: statuses[s] for s in curiopt.Status},
            }


def subset_sum(arguments, users=10, n=50):
    """Simulated programs whose value is a line in weight, at the default work limit."""
    rng, size = np.random.default_rng(0), users * n
    columns = {name: rng.random(size) for name in ("score", "novelty", "curiousness")}
    scored = pd.DataFrame(
        {"user_id": np.arange(size) // n, "item_id": np.arange(size), "atp": 0.5, **columns}
    )
    scored["seconds"] = rng.uniform(120, 420, size)
    cases = {
        "novelty as the objective": {"theta": 1, "objective": "novelty"},
        "the same, with a budget of seconds": {
            "theta": 1,
            "objective": "novelty",
            "rules": rules.Budget("seconds", 2300),
        },
        "a floor on novelty above the budget": {"rules": rules.NoveltyFloor(0.6)},
    }
    for name, options in cases.items():
        curiopt.rerank(scored.head(12), **options)
        runs = [timed(curiopt.rerank, own, threads=1, **options) for _, own in scored.groupby("user_id")]
        worst = {
            "longest": duration(max(s for s, _ in runs)),
            "largest gap": gap(max(result.gap for _, result in runs)),
        }
        yield {"program": name, "proved": sum(result.status == "optimal" for _, result in runs), **worst}


def crowd(arguments, users=100_000):
    """`rerank` on copies of the retail feed at n = 50, beside pandas' sort and `groupby.head(10)`."""
    one = feeds.table(arguments.data, "retail", 50)
    one["user_id"], copies = pd.factorize(one["user_id"])[0], users // one["user_id"].nunique()
    scored = pd.concat(
        [one.assign(user_id=one["user_id"] + 100 * copy) for copy in range(copies)], ignore_index=True
    )
    scored["score"] += np.random.default_rng(0).normal(0, 0.02, len(scored))
    options = {"rules": feeds.standard_rules("retail", 10), "threads": 1}
    curiopt.rerank(one, **options).summary  # noqa: B018
    plain, _ = timed(
        lambda: scored.sort_values(["user_id", "score"], ascending=[True, False]).groupby("user_id").head(10)
    )
    solving, result = timed(curiopt.rerank, scored, **options)
    lists = solving + timed(lambda: result.lists)[0]
    for what, seconds in (
        ("the lists", lists),
        ("and the summary", lists + timed(lambda: result.summary)[0]),
    ):
        yield {
            "what": what,
            "rerank": duration(seconds),
            "pandas": duration(plain),
            "ratio": f"{seconds / plain:.1f}",
        }


def order_rules(feed):
    ordered = [rules.MaxPerGroup("artist", 1, window=4), rules.AtLeast("sponsored", 1, ranks=[3])]
    return ordered + [rules.AtLeast("seen", 1, equals=False, top=3)] * (feed != "movies")


def order(arguments, n=200, k=20):
    """The standard rules, one per artist in any 4 ranks, a new item in the top 3, and a sponsored one at rank 3."""
    for feed in feeds.FEEDS:
        standard, scored = feeds.standard_rules(feed, k), with_sponsor(table(arguments, feed, n))
        problems = list(programs(scored, k=k, rules=standard + order_rules(feed), on_conflict="skip")[0])
        without, ordered = (
            np.median(live_seconds(arguments, feed, n, k=k, rules=standard + more)[0])
            for more in ([], order_rules(feed))
        )
        calls = {"live median": duration(ordered), "over the same without order": f"{ordered / without:.1f}"}
        fills = greedy.beside(problems, curiopt.solve_batch(problems).objective)
        yield {"feed": feed, **race(problems, peer_users=6), **calls, **fills}


def priorities(arguments, n=50, k=10):
    """`rerank` on the music feed with hard rules, and with a priority on each."""
    hard = feeds.standard_rules("music", k)
    soft = [replace(rule, priority=priority) for rule, priority in zip(hard, (3, 1, 2), strict=True)]
    for name, listed in (("hard", hard), ("with priorities", soft)):
        curiopt.rerank(table(arguments, "music", n + 5), k=k, rules=listed)
        scored = table(arguments, "music", n)
        seconds, result = timed(curiopt.rerank, scored, k=k, rules=listed, on_conflict="skip", threads=1)
        counts = {
            "full lists": len(result.lists) // k,
            "proved": (result.summary["status"] == "optimal").sum(),
        }
        yield {
            "rules": name,
            **counts,
            "gave way": (result.summary["violated"] != "").sum(),
            "time": duration(seconds),
            "live median": duration(np.median(live_seconds(arguments, "music", n, k=k, rules=listed)[0])),
        }


def linear_terms(arguments):
    """`Coverage` of artists and `Calibration` of tags to each user's history, with the standard rules, at n = 200."""
    for feed in feeds.FEEDS:
        scored, history = table(arguments, feed, 200), curiosity_of(arguments.data, feed)
        for make, column in ((terms.Coverage, "artist"), (terms.Calibration, "tags")):
            for weight in (1,) if make is terms.Coverage else (0.5,):
                options = {"k": 20, "rules": feeds.standard_rules(feed, 20), "terms": make(column, weight)}
                problems = list(programs(scored, history=history, on_conflict="skip", **options)[0])
                yield {"feed": feed, "term": make(column, weight).name, **race(problems, peer_users=12)}


def run_sections(description, listed, **counts):
    """Read the command line, and print the sections that it asks for. `counts` are further options, with defaults."""
    sections = {section.__name__: section for section in listed}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    parser.add_argument("--only", default=",".join(sections), help=f"sections, from {', '.join(sections)}")
    for name, count in {"users": 100, **counts}.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=int, default=count, help="how many of each feed"
        )
    arguments = parser.parse_args()
    print("Simulated feeds." if feeds.is_simulated(arguments.data) else f"The feeds in {arguments.data}.")
    with threadpool_limits(1):
        for name in arguments.only.split(","):
            print_section(sections[name], arguments)


if __name__ == "__main__":
    run_sections(__doc__, (rows, live, deadline, subset_sum, crowd, order, priorities, linear_terms))
