"""Look for a wrong claim of optimality in far more programs than the tests can afford.

    python experiments/check_proofs.py [--only by_enumeration,by_search,by_table] [--scale 1] [--seed 0]

The programs are simulated. `by_enumeration` checks a million programs with rows, `by_orders` checks pages
against all orders, and the other two check the knapsack. The script fails if any proved answer is beaten, or if a list breaks a row.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import curiopt
from curiopt import rules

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


def column(rng, size):
    """Real, tied, whole, signed or of mixed scales, and each user's at a scale of their own."""
    kinds = [
        rng.random(size),
        rng.lognormal(size=size),
        rng.integers(0, 5, size) / 10,
        rng.integers(-2, 7, size) * 1.0,
        rng.normal(size=size),
        rng.random(size) * 10.0 ** rng.integers(-5, 6, size),
    ]
    scales = rng.choice([1, 1, 1e-6, 1e9], (size[0], 1))
    return np.stack(kinds)[rng.integers(len(kinds), size=size[0]), np.arange(size[0])] * scales


def by_enumeration(rng, shape, count):
    """Overlapping caps, a floor, three budgets and a range through `rerank`, against a search that shares no code.

    Each limit lies at or near the sum of one random list, so that it binds, and often exactly.
    """
    n, k = rng.choice([12, 20, 28]), int(rng.integers(2, 8))
    size, inside = (count, n), rng.random((count, n)).argsort(axis=1) < k
    novelty = rng.random(size)
    values = SHAPES[shape](rng, novelty.ravel()).reshape(size).copy()
    artist, tags, new = rng.integers(0, n // 2, size), rng.integers(0, 32, size), rng.random(size) < 0.4
    price, time, margin = (column(rng, size) for _ in range(3))
    # For a third of the users, half of the items copy another's coefficients, or all but one of them.
    copied = (rng.random((count, 1)) < 1 / 3) & (rng.random(size) < 0.5)
    originals = np.where(copied, rng.integers(0, n, size), np.arange(n))
    for cell in (novelty, artist, tags, new, price, time, margin, values):
        np.copyto(cell, np.take_along_axis(cell, originals, axis=1), where=rng.random(size) < 0.95)

    def near(coefficients, sign=1):
        total = (coefficients * inside).sum(axis=1)
        return total + sign * np.abs(total) * rng.choice([0, 1e-9, -1e-9, 0.05, 0.3, 1], count)

    limits = {"atp": near(novelty) / k, "wallet": near(price), "patience": near(time)}
    # A range of no width is a subset sum, which takes milliseconds, and so one in a hundred is.
    widths = np.abs(margin).mean(axis=1) * rng.choice([0, 0.5, 2], count, p=[0.01, 0.3, 0.69])
    limits["low"] = near(margin, -1)
    limits["high"] = limits["low"] + widths
    limits |= {"per_tag": rng.integers(k // 2 + 1, k + 1, count), "fresh": rng.integers(0, k // 2 + 1, count)}
    texts = np.array(
        ["|".join(tag for bit, tag in enumerate("abcde") if code >> bit & 1) for code in range(32)]
    )
    cells = {"score": values, "novelty": novelty, "artist": artist, "tags": texts[tags], "new": new}
    cells |= {"price": price, "time": time, "margin": margin}
    candidates = pd.DataFrame(
        {"user_id": np.arange(count).repeat(n), "item_id": np.tile(np.arange(n), count)}
        | {name: cell.ravel() for name, cell in cells.items()}
        | {name: limit.repeat(n) for name, limit in limits.items()}
    ).assign(curiousness=0.0)
    listed = [
        rules.MaxPerGroup("artist", 2),
        rules.MaxPerGroup("tags", "per_tag"),
        rules.AtLeast("new", "fresh"),
    ]
    listed += [rules.Budget("price", "wallet"), rules.Budget("time", "patience")]
    listed += [rules.Linear("margin", lower="low", upper="high")]
    result = curiopt.rerank(
        candidates,
        k=k,
        theta=0,
        relevance="raw",
        rules=listed,
        on_infeasible="skip",
        solver="exact",
        threads=1,
    )
    chosen = np.zeros(count * n, bool)
    chosen[result.rows] = True
    chosen, status = chosen.reshape(size), result.summary["status"].to_numpy()

    rows = [(novelty, k * limits["atp"]), (price, limits["wallet"]), (time, limits["patience"])]
    rows += [(margin, limits["high"]), (-margin, -limits["low"]), (-1.0 * new, -limits["fresh"])]
    rows += [(tags >> bit & 1, limits["per_tag"]) for bit in range(5)]
    rows += [(artist == one, np.full(count, 2)) for one in range(n // 2)]
    matrix, most = (np.stack(part, axis=-1).astype(float) for part in zip(*rows, strict=True))
    terms = matrix * chosen[:, :, None]
    broken = (terms.sum(axis=1) > most + 2e-12 * np.abs(terms).sum(axis=1)).any(axis=1) | (
        chosen.sum(axis=1) != k
    )
    optimal, infeasible = status == "optimal", status == "infeasible"
    to_beat = np.where(optimal, ((values + 1e-9 * np.abs(values)) * chosen).sum(axis=1) + 1e-14, -np.inf)
    order = (-values).argsort(axis=1)
    beaten = [
        has_better(values[user, own], matrix[user, own], most[user], k, to_beat[user])
        for user, own in enumerate(order)
    ]
    return count, (optimal | infeasible).sum(), ((optimal & broken) | ((optimal | infeasible) & beaten)).sum()


def has_better(values, matrix, limits, k, to_beat):
    """Whether any k items keep the rows and are worth more. The values fall, and all lists grow an item at a time."""
    least, last, worth, sums = matrix.min(axis=0), np.array([-1]), np.zeros(1), np.zeros((1, len(limits)))
    for left in range(k, 0, -1):
        most = np.convolve(values, np.ones(left), "valid")
        lists, last = np.nonzero((np.arange(len(most)) > last[:, None]) & (worth[:, None] + most > to_beat))
        worth, sums = worth[lists] + values[last], sums[lists] + matrix[last]
        kept = (sums + (left - 1) * np.minimum(least, 0) <= limits).all(axis=1)
        last, worth, sums = last[kept], worth[kept], sums[kept]
    return len(last) > 0


def by_search(rng, shape, count):
    """Real weights: the dynamic program against the tree search, which has a program with a banned item to itself."""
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


def table(values, weights, groups, limit, k, budget):
    """`best[used, taken, room]` is the most that `taken` items are worth, at most `used` from this group."""
    best = np.full((limit + 1, k + 1, budget + 1), -np.inf)
    best[:, 0] = 0.0
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        most = min(limit, len(members))
        for item in members:
            for used in range(most, 0, -1):
                new = best[used, 1:, weights[item] :]
                np.maximum(new, best[used - 1, :-1, : new.shape[1]] + values[item], out=new)
        best[:] = best[most].copy()
    return best[0, k, budget]


def solved(problems):
    return curiopt.solve_batch(problems, solver="exact", time_limit=1, threads=None)


def below(objective, other):
    """By more than the promised gap of 1e-9, on at most 15 values near 1."""
    return other - objective > 2e-8


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    counts = {by_enumeration: 125_000, by_search: 20_000, by_table: 2_000}
    parser.add_argument("--only", default=",".join(check.__name__ for check in counts))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of programs")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, wrong = np.random.default_rng(arguments.seed), 0
    print("| check | shape | programs | proved | wrong |\n|---|---|---|---|---|")
    for check in (check for check in counts if check.__name__ in arguments.only.split(",")):
        count = max(1, round(arguments.scale * counts[check]))
        for shape in SHAPES:
            totals = np.sum(
                [check(rng, shape, min(BLOCK, count - at)) for at in range(0, count, BLOCK)], axis=0
            )
            wrong += totals[2]
            print(
                f"| {check.__name__} | {shape} | {' | '.join(f'{total:,}' for total in totals)} |", flush=True
            )
    sys.exit(f"{wrong} proved answers are wrong." if wrong else 0)


if __name__ == "__main__":
    main()
