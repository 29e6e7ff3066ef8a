"""`exact` and HiGHS on simulated programs that are hard to branch on.

Run: python experiments/benchmarks/bench_hard.py [--count 3] [--seconds 3] [--families ...] [--solvers ...]

Each row gives how many programs were proved, how many were left without a list, the mean time, and over those
with a list the mean gap and the mean distance below the best list that any of the solvers found.
"""

import argparse

import numpy as np
import pandas as pd

import curiopt
from curiopt import GroupCap, Problem, Row


def equalities(rng, n=100, k=15, rows=3, largest=20):
    """Sums of whole numbers that must be met exactly, as one hidden selection meets them."""
    matrix, hidden = rng.integers(0, largest, (rows, n)), rng.permutation(n)[:k]
    held = [Row(row, lower=row[hidden].sum(), upper=row[hidden].sum()) for row in matrix]
    return Problem(rng.random(n), np.zeros(n), k, None, rows=held)


def parity(rng, n=60, k=10):
    """Even numbers that must add up to an odd one, which one odd and worthless item allows."""
    row, values = 2 * rng.integers(1, 50, n), rng.random(n)
    row[0], values[0] = 1, -1.0
    return Problem(values, np.zeros(n), k, None, rows=[Row(row, lower=row[:k].sum(), upper=row[:k].sum())])


def knapsacks(rng, n=100, k=25, rows=10):
    """Several budgets, with values that follow the weights."""
    matrix = rng.integers(1, 1000, (rows, n))
    held = [Row(row, upper=0.95 * k * row.mean()) for row in matrix]
    return Problem(matrix.mean(axis=0) + 500 * rng.random(n), np.zeros(n), k, None, rows=held)


def packing(rng, n=200, k=20, caps=300, size=4):
    """At most one item from each of hundreds of random groups."""
    held = [GroupCap(rng.permutation(n)[:size], 1) for _ in range(caps)]
    return Problem(rng.random(n), np.zeros(n), k, None, caps=held)


def conflicts(rng, n=120, k=12, clusters=15):
    """Near-duplicates, barred pair by pair. Half of each item keeps every pair, so the relaxation is weak."""
    cluster = rng.integers(clusters, size=n)
    pairs = np.argwhere(np.triu(cluster[:, None] == cluster, 1))
    return Problem(rng.random(clusters)[cluster] + 0.2 * rng.random(n), np.zeros(n), k, None,
                   caps=[GroupCap(pair, 1) for pair in pairs])  # fmt: skip


def subset_sum(rng, n=60, k=10):
    """Value equals weight, beside a second budget and overlapping caps."""
    weights, seconds = rng.random(n), rng.integers(120, 420, n)
    held = [GroupCap(rng.permutation(n)[:15], 3) for _ in range(6)]
    return Problem(weights, weights, k, 0.4 * k, caps=held, rows=[Row(seconds, upper=230 * k)])


FAMILIES = {
    "3 equalities": equalities,
    "5 equalities": lambda rng: equalities(rng, n=60, rows=5),
    "parity": parity,
    "10 budgets": knapsacks,
    "30 budgets": lambda rng: knapsacks(rng, rows=30),
    "300 caps": packing,
    "300 tight caps": lambda rng: packing(rng, k=25, size=6),
    "800 caps": lambda rng: packing(rng, n=500, k=70, caps=800),
    "pairs": conflicts,
    "subset sum": subset_sum,
}


def measure(family, solvers, count, seconds):
    problems = [FAMILIES[family](np.random.default_rng(seed)) for seed in range(count)]
    solved = {solver: curiopt.solve_batch(problems, solver=solver, time_limit=seconds) for solver in solvers}
    best = np.fmax.reduce([batch.objective for batch in solved.values()])
    for solver, batch in solved.items():
        yield {
            "family": family,
            "solver": solver,
            "proved": sum(status in ("optimal", "infeasible") for status in batch.status),
            "no list": sum(status == "unknown" for status in batch.status),
            "seconds": batch.seconds.mean(),
            "gap": pd.Series(batch.gap).mean(),
            "below best": pd.Series((best - batch.objective) / np.abs(best)).mean(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--solvers", nargs="+", default=["exact", "highs"])
    options = parser.parse_args()
    for solver in options.solvers:
        curiopt.solve(packing(np.random.default_rng(0), n=30, k=3, caps=20), solver=solver)  # Loads it.
    rows = [
        row
        for name in options.families
        for row in measure(name, options.solvers, options.count, options.seconds)
    ]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
