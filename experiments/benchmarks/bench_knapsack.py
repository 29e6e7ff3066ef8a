"""Programs with one budget: `exact` and the heuristics beside CBC, HiGHS and CP-SAT.

    python experiments/benchmarks/bench_knapsack.py [DATA] [--only families,single] [--match theta1] [--no-peers]

The users' programs are those of DATA/instances/lastfm.parquet or, without it, of a simulated log.
All solvers get the same `Problem` objects, one thread, zero gap and a limit of 5 s for each program, and are
warmed up on other programs first. A peer's time includes building its model.
"""

import argparse
import itertools
import multiprocessing
import re
import statistics
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import logs
import numpy as np
import pandas as pd
from printing import print_section

import curiopt
from curiopt.reports.units import duration, gap
from curiopt.studies.compare.instances import Instance, family_instances, user_instances
from curiopt.studies.compare.instances_file import read_instances
from curiopt.studies.machine import machine, versions

PEERS = ("cbc", "highs", "cpsat")
LIMIT = 5.0


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def median_seconds(call, budget=1.0):
    """The median of as many calls as fit in `budget` seconds, and at most 25."""
    times = [seconds(call)]
    while sum(times) < budget and len(times) < 25:
        times.append(seconds(call))
    return statistics.median(times)


def by_family(instances, arguments):
    families = defaultdict(list)
    for instance in instances:
        if re.search(arguments.match, instance.family):
            families[instance.family].append(instance)
    return {name: members[: arguments.count] for name, members in families.items()}


@cache
def users_programs(data):
    if data is not None and (file := data / "instances" / "lastfm.parquet").exists():
        return read_instances(file)
    (events, items), instances = logs.read_plays(None), []
    curiosity, model = curiopt.CuriosityModel().fit(events, items), curiopt.models.SPR().fit(events)
    for (n, k), theta in itertools.product(((50, 10), (500, 20)), (0.5, 1)):
        scored = curiosity.score(model.recommend(n=n, exclude_seen=True))
        for drawn in user_instances(scored, curiopt.Settings(k=k, theta=theta), count=60):
            known = drawn.with_best(curiopt.solve(drawn.problem).selected)
            instances.append(replace(known, family=f"simulated-n{n}-k{k}-theta{theta}"))
    return instances


def users_families(arguments):
    return by_family(users_programs(arguments.data), arguments)


def race(problems):
    """Each peer's times and answers. The one that has used least time goes next, until one has done all.

    The others have by then used more time on fewer programs, so none of them could have been the fastest.
    """
    runs = {peer: [] for peer in PEERS}
    while True:
        peer = min(runs, key=lambda name: sum(solution.seconds for solution in runs[name]))
        if len(runs[peer]) == len(problems):
            return peer, runs
        runs[peer].append(curiopt.solve(problems[len(runs[peer])], solver=peer, time_limit=LIMIT))


def exact_beside_peers(instances, arguments):
    problems = [instance.problem for instance in instances]
    solve = partial(curiopt.solve_batch, solver="exact", time_limit=LIMIT, threads=1)
    started, batch = time.perf_counter(), solve(problems)
    first = time.perf_counter() - started
    total = first if first > 1 else median_seconds(partial(solve, problems))
    packed = (
        first if first > 1 else median_seconds(partial(solve, curiopt.ProblemBatch.from_problems(problems)))
    )
    best = np.array([instance.best_known for instance in instances])
    row = {
        "programs": len(problems),
        "proved": int((batch.status == "optimal").sum()),
        "exact": duration(total / len(problems)),
        "first call": duration(first / len(problems)),
        "packed": duration(packed / len(problems)),
        "its slowest": duration(batch.seconds.max()),
    }
    if arguments.peers:
        fastest, runs = race(problems)
        for peer, solutions in runs.items():
            proved = sum(solution.status == "optimal" for solution in solutions)
            mean = statistics.fmean(solution.seconds for solution in solutions)
            row[peer] = f"{duration(mean)} ({proved}/{len(solutions)})"
            found = [solution.objective for solution in solutions]
            best[: len(found)] = np.fmax(best[: len(found)], found)
        ratio = sum(solution.seconds for solution in runs[fastest]) / total
        row["times faster"] = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.2g}"
    return row | {"below best known": int((best - batch.objective > 1e-9 * np.abs(best)).sum())}


def families(arguments):
    """Users' programs, `solve_batch` on one thread. Times are means for one program.

    "exact" is given a list of programs, and "packed" a `ProblemBatch`; "times faster" is of the first.
    Beside a peer: proved / tried. A peer stops once it cannot be the fastest.
    """
    for name, instances in users_families(arguments).items():
        yield {"family": name, **exact_beside_peers(instances, arguments)}


def seeded(arguments):
    """The same on simulated families, three programs each. Under 1 times faster, a general solver wins."""
    for n, k in ((50, 10), (500, 20), (5000, 50)):
        for name, instances in by_family(family_instances(n=n, k=k, count=3), arguments).items():
            yield {"family": name, **exact_beside_peers(instances, arguments)}


def awkward(arguments):
    """Simulated programs on which `exact` is at its worst, three of each kind."""
    rng = np.random.default_rng(0)

    def convex_on_a_grid(n, k):
        weights, groups = rng.integers(0, 31, n) / 30, rng.integers(0, k + 1, n)
        caps = [curiopt.GroupCap(np.flatnonzero(groups == group), 2) for group in range(k + 1)]
        return curiopt.Problem(weights**2, weights, k, rng.uniform(0.3, 0.6) * k, caps=caps)

    kinds = {
        f"convex, on a grid, two per group, n{n}-k{k}": [convex_on_a_grid(n, k) for _ in range(3)]
        for n, k in ((200, 10), (2000, 40))
    }
    instances = [
        Instance(str(i), p, family=name) for name, problems in kinds.items() for i, p in enumerate(problems)
    ]
    instances += family_instances(["strongly-correlated", "ties"], n=5000, k=1000, count=3)
    for name, members in by_family(instances, arguments).items():
        yield {"family": name, **exact_beside_peers(members, arguments)}


def single(arguments):
    """One call of `solve` from Python at n = 50, at the median."""
    for name, instances in users_families(arguments).items():
        if instances[0].problem.n == 50:
            medians = {
                solver: statistics.median(
                    seconds(partial(curiopt.solve, instance.problem, solver=solver)) for instance in instances
                )
                for solver in (("auto", "cbc") if arguments.peers else ("auto",))
            }
            row = {"family": name, **{solver: duration(median) for solver, median in medians.items()}}
            yield row | (
                {"times faster": f"{medians['cbc'] / medians['auto']:,.0f}"} if arguments.peers else {}
            )


def threads(arguments):
    """Each family, repeated to ten million items or half a second."""
    for name, instances in users_families(arguments).items():
        problems = [instance.problem for instance in instances]
        once = seconds(partial(curiopt.solve_batch, problems, time_limit=LIMIT))
        copies = max(1, min(10_000_000 // sum(p.n for p in problems), int(0.5 / once)))
        batch = curiopt.ProblemBatch.from_problems(problems * copies)
        solve = partial(curiopt.solve_batch, batch, time_limit=LIMIT)
        # In turns, so that a change in the machine's speed reaches both.
        turns = [[seconds(partial(solve, threads=count)) for count in (1, 2)] for _ in range(15)]
        one, two = np.median(turns, axis=0)
        times = {"one thread": duration(one), "two": duration(two), "speed-up": f"{one / two:.2f}"}
        yield {"family": name, "programs": f"{len(batch):,}", **times}


def lists_and_summary(table, theta):
    result = curiopt.rerank(table, theta=theta, threads=1)
    return result.lists, result.summary


def rerank(arguments, users=100_000, n=50):
    """100,000 simulated users with 50 candidates each, beside pandas' sort and head."""
    rng = np.random.default_rng(0)
    novelty, atp = rng.random(users * n), np.repeat(rng.uniform(0.3, 0.6, users), n)
    grouped = pd.DataFrame(
        {
            "user_id": np.repeat(np.arange(users), n),
            "item_id": (rng.integers(1000, size=(users, n)) + 1000 * np.arange(n)).ravel(),
            "score": rng.random(users * n),
            "novelty": novelty,
            "curiousness": (novelty / atp) ** (4 * atp) * ((1 - novelty) / (1 - atp)) ** (4 - 4 * atp),
            "atp": atp,
        }
    )
    curiopt.rerank(grouped.head(10 * n))
    shuffled = grouped.sample(frac=1, random_state=0, ignore_index=True)
    for order, table in (("by user", grouped), ("shuffled", shuffled)):

        def top_ten(table=table):
            return (
                table.sort_values(["user_id", "score"], ascending=[True, False]).groupby("user_id").head(10)
            )

        plain = median_seconds(top_ten, budget=4)
        for theta in (0.5, 1.0):
            ours = median_seconds(partial(lists_and_summary, table, theta), budget=4)
            times = {"rerank, one thread": duration(ours), "pandas": duration(plain)}
            yield {"rows": order, "theta": theta, **times, "ratio": f"{ours / plain:.2f}"}


def _subset_sum(kind, n, k, limit):
    """Runs in a process of its own, whose peak memory Linux reports."""
    warm_up(["exact"])
    problem = family_instances("strongly-correlated", n=n, k=k, count=1)[0].problem
    if kind == "even weights, odd budget":
        # No selection fills this budget, so none meets the bound.
        weights = 2 * np.rint(problem.weights * 1e5)
        problem = curiopt.Problem(weights, weights, k, 2 * round(problem.budget * 1e5) + 1)
    started, solution = time.perf_counter(), curiopt.solve(problem, solver="exact", time_limit=limit)
    taken = time.perf_counter() - started
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    row = {"status": solution.status, "gap": gap(solution.gap), "time": duration(taken)}
    return row | {"on time": taken <= 1.2 * limit + 0.01, "peak memory": f"{peak / 1024:,.0f} MB"}


def limits(arguments):
    """`exact` on simulated subset sum. "On time" is within 20% plus 10 ms of the limit."""
    for kind in ("real weights", "even weights, odd budget"):
        for n, k in ((50, 10), (60, 30), (500, 20), (5000, 50), (100_000, 50), (100_000, 1000)):
            if not re.search(arguments.match, f"{kind}-n{n}-k{k}"):
                continue
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                for limit in (0.01, 0.1, 2.0):
                    row = process.submit(_subset_sum, kind, n, k, limit).result()
                    yield {"weights": kind, "n": f"{n:,}", "k": k, "limit": duration(limit), **row}


def heuristics(arguments):
    """Mean gap to the best known, and total time."""
    families = users_families(arguments)
    families["all"] = [instance for instances in families.values() for instance in instances]
    for name, instances in families.items():
        batch = curiopt.ProblemBatch.from_problems(instance.problem for instance in instances)
        best, scale = np.array([(each.best_known, each.best_magnitude) for each in instances]).T
        row = {"family": name}
        for solver in ("lagrangian", "greedy", "exact"):
            solve = partial(curiopt.solve_batch, batch, solver=solver, time_limit=LIMIT)
            if solver != "exact":
                row[f"{solver} gap"] = gap(((best - solve().objective) / scale).mean())
            row[f"{solver} time"] = duration(median_seconds(solve, budget=0.3))
        yield row


SECTIONS = {f.__name__: f for f in (families, single, threads, rerank, limits, heuristics, seeded, awkward)}


def warm_up(solvers):
    problems = [instance.problem for instance in family_instances(n=12, k=3, count=1)]
    for solver in solvers:
        curiopt.solve(problems[0], solver=solver)
        curiopt.solve_batch(problems, solver=solver, time_limit=LIMIT)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    parser.add_argument("--only", default=",".join(SECTIONS), help=f"sections, from {', '.join(SECTIONS)}")
    parser.add_argument("--match", default="", help="only the families that this pattern finds")
    parser.add_argument("--count", type=int, help="only the first so many programs of each family")
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="skip the general solvers")
    arguments = parser.parse_args()
    if unknown := set(arguments.only.split(",")) - set(SECTIONS):
        parser.error(f"no section named {unknown.pop()!r}")
    warm_up(("exact", "lagrangian", "greedy", *(PEERS if arguments.peers else ())))
    print("; ".join(f"{name} {value}" for name, value in (machine() | versions()).items()))
    for name in arguments.only.split(","):
        print_section(SECTIONS[name], arguments)


if __name__ == "__main__":
    main()
