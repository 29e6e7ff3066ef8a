"""Lists with the `Diversity` term, beside Pyversity's MMR and SCIP, on the three feeds.

    python experiments/benchmarks/bench_diversity.py [DATA] [--only alone,live,...] [--users 100] [--scip-users 1]

Without DATA the feeds are simulated. Everything runs on one thread, under the default work limit. Each of ours is
a first call on its programs, after a warm-up on others. "Alone" is relevance and `Diversity`, with no rule or
budget. The standard rules come with the budget, at theta 0.5.
"""

import itertools
import math
from dataclasses import replace

import feeds
import numpy as np
import peers
import pyscipopt
import pyversity
from bench_feeds import run_sections, table, timed

import curiopt
from curiopt import terms
from curiopt.reports.units import duration, gap
from curiopt.reranking.rerank import programs

WEIGHTS = (0.5, 1, 2)
SIZES = ((50, 10), (100, 10), (200, 20))
ALONE = {"theta": 0, "c": None}
SCIP_LIMIT = 2.0


def with_vectors(arguments, feed, n):
    return table(arguments, feed, n).merge(feeds.vectors(arguments.data, feed), on="item_id", how="left")


def problems_of(scored, feed, k, weight, ruled):
    """The users' programs, less those whose rules conflict."""
    options = {"rules": feeds.standard_rules(feed, k), "on_conflict": "skip"} if ruled else ALONE
    problems = list(programs(scored, k=k, terms=terms.Diversity("vector", weight), **options)[0])
    found = curiopt.solve_batch([replace(problem, vectors=None) for problem in problems], work_limit=1)
    return list(itertools.compress(problems, found.status != "infeasible"))


def solved(problems, **limits):
    """Each program's CPU seconds, and the solutions."""
    curiopt.solve(replace(problems[0], values=problems[0].values[::-1]), work_limit=0.01)
    seconds, found = timed(curiopt.solve_batch, curiopt.ProblemBatch.from_problems(problems), **limits)
    return found.seconds * seconds / found.seconds.sum(), found


def proofs(seconds, found):
    return {
        "proved": f"{(found.status == 'optimal').sum()} of {len(seconds)}",
        "largest gap": gap(found.gap.max()),
        "median": duration(np.median(seconds)),
        "mean": duration(seconds.mean()),
        "longest": duration(seconds.max()),
    }


def cases(arguments, sizes, ruled):
    for feed, (n, k) in itertools.product(feeds.FEEDS, sizes):
        scored = with_vectors(arguments, feed, n)
        for weight in WEIGHTS:
            label = {"feed": feed, "n, k": f"{n}, {k}", "weight": weight}
            yield label, problems_of(scored, feed, k, weight, ruled)


def alone(arguments):
    """`solve_batch`, with `Diversity` alone."""
    for label, problems in cases(arguments, SIZES, ruled=False):
        yield label | proofs(*solved(problems, work_limit=1))


def live(arguments, n=100, k=10):
    """`rerank_one` with `Diversity` alone at weight 1, and Pyversity's MMR. Both are given each request's vectors."""
    reranker = curiopt.Reranker(None, k=k, terms=terms.Diversity("vector", 1), **ALONE)

    def ours(items, scores, vectors):
        return reranker.rerank_one("user", items, scores, columns={"vector": vectors})

    def mmr(items, scores, vectors):
        return [items[place] for place in pyversity.mmr(vectors, scores, k).indices]

    for feed in feeds.FEEDS:
        requests = [
            (own["item_id"].tolist(), own["score"].to_numpy(), np.stack(own["vector"]).astype(np.float32))
            for _, own in with_vectors(arguments, feed, n).groupby("user_id")
        ]
        medians = []
        for call in (ours, mmr):
            for items, scores, vectors in requests[:20]:
                call(items, scores[::-1], vectors)
            medians.append(np.median([timed(call, *request)[0] for request in requests]))
        times = {"median": duration(medians[0]), "MMR's median": duration(medians[1])}
        yield {"feed": feed, **times, "ratio": f"{medians[0] / medians[1]:.2f}"}


def scip(problem, form):
    """SCIP's CPU seconds of solving, and its objective if it proves one, on a convex form of the program.

    The cost of pairs is ``|V' y|**2`` less each item's own square. That is one constraint on the "sum" of squares,
    or one for each of the "squares".
    """
    linear, model = peers.model_of(problem), pyscipopt.Model()
    model.hideOutput()
    # SCIP keeps its wall clock: its CPU clock makes so many system calls that it can double the time.
    model.setParam("limits/time", SCIP_LIMIT)
    chosen = np.array([model.addVar(vtype="B") for _ in linear.values])
    for row, (lower, upper) in enumerate(zip(linear.lower, linear.upper, strict=True)):
        own = slice(*linear.matrix.indptr[row : row + 2])
        total = pyscipopt.quicksum(linear.matrix.data[own] * chosen[linear.matrix.indices[own]])
        model.addCons(pyscipopt.ExprCons(total, lower if lower > -math.inf else None, upper))
    axes = [model.addVar(lb=None) for _ in problem.vectors.T]
    for axis, entries in zip(axes, problem.vectors.T, strict=True):
        model.addCons(axis == pyscipopt.quicksum(entries * chosen))
    squares = [axis * axis for axis in axes]
    squares = [pyscipopt.quicksum(squares)] if form == "sum" else squares
    costs = [model.addVar() for _ in squares]
    for cost, square in zip(costs, squares, strict=True):
        model.addCons(square <= cost)
    values = linear.values + (problem.vectors**2).sum(axis=1)
    model.setObjective(pyscipopt.quicksum(values * chosen) - pyscipopt.quicksum(costs), "maximize")
    seconds, _ = timed(model.optimize)
    return seconds, model.getObjVal() if model.getStatus() == "optimal" else math.nan


def ruled(arguments):
    """`solve_batch`, with the standard rules and the budget, for the users whose rules do not conflict."""
    for label, problems in cases(arguments, SIZES, ruled=True):
        yield label | proofs(*solved(problems, work_limit=1))


def against_scip(arguments):
    """The first few of those programs. SCIP has the faster of two forms on each. A run cut short counts as done."""
    for label, problems in cases(arguments, SIZES, ruled=True):
        seconds, found = solved(problems[: arguments.scip_users], work_limit=1)
        runs = [
            min(scip(problem, form) for form in ("squares", "sum")) for problem in problems[: len(seconds)]
        ]
        theirs, objectives = np.array(runs).T
        yield label | {
            "exact": duration(seconds.mean()),
            "SCIP": duration(theirs.mean()),
            "times faster": f"{theirs.sum() / seconds.sum():,.0f}",
            "SCIP cut short": int(np.isnan(objectives).sum()),
            "objectives that differ": int((np.abs(objectives / found.objective - 1) > 1e-5).sum()),
        }


if __name__ == "__main__":
    run_sections(__doc__, (alone, live, ruled, against_scip), scip_users=1)
