"""Look for a wrong claim of optimality in far more programs than the tests can afford.

    python experiments/check_proofs.py [--count 20000] [--seed 0]

The programs are simulated, `--count` of each shape for the first section and a tenth as many for the second.
The script fails if any proved answer is beaten.
"""

import argparse
import sys

import numba
import numpy as np

import curiopt

SHAPES = {
    "uncorrelated": lambda rng, x: rng.random(len(x)),
    "weakly correlated": lambda rng, x: x + rng.choice([0.02, 0.2]) * rng.random(len(x)),
    "concave": lambda rng, x: np.sin(np.pi * x),
    "convex": lambda rng, x: x**3,
    "bell": lambda rng, x: np.exp(-rng.uniform(3, 30) * (x - rng.uniform(0.4, 0.9)) ** 2),
    "bell and noise": lambda rng, x: np.exp(-10 * (x - 0.7) ** 2) + 0.1 * rng.random(len(x)),
    "ties": lambda rng, x: np.round(x + 0.2 * rng.random(len(x)), 1),
    "both signs": lambda rng, x: x - 0.5 + 0.02 * rng.normal(size=len(x)),
}
BLOCK = 2000


def draw(rng, shape):
    """Weights spread evenly or, as real novelties are, in tight clusters."""
    n, k = rng.choice([20, 50, 100, 200]), int(rng.integers(2, 16))
    weights = rng.random(n)
    if rng.random() < 0.7:
        centres = rng.random(rng.integers(3, 30))
        weights = rng.choice(centres, n) * (1 - 10 ** rng.uniform(-6, -1) * weights)
    lightest, heaviest = np.sort(weights)[:k].sum(), np.sort(weights)[-k:].sum()
    return SHAPES[shape](rng, weights), weights, k, lightest + rng.uniform(0.02, 0.7) * (heaviest - lightest)


def by_search(rng, shape, count):
    """Real weights, against the branch and bound alone: a banned item turns the quick attempt off."""
    drawn = [draw(rng, shape) for _ in range(count)]
    banned = [curiopt.Problem([*v, 0], [*w, 1], k, budget, banned=[len(v)]) for v, w, k, budget in drawn]
    ours, other = solved(curiopt.Problem(*program) for program in drawn), solved(banned)
    proved = [found.status == "optimal" for found in (ours, other)]
    beaten = (proved[0] & below(ours.objective, other.objective)) | (
        proved[1] & below(other.objective, ours.objective)
    )
    return count, (proved[0] & proved[1]).sum(), beaten.sum()


def by_table(rng, shape, count):
    """Whole weights, most with caps and some with bans, against a dynamic program that shares no code."""
    problems, best = [], []
    for _ in range(count):
        values, weights, k, budget = draw(rng, shape)
        top, n = rng.choice([30, 300, 1500]), len(values)
        weights, budget = np.rint(weights * top).astype(np.int64), int(budget * top)
        groups = rng.integers(0, rng.choice([8, 30]), n) if rng.random() < 0.6 else np.arange(n)
        limit, banned = int(rng.integers(1, 4)), rng.random(n) < rng.choice([0, 0.1])
        caps = [
            curiopt.GroupCap(np.flatnonzero(groups == group), limit)
            for group in np.flatnonzero(np.bincount(groups) > limit)
        ]
        problems.append(curiopt.Problem(values, weights, k, budget, caps=caps, banned=np.flatnonzero(banned)))
        best.append(table(values[~banned], weights[~banned], groups[~banned], limit, k, budget))
    ours, best = solved(problems), np.array(best)
    optimal, infeasible = ours.status == "optimal", ours.status == "infeasible"
    beaten = (optimal & below(ours.objective, best)) | (infeasible & np.isfinite(best))
    return count, (optimal | infeasible).sum(), beaten.sum()


@numba.njit
def table(values, weights, groups, limit, k, budget):
    """`best[used, taken, room]` is the most that `taken` items are worth, at most `used` from this group."""
    best = np.full((limit + 1, k + 1, budget + 1), -np.inf)
    best[:, 0] = 0.0
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        most = min(limit, len(members))
        for item in members:
            for used in range(most, 0, -1):
                for taken in range(1, k + 1):
                    new, old = best[used, taken, weights[item] :], best[used - 1, taken - 1]
                    for room in range(len(new)):
                        new[room] = max(new[room], old[room] + values[item])
        best[:] = best[most].copy()
    return best[0, k, budget]


def solved(problems):
    return curiopt.solve_batch(problems, solver="exact", time_limit=1, threads=None)


def below(objective, other):
    """By more than the promised gap of 1e-9, on at most 15 values near 1."""
    return other - objective > 2e-8


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=20_000, help="programs of each shape")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, wrong = np.random.default_rng(arguments.seed), 0
    print("| check | shape | programs | proved | wrong |\n|---|---|---|---|---|")
    for check, count in ((by_search, arguments.count), (by_table, max(1, arguments.count // 10))):
        for shape in SHAPES:
            totals = np.sum(
                [check(rng, shape, min(BLOCK, count - at)) for at in range(0, count, BLOCK)], axis=0
            )
            wrong += totals[2]
            print(
                f"| {check.__name__} | {shape} | {' | '.join(f'{total:,}' for total in totals)} |", flush=True
            )
    sys.exit(f"{wrong} proved answers were beaten." if wrong else 0)


if __name__ == "__main__":
    main()
